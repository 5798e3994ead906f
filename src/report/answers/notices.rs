//! The short answers that confirm something was done to files or scenarios.

use std::path::Path;

use serde_json::{Value, json};

use crate::engine::Name;
use crate::engine::model::caveats::Unsure;
use crate::file::disk::shown_path;
use crate::file::guard::needs_force;
use crate::file::scenarios::MAIN;
use crate::language::request::Switch;
use crate::language::text::{counted, printable};
use crate::report::answers::refused;
use crate::report::columns::Rows;
use crate::report::page::{Page, Tone};
use crate::report::view::View;
use crate::workspace::{Replayed, Switched, Workspace, WriteWarning};

/// An answer that is only a few lines and JSON fields.
pub struct Notice {
    page: Page,
    json: Value,
}

impl Notice {
    fn without_json(page: Page) -> Self {
        Self { page, json: json!({}) }
    }
}

impl<'a> View<'a> for Notice {
    fn page(&self) -> Page {
        self.page.clone()
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        self.json.clone()
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}

pub fn wrote(path: &Path, warnings: &[WriteWarning]) -> Notice {
    let mut page = Page::of_line(Tone::Good, format!("wrote {}", shown_path(path)));
    for warning in warnings {
        let (heading, commands): (_, &[String]) = match warning {
            WriteWarning::NotSaved(commands) => {
                ("These changes do not work at present, so they stay unsaved:", commands)
            }
            WriteWarning::NotInScript(commands) => {
                ("These changes do not work at present, so the script leaves them out:", commands)
            }
            WriteWarning::OtherPlan => (
                "The cluster has changed since you saw the plan, so the plan was made again. \
                 The script has other commands than you saw.",
                &[],
            ),
        };
        page.add_line(Tone::Warning, heading);
        for command in commands {
            page.add_line(Tone::Plain, format!("  {}", printable(command)));
        }
    }
    Notice { page, json: json!({"path": path.to_string_lossy()}) }
}

pub fn would_replace(objection: &str) -> Notice {
    Notice::without_json(Page::of_line(Tone::Warning, needs_force(&objection)))
}

/// The answer of `recover --discard`.
pub fn discarded(journals: u64) -> Notice {
    let text = format!("forgot {} of unsaved changes", counted(journals, "set"));
    Notice::without_json(Page::of_line(Tone::Good, text))
}

/// The answer of `recover` and `refresh`. `text` is the request as it was typed.
pub fn replayed(text: &str, replayed: &Replayed) -> Notice {
    let changes = counted(replayed.made, "change");
    let mut page = Page::of_line(Tone::Good, format!("{}: {changes} made again", printable(text)));
    for refusal in &replayed.refused {
        page.add_line(Tone::Bad, format!("now refused: {}", printable(&refusal.text)));
        page.add_line(Tone::Plain, format!("  {}", refused::headline(refusal)));
    }
    for edit in &replayed.overwritten {
        page.add_line(Tone::Warning, format!("replaces a newer change to {edit}"));
    }
    for line in scenario_conflicts(replayed) {
        page.add_line(Tone::Warning, line);
    }
    if let Some(path) = &replayed.kept {
        page.add_line(Tone::Plain, format!("The journal is kept as {}", shown_path(path)));
    }
    Notice::without_json(page)
}

/// One sentence for each whole scenario that both the user and somebody else have touched.
pub fn scenario_conflicts(replayed: &Replayed) -> impl Iterator<Item = String> {
    let not_dropped = replayed.not_dropped.iter().map(|name| {
        format!("Scenario {name} is not dropped, since the file has newer changes to it.")
    });
    let merged = replayed.merged.iter().map(|name| {
        format!("The file has a scenario {name} too. It now holds your changes as well.")
    });
    let closed = replayed
        .closed
        .iter()
        .map(|name| format!("The file no longer has scenario {name}, so this is scenario {MAIN}."));
    not_dropped.chain(merged).chain(closed)
}

/// The answer of `scenario`.
pub fn switched(Switched { now, from, dropped, refused_commands }: &Switched) -> Notice {
    let text = match (dropped, from) {
        (Some(name), _) => format!("dropped {name}; this is scenario {now}"),
        (None, Some(from)) => format!("this is scenario {now}, as a copy of {from}"),
        (None, None) => format!("this is scenario {now}"),
    };
    let mut page = Page::of_line(Tone::Good, text);
    for command in refused_commands {
        page.add_line(
            Tone::Warning,
            format!("no longer works, and is left out: {}", printable(command)),
        );
    }
    Notice { page, json: json!({"scenario": now, "refused": refused_commands}) }
}

/// Says in advance what a `scenario` command would do.
pub fn switch_preview(workspace: &Workspace, name: &Name, switch: &Switch) -> (Tone, String) {
    let exists = workspace.scenario_names().any(|other| other == name);
    match switch {
        Switch::Drop => {
            (Tone::Warning, format!("Deletes {name} with its changes. Undo brings it back."))
        }
        Switch::From(other) => {
            (Tone::Plain, format!("Switches to {name}, and makes it the same as {other}."))
        }
        Switch::To if exists => (Tone::Plain, format!("Switches to {name}.")),
        Switch::To => {
            let now = workspace.scenario();
            (
                Tone::Plain,
                format!("Starts a scenario where {now} is now. Each has its own changes and undo."),
            )
        }
    }
}
