//! One pool and its queue, from the first arrival to the last start.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use crate::engine::queue::{Lane, MOST_PLANNED, Queueing};
use crate::engine::units::Seconds;
use crate::engine::{CancelToken, Refusal};
use crate::plan::replay::{Entry, Size};

pub fn fits(size: Size, room: Size) -> bool {
    size.iter().zip(room).all(|(&needs, has)| needs <= has)
}

fn plus(room: Size, size: Size) -> Size {
    std::array::from_fn(|at| room[at] + size[at])
}

fn less(room: Size, size: Size) -> Size {
    std::array::from_fn(|at| room[at] - size[at])
}

struct Pool<'a> {
    entries: &'a [&'a Entry],
    now: Seconds,
    free: Size,
    starts: Vec<Seconds>,
    /// The running jobs, by when they will end and by when they are expected to.
    ends: BinaryHeap<Reverse<(Seconds, usize)>>,
    expected: BTreeSet<(Seconds, usize)>,
}

impl Pool<'_> {
    /// False if there is no room.
    fn start(&mut self, at: usize) -> bool {
        let entry = self.entries[at];
        let has_room = fits(entry.size, self.free);
        if has_room {
            (self.free, self.starts[at]) = (less(self.free, entry.size), self.now);
            self.ends.push(Reverse((self.now + entry.runs, at)));
            self.expected.insert((self.now + entry.estimate, at));
        }
        has_room
    }

    /// When a job that has no room now could start, and what would then be left over.
    fn shadow(&self, size: Size) -> (Seconds, Size) {
        let (mut start, mut free) = (self.now, self.free);
        for &(end, at) in &self.expected {
            if end > start && fits(size, free) {
                break;
            }
            (start, free) = (end, plus(free, self.entries[at].size));
        }
        (start, less(free, size))
    }

    fn backfill(&mut self, line: &mut VecDeque<usize>) {
        let (Some(&head), mut shadow) = (line.front(), None) else { return };
        line.retain(|&at| {
            let entry = self.entries[at];
            if !fits(entry.size, self.free) {
                return true;
            }
            let (start, spare) = shadow.get_or_insert_with(|| self.shadow(self.entries[head].size));
            if self.now + entry.estimate > *start {
                if !fits(entry.size, *spare) {
                    return true;
                }
                *spare = less(*spare, entry.size);
            }
            !self.start(at)
        });
    }

    fn plan_all(&mut self, line: &mut VecDeque<usize>) {
        let within = line
            .iter()
            .take(MOST_PLANNED as usize + 1)
            .rposition(|&at| fits(self.entries[at].size, self.free));
        let Some(last) = within.map(|position| line[position]) else { return };
        let rises = self.expected.iter().map(|&(end, at)| (end, self.entries[at].size.to_vec()));
        let mut lane = Lane::rising(self.now, &self.free, rises);
        line.retain(|&at| {
            let entry = self.entries[at];
            let Some(start) =
                (at <= last).then(|| lane.first_opening(entry.estimate, &entry.size)).flatten()
            else {
                return true;
            };
            lane.hold(start, start + entry.estimate, &entry.size);
            start > self.now || !self.start(at)
        });
    }

    fn pass(&mut self, line: &mut VecDeque<usize>, queueing: Queueing) {
        while line.pop_front_if(|&mut head| self.start(head)).is_some() {}
        match queueing {
            _ if self.free[0] == 0 => {}
            Queueing::Strict => {}
            Queueing::Greedy => line.retain(|&at| !self.start(at)),
            Queueing::Backfill => self.backfill(line),
            Queueing::Conservative => self.plan_all(line),
        }
    }
}

/// When each starts. Each must fit in the pool alone. At one instant all ends and arrivals happen,
/// and then one pass is made.
pub fn starts(
    entries: &[&Entry],
    size: Size,
    queueing: Queueing,
    cancel: &CancelToken,
) -> Result<Vec<Seconds>, Refusal> {
    let mut pool = Pool {
        entries,
        now: 0,
        free: size,
        starts: vec![0; entries.len()],
        ends: BinaryHeap::new(),
        expected: BTreeSet::new(),
    };
    let (mut line, mut arrived) = (VecDeque::new(), 0);
    while let Some(now) =
        [entries.get(arrived).map(|it| it.arrives), pool.ends.peek().map(|end| end.0.0)]
            .into_iter()
            .flatten()
            .min()
    {
        if cancel.is_cancelled() {
            return Err(Refusal::Cancelled);
        }
        cancel.report_progress((arrived - line.len()) as u64, entries.len() as u64);
        pool.now = now;
        while let Some(&Reverse((_, at))) = pool.ends.peek().filter(|end| end.0.0 <= now) {
            pool.ends.pop();
            pool.expected.remove(&(pool.starts[at] + entries[at].estimate, at));
            pool.free = plus(pool.free, entries[at].size);
        }
        while entries.get(arrived).is_some_and(|it| it.arrives <= now) {
            line.push_back(arrived);
            arrived += 1;
        }
        pool.pass(&mut line, queueing);
    }
    Ok(pool.starts)
}
