//! Runs the cluster's simulated time forward in ticks of real time, and formats how long ago
//! something happened.

use std::time::{Duration, Instant, SystemTime};

use crate::console::app::requests::Queued;
use crate::engine::model::units::{DAY, Seconds};
use crate::language::quantity::write_duration;

const TICK_INTERVAL: Duration = Duration::from_millis(250);
/// The simulated seconds in one tick, at each speed.
const SPEEDS: [Seconds; 7] = [1, 5, 15, 75, 225, 900, 5400];
const DEFAULT_SPEED: usize = 2;

pub struct SimulationClock {
    /// When the next tick is due, or `None` while the clock is paused.
    pub next_tick: Option<Instant>,
    /// The clock has ticked since it was last started. All ticks of one run make one undo step.
    has_ticked: bool,
    /// An index into [`SPEEDS`].
    speed: usize,
}

impl Default for SimulationClock {
    fn default() -> Self {
        Self { next_tick: None, has_ticked: false, speed: DEFAULT_SPEED }
    }
}

impl SimulationClock {
    pub fn is_running(&self) -> bool {
        self.next_tick.is_some()
    }

    pub fn has_default_speed(&self) -> bool {
        self.speed == DEFAULT_SPEED
    }

    /// The simulated seconds that pass in one real second.
    pub fn pace(&self) -> Seconds {
        SPEEDS[self.speed] * 1000 / TICK_INTERVAL.as_millis() as u64
    }

    pub fn pause(&mut self) {
        self.next_tick = None;
    }

    pub fn toggle(&mut self) {
        self.next_tick = if self.is_running() { None } else { Some(Instant::now()) };
        self.has_ticked = false;
    }

    pub fn slow_down(&mut self) {
        self.speed = self.speed.saturating_sub(1);
    }

    pub fn speed_up(&mut self) {
        self.speed = (self.speed + 1).min(SPEEDS.len() - 1);
    }

    /// If a tick is due at `now`, schedules the next one and returns true.
    pub(super) fn take_due_tick(&mut self, now: Instant) -> bool {
        let is_due = self.next_tick.is_some_and(|due| due <= now);
        if is_due {
            self.next_tick = Some(now + TICK_INTERVAL);
        }
        is_due
    }

    /// The work of one tick, for the queue.
    pub(super) fn tick(&mut self) -> Queued {
        let continues = std::mem::replace(&mut self.has_ticked, true);
        Queued::Tick { seconds: SPEEDS[self.speed], continues }
    }
}

/// The real time since `then` for a line that is redrawn each second, as in `12s ago` or `5m ago`.
pub fn seconds_ago(then: SystemTime) -> String {
    match then.elapsed().unwrap_or_default().as_secs() {
        seconds @ 0..60 => format!("{seconds}s ago"),
        _ => time_ago(then),
    }
}

/// The real time since `then`, as in `<1m ago`, `5m ago` or `2d ago`.
pub fn time_ago(then: SystemTime) -> String {
    let seconds = then.elapsed().unwrap_or_default().as_secs();
    match [DAY, 3600, 60].into_iter().find(|&unit| seconds >= unit) {
        Some(unit) => format!("{} ago", write_duration(seconds / unit * unit)),
        None => "<1m ago".into(),
    }
}
