//! A pod's rules about nodes and about other pods.

use crate::engine::labels::{Check, Labels, NODE, Selector};
use crate::engine::settings::Keyword;
use crate::engine::taints::{Effect, NOT_READY, Toleration, UNREACHABLE};
use crate::engine::work::{Even, Neighbours, Port, Protocol};
use crate::engine::workloads::NAMESPACE;
use crate::engine::workloads::catalog::Catalog;
use crate::language::text::{name, shown};
use crate::sources::kubernetes::api::{PodTerm, Spec, SpreadConstraint};
use crate::sources::kubernetes::selectors;
use crate::sources::kubernetes::selectors::{
    OWN_NAME, Requirements, equals, node_key, nothing, requirement, selector,
};

pub fn keyword<K: Keyword>(text: &str) -> Option<K> {
    K::ALL.iter().copied().find(|keyword| keyword.word() == text)
}

/// `where` and `where_any`.
pub fn nodes(spec: &Spec) -> Result<(Selector, Vec<Selector>), String> {
    let mut all = selectors::all_of(&spec.node_selector, node_key)?;
    let mut any = selectors::node_terms(spec.affinity.node_affinity.required.as_ref())?;
    if any.len() == 1 {
        all.extend(any.drain(..).flat_map(|only| only.0.to_vec()));
    }
    if !spec.node_name.is_empty() {
        all.push(equals(NODE, &selectors::value(&spec.node_name)?));
    }
    Ok((selector(all), any))
}

pub fn tolerations(spec: &Spec) -> Result<Vec<Toleration>, String> {
    // Every pod is given these, and they only delay its eviction from a dead node.
    let is_delay = |it: &&crate::sources::kubernetes::api::Toleration| {
        it.toleration_seconds.is_some() && [NOT_READY, UNREACHABLE].contains(&&*it.key)
    };
    let mut all = Vec::new();
    for stated in
        spec.tolerations.iter().filter(|it| !is_delay(it) && it.effect != "PreferNoSchedule")
    {
        all.push(Toleration {
            key: (!stated.key.is_empty()).then(|| selectors::key(&stated.key)).transpose()?,
            value: (stated.operator != "Exists")
                .then(|| selectors::value(&stated.value))
                .transpose()?,
            effect: keyword(&stated.effect),
        });
    }
    // A pod that names its node does not go through the scheduler.
    all.extend(
        (!spec.node_name.is_empty())
            .then(|| Toleration { effect: Some(Effect::NoSchedule), ..Toleration::default() }),
    );
    all.sort();
    all.dedup();
    Ok(all)
}

pub fn ports(spec: &Spec) -> Result<Vec<Port>, String> {
    let (lasting, mut all) = (
        spec.init_containers.iter().filter(|it| it.is_sidecar()).chain(&spec.containers),
        Vec::new(),
    );
    for port in lasting.flat_map(|container| &container.ports) {
        let number = if spec.host_network { port.container_port } else { port.host_port };
        let address = (!["", "0.0.0.0"].contains(&&*port.host_ip))
            .then(|| name(&port.host_ip))
            .transpose()?;
        all.extend((number > 0).then(|| Port {
            number,
            protocol: keyword(&port.protocol).unwrap_or(Protocol::Tcp),
            address,
        }));
    }
    all.sort();
    all.dedup();
    Ok(all)
}

/// The pod whose rules these are.
pub struct Subject<'a> {
    pub namespace: &'a str,
    pub labels: &'a Labels,
    pub catalog: &'a Catalog,
}

impl Subject<'_> {
    fn own_values(
        &self,
        keys: &[String],
        check: fn(Vec<crate::engine::Name>) -> Check,
    ) -> Requirements {
        keys.iter()
            .filter_map(|key| Some(requirement(key, check(vec![self.labels.get(&**key)?.clone()]))))
            .collect()
    }

    fn namespaces(&self, term: &PodTerm) -> Result<Requirements, String> {
        let mut names = term
            .namespaces
            .iter()
            .map(|name| selectors::key(name))
            .collect::<Result<Vec<_>, _>>()?;
        match &term.namespace_selector {
            None if names.is_empty() => names.push(self.namespace.into()),
            None => {}
            Some(stated) if names.is_empty() || *stated == Default::default() => {
                return selectors::requirements(Some(stated), selectors::namespace_key);
            }
            Some(stated) => {
                let wanted = selector(selectors::requirements(Some(stated), selectors::key)?);
                for (name, namespace) in &self.catalog.namespaces {
                    let labels = namespace
                        .labels
                        .clone()
                        .into_iter()
                        .chain([(OWN_NAME.into(), name.clone())])
                        .collect();
                    names.extend(wanted.selects(&labels).then(|| name.clone()));
                }
            }
        }
        names.sort();
        names.dedup();
        Ok(vec![requirement(NAMESPACE, Check::In(names))])
    }

    fn pods(&self, term: &PodTerm) -> Result<Requirements, String> {
        let stated = selectors::requirements(term.label_selector.as_ref(), selectors::key)?;
        let (same, other) = (
            self.own_values(&term.match_label_keys, Check::In),
            self.own_values(&term.mismatch_label_keys, Check::NotIn),
        );
        Ok([stated, same, other, self.namespaces(term)?].concat())
    }

    pub fn apart(&self, terms: &[PodTerm]) -> Result<Vec<Neighbours>, String> {
        terms
            .iter()
            .map(|term| {
                Ok(Neighbours {
                    work: selector(self.pods(term)?),
                    over: node_key(&term.topology_key)?,
                })
            })
            .collect()
    }

    /// kube-scheduler counts only the pods that all the terms select.
    pub fn near(&self, terms: &[PodTerm]) -> Result<Vec<Neighbours>, String> {
        let work = selector(
            terms.iter().map(|term| self.pods(term)).collect::<Result<Vec<_>, _>>()?.concat(),
        );
        terms
            .iter()
            .map(|term| Ok(Neighbours { work: work.clone(), over: node_key(&term.topology_key)? }))
            .collect()
    }

    pub fn even(&self, rule: &SpreadConstraint) -> Result<Even, String> {
        if rule.max_skew == 0 {
            return Err(format!(
                "its spread over {} needs a maxSkew of at least 1",
                shown(&rule.topology_key)
            ));
        }
        let mut all = selectors::requirements(rule.label_selector.as_ref(), selectors::key)?;
        all.extend(self.own_values(&rule.match_label_keys, Check::In));
        // Here an empty selector counts nothing.
        all.push(if all.is_empty() { nothing() } else { equals(NAMESPACE, self.namespace) });
        let most = crate::engine::limits::COUNT;
        Ok(Even {
            only: true,
            places: u64::from(rule.min_domains).clamp(1, most),
            any_node: rule.node_affinity_policy == "Ignore",
            tolerated: rule.node_taints_policy == "Honor",
            ..Even::new(
                node_key(&rule.topology_key)?,
                u64::from(rule.max_skew).min(most),
                Some(selector(all)),
            )
        })
    }
}
