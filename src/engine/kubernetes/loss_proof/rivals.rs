//! Says how a pod that finds a node can shut another pod out, other than by its size.

use crate::engine::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::labels::means_node;
use crate::engine::model::table::JobId;
use crate::engine::model::work::Neighbours;

/// The nodes that one pod can close to another. A later variant includes the earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nowhere,
    OwnNode,
    /// Any number of nodes, such as a whole zone.
    Anywhere,
}

/// Whether the pod asks for something that is not on the scale of `room.rs`.
pub fn needs_devices(spec: &JobSpec) -> bool {
    spec.gpus > 0 || !spec.work.resources.is_empty()
}

/// The nodes that a pod of the job `rival` can close to a pod of the job `id`, which may be the
/// same job.
pub fn reach(cluster: &Cluster, rival: JobId, id: JobId) -> Reach {
    let (theirs, ours) = (&cluster.jobs[rival].spec, &cluster.jobs[id].spec);
    let selects_rival = |rule: &&Neighbours| rule.work.selects(&theirs.work.labels);
    let is_same_workload = cluster.workload_of(rival) == cluster.workload_of(id);

    let shifts_spread = ours.work.even.iter().any(|rule| {
        is_same_workload || rule.of.as_ref().is_some_and(|of| of.selects(&theirs.work.labels))
    });
    let shares_claim = ours.claims().iter().any(|claim| theirs.claims().contains(claim));
    if shifts_spread
        || shares_claim
        || (is_same_workload && ours.is_numbered())
        || ours.work.near.iter().any(|rule| selects_rival(&rule))
    {
        return Reach::Anywhere;
    }

    let both = |has: fn(&JobSpec) -> bool| has(ours) && has(theirs);
    let competes_on_node = both(needs_devices)
        || both(|spec| !spec.work.ports.is_empty())
        || both(|spec| !spec.claims().is_empty());
    let their_rules = theirs.work.apart.iter().filter(|rule| rule.work.selects(&ours.work.labels));
    let rules = ours.work.apart.iter().filter(selects_rival).chain(their_rules);
    rules
        .map(|rule| if means_node(&rule.over) { Reach::OwnNode } else { Reach::Anywhere })
        .fold(if competes_on_node { Reach::OwnNode } else { Reach::Nowhere }, Reach::max)
}

/// Whether the job's next pod needs a volume that it does not have yet, and that another pod might
/// take first.
pub fn lacks_volume(cluster: &Cluster, id: JobId) -> bool {
    let spec = &cluster.jobs[id].spec;
    !spec.claims().is_empty()
        && cluster.next_pod_claims(Some(id), spec).iter().any(|pod| {
            pod.claims.iter().any(|wanted| !wanted.spec.as_ref().is_ok_and(|claim| claim.bound))
        })
}
