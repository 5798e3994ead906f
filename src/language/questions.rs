//! The questions, which read the cluster and change nothing: their type, and their commands.
//!
//! A new question needs a variant of [`Question`] and an entry in [`VERBS`]. The compiler then asks
//! for its answer in `workspace/answer.rs`, and for the answer's text in `report/answers`.

use std::path::PathBuf;

use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Seconds;
use crate::engine::{Command, Name};
use crate::language::args::Args;
use crate::language::codec::Form;
use crate::language::grammar::{Build, Verb, only, option, verb};
use crate::language::keys::{JOB, KeyInfo, SHAPE, infos};
use crate::language::question_args::{survive, why};
use crate::language::row_filter::RowFilter;
use crate::language::sbatch::Sbatch;
use crate::language::verbs::{IN_GROUP, NAMESPACE, SURVIVE, ZONES};
use crate::language::{ParseError, keys, planning, question_args, sbatch, work_args};
use crate::plan::advice::Planner;
use crate::plan::compare::Compare;
use crate::plan::fit::FitQuery;
use crate::plan::safety::Margin;
use crate::plan::survive::Drill;

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Show(Listing),
    Capabilities,
    Findings,
    Usage,
    Events,
    Blocked,
    /// One of the `show` questions above, with `--where` or `--sort`.
    Filtered(Box<Question>, RowFilter),

    Compare(Compare),
    /// Compares with an older file, or else with the cluster as it was opened.
    Diff(Option<PathBuf>),
    Fit(Box<FitQuery>),
    Grow {
        /// The coming work is the changes in this file, followed by `work`.
        script: Option<PathBuf>,
        work: Vec<Command>,
        /// The nodes or machines whose kinds may be bought.
        like: Vec<Name>,
        margin: Margin,
        /// Whether to buy several kinds together, and not each kind alone.
        mix: bool,
    },
    /// `grow --wait`.
    GrowForLog {
        /// `None` stands for the log that was last replayed.
        log: Option<PathBuf>,
        like: Vec<Name>,
        /// The mean wait to reach.
        wait: Seconds,
    },
    /// A question whose answer is a whole plan, such as `roll` or `forecast`.
    Plan(Planner),
    Replay {
        log: PathBuf,
        group: Option<Name>,
    },
    Sbatch(Sbatch),
    Size(Box<JobOptions>),
    Survive(Drill),
    When {
        kind: Option<Kind>,
        name: Name,
    },
    Why {
        kind: Option<Kind>,
        /// `None` asks about the last refusal.
        name: Option<Name>,
        group: Option<Name>,
    },
}

/// The tables of `show` that are read straight from the cluster, with no search or trial.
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

const GROWTH: KeyInfo =
    option("growth", Form::One, "of each step; by default, the measured trend, or 5%");
const EVERY: KeyInfo = option("every", Form::One, "the time between two steps; by default, 30d");
const OF: KeyInfo =
    option("of", Form::One, "a name or glob of what grows; by default, all domains and services");
const FILTER_OPTIONS: [KeyInfo; 2] = [
    option("where", Form::Many, "only such rows, as in zone=east,memory>80%"),
    option("sort", Form::Many, "by these columns; a minus before one puts the largest first"),
];

/// A `show` question, with the filter that its options give.
fn filtered(show: Question, args: &Args) -> Result<Question, ParseError> {
    let filter = RowFilter::parse(args)?;
    Ok(if filter.is_empty() { show } else { Question::Filtered(Box::new(show), filter) })
}

/// A `show` command, for a variant of [`Listing`] or for another question that has rows.
macro_rules! show {
    ($usage:literal, $listing:ident, $summary:literal) => {
        show!($usage, Question::Show(Listing::$listing), $summary)
    };
    ($usage:literal, $question:expr, $summary:literal) => {
        verb($usage, $summary, Build::Question(|args| filtered($question, args)))
            .keys(|| FILTER_OPTIONS.into())
    };
}

/// The commands that ask questions, in the order in which help and the manual list them.
pub(super) const VERBS: &[Verb] = &[
    show!("show findings", Question::Findings, "what is wrong or close to it, the worst first"),
    show!("show nodes", Nodes, "capacity and use"),
    show!("show domains", Domains, "state, health and hosts"),
    show!("show jobs", Jobs, "what runs, what waits and why"),
    show!(
        "show usage",
        Question::Usage,
        "request, typical use, peak and slack, the most waste first"
    ),
    show!("show tasks", Tasks, "which task holds which node's slots, and until when"),
    show!("show bills", Bills, "what each job has used and cost, with totals"),
    show!("show shares", Shares, "each consumer's allocation"),
    show!("show profiles", Profiles, "starting values for domains"),
    show!("show shapes", Shapes, "named sizes of task"),
    show!("show partitions", Partitions, "Slurm's partitions, with their CPUs and limits"),
    show!("show reservations", Reservations, "which nodes are kept, and when"),
    show!("show machines", Machines, "kinds of node that could be bought"),
    show!("show groups", Groups, "each set of nodes, and how its slots are shared"),
    show!("show quotas", Quotas, "each cap, and how much of it is used"),
    show!("show budgets", Budgets, "each disruption budget, and how many pods it lets go"),
    show!(
        "show capabilities",
        Question::Capabilities,
        "for each leaf and shape: what runs, waits and could start"
    ),
    show!("show history", History, "the allocation, sampled over time"),
    show!("show events", Question::Events, "what each change so far caused"),
    show!("show blocked", Question::Blocked, "your changes that do not work at present, and why"),
    verb(
        "size",
        "the DRF grant on every node",
        Build::Question(|args| Ok(Question::Size(Box::new(args.options(JOB)?)))),
    )
    .keys(|| only(infos(JOB), |key| key == "shape" || keys::find(SHAPE, key).is_some())),
    verb(
        "why [KIND] [NAME]",
        "explain a domain, job, pod, node or consumer, or the last refusal",
        Build::Question(why),
    )
    .extras(&[IN_GROUP]),
    verb(
        "fit",
        "how many more of a domain, or with --shape of a job, fit",
        Build::Question(question_args::fit),
    )
    .keys(|| only(work_args::all_keys(), |key| !["nodes", "state", "hold"].contains(&key)))
    .extras(&[
        option("survive", Form::Flag, "keep room to lose any one node"),
        option("at_least", Form::One, "fail unless this many fit"),
        option("domain", Form::Flag, "count domains, and refuse a key that only a job has"),
        option("job", Form::Flag, "count jobs, though no key says so"),
        option("file", Form::One, "count further copies of a Kubernetes manifest"),
        NAMESPACE,
    ]),
    verb("survive", "lose each node in turn and see what suffers", Build::Question(survive))
        .extras(&[
            option("zones", Form::Flag, "lose each zone instead"),
            option("allow_degraded", Form::Flag, "fewer replicas are fine, so long as one is left"),
            option("ignore", Form::Many, "excuse a node, zone, domain or job; may be a glob"),
        ]),
    verb(
        "grow [SCRIPT] [NODE...]",
        "the fewest nodes to add so that a script is accepted",
        Build::Question(planning::grow),
    )
    .extras(&[
        option("for", Form::One, "the coming work as a command, in place of a script"),
        option("like", Form::Many, "a kind to buy: a node or machine, or a list or glob of them"),
        option(
            "wait",
            Form::One,
            "the mean wait to reach; the file is then a log, by default the last replayed",
        ),
        option(
            "mix",
            Form::Flag,
            "the cheapest mix of the kinds, with the script's work placed to suit",
        ),
        SURVIVE,
        ZONES,
    ]),
    verb(
        "roll [NODES]",
        "the fewest safe waves in which to take every node out, and bring it back",
        Build::Question(planning::roll),
    )
    .extras(&[
        option("takes", Form::One, "how long a wave is out; by default, 30m"),
        option("at_once", Form::One, "the most nodes in a wave"),
        SURVIVE,
        ZONES,
    ]),
    verb(
        "forecast",
        "how long growth fits, what runs out, and what to buy then",
        Build::Question(planning::forecast),
    )
    .extras(&[
        GROWTH,
        EVERY,
        option("lasts", Form::One, "how long a purchase must last; by default, one more step"),
        OF,
        option("group", Form::One, "answer for this group alone"),
        SURVIVE,
        ZONES,
    ]),
    verb(
        "when NAME [NAME]",
        "when a job will start, or a node be empty; `job` or `node` may come first",
        Build::Question(question_args::when),
    ),
    verb(
        "sbatch [OPTIONS...] [SCRIPT]",
        "whether Slurm would run a job, let it wait or reject it",
        Build::Foreign(sbatch::parse),
    )
    .extras(&[
        option("uid", Form::One, "who submits it"),
        option("apply", Form::Flag, "put it into the model"),
    ]),
    verb(
        "replay FILE",
        "how a log of jobs would have run on the cluster as it is",
        Build::Question(question_args::replay),
    )
    .extras(&[option(
        "group",
        Form::One,
        "whose nodes and queueing; by default, that with most cores",
    )]),
    verb(
        "compare",
        "the scenarios side by side, and which to choose",
        Build::Question(planning::compare),
    )
    .extras(&[
        GROWTH,
        EVERY,
        option("lasts", Form::One, "how long the choice must last; by default, 365d"),
        OF,
        SURVIVE,
        ZONES,
    ]),
    verb(
        "diff [FILE]",
        "what has changed since opening, or since an older file",
        Build::Question(|args| Ok(Question::Diff(args.optional_path()))),
    ),
];
