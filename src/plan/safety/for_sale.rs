//! The nodes that a plan may buy, and whether they could take work that a loss has hurt.

use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::node::Node;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::plan::purchase::MachineOffer;
use crate::plan::search::PossibleHosts;
use crate::plan::trial::empty_node;

/// For each offer, an empty node in each zone that it could be bought for.
#[derive(Clone, Default)]
pub(super) struct ForSale(Vec<Vec<Node>>);

/// For each domain or job that is coming, the indices of the offers that suit it. The buyer may
/// choose any one of a set.
pub(super) type Alternatives = BTreeSet<Vec<usize>>;

impl ForSale {
    pub fn new(cluster: &Cluster, offers: &[MachineOffer]) -> Self {
        let nodes = |offer: &MachineOffer| {
            if offer.zones.is_empty() {
                vec![offer.new_node(cluster)]
            } else {
                offer
                    .zones
                    .iter()
                    .map(|zone| empty_node(cluster, offer.spec.in_zone(zone)))
                    .collect()
            }
        };
        Self(offers.iter().map(nodes).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().flatten()
    }

    /// Work is coming if `proposed` wants more of it than `today`. If no offer suits any such work,
    /// all the offers are one set.
    pub fn alternatives(&self, today: &Cluster, proposed: &Cluster) -> Alternatives {
        let wanted = |cluster: &Cluster, id| {
            let (_, wanted) = cluster.running_and_wanted(id);
            wanted
        };
        let is_coming =
            |&id: &WorkId| !today.has_work(id) || wanted(proposed, id) > wanted(today, id);
        let mut alternatives = Alternatives::new();
        for ask in proposed.work_ids().filter(is_coming).map(|id| proposed.ask(id)) {
            if ask.ends_with_node() {
                continue;
            }
            let placer = Placer::with_concerns(proposed, ask, &[Concern::Machine]);
            let suits = |node: &Node| node.spec.group == *ask.group && placer.passes(node);
            alternatives.insert(
                (0..self.0.len()).filter(|&offer| self.0[offer].iter().any(suits)).collect(),
            );
        }
        alternatives.retain(|offers| !offers.is_empty());
        if alternatives.is_empty() && !self.is_empty() {
            alternatives.insert((0..self.0.len()).collect());
        }
        alternatives
    }

    /// Whether, in some set of alternatives, every offer has a possible host that `may_use`
    /// allows.
    ///
    /// One such offer is not enough. If it were, to offer a further kind of node could make a
    /// purchase cost more, by adding to the losses that it must cure.
    pub fn any_choice_would_take(
        &self,
        alternatives: &Alternatives,
        possible_hosts: &PossibleHosts<'_>,
        may_use: &dyn Fn(&Node) -> bool,
    ) -> bool {
        let would_take = |&offer: &usize| {
            self.0[offer].iter().any(|node| may_use(node) && possible_hosts.contains(node))
        };
        alternatives.iter().any(|offers| offers.iter().all(would_take))
    }
}
