//! Describes an answer that is unsure, because it depends on something that is not modelled.

use indexmap::IndexMap;

use crate::engine::model::caveats::Unsure;
use crate::language::caveats;
use crate::report::figures::truncated_list;
use crate::report::page::{Page, Tone};

/// The tone of an answer that would have the tone `if_sure` if it were sure.
pub fn tone(unsure: &Unsure, if_sure: Tone) -> Tone {
    if unsure.is_empty() { if_sure } else { Tone::Unsure }
}

/// The word to put before the verb of an unsure answer, with its space. Empty for a sure answer.
pub fn probably(unsure: &Unsure) -> &'static str {
    if unsure.is_empty() { "" } else { "probably " }
}

/// A line for each caveat, with the names that the caveat applies to.
pub fn page(unsure: &Unsure) -> Page {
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

/// An array with an object for each name and caveat.
#[cfg(feature = "program")]
pub fn json(unsure: &Unsure) -> serde_json::Value {
    use serde_json::json;

    use crate::engine::model::spec::Keyword;
    unsure.iter().map(|(name, caveat)| json!({"name": name, "rule": caveat.word()})).collect()
}
