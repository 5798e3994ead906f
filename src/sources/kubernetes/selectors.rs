//! Translates Kubernetes' labels and selectors into allot's.
//!
//! Some attributes that rules select by are not labels in Kubernetes, such as a pod's namespace.
//! They become labels that begin with `@`, which no real label can.

use crate::engine::Name;
use crate::engine::model::kubernetes::NAMESPACE;
use crate::engine::model::labels::{LabelTest, Labels, NODE, Requirement, Selector, ZONE};
use crate::language::selector;
use crate::sort::StableSort;
use crate::sources::kubernetes::api::{self, Expression, LabelSelector, NodeSelector, Term};
use crate::sources::kubernetes::error::FieldError;

// The labels that mark a pod as being in a scope of resource quotas.
pub const PRIORITY_CLASS: &str = "@priority_class";
pub const DEADLINE: &str = "@deadline";
pub const CROSS_NAMESPACE: &str = "@cross_namespace";

/// Kubernetes gives every namespace this label, with the namespace's name as its value.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// These labels differ between the pods of one workload, so the model does not keep them.
pub const PER_POD_LABELS: [&str; 5] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
];

/// Translates the key of a label: [`key`], [`node_key`] or [`namespace_key`].
type KeyTranslator = fn(&str) -> Result<Name, FieldError>;

pub fn requirement(key: &str, check: LabelTest) -> Requirement {
    Requirement { key: key.into(), check }
}

pub fn equals(key: &str, value: &str) -> Requirement {
    requirement(key, LabelTest::In(vec![value.into()]))
}

/// A requirement that no node or pod meets.
pub fn matches_nothing() -> Requirement {
    requirement("@nothing", LabelTest::Exists)
}

/// Makes a selector whose requirements are sorted, so that equal selectors compare as equal. Those
/// on `@` labels come last, because the engine's index uses the first, and they narrow a search
/// least.
pub fn selector(mut requirements: Vec<Requirement>) -> Selector {
    requirements
        .stable_sort_by(|a, b| (a.key.starts_with('@'), a).cmp(&(b.key.starts_with('@'), b)));
    requirements.dedup();
    Selector(requirements.into())
}

pub fn reads_per_pod_label(selector: &Selector) -> bool {
    selector.0.iter().any(|requirement| PER_POD_LABELS.contains(&&*requirement.key))
}

/// Checks the value of a label, which may be empty.
pub fn value(text: &str) -> Result<Name, FieldError> {
    if text.is_empty() {
        return Ok(Name::default());
    }
    match selector::key(text) {
        Ok(value) if !value.contains(['|', ':', '\\']) => Ok(value),
        Ok(_) | Err(_) => Err(FieldError::InvalidLabel(text.to_owned())),
    }
}

/// Checks the key of a label, which may not be empty.
pub fn key(text: &str) -> Result<Name, FieldError> {
    Ok(selector::key(&value(text)?)?)
}

/// Translates the key of a node's label. allot reserves the keys `node` and `zone`, so real labels
/// of those names get an `@`.
pub fn node_key(text: &str) -> Result<Name, FieldError> {
    if [NODE, ZONE].contains(&text) { Ok(format!("@{text}").into()) } else { key(text) }
}

/// Translates the key of a namespace's label into the key under which the namespace's pods carry
/// it.
pub fn namespace_key(text: &str) -> Result<Name, FieldError> {
    if text == NAMESPACE_NAME_LABEL {
        Ok(NAMESPACE.into())
    } else {
        key(&format!("{NAMESPACE}/{text}"))
    }
}

pub fn labels(labels: &api::Labels, key: KeyTranslator) -> Result<Labels, FieldError> {
    labels.iter().map(|(name, text)| Ok((key(name)?, value(text)?))).collect()
}

/// Translates one of a selector's `matchExpressions`. `key` is its key, already translated. An
/// expression that Kubernetes would find invalid matches nothing.
pub fn expression(test: &Expression, key: Name) -> Result<Requirement, FieldError> {
    let mut values = test.values.iter().map(|text| value(text)).collect::<Result<Vec<_>, _>>()?;
    values.sort_unstable();
    values.dedup();
    let bound = test.values.first().and_then(|text| text.parse().ok());
    let check = match (&*test.operator, bound) {
        ("In" | "", _) if !values.is_empty() => LabelTest::In(values),
        ("NotIn", _) if !values.is_empty() => LabelTest::NotIn(values),
        ("Exists", _) => LabelTest::Exists,
        ("DoesNotExist", _) => LabelTest::Absent,
        ("Gt", Some(bound)) => LabelTest::Above(bound),
        ("Lt", Some(bound)) => LabelTest::Below(bound),
        _ => return Ok(matches_nothing()),
    };
    Ok(Requirement { key, check })
}

/// Translates a table of labels that must all be present, such as `matchLabels` or `nodeSelector`.
pub fn match_labels(
    stated: &api::Labels,
    key: KeyTranslator,
) -> Result<Vec<Requirement>, FieldError> {
    Ok(labels(stated, key)?.iter().map(|(key, value)| equals(key, value)).collect())
}

/// Translates a label selector. As in Kubernetes, an absent selector matches nothing.
pub fn requirements(
    stated: Option<&LabelSelector>,
    key: KeyTranslator,
) -> Result<Vec<Requirement>, FieldError> {
    let Some(stated) = stated else { return Ok(vec![matches_nothing()]) };
    let mut requirements = match_labels(&stated.match_labels, key)?;
    for test in &stated.match_expressions {
        requirements.push(expression(test, key(&test.key)?)?);
    }
    Ok(requirements)
}

/// Translates one term of a node affinity. As in Kubernetes, an empty term matches no node.
fn node_term(term: &Term) -> Result<Selector, FieldError> {
    let mut requirements = Vec::new();
    for test in &term.match_expressions {
        requirements.push(expression(test, node_key(&test.key)?)?);
    }
    // The only field that a term can match is the node's name.
    for test in &term.match_fields {
        requirements.push(expression(test, NODE.into())?);
    }
    if requirements.is_empty() {
        requirements.push(matches_nothing());
    }
    Ok(selector(requirements))
}

/// Translates a node affinity into selectors of which a node must pass one. No selectors means that
/// any node will do.
pub fn node_terms(stated: Option<&NodeSelector>) -> Result<Vec<Selector>, FieldError> {
    match stated.map(|stated| &stated.node_selector_terms[..]) {
        None => Ok(Vec::new()),
        Some([]) => Ok(vec![selector(vec![matches_nothing()])]),
        Some(terms) => terms.iter().map(node_term).collect(),
    }
}
