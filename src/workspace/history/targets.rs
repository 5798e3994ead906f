//! Records which objects a step acts on, so that it is never replayed on other objects.
//!
//! A command picks objects by name. On a new base, the name of a domain may belong to a job, a glob
//! may match more than it did, and the base may have an object of its own with the name of one that
//! an earlier step created. So an object is identified by its kind, its name, its creator and its
//! owner. One that is deleted and made again with all of those is the same object, as it is to
//! kubectl and scontrol.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::engine::model::command::{EditVerb, JobEdit, numbered_names};
use crate::engine::model::hostlist::HostList;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Command, Name, System};
use crate::language::faults::names_of;
use crate::workspace::history::Id;

type Object = (Kind, Name);

/// For each object that a step has created, the id of that step.
#[derive(Clone, Default)]
pub struct Creators(imbl::HashMap<Object, Id>);

impl Creators {
    pub fn add(&mut self, step: Id, commands: &[Command]) {
        for command in commands {
            for object in created_by(command) {
                self.0.insert(object, step);
            }
        }
    }
}

/// The facts that tell an object from another of the same kind and name.
#[derive(Clone, PartialEq)]
struct Identity {
    /// The step that created the object. An object of the base has none.
    creator: Option<Id>,
    /// The controller of a Kubernetes workload, or the user of a Slurm job.
    owner: Option<Name>,
}

#[derive(Clone, Default)]
pub struct Targets {
    objects: BTreeMap<Object, Identity>,
    /// The real pods that the step moves or evicts. Its commands name only their workload and
    /// node.
    pods: HashSet<Name>,
}

/// [`Targets`] as a journal stores them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredTargets {
    objects: Vec<StoredObject>,
    pods: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredObject {
    kind: String,
    name: String,
    /// Whether a step created the object.
    created: bool,
    owner: Option<String>,
}

impl Targets {
    /// Finds the objects of `cluster` that the commands name.
    pub fn of(commands: &[Command], cluster: &Cluster, creators: &Creators) -> Self {
        let mut objects = BTreeMap::new();
        for command in commands {
            for object in named_by(command, cluster) {
                let creator = creators.0.get(&object).copied();
                let owner = owner_of(&object, cluster);
                objects.insert(object, Identity { creator, owner });
            }
        }
        Self { objects, pods: HashSet::new() }
    }

    /// Adds the pods that the commands took off their nodes on the way from `before` to `after`.
    pub fn add_moved_pods(&mut self, commands: &[Command], before: &Cluster, after: &Cluster) {
        for (work, node) in commands.iter().filter_map(move_from) {
            let Some(node) = before.nodes.id(node) else { continue };
            let jobs = before.select_jobs(work).unwrap_or_default();
            for task in before.tasks_on(node) {
                if jobs.contains(&before.tasks[&task].job)
                    && !after.tasks.contains_key(&task)
                    && let Some(pod) = before.pod(task)
                {
                    self.pods.insert(pod.name.clone());
                }
            }
        }
    }

    /// Adds the `earlier` targets that are missing now, since they may come back in a later base.
    pub fn keep_missing(&mut self, earlier: &Self) {
        for (object, identity) in &earlier.objects {
            self.objects.entry(object.clone()).or_insert_with(|| identity.clone());
        }
        self.pods.extend(earlier.pods.iter().cloned());
    }

    pub fn has_creator_among(&self, steps: &HashSet<Id>) -> bool {
        let mut creators = self.objects.values().filter_map(|identity| identity.creator);
        !steps.is_empty() && creators.any(|step| steps.contains(&step))
    }

    /// Treats the objects that these steps created as objects of the base. A save does that to the
    /// steps that it includes.
    pub fn forget_creators(&mut self, saved_steps: &HashSet<Id>) {
        for identity in self.objects.values_mut() {
            identity.creator.take_if(|step| saved_steps.contains(step));
        }
    }

    /// The reason to block a step, if an object here is not among the `intended` ones.
    pub fn other_object(&self, intended: &Self) -> Option<Invalid> {
        let mut objects = self.objects.iter();
        let ((kind, name), _) =
            objects.find(|&(object, identity)| intended.objects.get(object) != Some(identity))?;
        Some(Invalid::OtherObject { kind: *kind, name: name.clone() })
    }

    /// The reason to block a step, if a pod here is not among the `intended` ones.
    pub fn other_pod(&self, intended: &Self) -> Option<Invalid> {
        self.pods.difference(&intended.pods).min().cloned().map(Invalid::OtherPod)
    }

    pub fn to_stored(&self) -> StoredTargets {
        let objects = self.objects.iter().map(|((kind, name), identity)| StoredObject {
            kind: kind.word().into(),
            name: name.to_string(),
            created: identity.creator.is_some(),
            owner: identity.owner.as_deref().map(str::to_owned),
        });
        let pods = self.pods.iter().map(|pod| pod.to_string());
        StoredTargets { objects: objects.collect(), pods: pods.collect() }
    }

    /// `creators` are those of the steps that come before, whether they work or not.
    pub fn from_stored(stored: &StoredTargets, creators: &Creators) -> Self {
        let mut objects = BTreeMap::new();
        for StoredObject { kind, name, created, owner } in &stored.objects {
            let Some(&kind) = Kind::ALL.iter().find(|known| known.word() == kind) else { continue };
            let object = (kind, Name::from(name.as_str()));
            let creator = if *created { creators.0.get(&object).copied() } else { None };
            objects.insert(object, Identity { creator, owner: owner.as_deref().map(Name::from) });
        }
        Self { objects, pods: stored.pods.iter().map(|pod| pod.as_str().into()).collect() }
    }
}

fn owner_of((kind, name): &Object, cluster: &Cluster) -> Option<Name> {
    if *kind != Kind::Job {
        return None;
    }
    let spec = &cluster.jobs.named(name)?.spec;
    match spec.controller() {
        Some(controller) => Some(controller.word().into()),
        // Slurm gives out its job ids again, after the highest or after losing its state.
        None if cluster.system() == System::Slurm => spec.user.clone(),
        None => None,
    }
}

/// The work and the node of a command that takes one replica or task off that node.
fn move_from(command: &Command) -> Option<(&Name, &Name)> {
    match command {
        Command::Move { name, from, .. }
        | Command::Evict { name, node: from, .. }
        | Command::Job { name, edit: JobEdit::Move { from, .. }, .. } => Some((name, from)),
        _ => None,
    }
}

/// The existing objects that a command names.
fn named_by(command: &Command, cluster: &Cluster) -> Vec<Object> {
    let find = |kind, pattern: &Name| matching(cluster, kind, pattern);
    let node = |pattern| find(Kind::Node, pattern);
    // As in the engine, the name of work means a job only if it matches no domain.
    let work = |pattern| {
        let domains = find(Kind::Domain, pattern);
        if domains.is_empty() { find(Kind::Job, pattern) } else { domains }
    };
    match command {
        Command::Clone { name, .. }
        | Command::Rescale { name, .. }
        | Command::Resize { name, .. }
        | Command::Configure { name, .. }
        | Command::Domain { name, .. } => work(name),
        Command::Move { name, from, to } => [work(name), node(from), node(to)].concat(),
        Command::Evict { name, node: host, is_job: true } => {
            [find(Kind::Job, name), node(host)].concat()
        }
        Command::Evict { name, node: host, is_job: false }
        | Command::Promote { name, node: host } => [work(name), node(host)].concat(),
        Command::Job { name, edit: JobEdit::Move { from, to }, .. } => {
            [find(Kind::Job, name), node(from), node(to)].concat()
        }
        Command::Job { name, .. } | Command::Finish { name, .. } | Command::Release { name } => {
            find(Kind::Job, name)
        }
        Command::SetNode { name, .. } | Command::Node { name, .. } => node(name),
        Command::AddNode { like: Some(like), .. } => {
            [node(like), find(Kind::Machine, like)].concat()
        }
        Command::Demand { name, .. } => find(Kind::Consumer, name),
        Command::SetPartition { name, .. } => find(Kind::Partition, name),
        Command::Quota { .. }
        | Command::Budget { .. }
        | Command::Consumer { .. }
        | Command::Profile { .. }
        | Command::Shape { .. }
        | Command::Machine { .. }
        | Command::Reservation { .. } => match as_edit(command) {
            Some((EditVerb::Set | EditVerb::Remove, kind, name)) => find(kind, name),
            Some((EditVerb::Add, ..)) | None => Vec::new(),
        },
        // A manifest is meant to create or update whatever has its names, and a group is only a
        // name that nodes share.
        Command::Apply(_)
        | Command::SetGroup { .. }
        | Command::Create { .. }
        | Command::Submit { .. }
        | Command::AddNode { like: None, .. }
        | Command::Set(_)
        | Command::Advance(_) => Vec::new(),
    }
}

/// The objects that a command creates, if it is accepted.
fn created_by(command: &Command) -> Vec<Object> {
    match command {
        Command::Create { name, count, .. } => {
            numbered_names(name, *count).map(|name| (Kind::Domain, name)).collect()
        }
        Command::Submit { name, .. } | Command::Job { edit: JobEdit::Clone { new: name }, .. } => {
            vec![(Kind::Job, name.clone())]
        }
        // The copy is of the same kind as its original, which may be either.
        Command::Clone { new, .. } => vec![(Kind::Domain, new.clone()), (Kind::Job, new.clone())],
        Command::AddNode { name, .. } => {
            let names = HostList::of_name(name).map(|list| list.expand()).unwrap_or_default();
            names.into_iter().map(|name| (Kind::Node, name)).collect()
        }
        _ => match as_edit(command) {
            Some((EditVerb::Add, kind, name)) => vec![(kind, name.clone())],
            Some((EditVerb::Set | EditVerb::Remove, ..)) | None => Vec::new(),
        },
    }
}

/// Destructures a command of the form `KIND add|set|remove NAME`.
fn as_edit(command: &Command) -> Option<(EditVerb, Kind, &Name)> {
    match command {
        Command::Quota { verb, name, .. } => Some((*verb, Kind::Quota, name)),
        Command::Budget { verb, name, .. } => Some((*verb, Kind::Budget, name)),
        Command::Consumer { verb, name, .. } => Some((*verb, Kind::Consumer, name)),
        Command::Profile { verb, name, .. } => Some((*verb, Kind::Profile, name)),
        Command::Shape { verb, name, .. } => Some((*verb, Kind::Shape, name)),
        Command::Machine { verb, name, .. } => Some((*verb, Kind::Machine, name)),
        Command::Reservation { verb, name, .. } => Some((*verb, Kind::Reservation, name)),
        _ => None,
    }
}

/// The objects of one kind that a name, a glob or a host list matches.
fn matching(cluster: &Cluster, kind: Kind, pattern: &Name) -> Vec<Object> {
    let names: Vec<&Name> = match kind {
        Kind::Domain => {
            let ids = cluster.select_domains(pattern, |_| Ok(())).unwrap_or_default();
            ids.into_iter().map(|id| &cluster.domains[id].name).collect()
        }
        Kind::Job => {
            let ids = cluster.select_jobs(pattern).unwrap_or_default();
            // Parts come and go with every rollout, so each stands for its workload.
            ids.into_iter().map(|id| &cluster.jobs[cluster.workload_of(id)].name).collect()
        }
        Kind::Node => {
            let ids = cluster.select_nodes(pattern, |_| Ok(())).unwrap_or_default();
            ids.into_iter().map(|id| &cluster.nodes[id].name).collect()
        }
        Kind::Consumer => {
            let any_group = None;
            let only_leaves = false;
            let ids = cluster.select_consumers(pattern, any_group, only_leaves).unwrap_or_default();
            ids.into_iter().map(|id| &cluster.consumers[id].name).collect()
        }
        _ => {
            let glob = WildMatch::new(pattern);
            names_of(cluster, kind).filter(|name| glob.matches(name)).collect()
        }
    };
    names.into_iter().map(|name| (kind, name.clone())).collect()
}
