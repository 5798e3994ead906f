//! Holds the reduced form of every object of a running cluster, and makes a dump of them. An import
//! and a followed cluster both go through a store, and a dump takes the objects in the order of
//! their names, so the two cannot differ by the order in which objects arrived.

use std::collections::{BTreeMap, BTreeSet};

use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::reduced::{Reduced, Variants};
use crate::sources::kubernetes::stream::Parsed;
use crate::sources::kubernetes::webhooks;

/// One of the things that the API server lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Objects(Kind),
    /// The admission webhooks or policies at this path.
    Webhooks(&'static str),
}

impl Resource {
    pub const NODES: Self = Self::Objects(Kind::Node);

    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL.iter().copied().map(Self::Objects).chain(webhooks::PATHS.map(Self::Webhooks))
    }

    pub fn path(self) -> String {
        match self {
            Self::Objects(kind) => kind.path(),
            Self::Webhooks(path) => path.into(),
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Objects(kind) => kind.plural(),
            Self::Webhooks(path) => path.rsplit('/').next().unwrap_or(path),
        }
    }

    /// The kind of an object that does not state its own.
    pub fn kind_name(self) -> &'static str {
        match self {
            Self::Objects(kind) => kind.name(),
            Self::Webhooks(_) => "",
        }
    }

    /// The key and the reduced form of an object that came from this resource's path.
    pub fn reduce(self, parsed: Parsed, variants: &Variants) -> (Key, Reduced) {
        let (resource, namespace, name) = match &parsed {
            Parsed::Object(kind, item) => {
                (Self::Objects(*kind), &item.metadata.namespace, &item.metadata.name)
            }
            Parsed::Invalid(kind, header, _) => {
                (Self::Objects(*kind), &header.metadata.namespace, &header.metadata.name)
            }
            Parsed::OtherKind(other) => {
                (self, &other.header.metadata.namespace, &other.header.metadata.name)
            }
            Parsed::EndOfList(list) => (self, &list.metadata.namespace, &list.metadata.name),
        };
        let key = (resource, format!("{namespace}/{name}"));
        let object = match (self, parsed) {
            (Self::Webhooks(_), Parsed::OtherKind(other))
                if webhooks::concerns_pods(&other.fields) =>
            {
                Reduced::PodWebhook
            }
            (Self::Webhooks(_), Parsed::OtherKind(_)) => Reduced::Nothing,
            (_, parsed) => Reduced::of(parsed, variants),
        };
        (key, object)
    }
}

/// An object's resource and its `namespace/name`, by which the API server orders its lists too.
pub type Key = (Resource, String);

/// The result of asking for a resource's list.
#[derive(Clone, PartialEq)]
pub enum Access {
    Listed {
        warnings: BTreeSet<String>,
    },
    /// The server has no such resource.
    Absent,
    /// The user may not list the resource. For webhooks, any other failure counts too.
    Refused,
}

/// All objects of one resource at one moment.
pub struct Listing {
    pub access: Access,
    pub objects: BTreeMap<Key, Reduced>,
    /// The version from which a watch goes on.
    pub version: String,
}

#[derive(Default)]
pub struct Store {
    objects: BTreeMap<Key, Reduced>,
    access: BTreeMap<Resource, Access>,
}

impl Store {
    pub fn access(&self, resource: Resource) -> Option<&Access> {
        self.access.get(&resource)
    }

    /// Adds a resource's first listing.
    pub fn add(&mut self, resource: Resource, listing: Listing) {
        self.access.insert(resource, listing.access);
        self.objects.extend(listing.objects);
    }

    /// Replaces all objects of a resource. Returns whether that changed anything.
    pub fn replace(&mut self, resource: Resource, listing: Listing) -> bool {
        let is_same = self.access(resource) == Some(&listing.access)
            && self.objects_of(resource).eq(&listing.objects);
        if !is_same {
            self.objects.retain(|(other, _), _| *other != resource);
            self.add(resource, listing);
        }
        !is_same
    }

    /// Adds or replaces one object. Returns whether that changed anything.
    pub fn put(&mut self, key: Key, object: Reduced) -> bool {
        let is_same = self.objects.get(&key) == Some(&object);
        if !is_same {
            self.objects.insert(key, object);
        }
        !is_same
    }

    /// Removes one object. Returns whether that changed anything.
    pub fn remove(&mut self, key: &Key) -> bool {
        self.objects.remove(key).is_some_and(|object| object != Reduced::Nothing)
    }

    fn objects_of(&self, resource: Resource) -> impl Iterator<Item = (&Key, &Reduced)> {
        let from_first = self.objects.range((resource, String::new())..);
        from_first.take_while(move |((other, _), _)| *other == resource)
    }

    pub fn dump_of_nodes(&self) -> Dump {
        let mut dump = Dump::default();
        for (_, node) in self.objects_of(Resource::NODES) {
            dump.insert(node);
        }
        dump
    }

    pub fn dump(&self) -> Dump {
        let mut dump = Dump::default();
        dump.lacks_webhooks = true;
        for (&resource, access) in &self.access {
            match (resource, access) {
                (Resource::Objects(kind), Access::Listed { warnings }) => {
                    dump.listed.insert(kind);
                    for warning in warnings {
                        dump.caveats.add_everywhere(&format!("kubectl says: {warning}"));
                    }
                }
                // A cluster before 1.34 has no device classes, which is not worth a remark.
                (Resource::Objects(Kind::DeviceClass), Access::Absent) => {}
                (Resource::Objects(kind), Access::Absent | Access::Refused) => {
                    dump.caveats.add_everywhere(&format!("{} may not be listed", kind.plural()));
                }
                // Few users may list webhooks, so that is not worth a remark either.
                (Resource::Webhooks(_), Access::Refused) => dump.lacks_webhooks = false,
                (Resource::Webhooks(_), Access::Listed { .. } | Access::Absent) => {}
            }
        }
        for object in self.objects.values() {
            dump.insert(object);
        }
        dump
    }
}
