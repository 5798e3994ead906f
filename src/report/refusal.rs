//! A refusal in words that read well in a ticket.

use crate::engine::diagnosis::{Need, Progress, Scope, Shortage};
use crate::engine::domains::Spread;
use crate::engine::refusal::Kind;
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::workloads::budgets::Obstruction;
use crate::engine::workloads::pods::Health;
use crate::engine::{Cluster, Name, Refusal};
use crate::language::faults;
use crate::language::text::{counted, shown, thousands};
use crate::report::figures::{sentence, some_of};
use crate::report::notes::Notes;
use crate::report::page::{Page, Tone};
pub use crate::report::verdicts::{cause_words, formula, nodes};
use crate::report::vocabulary::native;
use crate::report::{quotas, rules, unsure};

fn shortage_headline(shortage: &Shortage) -> String {
    let Progress { wanted, fit } = shortage.progress;
    let of = |fit: u64| {
        if fit == 0 {
            format!("none of the {}", thousands(wanted))
        } else {
            format!("{} of the {}", thousands(fit), thousands(wanted))
        }
    };
    let fits = if fit <= 1 { "fits" } else { "fit" };
    let one = match shortage.need {
        Need::Replica(_) => "replica",
        Need::Task(..) => native(&shortage.at, "task"),
    };
    if let Some(ban) = shortage.ban() {
        return format!(
            "no {}pod would be created: {}",
            if fit > 0 { "further " } else { "" },
            quotas::ban(&ban)
        );
    }
    if let Some(excess) = &shortage.excess {
        let count = if wanted > 1 { format!("{} {one}s {fits}: ", of(fit)) } else { String::new() };
        return count + &quotas::excess(excess);
    }
    match (&shortage.scope, &shortage.need) {
        (Scope::Named(_), _) => format!("that node cannot take the {one}"),
        (Scope::InPlace { .. }, _) if wanted == 1 => {
            format!("the {one} cannot grow where it stands")
        }
        (Scope::InPlace { .. }, _) => {
            format!("{} of the {wanted} {one}s cannot grow where they stand", wanted - fit)
        }
        (_, Need::Replica(domain)) => {
            match (wanted, domain.spec.spread.word(), domain.hosts.is_empty()) {
                (1, _, true) => "no node can take the replica".into(),
                (1, ..) => "no node can take another replica".into(),
                (_, place, true) => {
                    format!("each replica needs its own {place}; {} {fits}", of(fit))
                }
                (_, place, false) => {
                    format!("each replica needs its own {place}; {} new ones {fits}", of(fit))
                }
            }
        }
        (_, Need::Task(..)) if wanted == 1 => format!("no node can take the {one}"),
        (_, Need::Task(_, spec)) if spec.gang => {
            format!("a gang starts whole, each task on its own node; {} {fits}", of(fit))
        }
        (_, Need::Task(_, spec)) if spec.together => {
            format!("its {one}s start together; {} {fits}", of(fit))
        }
        (_, Need::Task(_, spec)) if wanted < spec.count => {
            format!("{} {one}s to be started {fits}", of(fit))
        }
        (_, Need::Task(..)) => format!("{} {one}s {fits}", of(fit)),
    }
}

/// One sentence. `cluster` is the one that refused.
pub fn headline(cluster: &Cluster, refusal: &Refusal) -> String {
    sentence(&match refusal {
        Refusal::NotFound { kind, name } => faults::not_found(cluster, *kind, name),
        Refusal::Exists { kind, name } => faults::exists(*kind, name),
        Refusal::WrongState { kind, name, state } => {
            let advice = match (kind, *state) {
                (Kind::Domain, "disabled") => "; `enable` brings it back",
                (Kind::Domain, "idle") => "; `wake` brings it back",
                (Kind::Node, "down") => "; `node recover` brings it back",
                _ => "",
            };
            format!("{} {} is {state}{advice}", native(cluster, kind.word()), shown(name))
        }
        Refusal::TooFewThreads { threads, minimum, .. } => {
            faults::too_few_threads(*threads, *minimum)
        }
        Refusal::TooFewPlaces { zones, has, shortage } => {
            let place = if *zones { Spread::Zone } else { Spread::Node }.word();
            let group = shortage.need.group();
            let whole = if &**group == DEFAULT && cluster.groups.len() <= 1 {
                "the cluster".into()
            } else {
                format!("group {}", shown(group))
            };
            let replicas = if let Need::Replica(domain) = &shortage.need {
                domain.spec.replicas
            } else {
                shortage.progress.wanted
            };
            format!(
                "each replica needs its own {place}; {whole} has {}, not {}",
                counted(*has, place),
                thousands(replicas)
            )
        }
        Refusal::NoCapacity(shortage) => shortage_headline(shortage),
        Refusal::CannotDrain { losses, blocked, after, .. } => {
            let homeless = some_of(losses.hurt().map(|id| after.work_name(id)), 6);
            let is_bare =
                |id| after.obstruction(id, Health::Ready) == Some(Obstruction::NoController);
            let [bare, kept] = [true, false].map(|wanted| {
                some_of(
                    blocked
                        .iter()
                        .filter(|&&id| is_bare(id) == wanted)
                        .map(|&id| after.work_name(id)),
                    6,
                )
            });
            let parts = [
                ("there would be nowhere to go for", homeless),
                ("it would break the budget of", kept),
                ("it would lose the pod", bare),
            ];
            let parts = parts
                .iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(what, names)| format!("{what} {names}"));
            parts.collect::<Vec<_>>().join("; and ")
        }
        Refusal::Waits(wait, _) => crate::report::waits::words(cluster, wait),
        Refusal::UserLimit { user, kind, running, wanted, limit, .. } => {
            format!(
                "user {} may run {} of {} work, and with {running} running, {wanted} more would pass that",
                shown(user),
                counted(*limit, "slot"),
                kind.word()
            )
        }
        Refusal::OverShare { consumer, used, wanted, ceiling: Some(ceiling), .. } => {
            format!(
                "consumer {} may use {} at most, and with {used} in use, {wanted} more would pass that",
                shown(consumer),
                counted(*ceiling, "slot")
            )
        }
        Refusal::OverShare { consumer, used, allocated, .. } => {
            format!(
                "consumer {} is allocated {}, and with {} in use has no more",
                shown(consumer),
                counted(*allocated, "slot"),
                thousands(*used)
            )
        }
        Refusal::Plan(fault) => faults::plan(fault),
        Refusal::Invalid(invalid) => faults::invalid(invalid),
        Refusal::NothingToUndo => "there is nothing to undo".into(),
        Refusal::NothingToRedo => "there is nothing to redo".into(),
        Refusal::Cancelled => "it was cancelled".into(),
    })
}

/// As [`headline`], and first which `member` of a glob it was that failed.
pub fn headline_for(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> String {
    let which = member.map(|name| format!("It fails at {}. ", shown(name))).unwrap_or_default();
    which + &headline(cluster, refusal)
}

pub fn shortage_notes(shortage: &Shortage, notes: &mut Notes) {
    notes.add_need(&shortage.need);
    for (_, node) in
        shortage.at.nodes_of(shortage.need.group()).filter(|&(id, _)| shortage.in_scope(id))
    {
        notes.add_node(node);
    }
}

pub fn notes(cluster: &Cluster, refusal: &Refusal) -> Notes {
    let mut notes = Notes::default();
    match refusal {
        Refusal::NoCapacity(shortage) => shortage_notes(shortage, &mut notes),
        Refusal::CannotDrain { losses, after, .. } => notes.add_losses(after, losses),
        Refusal::WrongState { name, .. } | Refusal::OverShare { consumer: name, .. } => {
            notes.add_named(cluster, name)
        }
        _ => {}
    }
    notes
}

/// What stands under the headline.
pub fn details(refusal: &Refusal, brief: bool) -> Page {
    const MOST_HOMELESS: usize = 3;
    let mut page = Page::default();
    match refusal {
        // The headline says all that there is to say of a quota.
        Refusal::NoCapacity(shortage) if shortage.excess.is_none() && shortage.ban().is_none() => {
            page.table(nodes(shortage, brief))
        }
        Refusal::CannotDrain { losses, blocked, after, .. } => {
            for &id in blocked.iter().take(MOST_HOMELESS) {
                page.say(
                    Tone::Plain,
                    format!(
                        "{}: {}.",
                        after.work_name(id),
                        crate::report::budgets::obstruction(after, id)
                    ),
                );
            }
            for shortage in losses.shortages(after).take(MOST_HOMELESS) {
                let name = shortage.need.name();
                let limit = matches!(shortage.need, Need::Task(..))
                    .then(|| after.obstacle(after.jobs.named(name)?))
                    .flatten();
                match limit.filter(|limit| !matches!(limit, Refusal::NoCapacity(_))) {
                    Some(limit) => {
                        page.say(Tone::Plain, format!("{name}: {}", headline(after, &limit)))
                    }
                    None => {
                        let has_moved = !losses.restarted.is_empty();
                        page.say(
                            Tone::Plain,
                            format!(
                                "{name}{}:",
                                if has_moved { ", once the rest has moved" } else { "" }
                            ),
                        );
                        page.table(nodes(&shortage, brief).indented());
                    }
                }
            }
        }
        _ => {}
    }
    if let Refusal::NoCapacity(shortage) = refusal {
        page.append(rules::surges(&shortage.surges, false));
    }
    page.append(unsure::page(&refusal.unsure()));
    page
}

/// The headline, the nodes and the notes.
pub fn page(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> Page {
    let mut page = Page::default();
    page.say(Tone::Plain, headline_for(cluster, refusal, member));
    page.append(details(refusal, false));
    page.append(notes(cluster, refusal).page());
    page
}
