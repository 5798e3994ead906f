//! Describes a fix: a short summary of its commands, and what it costs.

use crate::engine::model::command::JobEdit;
use crate::engine::{Cluster, Command, Name};
use crate::language::text::{counted, truncated_list};
use crate::plan::fixes::{Fix, Reduced, Remedy};
use crate::report::figures;
use crate::report::figures::{cores, size};
use crate::report::page::Tone;
use crate::report::presentation::Terms;
use crate::report::wording::vms;

/// The fix in a few words, such as `add 2 nodes like n1`.
pub fn summary(fix: &Fix) -> String {
    // The last command is the request that was refused. The steps before it prepare the way.
    let steps = fix.commands.split_last().map_or(&[][..], |(_, steps)| steps);
    let cluster = &fix.outcome.cluster;
    let terms = cluster.terms();
    match &fix.remedy {
        Remedy::Smaller(figures) => {
            figures.iter().map(|figure| reduced(cluster, figure)).collect::<Vec<_>>().join(", ")
        }
        Remedy::Oversubscribe => "oversubscribe".into(),
        Remedy::Move { .. } => moves(fix, steps),
        Remedy::ScaleUp => format!("scale up {}", subjects(steps)),
        Remedy::LoosenBudget if steps.iter().all(is_configure) => {
            format!("loosen the budget of {}", subjects(steps))
        }
        Remedy::LoosenBudget => {
            truncated_list(steps.iter().map(|step| step.to_string().replace(" --job", "")), 2)
        }
        Remedy::Preempt => format!("preempt {}", truncated_list(&fix.outcome.victims, 2)),
        Remedy::Idle => format!("{} {}", terms.to_idle, subjects(steps)),
        Remedy::Reopen if steps.len() > 1 => format!("bring back {}", subjects(steps)),
        Remedy::AddNodes { count, like, further_zones } => {
            let zones = match further_zones {
                0 => String::new(),
                1 => ", with a further zone".into(),
                zones => format!(", with {zones} further zones"),
            };
            add_nodes(terms, *count, like.as_ref()) + &zones
        }
        #[cfg(feature = "program")]
        Remedy::ResolveFinding => all_steps(terms, &fix.commands),
        Remedy::OtherGroup(group) => format!("use {} {group}", terms.group),
        Remedy::Queue => "wait in the queue".into(),
        Remedy::Prepare | Remedy::Reopen | Remedy::RaiseLimit => {
            fix.commands.first().map(without_noun).unwrap_or_default()
        }
    }
}

fn reduced(cluster: &Cluster, figure: &Reduced) -> String {
    let terms = cluster.terms();
    match *figure {
        Reduced::Domains(count) => counted(count, terms.domain),
        Reduced::Replicas(count) => counted(count, terms.replica),
        Reduced::Tasks(count) => cluster.words().count_tasks(count),
        Reduced::Index(bytes) => format!("{} index", size(bytes)),
        Reduced::Memory(bytes) => format!("{} memory", size(bytes)),
        Reduced::Cache(bytes) => format!("{} {}", size(bytes), terms.reword("cache")),
        Reduced::Threads(milli) => vms::threads(cluster, milli),
        Reduced::Cores(milli) => cores(milli),
        Reduced::Gpus(count) => counted(count, "GPU"),
        Reduced::Storage(bytes) => format!("{} storage", size(bytes)),
        Reduced::Slots(count) => counted(count, "slot"),
    }
}

/// The first few names that the commands act on.
fn subjects(steps: &[Command]) -> String {
    truncated_list(steps.iter().filter_map(Command::subject), 2)
}

fn is_configure(step: &Command) -> bool {
    matches!(step, Command::Configure { .. } | Command::Job { edit: JobEdit::Configure(_), .. })
}

fn add_nodes(terms: &Terms, count: u64, like: Option<&Name>) -> String {
    let like = like.map(|like| format!(" like {like}")).unwrap_or_default();
    format!("add {}{like}", counted(count, terms.node))
}

fn moves(fix: &Fix, steps: &[Command]) -> String {
    if let [
        Command::Move { name, to, .. } | Command::Job { name, edit: JobEdit::Move { to, .. }, .. },
    ] = steps
    {
        return format!("move {name} to {to}");
    }
    if let Some(text) = evictions(steps) {
        return text;
    }
    if fix.cost.tasks_moved > 0 {
        format!("make {}", counted(steps.len() as u64, "move"))
    } else {
        format!("move {}", counted(steps.len() as u64, fix.outcome.cluster.terms().replica))
    }
}

/// Describes the evictions among the steps, if there are any.
fn evictions(steps: &[Command]) -> Option<String> {
    let evictions: Vec<_> =
        steps.iter().filter(|step| matches!(step, Command::Evict { .. })).collect();
    match &evictions[..] {
        [] => None,
        [Command::Evict { name, node, .. }] => Some(format!("evict {name} from {node}")),
        several => Some(format!("make {}", counted(several.len() as u64, "eviction"))),
    }
}

/// Describes each run of similar steps, as in `add 2 nodes like n1, make 3 moves`.
#[cfg(feature = "program")]
fn all_steps(terms: &Terms, steps: &[Command]) -> String {
    use std::mem::discriminant;
    let mut steps = steps.to_vec();
    if evictions(&steps).is_some() {
        // Cordons only steer the evicted pods, so they are not worth naming.
        steps.retain(|step| !matches!(step, Command::Node { .. }));
    }
    let runs = steps.chunk_by(|a, b| discriminant(a) == discriminant(b));
    runs.map(|run| similar_steps(terms, run)).collect::<Vec<_>>().join(", ")
}

#[cfg(feature = "program")]
fn similar_steps(terms: &Terms, steps: &[Command]) -> String {
    use crate::engine::model::hostlist::HostList;
    let count = steps.len() as u64;
    match steps {
        [Command::Move { name, to, .. }] => format!("move {name} to {to}"),
        [Command::Move { .. }, ..] => format!("make {}", counted(count, "move")),
        [Command::Evict { .. }, ..] => evictions(steps).unwrap_or_default(),
        [Command::Promote { .. }, ..] => format!("make {}", counted(count, "handover")),
        [Command::Rescale { replicas, .. }, ..] => {
            format!("give {} {}", subjects(steps), counted(*replicas, terms.replica))
        }
        [Command::Configure { .. }, ..] => format!("spread {} over zones", subjects(steps)),
        [Command::AddNode { name, like, options, .. }] => {
            let nodes = HostList::of_name(name).map_or(1, |hosts| hosts.count());
            match &options.zone {
                Some(Some(zone)) => format!("{} in {zone}", add_nodes(terms, nodes, like.as_ref())),
                _ => add_nodes(terms, nodes, like.as_ref()),
            }
        }
        _ => truncated_list(steps.iter().map(without_noun), 2),
    }
}

/// A command without its leading `node` or `consumer`, as in `uncordon n1`.
fn without_noun(step: &Command) -> String {
    step.to_string().trim_start_matches("node ").trim_start_matches("consumer ").to_owned()
}

/// The hourly price of the nodes that the fix adds, if they have one.
pub fn price(fix: &Fix) -> Option<String> {
    let or_more = if fix.cost.is_underpriced { " or more" } else { "" };
    fix.cost.price.map(|price| format!("{} an hour{or_more}", figures::price(price)))
}

/// Everything that the fix costs, the worst first, with the tone of the worst.
pub fn cost(fix: &Fix) -> (Tone, String) {
    let mut parts = harms(fix);
    let mut tone = if !fix.cost.stopped.is_empty() {
        Tone::Bad
    } else if !parts.is_empty() {
        Tone::Warning
    } else {
        Tone::Muted
    };
    parts.extend(other_costs(fix));
    let mut text = if parts.is_empty() { "nothing stops".into() } else { parts.join(", ") };
    if !fix.outcome.unsure.is_empty() {
        text = format!("probably works; {text}");
        if tone == Tone::Muted {
            tone = Tone::Unsure;
        }
    }
    (tone, text)
}

/// The harm that the fix does to work that is running.
fn harms(fix: &Fix) -> Vec<String> {
    let cost = &fix.cost;
    let task = fix.outcome.cluster.words().task;
    let terms = fix.outcome.cluster.terms();
    let harms = [
        names_with_verb(&cost.stopped, "stops serving", "stop serving"),
        names_with_verb(
            &cost.reduced,
            &terms.translate("has fewer replicas"),
            &terms.translate("have fewer replicas"),
        ),
        names_with_verb(&cost.shrunk, "gets less", "get less"),
        count_with_verb(cost.tasks_stopped, task, "stop"),
        count_with_verb(cost.tasks_restarted, task, "restart"),
        names_with_verb(&cost.lose_data, "loses emptyDir data", "lose emptyDir data"),
        cost.uses_up_spare_host.then(|| "leaves no room to lose a host".into()),
    ];
    harms.into_iter().flatten().collect()
}

/// The costs that harm no running work: a compromise, money and moves.
fn other_costs(fix: &Fix) -> Vec<String> {
    let cost = &fix.cost;
    let terms = fix.outcome.cluster.terms();
    let mut parts = Vec::new();
    parts.extend(compromise(fix));
    parts.extend(price(fix));
    if cost.unpriced_nodes > 0 {
        parts.push(counted(cost.unpriced_nodes, &terms.translate("more node")));
    }
    parts.extend(count_with_verb(cost.replicas_moved, terms.replica, "move"));
    parts.extend(count_with_verb(cost.tasks_moved, fix.outcome.cluster.words().task, "move"));
    if let Remedy::Move { bound } = fix.remedy {
        // Neither cordons nor the refused request itself are moves.
        let steps = fix.commands.iter().filter(|step| !matches!(step, Command::Node { .. }));
        if bound < steps.count().saturating_sub(1) as u64 {
            parts.push(format!("and at least {bound} must"));
        }
    }
    parts
}

/// The drawback that every fix of this kind has.
fn compromise(fix: &Fix) -> Option<String> {
    match fix.remedy {
        Remedy::Smaller(_) if fix.commands.len() == 1 => Some("less than was asked".into()),
        Remedy::Oversubscribe => {
            Some(fix.outcome.cluster.terms().translate("its threads are shared").into())
        }
        Remedy::Reopen if fix.outcome.cluster.shows_vms() => {
            Some("the host must be fit for service".into())
        }
        Remedy::LoosenBudget => Some("less is kept running".into()),
        Remedy::OtherGroup(_) => Some(format!("in another {}", fix.outcome.cluster.terms().group)),
        Remedy::Queue => Some("it starts later, if at all".into()),
        Remedy::AddNodes { further_zones: 1, .. } => Some("needs a further zone".into()),
        Remedy::AddNodes { further_zones: zones @ 2.., .. } => {
            Some(format!("needs {zones} further zones"))
        }
        _ => None,
    }
}

/// For example `web stops serving`. `None` if there are no names.
fn names_with_verb(names: &[Name], singular: &str, plural: &str) -> Option<String> {
    match names {
        [] => None,
        [name] => Some(format!("{name} {singular}")),
        _ => Some(format!("{} {plural}", truncated_list(names, 2))),
    }
}

/// For example `1 task stops`, or `2 tasks stop`. `None` if the count is 0.
fn count_with_verb(count: u64, noun: &str, verb: &str) -> Option<String> {
    match count {
        0 => None,
        1 => Some(format!("1 {noun} {verb}s")),
        _ => Some(format!("{} {verb}", counted(count, noun))),
    }
}

pub fn commands(fix: &Fix) -> Vec<String> {
    fix.commands.iter().map(Command::to_string).collect()
}
