//! The help page: the keys as they are bound, the glyphs, the commands and the glossary.

use std::borrow::Cow;

use crate::console::basics::keymap::{Action, BINDINGS, Keymap};
use crate::engine::Cluster;
use crate::language::grammar::{Verb, verbs};
use crate::report::glossary;
use crate::report::page::{Page, Table, Tone};

const GLYPHS: &[(&str, &str)] = &[
    ("▆ ▃ ▁", "in a bar: replicas, tasks, reserved"),
    ("█ ▲", "held by the selected domain or job; 90% full or more"),
    ("┃", "measured use, inside or past the requests; on a share's bar, its planned quota"),
    ("■ ▪ ·", "a slot that a job holds, in its colour; a free slot"),
    ("▒ ░ !", "would land, would be freed, past capacity"),
    ("★ ● ·", "leader, follower, no replica"),
    ("☆ ○ ×", "would lead, would follow, would leave"),
    ("⊘ ✗ !", "a node that is cordoned, down, overcommitted"),
    ("▸ ◆ •", "selected, marked, just changed"),
    ("+ ~ −", "what-if, not real: added, altered or removed by your changes"),
    ("▓ →", "the what-if part of a bar; the real figure, then the what-if one"),
];

/// Adds a heading, and under it a table of terms and their meanings.
fn add_section(page: &mut Page, heading: &str, entries: Vec<(&str, Cow<'_, str>)>) {
    let mut table = Table::without_headings(2).indented();
    for (term, meaning) in entries {
        table.row(Tone::Plain, vec![term.into(), meaning.into()]);
    }
    page.heading(heading);
    page.table(table);
}

/// Whether lists of commands have `verb`, for this cluster's system.
pub fn is_offered(cluster: &Cluster, verb: &Verb) -> bool {
    verb.words().next().is_none_or(|word| cluster.presentation().offers(word))
}

pub fn help_page(cluster: &Cluster, keymap: &Keymap) -> Page {
    let terms = cluster.terms();
    let key_names: Vec<_> = BINDINGS
        .iter()
        .map(|binding| keymap.keys(binding.action).collect::<Vec<_>>().join(" "))
        .collect();
    let keys: Vec<_> = key_names
        .iter()
        .zip(BINDINGS)
        .map(|(names, binding)| (names.as_str(), terms.translate(binding.help)))
        .collect();
    let commands: Vec<_> = verbs()
        .filter(|verb| is_offered(cluster, verb))
        .map(|verb| (verb.usage, terms.translate(verb.summary)))
        .collect();
    let glyphs = GLYPHS
        .iter()
        .filter(|(glyphs, _)| !(cluster.shows_vms() && glyphs.starts_with(['★', '☆'])))
        .map(|&(glyphs, meaning)| (glyphs, terms.translate(meaning)))
        .collect();

    let mut page = Page::default();
    let last = keymap.primary_key_name(Action::Last);
    page.add_line(
        Tone::Muted,
        format!("Keys, marks, commands, and at the end ({last}) a glossary."),
    );
    add_section(&mut page, "Keys", keys);
    add_section(&mut page, "Marks", glyphs);
    add_section(&mut page, "Commands, on the : line", commands);
    add_section(&mut page, "Glossary", glossary::of(cluster));
    page
}
