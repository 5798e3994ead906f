//! Divides a group's pool of slots among its consumers, and takes slots back from those that use
//! too many.
//!
//! `plan` reads the share tree as it stands at one time of day. `allocate` turns the pool, the plan
//! and the demand into an allocation, using `divide` and `loans`. `redivide` stores a new
//! allocation, and `reclaim` and `limits` enforce it. `actions` has the commands that edit the
//! tree.

pub mod actions;
mod allocate;
pub mod divide;
pub mod history;
mod limits;
pub mod loans;
pub mod plan;
pub mod reclaim;
pub mod redivide;
