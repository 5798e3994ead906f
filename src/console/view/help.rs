//! Help: the keys as they are bound, the marks, the commands and the glossary.

use crate::console::keymap::{Action, BINDINGS, Keymap};
use crate::language::grammar::verbs;
use crate::report::glossary::GLOSSARY;
use crate::report::page::{Page, Table, Tone};

const MARKS: &[(&str, &str)] = &[
    ("▆ ▃ ▁", "in a bar: replicas, tasks, reserved"),
    ("█ ▲", "held by the selected domain or job; 90% full or more"),
    ("■ ▪ ·", "a slot that a job holds, in its colour; a free slot"),
    ("▒ ░ !", "would land, would be freed, past capacity"),
    ("★ ● ·", "leader, follower, no replica"),
    ("☆ ○ ×", "would lead, would follow, would leave"),
    ("⊘ ✗ !", "a node that is cordoned, down, overcommitted"),
    ("▸ ◆ •", "selected, marked, just changed"),
];

pub fn help(keymap: &Keymap) -> Page {
    let keys = BINDINGS.iter().map(|binding| {
        [keymap.keys(binding.action).collect::<Vec<_>>().join(" "), binding.help.into()]
    });
    let pairs = |table: &[(&str, &str)]| {
        Vec::from_iter(table.iter().map(|&(left, right)| [left, right].map(String::from)))
    };
    let sections = [
        ("Keys", keys.collect()),
        ("Marks", pairs(MARKS)),
        (
            "Commands, on the : line",
            verbs().map(|verb| [verb.usage.into(), verb.summary.into()]).collect(),
        ),
        ("Glossary", pairs(GLOSSARY)),
    ];
    let mut page = Page::default();
    page.say(
        Tone::Muted,
        format!("Keys, marks, commands, and at the end ({}) a glossary.", keymap.key(Action::Last)),
    );
    for (title, rows) in sections {
        let mut table = Table::without_headings(2).indented();
        rows.into_iter().for_each(|row| table.row(Tone::Plain, row.into()));
        page.heading(title);
        page.table(table);
    }
    page
}
