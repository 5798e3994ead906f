//! A section of the cluster file, such as all `[[node]]` entries, in one form for every kind of
//! entry. Code that writes, edits or compares files works on this form, so it is compiled once and
//! not once for each kind.

use crate::engine::Name;
use crate::engine::model::spec::Spec;
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::Keys;

/// Keys with their values, in the order of their key table.
pub type KeyValues = Vec<(&'static str, Raw)>;

/// The values of one entry.
pub trait Values {
    /// Every key.
    fn all(&self) -> KeyValues;
    /// The keys that the file must state. The others come from defaults, a profile or a shape.
    fn stated(&self) -> KeyValues;
    /// The keys that differ from allot's own defaults.
    fn non_default(&self) -> KeyValues;
    /// Reads a value of a key and writes it again, so that `1024M` and `1G` come out equal. `None`
    /// if the value is not valid.
    fn normalise(&self, key: &str, value: &Raw) -> Option<Raw>;
}

struct SpecValues<S: Spec> {
    keys: Keys<S::Options>,
    spec: S,
    stated: S::Options,
}

impl<S: Spec> Values for SpecValues<S> {
    fn all(&self) -> KeyValues {
        keys::stated(self.keys, &self.spec.options())
    }

    fn stated(&self) -> KeyValues {
        keys::stated(self.keys, &self.stated)
    }

    fn non_default(&self) -> KeyValues {
        keys::stated(self.keys, &self.spec.differences_from(&S::default()))
    }

    fn normalise(&self, key: &str, value: &Raw) -> Option<Raw> {
        let key = keys::find(self.keys, key)?;
        let mut options = S::Options::default();
        (key.set)(&mut options, value).ok()?;
        (key.get)(&options)
    }
}

/// Wraps a spec, and the keys that its entry must state, as [`Values`].
pub fn values<'a, S: Spec + 'a>(
    keys: Keys<S::Options>,
    spec: S,
    stated: S::Options,
) -> Box<dyn Values + 'a> {
    Box::new(SpecValues { keys, spec, stated })
}

/// One object of the cluster, such as a node.
pub struct Item<'a> {
    pub name: Name,
    /// A consumer's group. Consumers of different groups may have the same name.
    pub group: Option<Name>,
    pub values: Box<dyn Values + 'a>,
    /// Whether the object exists as it is even without an entry, as a built-in shape does.
    pub is_implied: bool,
    /// Whether this is a node that equals the one before it, so that they can share an entry.
    pub equals_previous: bool,
}

impl<'a> Item<'a> {
    pub fn new(name: &Name, values: Box<dyn Values + 'a>) -> Self {
        Self { name: name.clone(), group: None, values, is_implied: false, equals_previous: false }
    }

    /// An item that states the keys in which `spec` differs from `base`.
    pub fn differing_from<S: Spec + 'a>(
        name: &Name,
        keys: Keys<S::Options>,
        spec: &S,
        base: &S,
    ) -> Self {
        Self::new(name, values(keys, spec.clone(), spec.differences_from(base)))
    }
}

/// How the order of a section's entries matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The order has no meaning.
    Free,
    /// The order breaks ties in placement, so it must be kept.
    Kept,
    /// As `Kept`, and an entry's name may be a host list that stands for several nodes.
    Hosts,
    /// As `Kept`, but names are paths. A child implies its parent, whose own entry may come later.
    Paths,
}

pub struct Section<'a> {
    /// The word in the section's headers, such as `node`.
    pub name: &'static str,
    pub order: Order,
    /// The values of an entry that states nothing.
    pub defaults: Box<dyn Values + 'a>,
    pub items: Box<dyn Iterator<Item = Item<'a>> + 'a>,
}

impl<'a> Section<'a> {
    pub fn new<S: Spec + 'a>(
        name: &'static str,
        order: Order,
        keys: Keys<S::Options>,
        items: Box<dyn Iterator<Item = Item<'a>> + 'a>,
    ) -> Self {
        Self { name, order, defaults: values(keys, S::default(), S::Options::default()), items }
    }
}
