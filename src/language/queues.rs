//! Reading the commands about queues.

use crate::engine::command::EditVerb;
use crate::engine::refusal::Kind;
use crate::engine::units::Seconds;
use crate::engine::{Command, Name};
use crate::language::ParseError;
use crate::language::args::Args;
use crate::language::codec::GroupName;
use crate::language::facts::RESERVATION;
use crate::language::request::Question;

pub fn reservation(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = if verb == EditVerb::Set {
        args.some_options(RESERVATION)?
    } else {
        args.options(RESERVATION)?
    };
    Ok(Command::Reservation { verb, name: args.name(0)?, options })
}

pub fn when(args: &Args) -> Result<Question, ParseError> {
    let kind = match args.words.get(1).map(|_| args.word(0).to_lowercase()).as_deref() {
        None => None,
        Some("job") => Some(Kind::Job),
        Some("node") => Some(Kind::Node),
        Some(other) => return Err(ParseError::NeitherJobNorNode(other.to_owned())),
    };
    Ok(Question::When { kind, name: args.name(args.words.len().saturating_sub(1))? })
}

pub fn replay(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Replay { log: args.path(0), group: args.value::<GroupName>("group")? })
}

/// `grow` with a log in place of a script.
pub fn grow(args: &Args, like: Vec<Name>, wait: Seconds) -> Result<Question, ParseError> {
    if let Some(other) =
        ["for", "mix", "survive", "zones"].into_iter().find(|option| args.has(option))
    {
        return Err(ParseError::ConflictsWithWait { option: other });
    }
    Ok(Question::GrowForLog { log: args.optional_path(), like, wait })
}
