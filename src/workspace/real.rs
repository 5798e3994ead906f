//! Says which cluster is the real one, as against the user's hypothetical changes.

use crate::engine::Cluster;
use crate::workspace::history::State;
use crate::workspace::{Origin, Workspace};

impl Workspace {
    /// A save puts the user's changes into a file, but never into a running system.
    fn real_state(&self) -> &State {
        if self.source.origin.is_live() { &self.base } else { self.saved.main() }
    }

    /// The cluster as its source has it.
    pub fn real_cluster(&self) -> &Cluster {
        &self.real_state().cluster
    }

    /// Whether the open scenario has no change on top of the real cluster.
    pub fn shows_real_cluster(&self) -> bool {
        self.state().id == self.real_state().id
    }

    /// Whether the source describes anything real. A sample does not, unless it is an import, and
    /// neither does a cluster that is being built from nothing.
    pub fn has_real_cluster(&self) -> bool {
        let real = self.real_cluster();
        let is_made_up =
            matches!(self.source.origin, Origin::Sample(_)) && real.settings.source.is_none();
        !is_made_up && !real.nodes.is_empty()
    }

    /// Whether the open scenario has hypothetical changes on top of something real.
    pub fn has_what_ifs(&self) -> bool {
        self.has_real_cluster() && !self.shows_real_cluster()
    }
}
