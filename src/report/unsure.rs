//! What an answer rests on that is not modelled.

use indexmap::IndexMap;

use crate::engine::caveats::Unsure;
use crate::language::caveats::words;
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};

/// `good` if the answer is sure.
pub fn tone(unsure: &Unsure, good: Tone) -> Tone {
    if unsure.is_empty() { good } else { Tone::Unsure }
}

/// To stand before a verb.
pub fn probably(unsure: &Unsure) -> &'static str {
    if unsure.is_empty() { "" } else { "probably " }
}

/// A line for each caveat.
pub fn page(unsure: &Unsure) -> Page {
    let (mut page, mut by_caveat) = (Page::default(), IndexMap::<_, Vec<_>>::new());
    unsure.iter().for_each(|(name, caveat)| by_caveat.entry(caveat).or_default().push(name));
    for (caveat, names) in by_caveat {
        page.say(Tone::Unsure, format!("unsure of {}: {}", some_of(names, 4), words(caveat)));
    }
    page
}

#[cfg(feature = "program")]
pub fn json(unsure: &Unsure) -> Vec<serde_json::Value> {
    use crate::engine::settings::Keyword;

    unsure
        .iter()
        .map(|(name, caveat)| serde_json::json!({"name": name, "rule": caveat.word()}))
        .collect()
}
