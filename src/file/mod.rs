//! The cluster file: from TOML to a [`Cluster`] and back, and safe reading and writing of files.
//!
//! Loading goes through `read`, `migrate` and `build`. Saving goes through `describe`, and then
//! through `write` for a new file or `edit` for one that exists.

mod build;
mod chunks;
pub mod decode;
pub mod describe;
mod diagnostics;
mod digest;
pub mod disk;
mod document;
mod edit;
mod error;
pub mod guard;
pub mod migrate;
pub mod pairs;
mod read;
pub mod reconcile;
pub mod record;
mod replace;
pub mod samples;
pub mod scenarios;
pub mod seal;
mod section;
mod state;
mod syntax;
mod text_file;
pub mod wall_clock;
pub mod write;

pub use diagnostics::InvalidFile;
pub use digest::digest;
pub use edit::{comment_lines, merge_profiles};
pub use error::{FileError, RenderError};
pub use replace::{is_stream, replace};
pub use text_file::TextFile;

use crate::engine::{CancelToken, Cluster};
use crate::file::diagnostics::Problems;
use crate::file::edit::RemovedComments;
use crate::file::scenarios::Stored;

/// The newest format of a cluster file that this program reads, and the one that it writes.
pub const FORMAT: u64 = 1;
/// The size of the largest cluster file or script that is read.
pub const MAX_BYTES: u64 = 64 << 20;

/// Everything that a cluster file holds.
pub struct Loaded {
    pub cluster: Cluster,
    pub scenarios: Vec<Stored>,
    /// Whether the file sets the key `clock`.
    pub states_clock: bool,
}

/// Loads the cluster of a file, without its scenarios. See [`load_all`].
pub fn load(
    text: &str,
    origin: &str,
    name: &str,
    cancel: &CancelToken,
) -> Result<Cluster, InvalidFile> {
    load_all(text, origin, name, cancel).map(|loaded| loaded.cluster)
}

/// Loads the text of a cluster file. `origin` is the text's name in error messages. The cluster is
/// called `name` unless the file states a name.
pub fn load_all(
    text: &str,
    origin: &str,
    name: &str,
    cancel: &CancelToken,
) -> Result<Loaded, InvalidFile> {
    let mut problems = Problems::default();
    let loaded = read::document(text, &mut problems).and_then(|document| {
        let scenarios = build::scenarios(&document, &mut problems);
        let states_clock = document.settings.clock.is_some();
        let cluster = build::cluster(document, name, &mut problems, cancel)?;
        Some(Loaded { cluster, scenarios, states_clock })
    });
    loaded.ok_or_else(|| problems.render(text, origin))
}

/// Writes a cluster with all of its state as the text of a file. If `original` is the text that the
/// cluster came from, its comments, order and scenarios are kept.
pub fn render(cluster: &Cluster, original: Option<&str>) -> Result<String, RenderError> {
    render_all(cluster, None, original)
}

/// As [`render`], but `scenarios`, if given, take the place of those in the original.
pub fn render_all(
    cluster: &Cluster,
    scenarios: Option<&[Stored]>,
    original: Option<&str>,
) -> Result<String, RenderError> {
    render_with(cluster, scenarios, original, RemovedComments::KeepThoseAbove)
}

/// As [`render_all`], for a cluster that a new import has changed. The user did not ask for any
/// entry to be removed, so every comment of such an entry stays.
pub fn render_imported(
    cluster: &Cluster,
    scenarios: &[Stored],
    original: &str,
) -> Result<String, RenderError> {
    render_with(cluster, Some(scenarios), Some(original), RemovedComments::KeepAll)
}

fn render_with(
    cluster: &Cluster,
    scenarios: Option<&[Stored]>,
    original: Option<&str>,
    removed_comments: RemovedComments,
) -> Result<String, RenderError> {
    let new_file = || write::new_file(cluster, scenarios.unwrap_or_default());
    let unsealed = original.map(seal::unsealed);
    let (original, record) = unsealed.as_deref().map(record::split).unzip();
    let mut text = match original {
        None => new_file(),
        Some(original) => {
            let must_keep_scenarios = scenarios.is_none() && original.contains("[[scenario]]");
            if edit::is_large_and_uncommented(&original) && !must_keep_scenarios {
                format!("{}\n{}", edit::heading(&original), new_file()).trim_start().to_owned()
            } else {
                edit::edit_file(cluster, scenarios, &original, removed_comments)?
            }
        }
    };
    text.truncate(text.trim_end().len());
    text.push('\n');
    text += &state::to_toml(cluster);
    if let Some(record) = record
        && !record.is_empty()
    {
        text.extend(["\n", &record]);
    }
    if text.len() as u64 > MAX_BYTES {
        return Err(RenderError::TooLarge);
    }
    Ok(text)
}
