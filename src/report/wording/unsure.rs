//! Describes an answer that is unsure, because it depends on something that is not modelled, and
//! what an answer assumes.

use indexmap::{IndexMap, IndexSet};

use crate::engine::model::caveats::Unsure;
use crate::language::caveats;
use crate::language::text::truncated_list;
use crate::report::page::{Page, Tone};

/// The tone of an answer that would have the tone `if_sure` if it were sure.
pub fn tone(unsure: &Unsure, if_sure: Tone) -> Tone {
    if unsure.is_empty() { if_sure } else { Tone::Unsure }
}

/// The word to put before the verb of an unsure answer, with its space. Empty for a sure answer.
pub fn probably(unsure: &Unsure) -> &'static str {
    if unsure.is_empty() { "" } else { "probably " }
}

/// The doubts of an answer, and then what it assumes.
pub fn page(unsure: &Unsure) -> Page {
    let mut page = doubts(unsure);
    page.append(assumptions(unsure));
    page
}

/// A line for each caveat, with the names that the caveat applies to.
pub fn doubts(unsure: &Unsure) -> Page {
    let mut by_caveat = IndexMap::<_, Vec<_>>::new();
    for (name, caveat) in unsure.iter() {
        by_caveat.entry(caveat).or_default().push(name);
    }
    let mut page = Page::default();
    for (caveat, names) in by_caveat {
        let names = truncated_list(names, 4);
        page.add_line(Tone::Unsure, format!("unsure of {names}: {}", caveats::words(caveat)));
    }
    page
}

/// One quiet line for all that the answer assumes. Empty if it assumes nothing.
pub fn assumptions(unsure: &Unsure) -> Page {
    let mut page = Page::default();
    let assumed: IndexSet<_> =
        unsure.assumptions().map(|(_, caveat)| caveats::words(caveat)).collect();
    if !assumed.is_empty() {
        page.add_line(Tone::Muted, Vec::from_iter(assumed).join("; "));
    }
    page
}

/// An array with an object for each name and caveat.
#[cfg(feature = "program")]
pub fn json(unsure: &Unsure) -> serde_json::Value {
    unsure.iter().map(caveat_json).collect()
}

/// An array with an object for each name and assumption.
#[cfg(feature = "program")]
pub fn assumptions_json(unsure: &Unsure) -> serde_json::Value {
    unsure.assumptions().map(caveat_json).collect()
}

#[cfg(feature = "program")]
fn caveat_json(
    (name, caveat): (&crate::engine::Name, crate::engine::model::caveats::Caveat),
) -> serde_json::Value {
    use crate::engine::model::spec::Keyword;
    serde_json::json!({"name": name, "rule": caveat.word()})
}
