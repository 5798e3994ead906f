//! The rule for named resources, such as a type of GPU: a node must have enough of each free. A
//! node that does not state a resource has none of it.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::node::Node;
use crate::engine::model::work::{Cause, Quantity, Resources};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};
use crate::engine::{Cluster, Name};

pub struct Named<'a> {
    ask: Ask<'a>,
}

/// The resources of which the work needs more than none.
fn needs(resources: &Resources) -> impl Iterator<Item = (&Name, &Quantity)> {
    resources.iter().filter(|(_, need)| need.value > 0)
}

impl<'a> Filter<'a> for Named<'a> {
    const CONCERN: Concern = Concern::Machine;
    const MEASURES_SIZE: bool = true;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        &ask.work.resources
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        // A Slurm job's allocation can have named resources that its spec does not list.
        let has_allocations = !ask.state.holds.is_empty();
        (!ask.work.resources.is_empty() || has_allocations).then_some(Self { ask })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let mut room = Room::UNLIMITED;
        for (name, &need) in needs(self.ask.resources_on(node)) {
            // Asking for a count of something that comes in bytes is a mistake, and would fit far
            // too often.
            let has_same_unit =
                node.spec.resources.get(name).is_some_and(|stated| stated.is_size == need.is_size);
            let free = if has_same_unit { node.free_of(name) } else { 0 };
            if free < need.value {
                report(Cause::Lacks { resource: name.clone(), need, free });
            }
            room = room.least(Room { count: free / need.value, limiting_resource: Some(name) });
        }
        room
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        needs(&self.ask.work.resources)
            .map(|(_, need)| bounds.most_free_named / need.value)
            .min()
            .unwrap_or(u64::MAX)
    }

    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        needs(&self.ask.work.resources)
            .next()
            .map(|(name, _)| vec![NodeAttribute::Resource(name.clone())])
    }
}
