//! The environment variables that `sbatch` reads as options. They override a job script, and the
//! command line overrides them.

use crate::language::ValueError;
use crate::language::sbatch::reader::Reader;

/// Each variable, with the option that it stands for. Of two for one option, the later counts.
const VARIABLES: &str = "\
    SBATCH_ACCOUNT=account SBATCH_ACCTG_FREQ=acctg-freq SBATCH_ARRAY_INX=array SBATCH_BATCH=batch \
    SBATCH_BURST_BUFFER=bb SBATCH_CLUSTER_CONSTRAINT=cluster-constraint SBATCH_CLUSTERS=clusters \
    SLURM_CLUSTERS=clusters SBATCH_CONSOLIDATE_SEGMENTS=consolidate-segments \
    SBATCH_CONSTRAINT=constraint SBATCH_CORE_SPEC=core-spec SBATCH_CPU_FREQ_REQ=cpu-freq \
    SBATCH_CPUS_PER_GPU=cpus-per-gpu SBATCH_DELAY_BOOT=delay-boot \
    SBATCH_DISTRIBUTION=distribution SBATCH_EXCLUSIVE=exclusive SBATCH_GPU_BIND=gpu-bind \
    SBATCH_GPU_FREQ=gpu-freq SBATCH_GPUS=gpus SBATCH_GPUS_PER_NODE=gpus-per-node \
    SBATCH_GPUS_PER_SOCKET=gpus-per-socket SBATCH_GPUS_PER_TASK=gpus-per-task SBATCH_GRES=gres \
    SBATCH_GRES_FLAGS=gres-flags SLURM_HINT=hint SBATCH_HINT=hint SBATCH_IGNORE_PBS=ignore-pbs \
    SBATCH_MEM_BIND=mem-bind SBATCH_MEM_PER_CPU=mem-per-cpu SBATCH_MEM_PER_GPU=mem-per-gpu \
    SBATCH_MEM_PER_NODE=mem SBATCH_NO_REQUEUE=no-requeue SBATCH_OPEN_MODE=open-mode \
    SBATCH_OVERCOMMIT=overcommit \
    SBATCH_PARTITION=partition SBATCH_PROFILE=profile SBATCH_QOS=qos SBATCH_REQ_SWITCH=switches \
    SBATCH_REQUEUE=requeue \
    SBATCH_RESERVATION=reservation SBATCH_SEGMENT_SIZE=segment SBATCH_SIGNAL=signal \
    SBATCH_SPREAD_JOB=spread-job SBATCH_SPREAD_SEGMENTS=spread-segments \
    SBATCH_THREAD_SPEC=thread-spec SBATCH_THREADS_PER_CORE=threads-per-core SBATCH_TIMELIMIT=time \
    SBATCH_TRES_PER_TASK=tres-per-task SBATCH_USE_MIN_NODES=use-min-nodes \
    SBATCH_WAIT_ALL_NODES=wait-all-nodes";

const MEMORY_OPTIONS: [&str; 3] = ["mem", "mem-per-cpu", "mem-per-gpu"];

#[derive(Clone)]
struct Variable {
    name: &'static str,
    option: &'static str,
    value: String,
}

/// The variables that are set, and that could change whether or when a job starts. Others, such as
/// `SBATCH_EXPORT`, are never read.
#[derive(Clone, Default)]
pub struct Environment(Vec<Variable>);

impl Environment {
    /// `value_of` gives the value of a variable, if it is set.
    pub fn read(value_of: &dyn Fn(&str) -> Option<String>) -> Self {
        let known = VARIABLES.split(' ').filter_map(|pair| pair.split_once('='));
        let set = known
            .filter_map(|(name, option)| Some(Variable { name, option, value: value_of(name)? }));
        Self(set.collect())
    }

    /// Gives the variables to a reader that has read the job script, and returns the names of those
    /// that count. `typed` has the options of the command line.
    pub(super) fn apply(
        &self,
        reader: &mut Reader,
        typed: &[&'static str],
    ) -> Result<Vec<&'static str>, ValueError> {
        let stated = [&reader.options[..], typed].concat();
        // A variable for memory gives way to memory of another kind, even in the script.
        let gives_way = |option: &str| {
            MEMORY_OPTIONS.contains(&option)
                && MEMORY_OPTIONS.iter().any(|other| *other != option && stated.contains(other))
        };
        let mut used = Vec::new();
        for Variable { name, option, value } in &self.0 {
            if !typed.contains(option)
                && !gives_way(option)
                && reader.read_variable(option, value).map_err(|error| error.at(*name))?
            {
                used.push(*name);
            }
        }
        Ok(used)
    }
}
