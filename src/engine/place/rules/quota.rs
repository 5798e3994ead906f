//! The quota rule: one more replica or task must stay within every quota that selects it. This is a
//! placement rule because the size of a replica or task can depend on its node.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::ledger::{Amounts, Delta};
use crate::engine::model::node::Node;
use crate::engine::model::quota::{Cap, Quota, QuotaExcess};
use crate::engine::model::settings::Settings;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};

pub struct WithinQuota<'a> {
    ask: Ask<'a>,
    settings: &'a Settings,
    /// Copies of the quotas, so that the placer can suppose more use.
    quotas: Vec<Quota>,
}

impl WithinQuota<'_> {
    /// The caps that one more replica or task of size `holds` would exceed, each with the amount
    /// that it needs.
    fn exceeded_caps(&self, holds: Amounts) -> impl Iterator<Item = (&Quota, &Cap, u64)> {
        let caps =
            self.quotas.iter().flat_map(|quota| quota.caps.iter().map(move |cap| (quota, cap)));
        caps.map(move |(quota, cap)| (quota, cap, cap.measure.of(self.ask, holds)))
            .filter(|&(_, cap, need)| !cap.allows(need))
    }
}

impl<'a> Filter<'a> for WithinQuota<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        (&ask.work.labels, &ask.work.charges)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let quotas: Vec<_> =
            cluster.quotas_of(ask).into_iter().map(|id| cluster.quotas[id].clone()).collect();
        // A Pending pod has counted against its quotas since it was created.
        (!quotas.is_empty() && ask.state.pending == 0).then_some(Self {
            ask,
            settings: &cluster.settings,
            quotas,
        })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let mut room = Room::UNLIMITED;
        for (quota, cap, need) in self.exceeded_caps(self.ask.holds(node, self.settings)) {
            report(Cause::OverQuota(Box::new(QuotaExcess {
                quota: quota.name.clone(),
                cap: cap.clone(),
                need,
            })));
            room = Room::NONE;
        }
        room
    }

    fn max_room(&self, bounds: &NodeBounds) -> u64 {
        let smallest = self.ask.min_size_within(bounds, self.settings);
        if self.exceeded_caps(smallest).next().is_some() { 0 } else { u64::MAX }
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        let delta = if by > 0 { Delta::Add } else { Delta::Remove };
        let holds = work.holds(node, self.settings);
        for quota in self.quotas.iter_mut().filter(|quota| quota.spec.of.selects(&work.work.labels))
        {
            quota.suppose(delta, work, holds);
        }
    }

    fn is_coupled(&self) -> bool {
        true
    }
}
