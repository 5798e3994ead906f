//! The keys of every kind of object, such as a node's `cores`.
//!
//! Each key is declared once, as one line of a table: the field that it sets, the codec that reads
//! and writes its value, and its help. The cluster file, the commands' options, the console's forms
//! and the manual are all made from these tables.

mod cluster;
mod shares;
mod work;

pub use cluster::{CLUSTER, LIMITS, NODE};
pub use shares::{CONSUMER, GROUP, QUOTA, WINDOW};
pub use work::{DOMAIN, JOB, JOB_ENTRY, PROFILE, Replicas, SHAPE, Tasks};

use crate::language::ValueError;
use crate::language::codec::{Form, Raw};
use crate::language::text::same_word;

/// The part of a key that help, completion and forms need.
#[derive(Clone, Copy, Debug)]
pub struct KeyInfo {
    pub name: &'static str,
    pub help: &'static str,
    pub form: Form,
}

/// One key of the options `O`, in which every key is optional.
pub struct Key<O> {
    pub info: KeyInfo,
    pub set: fn(&mut O, &Raw) -> Result<(), ValueError>,
    /// Returns `None` if the key is not stated.
    pub get: fn(&O) -> Option<Raw>,
}

/// A table of keys. Tables are `static` and not `const`, so that their code is compiled only once.
pub type Keys<O> = &'static [Key<O>];

/// Makes a [`Keys`] table from lines of the form `field: Codec = "help",`.
///
/// A key has the name of its field, unless `as "name"` follows the field. A field in a boxed part
/// of the options is written as `part.field`, or as `part.inner.field`.
macro_rules! key_table {
    ($($($path:ident).+ $(as $name:literal)?: $codec:ty = $help:literal,)*) => {
        &[$($crate::language::keys::Key {
            info: $crate::language::keys::KeyInfo {
                name: key_table!(@name $($path).+ $(as $name)?),
                help: $help,
                form: <$codec as $crate::language::codec::Codec>::FORM,
            },
            set: |options, raw| {
                let value = <$codec as $crate::language::codec::Codec>::read(raw)?;
                key_table!(@field_mut options.$($path).+) = Some(value);
                Ok(())
            },
            get: |options| {
                let value = key_table!(@field options.$($path).+).as_ref()?;
                Some(<$codec as $crate::language::codec::Codec>::write(value))
            },
        },)*]
    };

    (@name $($path:ident).+ as $name:literal) => { $name };
    (@name $field:ident) => { stringify!($field) };
    (@name $part:ident.$($rest:ident).+) => { key_table!(@name $($rest).+) };

    (@field $options:ident.$field:ident) => { $options.$field };
    (@field $options:ident.$part:ident.$($rest:ident).+) => { $options.$part.as_ref()?.$($rest).+ };

    (@field_mut $options:ident.$field:ident) => { $options.$field };
    (@field_mut $options:ident.$part:ident.$($rest:ident).+) => {
        $options.$part.get_or_insert_default().$($rest).+
    };
}

pub(crate) use key_table;

/// The keys of a table from `first` to `last`. An unknown name is an error at compile time.
const fn key_range<O>(keys: Keys<O>, first: &str, last: &str) -> Keys<O> {
    let (through_last, _) = keys.split_at(position(keys, last) + 1);
    let (_, range) = through_last.split_at(position(keys, first));
    range
}

const fn position<O>(keys: Keys<O>, name: &str) -> usize {
    let mut position = 0;
    while !keys[position].info.name.eq_ignore_ascii_case(name) {
        position += 1;
    }
    position
}

/// Finds a key in any letter case, and with `-` for `_`.
pub fn find<O>(keys: Keys<O>, name: &str) -> Option<&'static Key<O>> {
    let name = name.trim();
    keys.iter().find(|key| same_word(key.info.name, name))
}

pub fn infos<O>(keys: Keys<O>) -> Vec<KeyInfo> {
    keys.iter().map(|key| key.info).collect()
}

/// The keys that `options` state, with their values.
pub fn stated<O>(keys: Keys<O>, options: &O) -> Vec<(&'static str, Raw)> {
    let mut stated = Vec::new();
    for key in keys {
        if let Some(value) = (key.get)(options) {
            stated.push((key.info.name, value));
        }
    }
    stated
}

/// Sets options by the names of their keys. Code that takes a `dyn Fill` is compiled once, and not
/// once for each kind of options.
pub trait Fill {
    fn key_names(&self) -> Vec<&'static str>;

    /// Sets a key, and returns its usual spelling with the result. `None` if there is no such key.
    fn fill(&mut self, name: &str, value: &Raw) -> Option<(&'static str, Result<(), ValueError>)>;
}

impl dyn Fill + '_ {
    /// The error for a key that is neither in the table nor in `also_known`.
    pub fn unknown_key(&self, name: &str, also_known: &[&'static str]) -> ValueError {
        ValueError::UnknownKey {
            name: name.to_owned(),
            known: [also_known, &self.key_names()].concat(),
        }
    }
}

/// Fills `options` through their table of keys.
pub struct Filler<'a, O: 'static> {
    pub keys: Keys<O>,
    pub options: &'a mut O,
}

impl<O> Fill for Filler<'_, O> {
    fn key_names(&self) -> Vec<&'static str> {
        self.keys.iter().map(|key| key.info.name).collect()
    }

    fn fill(&mut self, name: &str, value: &Raw) -> Option<(&'static str, Result<(), ValueError>)> {
        let key = find(self.keys, name)?;
        Some((key.info.name, (key.set)(self.options, value)))
    }
}
