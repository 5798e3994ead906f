//! The error for text that is not a valid value, such as a size without a unit.
//!
//! Cluster files, commands and importers all read values in the same way, so they share this error.

use crate::engine::Name;
use crate::engine::model::hostlist::HostListError;
use crate::engine::model::limits::NAME_BYTES;
use crate::language::faults;
use crate::language::text::{hint, nearest, shown, thousands};

/// A `String` in a variant is the user's own text, unless the field's name says otherwise.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ValueError {
    /// Another error, together with the key, option or line where it was found.
    #[error("{place}: {cause}")]
    At { place: String, cause: Box<Self> },
    /// The text does not have the syntax that `expected` describes.
    #[error("{} is not {expected}", shown(.text))]
    Malformed { text: String, expected: &'static str },
    #[error("{} is not one of {}{}", shown(.text), .choices.join(", "), hint(.text, .choices.iter().copied()))]
    NotOneOf { text: String, choices: Vec<&'static str> },
    #[error("{} is neither true nor false", shown(.0))]
    NotABoolean(String),
    #[error("takes one value, not a list or a table")]
    NotAScalar,
    #[error("a quote is never closed")]
    UnclosedQuote,

    // Numbers, sizes and durations.
    #[error("needs a value such as {example}")]
    MissingNumber { example: &'static str },
    #[error("{} is not a number such as {example}", shown(.text))]
    NotANumber { text: String, example: &'static str },
    #[error("{} is negative", shown(.0))]
    Negative(String),
    #[error("must be more than 0")]
    NotPositive,
    #[error("{} has a comma; write decimals with a point, and no thousands mark", shown(.0))]
    CommaInNumber(String),
    #[error("{} is more than the limit of {}", shown(.text), thousands(*.limit))]
    TooLarge { text: String, limit: u64 },
    #[error("{} needs a unit; did you mean {}?", shown(.digits), shown(&format!("{}{}", .digits, .likely_unit)))]
    SizeWithoutUnit { digits: String, likely_unit: &'static str },
    #[error("{} has an unknown unit; use B, K, M, G, T or P", shown(.0))]
    UnknownSizeUnit(String),
    #[error("{} is more than the limit of 1 EiB", shown(.0))]
    SizeTooLarge(String),
    #[error("{} needs a unit, as in 90s, 10m, 1h30m or 2d", shown(.0))]
    DurationWithoutUnit(String),
    #[error("{} is more than the limit of 8,000 years", shown(.0))]
    DurationTooLong(String),
    #[error("{} runs backwards", shown(.0))]
    BackwardRange(String),
    #[error("nothing shrinks by more than 100%")]
    ShrinksBelowZero,
    #[error("{} is no growth; it must be more than 0%", shown(.0))]
    NoGrowth(String),

    // Names.
    #[error("a name cannot be empty")]
    EmptyName,
    #[error("a name is at most {NAME_BYTES} bytes; this one has {bytes}")]
    NameTooLong { bytes: usize },
    #[error("{} holds a control character, which no name may", shown(.0))]
    UnprintableName(String),
    #[error("`all` stands for every group in the history, so it is not a name for one")]
    ReservedGroupName,
    #[error("{}", faults::host_list(.0))]
    HostList(HostListError),

    // Tables of keys and labels.
    #[error("unknown key {}; {}", shown(.name), key_advice(.name, .known))]
    UnknownKey { name: String, known: Vec<&'static str> },
    #[error("{} is given twice", shown(.0))]
    RepeatedKey(String),
    #[error("the label `node` is always the node's name")]
    NodeLabelIsReserved,
    #[error("the label `zone` comes from the node's key `zone`; state that")]
    ZoneLabelIsReserved,
    #[error("{} is a key of its own, not a named resource", shown(.0))]
    ReservedResourceName(Name),
    #[error("a taint needs a key, as in gpu=true:NoSchedule")]
    TaintWithoutKey,
    #[error("write a window as 'from=08:00 to=16:00 own=20'")]
    MalformedWindow,
    #[error("a window needs `from` and `to`")]
    WindowWithoutTimes,

    // The rules `apart`, `near` and `even`.
    #[error("write it as '{example}'")]
    MalformedRule { example: &'static str },
    #[error("a rule needs `{field}`, as in '{example}'")]
    MissingRuleField { field: &'static str, example: &'static str },
    #[error("{} is given twice in one rule; put a comma between rules", shown(.0))]
    RepeatedRuleField(String),
    #[error("a rule has `of` or `only`, not both")]
    BothOfAndOnly,

    // Lists of options, such as a command's or those of the key `sbatch`.
    /// `suggestion` is spelt as it should be shown.
    #[error("unknown option {}{}", shown(.option), did_you_mean(.suggestion))]
    UnknownOption { option: String, suggestion: Option<String> },
    #[error("{} is the start of several options", shown(.0))]
    AmbiguousOption(String),
    #[error("{0} needs a value")]
    OptionWithoutValue(String),
    /// The option parser's own message, such as for a value after an option that takes none.
    #[error("{message}")]
    OptionSyntax { message: String },
    /// The value is left out, since it may be a secret.
    #[error("{option} takes {expected}")]
    BadOptionValue { option: String, expected: &'static str },
    #[error("{0} and {1} exclude each other")]
    OptionsExclude(&'static str, &'static str),
    #[error("a word is neither an option nor a value; look for a stray space, or a pasted dash")]
    StrayWord,
    #[error("--uid: give the user's name")]
    NumericUser,
}

impl ValueError {
    pub fn malformed(text: &str, expected: &'static str) -> Self {
        Self::Malformed { text: text.to_owned(), expected }
    }

    /// Names the key, option or line that held the value.
    pub fn at(self, place: impl Into<String>) -> Self {
        Self::At { place: place.into(), cause: Box::new(self) }
    }
}

impl From<HostListError> for ValueError {
    fn from(error: HostListError) -> Self {
        Self::HostList(error)
    }
}

fn key_advice(name: &str, known: &[&'static str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(key) => format!("did you mean `{key}`?"),
        None => format!("the keys here are {}", known.join(", ")),
    }
}

fn did_you_mean(suggestion: &Option<String>) -> String {
    suggestion.as_ref().map(|option| format!("; did you mean {option}?")).unwrap_or_default()
}
