//! Tells which findings came and which went between two readings of a cluster.

use std::collections::HashSet;

use crate::engine::{Cluster, Name, keywords};
use crate::plan::findings::{Finding, FindingKind};
use crate::report::wording::findings::{headline, reason};

/// A finding in words, which stays meaningful after its cluster has been dropped.
#[derive(Clone, Debug)]
pub struct WordedFinding {
    pub kind: FindingKind,
    pub name: Name,
    pub headline: String,
    pub reason: String,
}

impl WordedFinding {
    /// Ids differ from one reading to the next, so a finding is known by its kind and its subject's
    /// name. A finding whose figures change is still the same finding.
    fn identity(&self) -> (FindingKind, &str) {
        (self.kind, &self.name)
    }
}

keywords!(FindingChange { Came = "came", Went = "went" });

/// All the findings of one reading. The default has none.
#[derive(Clone, Debug, Default)]
pub struct KnownFindings(Vec<WordedFinding>);

impl KnownFindings {
    pub fn of(cluster: &Cluster, findings: &[Finding]) -> Self {
        let mut seen = HashSet::new();
        let distinct =
            findings.iter().filter(|finding| seen.insert((finding.kind(), finding.name(cluster))));
        let worded = distinct.map(|finding| WordedFinding {
            kind: finding.kind(),
            name: finding.name(cluster).clone(),
            headline: headline(cluster, finding),
            reason: reason(cluster, finding),
        });
        Self(worded.collect())
    }

    /// Adds the findings of `earlier` that are gone, for when it is too soon to say that they went.
    pub fn keep_all_of(&mut self, earlier: &Self) {
        let changes = self.changes_since(earlier).into_iter();
        let gone = changes.filter(|(change, _)| *change == FindingChange::Went);
        self.0.extend(gone.map(|(_, finding)| finding));
    }

    /// The findings that came, and then those that went, in their last words. In that order, a
    /// problem that turns into another kind never seems to be over.
    pub fn changes_since(&self, earlier: &Self) -> Vec<(FindingChange, WordedFinding)> {
        let mut changes = Vec::new();
        for (change, listed, other) in
            [(FindingChange::Came, self, earlier), (FindingChange::Went, earlier, self)]
        {
            let in_other: HashSet<_> = other.0.iter().map(WordedFinding::identity).collect();
            let changed = listed.0.iter().filter(|finding| !in_other.contains(&finding.identity()));
            changes.extend(changed.map(|finding| (change, finding.clone())));
        }
        changes
    }
}
