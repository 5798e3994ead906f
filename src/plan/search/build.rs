//! Builds the [`BinPacking`] of a cluster: its bins and its items. `build_rules.rs` adds the
//! placement rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::residents::Resident;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Resources;
use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::search::build_rules::RuleTables;
use crate::plan::search::conflicts::Conflicts;
use crate::plan::search::item_size::Hardware;
use crate::plan::search::load::{Axes, Load};
use crate::plan::search::mobility::Mobility;
use crate::plan::search::packing::{Bin, BinPacking, Item};

/// A packing under construction.
pub(super) struct Builder<'a> {
    pub packing: BinPacking<'a>,
    /// The ask of each of the packing's works. Works that the cluster has come first, sorted by
    /// id.
    pub asks: Vec<Ask<'a>>,
    pub rules: RuleTables,
}

fn empty_bin(axes: &Axes, id: NodeId, node: &Node) -> Bin {
    let none = Load::default();
    Bin {
        node: id,
        capacity: axes.capacity(node),
        fixed: axes.load(node.spec.reserved(), &Resources::new()),
        room: none,
        max_room: none,
        limit: none,
        load: none,
        items: Vec::new(),
        home_items: 0,
        pinned_work: None,
        is_open: true,
        accepts_items: node.is_up() && !node.spec.protected,
        extra_cost: 0.0,
        weights: Load::all(1.0),
        per_room: none,
        overloaded_index: None,
    }
}

impl<'a> Builder<'a> {
    pub fn node(&self, bin: usize) -> &'a Node {
        &self.packing.cluster.nodes[self.packing.bins[bin].node]
    }

    /// The asks of the works that the cluster has.
    pub fn existing_asks(&self) -> &[Ask<'a>] {
        let has_new_work = self.asks.last().is_some_and(|ask| ask.id.is_none());
        &self.asks[..self.asks.len() - usize::from(has_new_work)]
    }

    /// The index of a domain or job among the packing's works.
    pub fn work_index(&self, id: WorkId) -> Option<usize> {
        self.existing_asks().binary_search_by_key(&Some(id), |ask| ask.id).ok()
    }

    /// Adds one replica or task of a work to a bin's fixed load.
    fn add_fixed(&mut self, work: usize, index: usize) {
        let (ask, node) = (self.asks[work], self.node(index));
        let holds = ask.holds(node, &self.packing.cluster.settings);
        let size = self.packing.axes.load(holds, ask.resources_on(node));
        let (bin, work) = (&mut self.packing.bins[index], &self.packing.works[work]);
        bin.fixed = bin.fixed + size;
        // Threads that can be shared are not lost to other items for certain.
        if work.shares_threads {
            bin.max_room[Load::THREADS] += size[Load::THREADS];
        }
        if bin.pinned_work.is_none() && (!ask.ends_with_node() || ask.is_protected()) {
            bin.pinned_work = ask.id;
        }
        self.packing.conflicts.count(&work.conflicts, index, 1);
    }

    /// Adds each replica and task to its bin, as an item or as fixed load.
    fn add_residents(&mut self, mobility: &dyn Fn(Resident, WorkId, NodeId) -> Mobility) {
        let cluster = self.packing.cluster;
        let kept_labels = self.kept_labels();
        let replicas = cluster.domains.iter().flat_map(|(id, domain)| {
            domain
                .hosts
                .iter()
                .map(move |&node| (Resident::Replica(id, node), WorkId::Domain(id), node))
        });
        let tasks = cluster
            .tasks
            .iter()
            .map(|(&id, task)| (Resident::Task(id), WorkId::Job(task.job), task.node));
        let mut list_by_work = vec![None; self.asks.len()];
        let empty_list = self.add_bin_list(Arc::default());

        for (resident, id, node) in replicas.chain(tasks) {
            let Some((work, bin)) = self.work_index(id).zip(self.packing.bin_of(node)) else {
                continue;
            };
            let mobility = mobility(resident, id, node);
            let bin_list = match mobility {
                Mobility::Fixed => {
                    self.add_fixed(work, bin);
                    continue;
                }
                Mobility::Resizable => empty_list,
                Mobility::Movable | Mobility::Unplaced => {
                    let suitable = *list_by_work[work]
                        .get_or_insert_with(|| self.suitable_list(self.asks[work]));
                    self.list_in_same_places(suitable, &kept_labels[work], bin)
                }
            };
            let home = if mobility == Mobility::Unplaced { None } else { Some(bin) };
            self.packing.items.push(Item { work, home, bin, size: Load::default(), bin_list });
            self.packing.bins[bin].home_items += usize::from(home.is_some());
            self.packing.insert(self.packing.items.len() - 1, bin);
        }
    }

    /// Works out each bin's room, once its fixed load is known.
    fn measure_room(&mut self) {
        let has_tasks = self.asks.iter().any(|ask| ask.mode().is_some());
        for index in 0..self.packing.bins.len() {
            let node = self.node(index);
            let bin = &mut self.packing.bins[index];
            bin.max_room = (bin.max_room + bin.capacity).excess_over(bin.fixed);
            let mut room = bin.capacity.excess_over(bin.fixed);
            // Replicas may use swap but tasks may not, so swap is only sure room if there are no
            // tasks.
            if has_tasks {
                let swap = (node.capacity.memory - node.usable_ram) as f64;
                room[Load::MEMORY] = (room[Load::MEMORY] - swap).max(0.0);
            }
            bin.room = room;
            bin.per_room = room.inverse();
            self.packing.set_limit(index, room);
        }
    }
}

impl<'a> BinPacking<'a> {
    /// Packs the nodes of one group, or of all, that are not down. `mobility` says which replicas
    /// and tasks become items. `coming` is the work for a later call of [`Self::add_new_items`].
    pub fn new(
        cluster: &'a Cluster,
        group: Option<&Name>,
        coming: Option<Ask<'a>>,
        mobility: &dyn Fn(Resident, WorkId, NodeId) -> Mobility,
        cancel: &'a CancelToken,
    ) -> Self {
        let is_included = |other: &Name| group.is_none_or(|group| group == other);
        let existing =
            cluster.work_ids().map(|id| cluster.ask(id)).filter(|ask| is_included(ask.group));
        let asks: Vec<_> = existing.chain(coming.filter(|ask| ask.id.is_none())).collect();
        let axes = Axes::new(cluster, &asks);
        let nodes = cluster.nodes.iter().filter(|(_, node)| {
            is_included(&node.spec.group) && node.spec.state != NodeState::Down
        });
        let mut packing = BinPacking {
            cluster,
            cancel,
            bins: nodes.map(|(id, node)| empty_bin(&axes, id, node)).collect(),
            axes,
            works: Vec::new(),
            items: Vec::new(),
            bin_lists: Vec::new(),
            conflicts: Conflicts::default(),
            per_typical_item: Load::default(),
            overloaded: Vec::new(),
            displaced: 0,
            max_displaced: usize::MAX,
            hit_move_limit: false,
            undo_log: Vec::new(),
            steps: 0,
            rng: fastrand::Rng::with_seed(1),
        };
        let hardware = Hardware::of(&packing);
        packing.works = asks.iter().map(|&ask| hardware.work(&packing, ask.id, ask)).collect();

        let mut builder = Builder { packing, asks, rules: RuleTables::default() };
        builder.add_conflicts();
        builder.add_residents(mobility);
        builder.measure_room();
        if let Some(ask) = coming {
            builder.add_list_for_coming_work(ask);
        }
        builder.packing.measure_typical_item();
        builder.packing
    }

    /// The usual packing. Its items are all that a plan may move, except for the `immovable` work,
    /// and it starts out feasible.
    pub fn of(
        cluster: &'a Cluster,
        group: Option<&Name>,
        immovable: &BTreeSet<WorkId>,
        cancel: &'a CancelToken,
    ) -> Self {
        let usual = Mobility::in_cluster(cluster);
        let mobility = |_, id, node| {
            if immovable.contains(&id) { Mobility::Fixed } else { usual(id, node) }
        };
        let mut packing = Self::new(cluster, group, None, &mobility, cancel);
        packing.accept_overloads();
        packing
    }

    /// Lets each overloaded bin keep the load that it has, but take no further items. A plan need
    /// not cure an overload that it did not cause.
    pub fn accept_overloads(&mut self) {
        self.accept_overloads_except(&|_| false);
    }

    /// As [`Self::accept_overloads`], but leaves the overloads of some nodes for a repair.
    pub fn accept_overloads_except(&mut self, must_be_repaired: &dyn Fn(NodeId) -> bool) {
        for index in self.overloaded.clone() {
            let bin = &mut self.bins[index];
            if !must_be_repaired(bin.node) {
                let room = bin.room.zip(bin.load, f64::max);
                bin.room = room;
                bin.max_room = bin.max_room.zip(bin.load, f64::max);
                bin.accepts_items = false;
                self.set_limit(index, room);
            }
        }
    }

    /// Adds `count` items of the work that was given to [`Self::new`] as coming, each to the bin
    /// that it overloads least. Returns false if the rules allow no bin for one.
    pub fn add_new_items(
        &mut self,
        id: Option<WorkId>,
        count: u64,
        may_use: &dyn Fn(NodeId) -> bool,
    ) -> bool {
        let Some(work) = self.works.iter().rposition(|work| work.id == id) else { return false };
        // For a resource that no item has used so far, the new items are the typical ones.
        let per_new_item = self.works[work].min_size.inverse();
        self.per_typical_item = self
            .per_typical_item
            .zip(per_new_item, |known, new| if known > 0.0 { known } else { new });

        // The builder left the list for the coming work last.
        let suitable = self.bin_lists.last().into_iter().flat_map(|list| list.iter().copied());
        self.bin_lists.push(suitable.filter(|&bin| may_use(self.bins[bin].node)).collect());
        let item = Item {
            work,
            home: None,
            bin: 0,
            size: Load::default(),
            bin_list: self.bin_lists.len() - 1,
        };
        for _ in 0..count {
            let Some(bin) = self.best_bin(&item, None) else { return false };
            self.items.push(item.clone());
            self.insert(self.items.len() - 1, bin);
        }
        true
    }
}
