//! Which workloads required anti-affinity keeps apart from others. The scheduler holds both sides to such a rule,
//! though only one of them states it.

use std::collections::{HashMap, HashSet};

use super::api::{Item, LabelSelector, Labels};

/// The pods that one term of anti-affinity selects in one namespace, or with `None` in any.
#[derive(PartialEq, Eq, Hash)]
struct Rule {
    namespace: Option<String>,
    selector: LabelSelector,
}

type Label<'a> = (&'a str, &'a str);

impl Rule {
    /// Labels of which a pod must have one to be selected, or `None` if it needs none.
    fn anchors(&self) -> Vec<Option<Label<'_>>> {
        let one_of = self.selector.match_expressions.iter().find(|test| test.operator == "In");
        match (self.selector.match_labels.first_key_value(), one_of) {
            (Some((key, value)), _) => vec![Some((key, value))],
            (None, Some(test)) => test.values.iter().map(|value| Some((&*test.key, &**value))).collect(),
            (None, None) => vec![None],
        }
    }
}

#[derive(Default)]
pub struct Rivalry {
    /// Each rule, with the owners that state it.
    rules: HashMap<Rule, HashSet<u32>>,
    /// An owner, and its namespace and labels as JSON, which takes less memory than a map does.
    pods: HashSet<(u32, Box<str>)>,
    found: HashSet<u32>,
}

impl Rivalry {
    pub fn add(&mut self, owner: u32, namespace: &str, pod: &Item) {
        let labels = &pod.metadata.labels;
        self.pods.extend(serde_json::to_string(&(namespace, labels)).map(|text| (owner, text.as_str().into())));
        for term in &pod.spec.affinity.pod_anti_affinity.required {
            let Some(selector) = &term.label_selector else { continue };
            self.found.extend((!selector.matches(labels)).then_some(owner));
            let namespaces = match &term.namespaces[..] {
                // The labels of namespaces are not in the list, so a selector of them could mean any.
                _ if term.namespace_selector.is_some() => vec![None],
                [] => vec![Some(namespace.to_owned())],
                named => named.iter().cloned().map(Some).collect(),
            };
            for namespace in namespaces {
                self.rules.entry(Rule { namespace, selector: selector.clone() }).or_default().insert(owner);
            }
        }
    }

    /// The owners on either side of a rule that reaches beyond one workload.
    pub fn owners(self) -> HashSet<u32> {
        let Self { rules, pods, mut found } = self;
        let (mut by_anchor, mut reaching) = (HashMap::<_, Vec<_>>::new(), vec![false; rules.len()]);
        for (at, (rule, holders)) in rules.iter().enumerate() {
            for anchor in rule.anchors() {
                by_anchor.entry((rule.namespace.as_deref(), anchor)).or_default().push((at, &rule.selector, holders));
            }
        }
        for (owner, text) in pods.iter().filter(|_| !rules.is_empty()) {
            let Ok((namespace, labels)) = serde_json::from_str::<(String, Labels)>(text) else { continue };
            let anchors = labels.iter().map(|(key, value)| Some((&**key, &**value))).chain([None]);
            let keys = anchors.flat_map(|anchor| [(Some(&*namespace), anchor), (None, anchor)]);
            for &(at, selector, holders) in keys.filter_map(|key| by_anchor.get(&key)).flatten() {
                let is_known = reaching[at] && found.contains(owner);
                if !is_known && holders.iter().any(|holder| holder != owner) && selector.matches(&labels) {
                    found.insert(*owner);
                    reaching[at] = true;
                }
            }
        }
        found.extend(rules.values().zip(reaching).filter(|&(_, reaches)| reaches).flat_map(|(holders, _)| holders));
        found
    }
}
