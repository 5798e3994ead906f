//! The cluster file: TOML to [`Cluster`] and back.

mod bills;
mod build;
mod chunks;
mod comments;
pub mod decode;
pub mod describe;
mod diagnostics;
mod digest;
pub mod disk;
mod error;
pub mod guard;

mod merge;
pub mod migrate;
pub mod pairs;
mod read;
pub mod reconcile;
mod replace;
pub mod samples;
pub mod scenarios;
pub mod seal;
mod state;
mod text_file;
pub mod wall_clock;
pub mod write;

pub use comments::comment_lines;
pub use diagnostics::InvalidFile;
pub use digest::digest;
pub use error::{FileError, RenderError};
pub use merge::merge_profiles;
pub use replace::{is_stream, replace};
pub use text_file::TextFile;

use crate::engine::{CancelToken, Cluster};
use crate::file::scenarios::Stored;

/// The newest format that this program reads, and the one that it writes.
pub const FORMAT: u64 = 1;
pub const MOST_BYTES: u64 = 64 << 20;

/// `origin` names the text in errors; `name` is the cluster's unless the text gives one.
pub fn load(
    text: &str,
    origin: &str,
    name: &str,
    cancel: &CancelToken,
) -> Result<Cluster, InvalidFile> {
    load_all(text, origin, name, cancel).map(|loaded| loaded.cluster)
}

/// All that a cluster file holds.
pub struct Loaded {
    pub cluster: Cluster,
    pub scenarios: Vec<Stored>,
    pub states_clock: bool,
}

pub fn load_all(
    text: &str,
    origin: &str,
    name: &str,
    cancel: &CancelToken,
) -> Result<Loaded, InvalidFile> {
    let mut problems = diagnostics::Problems::default();
    let all = read::document(text, &mut problems).and_then(|document| {
        let scenarios = build::scenarios(&document, &mut problems);
        let states_clock = document.settings.clock.is_some();
        Some(Loaded {
            cluster: build::cluster(document, name, &mut problems, cancel)?,
            scenarios,
            states_clock,
        })
    });
    all.ok_or_else(|| problems.render(text, origin))
}

/// The whole state as a file. With the text that the cluster came from, its comments, order and
/// scenarios are kept.
pub fn render(cluster: &Cluster, original: Option<&str>) -> Result<String, RenderError> {
    render_all(cluster, None, original)
}

/// `scenarios` take the place of those in the original.
pub fn render_all(
    cluster: &Cluster,
    scenarios: Option<&[Stored]>,
    original: Option<&str>,
) -> Result<String, RenderError> {
    let fresh = || write::fresh(cluster, scenarios.unwrap_or_default());
    let original = original.map(seal::unsealed);
    let mut text = match original.as_deref() {
        Some(original)
            if merge::is_bulk(original)
                && (scenarios.is_some() || !original.contains("[[scenario]]")) =>
        {
            format!("{}\n{}", merge::heading(original), fresh()).trim_start().to_owned()
        }
        Some(original) => merge::merge(cluster, scenarios, original)?,
        None => fresh(),
    };
    text.truncate(text.trim_end().len());
    text = text + "\n" + &state::text(cluster);
    if text.len() as u64 > MOST_BYTES {
        return Err(RenderError::TooLarge);
    }
    Ok(text)
}
