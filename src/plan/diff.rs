//! What differs between two clusters, matched by name.

use crate::engine::cluster::Template;
use crate::engine::domains::{Domain, DomainSpec};
use crate::engine::jobs::Job;
use crate::engine::node::Node;
use crate::engine::quota::Quota;
use crate::engine::shares::{Consumer, consumer_key};
use crate::engine::table::{Id, Table};
use crate::engine::{Cluster, Name};

/// A thing before and after; `None` where it is not there.
pub type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

pub struct Diff<'a> {
    pub nodes: Vec<Pair<'a, Node>>,
    pub domains: Vec<Pair<'a, Domain>>,
    pub jobs: Vec<Pair<'a, Job>>,
    pub consumers: Vec<Pair<'a, Consumer>>,
    pub quotas: Vec<Pair<'a, Quota>>,
    pub profiles: Vec<Pair<'a, Template<DomainSpec>>>,
}

fn changed<'a, I: Id, T: Clone>(
    before: &'a Table<I, T>,
    after: &'a Table<I, T>,
    key: impl Fn(&T) -> Name,
    same: impl Fn((I, &T), (I, &T)) -> bool,
) -> Vec<Pair<'a, T>> {
    let kept = after.iter().filter_map(|(id, row)| match before.id(&key(row)) {
        Some(old) if same((old, &before[old]), (id, row)) => None,
        old => Some((old.map(|old| &before[old]), Some(row))),
    });
    kept.chain(
        before.values().filter(|row| after.id(&key(row)).is_none()).map(|row| (Some(row), None)),
    )
    .collect()
}

pub fn host_names<'a>(cluster: &'a Cluster, domain: &'a Domain) -> impl Iterator<Item = &'a Name> {
    domain.hosts_from_leader().map(|host| &cluster.nodes[host].name)
}

pub fn diff<'a>(before: &'a Cluster, after: &'a Cluster) -> Diff<'a> {
    let task_nodes = |cluster: &Cluster, job| -> Vec<_> {
        cluster
            .tasks_by_node(job)
            .into_iter()
            .map(|(node, tasks)| (cluster.nodes[node].name.clone(), tasks.len()))
            .collect()
    };
    let allotment = |cluster: &Cluster, id| cluster.share(id).map(|row| row.allotment);
    Diff {
        profiles: changed(
            &before.profiles,
            &after.profiles,
            |profile| profile.name.clone(),
            |(_, a), (_, b)| a.spec == b.spec,
        ),
        quotas: changed(
            &before.quotas,
            &after.quotas,
            |quota| quota.name.clone(),
            |(_, a), (_, b)| a.spec == b.spec && a.caps == b.caps,
        ),
        nodes: changed(
            &before.nodes,
            &after.nodes,
            |node| node.name.clone(),
            |(_, a), (_, b)| a.spec == b.spec && a.capacity == b.capacity && a.ledger == b.ledger,
        ),
        domains: changed(
            &before.domains,
            &after.domains,
            |domain| domain.name.clone(),
            |(_, a), (_, b)| a.spec == b.spec && host_names(before, a).eq(host_names(after, b)),
        ),
        jobs: changed(
            &before.jobs,
            &after.jobs,
            |job| job.name.clone(),
            |(old, a), (new, b)| {
                a.spec == b.spec && task_nodes(before, old) == task_nodes(after, new)
            },
        ),
        consumers: changed(
            &before.consumers,
            &after.consumers,
            |c| consumer_key(&c.spec.group, &c.name),
            |(old, a), (new, b)| {
                a.spec == b.spec
                    && a.used == b.used
                    && allotment(before, old) == allotment(after, new)
            },
        ),
    }
}
