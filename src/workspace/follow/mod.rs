//! Keeps a workspace up to date with its source, with the user's steps on top.
//!
//! A [`Follower`] says when to read the source. Each [`Reading`] is prepared as an [`Update`] on a
//! copy of the workspace, which may take a while, and the workspace then adopts the update at once.
//! Every reading builds a whole new base, in the way that opening does, so a followed cluster
//! cannot drift from a fresh import.

mod files;
mod follower;
mod reader;
mod update;

pub use files::UnfinishedFile;
pub use follower::Follower;
pub use update::{Reading, Update};
