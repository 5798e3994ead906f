//! Results that are too slow to compute while drawing. Each analysis starts on a worker thread when
//! the screen needs it, and is dropped when the cluster changes.

use std::sync::Arc;
use std::time::Duration;

use crate::console::basics::background::{Background, Updater};
use crate::console::basics::worker::Worker;
use crate::console::model::checkup::Checkup;
use crate::console::model::headroom::Headroom;
use crate::console::model::questions::AnsweredQuestion;
use crate::console::model::{capabilities, checkup, headroom, projection, questions};
use crate::engine::Cluster;
use crate::plan::capabilities::Capability;
use crate::plan::compare::Comparison;
use crate::plan::fit::Fit;
use crate::plan::timeline::Occupancy;
use crate::workspace::Workspace;

/// A result for one revision of the workspace.
pub type Analysis<T> = Background<u64, T>;

/// The operations that do not depend on the type of an analysis's result.
trait AnyAnalysis {
    fn clear(&mut self);
    fn collect_within(&mut self, wait: Duration) -> bool;
    fn cancel(&mut self) -> bool;
}

impl<T: Default + 'static> AnyAnalysis for Analysis<T> {
    fn clear(&mut self) {
        Background::clear(self);
    }

    fn collect_within(&mut self, wait: Duration) -> bool {
        self.collect(&|_, started| started + wait)
    }

    fn cancel(&mut self) -> bool {
        Background::cancel(self)
    }
}

/// The data that an analysis gets a copy of. Most take only the cluster, because a copy of the
/// workspace keeps its journal locked for as long as the thread runs.
trait AnalysisInput: Send + 'static {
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

impl<T: Default + 'static> Analysis<T> {
    /// Starts `work` if the result is wanted and missing. Unfinished
    /// work that is no longer wanted is dropped.
    fn start_or_drop<I: AnalysisInput>(
        &mut self,
        is_wanted: bool,
        workspace: &Workspace,
        worker: &Worker,
        work: fn(&I, &Updater<'_, T>),
    ) {
        if !is_wanted && self.is_running() {
            self.clear();
        } else if is_wanted && self.key().is_none() {
            let input = I::copy_from(workspace);
            self.reset(workspace.revision(), T::default());
            self.start(worker, move |updater| work(&input, updater));
        }
    }
}

/// Declares [`Analyses`] and [`WantedAnalyses`] from lines of the form `name: Result = function`.
macro_rules! analyses {
    ($($name:ident: $result:ty = $work:path,)*) => {
        #[derive(Default)]
        pub struct Analyses { $(pub $name: Analysis<$result>,)* }

        /// Says for each analysis whether the screen needs it.
        pub struct WantedAnalyses { $(pub $name: bool,)* }

        impl Analyses {
            fn all(&mut self) -> Vec<&mut dyn AnyAnalysis> {
                vec![$(&mut self.$name),*]
            }

            pub fn start(
                &mut self,
                wanted: &WantedAnalyses,
                workspace: &Workspace,
                worker: &Worker,
            ) {
                $(self.$name.start_or_drop(wanted.$name, workspace, worker, $work);)*
            }

            pub fn is_running(&self) -> bool {
                $(self.$name.is_running())||*
            }
        }
    };
}

analyses! {
    checkup: Option<Arc<Checkup>> = checkup::check,
    headroom: Option<Vec<Headroom>> = headroom::count,
    headroom_with_spare_node: Vec<Fit> = headroom::count_with_spare_node,
    questions: Vec<AnsweredQuestion> = questions::answer_all,
    scenarios: Option<Comparison> = questions::compare_scenarios,
    schedule: Option<Occupancy> = projection::plan_schedule,
    capabilities: Vec<Capability> = capabilities::count,
    projection: Option<Cluster> = projection::run_one_day,
}

impl Analyses {
    pub fn clear(&mut self) {
        for analysis in self.all() {
            analysis.clear();
        }
    }

    /// Collects finished results, waiting for each analysis until `wait` after it started. Returns
    /// whether anything changed.
    pub fn collect(&mut self, wait: Duration) -> bool {
        let mut has_changed = false;
        for analysis in self.all() {
            has_changed |= analysis.collect_within(wait);
        }
        has_changed
    }

    /// Stops all work but keeps the results so far. Returns whether any work was running.
    pub fn cancel(&mut self) -> bool {
        let mut was_running = false;
        for analysis in self.all() {
            was_running |= analysis.cancel();
        }
        was_running
    }
}
