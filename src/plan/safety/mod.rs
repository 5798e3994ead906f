//! The safety target of a plan: which losses the cluster must survive afterwards, and which are
//! excused.

mod fortify;
mod headroom;
mod offer;
mod target;

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use headroom::Headroom;
pub use target::{Level, Margin, Target};

use crate::engine::caveats::Unsure;
use crate::engine::losses::Losses;
use crate::engine::node::Node;
use crate::engine::place::WorkId;
use crate::engine::shares::Redivisions;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Outcome, Refusal};
use crate::plan::purchase::Ware;
use crate::plan::safety::offer::{Choices, Offer};
use crate::plan::search::eligible::{Takers, new_node};
use crate::plan::search::pending::{missing, pending};
use crate::plan::survive::{Drill, is_in_every_zone};

/// The loss of one node or zone. Its ids are those of the cluster that was drilled.
#[derive(Clone, Debug)]
pub struct Loss {
    pub name: Name,
    pub is_zone: bool,
    pub nodes: Vec<NodeId>,
    /// The work that it hurts, in a way that the target counts.
    pub hurt: Vec<(WorkId, Name)>,
}

/// How a cluster misses the target.
#[derive(Clone, Debug)]
pub enum Breach {
    Loss(Loss),
    /// This work has no room, though the purchase could give it some.
    Pending(Name),
}

/// The target that a plan keeps, and the losses that would hurt all the same.
#[derive(Clone, Debug)]
pub struct Assurance {
    pub target: Target,
    /// False if a loss hurts that has no excuse, as when the cluster misses the target already and
    /// no plan was found.
    pub is_met: bool,
    pub excused: Vec<Loss>,
    /// The work that is pending today, and that a purchase leaves so.
    pub left_pending: Vec<Name>,
    /// What it rests on that no other loss would.
    pub unsure: Unsure,
}

/// What a loss costs the cluster as it is today.
#[derive(Clone, Debug)]
struct Today {
    /// Replicas and tasks that find no node, and domains and services that are left with none.
    missing: u64,
    down: usize,
    /// The hurt work that no move could save. Only where the target is any loss.
    incurable: BTreeSet<WorkId>,
}

/// A loss that was really played through.
struct Drilled {
    loss: Loss,
    missing: u64,
    down: usize,
    outcome: Outcome,
}

#[derive(Clone)]
pub struct Safety<'a> {
    pub target: Target,
    today: &'a Cluster,
    /// The losses that hurt today, by whether they are of a zone, and their name.
    hurting: Arc<BTreeMap<(bool, Name), Today>>,
    /// The plan adds load, so a loss that hurts today cannot be kept from hurting more.
    adds_load: bool,
    /// What the plan may buy. If it may buy anything, the work that is pending today.
    offer: Offer,
    pending: Vec<WorkId>,
    /// Some loss has hurt, today or in a plan that was checked. Until then, there is no excused
    /// loss to look for.
    has_seen_harm: Cell<bool>,
    cancel: &'a CancelToken,
}

/// A cluster as a plan leaves it.
struct Planned<'a> {
    cluster: &'a Cluster,
    choices: OnceCell<Choices>,
}

/// Whether the work, which lacks a replica or task in `after`, would start it again if it had room.
fn would_restart(after: &Cluster, id: WorkId) -> bool {
    match id {
        WorkId::Domain(_) => true,
        WorkId::Job(id) => {
            !matches!(after.obstacle(&after.jobs[id]), None | Some(Refusal::UserLimit { .. }))
        }
    }
}

fn could_move_for(after: &Cluster, id: WorkId) -> bool {
    would_restart(after, id) && Takers::of(after, id).present().next().is_some()
}

impl<'a> Safety<'a> {
    /// For a plan that moves work, and removes nodes or takes them out.
    pub fn new(
        mut target: Target,
        today: &'a Cluster,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let places: BTreeSet<_> = today.nodes.values().map(|node| &node.spec.zone).collect();
        if places.len() < 2 && target.zones == Level::AsToday {
            // There is no other zone to go on in, so no such loss is survived today.
            target.zones = Level::Off;
        }
        let (hurting, offer, pending, has_seen_harm) = Default::default();
        let mut safety = Self {
            target,
            today,
            hurting,
            adds_load: false,
            offer,
            pending,
            has_seen_harm,
            cancel,
        };
        let mut hurting = BTreeMap::new();
        for drilled in safety.drills(today, false) {
            let Drilled { loss, missing, down, outcome } = drilled?;
            let is_incurable = |&id: &WorkId| {
                target.level(loss.is_zone) == Level::Any && !could_move_for(&outcome.cluster, id)
            };
            let incurable = loss.hurt.iter().map(|&(id, _)| id).filter(is_incurable).collect();
            if !loss.hurt.is_empty() {
                hurting.insert((loss.is_zone, loss.name), Today { missing, down, incurable });
            }
        }
        safety.hurting = hurting.into();
        Ok(safety)
    }

    /// For a plan in which work grows or is added.
    pub fn with_more_load(self) -> Self {
        Self { adds_load: true, ..self }
    }

    /// Also takes the losses that hurt in `other` as hurting today.
    pub fn with_excuses_of(mut self, other: &Safety<'_>) -> Self {
        Arc::make_mut(&mut self.hurting)
            .extend(other.hurting.iter().map(|(loss, today)| (loss.clone(), today.clone())));
        self
    }

    /// For a plan that also buys some of these.
    pub fn with_purchase(&self, wares: &[Ware]) -> Self {
        let (offer, pending) = (Offer::of(self.today, wares), pending(self.today));
        Self { target: self.target.for_purchase(), adds_load: true, offer, pending, ..self.clone() }
    }

    /// The pending work that some kind for sale could take.
    pub fn placeable(&self) -> Vec<WorkId> {
        let has_kind = |&id: &WorkId| {
            let takers = Takers::of(self.today, id);
            self.offer.nodes().any(|node| takers.include(node))
        };
        self.pending.iter().copied().filter(has_kind).collect()
    }

    /// Whether no node's loss may hurt at all, so that the others must have room for all that any
    /// one holds.
    pub fn needs_spare_node(&self) -> bool {
        let has_excuse = |today: &Today| {
            self.adds_load || self.target.nodes == Level::AsToday || !today.incurable.is_empty()
        };
        self.target.nodes != Level::Off
            && !self.hurting.iter().any(|((is_zone, _), today)| !is_zone && has_excuse(today))
    }

    /// The losses to try: zones first, and then the nodes, those that hold most first.
    fn losses(&self, cluster: &Cluster, skips_proved: bool) -> Vec<Loss> {
        let of_kind = |is_zone| {
            let targets = Drill { zones: is_zone, ..Drill::default() }.targets(cluster).into_iter();
            targets.map(move |(name, nodes)| Loss { name, is_zone, nodes, hurt: Vec::new() })
        };
        let (mut zones, mut nodes) = (Vec::new(), Vec::new());
        if self.target.zones != Level::Off {
            // A node that is in no zone is one by itself, but by default its loss is only that of a
            // node.
            let is_named =
                |loss: &Loss| loss.nodes.iter().all(|&id| cluster.nodes[id].spec.zone.is_some());
            zones.extend(
                of_kind(true).filter(|loss| self.target.zones == Level::Any || is_named(loss)),
            );
        }
        if self.target.nodes != Level::Off {
            let headroom = if skips_proved { Headroom::of(cluster) } else { None };
            nodes.extend(
                of_kind(false)
                    .filter(|loss| !headroom.as_ref().is_some_and(|it| it.covers(loss.nodes[0]))),
            );
            nodes.sort_by_cached_key(|loss| {
                std::cmp::Reverse(cluster.nodes[loss.nodes[0]].used().memory)
            });
        }
        [zones, nodes].concat()
    }

    fn count_harm(&self, cluster: &Cluster, mut loss: Loss, outcome: Outcome) -> Drilled {
        let losses = Losses::between(cluster, &outcome);
        let counts = |id: &WorkId| match (loss.is_zone, self.target.zones) {
            _ if cluster.ask(*id).ends_with_node() => false,
            (false, _) => true,
            (true, Level::Any) => !(losses.degraded.contains(id) && is_in_every_zone(cluster, *id)),
            (true, _) => losses.down.contains(id),
        };
        loss.hurt =
            losses.hurt().filter(counts).map(|id| (id, cluster.work_name(id).clone())).collect();
        self.has_seen_harm.set(self.has_seen_harm.get() || !loss.hurt.is_empty());
        let lost =
            |&(id, _): &(WorkId, Name)| cluster.serves_with(id) - outcome.cluster.serves_with(id);
        Drilled {
            missing: loss.hurt.iter().map(lost).sum(),
            down: losses.down.len(),
            loss,
            outcome,
        }
    }

    /// With `finds_doubts`, each outcome has all that it rests on, which takes longer.
    fn drills(
        &self,
        cluster: &Cluster,
        finds_doubts: bool,
    ) -> impl Iterator<Item = Result<Drilled, Refusal>> {
        let (losses, known) = (self.losses(cluster, !finds_doubts), Redivisions::default());
        let total = losses.len() as u64;
        (0..).zip(losses).map(move |(done, loss)| {
            self.cancel.report_progress(done, total);
            let outcome = match finds_doubts {
                true => cluster.fail_nodes(&loss.nodes, &known, self.cancel)?,
                false => cluster.fail_nodes_in_one_order(&loss.nodes, &known, self.cancel)?,
            };
            Ok(self.count_harm(cluster, loss, outcome))
        })
    }

    /// Whether the purchase could give the work a node that `may_use` allows. `cluster` is that in
    /// which it lacks one.
    fn could_buy_for(
        &self,
        planned: &Planned<'_>,
        cluster: &Cluster,
        id: WorkId,
        may_use: impl Fn(&Node) -> bool,
    ) -> bool {
        let choices =
            planned.choices.get_or_init(|| self.offer.choices(self.today, planned.cluster));
        would_restart(cluster, id)
            && self.offer.would_take(choices, &Takers::of(cluster, id), may_use)
    }

    /// Whether the plan has no means to save the work from the loss.
    fn is_beyond_cure(&self, planned: &Planned<'_>, drilled: &Drilled, id: WorkId) -> bool {
        let (loss, after) = (&drilled.loss, &drilled.outcome.cluster);
        let is_elsewhere =
            |node: &Node| !loss.is_zone || node.spec.zone.as_ref() != Some(&loss.name);
        match self.hurting.get(&(loss.is_zone, loss.name.clone())) {
            // The plan may have taken the cure away, so only today's cluster can tell.
            Some(today) if !self.adds_load => today.incurable.contains(&id),
            Some(_) if self.offer.is_empty() => !could_move_for(after, id),
            Some(_) => !self.could_buy_for(planned, after, id, is_elsewhere),
            None if self.today.has_work(id) => false,
            None => {
                // If one more node like the lost one would save new work, the right kind was just
                // not offered.
                let twin = new_node(after, planned.cluster.nodes[loss.nodes[0]].spec.template());
                let takers = Takers::of(after, id);
                let has_kind = self
                    .offer
                    .nodes()
                    .chain([&twin])
                    .any(|node| is_elsewhere(node) && takers.include(node));
                !(could_move_for(after, id) || (has_kind && would_restart(after, id)))
            }
        }
    }

    /// The loss, with only the hurt work that has no excuse. `None` if there is no such work.
    fn unexcused(&self, planned: &Planned<'_>, drilled: &Drilled) -> Option<Loss> {
        let loss = &drilled.loss;
        let is_no_worse = |today: &Today| {
            self.adds_load || (drilled.missing <= today.missing && drilled.down <= today.down)
        };
        let today = self.hurting.get(&(loss.is_zone, loss.name.clone()));
        if self.target.level(loss.is_zone) == Level::AsToday && today.is_some_and(is_no_worse) {
            return None;
        }
        let mut hurt = loss.hurt.clone();
        hurt.retain(|&(id, _)| !self.is_beyond_cure(planned, drilled, id));
        (!hurt.is_empty()).then(|| Loss { hurt, ..loss.clone() })
    }

    fn unexcused_losses(&self, after: &Cluster) -> impl Iterator<Item = Result<Loss, Refusal>> {
        let planned = Planned { cluster: after, choices: OnceCell::new() };
        self.drills(after, false)
            .filter_map(move |drilled| drilled.map(|it| self.unexcused(&planned, &it)).transpose())
    }

    /// The work that ran today, and that a purchase leaves pending. New nodes can let waiting work
    /// start, and preempt it.
    fn displaced(&self, after: &Cluster) -> Vec<WorkId> {
        let has_less = |&id: &WorkId| {
            self.today.has_work(id) && after.serves_with(id) < self.today.serves_with(id)
        };
        if self.offer.is_empty() {
            Vec::new()
        } else {
            pending(after).into_iter().filter(has_less).collect()
        }
    }

    /// The first way in which the cluster, as a plan leaves it, misses the target.
    pub fn breach(&self, after: &Cluster) -> Result<Option<Breach>, Refusal> {
        let planned = Planned { cluster: after, choices: OnceCell::new() };
        let must_place = |&id: &WorkId| {
            missing(after, id) > 0 && self.could_buy_for(&planned, after, id, |_| true)
        };
        if let Some(id) = self.pending.iter().copied().chain(self.displaced(after)).find(must_place)
        {
            return Ok(Some(Breach::Pending(after.work_name(id).clone())));
        }
        Ok(self.unexcused_losses(after).next().transpose()?.map(Breach::Loss))
    }

    pub fn holds(&self, after: &Cluster) -> bool {
        matches!(self.breach(after), Ok(None))
    }

    /// Of the cluster as a plan leaves it, which has been checked for a breach.
    pub fn assurance(&self, after: &Cluster) -> Result<Assurance, Refusal> {
        let planned = Planned { cluster: after, choices: OnceCell::new() };
        let left_pending = self.pending.iter().filter(|&&id| missing(after, id) > 0);
        let mut assurance = Assurance {
            target: self.target,
            is_met: true,
            excused: Vec::new(),
            left_pending: left_pending.map(|&id| after.work_name(id).clone()).collect(),
            unsure: Unsure::default(),
        };
        let finds_doubts = after.has_caveats();
        if finds_doubts || self.has_seen_harm.get() {
            for drilled in self.drills(after, finds_doubts) {
                let drilled = drilled?;
                if drilled.loss.hurt.is_empty() {
                    assurance.unsure.extend(&drilled.outcome.unsure);
                } else if self.unexcused(&planned, &drilled).is_none() {
                    assurance.excused.push(drilled.loss);
                } else {
                    assurance.is_met = false;
                }
            }
        }
        assurance.excused.sort_by_key(|loss| (loss.is_zone, loss.nodes[0]));
        Ok(assurance)
    }
}
