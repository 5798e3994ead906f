//! What must hold of our own parsers on any input. The fuzzer calls these, and so does a test, with
//! what it found.

use std::fmt::Debug;

use crate::engine::model::hostlist::{HostList, compress};
use crate::language::request::{Change, Request};
use crate::language::script::parse_line;
use crate::language::{quantity, text};
use crate::sources::{kubernetes, slurm};

/// A command that parses is printed as text that parses to the same command.
pub fn commands(input: &str) {
    if let Ok(Some(Request::Change { change: Change::Commands(commands), .. })) = parse_line(input)
    {
        let printed = commands.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        assert_eq!(
            parse_line(&printed),
            Ok(Some(Request::Change { change: Change::Commands(commands), dry_run: false })),
            "{printed}"
        );
    }
}

/// Whatever is read is written back exactly.
pub fn sizes(input: &str) {
    reads_back(input, quantity::size, |bytes| quantity::write_size(bytes, "iB"));
    reads_back(input, quantity::milli, quantity::write_milli);
    reads_back(input, quantity::decimal, quantity::write_decimal);
    reads_back(input, quantity::duration, quantity::write_duration);
    reads_back(input, quantity::clock, quantity::write_clock);
}

#[track_caller]
fn reads_back<T: Copy + Debug + PartialEq>(
    input: &str,
    read: fn(&str) -> Result<T, crate::language::ValueError>,
    write: fn(T) -> String,
) {
    if let Ok(value) = read(input) {
        assert_eq!(read(&write(value)), Ok(value));
    }
}

/// A list has as many names as it said, and they survive being written as lists again.
pub fn host_lists(input: &str) {
    let Some(list) = HostList::parse(input).ok().filter(|list| list.count() <= 2000) else {
        return;
    };
    let names = list.expand();
    assert_eq!(names.len() as u64, list.count());
    let pieces = compress(names.iter().map(|name| &**name));
    assert_eq!(
        pieces
            .iter()
            .flat_map(|piece| HostList::of_name(piece)
                .map(|list| list.expand())
                .unwrap_or_default())
            .collect::<Vec<_>>(),
        names
    );
}

/// A binary suffix never makes a quantity smaller than the decimal one does.
pub fn quantities(input: &str) {
    let [plain, kilo, kibi] = ["", "k", "Ki"]
        .map(|suffix| kubernetes::quantity::thousandths(&format!("{}{suffix}", input.trim())));
    if let (Some(plain), Some(kilo), Some(kibi)) = (plain, kilo, kibi) {
        assert!(plain <= kilo && kilo <= kibi);
    }
}

/// Every snapshot can be stored as a cluster file that opens as the same cluster. Form feeds stand
/// between the outputs of the commands.
pub fn slurm(input: &str) {
    let mut outputs = slurm::Outputs::default();
    for text in input.split('\u{c}') {
        // A text that is not recognised is skipped, as in a folder.
        let _ = outputs.add("", text);
    }
    if let Ok(snapshot) = slurm::snapshot(&outputs)
        && let Ok(stored) = snapshot.to_toml()
    {
        assert!(!stored.contains(|c| c != '\n' && text::is_unprintable(c)));
        snapshot.assert_survives_storing();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_the_fuzzer_found_stays_mended() {
        let targets = [
            ("commands", super::commands as fn(&str)),
            ("sizes", super::sizes),
            ("host_lists", super::host_lists),
            ("quantities", super::quantities),
            ("slurm", super::slurm),
        ];
        for (name, target) in targets {
            let folder = format!("{}/tests/fuzz-inputs/{name}", env!("CARGO_MANIFEST_DIR"));
            for entry in std::fs::read_dir(folder).unwrap() {
                target(&std::fs::read_to_string(entry.unwrap().path()).unwrap());
            }
        }
    }
}
