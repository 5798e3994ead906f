//! Parses all the outputs of one cluster, and makes them agree with each other.

use std::collections::{BTreeSet, HashMap};

use crate::engine::Name;
use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::slurm::policy::PartitionSpec;
use crate::engine::model::slurm::preemption::PreemptBy;
use crate::engine::model::slurm::request::ExclusiveTo;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Time;
use crate::sources::slurm::associations::{self, Association, ShareReport};
use crate::sources::slurm::config::{self, Config};
use crate::sources::slurm::error::SlurmError;
use crate::sources::slurm::gres::SizedKinds;
use crate::sources::slurm::jobs::Job;
use crate::sources::slurm::limits::{self, Licence, Qos};
use crate::sources::slurm::nodes::{self, Node};
use crate::sources::slurm::outputs::{OutputKind, Outputs};
use crate::sources::slurm::partitions::{self, Partition};
use crate::sources::slurm::privacy::{self, Hidden};
use crate::sources::slurm::reservations::{self, Reservation};
use crate::sources::slurm::topology::{self, Topology};
use crate::sources::slurm::{budgets, job_records};

/// A cluster in Slurm's own terms. A field is `None` or empty if its output was not given.
pub struct Site {
    pub nodes: Vec<Node>,
    /// The index in `nodes` of each node.
    pub node_indexes: HashMap<Name, usize>,
    /// The partitions that were listed, and any others that nodes say they are in.
    pub partitions: Vec<Partition>,
    /// The number of nodes that a partition names but the list of nodes lacks.
    pub unlisted_nodes: usize,
    pub jobs: Vec<Job>,
    pub config: Option<Config>,
    pub reservations: Vec<Reservation>,
    pub shares: Option<ShareReport>,
    /// The associations of `scontrol show assoc_mgr`, which have limits.
    pub cached_associations: Vec<Association>,
    /// The associations of `sacctmgr show assoc`, which say which QOS each user may use.
    pub qos_access: Option<Vec<Association>>,
    pub qos: Vec<Qos>,
    pub licences: Option<Vec<Licence>>,
    pub topology: Option<Topology>,
    pub sized_gres: SizedKinds,
    pub hidden: Hidden,
    /// When the outputs were printed, if any of them shows that.
    pub now: Option<Time>,
    pub zone: TimeZone,
}

impl Site {
    pub fn parse(outputs: &Outputs) -> Result<Self, SlurmError> {
        let zone = &outputs.time_zone;
        let nodes =
            outputs.parse(OutputKind::Nodes, nodes::parse)?.ok_or(SlurmError::NoNodeList)?;
        let jobs = outputs
            .parse(OutputKind::Jobs, |text| job_records::parse(text, zone))?
            .unwrap_or_default();
        let config = outputs.parse(OutputKind::Config, |text| config::parse(text, zone))?;
        let cluster_name = config.as_ref().and_then(|config| config.name.as_deref());
        let job_times = jobs.iter().filter_map(|job| job.listed_at);
        let latest = job_times.chain(config.as_ref().and_then(|config| config.now)).max();
        let mut site = Self {
            node_indexes: nodes
                .iter()
                .zip(0..)
                .map(|(node, index)| (node.name.clone(), index))
                .collect(),
            sized_gres: SizedKinds::among(nodes.iter().map(|node| &node.resources)),
            nodes,
            partitions: outputs
                .parse(OutputKind::Partitions, partitions::parse)?
                .unwrap_or_default(),
            unlisted_nodes: 0,
            reservations: outputs
                .parse(OutputKind::Reservations, |text| reservations::parse(text, zone))?
                .unwrap_or_default(),
            shares: outputs.parse(OutputKind::Shares, associations::parse_sshare)?,
            cached_associations: outputs
                .parse(OutputKind::AssociationManager, associations::parse_manager)?
                .unwrap_or_default(),
            qos_access: outputs.parse(OutputKind::QosAccess, |text| {
                associations::parse_qos_access(text, cluster_name)
            })?,
            qos: outputs.parse(OutputKind::Qos, limits::parse_qos)?.unwrap_or_default(),
            licences: outputs.parse(OutputKind::Licences, limits::parse_licences)?,
            topology: outputs.parse(OutputKind::Topology, topology::parse)?,
            hidden: Hidden::default(),
            now: latest.map(|time| time.min(LAST_TIME)),
            zone: zone.clone(),
            jobs,
            config,
        };
        site.join_partitions();
        let usage = outputs.parse(OutputKind::AssociationManager, budgets::parse_qos_usage)?;
        for qos in &mut site.qos {
            qos.set_usage(usage.as_ref().and_then(|usage| usage.get(&qos.name)));
        }
        site.pass_down_preemption();
        site.settle_repeated_times();
        site.mark_jobs_of_owners();
        for node in &mut site.nodes {
            site.sized_gres.mark(&mut node.resources);
        }
        site.hidden = Hidden::of(&site, outputs);
        if site.hidden.usage {
            site.fill_in_associations();
        }
        Ok(site)
    }

    pub fn node(&self, name: &Name) -> Option<&Node> {
        Some(&self.nodes[*self.node_indexes.get(name)?])
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        self.partitions.iter().find(|partition| partition.name == name)
    }

    /// Whether a partition's jobs hold memory. Its own setting counts only where Slurm gives out
    /// whole cores. Without the configuration, only the partition can show that they do not.
    pub fn counts_memory_in(&self, partition: &str) -> bool {
        let own = self.partition(partition).and_then(|partition| partition.spec.counts_memory);
        match self.config.as_ref().map(|config| &config.scheduler) {
            Some(scheduler) if scheduler.counts_cores => own.unwrap_or(scheduler.counts_memory),
            Some(scheduler) => scheduler.counts_memory,
            None => own.unwrap_or(true),
        }
    }

    /// A node keeps its owner until the jobs that made it so have ended. If no job's record shows
    /// that it did, all of the owner's jobs there are taken to have.
    fn mark_jobs_of_owners(&mut self) {
        let explained: BTreeSet<_> = (self.jobs.iter())
            .filter(|job| job.request.exclusive || job.request.exclusive_to.is_some())
            .flat_map(|job| job.nodes.iter().cloned())
            .collect();
        for job in &mut self.jobs {
            let is_owned_by_user = |name: &Name| {
                let owner = self
                    .node_indexes
                    .get(name)
                    .and_then(|&index| self.nodes[index].owner.as_deref());
                owner.is_some() && owner == job.user.as_deref() && !explained.contains(name)
            };
            if !job.nodes.is_empty() && job.nodes.iter().all(is_owned_by_user) {
                job.request.exclusive_to = Some(ExclusiveTo::User);
            }
        }
    }

    /// The controller listed only one user's associations, so the rest come from the database.
    fn fill_in_associations(&mut self) {
        let own = match self.shares.take() {
            Some(shares) if self.cached_associations.is_empty() => shares.associations,
            Some(_) | None => std::mem::take(&mut self.cached_associations),
        };
        let listed = self.qos_access.as_deref().unwrap_or_default();
        self.cached_associations = privacy::all_associations(listed, &own);
    }

    /// Without the configuration, limits are taken to be enforced.
    pub fn enforces_limits(&self) -> bool {
        self.config.as_ref().is_none_or(|config| config.enforces_limits)
    }

    /// How the cluster decides which jobs may preempt which.
    pub fn preempt_by(&self) -> PreemptBy {
        self.config.as_ref().map_or(PreemptBy::None, |config| config.scheduler.preempt_by)
    }

    /// Gives each partition and QOS the flags of the cluster's `PreemptMode`. Slurm prints a mode
    /// for every partition, which is dropped where it has no effect.
    fn pass_down_preemption(&mut self) {
        let preempt_by = self.preempt_by();
        let words = self.config.as_ref().map(|it| it.preempt_mode.clone()).unwrap_or_default();
        for Partition { spec, .. } in &mut self.partitions {
            spec.preempts_by_priority |= words.is_by_priority();
            if preempt_by != PreemptBy::Partition {
                spec.preempt_mode = None;
            }
        }
        for Qos { name, spec, .. } in &mut self.qos {
            spec.preempts_by_priority |= words.is_by_priority();
            if words.is_within() && !spec.preempts.contains(name) {
                spec.preempts.push(name.clone());
            }
        }
    }

    /// In the hour that is repeated when the clocks go back, a local time is read as the first of
    /// its two instants. This takes the second where a job's other times call for it.
    fn settle_repeated_times(&mut self) {
        let Some(now) = self.now else { return };
        let zone = &self.zone;
        let still_to_come = |time| if time < now { zone.repeat_of(time) } else { time };
        for job in &mut self.jobs {
            let expected_end = now + job.time_left.unwrap_or(0);
            job.end_time = job.end_time.map(|end| zone.nearest_reading(end, expected_end));
            job.expected_start = job.expected_start.map(still_to_come);
            job.begin_time = job.begin_time.map(still_to_come);
        }
    }

    /// Puts each node in the partitions that name it, and adds the partitions that only nodes name.
    fn join_partitions(&mut self) {
        let mut unlisted = BTreeSet::new();
        for partition in &self.partitions {
            for name in &partition.nodes {
                let Some(&index) = self.node_indexes.get(name) else {
                    unlisted.insert(name);
                    continue;
                };
                let memberships = &mut self.nodes[index].partitions;
                if !memberships.contains(&partition.name) {
                    memberships.push(partition.name.clone());
                }
            }
        }
        self.unlisted_nodes = unlisted.len();
        let named_by_nodes: BTreeSet<_> =
            self.nodes.iter().flat_map(|node| &node.partitions).collect();
        for name in named_by_nodes {
            if self.partitions.iter().all(|partition| partition.name != *name) {
                let spec = PartitionSpec::default();
                self.partitions.push(Partition {
                    name: name.clone(),
                    spec,
                    nodes: Vec::new(),
                    prefers_idle_nodes: false,
                });
            }
        }
    }
}
