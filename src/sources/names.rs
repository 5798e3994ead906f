//! Turns another system's text into valid names and notes, and keeps the names of objects distinct.
//!
//! An object's name is its identity: a user's change refers to the name, and is replayed on each
//! new snapshot. So a name comes only from the object itself, and never from its place in a list.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::engine::Name;
use crate::engine::model::limits;
use crate::file::digest;
use crate::language::text::printable;

/// Names are cut this far short of the limit, to leave room for a suffix such as `~copy2`.
const MAX_BYTES: usize = limits::NAME_BYTES - 12;

/// Makes any text a valid name.
pub fn to_name(text: &str) -> Name {
    let text = printable(text);
    let text = text[..text.floor_char_boundary(MAX_BYTES)].trim();
    if text.is_empty() { "unnamed".into() } else { text.into() }
}

/// A form of a name that is the same however people type it: in any letter case, with accents
/// composed or not, in full-width letters, or with a full stop after it.
pub fn folded(name: &str) -> String {
    name.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// The name of a cluster that is read from a file. `default` is for standard input.
pub fn name_of_file(path: &Path, default: &str) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    if stem == "-" { default.to_owned() } else { stem.into_owned() }
}

/// Makes any text safe to store and print as the value of a key.
pub fn to_prose(text: &str) -> Name {
    printable(text).as_ref().into()
}

/// Joins remarks into the value of a `note` key.
pub fn to_note(remarks: &[&str]) -> Option<Name> {
    if remarks.is_empty() { None } else { Some(to_prose(&remarks.join("; "))) }
}

/// Six hexadecimal digits that are a checksum of a text, and are the same in every release.
pub fn short_digest(text: &str) -> String {
    // The digest's upper bits barely depend on the last bytes of the text, so the halves are mixed.
    let sum = digest(text);
    format!("{:06x}", (sum ^ (sum >> 32)) & 0xff_ffff)
}

/// Assigns distinct names to the objects of one kind.
///
/// An object has its plain name unless another wants the same. Then each of them is named
/// `name~qualifier` and none keeps the plain name, so that a change which refers to the plain name
/// is refused, and does not reach the wrong object.
#[derive(Default)]
pub struct Names {
    /// How many objects want each plain name.
    claims: HashMap<Name, usize>,
    taken: HashSet<Name>,
    /// The last number that was given to a repeat of each name.
    repeats: HashMap<Name, u64>,
}

impl Names {
    /// Records that an object will ask for this plain name. Call it for every object before naming
    /// any.
    pub fn claim(&mut self, plain: &str) {
        *self.claims.entry(to_name(plain)).or_default() += 1;
    }

    /// Names an object. `qualifier`, such as the object's kind, is appended only if another object
    /// wants the same plain name.
    pub fn name(&mut self, plain: &str, qualifier: &str) -> Name {
        let name = to_name(plain);
        let is_contested = self.claims.get(&name).is_some_and(|&claims| claims > 1);
        if !is_contested && self.taken.insert(name.clone()) {
            return name;
        }
        self.qualified(plain, qualifier)
    }

    /// Names an object `plain~qualifier`, whether or not another wants the plain name.
    pub fn qualified(&mut self, plain: &str, qualifier: &str) -> Name {
        let mut full = printable(&format!("{plain}~{qualifier}")).into_owned();
        if full.len() > MAX_BYTES {
            let ending = format!("~{}", short_digest(&full));
            full.truncate(full.floor_char_boundary(MAX_BYTES - ending.len()));
            full += &ending;
        }
        self.unique(&full)
    }

    /// Names an object whose system already keeps names distinct. Only an object that the source
    /// lists twice gets a number after its name.
    pub fn unique(&mut self, wanted: &str) -> Name {
        let wanted = to_name(wanted);
        let repeats = self.repeats.entry(wanted.clone()).or_insert(1);
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            *repeats += 1;
            name = format!("{wanted}~{repeats}").into();
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(objects: &[(&str, &str)]) -> Vec<String> {
        let mut names = Names::default();
        for (plain, _) in objects {
            names.claim(plain);
        }
        objects.iter().map(|(plain, qualifier)| names.name(plain, qualifier).to_string()).collect()
    }

    #[test]
    fn no_object_keeps_a_name_that_another_wants() {
        assert_eq!(named(&[("a", "x"), ("b", "x"), ("a", "y")]), ["a~x", "b", "a~y"]);
        assert_eq!(named(&[("a", "y"), ("a", "x")]), ["a~y", "a~x"]);
        assert_eq!(named(&[("a", "x"), ("a", "x")]), ["a~x", "a~x~2"]);
    }

    #[test]
    fn long_names_that_differ_only_at_their_ends_are_told_apart_in_any_order() {
        let [first, second] = ["1", "2"].map(|end| "x".repeat(300) + end);
        let forwards = named(&[(&first, "job"), (&second, "job")]);
        let backwards = named(&[(&second, "job"), (&first, "job")]);
        assert_ne!(forwards[0], forwards[1]);
        assert_eq!((&forwards[0], &forwards[1]), (&backwards[1], &backwards[0]));
        assert!(forwards[0].len() <= MAX_BYTES);
    }
}
