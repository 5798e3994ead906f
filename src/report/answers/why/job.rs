//! Explains where a job's tasks run, and why the rest wait.

use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::settings::Packing;
use crate::engine::model::shortage::{OwnedAsk, Progress, Shortage};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{CancelToken, Cluster, Outcome, Refusal};
use crate::language::quantity::write_duration;
use crate::language::text::{counted, printable, thousands};
use crate::language::{containers, sbatch};
use crate::plan::resume::preview_resume;
use crate::plan::sbatch::start_caveats;
use crate::report::answers::size::task_resource;
use crate::report::answers::when::describe_time;
use crate::report::answers::why::{Explanation, MAX_ROWS, misplacement_warning};
use crate::report::figures::{hosts, money, sentence, task_size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::presentation::controller_kind;
use crate::report::wording::node_causes::Detail;
use crate::report::wording::notes::Notes;
use crate::report::wording::{
    events, node_causes, pool, preemption, refusal, rules, slurm_job, states, unsure, waits,
    workloads,
};

/// Says where one pod is, and then explains its workload. `task` is `None` for a Pending pod.
pub fn pod(cluster: &Cluster, name: &str, id: JobId, task: Option<TaskId>) -> Explanation {
    let state = match task {
        None => "is Pending".into(),
        Some(task) => {
            let node = &cluster.nodes[cluster.tasks[&task].node].name;
            match cluster.health(task) {
                PodHealth::Ready => format!("is on {node}"),
                PodHealth::Unready => format!("is on {node}, and is not ready"),
                PodHealth::Starting => format!("is starting on {node}"),
            }
        }
    };
    let mut page =
        Page::of_line(Tone::Heading, format!("Pod {name} of {} {state}.", cluster.jobs[id].name));
    let workload = job(cluster, id);
    page.append(workload.page);
    Explanation { page, obstacle: workload.obstacle }
}

pub fn job(cluster: &Cluster, id: JobId) -> Explanation {
    with_decision(cluster, id, cluster.predict_next_start(id, &CancelToken::default()).as_ref())
}

/// As [`job`], given the decision of Slurm's queue about the job, if there is one.
pub fn with_decision(cluster: &Cluster, id: JobId, decision: Option<&Decision>) -> Explanation {
    let job = &cluster.jobs[id];
    let mut notes = Notes::default();
    notes.add_work(cluster, WorkId::Job(id));
    let mut page = description(cluster, id);
    page.append(slurm_job::array_progress(cluster, job));
    page.append(running_tasks(cluster, id, &mut notes));

    // For a job in Slurm's queue, the start time matters most, so it comes first.
    if let Some(decision) = decision {
        let mut explanation = place_in_queue(cluster, job, decision);
        explanation.page.append(page);
        explanation.page.append(notes.page_with_caveats());
        return explanation;
    }

    let waiting = waiting_tasks(cluster, id, &mut notes);
    page.append(waiting.page);
    page.append(slurm_job::own_view(job));
    if let Some(consumer) = job.consumer.map(|id| &cluster.consumers[id]) {
        notes.add(&consumer.name, consumer.spec.note.as_ref());
    }
    page.append(notes.page_with_caveats());
    Explanation { page, obstacle: waiting.obstacle }
}

/// The job's heading, its request and its rules.
fn description(cluster: &Cluster, id: JobId) -> Page {
    let job = &cluster.jobs[id];
    let spec = &job.spec;
    let has_priority = cluster.scheduler(&spec.group).is_some();
    let heading = if has_priority { batch_heading(cluster, job) } else { heading(cluster, id) };
    let mut page = Page::of_line(Tone::Heading, heading);
    if let Some(request) = spec.sbatch() {
        page.add_line(Tone::Plain, format!("It asked for {}.", sbatch::words(request).join(" ")));
    }
    let stated = spec.workload().and_then(|workload| workload.request.as_deref());
    if let Some(arithmetic) =
        stated.map(str::to_owned).or_else(|| spec.containers().map(containers::explain))
    {
        page.add_line(Tone::Plain, format!("Request: {arithmetic}."));
    }
    for clause in workloads::behaviour(cluster, id) {
        page.add_line(Tone::Plain, sentence(&clause));
    }
    if spec.sbatch().is_none() {
        page.append(rules::page(cluster, WorkId::Job(id)));
    }
    page
}

fn heading(cluster: &Cluster, id: JobId) -> String {
    let job = &cluster.jobs[id];
    let spec = &job.spec;
    let tasks = counted(spec.count, &format!("{} task", spec.job_type.word()));
    let tasks = if let Some(kind) = workload_kind(spec) {
        format!("{kind}, {}", counted(spec.count, "pod"))
    } else if spec.gang {
        format!("a gang of {tasks}")
    } else if spec.service {
        format!("a service of {tasks}")
    } else {
        tasks
    };
    let owners: String =
        spec.consumer.iter().chain(&spec.user).map(|name| format!(", for {name}")).collect();
    let size = task_size(spec.request());
    let mut running = format!("{} running", thousands(job.running));
    let unready = workloads::unready(cluster, id);
    if !unready.is_empty() {
        running += &format!(", {unready}");
    }
    format!("{}: {tasks} of {size}{owners}; {running}.", job.name)
}

/// The heading of a job in a group that Slurm schedules.
fn batch_heading(cluster: &Cluster, job: &Job) -> String {
    let spec = &job.spec;
    let mut request = cluster.words().task_size(spec.request());
    if spec.count != 1 {
        let noun = if spec.gang { "node" } else { "job" };
        request = format!("{} of {request}", counted(spec.count, noun));
    }
    if !spec.on.is_empty() {
        request += &format!(" in {}", spec.on.join(" or "));
    }
    if let Some(owner) = spec.consumer.as_ref().or(spec.user.as_ref()) {
        request += &format!(", for {owner}");
    }
    let state = if job.waiting() > 0 {
        format!("priority {}", thousands(Priorities::new(cluster).priority(job).max(0) as u64))
    } else {
        "running".into()
    };
    let called = spec.job_name().map(|name| format!(" ({})", printable(name))).unwrap_or_default();
    format!("{}{called}: {request}; {state}.", job.name)
}

/// For example `a Deployment`, or `an older revision of shop/web`. `None` if the job is not pods.
fn workload_kind(spec: &JobSpec) -> Option<String> {
    let kind = format!("a {}", controller_kind(spec.controller()?));
    let whole = spec.part_of().map_or(&*kind, |whole| whole);
    Some(match spec.stage() {
        Stage::Current => kind,
        Stage::Older => format!("an older revision of {whole}"),
        Stage::Altered => format!("part of {whole}, unlike its template"),
        Stage::Terminating => "terminating".into(),
        Stage::Nominated => "nominated, and holding room".into(),
    })
}

/// A table of the nodes that run the job, and the rule by which they were chosen. Adds the notes of
/// those nodes.
fn running_tasks(cluster: &Cluster, id: JobId, notes: &mut Notes) -> Page {
    let job = &cluster.jobs[id];
    let spec = &job.spec;
    let presentation = cluster.presentation();
    let is_placed_by_mode = !spec.is_workload() && !presentation.explanations.has_batch_requests;
    let mut table = Table::new(&[
        left(cluster.terms().node),
        left("mode"),
        right(presentation.columns.headings.tasks),
        left("granted"),
        left("dominant"),
        right("each an hour"),
        left("next ends in"),
        left(""),
    ]);
    for (node_id, tasks) in cluster.tasks_by_node(id).into_iter().take(MAX_ROWS) {
        let node = &cluster.nodes[node_id];
        let mode = if is_placed_by_mode { node.spec.mode.word() } else { "" };
        let grant = if spec.drf { spec.grant(node, &cluster.settings) } else { None };
        let next_end = match (spec.duration, tasks.first()) {
            (Some(duration), Some(oldest)) => {
                write_duration(cluster.tasks[oldest].started + duration - cluster.now())
            }
            _ => String::new(),
        };
        let warning = broken_rules(cluster, id, node_id);
        let tone = if warning.is_some() { Tone::Warning } else { Tone::Plain };
        let cells = vec![
            node.name.to_string(),
            mode.into(),
            thousands(tasks.len() as u64),
            grant.map(|grant| task_size(grant.amounts)).unwrap_or_default(),
            grant.map_or("", |grant| task_resource(grant.dominant)).into(),
            spec.cost(node, &cluster.settings).map(money).unwrap_or_default(),
            next_end,
            warning.unwrap_or_default(),
        ];
        table.row(tone, cells);
        notes.add_node(node);
    }
    let mut page = Page::default();
    page.table(table);
    if job.running > 0 && is_placed_by_mode {
        let best = match cluster.settings.packing {
            Packing::Spread => "to the most free slots",
            Packing::Pack => "to the fewest free slots",
            Packing::LeastAllocated => "to the least allocated",
            Packing::Cheapest => "to where it costs least",
        };
        page.add_line(
            Tone::Muted,
            format!(
                "A task goes to a {} of its own mode before a mixed one, and there {best}.",
                cluster.terms().node
            ),
        );
    }
    page
}

/// Names the affinity, anti-affinity and spread rules that a task would now fail on the node where
/// it runs.
fn broken_rules(cluster: &Cluster, id: JobId, node: NodeId) -> Option<String> {
    let mut placer =
        Placer::with_concerns(cluster, cluster.ask(WorkId::Job(id)), &[Concern::Neighbours]);
    placer.vacate(node);
    misplacement_warning(cluster.terms(), &placer.causes(&cluster.nodes[node]))
}

/// Says why a job in Slurm's queue is pending, and when it starts.
fn place_in_queue(cluster: &Cluster, job: &Job, decision: &Decision) -> Explanation {
    let caveats = start_caveats(cluster, job, decision);
    let probably = unsure::probably(&caveats);
    let nodes = |start: &Start| {
        let names: Vec<_> = start.nodes.iter().map(|&id| &*cluster.nodes[id].name).collect();
        hosts(&names)
    };
    let next = if slurm_job::stands_for_several(job) { job.next_to_start() } else { "It".into() };
    let obstacle = decision
        .wait()
        .map(|wait| Refusal::Waits(wait.clone(), Progress::none_of(job.next_start_size())));
    let mut page = Page::default();
    if let Some(obstacle) = &obstacle {
        let why = refusal::headline(cluster, obstacle);
        page.add_line(Tone::Warning, format!("{} is pending. {why}", job.name));
        if let Some(start) = decision.start() {
            let then = describe_time(cluster, start.at);
            page.add_line(
                Tone::Plain,
                format!("{next} {probably}starts {then}, on {}.", nodes(start)),
            );
            if start.is_estimate {
                page.add_line(Tone::Muted, waits::ESTIMATED);
            }
        }
    } else {
        let text = format!(
            "{} is pending. If released, it would {probably}start at once, on {}.",
            job.name,
            decision.start().map(nodes).unwrap_or_default()
        );
        page.add_line(unsure::tone(&caveats, Tone::Good), text);
    }
    if let Some(start) = decision.start() {
        page.append(preemption::page(cluster, &start.preemption));
    }
    page.append(slurm_job::own_view(job));
    page.append(unsure::page(&caveats));
    Explanation { page, obstacle }
}

/// Says why some of a job's tasks have not started. The page is empty if all have.
fn waiting_tasks(cluster: &Cluster, id: JobId, notes: &mut Notes) -> Explanation {
    let job = &cluster.jobs[id];
    // A held job may not count in its consumer's demand yet, so the only true answer comes from
    // releasing the job on a copy of the cluster.
    let released = preview_resume(cluster, WorkId::Job(id));
    let judged = released.as_ref().map_or(cluster, |outcome| &outcome.cluster);
    let obstacle = judged.obstacle(&judged.jobs[id]);
    let state = waiting_state(cluster, job);
    let mut page = Page::default();
    if let Some(obstacle) = &obstacle {
        let condition = if job.spec.hold { " If released, it would wait:" } else { "" };
        page.add_line(
            Tone::Warning,
            format!("{state}{condition} {}", refusal::headline(judged, obstacle)),
        );
        if !matches!(obstacle, Refusal::NoCapacity(_)) {
            page.add_line(Tone::Muted, cluster.terms().translate("Apart from that, the nodes:"));
        }
        let need = OwnedAsk::Task(job.name.clone(), job.spec.clone());
        let shortage = Shortage::after_finding(judged, need, 1, Vec::new());
        page.table(node_causes::table(&shortage, Detail::Full).indented());
        notes.add_shortage(&shortage);
        if judged.is_unplaceable(&judged.jobs[id]) {
            page.add_line(
                Tone::Plain,
                "The nodes that are up could not take it even if they were empty, so it is not \
                 demand.",
            );
        } else {
            page.append(pool::dead_slots(judged, &job.spec.group));
        }
    } else if let Some(released) = &released {
        page = starts_if_released(released, id, &state, notes);
    }
    Explanation { page, obstacle }
}

/// A sentence such as `2 tasks waiting.` or `It is held.`
fn waiting_state(cluster: &Cluster, job: &Job) -> String {
    if job.spec.hold {
        match job.spec.arrives {
            Some(arrival) if arrival.now > cluster.now() => {
                format!("It is held until it arrives {}.", describe_time(cluster, arrival.now))
            }
            _ => "It is held.".into(),
        }
    } else if job.spec.is_workload() {
        format!("{} Pending.", counted(job.waiting(), "pod"))
    } else {
        format!("{} waiting.", counted(job.waiting(), "task"))
    }
}

/// Says where a held job would start, and adds the notes of those nodes.
fn starts_if_released(released: &Outcome, id: JobId, state: &str, notes: &mut Notes) -> Page {
    let after = &released.cluster;
    let probably = unsure::probably(&released.unsure);
    let nodes = states::job_nodes(after, id);
    let text = format!("{state} If released, it would {probably}start at once, on {nodes}.");
    let mut page = Page::of_line(unsure::tone(&released.unsure, Tone::Good), text);
    page.append(events::victims(&released.victims));
    page.append(unsure::page(&released.unsure));
    for node in after.tasks_by_node(id).into_keys() {
        notes.add_node(&after.nodes[node]);
    }
    notes.add_cluster(after);
    page
}
