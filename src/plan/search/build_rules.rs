//! Translates placement rules into the two forms that a packing knows: conflicts between items, and
//! the list of bins that an item may use.
//!
//! A rule that fits neither form is replaced by a stricter one that does, so that the engine seldom
//! refuses a move.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::engine::Name;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::domain::Spread;
use crate::engine::model::labels::{NODE, TOPOLOGY_ZONE, ZONE, means_node};
use crate::engine::model::node::Node;
use crate::engine::model::signature::Signature;
use crate::engine::model::units::Milli;
use crate::engine::model::work::{Cause, Neighbours, Resources, WorkSpec};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::plan::search::build::Builder;
use crate::plan::search::conflicts::ConflictRole;

/// For some labels, each by its index, the place that a bin must be in.
type Places = Vec<(u32, Option<u32>)>;

/// The rules that were translated so far, so that equal ones are shared.
#[derive(Default)]
pub(super) struct RuleTables {
    /// The labels that the packing's conflicts have a table of places for.
    labels: IndexSet<Name>,
    conflict_rules: u32,
    /// The index of a bin list, by the rules that it was made for, and by the threads of a replica
    /// if some bin has fewer logical CPUs than that.
    list_by_rules: BTreeMap<(Signature, Option<Milli>), usize>,
    /// The fewest logical CPUs that any bin has.
    fewest_cpus: OnceCell<Milli>,
    /// The index of a bin list, by the list that it is a part of and the places that it is cut
    /// down to.
    list_by_places: BTreeMap<(usize, Places), usize>,
}

impl<'a> Builder<'a> {
    /// The index of a label's table of places, which is made on first use.
    fn label_index(&mut self, label: &str) -> u32 {
        if let Some(known) = self.rules.labels.get_index_of(label) {
            return known as u32;
        }
        let mut seen = IndexSet::new();
        let place_number = |bin| {
            let (number, _) = seen.insert_full(self.node(bin).place(label)?);
            Some(number as u32)
        };
        let places = (0..self.packing.bins.len()).map(place_number).collect();
        self.packing.conflicts.places.push(places);
        let (index, _) = self.rules.labels.insert_full(label.into());
        index as u32
    }

    /// Adds the rule that no item of the `avoiding` works shares a value of the label with an item
    /// of the `avoided` works.
    fn add_conflict(&mut self, label: &str, avoiding: &BTreeSet<usize>, avoided: &BTreeSet<usize>) {
        let label = self.label_index(label);
        let rule = self.rules.conflict_rules;
        self.rules.conflict_rules += 1;
        for work in avoiding.union(avoided) {
            let role = ConflictRole {
                rule,
                label,
                avoids: avoiding.contains(work),
                is_avoided: avoided.contains(work),
            };
            self.packing.works[*work].conflicts.push(role);
        }
    }

    /// The works that an `apart` or `near` rule selects.
    fn selected_works(&self, rule: &Neighbours) -> BTreeSet<usize> {
        let existing = self
            .packing
            .cluster
            .selected_work(&rule.work)
            .into_iter()
            .filter_map(|id| self.work_index(id));
        let new = (self.existing_asks().len()..self.asks.len())
            .filter(|&work| rule.work.selects(&self.asks[work].work.labels));
        existing.chain(new).collect()
    }

    /// Adds the conflicts for replicas of one domain, gangs, `even` over nodes, `apart` and host
    /// ports.
    pub fn add_conflicts(&mut self) {
        let mut works_by_apart_rule = BTreeMap::<_, BTreeSet<_>>::new();
        let mut works_by_port = BTreeMap::<_, BTreeSet<_>>::new();
        for (work, ask) in self.asks.clone().into_iter().enumerate() {
            let (count, by_zone) = match ask.size {
                Sizing::Replica(spec) => (spec.replicas, spec.spread == Spread::Zone),
                Sizing::Task(spec) => (spec.count, false),
            };
            // If there are nodes enough, one item to a node satisfies any `even` over nodes.
            let is_spread_thinly = count <= self.packing.bins.len() as u64
                && ask.work.even.iter().any(|rule| means_node(&rule.over));
            if count > 1 && (self.packing.works[work].is_exclusive || is_spread_thinly) {
                let itself = BTreeSet::from([work]);
                self.add_conflict(if by_zone { ZONE } else { NODE }, &itself, &itself);
            }
            for rule in &ask.work.apart {
                works_by_apart_rule.entry(rule).or_default().insert(work);
            }
            for port in &ask.work.ports {
                works_by_port.entry((port.number, port.protocol)).or_default().insert(work);
            }
        }
        for (rule, works) in works_by_apart_rule {
            self.add_conflict(&rule.over, &works, &self.selected_works(rule));
        }
        for works in works_by_port.into_values() {
            self.add_conflict(NODE, &works, &works);
        }
    }

    /// For each work, the labels whose value its items must keep when they move.
    ///
    /// An item that stays in its zone, for example, leaves every `even` and `near` over zones as
    /// true as it was. That also keeps a pod within reach of most volumes.
    pub fn kept_labels(&mut self) -> Vec<Vec<u32>> {
        let mut kept = vec![Vec::new(); self.asks.len()];
        let mut near_rules = BTreeSet::new();
        for (work, ask) in self.asks.clone().into_iter().enumerate() {
            let by_even =
                ask.work.even.iter().map(|rule| &*rule.over).filter(|over| !means_node(over));
            let by_near = ask.work.near.iter().map(|rule| &*rule.over);
            let has_volumes = ask.workload().is_some_and(|workload| !workload.claims().is_empty());
            let labels = by_even.chain(by_near).chain(has_volumes.then_some(TOPOLOGY_ZONE));
            kept[work].extend(labels.map(|label| self.label_index(label)));
            near_rules.extend(&ask.work.near);
        }
        // The work that another is `near` must not move away either.
        for rule in near_rules {
            let label = self.label_index(&rule.over);
            for work in self.selected_works(rule) {
                kept[work].push(label);
            }
        }
        kept
    }

    /// Adds a list of bins to the packing, and returns its index.
    pub fn add_bin_list(&mut self, bins: Arc<[usize]>) -> usize {
        self.packing.bin_lists.push(bins);
        self.packing.bin_lists.len() - 1
    }

    /// Adds the list of the group's bins that the placer accepts, or rejects only for causes that
    /// `moves_can_cure`.
    fn add_list_passing(
        &mut self,
        placer: &Placer<'_>,
        group: &Name,
        moves_can_cure: fn(&Cause) -> bool,
    ) -> usize {
        let bins: Vec<_> = match placer.candidate_shortlist() {
            Some(nodes) => nodes.into_iter().filter_map(|id| self.packing.bin_of(id)).collect(),
            None => (0..self.packing.bins.len()).collect(),
        };
        let passes = |node: &Node| {
            node.spec.group == *group && placer.causes(node).iter().all(moves_can_cure)
        };
        self.add_bin_list(bins.into_iter().filter(|&bin| passes(self.node(bin))).collect())
    }

    /// The list of the bins whose nodes suit this work, whatever is on them.
    pub fn suitable_list(&mut self, ask: Ask<'a>) -> usize {
        let fewest_cpus = *self.rules.fewest_cpus.get_or_init(|| {
            let cpus = (0..self.packing.bins.len()).filter_map(|bin| self.node(bin).logical_cpus);
            cpus.min().unwrap_or(Milli::MAX)
        });
        let threads = match ask.size {
            Sizing::Replica(spec) if spec.threads > fewest_cpus => Some(spec.threads),
            Sizing::Replica(_) | Sizing::Task(_) => None,
        };
        let rules = (Signature::ignoring_size(ask, &[Concern::Machine]), threads);
        if let Some(&known) = self.rules.list_by_rules.get(&rules) {
            return known;
        }
        // Named resources are a matter of size. They must not shorten a list that other work
        // shares.
        let without_resources = WorkSpec { resources: Resources::new(), ..ask.work.clone() };
        let placer = Placer::with_concerns(
            self.packing.cluster,
            Ask { work: &without_resources, ..ask },
            &[Concern::Machine],
        );
        let list = self.add_list_passing(&placer, ask.group, Cause::is_about_room);
        self.rules.list_by_rules.insert(rules, list);
        list
    }

    /// New items have no place to keep, so their list also heeds the work that is on the nodes now.
    pub fn add_list_for_coming_work(&mut self, ask: Ask<'a>) {
        let placer = Placer::with_concerns(
            self.packing.cluster,
            ask,
            &[Concern::Machine, Concern::Neighbours],
        );
        let moves_can_cure = |cause: &Cause| {
            cause.is_about_room() || matches!(cause, Cause::Uneven { here: Some(_), .. })
        };
        self.add_list_passing(&placer, ask.group, moves_can_cure);
    }

    /// The part of a list whose bins have the same value as `bin` for each of these labels.
    pub fn list_in_same_places(&mut self, list: usize, labels: &[u32], bin: usize) -> usize {
        if labels.is_empty() {
            return list;
        }
        let place = |label: u32, bin: usize| self.packing.conflicts.places[label as usize][bin];
        let key = (list, labels.iter().map(|&label| (label, place(label, bin))).collect());
        if let Some(&known) = self.rules.list_by_places.get(&key) {
            return known;
        }
        let is_in_same_places =
            |&other: &usize| labels.iter().all(|&label| place(label, other) == place(label, bin));
        let part = self.add_bin_list(
            self.packing.bin_lists[list].iter().copied().filter(is_in_same_places).collect(),
        );
        self.rules.list_by_places.insert(key, part);
        part
    }
}
