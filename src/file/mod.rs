//! The cluster file: TOML to [`Cluster`] and back.

mod bills;
mod build;
mod chunks;
mod comments;
pub mod describe;
mod diagnostics;
mod digest;
pub mod disk;
pub mod guard;
pub mod imports;
mod merge;
pub mod pairs;
mod read;
pub mod reconcile;
mod replace;
pub mod samples;
mod state;
mod text_file;
pub mod write;

pub use diagnostics::InvalidFile;
pub use digest::digest;
pub use merge::merge_profiles;
pub use replace::{is_stream, replace};
pub use text_file::{NOT_TEXT, TextFile};

use crate::engine::{Cluster, Watch};

/// The newest format that this program reads, and the one that it writes.
pub const FORMAT: u64 = 1;
pub const MOST_BYTES: u64 = 64 << 20;

/// `origin` names the text in errors; `name` is the cluster's unless the text gives one.
pub fn load(text: &str, origin: &str, name: &str, watch: &Watch) -> Result<Cluster, InvalidFile> {
    let mut problems = diagnostics::Problems::default();
    let cluster =
        read::document(text, &mut problems).map(|document| build::cluster(document, name, &mut problems, watch));
    cluster.flatten().ok_or_else(|| problems.render(text, origin))
}

/// The whole state as a file. With the text that the cluster came from, its comments and order are kept.
pub fn render(cluster: &Cluster, original: Option<&str>) -> Result<String, String> {
    let mut text = match original {
        Some(original) if merge::is_bulk(original) => {
            format!("{}\n{}", merge::heading(original), write::fresh(cluster)).trim_start().to_owned()
        }
        Some(original) => merge::merge(cluster, original)?,
        None => write::fresh(cluster),
    };
    text.truncate(text.trim_end().len());
    text = text + "\n" + &state::text(cluster);
    if text.len() as u64 > MOST_BYTES {
        return Err("the file would pass the limit of 64 MiB, and could not be opened again".into());
    }
    Ok(text)
}
