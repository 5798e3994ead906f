//! Finding the best nodes that pass, by the cheapest road. Every road gives the same answer.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::group::Group;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::trie;
use crate::engine::model::index::trie::Trie;
use crate::engine::model::node::Place;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;
use crate::engine::place::placer::Placer;
use crate::engine::place::rank::{Rank, Score};
use crate::engine::place::rules::Rule;

/// With more zones than this, most are open to any work, and one search of all is quicker than one
/// of each.
const FEW_ZONES: usize = 32;

impl<'a> Placer<'a> {
    fn group(&self) -> Option<&'a Group> {
        self.cluster.groups.get(self.ask.group).map(|group| &**group)
    }

    /// The only nodes that can pass, if they are so few that to look at each is quicker than to
    /// search.
    fn shortlist(&self, group: &Group) -> Option<Vec<NodeId>> {
        let marks = self.rules.iter().filter_map(Rule::marks).find(|marks| group.has_few(marks))?;
        let by_name = marks.iter().filter_map(|mark| self.cluster.nodes.id(mark.node_name()?));
        let in_group = by_name.filter(|&id| self.cluster.nodes[id].spec.group == *self.ask.group);
        let mut nodes: Vec<_> = group.directory.listed(&marks).chain(in_group).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Some(nodes)
    }

    /// Nodes among which are all that can pass, if there are few.
    pub fn shortlisted(&self) -> Option<Vec<NodeId>> {
        self.shortlist(self.group()?)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.rules.iter().all(|rule| rule.admits_zone(zone))
            || self.group().is_some_and(|group| group.nodes_with_other_zone_label > 0)
    }

    fn open_zones(&self, group: &'a Group) -> impl Iterator<Item = &'a Trie> {
        group.index.by_zone.iter().filter(|(zone, _)| self.admits_zone(zone)).map(|(_, trie)| trie)
    }

    fn score(&self, rank: Rank<'_>, reach: &NodeBounds, room: u64) -> Option<Score> {
        (room > 0).then(|| rank.score(self.cluster, reach, room))
    }

    fn exact_score(&self, rank: Rank<'_>, reach: &NodeBounds) -> Option<Score> {
        self.score(rank, reach, self.room(&self.cluster.nodes[reach.first]).count)
    }

    fn search(
        &self,
        tries: impl IntoIterator<Item = &'a Trie>,
        rank: Rank<'_>,
        count: u64,
    ) -> Vec<NodeId> {
        let bound = |reach: &NodeBounds| {
            self.score(rank, reach, self.rules.iter().map(|rule| rule.max_room(reach)).min()?)
        };
        trie::best(tries, count as usize, bound, |reach| self.exact_score(rank, reach))
    }

    fn best_among(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        rank: Rank<'_>,
        count: u64,
    ) -> Vec<NodeId> {
        let rate = |id| {
            Some((
                Reverse(self.exact_score(rank, &NodeBounds::of(id, &self.cluster.nodes[id], 0))?),
                id,
            ))
        };
        let mut rated: Vec<_> = nodes.filter_map(rate).collect();
        rated.sort_unstable();
        rated.into_iter().take(count as usize).map(|(_, id)| id).collect()
    }

    /// Up to `count` distinct nodes, best first. Work that tolerates a cordon goes behind one last.
    pub(super) fn best(&self, rank: Rank<'_>, count: u64) -> Vec<NodeId> {
        let mut nodes = self.best_that_are_up(rank, count);
        if (nodes.len() as u64) < count
            && self.cluster.totals.cordoned > 0
            && self.cluster.passes_cordon(self.ask)
        {
            let closed = self
                .cluster
                .nodes_of(self.ask.group)
                .filter(|(_, node)| !node.is_up())
                .map(|(id, _)| id);
            nodes.extend(self.best_among(closed, rank, count - nodes.len() as u64));
        }
        nodes
    }

    fn best_that_are_up(&self, rank: Rank<'_>, count: u64) -> Vec<NodeId> {
        let Some(group) = self.group() else { return Vec::new() };
        let index = &group.index;
        if let Some(nodes) = self.shortlist(group) {
            self.best_among(
                nodes.into_iter().filter(|&id| self.cluster.nodes[id].is_up()),
                rank,
                count,
            )
        } else if index.by_zone.len() <= FEW_ZONES
            && !index.by_zone.keys().all(|zone| self.admits_zone(zone))
        {
            self.search(self.open_zones(group).chain([&index.unzoned]), rank, count)
        } else {
            self.search([&index.unzoned, &index.zoned], rank, count)
        }
    }

    /// The best node of each zone that has room, if there are no more than `count` such zones.
    fn best_of_every_zone(&self, group: &'a Group, count: u64) -> Option<Vec<NodeId>> {
        let zoned = self.open_zones(group).flat_map(|trie| self.search([trie], Rank::Follower, 1));
        let unzoned = self.search([&group.index.unzoned], Rank::Follower, count + 1);
        let nodes: Vec<_> = unzoned.into_iter().chain(zoned).take(count as usize + 1).collect();
        (nodes.len() as u64 <= count).then_some(nodes)
    }

    /// The best node of each zone among `nodes`, the zones with most room in total first.
    fn rank_zones(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let mut zones: BTreeMap<Place, (u128, u64, NodeId)> = BTreeMap::new();
        for (id, node) in nodes.map(|id| (id, &self.cluster.nodes[id])) {
            let room = self.room(node).count;
            if room > 0 {
                let (total, most, best) = zones.entry(node.zone()).or_insert((0, room, id));
                *total += u128::from(room);
                if room > *most {
                    (*most, *best) = (room, id);
                }
            }
        }
        let mut zones: Vec<_> =
            zones.into_values().map(|(total, _, best)| (Reverse(total), best)).collect();
        zones.sort_unstable();
        zones.into_iter().map(|(_, best)| best).collect()
    }

    /// The best node of each of the `count` free zones with most room. Ranking zones means reading
    /// all their nodes, so if every free zone will be taken, they come in the file order of
    /// those best nodes.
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
