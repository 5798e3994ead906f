//! A command as scontrol's. `scontrol.sh` has the functions that the lines call.

use crate::engine::command::{EditVerb, Harm, JobEdit, NodeVerb};
use crate::engine::hostlist::compress;
use crate::engine::queue::{ReservationOptions, ReservationSpec};
use crate::engine::settings::Spec;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::{CORE, Time};
use crate::engine::{Cluster, Command, Name};
use crate::language::quantity::write_local;
use crate::native::{Tool, line, word};

pub struct Scontrol;

/// A job is named after its number, and an array's element after that and its index.
fn job_number(cluster: &Cluster, job: JobId) -> Option<&str> {
    let number = cluster.jobs[job].name.split('~').next()?;
    let is_number = number.chars().all(|c| c.is_ascii_digit() || "_+[],-:".contains(c));
    (is_number && number.starts_with(|c: char| c.is_ascii_digit())).then_some(number)
}

/// `None` if Slurm would read one of the names as more than itself.
fn node_list<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let is_plain =
        |name: &str| !name.contains(['[', ']', ',', ' ']) && !name.eq_ignore_ascii_case("all");
    names.clone().all(is_plain).then(|| compress(names).join(","))
}

fn on_nodes(
    cluster: &Cluster,
    verb: NodeVerb,
    pattern: &Name,
    allows: Harm,
) -> Option<Vec<String>> {
    let ids = cluster.select_nodes(pattern, |node| verb.check(node)).ok()?;
    let nodes = || ids.iter().map(|&id| &cluster.nodes[id]);
    let list = node_list(nodes().map(|node| &*node.name))?;
    // A node that is drained already keeps the reason that it has.
    let up = node_list(nodes().filter(|node| node.is_up()).map(|node| &*node.name))?;
    let drain = line([
        "scontrol",
        "update",
        &format!("NodeName={up}"),
        "State=DRAIN",
        "Reason=planned with allot",
    ]);
    let drain = (!up.is_empty()).then_some(drain);
    let requeue = (allows == Harm::Any).then(|| line(["requeue_jobs", &list]));
    Some(match verb {
        NodeVerb::Cordon => drain.into_iter().collect(),
        NodeVerb::Uncordon | NodeVerb::Recover => vec![line(["resume", &list])],
        NodeVerb::Drain | NodeVerb::Remove => {
            [drain, requeue, Some(line(["await_jobs", &list]))].into_iter().flatten().collect()
        }
        NodeVerb::Fail => return None,
    })
}

/// How many cores it keeps on each node, in the order of Slurm's list. `None` if it keeps whole
/// nodes.
fn core_counts(cluster: &Cluster, spec: &ReservationSpec) -> Option<String> {
    let nodes = || cluster.nodes.values().filter(|node| spec.nodes.contains(&node.name));
    let counts = nodes().map(|node| {
        let cpus = spec.cores_on(node).unwrap_or(node.spec.cores).min(node.spec.cores);
        cpus.div_ceil(CORE * node.spec.cpus_per_core).to_string()
    });
    nodes().any(|node| spec.cores_on(node).is_some()).then(|| counts.collect::<Vec<_>>().join(","))
}

/// The words for each key that the command states; for a new reservation, all of them.
fn reservation_keys(
    cluster: &Cluster,
    old: Option<&ReservationSpec>,
    stated: &ReservationOptions,
) -> Option<Vec<String>> {
    let spec = old.cloned().unwrap_or_default().with(stated);
    let time = |at: Time| write_local(cluster.settings.clock.at(at)).replace(' ', "T");
    let (is_new, mut keys) = (old.is_none(), Vec::new());
    if is_new || stated.from.is_some() {
        keys.push(format!(
            "StartTime={}",
            if spec.from.now <= cluster.now() { "now".into() } else { time(spec.from.now) }
        ));
    }
    // Slurm would keep the duration, and so move the end with the start.
    if is_new || stated.from.or(stated.to).is_some() {
        keys.push(if spec.end() == Time::MAX {
            "Duration=UNLIMITED".into()
        } else {
            format!("EndTime={}", time(spec.to.now))
        });
    }
    if is_new || stated.nodes.is_some() || stated.cores.is_some() || stated.cores_of.is_some() {
        let cores = core_counts(cluster, &spec);
        // scontrol cannot change which cores a reservation has.
        if old.is_some_and(|old| cores.is_some() || core_counts(cluster, old).is_some()) {
            return None;
        }
        keys.push(format!("Nodes={}", node_list(spec.nodes.iter().map(|name| &**name))?));
        keys.extend(cores.map(|counts| format!("CoreCnt={counts}")));
    }
    if is_new || stated.users.is_some() || stated.accounts.is_some() {
        // Slurm has no reservation that is open to all, and this one lets in nobody who was not
        // meant.
        let users = if spec.users.is_empty() && spec.accounts.is_empty() {
            "root".into()
        } else {
            spec.users.join(",")
        };
        let lists = [
            ("Users", users, old.map(|it| &it.users)),
            ("Accounts", spec.accounts.join(","), old.map(|it| &it.accounts)),
        ];
        for (key, list, was) in lists {
            if !list.is_empty() || was.is_some_and(|was| !was.is_empty()) {
                keys.push(format!("{key}={list}"));
            }
        }
    }
    // As in the model, the jobs that are running there go on.
    keys.extend(is_new.then(|| "Flags=IGNORE_JOBS".into()));
    Some(keys)
}

fn on_reservation(
    cluster: &Cluster,
    verb: EditVerb,
    name: &Name,
    stated: &ReservationOptions,
) -> Option<String> {
    let keys = || reservation_keys(cluster, cluster.catalog.reservations.get(name), stated);
    let (start, keys): (&[_], _) = match verb {
        EditVerb::Add => (&["scontrol", "create", "reservation"], keys()?),
        EditVerb::Set => (&["scontrol", "update"], keys()?),
        EditVerb::Remove => (&["scontrol", "delete"], Vec::new()),
    };
    let name = format!("ReservationName={name}");
    Some(line(start.iter().copied().chain([&*name]).chain(keys.iter().map(String::as_str))))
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
            let each = |job| Some(line(words.iter().copied().chain([job_number(cluster, job)?])));
            cluster.select_jobs(pattern).ok()?.into_iter().map(each).collect()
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

    /// `resume` waits for them to respond.
    fn after_patch(&self, _: &Cluster, _: &[NodeId]) -> Vec<String> {
        Vec::new()
    }

    fn list(&self, names: &[&str]) -> String {
        if names.is_empty() {
            String::new()
        } else {
            word(&compress(names.iter().copied()).join(","))
        }
    }
}
