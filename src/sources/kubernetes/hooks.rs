//! Reads the annotation by which a Helm chart marks an object as a hook. `helm template` prints
//! every hook, but an install or an upgrade creates only some of them.

use crate::engine::model::kubernetes::Hook;
use crate::sources::kubernetes::annotations::HELM_HOOK;
use crate::sources::kubernetes::api::Item;

/// The events that Helm knows. It never creates an object that names any other.
const EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
];

/// What Helm does with a chart.
#[derive(Clone, Copy)]
pub enum Release {
    Install,
    Upgrade,
}

impl Release {
    pub fn word(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
        }
    }

    /// When Helm creates this object. `None` if it is no hook, or one that this release does not
    /// run.
    pub fn runs(self, item: &Item) -> Option<Hook> {
        let stated = item.metadata.annotations.text(HELM_HOOK)?.to_lowercase();
        let events: Vec<_> = stated.split(',').map(str::trim).collect();
        if !events.iter().all(|event| EVENTS.contains(event)) {
            return None;
        }
        let has_event = |when: &str| events.contains(&&*format!("{when}-{}", self.word()));
        match (has_event("pre"), has_event("post")) {
            (true, true) => Some(Hook::Both),
            (true, false) => Some(Hook::Before),
            (false, true) => Some(Hook::After),
            (false, false) => None,
        }
    }
}

pub fn is_hook(item: &Item) -> bool {
    item.metadata.annotations.text(HELM_HOOK).is_some()
}
