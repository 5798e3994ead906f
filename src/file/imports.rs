//! What each importer leaves out, and files that it wrote before `unmodelled` was a key.

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::settings::Keyword;
use crate::engine::work::WorkOptions;
use crate::file::read::Document;
use crate::language::caveats::words;

pub fn is_importer(source: &str) -> bool {
    ["kubernetes", "slurm", "csv"].contains(&source)
}

/// Of the whole cluster, whatever is in it.
pub fn caveats_of(source: &str) -> Vec<Caveat> {
    match source {
        "kubernetes" => vec![Caveat::Budgets, Caveat::Quotas, Caveat::Labels],
        "slurm" => vec![Caveat::Quotas, Caveat::Labels],
        "csv" => vec![Caveat::Load],
        _ => Vec::new(),
    }
}

/// Takes the words of each caveat out of a note, and gives the caveats. The rest of the note stays.
fn take_caveats(note: &mut Option<Option<Name>>) -> Option<Vec<Caveat>> {
    let (mut text, mut found) = (format!("; {}; ", note.as_ref()?.as_ref()?), Vec::new());
    for &caveat in Caveat::ALL {
        let part = format!("; {}; ", words(caveat));
        if text.contains(&part) {
            text = text.replace(&part, "; ");
            found.push(caveat);
        }
    }
    // These words name the resource, so they stay.
    found.extend(text.contains("; the amount of ").then_some(Caveat::OtherResources));
    let rest = text.strip_prefix("; ").and_then(|text| text.strip_suffix("; "));
    *note = rest.map(|rest| Some(rest.into()));
    (!found.is_empty()).then_some(found)
}

fn migrate_work(note: &mut Option<Option<Name>>, work: &mut Option<Box<WorkOptions>>) {
    if let Some(caveats) = take_caveats(note) {
        work.get_or_insert_default().unmodelled.get_or_insert_default().extend(caveats);
    }
}

/// An import that has no `unmodelled` has its caveats in its notes.
pub fn migrate(document: &mut Document) {
    let settings = &mut document.settings;
    let (Some(Some(source)), None) = (&settings.source, &settings.unmodelled) else { return };
    if !is_importer(source) {
        return;
    }
    // Whoever had since added the load was told to remove these words.
    let says = |words| settings.note.iter().flatten().any(|note| note.contains(words));
    let lacks_load = says("since no pods were listed") || says("does not say what runs");
    let others = caveats_of(source).into_iter().filter(|&caveat| caveat != Caveat::Load);
    settings.unmodelled = Some(others.chain(lacks_load.then_some(Caveat::Load)).collect());
    for options in document.nodes.iter_mut().map(|entry| &mut entry.options) {
        if let Some(caveats) = take_caveats(&mut options.note) {
            options.unmodelled.get_or_insert_default().extend(caveats);
        }
    }
    document
        .domains
        .iter_mut()
        .for_each(|entry| migrate_work(&mut entry.options.note, &mut entry.options.work));
    document
        .jobs
        .iter_mut()
        .for_each(|entry| migrate_work(&mut entry.options.note, &mut entry.options.work));
}
