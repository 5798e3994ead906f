//! Recognises the rows of a sheet that are not nodes: titles, totals, remarks and comments.

use crate::sources::inventory::cells::has_digit;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::nodes::NodeRow;
use crate::sources::inventory::table::Row;

pub const TOTAL: &str = "a total, so skipped";
pub const NO_COUNT: &str = "a count of 0, so skipped";
pub const COMMENT: &str = "a comment, since it begins with #, so skipped";

const TOTAL_WORDS: [&str; 12] = [
    "total",
    "totals",
    "sum",
    "subtotal",
    "average",
    "gesamt",
    "summe",
    "gesamtergebnis",
    "totale",
    "totaal",
    "somme",
    "suma",
];

fn is_total_word(word: &str) -> bool {
    TOTAL_WORDS.contains(&word.to_lowercase().trim_matches(|c: char| !c.is_alphanumeric()))
}

/// True of `Total`, `Grand total:`, `East Total` and `Total (12 nodes)`, but not of the host
/// `total-01`.
fn has_total_word(cell: &str) -> bool {
    cell.split_whitespace().any(is_total_word)
}

fn is_labelled_total(name: &str, cells: &[String]) -> bool {
    if cells
        .first()
        .is_some_and(|first| is_total_word(first.to_lowercase().trim_start_matches("grand ")))
    {
        return true;
    }
    if name.is_empty() {
        return cells.iter().any(|cell| has_total_word(cell));
    }
    name == "*" || name.eq_ignore_ascii_case("all") || has_total_word(name)
}

/// A first cell such as `#101` is a number, and does not begin a comment. If the first column is
/// one that allot does not read, it may hold anything, so the row is a comment only if it is no
/// valid node.
fn is_surely_comment(header: &Header, cells: &[String]) -> bool {
    let Some(rest) = cells.first().and_then(|first| first.strip_prefix('#')) else { return false };
    let reads_first_column = header.columns.iter().any(|column| column.index == 0);
    reads_first_column && !rest.starts_with(|c: char| c.is_ascii_digit())
}

/// The reason for skipping a row whose place or words show that it is not a node.
pub fn skip_reason(header: &Header, Row { line, cells }: &Row) -> Option<&'static str> {
    let name = header.cell(cells, "name");
    let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
    // One word alone may be a node whose row is cut off, so only a phrase counts as a remark, or
    // marks such as the end of a pasted code block.
    let is_remark =
        matches!(filled[..], [only] if only.contains(' ') || !only.contains(char::is_alphanumeric));
    if *line < header.line {
        Some("above the header, so skipped")
    } else if *cells == header.cells {
        Some("the header again, so skipped")
    } else if is_labelled_total(name, cells) {
        Some(TOTAL)
    } else if is_surely_comment(header, cells) {
        Some(COMMENT)
    } else if name.is_empty() && !cells.iter().any(|cell| has_digit(cell)) {
        Some("no name and no figures, so skipped")
    } else if is_remark {
        Some("a remark, so skipped")
    } else {
        None
    }
}

/// A row whose cores and memory are the sums of all the other rows', by its index.
pub enum SumRow {
    Total(usize),
    /// The row may also be one large node that happens to equal the others.
    MaybeTotal(usize),
}

/// The total cores and memory of `nodes` nodes with the row's size.
fn cores_and_memory(row: &NodeRow<'_>, nodes: u64) -> (u128, u128) {
    let times_nodes = |figure: Option<u64>| u128::from(figure.unwrap_or(0)) * u128::from(nodes);
    (times_nodes(row.values.options.cores), times_nodes(row.values.options.memory))
}

/// One large node can equal a few small ones. So the fewer the other rows, the more a row's name
/// must differ from theirs for it to be a total.
fn as_sum_row(rows: &[NodeRow<'_>], index: usize) -> Option<SumRow> {
    let others = || rows[..index].iter().chain(&rows[index + 1..]);
    let sums = others()
        .map(|row| cores_and_memory(row, row.values.count.unwrap_or(1)))
        .fold((0, 0), |(all_cores, all_memory), (cores, memory)| {
            (all_cores + cores, all_memory + memory)
        });
    if sums != cores_and_memory(&rows[index], 1) {
        return None;
    }
    let name = rows[index].name.to_lowercase();
    let is_only_phrase = name.contains(' ') && others().all(|row| !row.name.contains(' '));
    let is_only_unnumbered = !has_digit(&name) && others().all(|row| has_digit(row.name));
    let stands_out = is_only_phrase || is_only_unnumbered;
    let names_whole_cluster = name.contains("cluster") || name.starts_with("all ");
    match others().count() {
        1.. if name.is_empty() => Some(SumRow::Total(index)),
        2 if stands_out && names_whole_cluster => Some(SumRow::Total(index)),
        2 if stands_out || !has_digit(&name) => Some(SumRow::MaybeTotal(index)),
        3.. if stands_out => Some(SumRow::Total(index)),
        3.. => Some(SumRow::MaybeTotal(index)),
        _ => None,
    }
}

/// Looks for a total that has no word such as `Total`, in the last row and then in the first.
pub fn find_sum_row(rows: &[NodeRow<'_>]) -> Option<SumRow> {
    let last = rows.len().checked_sub(1)?;
    as_sum_row(rows, last).or_else(|| as_sum_row(rows, 0))
}
