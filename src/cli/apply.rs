//! `allot apply`: says whether a Kubernetes manifest would fit, and changes nothing.

use crate::cli::args::ApplyArgs;
use crate::cli::error::CliError;
use crate::cli::output::{Output, print_to_stderr};
use crate::cli::run::{Format, Runner};
use crate::cli::{Status, open};
use crate::engine::Command;
use crate::engine::model::kubernetes::manifest::{Contents, Manifest};
use crate::language::Request;
use crate::language::request::Change;
use crate::language::script::Statement;
use crate::language::text::name;

pub fn apply(args: &ApplyArgs) -> Result<Status, CliError> {
    let statement = dry_run_of_manifest(args)?;
    let mut runner = Runner {
        workspace: open(args.live.required_origin(args.cluster.as_deref())?)?,
        output: Output::new(),
        format: if args.json { Format::Json } else { Format::Text },
    };
    let answered = runner.answer(&statement)?;
    let written = runner.print(&statement, &answered);
    let is_too_unsure = args.strict && !answered.answer.unsure().is_empty();
    if is_too_unsure {
        print_to_stderr("--strict: the answer is unsure");
    }
    // A refusal is reported even if its page could not be written.
    if answered.answer.reason().is_some() || is_too_unsure {
        return Ok(Status::Failed);
    }
    written?;
    Ok(Status::Passed)
}

/// The statement `apply FILE --dry-run`. The workspace reads the file when it runs the statement.
fn dry_run_of_manifest(args: &ApplyArgs) -> Result<Statement, CliError> {
    let command = Command::Apply(Manifest {
        file: args.file.to_str().ok_or(CliError::ManifestNameNotUtf8)?.into(),
        namespace: args.namespace.as_deref().map(name).transpose()?,
        replicas: Vec::new(),
        ignored_object_kinds: Vec::new(),
        contents: Contents::Unread,
    });
    let text = command.to_string();
    let request = Request::Change { change: Change::Commands(vec![command]), dry_run: true };
    Ok(Statement { text, request, line: 1, is_stored: false })
}
