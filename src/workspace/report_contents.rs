//! Gathers the figures and plans that the `report` command writes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::advice::{Advice, Planner};
use crate::plan::compare::Comparison;
use crate::plan::consolidate::Consolidate;
use crate::plan::findings::{Drills, Finding};
use crate::plan::fit::typical::standard_units;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::forecast::Forecast;
use crate::plan::replay::{Replay, replay};
use crate::plan::rightsize::Rightsize;
use crate::plan::roll::Roll;
use crate::plan::use_findings::use_findings;
use crate::workspace::{Answer, LogEntry, Workspace};

/// Planning takes long on a larger cluster, so its report has only the plans that were asked for.
const MAX_NODES_TO_PLAN: usize = 1000;

/// Everything that a report says. "Before" is the cluster as it was opened, and "after" is the open
/// scenario.
#[derive(Clone, Debug)]
pub struct ReportContents {
    /// The file to write.
    pub path: PathBuf,
    pub scenario: Name,
    pub before: Cluster,
    pub after: Cluster,
    /// The commands that lead from before to after.
    pub script: Vec<String>,
    pub room: Vec<RoomForUnit>,
    pub drills_before: Drills,
    pub drills_after: Drills,
    /// The findings of the open scenario that rest on measured use.
    pub use_findings: Vec<Finding>,
    /// The refusals that are still in the log, the oldest first.
    pub refusals: Vec<Arc<LogEntry>>,
    /// How many refusals were too old to stay in the log.
    pub earlier_refusals: u64,
    /// `None` if there is only one scenario.
    pub comparison: Option<Comparison>,
    pub advice: Vec<Arc<Advice>>,
    /// The log that was last replayed, on the open scenario.
    pub replay: Option<Replay>,
}

/// How many more of one profile or shape fit.
#[derive(Clone, Debug)]
pub struct RoomForUnit {
    pub name: Name,
    pub unit: Unit,
    /// `None` if the question has no answer before the changes, as for a profile that is new.
    pub before: Option<Fit>,
    pub after: Fit,
}

impl Workspace {
    pub(super) fn report(&self, path: &Path, cancel: &CancelToken) -> Result<Answer, Refusal> {
        let before = &self.base.cluster;
        let after = self.cluster();
        let mut room = Vec::new();
        for (name, unit) in standard_units(after) {
            let query = FitQuery { unit: unit.clone(), survive: false, at_least: None };
            room.push(RoomForUnit {
                name,
                unit,
                before: query.run(before, cancel).ok(),
                after: query.run(after, cancel)?,
            });
        }
        let drills_before = Drills::run(before, cancel)?;
        let drills_after = Drills::run(after, cancel)?;
        let refusals = self.log.iter().filter(|entry| entry.is_refusal()).cloned().collect();
        let advice = self.plans_for_report(cancel);
        let comparison = if self.scenario_names().len() > 1 {
            Some(self.comparing.run(
                self.scenarios(),
                &self.usage,
                self.job_log.as_ref(),
                cancel,
            )?)
        } else {
            None
        };
        let replay = self.job_log.as_ref().and_then(|log| replay(after, log, None, cancel).ok());
        if cancel.is_cancelled() {
            return Err(Refusal::Cancelled);
        }
        Ok(Answer::Report(Box::new(ReportContents {
            path: path.to_owned(),
            scenario: self.scenario().clone(),
            before: before.clone(),
            after: after.clone(),
            script: self.state().script(),
            room,
            drills_before,
            drills_after,
            use_findings: use_findings(after, &self.meter()),
            refusals,
            earlier_refusals: self.forgotten_refusals,
            comparison,
            advice,
            replay,
        })))
    }

    /// A mix of nodes to buy, if one was asked for since the last change; right sizes, if use was
    /// measured; and then a forecast, a consolidation and a roll.
    fn plans_for_report(&self, cancel: &CancelToken) -> Vec<Arc<Advice>> {
        let mut plans = Vec::new();
        for shown in &self.plans {
            if shown.is_for_steps_of(self) && matches!(shown.planner, Planner::Mix { .. }) {
                plans.extend(shown.current(self, cancel).ok());
            }
        }
        if !self.usage.is_empty() {
            plans.extend(self.current_plan(&Planner::Rightsize(Rightsize::default()), cancel));
        }
        let forecast = &self.comparing.forecast;
        for default in [
            Planner::Forecast(Forecast { lasts: Some(forecast.horizon()), ..forecast.clone() }),
            Planner::Consolidate(Consolidate::default()),
            Planner::Roll(Roll::default()),
        ] {
            plans.extend(self.current_plan(&default, cancel));
        }
        plans
    }

    /// A plan of the same kind as `default`, with the options that the user last gave for that
    /// kind.
    fn current_plan(&self, default: &Planner, cancel: &CancelToken) -> Option<Arc<Advice>> {
        match self.plans.iter().find(|shown| shown.planner.is_like(default)) {
            Some(shown) => shown.current(self, cancel).ok(),
            None if (1..=MAX_NODES_TO_PLAN).contains(&self.cluster().nodes.len()) => {
                default.run(self.cluster(), &self.usage, cancel).ok().map(Arc::new)
            }
            None => None,
        }
    }
}
