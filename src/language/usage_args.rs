//! Reads the arguments of `usage`.

use crate::language::ParseError;
use crate::language::args::Args;
use crate::language::request::{Request, UsageSource};

pub fn usage(args: &Args) -> Result<Request, ParseError> {
    match (args.optional_path(), args.flag("clear")?) {
        (Some(path), false) => Ok(Request::Usage(UsageSource::File(path))),
        (None, true) => Ok(Request::Usage(UsageSource::Clear)),
        (Some(_), true) | (None, false) => Err(ParseError::UsageWithoutSource),
    }
}
