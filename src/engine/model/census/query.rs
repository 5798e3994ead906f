//! [`CountQuery`]: the count that an `apart`, `near` or `even` rule needs from the census.

use crate::engine::Name;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::labels::Selector;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::taints::Toleration;
use crate::engine::model::work::{Even, Neighbours};

/// The things that a query counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Counted {
    /// The replicas and tasks of all the work that the selector matches.
    Selected(Selector),
    /// The replicas or tasks of one domain or job. `None` is hypothetical work, which has none yet.
    Own(Option<WorkId>),
    /// The replicas and tasks of all the work that has an `apart` rule with this selector.
    AvoidingSelected(Selector),
    /// The nodes themselves, in any state.
    Nodes,
}

/// The nodes that an `even` rule spreads its work over.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EligibleNodes {
    group: Name,
    /// The tags of which a node must have one.
    on: Vec<Name>,
    /// The work's `where`.
    selector: Selector,
    /// The work's `where_any`.
    where_any: Vec<Selector>,
    /// The keys of the labels that a node must have.
    required_labels: Vec<Name>,
    /// The work's tolerations. It is `None` if the rule ignores taints and the states of nodes.
    tolerates: Option<Vec<Toleration>>,
}

impl EligibleNodes {
    fn of(ask: Ask<'_>, rule: &Even) -> Self {
        let work = ask.work;
        let heeds_where = !rule.any_node;
        let required_labels = if rule.counts_as_kubernetes {
            work.even.iter().map(|other| other.over.clone()).collect()
        } else {
            Vec::new()
        };
        Self {
            group: ask.group.clone(),
            on: ask.on.to_vec(),
            selector: if heeds_where { work.selector.clone() } else { Selector::default() },
            where_any: if heeds_where { work.where_any.clone() } else { Vec::new() },
            required_labels,
            tolerates: rule.tolerated.then(|| work.tolerates.clone()),
        }
    }

    fn contains(&self, node: &Node) -> bool {
        node.spec.group == self.group
            && node.spec.admits(&self.on)
            && node.is_selected(&self.selector)
            && node.is_selected_by_any(&self.where_any)
            && self.required_labels.iter().all(|key| node.label(key).is_some())
            && self.tolerates.as_ref().is_none_or(|tolerations| node.is_tolerated(tolerations))
    }
}

/// Asks how many of some things there are in each place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CountQuery {
    pub counted: Counted,
    /// The node label that defines the places: nodes with the same value are one place.
    pub over: Name,
    /// The only nodes that count. If it is `None`, all nodes count.
    eligible: Option<EligibleNodes>,
}

impl CountQuery {
    /// Counts the work that an `apart` or `near` rule selects.
    pub fn selected(rule: &Neighbours) -> Self {
        Self {
            counted: Counted::Selected(rule.work.clone()),
            over: rule.over.clone(),
            eligible: None,
        }
    }

    /// Counts the work that has this `apart` rule.
    pub fn anti_affinity(rule: &Neighbours) -> Self {
        Self {
            counted: Counted::AvoidingSelected(rule.work.clone()),
            over: rule.over.clone(),
            eligible: None,
        }
    }

    fn on_eligible_nodes(ask: Ask<'_>, rule: &Even, whom: Counted) -> Self {
        Self {
            counted: whom,
            over: rule.over.clone(),
            eligible: Some(EligibleNodes::of(ask, rule)),
        }
    }

    /// Counts the nodes that an `even` rule spreads over, which shows what places there are.
    pub fn places(ask: Ask<'_>, rule: &Even) -> Self {
        Self::on_eligible_nodes(ask, rule, Counted::Nodes)
    }

    /// The one or two queries whose sum an `even` rule keeps level. They count nothing twice.
    pub fn spread(ask: Ask<'_>, rule: &Even) -> impl Iterator<Item = Self> {
        let selects_itself = rule.of.as_ref().is_some_and(|of| of.selects(&ask.work.labels));
        let own = if selects_itself || rule.counts_as_kubernetes {
            None
        } else {
            Some(Counted::Own(ask.id))
        };
        let selected = rule.of.clone().map(Counted::Selected);
        own.into_iter()
            .chain(selected)
            .map(move |counted| Self::on_eligible_nodes(ask, rule, counted))
    }

    /// Every query that the rules of this work need.
    pub fn all_of(ask: Ask<'_>) -> Vec<Self> {
        let work = ask.work;
        let selected = work.apart.iter().chain(&work.near).map(Self::selected);
        let even = work
            .even
            .iter()
            .flat_map(|rule| Self::spread(ask, rule).chain([Self::places(ask, rule)]));
        selected.chain(work.apart.iter().map(Self::anti_affinity)).chain(even).collect()
    }

    /// Whether the query counts replicas and tasks for an `even` rule.
    pub(in crate::engine) fn is_for_even_rule(&self) -> bool {
        self.eligible.is_some() && self.counted != Counted::Nodes
    }

    /// Whether the answer can change when a node goes down or is cordoned.
    pub(in crate::engine) fn reads_states(&self) -> bool {
        self.eligible.as_ref().is_some_and(|eligible| eligible.tolerates.is_some())
    }

    /// Whether the query counts the replicas or tasks of this work.
    pub fn counts(&self, ask: Ask<'_>) -> bool {
        // As in Kubernetes, an `even` rule does not count terminating pods.
        if self.eligible.is_some()
            && ask.workload().is_some_and(|spec| spec.stage() == Stage::Terminating)
        {
            return false;
        }
        match &self.counted {
            Counted::Selected(selector) => selector.selects(&ask.work.labels),
            Counted::Own(id) => *id == ask.id,
            Counted::AvoidingSelected(selector) => {
                ask.work.apart.iter().any(|rule| rule.work == *selector && rule.over == self.over)
            }
            Counted::Nodes => false,
        }
    }

    /// The place that `node` belongs to. It is `None` if the node is not eligible, or lacks the
    /// label.
    pub fn place(&self, node: &Node) -> Option<Place> {
        let is_eligible = self.eligible.as_ref().is_none_or(|eligible| eligible.contains(node));
        if is_eligible { node.place(&self.over) } else { None }
    }
}
