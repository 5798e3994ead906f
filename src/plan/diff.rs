//! `diff`: the things that differ between two clusters. Things are matched by name, since ids
//! differ between clusters.

use crate::engine::model::cluster::Template;
use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::job::Job;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Quota;
use crate::engine::model::shares::{Consumer, consumer_key};
use crate::engine::model::table::{ConsumerId, DomainId, Id, JobId, NodeId, Table};
use crate::engine::{Cluster, Name};

/// A thing before and after. It is `None` in the cluster that does not have it.
pub type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

/// The things that were added, changed or removed.
pub struct Diff<'a> {
    pub nodes: Vec<Pair<'a, Node>>,
    pub domains: Vec<Pair<'a, Domain>>,
    pub jobs: Vec<Pair<'a, Job>>,
    pub consumers: Vec<Pair<'a, Consumer>>,
    pub quotas: Vec<Pair<'a, Quota>>,
    pub profiles: Vec<Pair<'a, Template<DomainSpec>>>,
}

/// The rows that were added or changed, followed by those that were removed. `is_same` is given a
/// row's id before and after.
pub fn changed<'a, I: Id, T: Clone>(
    before: &'a Table<I, T>,
    after: &'a Table<I, T>,
    key: fn(&T) -> Name,
    is_same: &dyn Fn(I, I) -> bool,
) -> Vec<Pair<'a, T>> {
    let mut pairs = Vec::new();
    for (new, row) in after.iter() {
        match before.id(&key(row)) {
            Some(old) if is_same(old, new) => {}
            Some(old) => pairs.push((Some(&before[old]), Some(row))),
            None => pairs.push((None, Some(row))),
        }
    }
    for row in before.values() {
        if after.id(&key(row)).is_none() {
            pairs.push((Some(row), None));
        }
    }
    pairs
}

/// The names of a domain's nodes, the leader's first.
pub fn host_names<'a>(cluster: &'a Cluster, domain: &'a Domain) -> impl Iterator<Item = &'a Name> {
    domain.hosts_from_leader().map(|host| &cluster.nodes[host].name)
}

/// The name of each node that runs tasks of the job, with their number.
pub fn task_counts(cluster: &Cluster, job: JobId) -> Vec<(&Name, usize)> {
    cluster
        .tasks_by_node(job)
        .into_iter()
        .map(|(node, tasks)| (&cluster.nodes[node].name, tasks.len()))
        .collect()
}

pub fn diff<'a>(before: &'a Cluster, after: &'a Cluster) -> Diff<'a> {
    let same_node = |old: NodeId, new: NodeId| {
        let (old, new) = (&before.nodes[old], &after.nodes[new]);
        old.spec == new.spec && old.capacity == new.capacity && old.ledger == new.ledger
    };
    let same_domain = |old: DomainId, new: DomainId| {
        let (old, new) = (&before.domains[old], &after.domains[new]);
        old.spec == new.spec && host_names(before, old).eq(host_names(after, new))
    };
    let same_job = |old: JobId, new: JobId| {
        before.jobs[old].spec == after.jobs[new].spec
            && task_counts(before, old) == task_counts(after, new)
    };
    let same_consumer = |old: ConsumerId, new: ConsumerId| {
        let same_allotment =
            before.share(old).map(|row| row.allotment) == after.share(new).map(|row| row.allotment);
        let (old, new) = (&before.consumers[old], &after.consumers[new]);
        old.spec == new.spec && old.used == new.used && same_allotment
    };
    let same_quota = |old, new| {
        let (old, new): (&Quota, &Quota) = (&before.quotas[old], &after.quotas[new]);
        old.spec == new.spec && old.caps == new.caps
    };
    Diff {
        nodes: changed(&before.nodes, &after.nodes, |node| node.name.clone(), &same_node),
        domains: changed(
            &before.domains,
            &after.domains,
            |domain| domain.name.clone(),
            &same_domain,
        ),
        jobs: changed(&before.jobs, &after.jobs, |job| job.name.clone(), &same_job),
        consumers: changed(
            &before.consumers,
            &after.consumers,
            |consumer| consumer_key(&consumer.spec.group, &consumer.name),
            &same_consumer,
        ),
        quotas: changed(&before.quotas, &after.quotas, |quota| quota.name.clone(), &same_quota),
        profiles: changed(
            &before.profiles,
            &after.profiles,
            |profile| profile.name.clone(),
            &|old, new| before.profiles[old].spec == after.profiles[new].spec,
        ),
    }
}
