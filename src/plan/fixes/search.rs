//! The parts that every kind of fix uses: the refused request, and ways to try it again.

use crate::engine::model::command::NodeVerb;
use crate::engine::model::shortage::Shortage;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::plan::fixes::Remedy;
use crate::plan::fixes::spare_host::have_spare_hosts;

/// The engine steps that the search for one kind of fix may spend. It then settles for the best
/// that it has seen work.
const MAX_ENGINE_STEPS: u64 = 600_000;

/// The search for one kind of fix to a refused request.
pub(super) struct FixSearch<'a> {
    pub cluster: &'a Cluster,
    /// The request as it was typed.
    pub request: &'a Command,
    /// The request as the engine understood it, in which a command for a domain may have become
    /// one for a job.
    pub resolved: &'a Command,
    pub refusal: &'a Refusal,
    pub cancel: &'a CancelToken,
    /// The engine steps that the cancel token had counted when this search began.
    pub steps_at_start: u64,
    /// In an estate, the request's groups that can lose any one host today.
    pub groups_with_spare_host: &'a [Name],
    /// Whether [`Self::accepts`] also requires that they still can.
    pub keeps_spare_host: bool,
}

/// A proposed fix that is not verified yet.
pub(super) struct Candidate {
    pub remedy: Remedy,
    /// The commands that come before the request.
    pub steps: Vec<Command>,
    pub request: Command,
}

/// Gives the next steps against a shortage, in the cluster that the earlier steps have led to.
type NextSteps<'a> = &'a mut dyn FnMut(&Cluster, &Shortage) -> Option<Vec<Command>>;

/// The first work of a refusal that found too few nodes.
pub(super) fn shortage_of(refusal: &Refusal) -> Option<Shortage> {
    match refusal {
        Refusal::NoCapacity(shortage) | Refusal::TooFewPlaces { shortage, .. } => {
            Some((**shortage).clone())
        }
        Refusal::CannotDrain { losses, after, .. } => losses.shortages(after).next(),
        _ => None,
    }
}

/// The length of a fix. Cordons and uncordons do not count, since they mostly just steer an
/// eviction.
pub(super) fn count_steps(steps: &[Command]) -> usize {
    let is_steering = |step: &Command| {
        matches!(step, Command::Node { verb: NodeVerb::Cordon | NodeVerb::Uncordon, .. })
    };
    steps.iter().filter(|step| !is_steering(step)).count()
}

impl FixSearch<'_> {
    pub fn run(&self, steps: &[Command], request: &Command) -> Result<Outcome, Refusal> {
        self.cluster.apply_all(steps.iter().chain([request]), self.cancel)
    }

    /// Whether the engine accepts the steps and the request. Once the effort is spent, the answer
    /// is always no.
    pub fn accepts(&self, steps: &[Command], request: &Command) -> bool {
        self.cancel.steps_spent() - self.steps_at_start < MAX_ENGINE_STEPS
            && self.run(steps, request).is_ok_and(|outcome| {
                !self.keeps_spare_host
                    || have_spare_hosts(&outcome.cluster, self.groups_with_spare_host, self.cancel)
            })
    }

    /// Asks `next` for steps against one shortage after another, until the request is accepted.
    /// `None` if `next` has no steps, or there are more than `max`.
    pub fn step_by_step(&self, max: usize, next: NextSteps<'_>) -> Option<Vec<Command>> {
        let mut steps = Vec::new();
        let mut cluster = self.cluster.clone();
        let mut refusal = self.refusal.clone();
        while count_steps(&steps) <= max && steps.len() <= 4 * max {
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

    /// The one candidate that has these steps before the unchanged request, or none if there are no
    /// steps.
    pub fn before_request(&self, remedy: Remedy, steps: Option<Vec<Command>>) -> Vec<Candidate> {
        match steps {
            Some(steps) => vec![Candidate { remedy, steps, request: self.request.clone() }],
            None => Vec::new(),
        }
    }
}
