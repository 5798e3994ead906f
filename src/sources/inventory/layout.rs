//! Reads what calamine does not tell of a sheet: the rows that are hidden or filtered out, and the
//! merged cells of an `.ods` workbook. Rows are counted from 1. A damaged file gives `None`.

use std::io::{BufReader, Cursor, Read};
use std::ops::Range;

use calamine::Dimensions;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

/// The kinds of record in an `.xls` workbook, by their numbers in the specification MS-XLS.
const SHEET_RECORD: u16 = 0x0085;
const ROW_RECORD: u16 = 0x0208;
const END_RECORD: u16 = 0x000a;
/// The bit in byte 12 of a row's record that hides the row.
const HIDDEN_BIT: u8 = 0x20;

/// Calls `visit` with the name and the start of each element in one XML file of a zip archive.
fn visit_elements(
    archive: &[u8],
    path: &str,
    visit: &mut dyn FnMut(&str, &BytesStart<'_>),
) -> Option<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).ok()?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name(path).ok()?));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(element) | Event::Empty(element) => {
                visit(element.local_name().as_ref(), &element);
            }
            Event::Eof => return Some(()),
            _ => {}
        }
        buffer.clear();
    }
}

/// The value of an attribute, whatever prefix its name has.
fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = element.attributes().flatten();
    let found = attributes.find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

fn number(element: &BytesStart<'_>, name: &str) -> Option<u32> {
    attribute(element, name)?.parse().ok()
}

/// The path of a sheet's XML file within an `.xlsx` workbook.
fn xlsx_path(bytes: &[u8], sheet: &str) -> Option<String> {
    let mut id = None;
    visit_elements(bytes, "xl/workbook.xml", &mut |name, element| {
        if name == "sheet" && attribute(element, "name").as_deref() == Some(sheet) {
            id = attribute(element, "id");
        }
    })?;
    let mut target = None;
    visit_elements(bytes, "xl/_rels/workbook.xml.rels", &mut |name, element| {
        if name == "Relationship" && attribute(element, "Id") == id {
            target = attribute(element, "Target");
        }
    })?;
    let target = target?;
    Some(target.strip_prefix('/').map_or(format!("xl/{target}"), str::to_owned))
}

pub fn hidden_in_xlsx(bytes: &[u8], sheet: &str) -> Option<Vec<Range<u64>>> {
    let mut hidden = Vec::new();
    let mut line = 0;
    visit_elements(bytes, &xlsx_path(bytes, sheet)?, &mut |name, element| {
        if name == "row" {
            line = number(element, "r").map_or(line + 1, u64::from);
            if matches!(attribute(element, "hidden").as_deref(), Some("1" | "true")) {
                hidden.push(line..line + 1);
            }
        }
    })?;
    Some(hidden)
}

#[derive(Default)]
pub struct OdsLayout {
    pub hidden_lines: Vec<Range<u64>>,
    /// The cells that are merged down over several rows.
    pub merged: Vec<Dimensions>,
}

pub fn of_ods(bytes: &[u8], sheet: &str) -> Option<OdsLayout> {
    let mut layout = OdsLayout::default();
    let mut is_in_sheet = false;
    // The indexes of the row that is being read, of the row after it, and of the next cell.
    let (mut row, mut next_row, mut column) = (0u32, 0u32, 0u32);
    visit_elements(bytes, "content.xml", &mut |name, element| {
        let count = |name| number(element, name).unwrap_or(1);
        match name {
            "table" => is_in_sheet = attribute(element, "name").as_deref() == Some(sheet),
            "table-row" if is_in_sheet => {
                row = next_row;
                next_row = row.saturating_add(count("number-rows-repeated"));
                column = 0;
                if attribute(element, "visibility").is_some_and(|value| value != "visible") {
                    layout.hidden_lines.push(u64::from(row) + 1..u64::from(next_row) + 1);
                }
            }
            "table-cell" | "covered-table-cell" if is_in_sheet => {
                if let spanned @ 2.. = count("number-rows-spanned") {
                    let end = (row.saturating_add(spanned - 1), column);
                    layout.merged.push(Dimensions { start: (row, column), end });
                }
                column = column.saturating_add(count("number-columns-repeated"));
            }
            _ => {}
        }
    })?;
    Some(layout)
}

/// The kind and the data of each record in an `.xls` stream, up to the first record that ends a part.
fn xls_records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (kind, rest) = stream.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (data, rest) = rest.split_at_checked(u16::from_le_bytes(*length).into())?;
        stream = rest;
        Some((u16::from_le_bytes(*kind), data))
    })
    .take_while(|&(kind, _)| kind != END_RECORD)
}

/// `sheet_index` is the sheet's position among all of the workbook's sheets.
pub fn hidden_in_xls(bytes: &[u8], sheet_index: usize) -> Option<Vec<Range<u64>>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).ok()?;
    let name = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name))?;
    let mut stream = Vec::new();
    file.open_stream(name).ok()?.read_to_end(&mut stream).ok()?;
    let (_, sheet) =
        xls_records(&stream).filter(|&(kind, _)| kind == SHEET_RECORD).nth(sheet_index)?;
    let sheet_start = u32::from_le_bytes(*sheet.first_chunk()?) as usize;
    let mut hidden = Vec::new();
    for (kind, data) in xls_records(stream.get(sheet_start..)?) {
        if kind == ROW_RECORD && data.get(12)? & HIDDEN_BIT != 0 {
            let line = u64::from(u16::from_le_bytes(*data.first_chunk()?)) + 1;
            hidden.push(line..line + 1);
        }
    }
    Some(hidden)
}
