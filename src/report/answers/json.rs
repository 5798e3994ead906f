//! The JSON object of an answer: the fields that all answers share, around the answer's own.
//! Programs rely on these fields, so add to them, and never change them.

use std::cell::RefCell;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::report::columns::Rows;
use crate::report::view::View;
use crate::report::wording::unsure;

#[derive(Serialize)]
pub struct Object<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<RowStream<'a>>,
}

impl<'a> Object<'a> {
    /// `text` is the request as it was typed.
    pub(super) fn new(text: &str, view: &dyn View<'a>) -> Self {
        let reason = view.reason();
        let mut fields = Map::new();
        fields.insert("command".into(), text.into());
        fields.insert("ok".into(), reason.is_none().into());
        if let Some(reason) = reason {
            fields.insert("reason".into(), reason.into());
        }
        if let Value::Object(own) = view.json() {
            fields.extend(own);
        }
        let caveats = view.unsure();
        if caveats.is_empty() {
            // An answer with no caveats has no `unsure` field, even if its view supplied an empty
            // one.
            fields.shift_remove("unsure");
        } else {
            fields.insert("unsure".into(), unsure::json(&caveats));
        }
        if caveats.assumptions().next().is_some() {
            fields.insert("assumes".into(), unsure::assumptions_json(&caveats));
        }
        let notes: Vec<_> = view
            .notes()
            .entries()
            .map(|(name, note)| json!({"name": name, "note": note}))
            .collect();
        if !notes.is_empty() {
            fields.insert("notes".into(), notes.into());
        }
        Self { fields, rows: view.rows().map(|rows| RowStream(RefCell::new(Some(rows)))) }
    }
}

/// Serialises rows one by one, so that they are never all in memory. It can be serialised once.
struct RowStream<'a>(RefCell<Option<Rows<'a>>>);

impl Serialize for RowStream<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flat_map(Rows::objects))
    }
}

/// The object for a request that could not be completed, such as a save to a full disk.
pub fn failure(text: &str, error: &dyn std::fmt::Display) -> Value {
    json!({"command": text, "ok": false, "reason": "invalid", "message": error.to_string()})
}
