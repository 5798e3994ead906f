//! The systems that allot reads a cluster from. Each has a folder here, which only reads, and
//! produces a [`Snapshot`].
//!
//! This file is the one list of them. A new source adds its module and its error here, with a
//! variant of [`Import`], of [`LiveSystem`], or of both.

pub mod endeca;
pub mod host;
pub mod inventory;
pub mod kubernetes;
pub mod opened;
pub mod proxmox;
pub mod slurm;
pub mod usage;

mod caveats;
mod child;
mod client;
mod estate;
mod input;
pub mod job_log;
mod live;
mod names;
#[cfg(test)]
mod present_use_tests;
mod snapshot;
#[cfg(test)]
pub mod stand_in;

use std::sync::Arc;

pub use live::{LiveOptions, LiveSource, OnChange, Subscription};
pub use snapshot::{Snapshot, SnapshotError};

use crate::engine::CancelToken;

// The subcommands of `allot import`. Their comments are the program's help.
#[derive(clap::Subcommand)]
pub enum Import {
    /// From what `kubectl get` or `cluster-info dump` saved; with no file, asks kubectl
    #[command(alias = "k8s")]
    Kubernetes(kubernetes::ImportArgs),
    /// From the output of scontrol, sacctmgr and sshare; with no files, runs them
    Slurm(slurm::ImportArgs),
    /// From spreadsheets of hosts and their VMs, such as an RVTools export, or of nodes alone
    #[command(visible_alias = "xlsx")]
    Csv(inventory::ImportArgs),
    /// From what `pvesh get /cluster/resources --output-format json` saved
    Proxmox(proxmox::ImportArgs),
    /// From EndecaServer.properties and *.profile, laid over a cluster file
    Endeca(endeca::ImportArgs),
}

impl Import {
    pub fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        Ok(match self {
            Self::Kubernetes(args) => args.snapshot(cancel)?,
            Self::Slurm(args) => args.snapshot(cancel)?,
            Self::Csv(args) => args.snapshot()?,
            Self::Proxmox(args) => args.snapshot()?,
            Self::Endeca(args) => args.snapshot()?,
        })
    }

    /// Whether taking the snapshot may ask for a login on the terminal.
    pub fn may_prompt(&self) -> bool {
        matches!(self, Self::Kubernetes(_))
    }
}

// The values of `--from`: the systems that can be read while they run.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LiveSystem {
    Host,
    #[value(alias = "k8s")]
    Kubernetes,
    Slurm,
}

impl LiveSystem {
    /// Prepares to read the system. Nothing is read until a snapshot is asked for.
    pub fn source(self, options: &LiveOptions) -> Arc<dyn LiveSource> {
        match self {
            Self::Host => Arc::new(host::LiveHost::new(host::View::from_flag(options.endeca))),
            Self::Kubernetes => Arc::new(kubernetes::LiveCluster::new(&options.client)),
            Self::Slurm => {
                Arc::new(slurm::LiveCluster::new(&options.client, options.time_zone.clone()))
            }
        }
    }
}

/// The reason why a source produced no snapshot.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Endeca(#[from] endeca::EndecaError),
    #[error(transparent)]
    Host(#[from] host::HostError),
    #[error(transparent)]
    Inventory(#[from] inventory::InventoryError),
    #[error(transparent)]
    Kubernetes(#[from] kubernetes::KubernetesError),
    #[error(transparent)]
    Proxmox(#[from] proxmox::ProxmoxError),
    #[error(transparent)]
    Slurm(#[from] slurm::SlurmError),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
}
