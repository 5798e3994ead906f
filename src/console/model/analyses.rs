//! The list of analyses. Each starts on a worker thread when the screen needs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::basics::worker::Worker;
use crate::console::model::analysis::{Analysis, AnyAnalysis};
use crate::console::model::checkup::{Checkup, FindingList};
use crate::console::model::headroom::Headroom;
use crate::console::model::measured::UseTotals;
use crate::console::model::questions::AnsweredQuestion;
use crate::console::model::{capabilities, checkup, headroom, measured, projection, questions};
use crate::engine::Cluster;
use crate::plan::capabilities::Capability;
use crate::plan::compare::Comparison;
use crate::plan::timeline::Occupancy;
use crate::usage::UseTable;
use crate::workspace::Workspace;

/// Declares [`Analyses`] and [`WantedAnalyses`] from lines of the form `name: Result = function`.
macro_rules! analyses {
    ($($name:ident: $result:ty = $work:path,)*) => {
        #[derive(Default)]
        pub struct Analyses { $(pub $name: Analysis<$result>,)* }

        /// Says for each analysis whether the screen needs it.
        #[derive(Default)]
        pub struct WantedAnalyses { $(pub $name: bool,)* }

        impl Analyses {
            fn all(&mut self) -> Vec<&mut dyn AnyAnalysis> {
                vec![$(&mut self.$name),*]
            }

            pub fn start(
                &mut self,
                wanted: &WantedAnalyses,
                now: Instant,
                workspace: &Workspace,
                worker: &Worker,
            ) {
                $(self.$name.start_or_drop(wanted.$name, now, workspace, worker, $work);)*
            }

            pub fn is_running(&self) -> bool {
                $(self.$name.is_running())||*
            }

            /// When the next older result should be renewed.
            pub fn renewal_due(&self) -> Option<Instant> {
                [$(self.$name.renewal_due()),*].into_iter().flatten().min()
            }
        }
    };
}

analyses! {
    problems: Option<Arc<FindingList>> = checkup::list_problems,
    checkup: Option<Arc<Checkup>> = checkup::check,
    use_totals: Option<Arc<UseTotals>> = measured::add_up,
    use_table: Option<UseTable> = measured::list,
    headroom: Option<Vec<Headroom>> = headroom::count,
    headroom_with_spare_node: Vec<Headroom> = headroom::count_with_spare_node,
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

    pub fn mark_older(&mut self, now: Instant) {
        for analysis in self.all() {
            analysis.mark_older(now);
        }
    }

    /// Lets every older result be renewed at once, for when no more updates will come.
    pub fn end_rests(&mut self) {
        for analysis in self.all() {
            analysis.end_rest();
        }
    }

    /// Collects finished results, waiting for each analysis until `wait` after it started. Returns
    /// whether anything changed.
    pub fn collect(&mut self, wait: Duration) -> bool {
        let mut has_changed = false;
        for analysis in self.all() {
            has_changed |= analysis.collect(wait);
        }
        has_changed
    }

    /// Stops all work but keeps the results so far. Returns whether any work was running.
    pub fn cancel(&mut self) -> bool {
        let mut was_running = false;
        for analysis in self.all() {
            was_running |= analysis.stop();
        }
        was_running
    }
}
