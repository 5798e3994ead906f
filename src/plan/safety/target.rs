//! The safety target: which losses a plan must leave the cluster able to survive.

use crate::engine::keywords;
use crate::engine::model::settings::Settings;

/// The safety margin that a command asks for with `--survive` and `--zones`. An option that is not
/// given comes from the cluster's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Margin {
    pub survive: Option<bool>,
    pub zones: Option<bool>,
}

keywords!(
    /// Which losses of nodes, or of zones, the cluster must survive: none, those that it survives
    /// today, or any one.
    Level { Off = "off", AsToday = "as_today", Any = "any", }
);

/// The levels that hold for one question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub nodes: Level,
    pub zones: Level,
}

impl Level {
    fn from_option(stated: Option<bool>) -> Self {
        match stated {
            None => Self::AsToday,
            Some(true) => Self::Any,
            Some(false) => Self::Off,
        }
    }
}

impl Margin {
    /// No margin at all, which gives the tightest plan.
    #[cfg(test)]
    pub const NONE: Self = Self { survive: Some(false), zones: None };

    /// Combines the options with the settings. An option overrules a setting. Turning `survive` off
    /// also turns `zones` off, unless `zones` is stated beside it or on the command.
    pub fn target(self, settings: &Settings) -> Target {
        let survive = self.survive.or(settings.survive);
        let mut zones = self.zones;
        if self.survive != Some(false) {
            zones = zones.or(settings.zones);
        }
        if survive == Some(false) {
            zones = zones.or(Some(false));
        }
        Target { nodes: Level::from_option(survive), zones: Level::from_option(zones) }
    }
}

impl Target {
    /// Whether any loss must be survived.
    pub fn is_on(self) -> bool {
        self.nodes != Level::Off || self.zones != Level::Off
    }

    /// The level for the loss of a zone, or of a node.
    pub fn level(self, is_zone: bool) -> Level {
        if is_zone { self.zones } else { self.nodes }
    }

    /// A purchase must leave room to lose any one node, even if there is no such room today.
    pub fn for_purchase(self) -> Self {
        if self.nodes == Level::AsToday { Self { nodes: Level::Any, ..self } } else { self }
    }
}
