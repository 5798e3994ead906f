//! Checks that a plan leaves the cluster able to lose a node or a zone.
//!
//! A *drill* fails one node or zone on a copy of the cluster, and lets the engine place its work
//! again. The loss *hurts* the work that finds no node. A planner makes a [`Safety`], which drills
//! today's cluster once, and then asks it about each cluster that it proposes. A proposal misses
//! the [`Target`] if a loss hurts and has no excuse. `excuses.rs` has the rules for excuses.

mod drills;
mod excuses;
mod for_sale;
mod headroom;
mod safe_placement;
mod target;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use target::{Level, Margin, Target};
#[cfg(test)]
pub use {drills::empty_node_is_expendable, headroom::Headroom};

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::purchase::MachineOffer;
use crate::plan::safety::drills::{DrillResult, Harm, Rigour};
use crate::plan::safety::excuses::{Excuses, moves_could_save};
use crate::plan::safety::for_sale::ForSale;
use crate::plan::search::PossibleHosts;
use crate::plan::search::pending::{missing, pending_work};
use crate::sort::StableSort;

/// The loss of one node or zone. Its ids are those of the cluster that was drilled.
#[derive(Clone, Debug)]
pub struct Loss {
    pub name: Name,
    pub is_zone: bool,
    pub nodes: Vec<NodeId>,
    /// The work that the loss hurts, in a way that the target counts.
    pub hurt: Vec<(WorkId, Name)>,
}

/// Identifies the same loss in different clusters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LossKey {
    is_zone: bool,
    name: Name,
}

impl Loss {
    pub fn key(&self) -> LossKey {
        LossKey { is_zone: self.is_zone, name: self.name.clone() }
    }
}

/// A way in which a cluster misses the safety target.
#[derive(Clone, Debug)]
pub enum Breach {
    /// This loss hurts, and has no excuse.
    Loss(Loss),
    /// This work has no room, though the purchase could give it some.
    Pending(Name),
}

/// The statement about safety that comes with a plan: the target, and the exceptions to it.
#[derive(Clone, Debug)]
pub struct Assurance {
    pub target: Target,
    /// False if a loss hurts without an excuse, as when the cluster misses the target already and
    /// no plan was found.
    pub is_met: bool,
    /// The losses that still hurt after the plan, and have an excuse.
    pub excused: Vec<Loss>,
    /// The work that is pending today, and is still pending after a purchase.
    pub left_pending: Vec<Name>,
    /// The caveats of the drills that found a loss harmless.
    pub unsure: Unsure,
}

/// The harm that one loss does to today's cluster.
#[derive(Clone, Debug)]
struct HarmToday {
    harm: Harm,
    /// The groups of the hurt work. The loss is harmless to every other group.
    groups: BTreeSet<Name>,
    /// The hurt work that no move could save. It is only worked out where the level is `Any`.
    incurable: BTreeSet<WorkId>,
}

/// The safety target of one question, with the facts about today's cluster that excuses depend on.
#[derive(Clone)]
pub struct Safety<'a> {
    pub target: Target,
    today: &'a Cluster,
    /// The only group whose nodes are lost in a drill, if the question is about one group.
    group: Option<&'a Name>,
    /// The losses that hurt today.
    harm_today: Arc<BTreeMap<LossKey, HarmToday>>,
    /// The plan adds load, so a loss that hurts today cannot be kept from hurting more.
    adds_load: bool,
    /// The nodes that the plan may buy.
    for_sale: ForSale,
    /// The work that is pending today. It is empty unless the plan may buy nodes.
    pending: Vec<WorkId>,
    /// Whether any drill so far has hurt. If none has, an assurance need not look for excused
    /// losses.
    has_seen_harm: Cell<bool>,
    cancel: &'a CancelToken,
}

impl<'a> Safety<'a> {
    /// Drills today's cluster. The result suits a plan that moves work and takes nodes away, but
    /// adds no load.
    pub fn new(
        target: Target,
        today: &'a Cluster,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        Self::in_group(target, today, None, cancel)
    }

    /// As [`Self::new`], for the nodes of one group or of all.
    pub fn in_group(
        mut target: Target,
        today: &'a Cluster,
        group: Option<&'a Name>,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let zones: BTreeSet<_> = today.nodes.values().map(|node| &node.spec.zone).collect();
        if zones.len() < 2 && target.zones == Level::AsToday {
            // A cluster with one zone does not survive its loss today, so there is nothing to keep.
            target.zones = Level::Off;
        }
        let mut safety = Self {
            target,
            today,
            group,
            harm_today: Arc::default(),
            adds_load: false,
            for_sale: ForSale::default(),
            pending: Vec::new(),
            has_seen_harm: Cell::new(false),
            cancel,
        };
        let mut harm_today = BTreeMap::new();
        for drill in safety.drills(today, Rigour::Quick) {
            let DrillResult { loss, harm, outcome } = drill?;
            if loss.hurt.is_empty() {
                continue;
            }
            let mut incurable = BTreeSet::new();
            if target.level(loss.is_zone) == Level::Any {
                incurable.extend(
                    loss.hurt
                        .iter()
                        .map(|&(id, _)| id)
                        .filter(|&id| !moves_could_save(&outcome.cluster, id)),
                );
            }
            let groups = loss.hurt.iter().map(|&(id, _)| today.ask(id).group.clone()).collect();
            harm_today.insert(loss.key(), HarmToday { harm, groups, incurable });
        }
        safety.harm_today = harm_today.into();
        Ok(safety)
    }

    /// The same check for a plan in which work grows or is added.
    pub fn with_more_load(self) -> Self {
        Self { adds_load: true, ..self }
    }

    /// The same check for a plan that adds load, and may buy nodes of these offers.
    pub fn with_purchase(&self, offers: &[MachineOffer]) -> Self {
        Self {
            target: self.target.for_purchase(),
            adds_load: true,
            for_sale: ForSale::new(self.today, offers),
            pending: pending_work(self.today),
            ..self.clone()
        }
    }

    /// Treats the losses that hurt in another cluster as if they hurt in this one today. Returns
    /// whether that excuses more than before.
    pub fn excuse_losses_of(&mut self, other: &Safety<'_>) -> bool {
        let own = Arc::make_mut(&mut self.harm_today);
        let excuses_more = other.harm_today.iter().any(|(loss, harm)| {
            own.get(loss).is_none_or(|own| !harm.groups.is_subset(&own.groups))
        });
        for (loss, mut harm) in BTreeMap::clone(&other.harm_today) {
            harm.groups.extend(own.remove(&loss).into_iter().flat_map(|own| own.groups));
            own.insert(loss, harm);
        }
        excuses_more
    }

    /// The pending work that some node for sale could take.
    pub fn placeable_pending_work(&self) -> Vec<WorkId> {
        let is_placeable = |&id: &WorkId| {
            let possible_hosts = PossibleHosts::of(self.today, id);
            self.for_sale.nodes().any(|node| possible_hosts.contains(node))
        };
        self.pending.iter().copied().filter(is_placeable).collect()
    }

    /// Whether no node's loss may hurt at all. If so, the other nodes must have room for all that
    /// any one holds, and bounds can count on that.
    pub fn needs_spare_node(&self) -> bool {
        let is_excused = |today: &HarmToday| {
            self.adds_load || self.target.nodes == Level::AsToday || !today.incurable.is_empty()
        };
        let has_excused_node =
            self.harm_today.iter().any(|(loss, today)| !loss.is_zone && is_excused(today));
        self.target.nodes != Level::Off && !has_excused_node
    }

    /// The losses that hurt in a proposed cluster without an excuse. Each is drilled only when the
    /// iterator reaches it.
    fn unexcused_losses<'p>(
        &'p self,
        proposed: &'p Cluster,
    ) -> impl Iterator<Item = Result<Loss, Refusal>> + 'p {
        let excuses = Excuses::new(self, proposed);
        self.drills(proposed, Rigour::Quick)
            .filter_map(move |drill| drill.map(|drill| excuses.unexcused(&drill)).transpose())
    }

    /// The work that runs today and is pending after a purchase. New nodes can let waiting work
    /// start, which may then preempt other work.
    fn displaced_work(&self, proposed: &Cluster) -> Vec<WorkId> {
        if self.for_sale.is_empty() {
            return Vec::new();
        }
        let runs_less = |&id: &WorkId| {
            self.today.has_work(id) && proposed.serving_count(id) < self.today.serving_count(id)
        };
        pending_work(proposed).into_iter().filter(runs_less).collect()
    }

    /// The first way in which a proposed cluster misses the target.
    pub fn breach(&self, proposed: &Cluster) -> Result<Option<Breach>, Refusal> {
        let excuses = Excuses::new(self, proposed);
        for id in self.pending.iter().copied().chain(self.displaced_work(proposed)) {
            if missing(proposed, id) > 0 && excuses.purchase_could_save(proposed, id, &|_| true) {
                return Ok(Some(Breach::Pending(proposed.work_name(id).clone())));
            }
        }
        Ok(self.unexcused_loss(proposed)?.map(Breach::Loss))
    }

    /// The first loss that hurts in a proposed cluster without an excuse. For a plan that buys
    /// nothing, no other breach is possible.
    pub fn unexcused_loss(&self, proposed: &Cluster) -> Result<Option<Loss>, Refusal> {
        self.unexcused_losses(proposed).next().transpose()
    }

    /// Whether a proposed cluster meets the target.
    pub fn holds(&self, proposed: &Cluster) -> bool {
        matches!(self.breach(proposed), Ok(None))
    }

    /// The statement for the cluster that the final plan leaves. That cluster must have been
    /// checked for a breach before.
    pub fn assurance(&self, proposed: &Cluster) -> Result<Assurance, Refusal> {
        let left_pending = self.pending.iter().filter(|&&id| missing(proposed, id) > 0);
        let mut assurance = Assurance {
            target: self.target,
            is_met: true,
            excused: Vec::new(),
            left_pending: left_pending.map(|&id| proposed.work_name(id).clone()).collect(),
            unsure: Unsure::default(),
        };
        let rigour = if proposed.has_caveats() { Rigour::WithCaveats } else { Rigour::Quick };
        if rigour == Rigour::Quick && !self.has_seen_harm.get() {
            return Ok(assurance);
        }
        let excuses = Excuses::new(self, proposed);
        for drill in self.drills(proposed, rigour) {
            let drill = drill?;
            if drill.loss.hurt.is_empty() {
                assurance.unsure.extend(&drill.outcome.unsure);
            } else if excuses.unexcused(&drill).is_none() {
                assurance.excused.push(drill.loss);
            } else {
                assurance.is_met = false;
            }
        }
        assurance.excused.stable_sort_by_key(|loss| (loss.is_zone, loss.nodes[0]));
        Ok(assurance)
    }
}
