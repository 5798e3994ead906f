//! Works out the cost of a fix: its harm to running work, and the price of the nodes that it adds.

use std::collections::BTreeSet;

use crate::engine::model::domain::DomainSpec;
use crate::engine::model::units::Decimal;
use crate::engine::{Cluster, Command, Name, Outcome};

/// The cost of a whole fix, with the request included.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    /// Domains and services that stop serving, and running jobs that are deleted.
    pub stopped: Vec<Name>,
    /// Domains that are left with fewer replicas.
    pub reduced: Vec<Name>,
    /// Domains whose replicas get less of some resource.
    pub shrunk: Vec<Name>,
    /// Workloads whose moved pods lose the data in an emptyDir.
    pub lose_data: Vec<Name>,
    /// Running tasks that go back to waiting.
    pub tasks_stopped: u64,
    /// Running tasks that start again at once, and lose their progress.
    pub tasks_restarted: u64,
    /// A group of an estate could lose any one host before, and no longer can.
    pub uses_up_spare_host: bool,
    pub replicas_moved: u64,
    /// Tasks of services that start again elsewhere, which does them no harm.
    pub tasks_moved: u64,
    /// The price of the added nodes for an hour, and how many of them have no price.
    pub price: Option<Decimal>,
    pub unpriced_nodes: u64,
    /// Some added nodes are larger than the node whose price they were given.
    pub is_underpriced: bool,
}

/// The harm of a fix, as a sort key. The fields are in order of importance, and less is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HarmRank {
    stopped: usize,
    reduced: usize,
    shrunk: usize,
    tasks_stopped: u64,
    tasks_restarted: u64,
    lose_data: usize,
    uses_up_spare_host: bool,
}

/// Whether a replica gets less of some resource with the new spec.
fn gets_less(old: &DomainSpec, new: &DomainSpec) -> bool {
    let sizes = |spec: &DomainSpec| {
        [spec.threads, spec.index, spec.cache, spec.memory.unwrap_or(0), spec.gpus, spec.storage]
    };
    // A cache of 0 means a tenth of the node, and a fix only ever states less than that.
    let has_less_cache = old.cache == 0 && new.cache > 0;
    let now_shares_threads = new.oversubscribe && !old.oversubscribe;
    has_less_cache
        || now_shares_threads
        || sizes(new).into_iter().zip(sizes(old)).any(|(new, old)| new < old)
}

impl Cost {
    /// `steps` are the commands before the request, and `outcome` is that of the whole fix.
    pub(super) fn of(before: &Cluster, steps: &[Command], outcome: &Outcome) -> Self {
        let mut cost = Self::default();
        cost.count_replicas(before, outcome);
        cost.count_edited_work(before, steps, &outcome.cluster);
        cost.count_tasks(before, outcome);
        cost.count_added_nodes(before, steps, &outcome.cluster);
        cost
    }

    fn count_replicas(&mut self, before: &Cluster, outcome: &Outcome) {
        for &id in &outcome.disturbed_domains {
            let Some(old) = before.domains.get(id).filter(|old| !old.hosts.is_empty()) else {
                continue;
            };
            let hosts = outcome.cluster.domains.get(id).map_or(&[][..], |new| &new.hosts);
            let lost = old.hosts.len().saturating_sub(hosts.len());
            if hosts.is_empty() {
                self.stopped.push(old.name.clone());
            } else if lost > 0 {
                self.reduced.push(old.name.clone());
            }
            let vacated = old.hosts.iter().filter(|host| !hosts.contains(host)).count();
            self.replicas_moved += vacated.saturating_sub(lost) as u64;
        }
    }

    /// Counts the jobs that the steps delete, and the domains that they shrink.
    fn count_edited_work(&mut self, before: &Cluster, steps: &[Command], after: &Cluster) {
        for name in steps.iter().filter_map(Command::subject).collect::<BTreeSet<_>>() {
            let was_running = before.jobs.named(name).is_some_and(|job| job.running > 0);
            if was_running && after.jobs.id(name).is_none() {
                self.stopped.push(name.clone());
            }
            if let Some((old, new)) = before.domains.named(name).zip(after.domains.named(name))
                && gets_less(&old.spec, &new.spec)
            {
                self.shrunk.push(name.clone());
            }
        }
    }

    fn count_tasks(&mut self, before: &Cluster, outcome: &Outcome) {
        let after = &outcome.cluster;
        for &id in &outcome.disturbed_jobs {
            let Some(old) = before.jobs.get(id) else { continue };
            let interrupted =
                before.tasks_of_job(id).filter(|task| !after.tasks.contains_key(task)).count()
                    as u64;
            let stopped =
                old.running.saturating_sub(after.jobs.get(id).map_or(0, |new| new.running));
            let started_again = interrupted.saturating_sub(stopped);
            self.tasks_stopped += stopped;
            if old.spec.service {
                self.tasks_moved += started_again;
            } else {
                self.tasks_restarted += started_again;
            }
            if interrupted > 0 && old.spec.loses_data() {
                self.lose_data.push(old.name.clone());
            }
            if old.spec.service && stopped > 0 && stopped == old.running {
                self.stopped.push(old.name.clone());
            }
        }
    }

    fn count_added_nodes(&mut self, before: &Cluster, steps: &[Command], after: &Cluster) {
        let mut adds_nodes = false;
        for step in steps {
            if let Command::AddNode { options, .. } = step {
                adds_nodes = true;
                let sizes = [options.cores, options.memory, options.gpus, options.storage];
                self.is_underpriced |=
                    options.resources.is_some() || sizes.iter().any(Option::is_some);
            }
        }
        if !adds_nodes {
            return;
        }
        for (_, node) in after.nodes.iter().filter(|&(id, _)| before.nodes.get(id).is_none()) {
            match node.spec.price {
                Some(price) => {
                    let total = self.price.get_or_insert_default();
                    *total = Decimal(total.0.saturating_add(price.0));
                }
                None => self.unpriced_nodes += 1,
            }
        }
    }

    /// A move or a purchase harms no work, so neither is a part of this.
    pub fn harm(&self) -> HarmRank {
        HarmRank {
            stopped: self.stopped.len(),
            reduced: self.reduced.len(),
            shrunk: self.shrunk.len(),
            tasks_stopped: self.tasks_stopped,
            tasks_restarted: self.tasks_restarted,
            lose_data: self.lose_data.len(),
            uses_up_spare_host: self.uses_up_spare_host,
        }
    }
}
