//! Questions answered by running the engine on copies.

pub mod advice;
pub mod capabilities;
pub mod comeback;
pub mod compare;
pub mod consolidate;
pub mod diff;
#[cfg(feature = "program")]
pub mod findings;
pub mod fit;
pub mod fixes;
pub mod forecast;
pub mod grow;
mod leaders;
pub mod mix;
mod pending;
pub mod rebalance;
pub mod replay;
pub mod roll;
pub mod safety;
pub mod sbatch;
pub mod schedule;
mod search;
mod shop;
pub mod survive;
mod takers;
pub mod typical;
pub mod when;

pub use search::Plan;
