//! Every rule of placement, judged from a plain list of who is where.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::{Five, MEMORY, SLOTS, THREADS, capacity, plus};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::{DomainSpec, Spread};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::labels::{LabelTest, Selector};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::taints::Effect;
use crate::engine::model::units::Name;
use crate::engine::model::work::{Resources, WorkSpec};

/// A domain or a job, and its name.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Domain(&'a str, &'a DomainSpec),
    Job(&'a str, &'a JobSpec, &'a JobState),
}

/// A replica or task, and its node.
pub type Resident<'a> = (Work<'a>, NodeId);

/// Whether it is a label's value or a node by itself, and which.
type Place<'a> = (bool, &'a str);

pub fn residents(cluster: &Cluster) -> Vec<Resident<'_>> {
    let replicas = cluster
        .domains
        .values()
        .flat_map(|it| it.hosts.iter().map(|&host| (Work::Domain(&it.name, &it.spec), host)));
    let tasks = cluster.tasks.values().map(|task| (&cluster.jobs[task.job], task.node));
    replicas
        .chain(tasks.map(|(job, node)| (Work::Job(&job.name, &job.spec, &job.state), node)))
        .collect()
}

fn selects<'a>(selector: &Selector, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    selector.0.iter().all(|requirement| {
        let value = label(&requirement.key);
        let (is_among, number) = (
            |values: &[Name]| values.iter().any(|one| Some(&**one) == value),
            value.and_then(|value| value.parse::<i64>().ok()),
        );
        match &requirement.check {
            LabelTest::In(values) => is_among(values),
            LabelTest::NotIn(values) => !is_among(values),
            LabelTest::Exists => value.is_some(),
            LabelTest::Absent => value.is_none(),
            LabelTest::Above(bound) => number > Some(*bound),
            LabelTest::Below(bound) => number.is_some() && number < Some(*bound),
        }
    })
}

pub fn place<'a>(node: &'a Node, over: &str) -> Option<Place<'a>> {
    match (over, &node.spec.zone) {
        ("zone", Some(zone)) => Some((true, zone)),
        ("zone" | "node", _) => Some((false, &node.name)),
        _ => Some((true, node.spec.labels.get(over)?)),
    }
}

impl<'a> Work<'a> {
    fn parts(self) -> (&'a WorkSpec, &'a str, &'a [Name], i64) {
        match self {
            Self::Domain(_, spec) => (&spec.work, &spec.group, &spec.on, spec.priority),
            Self::Job(_, spec, _) => (&spec.work, &spec.group, &spec.on, spec.priority),
        }
    }

    pub fn keys(self) -> &'a WorkSpec {
        self.parts().0
    }

    pub fn priority(self) -> i64 {
        self.parts().3
    }

    pub fn is(self, other: Self) -> bool {
        matches!((self, other), (Self::Domain(a, _), Self::Domain(b, _)) | (Self::Job(a, ..), Self::Job(b, ..)) if a == b)
    }

    pub fn is_gang(self) -> bool {
        matches!(self, Self::Job(_, spec, _) if spec.gang)
    }

    pub fn is_in(self, selector: &Selector) -> bool {
        selects(selector, |key| self.keys().labels.get(key).map(|value| &**value))
    }

    fn tolerates(self, key: &str, value: &str, effect: Effect) -> bool {
        self.keys().tolerates.iter().any(|it| {
            it.key.as_deref().unwrap_or(key) == key
                && it.value.as_deref().unwrap_or(value) == value
                && it.effect.unwrap_or(effect) == effect
        })
    }

    fn tolerates_taints_of(self, node: &Node) -> bool {
        node.spec.taints.iter().all(|taint| self.tolerates(&taint.key, &taint.value, taint.effect))
    }

    fn shares_a_port(self, other: Self) -> bool {
        let mut pairs =
            self.keys().ports.iter().flat_map(|a| other.keys().ports.iter().map(move |b| (a, b)));
        pairs.any(|(a, b)| {
            (a.number, a.protocol) == (b.number, b.protocol)
                && a.address.as_ref().zip(b.address.as_ref()).is_none_or(|(a, b)| a == b)
        })
    }

    /// By group, tags, `where` and `where_any`.
    pub fn is_allowed_on(self, node: &Node) -> bool {
        let (keys, group, on, _) = self.parts();
        let by_tag = node.spec.tags.iter().any(|tag| on.contains(tag))
            || (on.is_empty() && !node.spec.restricted);
        let passes = |selector| selects(selector, |key| place(node, key).map(|(_, value)| value));
        let by_any = keys.where_any.is_empty() || keys.where_any.iter().any(passes);
        &*node.spec.group == group && by_tag && passes(&keys.selector) && by_any
    }

    /// Whether the node is in some of the job's partitions, and none of those starts jobs.
    fn has_only_closed_partitions_on(self, cluster: &Cluster, node: &Node) -> bool {
        let Self::Job(_, spec, _) = self else { return false };
        let mut is_open = Vec::new();
        for (name, partition) in &cluster.catalog.partitions {
            let is_asked_for = spec.on.contains(name) || (spec.on.is_empty() && partition.default);
            if is_asked_for && node.spec.tags.contains(name) {
                is_open.push(partition.state.starts_jobs());
            }
        }
        !is_open.is_empty() && !is_open.contains(&true)
    }

    pub fn holds(self, cluster: &Cluster, node: &Node) -> Five {
        match self {
            Self::Domain(_, spec) => sizes::replica_needs(cluster, spec, node),
            Self::Job(_, spec, state) => sizes::task_holds(cluster, spec, state, node),
        }
    }

    /// Slurm may give a job other named resources on one node than on the rest.
    pub fn resources_on(self, node: &Node) -> &'a Resources {
        match self {
            Self::Job(.., state) if let Some(holding) = state.holds.get(&node.name) => {
                &holding.resources
            }
            Self::Job(..) | Self::Domain(..) => &self.keys().resources,
        }
    }

    pub fn holds_of(self, node: &Node, name: &str) -> u128 {
        self.resources_on(node).get(name).map_or(0, |quantity| quantity.value.into())
    }

    /// How many copies the machine takes with these on it; 10,000 stands for any number.
    pub fn copies(self, cluster: &Cluster, node: &Node, on_it: &[Work<'_>]) -> u128 {
        let shares_threads =
            |work: Work<'_>| matches!(work, Work::Domain(_, spec) if spec.oversubscribe);
        let held = on_it.iter().map(|&work| {
            let mut holds = work.holds(cluster, node);
            holds[THREADS] *= u128::from(!(shares_threads(work) && shares_threads(self)));
            holds
        });
        let (used, mut has, needs) = (
            held.fold(sizes::reserved(node), plus),
            capacity(cluster, node),
            self.holds(cluster, node),
        );
        if !self.tolerates_taints_of(node) || self.has_only_closed_partitions_on(cluster, node) {
            return 0;
        }
        if let Self::Job(_, spec, _) = self {
            has[MEMORY] = sizes::ram(node);
            if sizes::task_needs(cluster, spec, node).is_none()
                || !["mixed", spec.job_type.word()].contains(&node.spec.mode.word())
            {
                return 0;
            }
        }
        let passes = |&copies: &u128| {
            let total = |at: usize| {
                used[at]
                    + needs[at] * if at == THREADS && shares_threads(self) { 1 } else { copies }
            };
            let common = (0..5).all(|at| match (self, at) {
                (Self::Domain(..), MEMORY) => {
                    total(at) + u128::from(!cluster.settings.exact_fit) <= has[at]
                }
                (Self::Domain(..), THREADS) => total(at) <= has[at],
                _ => needs[at] == 0 || total(at) <= has[at],
            });
            let named = self.keys().resources.iter().filter(|(_, need)| need.value > 0).all(
                |(name, need)| {
                    let total = on_it.iter().map(|work| work.holds_of(node, name)).sum::<u128>()
                        + copies * u128::from(need.value);
                    node.spec
                        .resources
                        .get(name)
                        .is_some_and(|has| has.is_size == need.is_size && total <= has.value.into())
                },
            );
            common && named
        };
        let most =
            if matches!(self, Self::Job(..)) || !self.keys().ports.is_empty() { 1 } else { 10_000 };
        (1..=most).take_while(passes).last().unwrap_or(0)
    }
}

/// Each cap of a quota, with what one replica or task on a node comes to under it.
pub fn caps(cluster: &Cluster, spec: &QuotaSpec, (work, node): Resident<'_>) -> Vec<(u128, u128)> {
    let holds = work.holds(cluster, &cluster.nodes[node]);
    let threads = [spec.cores, spec.threads].into_iter().flatten().min();
    let common = [
        (spec.count, 1),
        (threads, holds[THREADS]),
        (spec.memory, holds[MEMORY]),
        (spec.gpus, holds[3]),
        (spec.storage, holds[4]),
        (spec.slots, holds[SLOTS]),
    ];
    let named = spec
        .resources
        .iter()
        .map(|(name, most)| (Some(most.value), work.holds_of(&cluster.nodes[node], name)));
    common
        .into_iter()
        .chain(named)
        .filter_map(|(most, takes)| Some((most?.into(), takes)))
        .collect()
}

/// What the residents that a quota selects come to under each of its caps. Empty if it selects
/// none.
pub fn quota_use(cluster: &Cluster, spec: &QuotaSpec, residents: &[Resident<'_>]) -> Vec<u128> {
    let each = residents
        .iter()
        .filter(|(work, _)| work.is_in(&spec.of))
        .map(|&one| caps(cluster, spec, one));
    let takes = each.map(|caps| caps.into_iter().map(|(_, takes)| takes).collect::<Vec<_>>());
    takes
        .reduce(|sum, more| sum.iter().zip(more).map(|(sum, more)| sum + more).collect())
        .unwrap_or_default()
}

/// For each node that takes one more of `work`, how many copies its machine would take. In file
/// order.
pub fn rooms(cluster: &Cluster, work: Work<'_>, residents: &[Resident<'_>]) -> Vec<(NodeId, u128)> {
    let (keys, node) = (work.keys(), |id: NodeId| &cluster.nodes[id]);
    let places = |over: &str, counts: &dyn Fn(Resident<'_>) -> bool| -> Vec<Place<'_>> {
        residents
            .iter()
            .filter(|&&one| counts(one))
            .filter_map(|&(_, id)| place(node(id), over))
            .collect()
    };
    let mut barred = BTreeSet::new();
    for &(other, id) in residents {
        let own = keys.apart.iter().filter(|rule| other.is_in(&rule.work));
        let theirs = other.keys().apart.iter().filter(|rule| work.is_in(&rule.work));
        let one_per = match work {
            Work::Domain(_, spec) if spec.spread == Spread::Zone => Some("zone"),
            Work::Domain(..) => Some("node"),
            Work::Job(..) => work.is_gang().then_some("node"),
        };
        let overs = own
            .chain(theirs)
            .map(|rule| &*rule.over)
            .chain(one_per.filter(|_| other.is(work)))
            .chain(work.shares_a_port(other).then_some("node"));
        barred.extend(overs.filter_map(|over| Some((over, place(node(id), over)?))));
    }
    let company: Vec<_> = keys
        .near
        .iter()
        .map(|rule| (rule, places(&rule.over, &|(other, _)| other.is_in(&rule.work))))
        .collect();
    let spreads: Vec<_> = (keys.even.iter())
        .map(|rule| {
            let is_among = |node: &Node| {
                work.is_allowed_on(node)
                    && (!rule.only
                        || keys.even.iter().all(|other| place(node, &other.over).is_some()))
                    && (!rule.tolerated
                        || (node.spec.state == NodeState::Up && work.tolerates_taints_of(node)))
            };
            let allowed = cluster.nodes.values().filter(|node| is_among(node));
            let mut counts: BTreeMap<_, u64> =
                allowed.filter_map(|node| Some((place(node, &rule.over)?, 0))).collect();
            let is_counted = |(other, id): Resident<'_>| {
                is_among(node(id))
                    && ((other.is(work) && !rule.only)
                        || rule.of.as_ref().is_some_and(|of| other.is_in(of)))
            };
            places(&rule.over, &is_counted)
                .into_iter()
                .for_each(|place| *counts.get_mut(&place).unwrap() += 1);
            (rule, counts)
        })
        .collect();
    let quotas = cluster
        .quotas
        .values()
        .filter(|quota| !quota.spec.is_of_queue() && work.is_in(&quota.spec.of));
    let quotas: Vec<_> =
        quotas.map(|quota| (&quota.spec, quota_use(cluster, &quota.spec, residents))).collect();
    let passes = |&(id, node): &(NodeId, &Node)| {
        node.spec.state == NodeState::Up
            && work.is_allowed_on(node)
            && barred.iter().all(|&(over, there)| place(node, over) != Some(there))
            && company.iter().all(|(rule, places)| {
                place(node, &rule.over).is_some_and(|here| {
                    places.contains(&here) || (places.is_empty() && work.is_in(&rule.work))
                })
            })
            && spreads.iter().all(|(rule, counts)| {
                let least = counts
                    .values()
                    .min()
                    .filter(|_| counts.len() as u64 >= rule.places)
                    .unwrap_or(&0);
                let itself =
                    u64::from(!rule.only || rule.of.as_ref().is_some_and(|of| work.is_in(of)));
                place(node, &rule.over).is_some_and(|here| {
                    counts.get(&here).unwrap_or(&0) + itself <= least + rule.skew
                })
            })
            && quotas.iter().all(|(spec, used)| {
                let caps = caps(cluster, spec, (work, id)).into_iter().enumerate();
                caps.into_iter().all(|(at, (most, takes))| {
                    takes == 0 || used.get(at).unwrap_or(&0) + takes <= most
                })
            })
    };
    let room = |(id, node): (NodeId, &Node)| {
        let on_it: Vec<_> =
            residents.iter().filter(|&&(_, host)| host == id).map(|&(work, _)| work).collect();
        Some((id, work.copies(cluster, node, &on_it))).filter(|&(_, copies)| copies > 0)
    };
    cluster.nodes.iter().filter(passes).filter_map(room).collect()
}
