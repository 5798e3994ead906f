//! Who is where, as `apart`, `near` and `even` ask it. Each count that some work's rules need is
//! kept up to date, so that placing one replica or task costs the same however many neighbours it
//! has.

pub mod anchors;
pub mod counts;
pub mod query;

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::census::anchors::Anchors;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::labels::Selector;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::table::{DomainId, Id, NodeId, QuotaId};
use crate::engine::model::units::Name;

type CounterId = u64;

#[derive(Clone, Debug)]
struct Counter {
    subject: Arc<CountQuery>,
    /// How many rules need it, and how many places have a count above 0.
    users: u64,
    places: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Census {
    ids: imbl::HashMap<Arc<CountQuery>, CounterId>,
    counters: OrdMap<CounterId, Counter>,
    /// One map for all tallies, since most have a few places and an empty map is large.
    counts: OrdMap<(CounterId, Place), u64>,
    /// Those of the counts that an even spread reads, the lowest first.
    levels: OrdSet<(CounterId, u64, Place)>,
    /// The tallies of each kind of [`Counted`] that must be found from the outside.
    selected: Anchors<CounterId>,
    anti_affinity: Anchors<CounterId>,
    of_nodes: OrdSet<CounterId>,
    /// Every label of every domain and job.
    labelled: OrdSet<(Name, Name, WorkId)>,
    pub(in crate::engine) quotas: Anchors<QuotaId>,
}

impl Census {
    /// Whether some count changes when a node goes down or is cordoned.
    pub fn reads_states(&self) -> bool {
        self.of_nodes.iter().any(|id| self.counters[id].subject.reads_states())
    }

    fn places(&self, id: CounterId) -> impl Iterator<Item = &Place> {
        let first = (id, Place::Named(Name::default()));
        self.counts
            .range(first..)
            .take_while(move |((other, _), _)| *other == id)
            .map(|((_, place), _)| place)
    }

    fn update(&mut self, delta: Delta, id: CounterId, place: Place, by: u64) {
        let Some(counter) = self.counters.get_mut(&id) else { return };
        let was = self.counts.get(&(id, place.clone())).copied().unwrap_or(0);
        let mut is = was;
        delta.apply(&mut is, by);
        delta.apply(&mut counter.places, (was == 0 || is == 0).into());
        if counter.subject.is_of_a_spread() {
            self.levels.remove(&(id, was, place.clone()));
            self.levels.extend((is > 0).then(|| (id, is, place.clone())));
        }
        if is == 0 {
            self.counts.remove(&(id, place))
        } else {
            self.counts.insert((id, place), is)
        };
    }

    fn file(&mut self, delta: Delta, id: CounterId, subject: &CountQuery) {
        match &subject.whom {
            Counted::Selected(selector) => self.selected.update(delta, selector, id),
            Counted::AvoidingSelected(selector) => self.anti_affinity.update(delta, selector, id),
            Counted::Nodes => delta.apply_to_set(&mut self.of_nodes, id),
            Counted::Own(_) => {}
        }
    }

    fn open(&mut self, subject: CountQuery, counts: BTreeMap<Place, u64>) {
        let (id, subject) =
            (self.counters.get_max().map_or(0, |(last, _)| last + 1), Arc::new(subject));
        self.file(Delta::Add, id, &subject);
        self.ids.insert(subject.clone(), id);
        self.counters.insert(id, Counter { subject, users: 1, places: 0 });
        counts.into_iter().for_each(|(place, count)| self.update(Delta::Add, id, place, count));
    }

    /// Counts a rule in or out of a tally's users. The tally goes with the last.
    fn count_user(&mut self, delta: Delta, id: CounterId) {
        let Some(counter) = self.counters.get_mut(&id) else { return };
        delta.apply(&mut counter.users, 1);
        if counter.users == 0 {
            let subject = counter.subject.clone();
            for place in self.places(id).cloned().collect::<Vec<_>>() {
                let count = self.counts[&(id, place.clone())];
                self.update(Delta::Remove, id, place, count);
            }
            self.file(Delta::Remove, id, &subject);
            self.ids.remove(&subject);
            self.counters.remove(&id);
        }
    }

    /// The tallies that count a replica or task of `work` on this node, and where.
    fn entries(&self, work: Ask<'_>, node: &Node) -> Vec<(CounterId, Place)> {
        let own = work.work.even.iter().flat_map(|rule| CountQuery::spread(work, rule));
        let stated = own.chain(work.work.apart.iter().map(CountQuery::anti_affinity));
        let mut ids = self.selected.candidates(&work.work.labels);
        ids.extend(stated.filter_map(|subject| self.ids.get(&subject).copied()));
        ids.sort_unstable();
        ids.dedup();
        let subjects = ids.into_iter().map(|id| (id, &self.counters[&id].subject));
        subjects
            .filter(|(_, subject)| subject.counts(work))
            .filter_map(|(id, subject)| Some((id, subject.place(node)?)))
            .collect()
    }

    /// Whether anything was counted.
    fn update_all(this: &mut Arc<Self>, delta: Delta, entries: Vec<(CounterId, Place)>) -> bool {
        let any = !entries.is_empty();
        entries.into_iter().for_each(|(id, place)| Arc::make_mut(this).update(delta, id, place, 1));
        any
    }
}

impl Cluster {
    /// The domains and jobs that a selector selects.
    pub fn selected_work(&self, selector: &Selector) -> Vec<WorkId> {
        let with_label = |key: &Name, value: &Name| {
            let first = (key.clone(), value.clone(), WorkId::Domain(DomainId::from_position(0)));
            let filed =
                self.census.labelled.range(first..).take_while(|(k, v, _)| k == key && v == value);
            filed.map(|&(.., id)| id).collect::<Vec<_>>()
        };
        let mut ids: Vec<_> = match selector.anchors().next() {
            Some((key, values)) => values.iter().flat_map(|value| with_label(key, value)).collect(),
            None => self.work_ids().collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|&id| selector.selects(&self.ask(id).work.labels));
        ids
    }

    fn count_afresh(&self, subject: &CountQuery, but: Option<WorkId>) -> BTreeMap<Place, u64> {
        let hosts = |ids: Vec<WorkId>| {
            ids.into_iter()
                .filter(|&id| Some(id) != but && subject.counts(self.ask(id)))
                .flat_map(|id| self.hosts(id))
                .collect()
        };
        let nodes: Vec<NodeId> = match &subject.whom {
            Counted::Selected(selector) => hosts(self.selected_work(selector)),
            Counted::Own(id) => hosts(id.iter().copied().collect()),
            // Any work with such a rule would have had it counted already.
            Counted::AvoidingSelected(_) => Vec::new(),
            Counted::Nodes => self.nodes.ids().collect(),
        };
        let mut counts = BTreeMap::new();
        for place in nodes.into_iter().filter_map(|node| subject.place(&self.nodes[node])) {
            *counts.entry(place).or_default() += 1;
        }
        counts
    }

    /// Counts a domain's or job's labels and rules in or out, while none of its replicas or tasks
    /// is counted.
    pub(in crate::engine) fn register_rules(&mut self, delta: Delta, id: WorkId) {
        for subject in CountQuery::all_of(self.ask(id)) {
            match self.census.ids.get(&subject).copied() {
                Some(counter) => Arc::make_mut(&mut self.census).count_user(delta, counter),
                None => {
                    let counts = self.count_afresh(&subject, Some(id));
                    Arc::make_mut(&mut self.census).open(subject, counts);
                }
            }
        }
        for (key, value) in self.ask(id).work.labels.clone() {
            delta.apply_to_set(&mut Arc::make_mut(&mut self.census).labelled, (key, value, id));
        }
    }

    /// Counts one replica or task in or out, and says whether any rule could notice.
    pub(in crate::engine) fn count_in_census(
        &mut self,
        delta: Delta,
        id: WorkId,
        node: NodeId,
    ) -> bool {
        if self.census.counters.is_empty() {
            return false;
        }
        let entries = self.census.entries(self.ask(id), &self.nodes[node]);
        Census::update_all(&mut self.census, delta, entries)
    }

    /// Counts a node in or out of the places that work is spread over, and says whether it is in
    /// any.
    pub(in crate::engine) fn count_place(&mut self, delta: Delta, node: NodeId) -> bool {
        let (census, node) = (&self.census, &self.nodes[node]);
        let entries = census
            .of_nodes
            .iter()
            .filter_map(|&id| Some((id, census.counters[&id].subject.place(node)?)))
            .collect();
        Census::update_all(&mut self.census, delta, entries)
    }
}
