//! Describes why a job waits in a queue, or why Slurm rejects it.

use crate::engine::Cluster;
use crate::engine::model::queue::Wait;
use crate::engine::model::quota::{Measure, QuotaExcess};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::OptionConflict;
use crate::engine::model::spec::Keyword;
use crate::language::text::{counted, hint, shown, thousands};
use crate::report::wording::quotas::{figure, measure_name};

/// Says which cap of a quota holds a job back.
fn limit(cluster: &Cluster, QuotaExcess { quota, cap, need }: &QuotaExcess) -> String {
    let [most, used, need] = [cap.most, cap.used(), *need].map(|value| figure(&cap.measure, value));
    let in_use = if cap.used > 0 { format!(", with {used} in use") } else { String::new() };
    format!(
        "quota {} caps {} at {most}{in_use}, and it needs {need}",
        shown(quota),
        measure_name(cluster, &cap.measure)
    )
}

/// Why Slurm rejects a job, or does not consider starting it.
fn objection(cluster: &Cluster, objection: &SlurmReason) -> String {
    match objection {
        SlurmReason::Unknown { what: "feature", name } => {
            format!("no node has the feature {}", shown(name))
        }
        SlurmReason::Unknown { what: "partition", name } => {
            format!(
                "there is no partition {}{}",
                shown(name),
                hint(name, cluster.catalog.partitions.keys().map(|name| &**name))
            )
        }
        SlurmReason::Unknown { what, name } => format!("there is no {what} {}", shown(name)),
        SlurmReason::NotAllowed { what: "option", name } => {
            format!("only an administrator may use {}", shown(name))
        }
        SlurmReason::NotAllowed { what, name } => {
            format!("{what} {} is not open to this user, account or QOS", shown(name))
        }
        SlurmReason::NoAssociation { user, account: Some(account) } => {
            format!("user {} is not in account {}", shown(user), shown(account))
        }
        SlurmReason::NoAssociation { user, account: None } => {
            format!("user {} is in no account", shown(user))
        }
        SlurmReason::NoDefaultPartition => {
            "there is no default partition, so it must name one".into()
        }
        SlurmReason::Clash(OptionConflict::KindsOfMemory) => {
            "it may have only one of --mem, --mem-per-cpu and --mem-per-gpu, its script included"
                .into()
        }
        SlurmReason::Clash(OptionConflict::MemoryWithoutGpus) => {
            "it has --mem-per-gpu, but asks for no GPU".into()
        }
        SlurmReason::Clash(OptionConflict::GpusWithAndWithoutType) => {
            "it asks for GPUs both with a type and without".into()
        }
        SlurmReason::Clash(OptionConflict::TooFewNodes { most, need }) => {
            format!(
                "its -N allows {}, and its other options need {}",
                counted(*most, "node"),
                thousands(*need)
            )
        }
        SlurmReason::Clash(OptionConflict::KindsOfCpus) => {
            "it may have only one of --cpus-per-task and --cpus-per-gpu".into()
        }
        SlurmReason::Clash(OptionConflict::GpuCounts) => {
            "its GPUs do not divide among its nodes and tasks as its options say".into()
        }
        SlurmReason::Clash(OptionConflict::GpusPerTaskWithoutTasks) => {
            "it has --gpus-per-task, which needs --ntasks or --gpus".into()
        }
        SlurmReason::Clash(OptionConflict::TasksPerGpu) => {
            "--ntasks-per-gpu needs GPUs or a multiple of it as --ntasks, and excludes \
             --gpus-per-task and --ntasks-per-node"
                .into()
        }
        SlurmReason::Clash(OptionConflict::MinTimeAboveTime) => {
            "its --time-min is longer than its time limit".into()
        }
        SlurmReason::Unreadable(cause) => format!("`sbatch` cannot read it: {cause}"),
        SlurmReason::Closed { partition, state } => {
            format!("the state of partition {} is {}", shown(partition), state.word())
        }
        SlurmReason::Bound { partition, measure, bound, need } => {
            let side = if need < bound { "least" } else { "most" };
            let bound = figure(measure, *bound);
            let need = figure(measure, *need);
            let unit = if *measure == Measure::Time {
                String::new()
            } else {
                format!(" {}", measure_name(cluster, measure))
            };
            format!(
                "partition {} gives a job at {side} {bound}{unit}, and it asks for {need}",
                shown(partition)
            )
        }
        SlurmReason::NoSuchNodes => {
            "its partition has no nodes that could run it, even if they were empty".into()
        }
        SlurmReason::Islands => {
            "its nodes must share a switch or a block, and none has enough that could run it".into()
        }
        SlurmReason::BeyondOneGpu => {
            "its parts of a GPU must all come from one GPU, and none has that many".into()
        }
        SlurmReason::Unavailable => "it needs nodes that are down, drained or reserved".into(),
        SlurmReason::Limit(excess) => limit(cluster, excess),
        SlurmReason::TooSmall { qos, resource, least, need } => format!(
            "QOS {} needs a job to ask for at least {resource}={least}, and it asks for {need}",
            shown(qos)
        ),
        SlurmReason::Grace => {
            "the jobs that it preempts may run until their grace time is over".into()
        }
        SlurmReason::ArrayTooLarge(most) => {
            format!("an array may have {} at most", counted(*most, "job"))
        }
        SlurmReason::ArrayStep { step, limit } => format!(
            "the step of an array must be below {} (MaxArraySize), and it is {}",
            thousands(*limit),
            thousands(*step)
        ),
        SlurmReason::ArrayIndex { limit: 0, .. } => "the site allows no arrays".into(),
        SlurmReason::ArrayIndex { index, limit } => format!(
            "the indexes of an array must be below {} (MaxArraySize), and its highest is {}",
            thousands(*limit),
            thousands(*index)
        ),
        SlurmReason::TooManyJobs { limit, present } => format!(
            "Slurm keeps fewer than {} (MaxJobCount), and has {} already",
            counted(*limit, "job"),
            thousands(*present)
        ),
        SlurmReason::Throttle(most) => format!("its array may run {} at once", thousands(*most)),
        SlurmReason::Dependency(job) => format!("it depends on {}", shown(job)),
        SlurmReason::Held => "it is held".into(),
        SlurmReason::Deferred => "its time to begin has not come".into(),
    }
}

/// Why the job waits, as a clause with no capital letter or full stop.
pub fn describe(cluster: &Cluster, wait: &Wait) -> String {
    match wait {
        Wait::Behind(job) => {
            format!("there is room, but it would delay job {}, which is ahead of it", shown(job))
        }
        Wait::Reserved(name) => format!("it would run into reservation {}", shown(name)),
        Wait::Outside(name) => {
            format!(
                "reservation {} has no room for it now, for as long as it would run",
                shown(name)
            )
        }
        Wait::Busy => "too little is free on the nodes that it could use".into(),
        Wait::OtherUsers => {
            "there is room, but only beside another user's job, and one of the two is exclusive to its user".into()
        }
        Wait::Islands => "there is room, but not on nodes that share a switch or a block".into(),
        Wait::Slurm(reason) => objection(cluster, reason),
    }
}

/// Why the job waits, short enough for a table's cell.
#[cfg(feature = "program")]
pub fn brief(wait: &Wait) -> String {
    match wait {
        Wait::Behind(job) => format!("behind {job}"),
        Wait::Reserved(name) | Wait::Outside(name) => format!("reservation {name}"),
        Wait::Slurm(reason) if let SlurmReason::Limit(excess) = &**reason => {
            format!("{} quota", excess.cap.measure.word().replace("cores", "CPU").replace('_', " "))
        }
        other => other.code().replace('_', " "),
    }
}

/// Follows a start time that allot has estimated by itself.
pub const ESTIMATED: &str = "Slurm plans no start so far back in its queue. This is an estimate \
                             from the time limits of the jobs ahead, which may well end sooner.";
