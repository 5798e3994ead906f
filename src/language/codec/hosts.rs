//! Codecs for lists of nodes, in which a host list such as `n[01-04]` stands for several.

use crate::engine::Name;
use crate::engine::model::hostlist::{HostList, HostListError};
use crate::engine::model::limits;
use crate::language::codec::{Codec, Count, Form, Raw, Tags};
use crate::language::{ValueError, text};

/// Expands a host list, unless that would pass the limit on nodes together with `count_so_far`.
fn expand(host_list: &str, count_so_far: usize) -> Result<Vec<Name>, ValueError> {
    let list = HostList::of_name(host_list)?;
    if count_so_far as u64 + list.count() > limits::NODES {
        return Err(HostListError::TooMany.into());
    }
    list.expand().iter().map(|name| text::name(name)).collect()
}

/// The names of nodes.
pub struct Hosts;

impl Codec for Hosts {
    type Value = Vec<Name>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Name>, ValueError> {
        let mut names = Vec::new();
        for item in raw.items()? {
            names.extend(expand(item.scalar()?, names.len())?);
        }
        Ok(names)
    }

    fn write(names: &Vec<Name>) -> Raw {
        Tags::write(names)
    }
}

/// A count for each node: a table, or text such as `n01=2,n02`. A node without a count has 1.
pub struct TaskCounts;

fn node_and_count(item: &Raw) -> Result<(String, Raw), ValueError> {
    let text = item.scalar()?;
    let (node, count) = text.rsplit_once('=').unwrap_or((text, "1"));
    Ok((node.to_owned(), Raw::text(count)))
}

impl Codec for TaskCounts {
    type Value = Vec<(Name, u64)>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        let entries = match raw {
            Raw::Table(entries) => entries.clone(),
            _ => raw.items()?.iter().map(node_and_count).collect::<Result<_, _>>()?,
        };
        let mut counts = Vec::new();
        for (host_list, count) in entries {
            let count = Count::<{ limits::TASKS }>::read(&count)?;
            let nodes = expand(&host_list, counts.len())?;
            if count > 0 {
                counts.extend(nodes.into_iter().map(|node| (node, count)));
            }
        }
        Ok(counts)
    }

    fn write(counts: &Self::Value) -> Raw {
        Raw::Table(
            counts
                .iter()
                .map(|(node, count)| (node.to_string(), Raw::Bare(count.to_string())))
                .collect(),
        )
    }
}
