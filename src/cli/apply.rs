//! `allot apply`.

use std::io::Write;

use crate::cli::args::ApplyArgs;
use crate::cli::output::Output;
use crate::cli::{Outcome, open, progress};
use crate::engine::Command;
use crate::engine::workloads::manifest::{Contents, Manifest};
use crate::language::Request;
use crate::language::request::Change;
use crate::language::text::name;
use crate::report::answers::json;

pub fn apply(args: &ApplyArgs) -> Outcome {
    let file = args.file.to_str().ok_or_else(|| {
        String::from("the manifest's name is not UTF-8; give it on standard input")
    })?;
    let namespace = args.namespace.as_deref().map(name).transpose()?;
    let command = Command::Apply(Manifest {
        file: file.into(),
        namespace,
        replicas: Vec::new(),
        passed_over: Vec::new(),
        contents: Contents::Unread,
    });
    let (text, request) = (
        command.to_string(),
        Request::Change { change: Change::Commands(vec![command]), dry_run: true },
    );
    let (mut workspace, mut output) =
        (open(args.live.required_origin(args.cluster.as_deref())?)?, Output::new());
    let judged = progress::watching(&text, |cancel| {
        let answer = workspace.run(&text, &request, cancel)?;
        let fixes = answer.refusal().map(|refused| refused.fixes(cancel)).unwrap_or_default();
        Ok::<_, String>((answer, fixes))
    });
    let (answer, fixes) = judged.inspect_err(|error| {
        if args.json {
            let _ = output.json(&json::failure(&text, error));
        }
    })?;
    let printed = if args.json {
        output.json(&answer.json(&text, &fixes))
    } else {
        output.page(&answer.page(&text, &fixes))
    };
    let is_doubted = args.strict && !answer.unsure().is_empty();
    if is_doubted {
        let _ = writeln!(std::io::stderr(), "--strict: the answer is unsure");
    }
    // A closed pipe must not hide a refusal.
    if answer.reason().is_some() || is_doubted { Ok(false) } else { printed }
}
