//! `allot run`: runs a script and commands on a cluster, and prints each answer.

use std::io::IsTerminal;
use std::path::Path;

use crate::cli::args::RunArgs;
use crate::cli::error::CliError;
use crate::cli::output::{Output, print_to_stderr};
use crate::cli::progress::with_progress;
use crate::cli::{Status, open};
use crate::file::disk::shown_path;
use crate::file::{MAX_BYTES, TextFile};
use crate::language::Request;
use crate::language::script::{Statement, parse_script};
use crate::language::text::shown;
use crate::plan::fixes::Fix;
use crate::report::answers::json;
use crate::report::wording::attention::unplaced_work;
use crate::workspace::{Answer, Workspace};

pub fn run(args: &RunArgs) -> Result<Status, CliError> {
    // With --from there is no cluster file, so a single path is the script.
    let (cluster, script) = if args.live.is_given() && args.script.is_none() {
        (None, args.cluster.as_deref())
    } else {
        (args.cluster.as_deref(), args.script.as_deref())
    };
    let origin = args.live.required_origin(cluster)?;
    let statements = read_statements(args, script)?;
    let mut runner =
        Runner { workspace: open(origin)?, output: Output::new(), format: Format::of(args) };

    let mut has_refusal = false;
    let mut strict_failures = Vec::new();
    for statement in &statements {
        let answered = runner.answer(statement)?;
        has_refusal |= answered.answer.reason().is_some();
        if args.strict {
            strict_failures.extend(strict_failure(&statement.text, &answered.answer));
        }
        if let Err(error) = runner.print(statement, &answered) {
            if !error.is_closed_pipe() {
                return Err(error);
            }
            // Nobody is reading any more, so the rest is run only if its result is to be saved.
            if args.save.is_none() {
                break;
            }
        }
    }

    if let Some(path) = &args.save {
        let save = Request::Save { path: Some(path.clone()), force: args.force };
        with_progress("saving", |cancel| runner.workspace.run("--save", &save, cancel))?;
    }
    if args.strict
        && let Some(work) = unplaced_work(runner.workspace.cluster())
    {
        strict_failures.push(format!(
            "the {} is left with {work}",
            runner.workspace.cluster().terms().cluster
        ));
    }
    for failure in &strict_failures {
        print_to_stderr(&format!("--strict: {failure}"));
    }
    Ok(Status::passed_if(!has_refusal && strict_failures.is_empty()))
}

/// The statements of the script, followed by those of each `-c`. If the arguments ask for nothing,
/// the script is read from standard input.
fn read_statements(args: &RunArgs, mut script: Option<&Path>) -> Result<Vec<Statement>, CliError> {
    let stdin = Path::new("-");
    if script.is_none() && args.commands.is_empty() && args.save.is_none() {
        if std::io::stdin().is_terminal() {
            return Err(CliError::NothingToRun);
        }
        script = Some(stdin);
    }
    let mut statements = Vec::new();
    if let Some(path) = script {
        let origin = if path == stdin { "<stdin>".into() } else { shown_path(path) };
        statements = parse_script(&origin, &TextFile::read(path, MAX_BYTES)?.text)?;
    }
    for (number, command) in (1..).zip(&args.commands) {
        for statement in parse_script(&format!("<command {number}>"), command)? {
            let request = statement.request.typed();
            statements.push(Statement { request, is_stored: false, ..statement });
        }
    }
    for statement in &mut statements {
        if statement.request.needs_console() {
            return Err(CliError::NeedsConsole(statement.text.clone()));
        }
        if args.force {
            statement.request = statement.request.clone().forced();
        }
    }
    Ok(statements)
}

/// Why `--strict` fails this answer, if it does. Work that a real change leaves unplaced is checked
/// at the end of the run, because a later command may place it.
fn strict_failure(text: &str, answer: &Answer) -> Option<String> {
    if !answer.unsure().is_empty() {
        return Some(format!("the answer to {} is unsure", shown(text)));
    }
    if let Answer::Accepted(accepted) = answer
        && accepted.dry_run
    {
        return Some(format!("{} would leave {}", shown(text), unplaced_work(&accepted.after)?));
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

impl Format {
    fn of(args: &RunArgs) -> Self {
        if args.json {
            Self::Json
        } else if args.csv {
            Self::Csv
        } else {
            Self::Text
        }
    }
}

/// An answer, with the fixes for its refusal if it has one.
pub struct Answered {
    pub answer: Answer,
    fixes: Vec<Fix>,
}

/// Runs statements on a workspace, and prints their answers in one format.
pub struct Runner {
    pub workspace: Workspace,
    pub output: Output,
    pub format: Format,
}

impl Runner {
    /// Runs one statement. In JSON, an error is also printed as an object, so that a program that
    /// reads the output gets one object for each statement.
    pub fn answer(&mut self, statement: &Statement) -> Result<Answered, CliError> {
        let result = with_progress(&statement.text, |cancel| {
            let answer = self.workspace.run_statement(statement, cancel)?;
            answer.complete()?;
            let fixes = answer.refusal().map(|refused| refused.fixes(cancel)).unwrap_or_default();
            Ok(Answered { answer, fixes })
        });
        if let Err(error) = &result
            && self.format == Format::Json
        {
            // The error that is returned matters more than a failure to print this copy of it.
            let _ = self.output.json(&json::failure(&statement.text, error));
        }
        result
    }

    pub fn print(&mut self, statement: &Statement, answered: &Answered) -> Result<(), CliError> {
        let Answered { answer, fixes } = answered;
        let text = &statement.text;
        match self.format {
            Format::Text => self.output.page(&answer.page(text, fixes)),
            Format::Json => self.output.json(&answer.json(text, fixes)),
            Format::Csv => {
                // Refusals and explanations have no rows, but must not be lost.
                if matches!(answer, Answer::Refused(_) | Answer::Why(..)) {
                    print_to_stderr(&answer.page(text, fixes).to_string());
                }
                answer.csv_rows().map_or(Ok(()), |rows| self.output.csv(rows))
            }
        }
    }
}
