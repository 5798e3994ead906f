//! Resources that only some nodes have, by name. A node that does not state one has none of it.

use super::{Ask, Cause, Cluster, Concern, Mark, Node, Reach, Room, Test};
use crate::engine::Name;
use crate::engine::work::{Quantity, Resources};

pub struct Named<'a>(&'a Resources);

impl<'a> Named<'a> {
    fn needs(&self) -> impl Iterator<Item = (&'a Name, &'a Quantity)> {
        self.0.iter().filter(|(_, need)| need.value > 0)
    }
}

impl<'a> Test<'a> for Named<'a> {
    const CONCERN: Concern = Concern::Machine;

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        (!ask.work.resources.is_empty()).then_some(Self(&ask.work.resources))
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let mut room = Room::UNLIMITED;
        for (name, &need) in self.needs() {
            // A count of something that comes in bytes is a slip, and would fit far too often.
            let is_alike = node.spec.resources.get(name).is_some_and(|has| has.is_size == need.is_size);
            let free = if is_alike { node.free_of(name) } else { 0 };
            if free < need.value {
                failed(Cause::Lacks { resource: name.clone(), need, free });
            }
            room = room.least(Room { count: free / need.value, binds: Some(name) });
        }
        room
    }

    fn most_room(&self, reach: &Reach) -> u64 {
        self.needs().map(|(_, need)| reach.most_named / need.value).min().unwrap_or(u64::MAX)
    }

    fn marks(&self) -> Option<Vec<Mark>> {
        self.needs().next().map(|(name, _)| vec![Mark::Resource(name.clone())])
    }
}
