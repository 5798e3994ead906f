//! Decides which rows are in the same zone or group, where their cells alone would mislead.

use std::collections::{HashMap, HashSet};

use crate::engine::Name;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::log::RowLog;
use crate::sources::inventory::nodes::NodeRow;
use crate::sources::names::to_name;

const SITE_TITLES: &str = "site datacenter datacentre";
const NAMED_BY_SITE: &str = "another site has a rack of that name, so the zone is named after both";

/// Respells zones and groups that differ only in letter case, using the first spelling. As two
/// zones, `East` and `east` would promise a spread that is not there.
pub fn unify_letter_case(rows: &mut [NodeRow<'_>]) {
    let mut spellings = HashMap::<String, Name>::new();
    let mut unify = |name: &mut Name| {
        *name = spellings.entry(name.to_lowercase()).or_insert_with(|| name.clone()).clone();
    };
    for options in rows.iter_mut().map(|row| &mut row.values.options) {
        if let Some(Some(zone)) = &mut options.zone {
            unify(zone);
        }
        if let Some(group) = &mut options.group {
            unify(group);
        }
    }
}

/// A rack cannot be in two sites. So if the zones are racks, and several sites have a rack of one
/// name, each of those racks becomes a zone named `site/rack`.
pub fn separate_racks_by_site(header: &Header, rows: &mut [NodeRow<'_>], log: &mut RowLog) {
    if !header.column("zone").is_some_and(|column| column.title.is_among("rack")) {
        return;
    }
    let site_column = header.extra_column(SITE_TITLES);
    let site_and_rack = |row: &NodeRow<'_>| {
        Some((site_column.cell(row.cells)?.to_owned(), row.values.options.zone.clone()??))
    };
    let mut sites_by_rack = HashMap::<_, HashSet<_>>::new();
    for (site, rack) in rows.iter().filter_map(site_and_rack) {
        sites_by_rack.entry(rack.to_lowercase()).or_default().insert(site.to_lowercase());
    }
    for row in rows {
        if let Some((site, rack)) = site_and_rack(row)
            && sites_by_rack[&rack.to_lowercase()].len() > 1
        {
            row.values.options.zone = Some(Some(to_name(&format!("{site}/{rack}"))));
            log.remark(row.line, NAMED_BY_SITE);
        }
    }
}
