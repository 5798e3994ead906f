//! The fixes that need no search: wake the domain first, preempt, choose another group, or queue.

use crate::engine::model::command::{DomainVerb, JobEdit};
use crate::engine::model::refusal::Kind;
use crate::engine::{Command, Name, Refusal};
use crate::plan::fixes::Remedy;
use crate::plan::fixes::search::{Candidate, FixSearch};

impl FixSearch<'_> {
    /// Wakes or enables a domain that is in the wrong state for the request.
    pub(super) fn prepare(&self) -> Vec<Candidate> {
        let Refusal::WrongState { kind: Kind::Domain, name, .. } = self.refusal else {
            return Vec::new();
        };
        let candidate = |verb| {
            let step = Command::domain(verb, name);
            let (steps, request) = match self.request {
                Command::Domain { verb: DomainVerb::Idle, .. } => return None,
                // The user only chose the wrong one of the two verbs.
                Command::Domain { verb: DomainVerb::Wake | DomainVerb::Enable, .. } => {
                    (Vec::new(), step)
                }
                request => (vec![step], request.clone()),
            };
            Some(Candidate { remedy: Remedy::Prepare, steps, request })
        };
        [DomainVerb::Wake, DomainVerb::Enable].into_iter().filter_map(candidate).collect()
    }

    /// Adds `--preempt` to a `create` or `submit`.
    pub(super) fn preempt(&self) -> Vec<Candidate> {
        let mut request = self.request.clone();
        let work = match &mut request {
            Command::Create { options, .. } => &mut options.work,
            Command::Submit { options, .. } => &mut options.work,
            _ => return Vec::new(),
        };
        work.get_or_insert_default().preempt = Some(true);
        vec![Candidate { remedy: Remedy::Preempt, steps: Vec::new(), request }]
    }

    /// Takes a `create` to the largest other groups that accept it. This is only for imports that
    /// bring their own groups, since the groups of any other cluster may be for other kinds of
    /// work.
    pub(super) fn other_groups(&self) -> Vec<Candidate> {
        const MAX_GROUPS: usize = 2;
        if self.cluster.usual_group().is_none() || self.refusal.progress().is_none() {
            return Vec::new();
        }
        let candidate = |group: &Name| {
            let mut request = self.request.clone();
            let Command::Create { options, .. } = &mut request else { return None };
            options.group = Some(group.clone());
            let remedy = Remedy::OtherGroup(group.clone());
            self.accepts(&[], &request).then_some(Candidate { remedy, steps: Vec::new(), request })
        };
        self.cluster.groups_by_size().into_iter().filter_map(candidate).take(MAX_GROUPS).collect()
    }

    /// Adds `--queue` to a request that adds tasks.
    pub(super) fn queue(&self) -> Vec<Candidate> {
        let mut request = self.resolved.clone();
        match &mut request {
            Command::Submit { queue, .. }
            | Command::Job { queue, edit: JobEdit::Rescale(_) | JobEdit::Clone { .. }, .. } => {
                *queue = Some(true)
            }
            _ => return Vec::new(),
        }
        vec![Candidate { remedy: Remedy::Queue, steps: Vec::new(), request }]
    }
}
