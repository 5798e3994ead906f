//! What would happen if work that was set aside were let run.

use crate::engine::command::DomainVerb;
use crate::engine::domains::DomainState;
use crate::engine::place::WorkId;
use crate::engine::{CancelToken, Cluster, Command, Outcome};

/// Wakes, enables or releases it on a copy. `None` if it is not set aside, or if that is refused.
pub fn preview_resume(cluster: &Cluster, id: WorkId) -> Option<Outcome> {
    let name = cluster.work_name(id);
    let command = match id {
        WorkId::Domain(id) => match cluster.domains[id].spec.state {
            DomainState::Active => return None,
            DomainState::Idle => Command::domain(DomainVerb::Wake, name),
            DomainState::Disabled => Command::domain(DomainVerb::Enable, name),
        },
        WorkId::Job(id) => {
            cluster.jobs[id].is_held().then(|| Command::Release { name: name.clone() })?
        }
    };
    cluster.apply(&command, &CancelToken::default()).ok()
}
