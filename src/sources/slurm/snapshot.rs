//! All the outputs, read.

use std::collections::{BTreeSet, HashMap};

use crate::engine::Name;
use crate::engine::slurm::{FairShare, PartitionSpec};
use crate::engine::units::Time;
use crate::sources::Caveats;
use crate::sources::slurm::associations::Association;
use crate::sources::slurm::config::{Config, config};
use crate::sources::slurm::jobs::Job;
use crate::sources::slurm::limits::{Licence, Qos};
use crate::sources::slurm::nodes::{Node, nodes};
use crate::sources::slurm::outputs::{Kind, Outputs};
use crate::sources::slurm::partitions::{Partition, partitions};
use crate::sources::slurm::reservations::{Reservation, reservations};
use crate::sources::slurm::{associations, job_records, limits};

pub struct Snapshot {
    pub nodes: Vec<Node>,
    pub positions: HashMap<Name, usize>,
    /// Those that were read, and any others that nodes are in.
    pub partitions: Vec<Partition>,
    pub jobs: Vec<Job>,
    pub has_exact_jobs: bool,
    pub config: Option<Config>,
    pub reservations: Option<Vec<Reservation>>,
    pub shares: Option<(Vec<Association>, FairShare)>,
    pub manager: Option<Vec<Association>>,
    pub access: Option<Vec<Association>>,
    pub qos: Option<Vec<Qos>>,
    pub licences: Option<Vec<Licence>>,
    now: Option<Time>,
}

impl Snapshot {
    pub(super) fn read(outputs: &Outputs, caveats: &mut Caveats) -> Result<Self, String> {
        outputs.check_not_squeue()?;
        let nodes = outputs.parse(Kind::Nodes, nodes)?.ok_or_else(|| {
            format!("there is no list of nodes; add the output of `{}`", Kind::Nodes.command())
        })?;
        let (exact, config) =
            (outputs.parse(Kind::Jobs, job_records::jobs)?, outputs.parse(Kind::Config, config)?);
        let has_exact_jobs = exact.is_some();
        let jobs = exact.unwrap_or_default();
        let name = config.as_ref().and_then(|config| config.name.as_deref());
        let mut snapshot = Self {
            positions: nodes.iter().zip(0..).map(|(node, at)| (node.name.clone(), at)).collect(),
            nodes,
            partitions: outputs.parse(Kind::Partitions, partitions)?.unwrap_or_default(),
            reservations: outputs.parse(Kind::Reservations, reservations)?,
            shares: outputs.parse(Kind::Shares, associations::from_sshare)?,
            manager: outputs.parse(Kind::Manager, associations::from_manager)?,
            access: outputs.parse(Kind::Access, |text| associations::from_table(text, name))?,
            qos: outputs.parse(Kind::Qos, limits::qos)?,
            licences: outputs.parse(Kind::Licences, limits::licences)?,
            now: jobs
                .iter()
                .filter_map(|job| job.detail.as_ref()?.now)
                .chain(config.as_ref().and_then(|config| config.now))
                .max()
                .map(|now| now.min(crate::engine::limits::LAST_TIME)),
            jobs,
            has_exact_jobs,
            config,
        };
        snapshot.join_partitions(caveats);
        Ok(snapshot)
    }

    /// When it was taken, if anything says so.
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// Makes the nodes and the partitions agree on which is in which.
    fn join_partitions(&mut self, caveats: &mut Caveats) {
        let mut unlisted = BTreeSet::new();
        for (partition, name) in self
            .partitions
            .iter()
            .flat_map(|partition| partition.nodes.iter().map(move |name| (partition, name)))
        {
            match self.positions.get(name).map(|&at| &mut self.nodes[at].partitions) {
                Some(known) if !known.contains(&partition.name) => {
                    known.push(partition.name.clone())
                }
                Some(_) => {}
                None => drop(unlisted.insert(name)),
            }
        }
        caveats.add(
            unlisted.len() as u64,
            "node",
            "in a partition but not in the list of nodes, which may be cut off",
        );
        let named: BTreeSet<_> = self.nodes.iter().flat_map(|node| &node.partitions).collect();
        for name in named {
            if self.partitions.iter().all(|partition| partition.name != *name) {
                self.partitions.push(Partition {
                    name: name.clone(),
                    spec: PartitionSpec::default(),
                    nodes: Vec::new(),
                });
            }
        }
    }
}
