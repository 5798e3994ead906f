//! The error for a line that is not a valid command.

use crate::language::ValueError;
use crate::language::address::AddressError;
use crate::language::args::option_name;
use crate::language::edit_args::setting_names;
use crate::language::text::{hint, shown};

/// A `String` in a variant is the user's own text, unless the field's name says otherwise.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ParseError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Address(#[from] AddressError),

    // The words of the command.
    #[error("unknown command {}{}", shown(.word), hint(.word, .known.iter().copied()))]
    UnknownCommand { word: String, known: Vec<&'static str> },
    /// The first word, such as `node`, is not followed by one of its subcommands.
    #[error("{} is followed by one of {}{}", shown(.first), .known.join(", "), hint_if_typed(.second, .known))]
    UnknownSubcommand { first: String, second: Option<String>, known: Vec<&'static str> },
    #[error("{argument} is missing: {usage}")]
    MissingArgument { argument: &'static str, usage: &'static str },
    #[error("{} is one word too many for `{usage}`; put quotes around a value with spaces", shown(.word))]
    ExtraArgument { word: String, usage: &'static str },
    #[error("only changes to the cluster can be joined with `;`")]
    CannotJoin,
    #[error("{} is no plain change", shown(.0))]
    NotAChange(String),

    // Options that are missing, or that exclude each other.
    #[error("say what to change, with an option such as {}", .examples.join(" or "))]
    NothingToChange { examples: Vec<String> },
    #[error("give either --{0} or --{1}")]
    ExclusiveOptions(&'static str, &'static str),
    #[error("{} is for a job and {} for a domain; ask about one", option_name(.job_key), option_name(.domain_key))]
    JobAndDomainOptions { job_key: &'static str, domain_key: &'static str },
    #[error("a new node needs --cores and --memory, or --like")]
    NodeWithoutSize,
    #[error("a machine needs --cores and --memory")]
    MachineWithoutSize,
    #[error("a group needs --nodes, such as n[01-04]")]
    GroupWithoutNodes,
    #[error("give either --by, or sizes such as --index, --memory, --threads and --cores")]
    ResizeNeedsOneMethod,
    #[error("follow each --container with --cores, --memory, --cores-limit or --memory-limit")]
    ContainerWithoutSize,
    #[error("{} is not for a container, which takes --cores, --memory and their limits", option_name(.key))]
    NotForContainer { key: &'static str },
    #[error("--times repeats --by, which is missing")]
    TimesWithoutBy,
    #[error("--only narrows --by, which is missing")]
    OnlyWithoutBy,
    #[error("{} does not go with --file, which states the size itself", option_name(.key))]
    SizeWithManifest { key: &'static str },
    #[error("--wait does not go with --{option}")]
    ConflictsWithWait { option: &'static str },
    #[error("name a kind of node to buy, with --like and a node or machine")]
    GrowWithoutKind,
    #[error("name the coming work: a script, or --for and a command such as 'rescale web 9'")]
    GrowWithoutWork,
    #[error(
        "`usage` takes a CSV file with time,name,cores,memory, the URL of Prometheus, or --clear"
    )]
    UsageWithoutSource,
    #[error("--{option} goes only with the URL of Prometheus")]
    OnlyForPrometheus { option: &'static str },
    #[error("--select: write it as LABEL=VALUE, such as cluster=eu")]
    MalformedSelection,

    // The arguments of single commands.
    #[error("--for: {0}")]
    InComingWork(Box<Self>),

    #[error("unknown setting {}; the settings are {}", shown(.0), setting_names().join(", "))]
    UnknownSetting(String),
    #[error("only `advance` moves the clock")]
    ClockIsNotASetting,
    #[error("{} is neither `job` nor `node`", shown(.0))]
    NeitherJobNorNode(String),
    #[error("{} must end in .md or .html", shown(.0))]
    UnknownReportFormat(String),
    #[error("--set-replicas: write it as NAMESPACE/NAME=COUNT")]
    MalformedReplicaCount,
    #[error("an option is missing after `-`")]
    LoneDash,
    #[error("heterogeneous jobs are not modelled; ask for each part by itself")]
    HeterogeneousJob,
}

fn hint_if_typed(word: &Option<String>, known: &[&'static str]) -> String {
    word.as_ref().map(|word| hint(word, known.iter().copied())).unwrap_or_default()
}
