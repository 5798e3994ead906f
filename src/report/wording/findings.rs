//! Describes a finding: its headline, its reason, and the full explanation that the console shows.

use std::borrow::Cow;

use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::Resource;
use crate::engine::model::losses::Losses;
use crate::engine::model::node::Node;
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Fraction;
use crate::engine::{CancelToken, Cluster, Refusal, keywords};
use crate::language::text::{counted, thousands, truncated_list};
use crate::plan::findings::{Finding, FindingKind, only_zone};
use crate::plan::fixes::for_finding::FindingFix;
use crate::plan::survive::Failure;
use crate::report::answers::{survive, why};
use crate::report::figures::{overcommitment, part_of, percent};
use crate::report::page::{Page, Tone};
use crate::report::presentation::{Terms, capitalised};
use crate::report::wording::node_causes::Detail;
use crate::report::wording::{fixes, pool, quotas, refusal, states, use_findings, workloads};

/// Of the domains and jobs that a failure harms, this many have their lack of room explained.
const MAX_EXPLAINED: usize = 3;

keywords!(Severity { High = "high", Medium = "medium", Low = "low" });

impl FindingKind {
    pub fn severity(self) -> Severity {
        match self {
            Self::NotServing
            | Self::ShortOfReplicas
            | Self::Overcommitted
            | Self::NodeDown
            | Self::NodeOutage
            | Self::ZoneOutage => Severity::High,
            Self::NearMemory
            | Self::OneZone
            | Self::QuotaExceeded
            | Self::Waiting
            | Self::CannotWake
            | Self::CannotScale
            | Self::NoSpare
            | Self::NearlyFull
            | Self::OverRequest
            | Self::DeadSlots => Severity::Medium,
            Self::Cordoned | Self::NoRequest | Self::Unused | Self::UnevenLeaders => Severity::Low,
        }
    }

    pub fn tone(self) -> Tone {
        match self.severity() {
            Severity::High => Tone::Bad,
            Severity::Medium => Tone::Warning,
            Severity::Low => Tone::Plain,
        }
    }

    /// The heading of a list of the names with this kind of finding.
    pub fn heading(self, terms: &Terms) -> Cow<'static, str> {
        terms.translate(match self {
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
            Self::CannotScale => "Autoscalers that could not reach their maximum",
            Self::NoSpare => "Nodes with no spare",
            Self::NearlyFull => "Nearly full",
            Self::DeadSlots => "Groups with unusable slots",
            Self::Cordoned => "Cordoned",
            Self::UnevenLeaders => "Uneven leaders",
            Self::NearMemory => "Nodes near their memory",
            Self::OverRequest => "Using more than requested",
            Self::NoRequest => "Without requests",
            Self::Unused => "Unused",
        })
    }
}

/// Memory or threads, whichever has the higher utilisation on the node.
fn tightest(node: &Node) -> Resource {
    let used_part = |resource| Fraction::new(node.used()[resource], node.capacity[resource]);
    if used_part(Resource::Memory) >= used_part(Resource::Threads) {
        Resource::Memory
    } else {
        Resource::Threads
    }
}

/// The finding in a few words.
pub fn headline(cluster: &Cluster, finding: &Finding) -> String {
    headline_naming(cluster, finding, finding.name(cluster))
}

/// The [`headline`], with `name` for the finding's subject.
pub fn headline_naming(cluster: &Cluster, finding: &Finding, name: &str) -> String {
    let words = cluster.words();
    let first_of = |ids: &[WorkId]| truncated_list(states::work_names(cluster, ids), 1);
    match finding {
        Finding::NotServing(_) => format!("{name} is not serving"),
        Finding::NoReadyPod(_) => format!("{name} has no ready pod"),
        Finding::CannotScale(ceiling) => {
            format!("{name} could not autoscale to {}", counted(ceiling.max, "pod"))
        }
        Finding::ShortOfReplicas(id) => {
            let (running, wanted) = cluster.running_and_wanted(*id);
            format!("{name} has {} of {}", thousands(running), counted(wanted, words.replica))
        }
        Finding::Overcommitted(_) => format!("{name} is overcommitted"),
        Finding::NodeDown(_) => format!("{name} is down"),
        Finding::NodeOutage(failure) => {
            format!("Losing {name} stops {}", first_of(&failure.losses.down))
        }
        Finding::ZoneOutage(failure) => {
            format!("Losing zone {name} stops {}", first_of(&failure.losses.down))
        }
        Finding::OneZone(id) => {
            let zone = only_zone(cluster, &cluster.domains[*id]).map_or("", |zone| zone);
            format!("{name} is all in zone {zone}")
        }
        Finding::QuotaExceeded(_) => format!("Quota {name} is exceeded"),
        Finding::Waiting(id) => {
            format!(
                "{name} has {} {}",
                words.count_tasks(cluster.jobs[*id].waiting()),
                words.waiting
            )
        }
        Finding::CannotWake(_) => format!("{name} could not {}", words.terms.to_wake),
        Finding::NoSpare(failure) => match &failure.losses.degraded[..] {
            [] => format!("Losing {name} delays {}", first_of(&failure.losses.waiting)),
            degraded => format!("Losing {name} degrades {}", first_of(degraded)),
        },
        Finding::NearlyFull(id) => {
            let node = &cluster.nodes[*id];
            let resource = tightest(node);
            let used = percent(node.used()[resource].into(), node.capacity[resource].into());
            format!("{name} is {used} full")
        }
        Finding::DeadSlots(_) => {
            format!("{} {name} shares unusable slots", capitalised(words.terms.group))
        }
        Finding::Cordoned(_) => format!("{name} is cordoned"),
        Finding::UnevenLeaders(_) => "Leaders are uneven".into(),
        Finding::Use(finding) => use_findings::headline(cluster, finding, name),
    }
}

/// Why a domain or job has replicas or tasks that are on no node.
fn why_unplaced(cluster: &Cluster, id: WorkId) -> String {
    let code = match id {
        WorkId::Job(id) if cluster.jobs[id].state.held > 0 => {
            match cluster.obstacle(&cluster.jobs[id]) {
                Some(obstacle) => Some(obstacle.code()),
                None => return "it was Pending, though it would fit".into(),
            }
        }
        WorkId::Job(id) => cluster.wait_reason(&cluster.jobs[id]),
        WorkId::Domain(_) => None,
    };
    match code {
        None | Some("no_capacity") => cluster.terms().translate("no node takes another").into(),
        Some("over_share") => "its consumer's share is used up".into(),
        Some("over_quota") => "a quota is used up".into(),
        Some("user_limit") => "its user is at the limit".into(),
        Some(other) => other.replace('_', " "),
    }
}

/// The cause of the finding, in a few words that follow its headline.
pub fn reason(cluster: &Cluster, finding: &Finding) -> String {
    let note_or = |id: NodeId, otherwise: &str| {
        cluster.nodes[id].spec.note.as_deref().unwrap_or(otherwise).to_owned()
    };
    match finding {
        Finding::NotServing(id) | Finding::ShortOfReplicas(id) => why_unplaced(cluster, *id),
        Finding::Waiting(id) => why_unplaced(cluster, WorkId::Job(*id)),
        Finding::Overcommitted(id) => {
            overcommitment(cluster.terms(), &cluster.nodes[*id], cluster.settings.exact_fit)
                .unwrap_or_default()
        }
        Finding::Use(finding) => use_findings::reason(cluster, finding),
        Finding::NodeDown(id) => note_or(*id, "it holds nothing"),
        Finding::Cordoned(id) => note_or(*id, "it takes nothing new"),
        Finding::NoReadyPod(id) => workloads::unready_reason(cluster, *id),
        Finding::CannotScale(ceiling) if ceiling.is_estimate => {
            format!("the nodes have free room for {} at most", counted(ceiling.reachable, "pod"))
        }
        Finding::CannotScale(ceiling) => {
            format!("it would stop at {}", counted(ceiling.reachable, "pod"))
        }
        Finding::NodeOutage(failure) | Finding::ZoneOutage(failure)
            if failure.losses.down.first().is_some_and(|&id| !cluster.ask(id).is_service()) =>
        {
            "the Job has no retries left".into()
        }
        Finding::NodeOutage(_) => cluster.terms().translate("no replica or room elsewhere").into(),
        Finding::ZoneOutage(_) => cluster.terms().translate("no replica or room outside it").into(),
        Finding::OneZone(_) => "its loss stops it until it restarts".into(),
        Finding::NoSpare(_) => cluster.presentation().explanations.no_spare_room.into(),
        Finding::QuotaExceeded(name) => cluster
            .quotas
            .named(name)
            .map(|quota| quotas::usage(cluster, quota))
            .unwrap_or_default(),
        Finding::CannotWake(_) => {
            cluster.terms().translate("it is idle, and its room is gone").into()
        }
        Finding::NearlyFull(id) => {
            let node = &cluster.nodes[*id];
            let resource = tightest(node);
            let used = part_of(resource, node.used()[resource], node.capacity[resource]);
            format!("{} {used}", cluster.words().resource(resource))
        }
        Finding::DeadSlots(name) => {
            format!(
                "{} with no free core",
                counted(cluster.groups[name].slots_without_cores(), "slot")
            )
        }
        Finding::UnevenLeaders(handovers) => {
            format!("{} would even them out", counted(*handovers, "handover"))
        }
    }
}

/// The effects of a failure, and why no other node takes the work that the failure harms.
pub fn loss(cluster: &Cluster, failure: &Failure) -> Page {
    let mut page = survive::failure(cluster, failure);
    let Ok(outcome) =
        cluster.fail_nodes(&failure.nodes, &Default::default(), &CancelToken::default())
    else {
        return page;
    };
    let after = &outcome.cluster;
    let losses = Losses::between(cluster, &outcome);
    for id in losses.hurt().filter(|&id| !after.has_failed(id)).take(MAX_EXPLAINED) {
        let obstacle: Option<Refusal> = match id {
            WorkId::Job(job) => after.obstacle(&after.jobs[job]),
            WorkId::Domain(_) => {
                let (running, wanted) = after.running_and_wanted(id);
                Some(
                    Shortage::after_finding(
                        after,
                        OwnedAsk::of(after, id),
                        wanted - running,
                        Vec::new(),
                    )
                    .into(),
                )
            }
        };
        if let Some(obstacle) = obstacle {
            let headline = refusal::headline(after, &obstacle);
            page.add_line(Tone::Heading, format!("{}: {headline}", after.work_name(id)));
            page.nest(&refusal::details(&obstacle, Detail::Brief));
        }
    }
    page
}

/// The full explanation of a finding.
pub fn explanation(cluster: &Cluster, finding: &Finding) -> Page {
    match finding {
        Finding::NotServing(WorkId::Domain(id))
        | Finding::ShortOfReplicas(WorkId::Domain(id))
        | Finding::CannotWake(id) => why::domain(cluster, *id).page,
        Finding::NotServing(WorkId::Job(id))
        | Finding::ShortOfReplicas(WorkId::Job(id))
        | Finding::NoReadyPod(id)
        | Finding::Waiting(id) => why::job(cluster, *id).page,
        Finding::CannotScale(ceiling) => {
            let text = format!(
                "Its autoscaler may ask for {}, but {}.",
                counted(ceiling.max, "pod"),
                reason(cluster, finding)
            );
            let mut page = Page::of_line(Tone::Warning, text);
            if let Err(refused) = cluster.apply(&ceiling.command(cluster), &CancelToken::default())
            {
                page.add_line(Tone::Plain, refusal::headline(cluster, &refused));
                page.nest(&refusal::details(&refused, Detail::Brief));
            }
            page
        }
        Finding::Overcommitted(id)
        | Finding::NodeDown(id)
        | Finding::NearlyFull(id)
        | Finding::Cordoned(id) => why::node(cluster, *id),
        Finding::NodeOutage(failure) | Finding::ZoneOutage(failure) | Finding::NoSpare(failure) => {
            loss(cluster, failure)
        }
        Finding::OneZone(id) => {
            let mut page = Page::of_line(
                Tone::Warning,
                cluster.terms().translate(
                    "Losing that zone takes every replica at once. There is room to start again \
                     elsewhere.",
                ),
            );
            page.append(why::domain(cluster, *id).page);
            page
        }
        Finding::Use(finding) => use_findings::explanation(cluster, finding),
        Finding::DeadSlots(group) => pool::dead_slots(cluster, group),
        Finding::QuotaExceeded(_) => {
            let usage = reason(cluster, finding);
            Page::of_line(
                Tone::Warning,
                format!("It holds {usage}. What runs stays, but nothing more starts."),
            )
        }
        Finding::UnevenLeaders(_) => {
            let hosts = cluster.nodes.values().filter(|node| node.ledger.replicas > 0);
            let leaders: Vec<u64> = hosts.map(|node| node.ledger.leaders.into()).collect();
            let fewest = thousands(leaders.iter().copied().min().unwrap_or(0));
            let most = thousands(leaders.iter().copied().max().unwrap_or(0));
            let mut page = Page::default();
            page.add_line(
                Tone::Plain,
                format!("Nodes with replicas lead from {fewest} to {most} domains each."),
            );
            page.add_line(
                Tone::Plain,
                format!("{}. A handover moves no data.", reason(cluster, finding)),
            );
            page
        }
    }
}

/// The cost of a fix for a finding, followed by the worst new finding that the fix would cause.
pub fn cost(FindingFix { fix, new_findings }: &FindingFix) -> (Tone, String) {
    let (tone, text) = fixes::cost(fix);
    let Some(worst) = new_findings.first() else { return (tone, text) };
    let after = &fix.outcome.cluster;
    let mut consequence = headline(after, worst);
    // The headline now continues a sentence, but a name keeps its letter case.
    if !consequence.starts_with(&**worst.name(after)) {
        consequence[..1].make_ascii_lowercase();
    }
    let tone = if tone == Tone::Muted { worst.kind().tone() } else { tone };
    (tone, format!("{text}; then {consequence}"))
}
