//! The values that Slurm's `sbatch` takes for each option, including the options that allot passes
//! over. A value is good if any version from 22.05 on takes it.
//!
//! Only the `sbatch` command is held to this. The job key `sbatch` reads all that it ever did.

use crate::language::ValueError;
use crate::language::sbatch::values;

/// Some options with spaces between their names, what they take in words, and the test for that.
type Syntax = (&'static str, &'static str, fn(&str) -> bool);

/// The tests get the value in lower case.
const SYNTAX: &[Syntax] = &[
    (
        "cores-per-socket cpus-per-gpu cpus-per-task mincpus ntasks ntasks-per-core \
        ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres segment \
        sockets-per-node tasks-per-node thread-spec threads-per-core",
        "a whole number above 0",
        is_positive,
    ),
    ("partition", "the name of a partition", |text| !text.is_empty()),
    ("core-spec", "a whole number", is_number),
    (
        "mem mem-per-cpu mem-per-gpu tmp",
        "a whole number of megabytes, or one with K, M, G or T, such as 1500M",
        is_size,
    ),
    ("nodes", "a whole number or a range, such as 2 or 2-4", |text| {
        text.split(['-', ',', ':']).all(|part| is_number(part.trim_end_matches(['k', 'm'])))
    }),
    ("gpus gpus-per-node gpus-per-socket gpus-per-task gres licenses", "whole numbers", |text| {
        !text.split([',', ':']).any(|part| part.parse::<f64>().is_ok() && !is_number(part))
    }),
    ("begin deadline", "a time such as 16:00, now+2hours or 2026-03-02T16:00", is_moment),
    ("delay-boot", "a time such as 30 or 2:00:00", |text| values::time(text).is_ok()),
    ("switches", "a number, and optionally a time, as in 1@30", |text| {
        is_positive(before(text, '@'))
    }),
    ("dependency", "conditions with job IDs, such as afterok:12:13", is_dependency),
    ("distribution", "block, cyclic, arbitrary or plane=SIZE, as in block:cyclic", is_distribution),
    ("exclusive", "no value, or user, mcs or topo", |text| {
        is_one_of(text, "user mcs topo exclusive allocation oversubscribe")
    }),
    ("hint", "compute_bound, memory_bound, multithread or nomultithread", |text| {
        are_all_of(text, "compute_bound memory_bound multithread nomultithread")
    }),
    ("gres-flags", "enforce-binding or disable-binding", |text| {
        are_all_of(
            text,
            "enforce-binding disable-binding multiple-tasks-per-sharing one-task-per-sharing",
        )
    }),
    // One known type is enough, and Slurm passes over the others.
    ("mail-type", "types such as BEGIN, END, FAIL, ALL or NONE", |text| {
        let types = "none all array_tasks begin end fail invalid_depend requeue stage_out \
            time_limit time_limit_90 time_limit_80 time_limit_50";
        text.split(',').any(|word| is_one_of(word, types))
    }),
    ("signal", "a signal, and optionally seconds, as in B:USR1@60", is_signal),
    ("open-mode", "append or truncate", |text| text.starts_with(['a', 't'])),
    ("kill-on-invalid-dep", "yes or no", |text| is_one_of(text, "yes no")),
    ("wait-all-nodes oom-kill-step", "0 or 1", |text| is_one_of(text, "0 1")),
    ("no-kill", "no value, or off", |text| is_one_of(text, "set off no")),
    ("requeue", "no value, or expedite", |text| text == "expedite"),
    ("get-user-env", "seconds, and optionally S or L", |text| {
        let mode = text.trim_start_matches(|c: char| c.is_ascii_digit());
        mode.is_empty() || mode.starts_with(['s', 'l'])
    }),
    ("priority", "a whole number, or TOP", |text| !text.starts_with('-')),
    ("profile", "all, none, energy, task, lustre or network", |text| {
        "all none energy task lustre network".split(' ').any(|word| text.contains(word))
    }),
    ("acctg-freq", "kinds with seconds, as in task=30,energy=60", |text| {
        text.split(',').all(|item| {
            let (kind, seconds) = item.split_once('=').unwrap_or(("task", item));
            is_one_of(kind, "task energy network filesystem") && starts_with_digit(seconds)
        })
    }),
    ("propagate", "limits such as MEMLOCK or STACK, ALL or NONE", |text| {
        let limits = "all none as core cpu data fsize memlock nofile nproc rss stack";
        are_all_of(&text.replace("rlimit_", ""), limits)
    }),
    ("mem-bind", "a type such as local, rank or map_mem:LIST", |text| {
        let types = "p prefer q quiet v verbose no none rank local sort nosort map_mem mapmem \
            mask_mem maskmem";
        text.split(',').all(|item| {
            let name = before(before(item, ':'), '=');
            is_one_of(name, types) || starts_with_digit(item)
        })
    }),
    ("cpu-freq", "kilohertz, a level such as high, or a governor", |text| {
        let starts = "lo me hi co on perf pow sche user";
        text.split(['-', ':'])
            .all(|part| is_number(part) || starts.split(' ').any(|start| part.starts_with(start)))
    }),
    ("gpu-bind", "a type such as closest, none or single:1", |text| {
        let types = "closest none map: map_gpu: mask: mask_gpu: per_task: single:";
        let text = text.trim_start_matches("verbose,");
        types.split(' ').any(|start| text.starts_with(start))
    }),
    ("gpu-freq", "megahertz or a level such as high, as in high,memory=877", |text| {
        text.split(',')
            .map(|item| item.trim_start_matches("memory="))
            .all(|value| is_number(value) || is_one_of(value, "low medium high highm1 verbose"))
    }),
    ("extra-node-info", "sockets, cores and threads, as in 2:8:1", |text| {
        text.split([':', '-']).all(|part| part.is_empty() || part == "*" || starts_with_digit(part))
    }),
];

/// Checks the value of the option with this long name.
pub fn check(name: &str, value: &str) -> Result<(), ValueError> {
    match SYNTAX.iter().find(|(names, ..)| is_one_of(name, names)) {
        Some((_, expected, is_good)) if !is_good(&value.to_lowercase()) => {
            Err(ValueError::BadOptionValue { option: format!("--{name}"), expected })
        }
        Some(_) | None => Ok(()),
    }
}

fn is_one_of(text: &str, words: &str) -> bool {
    words.split(' ').any(|word| word == text)
}

/// Whether every item of a list with commas is one of the words.
fn are_all_of(list: &str, words: &str) -> bool {
    list.split(',').all(|item| is_one_of(item, words))
}

/// The text before the first `end`, or all of it.
fn before(text: &str, end: char) -> &str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn is_number(text: &str) -> bool {
    text.parse::<u64>().is_ok()
}

fn is_positive(text: &str) -> bool {
    text.parse::<u64>().is_ok_and(|number| number > 0)
}

fn is_size(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    unit.len() < text.len() && (unit.is_empty() || is_one_of(unit, "k m g t kb mb gb tb"))
}

/// Whether the text has only the words that a date and time may have. Its digits are not checked.
fn is_moment(text: &str) -> bool {
    let words = "t am pm uts now today tomorrow midnight elevenses noon fika teatime second minute \
        hour day week";
    let is_word = |word: &str| is_one_of(word, words);
    let is_known = |word: &str| {
        // A T may join a day and a time, as in `tomorrowT16:00`.
        is_word(word) || word.strip_suffix(['s', 't']).is_some_and(is_word)
    };
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).all(is_known)
}

/// For example `afterok:12:13_4,singleton`, `after:12+30`, or just `12`.
fn is_dependency(text: &str) -> bool {
    let kinds = "after afterany afterburstbuffer aftercorr afternotok afterok expand";
    let is_job = |job: &str| job.split(['_', '+', '(']).next().is_some_and(is_positive);
    let is_condition = |condition: &str| match condition.split_once(':') {
        Some((kind, jobs)) => is_one_of(kind, kinds) && jobs.split(':').all(is_job),
        None => condition.starts_with("singleton") || is_job(condition),
    };
    // A list of an array's indexes, as in `12_[1,3]`, has commas of its own.
    text.is_empty() || text == "0" || text.contains('[') || text.split([',', '?']).all(is_condition)
}

/// For example `block:cyclic,pack`, which is for nodes, then sockets, and then cores.
fn is_distribution(text: &str) -> bool {
    if let Some(size) = text.strip_prefix("plane=") {
        return is_positive(size);
    }
    let (levels, packing) = text.split_once(',').unwrap_or((text, "pack"));
    let is_level = |(position, level): (usize, &str)| match position {
        0 => is_one_of(level, "* block cyclic"),
        1 | 2 => is_one_of(level, "* block cyclic fcyclic"),
        _ => false,
    };
    let has_levels = is_one_of(levels, "arbitrary hostfile pack nopack")
        || levels.split(':').enumerate().all(is_level);
    has_levels && is_one_of(packing, "pack nopack")
}

/// For example `10`, `SIGUSR1@90` or `B:TERM@60`.
fn is_signal(text: &str) -> bool {
    let names =
        "hup int quit abrt kill alrm term chld usr1 usr2 pipe urg cont stop tstp ttin ttou xcpu";
    let (signal, seconds) = text.split_once('@').unwrap_or((text, "60"));
    let signal = signal.trim_start_matches(['r', 'b']).trim_start_matches(':');
    let is_known = is_positive(signal) || is_one_of(signal.trim_start_matches("sig"), names);
    is_known && (seconds.is_empty() || seconds.parse::<u16>().is_ok())
}
