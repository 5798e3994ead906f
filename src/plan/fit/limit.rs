//! Names the thing that stops one more copy from fitting. The name is the code of a cause or of a
//! refusal, such as `memory`.

use std::collections::BTreeMap;

use crate::engine::model::shortage::OwnedAsk;
use crate::engine::place::placer::Placer;
use crate::engine::{Cluster, Name, Refusal};

/// The code that occurs most often. Among equals, it is the first in the alphabet.
fn most_common(codes: impl Iterator<Item = Name>) -> Option<Name> {
    let mut tally = BTreeMap::<_, u64>::new();
    for code in codes {
        *tally.entry(code).or_default() += 1;
    }
    let (code, _) = tally.into_iter().rev().max_by_key(|&(_, count)| count)?;
    Some(code)
}

/// The resource that runs out on most of the nodes that have room for no more than `count` copies.
/// If there is none, the rule that keeps the work off most nodes.
pub(super) fn limit_on_nodes(
    cluster: &Cluster,
    need: &OwnedAsk,
    placer: &Placer<'_>,
    count: u64,
) -> Name {
    let nodes = || cluster.nodes_of(need.group()).map(|(_, node)| node);
    let exhausted = nodes().map(|node| placer.room(node)).filter(|room| room.count <= count);
    let causes = || nodes().flat_map(|node| placer.causes(node)).map(|cause| cause.code().into());
    most_common(exhausted.filter_map(|room| room.limiting_resource).map(Name::from))
        .or_else(|| most_common(causes()))
        .unwrap_or_else(|| "too_few_nodes".into())
}

/// The limit behind the refusal of one more copy.
pub(super) fn limit_of_refusal(refusal: &Refusal) -> Name {
    match refusal {
        Refusal::NoCapacity(shortage) if shortage.excess.is_none() => {
            limit_on_nodes(&shortage.cluster, &shortage.need, &shortage.placer(), 0)
        }
        other => other.code().into(),
    }
}
