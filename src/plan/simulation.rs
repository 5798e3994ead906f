//! Runs the clock on a copy of a cluster, from one event to the next, with nothing more submitted.
//! `when` and the timeline use this.

use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::{CancelToken, Cluster, Command, Refusal};

/// Timers and time windows can go on for ever, so a simulation takes no more steps than this.
const MAX_STEPS: u64 = 20_000;
/// Under Slurm each step plans the whole queue, so steps × pending jobs × nodes is limited too.
const MAX_PLANNING_WORK: u64 = 20_000_000;
/// A simulation with fewer steps than this would seldom reach a job's start.
const MIN_USEFUL_STEPS: u64 = 20;

fn affordable_steps(cluster: &Cluster) -> u64 {
    let work_per_step = (cluster.pending_jobs() * cluster.nodes.len() as u64).max(1);
    (MAX_PLANNING_WORK / work_per_step).clamp(1, MAX_STEPS)
}

/// Whether the queue is so long that a simulation is not worth starting.
pub fn is_too_large_to_simulate(cluster: &Cluster) -> bool {
    affordable_steps(cluster) < MIN_USEFUL_STEPS
}

pub struct Simulation<'a> {
    /// The cluster at the time that has been reached.
    pub cluster: Cluster,
    /// The caveats of the steps so far.
    pub unsure: Unsure,
    end: Time,
    steps_left: u64,
    cancel: &'a CancelToken,
}

impl<'a> Simulation<'a> {
    /// A simulation that looks up to `span` ahead.
    pub fn new(cluster: &Cluster, span: Seconds, cancel: &'a CancelToken) -> Self {
        Self {
            cluster: cluster.for_forecast(cancel),
            unsure: Unsure::default(),
            end: cluster.now() + span,
            steps_left: affordable_steps(cluster),
            cancel,
        }
    }

    /// Advances to the next event. Returns false if there is none, or the simulation has gone as
    /// far as it may.
    pub fn step(&mut self) -> Result<bool, Refusal> {
        let Some(time) = self.cluster.next_event() else { return Ok(false) };
        if time > self.end || self.steps_left == 0 {
            return Ok(false);
        }
        let outcome =
            self.cluster.apply(&Command::Advance(time - self.cluster.now()), self.cancel)?;
        self.cluster = outcome.cluster;
        self.unsure.extend(&outcome.unsure);
        self.steps_left -= 1;
        Ok(true)
    }

    /// Advances until the condition holds, and returns that time. `None` if the simulation ends
    /// first.
    pub fn run_until(
        &mut self,
        condition: &dyn Fn(&Cluster) -> bool,
    ) -> Result<Option<Time>, Refusal> {
        while !condition(&self.cluster) {
            if !self.step()? {
                return Ok(None);
            }
        }
        Ok(Some(self.cluster.now()))
    }
}
