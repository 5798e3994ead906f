//! The table of the options of Slurm's `sbatch`, with the effect that each has on a request.

use std::mem::discriminant;

use crate::engine::Name;
use crate::engine::model::slurm::request::{ExclusiveTo, Memory, SbatchRequest};
use crate::language::sbatch::redact::HIDDEN;
use crate::language::sbatch::values::{
    array, count, gpus, hosts, names, nice, positive, range, resources, size, time,
};
use crate::language::text::{name, nearest, shown};
use crate::language::{ValueError, text};

/// Changes a request according to the text of an option's value.
type Setter = fn(&mut SbatchRequest, &str) -> Result<(), ValueError>;

/// Whether an option takes a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    /// The option may have a value, but only after `=`.
    OptionalValue,
}

#[derive(Clone, Copy)]
pub enum Effect {
    Sets(Setter),
    /// `--gpus-per-node` adds to `--gres`. Where both name the same GPUs, `--gres` counts.
    GpusPerNode,
    /// The option has no bearing on whether or when a job starts.
    None,
    /// The option may matter, but allot does not model it. This makes the answer unsure.
    Unmodelled,
    /// The option names the user who submits the job.
    User,
    /// The option asks allot to add the job to the cluster.
    Apply,
    /// The option turns `--apply` into a preview.
    DryRun,
}

#[derive(Clone, Copy)]
pub struct KnownOption {
    pub name: &'static str,
    pub takes: Takes,
    pub effect: Effect,
}

fn set<T>(field: &mut Option<T>, value: Result<T, ValueError>) -> Result<(), ValueError> {
    value.map(|value| *field = Some(value))
}

/// A memory option overrides only an earlier one of its own kind. One of another kind is
/// remembered, since Slurm rejects a request that has both.
fn set_memory(request: &mut SbatchRequest, memory: Memory) {
    if let Some(earlier) = request.memory.replace(memory)
        && discriminant(&earlier) != discriminant(&memory)
    {
        request.other_memory = Some(earlier);
    }
}

/// An empty value asks for the default.
fn name_or_none(text: &str) -> Result<Option<Name>, ValueError> {
    if text.is_empty() { Ok(None) } else { name(text).map(Some) }
}

fn prose(text: &str) -> Result<Name, ValueError> {
    Ok(text::printable(text).as_ref().into())
}

fn unmodelled(request: &mut SbatchRequest, option: &str, value: &str) -> Result<(), ValueError> {
    prose(&format!("--{option}={value}")).map(|words| request.unmodelled.push(words))
}

/// Slurm reads the nodes from a file if their list has a slash.
fn names_a_file(nodes: &str) -> bool {
    nodes.contains('/')
}

/// The options that need a value, and that change the request.
const VALUES: &[(&str, Setter)] = &[
    ("account", |request, text| name_or_none(text).map(|name| request.account = name)),
    ("array", |request, text| set(&mut request.array, array(text))),
    ("begin", |request, text| {
        prose(text).map(|text| request.begin = Some(text).filter(|text| &**text != "now"))
    }),
    ("cluster", |request, text| names(text).map(|all| request.clusters = all)),
    ("clusters", |request, text| names(text).map(|all| request.clusters = all)),
    ("constraint", |request, text| {
        prose(text).map(|text| request.constraint = Some(text).filter(|text| !text.is_empty()))
    }),
    ("cpus-per-gpu", |request, text| set(&mut request.cpus_per_gpu, positive(text))),
    ("cpus-per-task", |request, text| set(&mut request.cpus_per_task, positive(text))),
    ("dependency", |request, text| set(&mut request.dependency, prose(text))),
    // Only `arbitrary` changes which nodes and how many CPUs the job gets.
    ("distribution", |request, text| match &*text.to_lowercase() {
        "arbitrary" | "hostfile" => unmodelled(request, "distribution", text),
        _ => Ok(()),
    }),
    ("exclude", |request, text| {
        if names_a_file(text) {
            return unmodelled(request, "exclude", HIDDEN);
        }
        hosts(text).map(|all| request.excluded = all)
    }),
    ("gpus", |request, text| {
        if text.contains(',') {
            return unmodelled(request, "gpus", text);
        }
        set(&mut request.gpus_per_job, gpus(text))
    }),
    ("gpus-per-task", |request, text| set(&mut request.gpus_per_task, gpus(text))),
    ("gres", |request, text| resources(text).map(|all| request.gres = all)),
    ("gres-flags", |request, text| match &*text.to_lowercase() {
        "disable-binding" => Ok(()),
        other => unmodelled(request, "gres-flags", other),
    }),
    ("hint", |request, text| match &*text.to_lowercase() {
        "nomultithread" | "compute_bound" | "memory_bound" => {
            request.threads_per_core.get_or_insert(1);
            Ok(())
        }
        "multithread" => Ok(()),
        other => unmodelled(request, "hint", other),
    }),
    ("licenses", |request, text| resources(text).map(|all| request.licences = all)),
    ("mem", |request, text| size(text).map(|bytes| set_memory(request, Memory::PerNode(bytes)))),
    ("mem-per-cpu", |request, text| {
        size(text).map(|bytes| set_memory(request, Memory::PerCpu(bytes)))
    }),
    ("mem-per-gpu", |request, text| {
        size(text).map(|bytes| set_memory(request, Memory::PerGpu(bytes)))
    }),
    ("mincpus", |request, text| set(&mut request.min_cpus_on_each_node, count(text))),
    ("nodelist", |request, text| {
        if names_a_file(text) {
            return unmodelled(request, "nodelist", HIDDEN);
        }
        hosts(text).map(|all| request.required = all)
    }),
    ("nodes", |request, text| {
        // From 23.02 on, the value may list the sizes that would do, as in `2,4,8`.
        if text.contains([',', ':']) {
            return unmodelled(request, "nodes", text);
        }
        set(&mut request.nodes, range(text))
    }),
    ("ntasks", |request, text| set(&mut request.tasks, positive(text))),
    ("ntasks-per-core", |request, text| set(&mut request.tasks_per_core, positive(text))),
    ("ntasks-per-gpu", |request, text| set(&mut request.tasks_per_gpu, positive(text))),
    ("ntasks-per-node", |request, text| set(&mut request.tasks_per_node, positive(text))),
    ("partition", |request, text| names(text).map(|all| request.partitions = all)),
    ("prefer", |request, text| set(&mut request.preferred, prose(text))),
    ("qos", |request, text| name_or_none(&text.to_lowercase()).map(|name| request.qos = name)),
    ("reservation", |request, text| name_or_none(text).map(|name| request.reservation = name)),
    ("tasks-per-node", |request, text| set(&mut request.tasks_per_node, positive(text))),
    ("threads-per-core", |request, text| set(&mut request.threads_per_core, positive(text))),
    ("time", |request, text| set(&mut request.time, time(text))),
    ("time-min", |request, text| set(&mut request.min_time, time(text))),
    ("tmp", |request, text| set(&mut request.disk, size(text))),
];

/// The other options that are modelled.
const OTHERS: &[(&str, Takes, Effect)] = &[
    ("gpus-per-node", Takes::Value, Effect::GpusPerNode),
    ("uid", Takes::Value, Effect::User),
    ("apply", Takes::Nothing, Effect::Apply),
    ("dry-run", Takes::Nothing, Effect::DryRun),
    ("test-only", Takes::Nothing, Effect::DryRun),
    (
        "hold",
        Takes::Nothing,
        Effect::Sets(|request, _| {
            request.hold = true;
            Ok(())
        }),
    ),
    (
        "exclusive",
        Takes::OptionalValue,
        Effect::Sets(|request, text| {
            let exclusive_to = ExclusiveTo::from_slurm(text);
            if exclusive_to.is_none() && !text.is_empty() {
                return unmodelled(request, "exclusive", text);
            }
            request.exclusive = exclusive_to.is_none_or(|to| to == ExclusiveTo::Topology);
            request.exclusive_to = exclusive_to;
            Ok(())
        }),
    ),
    (
        "requeue",
        Takes::OptionalValue,
        Effect::Sets(|request, _| set(&mut request.requeue, Ok(true))),
    ),
    ("no-requeue", Takes::Nothing, Effect::Sets(|request, _| set(&mut request.requeue, Ok(false)))),
    (
        "nice",
        Takes::OptionalValue,
        Effect::Sets(|request, text| set(&mut request.nice, nice(text))),
    ),
];

/// The options that are not modelled, in groups with spaces between their names.
const NOT_MODELLED: &[(Takes, Effect, &str)] = &[
    (
        Takes::Value,
        Effect::None,
        "acctg-freq chdir comment container container-id container-type cpu-freq delay-boot error \
        export export-file gpu-bind gpu-freq input job-name kill-on-invalid-dep mail-type \
        mail-user mem-bind network open-mode output power profile signal tres-bind \
        wait-all-nodes wckey wrap",
    ),
    // The plugin Pyxis, which many sites have, adds these.
    (
        Takes::Value,
        Effect::None,
        "container-env container-image container-mounts container-name container-workdir",
    ),
    (Takes::Nothing, Effect::None, "ignore-pbs parsable quiet stepmgr verbose wait"),
    (Takes::OptionalValue, Effect::None, "get-user-env no-kill oom-kill-step propagate"),
    (
        Takes::Value,
        Effect::Unmodelled,
        "batch bb bbf cluster-constraint context core-spec cores-per-socket deadline extra \
        extra-node-info gid gpus-per-socket mcs-label mem-update nodefile ntasks-per-socket \
        ntasks-per-tres priority resources segment sockets-per-node switches thread-spec \
        tres-per-task",
    ),
    (
        Takes::Nothing,
        Effect::Unmodelled,
        "consolidate-segments contiguous external help overcommit oversubscribe reboot \
        spread-job spread-segments usage use-min-nodes version",
    ),
    (Takes::OptionalValue, Effect::Unmodelled, "resv-ports"),
];

/// Each short option, with the long one that it stands for.
const LETTERS: &str = "\
    A=account a=array B=extra-node-info b=begin C=constraint c=cpus-per-task D=chdir \
    d=dependency e=error F=nodefile G=gpus H=hold i=input J=job-name k=no-kill L=licenses \
    M=clusters m=distribution N=nodes n=ntasks O=overcommit o=output p=partition Q=quiet q=qos \
    S=core-spec s=oversubscribe t=time v=verbose W=wait w=nodelist x=exclude";

fn all() -> impl Iterator<Item = KnownOption> {
    let values = VALUES.iter().map(|&(name, setter)| KnownOption {
        name,
        takes: Takes::Value,
        effect: Effect::Sets(setter),
    });
    let not_modelled = NOT_MODELLED.iter().flat_map(|&(takes, effect, names)| {
        names.split(' ').map(move |name| KnownOption { name, takes, effect })
    });
    values
        .chain(OTHERS.iter().map(|&(name, takes, effect)| KnownOption { name, takes, effect }))
        .chain(not_modelled)
}

/// Finds a long option, which may be shortened as long as only one option begins that way. Returns
/// `None` for an option that is not even close to a known one.
pub fn long(typed: &str) -> Result<Option<KnownOption>, ValueError> {
    let candidates: Vec<_> = all().filter(|known| known.name.starts_with(typed)).collect();
    match (candidates.iter().find(|known| known.name == typed), &candidates[..]) {
        (Some(&known), _) | (None, &[known]) => Ok(Some(known)),
        (None, []) => {
            let meant = if typed == "user" {
                Some("uid")
            } else {
                nearest(typed, all().map(|known| known.name))
            };
            match meant {
                Some(name) => Err(ValueError::UnknownOption {
                    option: format!("--{typed}"),
                    suggestion: Some(shown(name)),
                }),
                None => Ok(None),
            }
        }
        (None, _) => Err(ValueError::AmbiguousOption(format!("--{typed}"))),
    }
}

/// Finds a short option.
pub fn short(letter: char) -> Result<Option<KnownOption>, ValueError> {
    let name =
        LETTERS.split_whitespace().find_map(|pair| pair.strip_prefix(letter)?.strip_prefix('='));
    long(name.ok_or_else(|| ValueError::UnknownOption {
        option: format!("-{letter}"),
        suggestion: None,
    })?)
}
