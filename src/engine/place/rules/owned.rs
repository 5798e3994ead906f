//! The rule for Slurm's user-exclusive nodes: a task cannot join another user's on a node that
//! either of them wants for its user alone.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::node::Node;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Owned<'a> {
    cluster: &'a Cluster,
    newcomer: Tenant,
}

impl<'a> Filter<'a> for Owned<'a> {
    const CONCERN: Concern = Concern::Machine;
    // Like room, a node comes free when its jobs end, and Slurm's search knows when they do.
    const MEASURES_SIZE: bool = true;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        match ask.size {
            Sizing::Task(spec) => (spec.user.as_ref(), spec.is_exclusive_to_user()),
            Sizing::Replica(_) => (None, false),
        }
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let Sizing::Task(spec) = ask.size else { return None };
        cluster.scheduler(ask.group)?;
        Some(Self { cluster, newcomer: Tenant::of(cluster, spec, ask.on) })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let cluster = self.cluster;
        // An emptied copy of a node has the name of the real one, but none of its tasks.
        let id = if node.ledger.by_tasks.slots > 0 { cluster.nodes.id(&node.name) } else { None };
        let jobs = (id.into_iter().flat_map(|id| cluster.tasks_on(id)))
            .map(|task| &cluster.jobs[cluster.tasks[&task].job]);
        let mut tenants = jobs
            .map(|job| Tenant::of(cluster, &job.spec, job.on()))
            .chain(Tenant::unlisted_on(node));
        let in_the_way = tenants.find(|tenant| tenant.excludes(&self.newcomer));
        pass_or_fail(in_the_way.map(Cause::OtherUser), report)
    }
}
