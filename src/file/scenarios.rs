//! The `[[scenario]]` entries of a cluster file. The file's own cluster is the scenario `main`,
//! which has no entry.

use crate::engine::Name;
use crate::engine::model::spec::spec;
use crate::file::section::{Item, Order, Section};
use crate::language::ValueError;
use crate::language::codec::{Codec, Raw};
use crate::language::keys::{Keys, key_table};

pub const MAIN: &str = "main";

spec!(
    ScenarioSpec,
    ScenarioOptions { commands: String = String::new(), cluster: String = String::new() }
);

/// A scenario's name and entry.
pub type Stored = (Name, ScenarioSpec);

/// Text of any number of lines. It is parsed when the workspace opens the scenario.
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

pub static KEYS: Keys<ScenarioOptions> = key_table! {
    commands: Lines = "a script that leads to it from this file's cluster",
    cluster: Lines = "a whole cluster file to start from instead, if it parted from this one before that was last changed",
};

pub(super) fn section(scenarios: &[Stored]) -> Section<'_> {
    let default = ScenarioSpec::default();
    let items =
        scenarios.iter().map(move |(name, spec)| Item::differing_from(name, KEYS, spec, &default));
    Section::new::<ScenarioSpec>("scenario", Order::Kept, KEYS, Box::new(items))
}
