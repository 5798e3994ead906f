//! The listings of `show`. Each has a file with its one list of columns.

pub mod bills;
pub mod budgets;
pub mod capabilities;
pub mod domains;
pub mod events;
pub mod findings;
pub mod groups;
mod history;
pub mod jobs;
pub mod machines;
pub mod nodes;
pub mod partitions;
pub mod profiles;
pub mod quotas;
pub mod reservations;
pub mod shapes;
pub mod shares;
pub mod tasks;
pub mod usage;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::domain::Domain;
use crate::engine::{Cluster, Name};
use crate::language::Listing;
use crate::report::columns::Rows;
use crate::report::page::Page;
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{unsure, vms};

/// The view of a listing that is read straight from the cluster.
pub fn view<'a>(listing: Listing, cluster: &'a Cluster) -> Box<dyn View<'a> + 'a> {
    match listing {
        Listing::Bills => Box::new(bills::BillsView { cluster }),
        Listing::Budgets => Box::new(budgets::view(cluster)),
        Listing::Domains => Box::new(domains::view(cluster)),
        Listing::Groups => Box::new(groups::view(cluster)),
        Listing::History => Box::new(history::HistoryView { cluster }),
        Listing::Jobs => Box::new(jobs::view(cluster)),
        Listing::Machines => Box::new(machines::view(cluster)),
        Listing::Nodes => Box::new(nodes::view(cluster)),
        Listing::Partitions => Box::new(partitions::view(cluster)),
        Listing::Profiles => Box::new(profiles::view(cluster)),
        Listing::Quotas => Box::new(quotas::view(cluster)),
        Listing::Reservations => Box::new(reservations::view(cluster)),
        Listing::Shapes => Box::new(shapes::view(cluster)),
        Listing::Shares => Box::new(shares::view(cluster)),
        Listing::Tasks => Box::new(tasks::TasksView { cluster }),
    }
}

/// A listing whose page is one table with every row, followed by notes.
pub struct TableView<'a> {
    cluster: &'a Cluster,
    rows: fn(&Cluster) -> Rows<'_>,
    /// The sentence that replaces a table with no rows.
    when_empty: &'static str,
    notes: fn(&Cluster) -> Notes,
    unsure: fn(&Cluster) -> Unsure,
}

impl<'a> TableView<'a> {
    fn new(cluster: &'a Cluster, rows: fn(&Cluster) -> Rows<'_>, when_empty: &'static str) -> Self {
        Self {
            cluster,
            rows,
            when_empty,
            notes: |_| Notes::default(),
            unsure: |_| Unsure::default(),
        }
    }

    fn with_notes(self, notes: fn(&Cluster) -> Notes) -> Self {
        Self { notes, ..self }
    }

    fn with_caveats(self, unsure: fn(&Cluster) -> Unsure) -> Self {
        Self { unsure, ..self }
    }
}

impl<'a> View<'a> for TableView<'a> {
    fn page(&self) -> Page {
        self.filtered_page((self.rows)(self.cluster))
    }

    fn filtered_page(&self, rows: Rows<'a>) -> Page {
        let mut page =
            Page::of_table(rows.table(), &self.cluster.terms().translate(self.when_empty));
        page.append(self.notes().page_with_caveats());
        page.append(unsure::page(&self.unsure()));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some((self.rows)(self.cluster))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        (self.unsure)(self.cluster)
    }

    fn notes(&self) -> Notes {
        (self.notes)(self.cluster)
    }
}

/// How many times each name occurs.
pub struct Tally<'a>(HashMap<&'a Name, u64>);

impl<'a> Tally<'a> {
    fn of(names: &mut dyn Iterator<Item = &'a Name>) -> Self {
        let mut counts = HashMap::new();
        for name in names {
            *counts.entry(name).or_default() += 1;
        }
        Self(counts)
    }

    /// Counts domains, or VMs, by the name that `key` gives for each.
    fn of_domains(cluster: &'a Cluster, key: fn(&Domain) -> &Name) -> Self {
        let mut counts = HashMap::new();
        for domain in cluster.domains.values() {
            *counts.entry(key(domain)).or_default() += vms::count_of(cluster, domain);
        }
        Self(counts)
    }

    fn count(&self, name: &Name) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }
}
