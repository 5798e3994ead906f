//! The part of `rightsize` that fixes a finding: it raises the requests of one domain or job, and
//! lowers none.

use crate::engine::model::ask::WorkId;
use crate::plan::rightsize::decision::{Sizer, Verdict};
use crate::plan::rightsize::{apply, containers, replicas};
use crate::plan::search::DraftPlan;
use crate::usage::Usage;

/// Adds the raises to the draft, with any moves that make room for them.
pub fn raise_requests(draft: &mut DraftPlan<'_>, usage: &Usage, work: WorkId) {
    let cluster = draft.cluster();
    let sizer = Sizer::new(cluster, usage);
    let mut decisions = match work {
        WorkId::Job(id) if cluster.jobs[id].spec.is_workload() => containers::decide(&sizer, id),
        WorkId::Job(_) | WorkId::Domain(_) => replicas::decide(&sizer, work),
    };
    for decision in decisions.iter_mut().filter(|decision| !decision.is_raise()) {
        decision.verdict = Verdict::Right;
    }
    apply::make_resizes(draft, &mut decisions);
}
