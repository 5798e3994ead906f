//! What any work asks of a node, and the one placer. Replicas and tasks differ here only in their
//! size and in how they rank the nodes that pass.

pub mod diagnosis;
pub mod kube_scores;
pub mod placer;
pub mod rank;
pub mod room;
pub mod rules;
pub mod search;
pub mod signature;
pub mod tasks;
pub mod victims;

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::ask::Ask;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::ask::Sizing;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::ask::WorkId;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::signature::Signature;
#[allow(unused_imports)]
pub(crate) use crate::engine::place::placer::Placer;
#[allow(unused_imports)]
pub(crate) use crate::engine::place::rules::Concern;
pub mod ask {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ask::Ask;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ask::Sizing;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ask::WorkId;
}
pub mod index {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::index::CompactCluster as Shelved;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::index::NodeIndex as Index;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::index::bounds::NodeBounds as Reach;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::index::trie::best;
}
