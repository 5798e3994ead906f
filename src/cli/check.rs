//! `allot check`: tests that a cluster file is valid, that all its work has a place, and that
//! nothing is overcommitted.

use serde_json::json;

use crate::cli::args::CheckArgs;
use crate::cli::error::CliError;
use crate::cli::output::{Output, ignoring_closed_pipe};
use crate::cli::{Status, open};
use crate::report::answers::check::CheckResult;

pub fn check(args: &CheckArgs) -> Result<Status, CliError> {
    let opened = open(args.live.required_origin(args.cluster.as_deref())?);
    let mut output = Output::new();
    if let Err(error) = &opened
        && args.json
    {
        // The error that is returned matters more than a failure to print this copy of it.
        let _ =
            output.json(&json!({"ok": false, "reason": "invalid", "message": error.to_string()}));
    }
    let workspace = opened?;
    let result = CheckResult::of(workspace.cluster(), args.strict);
    let written = if args.json { output.json(&result.json()) } else { output.page(&result.page()) };
    ignoring_closed_pipe(written)?;
    Ok(Status::passed_if(result.has_passed()))
}
