//! Lists all objects of one resource, page by page.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::units::Seconds;
use crate::sources::kubernetes::api::Identity;
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::server::{Body, Response, Server};
use crate::sources::kubernetes::live::store::{Access, Listing, Resource};
use crate::sources::kubernetes::reduced::Variants;
use crate::sources::kubernetes::stream::{self, Parsed};

/// Pages are large because each may cost a start of kubectl. A server that answers from its cache
/// may ignore the size, and send everything at once.
const PAGE_SIZE: u32 = 2500;

/// How new a list must be.
#[derive(Clone, Copy)]
pub enum Freshness<'a> {
    /// The server may answer from its cache, which is several times quicker. kube-scheduler asks in
    /// the same way.
    Any,
    /// Another server of the same cluster may lag, and the picture must not go back in time.
    NotOlderThan(&'a str),
    Newest,
}

/// Escapes a value for the query of a URL.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(escape).collect()
}

/// Passes the JSON of each item of a list to `handle`, with the list's kind, which is `kind` unless
/// the list states one. Returns the list's own metadata.
pub fn read_items(
    body: &mut Body,
    kind: &str,
    handle: &mut dyn FnMut(&str, &str) -> serde_json::Result<()>,
) -> Result<Identity, RequestError> {
    let mut kind = kind.to_owned();
    let mut metadata = None;
    body.require(b'{')?;
    while !body.skip(b'}')? {
        let key: String = body.value(|json| serde_json::from_str(json))?;
        body.require(b':')?;
        match key.as_str() {
            "kind" => kind = body.value(|json| serde_json::from_str(json))?,
            "metadata" => metadata = body.value(|json| serde_json::from_str(json))?,
            "items" if body.skip(b'[')? => {
                while !body.skip(b']')? {
                    body.value(|json| handle(json, &kind))?;
                    body.skip(b',')?;
                }
            }
            _ => body.value(|_| Ok(()))?,
        }
        body.skip(b',')?;
    }
    Ok(metadata.unwrap_or_default())
}

/// Passes each object of a page to `handle`, and returns the page's own metadata.
fn read_page(
    body: &mut Body,
    resource: Resource,
    handle: &mut dyn FnMut(Parsed),
) -> Result<Identity, RequestError> {
    read_items(body, resource.kind_name(), &mut |json, kind| {
        stream::parse_object(json, kind, handle)
    })
}

pub struct Lister<'a> {
    pub server: &'a dyn Server,
    pub resource: Resource,
    pub variants: &'a Variants,
    /// The time limit for each page.
    pub timeout: Seconds,
    /// This is called for each object, as a sign that the server is answering.
    pub on_object: &'a dyn Fn(),
}

impl Lister<'_> {
    /// If the user may not list the resource, that is an error only for nodes.
    pub fn list(&self, freshness: Freshness<'_>) -> Result<Listing, RequestError> {
        let result = match freshness {
            Freshness::Any => self.read_pages(&format!("?limit={PAGE_SIZE}&resourceVersion=0")),
            // With a limit, the server would list exactly that version.
            Freshness::NotOlderThan(version) => {
                self.read_pages(&format!("?resourceVersion={}", escaped(version)))
            }
            Freshness::Newest => self.read_pages(&format!("?limit={PAGE_SIZE}")),
        };
        let result = match (result, freshness) {
            (Err(error), Freshness::NotOlderThan(_))
                if error.is_expired() || error.is_version_too_large() =>
            {
                return self.list(Freshness::Newest);
            }
            // The pages so far may hold objects that have gone since, so all are read again. A list
            // that comes in one piece cannot expire.
            (Err(error), Freshness::Any) if error.is_expired() => {
                self.read_pages("?resourceVersion=0")
            }
            (Err(error), Freshness::Newest) if error.is_expired() => self.read_pages(""),
            (result, _) => result,
        };
        result.or_else(|error| {
            let access = self.access_after(&error).ok_or(error)?;
            Ok(Listing { access, objects: BTreeMap::new(), version: String::new() })
        })
    }

    /// What a failure says of the resource, if the cluster can be modelled without the resource.
    fn access_after(&self, error: &RequestError) -> Option<Access> {
        let is_optional = matches!(self.resource, Resource::Webhooks(_)) && !error.needs_restart();
        if self.resource == Resource::NODES {
            None
        } else if error.is_not_found() {
            Some(Access::Absent)
        } else if error.is_forbidden() || is_optional {
            Some(Access::Refused)
        } else {
            None
        }
    }

    fn read_pages(&self, first_query: &str) -> Result<Listing, RequestError> {
        let mut objects = BTreeMap::new();
        let mut all_warnings = BTreeSet::new();
        let mut query = first_query.to_owned();
        loop {
            let path = format!("{}{query}", self.resource.path());
            let Response { mut body, warnings } = self.server.get(&path, self.timeout)?;
            all_warnings.extend(warnings);
            let page = read_page(&mut body, self.resource, &mut |parsed| {
                let (key, object) = self.resource.reduce(parsed, self.variants);
                objects.insert(key, object);
                (self.on_object)();
            })?;
            if page.r#continue.is_empty() {
                let access = Access::Listed { warnings: all_warnings };
                return Ok(Listing { access, objects, version: page.resource_version });
            }
            let next = format!("?limit={PAGE_SIZE}&continue={}", escaped(&page.r#continue));
            if next == query {
                return Err(RequestError::RepeatedPage);
            }
            query = next;
        }
    }
}
