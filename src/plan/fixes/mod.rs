//! Finds fixes: ways to have a refused command accepted.
//!
//! The refused command is called the *request*. A fix changes the request, or puts *steps* before
//! it, or both. Each kind of fix is a method of [`FixSearch`] that proposes candidates, and is
//! listed in [`fixes`]. `verify.rs` then runs every candidate on a copy, so that a fix always
//! works, has no needless step, keeps every budget, and touches nothing that is protected.

mod add_nodes;
mod budgets;
mod change_request;
mod cost;
#[cfg(feature = "program")]
pub mod for_finding;
mod idle;
pub(super) mod limits;
mod moves;
mod near_misses;
mod reopen;
mod search;
mod single_move;
mod smaller;
mod spare_host;
mod verify;

pub use cost::Cost;

use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::plan::fixes::search::FixSearch;
use crate::sort::StableSort;

const MAX_FIXES: usize = 5;
/// A longer list of steps is no longer useful advice.
const MAX_STEPS: usize = 12;

/// The kind of a fix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Wake or enable the domain that the request is about.
    Prepare,
    /// Ask for these values instead.
    Smaller(Vec<Reduced>),
    /// Let the domain share threads with others.
    Oversubscribe,
    /// Move other work out of the way.
    Move {
        /// No fix has fewer moves than this.
        bound: u64,
    },
    /// Idle other domains.
    Idle,
    /// Uncordon or recover nodes.
    Reopen,
    /// Give more replicas or tasks to work whose disruption budget stops a drain.
    ScaleUp,
    LoosenBudget,
    /// Raise a quota, a share or a user's limit.
    RaiseLimit,
    Preempt,
    AddNodes {
        count: u64,
        /// The node that they all copy, if there is one and they differ from it only in their
        /// zone.
        like: Option<Name>,
        /// How many new zones they are in.
        further_zones: u64,
    },
    /// Create the domain in this group instead.
    OtherGroup(Name),
    /// Let the job's tasks wait.
    Queue,
    /// Steps that end a finding. There is no request.
    #[cfg(feature = "program")]
    ResolveFinding,
}

/// A key of the request, with the smaller value that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reduced {
    Domains(u64),
    Replicas(u64),
    Tasks(u64),
    Index(u64),
    Memory(u64),
    Cache(u64),
    Threads(u64),
    Cores(u64),
    Gpus(u64),
    Storage(u64),
    Slots(u64),
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub remedy: Remedy,
    /// The steps, and then the request, changed or not.
    pub commands: Vec<Command>,
    pub outcome: Outcome,
    pub cost: Cost,
}

/// A fix that was found, with its place in the order of finding.
struct Ranked {
    fix: Fix,
    /// Among all fixes, and among those of its kind.
    position: usize,
    position_in_kind: usize,
}

/// The fewest moves that were found to have the request accepted, and then the request.
pub(super) fn moves_that_make_room(
    cluster: &Cluster,
    request: &Command,
    refusal: &Refusal,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let search = FixSearch {
        cluster,
        request,
        resolved: &cluster.resolve(request),
        refusal,
        cancel,
        steps_at_start: cancel.steps_spent(),
        groups_with_spare_host: &spare_host::groups_with_spare_host(cluster, request, cancel),
        keeps_spare_host: false,
    };
    let verified = search.move_work().into_iter().filter_map(|candidate| search.verify(candidate));
    verified.map(|fix| fix.commands).min_by_key(Vec::len)
}

/// Up to five fixes, the least harmful first.
pub fn fixes(
    cluster: &Cluster,
    request: &Command,
    refusal: &Refusal,
    cancel: &CancelToken,
) -> Vec<Fix> {
    // Among fixes that do the same harm, this is their order.
    let kinds = [
        FixSearch::prepare,
        FixSearch::smaller,
        FixSearch::oversubscribe,
        FixSearch::move_work,
        FixSearch::idle_domains,
        FixSearch::reopen_nodes,
        FixSearch::scale_up,
        FixSearch::loosen_budgets,
        FixSearch::raise_limit,
        FixSearch::preempt,
        FixSearch::add_nodes,
        FixSearch::other_groups,
        FixSearch::queue,
    ];
    let resolved = &*cluster.resolve(request);
    let groups_with_spare_host = &spare_host::groups_with_spare_host(cluster, request, cancel);
    let mut found: Vec<Ranked> = Vec::new();
    for (done, propose) in kinds.iter().enumerate() {
        if cancel.is_cancelled() {
            break;
        }
        cancel.report_progress(done as u64, kinds.len() as u64);
        let search = FixSearch {
            cluster,
            request,
            resolved,
            refusal,
            cancel,
            steps_at_start: cancel.steps_spent(),
            groups_with_spare_host,
            keeps_spare_host: false,
        };
        let verified =
            propose(&search).into_iter().filter_map(|candidate| search.verify(candidate));
        for (position_in_kind, fix) in verified.enumerate() {
            if found.iter().all(|other| other.fix.commands != fix.commands) {
                found.push(Ranked { fix, position: found.len(), position_in_kind });
            }
        }
    }

    // Variety comes first: a second fix of one kind never pushes out the first of another.
    found.stable_sort_by_key(|ranked| (ranked.position_in_kind, ranked.fix.cost.harm()));
    found.truncate(MAX_FIXES);
    found.stable_sort_by_key(|ranked| (ranked.fix.cost.harm(), ranked.position));
    found.into_iter().map(|ranked| ranked.fix).collect()
}
