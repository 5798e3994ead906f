//! The terminal console. Keys become requests to the workspace, and its answers become frames.
//!
//! The console is built in layers, and each uses only the layers above it in this table.
//!
//! | Layer | Job |
//! |---|---|
//! | `basics` | settings, keys, themes and worker threads |
//! | `widgets` | frames, text, bars, tables and charts |
//! | `forms` | commands laid out as fields |
//! | `model` | the open workspace, and slow analyses of it |
//! | `list` | the `Pane` trait, a pane's read-only context, and its effects |
//! | `panes` | one file for each list of rows that can be selected |
//! | `panels` | charts and details that have no rows to select |
//! | `overlays` | dialogs with their live verdict, popups and tours |
//! | `app` | all state, and how keys and finished work change it |
//! | `view` | the layout of a frame |
//! | `runtime` | the terminal and the event loop |

mod app;
mod basics;
mod forms;
mod list;
mod model;
mod overlays;
mod panels;
mod panes;
mod runtime;
#[cfg(test)]
mod tests;
mod view;
mod widgets;

use std::io;
use std::io::{IsTerminal, Write};
use std::time::Duration;

pub use basics::config::{Appearance, Folders};
pub use basics::terminal_support::{ColourSupport, TerminalSupport};
pub use basics::theme;
pub use overlays::tour;

use crate::console::app::App;
use crate::console::app::closing::close_workspace;
use crate::console::basics::config::{Config, ConfigError};
use crate::console::overlays::tour::Tour;
use crate::language::text::printable;
use crate::workspace::{Follower, Workspace};

/// On quitting, requests that are still waiting get this long to finish.
const QUIT_WAIT: Duration = Duration::from_millis(500);
const USE_RUN_INSTEAD: &str = "use `allot run`, as in: allot run demo -c 'show nodes'";

/// Why the console could not run.
#[derive(Debug, thiserror::Error)]
pub enum ConsoleError {
    #[error("the console needs a terminal; in a script or a pipe, {USE_RUN_INSTEAD}")]
    NotATerminal,
    #[error(
        "the console needs a terminal that can move the cursor, and TERM is `dumb`; here, \
         {USE_RUN_INSTEAD}"
    )]
    DumbTerminal,
    #[error("cannot use the terminal: {0}")]
    Terminal(io::Error),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// Whether the console keeps up with the sources of the clusters that it opens.
pub enum Follow {
    /// It does. This is the follower of the first cluster, if that can change.
    Sources(Option<Follower>),
    Nothing,
}

/// Checks that the console can run here. Call this before the slow work of opening a cluster.
pub fn require_terminal() -> Result<(), ConsoleError> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        Err(ConsoleError::NotATerminal)
    } else if TerminalSupport::from_environment().is_dumb {
        Err(ConsoleError::DumbTerminal)
    } else {
        Ok(())
    }
}

/// Runs the console until the user quits, and then prints what became of any unsaved work.
pub fn run(
    workspace: Workspace,
    following: Follow,
    tour: Option<Tour>,
    flags: &Appearance,
) -> Result<(), ConsoleError> {
    let folders = Folders::find();
    let config = Config::load(folders.config.as_deref(), flags)?;
    let journals = folders.state.map(|state| state.join("journals"));
    let mut app = App::new(workspace, config, tour, journals);
    if let Follow::Sources(follower) = following {
        app.follows = true;
        if let Some(follower) = follower {
            app.follow(follower);
        }
    }
    let result = runtime::run(&mut app);

    let (workspace, unfinished) = app.finish(QUIT_WAIT);
    for message in close_workspace(&workspace, unfinished, "allot") {
        // The terminal may be gone, and there is then nobody to tell.
        let _ = writeln!(io::stdout(), "{}", printable(&message));
    }
    // Freeing a large model piece by piece would only delay the shell's prompt.
    std::mem::forget(workspace);
    result.map_err(ConsoleError::Terminal)
}
