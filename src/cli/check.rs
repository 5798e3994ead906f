//! `allot check`: is the file valid, everything placed, and nothing overcommitted?

use serde_json::json;

use crate::cli::args::CheckArgs;
use crate::cli::output::{Output, Stop};
use crate::cli::{Outcome, open};
use crate::report::answers::check::CheckResult;

pub fn check(args: &CheckArgs) -> Outcome {
    let workspace =
        open(args.live.required_origin(args.cluster.as_deref())?).inspect_err(|stop| {
            if let (Stop::Error(message), true) = (stop, args.json) {
                let _ = Output::new()
                    .json(&json!({"ok": false, "reason": "invalid", "message": message}));
            }
        })?;
    let result = CheckResult::of(workspace.cluster(), args.strict);
    let mut output = Output::new();
    match if args.json { output.json(&result.json()) } else { output.page(&result.page()) } {
        Ok(_) | Err(Stop::ClosedPipe) => Ok(result.has_passed()),
        Err(stop) => Err(stop),
    }
}
