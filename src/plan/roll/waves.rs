//! Finds one wave after another, each as large as the cluster can safely do without.
//!
//! The search aims at the lower bound on the number of waves. It divides the remaining nodes into
//! that many waves, and tries the first in the engine. If that fails in a few different divisions,
//! it aims at more waves.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::model::caveats::Unsure;
use crate::engine::model::command::AllowedHarm;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::plan::roll::division::{Batch, WaveLimits};
use crate::plan::roll::wave::{Blocker, EmptiedWave, NODES_PER_STUCK_NODE, Stuck};
use crate::plan::roll::{Roll, Wave};
use crate::plan::safety::{Level, Loss, Safety};
use crate::plan::search::{DraftPlan, PossibleHosts};
use crate::sort::StableSort;

/// How many divisions of the nodes a small cluster tries before it aims at more waves.
const DIVISIONS_IF_SMALL: u64 = 3;

/// The search for the waves of one roll.
#[derive(Clone)]
pub(super) struct WaveSearch<'a> {
    pub cluster: &'a Cluster,
    /// The safety target for the end of the roll.
    pub safety: Safety<'a>,
    /// The safety target for the time that a wave is out.
    safety_during_wave: Safety<'a>,
    pub limits: WaveLimits,
    /// The work on the nodes is unknown, so each wave has only one node.
    pub lacks_load: bool,
    pub cancel: &'a CancelToken,
}

/// The waves that were found so far.
pub(super) struct Waves<'a> {
    pub draft: DraftPlan<'a>,
    pub waves: Vec<Wave>,
    /// No schedule has fewer waves than this.
    pub bound: usize,
}

/// A wave that works, and its commands from the cordon to the uncordon.
struct WorkingWave<'a> {
    nodes: Vec<NodeId>,
    draft: DraftPlan<'a>,
    wave: Wave,
    /// Its one node cannot share a wave, so the other nodes need as many waves as before.
    is_extra: bool,
}

/// The nodes of a wave whose absence could be why this loss hurts, the largest first. If none
/// stands out, that is all of them.
fn suspects(cluster: &Cluster, wave: &[NodeId], loss: &Loss) -> Vec<NodeId> {
    let mut suspects = Vec::new();
    if let Some(&(work, _)) = loss.hurt.first()
        && cluster.has_work(work)
    {
        let possible_hosts = PossibleHosts::of(cluster, work);
        let hosts = cluster.hosts(work);
        suspects.extend(
            wave.iter()
                .filter(|&&id| hosts.contains(&id) || possible_hosts.contains(&cluster.nodes[id])),
        );
    }
    if suspects.is_empty() {
        suspects = wave.to_vec();
    }
    suspects.stable_sort_by_key(|&id| Reverse(cluster.nodes[id].capacity.memory));
    suspects
}

impl<'a> WaveSearch<'a> {
    pub fn new(
        roll: &Roll,
        cluster: &'a Cluster,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let target = roll.margin.target(&cluster.settings);
        let safety = Safety::new(target, cluster, cancel)?;
        let mut safety_during_wave = safety.clone();
        if target.zones == Level::AsToday {
            // Few clusters can lose a zone while part of another is out, so that is only demanded
            // under `--zones`.
            safety_during_wave.target.zones = Level::Off;
        }
        let lacks_load = roll.at_once.is_none()
            && target.is_on()
            && !Unsure::of_unknown_load(cluster).is_empty();
        let max_nodes = match roll.at_once {
            Some(max) => max as usize,
            None if lacks_load => 1,
            None => usize::MAX,
        };
        let limits = WaveLimits { one_zone: target.zones != Level::Off, max_nodes };
        Ok(Self { cluster, safety, safety_during_wave, limits, lacks_load, cancel })
    }

    /// Tries these nodes as one wave. Only a node that goes alone may leave work short of a
    /// replica, or miss a target that the user did not demand.
    fn try_wave(
        &self,
        cluster: &Cluster,
        nodes: &[NodeId],
        unrolled: &BTreeSet<NodeId>,
        may_search: bool,
    ) -> Result<WorkingWave<'a>, Box<Stuck>> {
        let is_alone = nodes.len() == 1;
        let empty =
            |allows| EmptiedWave::new(cluster, nodes, unrolled, may_search, allows, self.cancel);
        let emptied = match empty(AllowedHarm::None) {
            Err(stuck) if is_alone => empty(AllowedHarm::Degraded)
                .ok()
                .filter(EmptiedWave::is_within_budgets)
                .ok_or(stuck)?,
            result => result?,
        };

        let safety = &self.safety_during_wave;
        let exposed = match safety.unexcused_loss(emptied.cluster()).ok().flatten() {
            Some(loss) if !is_alone || safety.target.level(loss.is_zone) == Level::Any => {
                return Err(Box::new(Stuck {
                    nodes: suspects(cluster, nodes, &loss),
                    blocker: Blocker::Unsafe(loss),
                }));
            }
            tolerated => tolerated,
        };
        let residents = nodes.iter().flat_map(|&id| cluster.residents_on(id));
        let moved = residents.filter(|&resident| {
            !cluster.ask_of(resident).ends_with_node() && !cluster.outlasts_drain(resident)
        });
        let wave = Wave {
            nodes: nodes.iter().map(|&id| cluster.nodes[id].name.clone()).collect(),
            moved: moved.count() as u64,
            waits: emptied.cluster().now() - cluster.now(),
            short: emptied
                .short_work()
                .into_iter()
                .map(|id| cluster.work_name(id).clone())
                .collect(),
            exposed,
        };
        Ok(WorkingWave {
            nodes: nodes.to_vec(),
            draft: emptied.bring_back()?,
            wave,
            is_extra: false,
        })
    }

    /// Whether this node can be taken out of today's cluster by itself.
    pub fn can_go_alone(&self, id: NodeId) -> bool {
        // A node that goes alone may miss the default target, so those drills can be skipped.
        let mut lenient = self.clone();
        if lenient.safety_during_wave.target.nodes == Level::AsToday {
            lenient.safety_during_wave.target.nodes = Level::Off;
        }
        lenient.try_wave(self.cluster, &[id], &BTreeSet::from([id]), true).is_ok()
    }

    /// Tries these nodes as a wave, and then a part of them. With `may_postpone`, a few that get
    /// stuck are left for later waves. Returns `None` if the nodes should be divided in another
    /// way, and an error if one cannot go even alone.
    fn find_wave(
        &self,
        cluster: &Cluster,
        mut nodes: Vec<NodeId>,
        unrolled: &BTreeSet<NodeId>,
        is_small: bool,
        may_postpone: bool,
    ) -> Result<Option<WorkingWave<'a>>, Box<Stuck>> {
        if nodes.len() == 1 {
            return self.try_wave(cluster, &nodes, unrolled, true).map(Some);
        }
        let stuck = match self.try_wave(cluster, &nodes, unrolled, is_small) {
            Ok(found) => return Ok(Some(found)),
            Err(stuck) => stuck,
        };
        let alone = self.try_wave(cluster, &stuck.nodes[..1], unrolled, true)?;
        if alone.wave.exposed.is_some() || !alone.wave.short.is_empty() {
            // No wave that has this node is harmless, so the node goes alone and the others need
            // not.
            return Ok(Some(WorkingWave { is_extra: true, ..alone }));
        }
        if may_postpone && NODES_PER_STUCK_NODE * stuck.nodes.len() <= nodes.len() {
            nodes.retain(|node| !stuck.nodes.contains(node));
            return Ok(self.try_wave(cluster, &nodes, unrolled, is_small).ok());
        }
        Ok(None)
    }

    /// Adds the waves for one batch. `total` is the number of nodes in the whole roll.
    fn roll_batch(
        &self,
        found: &mut Waves<'a>,
        batch: Batch,
        unrolled: &mut BTreeSet<NodeId>,
        total: usize,
        is_small: bool,
    ) -> Result<(), Box<Stuck>> {
        let divisions = if is_small { DIVISIONS_IF_SMALL } else { 1 };
        let mut remaining = batch.nodes;
        let mut waves_to_come = batch.min_waves;
        let mut attempt = 0;
        while !remaining.is_empty() && !self.cancel.is_cancelled() {
            self.cancel.report_progress((total - unrolled.len()) as u64, total as u64);
            waves_to_come = waves_to_come.max(self.limits.min_waves(self.cluster, &remaining));
            let cluster = found.draft.cluster();
            let nodes = self.limits.next_wave(cluster, &remaining, waves_to_come, attempt);
            let has_later_waves = waves_to_come > 1;
            let is_last_attempt = attempt + 1 >= divisions;

            match self.find_wave(
                cluster,
                nodes,
                unrolled,
                is_small,
                has_later_waves && is_last_attempt,
            )? {
                Some(WorkingWave { nodes, draft, wave, is_extra }) => {
                    found.draft.append(draft);
                    found.waves.push(wave);
                    remaining.retain(|node| nodes.binary_search(&node.id).is_err());
                    for id in &nodes {
                        unrolled.remove(id);
                    }
                    waves_to_come -= usize::from(!is_extra);
                    attempt = 0;
                }
                None if has_later_waves && !is_last_attempt => attempt += 1,
                None => {
                    waves_to_come += 1 + waves_to_come / 8;
                    attempt = 0;
                }
            }
        }
        Ok(())
    }

    /// The waves that roll these nodes. The error has a node that cannot go even alone.
    pub fn run(&self, nodes: &[NodeId]) -> Result<Waves<'a>, Box<Stuck>> {
        let (batches, is_small) = self.limits.batches(self.cluster, nodes, self.cancel);
        let bound = batches.iter().map(|batch| batch.min_waves).sum();
        let mut found =
            Waves { draft: DraftPlan::new(self.cluster, self.cancel), waves: Vec::new(), bound };
        let mut unrolled = nodes.iter().copied().collect();
        for batch in batches {
            self.roll_batch(&mut found, batch, &mut unrolled, nodes.len(), is_small)?;
        }
        // The bound assumes that all work needs room elsewhere. That is not true of jobs that are
        // waited for, nor of a replica that is let go.
        if found.waves.iter().any(|wave| wave.waits > 0 || !wave.short.is_empty()) {
            found.bound = 1;
        }
        Ok(found)
    }
}
