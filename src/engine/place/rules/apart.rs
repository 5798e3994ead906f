//! The `apart` rule (anti-affinity): work may not share a node, zone or other place with the work
//! that it avoids, nor with work that avoids it.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::labels::{means_node, means_zone};
use crate::engine::model::node::{Node, Place};
use crate::engine::model::work::{Cause, Neighbours};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

pub struct Apart<'a> {
    /// For each rule, the places of the work that must be avoided. The work's own rules come
    /// before the rules of other work.
    avoided: Vec<Counts<'a>>,
    /// One of the work's rules selects its own labels.
    avoids_itself: bool,
}

/// The cause to report for a node in a place that this query counts.
fn cause(query: &CountQuery) -> Option<Cause> {
    let (work, is_own) = match &query.counted {
        Counted::Selected(work) => (work.clone(), true),
        Counted::AvoidingSelected(work) => (work.clone(), false),
        Counted::Own(_) | Counted::Nodes => return None,
    };
    Some(Cause::KeptApart { rule: Neighbours { work, over: query.over.clone() }, is_own })
}

impl<'a> Filter<'a> for Apart<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        (&ask.work.apart, &ask.work.labels, ask.workload().is_some_and(JobSpec::skips_scheduler))
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        if ask.workload().is_some_and(JobSpec::skips_scheduler) {
            return None;
        }
        let own = ask.work.apart.iter().map(|rule| cluster.counts(CountQuery::selected(rule)));
        let avoided: Vec<_> = own.chain(cluster.anti_affinity(ask)).collect();
        let avoids_itself = ask.work.apart.iter().any(|rule| rule.work.selects(&ask.work.labels));
        (!avoided.is_empty()).then_some(Self { avoided, avoids_itself })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let broken = self.avoided.iter().find(|counts| {
            node.place(&counts.query.over).is_some_and(|place| counts.at(&place) > 0)
        });
        pass_or_fail(broken.and_then(|counts| cause(&counts.query)), report)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        let mut over_zones = self.avoided.iter().filter(|counts| means_zone(&counts.query.over));
        over_zones.all(|counts| counts.at(&Place::Named(zone.clone())) <= 0)
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for counts in &mut self.avoided {
            counts.suppose(work, node, by);
        }
    }

    fn is_coupled(&self) -> bool {
        self.avoids_itself
    }

    fn most_nodes_barred(&self) -> Option<u64> {
        let barred_by = |counts: &Counts<'_>| {
            let avoided = counts.places().map(|place| counts.at(place) as u64);
            means_node(&counts.query.over).then(|| avoided.sum::<u64>())
        };
        self.avoided.iter().map(barred_by).sum()
    }
}
