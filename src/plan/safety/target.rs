//! Which losses a plan must leave the cluster able to survive.

use crate::engine::keywords;
use crate::engine::settings::Settings;

/// `--survive` and `--zones` as they were given. What is not given comes from the cluster's
/// settings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Margin {
    pub survive: Option<bool>,
    pub zones: Option<bool>,
}

keywords!(
    /// Which of the losses of one kind, nodes or zones, the cluster must survive.
    Level { Off = "off", AsToday = "as_today", Any = "any", }
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub nodes: Level,
    pub zones: Level,
}

impl Level {
    fn of(stated: Option<bool>) -> Self {
        match stated {
            None => Self::AsToday,
            Some(true) => Self::Any,
            Some(false) => Self::Off,
        }
    }
}

impl Margin {
    /// That of the tightest plan.
    #[cfg(test)]
    pub const NONE: Self = Self { survive: Some(false), zones: None };

    /// To turn `survive` off turns `zones` off too, unless that is stated in the same place or on
    /// the command.
    pub fn target(self, settings: &Settings) -> Target {
        let survive = self.survive.or(settings.survive);
        let usual_zones = settings.zones.filter(|_| self.survive != Some(false));
        let zones = self.zones.or(usual_zones).or(survive.filter(|&is_on| !is_on));
        Target { nodes: Level::of(survive), zones: Level::of(zones) }
    }
}

impl Target {
    pub fn is_on(self) -> bool {
        self.nodes != Level::Off || self.zones != Level::Off
    }

    pub fn level(self, is_zone: bool) -> Level {
        if is_zone { self.zones } else { self.nodes }
    }

    /// A purchase leaves room to lose any one node, even if there is none today.
    pub fn for_purchase(self) -> Self {
        if self.nodes == Level::AsToday { Self { nodes: Level::Any, ..self } } else { self }
    }
}
