//! The placement rules, and the placer that applies them to choose nodes.
//!
//! A replica or a task is described by an `Ask`. A `Placer` prepares every rule in `rules` for that
//! ask once. It can then count the room on a node, list the causes for which a node fails, or
//! search for the best nodes. Replicas and tasks differ only in their size, and in how `rank`
//! orders the nodes that pass. Nothing in this folder changes the cluster.

pub mod diagnosis;
mod kube_preemption;
pub mod kube_scores;
pub mod placer;
pub mod preemption;
pub mod rank;
pub mod room;
pub mod rules;
pub mod search;
pub mod signature;
pub mod tasks;
pub mod victims;
