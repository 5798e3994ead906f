//! Work shares no place with what it keeps apart from, nor with what keeps apart from it.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::{CountQuery, Counted};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::labels::means_zone;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, Neighbours};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Apart<'a> {
    /// Its own rules first.
    rivals: Vec<Counts<'a>>,
    avoids_itself: bool,
}

fn cause(subject: &CountQuery) -> Option<Cause> {
    let (work, is_own) = match &subject.whom {
        Counted::Selected(work) => (work.clone(), true),
        Counted::AvoidingSelected(work) => (work.clone(), false),
        Counted::Own(_) | Counted::Nodes => return None,
    };
    Some(Cause::KeptApart { rule: Neighbours { work, over: subject.over.clone() }, is_own })
}

impl<'a> Filter<'a> for Apart<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        (&ask.work.apart, &ask.work.labels)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let own = ask.work.apart.iter().map(|rule| cluster.counts(CountQuery::selected(rule)));
        let rivals: Vec<_> = own.chain(cluster.anti_affinity(ask)).collect();
        let avoids_itself = ask.work.apart.iter().any(|rule| rule.work.selects(&ask.work.labels));
        (!rivals.is_empty()).then_some(Self { rivals, avoids_itself })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let is_there = |rivals: &&Counts<'_>| {
            node.place(&rivals.subject.over).is_some_and(|place| rivals.at(&place) > 0)
        };
        pass_or_fail(
            self.rivals.iter().find(is_there).and_then(|rivals| cause(&rivals.subject)),
            failed,
        )
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.rivals.iter().all(|rivals| {
            !means_zone(&rivals.subject.over) || rivals.at(&Place::Named(zone.clone())) <= 0
        })
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        self.rivals.iter_mut().for_each(|rivals| rivals.suppose(work, node, by));
    }

    fn is_coupled(&self) -> bool {
        self.avoids_itself
    }
}
