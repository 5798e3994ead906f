//! What keeps a node.

use std::collections::BTreeMap;

use crate::engine::caveats::Caveat;
use crate::engine::losses::Losses;
use crate::engine::node::NodeState;
use crate::engine::place::WorkId;
use crate::engine::shares::Redivisions;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::consolidate::Search;
use crate::plan::consolidate::removal::Removal;
use crate::plan::safety::Target;
use crate::plan::search::Board;
use crate::plan::search::eligible::Takers;
use crate::plan::search::pending::pending;

/// A name is that of a domain or job, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeepReason {
    Protected,
    Down,
    ControlPlane,
    Exempt,
    /// It may hold work that the model does not have.
    UnknownLoad,
    /// This work has no room yet, and the node could give it some.
    Pending(Name),
    HoldsProtected(Name),
    /// It is no service, so its tasks would lose what they have done.
    RunsTasks(Name),
    /// By its budget, or since nothing would start it again.
    CannotEvict(Name),
    FitsNowhere(Name),
    /// The others have too little of this resource.
    Needed(Name),
    /// Some work needs so many nodes.
    Replicas(u64),
    /// The share plan needs its slots.
    Shares,
    Spare,
    Moves,
    /// There may be room in sum, but no way was found to use it.
    Gaps,
}

impl KeepReason {
    /// What keeps the node whatever its load.
    pub(super) fn by_itself(cluster: &Cluster, id: NodeId) -> Option<Self> {
        let spec = &cluster.nodes[id].spec;
        let reasons = [
            (spec.protected, Self::Protected),
            (spec.state == NodeState::Down, Self::Down),
            (cluster.is_control_plane(id), Self::ControlPlane),
            (spec.exempt_from.is_some(), Self::Exempt),
        ];
        reasons.into_iter().find_map(|(applies, keep)| applies.then_some(keep))
    }

    pub(super) fn of(refusal: &Refusal) -> Self {
        let Refusal::CannotDrain { losses, blocked, after, .. } = refusal else {
            return Self::Shares;
        };
        let name = |id: WorkId| after.work_name(id).clone();
        let homeless = || losses.hurt().next().map_or(Self::Gaps, |id| Self::FitsNowhere(name(id)));
        blocked.first().map_or_else(homeless, |&id| Self::CannotEvict(name(id)))
    }
}

/// The workload whose pod on this node has a volume that no other node reaches. The board does not
/// know volumes.
fn tied_by_volume(cluster: &Cluster, id: NodeId, cancel: &CancelToken) -> Option<Name> {
    let has_claims = |work: WorkId| {
        cluster.ask(work).workload().is_some_and(|it| it.is_movable() && !it.claims().is_empty())
    };
    cluster.residents_on(id).find(|&resident| has_claims(cluster.locate(resident).0))?;
    let lost = cluster.fail_nodes_in_one_order(&[id], &Redivisions::default(), cancel).ok()?;
    let has_no_taker = |&work: &WorkId| {
        has_claims(work) && Takers::of(&lost.cluster, work).present().next().is_none()
    };
    Losses::between(cluster, &lost)
        .hurt()
        .find(has_no_taker)
        .map(|work| cluster.work_name(work).clone())
}

/// The nodes that stay whatever the packing.
pub(super) fn held(
    cluster: &Cluster,
    target: Target,
    cancel: &CancelToken,
) -> BTreeMap<NodeId, KeepReason> {
    let mut held = BTreeMap::new();
    for (id, node) in cluster.nodes.iter() {
        let caveats = [&cluster.settings.unmodelled, &node.spec.unmodelled];
        let lacks_load = target.is_on() && caveats.iter().any(|all| all.contains(&Caveat::Load));
        let own =
            KeepReason::by_itself(cluster, id).or(lacks_load.then_some(KeepReason::UnknownLoad));
        if let Some(keep) =
            own.or_else(|| tied_by_volume(cluster, id, cancel).map(KeepReason::FitsNowhere))
        {
            held.insert(id, keep);
        }
    }
    for work in pending(cluster) {
        for id in Takers::of(cluster, work).present() {
            held.entry(id).or_insert_with(|| KeepReason::Pending(cluster.work_name(work).clone()));
        }
    }
    held
}

impl<'a> Search<'a> {
    fn anchored_by(&self, id: WorkId) -> KeepReason {
        let (ask, name) = (self.cluster.ask(id), self.cluster.work_name(id).clone());
        match (ask.is_protected(), ask.serves()) {
            (true, _) => KeepReason::HoldsProtected(name),
            (false, false) => KeepReason::RunsTasks(name),
            (false, true) if self.cluster.may_move(id) => KeepReason::FitsNowhere(name),
            (false, true) => KeepReason::CannotEvict(name),
        }
    }

    pub(super) fn kept(
        &self,
        board: &mut Board<'a>,
        removal: &Removal<'_>,
    ) -> Vec<(NodeId, KeepReason)> {
        let after = removal.course.cluster();
        let staying: Vec<_> =
            after.nodes_of(self.group).map(|(id, _)| (id, board.bin_of(id))).collect();
        staying.iter().filter_map(|&(.., bin)| bin).for_each(|bin| board.open(bin));
        let (slack, widest, open) =
            (board.slack(), board.widest(), board.bins.iter().filter(|bin| bin.is_open).count());
        let mut keep = |id, bin: usize| {
            let lacking = board.bins[bin]
                .most
                .0
                .iter()
                .zip(slack.0)
                .position(|(&has, slack)| has > slack.max(0.0));
            match (board.bins[bin].anchor, lacking) {
                (Some(work), _) => self.anchored_by(work),
                (None, Some(axis)) => KeepReason::Needed(board.axes.name(axis)),
                (None, None) if open <= widest => KeepReason::Replicas(widest as u64),
                (None, None) if let Some(keep) = self.refused.get(&id) => keep.clone(),
                (None, None) if let Some(work) = board.stuck_in(bin) => {
                    KeepReason::FitsNowhere(self.cluster.work_name(work).clone())
                }
                (None, None)
                    if removal.stages.last().map_or(0, |it| it.moves as usize)
                        + board.bins[bin].natives
                        > self.most_moves =>
                {
                    KeepReason::Moves
                }
                (None, None) if self.safety.target.is_on() => KeepReason::Spare,
                (None, None) => KeepReason::Gaps,
            }
        };
        let reason = |(id, bin)| match (self.held.get(&id).cloned(), bin) {
            (Some(own), _) => (id, own),
            (None, Some(bin)) => (id, keep(id, bin)),
            (None, None) => (id, KeepReason::Down),
        };
        staying.into_iter().map(reason).collect()
    }
}
