//! [`Work`], which treats a domain and a job alike, and the placement rules that look at one node
//! only.

use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::{Figures, MEMORY, RESOURCES, THREADS, capacity, plus};
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::labels::{LabelTest, Selector};
use crate::engine::model::node::Node;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::{Port, Resources, WorkSpec};
use crate::engine::{Cluster, Name};

/// Counting copies stops here, so this stands for any larger number too.
const MAX_COPIES: u128 = 10_000;

/// A domain or a job, with its name.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Domain(&'a str, &'a DomainSpec),
    Job(&'a str, &'a JobSpec, &'a JobState),
}

/// A replica or task, and its node.
pub type Resident<'a> = (Work<'a>, NodeId);

/// A set of nodes that a rule treats as one location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place<'a> {
    /// The one node with this name.
    Node(&'a str),
    /// The nodes that have this value of a label.
    Value(&'a str),
}

/// Every replica and running task in the cluster.
pub fn residents(cluster: &Cluster) -> Vec<Resident<'_>> {
    let mut residents = Vec::new();
    for domain in cluster.domains.values() {
        let work = Work::Domain(&domain.name, &domain.spec);
        residents.extend(domain.hosts.iter().map(|&host| (work, host)));
    }
    for task in cluster.tasks.values() {
        let job = &cluster.jobs[task.job];
        residents.push((Work::Job(&job.name, &job.spec, &job.state), task.node));
    }
    residents
}

/// The work of each resident on one node.
pub fn work_on<'a>(residents: &[Resident<'a>], node: NodeId) -> Vec<Work<'a>> {
    residents.iter().filter(|&&(_, host)| host == node).map(|&(work, _)| work).collect()
}

/// The node's place under the label `over`. A node without a zone is a zone by itself.
pub fn place<'a>(node: &'a Node, over: &str) -> Option<Place<'a>> {
    match (over, &node.spec.zone) {
        ("zone", Some(zone)) => Some(Place::Value(zone)),
        ("zone" | "node", _) => Some(Place::Node(&node.name)),
        _ => Some(Place::Value(node.spec.labels.get(over)?)),
    }
}

fn node_label<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    let (Place::Node(value) | Place::Value(value)) = place(node, key)?;
    Some(value)
}

/// Whether the selector matches the labels that `label` looks up.
fn selects<'a>(selector: &Selector, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    let Selector(requirements) = selector;
    requirements.iter().all(|requirement| {
        let value = label(&requirement.key);
        let is_among = |values: &[Name]| values.iter().any(|listed| Some(&**listed) == value);
        let number = value.and_then(|value| value.parse::<i64>().ok());
        match &requirement.check {
            LabelTest::In(values) => is_among(values),
            LabelTest::NotIn(values) => !is_among(values),
            LabelTest::Exists => value.is_some(),
            LabelTest::Absent => value.is_none(),
            LabelTest::Above(bound) => number.is_some_and(|number| number > *bound),
            LabelTest::Below(bound) => number.is_some_and(|number| number < *bound),
        }
    })
}

fn ports_clash(a: &Port, b: &Port) -> bool {
    let addresses_overlap = a.address.as_ref().zip(b.address.as_ref()).is_none_or(|(a, b)| a == b);
    a.number == b.number && a.protocol == b.protocol && addresses_overlap
}

impl<'a> Work<'a> {
    /// The labels and placement rules.
    pub fn keys(self) -> &'a WorkSpec {
        match self {
            Self::Domain(_, spec) => &spec.work,
            Self::Job(_, spec, _) => &spec.work,
        }
    }

    pub fn priority(self) -> i64 {
        match self {
            Self::Domain(_, spec) => spec.priority,
            Self::Job(_, spec, _) => spec.priority,
        }
    }

    /// Whether both are the same domain, or the same job.
    pub fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Domain(a, _), Self::Domain(b, _)) | (Self::Job(a, ..), Self::Job(b, ..)) => {
                a == b
            }
            (Self::Domain(..), Self::Job(..)) | (Self::Job(..), Self::Domain(..)) => false,
        }
    }

    pub fn is_job(self) -> bool {
        matches!(self, Self::Job(..))
    }

    pub fn is_gang(self) -> bool {
        matches!(self, Self::Job(_, spec, _) if spec.gang)
    }

    /// Whether this is a domain that oversubscribes threads.
    pub fn shares_threads(self) -> bool {
        matches!(self, Self::Domain(_, spec) if spec.oversubscribe)
    }

    pub fn is_selected_by(self, selector: &Selector) -> bool {
        selects(selector, |key| self.keys().labels.get(key).map(|value| &**value))
    }

    pub fn tolerates_taints_of(self, node: &Node) -> bool {
        node.spec.taints.iter().all(|taint| {
            self.keys().tolerates.iter().any(|toleration| {
                *toleration.key.as_ref().unwrap_or(&taint.key) == taint.key
                    && *toleration.value.as_ref().unwrap_or(&taint.value) == taint.value
                    && toleration.effect.unwrap_or(taint.effect) == taint.effect
            })
        })
    }

    pub fn shares_a_port(self, other: Self) -> bool {
        self.keys().ports.iter().any(|a| other.keys().ports.iter().any(|b| ports_clash(a, b)))
    }

    /// Whether the node's group, tags and labels let the work in.
    pub fn is_allowed_on(self, node: &Node) -> bool {
        let (group, on) = match self {
            Self::Domain(_, spec) => (&spec.group, &spec.on),
            Self::Job(_, spec, _) => (&spec.group, &spec.on),
        };
        let keys = self.keys();
        let has_tag = node.spec.tags.iter().any(|tag| on.contains(tag));
        let needs_no_tag = on.is_empty() && !node.spec.restricted;
        let matches = |selector| selects(selector, |key| node_label(node, key));
        let matches_any = keys.where_any.is_empty() || keys.where_any.iter().any(matches);
        node.spec.group == *group
            && (has_tag || needs_no_tag)
            && matches(&keys.selector)
            && matches_any
    }

    /// The amounts that one replica or task takes on the node.
    pub fn holds(self, cluster: &Cluster, node: &Node) -> Figures {
        match self {
            Self::Domain(_, spec) => sizes::replica_needs(cluster, spec, node),
            Self::Job(_, spec, state) => sizes::task_holds(cluster, spec, state, node),
        }
    }

    /// The named resources that one replica or task takes on the node. Slurm may allocate a job
    /// different ones on each node.
    pub fn resources_on(self, node: &Node) -> &'a Resources {
        if let Self::Job(.., state) = self
            && let Some(allocation) = state.holds.get(&node.name)
        {
            return &allocation.resources;
        }
        &self.keys().resources
    }

    /// How much of one named resource a replica or task takes on the node.
    pub fn holds_of(self, node: &Node, name: &str) -> u128 {
        self.resources_on(node).get(name).map_or(0, |quantity| quantity.value.into())
    }

    /// How many more copies the node has room for beside the `hosted` work. Only the ranking of
    /// replicas reads the number, so a task counts at most one.
    pub fn copies(self, cluster: &Cluster, node: &Node, hosted: &[Work<'_>]) -> u128 {
        if !self.tolerates_taints_of(node) || !self.is_task_accepted_by(cluster, node) {
            return 0;
        }
        let needs = self.holds(cluster, node);
        let is_estate = cluster.settings.source.as_deref() == Some("estate");
        let cpus = node.spec.logical_cpus.or(is_estate.then_some(node.spec.cores));
        if !self.is_job() && cpus.is_some_and(|cpus| needs[THREADS] > cpus.into()) {
            return 0;
        }
        let used = self.used_by_others(cluster, node, hosted);
        let mut capacity = capacity(cluster, node);
        if self.is_job() {
            capacity[MEMORY] = sizes::ram(node);
        }
        let fits = |resource: usize, copies: u128| {
            let counted = if resource == THREADS && self.shares_threads() { 1 } else { copies };
            let total = used[resource] + needs[resource] * counted;
            match (self, resource) {
                (Self::Domain(..), MEMORY) if !cluster.settings.exact_fit => {
                    total < capacity[resource]
                }
                (Self::Domain(..), MEMORY | THREADS) => total <= capacity[resource],
                _ => needs[resource] == 0 || total <= capacity[resource],
            }
        };
        let all_fit = |&copies: &u128| {
            RESOURCES.into_iter().all(|resource| fits(resource, copies))
                && self.named_resources_fit(node, hosted, copies)
        };
        let max_copies =
            if self.is_job() || !self.keys().ports.is_empty() { 1 } else { MAX_COPIES };
        (1..=max_copies).take_while(all_fit).last().unwrap_or(0)
    }

    /// The use of the node as this work sees it. Oversubscribing replicas ignore each other's
    /// threads.
    fn used_by_others(self, cluster: &Cluster, node: &Node, hosted: &[Work<'_>]) -> Figures {
        let mut used = sizes::reserved(node);
        for other in hosted {
            let mut holds = other.holds(cluster, node);
            if self.shares_threads() && other.shares_threads() {
                holds[THREADS] = 0;
            }
            used = plus(used, holds);
        }
        used
    }

    fn named_resources_fit(self, node: &Node, hosted: &[Work<'_>], copies: u128) -> bool {
        self.keys().resources.iter().filter(|(_, need)| need.value > 0).all(|(name, need)| {
            let held: u128 = hosted.iter().map(|work| work.holds_of(node, name)).sum();
            let total = held + copies * u128::from(need.value);
            let capacity = node.spec.resources.get(name);
            capacity.is_some_and(|capacity| {
                capacity.is_size == need.is_size && total <= capacity.value.into()
            })
        })
    }

    /// Tests the rules that only tasks have: the node's mode, its partitions and DRF's limit on
    /// size. A replica always passes.
    fn is_task_accepted_by(self, cluster: &Cluster, node: &Node) -> bool {
        let Self::Job(_, spec, _) = self else { return true };
        let mode_suits = ["mixed", spec.job_type.word()].contains(&node.spec.mode.word());
        mode_suits
            && sizes::task_needs(cluster, spec, node).is_some()
            && !has_only_closed_partitions(cluster, spec, node)
    }
}

/// Whether the node is in some of the job's partitions, and none of them starts jobs.
fn has_only_closed_partitions(cluster: &Cluster, spec: &JobSpec, node: &Node) -> bool {
    let mut is_open = Vec::new();
    for (name, partition) in &cluster.catalog.partitions {
        let is_asked_for = spec.on.contains(name) || (spec.on.is_empty() && partition.default);
        if is_asked_for && node.spec.tags.contains(name) {
            is_open.push(partition.state.starts_jobs());
        }
    }
    !is_open.is_empty() && !is_open.contains(&true)
}
