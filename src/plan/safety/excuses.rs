//! Decides which harm a plan is not to blame for.
//!
//! - At the level `AsToday`, a loss that hurts today is excused if it hurts no more afterwards. If
//!   the plan adds load, it may hurt more.
//! - At any level, if a loss hurts today, the work that the plan has no means to save from it is
//!   excused. The means are moves, or the nodes that are for sale.
//! - If a loss is harmless today, existing work has no excuse. New work is excused only if no node
//!   could ever take it.
//!
//! Each group is judged apart. A zone's loss that hurts one group today is no excuse for another.

use std::cell::OnceCell;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::Node;
use crate::engine::{Cluster, Refusal};
use crate::plan::safety::drills::DrillResult;
use crate::plan::safety::for_sale::Alternatives;
use crate::plan::safety::target::Level;
use crate::plan::safety::{HarmToday, Loss, Safety};
use crate::plan::search::PossibleHosts;
use crate::plan::trial::empty_node;

/// Judges the drills of one proposed cluster.
pub(super) struct Excuses<'a> {
    safety: &'a Safety<'a>,
    proposed: &'a Cluster,
    /// Worked out on first use, since most drills hurt nothing.
    alternatives: OnceCell<Alternatives>,
}

/// Whether work that lacks a replica or task would start it again if there were room.
fn would_restart(cluster: &Cluster, id: WorkId) -> bool {
    match id {
        WorkId::Domain(_) => true,
        WorkId::Job(_) if cluster.has_failed(id) => false,
        WorkId::Job(id) => {
            !matches!(cluster.obstacle(&cluster.jobs[id]), None | Some(Refusal::UserLimit { .. }))
        }
    }
}

/// Whether the work that a loss has hurt would run again if moves emptied some node.
pub(super) fn moves_could_save(after_loss: &Cluster, id: WorkId) -> bool {
    would_restart(after_loss, id) && PossibleHosts::of(after_loss, id).any_exists()
}

impl<'a> Excuses<'a> {
    pub fn new(safety: &'a Safety<'a>, proposed: &'a Cluster) -> Self {
        Self { safety, proposed, alternatives: OnceCell::new() }
    }

    /// Whether the purchase could give a node that `may_use` allows to work that lacks one in
    /// `cluster`.
    pub fn purchase_could_save(
        &self,
        cluster: &Cluster,
        id: WorkId,
        may_use: &dyn Fn(&Node) -> bool,
    ) -> bool {
        let for_sale = &self.safety.for_sale;
        let alternatives = self
            .alternatives
            .get_or_init(|| for_sale.alternatives(self.safety.today, self.proposed));
        would_restart(cluster, id)
            && for_sale.any_choice_would_take(
                alternatives,
                &PossibleHosts::of(cluster, id),
                may_use,
            )
    }

    /// Whether the level `AsToday` lets a loss that hurts today hurt as it does in this drill.
    fn is_tolerated(&self, drill: &DrillResult, today: &HarmToday) -> bool {
        let is_no_worse =
            drill.harm.missing <= today.harm.missing && drill.harm.down <= today.harm.down;
        self.safety.target.level(drill.loss.is_zone) == Level::AsToday
            && (is_no_worse || self.safety.adds_load)
    }

    /// Whether the drilled loss may hurt this work, or the plan has no means to save it.
    fn is_excused(&self, drill: &DrillResult, id: WorkId) -> bool {
        let (safety, loss) = (self.safety, &drill.loss);
        let after_loss = &drill.outcome.cluster;
        let is_outside_loss =
            |node: &Node| !loss.is_zone || node.spec.zone.as_ref() != Some(&loss.name);
        let group = self.proposed.ask(id).group;
        match safety.harm_today.get(&loss.key()).filter(|today| today.groups.contains(group)) {
            Some(today) if self.is_tolerated(drill, today) => true,
            // The plan may have removed the very node that could save the work, so today's cluster
            // decides.
            Some(today) if !safety.adds_load => today.incurable.contains(&id),
            Some(_) if safety.for_sale.is_empty() => !moves_could_save(after_loss, id),
            Some(_) => !self.purchase_could_save(after_loss, id, &is_outside_loss),
            None if safety.today.has_work(id) => false,
            None => {
                // If another node like the lost one would save new work, the right kind was just
                // not offered. That is no excuse.
                let twin =
                    empty_node(after_loss, self.proposed.nodes[loss.nodes[0]].spec.template());
                let possible_hosts = PossibleHosts::of(after_loss, id);
                let mut new_nodes = safety.for_sale.nodes().chain([&twin]);
                let new_node_could_save = new_nodes
                    .any(|node| is_outside_loss(node) && possible_hosts.contains(node))
                    && would_restart(after_loss, id);
                !new_node_could_save && !moves_could_save(after_loss, id)
            }
        }
    }

    /// The drilled loss, with only the hurt work that has no excuse. `None` if there is no such
    /// work.
    pub fn unexcused(&self, drill: &DrillResult) -> Option<Loss> {
        let loss = &drill.loss;
        let hurt: Vec<_> =
            loss.hurt.iter().filter(|&&(id, _)| !self.is_excused(drill, id)).cloned().collect();
        (!hurt.is_empty()).then(|| Loss { hurt, ..loss.clone() })
    }
}
