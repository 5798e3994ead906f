//! `allot check`: tests that a cluster file is valid, that all its work has a place, and that
//! nothing is overcommitted.

use serde_json::json;

use crate::cli::args::CheckArgs;
use crate::cli::error::CliError;
use crate::cli::output::{Output, ignoring_closed_pipe};
use crate::cli::watch::watch;
use crate::cli::{Status, open};
use crate::report::answers::check::CheckResult;
use crate::workspace::Follower;

pub fn check(args: &CheckArgs) -> Result<Status, CliError> {
    let origin = args.live.required_origin(args.cluster.as_deref())?;
    let follower = if args.watch { Follower::start(&origin) } else { None };
    let opened = open(origin);
    if let Err(error) = &opened
        && args.json
    {
        // The error that is returned matters more than a failure to print this copy of it.
        let _ = Output::new()
            .json(&json!({"ok": false, "reason": "invalid", "message": error.to_string()}));
    }
    let workspace = opened?;
    if args.watch {
        watch(workspace, follower, args.json)?;
        return Ok(Status::Passed);
    }
    let mut output = Output::new();
    let result = CheckResult::of(workspace.cluster(), args.strict);
    let written = if args.json { output.json(&result.json()) } else { output.page(&result.page()) };
    ignoring_closed_pipe(written)?;
    Ok(Status::passed_if(result.has_passed()))
}
