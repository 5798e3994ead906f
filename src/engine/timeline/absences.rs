//! Takes running jobs off a timeline, to find out what preempting them would make room for.

use std::collections::BTreeMap;
use std::mem::take;

use crate::engine::model::job::Task;
use crate::engine::model::ledger::{Delta, Resource};
use crate::engine::model::table::JobId;
use crate::engine::model::units::Time;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::build::task_hold;
use crate::engine::timeline::figures::{THREADS, allocation_figures};
use crate::engine::timeline::start::Start;
use crate::engine::{Cluster, Name};

/// A running job that gives up its room before it ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Absence {
    pub job: JobId,
    pub from: Time,
    /// A suspended job gives up nothing else.
    pub frees_only_cpus: bool,
}

impl Absence {
    fn tasks(self, cluster: &Cluster) -> impl Iterator<Item = Task> {
        cluster.tasks_of_job(self.job).map(|task| cluster.tasks[&task])
    }

    /// When a task would have ended, and the resources that it frees for the jobs in `viewer`.
    fn freed(self, cluster: &Cluster, task: Task, viewer: Option<&Name>) -> (Time, Vec<u64>) {
        let (end, mut freed) = task_hold(cluster, task, viewer);
        for (position, amount) in freed.iter_mut().enumerate() {
            if self.frees_only_cpus && ![THREADS, Resource::Slots as usize].contains(&position) {
                *amount = 0;
            }
        }
        (end, freed)
    }
}

impl Timeline {
    /// Shows the room that there would be without these jobs, and with all others. The jobs stay
    /// off until the next call, since jobs that follow each other in a queue mostly have the same
    /// possible victims.
    pub fn suppose_absent(&mut self, cluster: &Cluster, absences: &[Absence]) {
        if self.absences == absences {
            return;
        }
        for absence in take(&mut self.absences) {
            self.count_running_job(cluster, absence, Delta::Add);
        }
        for &absence in absences {
            self.count_running_job(cluster, absence, Delta::Remove);
        }
        self.absences = absences.to_vec();
    }

    /// Frees a victim's room for the rest of the pass. The cluster must still have its tasks.
    pub fn preempt(&mut self, cluster: &Cluster, victim: Absence) {
        self.suppose_absent(cluster, &[]);
        self.count_running_job(cluster, victim, Delta::Remove);
    }

    fn count_running_job(&mut self, cluster: &Cluster, absence: Absence, delta: Delta) {
        for task in absence.tasks(cluster) {
            self.note_changed_node(task.node);
            let reservations = cluster.reservations_on(&cluster.nodes[task.node]);
            for viewer in reservations.map(|(name, _)| Some(name.clone())).chain([None]) {
                let (end, freed) = absence.freed(cluster, task, viewer.as_ref());
                let timeline = self.of_node(cluster, task.node, &viewer);
                match delta {
                    Delta::Add => timeline.hold(absence.from, end, &freed),
                    Delta::Remove => timeline.release(absence.from, end, &freed),
                }
            }
        }
    }

    /// The absent jobs that must really leave for a later start of a job in `reservation`. The
    /// last ones are the first to be spared.
    pub fn absences_needed_for(
        &mut self,
        cluster: &Cluster,
        start: &Start,
        reservation: &Option<Name>,
    ) -> Vec<JobId> {
        let mut spare = BTreeMap::new();
        for (&id, allocation) in start.nodes.iter().zip(&start.allocations) {
            let mut free =
                self.of_node(cluster, id, reservation).free_throughout(start.at, start.at + 1);
            subtract(&mut free, &allocation_figures(allocation, &cluster.nodes[id]));
            spare.insert(id, free);
        }
        let mut needed = Vec::new();
        for absence in self.absences.iter().rev().filter(|absence| absence.from <= start.at) {
            let mut left = Vec::new();
            let mut is_in_the_way = false;
            for task in absence.tasks(cluster) {
                let Some(mut free) = spare.get(&task.node).cloned() else { continue };
                let (end, freed) = absence.freed(cluster, task, reservation.as_ref());
                if end > start.at {
                    subtract(&mut free, &freed);
                    is_in_the_way |=
                        free.iter().zip(&freed).any(|(&free, &held)| held > 0 && free < 0);
                    left.push((task.node, free));
                }
            }
            if is_in_the_way {
                needed.push(absence.job);
            } else {
                spare.extend(left);
            }
        }
        needed
    }
}

fn subtract(free: &mut [i64], amounts: &[u64]) {
    for (free, &amount) in free.iter_mut().zip(amounts) {
        *free = free.saturating_sub_unsigned(amount);
    }
}
