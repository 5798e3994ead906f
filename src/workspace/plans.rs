//! Remembers the plans that the user has seen, for `report` and `script --native`.
//!
//! A plan holds only for the cluster that it was made on. When the base moves, the question stays,
//! and is asked again when a plan is needed.

use std::sync::Arc;

use crate::engine::{CancelToken, Command, Refusal};
use crate::plan::advice::{Advice, Planner};
use crate::plan::forecast::Forecast;
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct ShownPlan {
    pub planner: Planner,
    pub commands: Arc<[Command]>,
    /// The revision of the workspace that the plan was made for.
    revision: u64,
    /// The whole answer. It holds the cluster, so it is dropped when the base changes.
    advice: Option<Arc<Advice>>,
}

impl ShownPlan {
    pub fn without_cluster(&self) -> Self {
        Self { advice: None, ..self.clone() }
    }

    /// Whether the user has the same steps as when the plan was made. The base may have moved.
    pub fn is_for_steps_of(&self, workspace: &Workspace) -> bool {
        // The lower half of a revision identifies the state.
        self.revision as u32 == workspace.revision() as u32
    }

    /// The plan for the workspace as it is now, which is made again if anything has changed.
    pub fn current(
        &self,
        workspace: &Workspace,
        cancel: &CancelToken,
    ) -> Result<Arc<Advice>, Refusal> {
        match &self.advice {
            Some(advice) if self.revision == workspace.revision() => Ok(advice.clone()),
            Some(_) | None => {
                self.planner.run(workspace.cluster(), workspace.usage(), cancel).map(Arc::new)
            }
        }
    }
}

impl Workspace {
    /// Keeps a plan, so that `report` can ask the same question again, and `script --native` can
    /// write the plan if the user has changed nothing since.
    pub fn remember_advice(&mut self, revision: u64, advice: Arc<Advice>) {
        if let Planner::Forecast(forecast) = &advice.planner {
            // A comparison is always about the whole cluster.
            self.comparing.forecast = Forecast { group: None, ..forecast.clone() };
        }
        self.plans.retain(|old| !old.planner.is_like(&advice.planner));
        self.plans.push(ShownPlan {
            planner: advice.planner.clone(),
            commands: advice.plan.commands.as_slice().into(),
            revision,
            advice: Some(advice),
        });
    }
}
