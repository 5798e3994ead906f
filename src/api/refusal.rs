//! The refusal of a command: its reason, the causes on each node, and the fixes for it.

use std::fmt;

use arrayvec::ArrayString;

use crate::api::outcome::caveats;
use crate::api::{CancelToken, Caveat, Cluster, Command, Error, Fix};
use crate::engine::model::{limits, work};
use crate::plan::fixes::fixes;
use crate::{engine, report};

/// A refusal keeps its cluster and command, so that causes and fixes are only worked out on demand.
#[derive(Clone, Debug)]
struct Refused {
    cluster: Cluster,
    command: engine::Command,
    refusal: engine::Refusal,
}

/// The reason why a command was not accepted. Its text says why each node rejected the work.
#[derive(Clone, Debug)]
pub struct Refusal(Box<Refused>);

/// A test that a node failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// The code may be any resource's name. It is stored inline so that a cause is `Copy`.
    code: ArrayString<{ limits::NAME_BYTES }>,
    need_and_free: Option<(u64, u64)>,
}

impl Refusal {
    pub(super) fn new(cluster: &Cluster, command: &Command, refusal: engine::Refusal) -> Self {
        Self(Box::new(Refused { cluster: cluster.clone(), command: command.0.clone(), refusal }))
    }

    /// A code such as `no_capacity`, as in JSON. Later releases may add codes.
    pub fn reason(&self) -> &str {
        self.0.refusal.code()
    }

    /// With `no_capacity` and `over_quota`: every node of the group, and the tests that it fails.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, Vec<Cause>)> {
        let shortage = match &self.0.refusal {
            engine::Refusal::NoCapacity(shortage) => Some(shortage),
            _ => None,
        };
        shortage.into_iter().flat_map(|shortage| shortage.diagnose()).map(
            |(_, node, mut causes)| {
                causes.dedup_by(|a, b| a.code() == b.code());
                (&*node.name, causes.iter().map(Cause::new).collect())
            },
        )
    }

    /// How many replicas or tasks were to be placed, if that is what was refused.
    pub fn wanted(&self) -> Option<u64> {
        self.0.refusal.progress().map(|progress| progress.wanted)
    }

    /// How many of those replicas or tasks did find a node.
    pub fn fit(&self) -> Option<u64> {
        self.0.refusal.progress().map(|progress| progress.fit)
    }

    /// With `cannot_drain`: the domains and jobs whose budgets keep them where they are.
    pub fn blocked(&self) -> Vec<&str> {
        match &self.0.refusal {
            engine::Refusal::CannotDrain { blocked, after, .. } => {
                report::wording::states::work_names(after, blocked)
            }
            _ => Vec::new(),
        }
    }

    /// The caveats of the refusal. There are none if it is certain.
    pub fn unsure(&self) -> Vec<Caveat> {
        caveats(&self.0.refusal.unsure())
    }

    /// Up to five ways to have the command accepted, the least harmful first. Each was run on a
    /// copy.
    pub fn fixes(&self, cancel: &CancelToken) -> Result<Vec<Fix>, Error> {
        let Refused { cluster, command, refusal } = &*self.0;
        let found = fixes(&cluster.model, command, refusal, &cancel.for_call());
        if cancel.is_cancelled() {
            return Err(Error::refused(&cluster.model, &engine::Refusal::Cancelled));
        }
        Ok(found.into_iter().map(|fix| Fix::new(cluster, fix)).collect())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refused { cluster, command, refusal } = &*self.0;
        report::wording::refusal::page(&cluster.model, refusal, refusal.failed_member(command))
            .fmt(f)
    }
}

impl std::error::Error for Refusal {}

impl Cause {
    fn new(cause: &work::Cause) -> Self {
        Self {
            code: ArrayString::from(cause.code()).unwrap_or_default(),
            need_and_free: cause.need_and_free(),
        }
    }

    /// A code such as `memory` or `cordoned`, or the name of a resource, as in JSON. Later releases
    /// may add codes.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// If the cause is a resource: the amount that is needed and the amount that is free, in bytes,
    /// thousandths of a thread, or as a count.
    pub fn need_and_free(&self) -> Option<(u64, u64)> {
        self.need_and_free
    }
}
