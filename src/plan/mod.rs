//! The questions that allot answers by trying commands on copies of a cluster.
//!
//! Each question has a file or a folder, named after its command. They share these parts:
//!
//! - `search` finds moves by bin packing, and replays them in the engine.
//! - `purchase` finds the fewest nodes to buy, for any test of "enough".
//! - `safety` says whether a plan leaves the cluster able to lose a node or a zone.
//! - `advice` gives one type to all the questions whose answer is a plan.

pub mod advice;
pub mod autoscalers;
pub mod capabilities;
pub mod compare;
pub mod consolidate;
pub mod diff;
#[cfg(feature = "program")]
pub mod findings;
pub mod fit;
pub mod fixes;
pub mod forecast;
pub mod grow;
pub mod mix;
pub mod past_load;
pub mod purchase;
pub mod rebalance;
pub mod replay;
pub mod resume;
pub mod rightsize;
pub mod roll;
pub mod safety;
pub mod sbatch;
mod search;
mod simulation;
pub mod survive;
pub mod timeline;
pub mod trends;
mod trial;
#[cfg(feature = "program")]
pub mod use_findings;
pub mod when;
