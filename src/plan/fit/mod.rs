//! `fit`: how many more copies of a domain, job or manifest the cluster takes.
//!
//! The answer is always the number of times that the command could be repeated. Where a formula
//! gives that number (`formula.rs`), the copies are not really placed. Otherwise they are
//! (`by_trial.rs`).

mod by_trial;
mod formula;
mod limit;
pub mod typical;
mod unit;

pub use unit::Unit;

use crate::engine::model::caveats::Unsure;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::units::{Bytes, Milli};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::by_trial::{
    SURVIVE, count_one_by_one, count_tasks_of_one_job, limit_to_surviving, survives,
};
use crate::plan::fit::formula::{count_by_formula, has_side_effects};
use crate::plan::survive::Drill;
use crate::plan::trial::check_cancelled;

/// The question, as the user asked it.
#[derive(Clone, Debug, PartialEq)]
pub struct FitQuery {
    pub unit: Unit,
    /// Keep room to lose any one node.
    pub survive: bool,
    /// The answer counts as a failure if fewer copies fit. This does not change the count.
    pub at_least: Option<u64>,
}

/// The answer of `fit`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// With `survive`: the loss of some node hurts before anything is added.
    pub fails_already: bool,
    /// `None` if nothing limits it.
    pub count: Option<u64>,
    /// The code of the cause or refusal that stops one more.
    pub limited_by: Option<Name>,
    /// For tasks: the cores and memory that are left over on the nodes that they may use, once no
    /// more fit.
    pub stranded: Option<(Milli, Bytes)>,
    pub unsure: Unsure,
}

impl Fit {
    fn unlimited() -> Self {
        Self {
            fails_already: false,
            count: None,
            limited_by: None,
            stranded: None,
            unsure: Unsure::default(),
        }
    }

    pub fn of(count: u64, limited_by: impl Into<Name>) -> Self {
        Self { count: Some(count), limited_by: Some(limited_by.into()), ..Self::unlimited() }
    }
}

/// `even` spreads the tasks of one job, so it would not limit any number of jobs that have one task
/// each. Such a unit is counted as the tasks of a single job.
fn counts_as_one_job(spec: &JobSpec) -> bool {
    !spec.work.even.is_empty() && spec.count == 1 && !spec.gang
}

impl FitQuery {
    /// The caveats of the answer: those of refusing one more copy, and of placing the ones that
    /// fit.
    fn caveats(
        &self,
        cluster: &Cluster,
        need: &OwnedAsk,
        fit: &Fit,
        cancel: &CancelToken,
    ) -> Unsure {
        let mut unsure = Unsure::default();
        unsure.add_for_refusal(cluster, need.ask());
        if fit.count == Some(0) {
            return unsure;
        }
        if !matches!(self.unit, Unit::Manifest(_)) {
            let placer = need.placer(cluster);
            let may_use_any_node = has_side_effects(cluster, need);
            let name = "it".into();
            for (_, node) in cluster.nodes_of(need.group()) {
                if node.is_up() && (may_use_any_node || placer.passes(node)) {
                    unsure.add_for_placement(cluster, &name, need.ask(), node);
                }
            }
        } else if let Some(count) = fit.count {
            // A manifest has several workloads, so its last copy stands for them all.
            let all_but_last =
                self.unit.add_copies(cluster, 0..count - 1, &|_| true, cancel).cluster;
            if let Ok(last) =
                all_but_last.apply_in_every_order(&self.unit.command(count - 1), cancel)
            {
                unsure.extend(&last.unsure);
            }
        }
        if self.survive {
            unsure.extend(&Drill::default().unsure(cluster, cancel));
        }
        unsure
    }

    /// Whether the group's share plan must be taken away before copies are placed. A job that names
    /// no consumer is a question about the nodes alone, unless Slurm gives it an account.
    fn must_ignore_plan(&self, cluster: &Cluster, need: &OwnedAsk) -> bool {
        let (Unit::Job(_), OwnedAsk::Task(_, spec)) = (&self.unit, need) else { return false };
        let gets_an_account = spec.sbatch().is_some() && cluster.schedules_ahead(&spec.group);
        spec.consumer.is_none() && cluster.has_share_tree(&spec.group) && !gets_an_account
    }

    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<Fit, Refusal> {
        let unit = &self.unit;
        let need = &unit.need(cluster)?;
        let by_formula = match unit {
            Unit::Domain(_) | Unit::Job(_) => count_by_formula(cluster, need, cancel)?,
            Unit::Manifest(_) => None,
        };
        let places_copies = by_formula.is_none() || self.survive;
        let cluster = &if places_copies && self.must_ignore_plan(cluster, need) {
            cluster.without_plan(need.group())
        } else {
            cluster.clone()
        };

        let mut fit = match (unit, need) {
            (Unit::Job(options), OwnedAsk::Task(_, spec)) if counts_as_one_job(spec) => {
                count_tasks_of_one_job(cluster, options, self.survive, cancel)
            }
            _ => {
                let fit =
                    by_formula.unwrap_or_else(|| count_one_by_one(cluster, unit, need, cancel));
                if self.survive { limit_to_surviving(cluster, unit, fit, cancel) } else { fit }
            }
        };
        let none_survives = fit.count == Some(0) && fit.limited_by.as_deref() == Some(SURVIVE);
        fit.fails_already = none_survives && !survives(cluster, unit, cancel);
        fit.unsure = self.caveats(cluster, need, &fit, cancel);
        check_cancelled(cancel)?;
        Ok(fit)
    }
}
