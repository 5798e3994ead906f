//! One more leaves no place with more than `skew` above the emptiest. The places are those of the
//! nodes that the work is allowed on, whether or not they are up or have room.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::CountQuery;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::labels::means_zone;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, Even};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

struct Spread<'a> {
    rule: &'a Even,
    places: Counts<'a>,
    /// Its own, or those of `of`, or both in this order.
    parts: Vec<Counts<'a>>,
    emptiest: u64,
    /// What one more adds to the count.
    itself: u64,
}

pub struct EvenSpread<'a>(Vec<Spread<'a>>);

impl Spread<'_> {
    fn at(&self, place: &Place) -> u64 {
        self.parts.iter().map(|part| part.at(place)).sum::<i64>().max(0) as u64
    }

    fn review(&mut self) {
        let Some((largest, rest)) = self.parts.split_last() else { return };
        if self.places.most_places() as u64 >= self.rule.places {
            self.emptiest = largest.emptiest(rest.first(), &self.places).max(0) as u64;
        }
    }

    fn admits(&self, place: &Place) -> bool {
        self.at(place) + self.itself <= self.emptiest + self.rule.skew
    }
}

impl<'a> Filter<'a> for EvenSpread<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        // The rule counts the work's own replicas or tasks, so no two works are alike under it.
        (!ask.work.even.is_empty()).then_some((&ask.work.even, ask.id))
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let spread = |rule: &'a Even| {
            let parts =
                CountQuery::spread(ask, rule).map(|subject| cluster.counts(subject)).collect();
            let itself = rule.counts(&ask.work.labels).into();
            let mut spread = Spread {
                rule,
                places: cluster.counts(CountQuery::places(ask, rule)),
                parts,
                emptiest: 0,
                itself,
            };
            spread.review();
            spread
        };
        (!ask.work.even.is_empty()).then(|| Self(ask.work.even.iter().map(spread).collect()))
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let cause = |spread: &Spread<'_>| {
            let place = node.place(&spread.rule.over);
            (!place.as_ref().is_some_and(|place| spread.admits(place))).then(|| Cause::Uneven {
                over: spread.rule.over.clone(),
                here: place.map(|place| spread.at(&place)),
                emptiest: spread.emptiest,
                lacks_places: (spread.places.most_places() as u64) < spread.rule.places,
            })
        };
        pass_or_fail(self.0.iter().find_map(cause), failed)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.0.iter().all(|spread| {
            !means_zone(&spread.rule.over) || spread.admits(&Place::Named(zone.clone()))
        })
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for spread in &mut self.0 {
            spread.parts.iter_mut().for_each(|part| part.suppose(work, node, by));
            spread.review();
        }
    }

    fn is_coupled(&self) -> bool {
        true
    }
}
