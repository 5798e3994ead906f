//! Shortens the names of an estate's hosts where the screen is narrow. They often end in one long
//! DNS domain, which would crowd out the rest of a row.

use crate::engine::Cluster;

/// From this width, names are shown in full.
const FULL_NAMES_WIDTH: u16 = 140;

pub struct HostNames<'a> {
    /// The end of every host's name, if that is to be left out.
    dns_domain: Option<&'a str>,
}

impl<'a> HostNames<'a> {
    pub const FULL: Self = Self { dns_domain: None };

    /// The names for a table or a line that is `width` columns wide.
    pub fn new(cluster: &'a Cluster, width: u16) -> Self {
        if width < FULL_NAMES_WIDTH { Self::short(cluster) } else { Self::FULL }
    }

    pub fn short(cluster: &'a Cluster) -> Self {
        Self { dns_domain: if cluster.shows_vms() { shared_dns_domain(cluster) } else { None } }
    }

    /// For example `esx01…`, for `esx01.example.com`.
    pub fn shown(&self, name: &str) -> String {
        match self.dns_domain.and_then(|domain| name.strip_suffix(domain)) {
            Some(start) => format!("{start}…"),
            None => name.to_owned(),
        }
    }
}

/// The longest end that the names of all hosts share from a dot, such as `.example.com`. Names that
/// are IP addresses have none.
fn shared_dns_domain(cluster: &Cluster) -> Option<&str> {
    let first = &cluster.nodes.values().next()?.name;
    let ends = first.match_indices('.').map(|(dot, _)| &first[dot..]);
    ends.filter(|end| end.contains(char::is_alphabetic))
        .find(|end| cluster.nodes.values().all(|node| node.name.ends_with(end)))
}
