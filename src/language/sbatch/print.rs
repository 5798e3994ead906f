//! Writes a Slurm request as the options of `sbatch`.

use crate::engine::Name;
use crate::engine::model::hostlist::compress;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::spec::Keyword;
use crate::language::quote;
use crate::language::sbatch::values::{
    write_gpus, write_memory, write_resources, write_size, write_time,
};

fn number(value: Option<u64>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn name(value: Option<&Name>) -> Option<String> {
    value.map(|name| name.to_string())
}

fn unless_empty(list: String) -> Option<String> {
    if list.is_empty() { None } else { Some(list) }
}

fn host_list(names: &[Name]) -> Option<String> {
    unless_empty(compress(names.iter().map(|name| &**name)).join(","))
}

fn range((min, max): (u64, u64)) -> String {
    if min == max { min.to_string() } else { format!("{min}-{max}") }
}

/// Each option of a request with its value, as it would be typed.
pub fn words(request: &SbatchRequest) -> Vec<String> {
    let mut words = Vec::new();
    let mut add = |option: &str, value: Option<String>| {
        let separator = if option.starts_with("--") { "=" } else { " " };
        words.extend(value.map(|value| format!("{option}{separator}{}", quote(&value))));
    };
    add("--clusters", unless_empty(request.clusters.join(",")));
    add("-p", unless_empty(request.partitions.join(",")));
    add("-A", name(request.account.as_ref()));
    add("-q", name(request.qos.as_ref()));
    add("--reservation", name(request.reservation.as_ref()));
    add("-N", request.nodes.map(range));
    add("-n", number(request.tasks));
    add("--ntasks-per-node", number(request.tasks_per_node));
    add("--ntasks-per-core", number(request.tasks_per_core));
    add("--ntasks-per-gpu", number(request.tasks_per_gpu));
    add("-c", number(request.cpus_per_task));
    add("--cpus-per-gpu", number(request.cpus_per_gpu));
    add("--mincpus", number(request.min_cpus_on_each_node));
    add("--threads-per-core", number(request.threads_per_core));
    for memory in [request.other_memory, request.memory].into_iter().flatten() {
        let (option, size) = write_memory(memory);
        add(option, Some(size));
    }
    add("--tmp", request.disk.map(write_size));
    add("--gres", unless_empty(write_resources(&request.gres)));
    add("--gpus", request.gpus_per_job.as_ref().map(write_gpus));
    add("--gpus-per-task", request.gpus_per_task.as_ref().map(write_gpus));
    add("-L", unless_empty(write_resources(&request.licences)));
    add("-C", name(request.constraint.as_ref()));
    add("--prefer", name(request.preferred.as_ref()));
    add("-w", host_list(&request.required));
    add("-x", host_list(&request.excluded));
    add("-t", request.time.map(write_time));
    add("--time-min", request.min_time.map(write_time));
    add("--array", request.array.as_ref().map(|array| array.text.to_string()));
    add("--begin", name(request.begin.as_ref()));
    add("--dependency", name(request.dependency.as_ref()));
    add("--nice", request.nice.map(|nice| nice.to_string()));
    if let Some(to) = request.exclusive_to {
        words.push(format!("--exclusive={}", to.word()));
    } else if request.exclusive {
        words.push("--exclusive".into());
    }
    if let Some(requeue) = request.requeue {
        words.push(if requeue { "--requeue" } else { "--no-requeue" }.into());
    }
    if request.hold {
        words.push("--hold".into());
    }
    words.extend(request.unmodelled.iter().map(|option| quote(option)));
    words
}

/// The whole `sbatch` command for a request.
pub fn command(user: Option<&Name>, request: &SbatchRequest) -> String {
    let mut parts = vec!["sbatch".to_owned()];
    parts.extend(user.map(|user| format!("--uid {}", quote(user))));
    parts.extend(words(request));
    parts.join(" ")
}
