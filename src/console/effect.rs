//! What a key on a row comes to.

use crate::console::app::Popup;
use crate::console::editor::Editor;
use crate::console::form::Form;
use crate::console::panes::cohorts::Grouping;
use crate::engine::Command;
use crate::engine::hostlist::compress;
use crate::language::Question;
use crate::language::request::Opening;

pub enum Effect {
    /// As one step.
    Run(Vec<Command>),
    /// The same, if the user answers yes to the question.
    Confirm(String, Vec<Command>),
    /// A line that is no change of the cluster.
    Line(String),
    Open(Editor),
    /// Shows the answer under this title.
    Ask(String, Question),
    Show(Popup),
    Switch(Opening),
    /// Lists the nodes under headings, or no longer.
    Group(Option<Grouping>),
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

/// One verb for many nodes as one command, so that a drain moves nothing onto a node that is
/// drained next.
pub fn together(commands: Vec<Command>) -> Vec<Command> {
    let Some(&Command::Node { verb, allows, .. }) = commands.first().filter(|_| commands.len() > 1)
    else {
        return commands;
    };
    // A name that a host list would read as more than a name keeps its own command.
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let (alike, others): (Vec<_>, Vec<_>) = commands.into_iter().partition(
        |command| matches!(command, Command::Node { verb: its, name, .. } if *its == verb && is_plain(name)),
    );
    let name =
        compress(alike.iter().filter_map(Command::subject).map(|name| &**name)).join(",").into();
    (!alike.is_empty())
        .then_some(Command::Node { verb, name, allows })
        .into_iter()
        .chain(others)
        .collect()
}

/// One key on several rows. Where it does one thing to some and the opposite to others, the first
/// row decides, and those that are already so are left.
pub fn joined(mut reactions: impl Iterator<Item = Reaction>) -> Option<Reaction> {
    let (word, mut all) = reactions.next()?;
    let mut count = 1;
    for (_, effect) in reactions.filter(|(other, _)| *other == word) {
        count += 1;
        all = match (all, effect) {
            (Effect::Run(mut commands), Effect::Run(more)) => {
                commands.extend(more);
                Effect::Run(commands)
            }
            (
                Effect::Run(mut commands) | Effect::Confirm(_, mut commands),
                Effect::Run(more) | Effect::Confirm(_, more),
            ) => {
                commands.extend(more);
                Effect::Confirm(
                    format!("Do you want to {word} the {count} that are marked?"),
                    commands,
                )
            }
            (Effect::Open(Editor::Form(form)), Effect::Open(Editor::Form(other))) => {
                Effect::form(form.joined(other)?)
            }
            _ => return None,
        };
    }
    let all = match all {
        Effect::Run(commands) => Effect::Run(together(commands)),
        Effect::Confirm(question, commands) => Effect::Confirm(question, together(commands)),
        other => other,
    };
    Some((word, all))
}
