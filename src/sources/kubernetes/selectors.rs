//! Kubernetes' labels and selectors as ours. What it keeps elsewhere, such as a pod's namespace, is
//! a label with an `@`.

use crate::engine::Name;
use crate::engine::labels::{Check, Labels, NODE, Requirement, Selector, ZONE};
use crate::engine::workloads::NAMESPACE;
use crate::language::selector;
use crate::language::text::shown;
use crate::sources::kubernetes::api;
use crate::sources::kubernetes::api::{Expression, LabelSelector, NodeSelector};

pub const PRIORITY_CLASS: &str = "@priority_class";
pub const BEST_EFFORT: &str = "@best_effort";
pub const DEADLINE: &str = "@deadline";
pub const CROSS_NAMESPACE: &str = "@cross_namespace";
/// Every namespace has it, with its name.
pub const OWN_NAME: &str = "kubernetes.io/metadata.name";

/// These differ from pod to pod of one workload, so they are not kept.
pub const OF_ONE_POD: [&str; 5] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
];

pub type Requirements = Vec<Requirement>;

pub fn requirement(key: &str, check: Check) -> Requirement {
    Requirement { key: key.into(), check }
}

pub fn equals(key: &str, value: &str) -> Requirement {
    requirement(key, Check::In(vec![value.into()]))
}

pub fn nothing() -> Requirement {
    requirement("@nothing", Check::Exists)
}

/// In one order, with ours last, since an index reads the first.
pub fn selector(mut all: Requirements) -> Selector {
    all.sort_by(|a, b| (a.key.starts_with('@'), a).cmp(&(b.key.starts_with('@'), b)));
    all.dedup();
    Selector(all.into())
}

pub fn reads_one_pod(selector: &Selector) -> bool {
    selector.0.iter().any(|part| OF_ONE_POD.contains(&&*part.key))
}

pub fn value(text: &str) -> Result<Name, String> {
    match selector::key(text) {
        _ if text.is_empty() => Ok(Name::default()),
        Ok(value) if !value.contains(['|', ':', '\\']) => Ok(value),
        _ => Err(format!("{} is not a valid label", shown(text))),
    }
}

pub fn key(text: &str) -> Result<Name, String> {
    value(text).and_then(|key| selector::key(&key).map_err(String::from))
}

/// `node` and `zone` are ours, so a node's labels of those names take an `@`.
pub fn node_key(text: &str) -> Result<Name, String> {
    if [NODE, ZONE].contains(&text) { Ok(format!("@{text}").into()) } else { key(text) }
}

pub fn namespace_key(text: &str) -> Result<Name, String> {
    if text == OWN_NAME { Ok(NAMESPACE.into()) } else { key(&format!("{NAMESPACE}/{text}")) }
}

type Key = fn(&str) -> Result<Name, String>;

pub fn labels(labels: &api::Labels, key: Key) -> Result<Labels, String> {
    labels.iter().map(|(name, text)| Ok((key(name)?, value(text)?))).collect()
}

pub fn expression(test: &Expression, key: Name) -> Result<Requirement, String> {
    let mut values = test.values.iter().map(|text| value(text)).collect::<Result<Vec<_>, _>>()?;
    values.sort();
    values.dedup();
    let check = match (&*test.operator, test.values.first().map(|bound| bound.parse())) {
        ("In" | "", Some(_)) => Check::In(values),
        ("NotIn", Some(_)) => Check::NotIn(values),
        ("Exists", _) => Check::Exists,
        ("DoesNotExist", _) => Check::Absent,
        ("Gt", Some(Ok(bound))) => Check::Above(bound),
        ("Lt", Some(Ok(bound))) => Check::Below(bound),
        _ => return Ok(nothing()),
    };
    Ok(Requirement { key, check })
}

pub fn all_of(stated: &api::Labels, key: Key) -> Result<Requirements, String> {
    Ok(labels(stated, key)?.iter().map(|(key, value)| equals(key, value)).collect())
}

/// One that is absent selects nothing.
pub fn requirements(stated: Option<&LabelSelector>, key: Key) -> Result<Requirements, String> {
    let Some(stated) = stated else { return Ok(vec![nothing()]) };
    let mut all = all_of(&stated.match_labels, key)?;
    for test in &stated.match_expressions {
        all.push(expression(test, key(&test.key)?)?);
    }
    Ok(all)
}

/// Selectors of which a node must pass one; none, if any node will do. An empty term matches
/// nothing.
pub fn node_terms(stated: Option<&NodeSelector>) -> Result<Vec<Selector>, String> {
    let term = |term: &api::Term| {
        let by_label =
            term.match_expressions.iter().map(|test| expression(test, node_key(&test.key)?));
        let all: Requirements = by_label
            .chain(term.match_fields.iter().map(|test| expression(test, NODE.into())))
            .collect::<Result<_, _>>()?;
        Ok(selector(if all.is_empty() { vec![nothing()] } else { all }))
    };
    match stated.map(|stated| &stated.node_selector_terms[..]) {
        Some([]) => Ok(vec![selector(vec![nothing()])]),
        terms => terms.into_iter().flatten().map(term).collect(),
    }
}
