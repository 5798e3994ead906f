//! Parses the values in Slurm's outputs: numbers, times, and lists of generic resources (GRES) and
//! trackable resources (TRES).

use crate::engine::Name;
use crate::engine::model::limits::{COUNT, LAST_TIME, SIZE};
use crate::engine::model::slurm::request::{GPU, Memory, is_gpu};
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, DAY, Seconds, Time};
use crate::engine::model::work::Resources;
use crate::language::sbatch::values as sbatch;
pub use crate::language::sbatch::values::{count, hosts, size};
use crate::language::{ValueError, quantity};

/// These are keys of their own in the model, so no named resource may be called by them.
const RESERVED_NAMES: [&str; 9] =
    [GPU, "cpu", "cores", "threads", "memory", "slots", "gpus", "storage", "count"];

/// A value without the spaces around it, or `None` if it is one of Slurm's ways to write nothing.
pub fn present(value: &str) -> Option<&str> {
    match value.trim() {
        "" | "(null)" | "N/A" | "n/a" | "None" => None,
        value => Some(value),
    }
}

/// A number, or `None` for any other text, such as `UNLIMITED`.
pub fn number(text: &str) -> Option<u64> {
    count(text).ok()
}

/// The count of a generic resource, which may be as large as a size.
pub fn gres_count(text: &str) -> Option<u64> {
    sbatch::gres_count(text).ok()
}

/// Each name and count in a list such as `gpu:a100:2,shard:8`, without those whose count is 0.
pub fn resource_counts(list: &str) -> Vec<(Name, u64)> {
    let mut counts =
        present(list).and_then(|list| sbatch::resources(list).ok()).unwrap_or_default();
    counts.retain(|&(_, count)| count > 0);
    counts
}

/// Makes named resources of a list's counts. GPUs of no type are left out, since `gpus` counts
/// them.
pub fn named_resources(counts: &[(Name, u64)]) -> Resources {
    let mut resources = Resources::new();
    for (name, count) in counts {
        if !RESERVED_NAMES.contains(&&*name.to_lowercase()) {
            let total = resources.entry(name.clone()).or_default();
            total.value = total.value.saturating_add(*count).min(SIZE);
            total.is_size = total.value > COUNT;
        }
    }
    resources
}

/// The number of GPUs in a list such as `gpu:a100:4(S:0-1),shard:8`, `gres/gpu:2` or
/// `cpu=8,gres/gpu=4,gres/gpu:a100=4`. It is `None` if the list does not mention GPUs.
pub fn gpus(list: &str) -> Option<u64> {
    // In a TRES list, the entry with no type is the total of the entries with one.
    let has_total = list.contains("gpu=");
    let is_counted = |name: &str| if has_total { name == GPU } else { is_gpu(name) };
    let counts = sbatch::resources(list).ok()?;
    let gpus = counts.iter().filter(|(name, _)| is_counted(name)).map(|&(_, count)| count);
    gpus.reduce(|sum, count| (sum + count).min(COUNT))
}

/// The number of IDs in a list such as `0-7,16`.
pub fn id_count(list: &str) -> Result<u64, ValueError> {
    Ok(sbatch::array(list)?.size.min(COUNT))
}

/// A date and time. By default Slurm prints it with no offset, in the `zone` where the command ran.
/// `SLURM_TIME_FORMAT` can add the offset, or make it a number of seconds since 1970.
pub fn time(text: &str, zone: &TimeZone) -> Option<Time> {
    match text.parse() {
        Ok(seconds) => (seconds <= LAST_TIME).then_some(seconds),
        Err(_) => Some(zone.resolve(quantity::clock(text).ok()?).now),
    }
}

/// A duration in the form `[days-][hours:]minutes:seconds`.
pub fn duration(text: &str) -> Option<Seconds> {
    let (days, time) = text.split_once('-').unwrap_or(("0", text));
    let days: u32 = days.parse().ok()?;
    let parts: Vec<u32> = time.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().take(3).fold(0, |sum, &part| sum * 60 + u64::from(part));
    Some((u64::from(days) * DAY + seconds).min(LAST_TIME))
}

/// A default or a cap for memory, from a pair of keys such as `DefMemPerCPU` and `DefMemPerNode`.
pub fn memory_setting(per_cpu: Option<&str>, per_node: Option<&str>) -> Option<Memory> {
    let bytes = |text: Option<&str>| size(text?).ok().filter(|&bytes| bytes > 0);
    bytes(per_cpu).map(Memory::PerCpu).or(bytes(per_node).map(Memory::PerNode))
}

/// One number of `JobDefaults`, which has the form `DefCpuPerGPU=8,DefMemPerGPU=32000`.
fn job_default<'a>(defaults: Option<&'a str>, name: &str) -> Option<&'a str> {
    let mut pairs = defaults?.split(',').filter_map(|item| item.split_once('='));
    pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

pub fn default_cpus_per_gpu(job_defaults: Option<&str>) -> Option<u64> {
    number(job_default(job_defaults, "DefCpuPerGPU")?)
}

pub fn default_memory_per_gpu(job_defaults: Option<&str>) -> Option<Bytes> {
    size(job_default(job_defaults, "DefMemPerGPU")?).ok()
}

/// Takes the ID off a user's or an account's name, as in `ada(5001)`.
pub fn without_id(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}
