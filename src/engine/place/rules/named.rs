//! Resources that only some nodes have, by name. A node that does not state one has none of it.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::node::Node;
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, Quantity, Resources};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};

pub struct Named<'a>(Ask<'a>);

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
        let differs = !ask.state.holds.is_empty();
        (!ask.work.resources.is_empty() || differs).then_some(Self(ask))
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let mut room = Room::UNLIMITED;
        for (name, &need) in needs(self.0.resources_on(node)) {
            // A count of something that comes in bytes is a slip, and would fit far too often.
            let is_alike =
                node.spec.resources.get(name).is_some_and(|has| has.is_size == need.is_size);
            let free = if is_alike { node.free_of(name) } else { 0 };
            if free < need.value {
                failed(Cause::Lacks { resource: name.clone(), need, free });
            }
            room = room.least(Room { count: free / need.value, binds: Some(name) });
        }
        room
    }

    fn max_room(&self, reach: &NodeBounds) -> u64 {
        needs(&self.0.work.resources)
            .map(|(_, need)| reach.most_named / need.value)
            .min()
            .unwrap_or(u64::MAX)
    }

    fn marks(&self) -> Option<Vec<NodeAttribute>> {
        needs(&self.0.work.resources)
            .next()
            .map(|(name, _)| vec![NodeAttribute::Resource(name.clone())])
    }
}
