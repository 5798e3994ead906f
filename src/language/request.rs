//! What one line of the language asks for.

use std::path::PathBuf;

use crate::engine::jobs::JobOptions;
use crate::engine::refusal::Kind;
use crate::engine::units::Seconds;
use crate::engine::{Command, Name};
use crate::language::row_filter::RowFilter;
use crate::language::sbatch::Sbatch;
use crate::plan::advice::Planner;
use crate::plan::compare::Compare;
use crate::plan::fit::FitQuery;
use crate::plan::safety::Margin;
use crate::plan::survive::Drill;

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Change {
        change: Change,
        dry_run: bool,
    },
    Ask(Question),
    Save {
        path: Option<PathBuf>,
        force: bool,
    },
    Script {
        path: PathBuf,
        force: bool,
        /// In the commands of the cluster's own scheduler.
        native: bool,
    },
    Scenario(Name, Switch),
    Report {
        path: PathBuf,
        force: bool,
    },
    /// The console puts in the text, which is what it has in view.
    Write {
        path: PathBuf,
        force: bool,
        text: String,
    },
    Recover {
        discard: bool,
        force: bool,
    },
    Refresh,
    Open(Opening),
}

/// What is done with a scenario.
#[derive(Clone, Debug, PartialEq)]
pub enum Switch {
    /// Goes to it. If there is none of this name, it starts from here.
    To,
    /// Goes to it, and makes it the same as this one.
    From(Name),
    Drop,
}

/// Another cluster for the console. With no name, `Cluster` and `Tour` offer a choice.
#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    New(Option<PathBuf>),
    Cluster(Option<PathBuf>),
    Tour(Option<PathBuf>),
}

impl Request {
    pub fn needs_console(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::Recover { .. } | Self::Refresh | Self::Open(_))
    }

    /// The same, with `--force` if it writes a file.
    pub fn forced(mut self) -> Self {
        if let Self::Save { force, .. }
        | Self::Script { force, .. }
        | Self::Report { force, .. }
        | Self::Write { force, .. } = &mut self
        {
            *force = true;
        }
        self
    }
}

/// What makes, or takes back, one undo step.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// All or none.
    Commands(Vec<Command>),
    /// Whatever the planner finds.
    Plan(Planner),
    /// Its script must be read first.
    Sbatch(Sbatch),
    Undo,
    Redo,
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Nodes,
    Domains,
    Jobs,
    Tasks,
    Bills,
    Shares,
    Quotas,
    Budgets,
    Profiles,
    Shapes,
    Machines,
    Reservations,
    Partitions,
    Groups,
    History,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Show(Listing),
    Capabilities,
    Findings,
    Events,
    Size(Box<JobOptions>),
    /// Without a name: the last refusal.
    Why {
        kind: Option<Kind>,
        name: Option<Name>,
        group: Option<Name>,
    },
    Fit(Box<FitQuery>),
    Survive(Drill),
    Grow {
        /// The coming work: a file, and then commands.
        script: Option<PathBuf>,
        work: Vec<Command>,
        like: Vec<Name>,
        margin: Margin,
        mix: bool,
    },
    /// Without a log: the one that was last replayed.
    GrowForLog {
        log: Option<PathBuf>,
        like: Vec<Name>,
        wait: Seconds,
    },
    When {
        kind: Option<Kind>,
        name: Name,
    },
    Replay {
        log: PathBuf,
        group: Option<Name>,
    },
    Sbatch(Sbatch),
    Plan(Planner),
    Compare(Compare),
    Diff,
    /// Some rows of a `show`, in an order.
    Filtered(Box<Question>, RowFilter),
}
