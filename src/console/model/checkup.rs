//! The health check that runs after every change: it collects the findings, and simulates the loss
//! of each node and zone.

use std::sync::Arc;

use crate::console::basics::background::Updater;
use crate::console::model::scale::is_small;
use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::plan::findings::{Drills, Finding, current_findings, risks};
use crate::report::answers::survive;
use crate::report::finding_changes::KnownFindings;
use crate::report::page;
use crate::sort::StableSort;

pub struct Checkup {
    /// The cluster that was checked. The ids in the findings refer to it.
    pub cluster: Cluster,
    /// The most serious finding comes first.
    pub findings: Vec<Finding>,
    /// `None` in the early result for a large cluster, which has only the quick findings.
    pub drills: Option<Drills>,
    /// The findings in words, by which the next checkup is compared with this one. `None` in the
    /// early result.
    pub known: Option<Arc<KnownFindings>>,
    /// One sentence that sums up the simulated node failures.
    pub survival: Option<page::Line>,
    /// It is not known what already runs on some node, so problems may be hidden.
    pub has_unknown_load: bool,
}

pub fn check(cluster: &Cluster, updater: &Updater<'_, Option<Arc<Checkup>>>) {
    let has_unknown_load = !Unsure::of_unknown_load(cluster).is_empty();
    let send = |findings: Vec<Finding>, drills: Option<Drills>| {
        let known = drills.is_some().then(|| KnownFindings::of(cluster, &findings).into());
        let survival = drills.as_ref().map(|drills| {
            let (tone, text) = survive::headline(cluster, &drills.nodes);
            page::Line { tone, text }
        });
        let checkup = Checkup {
            cluster: cluster.clone(),
            findings,
            drills,
            known,
            survival,
            has_unknown_load,
        };
        updater.update(|result| *result = Some(Arc::new(checkup)));
    };

    let mut findings = current_findings(cluster);
    if !is_small(cluster) {
        send(findings.clone(), None);
        // The drills take seconds, and must not take a core away from the keyboard. Only on Linux
        // does `nice` apply to the calling thread alone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
    }
    let Ok(drills) = Drills::run(cluster, updater.cancel) else { return };
    findings.extend(risks(cluster, &drills, updater.cancel));
    findings.stable_sort_by_key(Finding::kind);
    if !updater.cancel.is_cancelled() {
        send(findings, Some(drills));
    }
}
