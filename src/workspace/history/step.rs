//! One step of a scenario: a change that the user made, kept in a form that can be replayed.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::model::index::CompactCluster;
use crate::engine::model::refusal::Invalid;
use crate::engine::{Command, Refusal};
use crate::workspace::Refused;
use crate::workspace::history::targets::{StoredTargets, Targets};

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

    /// The step as it waits to be replayed on another base. It loses its refusal, which holds the
    /// whole old cluster. Objects that `steps_in_base` created become objects of the base.
    pub(super) fn apart_from_base(self: &Arc<Self>, steps_in_base: &HashSet<Id>) -> Arc<Self> {
        let has_saved_creator =
            self.targets.as_ref().is_some_and(|targets| targets.has_creator_among(steps_in_base));
        if !has_saved_creator && !self.is_blocked() {
            return self.clone();
        }
        let mut step = Self { blocked: None, ..Self::clone(self) };
        if has_saved_creator && let Some(targets) = &mut step.targets {
            Arc::make_mut(targets).forget_creators(steps_in_base);
        }
        step.into()
    }

    /// A copy that acts on whatever has the names in its commands.
    pub fn by_names_alone(&self) -> Self {
        Self { targets: None, ..self.clone() }
    }

    /// The objects that the step was made for, if it has ever worked.
    pub fn stored_targets(&self) -> Option<StoredTargets> {
        self.targets.as_deref().map(Targets::to_stored)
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
            matches!(
                refused.refusal,
                Refusal::Invalid(Invalid::OtherObject { .. } | Invalid::OtherPod(_))
            )
        })
    }

    /// Whether a stored scenario can hold this blocked step as commands, to be tried again.
    pub fn can_be_stored(&self) -> bool {
        !self.is_merge() && !self.names_another_object()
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
