//! A cluster as a board. Where a rule is not modelled whole, the board asks more than the rule
//! does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::engine::diagnosis::{Cause, Need};
use crate::engine::domains::Spread;
use crate::engine::labels::{NODE, ZONE, means_node};
use crate::engine::node::{Node, NodeState};
use crate::engine::place::{Ask, Concern, Placer, Signature, Sizing, WorkId};
use crate::engine::residents::Resident;
use crate::engine::table::NodeId;
use crate::engine::work::{Neighbours, Resources};
use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::search::board::{Bin, Board, Item, Work};
use crate::plan::search::clashes::{Clashes, Side};
use crate::plan::search::hardware::Hardware;
use crate::plan::search::load::{Axes, Load};

/// What the search may do with a resident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Fixed,
    /// It stays where it is, but its size may change.
    Stuck,
    Movable,
    /// It has yet to be placed, so where it goes costs no move.
    Free,
}

impl Role {
    /// Movable, if a plan may move it.
    pub fn usual(cluster: &Cluster, id: WorkId, node: NodeId) -> Self {
        if cluster.may_move(id) && !cluster.nodes[node].spec.keeps_its_work() {
            Self::Movable
        } else {
            Self::Fixed
        }
    }
}

struct Builder<'a> {
    board: Board<'a>,
    /// One for each of the board's works.
    asks: Vec<Ask<'a>>,
    /// Those for which the clashes have a table of places.
    labels: IndexSet<Name>,
    rules: u32,
    by_kind: BTreeMap<Signature, usize>,
    by_place: BTreeMap<(usize, Places), usize>,
}

type Places = Vec<(u32, Option<u32>)>;

fn empty_bin(axes: &Axes, id: NodeId, node: &Node) -> Bin {
    let none = Load::default();
    Bin {
        node: id,
        capacity: axes.capacity(node),
        fixed: axes.load(node.spec.reserved(), &Resources::new()),
        room: none,
        most: none,
        limit: none,
        load: none,
        items: Vec::new(),
        natives: 0,
        anchor: None,
        is_open: true,
        takes: node.is_up() && !node.spec.protected,
        toll: 0.0,
        weights: Load::all(1.0),
        per_room: none,
        listed_at: None,
    }
}

impl<'a> Builder<'a> {
    fn node(&self, bin: usize) -> &'a Node {
        &self.board.cluster.nodes[self.board.bins[bin].node]
    }

    /// The number of a label's table of places.
    fn over(&mut self, label: &str) -> u32 {
        if let Some(known) = self.labels.get_index_of(label) {
            return known as u32;
        }
        let mut seen = IndexSet::new();
        let place = |bin| self.node(bin).place(label).map(|place| seen.insert_full(place).0 as u32);
        let places = (0..self.board.bins.len()).map(place).collect();
        self.board.clashes.places.push(places);
        self.labels.insert_full(label.into()).0 as u32
    }

    /// `members` are works, each with whether it shuns and whether it is shunned.
    fn add_rule(&mut self, label: &str, members: impl IntoIterator<Item = (usize, (bool, bool))>) {
        let (rule, over) = (self.rules, self.over(label));
        self.rules += 1;
        for (work, (shuns, is_shunned)) in members {
            self.board.works[work].sides.push(Side { rule, over, shuns, is_shunned });
        }
    }

    /// The works that a rule is about. Those that the cluster does not have come last.
    fn selected(&self, rule: &Neighbours) -> Vec<usize> {
        let known = self.asks.partition_point(|ask| ask.id.is_some());
        let find = |id| self.asks[..known].binary_search_by_key(&Some(id), |ask| ask.id).ok();
        let coming = (known..self.asks.len())
            .filter(|&work| rule.work.selects(&self.asks[work].work.labels));
        self.board
            .cluster
            .selected_work(&rule.work)
            .into_iter()
            .filter_map(find)
            .chain(coming)
            .collect()
    }

    fn add_rules(&mut self) {
        let (mut shunning, mut ports) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (work, ask) in self.asks.clone().into_iter().enumerate() {
            let (count, by_zone) = match ask.size {
                Sizing::Replica(spec) => (spec.replicas, spec.spread == Spread::Zone),
                Sizing::Task(spec) => (spec.count, false),
            };
            let is_thin = count <= self.board.bins.len() as u64
                && ask.work.even.iter().any(|it| means_node(&it.over));
            if count > 1 && (self.board.works[work].is_exclusive || is_thin) {
                self.add_rule(if by_zone { ZONE } else { NODE }, [(work, (true, true))]);
            }
            ask.work.apart.iter().for_each(|rule| shunning.entry(rule).or_default().push(work));
            ask.work
                .ports
                .iter()
                .for_each(|it| ports.entry((it.number, it.protocol)).or_default().extend([work]));
        }
        for (rule, works) in shunning {
            let mut members: BTreeMap<_, _> =
                self.selected(rule).into_iter().map(|it| (it, (false, true))).collect();
            works.into_iter().for_each(|work| members.entry(work).or_default().0 = true);
            self.add_rule(&rule.over, members);
        }
        for works in ports.into_values() {
            self.add_rule(NODE, works.into_iter().map(|work| (work, (true, true))));
        }
    }

    /// For each work, the labels of which its items keep their value. That leaves `even` and `near`
    /// as true as they are, for it and for what is near it, and a pod within reach of most
    /// volumes.
    fn ties(&mut self) -> Vec<Vec<u32>> {
        let (mut ties, mut followed) = (vec![Vec::new(); self.asks.len()], BTreeSet::new());
        for (work, ask) in self.asks.clone().into_iter().enumerate() {
            let even =
                ask.work.even.iter().map(|rule| &*rule.over).filter(|over| !means_node(over));
            let has_volumes = ask.workload().is_some_and(|workload| !workload.claims().is_empty());
            let by_volume = has_volumes.then_some(crate::engine::labels::TOPOLOGY_ZONE);
            let labels = even.chain(ask.work.near.iter().map(|rule| &*rule.over)).chain(by_volume);
            ties[work].extend(labels.map(|label| self.over(label)));
            followed.extend(&ask.work.near);
        }
        for rule in followed {
            let over = self.over(&rule.over);
            self.selected(rule).into_iter().for_each(|work| ties[work].push(over));
        }
        ties
    }

    fn passing(
        &self,
        placer: &Placer<'_>,
        may_yield: fn(&Cause) -> bool,
        group: &Name,
    ) -> Arc<[usize]> {
        let listed = placer
            .shortlisted()
            .map(|nodes| nodes.into_iter().filter_map(|id| self.board.bin_of(id)).collect());
        let bins: Vec<_> = listed.unwrap_or_else(|| (0..self.board.bins.len()).collect());
        let passes =
            |node: &Node| node.spec.group == *group && placer.causes(node).iter().all(may_yield);
        bins.into_iter().filter(|&bin| passes(self.node(bin))).collect()
    }

    fn list(&mut self, bins: Arc<[usize]>) -> usize {
        self.board.choices.push(bins);
        self.board.choices.len() - 1
    }

    fn suitable(&mut self, ask: Ask<'a>) -> usize {
        let kind = Signature::ignoring_size(ask, &[Concern::Machine]);
        if let Some(&known) = self.by_kind.get(&kind) {
            return known;
        }
        // Named resources are a matter of size, and would shorten the list for others of the kind.
        let (plain, cluster) = (
            crate::engine::work::WorkSpec { resources: Resources::new(), ..ask.work.clone() },
            self.board.cluster,
        );
        let placer = Placer::heeding(cluster, Ask { work: &plain, ..ask }, &[Concern::Machine]);
        let list = self.list(self.passing(&placer, Cause::is_about_size, ask.group));
        *self.by_kind.entry(kind).or_insert(list)
    }

    /// Those of a list that are in the same places as `bin`.
    fn tied(&mut self, list: usize, ties: &[u32], bin: usize) -> usize {
        if ties.is_empty() {
            return list;
        }
        let places = &self.board.clashes.places;
        let key =
            (list, ties.iter().map(|&over| (over, places[over as usize][bin])).collect::<Vec<_>>());
        if let Some(&known) = self.by_place.get(&key) {
            return known;
        }
        let is_there = |&other: &usize| {
            key.1.iter().all(|&(over, place)| places[over as usize][other] == place)
        };
        let list = self.list(self.board.choices[list].iter().copied().filter(is_there).collect());
        *self.by_place.entry(key).or_insert(list)
    }

    fn fix(&mut self, work: usize, at: usize) {
        let (ask, node) = (self.asks[work], self.node(at));
        let size = self
            .board
            .axes
            .load(ask.holds(node, &self.board.cluster.settings), ask.resources_on(node));
        let (bin, work) = (&mut self.board.bins[at], &self.board.works[work]);
        bin.fixed = bin.fixed + size;
        bin.most.0[Load::THREADS] += if work.shares_threads { size.0[Load::THREADS] } else { 0.0 };
        bin.anchor = bin.anchor.or(ask.id.filter(|_| !ask.ends_with_node() || ask.is_protected()));
        self.board.clashes.post(&work.sides, at, 1);
    }

    fn add_residents(&mut self, role: &dyn Fn(Resident, WorkId, NodeId) -> Role) {
        let (cluster, ties) = (self.board.cluster, self.ties());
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
        let known = self.asks.partition_point(|ask| ask.id.is_some());
        let (mut lists, nowhere) = (vec![None; known], self.list(Arc::default()));
        for (resident, id, node) in replicas.chain(tasks) {
            let work = self.asks[..known].binary_search_by_key(&Some(id), |ask| ask.id).ok();
            let Some((work, bin)) = work.zip(self.board.bin_of(node)) else { continue };
            let role = role(resident, id, node);
            let choices = match role {
                Role::Fixed => {
                    self.fix(work, bin);
                    continue;
                }
                Role::Stuck => nowhere,
                Role::Movable | Role::Free => {
                    let list = *lists[work].get_or_insert_with(|| self.suitable(self.asks[work]));
                    self.tied(list, &ties[work], bin)
                }
            };
            let home = (role != Role::Free).then_some(bin);
            self.board.items.push(Item { work, home, at: bin, size: Load::default(), choices });
            self.board.bins[bin].natives += usize::from(home.is_some());
            self.board.enter(self.board.items.len() - 1, bin);
        }
    }

    fn measure_room(&mut self) {
        let has_tasks = self.asks.iter().any(|ask| ask.mode().is_some());
        for at in 0..self.board.bins.len() {
            let node = self.node(at);
            let bin = &mut self.board.bins[at];
            bin.room = bin.capacity.beyond(bin.fixed);
            bin.most = (bin.most + bin.capacity).beyond(bin.fixed);
            if has_tasks {
                let swap = Load(std::array::from_fn(|axis| match axis {
                    Load::MEMORY => (node.capacity.memory - node.usable_ram) as f64,
                    _ => 0.0,
                }));
                bin.room = bin.room.beyond(swap);
            }
            bin.per_room = bin.room.inverse();
            let room = bin.room;
            self.board.set_limit(at, room);
        }
    }
}

impl<'a> Board<'a> {
    /// The nodes of one group, or of all, that are not down. `coming` is work of which more will be
    /// added.
    pub fn new(
        cluster: &'a Cluster,
        group: Option<&Name>,
        coming: Option<Ask<'a>>,
        role: &dyn Fn(Resident, WorkId, NodeId) -> Role,
        cancel: &'a CancelToken,
    ) -> Self {
        let is_in = |other: &Name| group.is_none_or(|group| group == other);
        let known = cluster.work_ids().map(|id| cluster.ask(id)).filter(|ask| is_in(ask.group));
        let asks: Vec<_> = known.chain(coming.filter(|ask| ask.id.is_none())).collect();
        let axes = Axes::new(cluster, asks.iter().copied());
        let nodes = cluster
            .nodes
            .iter()
            .filter(|(_, node)| is_in(&node.spec.group) && node.spec.state != NodeState::Down);
        let mut board = Board {
            cluster,
            cancel,
            bins: nodes.map(|(id, node)| empty_bin(&axes, id, node)).collect(),
            axes,
            works: Vec::new(),
            items: Vec::new(),
            choices: Vec::new(),
            clashes: Clashes::default(),
            unit: Load::default(),
            overloaded: Vec::new(),
            displaced: 0,
            most_displaced: usize::MAX,
            was_held_back: false,
            trail: Vec::new(),
            spent: 0,
            rng: fastrand::Rng::with_seed(1),
        };
        let hardware = Hardware::of(&board);
        board.works = asks.iter().map(|&ask| hardware.work(&board, ask.id, ask)).collect();
        let (labels, by_kind, by_place) = Default::default();
        let mut builder = Builder { board, asks, labels, rules: 0, by_kind, by_place };
        builder.add_rules();
        builder.add_residents(role);
        builder.measure_room();
        if let Some(ask) = coming {
            let placer = Placer::heeding(cluster, ask, &[Concern::Machine, Concern::Neighbours]);
            let may_yield = |cause: &Cause| {
                cause.is_about_size() || matches!(cause, Cause::Uneven { here: Some(_), .. })
            };
            builder.list(builder.passing(&placer, may_yield, ask.group));
        }
        builder.board.measure_unit();
        builder.board
    }

    /// With all that a plan may move as its items, but for the work that is `barred`. It starts
    /// with nothing overloaded.
    pub fn of(
        cluster: &'a Cluster,
        group: Option<&Name>,
        barred: &BTreeSet<WorkId>,
        cancel: &'a CancelToken,
    ) -> Self {
        let role = |_, id, node| {
            if barred.contains(&id) { Role::Fixed } else { Role::usual(cluster, id, node) }
        };
        let mut board = Self::new(cluster, group, None, &role, cancel);
        board.tolerate(|_| true);
        board
    }

    /// Lets these nodes keep what they have beyond their room, and take nothing more.
    pub fn tolerate(&mut self, is_excused: impl Fn(NodeId) -> bool) {
        for at in self.overloaded.clone() {
            let bin = &mut self.bins[at];
            if is_excused(bin.node) {
                (bin.room, bin.most) =
                    (bin.room.zip(bin.load, f64::max), bin.most.zip(bin.load, f64::max));
                bin.takes = false;
                let room = bin.room;
                self.set_limit(at, room);
            }
        }
    }

    pub(super) fn measure_unit(&mut self) {
        let count =
            |axis: usize| self.items.iter().filter(|item| item.size.0[axis] > 0.0).count() as f64;
        self.unit = Load(std::array::from_fn(count))
            * self.items.iter().map(|item| item.size).sum::<Load>().inverse();
    }

    /// Adds items of the work that was named as coming, each to the bin that it overloads least.
    /// False if one has none.
    pub fn add_coming(
        &mut self,
        id: Option<WorkId>,
        count: u64,
        may_use: impl Fn(NodeId) -> bool,
    ) -> bool {
        let Some(work) = self.works.iter().rposition(|work| work.id == id) else { return false };
        self.unit = self
            .unit
            .zip(self.works[work].least.inverse(), |unit, own| if unit > 0.0 { unit } else { own });
        let passing = self.choices.last().into_iter().flat_map(|list| list.iter().copied());
        self.choices.push(passing.filter(|&bin| may_use(self.bins[bin].node)).collect());
        (0..count).all(|_| {
            let item = Item {
                work,
                home: None,
                at: 0,
                size: Load::default(),
                choices: self.choices.len() - 1,
            };
            let Some(bin) = self.best_bin(&item, None) else { return false };
            self.items.push(item);
            self.enter(self.items.len() - 1, bin);
            true
        })
    }

    /// Gives the items, where they are, the size that `revised` has for their work.
    pub fn resize(&mut self, revised: impl Fn(WorkId) -> Option<Need>) {
        let hardware = Hardware::of(self);
        for at in 0..self.works.len() {
            let id = self.works[at].id;
            if let Some(need) = id.and_then(&revised) {
                let Work { size, least, .. } = hardware.work(self, id, need.ask());
                (self.works[at].size, self.works[at].least) = (size, least);
            }
        }
        for at in 0..self.bins.len() {
            for &id in &self.bins[at].items {
                self.items[id].size = self.size(&self.items[id], at);
            }
            self.bins[at].load = self.bins[at].items.iter().map(|&id| self.items[id].size).sum();
            self.review(at);
        }
        self.measure_unit();
    }
}
