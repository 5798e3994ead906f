//! Finds the best nodes that pass the rules, without testing every node.
//!
//! A search reads a short list of candidates if a rule gives one. Otherwise it searches the index
//! of each allowed zone, or the index of the whole group. All three give the same answer.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::model::group::Group;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::trie;
use crate::engine::model::index::trie::Trie;
use crate::engine::model::node::Place;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::engine::place::rank::{Rank, Score};
use crate::engine::place::rules::Rule;

/// With more zones than this, one search of the whole group is quicker than a search of each
/// allowed zone.
const FEW_ZONES: usize = 32;

impl<'a> Placer<'a> {
    fn group(&self) -> Option<&'a Group> {
        self.cluster.groups.get(self.ask.group).map(|group| &**group)
    }

    /// The only nodes that can pass, if they are so few that testing each is quicker than searching
    /// the index.
    fn shortlist(&self, group: &Group) -> Option<Vec<NodeId>> {
        let attributes = self
            .rules
            .iter()
            .filter_map(Rule::required_attributes)
            .find(|attributes| group.has_few_nodes_with(attributes))?;
        // The directory does not list attributes that stand for a node's own name.
        let by_name =
            attributes.iter().filter_map(|attribute| self.cluster.nodes.id(attribute.node_name()?));
        let in_group = by_name.filter(|&id| self.cluster.nodes[id].spec.group == *self.ask.group);
        let mut nodes: Vec<_> =
            group.directory.nodes_listed_under(&attributes).chain(in_group).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Some(nodes)
    }

    /// A short list that includes every node that can pass, if the rules give one.
    pub fn candidate_shortlist(&self) -> Option<Vec<NodeId>> {
        self.shortlist(self.group()?)
    }

    /// False only if no node of the zone can pass. No zone is ruled out if some node's Kubernetes
    /// zone label differs from its zone, because the rules may read either.
    fn admits_zone(&self, zone: &Name) -> bool {
        self.rules.iter().all(|rule| rule.admits_zone(zone))
            || self.group().is_some_and(|group| group.nodes_with_other_zone_label > 0)
    }

    /// The index of each zone that may have a node that passes.
    fn admitted_zones(&self, group: &'a Group) -> impl Iterator<Item = &'a Trie> {
        group.index.by_zone.iter().filter(|(zone, _)| self.admits_zone(zone)).map(|(_, trie)| trie)
    }

    /// `None` if there is no room.
    fn score(&self, rank: Rank<'_>, bounds: &NodeBounds, room: u64) -> Option<Score> {
        (room > 0).then(|| rank.score(self.cluster, bounds, room))
    }

    /// The score of one node, given its own bounds. `None` if the node does not pass.
    fn exact_score(&self, rank: Rank<'_>, bounds: &NodeBounds) -> Option<Score> {
        self.score(rank, bounds, self.room(&self.cluster.nodes[bounds.first]).count)
    }

    /// The best `count` nodes in these parts of the index.
    fn search_index(
        &self,
        tries: impl IntoIterator<Item = &'a Trie>,
        rank: Rank<'_>,
        count: u64,
    ) -> Vec<NodeId> {
        let best_possible = |bounds: &NodeBounds| {
            let room = self.rules.iter().map(|rule| rule.max_room(bounds)).min()?;
            self.score(rank, bounds, room)
        };
        trie::best(tries, count as usize, best_possible, |bounds| self.exact_score(rank, bounds))
    }

    /// The best `count` of these nodes, found by testing each.
    fn best_among(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        rank: Rank<'_>,
        count: u64,
    ) -> Vec<NodeId> {
        let with_score = |id| {
            let bounds = NodeBounds::of(id, &self.cluster.nodes[id], 0);
            Some((Reverse(self.exact_score(rank, &bounds)?), id))
        };
        let mut scored: Vec<_> = nodes.filter_map(with_score).collect();
        scored.sort_unstable();
        scored.into_iter().take(count as usize).map(|(_, id)| id).collect()
    }

    /// Up to `count` distinct nodes, best first. Work that tolerates a cordon gets cordoned nodes
    /// only if too few other nodes pass.
    pub(super) fn best(&self, rank: Rank<'_>, count: u64) -> Vec<NodeId> {
        let mut nodes = self.best_up_nodes(rank, count);
        if (nodes.len() as u64) < count
            && self.cluster.totals.cordoned > 0
            && self.cluster.passes_cordon(self.ask)
        {
            let not_up = self
                .cluster
                .nodes_of(self.ask.group)
                .filter(|(_, node)| !node.is_up())
                .map(|(id, _)| id);
            nodes.extend(self.best_among(not_up, rank, count - nodes.len() as u64));
        }
        nodes
    }

    fn best_up_nodes(&self, rank: Rank<'_>, count: u64) -> Vec<NodeId> {
        let Some(group) = self.group() else { return Vec::new() };
        let index = &group.index;
        if let Some(nodes) = self.shortlist(group) {
            let up = nodes.into_iter().filter(|&id| self.cluster.nodes[id].is_up());
            return self.best_among(up, rank, count);
        }
        let is_worth_skipping_zones = index.by_zone.len() <= FEW_ZONES
            && !index.by_zone.keys().all(|zone| self.admits_zone(zone));
        if is_worth_skipping_zones {
            self.search_index(self.admitted_zones(group).chain([&index.unzoned]), rank, count)
        } else {
            self.search_index([&index.unzoned, &index.zoned], rank, count)
        }
    }

    /// The best node of each zone that has room. `None` if there are more than `count` such zones.
    /// A node with no zone counts as a zone of its own.
    fn best_of_every_zone(&self, group: &'a Group, count: u64) -> Option<Vec<NodeId>> {
        let zoned = self
            .admitted_zones(group)
            .flat_map(|trie| self.search_index([trie], Rank::Follower, 1));
        let unzoned = self.search_index([&group.index.unzoned], Rank::Follower, count + 1);
        let nodes: Vec<_> = unzoned.into_iter().chain(zoned).take(count as usize + 1).collect();
        (nodes.len() as u64 <= count).then_some(nodes)
    }

    /// The best node of each zone among `nodes`. The zones with the most room in total come first.
    fn rank_zones(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        struct Zone {
            total_room: u128,
            best_node: NodeId,
            best_room: u64,
        }

        let mut zones: BTreeMap<Place, Zone> = BTreeMap::new();
        for id in nodes {
            let node = &self.cluster.nodes[id];
            let room = self.room(node).count;
            if room == 0 {
                continue;
            }
            let zone = zones.entry(node.zone()).or_insert(Zone {
                total_room: 0,
                best_node: id,
                best_room: room,
            });
            zone.total_room += u128::from(room);
            if room > zone.best_room {
                zone.best_node = id;
                zone.best_room = room;
            }
        }
        let mut ranked: Vec<_> =
            zones.into_values().map(|zone| (Reverse(zone.total_room), zone.best_node)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, node)| node).collect()
    }

    /// The best node of each of the `count` free zones with the most room. Ranking zones means
    /// reading all their nodes, so it is skipped when every free zone will be taken. The nodes then
    /// come in file order.
    pub(super) fn best_of_zones(&self, count: u64) -> Vec<NodeId> {
        let Some(group) = self.group() else { return Vec::new() };
        let mut nodes = match self.shortlist(group) {
            Some(nodes) => self.rank_zones(nodes.into_iter()),
            None => self.best_of_every_zone(group, count).unwrap_or_else(|| {
                self.rank_zones(self.cluster.nodes_of(self.ask.group).map(|(id, _)| id))
            }),
        };
        if nodes.len() as u64 <= count {
            nodes.sort_unstable();
        }
        nodes.truncate(count as usize);
        nodes
    }
}
