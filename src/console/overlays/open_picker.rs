//! The pickers that choose another cluster or a tour to open.

use std::path::PathBuf;

use crate::console::list::effect::Effect;
use crate::console::overlays::picker::{Choice, Picker};
use crate::console::overlays::tour::TOURS;
use crate::file::disk::has_extension;
use crate::file::samples::{EMPTY, SAMPLES};
use crate::language::request::Opening;
use crate::report::figures::natural_cmp;
use crate::sort::StableSort;
use crate::sources::opened::is_spreadsheet;

const MAX_FILES: usize = 50;

fn choice(name: &str, kind: &'static str, summary: &str, opening: Opening) -> Choice {
    Choice { name: name.into(), kind, summary: summary.into(), effect: Effect::Open(opening) }
}

fn tour_choices() -> Vec<Choice> {
    TOURS
        .iter()
        .map(|tour| {
            choice(tour.name, "tour", tour.summary(), Opening::Tour(Some(tour.name.into())))
        })
        .collect()
}

/// The cluster files and spreadsheets in the working folder.
fn file_choices() -> Vec<Choice> {
    let Ok(entries) = std::fs::read_dir(".") else { return Vec::new() };
    let mut choices = Vec::new();
    for entry in entries.flatten() {
        let path = PathBuf::from(entry.file_name());
        // Most Markdown files are not about a cluster.
        let is_table = is_spreadsheet(&path) && !has_extension(&path, &["md"]);
        if is_table || has_extension(&path, &["toml"]) {
            choices.push(choice(
                &path.to_string_lossy(),
                "file",
                "",
                Opening::Cluster(vec![path.clone()]),
            ));
        }
    }
    choices.stable_sort_by(|a, b| natural_cmp(&a.name, &b.name));
    choices.truncate(MAX_FILES);
    choices
}

pub fn tour_picker() -> Picker {
    Picker::new("Tours", tour_choices())
}

/// Offers a new cluster, the files in the working folder, the samples and the tours.
pub fn cluster_picker() -> Picker {
    let mut choices = vec![
        choice("new", "", "An empty cluster, to fill in forms.", Opening::New(None)),
        Choice {
            name: "another file".into(),
            kind: "",
            summary: "Type its path.".into(),
            effect: Effect::OpenPrompt("open ".into()),
        },
    ];
    choices.extend(file_choices());
    for sample in SAMPLES.iter().filter(|sample| sample.name != EMPTY) {
        let opening = Opening::Cluster(vec![sample.name.into()]);
        choices.push(choice(sample.name, "sample", sample.summary(), opening));
    }
    choices.extend(tour_choices());
    Picker::new("Open", choices)
}
