//! Describes a refusal in text that can be pasted into a ticket: a headline, details and notes.

use crate::engine::model::ask::WorkId;
use crate::engine::model::budgets::EvictionBlock;
use crate::engine::model::domain::Spread;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::losses::Losses;
use crate::engine::model::refusal::Kind;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name, Refusal};
use crate::language::faults;
use crate::language::text::{counted, shown, thousands, truncated_list};
use crate::report::figures::sentence;
use crate::report::page::{Page, Tone};
use crate::report::wording::node_causes::Detail;
use crate::report::wording::notes::Notes;
use crate::report::wording::{
    budgets, events, groups, node_causes, pod_security, quotas, states, unsure, waits,
};

/// A refused drain explains only this many of the domains and jobs that stop it.
const MAX_EXPLAINED: usize = 3;

/// The refusal as one sentence. `cluster` is the cluster that refused.
pub fn headline(cluster: &Cluster, refusal: &Refusal) -> String {
    let terms = cluster.terms();
    let text = match refusal {
        Refusal::NotFound { kind, name } => faults::not_found(cluster, terms, *kind, name),
        Refusal::Exists { kind, name } => faults::exists(terms, *kind, name),
        Refusal::WrongState { kind, name, state } => {
            let advice = match (kind, *state) {
                (Kind::Domain, "disabled") => "; `enable` brings it back",
                (Kind::Domain, "idle") => "; `wake` brings it back",
                (Kind::Node, "down") => "; `node recover` brings it back",
                _ => "",
            };
            let state = terms.state(state);
            format!("{} {} is {state}{advice}", cluster.words().kind(*kind), shown(name))
        }
        Refusal::TooFewThreads { threads, minimum, .. } => {
            faults::too_few_threads(terms, *threads, *minimum)
        }
        Refusal::TooFewPlaces { zones, has, shortage } => {
            let spread = if *zones { Spread::Zone } else { Spread::Node };
            too_few_places(cluster, spread, *has, shortage)
        }
        Refusal::NoCapacity(shortage) => no_capacity(shortage),
        Refusal::CannotDrain { losses, blocked, after, .. } => cannot_drain(after, losses, blocked),
        Refusal::OverQuota(excess) => quotas::excess_of("the manifest", excess),
        Refusal::NotAdmitted(denial) => quotas::admission_denial(denial),
        Refusal::Waits(wait, _) => waits::describe(cluster, wait),
        Refusal::UserLimit { user, kind, running, wanted, limit, .. } => format!(
            "user {} may run {} of {} work, and with {running} running, {wanted} more would pass \
             that",
            shown(user),
            counted(*limit, "slot"),
            kind.word()
        ),
        Refusal::OverShare { consumer, used, wanted, ceiling: Some(ceiling), .. } => format!(
            "consumer {} may use {} at most, and with {used} in use, {wanted} more would pass that",
            shown(consumer),
            counted(*ceiling, "slot")
        ),
        Refusal::OverShare { consumer, used, allocated, ceiling: None, .. } => format!(
            "consumer {} is allocated {}, and with {} in use has no more",
            shown(consumer),
            counted(*allocated, "slot"),
            thousands(*used)
        ),
        Refusal::Plan(fault) => faults::plan(fault),
        Refusal::Invalid(invalid) => faults::invalid(terms, invalid),
        Refusal::NothingToUndo => "there is nothing to undo".into(),
        Refusal::NothingToRedo => "there is nothing to redo".into(),
        Refusal::Cancelled => "it was cancelled".into(),
    };
    sentence(&text)
}

/// The [`headline`], after a sentence that names the `member` of a glob at which the command
/// failed.
pub fn headline_for(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> String {
    let headline = headline(cluster, refusal);
    match member {
        Some(name) => format!("It fails at {}. {headline}", shown(name)),
        None => headline,
    }
}

fn too_few_places(cluster: &Cluster, spread: Spread, places: u64, shortage: &Shortage) -> String {
    let terms = cluster.terms();
    let place = terms.reword(spread.word());
    let group = shortage.need.group();
    let whole = if &**group == DEFAULT && cluster.groups.len() <= 1 {
        format!("the {}", terms.cluster)
    } else {
        format!("{} {}", terms.group, shown(group))
    };
    let replicas = match &shortage.need {
        OwnedAsk::Replica(domain) => domain.spec.replicas,
        OwnedAsk::Task(..) => shortage.progress.wanted,
    };
    format!(
        "each {} needs its own {place}; {whole} has {}, not {}",
        terms.replica,
        counted(places, place),
        thousands(replicas)
    )
}

fn no_capacity(shortage: &Shortage) -> String {
    let Progress { wanted, fit } = shortage.progress;
    let terms = shortage.cluster.terms();
    let node = terms.node;
    let noun = match shortage.need {
        OwnedAsk::Replica(_) => terms.replica,
        OwnedAsk::Task(..) => shortage.cluster.words().task,
    };
    // These form phrases such as "2 of the 3 tasks fit".
    let fitting = if fit == 0 { "none".into() } else { thousands(fit) };
    let some = format!("{fitting} of the {}", thousands(wanted));
    let fits = if fit <= 1 { "fits" } else { "fit" };

    if let Some(denial) = shortage.find_admission_denial() {
        let further = if fit > 0 { "further " } else { "" };
        return format!("no {further}pod would be created: {}", quotas::admission_denial(&denial));
    }
    if let Some(excess) = &shortage.excess {
        let excess = quotas::excess(excess);
        return if wanted > 1 { format!("{some} {noun}s {fits}: {excess}") } else { excess };
    }
    match (&shortage.scope, &shortage.need) {
        (Candidates::Named(_), _) => format!("that {node} cannot take the {noun}"),
        (Candidates::InPlace { .. }, _) if wanted == 1 => {
            format!("the {noun} cannot grow where it stands")
        }
        (Candidates::InPlace { .. }, _) => {
            format!("{} of the {wanted} {noun}s cannot grow where they stand", wanted - fit)
        }
        // One command creates several domains.
        (_, OwnedAsk::Replica(domain)) if wanted > domain.spec.replicas => {
            format!("{some} {noun}s {fits}")
        }
        (_, OwnedAsk::Replica(domain)) => {
            let place = terms.reword(domain.spec.spread.word());
            let is_new = domain.hosts.is_empty();
            match (wanted, is_new) {
                (1, true) => format!("no {node} can take the {noun}"),
                (1, false) => format!("no {node} can take another {noun}"),
                (_, true) => format!("each {noun} needs its own {place}; {some} {fits}"),
                (_, false) => format!("each {noun} needs its own {place}; {some} new ones {fits}"),
            }
        }
        (_, OwnedAsk::Task(_, spec)) => {
            if wanted == 1 {
                format!("no {node} can take the {noun}")
            } else if spec.gang {
                format!("a gang starts whole, each task on its own {node}; {some} {fits}")
            } else if spec.together {
                format!("its {noun}s start together; {some} {fits}")
            } else if wanted < spec.count {
                format!("{some} {noun}s to be started {fits}")
            } else {
                format!("{some} {noun}s {fits}")
            }
        }
    }
}

/// `blocked` is the work that may not be evicted, and `after` is the cluster after the attempt.
fn cannot_drain(after: &Cluster, losses: &Losses, blocked: &[WorkId]) -> String {
    let has_no_controller = |&id: &WorkId| {
        after.find_eviction_block(id, PodHealth::Ready) == Some(EvictionBlock::NoController)
    };
    let (bare_pods, over_budget): (Vec<_>, Vec<_>) =
        blocked.iter().copied().partition(has_no_controller);
    let (failed, unplaced): (Vec<_>, Vec<_>) = losses.hurt().partition(|&id| after.has_failed(id));
    let mut parts = Vec::new();
    for (prefix, ids) in [
        ("there would be nowhere to go for", unplaced),
        ("with no retry left, it would fail the Job", failed),
        ("it would break the budget of", over_budget),
        ("it would lose the pod", bare_pods),
    ] {
        if !ids.is_empty() {
            parts.push(format!("{prefix} {}", truncated_list(states::work_names(after, &ids), 6)));
        }
    }
    parts.join("; and ")
}

/// The notes of the work and the nodes that a refusal is about.
pub fn notes(cluster: &Cluster, refusal: &Refusal) -> Notes {
    let mut notes = Notes::default();
    match refusal {
        Refusal::NoCapacity(shortage) => notes.add_shortage(shortage),
        Refusal::CannotDrain { losses, after, .. } => notes.add_losses(after, losses),
        Refusal::WrongState { name, .. } | Refusal::OverShare { consumer: name, .. } => {
            notes.add_named(cluster, name);
        }
        _ => {}
    }
    notes
}

/// The lines under the headline: why each node refuses, and any caveats.
pub fn details(refusal: &Refusal, detail: Detail) -> Page {
    let mut page = Page::default();
    match refusal {
        Refusal::NoCapacity(shortage) => {
            // If a quota refuses, the nodes do not matter, and the headline has said everything.
            if let Some(denial) = shortage.find_admission_denial() {
                page.append(pod_security::further_breaches(&denial));
            } else if shortage.excess.is_none() {
                if shortage.scope == Candidates::Group {
                    page.append(groups::tried(&shortage.cluster, shortage.need.group()));
                }
                page.table(node_causes::table(shortage, detail));
            }
            page.append(events::surges(&shortage.surges, events::Rollout::Refused));
        }
        Refusal::CannotDrain { losses, blocked, after, .. } => {
            page = drain_details(after, losses, blocked, detail);
        }
        _ => {}
    }
    page.append(unsure::page(&refusal.unsure()));
    page
}

fn drain_details(after: &Cluster, losses: &Losses, blocked: &[WorkId], detail: Detail) -> Page {
    let mut page = Page::default();
    for &id in blocked.iter().take(MAX_EXPLAINED) {
        let obstruction = budgets::obstruction(after, id);
        page.add_line(Tone::Plain, format!("{}: {obstruction}.", after.work_name(id)));
    }
    for shortage in losses.shortages(after).take(MAX_EXPLAINED) {
        let name = shortage.need.name();
        if let Some(denial) = shortage.find_admission_denial() {
            let reason = quotas::admission_denial(&denial);
            page.add_line(Tone::Plain, format!("{name} would get no new pod: {reason}."));
            page.append(pod_security::further_breaches(&denial));
            continue;
        }
        let obstacle = match shortage.need {
            OwnedAsk::Task(..) => after.jobs.named(name).and_then(|job| after.obstacle(job)),
            OwnedAsk::Replica(_) => None,
        };
        match obstacle {
            None | Some(Refusal::NoCapacity(_)) => {
                let when =
                    if losses.restarted.is_empty() { "" } else { ", once the rest has moved" };
                page.add_line(Tone::Plain, format!("{name}{when}:"));
                page.table(node_causes::table(&shortage, detail).indented());
            }
            Some(limit) => {
                page.add_line(Tone::Plain, format!("{name}: {}", headline(after, &limit)))
            }
        }
    }
    page
}

/// The whole refusal: its headline, details and notes.
pub fn page(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> Page {
    let mut page = Page::of_line(Tone::Plain, headline_for(cluster, refusal, member));
    page.append(details(refusal, Detail::Full));
    page.append(notes(cluster, refusal).page());
    page
}
