//! The dialogs, of which at most one is open and has the keyboard. Most of them build a line of the
//! command language.

use crossterm::event::KeyCode;
use tui_input::Input;

use crate::console::forms::Form;
use crate::console::model::opened_finding::OpenedFinding;
use crate::console::overlays::picker::Picker;
use crate::console::overlays::plan_steps::PlanSteps;
use crate::console::overlays::prompt::Prompt;
use crate::console::overlays::verdict::VerdictSubject;
use crate::console::panes::PaneId;
use crate::console::widgets::input::is_cursor_at_end;
use crate::engine::Cluster;
use crate::language::Request;

pub enum Dialog {
    Form(Form),
    /// The `:` line.
    Prompt(Prompt),
    /// The `/` line, which filters a pane.
    Filter(PaneId, Input),
    Picker(Picker),
    /// A command that runs if the user agrees.
    Confirm {
        question: String,
        command: String,
    },
    /// A request that would overwrite a file, with the reason why that needs confirmation.
    Overwrite {
        objection: String,
        text: String,
        request: Request,
    },
    /// A plan that the user is stepping through.
    Steps(PlanSteps),
    /// A command that was refused, shown with its fixes.
    Refusal(String),
    /// A finding, shown with its fixes.
    Finding(OpenedFinding),
}

impl Dialog {
    /// Whether the dialog reads character keys as text or as `y` and `n`. Otherwise those keys keep
    /// their usual bindings.
    pub fn takes_characters(&self) -> bool {
        !matches!(self, Self::Refusal(_) | Self::Finding { .. } | Self::Steps(_))
    }

    /// Whether the dialog has a line to type in.
    pub fn has_input(&self) -> bool {
        matches!(self, Self::Form(_) | Self::Prompt(_) | Self::Filter(..) | Self::Picker(_))
    }

    pub fn is_for_planner(&self) -> bool {
        match self {
            Self::Form(form) => form.is_for_planner(),
            other => matches!(other, Self::Steps(_)),
        }
    }

    /// The command line that Enter would run, or that the dialog is about.
    pub fn command(&self) -> Option<String> {
        match self {
            Self::Form(form) => Some(form.command()),
            Self::Prompt(prompt) => Some(prompt.input.value().to_owned()),
            Self::Confirm { command, .. }
            | Self::Refusal(command)
            | Self::Steps(PlanSteps { command, .. }) => Some(command.clone()),
            Self::Filter(..) | Self::Picker(_) | Self::Overwrite { .. } | Self::Finding { .. } => {
                None
            }
        }
    }

    /// This machine, if the dialog asks about it and not about the open cluster.
    pub fn machine(&self) -> Option<&Cluster> {
        match self {
            Self::Form(form) => form.machine.as_deref(),
            _ => None,
        }
    }

    /// The command or finding that the dialog needs a verdict on.
    pub fn verdict_subject(&self) -> Option<VerdictSubject> {
        match self {
            Self::Finding(finding) => Some(VerdictSubject::Finding(finding.clone())),
            Self::Form(form) if let Some(machine) = &form.machine => {
                Some(VerdictSubject::FitOnHost { text: form.command(), machine: machine.clone() })
            }
            other => other.command().map(VerdictSubject::Command),
        }
    }

    /// Returns the input line for editing. An edit that `inserts_text` first clears a field's
    /// preset value.
    pub fn edit(&mut self, inserts_text: bool) -> Option<&mut Input> {
        match self {
            Self::Form(form) => Some(form.focused_mut().edit(inserts_text)),
            Self::Prompt(prompt) => Some(prompt.edit()),
            Self::Filter(_, input) => Some(input),
            Self::Picker(picker) => Some(picker.edit()),
            _ => None,
        }
    }

    /// Whether `key` moves from the dialog into the list of fixes. It does so only where the key
    /// has nothing else to do.
    pub fn enters_fixes(&self, key: KeyCode) -> bool {
        match (key, self) {
            (KeyCode::Down, Self::Prompt(prompt)) => !prompt.is_in_history(),
            (KeyCode::Down, _) => true,
            (KeyCode::Right, Self::Prompt(prompt)) => is_cursor_at_end(&prompt.input),
            (KeyCode::Right, Self::Form(form)) => {
                !form.focused().can_cycle() && is_cursor_at_end(&form.focused().input)
            }
            (KeyCode::Right, other) => !other.has_input(),
            _ => false,
        }
    }
}
