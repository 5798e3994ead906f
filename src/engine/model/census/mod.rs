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

type TallyId = u64;

#[derive(Clone, Debug)]
struct Tally {
    subject: Arc<CountQuery>,
    /// How many rules need it, and how many places have a count above 0.
    users: u64,
    places: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Census {
    ids: imbl::HashMap<Arc<CountQuery>, TallyId>,
    tallies: OrdMap<TallyId, Tally>,
    /// One map for all tallies, since most have a few places and an empty map is large.
    counts: OrdMap<(TallyId, Place), u64>,
    /// Those of the counts that an even spread reads, the lowest first.
    levels: OrdSet<(TallyId, u64, Place)>,
    /// The tallies of each kind of [`Counted`] that must be found from the outside.
    selected: Anchors<TallyId>,
    shunning: Anchors<TallyId>,
    of_nodes: OrdSet<TallyId>,
    /// Every label of every domain and job.
    labelled: OrdSet<(Name, Name, WorkId)>,
    pub(in crate::engine) quotas: Anchors<QuotaId>,
}

impl Census {
    /// Whether some count changes when a node goes down or is cordoned.
    pub fn reads_states(&self) -> bool {
        self.of_nodes.iter().any(|id| self.tallies[id].subject.reads_states())
    }

    fn places(&self, id: TallyId) -> impl Iterator<Item = &Place> {
        let first = (id, Place::Named(Name::default()));
        self.counts
            .range(first..)
            .take_while(move |((other, _), _)| *other == id)
            .map(|((_, place), _)| place)
    }

    fn post(&mut self, entry: Delta, id: TallyId, place: Place, by: u64) {
        let Some(tally) = self.tallies.get_mut(&id) else { return };
        let was = self.counts.get(&(id, place.clone())).copied().unwrap_or(0);
        let mut is = was;
        entry.post(&mut is, by);
        entry.post(&mut tally.places, (was == 0 || is == 0).into());
        if tally.subject.is_of_a_spread() {
            self.levels.remove(&(id, was, place.clone()));
            self.levels.extend((is > 0).then(|| (id, is, place.clone())));
        }
        if is == 0 {
            self.counts.remove(&(id, place))
        } else {
            self.counts.insert((id, place), is)
        };
    }

    fn file(&mut self, entry: Delta, id: TallyId, subject: &CountQuery) {
        match &subject.whom {
            Counted::Selected(selector) => self.selected.post(entry, selector, id),
            Counted::Shunning(selector) => self.shunning.post(entry, selector, id),
            Counted::Nodes => entry.post_member(&mut self.of_nodes, id),
            Counted::Own(_) => {}
        }
    }

    fn open(&mut self, subject: CountQuery, counts: BTreeMap<Place, u64>) {
        let (id, subject) =
            (self.tallies.get_max().map_or(0, |(last, _)| last + 1), Arc::new(subject));
        self.file(Delta::Add, id, &subject);
        self.ids.insert(subject.clone(), id);
        self.tallies.insert(id, Tally { subject, users: 1, places: 0 });
        counts.into_iter().for_each(|(place, count)| self.post(Delta::Add, id, place, count));
    }

    /// Counts a rule in or out of a tally's users. The tally goes with the last.
    fn post_user(&mut self, entry: Delta, id: TallyId) {
        let Some(tally) = self.tallies.get_mut(&id) else { return };
        entry.post(&mut tally.users, 1);
        if tally.users == 0 {
            let subject = tally.subject.clone();
            for place in self.places(id).cloned().collect::<Vec<_>>() {
                let count = self.counts[&(id, place.clone())];
                self.post(Delta::Remove, id, place, count);
            }
            self.file(Delta::Remove, id, &subject);
            self.ids.remove(&subject);
            self.tallies.remove(&id);
        }
    }

    /// The tallies that count a replica or task of `work` on this node, and where.
    fn entries(&self, work: Ask<'_>, node: &Node) -> Vec<(TallyId, Place)> {
        let own = work.work.even.iter().flat_map(|rule| CountQuery::spread(work, rule));
        let stated = own.chain(work.work.apart.iter().map(CountQuery::shunning));
        let mut ids = self.selected.candidates(&work.work.labels);
        ids.extend(stated.filter_map(|subject| self.ids.get(&subject).copied()));
        ids.sort_unstable();
        ids.dedup();
        let subjects = ids.into_iter().map(|id| (id, &self.tallies[&id].subject));
        subjects
            .filter(|(_, subject)| subject.counts(work))
            .filter_map(|(id, subject)| Some((id, subject.place(node)?)))
            .collect()
    }

    /// Whether anything was counted.
    fn post_all(this: &mut Arc<Self>, entry: Delta, entries: Vec<(TallyId, Place)>) -> bool {
        let any = !entries.is_empty();
        entries.into_iter().for_each(|(id, place)| Arc::make_mut(this).post(entry, id, place, 1));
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
            Counted::Shunning(_) => Vec::new(),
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
    pub(in crate::engine) fn enrol(&mut self, entry: Delta, id: WorkId) {
        for subject in CountQuery::all_of(self.ask(id)) {
            match self.census.ids.get(&subject).copied() {
                Some(tally) => Arc::make_mut(&mut self.census).post_user(entry, tally),
                None => {
                    let counts = self.count_afresh(&subject, Some(id));
                    Arc::make_mut(&mut self.census).open(subject, counts);
                }
            }
        }
        for (key, value) in self.ask(id).work.labels.clone() {
            entry.post_member(&mut Arc::make_mut(&mut self.census).labelled, (key, value, id));
        }
    }

    /// Counts one replica or task in or out, and says whether any rule could notice.
    pub(in crate::engine) fn post_to_census(
        &mut self,
        entry: Delta,
        id: WorkId,
        node: NodeId,
    ) -> bool {
        if self.census.tallies.is_empty() {
            return false;
        }
        let entries = self.census.entries(self.ask(id), &self.nodes[node]);
        Census::post_all(&mut self.census, entry, entries)
    }

    /// Counts a node in or out of the places that work is spread over, and says whether it is in
    /// any.
    pub(in crate::engine) fn post_place(&mut self, entry: Delta, node: NodeId) -> bool {
        let (census, node) = (&self.census, &self.nodes[node]);
        let entries = census
            .of_nodes
            .iter()
            .filter_map(|&id| Some((id, census.tallies[&id].subject.place(node)?)))
            .collect();
        Census::post_all(&mut self.census, entry, entries)
    }
}
