//! Decides whether a job with an `sbatch` request starts now. If it does not, this finds when it
//! could start and why it waits.

use crate::engine::model::job::Job;
use crate::engine::model::queue::Wait;
use crate::engine::model::slurm::policy::PartitionSpec;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::slurm::search::NodeSearch;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::victims::VictimSearch;
use crate::engine::slurm::{NodeChoice, SlurmScheduler, allocations_of};
use crate::engine::timeline::Timeline;
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{Cluster, Name};

impl SlurmScheduler {
    /// The decision in whichever of the job's partitions gives the earliest start. Once the pass
    /// `is_blocked`, no job may overtake one that waits for the same nodes.
    pub fn decide(
        &mut self,
        cluster: &Cluster,
        timeline: &mut Timeline,
        job: &Job,
        request: &SbatchRequest,
        is_blocked: bool,
    ) -> Decision {
        let config = self.config.clone();
        let decide_in = |partition| {
            let sized = SizedRequest::new(&config, &job.spec, request, partition);
            self.decide_in_partition(cluster, timeline, job, sized, is_blocked)
                .unwrap_or_else(|reason| Decision::Waits(reason.into(), None))
        };
        let decisions =
            cluster.partitions_for(&job.spec.group, &job.spec.on).into_iter().map(decide_in);
        decisions
            .min_by_key(|decision| decision.start().map_or(Time::MAX, |start| start.at))
            .unwrap_or(Decision::Waits(Wait::Busy, None))
    }

    /// An error is a reason to wait that has nothing to do with free nodes.
    fn decide_in_partition(
        &mut self,
        cluster: &Cluster,
        timeline: &mut Timeline,
        job: &Job,
        sized: SizedRequest<'_>,
        is_blocked: bool,
    ) -> Result<Decision, SlurmReason> {
        let spec = sized.spec;
        let partition = sized.partition();
        self.check_eligible(cluster, spec, partition, sized.size())?;
        sized.check_max_memory(cluster)?;
        self.check_tres(cluster, spec, partition, &Tres::requested(&sized))?;
        if is_blocked && let Some(first) = self.first_waiting.get(&sized.partition_name.cloned()) {
            return Ok(Decision::Waits(Wait::Behind(first.clone()), None));
        }

        let length = self.length_to_plan(cluster, &sized);
        let mut search = NodeSearch::new(cluster, job, sized, self.choice);
        search.not_before = self.not_before.max(cluster.now());
        let (now, later) = self.find_start(&search, job, timeline, length);
        // The allocation can be larger than the request, so the limits are tested again.
        if let Some(start) = now.as_ref().or(later.as_ref()) {
            let tres = Tres::selected(&search.sized, allocations_of(cluster, job, start));
            self.check_tres(cluster, spec, partition, &tres)?;
            cluster.check_minimums(spec, partition, &tres)?;
        }

        let Some(start) = now else {
            let wait = if self.skips_wait_reasons {
                Wait::Busy
            } else {
                match self.explain_wait(&search, length, later.is_some()) {
                    Wait::Busy => self.explain_unusable_room(job, &search),
                    other => other,
                }
            };
            return Ok(Decision::Waits(wait, later));
        };
        if is_blocked && let Some(first) = self.first_waiting_for(cluster, &start.nodes) {
            return Ok(Decision::Waits(Wait::Behind(first.clone()), None));
        }
        if start.preemption.grace > 0 {
            let at = start.at + start.preemption.grace;
            return Ok(Decision::Waits(SlurmReason::Grace.into(), Some(Start { at, ..start })));
        }
        Ok(Decision::Starts(start))
    }

    /// The job's start now, or else its later start. Either may preempt.
    fn find_start(
        &mut self,
        search: &NodeSearch<'_>,
        job: &Job,
        timeline: &mut Timeline,
        length: Seconds,
    ) -> (Option<Start>, Option<Start>) {
        let cluster = search.cluster;
        let explains = !self.skips_wait_reasons;
        let mut candidates =
            self.preemptible.by(cluster, &self.config, job, search.sized.partition());
        // Slurm's plans, which the jobs behind must respect, do not foresee that an exemption ends.
        candidates.retain(|candidate| explains || candidate.from <= cluster.now());
        let victims = VictimSearch { config: &self.config, search, candidates };

        if let Some(mut start) = victims.start_now(timeline, length + 1 + self.margin) {
            start.preemption.has_other_choices = explains
                && !start.preemption.victims.is_empty()
                && victims.has_other_choices(&mut self.without_plans, &start);
            return (Some(start), None);
        }
        let mut later = self.find_later_start(search, timeline, length);
        if explains {
            // The jobs that it could preempt are not why it waits.
            victims.suppose_all_absent(&mut self.without_plans);
            if let Some(start) = &mut later {
                start.preemption = victims.preemption_for_later(timeline, start);
            }
        }
        (None, later)
    }

    /// For how long the job needs room. A job may ask for more time than its reservation has left,
    /// and then ends with the reservation.
    fn length_to_plan(&self, cluster: &Cluster, sized: &SizedRequest<'_>) -> Seconds {
        let length = sized.planned_length();
        let reservation =
            sized.spec.reservation.as_ref().and_then(|name| cluster.catalog.reservations.get(name));
        let Some(reservation) = reservation else { return length };
        let earliest_start = reservation.from.now.max(cluster.now());
        let time_left = reservation.end().saturating_sub(earliest_start + 1 + self.margin);
        length.min(time_left.max(1))
    }

    fn find_later_start(
        &self,
        search: &NodeSearch<'_>,
        timeline: &mut Timeline,
        length: Seconds,
    ) -> Option<Start> {
        if self.choice == NodeChoice::Recorded
            && let Some(start) = search.recorded_start()
        {
            return Some(start);
        }
        search.start_later(timeline, length, self.config.resolution.saturating_sub(1))
    }

    /// The first waiting job of a partition that has any of these nodes.
    fn first_waiting_for(&self, cluster: &Cluster, nodes: &[NodeId]) -> Option<&Name> {
        let has_any_node = |partition: &Name| {
            nodes.iter().any(|&id| cluster.nodes[id].spec.tags.contains(partition))
        };
        let (_, job) = self
            .first_waiting
            .iter()
            .find(|(partition, _)| partition.as_ref().is_none_or(has_any_node))?;
        Some(job)
    }

    /// Why a job that cannot start now waits. The search is repeated without the planned starts:
    /// first for a moment, and then for the job's whole length.
    fn explain_wait(
        &mut self,
        search: &NodeSearch<'_>,
        length: Seconds,
        can_start_later: bool,
    ) -> Wait {
        let Some(for_a_moment) = search.start_now(&mut self.without_plans, 1) else {
            return self.explain_lack_of_room(search, length, can_start_later);
        };
        let Some(start) = search.start_now(&mut self.without_plans, length) else {
            let end = search.cluster.now() + length;
            return first_other_reservation(search, &for_a_moment.nodes, end)
                .map_or(Wait::Busy, Wait::Reserved);
        };
        // The job would fit, so it waits only because it would delay a job that is ahead of it.
        let plans = start.nodes.iter().filter_map(|id| self.planned_starts.get(id)).flatten();
        let ahead = plans.min().map(|(_, job)| job).or(self.first_waiting.values().next());
        ahead.cloned().map_or(Wait::Busy, Wait::Behind)
    }

    /// The rule that keeps a job from room that is free at this moment. It is `Busy` if too little
    /// is free anyway.
    fn explain_unusable_room(&mut self, job: &Job, search: &NodeSearch<'_>) -> Wait {
        let NodeSearch { cluster, sized, .. } = search;
        if search.start_now(&mut self.without_plans, 1).is_some() {
            return Wait::Busy;
        }
        let anywhere = PartitionSpec { spans_islands: true, ..sized.partition_spec.clone() };
        for (partition, wait) in
            [(sized.partition_spec, Wait::OtherUsers), (&anywhere, Wait::Islands)]
        {
            if wait == Wait::Islands && !sized.keeps_to_islands(cluster) {
                continue;
            }
            let relaxed = SizedRequest::new(
                &self.config,
                sized.spec,
                sized.request,
                (sized.partition_name, partition),
            );
            let mut relaxed = NodeSearch::new(cluster, job, relaxed, self.choice);
            if wait == Wait::OtherUsers {
                relaxed.tenant = None;
            }
            if relaxed.start_now(&mut self.without_plans, 1).is_some() {
                return wait;
            }
        }
        Wait::Busy
    }

    /// Why the job's nodes have no room for it at this moment.
    fn explain_lack_of_room(
        &mut self,
        search: &NodeSearch<'_>,
        length: Seconds,
        can_start_later: bool,
    ) -> Wait {
        let cluster = search.cluster;
        let now = cluster.now();
        if let Some(own) = &search.sized.spec.reservation
            && cluster
                .catalog
                .reservations
                .get(own)
                .is_none_or(|reservation| reservation.from.now > now)
        {
            return Wait::Outside(own.clone());
        }
        // A reservation is the reason only if every node that the job may use is reserved.
        let mut reservations =
            search.usable_nodes().map(|(id, _)| first_other_reservation(search, &[id], now + 1));
        if let Some(Some(first)) = reservations.next()
            && reservations.all(|name| name.is_some())
        {
            return Wait::Reserved(first);
        }
        let never_fits = !can_start_later
            && !search.depends_on_neighbours()
            && search.start_later(&mut self.without_plans, length, 0).is_none();
        if never_fits && cluster.is_beyond_one_gpu(&self.config, &search.sized) {
            return SlurmReason::BeyondOneGpu.into();
        }
        if never_fits { SlurmReason::Unavailable.into() } else { Wait::Busy }
    }
}

/// The earliest reservation on these nodes that begins before `until`, other than the job's own.
fn first_other_reservation(search: &NodeSearch<'_>, nodes: &[NodeId], until: Time) -> Option<Name> {
    let cluster = search.cluster;
    let own = search.sized.spec.reservation.as_ref();
    nodes
        .iter()
        .flat_map(|&id| cluster.reservations_on(&cluster.nodes[id]))
        .filter(|&(name, reservation)| reservation.from.now < until && Some(name) != own)
        .min_by_key(|(_, reservation)| reservation.from.now)
        .map(|(name, _)| name.clone())
}
