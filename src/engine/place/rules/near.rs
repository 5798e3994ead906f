//! The `near` rule (affinity): work goes only to a node, zone or other place that already has some
//! of the work that it must be near.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::CountQuery;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::labels::means_zone;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::work::{Cause, Neighbours};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

/// With more places than this, listing them for a search costs more than it saves.
const FEW_PLACES: usize = 64;

pub struct Near<'a> {
    affinities: Vec<Affinity<'a>>,
}

/// One of the work's `near` rules, with the counts that it reads.
struct Affinity<'a> {
    rule: &'a Neighbours,
    /// How much of the selected work each place has.
    counts: Counts<'a>,
    selects_itself: bool,
    /// The work selects itself and none of the selected work runs yet, so it may go anywhere.
    is_first: bool,
}

impl<'a> Affinity<'a> {
    fn new(cluster: &'a Cluster, ask: Ask<'a>, rule: &'a Neighbours) -> Self {
        let mut affinity = Self {
            rule,
            counts: cluster.counts(CountQuery::selected(rule)),
            selects_itself: rule.work.selects(&ask.work.labels),
            is_first: false,
        };
        affinity.update_is_first();
        affinity
    }

    fn update_is_first(&mut self) {
        self.is_first = self.selects_itself && self.counts.places().next().is_none();
    }

    fn admits(&self, place: &Place) -> bool {
        self.is_first || self.counts.at(place) > 0
    }

    fn admits_node(&self, node: &Node) -> bool {
        node.place(&self.rule.over).is_some_and(|place| self.admits(&place))
    }
}

impl<'a> Filter<'a> for Near<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        &ask.work.near
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        if ask.work.near.is_empty() {
            return None;
        }
        let affinities = ask.work.near.iter().map(|rule| Affinity::new(cluster, ask, rule));
        Some(Self { affinities: affinities.collect() })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let unmet = self.affinities.iter().find(|affinity| !affinity.admits_node(node));
        pass_or_fail(unmet.map(|affinity| Cause::NotNear(affinity.rule.clone())), report)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.affinities
            .iter()
            .filter(|affinity| means_zone(&affinity.rule.over))
            .all(|affinity| affinity.admits(&Place::Named(zone.clone())))
    }

    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        let Affinity { rule, counts, .. } = self
            .affinities
            .iter()
            .find(|affinity| !affinity.is_first && affinity.counts.most_places() <= FEW_PLACES)?;
        let label_of =
            |place: &Place| NodeAttribute::Label(rule.over.clone(), place.name().clone());
        Some(counts.places().map(label_of).collect())
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for affinity in &mut self.affinities {
            affinity.counts.suppose(work, node, by);
            affinity.update_is_first();
        }
    }

    fn is_coupled(&self) -> bool {
        self.affinities.iter().any(|affinity| affinity.selects_itself)
    }
}
