//! What the kinds of node that are for sale could cure.

use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::node::Node;
use crate::engine::place::{Concern, Placer, WorkId};
use crate::plan::purchase::Ware;
use crate::plan::search::eligible::{Takers, new_node};

/// For each kind, a new node in each zone that it could be bought for.
#[derive(Clone, Default)]
pub(super) struct Offer(Vec<Vec<Node>>);

/// Sets of kinds, by their positions in the offer. Each has the kinds that suit some of the coming
/// work.
pub(super) type Choices = BTreeSet<Vec<usize>>;

impl Offer {
    pub fn of(cluster: &Cluster, wares: &[Ware]) -> Self {
        let nodes = |ware: &Ware| match ware.zones.is_empty() {
            true => vec![new_node(cluster, ware.spec.clone())],
            false => {
                ware.zones.iter().map(|zone| new_node(cluster, ware.spec.in_zone(zone))).collect()
            }
        };
        Self(wares.iter().map(nodes).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().flatten()
    }

    /// The coming work is that of which `after` has more than `today`. If no kind suits it, all are
    /// one choice.
    pub fn choices(&self, today: &Cluster, after: &Cluster) -> Choices {
        let is_coming =
            |&id: &WorkId| !today.has_work(id) || after.strength(id).1 > today.strength(id).1;
        let mut choices = Choices::new();
        for ask in after
            .work_ids()
            .filter(is_coming)
            .map(|id| after.ask(id))
            .filter(|ask| !ask.ends_with_node())
        {
            let placer = Placer::heeding(after, ask, &[Concern::Machine]);
            let suits = |node: &Node| node.spec.group == *ask.group && placer.room(node).count > 0;
            choices
                .insert((0..self.0.len()).filter(|&kind| self.0[kind].iter().any(suits)).collect());
        }
        choices.retain(|kinds| !kinds.is_empty());
        if choices.is_empty() && !self.is_empty() {
            choices.insert((0..self.0.len()).collect());
        }
        choices
    }

    /// Whether this work could have a node of whichever kind is bought for some of the coming work.
    ///
    /// It is not enough that one of the kinds would do. To offer a further kind would then make a
    /// purchase dearer, by adding to what it must cure.
    pub fn would_take(
        &self,
        choices: &Choices,
        takers: &Takers<'_>,
        may_use: impl Fn(&Node) -> bool,
    ) -> bool {
        let takes =
            |&kind: &usize| self.0[kind].iter().any(|node| may_use(node) && takers.include(node));
        choices.iter().any(|kinds| kinds.iter().all(takes))
    }
}
