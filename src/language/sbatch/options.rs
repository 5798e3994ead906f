//! The options of Slurm's `sbatch`.

use std::mem::discriminant;

use crate::engine::Name;
use crate::engine::slurm::{Memory, Request};
use crate::language::sbatch::values::{
    array, count, gpus, hosts, names, positive, range, resources, size, time,
};
use crate::language::text::{name, nearest, shown};
use crate::language::{ValueError, text};

type Setter = fn(&mut Request, &str) -> Result<(), ValueError>;

/// What follows an option.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    /// A value only after `=`.
    Perhaps,
}

#[derive(Clone, Copy)]
pub enum Effect {
    Sets(Setter),
    /// It adds to `--gres`, and neither overrides the other.
    GpusPerNode,
    /// It has no bearing on when a job starts.
    None,
    Unmodelled,
    /// It is about the question, and not the job.
    User,
    Apply,
    DryRun,
}

#[derive(Clone, Copy)]
pub struct Known {
    pub name: &'static str,
    pub takes: Takes,
    pub effect: Effect,
}

fn set<T>(field: &mut Option<T>, value: Result<T, ValueError>) -> Result<(), ValueError> {
    value.map(|value| *field = Some(value))
}

/// It overrides an earlier option of its own kind only.
fn memory(request: &mut Request, memory: Memory) {
    let earlier = request
        .memory
        .replace(memory)
        .filter(|earlier| discriminant(earlier) != discriminant(&memory));
    request.other_memory = earlier.or(request.other_memory);
}

fn prose(text: &str) -> Result<Name, ValueError> {
    Ok(text::printable(text).as_ref().into())
}

fn unmodelled(request: &mut Request, option: &str, value: &str) -> Result<(), ValueError> {
    prose(&format!("--{option}={value}")).map(|words| request.unmodelled.push(words))
}

const VALUES: &[(&str, Setter)] = &[
    ("account", |it, text| set(&mut it.account, name(text))),
    ("array", |it, text| set(&mut it.array, array(text))),
    ("begin", |it, text| {
        prose(text).map(|text| it.begin = Some(text).filter(|text| &**text != "now"))
    }),
    ("constraint", |it, text| {
        prose(text).map(|text| it.constraint = Some(text).filter(|text| !text.is_empty()))
    }),
    ("cpus-per-task", |it, text| set(&mut it.cpus_per_task, positive(text))),
    ("dependency", |it, text| set(&mut it.dependency, prose(text))),
    ("exclude", |it, text| hosts(text).map(|all| it.excluded = all)),
    ("gpus", |it, text| set(&mut it.gpus_per_job, gpus(text))),
    ("gpus-per-task", |it, text| set(&mut it.gpus_per_task, gpus(text))),
    ("gres", |it, text| resources(text).map(|all| it.gres = all)),
    ("hint", |it, text| match text {
        "nomultithread" => set(&mut it.threads_per_core, Ok(1)),
        "multithread" => Ok(()),
        other => unmodelled(it, "hint", other),
    }),
    ("licenses", |it, text| resources(text).map(|all| it.licences = all)),
    ("mem", |it, text| size(text).map(|bytes| memory(it, Memory::PerNode(bytes)))),
    ("mem-per-cpu", |it, text| size(text).map(|bytes| memory(it, Memory::PerCpu(bytes)))),
    ("mem-per-gpu", |it, text| size(text).map(|bytes| memory(it, Memory::PerGpu(bytes)))),
    ("mincpus", |it, text| set(&mut it.least_cpus, count(text))),
    ("nodelist", |it, text| hosts(text).map(|all| it.required = all)),
    ("nodes", |it, text| set(&mut it.nodes, range(text))),
    ("ntasks", |it, text| set(&mut it.tasks, positive(text))),
    ("ntasks-per-node", |it, text| set(&mut it.tasks_per_node, positive(text))),
    ("partition", |it, text| names(text).map(|all| it.partitions = all)),
    ("qos", |it, text| set(&mut it.qos, name(&text.to_lowercase()))),
    ("reservation", |it, text| set(&mut it.reservation, name(text))),
    ("tasks-per-node", |it, text| set(&mut it.tasks_per_node, positive(text))),
    ("threads-per-core", |it, text| set(&mut it.threads_per_core, positive(text))),
    ("time", |it, text| set(&mut it.time, time(text))),
    ("tmp", |it, text| set(&mut it.disk, size(text))),
];

const OTHERS: &[(&str, Takes, Effect)] = &[
    ("gpus-per-node", Takes::Value, Effect::GpusPerNode),
    ("uid", Takes::Value, Effect::User),
    ("apply", Takes::Nothing, Effect::Apply),
    ("dry-run", Takes::Nothing, Effect::DryRun),
    ("test-only", Takes::Nothing, Effect::DryRun),
    (
        "hold",
        Takes::Nothing,
        Effect::Sets(|it, _| {
            it.hold = true;
            Ok(())
        }),
    ),
    (
        "exclusive",
        Takes::Perhaps,
        Effect::Sets(|it, text| {
            if text.is_empty() {
                it.exclusive = true;
                Ok(())
            } else {
                unmodelled(it, "exclusive", text)
            }
        }),
    ),
    (
        "nice",
        Takes::Perhaps,
        Effect::Sets(|it, text| {
            set(
                &mut it.nice,
                if text.is_empty() { Ok(100) } else { count(text).map(|nice| nice as i64) },
            )
        }),
    ),
];

/// Those that are only known by name.
const REST: &[(Takes, Effect, &str)] = &[
    (
        Takes::Value,
        Effect::None,
        "acctg-freq chdir comment cpu-freq error export export-file gpu-bind gpu-freq input job-name mail-type mail-user mem-bind open-mode output profile signal wait-all-nodes wrap kill-on-invalid-dep",
    ),
    (Takes::Nothing, Effect::None, "ignore-pbs no-requeue parsable quiet requeue verbose wait"),
    (Takes::Perhaps, Effect::None, "get-user-env no-kill propagate"),
    (
        Takes::Value,
        Effect::Unmodelled,
        "batch bb bbf cluster-constraint clusters container core-spec cores-per-socket cpus-per-gpu deadline delay-boot distribution extra-node-info gid gpus-per-socket gres-flags mcs-label network nodefile ntasks-per-core ntasks-per-gpu ntasks-per-socket power prefer priority sockets-per-node switches thread-spec time-min tres-per-task wckey",
    ),
    (
        Takes::Nothing,
        Effect::Unmodelled,
        "contiguous overcommit oversubscribe reboot spread-job use-min-nodes",
    ),
];

const LETTERS: &str = "A=account a=array B=extra-node-info b=begin C=constraint c=cpus-per-task D=chdir d=dependency e=error F=nodefile \
    G=gpus H=hold i=input J=job-name k=no-kill L=licenses M=clusters m=distribution N=nodes n=ntasks O=overcommit o=output p=partition \
    Q=quiet q=qos S=core-spec s=oversubscribe t=time v=verbose W=wait w=nodelist x=exclude";

fn all() -> impl Iterator<Item = Known> {
    let values = VALUES.iter().map(|&(name, setter)| Known {
        name,
        takes: Takes::Value,
        effect: Effect::Sets(setter),
    });
    let rest = REST.iter().flat_map(|&(takes, effect, names)| {
        names.split(' ').map(move |name| Known { name, takes, effect })
    });
    values
        .chain(OTHERS.iter().map(|&(name, takes, effect)| Known { name, takes, effect }))
        .chain(rest)
}

/// A long option may be cut short, as long as that names only one. `None` if it is not known, as a
/// site's own is not.
pub fn long(typed: &str) -> Result<Option<Known>, ValueError> {
    let begun: Vec<_> = all().filter(|known| known.name.starts_with(typed)).collect();
    match (begun.iter().find(|known| known.name == typed), &begun[..]) {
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

pub fn short(letter: char) -> Result<Option<Known>, ValueError> {
    let name =
        LETTERS.split_whitespace().find_map(|pair| pair.strip_prefix(letter)?.strip_prefix('='));
    long(name.ok_or_else(|| ValueError::UnknownOption {
        option: format!("-{letter}"),
        suggestion: None,
    })?)
}
