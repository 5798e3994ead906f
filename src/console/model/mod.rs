//! The data that panes show: the open workspace, slow analyses of its cluster, and measurements of
//! this machine.

pub mod analyses;
pub mod analysis;
pub mod capabilities;
pub mod checkup;
pub mod grouping;
pub mod headroom;
pub mod host_monitor;
pub mod measured;
pub mod opened_finding;
pub mod plan_answer;
pub mod projection;
pub mod questions;
pub mod recent_change;
pub mod request_history;
pub mod scale;
pub mod what_if;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::model::analyses::Analyses;
use crate::console::model::analysis::AnyAnalysis;
use crate::console::model::checkup::{Checkup, FindingList, Findings};
use crate::console::model::grouping::Grouping;
use crate::console::model::host_monitor::HostMonitor;
use crate::console::model::measured::UseTotals;
use crate::console::model::request_history::RequestHistory;
use crate::console::model::scale::is_small;
use crate::console::model::what_if::WhatIf;
use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::plan::findings::Drills;
use crate::report::page;
use crate::workspace::{Subject, Workspace};

/// A large cluster must stay unchanged for this long before it is checked for findings.
const CHECKUP_DELAY: Duration = Duration::from_millis(300);

pub struct Model {
    pub workspace: Workspace,
    pub analyses: Analyses,
    pub host: HostMonitor,
    pub what_if: WhatIf,
    pub request_history: RequestHistory,
    /// How the lists of nodes are divided into sections, if they are.
    pub grouping: Option<Grouping>,
    /// The findings from before the user's last change. They are shown until the next ones arrive,
    /// so that they do not flicker while the clock runs.
    previous_checkup: Option<Arc<Checkup>>,
    previous_problems: Option<Arc<FindingList>>,
    previous_use_totals: Option<Arc<UseTotals>>,
    /// The revision of the workspace when it was last looked at.
    revision: u64,
    /// How often the user has changed the cluster. Updates from the source do not count.
    pub user_changes: u64,
    user_changed_at: Instant,
}

impl Model {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            analyses: Analyses::default(),
            host: HostMonitor::default(),
            what_if: WhatIf::default(),
            request_history: RequestHistory::default(),
            grouping: Grouping::initial(workspace.cluster()),
            previous_checkup: None,
            previous_problems: None,
            previous_use_totals: None,
            revision: workspace.revision(),
            user_changes: 0,
            user_changed_at: Instant::now(),
            workspace,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        self.workspace.cluster()
    }

    /// Whether only the nodes have come so far. Nothing may be asked or changed until the rest has.
    pub fn is_loading(&self) -> bool {
        self.workspace.source.is_partial
    }

    /// The checkup that includes the user's last change, once it has arrived. It may be older than
    /// the last update from the source, and whoever shows it must then say so.
    pub fn checkup(&self) -> Option<&Checkup> {
        self.analyses.checkup.value().as_deref()
    }

    /// The newest findings, which may lack the user's last change. They can be used to say what is
    /// wrong, but not to say that the cluster is healthy.
    pub fn latest_findings(&self) -> Findings<'_> {
        let checkup = self.checkup().or(self.previous_checkup.as_deref());
        Findings {
            problems: self.findings().problems.or(self.previous_problems.as_deref()),
            risks: checkup.map(|checkup| &checkup.risks),
        }
    }

    /// The findings that include the user's last change, as far as they have arrived.
    pub fn findings(&self) -> Findings<'_> {
        Findings {
            problems: self.analyses.problems.value().as_deref(),
            risks: self.checkup().map(|checkup| &checkup.risks),
        }
    }

    pub fn has_use(&self) -> bool {
        !self.workspace.usage().is_empty()
    }

    /// The newest totals of measured use. For a moment after a change they are those from before
    /// it, so that the screen keeps its layout.
    pub fn use_totals(&self) -> Option<&UseTotals> {
        let totals = self.analyses.use_totals.value().as_deref();
        totals.or(self.previous_use_totals.as_deref()).filter(|_| self.has_use())
    }

    /// Whether anything has a history of use to chart.
    pub fn has_use_history(&self) -> bool {
        self.use_totals().is_some_and(|totals| totals.has_history)
    }

    /// The result of losing each node and zone, with the cluster that its ids refer to.
    pub fn drills(&self) -> Option<(&Cluster, &Drills)> {
        let checkup = self.checkup()?;
        Some((&checkup.risks.cluster, &checkup.drills))
    }

    /// One sentence on whether the cluster survives the loss of a node.
    pub fn survival(&self) -> Option<&page::Line> {
        Some(&self.checkup()?.survival)
    }

    /// Finds work of an `analysed` cluster in the open one, where it may have another id.
    pub fn same_work(&self, analysed: &Cluster, work: WorkId) -> Option<Subject> {
        let name = analysed.work_name(work);
        match work {
            WorkId::Domain(_) => self.cluster().domains.id(name).map(Subject::Domain),
            WorkId::Job(_) => self.cluster().jobs.id(name).map(Subject::Job),
        }
    }

    /// When the checkup should start, or `None` if it has started or cannot yet.
    pub fn checkup_due(&self) -> Option<Instant> {
        if self.analyses.checkup.cluster().is_some() || self.is_loading() {
            return None;
        }
        let delay = if is_small(self.cluster()) { Duration::ZERO } else { CHECKUP_DELAY };
        Some(self.user_changed_at + delay)
    }

    /// Notes that the workspace has just adopted an update, which makes every result older.
    pub fn keep_results_as_older(&mut self) {
        self.revision = self.workspace.revision();
        self.analyses.mark_older(Instant::now());
    }

    /// Drops every result from before a change that the user made, because it could wrongly say
    /// that something fits. Call this as soon as the cluster may have changed.
    pub fn drop_stale_results(&mut self) {
        if self.revision == self.workspace.revision() {
            return;
        }
        self.revision = self.workspace.revision();
        self.user_changes += 1;
        self.user_changed_at = Instant::now();
        let checkup = self.analyses.checkup.value().clone().or(self.previous_checkup.take());
        let problems = self.analyses.problems.value().clone().or(self.previous_problems.take());
        if is_small(self.cluster()) {
            self.previous_checkup = checkup;
            self.previous_problems = problems;
        }
        if let Some(totals) = self.analyses.use_totals.value() {
            self.previous_use_totals = Some(totals.clone());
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
