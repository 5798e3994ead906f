//! Rows that are not nodes: titles, totals, remarks and comments.

use crate::sources::inventory::header::Header;
use crate::sources::inventory::node::Figures;

pub const TOTAL: &str = "a total, so skipped";
pub const COMMENT: &str = "a comment, since it begins with #, so skipped";
const LIKE_A_TOTAL: &str =
    "read as a node, but it equals the sum of all the others; take it out if it is a total";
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

/// `Total`, `Grand total:`, `East Total` and `Total (12 nodes)`, but not the host `total-01`.
fn speaks_of_a_total(cell: &str) -> bool {
    cell.split_whitespace().any(is_total_word)
}

/// What a row is and what became of it, if its words show that it is not a node.
pub fn by_words(header: &Header, line: u64, cells: &[String]) -> Option<&'static str> {
    let (name, first) = (header.cell(cells, "name"), cells.first().map_or("", String::as_str));
    let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
    // `#101` is a number. Under a column that means nothing here, the rest of the row has the last
    // word.
    let is_comment =
        first.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
            && header.columns.iter().any(|column| column.at == 0);
    let is_total = ["*", "all"].contains(&name.to_lowercase().as_str())
        || speaks_of_a_total(name)
        || is_total_word(first.to_lowercase().trim_start_matches("grand "))
        || (name.is_empty() && cells.iter().any(|cell| speaks_of_a_total(cell)));
    match filled[..] {
        _ if line < header.line => Some("above the header, so skipped"),
        _ if cells == header.cells => Some("the header again, so skipped"),
        _ if is_total => Some(TOTAL),
        _ if is_comment => Some(COMMENT),
        _ if name.is_empty()
            && !cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit())) =>
        {
            Some("no name and no figures, so skipped")
        }
        // One word alone may be a node whose row is cut off, so only a phrase counts as a remark.
        [only] if only.contains(' ') => Some("a remark, so skipped"),
        _ => None,
    }
}

/// The first or last row, if its cores and memory are the sums of the others'; and what to say of
/// it.
///
/// One large node can equal a few small ones, so it is a total only if its name is not like theirs
/// either.
pub fn by_sums(rows: &[(&str, &Figures)]) -> Option<(usize, &'static str)> {
    let holds = |(_, figures): &(&str, &Figures)| {
        [figures.options.cores, figures.options.memory]
            .map(|figure| u128::from(figure.unwrap_or(0)))
    };
    let is_numbered = |name: &str| name.contains(|c: char| c.is_ascii_digit());
    [rows.len().checked_sub(1)?, 0].into_iter().find_map(|at| {
        let others = || rows[..at].iter().chain(&rows[at + 1..]);
        let sum = |of: usize| {
            others().map(|row| holds(row)[of] * u128::from(row.1.count.unwrap_or(1))).sum::<u128>()
        };
        let name = rows[at].0;
        let is_phrase = name.contains(' ') && others().all(|(name, _)| !name.contains(' '));
        let is_odd =
            is_phrase || (!is_numbered(name) && others().all(|(name, _)| is_numbered(name)));
        match rows.len() - 1 {
            _ if [sum(0), sum(1)] != holds(&rows[at]) => None,
            1.. if name.is_empty() => Some((at, TOTAL)),
            2.. if is_odd
                && (name.to_lowercase().contains("cluster")
                    || name.to_lowercase().starts_with("all ")) =>
            {
                Some((at, TOTAL))
            }
            3.. if is_odd => Some((at, TOTAL)),
            2 if is_odd || !is_numbered(name) => Some((at, LIKE_A_TOTAL)),
            3.. => Some((at, LIKE_A_TOTAL)),
            _ => None,
        }
    })
}
