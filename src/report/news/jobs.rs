//! The workloads and jobs that came, went or were scaled, and the tasks that started or ended.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use indexmap::IndexSet;

use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};
use crate::language::text::{thousands, truncated_list};
use crate::plan::diff::changed;
use crate::report::news::{Area, Happening, News, Thing};
use crate::report::page::Tone;
use crate::report::presentation::controller_kind;

const MAX_NODES_NAMED: usize = 3;

/// A running task, in terms that mean the same in another reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Placement<'a> {
    pod: Option<&'a Name>,
    node: &'a Name,
}

fn placement(cluster: &Cluster, task: TaskId) -> (Placement<'_>, PodHealth) {
    let pod = cluster.pod(task);
    let node = &cluster.nodes[cluster.tasks[&task].node].name;
    (
        Placement { pod: pod.map(|pod| &pod.name), node },
        pod.map(|pod| pod.health).unwrap_or_default(),
    )
}

/// The tasks of a job, in an order that does not depend on how the source listed them.
fn placements(cluster: &Cluster, job: JobId) -> Vec<(Placement<'_>, PodHealth)> {
    let mut all: Vec<_> = cluster.tasks_of_job(job).map(|task| placement(cluster, task)).collect();
    all.sort_unstable_by_key(|&(placement, _)| placement);
    all
}

/// A job together with its parts, in one reading. It is empty if the reading lacks the job.
#[derive(Default)]
struct Work<'a> {
    job: Option<&'a Job>,
    wanted: u64,
    waiting: u64,
    /// Whether some pods are from an earlier template, so that the count may include a surge.
    is_rolling_out: bool,
    /// Several tasks have one placement if they have no names and share a node.
    tasks: BTreeMap<Placement<'a>, Vec<TaskId>>,
}

impl<'a> Work<'a> {
    fn of(cluster: &'a Cluster, name: &Name) -> Self {
        let mut work = Self { job: cluster.jobs.named(name), ..Self::default() };
        for id in cluster.jobs.id(name).into_iter().chain(cluster.parts_of(name)) {
            let job = &cluster.jobs[id];
            let stage = job.spec.stage();
            work.is_rolling_out |= stage == Stage::Older;
            if stage != Stage::Terminating {
                work.wanted += job.spec.count;
                work.waiting += job.waiting();
            }
            if stage == Stage::Nominated {
                work.waiting += job.running;
                continue;
            }
            for task in cluster.tasks_of_job(id) {
                work.tasks.entry(placement(cluster, task).0).or_default().push(task);
            }
        }
        work
    }

    /// The tasks that `other` does not have.
    fn tasks_not_in(&self, other: &Self) -> Vec<(Placement<'a>, TaskId)> {
        let mut found = Vec::new();
        for (&placement, tasks) in &self.tasks {
            let in_both = other.tasks.get(&placement).map_or(0, Vec::len);
            found.extend(tasks.iter().skip(in_both).map(|&task| (placement, task)));
        }
        found
    }
}

fn node_list<'a>(placements: impl Iterator<Item = Placement<'a>>) -> String {
    let nodes: BTreeSet<_> = placements.map(|placement| placement.node).collect();
    truncated_list(nodes, MAX_NODES_NAMED)
}

fn array_names(cluster: &Cluster) -> HashSet<&Name> {
    cluster.jobs.values().filter_map(|job| job.spec.array()).collect()
}

impl News {
    pub(super) fn compare_jobs(&mut self, old: &Cluster, new: &Cluster) {
        let is_same = |before: JobId, after: JobId| {
            let (a, b) = (&old.jobs[before].spec, &new.jobs[after].spec);
            // The time that a Slurm job has left, and its priority, differ in every reading.
            let has_same_keys = if b.slurm().is_some() { a.count == b.count } else { a == b };
            has_same_keys && placements(old, before) == placements(new, after)
        };
        let mut names = IndexSet::new();
        for (before, after) in changed(&old.jobs, &new.jobs, |job| job.name.clone(), &is_same) {
            self.changed.extend(after.map(|job| Thing::named(Kind::Job, &job.name)));
            names.extend(after.or(before).map(|job| job.spec.part_of().unwrap_or(&job.name)));
        }
        let mut lasting_arrays = HashSet::new();
        if new.has_slurm() {
            lasting_arrays = &array_names(old) & &array_names(new);
        }
        for name in names {
            let (before, after) = (Work::of(old, name), Work::of(new, name));
            let started = after.tasks_not_in(&before);
            self.changed.extend(started.iter().map(|&(_, task)| Thing::task(new, task)));
            match after.job.or(before.job) {
                Some(job) if job.spec.slurm().is_some() => {
                    let is_in_lasting_array =
                        job.spec.array().is_some_and(|array| lasting_arrays.contains(array));
                    self.compare_batch_job(job, &before, &after, is_in_lasting_array);
                }
                _ => {
                    self.compare_workload(new, name, &before, &after);
                    self.compare_tasks(new, name, started, before.tasks_not_in(&after));
                    self.compare_health(old, new, name, &before, &after);
                    self.compare_waiting(new, name, &before, &after);
                }
            }
        }
    }

    /// Tells of a Slurm job, whose tasks start and end together.
    fn compare_batch_job(
        &mut self,
        job: &Job,
        before: &Work<'_>,
        after: &Work<'_>,
        is_in_lasting_array: bool,
    ) {
        let (ran, runs) = (!before.tasks.is_empty(), !after.tasks.is_empty());
        let (tone, verb, details) = match (before.job.is_some(), after.job.is_some()) {
            _ if runs && !ran => {
                (Tone::Plain, "started", format!(" on {}", node_list(after.tasks.keys().copied())))
            }
            (_, false) if ran => (Tone::Plain, "ended", String::new()),
            (_, true) if ran && !runs => (Tone::Warning, "was requeued", String::new()),
            (true, true) => return,
            // The waiting rest of an array has a new name whenever one of its jobs starts.
            _ if is_in_lasting_array => return,
            (false, _) => (Tone::Plain, "was submitted", String::new()),
            (true, false) => (Tone::Plain, "left the queue", String::new()),
        };
        let title = job.spec.job_name().map(|name| format!(" ({name})")).unwrap_or_default();
        let user = job.spec.user.as_ref().map(|user| format!(" of {user}")).unwrap_or_default();
        let text = format!("job {}{title}{user} {verb}{details}", job.name);
        self.tell(Area::Work.topic("job", verb.trim_start_matches("was ")), &job.name, tone, text);
    }

    fn compare_workload(
        &mut self,
        cluster: &Cluster,
        name: &Name,
        before: &Work<'_>,
        after: &Work<'_>,
    ) {
        let words = cluster.words();
        let Some(job) = after.job.or(before.job) else { return };
        let controller = job.spec.controller();
        let kind = controller.map_or(words.job, controller_kind);
        let mut tell = |verb: &str, text: String| {
            self.tell(Area::Work.topic(words.job, verb), name, Tone::Plain, text)
        };
        // The lines about a lone pod itself say all, unless it goes without having started.
        let is_lone_pod = matches!(controller, Some(Controller::None | Controller::Static));
        if is_lone_pod && (after.job.is_some() || before.waiting == 0) {
            return;
        }
        match (before.job, after.job) {
            (None, _) => {
                let tasks = words.count_tasks(after.wanted);
                tell("created", format!("{kind} {name} was created with {tasks}"));
            }
            (_, None) if controller.is_none_or(Controller::is_batch) => {
                tell("ended", format!("{kind} {name} ended"))
            }
            (_, None) => tell("deleted", format!("{kind} {name} was deleted")),
            (Some(old), Some(new)) => {
                let revision =
                    |job: &Job| job.spec.workload().and_then(|keys| keys.revision.clone());
                if old.spec.request() != new.spec.request() {
                    let [from, to] = [old, new].map(|job| words.task_size(job.spec.request()));
                    tell("resized", format!("{name} was resized from {from} to {to}"));
                } else if revision(old) != revision(new) {
                    tell("updated", format!("{name} has a new template"));
                }
                // The pods of a DaemonSet follow the nodes, and those of a Job run to an end.
                let can_be_scaled =
                    controller.is_none_or(|kind| !kind.follows_nodes() && !kind.is_batch());
                let is_rolling_out = before.is_rolling_out || after.is_rolling_out;
                if before.wanted != after.wanted && can_be_scaled && !is_rolling_out {
                    let [from, to] = [before.wanted, after.wanted].map(thousands);
                    tell("scaled", format!("{name} was scaled from {from} to {to}"));
                }
            }
        }
    }

    fn compare_tasks(
        &mut self,
        cluster: &Cluster,
        name: &Name,
        started: Vec<(Placement<'_>, TaskId)>,
        ended: Vec<(Placement<'_>, TaskId)>,
    ) {
        // A pod has moved if its name is on another node. Tasks without names are all alike.
        let mut ended_by_pod = BTreeMap::<_, Vec<_>>::new();
        for (placement, _) in ended {
            ended_by_pod.entry(placement.pod).or_default().push(placement);
        }
        let mut moves = Vec::new();
        let mut fresh = Vec::new();
        for (to, _) in started {
            match ended_by_pod.get_mut(&to.pod).and_then(Vec::pop) {
                Some(from) => moves.push((from, to)),
                None => fresh.push(to),
            }
        }
        let ended: Vec<_> = ended_by_pod.into_values().flatten().collect();

        let from = node_list(moves.iter().map(|&(from, _)| from));
        let to = node_list(moves.iter().map(|&(_, to)| to));
        for (count, verb, details) in [
            (ended.len(), "ended", format!(" on {}", node_list(ended.into_iter()))),
            (moves.len(), "moved", format!(" from {from} to {to}")),
            (fresh.len(), "started", format!(" on {}", node_list(fresh.into_iter()))),
        ] {
            let text =
                format!("{name}: {} {verb}{details}", cluster.words().count_tasks(count as u64));
            self.tell_of_tasks(cluster, name, count as u64, Tone::Plain, verb, text);
        }
    }

    fn compare_health(
        &mut self,
        old: &Cluster,
        new: &Cluster,
        name: &Name,
        before: &Work<'_>,
        after: &Work<'_>,
    ) {
        let mut failing = 0;
        for (placement, tasks) in &after.tasks {
            let Some(earlier) = before.tasks.get(placement) else { continue };
            for (&earlier, &task) in earlier.iter().zip(tasks) {
                let health = (old.health(earlier), new.health(task));
                let stage =
                    |cluster: &Cluster, task| cluster.jobs[cluster.tasks[&task].job].spec.stage();
                if health.0 != health.1 || stage(old, earlier) != stage(new, task) {
                    self.changed.insert(Thing::task(new, task));
                }
                let is_leaving = stage(new, task) == Stage::Terminating;
                failing +=
                    u64::from(health == (PodHealth::Ready, PodHealth::Unready) && !is_leaving);
            }
        }
        let verb = "stopped being ready";
        let text = format!("{name}: {} {verb}", new.words().count_tasks(failing));
        self.tell_of_tasks(new, name, failing, Tone::Warning, verb, text);
    }

    fn compare_waiting(
        &mut self,
        cluster: &Cluster,
        name: &Name,
        before: &Work<'_>,
        after: &Work<'_>,
    ) {
        let words = cluster.words();
        let is = if after.waiting == 1 { "is" } else { "are" };
        let tasks = words.count_tasks(after.waiting);
        // Without this line, the log's last word on the job would be the higher number.
        if (1..before.waiting).contains(&after.waiting) {
            let topic = Area::Work.topic(words.job, &format!("had fewer {}", words.waiting));
            self.tell(
                topic,
                name,
                Tone::Warning,
                format!("{name}: {tasks} {is} still {}", words.waiting),
            );
        }
        let text = format!("{name}: {tasks} {is} {}", words.waiting);
        let more = after.waiting.saturating_sub(before.waiting);
        self.tell_of_tasks(
            cluster,
            name,
            more,
            Tone::Warning,
            &format!("newly {}", words.waiting),
            text,
        );
    }

    /// Tells of `count` tasks of the job `name`, unless there are none.
    fn tell_of_tasks(
        &mut self,
        cluster: &Cluster,
        name: &Name,
        count: u64,
        tone: Tone,
        verb: &str,
        text: String,
    ) {
        if count > 0 {
            let topic = Area::Work.topic(cluster.words().task, verb);
            self.happenings.push(Happening {
                topic,
                subject: name.clone(),
                tasks: Some(count),
                tone,
                text,
            });
        }
    }
}
