//! `allot run`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use crate::cli::args::RunArgs;
use crate::cli::output::{Output, Stop};
use crate::cli::{Outcome, open, progress};
use crate::engine::CancelToken;
use crate::file::disk::shown_path;
use crate::file::{MOST_BYTES, TextFile};
use crate::language::Request;
use crate::language::script::{Statement, parse_script};
use crate::language::text::shown;
use crate::plan::fixes::Fix;
use crate::report::answers::json;
use crate::report::wording::attention::unplaced_work;
use crate::workspace::{Answer, Workspace};

fn statements(script: Option<&Path>, commands: &[String]) -> Result<Vec<Statement>, String> {
    let mut all = Vec::new();
    if let Some(path) = script {
        let origin = if path == Path::new("-") { "<stdin>".into() } else { shown_path(path) };
        all = parse_script(&origin, &TextFile::read(path, MOST_BYTES)?.text)?;
    }
    for (number, command) in (1..).zip(commands) {
        let typed = parse_script(&format!("<command {number}>"), command)?;
        all.extend(typed.into_iter().map(|statement| Statement { is_stored: false, ..statement }));
    }
    match all.iter().find(|statement| statement.request.needs_console()) {
        Some(statement) => Err(format!("{} works only in the console", shown(&statement.text))),
        None => Ok(all),
    }
}

fn answer(
    workspace: &mut Workspace,
    statement: &Statement,
    cancel: &CancelToken,
) -> Result<(Answer, Vec<Fix>), String> {
    let answer = workspace.run_statement(statement, cancel)?;
    answer.complete().map_err(|error| error.to_string())?;
    let fixes = answer.refusal().map(|refused| refused.fixes(cancel)).unwrap_or_default();
    Ok((answer, fixes))
}

fn print(
    output: &mut Output,
    args: &RunArgs,
    text: &str,
    answer: &Answer,
    fixes: &[Fix],
) -> Outcome {
    if args.json {
        return output.json(&answer.json(text, fixes));
    }
    if !args.csv {
        return output.page(&answer.page(text, fixes));
    }
    if answer.refusal().is_some() || matches!(answer, Answer::Why(..)) {
        let _ = writeln!(std::io::stderr(), "{}", answer.page(text, fixes));
    }
    answer.csv_rows().map_or(Ok(true), |rows| output.csv(rows))
}

/// What `--strict` holds against one answer. What a real change leaves pending is judged at the end
/// of the run.
fn strictly(text: &str, answer: &Answer) -> Option<String> {
    match answer {
        _ if !answer.unsure().is_empty() => {
            Some(format!("the answer to {} is unsure", shown(text)))
        }
        Answer::Accepted(accepted) if accepted.dry_run => {
            unplaced_work(&accepted.after).map(|what| format!("{} would leave {what}", shown(text)))
        }
        _ => None,
    }
}

pub fn run(args: RunArgs) -> Outcome {
    // With --from, the first name is the script's.
    let (cluster, script) = if args.live.is_given() && args.script.is_none() {
        (None, &args.cluster)
    } else {
        (args.cluster.as_deref(), &args.script)
    };
    let origin = args.live.required_origin(cluster)?;
    let is_idle = script.is_none() && args.commands.is_empty() && args.save.is_none();
    if is_idle && std::io::stdin().is_terminal() {
        return Err(String::from(
            "there is nothing to run; give a script, or a command as in -c 'show nodes'",
        )
        .into());
    }
    let script = script.as_deref().or(is_idle.then_some(Path::new("-")));
    let mut statements = statements(script, &args.commands)?;
    if args.force {
        statements
            .iter_mut()
            .for_each(|statement| statement.request = statement.request.clone().forced());
    }
    let (mut workspace, mut output) = (open(origin)?, Output::new());
    let (mut all_accepted, mut objections) = (true, Vec::new());
    for statement in &statements {
        let (answer, fixes) =
            progress::watching(&statement.text, |cancel| answer(&mut workspace, statement, cancel))
                .inspect_err(|error| {
                    if args.json {
                        let _ = output.json(&json::failure(&statement.text, error));
                    }
                })?;
        all_accepted &= answer.reason().is_none();
        if args.strict {
            objections.extend(strictly(&statement.text, &answer));
        }
        match print(&mut output, &args, &statement.text, &answer, &fixes) {
            // Nobody is reading any more, but the file is still wanted.
            Err(Stop::ClosedPipe) if args.save.is_some() => {}
            Err(Stop::ClosedPipe) => break,
            Err(stop) => return Err(stop),
            Ok(_) => {}
        }
    }
    if let Some(path) = &args.save {
        let save = Request::Save { path: Some(path.clone()), force: args.force };
        progress::watching("saving", |cancel| workspace.run("--save", &save, cancel))?;
    }
    objections.extend(
        unplaced_work(workspace.cluster())
            .filter(|_| args.strict)
            .map(|what| format!("the cluster is left with {what}")),
    );
    for objection in &objections {
        let _ = writeln!(std::io::stderr(), "--strict: {objection}");
    }
    Ok(all_accepted && objections.is_empty())
}
