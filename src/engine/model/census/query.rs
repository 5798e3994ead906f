//! What a rule needs counted.

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::labels::Selector;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::taints::Toleration;
use crate::engine::model::units::Name;
use crate::engine::model::work::{Even, Neighbours};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Counted {
    /// The replicas and tasks of the work that this selects.
    Selected(Selector),
    /// Those of one domain or job.
    Own(Option<WorkId>),
    /// Those of the work that keeps apart from what this selects.
    AvoidingSelected(Selector),
    /// The nodes themselves, in any state.
    Nodes,
}

/// The nodes that some work is allowed on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EligibleNodes {
    group: Name,
    on: Vec<Name>,
    selector: Selector,
    any: Vec<Selector>,
    /// Labels that they must have.
    keys: Vec<Name>,
    /// If taints and states matter.
    tolerates: Option<Vec<Toleration>>,
}

impl EligibleNodes {
    fn of(ask: Ask<'_>, rule: &Even) -> Self {
        let (work, heeds_where) = (ask.work, !rule.any_node);
        Self {
            group: ask.group.clone(),
            on: ask.on.to_vec(),
            selector: if heeds_where { work.selector.clone() } else { Selector::default() },
            any: if heeds_where { work.where_any.clone() } else { Vec::new() },
            keys: work.even.iter().filter(|_| rule.only).map(|other| other.over.clone()).collect(),
            tolerates: rule.tolerated.then(|| work.tolerates.clone()),
        }
    }

    fn has(&self, node: &Node) -> bool {
        node.spec.group == self.group
            && node.spec.admits(&self.on)
            && node.is_selected(&self.selector)
            && node.is_selected_by_any(&self.any)
            && self.keys.iter().all(|key| node.label(key).is_some())
            && self.tolerates.as_ref().is_none_or(|tolerations| node.is_tolerated(tolerations))
    }
}

/// How many of `whom` there are at each value of the node label `over`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CountQuery {
    pub whom: Counted,
    pub over: Name,
    /// Only these nodes count, or else all.
    among: Option<EligibleNodes>,
}

impl CountQuery {
    pub fn selected(rule: &Neighbours) -> Self {
        Self { whom: Counted::Selected(rule.work.clone()), over: rule.over.clone(), among: None }
    }

    pub fn anti_affinity(rule: &Neighbours) -> Self {
        Self {
            whom: Counted::AvoidingSelected(rule.work.clone()),
            over: rule.over.clone(),
            among: None,
        }
    }

    fn where_allowed(ask: Ask<'_>, rule: &Even, whom: Counted) -> Self {
        Self { whom, over: rule.over.clone(), among: Some(EligibleNodes::of(ask, rule)) }
    }

    /// The places that an even spread is over.
    pub fn places(ask: Ask<'_>, rule: &Even) -> Self {
        Self::where_allowed(ask, rule, Counted::Nodes)
    }

    /// What an even spread counts, in parts that do not overlap.
    pub fn spread(ask: Ask<'_>, rule: &Even) -> impl Iterator<Item = Self> {
        let selects_itself = rule.of.as_ref().is_some_and(|of| of.selects(&ask.work.labels));
        let own = (!selects_itself && !rule.only).then_some(Counted::Own(ask.id));
        own.into_iter()
            .chain(rule.of.clone().map(Counted::Selected))
            .map(move |whom| Self::where_allowed(ask, rule, whom))
    }

    /// All that the rules of this work need counted.
    pub fn all_of(ask: Ask<'_>) -> Vec<Self> {
        let work = ask.work;
        let selected = work.apart.iter().chain(&work.near).map(Self::selected);
        let even = work
            .even
            .iter()
            .flat_map(|rule| Self::spread(ask, rule).chain([Self::places(ask, rule)]));
        selected.chain(work.apart.iter().map(Self::anti_affinity)).chain(even).collect()
    }

    pub(in crate::engine) fn is_of_a_spread(&self) -> bool {
        self.among.is_some() && self.whom != Counted::Nodes
    }

    pub(in crate::engine) fn reads_states(&self) -> bool {
        self.among.as_ref().is_some_and(|among| among.tolerates.is_some())
    }

    pub fn counts(&self, work: Ask<'_>) -> bool {
        match &self.whom {
            // A spread counts no pod that is on its way out.
            _ if self.among.is_some()
                && work.workload().is_some_and(|it| it.stage() == Stage::Terminating) =>
            {
                false
            }
            Counted::Selected(selector) => selector.selects(&work.work.labels),
            Counted::Own(id) => *id == work.id,
            Counted::AvoidingSelected(selector) => {
                work.work.apart.iter().any(|rule| rule.work == *selector && rule.over == self.over)
            }
            Counted::Nodes => false,
        }
    }

    /// Where what is on this node is counted, if anywhere.
    pub fn place(&self, node: &Node) -> Option<Place> {
        self.among.as_ref().is_none_or(|among| among.has(node)).then(|| node.place(&self.over))?
    }
}
