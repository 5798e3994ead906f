//! Describes a `create` of many domains, and warns of a name that only looks like many.

use std::collections::BTreeSet;

use crate::engine::model::command::numbered_names;
use crate::engine::model::hostlist::HostList;
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, shown};
use crate::report::figures::hosts;
use crate::report::page::{Page, Tone};

/// One line in place of the events of all the domains. `after` is the cluster that has them.
pub fn of_many(after: &Cluster, name: &Name, count: u64) -> Page {
    let names: Vec<_> = numbered_names(name, count).collect();
    let domains = names.iter().filter_map(|name| after.domains.named(name));
    let nodes: BTreeSet<_> = domains.flat_map(|domain| &domain.hosts).collect();
    let names: Vec<_> = names.iter().map(|name| &**name).collect();
    let terms = after.terms();
    let text = format!(
        "{} created on {}: {}",
        counted(count, terms.domain),
        counted(nodes.len() as u64, terms.node),
        hosts(&names)
    );
    Page::of_line(Tone::Plain, text)
}

/// A name such as `web-[1-40]` would be forty nodes, but it is only one domain.
pub fn name_like_a_list(cluster: &Cluster, name: &Name) -> Page {
    let mut page = Page::default();
    if let Ok(count @ 2..) = HostList::of_name(name).map(|list| list.count()) {
        let text = format!(
            "{} is the name of only one {}. To create {count}, use `--count {count}`.",
            shown(name),
            cluster.terms().domain
        );
        page.add_line(Tone::Warning, text);
    }
    page
}
