//! Reads YAML as kubectl does, into JSON values.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{
    DuplicateKeyPolicy, ExternalMessageSource, MergeKeyPolicy, NonFiniteFloatPolicy, Options,
};

use crate::sources::kubernetes::error::{MAX_DEPTH, SyntaxError};

/// Aliases may add this many values to a text, and this many bytes.
const VALUES_FROM_ALIASES: usize = 1_000_000;
const BYTES_FROM_ALIASES: usize = 64 << 20;

/// A value in which merge keys have been applied as kubectl applies them. In the YAML standard a
/// map's own keys always win. For kubectl, `<<` also replaces the keys that stand before it.
struct Merged(Value);

impl<'de> Deserialize<'de> for Merged {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MergingVisitor).map(Self)
    }
}

/// Copies the fields of a map, or of a list of maps, in which the first map wins. Returns false for
/// any other value.
fn merge(fields: &mut Map<String, Value>, source: Value) -> bool {
    match source {
        Value::Object(more) => {
            fields.extend(more);
            true
        }
        Value::Array(sources) => sources.into_iter().rev().all(|source| merge(fields, source)),
        _ => false,
    }
}

struct MergingVisitor;

impl<'de> Visitor<'de> for MergingVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E: Error>(self, value: i128) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u128<E: Error>(self, value: u128) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        while let Some(Merged(value)) = items.next_element()? {
            values.push(value);
        }
        Ok(Value::Array(values))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Merged(value))) = map.next_entry::<String, _>()? {
            if key != "<<" {
                fields.insert(key, value);
            } else if !merge(&mut fields, value) {
                return Err(A::Error::custom("`<<` needs a map or a list of maps"));
            }
        }
        Ok(Value::Object(fields))
    }
}

fn options(text_bytes: usize) -> Options {
    let mut options = Options::default();
    // An error must not quote the lines around it, which may belong to a Secret.
    options.with_snippet = false;
    // `MergingVisitor` deals with repeated keys and merge keys.
    options.duplicate_keys = DuplicateKeyPolicy::PassThrough;
    options.merge_keys = MergeKeyPolicy::AsOrdinary;
    options.legacy_octal_numbers = true;
    options.ignore_binary_tag_for_string = true;
    // For kubectl, a checksum such as 1234e567 is text, since no number is that large.
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;

    // The library's other limits would refuse valid files. Its limits on values and bytes count
    // what aliases expand to, so those two are enough to bound the time and the memory.
    let max_values = text_bytes + VALUES_FROM_ALIASES;
    let max_bytes = text_bytes + BYTES_FROM_ALIASES;
    options.alias_limits.max_total_replayed_events = usize::MAX;
    options.alias_limits.max_replay_stack_depth = MAX_DEPTH;
    if let Some(budget) = &mut options.budget {
        budget.max_depth = MAX_DEPTH;
        budget.max_nodes = max_values;
        budget.max_total_scalar_bytes = max_bytes;
        // A map or list is two events, one for its start and one for its end.
        budget.max_recorded_anchor_events = 2 * max_values;
        budget.max_recorded_anchor_bytes = max_bytes;
        budget.max_events = usize::MAX;
        budget.max_documents = usize::MAX;
        budget.max_aliases = usize::MAX;
        budget.max_anchors = usize::MAX;
        budget.max_merge_keys = usize::MAX;
        budget.enforce_alias_anchor_ratio = false;
        budget.max_reader_input_bytes = None;
    }
    options
}

fn syntax_error(error: serde_saphyr::Error) -> SyntaxError {
    use serde_saphyr::Error;
    match error.original_error() {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. }
        | Error::AliasReplayStackDepthExceeded { .. } => SyntaxError::TooDeep,
        Error::ExternalMessage { source, .. }
            if let ExternalMessageSource::Parser(cause) = &**source
                && matches!(cause.kind(), ErrorKind::RecursionLimitExceeded) =>
        {
            SyntaxError::TooDeep
        }
        Error::Budget { breach: BudgetBreach::SequenceUnbalanced, .. } => {
            SyntaxError::NotYaml("a map or list is not closed".into())
        }
        Error::Budget { .. } => SyntaxError::AliasesTooLarge,
        Error::RecursiveReferencesRequireWeakTypes { .. } => {
            SyntaxError::NotYaml("an anchor holds an alias of itself".into())
        }
        _ => SyntaxError::NotYaml(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)),
    }
}

/// Parses each document of a text.
pub fn documents(text: &str) -> Result<Vec<Value>, SyntaxError> {
    let documents: Vec<Merged> =
        serde_saphyr::from_multiple_with_options(text, options(text.len()))
            .map_err(syntax_error)?;
    Ok(documents.into_iter().map(|Merged(value)| value).collect())
}
