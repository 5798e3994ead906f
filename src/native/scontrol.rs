//! Translates allot's commands into lines of shell that call scontrol and scancel. `scontrol.sh`
//! defines the shell functions that they use.

use crate::engine::model::command::{AllowedHarm, EditVerb, JobEdit, NodeVerb};
use crate::engine::model::hostlist::compress;
use crate::engine::model::reservation::{ReservationOptions, ReservationSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::{CORE, Clock, Time};
use crate::engine::{Cluster, Command, Name};
use crate::native::Tool;
use crate::native::shell::{command_line, quote};

pub struct Scontrol;

/// Slurm's ID of a job, such as `12` or `5_3`. An imported job is named after its ID, and a job
/// that was made in allot has none.
fn job_id(cluster: &Cluster, job: JobId) -> Option<String> {
    let id = cluster.jobs[job].slurm_id();
    let number = id.split('~').next()?;
    let is_number = number.chars().all(|c| c.is_ascii_digit() || "_+[],-:".contains(c));
    (is_number && number.starts_with(|c: char| c.is_ascii_digit())).then(|| number.to_owned())
}

/// Writes names as a host list. It is `None` if Slurm would read one of the names as several nodes.
fn node_list<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let is_plain =
        |name: &str| !name.contains(['[', ']', ',', ' ']) && !name.eq_ignore_ascii_case("all");
    if names.clone().all(is_plain) { Some(compress(names).join(",")) } else { None }
}

fn on_nodes(
    cluster: &Cluster,
    verb: NodeVerb,
    pattern: &Name,
    allows: AllowedHarm,
) -> Option<Vec<String>> {
    let ids = cluster.select_nodes(pattern, |node| verb.check(node)).ok()?;
    let nodes = || ids.iter().map(|&id| &cluster.nodes[id]);
    let list = node_list(nodes().map(|node| &*node.name))?;
    // Only the nodes that are up are drained, so that one which is drained already keeps its
    // reason.
    let up = node_list(nodes().filter(|node| node.is_up()).map(|node| &*node.name))?;
    let mut lines = Vec::new();
    if matches!(verb, NodeVerb::Cordon | NodeVerb::Drain | NodeVerb::Remove) && !up.is_empty() {
        let nodes = format!("NodeName={up}");
        lines.push(command_line(&[
            "scontrol",
            "update",
            &nodes,
            "State=DRAIN",
            "Reason=planned with allot",
        ]));
    }
    match verb {
        NodeVerb::Cordon => {}
        NodeVerb::Uncordon | NodeVerb::Recover => lines.push(command_line(&["resume", &list])),
        NodeVerb::Drain | NodeVerb::Remove => {
            if allows == AllowedHarm::Any {
                lines.push(command_line(&["requeue_jobs", &list]));
            }
            lines.push(command_line(&["await_jobs", &list]));
        }
        NodeVerb::Fail => return None,
    }
    Some(lines)
}

/// The value of `CoreCnt`: the cores that a reservation keeps on each node, in the order of Slurm's
/// list. It is `None` if the reservation keeps whole nodes.
fn core_counts(cluster: &Cluster, spec: &ReservationSpec) -> Option<String> {
    let nodes = || cluster.nodes.values().filter(|node| spec.nodes.contains(&node.name));
    if nodes().all(|node| spec.cores_on(node).is_none()) {
        return None;
    }
    let counts = nodes().map(|node| {
        let cpus = spec.cores_on(node).unwrap_or(node.spec.cores).min(node.spec.cores);
        cpus.div_ceil(CORE * node.spec.cpus_per_core).to_string()
    });
    Some(counts.collect::<Vec<_>>().join(","))
}

/// scontrol's `Key=value` arguments for a reservation. A new one needs them all, and a change only
/// those that the command states. `spec` is the reservation afterwards. Both of its times are
/// written with the offset of `start`.
fn reservation_keys(
    cluster: &Cluster,
    old: Option<&ReservationSpec>,
    stated: &ReservationOptions,
    spec: &ReservationSpec,
    start: Clock,
) -> Option<Vec<String>> {
    let time = |now: Time| Clock { now, ..start }.local_datetime().to_string();
    let is_new = old.is_none();
    let mut keys = Vec::new();
    if is_new || stated.from.is_some() {
        keys.push(format!(
            "StartTime={}",
            if spec.from.now <= cluster.now() { "now".into() } else { time(spec.from.now) }
        ));
    }
    // A new start needs the end too, or Slurm would keep the duration and move the end.
    if is_new || stated.from.or(stated.to).is_some() {
        keys.push(if spec.end() == Time::MAX {
            "Duration=UNLIMITED".into()
        } else {
            format!("EndTime={}", time(spec.to.now))
        });
    }
    if is_new || stated.nodes.is_some() || stated.cores.is_some() || stated.cores_of.is_some() {
        let cores = core_counts(cluster, spec);
        // scontrol cannot change which cores a reservation has.
        if old.is_some_and(|old| cores.is_some() || core_counts(cluster, old).is_some()) {
            return None;
        }
        keys.push(format!("Nodes={}", node_list(spec.nodes.iter().map(|name| &**name))?));
        keys.extend(cores.map(|counts| format!("CoreCnt={counts}")));
    }
    if is_new || stated.users.is_some() || stated.accounts.is_some() {
        // Slurm has no reservation that is open to all. One for root lets in nobody by mistake.
        let users = if spec.users.is_empty() && spec.accounts.is_empty() {
            "root".into()
        } else {
            spec.users.join(",")
        };
        let lists = [
            ("Users", users, old.map(|old| &old.users)),
            ("Accounts", spec.accounts.join(","), old.map(|old| &old.accounts)),
        ];
        for (key, list, old_list) in lists {
            if !list.is_empty() || old_list.is_some_and(|names| !names.is_empty()) {
                keys.push(format!("{key}={list}"));
            }
        }
    }
    // As in the model, the jobs that are running there go on.
    if is_new {
        keys.push("Flags=IGNORE_JOBS".into());
    }
    Some(keys)
}

/// The assignment that makes scontrol read times with this clock's offset, whatever the zone of the
/// shell. POSIX states the offset as a label, and then with the opposite sign.
fn zone_variable(clock: Clock) -> String {
    let offset = clock.offset_minutes.unwrap_or(0);
    let (sign, opposite) = if offset < 0 { ('-', '+') } else { ('+', '-') };
    let (hours, minutes) = (offset.abs() / 60, offset.abs() % 60);
    format!("TZ='<{sign}{hours:02}{minutes:02}>{opposite}{hours:02}:{minutes:02}'")
}

fn on_reservation(
    cluster: &Cluster,
    verb: EditVerb,
    name: &Name,
    stated: &ReservationOptions,
) -> Option<String> {
    let old = cluster.catalog.reservations.get(name);
    let spec = old.cloned().unwrap_or_default().with(stated).resolved(&cluster.settings);
    let start = cluster.clock_at(spec.from.now.max(cluster.now()));
    let keys = || reservation_keys(cluster, old, stated, &spec, start);
    let (mut words, keys) = match verb {
        EditVerb::Add => (vec!["scontrol", "create", "reservation"], keys()?),
        EditVerb::Set => (vec!["scontrol", "update"], keys()?),
        EditVerb::Remove => (vec!["scontrol", "delete"], Vec::new()),
    };
    let name = format!("ReservationName={name}");
    words.push(&name);
    words.extend(keys.iter().map(String::as_str));
    let line = command_line(&words);
    // A cluster with no time zone may hold the controller's local times as if they were UTC.
    let needs_zone = cluster.settings.time_zone.is_some() && stated.from.or(stated.to).is_some();
    Some(if needs_zone { format!("{} {line}", zone_variable(start)) } else { line })
}

impl Tool for Scontrol {
    fn name(&self) -> &'static str {
        "scontrol"
    }

    fn functions(&self) -> &'static str {
        include_str!("scontrol.sh")
    }

    fn lines(&self, cluster: &Cluster, command: &Command) -> Option<Vec<String>> {
        let on_jobs = |words: &[&str], pattern| {
            let line =
                |job| Some(command_line(&[words, &[job_id(cluster, job)?.as_str()]].concat()));
            cluster.select_jobs(pattern).ok()?.into_iter().map(line).collect()
        };
        match command {
            Command::Node { verb, name, allows } => on_nodes(cluster, *verb, name, *allows),
            Command::Reservation { verb, name, options } => {
                Some(vec![on_reservation(cluster, *verb, name, options)?])
            }
            Command::Evict { name, .. } => on_jobs(&["scontrol", "requeue"], name),
            Command::Release { name } => on_jobs(&["scontrol", "release"], name),
            Command::Job { name, edit: JobEdit::Delete, .. } => on_jobs(&["scancel"], name),
            _ => None,
        }
    }

    /// Nothing is needed here, because the shell function `resume` waits for the nodes to respond.
    fn wait_after_patch(&self, _: &Cluster, _: &[NodeId]) -> Vec<String> {
        Vec::new()
    }

    fn node_arguments(&self, names: &[&str]) -> String {
        if names.is_empty() {
            String::new()
        } else {
            quote(&compress(names.iter().copied()).join(","))
        }
    }
}
