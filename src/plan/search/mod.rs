//! The one search behind fixes, `rebalance`, `consolidate`, `grow --mix`, `roll` and `forecast`.
//!
//! It works on a [`Board`], a flat picture of the cluster in which a step takes nanoseconds. A
//! planner closes bins, lowers their limits or adds items, and [`Board::repair`] then moves and
//! swaps until nothing is overloaded. The board is only a guide: it knows most rules but not all,
//! so its moves are replayed by the engine, on a [`Course`].
//!
//! Chance comes from a fixed seed and effort is counted in steps, so the same input gives the same
//! plan.

mod board;
mod bounds;
mod build;
mod cheapest;
mod clashes;
mod counts;
mod course;
pub mod eligible;
mod fewest;
mod hardware;
mod load;
mod order;
mod patterns;
pub mod pending;
mod repair;

pub use board::{Bin, Board, Move};
pub use build::Role;
pub use cheapest::{LEAST_EFFORT, Offer};
pub use counts::{largest, largest_from, least, new_nodes, trial_name};
pub use course::{Course, Plan, commands_for, moves_between};
pub use load::Load;
