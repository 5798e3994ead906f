//! The result of a key in a pane. A pane changes nothing itself: it returns an [`Effect`], which
//! the app applies.

use crate::console::forms::Form;
use crate::console::model::grouping::Grouping;
use crate::console::model::opened_finding::OpenedFinding;
use crate::engine::Command;
use crate::engine::model::hostlist::compress;
use crate::language::Question;
use crate::language::request::Opening;
use crate::report::page::Page;

pub enum Effect {
    /// Runs the commands as one undo step.
    Run(Vec<Command>),
    /// Runs the commands as one undo step, if the user confirms.
    Confirm {
        question: String,
        commands: Vec<Command>,
    },
    /// Runs a line that is not a change to the cluster, such as a switch of scenario.
    RunLine(String),
    /// Runs such a line, if the user confirms.
    ConfirmLine {
        question: String,
        line: String,
    },
    /// Answers a question in the background, and shows the answer in a popup.
    Ask {
        title: String,
        question: Question,
    },
    ShowPage {
        title: String,
        page: Page,
    },
    /// Shows a finding with its fixes.
    ShowFinding(OpenedFinding),
    /// Shows why a command line is refused, with fixes.
    ShowRefusal(String),
    OpenForm(Form),
    /// Opens the `:` line with this text already typed.
    OpenPrompt(String),
    /// Leaves this cluster for another one, or for a tour.
    Open(Opening),
    /// Divides the lists of nodes into sections, or with `None` stops doing so.
    GroupNodes(Option<Grouping>),
}

/// An effect, with the hint that the footer shows beside its key.
pub struct KeyEffect {
    /// An empty hint keeps the key out of the footer.
    pub hint: &'static str,
    pub effect: Effect,
}

impl Effect {
    pub fn run(command: Command) -> Self {
        Self::Run(vec![command])
    }

    pub fn confirm(question: impl Into<String>, command: Command) -> Self {
        Self::Confirm { question: question.into(), commands: vec![command] }
    }

    pub fn with_hint(self, hint: &'static str) -> KeyEffect {
        KeyEffect { hint, effect: self }
    }
}

/// Merges commands that apply the first command's verb to single nodes into one command on a host
/// list. A drain then moves nothing onto a node that is about to be drained too.
pub fn merge_node_commands(commands: Vec<Command>) -> Vec<Command> {
    let &[Command::Node { verb, allows, .. }, _, ..] = commands.as_slice() else { return commands };
    // A name with characters that have a meaning in a host list keeps its own command.
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let mut names = Vec::new();
    let mut others = Vec::new();
    for command in commands {
        match command {
            Command::Node { verb: other, name, .. } if other == verb && is_plain(&name) => {
                names.push(name)
            }
            other => others.push(other),
        }
    }
    if !names.is_empty() {
        let name = compress(names.iter().map(|name| &**name)).join(",").into();
        others.insert(0, Command::Node { verb, name, allows });
    }
    others
}

/// Combines the effects of one key on several marked rows into one step, if they can be combined.
///
/// A key such as "cordon or uncordon" does opposite things to different rows. The first row then
/// decides, and the rows on which the key would do something else are left alone.
pub fn combine_effects(effects: Vec<KeyEffect>) -> Option<KeyEffect> {
    let mut effects = effects.into_iter();
    let KeyEffect { hint, effect: mut combined } = effects.next()?;
    for (count, next) in (2..).zip(effects.filter(|next| next.hint == hint)) {
        combined = match (combined, next.effect) {
            (Effect::Run(mut commands), Effect::Run(more)) => {
                commands.extend(more);
                Effect::Run(commands)
            }
            (
                Effect::Run(mut commands) | Effect::Confirm { mut commands, .. },
                Effect::Run(more) | Effect::Confirm { commands: more, .. },
            ) => {
                commands.extend(more);
                let question = format!("Do you want to {hint} the {count} that are marked?");
                Effect::Confirm { question, commands }
            }
            (Effect::OpenForm(form), Effect::OpenForm(other)) => {
                Effect::OpenForm(form.merge(other)?)
            }
            _ => return None,
        };
    }
    if let Effect::Run(commands) | Effect::Confirm { commands, .. } = &mut combined {
        *commands = merge_node_commands(std::mem::take(commands));
    }
    Some(combined.with_hint(hint))
}
