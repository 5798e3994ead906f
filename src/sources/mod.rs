//! Other systems' descriptions of a cluster, turned into cluster files. Importers only read.

mod client;
pub mod endeca;
pub mod host;
pub mod inventory;
pub mod job_log;
pub mod kubernetes;
pub mod slurm;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub use client::Client;

use crate::engine::caveats::Caveat;
use crate::engine::limits::Limit;
use crate::engine::settings::Settings;
use crate::engine::{Name, limits};
use crate::file::disk::cannot;
use crate::file::seal::Output;
use crate::file::wall_clock;
use crate::file::write::Writer;
use crate::language::text::{counted, printable, thousands};
use crate::language::{caveats, faults};

pub const MOST_BYTES: u64 = 2 << 30;

#[derive(Debug)]
pub struct Imported {
    /// A cluster file.
    pub text: String,
    /// What was read, and what of it the model leaves out.
    pub summary: String,
    pub caveats: Vec<String>,
}

/// What is not modelled, and how many things each point concerns.
#[derive(Default)]
struct Caveats(BTreeMap<String, (u64, &'static str)>);

impl Caveats {
    fn add(&mut self, count: u64, noun: &'static str, caveat: impl Into<String>) {
        if count > 0 {
            self.0.entry(caveat.into()).or_insert((0, noun)).0 += count;
        }
    }

    /// Counts a caveat, and gives it back to be a note.
    fn note(&mut self, count: u64, noun: &'static str, caveat: &str) -> String {
        self.add(count, noun, caveat);
        caveat.to_owned()
    }

    /// Counts those of `points` that apply, and gives them back.
    fn those<const N: usize>(
        &mut self,
        count: u64,
        noun: &'static str,
        points: [(bool, Caveat); N],
    ) -> Vec<Caveat> {
        let found: Vec<_> =
            points.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat).collect();
        found.iter().for_each(|&caveat| self.add(count, noun, caveats::words(caveat)));
        found
    }

    fn lines(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|(caveat, &(count, noun))| {
                let whom =
                    if noun == "cluster" { "everywhere".into() } else { counted(count, noun) };
                printable(&format!("{whom}: {caveat}")).into_owned()
            })
            .collect()
    }
}

/// Puts the summary and the caveats at the top of a file whose entries are already written.
fn finish(summary: String, caveats: Vec<String>, writer: Writer) -> Result<Imported, String> {
    let mut heading = format!("# {}\n", printable(&summary));
    if !caveats.is_empty() {
        heading += "#\n# Not modelled:\n";
        heading.extend(caveats.iter().map(|caveat| format!("#   {caveat}\n")));
    }
    let mut text = writer.finish();
    text.insert_str(0, &(heading + "\n"));
    let text = Output::Import.seal(text);
    if text.len() as u64 > crate::file::MOST_BYTES {
        return Err(format!(
            "the cluster file would have {} bytes, past the limit of 64 MiB; import a part of the cluster",
            thousands(text.len() as u64)
        ));
    }
    Ok(Imported { text, summary, caveats })
}

/// Those in a folder and below it that are not hidden, by name.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    let all =
        entries.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect::<Result<Vec<_>, _>>();
    Ok(all
        .map_err(|error| cannot("read", folder, &error.into()))?
        .into_iter()
        .filter(|path| path.is_file())
        .collect())
}

fn check_node_count(nodes: usize) -> Result<(), String> {
    if nodes as u64 > limits::NODES { Err(faults::limit(Limit::Nodes)) } else { Ok(()) }
}

/// The settings of any import that is taken now.
fn import_settings(source: &str, name: &str) -> Settings {
    let now = wall_clock::now();
    Settings {
        name: label(name),
        source: Some(source.into()),
        clock: now,
        taken: Some(now),
        unmodelled: match source {
            "kubernetes" => vec![Caveat::Budgets, Caveat::Quotas, Caveat::Labels],
            "slurm" => vec![Caveat::Quotas, Caveat::Labels],
            "csv" => vec![Caveat::Load],
            _ => Vec::new(),
        },
        ..Settings::default()
    }
}

/// Settings under which requests add up as they do in a native scheduler. `name` is what that calls
/// the cluster.
fn native_settings(source: &str, name: Option<&str>) -> Settings {
    let context = name.map(|name| printable(name).as_ref().into());
    Settings {
        min_threads: 0,
        exact_fit: true,
        context,
        ..import_settings(source, name.unwrap_or(source))
    }
}

/// Any text as a valid name, with room left for a suffix.
fn label(text: &str) -> Name {
    let text = printable(text);
    let text = text[..text.floor_char_boundary(limits::NAME_BYTES - 12)].trim();
    if text.is_empty() { "unnamed".into() } else { text.into() }
}

fn joined_note(notes: &[String]) -> Option<Name> {
    (!notes.is_empty()).then(|| printable(&notes.join("; ")).as_ref().into())
}

/// Hands out names, adding `~2`, `~3` to those that are taken.
#[derive(Default)]
struct Names {
    taken: HashSet<Name>,
    next_suffix: BTreeMap<Name, u64>,
}

impl Names {
    fn unique(&mut self, wanted: &str) -> Name {
        let wanted = label(wanted);
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.next_suffix.entry(wanted.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{wanted}~{suffix}").into();
        }
        name
    }
}
