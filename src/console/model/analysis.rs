//! One result that is too slow to compute while drawing.
//!
//! A change that the user makes drops the result, since it would then answer another question. An
//! update from the source only makes it *older*: it stays on the screen, and any work on it goes
//! on, until a newer result is whole. So a cluster that never stops changing still gets its
//! results.

use std::time::{Duration, Instant};

use crate::console::basics::background::{Background, Updater};
use crate::console::basics::worker::Worker;
use crate::engine::Cluster;
use crate::workspace::Workspace;

/// Before a result is renewed, the processor gets a rest of this many times the last work.
const REST_PER_WORK: u32 = 25;
const LONGEST_REST: Duration = Duration::from_secs(30);

/// The data that an analysis gets a copy of. Most take only the cluster, because a copy of the
/// workspace keeps its journal locked for as long as the thread runs.
pub trait AnalysisInput: Send + 'static {
    fn copy_from(workspace: &Workspace) -> Self;
}

impl AnalysisInput for Cluster {
    fn copy_from(workspace: &Workspace) -> Self {
        workspace.cluster().clone()
    }
}

impl AnalysisInput for Workspace {
    fn copy_from(workspace: &Workspace) -> Self {
        workspace.clone()
    }
}

/// The work on one cluster, and its result so far.
struct Run<T> {
    result: Background<(), T>,
    /// The cluster that the ids in the result refer to.
    cluster: Cluster,
    started: Instant,
    /// When the first update after `cluster` came.
    older_since: Option<Instant>,
}

#[derive(Default)]
pub struct Analysis<T> {
    shown: Option<Run<T>>,
    /// The work that will replace an older result.
    renewal: Option<Run<T>>,
    /// Does every renewal. On a new thread each time, they would leave memory with one thread's
    /// allocator after another.
    renewing_worker: Option<Worker>,
    rest_until: Option<Instant>,
    is_wanted: bool,
    /// The value until there is a result.
    nothing: T,
    version: u64,
}

impl<T: Default + 'static> Analysis<T> {
    /// The result so far, which may be older than the open cluster.
    pub fn value(&self) -> &T {
        self.shown.as_ref().map_or(&self.nothing, |run| &run.result.value)
    }

    /// The cluster that the ids in the result refer to, once work has started.
    pub fn cluster(&self) -> Option<&Cluster> {
        Some(&self.shown.as_ref()?.cluster)
    }

    /// When an update first made the result older than the open cluster, if one has.
    pub fn older_since(&self) -> Option<Instant> {
        self.shown.as_ref()?.older_since
    }

    /// A counter that increases whenever the result changes.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The completed and total number of steps, while the result that is shown is incomplete.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.shown.as_ref()?.result.progress()
    }

    pub fn is_running(&self) -> bool {
        self.progress().is_some()
    }

    /// Starts `work` if the result is wanted, and is missing or due for renewal. Unfinished or
    /// older work that is no longer wanted is dropped.
    pub fn start_or_drop<I: AnalysisInput>(
        &mut self,
        is_wanted: bool,
        now: Instant,
        workspace: &Workspace,
        worker: &Worker,
        work: fn(&I, &Updater<'_, T>),
    ) {
        let start = |worker: &Worker| {
            let input = I::copy_from(workspace);
            let mut result = Background::default();
            result.start(worker, move |updater| work(&input, updater));
            let cluster = workspace.cluster().clone();
            Some(Run { result, cluster, started: Instant::now(), older_since: None })
        };
        self.is_wanted = is_wanted;
        if !is_wanted && (self.is_running() || self.older_since().is_some()) {
            self.clear();
        } else if is_wanted && self.shown.is_none() {
            self.shown = start(worker);
            self.version += 1;
        } else if self.renewal_due().is_some_and(|due| due <= now) {
            let worker = self.renewing_worker.get_or_insert_with(|| worker.with_own_thread());
            self.renewal = start(worker);
        }
    }
}

/// The operations that do not depend on the type of an analysis's result.
pub trait AnyAnalysis {
    fn clear(&mut self);
    /// Notes that an update has replaced the open cluster.
    fn mark_older(&mut self, now: Instant);
    fn end_rest(&mut self);
    /// When an older result should be renewed, unless work is under way.
    fn renewal_due(&self) -> Option<Instant>;
    /// Collects results, waiting until `wait` after their work started. Returns whether anything
    /// changed.
    fn collect(&mut self, wait: Duration) -> bool;
    /// Stops the work but keeps the result so far. Returns whether that result was incomplete.
    fn stop(&mut self) -> bool;
}

impl<T: Default + 'static> AnyAnalysis for Analysis<T> {
    fn clear(&mut self) {
        if self.shown.is_some() {
            *self = Self { version: self.version + 1, ..Self::default() };
        }
    }

    fn mark_older(&mut self, now: Instant) {
        for run in self.shown.iter_mut().chain(&mut self.renewal) {
            run.older_since.get_or_insert(now);
        }
    }

    fn end_rest(&mut self) {
        self.rest_until = None;
    }

    fn renewal_due(&self) -> Option<Instant> {
        let is_idle = !self.is_running() && self.renewal.is_none();
        let older_since = self.older_since().filter(|_| is_idle)?;
        self.is_wanted.then(|| self.rest_until.unwrap_or(older_since))
    }

    fn collect(&mut self, wait: Duration) -> bool {
        let is_renewal = self.renewal.is_some();
        let Some(run) = self.renewal.as_mut().or(self.shown.as_mut()) else { return false };
        let has_news = run.result.collect(&|_, started| started + wait);
        let has_ended = has_news && !run.result.is_running();
        if has_ended {
            let rest = (run.started.elapsed() * REST_PER_WORK).min(LONGEST_REST);
            self.rest_until = Some(Instant::now() + rest);
        }
        if has_ended && is_renewal {
            self.shown = self.renewal.take();
        }
        let has_changed = has_ended || (has_news && !is_renewal);
        self.version += u64::from(has_changed);
        has_changed
    }

    fn stop(&mut self) -> bool {
        let was_running = self.shown.as_mut().is_some_and(|run| run.result.cancel());
        if was_running {
            self.rest_until = Some(Instant::now() + LONGEST_REST);
        }
        was_running
    }
}
