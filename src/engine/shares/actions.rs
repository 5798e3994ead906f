//! Changing a plan.

use std::collections::BTreeSet;

use crate::engine::change::Change;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::event::EventKind;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::select::select;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shares::{
    Consumer, ConsumerOptions, ConsumerSpec, GroupOptions, consumer_key,
};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Name;

impl Cluster {
    /// A copy in which the group's running tasks answer to no plan, and its other tasks are gone:
    /// for questions about the nodes alone.
    pub fn without_plan(&self, group: &Name) -> Self {
        let cancel = CancelToken::default();
        let mut change = Change::new(self.clone(), &cancel);
        for (id, _) in self.jobs.iter().filter(|(_, job)| job.spec.group == *group) {
            change.detach_job(id);
        }
        let plan = change.cluster.group_mut(group);
        (plan.roots, plan.division, plan.grace_ends, plan.over, plan.ready) = Default::default();
        change.cluster
    }

    /// Without a `group`, a name means the default group's consumer, or else the first so named.
    pub fn select_consumers(
        &self,
        pattern: &Name,
        group: Option<&Name>,
        leaves: bool,
    ) -> Result<Vec<ConsumerId>, Refusal> {
        let check = |consumer: &Consumer| match consumer {
            _ if group.is_some_and(|group| *group != consumer.spec.group) => {
                Err(Refusal::not_found(Kind::Consumer, pattern))
            }
            _ if leaves && !consumer.children.is_empty() => {
                Err(PlanFault::NotALeaf { consumer: consumer.name.clone(), job: None }.into())
            }
            _ => Ok(()),
        };
        let named = match group {
            Some(group) => self.consumer_id(group, pattern),
            None => self.consumer_id(DEFAULT, pattern).or_else(|| {
                self.plans().iter().find_map(|(group, _)| self.consumer_id(group, pattern))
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
    /// Adds a consumer and any parents that it implies, or declares one that was only implied.
    pub(in crate::engine) fn insert_consumer(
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
            parent = Some(self.imply_consumer(&name[..end], &spec.group, parent)?);
        }
        let id = self.imply_consumer(name, &spec.group, parent)?;
        let consumer = self.cluster.consumers.edit(id);
        if consumer.declared {
            return Err(Refusal::Exists { kind: Kind::Consumer, name: name.clone() });
        }
        (consumer.declared, consumer.spec) = (true, spec);
        Ok(id)
    }

    fn imply_consumer(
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

    pub(in crate::engine) fn add_consumer(
        &mut self,
        name: &Name,
        options: &ConsumerOptions,
    ) -> Result<(), Refusal> {
        let id = self.insert_consumer(name, options)?;
        let group = self.cluster.consumers[id].spec.group.clone();
        // A first consumer gives the group a plan, and a child turns a leaf into a branch.
        for job in self.cluster.jobs.values().filter(|job| job.spec.group == group) {
            if job.consumer.is_none_or(|leaf| !self.cluster.consumers[leaf].children.is_empty()) {
                self.cluster.leaf_for(&job.name, &job.spec)?;
            }
        }
        self.record_event(EventKind::ConsumerChanged, name, None);
        self.replan([group].into())
    }

    fn replan(&mut self, groups: BTreeSet<Name>) -> Result<(), Refusal> {
        groups.iter().try_for_each(|group| self.cluster.check_plan(group))?;
        groups.iter().for_each(|group| self.cluster.group_mut(group).is_laid_out = false);
        self.unsettled.divisions.extend(groups);
        Ok(())
    }

    pub(in crate::engine) fn set_demand(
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

    pub(in crate::engine) fn set_consumers(
        &mut self,
        pattern: &Name,
        options: &ConsumerOptions,
    ) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        for id in self.cluster.select_consumers(
            pattern,
            options.group.as_ref(),
            options.demand.is_some(),
        )? {
            let consumer = self.cluster.consumers.edit(id);
            (consumer.spec, consumer.declared) = (consumer.spec.with(options), true);
            consumer.spec.as_parent &= options.ratio.is_none() || options.as_parent.is_some();
            groups.insert(consumer.spec.group.clone());
            let name = consumer.name.clone();
            self.record_event(EventKind::ConsumerChanged, &name, None);
        }
        self.replan(groups)
    }

    /// A branch goes with all below it.
    pub(in crate::engine) fn remove_consumers(
        &mut self,
        pattern: &Name,
        group: Option<&Name>,
    ) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        for id in self.cluster.select_consumers(pattern, group, false)? {
            let Some(Consumer { parent, spec, .. }) = self.cluster.consumers.get(id).cloned()
            else {
                continue;
            };
            let siblings = match parent {
                Some(parent) => {
                    let parent = self.cluster.consumers.edit(parent);
                    // Without a child to imply it, only its own entry keeps it in a saved file.
                    parent.declared = true;
                    &mut parent.children
                }
                None => &mut self.cluster.group_mut(&spec.group).roots,
            };
            siblings.retain(|&sibling| sibling != id);
            self.remove_below(id)?;
            groups.insert(spec.group);
        }
        self.replan(groups)
    }

    fn remove_below(&mut self, id: ConsumerId) -> Result<(), Refusal> {
        let Consumer { name, spec, children, wanted, held, .. } =
            self.cluster.consumers[id].clone();
        if let Some(job) = (wanted + held > 0)
            .then(|| self.cluster.jobs.values().find(|job| job.consumer == Some(id)))
            .flatten()
        {
            return Err(Invalid::InUse { kind: Kind::Consumer, name, by: job.name.clone() }.into());
        }
        children.into_iter().try_for_each(|child| self.remove_below(child))?;
        self.cluster.consumers.remove(&consumer_key(&spec.group, &name));
        self.record_event(EventKind::ConsumerRemoved, &name, None);
        Ok(())
    }

    pub(in crate::engine) fn set_group(
        &mut self,
        name: &Name,
        options: &GroupOptions,
    ) -> Result<(), Refusal> {
        let in_use =
            self.cluster.groups.get(name).is_some_and(|group| group.nodes > 0 || group.has_plan());
        if !in_use && &**name != DEFAULT {
            return Err(Refusal::not_found(Kind::Group, name));
        }
        let group = self.cluster.group_mut(name);
        group.spec = group.spec.with(options);
        self.unsettled
            .uses
            .entry(name.clone())
            .or_default()
            .extend(group.division.rows.iter().map(|row| row.id));
        self.unsettled.divisions.insert(name.clone());
        self.unsettled.queue = true;
        Ok(())
    }
}
