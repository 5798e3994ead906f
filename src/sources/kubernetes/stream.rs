//! Parses Kubernetes objects from JSON or YAML, and passes them to a callback one at a time. The
//! text may hold lists or single objects. A JSON stream is never in memory whole.
//!
//! Every object is deserialized from a JSON string, even if it came as YAML, so that the code for
//! the types in `api.rs` is compiled only once.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::engine::CancelToken;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::sources::input::MAX_BYTES;
use crate::sources::kubernetes::api::{Header, Item};
use crate::sources::kubernetes::error::{FieldError, SyntaxError};
use crate::sources::kubernetes::kinds::Kind;

/// DOS tools end a file with Ctrl-Z.
const END_OF_FILE_MARK: u8 = 0x1a;

/// One thing that the parser has found.
pub enum Parsed {
    Object(Kind, Box<Item>),
    /// An object of a kind that allot reads, whose fields have the wrong types.
    Invalid(Kind, Header, FieldError),
    /// An object of any other kind, with its fields if they could be read.
    OtherKind(Option<Box<Item>>),
    /// The end of a list. The header has the list's `kind` and its `continue` token.
    EndOfList(Header),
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

/// Parses one object. In a list that comes straight from the API server, the items do not state
/// their kind, so it is taken from `list_kind`, such as `PodList`.
fn parse_object(json: &str, list_kind: &str) -> Parsed {
    let kind_of = |api_version: &str, kind: &str| {
        let kind = if kind.is_empty() { list_kind.trim_end_matches("List") } else { kind };
        Kind::of(api_version, kind)
    };
    match serde_json::from_str::<Box<Item>>(json) {
        Ok(item) => match kind_of(&item.api_version, &item.kind).or_else(|| guess_kind(&item)) {
            Some(kind) => Parsed::Object(kind, item),
            None => Parsed::OtherKind(Some(item)),
        },
        Err(error) => {
            let header: Header = serde_json::from_str(json).unwrap_or_default();
            match kind_of(&header.api_version, &header.kind) {
                Some(kind) => Parsed::Invalid(kind, header, FieldError::wrong_type(&error)),
                None => Parsed::OtherKind(None),
            }
        }
    }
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
        let parsed = if is_list {
            let header = serde_json::from_str(&json);
            Parsed::EndOfList(
                header.map_err(|error| A::Error::custom(FieldError::wrong_type(&error)))?,
            )
        } else {
            parse_object(&json, "")
        };
        (self.handle)(parsed);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            (self.handle)(parse_object(item.get(), self.list_kind));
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

/// Parses JSON documents that follow one another.
fn parse_json(text: &mut TextReader<'_>, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    while let Some(byte) = peek(text)? {
        match byte {
            b'=' => skip_container_log(text)?,
            // YAML's separators and comments may stand between JSON documents.
            b'-' | b'#' => {
                text.skip_until(b'\n')?;
            }
            _ => {
                let visitor = DocumentVisitor { handle: &mut *handle, list_kind: "" };
                visitor.deserialize(&mut serde_json::Deserializer::from_reader(&mut *text))?;
            }
        }
    }
    Ok(())
}

fn yaml_options(text_bytes: usize) -> serde_saphyr::Options {
    let mut options = serde_saphyr::Options::default();
    // An error must not quote the lines around it, which may belong to a Secret.
    options.with_snippet = false;
    // These two make it read YAML as kubectl does.
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    options.legacy_octal_numbers = true;
    // The default limits would refuse a large dump. These still stop aliases that expand without
    // end.
    if let Some(budget) = &mut options.budget {
        budget.max_events = usize::MAX;
        budget.max_documents = usize::MAX;
        budget.max_nodes = text_bytes + (1 << 20);
        budget.max_total_scalar_bytes = text_bytes + (64 << 20);
        budget.max_reader_input_bytes = None;
    }
    options
}

fn parse_yaml(text: &str, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let yaml = text.trim_end_matches(char::from(END_OF_FILE_MARK));
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(yaml, yaml_options(text.len()))
            .map_err(|error| SyntaxError::NotYaml(error.into()))?;
    if !documents.is_empty() && documents.iter().all(Value::is_string) {
        return Err(SyntaxError::PlainText);
    }
    for document in documents.iter().filter(|document| !document.is_string()) {
        parse_document(&document.to_string(), handle)?;
    }
    Ok(())
}

/// Parses JSON or YAML that is already UTF-8.
pub fn parse_text(text: &mut dyn Read, handle: &mut Handler<'_>) -> Result<(), SyntaxError> {
    let mut text: TextReader<'_> = BufReader::with_capacity(1 << 16, text);
    match text.fill_buf()?.trim_ascii_start().first() {
        Some(b'{' | b'[') => parse_json(&mut text, handle),
        Some(_) => parse_yaml(&io::read_to_string(text)?, handle),
        None => Err(SyntaxError::Empty),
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
