//! Which nodes a pod's selector, node affinity and tolerations admit, and a readable tag for that.

use std::collections::BTreeSet;

use super::api::{Expression, Item, LabelSelector, Labels, NodeSelector, Taint, Term, Toleration};
use crate::engine::node::HOST_TAG;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// These say that a node is cordoned or not Ready, which its state covers.
const STATE_TAINTS: [&str; 3] =
    ["node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraints {
    pub selector: Labels,
    pub affinity: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    /// Extended resources, which only a node that advertises them can give.
    pub resources: BTreeSet<String>,
}

/// Why a node takes no new pod.
pub fn closed_because(node: &Item) -> Option<String> {
    match node.status.conditions.iter().find(|condition| condition.r#type == "Ready") {
        Some(ready) if ready.status == "True" => node.spec.unschedulable.then(|| "unschedulable".into()),
        Some(ready) if !ready.reason.is_empty() => Some(format!("not Ready ({})", ready.reason)),
        _ => Some("not Ready".into()),
    }
}

/// The taints that keep pods off a node, beyond what its state says.
pub fn barriers(node: &Item) -> impl Iterator<Item = &Taint> {
    let is_covered = |taint: &Taint| STATE_TAINTS.contains(&&*taint.key) && closed_because(node).is_some();
    node.spec
        .taints
        .iter()
        .filter(move |taint| matches!(&*taint.effect, "NoSchedule" | "NoExecute") && !is_covered(taint))
}

impl Expression {
    fn holds(&self, value: Option<&String>) -> bool {
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match &*self.operator {
            "In" => value.is_some_and(|value| self.values.contains(value)),
            "NotIn" => !value.is_some_and(|value| self.values.contains(value)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(label, bound)| label > bound),
            "Lt" => numbers().is_some_and(|(label, bound)| label < bound),
            _ => false,
        }
    }

    fn describe(&self) -> String {
        let (key, values) = (self.key.rsplit('/').next().unwrap_or(""), self.values.join("|"));
        match &*self.operator {
            "In" => format!("{key}={values}"),
            "NotIn" => format!("{key}!={values}"),
            "Gt" => format!("{key}>{values}"),
            "Lt" => format!("{key}<{values}"),
            "Exists" => key.into(),
            _ => format!("!{key}"),
        }
    }
}

fn has_all(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        has_all(labels, &self.match_labels)
            && self.match_expressions.iter().all(|test| test.holds(labels.get(&test.key)))
    }
}

impl Term {
    /// An empty term matches nothing.
    fn matches(&self, node: &Item) -> bool {
        let by_name = |test: &Expression| test.holds((test.key == "metadata.name").then_some(&node.metadata.name));
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|test| test.holds(node.metadata.labels.get(&test.key)))
            && self.match_fields.iter().all(by_name)
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || (matches!(&*self.operator, "" | "Equal") && self.value == taint.value))
    }
}

impl Constraints {
    pub fn admit(&self, node: &Item) -> bool {
        has_all(&node.metadata.labels, &self.selector)
            && self
                .affinity
                .as_ref()
                .is_none_or(|affinity| affinity.node_selector_terms.iter().any(|term| term.matches(node)))
            && barriers(node).all(|taint| self.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
            && self
                .resources
                .iter()
                .all(|resource| node.status.allocatable.get(resource).is_some_and(|amount| amount.0 > 0))
    }

    fn expressions(term: &Term) -> impl Iterator<Item = &Expression> {
        term.match_expressions.iter().chain(&term.match_fields)
    }

    /// Whether it asks for nodes by name, so that no new node could stand in.
    pub fn names_hosts(&self) -> bool {
        let by_name = |test: &Expression| test.operator == "In" && [HOSTNAME, "metadata.name"].contains(&&*test.key);
        let terms = self.affinity.iter().flat_map(|affinity| &affinity.node_selector_terms);
        self.selector.contains_key(HOSTNAME) || terms.flat_map(Self::expressions).any(by_name)
    }

    pub fn tag(&self) -> String {
        let selector = self.selector.iter().map(|(key, value)| {
            if key == HOSTNAME { value.clone() } else { format!("{}={value}", key.rsplit('/').next().unwrap_or("")) }
        });
        let term = |term: &Term| Self::expressions(term).map(Expression::describe).collect::<Vec<_>>().join("+");
        let affinity = self
            .affinity
            .iter()
            .map(|affinity| affinity.node_selector_terms.iter().map(term).collect::<Vec<_>>().join(" or "));
        let tolerations = self.tolerations.iter().filter(|toleration| !STATE_TAINTS.contains(&&*toleration.key));
        let tolerations = tolerations
            .map(|toleration| format!("tolerates:{}", if toleration.key.is_empty() { "all" } else { &toleration.key }));
        let parts: Vec<_> = selector
            .chain(affinity)
            .chain(self.resources.iter().map(|resource| format!("has:{resource}")))
            .chain(tolerations)
            .collect();
        format!("{}{}", if self.names_hosts() { HOST_TAG } else { "" }, parts.join("+"))
    }
}
