//! Small changes with which a job that waits, or is rejected, starts now. Each is tried.

use crate::engine::caveats::Unsure;
use crate::engine::slurm::{GPU, Memory, Request, is_gpu};
use crate::engine::units::{GIB, MIB};
use crate::engine::{Command, Name};
use crate::plan::fixes::limits::raise_for;
use crate::plan::sbatch::{Prediction, Submission, Trials};
use crate::plan::search::largest;

const MOST_TWEAKS: usize = 5;
/// So many other partitions, and so many other accounts, are tried.
const MOST_OTHERS: usize = 8;

#[derive(Clone, Debug)]
pub struct Alternative {
    /// What an administrator does first, if the request stays as it is.
    pub command: Option<Command>,
    pub request: Request,
    pub unsure: Unsure,
}

/// A figure of the request, in its units, and the request with another.
type Dial<'a> = (Option<u64>, Box<dyn Fn(u64) -> Request + 'a>);

fn dials<'a>(request: &'a Request, time: Option<u64>) -> Vec<Dial<'a>> {
    let same = || request.clone();
    let (bytes, per): (_, fn(u64) -> Memory) = match request.memory {
        Some(Memory::PerNode(bytes)) => (bytes, Memory::PerNode),
        Some(Memory::PerCpu(bytes)) => (bytes, Memory::PerCpu),
        Some(Memory::PerGpu(bytes)) => (bytes, Memory::PerGpu),
        None => (0, Memory::PerNode),
    };
    let unit = if bytes >= 4 * GIB { GIB } else { 100 * MIB };
    let with_gres = move |count: u64| {
        request.gres.iter().map(|(name, had)| (name.clone(), count.min(*had))).collect()
    };
    vec![
        (
            time.map(|time| time.div_ceil(60)),
            Box::new(move |minutes| Request { time: Some(60 * minutes), ..same() }),
        ),
        (
            request.nodes.map(|it| it.0),
            Box::new(move |nodes| Request { nodes: Some((nodes, nodes)), ..same() }),
        ),
        (
            request.gres.iter().map(|it| it.1).max(),
            Box::new(move |count| Request { gres: with_gres(count), ..same() }),
        ),
        (
            request.cpus_per_task,
            Box::new(move |cpus| Request { cpus_per_task: Some(cpus), ..same() }),
        ),
        (request.tasks, Box::new(move |tasks| Request { tasks: Some(tasks), ..same() })),
        (
            request.tasks_per_node,
            Box::new(move |tasks| Request { tasks_per_node: Some(tasks), ..same() }),
        ),
        (
            Some(bytes.div_ceil(unit)),
            Box::new(move |units| Request { memory: Some(per(units * unit)), ..same() }),
        ),
    ]
}

/// The same work, with one wish given up or in another place.
fn others(trials: &Trials<'_>, request: &Request) -> Vec<Request> {
    let (cluster, same) = (trials.cluster, || request.clone());
    let any_type = |(name, count): &(Name, u64)| {
        (if is_gpu(name) { GPU.into() } else { name.clone() }, *count)
    };
    let partitions = cluster
        .catalog
        .partitions
        .keys()
        .take(MOST_OTHERS)
        .map(|name| Request { partitions: vec![name.clone()], ..same() });
    let associations =
        trials.user.iter().flat_map(|user| cluster.consumers_called(user)).take(MOST_OTHERS);
    let accounts = associations
        .filter_map(|id| cluster.consumers[id].parent)
        .map(|id| Request { account: Some(cluster.consumers[id].label().into()), ..same() });
    let looser = [
        Request { gres: request.gres.iter().map(any_type).collect(), ..same() },
        Request { other_memory: None, ..same() },
        Request { constraint: None, ..same() },
        Request { exclusive: false, ..same() },
        Request { required: Vec::new(), ..same() },
        Request { qos: None, ..same() },
        Request { reservation: None, ..same() },
        Request { threads_per_core: None, ..same() },
    ];
    looser.into_iter().chain(partitions).chain(accounts).filter(|other| other != request).collect()
}

/// `None` unless it starts now.
fn tried(
    trials: &mut Trials<'_>,
    request: Request,
    command: Option<Command>,
) -> Option<Alternative> {
    let (job, ahead) = trials.starting_now(&request)?;
    let (fate, mut unsure) =
        (trials.fate(&job, &ahead), crate::plan::sbatch::caveats::of_request(trials, &request));
    unsure.extend(&crate::plan::sbatch::caveats::of_outcome(trials, &job, &ahead, &fate));
    Some(Alternative { command, request, unsure })
}

pub(super) fn find(
    trials: &mut Trials<'_>,
    submission: &Submission,
    ruling: &Prediction,
) -> Vec<Alternative> {
    let (request, mut all) = (&submission.request, Vec::new());
    let time = request.time.or(ruling.job.as_ref().and_then(|job| job.spec.duration));
    for (figure, with) in dials(request, time) {
        let most = figure.filter(|&figure| figure > 1).and_then(|figure| {
            largest(1, figure - 1, |less| {
                !trials.cancel.is_cancelled() && trials.starting_now(&with(less)).is_some()
            })
        });
        all.extend(most.and_then(|most| tried(trials, with(most), None)));
    }
    for other in others(trials, request) {
        if all.len() < MOST_TWEAKS && !trials.cancel.is_cancelled() {
            all.extend(tried(trials, other, None));
        }
    }
    all.truncate(MOST_TWEAKS);
    if let Some(command) = ruling.obstacle.as_ref().and_then(|wait| raise_for(trials.cluster, wait))
        && let Ok(raised) = trials.cluster.apply(&command, trials.cancel)
        && let Ok(mut trials) = Trials::new(&raised.cluster, trials.user.clone(), trials.cancel)
    {
        all.extend(tried(&mut trials, request.clone(), Some(command)));
    }
    all
}
