//! The results of the requests that change something: an accepted or refused change, a switch of
//! scenario, and a replay of unsaved changes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::Events;
use crate::engine::model::outcome::Surge;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::plan::advice::Advice;
use crate::plan::fixes::{Fix, fixes};

/// A change that was made, or that would be made without `--dry-run`.
#[derive(Clone, Debug)]
pub struct Accepted {
    pub before: Cluster,
    pub after: Cluster,
    pub events: Events,
    /// The work that the change preempted.
    pub victims: BTreeSet<Name>,
    pub unsure: Unsure,
    pub surges: Vec<Surge>,
    /// If a manifest was applied, the kinds of object in it that allot does not read.
    pub ignored_kinds: Option<Vec<Name>>,
    /// The environment variables that gave `sbatch --apply` an option.
    pub variables: Vec<&'static str>,
    /// The group that was chosen for a command that named none.
    pub chosen_group: Option<Name>,
    /// The name and the count of the `create`, if the change is just that.
    pub created: Option<(Name, u64)>,
    pub dry_run: bool,
    /// The plan, if a planner chose the commands.
    pub advice: Option<Arc<Advice>>,
    /// The commands that `undo`, `redo` or `reset` undid or redid.
    pub undone_or_redone: Option<Vec<String>>,
}

impl Accepted {
    pub fn new(before: &Cluster, outcome: Outcome) -> Self {
        Self {
            before: before.clone(),
            after: outcome.cluster,
            events: outcome.events,
            victims: outcome.victims,
            unsure: outcome.unsure,
            surges: outcome.surges,
            ignored_kinds: None,
            variables: Vec::new(),
            chosen_group: None,
            created: None,
            dry_run: false,
            advice: None,
            undone_or_redone: None,
        }
    }
}

/// A request that was refused, with enough of its circumstances to explain it and to find fixes.
#[derive(Clone, Debug)]
pub struct Refused {
    /// The request as it was typed, with any secrets taken out.
    pub text: String,
    /// The cluster that refused `command`, which is the cluster after the `earlier` commands.
    pub at: Cluster,
    /// The commands of the same step that were accepted before the refusal.
    pub earlier: Vec<Command>,
    /// The command to find fixes for. `None` if no fix of one command could make the request
    /// succeed.
    pub command: Option<Command>,
    pub refusal: Refusal,
    /// If the command had a glob, the name at which the command failed.
    pub member: Option<Name>,
}

impl Refused {
    /// Searches for fixes. Each includes the earlier commands, so that it replaces the whole step.
    pub fn fixes(&self, cancel: &CancelToken) -> Vec<Fix> {
        let Some(command) = &self.command else { return Vec::new() };
        let mut found = fixes(&self.at, command, &self.refusal, cancel);
        for fix in &mut found {
            fix.commands = [&self.earlier[..], &fix.commands].concat();
        }
        found
    }
}

/// The result of a `scenario` command.
#[derive(Clone, Debug)]
pub struct Switched {
    /// The scenario that is open now.
    pub now: Name,
    /// The scenario that was copied, with `--from`.
    pub from: Option<Name>,
    pub dropped: Option<Name>,
    /// The stored commands of the open scenario that no longer work.
    pub refused_commands: Vec<String>,
}

/// A way in which a file that was written differs from what the user may expect.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteWarning {
    /// The cluster file cannot hold these blocked steps.
    NotSaved(Vec<String>),
    /// A native script leaves out these blocked steps.
    NotInScript(Vec<String>),
    /// The plan was made again on a newer base, and has other commands than those that were shown.
    OtherPlan,
}

/// The result of `recover` or `refresh`, which replay unsaved changes on a newer cluster.
#[derive(Clone, Debug, Default)]
pub struct Replayed {
    /// How many changes were replayed.
    pub made: u64,
    /// The changes that the newer cluster refuses.
    pub refused: Vec<Arc<Refused>>,
    /// Descriptions of the newer edits that the changes replaced.
    pub overwritten: Vec<String>,
    /// Scenarios that were not dropped after all, because the file has newer work in them.
    pub not_dropped: Vec<Name>,
    /// Scenarios that were started both here and in the file, and now hold the changes of both.
    pub merged: Vec<Name>,
    /// The scenario that was open, if the file no longer has it.
    pub closed: Option<Name>,
    /// The path at which the journal is kept, if some of its changes could not be replayed.
    pub kept: Option<PathBuf>,
}
