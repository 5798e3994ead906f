//! Records which objects a step acts on, so that it is never replayed on other objects.
//!
//! A command picks objects by name. On a new base, the name of a domain may belong to a job, a glob
//! may match more than it did, and the base may have an object of its own with the name of one that
//! an earlier step created. So an object is identified by its kind, its name and its creator.

use std::collections::{BTreeMap, HashSet};

use wildmatch::WildMatch;

use crate::engine::model::command::{EditVerb, JobEdit, numbered_names};
use crate::engine::model::hostlist::HostList;
use crate::engine::model::refusal::Kind;
use crate::engine::{Cluster, Command, Name};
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

/// Objects, each with the step that created it. An object of the base has no creator.
#[derive(Clone, Default)]
pub struct Targets(BTreeMap<Object, Option<Id>>);

impl Targets {
    /// Finds the objects of `cluster` that the commands name.
    pub fn of(commands: &[Command], cluster: &Cluster, creators: &Creators) -> Self {
        let mut targets = BTreeMap::new();
        for command in commands {
            for object in named_by(command, cluster) {
                let creator = creators.0.get(&object).copied();
                targets.insert(object, creator);
            }
        }
        Self(targets)
    }

    /// Adds the `earlier` targets that are missing now, since they may come back in a later base.
    pub fn keep_missing(&mut self, earlier: &Self) {
        for (object, &creator) in &earlier.0 {
            self.0.entry(object.clone()).or_insert(creator);
        }
    }

    /// Treats the objects that these steps created as objects of the base. A save does that to the
    /// steps that it includes.
    pub fn forget_creators(&mut self, saved_steps: &HashSet<Id>) {
        for creator in self.0.values_mut() {
            creator.take_if(|step| saved_steps.contains(step));
        }
    }

    /// Finds an object here that is not among the `intended` ones.
    pub fn first_unintended(&self, intended: &Self) -> Option<Object> {
        let unintended =
            self.0.iter().find(|&(object, creator)| intended.0.get(object) != Some(creator));
        unintended.map(|(object, _)| object.clone())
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
            ids.into_iter().map(|id| &cluster.jobs[id].name).collect()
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
