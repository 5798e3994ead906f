//! The nodes that have room for a job's tasks at one time, while a search moves through time.

use std::collections::BTreeMap;

/// Each node is known by its rank in the job's order of preference.
#[derive(Default)]
pub(super) struct OpenNodes {
    /// How many tasks each node can take. No figure is 0.
    pub rooms: BTreeMap<usize, u64>,
    /// How many nodes have each amount of room.
    nodes_by_room: BTreeMap<u64, u64>,
}

impl OpenNodes {
    /// Gives a node room for this many more tasks, or fewer.
    pub fn change(&mut self, rank: usize, tasks: i64) {
        let old = self.rooms.remove(&rank).unwrap_or(0);
        if let Some(nodes @ 2..) = self.nodes_by_room.remove(&old) {
            self.nodes_by_room.insert(old, nodes - 1);
        }
        let new = old.saturating_add_signed(tasks);
        if new > 0 {
            self.rooms.insert(rank, new);
            *self.nodes_by_room.entry(new).or_default() += 1;
        }
    }

    /// The most tasks that this many of the nodes can take together.
    pub fn most_tasks_on(&self, mut nodes: u64) -> u64 {
        let mut tasks = 0u64;
        for (&room, &with_room) in self.nodes_by_room.iter().rev() {
            let taken = with_room.min(nodes);
            tasks = tasks.saturating_add(room.saturating_mul(taken));
            nodes -= taken;
            if nodes == 0 {
                break;
            }
        }
        tasks
    }
}
