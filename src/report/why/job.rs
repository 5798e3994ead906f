//! Where a job's tasks run, and why the rest wait.

use crate::engine::diagnosis::{Need, Progress, Shortage};
use crate::engine::jobs::{Job, JobSpec, TaskId};
use crate::engine::place::{Concern, Placer, WorkId};
use crate::engine::queue::{Fate, Start};
use crate::engine::settings::{Keyword, Packing};
use crate::engine::slurm::Ranks;
use crate::engine::table::{JobId, NodeId};
use crate::engine::workloads::Stage;
use crate::engine::workloads::pods::Health;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::language::quantity::write_duration;
use crate::language::sbatch::words;
use crate::language::text::{counted, thousands};
use crate::plan::resume::preview_resume;
use crate::plan::sbatch;
use crate::report::figures::{hosts, money, task_size};
use crate::report::listings::job_nodes;
use crate::report::notes::Notes;
use crate::report::page::{Page, Tone};
use crate::report::plans::task_resource;
use crate::report::when::moment;
use crate::report::why::{MOST_ROWS, stays_despite};
use crate::report::{pool, refusal, rules, unsure, vocabulary};

/// The rules about neighbours that a task would now fail where it runs.
fn broken_rules(cluster: &Cluster, id: JobId, node: NodeId) -> Option<String> {
    let mut placer = Placer::heeding(cluster, cluster.ask(WorkId::Job(id)), &[Concern::Neighbours]);
    placer.vacate(node);
    stays_despite(&placer.causes(&cluster.nodes[node]))
}

fn running(cluster: &Cluster, id: JobId, page: &mut Page, notes: &mut Notes) {
    let (job, mut table) = (
        &cluster.jobs[id],
        vocabulary::table(
            cluster,
            &["node", "mode", ">tasks", "granted", "dominant", ">each an hour", "next ends in", ""],
        ),
    );

    for (node, tasks) in cluster.tasks_by_node(id).into_iter().take(MOST_ROWS) {
        let broken = broken_rules(cluster, id, node);
        let node = &cluster.nodes[node];
        let grant = job.spec.drf.then(|| job.spec.grant(node, &cluster.settings)).flatten();
        let sizing =
            grant.map(|grant| [task_size(grant.amounts), task_resource(grant.dominant).into()]);
        let cost = job.spec.cost(node, &cluster.settings).map(money).unwrap_or_default();
        let ends = job.spec.duration.zip(tasks.first()).map(|(duration, task)| {
            write_duration(cluster.tasks[task].started + duration - cluster.now())
        });
        let mode =
            if job.spec.is_workload() || cluster.has_slurm() { "" } else { node.spec.mode.word() };
        let place = [node.name.to_string(), mode.into(), thousands(tasks.len() as u64)];
        table.row(
            if broken.is_some() { Tone::Warning } else { Tone::Plain },
            place.into_iter().chain(sizing.unwrap_or_default()).chain([
                cost,
                ends.unwrap_or_default(),
                broken.unwrap_or_default(),
            ]),
        );
        notes.add_node(node);
    }
    page.table(table);
    if job.running > 0 && job.spec.controller().is_none() && !cluster.has_slurm() {
        let best = match cluster.settings.packing {
            Packing::Spread => "to the most free slots",
            Packing::Pack => "to the fewest free slots",
            Packing::LeastAllocated => "to the least allocated",
            Packing::Cheapest => "to where it costs least",
        };
        page.say(
            Tone::Muted,
            format!("A task goes to a node of its own mode before a mixed one, and there {best}."),
        );
    }
}

/// What stands in the way of a job in Slurm's queue, and when it starts.
fn pending(cluster: &Cluster, job: &Job, fate: &Fate) -> (Page, Option<Refusal>) {
    let (mut page, doubt) = (Page::default(), sbatch::start_caveats(cluster, job, fate));
    let obstacle =
        fate.wait().map(|wait| Refusal::Waits(wait.clone(), Progress::none_of(job.at_once())));
    let (likely, nodes) = (unsure::probably(&doubt), |start: &Start| {
        hosts(&start.nodes.iter().map(|&id| &*cluster.nodes[id].name).collect::<Vec<_>>())
    });
    match (&obstacle, fate.start()) {
        (Some(obstacle), start) => {
            page.say(
                Tone::Warning,
                format!("{} is pending. {}", job.name, refusal::headline(cluster, obstacle)),
            );
            start.into_iter().for_each(|start| {
                page.say(
                    Tone::Plain,
                    format!(
                        "It {likely}starts {}, on {}.",
                        moment(cluster, start.at),
                        nodes(start)
                    ),
                )
            });
        }
        (None, start) => {
            let words = format!(
                "{} is pending. If released, it would {likely}start at once, on {}.",
                job.name,
                start.map(nodes).unwrap_or_default()
            );
            page.say(unsure::tone(&doubt, Tone::Good), words);
        }
    }
    page.append(unsure::page(&doubt));
    (page, obstacle)
}

/// What a job asks of Slurm, or holds.
fn slurm_heading(cluster: &Cluster, job: &Job) -> String {
    let (spec, size) = (&job.spec, vocabulary::task_size(cluster, job.spec.request()));
    let size = match spec.count {
        1 => size,
        count => format!("{} of {size}", counted(count, if spec.gang { "node" } else { "job" })),
    };
    let place = [
        (!spec.on.is_empty()).then(|| format!(" in {}", spec.on.join(" or "))),
        spec.consumer.as_ref().or(spec.user.as_ref()).map(|name| format!(", for {name}")),
    ];
    let state = if job.waiting() > 0 {
        format!("priority {}", thousands(Ranks::new(cluster).priority(job).max(0) as u64))
    } else {
        "running".into()
    };
    format!("{}: {size}{}; {state}.", job.name, place.into_iter().flatten().collect::<String>())
}

/// `a Deployment`, or what these pods are to their workload.
fn workload_kind(spec: &JobSpec) -> Option<String> {
    let kind = format!("a {}", vocabulary::kind(spec.controller()?));
    let whole = spec.part_of().map_or(&*kind, |whole| whole);
    Some(match spec.stage() {
        Stage::Current => kind,
        Stage::Older => format!("an older revision of {whole}"),
        Stage::Altered => format!("part of {whole}, unlike its template"),
        Stage::Terminating => "terminating".into(),
        Stage::Nominated => "nominated, and holding room".into(),
    })
}

/// One pod, and then its workload.
pub fn pod(
    cluster: &Cluster,
    name: &str,
    id: JobId,
    task: Option<TaskId>,
) -> (Page, Option<Refusal>) {
    let (mut page, (whole, obstacle)) = (Page::default(), job(cluster, id));
    let state = task.map_or("is Pending".into(), |task| {
        let node = &cluster.nodes[cluster.tasks[&task].node].name;
        match cluster.health(task) {
            Health::Ready => format!("is on {node}"),
            Health::Unready => format!("is on {node}, and is not ready"),
            Health::Starting => format!("is starting on {node}"),
        }
    });
    page.say(Tone::Heading, format!("Pod {name} of {} {state}.", cluster.jobs[id].name));
    page.append(whole);
    (page, obstacle)
}

/// Also gives the refusal that stands in the way, if one does.
pub fn job(cluster: &Cluster, id: JobId) -> (Page, Option<Refusal>) {
    let (job, mut page, mut notes) = (&cluster.jobs[id], Page::default(), Notes::default());
    let spec = &job.spec;
    let whose: Vec<_> =
        spec.consumer.iter().chain(&spec.user).map(|name| format!(", for {name}")).collect();
    let tasks = format!(
        "{}{}",
        if spec.gang {
            "a gang of "
        } else if spec.service {
            "a service of "
        } else {
            ""
        },
        counted(spec.count, &format!("{} task", spec.job_type.word()))
    );
    let tasks =
        workload_kind(spec).map_or(tasks, |kind| format!("{kind}, {}", counted(spec.count, "pod")));
    page.heading(match cluster.scheduler(&spec.group) {
        Some(_) => slurm_heading(cluster, job),
        None => format!(
            "{}: {tasks} of {}{}; {} running.",
            job.name,
            task_size(spec.request()),
            whose.concat(),
            thousands(job.running)
        ),
    });
    spec.sbatch().into_iter().for_each(|request| {
        page.say(Tone::Plain, format!("It asked for {}.", words(request).join(" ")))
    });
    spec.workload()
        .and_then(|workload| workload.request.as_ref())
        .iter()
        .for_each(|working| page.say(Tone::Plain, format!("Request: {working}.")));
    if spec.sbatch().is_none() {
        page.append(rules::page(cluster, WorkId::Job(id)));
    }
    notes.add_work(cluster, WorkId::Job(id));
    running(cluster, id, &mut page, &mut notes);
    if let Some(fate) = cluster.fate(id, &CancelToken::default()) {
        let (mut lead, obstacle) = pending(cluster, job, &fate);
        lead.append(page);
        lead.append(notes.page_with_caveats());
        return (lead, obstacle);
    }
    // A held job may not count in its consumer's demand yet, so the only true answer is to release
    // it on a copy.
    let released = preview_resume(cluster, WorkId::Job(id));
    let at = released.as_ref().map_or(cluster, |outcome| &outcome.cluster);
    let obstacle = at.obstacle(&at.jobs[id]);
    let arrives = spec.arrives.map(|at| at.now).filter(|&at| at > cluster.now());
    let held = arrives.map_or("It is held.".into(), |at| {
        format!("It is held until it arrives {}.", moment(cluster, at))
    });
    let lead = if spec.is_workload() && !spec.hold {
        format!("{} Pending.", counted(job.waiting(), "pod"))
    } else if spec.hold {
        format!("{held} If released, it would wait:")
    } else {
        format!("{} waiting.", counted(job.waiting(), "task"))
    };
    match &obstacle {
        Some(obstacle) => {
            page.say(Tone::Warning, format!("{lead} {}", refusal::headline(at, obstacle)));
            if !matches!(obstacle, Refusal::NoCapacity(_)) {
                page.say(Tone::Muted, "Apart from that, the nodes:");
            }
            let shortage =
                Shortage::after(at, Need::Task(job.name.clone(), spec.clone()), 1, Vec::new());
            page.table(refusal::nodes(&shortage, false).indented());
            refusal::shortage_notes(&shortage, &mut notes);
            if at.is_unplaceable(&at.jobs[id]) {
                page.say(
                    Tone::Plain,
                    "The nodes that are up could not take it even if they were empty, so it is not demand.",
                );
            } else {
                page.append(pool::dead_slots(at, &spec.group));
            }
        }
        None if let Some(released) = &released => {
            let (likely, nodes) = (unsure::probably(&released.unsure), job_nodes(at, id));
            let state = if spec.hold { &held } else { &lead };
            let words = format!("{state} If released, it would {likely}start at once, on {nodes}.");
            page.say(unsure::tone(&released.unsure, Tone::Good), words);
            page.append(rules::victims(&released.victims));
            page.append(unsure::page(&released.unsure));
            for node in at.tasks_by_node(id).into_keys().map(|node| &at.nodes[node]) {
                notes.add_node(node);
            }
            notes.add_cluster(cluster);
        }
        None => {}
    }
    if let Some(consumer) = job.consumer.map(|id| &cluster.consumers[id]) {
        notes.add(&consumer.name, consumer.spec.note.as_ref());
    }
    page.append(notes.page_with_caveats());
    (page, obstacle)
}
