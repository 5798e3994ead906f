//! Work goes only to a place that has some of the work that it must be near.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::census::counts::Counts;
use crate::engine::model::census::query::CountQuery;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::labels::means_zone;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, Neighbours};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

/// With more places than this, to list them costs more than it saves.
const FEW_PLACES: usize = 64;

struct Company<'a> {
    rule: &'a Neighbours,
    counts: Counts<'a>,
    selects_itself: bool,
    /// It selects itself and there is none yet, so it may go anywhere.
    is_first: bool,
}

pub struct Near<'a>(Vec<Company<'a>>);

impl Company<'_> {
    fn review(&mut self) {
        self.is_first = self.selects_itself && self.counts.places().next().is_none();
    }

    fn admits(&self, place: &Place) -> bool {
        self.is_first || self.counts.at(place) > 0
    }
}

impl<'a> Filter<'a> for Near<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        &ask.work.near
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let company = |rule: &'a Neighbours| {
            let (counts, selects_itself) =
                (cluster.counts(CountQuery::selected(rule)), rule.work.selects(&ask.work.labels));
            let mut company = Company { rule, counts, selects_itself, is_first: false };
            company.review();
            company
        };
        (!ask.work.near.is_empty()).then(|| Self(ask.work.near.iter().map(company).collect()))
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let lacking = self.0.iter().find(|company| {
            !node.place(&company.rule.over).is_some_and(|place| company.admits(&place))
        });
        pass_or_fail(lacking.map(|company| Cause::NotNear(company.rule.clone())), failed)
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.0.iter().all(|company| {
            !means_zone(&company.rule.over) || company.admits(&Place::Named(zone.clone()))
        })
    }

    fn marks(&self) -> Option<Vec<NodeAttribute>> {
        let company = self
            .0
            .iter()
            .find(|company| !company.is_first && company.counts.most_places() <= FEW_PLACES)?;
        Some(
            company
                .counts
                .places()
                .map(|place| NodeAttribute::Label(company.rule.over.clone(), place.name().clone()))
                .collect(),
        )
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for company in &mut self.0 {
            company.counts.suppose(work, node, by);
            company.review();
        }
    }

    fn is_coupled(&self) -> bool {
        self.0.iter().any(|company| company.selects_itself)
    }
}
