//! A fix in a few words.

use crate::engine::command::JobEdit;
use crate::engine::{Command, Name};
use crate::language::quantity::write_milli;
use crate::language::text::counted;
use crate::plan::fixes::{Cost, Fix, Reduced, Remedy};
use crate::report::figures;
use crate::report::figures::{cores, size, some_of};
use crate::report::page::Tone;
use crate::report::vocabulary::native;

fn reduced(figure: &Reduced, task: &str) -> String {
    match *figure {
        Reduced::Replicas(n) => counted(n, "replica"),
        Reduced::Tasks(n) => counted(n, task),
        Reduced::Index(bytes) => format!("{} index", size(bytes)),
        Reduced::Memory(bytes) => format!("{} memory", size(bytes)),
        Reduced::Cache(bytes) => format!("{} cache", size(bytes)),
        Reduced::Threads(milli) => format!("{} threads", write_milli(milli)),
        Reduced::Cores(milli) => cores(milli),
        Reduced::Gpus(n) => counted(n, "GPU"),
        Reduced::Storage(bytes) => format!("{} storage", size(bytes)),
        Reduced::Slots(n) => counted(n, "slot"),
    }
}

/// Without the cordons around them.
fn evictions(steps: &[Command]) -> Option<String> {
    match &steps.iter().filter(|step| matches!(step, Command::Evict { .. })).collect::<Vec<_>>()[..]
    {
        [] => None,
        [Command::Evict { name, node, .. }] => Some(format!("evict {name} from {node}")),
        several => Some(format!("make {}", counted(several.len() as u64, "eviction"))),
    }
}

/// Like steps together, as in `add 2 nodes like n1, make 3 moves`.
#[cfg(feature = "program")]
fn cure(steps: &[Command]) -> String {
    let words = |alike: &[Command]| {
        let (count, subjects) =
            (alike.len() as u64, some_of(alike.iter().filter_map(Command::subject), 2));
        match alike {
            [Command::Move { name, to, .. }] => format!("move {name} to {to}"),
            [Command::Move { .. }, ..] => format!("make {}", counted(count, "move")),
            [Command::Evict { .. }, ..] => evictions(alike).unwrap_or_default(),
            [Command::Promote { .. }, ..] => format!("make {}", counted(count, "handover")),
            [Command::Rescale { replicas, .. }, ..] => {
                format!("give {subjects} {}", counted(*replicas, "replica"))
            }
            [Command::Configure { .. }, ..] => format!("spread {subjects} over zones"),
            [Command::AddNode { name, like, options, .. }] => {
                let count = crate::engine::hostlist::HostList::of_name(name)
                    .map_or(1, |hosts| hosts.count());
                let like = like.as_ref().map(|like| format!(" like {like}")).unwrap_or_default();
                let zone = options
                    .zone
                    .clone()
                    .flatten()
                    .map(|zone| format!(" in {zone}"))
                    .unwrap_or_default();
                format!("add {}{like}{zone}", counted(count, "node"))
            }
            _ => some_of(alike.iter().map(bare), 2),
        }
    };
    let evicts = evictions(steps).is_some();
    let is_bracket = |step: &&Command| evicts && matches!(step, Command::Node { .. });
    steps
        .iter()
        .filter(|step| !is_bracket(step))
        .cloned()
        .collect::<Vec<_>>()
        .chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b))
        .map(words)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Without a first word that its subject makes plain.
fn bare(step: &Command) -> String {
    step.to_string().trim_start_matches("node ").trim_start_matches("consumer ").to_owned()
}

pub fn summary(fix: &Fix) -> String {
    let steps = fix.commands.split_last().map_or(&[][..], |(_, steps)| steps);
    let subjects = || some_of(steps.iter().filter_map(Command::subject), 2);
    match (&fix.remedy, steps) {
        (Remedy::Smaller(figures), _) => figures
            .iter()
            .map(|figure| reduced(figure, native(&fix.outcome.cluster, "task")))
            .collect::<Vec<_>>()
            .join(", "),
        (Remedy::Oversubscribe, _) => "oversubscribe".into(),
        (
            Remedy::Move { .. },
            [
                Command::Move { name, to, .. }
                | Command::Job { name, edit: JobEdit::Move { to, .. }, .. },
            ],
        ) => {
            format!("move {name} to {to}")
        }
        (Remedy::Move { .. }, _) if let Some(words) = evictions(steps) => words,
        (Remedy::Move { .. }, _) if fix.cost.tasks_moved > 0 => {
            format!("make {}", counted(steps.len() as u64, "move"))
        }
        (Remedy::Move { .. }, _) => format!("move {}", counted(steps.len() as u64, "replica")),
        (Remedy::ScaleUp, _) => format!("scale up {}", subjects()),
        (Remedy::LoosenBudget, _)
            if steps.iter().any(|step| {
                !matches!(
                    step,
                    Command::Configure { .. } | Command::Job { edit: JobEdit::Configure(_), .. }
                )
            }) =>
        {
            some_of(steps.iter().map(|step| step.to_string().replace(" --job", "")), 2)
        }
        (Remedy::LoosenBudget, _) => format!("loosen the budget of {}", subjects()),
        (Remedy::Preempt, _) => format!("preempt {}", some_of(&fix.outcome.victims, 2)),
        (Remedy::Idle, _) => format!("idle {}", subjects()),
        (Remedy::Reopen, [_, _, ..]) => format!("bring back {}", subjects()),
        (Remedy::AddNodes { count, like, further_zones }, _) => {
            let like = like.as_ref().map(|like| format!(" like {like}")).unwrap_or_default();
            let zones = match further_zones {
                0 => String::new(),
                1 => ", with a further zone".into(),
                zones => format!(", with {zones} further zones"),
            };
            format!("add {}{like}{zones}", counted(*count, "node"))
        }
        #[cfg(feature = "program")]
        (Remedy::ResolveFinding, _) => cure(&fix.commands),
        (Remedy::Queue, _) => "wait in the queue".into(),
        (Remedy::Prepare | Remedy::Reopen | Remedy::RaiseLimit, _) => {
            fix.commands.first().map(bare).unwrap_or_default()
        }
    }
}

pub fn price(fix: &Fix) -> Option<String> {
    let more = if fix.cost.is_underpriced { " or more" } else { "" };
    fix.cost.price.map(|price| format!("{} an hour{more}", figures::price(price)))
}

/// What it costs, the worst first; and how bad that is.
pub fn cost(fix: &Fix) -> (Tone, String) {
    let Cost {
        stopped,
        reduced,
        shrunk,
        lose_data,
        tasks_stopped,
        tasks_restarted,
        replicas_moved,
        tasks_moved,
        unpriced_nodes,
        ..
    } = &fix.cost;
    let task = native(&fix.outcome.cluster, "task");
    let named = |names: &[Name], one: &str, many: &str| {
        (!names.is_empty())
            .then(|| format!("{} {}", some_of(names, 2), if names.len() == 1 { one } else { many }))
    };
    let count = |&count: &u64, noun: &str, verb: &str| {
        (count > 0).then(|| {
            format!("{} {verb}{}", counted(count, noun), if count == 1 { "s" } else { "" })
        })
    };
    let harm = [
        named(stopped, "stops serving", "stop serving"),
        named(reduced, "has fewer replicas", "have fewer replicas"),
        named(shrunk, "gets less", "get less"),
        count(tasks_stopped, task, "stop"),
        count(tasks_restarted, task, "restart"),
        named(lose_data, "loses emptyDir data", "lose emptyDir data"),
    ];
    let tone = match harm.iter().position(Option::is_some) {
        Some(0) => Tone::Bad,
        Some(_) => Tone::Warning,
        None => Tone::Muted,
    };
    let moves = fix
        .commands
        .iter()
        .filter(|step| !matches!(step, Command::Node { .. }))
        .count()
        .saturating_sub(1) as u64;
    let own = match fix.remedy {
        Remedy::Smaller(_) if fix.commands.len() == 1 => Some("less than was asked".into()),
        Remedy::Oversubscribe => Some("its threads are shared".into()),
        Remedy::LoosenBudget => Some("less is kept running".into()),
        Remedy::Queue => Some("it starts later, if at all".into()),
        Remedy::AddNodes { further_zones: 1, .. } => Some("needs a further zone".into()),
        Remedy::AddNodes { further_zones: zones @ 2.., .. } => {
            Some(format!("needs {zones} further zones"))
        }
        _ => None,
    };
    let least = match fix.remedy {
        Remedy::Move { bound } if bound < moves => Some(format!("and at least {bound} must")),
        _ => None,
    };
    let unpriced = (*unpriced_nodes > 0).then(|| counted(*unpriced_nodes, "more node"));
    let rest = [
        own,
        price(fix),
        unpriced,
        count(replicas_moved, "replica", "move"),
        count(tasks_moved, task, "move"),
        least,
    ];
    let parts: Vec<_> = harm.into_iter().chain(rest).flatten().collect();
    let words = if parts.is_empty() { "nothing stops".into() } else { parts.join(", ") };
    match tone {
        _ if fix.outcome.unsure.is_empty() => (tone, words),
        Tone::Muted => (Tone::Unsure, format!("probably works; {words}")),
        harmful => (harmful, format!("probably works; {words}")),
    }
}

pub fn commands(fix: &Fix) -> Vec<String> {
    fix.commands.iter().map(Command::to_string).collect()
}
