//! The answer of `why`: why a domain, job or pod is on its nodes or is unplaced, how a node is
//! used, and how a consumer's share is calculated.

mod account;
mod consumer;
mod domain;
mod job;
pub mod node;

use std::cell::OnceCell;

pub use domain::domain;
pub use job::job;
pub use node::node;
use serde_json::{Value, json};

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::work::Cause;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::plan::fixes::Fix;
use crate::plan::resume::preview_resume;
use crate::plan::sbatch::start_caveats;
use crate::report::answers::refused;
use crate::report::columns::Rows;
use crate::report::page::Page;
use crate::report::presentation::Terms;
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::{measured, pool, preemption, rules, slurm_job};
use crate::usage::Meter;
use crate::workspace::Subject;

/// A table of hosts, or of the work on a node, stops after this many rows.
const MAX_ROWS: usize = 30;

pub struct Explanation {
    pub page: Page,
    /// The refusal that keeps the subject from running, if one does.
    pub obstacle: Option<Refusal>,
}

pub struct WhyView<'a> {
    pub cluster: &'a Cluster,
    pub meter: &'a Meter,
    pub subject: &'a Subject,
    /// The fixes to offer, if the subject is an earlier refusal.
    pub fixes: &'a [Fix],
    /// The decision of Slurm's queue about a job. It takes a whole pass, so it is made only once.
    pub decision: OnceCell<Option<Decision>>,
}

impl WhyView<'_> {
    fn decision(&self) -> Option<&Decision> {
        let Subject::Job(id) = self.subject else { return None };
        let predict = || self.cluster.predict_next_start(*id, &CancelToken::default());
        self.decision.get_or_init(predict).as_ref()
    }

    fn explanation(&self) -> Explanation {
        let mut explanation = match self.subject {
            Subject::Job(id) => job::with_decision(self.cluster, *id, self.decision()),
            subject => explanation(self.cluster, subject, self.fixes),
        };
        add_use(&mut explanation.page, self.cluster, self.meter, self.subject);
        explanation
    }
}

impl<'a> View<'a> for WhyView<'a> {
    fn page(&self) -> Page {
        self.explanation().page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        let Explanation { page, obstacle } = self.explanation();
        let code = obstacle.as_ref().map(Refusal::code);
        let mut json = json!({"message": page.to_string(), "obstacle": code});
        if let Some(obstacle) = &obstacle {
            values::merge(&mut json, refused::refusal_fields(obstacle));
        }
        if let Some(start) = self.decision().and_then(Decision::start) {
            values::merge(&mut json, preemption::fields(self.cluster, &start.preemption));
        }
        if let Subject::Job(id) = self.subject {
            values::merge(
                &mut json,
                slurm_job::own_view_fields(self.cluster, &self.cluster.jobs[*id]),
            );
        }
        if matches!(self.subject, Subject::Refusal(_)) {
            json["fixes"] = self.fixes.iter().map(refused::fix_json).collect();
        }
        json
    }

    /// An explanation is unsure only where it predicts that work would start, or gives a fair
    /// share.
    fn unsure(&self) -> Unsure {
        let cluster = self.cluster;
        match self.subject {
            Subject::Refusal(refused) => refused.refusal.unsure(),
            Subject::Domain(id) => {
                let resumed = preview_resume(cluster, WorkId::Domain(*id));
                resumed.map(|outcome| outcome.unsure).unwrap_or_default()
            }
            Subject::Job(id) if let Some(decision) = self.decision() => {
                start_caveats(cluster, &cluster.jobs[*id], decision)
            }
            Subject::Job(id) | Subject::Pod(_, id, _) => {
                match preview_resume(cluster, WorkId::Job(*id)) {
                    Some(released) if released.cluster.jobs[*id].waiting() == 0 => released.unsure,
                    _ => Unsure::default(),
                }
            }
            Subject::Consumer(_) => Unsure::of_fair_share(cluster),
            Subject::Node(_) => Unsure::default(),
        }
    }
}

pub fn explanation(cluster: &Cluster, subject: &Subject, fixes: &[Fix]) -> Explanation {
    match subject {
        Subject::Domain(id) => domain(cluster, *id),
        Subject::Job(id) => job(cluster, *id),
        Subject::Pod(name, id, task) => job::pod(cluster, name, *id, *task),
        Subject::Node(id) => Explanation { page: node(cluster, *id), obstacle: None },
        Subject::Consumer(id) => {
            let page = account::page(cluster, *id).unwrap_or_else(|| consumer::page(cluster, *id));
            Explanation { page, obstacle: None }
        }
        Subject::Refusal(earlier) => {
            let mut page = refused::page(earlier, fixes);
            if let Refusal::NoCapacity(shortage) = &earlier.refusal
                && let OwnedAsk::Task(_, spec) = &shortage.need
            {
                page.append(pool::dead_slots(&earlier.at, &spec.group));
            }
            Explanation { page, obstacle: Some(earlier.refusal.clone()) }
        }
    }
}

/// Puts the subject's measured use, if it has any, under the first line of its explanation.
pub fn add_use(page: &mut Page, cluster: &Cluster, meter: &Meter, subject: &Subject) {
    if let Some(thing) = subject.metered() {
        let position = page.blocks.len().min(1);
        page.blocks.splice(position..position, measured::lines(cluster, meter, thing).blocks);
    }
}

/// The warning for a replica or task whose node would now refuse it for these `causes`. `None` if
/// there are no causes.
fn misplacement_warning(terms: &Terms, causes: &[Cause]) -> Option<String> {
    if causes.is_empty() {
        return None;
    }
    let causes: Vec<_> = causes.iter().map(|cause| rules::cause_name(terms, cause)).collect();
    Some(format!("stays, but would not be placed here now: {}", causes.join(", ")))
}
