//! Keeps the room that autoscalers need. One that can reach its maximum today, with all other work
//! as it is, must still be able to after the nodes have gone.

use std::collections::BTreeMap;

use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::autoscalers::Ceilings;
use crate::plan::consolidate::{KeepReason, Saving};
use crate::plan::search::Plan;

type Found = (Plan, Saving);
/// Finds the best plan that keeps these nodes.
type Search<'a> = &'a dyn Fn(BTreeMap<NodeId, KeepReason>) -> Result<Found, Refusal>;

/// A workload whose autoscaler reaches its maximum today, but not after the plan.
fn capped_workload(today: &Cluster, plan: &Plan, cancel: &CancelToken) -> Option<Name> {
    if plan.commands.is_empty() {
        return None;
    }
    let before = Ceilings::new(today, cancel);
    let after = Ceilings::new(&plan.outcome.cluster, cancel);
    let id = today.jobs.ids().find(|&id| after.of(id).is_some() && before.of(id).is_none())?;
    Some(today.jobs[id].name.clone())
}

/// The plan itself if it caps no autoscaler. Otherwise a plan that removes only as many of its first
/// nodes as can go without that.
pub(super) fn keep_room(
    today: &Cluster,
    (plan, saving): Found,
    search: Search<'_>,
    cancel: &CancelToken,
) -> Result<Found, Refusal> {
    let Some(mut workload) = capped_workload(today, &plan, cancel) else {
        return Ok((plan, saving));
    };
    let ids: BTreeMap<_, _> = today.nodes.iter().map(|(id, node)| (&node.name, id)).collect();
    let removing_first = |count: usize, workload: &Name| {
        let reason = KeepReason::Autoscaler(workload.clone());
        let given_back = saving.stages[count..].iter().map(|stage| (&stage.node, reason.clone()));
        let kept = saving.kept.iter().map(|(node, reason)| (node, reason.clone()));
        search(kept.chain(given_back).map(|(node, reason)| (ids[node], reason)).collect())
    };

    let (mut enough_room, mut too_many) = (0, saving.stages.len());
    while enough_room + 1 < too_many {
        let count = enough_room.midpoint(too_many);
        match capped_workload(today, &removing_first(count, &workload)?.0, cancel) {
            Some(capped) => (too_many, workload) = (count, capped),
            None => enough_room = count,
        }
    }
    let (plan, smaller) = removing_first(enough_room, &workload)?;
    // The smaller search could choose among few nodes, so its bound holds only for those.
    Ok((plan, Saving { bound: saving.bound, ..smaller }))
}
