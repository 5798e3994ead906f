//! Builds the merged cluster. A file's `nodes` are taken without any test, so the user's own work
//! is first taken off each node that can no longer hold it. The engine then places that work again.

use std::collections::HashSet;

use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Keyword;
use crate::engine::{CancelToken, Cluster, Name};
use crate::file::reconcile::entries::{Entries, EntryId, EntryValues, unpin};
use crate::file::reconcile::import::{Conflict, Resolution, text_of};
use crate::file::record::{PLACE, place};
use crate::file::{InvalidFile, state};
use crate::language::codec::Raw;

/// `placed_by_user` lists the work that may be placed again.
pub(super) fn load(
    mut merged: Entries,
    placed_by_user: &[EntryId],
    [ours, theirs]: [&Cluster; 2],
    conflicts: &mut Vec<Conflict>,
    cancel: &CancelToken,
) -> Result<Cluster, InvalidFile> {
    let load = |entries: &Entries| {
        crate::file::load(&(entries.to_toml() + state::ALLOWS_ANY_THREADS), "", "", cancel)
    };
    let mut displaced = displace(&mut merged, placed_by_user, &cannot_hold);
    let mut cluster = load(&merged)?;

    let full: HashSet<Name> = newly_overcommitted(&cluster, ours).collect();
    let crowded_out = displace(&mut merged, placed_by_user, &|_, _, node| full.contains(node));
    if !crowded_out.is_empty() {
        drop(cluster);
        cluster = load(&merged)?;
    }
    displaced.extend(crowded_out);

    for id in placed_by_user.iter().filter(|id| displaced.contains(id)) {
        conflicts.push(Conflict::new(id, Resolution::Displaced));
    }
    let by_import: HashSet<Name> = newly_overcommitted(&cluster, theirs).collect();
    for node in newly_overcommitted(&cluster, ours).filter(|node| by_import.contains(node)) {
        conflicts.push(Conflict::new(&EntryId::node(&node), Resolution::Overcommitted));
    }
    Ok(cluster)
}

/// Whether a node is gone, down, or not in the group of the work.
fn cannot_hold(merged: &Entries, work: &EntryValues, node: &str) -> bool {
    let group = |values| text_of(values, "group").unwrap_or(DEFAULT);
    merged
        .by_id
        .get(&EntryId::node(node))
        .is_none_or(|node| text_of(node, "state") == Some("down") || group(node) != group(work))
}

/// Takes work off the nodes that it must leave, and returns the work that was on any.
fn displace<'a>(
    merged: &mut Entries,
    work: &'a [EntryId],
    must_leave: &dyn Fn(&Entries, &EntryValues, &str) -> bool,
) -> HashSet<&'a EntryId> {
    let mut displaced = HashSet::new();
    for id in work {
        let Some(values) = merged.by_id.get(id) else { continue };
        let nodes = place(values.get(PLACE), None).into_keys();
        let left: HashSet<String> =
            nodes.filter(|node| must_leave(merged, values, node)).map(str::to_owned).collect();
        if left.is_empty() {
            continue;
        }
        displaced.insert(id);
        let values = &mut merged.by_id[id];
        // A domain's other replicas stay. A job's tasks may have to start together.
        if let Some(Raw::List(nodes)) = values.get_mut(PLACE) {
            nodes.retain(|node| node.scalar().is_ok_and(|node| !left.contains(node)));
        } else {
            unpin(values);
        }
    }
    displaced
}

/// The nodes that are overcommitted in `cluster`, and were not as much so in `before`.
fn newly_overcommitted<'a>(
    cluster: &'a Cluster,
    before: &'a Cluster,
) -> impl Iterator<Item = Name> + 'a {
    let is_worse = |node: &Node, old: &Node| {
        let (free, was_free) = (node.free().all, old.free().all);
        !old.is_overcommitted(before.settings.exact_fit)
            || Resource::ALL.iter().any(|&resource| free[resource] < was_free[resource].min(0))
    };
    let nodes = cluster.nodes.values().filter(move |node| {
        node.is_overcommitted(cluster.settings.exact_fit)
            && before.nodes.named(&node.name).is_none_or(|old| is_worse(node, old))
    });
    nodes.map(|node| node.name.clone())
}
