//! The census: running counts of the replicas and tasks in each place, such as a node or a zone.
//!
//! The `apart`, `near` and `even` rules read these counts. The census has one counter for each
//! [`CountQuery`] that some work in the cluster needs, and keeps it up to date. Placing a replica
//! or task therefore takes the same time however many neighbours it has.

pub mod anchors;
pub mod counts;
pub mod query;

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::census::anchors::SelectorIndex;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::labels::Selector;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::table::{DomainId, Id, NodeId, QuotaId};
use crate::engine::{Cluster, Name};

type CounterId = u64;

/// To find the rarest of some labels, the work that has each is counted only up to this number.
const MANY: usize = 16;

/// One query that the census keeps answered. Its figures are in [`Census::counts`].
#[derive(Clone, Debug)]
struct Counter {
    query: Arc<CountQuery>,
    /// How many rules need the counter.
    users: u64,
    /// How many places have a count above 0.
    places: usize,
}

/// The counters, and the indexes that find counters, work and quotas by label.
#[derive(Clone, Debug, Default)]
pub struct Census {
    ids: imbl::HashMap<Arc<CountQuery>, CounterId>,
    counters: OrdMap<CounterId, Counter>,
    /// The counts above 0. All counters share one map, because most have few places and even an
    /// empty map is large.
    counts: OrdMap<(CounterId, Place), u64>,
    /// The counts that `even` rules read, sorted so that the emptiest place is quick to find.
    by_count: OrdSet<(CounterId, u64, Place)>,
    /// The counters of [`Counted::Selected`] queries, by selector.
    selected: SelectorIndex<CounterId>,
    /// The counters of [`Counted::AvoidingSelected`] queries, by selector.
    anti_affinity: SelectorIndex<CounterId>,
    /// The counters of [`Counted::Nodes`] queries.
    node_counters: OrdSet<CounterId>,
    /// The key and value of every label of every domain and job.
    work_by_label: OrdSet<(Name, Name, WorkId)>,
    /// The quotas that the placer enforces, by selector.
    pub(in crate::engine) quotas: SelectorIndex<QuotaId>,
}

/// Sorts before every other place, and so starts a range search.
fn first_place() -> Place {
    Place::Named(Name::default())
}

impl Census {
    /// Whether some count changes when a node goes down or is cordoned.
    pub fn reads_states(&self) -> bool {
        self.node_counters.iter().any(|id| self.counters[id].query.reads_states())
    }

    /// The domains and jobs whose label `key` has one of these values.
    fn work_with_any<'a>(
        &'a self,
        key: &'a Name,
        values: &'a [Name],
    ) -> impl Iterator<Item = WorkId> + use<'a> {
        values.iter().flat_map(move |value| {
            let first = (key.clone(), value.clone(), WorkId::Domain(DomainId::from_position(0)));
            self.work_by_label
                .range(first..)
                .take_while(move |(other_key, other, _)| other_key == key && other == value)
                .map(|&(.., id)| id)
        })
    }

    /// The places in which a counter is above 0.
    fn places(&self, id: CounterId) -> impl Iterator<Item = &Place> {
        self.counts
            .range((id, first_place())..)
            .take_while(move |((other, _), _)| *other == id)
            .map(|((_, place), _)| place)
    }

    /// The places and counts of an `even` rule's counter, from the lowest count up.
    fn lowest_first(&self, id: CounterId) -> impl Iterator<Item = (&Place, u64)> {
        self.by_count
            .range((id, 0, first_place())..)
            .take_while(move |(other, ..)| *other == id)
            .map(|(_, count, place)| (place, *count))
    }

    /// Raises or lowers a counter in one place.
    fn update(&mut self, delta: Delta, id: CounterId, place: Place, amount: u64) {
        let Some(counter) = self.counters.get_mut(&id) else { return };
        let old = self.counts.get(&(id, place.clone())).copied().unwrap_or(0);
        let mut new = old;
        delta.apply(&mut new, amount);
        if old == 0 || new == 0 {
            delta.apply(&mut counter.places, 1);
        }
        if counter.query.is_for_even_rule() {
            self.by_count.remove(&(id, old, place.clone()));
            if new > 0 {
                self.by_count.insert((id, new, place.clone()));
            }
        }
        if new == 0 {
            self.counts.remove(&(id, place));
        } else {
            self.counts.insert((id, place), new);
        }
    }

    /// Adds a counter to the index for its kind of query, or removes it.
    fn index_counter(&mut self, delta: Delta, id: CounterId, query: &CountQuery) {
        match &query.counted {
            Counted::Selected(selector) => self.selected.update(delta, selector, id),
            Counted::AvoidingSelected(selector) => self.anti_affinity.update(delta, selector, id),
            Counted::Nodes => delta.apply_to_set(&mut self.node_counters, id),
            Counted::Own(_) => {}
        }
    }

    /// Adds a counter with one user, and with these counts to start from.
    fn add_counter(&mut self, query: CountQuery, counts: BTreeMap<Place, u64>) {
        let id = self.counters.get_max().map_or(0, |(last, _)| last + 1);
        let query = Arc::new(query);
        self.index_counter(Delta::Add, id, &query);
        self.ids.insert(query.clone(), id);
        self.counters.insert(id, Counter { query, users: 1, places: 0 });
        for (place, count) in counts {
            self.update(Delta::Add, id, place, count);
        }
    }

    /// Adds or removes one user of a counter. The counter is dropped with its last user.
    fn count_user(&mut self, delta: Delta, id: CounterId) {
        let Some(counter) = self.counters.get_mut(&id) else { return };
        delta.apply(&mut counter.users, 1);
        if counter.users == 0 {
            let query = counter.query.clone();
            for place in self.places(id).cloned().collect::<Vec<_>>() {
                let count = self.counts[&(id, place.clone())];
                self.update(Delta::Remove, id, place, count);
            }
            self.index_counter(Delta::Remove, id, &query);
            self.ids.remove(&query);
            self.counters.remove(&id);
        }
    }

    /// The counters that count a replica or task of `ask` on `node`, each with the place that it is
    /// counted in.
    fn counters_of(&self, ask: Ask<'_>, node: &Node) -> Vec<(CounterId, Place)> {
        let spreads = ask.work.even.iter().flat_map(|rule| CountQuery::spread(ask, rule));
        let own_queries = spreads.chain(ask.work.apart.iter().map(CountQuery::anti_affinity));
        let mut ids = self.selected.candidates(&ask.work.labels);
        ids.extend(own_queries.filter_map(|query| self.ids.get(&query).copied()));
        ids.sort_unstable();
        ids.dedup();
        let queries = ids.into_iter().map(|id| (id, &self.counters[&id].query));
        queries
            .filter(|(_, query)| query.counts(ask))
            .filter_map(|(id, query)| Some((id, query.place(node)?)))
            .collect()
    }

    /// Raises or lowers each counter by one in its place, and returns whether there were any. A
    /// shared census is copied only if it changes.
    fn update_all(census: &mut Arc<Self>, delta: Delta, counters: Vec<(CounterId, Place)>) -> bool {
        let has_changed = !counters.is_empty();
        for (id, place) in counters {
            Arc::make_mut(census).update(delta, id, place, 1);
        }
        has_changed
    }
}

impl Cluster {
    /// The domains and jobs that a selector matches, in the order of their ids.
    pub fn selected_work(&self, selector: &Selector) -> Vec<WorkId> {
        let with_any = |(key, values)| self.census.work_with_any(key, values);
        let rarest = selector
            .required_label_values()
            .min_by_key(|&requirement| with_any(requirement).take(MANY).count());
        let mut ids: Vec<_> = match rarest {
            Some(requirement) => with_any(requirement).collect(),
            None => self.work_ids().collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|&id| selector.selects(&self.ask(id).work.labels));
        ids
    }

    /// Answers a query by looking at all the work, except for `excluded`.
    fn count_from_scratch(
        &self,
        query: &CountQuery,
        excluded: Option<WorkId>,
    ) -> BTreeMap<Place, u64> {
        let hosts = |ids: Vec<WorkId>| {
            ids.into_iter()
                .filter(|&id| Some(id) != excluded && query.counts(self.ask(id)))
                .flat_map(|id| self.hosts(id))
                .collect()
        };
        let nodes: Vec<NodeId> = match &query.counted {
            Counted::Selected(selector) => hosts(self.selected_work(selector)),
            Counted::Own(id) => hosts(id.iter().copied().collect()),
            // If any work had this rule, the census would already have a counter for it.
            Counted::AvoidingSelected(_) => Vec::new(),
            Counted::Nodes => self.nodes.ids().collect(),
        };
        let mut counts = BTreeMap::new();
        for place in nodes.into_iter().filter_map(|node| query.place(&self.nodes[node])) {
            *counts.entry(place).or_default() += 1;
        }
        counts
    }

    /// Adds the labels and rules of a domain or job to the census, or removes them. None of its
    /// replicas or tasks may be in the census at the time.
    pub(in crate::engine) fn register_rules(&mut self, delta: Delta, id: WorkId) {
        for query in CountQuery::all_of(self.ask(id)) {
            match self.census.ids.get(&query).copied() {
                Some(counter) => Arc::make_mut(&mut self.census).count_user(delta, counter),
                None => {
                    let counts = self.count_from_scratch(&query, Some(id));
                    Arc::make_mut(&mut self.census).add_counter(query, counts);
                }
            }
        }
        for (key, value) in self.ask(id).work.labels.clone() {
            delta
                .apply_to_set(&mut Arc::make_mut(&mut self.census).work_by_label, (key, value, id));
        }
    }

    /// Adds one replica or task to the census, or removes it. Returns whether any count changed.
    pub(in crate::engine) fn count_in_census(
        &mut self,
        delta: Delta,
        id: WorkId,
        node: NodeId,
    ) -> bool {
        if self.census.counters.is_empty() {
            return false;
        }
        let counters = self.census.counters_of(self.ask(id), &self.nodes[node]);
        Census::update_all(&mut self.census, delta, counters)
    }

    /// Adds a node to the places that `even` rules spread over, or removes it. Returns whether any
    /// count changed.
    pub(in crate::engine) fn count_node_in_census(&mut self, delta: Delta, node: NodeId) -> bool {
        let census = &self.census;
        let node = &self.nodes[node];
        let counters = census
            .node_counters
            .iter()
            .filter_map(|&id| Some((id, census.counters[&id].query.place(node)?)))
            .collect();
        Census::update_all(&mut self.census, delta, counters)
    }
}
