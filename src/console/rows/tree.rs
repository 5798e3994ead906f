//! The rows of the share trees, with their branches drawn and folded.

use std::cmp::Reverse;

use super::Row;
use super::sifting::{Filter, natural};
use crate::console::lists::List;
use crate::engine::Cluster;
use crate::engine::shares::{Division, consumer_key};

struct Tree<'a> {
    cluster: &'a Cluster,
    list: &'a List,
    filter: &'a Filter,
    order: &'a str,
    rows: Vec<Row>,
}

impl Tree<'_> {
    /// A branch stays if anything below it passes the filter.
    fn shows(&self, division: &Division, at: usize) -> bool {
        let row = &division.rows[at];
        self.filter.passes([&*self.cluster.consumers[row.id].name].into_iter())
            || row.children.iter().any(|&child| self.shows(division, child))
    }

    fn add(&mut self, division: &Division, siblings: &[usize], trunk: Option<&str>) {
        let (cluster, mut siblings) = (self.cluster, siblings.to_vec());
        let consumer = |at: usize| &cluster.consumers[division.rows[at].id];
        siblings.retain(|&at| self.shows(division, at));
        match self.order {
            "name" => siblings.sort_by(|&a, &b| natural(&consumer(a).name, &consumer(b).name)),
            "allocated" => siblings.sort_by_key(|&at| Reverse(division.rows[at].allotment.allocated())),
            _ => {}
        }
        for (nth, &at) in siblings.iter().enumerate() {
            let (row, is_last) = (&division.rows[at], nth + 1 == siblings.len());
            let is_folded = self.list.toggled.contains(&consumer_key(&consumer(at).spec.group, &consumer(at).name));
            let fold = if row.is_leaf {
                ""
            } else if is_folded {
                "▹ "
            } else {
                "▾ "
            };
            let lines =
                trunk.map_or(format!("{fold:2}"), |trunk| format!("{trunk}{} {fold}", if is_last { '└' } else { '├' }));
            self.rows.push(Row::Consumer(row.id, lines.into()));
            if !is_folded {
                self.add(
                    division,
                    &row.children,
                    Some(&trunk.map_or("  ".into(), |trunk| format!("{trunk}{} ", if is_last { ' ' } else { '│' }))),
                );
            }
        }
    }
}

pub fn shares(cluster: &Cluster, list: &List, filter: &Filter, order: &str) -> Vec<Row> {
    let (mut tree, plans) = (Tree { cluster, list, filter, order, rows: Vec::new() }, cluster.plans());
    for (name, group) in &plans {
        tree.rows.extend((plans.len() > 1).then(|| Row::Group((*name).clone())));
        if !list.toggled.contains(&consumer_key(name, "")) {
            tree.rows.extend((group.dead_slots() > 0).then(|| Row::DeadSlots((*name).clone())));
            tree.add(&group.division, &group.division.roots, None);
        }
    }
    tree.rows
}
