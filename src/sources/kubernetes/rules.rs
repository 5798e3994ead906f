//! Translates a pod's scheduling rules: its node selectors, tolerations and host ports, and its
//! affinity and spread in relation to other pods.

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::kubernetes::NAMESPACE;
use crate::engine::model::labels::{LabelTest, Labels, NODE, Requirement, Selector};
use crate::engine::model::limits;
use crate::engine::model::spec::Keyword;
use crate::engine::model::taints::{Effect, NOT_READY, Toleration, UNREACHABLE};
use crate::engine::model::work::{Even, Neighbours, Port, Protocol};
use crate::language::text;
use crate::sources::kubernetes::api::{LabelSelector, PodTerm, Spec, SpreadConstraint};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::selectors::{
    self, NAMESPACE_NAME_LABEL, equals, matches_nothing, node_key, requirement, selector,
};

/// Finds the keyword that is spelt exactly as Kubernetes' value, such as `NoSchedule`.
pub fn keyword<K: Keyword>(text: &str) -> Option<K> {
    K::ALL.iter().copied().find(|keyword| keyword.word() == text)
}

/// Whether the scheduler may break a spread constraint.
pub fn is_preference(constraint: &SpreadConstraint) -> bool {
    constraint.when_unsatisfiable == "ScheduleAnyway"
}

/// A selector that a pod's node must pass, and selectors of which it must pass one. They are the
/// job's keys `where` and `where_any`.
pub fn node_selectors(spec: &Spec) -> Result<(Selector, Vec<Selector>), FieldError> {
    let mut required = selectors::match_labels(&spec.node_selector, node_key)?;
    let mut alternatives = selectors::node_terms(spec.affinity.node_affinity.required.as_ref())?;
    if let [only] = &alternatives[..] {
        required.extend(only.0.iter().cloned());
        alternatives.clear();
    }
    if !spec.node_name.is_empty() {
        required.push(equals(NODE, &selectors::value(&spec.node_name)?));
    }
    Ok((selector(required), alternatives))
}

pub fn tolerations(spec: &Spec) -> Result<Vec<Toleration>, FieldError> {
    let mut tolerations = Vec::new();
    for stated in &spec.tolerations {
        // Every pod is given two such tolerations, which only delay its eviction from a dead node.
        let only_delays =
            stated.toleration_seconds.is_some() && [NOT_READY, UNREACHABLE].contains(&&*stated.key);
        if only_delays || stated.effect == "PreferNoSchedule" {
            continue;
        }
        tolerations.push(Toleration {
            key: if stated.key.is_empty() { None } else { Some(selectors::key(&stated.key)?) },
            value: if stated.operator == "Exists" {
                None
            } else {
                Some(selectors::value(&stated.value)?)
            },
            effect: keyword(&stated.effect),
        });
    }
    // A pod that names its node bypasses the scheduler, which is what enforces NoSchedule.
    if !spec.node_name.is_empty() {
        tolerations.push(Toleration { effect: Some(Effect::NoSchedule), ..Toleration::default() });
    }
    tolerations.sort_unstable();
    tolerations.dedup();
    Ok(tolerations)
}

/// The ports of its node that a pod holds while it runs.
pub fn ports(spec: &Spec) -> Result<Vec<Port>, FieldError> {
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
    let mut ports = Vec::new();
    for port in sidecars.chain(&spec.containers).flat_map(|container| &container.ports) {
        let number = if spec.host_network { port.container_port } else { port.host_port };
        let address = match port.host_ip.as_str() {
            "" | "0.0.0.0" => None,
            address => Some(text::name(address)?),
        };
        if number > 0 {
            let protocol = keyword(&port.protocol).unwrap_or(Protocol::Tcp);
            ports.push(Port { number, protocol, address });
        }
    }
    ports.sort_unstable();
    ports.dedup();
    Ok(ports)
}

/// The pod that has a rule about other pods. Such a rule may refer to the pod's own namespace and
/// labels.
pub struct RuleOwner<'a> {
    pub namespace: &'a str,
    pub labels: &'a Labels,
    pub catalog: &'a Catalog,
}

impl RuleOwner<'_> {
    /// For each of `keys` that this pod has as a label, a requirement that compares another pod's
    /// value with this pod's. This is how `matchLabelKeys` works.
    fn compare_with_own(
        &self,
        keys: &[String],
        check: fn(Vec<Name>) -> LabelTest,
    ) -> Vec<Requirement> {
        let compare = |key: &String| {
            let own_value = self.labels.get(key.as_str())?;
            Some(requirement(key, check(vec![own_value.clone()])))
        };
        keys.iter().filter_map(compare).collect()
    }

    /// The namespaces of the catalog that a selector matches.
    fn selected_namespaces(&self, stated: &LabelSelector) -> Result<Vec<Name>, FieldError> {
        let wanted = selector(selectors::requirements(Some(stated), selectors::key)?);
        let mut names = Vec::new();
        for (name, namespace) in &self.catalog.namespaces {
            let mut labels = namespace.labels.clone();
            labels.insert(NAMESPACE_NAME_LABEL.into(), name.clone());
            if wanted.selects(&labels) {
                names.push(name.clone());
            }
        }
        Ok(names)
    }

    /// The requirements that a term puts on the namespace of other pods.
    fn namespaces(&self, term: &PodTerm) -> Result<Vec<Requirement>, FieldError> {
        let mut names = term
            .namespaces
            .iter()
            .map(|name| selectors::key(name))
            .collect::<Result<Vec<_>, _>>()?;
        match &term.namespace_selector {
            None if names.is_empty() => names.push(self.namespace.into()),
            None => {}
            Some(stated) if names.is_empty() || *stated == LabelSelector::default() => {
                return selectors::requirements(Some(stated), selectors::namespace_key);
            }
            // One selector cannot say "this list or these labels", so the labels become a list too.
            Some(stated) => names.extend(self.selected_namespaces(stated)?),
        }
        names.sort_unstable();
        names.dedup();
        Ok(vec![requirement(NAMESPACE, LabelTest::In(names))])
    }

    /// The requirements that select the pods that a term refers to.
    fn other_pods(&self, term: &PodTerm) -> Result<Vec<Requirement>, FieldError> {
        let mut requirements =
            selectors::requirements(term.label_selector.as_ref(), selectors::key)?;
        requirements.extend(self.compare_with_own(&term.match_label_keys, LabelTest::In));
        requirements.extend(self.compare_with_own(&term.mismatch_label_keys, LabelTest::NotIn));
        requirements.extend(self.namespaces(term)?);
        Ok(requirements)
    }

    /// Translates required anti-affinity.
    pub fn apart(&self, terms: &[PodTerm]) -> Result<Vec<Neighbours>, FieldError> {
        let mut rules = Vec::new();
        for term in terms {
            let work = selector(self.other_pods(term)?);
            rules.push(Neighbours { work, over: node_key(&term.topology_key)? });
        }
        Ok(rules)
    }

    /// Translates required affinity. kube-scheduler counts only the pods that all the terms select,
    /// so every rule gets the same selector.
    pub fn near(&self, terms: &[PodTerm]) -> Result<Vec<Neighbours>, FieldError> {
        let mut requirements = Vec::new();
        for term in terms {
            requirements.extend(self.other_pods(term)?);
        }
        let work = selector(requirements);
        let mut rules = Vec::new();
        for term in terms {
            rules.push(Neighbours { work: work.clone(), over: node_key(&term.topology_key)? });
        }
        Ok(rules)
    }

    /// Translates the topology spread constraints that the scheduler must keep.
    pub fn even(&self, constraints: &[SpreadConstraint]) -> Result<Vec<Even>, FieldError> {
        let required = constraints.iter().filter(|constraint| !is_preference(constraint));
        required.map(|constraint| self.spread_rule(constraint)).collect()
    }

    fn spread_rule(&self, constraint: &SpreadConstraint) -> Result<Even, FieldError> {
        if constraint.max_skew == 0 {
            return Err(FieldError::ZeroSkew { topology_key: constraint.topology_key.clone() });
        }
        let mut counted =
            selectors::requirements(constraint.label_selector.as_ref(), selectors::key)?;
        counted.extend(self.compare_with_own(&constraint.match_label_keys, LabelTest::In));
        // Unlike other selectors, an empty one in a spread constraint matches no pod.
        counted.push(if counted.is_empty() {
            matches_nothing()
        } else {
            equals(NAMESPACE, self.namespace)
        });
        let skew = u64::from(constraint.max_skew).min(limits::COUNT);
        Ok(Even {
            counts_as_kubernetes: true,
            min_place_count: u64::from(constraint.min_domains).clamp(1, limits::COUNT),
            any_node: constraint.node_affinity_policy == "Ignore",
            tolerated: constraint.node_taints_policy == "Honor",
            ..Even::new(node_key(&constraint.topology_key)?, skew, Some(selector(counted)))
        })
    }
}
