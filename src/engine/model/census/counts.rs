//! [`Counts`]: the answer to one [`CountQuery`], as a placement rule reads it. The placer can add
//! hypothetical replicas and tasks to the answer without changing the census.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::census::{Census, CounterId};
use crate::engine::model::node::{Node, Place};

/// How many of the queried things each place has.
pub struct Counts<'a> {
    census: &'a Census,
    /// The query that these counts answer.
    pub query: Arc<CountQuery>,
    /// The census's counter for the query, if it has one.
    counter: Option<CounterId>,
    /// Added to the counter's figures. Without a counter, these are the whole counts.
    adjustments: BTreeMap<Place, i64>,
}

impl Cluster {
    /// Answers a query from the census. If no work in the cluster has that query, it is counted
    /// from scratch.
    pub fn counts(&self, query: CountQuery) -> Counts<'_> {
        let counter = self.census.ids.get(&query).copied();
        let counted =
            if counter.is_some() { BTreeMap::new() } else { self.count_from_scratch(&query, None) };
        let adjustments = counted.into_iter().map(|(place, count)| (place, count as i64)).collect();
        Counts { census: &self.census, query: Arc::new(query), counter, adjustments }
    }

    /// Whether an `apart`, `near` or `even` rule in the cluster may select this work.
    pub fn may_be_counted(&self, ask: Ask<'_>) -> bool {
        !self.census.selected.candidates(&ask.work.labels).is_empty()
    }

    /// For each `apart` rule in the cluster that selects `ask`, the counts of the work that has the
    /// rule.
    pub fn anti_affinity(&self, ask: Ask<'_>) -> impl Iterator<Item = Counts<'_>> {
        let census = &*self.census;
        let labels = &ask.work.labels;
        let mut ids = census.anti_affinity.candidates(labels);
        ids.retain(|id| {
            let counted = &census.counters[id].query.counted;
            matches!(counted, Counted::AvoidingSelected(avoided) if avoided.selects(labels))
        });
        ids.into_iter().map(move |id| Counts {
            census,
            query: census.counters[&id].query.clone(),
            counter: Some(id),
            adjustments: BTreeMap::new(),
        })
    }
}

impl Counts<'_> {
    /// The count in one place.
    pub fn at(&self, place: &Place) -> i64 {
        self.in_census(place).unwrap_or(0) as i64 + self.adjustments.get(place).unwrap_or(&0)
    }

    /// The census's own count in one place. It stores no count of 0.
    fn in_census(&self, place: &Place) -> Option<u64> {
        self.census.counts.get(&(self.counter?, place.clone())).copied()
    }

    /// How many places the census has a count for.
    fn places_in_census(&self) -> usize {
        self.counter.map_or(0, |id| self.census.counters[&id].places)
    }

    /// The places whose count is above 0. A place may be listed twice.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let in_census = self.counter.into_iter().flat_map(|id| self.census.places(id));
        in_census
            .chain(self.adjustments.keys())
            .filter(|place| self.adjustments.is_empty() || self.at(place) > 0)
    }

    /// An upper bound on the number of places whose count is above 0. It is exact until
    /// [`Self::suppose`] is called.
    pub fn most_places(&self) -> usize {
        self.places_in_census() + self.adjustments.len()
    }

    /// The lowest count in any of `all_places`, when these counts and `other` are added together.
    ///
    /// The time that this takes grows with the places of `other`, so pass the smaller counts as
    /// `other`.
    pub fn emptiest(&self, other: Option<&Self>, all_places: &Self) -> i64 {
        // If fewer places have a count than exist, some place has none.
        if self.most_places() + other.map_or(0, Self::most_places) < all_places.most_places() {
            return 0;
        }
        let adjusted: BTreeSet<_> =
            self.adjustments.keys().chain(other.into_iter().flat_map(Self::places)).collect();
        let new_places = adjusted.iter().filter(|place| self.in_census(place).is_none()).count();
        if self.places_in_census() + new_places < all_places.most_places() {
            return 0;
        }
        let lowest_unadjusted = self.counter.and_then(|id| {
            let mut rising = self.census.lowest_first(id);
            rising.find(|(place, _)| !adjusted.contains(place)).map(|(_, count)| count as i64)
        });
        let sums =
            adjusted.iter().map(|place| self.at(place) + other.map_or(0, |other| other.at(place)));
        sums.chain(lowest_unadjusted).min().unwrap_or(0)
    }

    /// Counts as if `node` had `change` more replicas or tasks of `ask`. A negative change takes
    /// some away.
    pub fn suppose(&mut self, ask: Ask<'_>, node: &Node, change: i64) {
        if self.query.counts(ask)
            && let Some(place) = self.query.place(node)
        {
            *self.adjustments.entry(place).or_default() += change;
        }
    }
}
