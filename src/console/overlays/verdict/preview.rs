//! The outcome of commands that have not been applied, which the panes draw over the cluster as it
//! is.

use crate::engine::model::event::Events;
use crate::engine::{CancelToken, Cluster};
use crate::plan::advice::Advice;
use crate::report::page::Tone;

/// A longer plan is stepped through several commands at a time.
const MAX_STAGES: usize = 1000;
/// A stage repeats this many events of earlier stages, so that their rows stay visible.
const REPEATED_EVENTS: usize = 12;

pub struct Preview {
    pub after: Cluster,
    pub events: Events,
    /// The outcome depends on nothing that allot does not model.
    pub is_sure: bool,
}

impl Preview {
    pub fn tone(&self) -> Tone {
        if self.is_sure { Tone::Good } else { Tone::Unsure }
    }

    pub fn label(&self) -> &'static str {
        if self.is_sure { "✓ Accepted" } else { "≈ Probably accepted" }
    }
}

/// The cluster after some of a plan's commands. The preview has the latest events first.
pub struct PlanStage {
    pub commands_done: usize,
    pub preview: Preview,
}

/// Cuts a plan into stages, of which the first is the cluster as it is. If the work is cancelled,
/// there are none.
pub fn plan_stages(advice: &Advice, cancel: &CancelToken) -> Vec<PlanStage> {
    let commands = &advice.plan.commands;
    let is_sure = advice.unsure().is_empty();
    let stage = |commands_done, after, events| PlanStage {
        commands_done,
        preview: Preview { after, events, is_sure },
    };
    let mut stages = vec![stage(0, advice.before.clone(), Events::default())];
    for chunk in commands.chunks(commands.len().div_ceil(MAX_STAGES).max(1)) {
        let previous = &stages[stages.len() - 1];
        let Ok(outcome) = previous.preview.after.apply_all(chunk, cancel) else {
            return Vec::new();
        };
        let mut events = outcome.events;
        events.list.extend(previous.preview.events.list.iter().take(REPEATED_EVENTS).cloned());
        stages.push(stage(previous.commands_done + chunk.len(), outcome.cluster, events));
    }
    stages
}
