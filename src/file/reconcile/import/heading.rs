//! The comment at the top of an import, which says what was imported and what is not modelled.

use crate::file::edit::heading;
use crate::file::reconcile::import::Version;

const SUMMARY: &str = "# Imported ";

/// The number of nodes that a file's heading says were imported.
pub(super) fn node_count(text: &str) -> Option<usize> {
    let summary = heading(text).lines().find_map(|line| line.strip_prefix(SUMMARY))?;
    summary.split_once(" node")?.0.replace(',', "").parse().ok()
}

/// Whether a line has the form of those that importers write, for a file that has no record.
fn looks_imported(line: &str) -> bool {
    let is_caveat = line.strip_prefix("#   ").is_some_and(|rest| {
        rest.starts_with("everywhere: ")
            || (rest.starts_with(|c: char| c.is_ascii_digit()) && rest.contains(": "))
    });
    is_caveat || line.starts_with(SUMMARY) || matches!(line, "#" | "# Not modelled:")
}

/// The text of `ours`, with the heading of the text `theirs` in place of the lines that the earlier
/// import wrote. The user's own lines stay.
pub fn with_new_heading(ours: &Version<'_>, theirs: &str) -> String {
    let mut new_heading = Some(heading(theirs));
    let mut top = String::new();
    let mut rest = ours.text;
    while let Some((line, below)) = rest.split_once('\n')
        && (line.trim().is_empty() || line.trim_start().starts_with('#'))
    {
        let is_imported = match ours.record {
            Some(record) => record.has_heading_line(line),
            None => looks_imported(line),
        };
        // The user may have an empty comment line of their own above the summary.
        if is_imported && (line != "#" || new_heading.is_none()) {
            top += new_heading.take().unwrap_or("");
        } else {
            top.extend([line, "\n"]);
        }
        rest = below;
    }
    match new_heading {
        Some(new_heading) => format!("{new_heading}\n{top}{rest}"),
        None => top + rest,
    }
}
