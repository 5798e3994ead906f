//! Tells `slurm.conf` from the output of `scontrol`. Both have lines that begin with `NodeName=`
//! and `PartitionName=`, but the file says nothing of what is in use.

use crate::sources::slurm::config;

/// Words that Slurm's commands print, and that are not valid in `slurm.conf`.
const OUTPUT_WORDS: [&str; 11] = [
    "CPUAlloc=",
    " Arch=",
    "TotalCPUs=",
    "TotalNodes=",
    "JobDefaults=",
    "QoS=N/A",
    "JobId=",
    "ReservationName=",
    "LicenseName=",
    "SLURM_VERSION",
    "Association Manager",
];

/// The starts of keys that begin a line of `slurm.conf`, in lower case.
const KEY_STARTS: [&str; 16] = [
    "accountingstorage",
    "auth",
    "clustername",
    "controlmachine",
    "downnodes",
    "grestypes",
    "jobacctgather",
    "mpidefault",
    "nodename",
    "nodeset",
    "partitionname",
    "priority",
    "proctracktype",
    "scheduler",
    "selecttype",
    "slurm",
];

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim_end()
}

/// Whether two lines begin a partition as `scontrol` prints it. `slurm.conf` can continue a line
/// only after a backslash.
fn begin_partition_record(first: &str, second: &str) -> bool {
    let is_name_alone =
        first.trim().starts_with("PartitionName=") && !first.trim().contains([' ', '\t', '\\']);
    is_name_alone && second.trim_start().starts_with("Allow")
}

fn is_conf_line(line: &str) -> bool {
    // scontrol prints this default for most partitions, and nobody needs to write it.
    if line.starts_with("PartitionName=") && line.contains(" AllocNodes=ALL") {
        return false;
    }
    let line = line.trim().to_lowercase();
    if let ["include", _path] = line.split_whitespace().collect::<Vec<_>>()[..] {
        return true;
    }
    line.split_once('=').is_some_and(|(key, _)| {
        let is_one_word = key.trim().chars().all(char::is_alphanumeric);
        is_one_word && KEY_STARTS.iter().any(|start| key.starts_with(start))
    })
}

/// Whether the text is `slurm.conf`, or a file that it includes.
pub fn is_slurm_conf(text: &str) -> bool {
    let lines = || text.lines().map(without_comment).filter(|line| !line.is_empty());
    let is_output = lines().any(|line| OUTPUT_WORDS.iter().any(|word| line.contains(word)))
        || text.contains(config::HEADING)
        || lines().zip(lines().skip(1)).any(|(one, next)| begin_partition_record(one, next));
    !is_output && lines().any(is_conf_line)
}
