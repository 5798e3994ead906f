//! One subject's counts as a rule reads them: those that the census keeps, with what the placer
//! supposes on top.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::census::{Census, CounterId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::units::Name;

pub struct Counts<'a> {
    census: &'a Census,
    pub subject: Arc<CountQuery>,
    kept: Option<CounterId>,
    more: BTreeMap<Place, i64>,
}

impl Cluster {
    /// What no work in the cluster has asked about is counted now.
    pub fn counts(&self, subject: CountQuery) -> Counts<'_> {
        let kept = self.census.ids.get(&subject).copied();
        let counted =
            if kept.is_some() { BTreeMap::new() } else { self.count_afresh(&subject, None) };
        let more = counted.into_iter().map(|(place, count)| (place, count as i64)).collect();
        Counts { census: &self.census, subject: Arc::new(subject), kept, more }
    }

    /// Whether the rules of any work may count this work.
    pub fn may_be_counted(&self, work: Ask<'_>) -> bool {
        !self.census.selected.candidates(&work.work.labels).is_empty()
    }

    /// For each rule of any work that keeps apart from `work`, where those are that have the rule.
    pub fn anti_affinity(&self, work: Ask<'_>) -> impl Iterator<Item = Counts<'_>> {
        let (census, labels) = (&*self.census, &work.work.labels);
        let mut ids = census.anti_affinity.candidates(labels);
        ids.retain(|id| matches!(&census.counters[id].subject.whom, Counted::AvoidingSelected(from) if from.selects(labels)));
        ids.into_iter().map(move |id| Counts {
            census,
            subject: census.counters[&id].subject.clone(),
            kept: Some(id),
            more: BTreeMap::new(),
        })
    }
}

impl Counts<'_> {
    pub fn at(&self, place: &Place) -> i64 {
        let kept = self
            .kept
            .and_then(|id| self.census.counts.get(&(id, place.clone())))
            .copied()
            .unwrap_or(0);
        kept as i64 + self.more.get(place).unwrap_or(&0)
    }

    /// The places that have any. One may come twice.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let kept = self.kept.into_iter().flat_map(|id| self.census.places(id));
        kept.chain(self.more.keys()).filter(|place| self.more.is_empty() || self.at(place) > 0)
    }

    /// How many places have any; perhaps too many, once something has been supposed.
    pub fn most_places(&self) -> usize {
        self.kept.map_or(0, |id| self.census.counters[&id].places) + self.more.len()
    }

    /// The least that any of `places` has, in this and `other` together. It costs as much as
    /// `other` has places.
    pub fn emptiest(&self, other: Option<&Self>, places: &Self) -> i64 {
        if self.most_places() + other.map_or(0, Self::most_places) < places.most_places() {
            return 0;
        }
        let altered: BTreeSet<_> =
            self.more.keys().chain(other.into_iter().flat_map(Self::places)).collect();
        let is_kept = |place: &Place| {
            self.kept.is_some_and(|id| self.census.counts.contains_key(&(id, place.clone())))
        };
        let kept = self.kept.map_or(0, |id| self.census.counters[&id].places);
        if kept + altered.iter().filter(|place| !is_kept(place)).count() < places.most_places() {
            return 0;
        }
        let lowest_kept = self.kept.and_then(|id| {
            let mut levels = self
                .census
                .levels
                .range((id, 0, Place::Named(Name::default()))..)
                .take_while(|level| level.0 == id);
            levels.find(|(.., place)| !altered.contains(place)).map(|&(_, count, _)| count as i64)
        });
        let sums =
            altered.iter().map(|place| self.at(place) + other.map_or(0, |other| other.at(place)));
        sums.chain(lowest_kept).min().unwrap_or(0)
    }

    pub fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        if let Some(place) = self.subject.counts(work).then(|| self.subject.place(node)).flatten() {
            *self.more.entry(place).or_default() += by;
        }
    }
}
