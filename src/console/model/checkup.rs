//! The health check that runs after every change, in two parts. The *problems* can be read off the
//! cluster, so they keep up with every update. The *risks* take drills of each node and zone, and
//! may be older.

use std::collections::HashSet;
use std::sync::Arc;

use crate::console::basics::background::Updater;
use crate::console::model::measured::MeteredCluster;
use crate::console::model::scale::is_small;
use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::plan::findings::{Drills, Finding, current_findings, risks};
use crate::report::answers::survive;
use crate::report::finding_changes::KnownFindings;
use crate::report::page;
use crate::workspace::Workspace;

/// The problems or the risks of one cluster.
pub struct FindingList {
    /// The ids in the findings refer to this cluster.
    pub cluster: Cluster,
    /// The most serious finding comes first.
    pub findings: Vec<Finding>,
    /// The findings in words, by which the next list is compared with this one.
    pub known: Arc<KnownFindings>,
    /// The positions of the problems that the real cluster does not have.
    hypothetical: HashSet<usize>,
}

impl FindingList {
    fn new(cluster: &Cluster, findings: Vec<Finding>) -> Self {
        let known = KnownFindings::of(cluster, &findings).into();
        Self { cluster: cluster.clone(), findings, known, hypothetical: HashSet::new() }
    }
}

pub struct Checkup {
    pub risks: FindingList,
    /// The ids in these refer to the cluster of `risks`.
    pub drills: Drills,
    /// One sentence that sums up the simulated node failures.
    pub survival: page::Line,
    /// It is not known what already runs on some node, so problems may be hidden.
    pub has_unknown_load: bool,
}

/// The position of a finding in one of the two lists.
#[derive(Clone, Copy)]
pub enum FindingId {
    Problem(usize),
    Risk(usize),
}

/// The problems and the risks together, as far as they have arrived.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub problems: Option<&'a FindingList>,
    pub risks: Option<&'a FindingList>,
}

impl<'a> Findings<'a> {
    /// A finding, with the cluster that its ids refer to.
    pub fn get(self, id: FindingId) -> Option<(&'a Cluster, &'a Finding)> {
        let (list, index) = match id {
            FindingId::Problem(index) => (self.problems?, index),
            FindingId::Risk(index) => (self.risks?, index),
        };
        Some((&list.cluster, list.findings.get(index)?))
    }

    /// The problems, and then the risks.
    pub fn iter(self) -> impl Iterator<Item = (FindingId, &'a Cluster, &'a Finding)> {
        let count = |list: Option<&FindingList>| list.map_or(0, |list| list.findings.len());
        let problems = (0..count(self.problems)).map(FindingId::Problem);
        let ids = problems.chain((0..count(self.risks)).map(FindingId::Risk));
        ids.filter_map(move |id| self.get(id).map(|(cluster, finding)| (id, cluster, finding)))
    }

    pub fn worst(self) -> Option<FindingId> {
        let with_kind = |id| Some((id, self.get(id)?.1.kind()));
        let first_of_each = [FindingId::Problem(0), FindingId::Risk(0)].map(with_kind);
        first_of_each.into_iter().flatten().min_by_key(|&(_, kind)| kind).map(|(id, _)| id)
    }

    /// The words before a finding's headline. They keep a problem that only the user's changes
    /// cause from reading as a real one.
    pub fn lead(self, id: FindingId) -> &'static str {
        match (id, self.problems) {
            (FindingId::Problem(index), Some(list)) if list.hypothetical.contains(&index) => {
                "what-if: "
            }
            _ => "",
        }
    }
}

pub fn list_problems(workspace: &Workspace, updater: &Updater<'_, Option<Arc<FindingList>>>) {
    let cluster = workspace.cluster();
    let mut problems = FindingList::new(cluster, current_findings(cluster));
    if workspace.has_what_ifs() {
        let real = workspace.real_cluster();
        let identity = |cluster, finding: &Finding| (finding.kind(), finding.name(cluster).clone());
        let in_real: HashSet<_> =
            current_findings(real).iter().map(|finding| identity(real, finding)).collect();
        let is_hypothetical =
            |&index: &usize| !in_real.contains(&identity(cluster, &problems.findings[index]));
        problems.hypothetical = (0..problems.findings.len()).filter(is_hypothetical).collect();
    }
    updater.update(|result| *result = Some(problems.into()));
}

pub fn check(input: &MeteredCluster, updater: &Updater<'_, Option<Arc<Checkup>>>) {
    let MeteredCluster { cluster, meter } = input;
    if !is_small(cluster) {
        // The drills take seconds, and must not take a core away from the keyboard. Only on Linux
        // does a priority apply to the calling thread alone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(None, 10);
    }
    let Ok(drills) = Drills::run(cluster, updater.cancel) else { return };
    let risks = FindingList::new(cluster, risks(cluster, meter, &drills, updater.cancel));
    let (tone, text) = survive::headline(cluster, &drills.nodes);
    let has_unknown_load = !Unsure::of_unknown_load(cluster).is_empty();
    let checkup = Checkup { risks, drills, survival: page::Line { tone, text }, has_unknown_load };
    if !updater.cancel.is_cancelled() {
        updater.update(|result| *result = Some(checkup.into()));
    }
}
