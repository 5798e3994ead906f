//! Turns decisions into commands, in an order in which each is accepted.

use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Command, Refusal};
use crate::plan::fixes::moves_that_make_room;
use crate::plan::rightsize::decision::{Decision, Reason, Verdict};
use crate::plan::rightsize::{containers, replicas};
use crate::plan::search::DraftPlan;

/// A search for moves takes far longer than a resize, so only this many are made for one plan.
const MAX_SEARCHES: usize = 50;

/// The decisions about one domain or job, of which at least one is a new size.
type Resize<'a> = &'a mut [Decision];

/// Why a resize cannot be made.
enum Failure {
    Refused(Arc<Refusal>),
    Displaces,
}

fn command(cluster: &Cluster, decisions: &[Decision]) -> Command {
    match decisions[0].work {
        WorkId::Job(id) if cluster.jobs[id].spec.is_workload() => {
            containers::command(cluster, id, decisions)
        }
        work => replicas::command(cluster, work, decisions),
    }
}

fn has_new_size(decisions: &[Decision]) -> bool {
    decisions.iter().any(|decision| decision.new_size().is_some())
}

/// Adds the commands to the draft, unless one is refused or they leave any work with less running.
fn try_commands(draft: &mut DraftPlan<'_>, commands: Vec<Command>) -> Result<(), Failure> {
    let mut branch = draft.branch();
    branch.apply_all(commands).map_err(|refusal| Failure::Refused(refusal.into()))?;
    if !branch.is_harmless() {
        return Err(Failure::Displaces);
    }
    draft.append(branch);
    Ok(())
}

fn try_resize(draft: &mut DraftPlan<'_>, decisions: &[Decision]) -> Result<(), Failure> {
    let resize = command(&draft.start, decisions);
    try_commands(draft, vec![resize])
}

/// Makes each resize that is accepted, until no more are, and returns the rest. One resize can
/// free the room that another needs.
fn resize_in_place<'a>(draft: &mut DraftPlan<'_>, mut left: Vec<Resize<'a>>) -> Vec<Resize<'a>> {
    loop {
        let count = left.len();
        left.retain(|resize| draft.cancel.is_cancelled() || try_resize(draft, resize).is_err());
        if left.len() == count || draft.cancel.is_cancelled() {
            return left;
        }
    }
}

/// Makes a resize, after moves that make room for it if it needs any.
fn resize_with_moves(draft: &mut DraftPlan<'_>, decisions: &[Decision]) -> Result<(), Failure> {
    let result = try_resize(draft, decisions);
    if let Err(Failure::Refused(refusal)) = &result
        && let resize = command(&draft.start, decisions)
        && let Some(commands) =
            moves_that_make_room(draft.cluster(), &resize, refusal, draft.cancel)
        && try_commands(draft, commands).is_ok()
    {
        return Ok(());
    }
    result
}

fn give_up(decisions: &mut [Decision], failure: &Failure, is_given_up: fn(&Decision) -> bool) {
    for decision in decisions.iter_mut().filter(|decision| is_given_up(decision)) {
        if let Some(size) = decision.new_size() {
            decision.verdict = Verdict::LeftAlone(match failure {
                Failure::Refused(refusal) => Reason::Refused { size, refusal: refusal.clone() },
                Failure::Displaces => Reason::WouldDisplace { size },
            });
        }
    }
}

/// Adds the new sizes to the draft. A decision that cannot be carried out is changed to say why.
/// The decisions about one work must stand together.
pub fn make_resizes(draft: &mut DraftPlan<'_>, decisions: &mut [Decision]) {
    let by_work = decisions.chunk_by_mut(|a, b| a.work == b.work);
    let (raises, mut resizes): (Vec<_>, Vec<_>) = by_work
        .filter(|resize| has_new_size(resize))
        .partition(|resize| resize.iter().any(Decision::is_raise));
    // Work is made smaller first, which makes room for the raises.
    resizes.extend(raises);

    for (searches, resize) in resize_in_place(draft, resizes).into_iter().enumerate() {
        let attempt = if searches < MAX_SEARCHES { resize_with_moves } else { try_resize };
        let Err(failure) = attempt(draft, resize) else { continue };
        // Work that cannot get more of one resource can still give back some of the other.
        give_up(resize, &failure, Decision::is_raise);
        if has_new_size(resize)
            && let Err(failure) = try_resize(draft, resize)
        {
            give_up(resize, &failure, |_| true);
        }
    }
}
