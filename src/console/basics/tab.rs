//! The eight tabs of the console, and the key that shows each.

use crate::console::basics::keymap::Action;
use crate::engine::keywords;

keywords!(
    /// A position in the tab bar. The word is the name by which a tour asks for the tab; the title
    /// on the screen depends on the cluster's system.
    Tab {
        Overview = "Overview",
        Nodes = "Nodes",
        Domains = "Domains",
        Slots = "Slots",
        Shares = "Shares",
        Plan = "Plan",
        Host = "Host",
        Setup = "Setup",
    }
);

impl Tab {
    /// The action that switches to this tab.
    pub fn action(self) -> Action {
        match self {
            Self::Overview => Action::Overview,
            Self::Nodes => Action::Nodes,
            Self::Domains => Action::Domains,
            Self::Slots => Action::Slots,
            Self::Shares => Action::Shares,
            Self::Plan => Action::Plan,
            Self::Host => Action::Host,
            Self::Setup => Action::Setup,
        }
    }
}
