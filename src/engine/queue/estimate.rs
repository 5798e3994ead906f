//! Estimates the start of a job that is too far back in Slurm's queue for a pass to plan it.
//!
//! Every job ahead gets the earliest room that is left, and runs to its time limit. As on the real
//! clock, a job overtakes no other until it has moved up into the part of the queue that is
//! planned.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::engine::model::job::Job;
use crate::engine::model::queue::{Queueing, Wait};
use crate::engine::model::table::JobId;
use crate::engine::model::units::Time;
use crate::engine::queue::pass::{MOST_PLANNED, QueuePass};
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{CancelToken, Cluster, Name};

/// An estimate gives up after this many looks at a node, which take a few seconds.
const MOST_STEPS: u64 = 10_000_000;
/// Deciding on a job takes about as long as this many looks at a node.
const STEPS_PER_DECISION: u64 = 50;

struct Estimate<'a> {
    cluster: &'a Cluster,
    /// It is told of no plan, so it never forbids overtaking.
    pass: QueuePass,
    /// How many waiting jobs may be ahead of one that overtakes them.
    depth: usize,
    /// The latest `depth + 1` starts so far, with the earliest of them on top.
    latest_starts: BinaryHeap<Reverse<Time>>,
    /// The latest start so far in each partition.
    last_in_partition: BTreeMap<Option<Name>, Time>,
}

impl Estimate<'_> {
    /// The time from which few enough jobs wait ahead of this one, or none in its partition.
    fn time_of_turn(&self, job: &Job) -> Time {
        let partitions = self.cluster.partitions_for(&job.spec.group, &job.spec.on).into_iter();
        let first_in_partition =
            partitions.map(|(name, _)| self.last_in_partition.get(&name.cloned()).copied()).min();
        let moves_up = self.latest_starts.peek().filter(|_| self.latest_starts.len() > self.depth);
        moves_up.map(|&Reverse(time)| time).min(first_in_partition.flatten()).unwrap_or(0)
    }

    fn decide(&mut self, job: &Job) -> Decision {
        let turn = self.time_of_turn(job);
        if let Some(slurm) = &mut self.pass.slurm {
            slurm.not_before = turn;
        }
        self.pass.timeline.steps += STEPS_PER_DECISION;
        self.pass.decide_next_start(self.cluster, job)
    }

    fn book_later_start(&mut self, job: &Job, start: &Start) {
        if let Some(slurm) = &mut self.pass.slurm {
            slurm.book_estimate(self.cluster, &mut self.pass.timeline, job, start);
        }
        let last = self.last_in_partition.entry(start.partition.clone()).or_default();
        *last = start.at.max(*last);
        self.latest_starts.push(Reverse(start.at));
        if self.latest_starts.len() > self.depth + 1 {
            self.latest_starts.pop();
        }
    }

    /// Books each start that a job ahead still needs. `None` if the effort is used up.
    fn go_past(&mut self, job: &Job) -> Option<()> {
        // The rest of a throttled array comes at a pace that is not estimated.
        let throttle = job.spec.slurm().and_then(|slurm| slurm.throttle).unwrap_or(u64::MAX);
        for _ in 0..(job.waiting() / job.next_start_size()).min(throttle) {
            if self.pass.timeline.steps > MOST_STEPS {
                return None;
            }
            match self.decide(job) {
                Decision::Starts(start) => self.pass.record_start(self.cluster, job, &start),
                Decision::Waits(_, Some(start)) => self.book_later_start(job, &start),
                Decision::Waits(_, None) => break,
            }
        }
        Some(())
    }
}

impl QueuePass {
    /// Adds an estimated start to a decision that has none only because the queue is long. The pass
    /// must have gone past the jobs `ahead`.
    pub fn with_estimate(
        &self,
        cluster: &Cluster,
        job: &Job,
        ahead: &[JobId],
        decision: Decision,
        cancel: &CancelToken,
    ) -> Decision {
        let is_strict = self.queueing == Queueing::Strict;
        // Behind a short strict queue, running the clock is quick and exact.
        let is_long = !is_strict || ahead.len() as u64 > MOST_PLANNED;
        let wait = match decision {
            Decision::Waits(wait @ Wait::Behind(_), None)
                if is_long && self.forbids_overtaking() && job.spec.sbatch().is_some() =>
            {
                wait
            }
            other => return other,
        };
        let mut estimate = Estimate {
            cluster,
            pass: QueuePass::new(cluster, &job.spec.group, Queueing::Conservative),
            depth: if is_strict { 0 } else { MOST_PLANNED as usize },
            latest_starts: BinaryHeap::new(),
            last_in_partition: BTreeMap::new(),
        };
        estimate.pass.skip_wait_reasons(true);
        for &id in ahead {
            if cancel.is_cancelled() || estimate.go_past(&cluster.jobs[id]).is_none() {
                return Decision::Waits(wait, None);
            }
        }
        let start = match estimate.decide(job) {
            Decision::Waits(_, start) => start.map(|start| Start { is_estimate: true, ..start }),
            Decision::Starts(_) => None,
        };
        // The pass has not looked for room, so the jobs ahead may not be what holds this one up.
        let alone = cluster.slurm_pass(&job.spec.group).decide_next_start(cluster, job);
        Decision::Waits(alone.wait().cloned().unwrap_or(wait), start)
    }
}
