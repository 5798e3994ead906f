//! Reads and writes the options of `apply`.
//!
//! Once a manifest has been read, each of its objects can be written as an `--entry` option. A
//! script that holds these does the same even after the manifest's file has changed.

use crate::engine::Name;
use crate::engine::model::kubernetes::manifest::{Contents, Manifest, Object};
use crate::engine::model::kubernetes::objects::OtherObjectsSpec;
use crate::engine::model::limits;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::spec::Spec;
use crate::language::args::Args;
use crate::language::catalog::{CatalogKind, OTHER_OBJECTS};
use crate::language::codec::{Codec, Count, Label, Raw};
use crate::language::grammar::split_words;
use crate::language::keys::{JOB_ENTRY, Keys, NODE, QUOTA, infos};
use crate::language::print::{quote, write_option};
use crate::language::{ParseError, ValueError, catalog, keys, text};

/// Reads words that are all options from one table of keys.
fn read_options<O: Default>(keys: Keys<O>, words: &[String]) -> Result<O, ValueError> {
    Args::sort(words, &infos(keys))?.options(keys)
}

/// Reads one entry of the catalog. [`catalog::visit`] calls it with every kind of entry, and it
/// acts only on the one whose name is `kind`.
struct CatalogReader<'a> {
    kind: &'a str,
    words: &'a [String],
    found: Option<Result<Object, ValueError>>,
}

impl catalog::Visitor for CatalogReader<'_> {
    fn kind<S: Spec>(&mut self, kind: CatalogKind<S>) {
        if kind.word == self.kind {
            self.found = Some(
                read_options(kind.keys, self.words)
                    .map(|stated| Object::CatalogEntry((kind.wrap)(S::default().with(&stated)))),
            );
        }
    }
}

/// Reads the value of `--entry`: a section of the cluster file, a name, and that section's keys as
/// options.
fn read_entry(entry: &str) -> Result<(Name, Object), ValueError> {
    let unknown =
        || ValueError::malformed(entry, "a kind, a name and keys, as in 'job shop/web --cores 1'");
    let [kind, name, words @ ..] = &split_words(entry)?[..] else { return Err(unknown()) };
    let object = match &**kind {
        "job" => Object::Workload(read_options(JOB_ENTRY, words)?.into()),
        "node" => Object::Node(NodeSpec::default().with(&read_options(NODE, words)?).into()),
        "counted" => {
            Object::Counted(OtherObjectsSpec::default().with(&read_options(OTHER_OBJECTS, words)?))
        }
        "quota" => Object::Quota(QuotaSpec::default().with(&read_options(QUOTA, words)?).into()),
        "custom_resource" if words.is_empty() => Object::CustomResource,
        _ => {
            let mut reader = CatalogReader { kind, words, found: None };
            catalog::visit(&mut reader);
            reader.found.ok_or_else(unknown)??
        }
    };
    Ok((text::name(name)?, object))
}

/// Reads the options of a command that names the manifest `file`. The file itself is read later.
pub fn read(file: &str, args: &Args) -> Result<Manifest, ParseError> {
    let objects = args
        .all("entry")
        .filter(|entry| !entry.is_empty())
        .map(read_entry)
        .collect::<Result<_, _>>()?;
    let replicas = args.all("set_replicas").map(|pair| {
        let (name, count) = pair.rsplit_once('=').ok_or(ParseError::MalformedReplicaCount)?;
        Ok((text::name(name)?, Count::<{ limits::TASKS }>::read(&Raw::text(count))?))
    });
    Ok(Manifest {
        file: text::printable(file).as_ref().into(),
        namespace: args.value::<Label>("namespace")?,
        replicas: replicas.collect::<Result<_, ParseError>>()?,
        ignored_object_kinds: Vec::new(),
        contents: if args.has("entry") { Contents::Objects(objects) } else { Contents::Unread },
    })
}

fn write_entry(name: &Name, object: &Object) -> String {
    let (kind, stated) = match object {
        Object::Workload(options) => ("job", keys::stated(JOB_ENTRY, options)),
        Object::Node(spec) => {
            ("node", keys::stated(NODE, &spec.differences_from(&NodeSpec::default())))
        }
        Object::Quota(spec) => {
            ("quota", keys::stated(QUOTA, &spec.differences_from(&QuotaSpec::default())))
        }
        Object::Counted(counts) => ("counted", keys::stated(OTHER_OBJECTS, &counts.options())),
        Object::CatalogEntry(catalog_entry) => catalog::stated(catalog_entry),
        Object::CustomResource => ("custom_resource", Vec::new()),
    };
    [kind.to_owned(), quote(name)]
        .into_iter()
        .chain(stated.iter().map(|(key, value)| write_option(key, value)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The options that describe a manifest. They include its objects only if `with_objects` is set.
pub fn stated(manifest: &Manifest, with_objects: bool) -> Vec<(&'static str, Raw)> {
    let mut options = Vec::new();
    if let Some(namespace) = &manifest.namespace {
        options.push(("namespace", Raw::text(namespace)));
    }
    for (name, count) in &manifest.replicas {
        options.push(("set_replicas", Raw::Text(format!("{name}={count}"))));
    }
    if with_objects && let Contents::Objects(objects) = &manifest.contents {
        for (name, object) in objects.iter() {
            options.push(("entry", Raw::Text(write_entry(name, object))));
        }
        // An empty entry says that the manifest was read, and that it held no objects.
        if objects.is_empty() {
            options.push(("entry", Raw::text("")));
        }
    }
    options
}
