//! The data that panes show: the open workspace, slow analyses of its cluster, and measurements of
//! this machine.

pub mod analyses;
pub mod capabilities;
pub mod checkup;
pub mod grouping;
pub mod headroom;
pub mod host_monitor;
pub mod plan_answer;
pub mod projection;
pub mod questions;
pub mod scale;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::model::analyses::Analyses;
use crate::console::model::checkup::Checkup;
use crate::console::model::grouping::Grouping;
use crate::console::model::host_monitor::HostMonitor;
use crate::console::model::scale::is_small;
use crate::engine::Cluster;
use crate::plan::findings::Drills;
use crate::report::page;
use crate::workspace::Workspace;

/// A large cluster must stay unchanged for this long before it is checked for findings.
const CHECKUP_DELAY: Duration = Duration::from_millis(300);

pub struct Model {
    pub workspace: Workspace,
    pub analyses: Analyses,
    pub host: HostMonitor,
    /// How the lists of nodes are divided into sections, if they are.
    pub grouping: Option<Grouping>,
    /// The checkup of an earlier revision. It is shown until the next one arrives, so that the
    /// findings do not flicker while the clock runs.
    previous_checkup: Option<Arc<Checkup>>,
    /// The revision of the workspace that the analyses belong to.
    revision: u64,
    revision_seen_at: Instant,
}

impl Model {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            analyses: Analyses::default(),
            host: HostMonitor::default(),
            grouping: Grouping::initial(workspace.cluster()),
            previous_checkup: None,
            revision: workspace.revision(),
            revision_seen_at: Instant::now(),
            workspace,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        self.workspace.cluster()
    }

    /// The checkup of the cluster as it is now, once it has arrived.
    pub fn current_checkup(&self) -> Option<&Checkup> {
        self.analyses.checkup.value.as_deref()
    }

    /// The newest checkup, which may be of an earlier revision. It can be used to say what is
    /// wrong, but not to say that the cluster is healthy.
    pub fn latest_checkup(&self) -> Option<&Checkup> {
        self.current_checkup().or(self.previous_checkup.as_deref())
    }

    /// The result of losing each node and zone of the cluster as it is now.
    pub fn drills(&self) -> Option<&Drills> {
        self.current_checkup()?.drills.as_ref()
    }

    /// One sentence on whether the cluster, as it is now, survives the loss of a node.
    pub fn survival(&self) -> Option<&page::Line> {
        self.current_checkup()?.survival.as_ref()
    }

    /// When the checkup should start, or `None` if it has started.
    pub fn checkup_due(&self) -> Option<Instant> {
        if self.analyses.checkup.key().is_some() {
            return None;
        }
        let delay = if is_small(self.cluster()) { Duration::ZERO } else { CHECKUP_DELAY };
        Some(self.revision_seen_at + delay)
    }

    /// Drops every result that belongs to an earlier revision, because it could wrongly say that
    /// something fits. Call this as soon as the cluster may have changed.
    pub fn drop_stale_results(&mut self) {
        if self.revision == self.workspace.revision() {
            return;
        }
        self.revision = self.workspace.revision();
        self.revision_seen_at = Instant::now();
        let latest = self.analyses.checkup.value.take().or(self.previous_checkup.take());
        if is_small(self.cluster()) {
            self.previous_checkup = latest;
        }
        self.analyses.clear();
        self.host.clear_host_fit();
    }

    /// Makes the analyses of the Plan tab start again, for when their options or the job log
    /// change.
    pub fn restart_comparisons(&mut self) {
        self.analyses.questions.clear();
        self.analyses.scenarios.clear();
    }
}
