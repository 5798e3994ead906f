//! The verdict: the live result of a dry run of the command being typed. At each key press, the
//! command is run on a copy of the cluster.
//!
//! The verdict arrives in up to three parts, each slower than the one before: whether the command
//! is accepted, the details, and the fixes for a refusal.

mod judge;
pub mod preview;
pub mod state;
pub mod view;

use std::mem::discriminant;
use std::sync::Arc;
use std::time::Instant;

use crate::console::basics::background::Background;
use crate::console::basics::direction::Direction;
use crate::console::basics::worker::Worker;
use crate::console::model::opened_finding::OpenedFinding;
use crate::console::overlays::verdict::preview::{PlanStage, Preview};
use crate::console::overlays::verdict::state::{Judgement, ProposedFix, VerdictState};
use crate::engine::model::shortage::{Candidates, Shortage};
use crate::engine::{Cluster, Refusal};
use crate::plan::advice::Advice;
use crate::plan::fixes::Fix;
use crate::report::page;
use crate::workspace::{Refused, Workspace};

/// The command or finding to evaluate.
pub enum VerdictSubject {
    Command(String),
    /// A `fit` that counts this machine in place of the open cluster.
    FitOnHost {
        text: String,
        machine: Box<Cluster>,
    },
    Finding(OpenedFinding),
}

/// The inputs that a verdict depends on.
#[derive(PartialEq)]
struct VerdictKey {
    /// `None` if the subject is a finding.
    command: Option<String>,
    is_on_host: bool,
    revision: u64,
}

/// How long a frame waits for the parts of a new verdict.
#[derive(Clone, Copy)]
pub struct Deadlines {
    /// For the first part, which says whether the command is accepted.
    pub headline: Instant,
    /// For everything else.
    pub details: Instant,
}

#[derive(Default)]
pub struct Verdict {
    judgement: Background<VerdictKey, Judgement>,
    /// The index of the fix that is previewed in place of the command itself.
    chosen: Option<usize>,
    /// The index of the stage of a plan that is previewed in place of the plan's end.
    pub stage: Option<usize>,
}

impl Verdict {
    /// Drops the verdict, for when the same line has come to mean something else.
    pub fn clear(&mut self) {
        self.judgement.clear();
    }

    /// Starts again if the subject or the cluster has changed, and collects the parts that have
    /// arrived. Returns whether any did.
    pub fn refresh(
        &mut self,
        subject: Option<VerdictSubject>,
        workspace: &Workspace,
        worker: &Worker,
        deadlines: Deadlines,
    ) -> bool {
        let Some(subject) = subject else {
            self.clear();
            self.chosen = None;
            return false;
        };
        let command = match &subject {
            VerdictSubject::Command(text) | VerdictSubject::FitOnHost { text, .. } => {
                Some(text.clone())
            }
            VerdictSubject::Finding(_) => None,
        };
        // While the clock runs, the same command is evaluated at every tick. The chosen fix then
        // stays selected.
        if !self.is_for(command.as_deref()) {
            self.chosen = None;
        }
        let is_on_host = matches!(subject, VerdictSubject::FitOnHost { .. });
        let key = VerdictKey { command, is_on_host, revision: workspace.revision() };
        let is_new = self.judgement.key() != Some(&key);
        if is_new {
            let (state, work) = match subject {
                VerdictSubject::Command(text) => judge::command(workspace, text),
                VerdictSubject::FitOnHost { text, machine } => judge::fit_on_host(*machine, &text),
                VerdictSubject::Finding(finding) => judge::finding(workspace, finding),
            };
            self.judgement.reset(key, Judgement { state, ..Judgement::default() });
            if let Some(work) = work {
                self.judgement.start(worker, work);
            }
        }

        // Only the frame that starts a verdict waits for it.
        let has_changed = self.judgement.collect(&|judgement, started| {
            if !is_new {
                started
            } else if matches!(judgement.state, VerdictState::Working) {
                deadlines.headline
            } else {
                deadlines.details
            }
        });
        if !self.is_looking_for_fixes() && self.chosen_fix().is_none() {
            self.chosen = None;
        }
        // A finding has no command of its own to preview, so one of its fixes is always chosen.
        if matches!(self.state(), VerdictState::Finding(_)) && !self.fixes().is_empty() {
            self.chosen.get_or_insert(0);
        }
        has_changed
    }

    /// Whether this verdict, on the cluster after an update, is far enough to take the place of the
    /// one that is `shown`. Waiting for its slow parts keeps them from being starved by steady
    /// updates, but a different answer never waits.
    pub fn can_replace(&self, shown: &Self) -> bool {
        let Some(headline) = self.state().headline() else { return !self.judgement.is_running() };
        let is_other_answer = match (self.state(), shown.state()) {
            // The headline of these two has figures that move with every update.
            (VerdictState::Refused { .. }, VerdictState::Refused { .. })
            | (VerdictState::Finding(_), VerdictState::Finding(_)) => false,
            (_, state) => state.headline().is_none_or(|old| old.text != headline.text),
        };
        is_other_answer || !self.judgement.is_running()
    }

    /// Takes over the verdict on the cluster after an update. The chosen fix stays chosen, or else
    /// one of its kind, since its figures may have moved.
    pub fn replace_with(&mut self, next: Self) {
        if let Some(old) = self.chosen_fix() {
            let position = |is_like: &dyn Fn(&Fix) -> bool| {
                next.fixes().iter().position(|proposed| is_like(&proposed.fix))
            };
            let kind = discriminant(&old.fix.remedy);
            self.chosen = position(&|fix| fix.commands == old.fix.commands)
                .or_else(|| position(&|fix| discriminant(&fix.remedy) == kind));
        }
        self.judgement = next.judgement;
    }

    /// Whether the verdict is on `command`, or with `None`, on a finding.
    pub fn is_for(&self, command: Option<&str>) -> bool {
        self.judgement.key().is_some_and(|key| key.command.as_deref() == command)
    }

    pub fn is_shown(&self) -> bool {
        self.judgement.key().is_some()
    }

    /// The revision of the workspace that the verdict is on.
    pub fn revision(&self) -> Option<u64> {
        self.judgement.key().map(|key| key.revision)
    }

    pub fn progress(&self) -> Option<(u64, u64)> {
        self.judgement.progress()
    }

    pub fn state(&self) -> &VerdictState {
        &self.judgement.value.state
    }

    /// The lines under the headline.
    pub fn details(&self) -> &[page::Line] {
        &self.judgement.value.details
    }

    /// The details without the calculations, for a narrow screen.
    fn brief_details(&self) -> &[page::Line] {
        self.judgement.value.brief_details.as_deref().unwrap_or(self.details())
    }

    pub fn refusal(&self) -> Option<&Arc<Refused>> {
        self.judgement.value.refusal.as_ref()
    }

    /// Why the command lacks room in its group, unless a fix is being previewed instead.
    pub fn shortage(&self) -> Option<&Shortage> {
        match &self.refusal()?.refusal {
            Refusal::NoCapacity(shortage)
                if shortage.scope == Candidates::Group && !self.is_choosing() =>
            {
                Some(shortage)
            }
            _ => None,
        }
    }

    pub fn is_looking_for_fixes(&self) -> bool {
        self.judgement.value.fixes.is_none()
    }

    pub fn fixes(&self) -> &[ProposedFix] {
        self.judgement.value.fixes.as_deref().unwrap_or_default()
    }

    /// Whether the arrow keys have moved from the command into the list of fixes.
    pub fn is_choosing(&self) -> bool {
        self.chosen.is_some()
    }

    pub fn chosen_fix(&self) -> Option<&ProposedFix> {
        self.fixes().get(self.chosen?)
    }

    /// Moves through the fixes. Going back from the first one returns to the command itself.
    pub fn choose(&mut self, direction: Direction) {
        self.chosen = match direction {
            Direction::Backward => self.chosen.and_then(|index| index.checked_sub(1)),
            Direction::Forward => {
                let next = self.chosen.map_or(0, |index| index + 1);
                self.fixes().len().checked_sub(1).map(|last| next.min(last))
            }
        };
    }

    pub fn stop_choosing(&mut self) {
        self.chosen = None;
    }

    /// The plan, if the command is a planner's and it has found one.
    pub fn advice(&self) -> Option<&Arc<Advice>> {
        let VerdictState::Planned { answer, .. } = self.state() else { return None };
        answer.advice.as_ref()
    }

    pub fn stages(&self) -> &[PlanStage] {
        &self.judgement.value.stages
    }

    /// The outcome that the panes should preview.
    pub fn preview(&self) -> Option<&Preview> {
        if let Some(chosen) = self.chosen_fix() {
            return Some(&chosen.preview);
        }
        match (self.state(), self.stage) {
            (VerdictState::Accepted(preview), _) => Some(preview),
            (VerdictState::Planned { .. }, Some(index)) => {
                self.stages().get(index).map(|stage| &stage.preview)
            }
            (VerdictState::Planned { end, .. }, None) => end.as_deref(),
            _ => None,
        }
    }
}
