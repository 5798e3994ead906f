//! The search for moves, which fixes, `rebalance`, `consolidate`, `grow --mix`, `roll` and
//! `forecast` all use.
//!
//! The engine is too slow to try millions of moves, so the search works on a [`BinPacking`]: a
//! bin-packing model in which nodes are bins, and replicas and tasks are items. A planner takes
//! four steps:
//!
//! 1. It states its goal by closing bins, lowering their limits, or adding items. This overloads
//!    some bins.
//! 2. [`BinPacking::repair`] moves and swaps items until no bin is overloaded, and
//!    [`BinPacking::reduce_moves`] undoes the moves that turn out not to be needed.
//! 3. [`BinPacking::order`] puts the moves into an order in which each one fits.
//! 4. A [`DraftPlan`] replays the moves in the engine.
//!
//! The model knows most placement rules, but not all. Because of the last step, a rule that it does
//! not know can make a plan worse, but never wrong.
//!
//! Random choices come from a fixed seed, and effort is counted in steps and not in time. So the
//! same input gives the same plan on every machine.

mod bounds;
mod build;
mod build_rules;
mod cheapest;
mod conflicts;
mod counts;
mod cover;
mod draft;
mod evictions;
mod item_size;
mod load;
mod mobility;
mod moves;
mod order;
mod packing;
mod patterns;
pub mod pending;
mod possible_hosts;
mod reduce_moves;
mod repair;

pub use bounds::SharedThreads;
pub use cheapest::{MIN_EFFORT, OptionalBin, node_cost};
pub use counts::{CountRange, largest, largest_by_doubling};
pub use draft::{DraftPlan, Plan, commands_for};
pub use load::{AXES, Load};
pub use mobility::Mobility;
pub use moves::{Move, moves_between};
pub use packing::{Bin, BinPacking};
pub use possible_hosts::PossibleHosts;
