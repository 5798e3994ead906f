//! One step of a scenario: a change that the user made, kept in a form that can be replayed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::model::index::CompactCluster;
use crate::engine::model::refusal::Invalid;
use crate::engine::{Command, Refusal};
use crate::workspace::Refused;
use crate::workspace::history::targets::Targets;

/// Identifies a step or a state. No two ids in one run of the program are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u64);

impl Id {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn number(self) -> u64 {
        self.0
    }
}

/// The change that a step makes.
pub enum Action {
    /// Runs the commands in order. If one is refused, none takes effect.
    Commands(Vec<Command>),
    /// Applies the edits that turn one cluster into another, entry by entry. This stands for a
    /// change that has no commands, such as an undo past a save.
    Merge(Box<Merge>),
    /// A line of a stored scenario that is not a change, with the reason. It is always blocked, and
    /// is kept so that a save does not lose it.
    Unreadable { cause: String },
}

pub struct Merge {
    pub before: CompactCluster,
    pub after: CompactCluster,
    /// The text that describes the step in a script.
    pub description: &'static str,
}

#[derive(Clone)]
pub struct Step {
    /// The id stays the same when the step is replayed on a new base.
    pub id: Id,
    pub action: Arc<Action>,
    /// The user's own spelling, for a step that was read from a stored scenario.
    pub spelling: Option<Arc<str>>,
    /// The objects that the step acts on. `None` until it has worked once.
    pub(super) targets: Option<Arc<Targets>>,
    /// Why the step does not work on the present base. A blocked step changes nothing.
    pub blocked: Option<Arc<Refused>>,
}

impl Step {
    pub fn new(action: Action) -> Self {
        Self {
            id: Id::unique(),
            action: action.into(),
            spelling: None,
            targets: None,
            blocked: None,
        }
    }

    pub fn of_commands(commands: Vec<Command>) -> Self {
        Self::new(Action::Commands(commands))
    }

    /// The step's commands. A merge or an unreadable line has none.
    pub fn commands(&self) -> &[Command] {
        match &*self.action {
            Action::Commands(commands) => commands,
            Action::Merge(_) | Action::Unreadable { .. } => &[],
        }
    }

    pub fn is_merge(&self) -> bool {
        matches!(*self.action, Action::Merge(_))
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    /// Whether the step is blocked because one of its names now means another object. Its commands
    /// alone would then act on that object, so they must not be stored as if they could be run.
    pub fn names_another_object(&self) -> bool {
        self.blocked.as_ref().is_some_and(|refused| {
            matches!(refused.refusal, Refusal::Invalid(Invalid::OtherObject { .. }))
        })
    }

    /// The step's commands as lines of a script, with everything that is needed to run them again.
    pub fn script_lines(&self) -> Vec<String> {
        match &self.spelling {
            Some(spelling) => vec![spelling.to_string()],
            None => self.commands().iter().map(|command| format!("{command:#}")).collect(),
        }
    }

    /// The step as it is shown to the user. A manifest's objects are left out.
    pub fn shown_lines(&self) -> Vec<String> {
        let has_manifest =
            self.commands().iter().any(|command| matches!(command, Command::Apply(_)));
        match (&*self.action, &self.spelling) {
            (Action::Merge(merge), _) => vec![format!("# {}", merge.description)],
            (_, Some(spelling)) if !has_manifest => vec![spelling.to_string()],
            _ => self.commands().iter().map(Command::to_string).collect(),
        }
    }

    pub fn shown(&self) -> String {
        self.shown_lines().join("; ")
    }

    /// The comment that stands for a blocked step in a script.
    pub fn as_blocked_comment(&self) -> String {
        format!("# no longer works: {}", self.shown())
    }
}
