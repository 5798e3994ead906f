//! Hands over the objects of a text one at a time: JSON or YAML, lists or single objects. JSON is
//! never in memory whole.

use std::io::{BufRead, BufReader, Read};
use std::{fmt, io};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::error::Category;
use serde_json::value::RawValue;

use crate::engine::CancelToken;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::language::text::printable;
use crate::sources::MOST_BYTES;
use crate::sources::kubernetes::api::{Header, Item};
use crate::sources::kubernetes::kinds::Kind;

pub enum Found {
    Object(Kind, Box<Item>),
    /// Of a kind that is read, with the cause.
    Unreadable(Kind, Header, String),
    Other(Option<Box<Item>>),
    /// The end of a list, with its `kind` and `continue`.
    List(Header),
}

struct Metered<'w, R> {
    inner: R,
    done: u64,
    size: u64,
    cancel: &'w CancelToken,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.inner.read(buffer)?;
        self.done += bytes as u64;
        self.cancel.report_progress(self.done, self.size);
        match self.done {
            _ if self.cancel.is_cancelled() => Err(io::Error::other("cancelled")),
            done if done > MOST_BYTES => Err(too_large(MOST_BYTES)),
            _ => Ok(bytes),
        }
    }
}

fn cause(error: &dyn fmt::Display) -> String {
    printable(&error.to_string()).chars().take(300).collect()
}

/// The items of a list straight from the API server do not say their kind, which is the `list`'s.
fn identify(json: &str, list: &str) -> Found {
    let kind = |api_version: &str, kind: &str| {
        Kind::of(api_version, if kind.is_empty() { list.trim_end_matches("List") } else { kind })
    };
    match serde_json::from_str::<Box<Item>>(json) {
        Ok(item) => match kind(&item.api_version, &item.kind) {
            Some(kind) => Found::Object(kind, item),
            None if item.kind.is_empty() && !item.spec.containers.is_empty() => {
                Found::Object(Kind::Pod, item)
            }
            None if item.kind.is_empty() && !item.status.allocatable.is_empty() => {
                Found::Object(Kind::Node, item)
            }
            None => Found::Other(Some(item)),
        },
        Err(error) => {
            let header: Header = serde_json::from_str(json).unwrap_or_default();
            let cause = cause(&error).split(" at line ").next().unwrap_or("").to_owned();
            kind(&header.api_version, &header.kind)
                .map_or(Found::Other(None), |kind| Found::Unreadable(kind, header, cause))
        }
    }
}

/// Visits a document, and the array under its `items`.
struct Document<'a, F> {
    each: &'a mut F,
    list: &'a str,
}

impl<'de, F: FnMut(Found)> DeserializeSeed<'de> for Document<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: FnMut(Found)> Visitor<'de> for Document<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object, or a list of them")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (mut fields, mut is_list) = (serde_json::Map::new(), false);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                is_list = true;
                let list = fields.get("kind").and_then(Value::as_str).unwrap_or("");
                map.next_value_seed(Document { each: self.each, list })?;
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        let fields = Value::Object(fields);
        (self.each)(if is_list {
            Found::List(serde_json::from_value(fields).map_err(A::Error::custom)?)
        } else {
            identify(&fields.to_string(), "")
        });
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            (self.each)(identify(item.get(), self.list));
        }
        Ok(())
    }
}

fn explain(error: &serde_json::Error) -> String {
    match error.classify() {
        Category::Io => cause(error),
        Category::Eof => format!("it is cut off at line {}; save it again, whole", error.line()),
        Category::Syntax => format!("it is not JSON ({})", cause(error)),
        Category::Data => format!("it is not what kubectl prints: {}", cause(error)),
    }
}

/// One page from the API server.
pub fn page(json: &[u8], mut each: impl FnMut(Found)) -> Result<(), String> {
    let document = Document { each: &mut each, list: "" };
    document
        .deserialize(&mut serde_json::Deserializer::from_slice(json))
        .map_err(|error| explain(&error))
}

/// The first byte that is not a space, which stays to be read.
fn peek(text: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        match text.fill_buf()?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() || byte == 0x1a => text.consume(1),
            other => return Ok(other),
        }
    }
}

/// Documents follow one another, and in `cluster-info dump` containers' logs stand between them.
fn json(text: &mut impl BufRead, each: &mut impl FnMut(Found)) -> Result<(), String> {
    while let Some(byte) = peek(text).map_err(|error| cause(&error))? {
        if byte == b'=' {
            let is_end = |line: &[u8]| line.windows(13).any(|part| part == b"==== END logs");
            let end = text.split(b'\n').find(|line| line.as_deref().map_or(true, is_end));
            end.transpose().map_err(|error| cause(&error))?;
        } else if matches!(byte, b'-' | b'#') {
            // YAML's separators and comments.
            text.skip_until(b'\n').map_err(|error| cause(&error))?;
        } else {
            let document = Document { each: &mut *each, list: "" };
            document
                .deserialize(&mut serde_json::Deserializer::from_reader(&mut *text))
                .map_err(|error| explain(&error))?;
        }
    }
    Ok(())
}

fn yaml(text: &mut impl Read, each: &mut impl FnMut(Found)) -> Result<(), String> {
    let text = io::read_to_string(text).map_err(|error| cause(&error))?;
    let mut options = serde_saphyr::Options::default();
    // An error must not quote the lines around it, which may be a secret's. kubectl takes the last
    // of two equal keys.
    (options.with_snippet, options.duplicate_keys) =
        (false, serde_saphyr::DuplicateKeyPolicy::LastWins);
    options.legacy_octal_numbers = true;
    if let Some(budget) = &mut options.budget {
        (budget.max_events, budget.max_nodes, budget.max_documents) =
            (usize::MAX, text.len() + (1 << 20), usize::MAX);
        (budget.max_total_scalar_bytes, budget.max_reader_input_bytes) =
            (text.len() + (64 << 20), None);
    }
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text.trim_end_matches('\u{1a}'), options)
            .map_err(|error| format!("it is neither JSON nor YAML ({})", cause(&error)))?;
    if !documents.is_empty() && documents.iter().all(Value::is_string) {
        return Err("it is neither JSON nor YAML; ask kubectl for `-o json`".into());
    }
    documents
        .iter()
        .filter(|document| !document.is_string())
        .try_for_each(|document| page(document.to_string().as_bytes(), &mut *each))
}

/// `size` is the number of bytes to come, for progress; 0 if it is not known. PowerShell saves text
/// as UTF-16.
pub fn objects(
    reader: impl Read,
    size: u64,
    cancel: &CancelToken,
    mut each: impl FnMut(Found),
) -> Result<(), String> {
    let mut metered = Metered { inner: reader, done: 0, size, cancel };
    let mut head = Vec::new();
    let sample = decode::SAMPLE_BYTES as u64;
    metered.by_ref().take(sample).read_to_end(&mut head).map_err(|error| cause(&error))?;
    let mut text = BufReader::with_capacity(1 << 16, decode::reader(&head, &mut metered));
    let start = text.fill_buf().map_err(|error| cause(&error))?;
    match start.trim_ascii_start().first() {
        Some(b'{' | b'[') => json(&mut text, &mut each),
        Some(_) => yaml(&mut text, &mut each),
        None => Err("it is empty".into()),
    }
}
