//! Codecs for labels, named resources and pods. Each is a table in a file, and
//! `key=value,key=value` in a command.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use crate::engine::Name;
use crate::engine::model::labels::{Labels, NODE, ZONE};
use crate::engine::model::work::{Quantity, Resources};
use crate::language::codec::{Codec, Count, Form, Raw, Size};
use crate::language::text::{same_word, shown};
use crate::language::{ValueError, quantity, selector, text};

/// The keys and values of a table or of text. TOML reads a key with dots, such as `a.io`, as tables
/// within tables, so the parts of such a key are joined again.
pub(super) fn pairs(raw: &Raw) -> Result<Vec<(String, Raw)>, ValueError> {
    let Raw::Table(entries) = raw else {
        let pair = |item: &Raw| {
            let text = item.scalar()?;
            let (key, value) = text.split_once('=').unwrap_or((text, ""));
            Ok((key.to_owned(), Raw::text(value)))
        };
        return raw.items()?.iter().map(pair).collect();
    };
    let mut all = Vec::new();
    for (key, value) in entries {
        if matches!(value, Raw::Table(_)) {
            all.extend(
                pairs(value)?.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)),
            );
        } else {
            all.push((key.clone(), value.clone()));
        }
    }
    Ok(all)
}

/// Reads a table in which each key may occur only once.
fn read_table<T>(
    raw: &Raw,
    read: fn(&Raw) -> Result<T, ValueError>,
) -> Result<BTreeMap<Name, T>, ValueError> {
    let mut table = BTreeMap::new();
    for (key, value) in pairs(raw)? {
        let value = read(&value).map_err(|error| error.at(shown(&key)))?;
        if table.insert(selector::key(&key)?, value).is_some() {
            return Err(ValueError::RepeatedKey(key));
        }
    }
    Ok(table)
}

/// A value for each of some names, such as `cpu=1,gpu=16`.
pub struct NamedTable<C>(PhantomData<C>);

impl<C: Codec> Codec for NamedTable<C> {
    type Value = BTreeMap<Name, C::Value>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        read_table(raw, C::read)
    }

    fn write(table: &Self::Value) -> Raw {
        Raw::Table(table.iter().map(|(name, value)| (name.to_string(), C::write(value))).collect())
    }
}

/// Labels, such as `app=web`. A label's value may be empty.
pub struct LabelTable;

impl Codec for LabelTable {
    type Value = Labels;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Labels, ValueError> {
        read_table(raw, |value| selector::value(value.scalar()?))
    }

    fn write(labels: &Labels) -> Raw {
        Raw::Table(labels.iter().map(|(key, value)| (key.to_string(), Raw::text(value))).collect())
    }
}

/// A node's labels. They cannot include `node` and `zone`, which allot sets itself.
pub struct NodeLabels;

impl Codec for NodeLabels {
    type Value = Labels;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Labels, ValueError> {
        let labels = LabelTable::read(raw)?;
        if labels.contains_key(NODE) {
            Err(ValueError::NodeLabelIsReserved)
        } else if labels.contains_key(ZONE) {
            Err(ValueError::ZoneLabelIsReserved)
        } else {
            Ok(labels)
        }
    }

    fn write(labels: &Labels) -> Raw {
        LabelTable::write(labels)
    }
}

/// Named resources, such as `fpga=2,hugepages=4G`. A value with a unit is a size.
pub struct ResourceTable;

fn count_or_size(raw: &Raw) -> Result<Quantity, ValueError> {
    let is_size = !quantity::split_unit(raw.scalar()?).1.is_empty();
    let value = if is_size { Size::read(raw) } else { <Count>::read(raw) }?;
    Ok(Quantity { value, is_size: is_size && value > 0 })
}

impl Codec for ResourceTable {
    type Value = Resources;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Resources, ValueError> {
        const OWN_KEYS: [&str; 7] =
            ["cores", "threads", "memory", "slots", "gpus", "storage", "count"];
        let resources = read_table(raw, count_or_size)?;
        match resources.keys().find(|name| OWN_KEYS.iter().any(|key| same_word(key, name))) {
            Some(name) => Err(ValueError::ReservedResourceName(name.clone())),
            None => Ok(resources),
        }
    }

    fn write(resources: &Resources) -> Raw {
        let raw = |quantity: &Quantity| {
            if quantity.is_size {
                Size::write(&quantity.value)
            } else {
                <Count>::write(&quantity.value)
            }
        };
        Raw::Table(
            resources.iter().map(|(name, quantity)| (name.to_string(), raw(quantity))).collect(),
        )
    }
}

/// The names of pods, each with its node. The node is empty for a pod that has none.
pub struct PodTable;

impl Codec for PodTable {
    type Value = Vec<(Name, Name)>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        pairs(raw)?
            .iter()
            .map(|(pod, node)| Ok((text::name(pod)?, selector::value(node.scalar()?)?)))
            .collect()
    }

    fn write(pods: &Self::Value) -> Raw {
        Raw::Table(pods.iter().map(|(pod, node)| (pod.to_string(), Raw::text(node))).collect())
    }
}
