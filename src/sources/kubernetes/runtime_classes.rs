//! Translates runtime classes, and adds a class's overhead and rules to the pods that name it.

use crate::engine::model::catalog::Catalog;
use crate::engine::model::kubernetes::objects::RuntimeClassSpec;
use crate::engine::model::spec::Keyword;
use crate::engine::model::taints::Toleration;
use crate::language::text::shown;
use crate::sources::kubernetes::admission::amounts;
use crate::sources::kubernetes::api::{self, Item, Spec};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::{objects, rules, selectors};

pub fn class(item: &Item) -> Result<RuntimeClassSpec, FieldError> {
    let mut class = RuntimeClassSpec::default();
    if let Some(scheduling) = &item.scheduling {
        class.node_labels = selectors::labels(&scheduling.node_selector, selectors::key)?;
        class.tolerates = rules::tolerations(scheduling)?;
    }
    objects::fill_table(&mut class.overhead, &[&item.overhead.pod_fixed])?;
    Ok(class)
}

/// Whether a pod's toleration matches every taint that the class's does.
fn covers(own: &api::Toleration, of_class: &api::Toleration) -> bool {
    let has_any_value = own.operator == "Exists";
    (own.key.is_empty() || own.key == of_class.key)
        && (own.effect.is_empty() || own.effect == of_class.effect)
        && (has_any_value || (of_class.operator != "Exists" && own.value == of_class.value))
}

fn as_stated(Toleration { key, value, effect }: &Toleration) -> api::Toleration {
    api::Toleration {
        key: key.as_deref().unwrap_or("").into(),
        operator: if value.is_none() { "Exists" } else { "Equal" }.into(),
        value: value.as_deref().unwrap_or("").into(),
        effect: effect.map_or("", Keyword::word).into(),
        ..api::Toleration::default()
    }
}

/// Whether the pod names a class that is not in the catalog, and may yet exist.
pub fn is_unknown(spec: &Spec, catalog: &Catalog) -> bool {
    let name = spec.runtime_class_name.as_str();
    let were_read = catalog.api_server().is_some_and(|server| server.runtime_classes);
    !name.is_empty() && !were_read && !catalog.runtime_classes.contains_key(name)
}

/// Adds its runtime class to a pod, as the API server does. Doing so twice changes nothing more.
/// Returns the reason why the pod would be rejected, if there is one.
pub fn apply(spec: &mut Spec, catalog: &Catalog) -> Option<String> {
    if spec.runtime_class_name.is_empty() || is_unknown(spec, catalog) {
        return None;
    }
    let name = shown(&spec.runtime_class_name);
    let Some(class) = catalog.runtime_classes.get(spec.runtime_class_name.as_str()) else {
        return Some(format!("there is no runtime class {name}"));
    };
    for toleration in class.tolerates.iter().map(as_stated) {
        if !spec.tolerations.iter().any(|own| covers(own, &toleration)) {
            spec.tolerations.push(toleration);
        }
    }
    spec.overhead = amounts(&class.overhead).map(|(name, amount)| (name.into(), amount)).collect();
    for (key, value) in &class.node_labels {
        let own = spec.node_selector.entry(key.to_string()).or_insert_with(|| value.to_string());
        if **own != **value {
            return Some(format!(
                "runtime class {name} needs its nodeSelector to have {key}={value}"
            ));
        }
    }
    None
}
