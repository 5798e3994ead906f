//! Simulates the queue of one pool of resources, event by event.
//!
//! The engine's own queue places tasks on nodes, which is too slow for a log of a million jobs.
//! Here a job is only its index among the entries.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use crate::engine::model::queue::Queueing;
use crate::engine::model::units::Seconds;
use crate::engine::queue::pass::MOST_PLANNED;
use crate::engine::timeline::node::NodeTimeline;
use crate::engine::{CancelToken, Refusal};
use crate::plan::replay::log::{Entry, Size, processors};
use crate::plan::trial::check_cancelled;

pub fn fits(size: Size, room: Size) -> bool {
    size.iter().zip(room).all(|(&needs, has)| needs <= has)
}

fn plus(room: Size, size: Size) -> Size {
    std::array::from_fn(|resource| room[resource] + size[resource])
}

fn minus(room: Size, size: Size) -> Size {
    std::array::from_fn(|resource| room[resource] - size[resource])
}

/// The time at which a running job ends, or is expected to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct End {
    time: Seconds,
    job: usize,
}

/// The promise that backfill makes to the job at the head of the queue.
struct Reservation {
    /// The earliest time at which the job is expected to fit.
    start: Seconds,
    /// The resources that the job will leave over then.
    spare: Size,
}

struct Simulation<'a> {
    entries: &'a [&'a Entry],
    now: Seconds,
    free: Size,
    starts: Vec<Seconds>,
    /// When the running jobs really end. The scheduler does not know this.
    ends: BinaryHeap<Reverse<End>>,
    /// When the scheduler expects them to end.
    expected_ends: BTreeSet<End>,
}

impl Simulation<'_> {
    /// Starts the job now if there is room, and returns whether there was.
    fn try_start(&mut self, job: usize) -> bool {
        let entry = self.entries[job];
        let has_room = fits(entry.size, self.free);
        if has_room {
            self.free = minus(self.free, entry.size);
            self.starts[job] = self.now;
            self.ends.push(Reverse(End { time: self.now + entry.runs, job }));
            self.expected_ends.insert(End { time: self.now + entry.estimate, job });
        }
        has_room
    }

    fn next_end(&self) -> Option<End> {
        self.ends.peek().map(|&Reverse(end)| end)
    }

    fn finish_due_jobs(&mut self) {
        while let Some(End { time, job }) = self.next_end()
            && time <= self.now
        {
            self.ends.pop();
            self.expected_ends
                .remove(&End { time: self.starts[job] + self.entries[job].estimate, job });
            self.free = plus(self.free, self.entries[job].size);
        }
    }

    /// The reservation for a job of this size, which has no room now.
    fn reserve(&self, size: Size) -> Reservation {
        let mut start = self.now;
        let mut free = self.free;
        for &End { time, job } in &self.expected_ends {
            if time > start && fits(size, free) {
                break;
            }
            start = time;
            free = plus(free, self.entries[job].size);
        }
        Reservation { start, spare: minus(free, size) }
    }

    /// EASY backfill: a job may start out of turn if that does not delay the job at the head. It
    /// must end before the head's reservation, or fit into what the head leaves over.
    fn backfill(&mut self, queue: &mut VecDeque<usize>) {
        let Some(&head) = queue.front() else { return };
        let mut reservation = None;
        queue.retain(|&job| {
            let entry = self.entries[job];
            if !fits(entry.size, self.free) {
                return true;
            }
            let reservation =
                reservation.get_or_insert_with(|| self.reserve(self.entries[head].size));
            if self.now + entry.estimate > reservation.start {
                if !fits(entry.size, reservation.spare) {
                    return true;
                }
                reservation.spare = minus(reservation.spare, entry.size);
            }
            !self.try_start(job)
        });
    }

    /// Conservative backfill: each job in turn gets the earliest start that delays no job ahead of
    /// it, and starts if that is now.
    fn backfill_conservatively(&mut self, queue: &mut VecDeque<usize>) {
        // Nothing need be planned behind the last job that could start now.
        let mut plannable = queue.iter().take(MOST_PLANNED as usize + 1);
        let Some(&last) = plannable.rfind(|&&job| fits(self.entries[job].size, self.free)) else {
            return;
        };
        let releases =
            self.expected_ends.iter().map(|end| (end.time, self.entries[end.job].size.to_vec()));
        let mut free_over_time = NodeTimeline::with_releases(self.now, &self.free, releases);
        queue.retain(|&job| {
            let entry = self.entries[job];
            if job > last {
                return true;
            }
            let Some(start) = free_over_time.first_opening(entry.estimate, &entry.size) else {
                return true;
            };
            free_over_time.hold(start, start + entry.estimate, &entry.size);
            start > self.now || !self.try_start(job)
        });
    }

    /// Starts jobs from the head of the queue while they fit, and then the others that the policy
    /// allows.
    fn schedule(&mut self, queue: &mut VecDeque<usize>, queueing: Queueing) {
        while queue.pop_front_if(|&mut head| self.try_start(head)).is_some() {}
        if processors(self.free) == 0 {
            return;
        }
        match queueing {
            Queueing::Strict => {}
            Queueing::Greedy => queue.retain(|&job| !self.try_start(job)),
            Queueing::Backfill => self.backfill(queue),
            Queueing::Conservative => self.backfill_conservatively(queue),
        }
    }
}

/// The time at which each job starts on a pool of this size. Each job must fit the empty pool. At
/// one instant, all ends and arrivals happen before any job is started.
pub fn start_times(
    entries: &[&Entry],
    size: Size,
    queueing: Queueing,
    cancel: &CancelToken,
) -> Result<Vec<Seconds>, Refusal> {
    let mut simulation = Simulation {
        entries,
        now: 0,
        free: size,
        starts: vec![0; entries.len()],
        ends: BinaryHeap::new(),
        expected_ends: BTreeSet::new(),
    };
    let mut queue = VecDeque::new();
    let mut arrived = 0;
    loop {
        let next_arrival = entries.get(arrived).map(|entry| entry.arrives);
        let next_end = simulation.next_end().map(|end| end.time);
        let Some(now) = next_arrival.into_iter().chain(next_end).min() else {
            return Ok(simulation.starts);
        };
        check_cancelled(cancel)?;
        cancel.report_progress((arrived - queue.len()) as u64, entries.len() as u64);

        simulation.now = now;
        simulation.finish_due_jobs();
        while entries.get(arrived).is_some_and(|entry| entry.arrives <= now) {
            queue.push_back(arrived);
            arrived += 1;
        }
        simulation.schedule(&mut queue, queueing);
    }
}
