//! The eight tabs of the console, and the action that switches to each.

use crate::console::basics::keymap::Action;
use crate::engine::keywords;

keywords!(
    /// A tab in the tab bar. The string after each variant is the tab's name in a tour's `#! tab`
    /// directive. The title on the screen may differ, because it depends on the cluster's system.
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
