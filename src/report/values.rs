//! Converts the model's numbers and lists to JSON values, and a JSON value to the text of a cell.

use serde_json::{Map, Value, json};

use crate::engine::Name;
use crate::engine::model::units::{CORE, Decimal, Milli};

/// Thousandths of a core as cores. A whole number is written without a fraction.
pub fn milli(milli: Milli) -> Value {
    if milli.is_multiple_of(CORE) { json!(milli / CORE) } else { json!(milli as f64 / CORE as f64) }
}

/// A whole number is written without a fraction.
pub fn decimal(decimal: Decimal) -> Value {
    if decimal.0.is_multiple_of(Decimal::SCALE) {
        json!(decimal.0 / Decimal::SCALE)
    } else {
        json!(decimal.to_f64())
    }
}

/// An object with a number for each name.
pub fn by_name(pairs: impl IntoIterator<Item = (Name, u64)>) -> Value {
    let mut object = Map::new();
    for (name, count) in pairs {
        object.insert(name.to_string(), count.into());
    }
    Value::Object(object)
}

/// Adds the fields of the object `more` to `object`.
pub fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

/// A value as the text of one cell. Lists and objects are joined with commas.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(message) => message.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Value::Object(entries) => {
            let pairs = entries.iter().map(|(name, value)| format!("{name}={}", text(value)));
            pairs.collect::<Vec<_>>().join(", ")
        }
    }
}
