//! `rightsize`: new requests from measured use, and the nodes that they would free.
//!
//! 1. Each request gets a [`Decision`], by the rule in `rule.rs`. `replicas.rs` does that for
//!    domains and plain jobs, and `containers.rs` for Kubernetes workloads.
//! 2. The new sizes are tried in the engine (`apply.rs`).
//! 3. `consolidate` is asked what the result is worth. Its commands are not part of this plan.

mod apply;
mod container_bounds;
pub mod containers;
mod decision;
mod raise;
mod replicas;
pub mod rule;

pub use decision::{Decision, Reason, Verdict};
pub use raise::raise_requests;

use crate::engine::model::ask::WorkId;
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Time;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::consolidate::{Consolidate, Saving};
use crate::plan::rightsize::decision::Sizer;
use crate::plan::safety::{Assurance, Breach, Margin, Safety};
use crate::plan::search::{DraftPlan, Plan};
use crate::plan::trial::check_cancelled;
use crate::usage::Usage;

/// The question, as the user asked it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rightsize {
    /// A name or glob for the work to size. By default, it is all the work.
    pub work: Option<Name>,
    /// The safety target of the consolidation that would follow.
    pub margin: Margin,
}

/// The answer of `rightsize`.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// The decisions about one work stand together. Their ids are those of the cluster before.
    pub decisions: Vec<Decision>,
    /// The time of the newest sample of any work. `None` if no work was measured.
    pub newest: Option<Time>,
    /// `None` if no size changes.
    pub worth: Option<Worth>,
}

/// The nodes that the new sizes would free.
#[derive(Clone, Debug)]
pub enum Worth {
    Saving(Box<Gain>),
    /// The raises take room that the cluster needs to survive a loss, so no node can go.
    Unsafe(Breach, Assurance),
}

/// The answers of `consolidate` after the resizes, and before them.
#[derive(Clone, Debug)]
pub struct Gain {
    pub plan: Plan,
    pub saving: Saving,
    /// It is only worked out if some node can go after the resizes.
    pub without_resizes: Option<Saving>,
}

impl Worth {
    pub fn assurance(&self) -> &Assurance {
        match self {
            Self::Saving(gain) => &gain.saving.assurance,
            Self::Unsafe(_, assurance) => assurance,
        }
    }
}

impl Rightsize {
    /// The work to size, in file order. A part of a workload stands for the workload.
    fn chosen_work(&self, cluster: &Cluster) -> Result<Vec<WorkId>, Refusal> {
        let mut chosen: Vec<_> = match &self.work {
            None => cluster.work_ids().collect(),
            Some(pattern) => {
                let domains = cluster.select_domains(pattern, |_| Ok(())).unwrap_or_default();
                let jobs = cluster.select_jobs(pattern).unwrap_or_default();
                if domains.is_empty() && jobs.is_empty() {
                    let has_only_jobs = cluster.domains.is_empty();
                    let kind = if has_only_jobs { Kind::Job } else { Kind::Domain };
                    return Err(Refusal::not_found(kind, pattern));
                }
                let domains = domains.into_iter().map(WorkId::Domain);
                domains.chain(jobs.into_iter().map(WorkId::Job)).collect()
            }
        };
        for work in &mut chosen {
            if let WorkId::Job(id) = work {
                *id = cluster.workload_of(*id);
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        Ok(chosen)
    }

    fn worth(
        &self,
        before: &Cluster,
        after: &Cluster,
        usage: &Usage,
        cancel: &CancelToken,
    ) -> Result<Worth, Refusal> {
        // `consolidate` would excuse a loss that the raises have made harmful.
        let safety = Safety::new(self.margin.target(&before.settings), before, cancel)?;
        let safety = safety.with_more_load();
        if let Some(breach) = safety.breach(after)? {
            return Ok(Worth::Unsafe(breach, safety.assurance(after)?));
        }
        let consolidate = Consolidate { margin: self.margin, max_moves: None };
        let (plan, saving) = consolidate.run_with_usage(after, usage, cancel)?;
        let without_resizes =
            if saving.stages.is_empty() { None } else { Some(consolidate.run(before, cancel)?.1) };
        Ok(Worth::Saving(Gain { plan, saving, without_resizes }.into()))
    }

    pub fn run(
        &self,
        cluster: &Cluster,
        usage: &Usage,
        cancel: &CancelToken,
    ) -> Result<(Plan, Sizes), Refusal> {
        let sizer = Sizer::new(cluster, usage);
        let mut decisions = Vec::new();
        for work in self.chosen_work(cluster)? {
            check_cancelled(cancel)?;
            decisions.extend(match work {
                WorkId::Job(id) if cluster.jobs[id].spec.is_workload() => {
                    containers::decide(&sizer, id)
                }
                WorkId::Job(_) | WorkId::Domain(_) => replicas::decide(&sizer, work),
            });
        }
        let mut draft = DraftPlan::new(cluster, cancel);
        apply::make_resizes(&mut draft, &mut decisions);
        let plan = draft.finish()?;
        let worth = if plan.commands.is_empty() {
            None
        } else {
            Some(self.worth(cluster, &plan.outcome.cluster, usage, cancel)?)
        };
        Ok((plan, Sizes { decisions, newest: sizer.newest, worth }))
    }
}
