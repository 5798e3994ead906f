//! Matches each object of the cluster with the entry that described it in the old file.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::settings::DEFAULT;
use crate::file::edit::entry::Entry;
use crate::file::edit::values::text_of;
use crate::file::section::{Item, Order};
use crate::sort::StableSort;

pub struct Matched<'a> {
    /// The position of the old entry that is edited to describe the item. `None` if it gets a new
    /// one.
    pub origin: Option<usize>,
    pub item: Item<'a>,
}

/// Returns the items in the order in which they are to be written. Their origins never go
/// backwards, so every old entry that is used stays in its place.
pub fn match_items<'a>(order: Order, old: &[Entry], items: Vec<Item<'a>>) -> Vec<Matched<'a>> {
    let positions = positions_by_name(order, old);
    let mut matched = Vec::new();
    for item in items {
        let origin = positions.get(&(item.name.clone(), item.group.clone())).copied();
        if origin.is_some() || !item.is_implied {
            matched.push(Matched { origin, item });
        }
    }
    match order {
        Order::Free => matched.stable_sort_by_key(|matched| matched.origin.unwrap_or(usize::MAX)),
        Order::Paths => keep_late_parents_late(&mut matched),
        Order::Kept | Order::Hosts => {}
    }
    // An object that was deleted and created again now comes later than its old entry, so it needs
    // a new one.
    let mut latest = None;
    for Matched { origin, .. } in &mut matched {
        if *origin >= latest {
            latest = *origin;
        } else {
            *origin = None;
        }
    }
    matched
}

/// The position of each name's entry. A consumer's name goes together with its group.
fn positions_by_name(order: Order, old: &[Entry]) -> HashMap<(Name, Option<Name>), usize> {
    let mut positions = HashMap::new();
    for (position, entry) in old.iter().enumerate() {
        let name = text_of(entry.keys(), "name").unwrap_or_default();
        let group = match order {
            Order::Paths => {
                Some(text_of(entry.keys(), "group").as_deref().unwrap_or(DEFAULT).into())
            }
            Order::Free | Order::Kept | Order::Hosts => None,
        };
        let names = match HostList::of_name(&name) {
            Ok(hosts) if order == Order::Hosts => hosts.expand(),
            Ok(_) | Err(_) => vec![name.into()],
        };
        for name in names {
            positions.insert((name, group.clone()), position);
        }
    }
    positions
}

/// The cluster lists a parent before its first child, but the file may have had the parent's entry
/// further down. This moves each such parent back to the position of its entry.
fn keep_late_parents_late(matched: &mut [Matched<'_>]) {
    for index in (0..matched.len().saturating_sub(1)).rev() {
        let parent = &matched[index];
        if is_child_of(&matched[index + 1].item, &parent.item) {
            let was_earlier =
                |other: &&Matched<'_>| other.origin.is_some() && other.origin < parent.origin;
            let count = matched[index + 1..].iter().take_while(was_earlier).count();
            matched[index..=index + count].rotate_left(1);
        }
    }
}

fn is_child_of(child: &Item<'_>, parent: &Item<'_>) -> bool {
    child.group == parent.group
        && child.name.strip_prefix(&*parent.name).is_some_and(|rest| rest.starts_with('/'))
}
