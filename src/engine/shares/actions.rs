//! The commands that edit a share tree: they add, change and remove consumers, and set a group's
//! policy.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::event::EventKind;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::select::select;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shares::{
    Consumer, ConsumerOptions, ConsumerSpec, GroupOptions, consumer_key,
};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::ConsumerId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};

impl Cluster {
    /// A copy in which the group has no share tree, and its jobs have only their running tasks. It
    /// serves questions that are about the nodes alone.
    pub fn without_plan(&self, group: &Name) -> Self {
        let cancel = CancelToken::default();
        let mut change = Change::new(self.clone(), &cancel);
        for (id, _) in self.jobs.iter().filter(|(_, job)| job.spec.group == *group) {
            change.detach_job(id);
        }
        let copy = change.cluster.group_mut(group);
        copy.roots.clear();
        copy.pool_allocation = Arc::default();
        copy.grace_ends = None;
        copy.leaves_over_share.clear();
        copy.leaves_ready_to_start.clear();
        change.cluster
    }

    /// The consumers that a name or a glob picks out. Without a `group`, a name means the default
    /// group's consumer, or else the first consumer of that name in any group.
    pub fn select_consumers(
        &self,
        pattern: &Name,
        group: Option<&Name>,
        only_leaves: bool,
    ) -> Result<Vec<ConsumerId>, Refusal> {
        let check = |consumer: &Consumer| {
            if group.is_some_and(|group| *group != consumer.spec.group) {
                return Err(Refusal::not_found(Kind::Consumer, pattern));
            }
            if only_leaves && !consumer.children.is_empty() {
                return Err(
                    PlanFault::NotALeaf { consumer: consumer.name.clone(), job: None }.into()
                );
            }
            Ok(())
        };
        let named = match group {
            Some(group) => self.consumer_id(group, pattern),
            None => self.consumer_id(DEFAULT, pattern).or_else(|| {
                self.groups_with_share_tree()
                    .iter()
                    .find_map(|(group, _)| self.consumer_id(group, pattern))
            }),
        };
        match named {
            Some(id) => check(&self.consumers[id]).map(|()| vec![id]),
            None => {
                select(&self.consumers, Kind::Consumer, pattern, |consumer| &consumer.name, check)
            }
        }
    }
}

impl Change<'_> {
    /// Adds a consumer and any parents that its path implies, or declares a consumer that was only
    /// implied. The plan is not checked.
    pub fn insert_consumer(
        &mut self,
        name: &Name,
        options: &ConsumerOptions,
    ) -> Result<ConsumerId, Refusal> {
        let spec = ConsumerSpec::default().with(options);
        if name.split('/').count() > limits::TREE_DEPTH
            || name.split('/').any(|part| part.trim().is_empty())
        {
            return Err(PlanFault::BadPath { consumer: name.clone() }.into());
        }
        let mut parent = None;
        for (end, _) in name.match_indices('/') {
            parent = Some(self.find_or_imply_consumer(&name[..end], &spec.group, parent)?);
        }
        let id = self.find_or_imply_consumer(name, &spec.group, parent)?;
        let consumer = self.cluster.consumers.edit(id);
        if consumer.declared {
            return Err(Refusal::Exists { kind: Kind::Consumer, name: name.clone() });
        }
        consumer.declared = true;
        consumer.spec = spec;
        Ok(id)
    }

    /// The consumer with this path. If there is none, an undeclared one with default keys is added
    /// under `parent`.
    fn find_or_imply_consumer(
        &mut self,
        name: &str,
        group: &Name,
        parent: Option<ConsumerId>,
    ) -> Result<ConsumerId, Refusal> {
        let cluster = &mut self.cluster;
        if let Some(id) = cluster.consumer_id(group, name) {
            return Ok(id);
        }
        if cluster.consumers.len() as u64 >= limits::CONSUMERS {
            return Err(Limit::Consumers.into());
        }
        let consumer = Consumer {
            name: name.into(),
            spec: ConsumerSpec { group: group.clone(), ..ConsumerSpec::default() },
            declared: false,
            parent,
            children: imbl::Vector::new(),
            used: 0,
            wanted: 0,
            held: 0,
            over_since: None,
            history: imbl::Vector::new(),
        };
        let id = cluster.consumers.push(consumer_key(group, name), consumer);
        match parent {
            Some(parent) => cluster.consumers.edit(parent).children.push_back(id),
            None => cluster.group_mut(group).roots.push_back(id),
        }
        Ok(id)
    }

    /// Runs `consumer add`.
    pub fn add_consumer(&mut self, name: &Name, options: &ConsumerOptions) -> Result<(), Refusal> {
        let id = self.insert_consumer(name, options)?;
        let group = self.cluster.consumers[id].spec.group.clone();
        // Every job must still have a leaf to draw on. A first consumer gives the group a plan, and
        // a first child turns a leaf into a branch.
        for job in self.cluster.jobs.values().filter(|job| job.spec.group == group) {
            if job.consumer.is_none_or(|leaf| !self.cluster.consumers[leaf].children.is_empty()) {
                self.cluster.leaf_consumer_of(&job.name, &job.spec)?;
            }
        }
        self.record_event(EventKind::ConsumerChanged, name, None);
        self.recheck_plans([group].into())
    }

    /// Checks the edited plans of these groups, and has settling divide their pools again.
    fn recheck_plans(&mut self, groups: BTreeSet<Name>) -> Result<(), Refusal> {
        for group in groups {
            self.cluster.check_plan(&group)?;
            self.cluster.group_mut(&group).is_laid_out = false;
            self.unsettled.groups_to_divide.insert(group);
        }
        Ok(())
    }

    /// Runs `demand`, which declares that leaves want slots without submitting jobs.
    pub fn set_demand(
        &mut self,
        pattern: &Name,
        slots: u64,
        group: Option<&Name>,
    ) -> Result<(), Refusal> {
        self.set_consumers(
            pattern,
            &ConsumerOptions { demand: Some(slots), group: group.cloned(), ..Default::default() },
        )
    }

    /// Runs `consumer set`.
    pub fn set_consumers(
        &mut self,
        pattern: &Name,
        options: &ConsumerOptions,
    ) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        // Only a leaf can have a demand.
        let only_leaves = options.demand.is_some();
        for id in self.cluster.select_consumers(pattern, options.group.as_ref(), only_leaves)? {
            let consumer = self.cluster.consumers.edit(id);
            consumer.spec = consumer.spec.with(options);
            consumer.declared = true;
            // A stated ratio replaces Slurm's `fairshare=parent`.
            if options.ratio.is_some() && options.as_parent.is_none() {
                consumer.spec.as_parent = false;
            }
            groups.insert(consumer.spec.group.clone());
            let name = consumer.name.clone();
            self.record_event(EventKind::ConsumerChanged, &name, None);
        }
        self.recheck_plans(groups)
    }

    /// Runs `consumer remove`. A branch is removed with everything below it.
    pub fn remove_consumers(
        &mut self,
        pattern: &Name,
        group: Option<&Name>,
    ) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        for id in self.cluster.select_consumers(pattern, group, false)? {
            // The consumer may have been removed already, along with its branch.
            let Some(Consumer { parent, spec, .. }) = self.cluster.consumers.get(id).cloned()
            else {
                continue;
            };
            let siblings = match parent {
                Some(parent) => {
                    let parent = self.cluster.consumers.edit(parent);
                    // With no child to imply it, the parent needs its own entry in a saved file.
                    parent.declared = true;
                    &mut parent.children
                }
                None => &mut self.cluster.group_mut(&spec.group).roots,
            };
            siblings.retain(|&sibling| sibling != id);
            self.remove_subtree(id)?;
            groups.insert(spec.group);
        }
        self.recheck_plans(groups)
    }

    /// Removes a consumer and all below it, unless a job draws on one of them.
    fn remove_subtree(&mut self, id: ConsumerId) -> Result<(), Refusal> {
        let Consumer { name, spec, children, wanted, held, .. } =
            self.cluster.consumers[id].clone();
        if wanted + held > 0
            && let Some(job) = self.cluster.jobs.values().find(|job| job.consumer == Some(id))
        {
            return Err(Invalid::InUse { kind: Kind::Consumer, name, by: job.name.clone() }.into());
        }
        for child in children {
            self.remove_subtree(child)?;
        }
        self.cluster.consumers.remove(&consumer_key(&spec.group, &name));
        self.record_event(EventKind::ConsumerRemoved, &name, None);
        Ok(())
    }

    /// Runs `group set`.
    pub fn set_group(&mut self, name: &Name, options: &GroupOptions) -> Result<(), Refusal> {
        let in_use = self
            .cluster
            .groups
            .get(name)
            .is_some_and(|group| group.nodes > 0 || group.has_share_tree());
        if !in_use && &**name != DEFAULT {
            return Err(Refusal::not_found(Kind::Group, name));
        }
        let group = self.cluster.group_mut(name);
        group.spec = group.spec.with(options);
        self.unsettled
            .consumers
            .entry(name.clone())
            .or_default()
            .extend(group.pool_allocation.rows.iter().map(|row| row.id));
        self.unsettled.groups_to_divide.insert(name.clone());
        self.unsettled.queue = true;
        Ok(())
    }
}
