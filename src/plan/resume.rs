//! Previews what would happen if an idle or disabled domain, or a held job, were let run. `why`
//! shows this.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::DomainState;
use crate::engine::{CancelToken, Cluster, Command, Outcome};

/// Wakes, enables or releases the work on a copy of the cluster. `None` if the work is not paused,
/// or the command is refused.
pub fn preview_resume(cluster: &Cluster, id: WorkId) -> Option<Outcome> {
    let name = cluster.work_name(id);
    let command = match id {
        WorkId::Domain(id) => match cluster.domains[id].spec.state {
            DomainState::Active => return None,
            DomainState::Idle => Command::domain(DomainVerb::Wake, name),
            DomainState::Disabled => Command::domain(DomainVerb::Enable, name),
        },
        WorkId::Job(id) if cluster.jobs[id].is_held() => Command::Release { name: name.clone() },
        WorkId::Job(_) => return None,
    };
    cluster.apply(&command, &CancelToken::default()).ok()
}
