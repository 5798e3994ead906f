//! The jobs that wait, in lines of equal asks. If the head of a line cannot start, nobody behind it can, so a pass
//! reads only the heads: a backlog costs as much as it has kinds of job, however long it is.

mod dispatch;

use std::cmp::Reverse;
use std::sync::Arc;

use imbl::OrdSet;

use super::change::Change;
use super::jobs::{Class, Job};
use super::table::{ConsumerId, Id, JobId};
use super::{Cluster, Name};

/// Higher priority first, and then file order.
type Turn = (Reverse<i64>, JobId);
/// Each consumer has its own order, and so have the jobs without one.
type Head = (Option<ConsumerId>, Turn);

fn first_turn() -> Turn {
    (Reverse(i64::MAX), JobId::from_position(0))
}

/// All that decides whether a job's next task can start.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    consumer: Option<ConsumerId>,
    class: Class,
    /// Only if a limit applies, or every user would have lines of their own.
    user: Option<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    waiting: OrdSet<(Arc<Line>, Turn)>,
    heads: OrdSet<Head>,
}

impl Queue {
    fn head_of(&self, line: &Arc<Line>) -> Option<Turn> {
        let first = self.waiting.get_next(&(line.clone(), first_turn()))?;
        (first.0 == *line).then_some(first.1)
    }

    fn edit(&mut self, line: &Arc<Line>, edit: impl FnOnce(&mut OrdSet<(Arc<Line>, Turn)>)) {
        let was = self.head_of(line);
        edit(&mut self.waiting);
        let is = self.head_of(line);
        if was != is {
            if let Some(turn) = was {
                self.heads.remove(&(line.consumer, turn));
            }
            self.heads.extend(is.map(|turn| (line.consumer, turn)));
        }
    }

    /// The head of a line that comes at or after `from`, for the same consumer.
    fn next(&self, from: Head) -> Option<Head> {
        self.heads.get_next(&from).copied().filter(|head| head.0 == from.0)
    }

    pub fn has_jobs_of(&self, consumer: ConsumerId) -> bool {
        self.next((Some(consumer), first_turn())).is_some()
    }
}

impl Cluster {
    fn line(&self, job: &Job) -> Line {
        let user = job.spec.user.clone().filter(|_| self.settings.user_limit(job.spec.kind).is_some());
        Line { consumer: job.consumer, class: Class::of(&job.spec), user }
    }
}

impl Change<'_> {
    /// Must come before a change to any key that decides the job's line or turn.
    pub(super) fn dequeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if let Some(line) = job.line.clone() {
            let member = (line.clone(), (Reverse(job.spec.priority), id));
            self.cluster.queue.edit(&line, |waiting| drop(waiting.remove(&member)));
            self.cluster.jobs.edit(id).line = None;
            self.review_consumer(line.consumer);
        }
    }

    /// Puts a job in the queue or takes it out, as its tasks now require.
    pub(super) fn requeue(&mut self, id: JobId) {
        let job = &self.cluster.jobs[id];
        if job.waiting() == 0 || job.spec.hold {
            self.dequeue(id);
        } else if job.line.is_none() {
            let (line, turn) = (Arc::new(self.cluster.line(job)), (Reverse(job.spec.priority), id));
            self.cluster.queue.edit(&line, |waiting| drop(waiting.insert((line.clone(), turn))));
            self.review_consumer(line.consumer);
            self.cluster.jobs.edit(id).line = Some(line);
        }
    }

    /// Sorts all waiting jobs into lines afresh.
    pub(super) fn requeue_all(&mut self) {
        for &(_, (_, id)) in &self.cluster.queue.waiting.clone() {
            self.dequeue(id);
            self.requeue(id);
        }
    }
}
