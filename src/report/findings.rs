//! Findings in words, and `show findings`.

use serde_json::json;

use crate::engine::diagnosis::{Need, Shortage};
use crate::engine::ledger::Resource;
use crate::engine::losses::Losses;
use crate::engine::node::Node;
use crate::engine::place::WorkId;
use crate::engine::settings::Keyword;
use crate::engine::units::Fraction;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::language::text::{counted, thousands};
use crate::plan::findings::{Finding, FindingKind, only_zone};
use crate::plan::fixes::for_finding::FindingFix;
use crate::plan::survive::Failure;
use crate::report::data::{Rows, rows};
use crate::report::figures::{overcommitment, part_of, percent, some_of};
use crate::report::page::{Page, Table, Tone};
use crate::report::vocabulary::native;
use crate::report::{fixes, pool, quotas, refusal, survival, vocabulary, why};

/// Of the work that a failure hurts, so many have their lack of room explained.
const MOST_EXPLAINED: usize = 3;

impl FindingKind {
    pub fn tone(self) -> Tone {
        match self {
            _ if self <= Self::ZoneOutage => Tone::Bad,
            _ if self <= Self::DeadSlots => Tone::Warning,
            _ => Tone::Plain,
        }
    }

    /// What stands before a list of the names of such findings.
    pub fn heading(self) -> &'static str {
        match self {
            Self::NotServing => "Not serving now",
            Self::ShortOfReplicas => "Short of replicas now",
            Self::Overcommitted => "Overcommitted",
            Self::NodeDown => "Nodes that are down",
            Self::NodeOutage => "Nodes whose loss is an outage",
            Self::ZoneOutage => "Zones whose loss is an outage",
            Self::OneZone => "All replicas in one zone",
            Self::QuotaExceeded => "Quotas that are exceeded",
            Self::Waiting => "Waiting",
            Self::CannotWake => "Could not wake",
            Self::NoSpare => "Nodes with no spare",
            Self::NearlyFull => "Nearly full",
            Self::DeadSlots => "Groups with unusable slots",
            Self::Cordoned => "Cordoned",
            Self::UnevenLeaders => "Uneven leaders",
        }
    }
}

/// Of memory and threads, the one that it has less left of.
fn tightest(node: &Node) -> Resource {
    let part = |r| Fraction::new(node.used()[r], node.capacity[r]);
    if part(Resource::Memory) >= part(Resource::Threads) {
        Resource::Memory
    } else {
        Resource::Threads
    }
}

/// In a few words.
pub fn headline(cluster: &Cluster, finding: &Finding) -> String {
    let name = finding.name(cluster);
    let whom = |ids: &[WorkId]| some_of(survival::names(cluster, ids), 1);
    match finding {
        Finding::NotServing(_) => format!("{name} is not serving"),
        Finding::ShortOfReplicas(id) => {
            let (has, wants) = cluster.strength(*id);
            format!(
                "{name} has {} of {}",
                thousands(has),
                counted(wants, native(cluster, "replica"))
            )
        }
        Finding::Overcommitted(_) => format!("{name} is overcommitted"),
        Finding::NodeDown(_) => format!("{name} is down"),
        Finding::NodeOutage(failure) => {
            format!("Losing {name} stops {}", whom(&failure.losses.down))
        }
        Finding::ZoneOutage(failure) => {
            format!("Losing zone {name} stops {}", whom(&failure.losses.down))
        }
        Finding::OneZone(id) => {
            format!(
                "{name} is all in zone {}",
                only_zone(cluster, &cluster.domains[*id]).map_or("", |zone| zone)
            )
        }
        Finding::QuotaExceeded(_) => format!("Quota {name} is exceeded"),
        Finding::Waiting(id) => format!(
            "{name} has {} {}",
            vocabulary::tasks(cluster, cluster.jobs[*id].waiting()),
            native(cluster, "waiting")
        ),
        Finding::CannotWake(_) => format!("{name} could not wake"),
        Finding::NoSpare(failure) => match &failure.losses.degraded[..] {
            [] => format!("Losing {name} delays {}", whom(&failure.losses.waiting)),
            degraded => format!("Losing {name} degrades {}", whom(degraded)),
        },
        Finding::NearlyFull(id) => {
            let (node, r) = (&cluster.nodes[*id], tightest(&cluster.nodes[*id]));
            format!("{name} is {} full", percent(node.used()[r].into(), node.capacity[r].into()))
        }
        Finding::DeadSlots(_) => format!("Group {name} shares unusable slots"),
        Finding::Cordoned(_) => format!("{name} is cordoned"),
        Finding::UnevenLeaders(_) => "Leaders are uneven".into(),
    }
}

fn lack(cluster: &Cluster, id: WorkId) -> String {
    let code = match id {
        WorkId::Job(id) if cluster.jobs[id].state.held > 0 => Some(
            cluster
                .obstacle(&cluster.jobs[id])
                .map_or("it was Pending, though it would fit", |obstacle| obstacle.code()),
        ),
        WorkId::Job(id) => cluster.wait_reason(&cluster.jobs[id]),
        WorkId::Domain(_) => None,
    };
    match code.unwrap_or("no_capacity") {
        "no_capacity" => "no node takes another".into(),
        "over_share" => "its consumer's share is used up".into(),
        "over_quota" => "a quota is used up".into(),
        "user_limit" => "its user is at the limit".into(),
        other => other.replace('_', " "),
    }
}

/// What is behind the headline, in a few more.
pub fn reason(cluster: &Cluster, finding: &Finding) -> String {
    let note =
        |node: &Node, otherwise: &str| node.spec.note.as_deref().unwrap_or(otherwise).to_owned();
    match finding {
        Finding::NotServing(id) | Finding::ShortOfReplicas(id) => lack(cluster, *id),
        Finding::Waiting(id) => lack(cluster, WorkId::Job(*id)),
        Finding::Overcommitted(id) => {
            overcommitment(&cluster.nodes[*id], cluster.settings.exact_fit).unwrap_or_default()
        }
        Finding::NodeDown(id) => note(&cluster.nodes[*id], "it holds nothing"),
        Finding::Cordoned(id) => note(&cluster.nodes[*id], "it takes nothing new"),
        Finding::NodeOutage(_) => "no replica or room elsewhere".into(),
        Finding::ZoneOutage(_) => "no replica or room outside it".into(),
        Finding::OneZone(_) => "its loss stops it until it restarts".into(),
        Finding::NoSpare(_) if vocabulary::is_kubernetes(cluster) => {
            "no other node would take its pod".into()
        }
        Finding::NoSpare(_) => "too little room elsewhere".into(),
        Finding::QuotaExceeded(name) => cluster
            .quotas
            .named(name)
            .map(|quota| quotas::usage(cluster, quota))
            .unwrap_or_default(),
        Finding::CannotWake(_) => "it is idle, and its room is gone".into(),
        Finding::NearlyFull(id) => {
            let (node, r) = (&cluster.nodes[*id], tightest(&cluster.nodes[*id]));
            format!(
                "{} {}",
                native(cluster, r.word()),
                part_of(r, node.used()[r], node.capacity[r])
            )
        }
        Finding::DeadSlots(name) => {
            format!("{} with no free core", counted(cluster.groups[name].dead_slots(), "slot"))
        }
        Finding::UnevenLeaders(count) => {
            format!("{} would even them out", counted(*count, "handover"))
        }
    }
}

/// What a failure does, and what keeps the work that it hurts off every other node.
pub fn loss(cluster: &Cluster, failure: &Failure) -> Page {
    let mut page = survival::failure(cluster, failure);
    let Ok(outcome) =
        cluster.fail_nodes(&failure.nodes, &Default::default(), &CancelToken::default())
    else {
        return page;
    };
    let after = &outcome.cluster;
    for id in Losses::between(cluster, &outcome).hurt().take(MOST_EXPLAINED) {
        let (running, wanted) = after.strength(id);
        let obstacle: Option<Refusal> = match id {
            WorkId::Job(job) => after.obstacle(&after.jobs[job]),
            WorkId::Domain(_) => Some(
                Shortage::after(after, Need::of(after, id), wanted - running, Vec::new()).into(),
            ),
        };
        if let Some(obstacle) = obstacle {
            page.say(
                Tone::Heading,
                format!("{}: {}", after.work_name(id), refusal::headline(after, &obstacle)),
            );
            page.nest(&refusal::details(&obstacle, true));
        }
    }
    page
}

pub fn explanation(cluster: &Cluster, finding: &Finding) -> Page {
    let mut page = Page::default();
    match *finding {
        Finding::NotServing(WorkId::Domain(id))
        | Finding::ShortOfReplicas(WorkId::Domain(id))
        | Finding::CannotWake(id) => page = why::domain(cluster, id).0,
        Finding::NotServing(WorkId::Job(id))
        | Finding::ShortOfReplicas(WorkId::Job(id))
        | Finding::Waiting(id) => page = why::job(cluster, id).0,
        Finding::Overcommitted(id)
        | Finding::NodeDown(id)
        | Finding::NearlyFull(id)
        | Finding::Cordoned(id) => page = why::node(cluster, id),
        Finding::NodeOutage(ref failure)
        | Finding::ZoneOutage(ref failure)
        | Finding::NoSpare(ref failure) => page = loss(cluster, failure),
        Finding::OneZone(id) => {
            page.say(
                Tone::Warning,
                "Losing that zone takes every replica at once. There is room to start again elsewhere.",
            );
            page.append(why::domain(cluster, id).0);
        }
        Finding::DeadSlots(ref group) => page = pool::dead_slots(cluster, group),
        Finding::QuotaExceeded(_) => {
            page.say(
                Tone::Warning,
                format!(
                    "It holds {}. What runs stays, but nothing more starts.",
                    reason(cluster, finding)
                ),
            );
        }
        Finding::UnevenLeaders(_) => {
            let leaders = || {
                cluster
                    .nodes
                    .values()
                    .filter(|node| node.ledger.replicas > 0)
                    .map(|node| node.ledger.leaders)
            };
            let [fewest, most] = [leaders().min(), leaders().max()]
                .map(|count| thousands(count.unwrap_or(0).into()));
            page.say(
                Tone::Plain,
                format!("Nodes with replicas lead from {fewest} to {most} domains each."),
            );
            page.say(
                Tone::Plain,
                format!("{}. A handover moves no data.", reason(cluster, finding)),
            );
        }
    }
    page
}

/// What a cure costs, with the worst finding that it brings.
pub fn cost(FindingFix { fix, new_findings }: &FindingFix) -> (Tone, String) {
    let (tone, words) = fixes::cost(fix);
    let Some(worst) = new_findings.first() else { return (tone, words) };
    let mut then = headline(&fix.outcome.cluster, worst);
    if !then.starts_with(&**worst.name(&fix.outcome.cluster)) {
        then[..1].make_ascii_lowercase();
    }
    let tone = if tone == Tone::Muted { worst.kind().tone() } else { tone };
    (tone, format!("{words}; then {then}"))
}

pub fn table(cluster: &Cluster, findings: &[Finding]) -> Table {
    let mut table = Table::new(&["finding", "why"]);
    findings
        .iter()
        .for_each(|it| table.row(it.kind().tone(), [headline(cluster, it), reason(cluster, it)]));
    table
}

pub fn rows<'a>(cluster: &'a Cluster, findings: &'a [Finding]) -> Rows<'a> {
    let severity = |finding: &Finding| match finding.kind().tone() {
        Tone::Bad => "high",
        Tone::Warning => "medium",
        _ => "low",
    };
    rows!(findings.iter(), |finding| {}
        "name": finding.name(cluster), "finding": finding.kind().word(), "severity": severity(finding),
        "message": headline(cluster, finding), "why": reason(cluster, finding),
    )
}
