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

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Consumer;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::ConsumerOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::ConsumerSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::GroupOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::GroupSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Policy;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Window;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::Allotment;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::PoolAllocation as Division;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::ShareRow as Row;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::cache::ReallocationCache as Redivisions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::consumer_key;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::history::History;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::history::Sample;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::plan::PlanFault;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::plan::PlannedFigures as Figures;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::pool::Pool;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::pool::PoolRule;
pub mod allocation {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::Allotment;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::Loans;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::PoolAllocation as Division;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::ShareRow as Row;
}
pub mod pool {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::pool::Pool;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::pool::PoolRule;
}
