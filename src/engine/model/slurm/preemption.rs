//! The data of Slurm's preemption: how a site chooses victims, and the victims of one start.

use crate::engine::model::spec::keywords;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Seconds;

keywords!(
    /// Slurm's `PreemptType`: the setting that decides which jobs may preempt which.
    PreemptBy {
        None = "none",
        /// A job may preempt the jobs in partitions of a lower tier.
        Partition = "partition",
        /// A job may preempt the jobs of each QOS that its own QOS lists.
        Qos = "qos",
    }
);

keywords!(
    /// Slurm's `PreemptMode`: the fate of a job that is preempted.
    PreemptMode {
        /// The job is never preempted.
        Off = "off",
        Cancel = "cancel",
        Requeue = "requeue",
        /// The job gives up its CPUs, and keeps its memory and GPUs.
        Suspend = "suspend",
    }
);

/// A running job that must make room.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Victim {
    pub job: JobId,
    pub mode: PreemptMode,
}

/// The jobs that Slurm preempts for one start. Most starts have none.
#[derive(Clone, Debug, Default)]
pub struct Preemption {
    pub victims: Vec<Victim>,
    /// Whether Slurm could make room by preempting other jobs instead.
    pub has_other_choices: bool,
    /// How long the victims may go on running, if the job preempts them now.
    pub grace: Seconds,
}
