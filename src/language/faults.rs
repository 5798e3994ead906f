//! The messages for those refusals that a cluster file can cause as well as a command. The others
//! are formatted in `report`.

use crate::engine::model::hostlist::HostListError;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Invalid, Kind, PinFault};
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::units::{Milli, Seconds};
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_milli, write_time_of_day};
use crate::language::terms::Terms;
use crate::language::text::{counted, hint, shown, thousands};

pub fn limit(limit: Limit) -> String {
    let over_limit = |count: u64, things: &str| {
        format!("that is more than the limit of {} {things}", thousands(count))
    };
    match limit {
        Limit::Nodes => over_limit(limits::NODES, "nodes"),
        Limit::Domains => over_limit(limits::DOMAINS, "domains"),
        Limit::Jobs => over_limit(limits::JOBS, "jobs"),
        Limit::Tasks => over_limit(limits::TASKS, "tasks"),
        Limit::Consumers => over_limit(limits::CONSUMERS, "consumers"),
        Limit::Clock => "that takes the clock past its limit, the year 9998".into(),
        Limit::AdvanceWork => {
            over_limit(limits::ADVANCE_WORK, "events in one advance; take smaller steps")
        }
    }
}

pub fn host_list(error: &HostListError) -> String {
    match error {
        HostListError::BadRange(inside) => {
            format!(
                "{} in a host list is not numbers and rising ranges, as in n[01-04,07]",
                shown(inside)
            )
        }
        HostListError::Unclosed => "a `[` in a host list is never closed".into(),
        HostListError::TooMany => limit(Limit::Nodes),
        HostListError::TooLong => format!("a name is at most {} bytes", limits::NAME_BYTES),
    }
}

/// The name of every object of one kind.
pub fn names_of(cluster: &Cluster, kind: Kind) -> Box<dyn Iterator<Item = &Name> + '_> {
    match kind {
        Kind::Domain => Box::new(cluster.domains.values().map(|row| &row.name)),
        Kind::Job => Box::new(cluster.jobs.values().map(|row| &row.name)),
        Kind::Node => Box::new(cluster.nodes.values().map(|row| &row.name)),
        Kind::Consumer => Box::new(cluster.consumers.values().map(|row| &row.name)),
        Kind::Profile => Box::new(cluster.profiles.values().map(|row| &row.name)),
        Kind::Shape => Box::new(cluster.shapes.values().map(|row| &row.name)),
        Kind::Budget => Box::new(cluster.catalog.budgets.keys()),
        Kind::Reservation => Box::new(cluster.catalog.reservations.keys()),
        Kind::Partition => Box::new(cluster.catalog.partitions.keys()),
        Kind::Machine => Box::new(cluster.catalog.machines.keys()),
        Kind::Scenario => Box::new(std::iter::empty()),
        Kind::Group => Box::new(cluster.groups.keys()),
        Kind::Quota => Box::new(cluster.quotas.values().map(|row| &row.name)),
    }
}

/// Formats the message that there is no such object, and suggests the nearest name that `cluster`
/// has.
pub fn not_found(cluster: &Cluster, terms: &Terms, kind: Kind, name: &Name) -> String {
    let shown_name = shown(name);
    if kind == Kind::Consumer {
        if let Some(consumer) = cluster.consumers.values().find(|consumer| consumer.name == *name) {
            return format!(
                "consumer {shown_name} is in {} {}, not this one",
                terms.group,
                shown(&consumer.spec.group)
            );
        }
        if let Some(&id) = cluster.consumers_with_label(name).first() {
            let path = shown(&cluster.consumers[id].name);
            return format!("there is no consumer {shown_name}; did you mean {path}?");
        }
    }
    if kind == Kind::Domain && cluster.jobs.id(name).is_some() {
        return format!(
            "{shown_name} is a job, and this command or one of its options is only for {}",
            terms.domains
        );
    }
    if &**name == "*" && names_of(cluster, kind).next().is_none() {
        return format!("there is no {} at all", terms.kind(kind));
    }
    let mut hint = hint(name, names_of(cluster, kind).map(|name| &**name));
    // People leave out the DNS domain of a host, and the end of a cluster's long name.
    let is_longer_form = |known: &&Name| {
        known.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    if hint.is_empty()
        && matches!(kind, Kind::Node | Kind::Group)
        && let Some(known) = names_of(cluster, kind).find(is_longer_form)
    {
        hint = format!("; did you mean {}?", shown(known));
    }
    format!("there is no {} {shown_name}{hint}", terms.kind(kind))
}

pub fn exists(terms: &Terms, kind: Kind, name: &str) -> String {
    format!("there is already a {} {}", terms.kind(kind), shown(name))
}

pub fn too_few_threads(terms: &Terms, threads: Milli, minimum: Milli) -> String {
    format!(
        "a {} needs at least {} {} here (min_threads), not {}",
        terms.domain,
        write_milli(minimum),
        terms.threads,
        write_milli(threads)
    )
}

/// Describes what is wrong with a `nodes` key, which pins work to nodes.
fn pins(terms: &Terms, fault: &PinFault) -> String {
    match fault {
        PinFault::Unknown(node) => format!("there is no {} {}", terms.node, shown(node)),
        PinFault::Twice(node) => format!("`nodes` names {} twice", shown(node)),
        PinFault::Down(node) => {
            format!("`nodes` names {}, which is down and holds nothing", shown(node))
        }
        PinFault::OtherGroup(node) => {
            format!("`nodes` names {}, which is in another {}", shown(node), terms.group)
        }
        PinFault::TooMany { pinned, wanted } => {
            format!("`nodes` places {pinned}, but it has only {wanted}")
        }
        PinFault::NotRunning => {
            format!("`nodes` says where it runs, but it is {}, disabled or held", terms.idle)
        }
        PinFault::PartOfGang => {
            "a gang runs whole, one task a node, so `nodes` must name `count` nodes or none".into()
        }
    }
}

pub fn invalid(terms: &Terms, invalid: &Invalid) -> String {
    match invalid {
        Invalid::Limit(which) => limit(*which),
        Invalid::HostList(error) => host_list(error),
        Invalid::NotAHost { domain, node } => {
            format!("{} has no {} on {}", shown(domain), terms.replica, shown(node))
        }
        Invalid::NoTaskThere { job, node } => {
            format!("{} has no task on {}", shown(job), shown(node))
        }
        Invalid::ReadOnly { domain } => {
            format!("{} is read-only, so it has no leader", shown(domain))
        }
        Invalid::OtherGroup { node, group } => {
            format!("{} is not in {} {}", shown(node), terms.group, shown(group))
        }
        Invalid::HoldsWork { node } => {
            format!("{} holds work of its present {}; drain it first", shown(node), terms.group)
        }
        Invalid::InUse { kind, name, by } => {
            format!("{} {} is in use by {}", terms.kind(*kind), shown(name), shown(by))
        }
        Invalid::Pins(fault) => pins(terms, fault),
        Invalid::Unread { cause: Some(cause), .. } => cause.to_string(),
        Invalid::Unread { file, cause: None } => {
            format!(
                "{} can be read only by the program; give what `script` wrote for it",
                shown(file)
            )
        }
        Invalid::OtherObject { kind, name } => format!(
            "it would now act on {} {}, which it was not made for",
            terms.kind(*kind),
            shown(name)
        ),
        Invalid::OtherPod(name) => {
            format!("it would now act on pod {}, which it was not made for", shown(name))
        }
        Invalid::NotBlocked(Some(step)) => {
            format!("step {step} is not blocked; `show blocked` lists those that are")
        }
        Invalid::NotBlocked(None) => "no change of yours is blocked".into(),
        Invalid::CannotMerge { cause } => {
            format!("together with the newer changes it makes no cluster: {cause}")
        }
        Invalid::Stalled(name) => format!("the update of {} would stall", shown(name)),
        Invalid::NoPods(file) => {
            format!(
                "{} has no pods to count; those of DaemonSets, CronJobs and hooks are left out",
                shown(file)
            )
        }
        Invalid::NotForPods { key } => {
            format!("`{key}` is not for this workload, whose controller starts and keeps each pod")
        }
        Invalid::UnknownContainers { workload } => format!(
            "the containers of {} are not known; import the cluster again, or undo any resize of \
             its whole pods",
            shown(workload)
        ),
        Invalid::NoContainer { workload, container: Some(container), known } => format!(
            "{} has no container {}; its template has {}",
            shown(workload),
            shown(container),
            known.join(", ")
        ),
        Invalid::NoContainer { workload, container: None, known } => format!(
            "name a container of {} with --container; its template has {}",
            shown(workload),
            known.join(", ")
        ),
        Invalid::InjectedContainer { workload, container } => format!(
            "a webhook adds container {} to the pods of {}, so the template cannot size it",
            shown(container),
            shown(workload)
        ),
        Invalid::EmptyReservation => {
            format!("a reservation needs {}, and an end that is after its beginning", terms.nodes)
        }
        Invalid::NeedsSlurm => "this needs Slurm's partitions and settings; import them with \
            `allot import slurm`, or try the sample `slurm`"
            .into(),
        Invalid::NewRequest => {
            "a job's request cannot be changed; finish it, and use `sbatch --apply`".into()
        }
        Invalid::NoTasks => "its count must be more than 0; `delete` removes a job".into(),
        Invalid::BuiltInShape(name) => {
            format!("the shape {} is built in, and always exists", shown(name))
        }
        Invalid::DefaultProfile => "the default profile always exists".into(),
    }
}

/// Describes what is wrong with a share plan.
pub fn plan(fault: &PlanFault) -> String {
    // An error in a time window names the time of day at which it begins.
    let when = |at: &Option<Seconds>| {
        at.map(|at| format!("from {}, ", write_time_of_day(at))).unwrap_or_default()
    };
    match fault {
        PlanFault::OverPlanned { group, consumer, planned, slots, at } => format!(
            "{}with {}, the plan owns {}, but the nodes of group {} have {}",
            when(at),
            shown(consumer),
            counted(*planned, "slot"),
            shown(group),
            thousands(*slots)
        ),
        PlanFault::BelowChildren { consumer, key, stated, children, at } => {
            format!(
                "{}{} has {key} = {stated}, less than the {children} of its children",
                when(at),
                shown(consumer)
            )
        }
        PlanFault::ReserveAboveOwn { consumer, reserve, own, at } => {
            format!(
                "{}{} has hybrid_reserve = {reserve}, more than its hybrid_own of {own}",
                when(at),
                shown(consumer)
            )
        }
        PlanFault::ConsumerRequired { job, group } => {
            format!(
                "in a group with a share plan, as {}, job {} must name a consumer",
                shown(group),
                shown(job)
            )
        }
        PlanFault::NotALeaf { consumer, job: Some(job) } => {
            format!("job {} must name a leaf, and {} is a branch", shown(job), shown(consumer))
        }
        PlanFault::NotALeaf { consumer, job: None } => {
            format!("only a leaf has a demand, and {} is a branch", shown(consumer))
        }
        PlanFault::BadPath { consumer } => {
            format!(
                "{} must be a path with no empty part, within the limit of {} deep",
                shown(consumer),
                limits::TREE_DEPTH
            )
        }
    }
}
