//! Chooses the jobs to preempt for a start, as Slurm's `select/cons_tres` does.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::preemption::{PreemptMode, Preemption, Victim};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Seconds;
use crate::engine::slurm::NodeChoice;
use crate::engine::slurm::preemptible::Candidate;
use crate::engine::slurm::search::NodeSearch;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::absences::Absence;
use crate::engine::timeline::start::Start;
use crate::sort::StableSort;

/// The search for one job's start, among the jobs that it may preempt.
pub(super) struct VictimSearch<'a> {
    pub config: &'a SchedulerSpec,
    pub search: &'a NodeSearch<'a>,
    /// In the order in which Slurm tries them.
    pub candidates: Vec<&'a Candidate>,
}

impl Cluster {
    /// Whether the job would have room at this moment if it could share the CPUs of running jobs.
    pub fn lacks_only_cpus(&self, job: &Job) -> bool {
        let spec = &job.spec;
        let (Some(config), Some(request)) = (self.scheduler(&spec.group), spec.sbatch()) else {
            return true;
        };
        let sharing = |job| Absence { job, from: self.now(), frees_only_cpus: true };
        let mut timeline = Timeline::new(self, &spec.group);
        timeline.suppose_absent(self, &self.jobs.ids().map(sharing).collect::<Vec<_>>());
        self.partitions_for(&spec.group, &spec.on).into_iter().any(|partition| {
            let sized = SizedRequest::new(config, spec, request, partition);
            NodeSearch::new(self, job, sized, NodeChoice::First)
                .start_now(&mut timeline, 1)
                .is_some()
        })
    }
}

impl Candidate {
    fn nodes_among(&self, nodes: &BTreeSet<NodeId>) -> usize {
        self.nodes.iter().filter(|node| nodes.contains(node)).count()
    }

    fn victim(&self) -> Victim {
        Victim { job: self.job, mode: self.mode }
    }
}

impl VictimSearch<'_> {
    fn suppose_absent(&self, timeline: &mut Timeline, jobs: &[&Candidate]) {
        let absences: Vec<_> = jobs.iter().map(|job| job.absence()).collect();
        timeline.suppose_absent(self.search.cluster, &absences);
    }

    /// Makes the timeline show the room that the job would have if it preempted all that it may.
    pub fn suppose_all_absent(&self, timeline: &mut Timeline) {
        self.suppose_absent(timeline, &self.candidates);
    }

    /// A start now for `length` seconds, which preempts only if it must. If there is none, the
    /// timeline is left without all the candidates, ready for the search for a later start.
    pub fn start_now(&self, timeline: &mut Timeline, length: Seconds) -> Option<Start> {
        self.suppose_all_absent(timeline);
        let without_all = self.search.start_now(timeline, length)?;
        if self.candidates.is_empty() {
            return Some(without_all);
        }
        let now = self.search.cluster.now();
        let mut order = self.candidates.clone();
        order.retain(|candidate| candidate.from <= now);

        // Slurm removes candidates in order until the job fits. It then moves the ones that helped
        // to the front and tries again, so as to preempt fewer.
        let mut reorders = 0;
        loop {
            let (count, mut start) = self.shortest_prefix(timeline, &order, length)?;
            let nodes = BTreeSet::from_iter(start.nodes.iter().copied());
            if count <= 1 || reorders > self.config.preempt_reorders {
                order.truncate(count);
                order.retain(|candidate| candidate.nodes_among(&nodes) > 0);
                start.preemption.victims = order.iter().map(|job| job.victim()).collect();
                start.preemption.grace = order.iter().map(|job| job.grace).max().unwrap_or(0);
                return Some(start);
            }
            order[..count].rotate_right(1);
            if !self.config.preempt_in_order {
                order[1..count].stable_sort_by_key(|job| Reverse(job.nodes_among(&nodes)));
            }
            reorders += 1;
        }
    }

    /// The fewest jobs from the front of `order` without which the job starts, and that start.
    fn shortest_prefix(
        &self,
        timeline: &mut Timeline,
        order: &[&Candidate],
        length: Seconds,
    ) -> Option<(usize, Start)> {
        let mut found = None;
        let mut untried = 0..order.len() + 1;
        // Most jobs that start need no victim, so that is tried first.
        let mut count = 0;
        while !untried.is_empty() {
            self.suppose_absent(timeline, &order[..count]);
            match self.search.start_now(timeline, length) {
                Some(start) => {
                    found = Some((count, start));
                    untried.end = count;
                }
                None => untried.start = count + 1,
            }
            count = untried.start.midpoint(untried.end);
        }
        found
    }

    /// Whether Slurm might preempt other jobs than those of a start now. Its backfill scheduler may
    /// take any node that would have room, and which jobs are suspended depends on their cores.
    pub fn has_other_choices(&self, without_plans: &mut Timeline, start: &Start) -> bool {
        self.suppose_all_absent(without_plans);
        let nodes = BTreeSet::from_iter(start.nodes.iter().copied());
        let victims = &start.preemption.victims;
        let suspends = victims.iter().any(|victim| victim.mode == PreemptMode::Suspend);
        let on_nodes = self.candidates.iter().filter(|job| job.nodes_among(&nodes) > 0).count();
        (suspends && on_nodes > victims.len())
            || self.search.has_room_outside(without_plans, &nodes)
    }

    /// The jobs that a later start would preempt, if they all run to their time limits. The start
    /// must have been found on this timeline, without all the candidates.
    pub fn preemption_for_later(&self, timeline: &mut Timeline, start: &Start) -> Preemption {
        let search = self.search;
        let needed =
            timeline.absences_needed_for(search.cluster, start, &search.sized.spec.reservation);
        let victims = self.candidates.iter().filter(|candidate| needed.contains(&candidate.job));
        Preemption {
            victims: victims.map(|candidate| candidate.victim()).collect(),
            has_other_choices: !needed.is_empty(),
            grace: 0,
        }
    }
}
