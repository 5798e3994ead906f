//! What a fix would cost: to the work that is running, and in money.

use std::collections::BTreeSet;

use crate::engine::domains::DomainSpec;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, Outcome};

/// Of the whole fix, the request included.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    /// Work that stops serving; and domains that are left with fewer replicas, and whose replicas
    /// get less.
    pub stopped: Vec<Name>,
    pub reduced: Vec<Name>,
    pub shrunk: Vec<Name>,
    /// Workloads whose moved pods lose the data in an emptyDir.
    pub lose_data: Vec<Name>,
    /// Running tasks that go back to wait, and those that start again at once.
    pub tasks_stopped: u64,
    pub tasks_restarted: u64,
    pub replicas_moved: u64,
    /// Tasks of services, for which a move is no harm.
    pub tasks_moved: u64,
    /// Of the nodes that are added: their price an hour, and how many have none.
    pub price: Option<Decimal>,
    pub unpriced_nodes: u64,
    /// Some are larger than the node whose price they were given.
    pub is_underpriced: bool,
}

fn gets_less(was: &DomainSpec, is: &DomainSpec) -> bool {
    let sizes = |spec: &DomainSpec| {
        [spec.threads, spec.index, spec.cache, spec.memory.unwrap_or(0), spec.gpus, spec.storage]
    };
    // A cache of 0 is a tenth of the node, and a fix only ever states less than that.
    let is_capped = was.cache == 0 && is.cache > 0;
    is_capped
        || (is.oversubscribe && !was.oversubscribe)
        || sizes(is).into_iter().zip(sizes(was)).any(|(is, was)| is < was)
}

impl Cost {
    /// `steps` are those that come before the request.
    pub(super) fn of(before: &Cluster, steps: &[Command], outcome: &Outcome) -> Self {
        let (after, mut cost) = (&outcome.cluster, Self::default());
        for &id in &outcome.disturbed_domains {
            let Some(was) = before.domains.get(id).filter(|was| !was.hosts.is_empty()) else {
                continue;
            };
            let hosts = after.domains.get(id).map_or(&[][..], |is| &is.hosts);
            match hosts.len() {
                0 => cost.stopped.push(was.name.clone()),
                left if left < was.hosts.len() => cost.reduced.push(was.name.clone()),
                _ => {}
            }
            let left = was.hosts.iter().filter(|host| !hosts.contains(host)).count();
            cost.replicas_moved +=
                left.saturating_sub(was.hosts.len().saturating_sub(hosts.len())) as u64;
        }
        for name in steps.iter().filter_map(Command::subject).collect::<BTreeSet<_>>() {
            let is_deleted = before.jobs.named(name).is_some_and(|job| job.running > 0)
                && after.jobs.id(name).is_none();
            cost.stopped.extend(is_deleted.then(|| name.clone()));
            let both = before.domains.named(name).zip(after.domains.named(name));
            cost.shrunk.extend(
                both.filter(|(was, is)| gets_less(&was.spec, &is.spec)).map(|_| name.clone()),
            );
        }
        for (&id, was) in
            outcome.disturbed_jobs.iter().filter_map(|id| Some((id, before.jobs.get(*id)?)))
        {
            let put_back =
                before.tasks_of_job(id).filter(|task| !after.tasks.contains_key(task)).count()
                    as u64;
            let stopped = was.running.saturating_sub(after.jobs.get(id).map_or(0, |is| is.running));
            cost.tasks_stopped += stopped;
            let again =
                if was.spec.service { &mut cost.tasks_moved } else { &mut cost.tasks_restarted };
            *again += put_back.saturating_sub(stopped);
            if put_back > 0 && was.spec.loses_data() {
                cost.lose_data.push(was.name.clone());
            }
            if was.spec.service && stopped == was.running && stopped > 0 {
                cost.stopped.push(was.name.clone());
            }
        }
        let added: Vec<_> = steps
            .iter()
            .filter_map(|step| {
                if let Command::AddNode { options, .. } = step { Some(options) } else { None }
            })
            .collect();
        cost.is_underpriced = added.iter().any(|node| {
            node.resources.is_some()
                || [node.cores, node.memory, node.gpus, node.storage].iter().any(Option::is_some)
        });
        if !added.is_empty() {
            for (_, node) in after.nodes.iter().filter(|&(id, _)| before.nodes.get(id).is_none()) {
                match node.spec.price {
                    Some(price) => {
                        cost.price =
                            Some(Decimal(cost.price.unwrap_or_default().0.saturating_add(price.0)))
                    }
                    None => cost.unpriced_nodes += 1,
                }
            }
        }
        cost
    }

    /// Less is better. A move or a purchase harms no work, so those are left to the order of the
    /// remedies.
    pub fn harm(&self) -> impl Ord + use<> {
        let counts = [&self.stopped, &self.reduced, &self.shrunk].map(Vec::len);
        (counts, self.tasks_stopped, self.tasks_restarted, self.lose_data.len())
    }
}
