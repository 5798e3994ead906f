//! Builds the answer of `recover` and `refresh`: how many steps were replayed, which are blocked,
//! and which newer edits they replaced.

use crate::engine::model::refusal::Invalid;
use crate::engine::{Command, Refusal};
use crate::file::reconcile::Edits;
use crate::file::scenarios::MAIN;
use crate::language::text::shown;
use crate::workspace::history::Attempt;
use crate::workspace::{ReplayError, Replayed, Workspace};

/// Whether a step is made of commands that could replace somebody else's edit. Advancing the clock
/// does not count as an edit, and a merge finds its own conflicts.
fn may_overwrite(attempt: &Attempt) -> bool {
    !matches!(attempt.step.commands(), [] | [Command::Advance(_)])
}

impl Replayed {
    /// Adds the steps that were tried in one scenario. `newer` holds the edits that others have
    /// made to the cluster since those steps were first applied.
    pub(super) fn add_attempts(
        &mut self,
        scenario: &str,
        attempts: &[Attempt],
        newer: &Edits,
    ) -> Result<(), ReplayError> {
        for attempt in attempts {
            match &attempt.step.blocked {
                None => self.made += 1,
                Some(refused) => {
                    if let Refusal::Invalid(Invalid::CannotMerge { cause }) = &refused.refusal {
                        return Err(ReplayError::CannotMerge { cause: cause.clone() });
                    }
                    self.refused.push(refused.clone());
                }
            }
            self.add_overwritten(scenario, &attempt.conflicts);
        }
        if newer.is_empty() {
            return Ok(());
        }
        // A run of steps is compared as a whole, so an edit that a later step restores is no loss.
        for run in attempts.chunk_by(|a, b| may_overwrite(a) == may_overwrite(b)) {
            if let (Some(first), Some(last)) = (run.first(), run.last())
                && may_overwrite(first)
            {
                let before = first.before.clone().restore();
                let after = last.after.clone().restore();
                self.add_overwritten(scenario, &newer.overwritten(&before, &after));
            }
        }
        Ok(())
    }

    pub(super) fn add_overwritten(&mut self, scenario: &str, edits: &[String]) {
        let place = if scenario == MAIN {
            String::new()
        } else {
            format!(", in scenario {}", shown(scenario))
        };
        self.overwritten.extend(edits.iter().map(|edit| format!("{edit}{place}")));
    }

    /// Notes that newer work is lost through what happens to a whole scenario.
    pub(super) fn add_scenario_conflict(&mut self, scenario: &str, conflict: ScenarioConflict) {
        let description = match conflict {
            ScenarioConflict::Dropped => "it is dropped",
            ScenarioConflict::Replaced => "it is replaced",
            ScenarioConflict::BroughtBack => "it comes back",
        };
        self.overwritten.push(format!("scenario {}: {description}", shown(scenario)));
    }
}

#[derive(Clone, Copy)]
pub(super) enum ScenarioConflict {
    /// The replay drops a scenario that somebody else has changed.
    Dropped,
    /// The replay replaces a scenario that somebody else has added or changed.
    Replaced,
    /// The replay brings back a scenario that somebody else has dropped.
    BroughtBack,
}

impl Workspace {
    /// Logs steps that were replayed, so that `show events` lists them and `why` explains a
    /// refusal.
    pub(super) fn log_attempts(&mut self, attempts: &[Attempt]) {
        for attempt in attempts {
            let outcome = match &attempt.step.blocked {
                Some(refused) => Err(refused.clone()),
                None => Ok(attempt.events.clone()),
            };
            if !attempt.step.is_merge() {
                self.write_log_at(attempt.time, &attempt.step.shown(), outcome);
            }
        }
    }
}
