//! The `even` rule (topology spread): after one more replica or task, its zone or other place may
//! have at most `skew` more than the emptiest place.
//!
//! The places are those of the nodes that the work is allowed on, whether or not the nodes are up
//! or have room.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::CountQuery;
use crate::engine::model::labels::means_zone;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::work::{Cause, Even};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

pub struct EvenSpread<'a> {
    constraints: Vec<Constraint<'a>>,
}

/// One of the work's `even` rules, with the counts that it reads.
struct Constraint<'a> {
    rule: &'a Even,
    /// The places that the work is spread over.
    places: Counts<'a>,
    /// The counts that are added up in each place: the work's own, those of the work that `of`
    /// selects, or both in that order.
    counts: Vec<Counts<'a>>,
    /// The count in the emptiest place.
    emptiest: u64,
    /// How much one more replica or task adds to the count: 1, or 0 if the rule does not count the
    /// work itself.
    increment: u64,
}

impl<'a> Constraint<'a> {
    fn new(cluster: &'a Cluster, ask: Ask<'a>, rule: &'a Even) -> Self {
        let mut constraint = Self {
            rule,
            places: cluster.counts(CountQuery::places(ask, rule)),
            counts: CountQuery::spread(ask, rule).map(|query| cluster.counts(query)).collect(),
            emptiest: 0,
            increment: rule.counts(&ask.work.labels).into(),
        };
        constraint.update_emptiest();
        constraint
    }

    fn count_in(&self, place: &Place) -> u64 {
        self.counts.iter().map(|counts| counts.at(place)).sum::<i64>().max(0) as u64
    }

    /// With fewer places than the rule asks for, the emptiest place counts as having nothing.
    fn lacks_places(&self) -> bool {
        (self.places.most_places() as u64) < self.rule.min_place_count
    }

    fn update_emptiest(&mut self) {
        let Some((largest, rest)) = self.counts.split_last() else { return };
        if !self.lacks_places() {
            self.emptiest = largest.emptiest(rest.first(), &self.places).max(0) as u64;
        }
    }

    fn admits(&self, place: &Place) -> bool {
        self.count_in(place) + self.increment <= self.emptiest + self.rule.skew
    }

    /// `None` if the node passes. A node that lacks the rule's label is in no place, and fails.
    fn cause(&self, node: &Node) -> Option<Cause> {
        let place = node.place(&self.rule.over);
        if place.as_ref().is_some_and(|place| self.admits(place)) {
            return None;
        }
        Some(Cause::Uneven {
            over: self.rule.over.clone(),
            here: place.map(|place| self.count_in(&place)),
            emptiest: self.emptiest,
            lacks_places: self.lacks_places(),
        })
    }
}

impl<'a> Filter<'a> for EvenSpread<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        // The rule counts the work's own replicas or tasks, so no two domains or jobs are alike
        // under it.
        (!ask.work.even.is_empty()).then_some((&ask.work.even, ask.id))
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        if ask.work.even.is_empty() {
            return None;
        }
        let constraints = ask.work.even.iter().map(|rule| Constraint::new(cluster, ask, rule));
        Some(Self { constraints: constraints.collect() })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail(self.constraints.iter().find_map(|constraint| constraint.cause(node)), report)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.constraints
            .iter()
            .filter(|constraint| means_zone(&constraint.rule.over))
            .all(|constraint| constraint.admits(&Place::Named(zone.clone())))
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for constraint in &mut self.constraints {
            for counts in &mut constraint.counts {
                counts.suppose(work, node, by);
            }
            constraint.update_emptiest();
        }
    }

    fn is_coupled(&self) -> bool {
        true
    }
}
