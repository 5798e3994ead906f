//! Hands over the items of a list one at a time, so that the document is never in memory.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::COMMAND;
use super::api::Item;
use crate::engine::Watch;
use crate::file::NOT_TEXT;
use crate::file::disk::too_large;
use crate::import::MOST_BYTES;
use crate::language::text::printable;

struct Metered<'w, R> {
    inner: R,
    done: u64,
    size: u64,
    watch: &'w Watch,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.inner.read(buffer)?;
        self.done += bytes as u64;
        self.watch.report(self.done, self.size);
        match self.done {
            _ if self.watch.cancelled() => Err(io::Error::other("cancelled")),
            done if done > MOST_BYTES => Err(too_large(MOST_BYTES)),
            _ => Ok(bytes),
        }
    }
}

/// Visits the list's object, and then the array under its `items`.
struct List<'f, F>(&'f mut F);

impl<'de, F: FnMut(Item) -> Result<(), String>> DeserializeSeed<'de> for List<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: FnMut(Item) -> Result<(), String>> Visitor<'de> for List<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of nodes and pods")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut has_items = false;
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                has_items = true;
                map.next_value_seed(List(self.0))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if has_items { Ok(()) } else { Err(A::Error::custom("it has no `items`")) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.0)(item).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

fn explain(error: &serde_json::Error) -> String {
    let cause: String = printable(&error.to_string()).chars().take(300).collect();
    match error.classify() {
        Category::Io => cause,
        Category::Eof if error.line() == 1 && error.column() == 0 => {
            format!("it is empty; save the output of `{COMMAND}`")
        }
        Category::Eof => format!("it is cut off at line {}; save the output of `{COMMAND}` again, whole", error.line()),
        Category::Syntax => format!("it is not JSON ({cause}); use the output of `{COMMAND}`"),
        Category::Data => format!("it is not what `{COMMAND}` prints: {cause}"),
    }
}

/// Several lists may follow one another. PowerShell saves them as UTF-16.
pub fn items(
    reader: impl Read,
    size: u64,
    watch: &Watch,
    mut each: impl FnMut(Item) -> Result<(), String>,
) -> Result<(), String> {
    let decoded =
        DecodeReaderBytesBuilder::new().strip_bom(true).build(Metered { inner: reader, done: 0, size, watch });
    let mut text = BufReader::with_capacity(1 << 16, decoded);
    if text.fill_buf().map_err(|error| error.to_string())?.contains(&0) {
        return Err(NOT_TEXT.into());
    }
    let mut json = serde_json::Deserializer::from_reader(text);

    loop {
        List(&mut each).deserialize(&mut json).map_err(|error| explain(&error))?;
        if json.end().is_ok() {
            return Ok(());
        }
    }
}
