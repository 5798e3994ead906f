//! The other scenarios that a cluster file holds. The file's own cluster is the first.

use crate::engine::Name;
use crate::engine::settings::Spec;
use crate::engine::spec::spec;
use crate::file::describe::{Item, Order, Sink};
use crate::language::ValueError;
use crate::language::codec::{Codec, Raw};
use crate::language::keys::{Key, KeyInfo, Keys, key, keys};

pub const MAIN: &str = "main";

spec!(
    ScenarioSpec,
    ScenarioOptions { commands: String = String::new(), cluster: String = String::new() }
);

pub type Stored = (Name, ScenarioSpec);

/// Text of any number of lines, which is parsed later.
struct Lines;

impl Codec for Lines {
    type Value = String;

    fn read(raw: &Raw) -> Result<String, ValueError> {
        raw.scalar().map(str::to_owned)
    }

    fn write(text: &String) -> Raw {
        Raw::text(text)
    }
}

pub const KEYS: Keys<ScenarioOptions> = keys! {
    commands: Lines = "a script that leads to it from this file's cluster",
    cluster: Lines = "a whole cluster file to start from instead, if it parted from this one before that was last changed",
};

pub(super) fn describe(scenarios: &[Stored], sink: &mut impl Sink) {
    let item = |(name, spec): &Stored| Item {
        name: name.clone(),
        stated: spec.beyond(&ScenarioSpec::default()),
        spec: spec.clone(),
        implied: false,
    };
    sink.section("scenario", Order::Kept, KEYS, scenarios.iter().map(item));
}
