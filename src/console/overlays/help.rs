//! The help page: the keys as they are bound, the glyphs, the commands and the glossary.

use crate::console::basics::keymap::{Action, BINDINGS, Keymap};
use crate::language::grammar::verbs;
use crate::report::glossary::GLOSSARY;
use crate::report::page::{Page, Table, Tone};

const GLYPHS: &[(&str, &str)] = &[
    ("▆ ▃ ▁", "in a bar: replicas, tasks, reserved"),
    ("█ ▲", "held by the selected domain or job; 90% full or more"),
    ("■ ▪ ·", "a slot that a job holds, in its colour; a free slot"),
    ("▒ ░ !", "would land, would be freed, past capacity"),
    ("★ ● ·", "leader, follower, no replica"),
    ("☆ ○ ×", "would lead, would follow, would leave"),
    ("⊘ ✗ !", "a node that is cordoned, down, overcommitted"),
    ("▸ ◆ •", "selected, marked, just changed"),
];

/// Adds a heading, and under it a table of terms and their meanings.
fn add_section(page: &mut Page, heading: &str, entries: &[(&str, &str)]) {
    let mut table = Table::without_headings(2).indented();
    for &(term, meaning) in entries {
        table.row(Tone::Plain, vec![term.into(), meaning.into()]);
    }
    page.heading(heading);
    page.table(table);
}

pub fn help_page(keymap: &Keymap) -> Page {
    let key_names: Vec<_> = BINDINGS
        .iter()
        .map(|binding| keymap.keys(binding.action).collect::<Vec<_>>().join(" "))
        .collect();
    let keys: Vec<_> = key_names
        .iter()
        .zip(BINDINGS)
        .map(|(names, binding)| (names.as_str(), binding.help))
        .collect();
    let commands: Vec<_> = verbs().map(|verb| (verb.usage, verb.summary)).collect();

    let mut page = Page::default();
    let last = keymap.primary_key_name(Action::Last);
    page.add_line(
        Tone::Muted,
        format!("Keys, marks, commands, and at the end ({last}) a glossary."),
    );
    add_section(&mut page, "Keys", &keys);
    add_section(&mut page, "Marks", GLYPHS);
    add_section(&mut page, "Commands, on the : line", &commands);
    add_section(&mut page, "Glossary", GLOSSARY);
    page
}
