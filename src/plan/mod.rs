//! Questions answered by running the engine on copies.

pub mod advice;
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
pub mod purchase;
pub mod rebalance;
pub mod replay;
pub mod resume;
pub mod roll;
pub mod safety;
pub mod sbatch;
mod search;
pub mod survive;
pub mod timeline;
pub mod when;

pub use search::Plan;
