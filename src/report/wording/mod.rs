//! The sentences and phrases that several answers, the console and the library share.

pub mod attention;
pub mod budgets;
pub mod creation;
pub mod events;
#[cfg(feature = "program")]
pub mod fair_share;
#[cfg(feature = "program")]
pub mod findings;
pub mod fixes;
pub mod groups;
pub mod host_names;
#[cfg(feature = "program")]
pub mod measured;
pub mod node_causes;
pub mod notes;
#[cfg(feature = "program")]
pub mod past_load;
mod pod_security;
#[cfg(feature = "program")]
pub mod pool;
#[cfg(feature = "program")]
pub mod preemption;
pub mod quotas;
pub mod refusal;
pub mod rules;
#[cfg(feature = "program")]
pub mod safety;
#[cfg(feature = "program")]
pub mod slurm_job;
pub mod states;
pub mod unsure;
#[cfg(feature = "program")]
mod use_findings;
pub mod vms;
pub mod waits;
pub mod workloads;
