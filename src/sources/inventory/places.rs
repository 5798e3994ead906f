//! Which rows share a zone or a group.

use std::collections::{HashMap, HashSet};

use crate::engine::Name;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::{Findings, NodeRow};
use crate::sources::label;

const SITES: &str = "site datacenter datacentre";
const NAMED_BY_SITE: &str = "another site has a rack of that name, so the zone is named after both";

/// `East` and `east` as two zones would promise a spread that is not there.
pub fn join_spellings(rows: &mut [NodeRow<'_>]) {
    let mut spellings = HashMap::new();
    for options in rows.iter_mut().map(|row| &mut row.figures.options) {
        for place in [options.zone.as_mut().and_then(Option::as_mut), options.group.as_mut()]
            .into_iter()
            .flatten()
        {
            *place =
                Name::clone(spellings.entry(place.to_lowercase()).or_insert_with(|| place.clone()));
        }
    }
}

/// A zone may span sites, but a rack cannot.
pub fn part_racks(header: &Header, rows: &mut [NodeRow<'_>], findings: &mut Findings) {
    if !header.column("zone").is_some_and(|column| column.title.is_among("rack")) {
        return;
    }
    let site_of = header.cell_under(SITES);
    let place = |row: &NodeRow<'_>| {
        Some((site_of(row.cells)?.to_owned(), row.figures.options.zone.clone().flatten()?))
    };
    let mut sites = HashMap::<_, HashSet<_>>::new();
    for (site, rack) in rows.iter().filter_map(place) {
        sites.entry(rack.to_lowercase()).or_default().insert(site.to_lowercase());
    }
    for row in rows {
        if let Some((site, rack)) =
            place(row).filter(|(_, rack)| sites[&rack.to_lowercase()].len() > 1)
        {
            row.figures.options.zone = Some(Some(label(&format!("{site}/{rack}"))));
            findings.remark(row.line, NAMED_BY_SITE);
        }
    }
}
