//! The terminal console: keys become requests to the workspace, and its answers become a frame.

mod abilities;
mod actions;
mod app;
mod background;
mod config;
mod editor;
mod effect;
mod form;
pub mod keymap;
mod list;
mod machine;
mod model;
mod opening;
mod panes;
mod picker;
mod planning;
mod prompt;
mod requests;
mod runtime;
mod sifting;
mod tabs;
mod terminal;
#[cfg(test)]
mod tests;
pub mod theme;
mod ticket;
pub mod tour;
mod update;
mod verdict;
mod view;
mod worker;

use std::io::{IsTerminal, Write, stdin, stdout};
use std::time::Duration;

pub use abilities::{Abilities, Colours};
pub use config::{Folders, Looks};

use crate::language::request::Change;
use crate::language::text::printable;
use crate::language::{Request, quote};
use crate::sources::Client;
use crate::workspace::{Journal, Origin, Workspace};

pub fn require_terminal() -> Result<(), String> {
    let need = match stdin().is_terminal() && stdout().is_terminal() {
        true if !Abilities::from_environment().is_dumb => return Ok(()),
        true => "a terminal that can move the cursor, and TERM is `dumb`; here",
        false => "a terminal; in a script or a pipe",
    };
    Err(format!("the console needs {need}, use `allot run`, as in: allot run demo -c 'show nodes'"))
}

/// The command line that opens this workspace's cluster again.
fn reopening(workspace: &Workspace) -> String {
    match (workspace.source.path(), &workspace.source.origin) {
        (Some(path), _) => quote(&crate::file::disk::shown_path(path)),
        (None, Origin::Kubernetes(Client { context: Some(context), .. })) => {
            format!("--from kubernetes --context {}", quote(context))
        }
        (None, origin) if origin.is_live() => format!("--from {}", origin.names().0),
        (None, origin) => quote(&origin.names().0),
    }
}

/// Closes the workspace, and says what became of the work that is not saved. `left` was typed but
/// not carried out.
fn farewell(workspace: &Workspace, left: Vec<(String, Request)>, opener: &str) -> Vec<String> {
    let (mut postponed, mut lines) = (Vec::new(), Vec::new());
    for (text, request) in left {
        match request {
            Request::Change { change: Change::Commands(commands), .. }
                if workspace.journal().is_some() =>
            {
                postponed.push(commands)
            }
            _ => lines.push(format!("Dropped, since it had not been carried out: {text}")),
        }
    }
    match (workspace.close(&postponed), workspace.journal().and_then(Journal::failure)) {
        (true, _) => lines.push(format!(
            "Unsaved changes are kept: run `{opener} {}` and type :recover",
            reopening(workspace)
        )),
        (false, Some(failure)) if workspace.is_unsaved() || !postponed.is_empty() => {
            lines.push(format!("The last unsaved changes were not kept: {failure}"))
        }
        _ => {}
    }
    lines
}

pub fn run(workspace: Workspace, tour: Option<tour::Tour>, looks: &Looks) -> Result<(), String> {
    let folders = Folders::find();
    let config = config::Config::load(folders.config.as_deref(), looks)?;
    let journals = folders.state.map(|state| state.join("journals"));
    let mut app = app::App::new(workspace, config, tour, journals);
    let ended = runtime::run(&mut app);
    let (workspace, left) = app.finish(Duration::from_millis(500));
    farewell(&workspace, left, "allot")
        .into_iter()
        .for_each(|line| drop(writeln!(stdout(), "{}", printable(&line))));

    // Freeing a large model piece by piece would only delay the prompt.
    std::mem::forget(workspace);
    ended
}
