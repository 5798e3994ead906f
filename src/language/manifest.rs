//! `apply`, and its objects as words. A script holds them all, so it does the same when the file
//! has changed.

use crate::engine::Name;
use crate::engine::node::NodeSpec;
use crate::engine::quota::QuotaSpec;
use crate::engine::settings::Spec;
use crate::engine::workloads::manifest::{Contents, Manifest, Object};
use crate::language::args::Args;
use crate::language::codec::{Codec, Count, Label, Raw};
use crate::language::facts::FactKind;
use crate::language::grammar::split_words;
use crate::language::keys::{JOB_ENTRY, Keys, NODE, QUOTA, infos};
use crate::language::print::{option, quote};
use crate::language::{ParseError, ValueError, facts, keys, text};

fn options<O: Default>(keys: Keys<O>, words: &[String]) -> Result<O, ValueError> {
    Args::sort(words, &infos(keys))?.options(keys)
}

struct FactReader<'a> {
    kind: &'a str,
    words: &'a [String],
    found: Option<Result<Object, ValueError>>,
}

impl facts::Visitor for FactReader<'_> {
    fn kind<S: Spec>(&mut self, kind: FactKind<S>) {
        if kind.word == self.kind {
            self.found = Some(
                options(kind.keys, self.words)
                    .map(|stated| Object::Fact((kind.fact)(S::default().with(&stated)))),
            );
        }
    }
}

/// A section of the cluster file, a name, and that section's keys as options.
fn object(entry: &str) -> Result<(Name, Object), ValueError> {
    let unknown =
        || ValueError::malformed(entry, "a kind, a name and keys, as in 'job shop/web --cores 1'");
    let [kind, name, words @ ..] = &split_words(entry)?[..] else { return Err(unknown()) };
    let object = match &**kind {
        "job" => Object::Workload(options(JOB_ENTRY, words)?.into()),
        "node" => Object::Node(NodeSpec::default().with(&options(NODE, words)?).into()),
        "quota" => Object::Quota(QuotaSpec::default().with(&options(QUOTA, words)?).into()),
        _ => {
            let mut reader = FactReader { kind, words, found: None };
            facts::visit(&mut reader);
            reader.found.ok_or_else(unknown)??
        }
    };
    Ok((text::name(name)?, object))
}

pub fn read(file: &str, args: &Args) -> Result<Manifest, ParseError> {
    let objects = args
        .all("entry")
        .filter(|entry| !entry.is_empty())
        .map(object)
        .collect::<Result<_, _>>()?;
    let replicas = args.all("set_replicas").map(|pair| {
        let (name, count) = pair.rsplit_once('=').ok_or(ParseError::MalformedReplicaCount)?;
        Ok((text::name(name)?, Count::<{ crate::engine::limits::TASKS }>::read(&Raw::text(count))?))
    });
    Ok(Manifest {
        file: text::printable(file).as_ref().into(),
        namespace: args.value::<Label>("namespace")?,
        replicas: replicas.collect::<Result<_, ParseError>>()?,
        passed_over: Vec::new(),
        contents: if args.has("entry") { Contents::Objects(objects) } else { Contents::Unread },
    })
}

fn entry((name, object): &(Name, Object)) -> String {
    let (kind, stated) = match object {
        Object::Workload(options) => ("job", keys::stated(JOB_ENTRY, options)),
        Object::Node(spec) => ("node", keys::stated(NODE, &spec.beyond(&NodeSpec::default()))),
        Object::Quota(spec) => ("quota", keys::stated(QUOTA, &spec.beyond(&QuotaSpec::default()))),
        Object::Fact(fact) => facts::stated(fact),
    };
    [kind.to_owned(), quote(name)]
        .into_iter()
        .chain(stated.iter().map(option))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Its options; with its objects if it is to be `whole`.
pub fn stated(manifest: &Manifest, whole: bool) -> Vec<(&'static str, Raw)> {
    let mut all: Vec<_> =
        manifest.namespace.iter().map(|name| ("namespace", Raw::text(name))).collect();
    all.extend(
        manifest
            .replicas
            .iter()
            .map(|(name, count)| ("set_replicas", Raw::Text(format!("{name}={count}")))),
    );
    match &manifest.contents {
        Contents::Objects(objects) if whole && objects.is_empty() => {
            all.push(("entry", Raw::text("")))
        }
        Contents::Objects(objects) if whole => {
            all.extend(objects.iter().map(|object| ("entry", Raw::Text(entry(object)))))
        }
        Contents::Objects(_) | Contents::Unread => {}
    }
    all
}
