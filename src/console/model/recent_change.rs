//! The rows that have just changed, and so are lit for a moment.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::console::widgets::columns::Light;
use crate::engine::Name;
use crate::engine::model::event::{Event, Events};
use crate::report::news::Thing;

const AFTER_COMMAND: Duration = Duration::from_millis(1200);
/// Nobody is waiting for an update, so it gets longer to catch the eye.
const AFTER_UPDATE: Duration = Duration::from_secs(2);

enum Changed {
    /// An event does not say what kind of thing a name stands for.
    ByCommand(HashSet<Name>),
    ByUpdate(HashSet<Thing>),
}

/// The things that one command or one update changed. Each such change fades at its own time.
pub struct RecentChange {
    changed: Changed,
    pub until: Instant,
}

impl RecentChange {
    pub fn of_command(events: &Events, now: Instant) -> Self {
        let names = events.list.iter().flat_map(Event::names).cloned().collect();
        Self { changed: Changed::ByCommand(names), until: now + AFTER_COMMAND }
    }

    pub fn of_update(things: HashSet<Thing>, now: Instant) -> Self {
        Self { changed: Changed::ByUpdate(things), until: now + AFTER_UPDATE }
    }

    pub fn light(&self, thing: &Thing) -> Option<Light> {
        match (&self.changed, thing) {
            (Changed::ByUpdate(things), _) => things.contains(thing).then_some(Light::Update),
            (Changed::ByCommand(names), Thing::Named(_, name)) => {
                names.contains(name).then_some(Light::Command)
            }
            (Changed::ByCommand(_), Thing::Task { .. } | Thing::Setting(_)) => None,
        }
    }
}
