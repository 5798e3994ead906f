//! Parses Kubernetes objects from JSON or YAML, and passes them to a callback one at a time. The
//! text may hold lists or single objects. A JSON stream is never in memory whole.
//!
//! Every object is deserialized from a JSON string, even if it came as YAML, so that the code for
//! the types in `api.rs` is compiled only once.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::engine::CancelToken;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::sources::input::MAX_BYTES;
use crate::sources::kubernetes::api::{Header, Identity, Item};
use crate::sources::kubernetes::error::{FieldError, SyntaxError};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::yaml;

/// DOS tools end a file with Ctrl-Z.
const END_OF_FILE_MARK: u8 = 0x1a;

/// This much of a text is read before deciding whether it is JSON.
const BUFFER_BYTES: usize = 1 << 16;

/// One thing that the parser has found.
pub enum Parsed {
    Object(Kind, Box<Item>),
    /// An object of a kind that allot reads, whose fields have the wrong types.
    Invalid(Kind, Header, FieldError),
    OtherKind(Box<OtherObject>),
    /// The end of a list. The header has the list's `kind` and its `continue` token.
    EndOfList(Header),
}

/// An object of a kind that allot does not read.
pub struct OtherObject {
    pub header: Header,
    pub fields: Value,
    /// The object as allot reads the kinds that it knows, if its fields have the same types.
    pub item: Option<Box<Item>>,
}

type Handler<'a> = dyn FnMut(Parsed) + 'a;
type TextReader<'a> = BufReader<&'a mut dyn Read>;

/// A reader that reports progress, and fails when it is cancelled or has read too much.
struct ProgressReader<'a> {
    inner: &'a mut dyn Read,
    bytes_read: u64,
    size: u64,
    cancel: &'a CancelToken,
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.bytes_read += count as u64;
        self.cancel.report_progress(self.bytes_read, self.size);
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        if self.bytes_read > MAX_BYTES {
            return Err(too_large(MAX_BYTES));
        }
        Ok(count)
    }
}

/// Makes the changes that `kubectl apply` makes before it sends an object: a null counts as absent,
/// and a number such as `2.0` or `1e3` as a whole one.
fn normalise(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(normalise);
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(normalise);
        }
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(|n| n.to_string().parse::<i64>().ok()) {
                *value = whole.into();
            }
        }
        _ => {}
    }
}

/// The fields that identify an object, even if they have the wrong types.
fn header_of(fields: &Value) -> Header {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    };
    let metadata = &fields["metadata"];
    Header {
        api_version: text(&fields["apiVersion"]),
        kind: text(&fields["kind"]),
        metadata: Identity {
            name: text(&metadata["name"]),
            namespace: text(&metadata["namespace"]),
            ..Identity::default()
        },
    }
}

/// Parses one object. In a list that comes straight from the API server, the items do not state
/// their kind, so it is taken from `list_kind`, such as `PodList`.
pub fn parse_object(
    json: &str,
    list_kind: &str,
    handle: &mut Handler<'_>,
) -> serde_json::Result<()> {
    let kind_of = |api_version: &str, kind: &str| {
        let kind = if kind.is_empty() { list_kind.trim_end_matches("List") } else { kind };
        Kind::of(api_version, kind)
    };
    // Nearly every object of a large dump is read here, with no tree of values in between.
    if let Ok(item) = serde_json::from_str::<Box<Item>>(json)
        && let Some(kind) = kind_of(&item.api_version, &item.kind).or_else(|| guess_kind(&item))
    {
        handle(Parsed::Object(kind, item));
        return Ok(());
    }

    let mut fields: Value = serde_json::from_str(json)?;
    normalise(&mut fields);
    let header = header_of(&fields);
    let json = fields.to_string();
    if header.kind.ends_with("List") && fields["items"].is_array() {
        let visitor = DocumentVisitor { handle, list_kind: "" };
        return visitor.deserialize(&mut serde_json::Deserializer::from_str(&json));
    }
    let item = serde_json::from_str::<Box<Item>>(&json);
    let kind =
        kind_of(&header.api_version, &header.kind).or_else(|| guess_kind(item.as_ref().ok()?));
    handle(match (kind, item) {
        (Some(kind), Ok(item)) => Parsed::Object(kind, item),
        (Some(kind), Err(error)) => Parsed::Invalid(kind, header, FieldError::wrong_type(&error)),
        (None, item) => Parsed::OtherKind(OtherObject { header, fields, item: item.ok() }.into()),
    });
    Ok(())
}

/// A list may state its kind only after its items. Pods and nodes are then known by their fields.
fn guess_kind(item: &Item) -> Option<Kind> {
    if !item.kind.is_empty() {
        None
    } else if !item.spec.containers.is_empty() {
        Some(Kind::Pod)
    } else if !item.status.allocatable.is_empty() {
        Some(Kind::Node)
    } else {
        None
    }
}

/// Visits a JSON document, which is an object, a list object, or the array of a list's `items`.
struct DocumentVisitor<'a, 'h> {
    handle: &'a mut Handler<'h>,
    list_kind: &'a str,
}

impl<'de> DeserializeSeed<'de> for DocumentVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for DocumentVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a Kubernetes object, or a list of them")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut fields = serde_json::Map::new();
        let mut is_list = false;
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                is_list = true;
                let list_kind = fields.get("kind").and_then(Value::as_str).unwrap_or("");
                map.next_value_seed(DocumentVisitor { handle: self.handle, list_kind })?;
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        let json = Value::Object(fields).to_string();
        if !is_list {
            return parse_object(&json, "", self.handle).map_err(A::Error::custom);
        }
        let header = serde_json::from_str(&json)
            .map_err(|error| A::Error::custom(FieldError::wrong_type(&error)))?;
        (self.handle)(Parsed::EndOfList(header));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            parse_object(item.get(), self.list_kind, self.handle).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

/// Parses one JSON document that is in memory, which is quicker than parsing a stream.
pub fn parse_document(json: &str, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let visitor = DocumentVisitor { handle, list_kind: "" };
    Ok(visitor.deserialize(&mut serde_json::Deserializer::from_str(json))?)
}

/// Skips white space, and returns the next byte without consuming it.
fn peek(text: &mut TextReader<'_>) -> io::Result<Option<u8>> {
    loop {
        match text.fill_buf()?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() || byte == END_OF_FILE_MARK => text.consume(1),
            next => return Ok(next),
        }
    }
}

/// `kubectl cluster-info dump` prints the logs of containers between its documents.
fn skip_container_log(text: &mut TextReader<'_>) -> io::Result<()> {
    const END: &[u8] = b"==== END logs";
    for line in text.split(b'\n') {
        if line?.windows(END.len()).any(|part| part == END) {
            break;
        }
    }
    Ok(())
}

/// Whether a text begins as JSON, as far as its `start` shows. YAML may begin with a brace too.
fn begins_as_json(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    let first_value = || IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(start));
    matches!(start.first(), Some(b'{' | b'['))
        && !first_value().is_err_and(|error| error.is_syntax())
}

/// Parses JSON documents that follow one another. After a `---`, the rest may be YAML.
fn parse_json(text: &mut TextReader<'_>, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let mut follows_separator = false;
    while let Some(byte) = peek(text)? {
        match byte {
            b'=' => skip_container_log(text)?,
            // YAML's separators and comments may stand between JSON documents.
            b'-' | b'#' => {
                follows_separator |= byte == b'-';
                text.skip_until(b'\n')?;
            }
            _ if follows_separator && !begins_as_json(text.fill_buf()?) => {
                return parse_yaml(&io::read_to_string(text)?, handle);
            }
            _ => {
                follows_separator = false;
                let visitor = DocumentVisitor { handle: &mut *handle, list_kind: "" };
                visitor.deserialize(&mut serde_json::Deserializer::from_reader(&mut *text))?;
            }
        }
    }
    Ok(())
}

fn parse_yaml(text: &str, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let documents = yaml::documents(text.trim_end_matches(char::from(END_OF_FILE_MARK)))?;
    if !documents.is_empty() && documents.iter().all(Value::is_string) {
        return Err(SyntaxError::PlainText);
    }
    for mut document in documents.into_iter().filter(|document| !document.is_string()) {
        normalise(&mut document);
        parse_document(&document.to_string(), handle)?;
    }
    Ok(())
}

/// Parses JSON or YAML that is already UTF-8.
pub fn parse_text(text: &mut dyn Read, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let mut start = Vec::new();
    (&mut *text).take(BUFFER_BYTES as u64).read_to_end(&mut start)?;
    let mut whole = start.as_slice().chain(text);
    let mut text: TextReader<'_> = BufReader::with_capacity(BUFFER_BYTES, &mut whole);
    if start.len() < BUFFER_BYTES && start.trim_ascii().is_empty() {
        Err(SyntaxError::Empty)
    } else if begins_as_json(&start) {
        parse_json(&mut text, handle)
    } else {
        parse_yaml(&io::read_to_string(text)?, handle)
    }
}

/// Parses JSON or YAML in any encoding. `size` is the number of bytes to come, by which progress is
/// reported, or 0 if that is not known.
pub fn parse_stream(
    bytes: &mut dyn Read,
    size: u64,
    cancel: &CancelToken,
    handle: &mut Handler<'_>,
) -> Result<(), SyntaxError> {
    let mut bytes = ProgressReader { inner: bytes, bytes_read: 0, size, cancel };
    let mut start = Vec::new();
    bytes.by_ref().take(decode::SAMPLE_BYTES as u64).read_to_end(&mut start)?;
    parse_text(&mut decode::reader(&start, &mut bytes), handle)
}
