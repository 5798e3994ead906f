//! An index of the periods in which each node has some amount free, so that a search looks only at
//! the nodes that may have room, the earliest first.
//!
//! A long queue has far fewer kinds of [`Demand`] than jobs. Each kind has its own index, which
//! catches up with the nodes that were booked since it was last read.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::engine::model::ledger::Amounts;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::timeline::Timeline;
use crate::engine::timeline::figures::least_figures;
use crate::engine::{Cluster, Name};

/// To bound their memory, all the indexes are dropped when they and the list of changed nodes have
/// this many entries together.
const MOST_ENTRIES: usize = 1_000_000;

/// The least that a job needs of any one of its nodes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Demand {
    /// The rules that say which nodes the job may use.
    pub rules: Signature,
    pub reservation: Option<Name>,
    /// More than a node has stands for all that it has.
    pub amounts: Amounts,
}

/// A period in which one node has the amounts free.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Vacancy {
    from: Time,
    /// The node's position in [`Vacancies::nodes`].
    position: usize,
    until: Time,
}

/// The vacancies for one demand.
#[derive(Clone)]
pub struct Vacancies {
    /// The nodes that pass the demand's rules, in order of preference.
    pub nodes: IndexSet<NodeId, foldhash::fast::FixedState>,
    by_start: BTreeSet<Vacancy>,
    by_position: Vec<Vec<Vacancy>>,
    /// How many of the timeline's changed nodes the index has caught up with.
    changes_seen: usize,
}

/// The indexes of one timeline.
#[derive(Default)]
pub(super) struct VacancyIndexes {
    by_demand: foldhash::HashMap<Demand, Arc<Vacancies>>,
    /// The nodes whose timeline has changed, in order. A node may be listed many times.
    changed: Vec<NodeId>,
    /// How many nodes the indexes have together.
    indexed_nodes: usize,
}

impl Vacancies {
    /// Each time from `earliest` on at which a node becomes vacant for `length` seconds, with the
    /// node's position. They come in order of time, and then of position.
    pub fn starts(&self, earliest: Time, length: Seconds) -> impl Iterator<Item = (Time, usize)> {
        let is_long_enough = move |vacancy: &&Vacancy| {
            vacancy.until.saturating_sub(vacancy.from.max(earliest)) >= length
        };
        let first = Vacancy { from: earliest, position: 0, until: 0 };
        let begun = self.by_start.range(..first).filter(is_long_enough);
        let mut begun: BinaryHeap<_> =
            begun.map(|vacancy| Reverse((earliest, vacancy.position))).collect();
        let later = self.by_start.range(first..).filter(is_long_enough);
        let mut later = later.map(|vacancy| (vacancy.from, vacancy.position)).peekable();
        std::iter::from_fn(move || {
            let first_begun = begun.peek().map(|&Reverse(start)| start);
            later
                .next_if(|&start| first_begun.is_none_or(|first_begun| start < first_begun))
                .or_else(|| begun.pop().map(|Reverse(start)| start))
        })
    }
}

impl Timeline {
    /// Must be called whenever room on a node is taken or freed.
    pub(super) fn note_changed_node(&mut self, id: NodeId) {
        let indexes = &mut self.vacancies;
        if indexes.changed.len() >= MOST_ENTRIES {
            *indexes = VacancyIndexes::default();
        }
        indexes.changed.push(id);
    }

    /// The vacancies for a demand as they are now. `nodes` lists the nodes that pass its rules, in
    /// an order of preference that is the same for the whole pass.
    pub fn vacancies(
        &mut self,
        cluster: &Cluster,
        demand: &Demand,
        nodes: &dyn Fn() -> Vec<NodeId>,
    ) -> Arc<Vacancies> {
        let known = self.vacancies.by_demand.remove(demand);
        let mut stale: Vec<_>;
        let mut shared = if let Some(known) = known {
            let changed = &self.vacancies.changed[known.changes_seen..];
            stale = changed.iter().filter_map(|id| known.nodes.get_index_of(id)).collect();
            stale.sort_unstable();
            stale.dedup();
            known
        } else {
            let nodes = nodes();
            self.steps += cluster.nodes.len() as u64;
            if self.vacancies.indexed_nodes + self.vacancies.changed.len() >= MOST_ENTRIES {
                self.vacancies = VacancyIndexes::default();
            }
            self.vacancies.indexed_nodes += nodes.len();
            stale = (0..nodes.len()).collect();
            Arc::new(Vacancies {
                by_position: vec![Vec::new(); nodes.len()],
                nodes: nodes.into_iter().collect(),
                by_start: BTreeSet::new(),
                changes_seen: 0,
            })
        };

        let index = Arc::make_mut(&mut shared);
        index.changes_seen = self.vacancies.changed.len();
        for position in stale {
            let id = index.nodes[position];
            let need = least_figures(demand.amounts, &cluster.nodes[id]);
            let periods = self.of_node(cluster, id, &demand.reservation).periods_with(&need);
            let of_node = &mut index.by_position[position];
            for old in of_node.drain(..) {
                index.by_start.remove(&old);
            }
            of_node.extend(periods.map(|(from, until)| Vacancy { from, position, until }));
            index.by_start.extend(of_node.iter().copied());
        }
        self.vacancies.by_demand.insert(demand.clone(), shared.clone());
        shared
    }
}
