//! Decides which rows are in the same zone or group, where their cells alone would mislead.

use std::collections::{HashMap, HashSet};

use crate::engine::Name;
use crate::sources::inventory::cells::is_blank;
use crate::sources::inventory::nodes::NodeRow;
use crate::sources::names::{folded, to_name};

const NAMED_BY_SITE: &str =
    "another site has a rack or fault domain of that name, so the zone is named after both";
const NAMED_BY_DATACENTER: &str =
    "another datacenter or vCenter has a cluster of that name, so the group is named after both";
const REST_OF_SITE: &str =
    "in no rack or fault domain, so in a zone that has the site's name but only these hosts";
const STANDALONE: &str = "in no cluster, so the host is a group by itself";

pub fn settle(rows: &mut [NodeRow<'_>]) {
    take_zones_from_sites(rows);
    separate_clusters_by_datacenter(rows);
    separate_standalone_hosts(rows);
    unify_spellings(rows);
}

impl<'a> NodeRow<'a> {
    fn filled_cell(&self, key: &str) -> Option<&'a str> {
        Some(self.header.cell(self.cells, key)).filter(|cell| !is_blank(cell))
    }

    fn has_title(&self, key: &str, titles: &str) -> bool {
        self.header.column(key).is_some_and(|column| column.title.is_among(titles))
    }
}

/// For each row that is given a name within a place, whether another place has that name too.
fn find_shared_names(names_and_places: &[Option<(&str, String)>]) -> Vec<bool> {
    let mut places = HashMap::<_, HashSet<_>>::new();
    for (name, place) in names_and_places.iter().flatten() {
        places.entry(folded(name)).or_default().insert(folded(place));
    }
    let is_shared = |(name, _): &(&str, String)| places[&folded(name)].len() > 1;
    names_and_places.iter().map(|pair| pair.as_ref().is_some_and(is_shared)).collect()
}

/// Respells zones and groups that differ only in how they are typed, using the first spelling. As two
/// zones, `East` and `east` would promise a spread that is not there.
fn unify_spellings(rows: &mut [NodeRow<'_>]) {
    let mut spellings = HashMap::<String, Name>::new();
    let mut unify = |name: &mut Name| {
        *name = spellings.entry(folded(name)).or_insert_with(|| name.clone()).clone();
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

/// A row that states no zone is in the zone of its fault domain, or else of its site. A rack or a
/// fault domain cannot be in two sites, so if several sites have one of the same name, each becomes
/// a zone named `site/rack`.
fn take_zones_from_sites(rows: &mut [NodeRow<'_>]) {
    let parts_of_sites: Vec<_> = rows
        .iter()
        .map(|row| {
            let part = match row.filled_cell("zone") {
                Some(zone) => Some(zone).filter(|_| row.has_title("zone", "rack")),
                None => row.filled_cell("fault_domain"),
            };
            Some((part?, row.filled_cell("site")?.to_owned()))
        })
        .collect();
    let shared = find_shared_names(&parts_of_sites);
    let divided_sites: HashSet<_> =
        parts_of_sites.iter().flatten().map(|(_, site)| folded(site)).collect();
    for ((row, part_of_site), is_shared) in rows.iter_mut().zip(parts_of_sites).zip(shared) {
        if is_shared && let Some((part, site)) = part_of_site {
            row.values.options.zone = Some(Some(to_name(&format!("{site}/{part}"))));
            row.values.remarks.push(NAMED_BY_SITE);
        } else if row.values.options.zone.is_none()
            && let Some(zone) = row.filled_cell("fault_domain").or(row.filled_cell("site"))
        {
            row.values.options.zone = Some(Some(to_name(zone)));
            if row.filled_cell("fault_domain").is_none() && divided_sites.contains(&folded(zone)) {
                row.values.remarks.push(REST_OF_SITE);
            }
        }
    }
}

/// A vSphere cluster lies within one datacenter of one vCenter, and no VM fails over to another of
/// the same name. A sheet that names no vCenter was made by hand, and its cluster may be stretched.
fn separate_clusters_by_datacenter(rows: &mut [NodeRow<'_>]) {
    // The datacenter comes first, so that the vCenter is in a name only if it has to be.
    let places: [fn(&NodeRow<'_>) -> Option<String>; 2] = [
        |row| {
            row.header.vcenter.cell(row.cells)?;
            row.filled_cell("site").map(str::to_owned)
        },
        |row| row.header.vcenter.cell(row.cells).map(str::to_owned),
    ];
    for place_of in places {
        let groups: Vec<_> = rows.iter().map(|row| row.values.options.group.clone()).collect();
        let pairs: Vec<_> = (rows.iter().zip(&groups))
            .map(|(row, group)| Some((group.as_deref()?, place_of(row)?)))
            .collect();
        let shared = find_shared_names(&pairs);
        for ((row, pair), is_shared) in rows.iter_mut().zip(pairs).zip(shared) {
            if is_shared && let Some((cluster, place)) = pair {
                row.values.options.group = Some(to_name(&format!("{place}/{cluster}")));
                if !row.values.remarks.contains(&NAMED_BY_DATACENTER) {
                    row.values.remarks.push(NAMED_BY_DATACENTER);
                }
            }
        }
    }
}

/// No VM fails over between two hosts that are in no cluster, so they must not share a group.
fn separate_standalone_hosts(rows: &mut [NodeRow<'_>]) {
    let has_clusters = rows.iter().any(|row| row.values.options.group.is_some());
    for row in rows {
        if row.values.options.group.is_none()
            && row.has_title("group", "cluster clustername vhostcluster")
            && (has_clusters || row.header.is_from_rvtools)
        {
            row.values.options.group = Some(to_name(row.name));
            row.values.remarks.push(STANDALONE);
        }
    }
}
