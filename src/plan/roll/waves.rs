//! Finding one wave after another, each as large as the cluster can safely do without.

use std::collections::BTreeSet;

use crate::engine::caveats::Unsure;
use crate::engine::command::Harm;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::plan::roll::deal::{Batch, Limits};
use crate::plan::roll::wave::{Blocker, Stuck};
use crate::plan::roll::{Roll, Wave, wave};
use crate::plan::safety::{Breach, Level, Loss, Safety};
use crate::plan::search::Course;
use crate::plan::search::eligible::Takers;

/// How many ways to deal the nodes out are tried before there is one more wave.
const DEALS: u64 = 3;

pub(super) struct Roller<'a> {
    cluster: &'a Cluster,
    /// The target for the end of the roll, and for the time that a wave is out.
    pub safety: Safety<'a>,
    while_out: Safety<'a>,
    pub limits: Limits,
    /// Its waves have one node each, since nobody knows what a wave would move.
    pub lacks_load: bool,
    cancel: &'a CancelToken,
}

pub(super) struct Waves<'a> {
    pub course: Course<'a>,
    pub waves: Vec<Wave>,
    pub bound: usize,
}

/// The members of a wave that could have taken the hurt work, the largest first; or else all.
fn suspects(cluster: &Cluster, members: &[NodeId], loss: &Loss) -> Vec<NodeId> {
    let mut suspects = members.to_vec();
    if let Some(&(work, _)) = loss.hurt.first().filter(|&&(work, _)| cluster.has_work(work)) {
        let (takers, hosts) = (Takers::of(cluster, work), cluster.hosts(work));
        suspects.retain(|id| hosts.contains(id) || takers.include(&cluster.nodes[*id]));
    }
    if suspects.is_empty() {
        suspects = members.to_vec();
    }
    suspects.sort_by_key(|&id| std::cmp::Reverse(cluster.nodes[id].capacity.memory));
    suspects
}

impl<'a> Roller<'a> {
    pub fn new(
        roll: &Roll,
        cluster: &'a Cluster,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let target = roll.margin.target(&cluster.settings);
        let safety = Safety::new(target, cluster, cancel)?;
        let mut while_out = safety.clone();
        if target.zones == Level::AsToday {
            // The one more loss is that of a node. Few clusters can lose a zone while part of
            // another is out.
            while_out.target.zones = Level::Off;
        }
        let lacks_load =
            roll.at_once.is_none() && target.is_on() && !Unsure::about_load(cluster).is_empty();
        let at_once =
            roll.at_once.map_or(if lacks_load { 1 } else { usize::MAX }, |most| most as usize);
        let limits = Limits { one_zone: target.zones != Level::Off, at_once };
        Ok(Self { cluster, safety, while_out, limits, lacks_load, cancel })
    }

    /// The wave's commands, from its cordon to its uncordon. Only a node that goes alone may leave
    /// work short of a replica, or miss a target that was not demanded outright.
    fn take_out(
        &self,
        now: &Cluster,
        members: &[NodeId],
        waiting: &BTreeSet<NodeId>,
        may_search: bool,
    ) -> Result<(Course<'a>, Wave), Box<Stuck>> {
        let (is_alone, empty) = (members.len() == 1, |allows| {
            wave::empty(now, members, waiting, may_search, allows, self.cancel)
        });
        let out = match empty(Harm::None) {
            Err(stuck) if is_alone => {
                empty(Harm::Degraded).ok().filter(|out| out.is_within_budgets()).ok_or(stuck)?
            }
            other => other?,
        };
        let exposed = match self.while_out.breach(out.cluster()) {
            Ok(Some(Breach::Loss(loss)))
                if !is_alone || self.while_out.target.level(loss.is_zone) == Level::Any =>
            {
                return Err(Box::new(Stuck {
                    nodes: suspects(now, members, &loss),
                    blocker: Blocker::Unsafe(loss),
                }));
            }
            Ok(Some(Breach::Loss(loss))) => Some(loss),
            _ => None,
        };
        let lodgers = members.iter().flat_map(|&id| now.residents_on(id));
        let wave = Wave {
            nodes: members.iter().map(|&id| now.nodes[id].name.clone()).collect(),
            moved: lodgers
                .filter(|&it| !now.ask_of(it).ends_with_node() && !now.is_waited_for(it))
                .count() as u64,
            waits: out.cluster().now() - now.now(),
            short: out.short().into_iter().map(|id| now.work_name(id).clone()).collect(),
            exposed,
        };
        Ok((out.bring_back()?, wave))
    }

    pub fn can_go_alone(&self, id: NodeId) -> bool {
        let mut unchecked =
            Self { while_out: self.while_out.clone(), safety: self.safety.clone(), ..*self };
        if unchecked.while_out.target.nodes == Level::AsToday {
            unchecked.while_out.target.nodes = Level::Off;
        }
        unchecked.take_out(self.cluster, &[id], &BTreeSet::from([id]), true).is_ok()
    }

    /// `waiting` are the nodes of all batches that are yet to have their turn, of `total`.
    fn roll_batch(
        &self,
        all: &mut Waves<'a>,
        batch: Batch,
        waiting: &mut BTreeSet<NodeId>,
        total: usize,
        is_small: bool,
    ) -> Result<(), Box<Stuck>> {
        let (mut left, mut to_come, mut tries) = (batch.nodes, batch.bound, 0);
        while !left.is_empty() && !self.cancel.is_cancelled() {
            self.cancel.report_progress((total - waiting.len()) as u64, total as u64);
            to_come = to_come.max(self.limits.least_waves(self.cluster, &left));
            let now = all.course.cluster().clone();
            let mut members = self.limits.next_wave(&now, &left, to_come, tries);
            let mut tried = self.take_out(&now, &members, waiting, is_small || members.len() == 1);
            let mut is_extra = false;
            if let Err(stuck) = &tried
                && members.len() > 1
            {
                let (branch, alone) = self.take_out(&now, &stuck.nodes[..1], waiting, true)?;
                let may_wait = to_come > 1 && tries + 1 >= if is_small { DEALS } else { 1 };
                if alone.exposed.is_some() || !alone.short.is_empty() {
                    // No wave that has this node is safe, so it goes alone and the others need not.
                    (members, is_extra) = (vec![stuck.nodes[0]], true);
                    tried = Ok((branch, alone));
                } else if may_wait && 8 * stuck.nodes.len() <= members.len() {
                    // A few that are in each other's way can wait for a later wave.
                    members.retain(|node| !stuck.nodes.contains(node));
                    tried = self.take_out(&now, &members, waiting, is_small);
                }
            }
            match tried {
                Ok((branch, wave)) => {
                    all.course.join(branch);
                    all.waves.push(wave);
                    left.retain(|(id, _)| members.binary_search(id).is_err());
                    members.iter().for_each(|id| _ = waiting.remove(id));
                    (to_come, tries) = (to_come - usize::from(!is_extra), 0);
                }
                Err(stuck) if members.len() == 1 => return Err(stuck),
                Err(_) if is_small && to_come > 1 && tries + 1 < DEALS => tries += 1,
                Err(_) => (to_come, tries) = (to_come + 1 + to_come / 8, 0),
            }
        }
        Ok(())
    }

    pub fn run(&self, nodes: &[NodeId]) -> Result<Waves<'a>, Box<Stuck>> {
        let (batches, is_small) = self.limits.batches(self.cluster, nodes, self.cancel);
        let bound = batches.iter().map(|batch| batch.bound).sum();
        let mut all =
            Waves { course: Course::new(self.cluster, self.cancel), waves: Vec::new(), bound };
        let mut waiting = nodes.iter().copied().collect();
        for batch in batches {
            self.roll_batch(&mut all, batch, &mut waiting, nodes.len(), is_small)?;
        }
        // The bound counts room for all work. Jobs that are waited for need none, nor does a
        // replica that is let go.
        if all.waves.iter().any(|wave| wave.waits > 0 || !wave.short.is_empty()) {
            all.bound = 1;
        }
        Ok(all)
    }
}
