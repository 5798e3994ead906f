//! A finding that the user has opened. It stays open while the cluster changes, so it is looked up
//! again by its kind and name.

use crate::engine::{CancelToken, Cluster, Name};
use crate::plan::findings::{Finding, current_findings, findings};
use crate::plan::use_findings::use_findings;
use crate::report::page;
use crate::report::wording::findings::headline;
use crate::usage::Meter;

#[derive(Clone)]
pub struct OpenedFinding {
    finding: Finding,
    name: Name,
    /// The revision of the workspace that the ids of the finding refer to, if it was the open one.
    revision: Option<u64>,
    /// The headline when the finding was opened.
    pub headline: page::Line,
}

pub fn headline_of(cluster: &Cluster, finding: &Finding) -> page::Line {
    page::Line { tone: finding.kind().tone(), text: headline(cluster, finding) }
}

impl OpenedFinding {
    pub fn new(cluster: &Cluster, finding: &Finding, revision: Option<u64>) -> Self {
        Self {
            finding: finding.clone(),
            name: finding.name(cluster).clone(),
            revision,
            headline: headline_of(cluster, finding),
        }
    }

    /// The finding as it is in `cluster`, which has this revision, or `None` if it has gone.
    pub fn find_in(
        &self,
        cluster: &Cluster,
        meter: &Meter,
        revision: u64,
        cancel: &CancelToken,
    ) -> Option<Finding> {
        if self.revision == Some(revision) {
            return Some(self.finding.clone());
        }
        let is_same = |other: &Finding| {
            other.kind() == self.finding.kind() && *other.name(cluster) == self.name
        };
        if let Finding::Use(_) = self.finding {
            return use_findings(cluster, meter).into_iter().find(is_same);
        }
        let without_trials = current_findings(cluster).into_iter().find(is_same);
        without_trials.or_else(|| findings(cluster, meter, cancel).ok()?.into_iter().find(is_same))
    }
}
