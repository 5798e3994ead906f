//! What a key on a row comes to.

use super::app::Popup;
use super::editor::Editor;
use super::form::Form;
use crate::engine::Command;
use crate::language::Question;

pub enum Effect {
    /// As one step.
    Run(Vec<Command>),
    /// The same, if the user answers yes to the question.
    Confirm(String, Vec<Command>),
    Open(Editor),
    /// Shows the answer under this title.
    Ask(String, Question),
    Show(Popup),
}

/// An effect, and its word in the footer.
pub type Reaction = (&'static str, Effect);

impl Effect {
    pub fn run(command: Command) -> Self {
        Self::Run(vec![command])
    }

    pub fn confirm(question: impl Into<String>, command: Command) -> Self {
        Self::Confirm(question.into(), vec![command])
    }

    pub fn form(form: Form) -> Self {
        Self::Open(Editor::Form(form))
    }
}

/// Commands as the `:` line takes them for one step.
pub fn line(commands: &[Command]) -> String {
    commands.iter().map(Command::to_string).collect::<Vec<_>>().join("; ")
}
