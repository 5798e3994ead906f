//! Ways to turn a refusal into success. Each was run on a copy, has no spare step, keeps every
//! budget, and touches nothing protected.

mod add_nodes;
mod budgets;
mod cost;
#[cfg(feature = "program")]
pub mod for_finding;
mod kinds;
pub(super) mod limits;
mod make_room;
mod moves;
mod smaller;
mod zones;

pub use cost::Cost;

use crate::engine::command::{DomainVerb, JobEdit, NodeVerb};
use crate::engine::diagnosis::Shortage;
use crate::engine::place::WorkId;
use crate::engine::refusal::Kind;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};

const MOST_FIXES: usize = 5;
/// A longer list of steps is no longer advice.
const MOST_STEPS: usize = 12;

/// The engine's steps that the search for one kind of fix may take. It then settles for the best
/// that it has seen work.
const WORK_FOR_A_KIND: u64 = 600_000;

/// What a fix does. Among fixes that do the same harm, this is their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Do first what the state of the thing requires.
    Prepare,
    /// Ask for these values instead.
    Smaller(Vec<Reduced>),
    Oversubscribe,
    Move {
        /// No fewer moves would do.
        bound: u64,
    },
    Idle,
    Reopen,
    /// Give work that its budget holds back more replicas or tasks, or a looser budget.
    ScaleUp,
    LoosenBudget,
    RaiseLimit,
    Preempt,
    AddNodes {
        count: u64,
        like: Option<Name>,
        /// How many zones it adds to those that there are.
        further_zones: u64,
    },
    Queue,
    /// Steps that end a finding. There is no request.
    #[cfg(feature = "program")]
    ResolveFinding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reduced {
    Replicas(u64),
    Tasks(u64),
    Index(u64),
    Memory(u64),
    Cache(u64),
    Threads(u64),
    Cores(u64),
    Gpus(u64),
    Storage(u64),
    Slots(u64),
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub remedy: Remedy,
    /// The last is the request, changed or not.
    pub commands: Vec<Command>,
    pub outcome: Outcome,
    pub cost: Cost,
}

/// A refused request, and the means to try ways around it.
struct Trial<'a> {
    cluster: &'a Cluster,
    /// As it was typed, and as the engine understood it.
    request: &'a Command,
    resolved: &'a Command,
    refusal: &'a Refusal,
    cancel: &'a CancelToken,
    /// The steps that the cancel token had counted when this search began.
    began: u64,
}

/// Steps that come before the request, and the request.
type Attempt = (Remedy, Vec<Command>, Command);

/// The first thing that found too few nodes.
fn shortage_of(refusal: &Refusal) -> Option<Shortage> {
    match refusal {
        Refusal::NoCapacity(shortage) | Refusal::TooFewPlaces { shortage, .. } => {
            Some((**shortage).clone())
        }
        Refusal::CannotDrain { losses, after, .. } => losses.shortages(after).next(),
        _ => None,
    }
}

/// The steps but one. A cordon that is only for the meantime goes with its uncordon, which never
/// goes alone.
fn without(steps: &[Command], at: usize) -> Option<Vec<Command>> {
    let mut fewer = [&steps[..at], &steps[at + 1..]].concat();
    if let Command::Node { verb, name, .. } = &steps[at] {
        if *verb == NodeVerb::Cordon {
            let uncordon = Command::node(NodeVerb::Uncordon, name);
            fewer.remove(at + fewer[at..].iter().position(|step| *step == uncordon)?);
        } else if steps[..at].contains(&Command::node(NodeVerb::Cordon, name)) {
            return None;
        }
    }
    Some(fewer)
}

impl Trial<'_> {
    fn run(&self, steps: &[Command], request: &Command) -> Result<Outcome, Refusal> {
        self.cluster.apply_all(steps.iter().chain([request]), self.cancel)
    }

    fn accepts(&self, steps: &[Command], request: &Command) -> bool {
        self.cancel.steps_spent() - self.began < WORK_FOR_A_KIND && self.run(steps, request).is_ok()
    }

    /// Whether a step acts on something protected, or stops what a budget keeps running.
    fn is_barred(&self, step: &Command) -> bool {
        let cluster = self.cluster;
        let node = |name: &Name| cluster.nodes.named(name).is_some_and(|node| node.spec.protected);
        let keeps_work =
            |name: &Name| cluster.nodes.named(name).is_some_and(|node| node.spec.keeps_its_work());
        let domain = |name: &Name| cluster.domains.named(name).map(|domain| &domain.spec);
        let stays = |id: Option<WorkId>| id.is_some_and(|id| !cluster.may_move(id));
        match &*cluster.resolve(step) {
            Command::Node { name, .. } | Command::SetNode { name, .. } => node(name),
            Command::Move { name, from, to } => {
                stays(cluster.domains.id(name).map(WorkId::Domain)) || keeps_work(from) || node(to)
            }
            Command::Job { name, edit: JobEdit::Move { from, to }, .. } => {
                stays(cluster.jobs.id(name).map(WorkId::Job)) || keeps_work(from) || node(to)
            }
            Command::Evict { node: from, .. } => keeps_work(from),
            Command::Job { name, .. } => {
                cluster.jobs.named(name).is_some_and(|job| job.spec.protected)
            }
            Command::Domain { name, verb: DomainVerb::Idle } => {
                domain(name).is_some_and(|spec| !make_room::may_idle(spec))
            }
            Command::Domain { name, .. }
            | Command::Rescale { name, .. }
            | Command::Resize { name, .. }
            | Command::Configure { name, .. } => domain(name).is_some_and(|spec| spec.protected),
            _ => false,
        }
    }

    /// Whether protected work was taken off a node, other than by a drain or a move that the user
    /// asked for.
    fn disturbs_protected(&self, steps: &[Command], outcome: &Outcome) -> bool {
        let cluster = self.cluster;
        let asked = matches!(
            self.request,
            Command::Node { verb: NodeVerb::Drain | NodeVerb::Remove, .. }
                | Command::Move { .. }
                | Command::Evict { .. }
                | Command::Configure { .. }
                | Command::Job { edit: JobEdit::Move { .. } | JobEdit::Configure(_), .. }
        );
        let by_steps = asked.then(|| cluster.apply_all(steps, self.cancel).ok()).flatten();
        let disturbed = by_steps.as_ref().unwrap_or(outcome).disturbed();
        disturbed.filter(|&id| cluster.has_work(id)).any(|id| cluster.ask(id).is_protected())
    }

    /// Drops every step that the request can do without.
    fn trim_steps(&self, mut steps: Vec<Command>, request: &Command) -> Vec<Command> {
        loop {
            let (before, mut at) = (steps.len(), 0);
            while at < steps.len() {
                match without(&steps, at).filter(|fewer| self.run(fewer, request).is_ok()) {
                    Some(fewer) => steps = fewer,
                    None => at += 1,
                }
            }
            if steps.len() == before {
                return steps;
            }
        }
    }

    /// Checks what is left of an attempt without its spare steps.
    fn finish(&self, (remedy, steps, request): Attempt) -> Option<Fix> {
        let mut steps = self.trim_steps(steps, &request);
        let mut outcome = self.cluster.apply_all(&steps, self.cancel).ok()?;
        outcome.then(outcome.cluster.judge(&request, self.cancel).ok()?);
        if steps.iter().any(|step| self.is_barred(step))
            || self.disturbs_protected(&steps, &outcome)
        {
            return None;
        }
        let (remedy, cost) = (
            add_nodes::recount(self.cluster, remedy, &steps),
            Cost::of(self.cluster, &steps, &outcome),
        );
        let evicts = steps.iter().any(|step| matches!(step, Command::Evict { .. }));
        steps.push(request);
        if evicts {
            outcome.unsure.extend(&self.cluster.doubt_order(&steps, self.cancel));
        }
        Some(Fix { remedy, commands: steps, outcome, cost })
    }

    /// Asks `next` for more steps for as long as the request finds too few nodes.
    fn step_by_step(
        &self,
        next: impl FnMut(&Cluster, &Shortage) -> Option<Vec<Command>>,
    ) -> Option<Vec<Command>> {
        self.step_by_step_up_to(MOST_STEPS, next)
    }

    fn step_by_step_up_to(
        &self,
        most: usize,
        mut next: impl FnMut(&Cluster, &Shortage) -> Option<Vec<Command>>,
    ) -> Option<Vec<Command>> {
        let (mut steps, mut cluster, mut refusal) =
            (Vec::new(), self.cluster.clone(), self.refusal.clone());
        while moves::count_moves(&steps) <= most && steps.len() <= 4 * most {
            let more = next(&cluster, &shortage_of(&refusal)?).filter(|more| !more.is_empty())?;
            cluster = cluster.apply_all(&more, self.cancel).ok()?.cluster;
            steps.extend(more);
            match cluster.apply(self.request, self.cancel) {
                Ok(_) => return Some(steps),
                Err(again) => refusal = again,
            }
        }
        None
    }

    fn before_request(&self, remedy: Remedy, steps: Option<Vec<Command>>) -> Vec<Attempt> {
        steps.map(|steps| (remedy, steps, self.request.clone())).into_iter().collect()
    }

    /// Brings back a domain that is in the wrong state for the request.
    fn prepare(&self) -> Vec<Attempt> {
        use DomainVerb::{Enable, Idle, Wake};
        let Refusal::WrongState { kind: Kind::Domain, name, .. } = self.refusal else {
            return Vec::new();
        };
        let attempt = |step| match self.request {
            Command::Domain { verb: Idle, .. } => None,
            Command::Domain { verb: Wake | Enable, .. } => {
                Some((Remedy::Prepare, Vec::new(), step))
            }
            request => Some((Remedy::Prepare, vec![step], request.clone())),
        };
        [Wake, Enable].into_iter().filter_map(|verb| attempt(Command::domain(verb, name))).collect()
    }

    fn preempt(&self) -> Vec<Attempt> {
        let mut request = self.request.clone();
        let work = match &mut request {
            Command::Create { options, .. } => &mut options.work,
            Command::Submit { options, .. } => &mut options.work,
            _ => return Vec::new(),
        };
        work.get_or_insert_default().preempt = Some(true);
        vec![(Remedy::Preempt, Vec::new(), request)]
    }

    fn queue(&self) -> Vec<Attempt> {
        let mut request = self.resolved.clone();
        let (Command::Submit { queue, .. }
        | Command::Job { queue, edit: JobEdit::Rescale(_) | JobEdit::Clone { .. }, .. }) =
            &mut request
        else {
            return Vec::new();
        };
        *queue = Some(true);
        vec![(Remedy::Queue, Vec::new(), request)]
    }
}

/// Up to five fixes, the least harmful first.
pub fn fixes(
    cluster: &Cluster,
    request: &Command,
    refusal: &Refusal,
    cancel: &CancelToken,
) -> Vec<Fix> {
    let kinds = [
        Trial::prepare,
        Trial::smaller,
        Trial::oversubscribe,
        Trial::move_work,
        Trial::idle_domains,
        Trial::reopen_nodes,
        Trial::scale_up,
        Trial::loosen_budgets,
        Trial::raise_limit,
        Trial::preempt,
        Trial::add_nodes,
        Trial::queue,
    ];
    let (mut found, resolved) = (Vec::<(usize, Fix)>::new(), &*cluster.resolve(request));
    for (kind, attempts) in kinds.iter().enumerate().take_while(|_| !cancel.is_cancelled()) {
        cancel.report_progress(kind as u64, kinds.len() as u64);
        let trial =
            Trial { cluster, request, resolved, refusal, cancel, began: cancel.steps_spent() };
        let fixes = attempts(&trial).into_iter().filter_map(|attempt| trial.finish(attempt));
        for (nth, fix) in fixes.enumerate() {
            if found.iter().all(|(_, other)| other.commands != fix.commands) {
                found.push((nth, fix));
            }
        }
    }
    // Variety first: a second fix of one kind never pushes out the first of another. The sorts are
    // stable.
    let mut found: Vec<_> = found.into_iter().enumerate().collect();
    found.sort_by_key(|(_, (nth, fix))| (*nth, fix.cost.harm()));
    found.truncate(MOST_FIXES);
    found.sort_by_key(|(order, (_, fix))| (fix.cost.harm(), *order));
    found.into_iter().map(|(_, (_, fix))| fix).collect()
}
