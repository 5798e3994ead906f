//! Counts the things in a source that the model leaves out, for the "Not modelled" list of an
//! import.

use std::collections::BTreeMap;

use crate::engine::model::caveats::Caveat;
use crate::language::caveats::words;
use crate::language::text::{counted, printable, truncated_list};

/// A remark lists no more than this many of the things that it concerns.
const MAX_LISTED: usize = 20;

/// The part of the cluster that one line of the list concerns.
#[derive(Clone, Copy, Debug)]
enum Extent {
    WholeCluster,
    /// A number of things of one kind, such as 3 pods.
    Things {
        count: u64,
        noun: &'static str,
    },
}

/// Each remark about something that is not modelled, with the number of things that it concerns.
#[derive(Clone, Debug, Default)]
pub struct CaveatCounts(BTreeMap<String, Extent>);

impl CaveatCounts {
    /// Counts `count` more things of the kind `noun` under a remark.
    pub fn add(&mut self, count: u64, noun: &'static str, remark: &str) {
        if count == 0 {
            return;
        }
        let extent = self.0.entry(remark.to_owned()).or_insert(Extent::Things { count: 0, noun });
        if let Extent::Things { count: total, .. } = extent {
            *total += count;
        }
    }

    /// Counts `count` more things under each of the caveats that they carry in the model.
    pub fn add_each(&mut self, count: u64, noun: &'static str, caveats: &[Caveat]) {
        for &caveat in caveats {
            self.add(count, noun, words(caveat));
        }
    }

    /// Adds a remark that ends with the names of the things that it concerns, if there are any.
    pub fn add_named(&mut self, noun: &'static str, remark: &str, names: &[String]) {
        self.add(names.len() as u64, noun, &format!("{remark}: {}", listed(names)));
    }

    /// Adds a remark that concerns the whole cluster.
    pub fn add_everywhere(&mut self, remark: &str) {
        self.0.entry(remark.to_owned()).or_insert(Extent::WholeCluster);
    }

    /// Takes over the remarks of `other`. Where both have a remark, the count in `other` wins.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// One line for each remark, such as `3 pods: host ports are not modelled`.
    pub fn lines(&self) -> Vec<String> {
        let line = |(remark, extent): (&String, &Extent)| {
            let line = match *extent {
                Extent::WholeCluster => format!("everywhere: {remark}"),
                Extent::Things { count, noun } => format!("{}: {remark}", counted(count, noun)),
            };
            printable(&line).into_owned()
        };
        self.0.iter().map(line).collect()
    }
}

/// Joins the first names with commas, and counts the others.
pub fn listed(names: &[String]) -> String {
    truncated_list(names, MAX_LISTED)
}

/// Picks the caveats whose condition holds.
pub fn applicable(conditions: &[(bool, Caveat)]) -> Vec<Caveat> {
    conditions.iter().filter(|(applies, _)| *applies).map(|&(_, caveat)| caveat).collect()
}
