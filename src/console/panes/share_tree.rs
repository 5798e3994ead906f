//! The rows of the share trees, with their branches drawn and folded.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::console::sifting::Sifting;
use crate::engine::shares::{Division, consumer_key};
use crate::engine::table::ConsumerId;
use crate::engine::{Cluster, Name, keywords};
use crate::report::figures::natural;

#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    Group(Name),
    /// The warning that a group divides slots which no task could use.
    DeadSlots(Name),
    /// With the lines of the tree that lead to it.
    Consumer(ConsumerId, Arc<str>),
}

impl Row {
    pub fn consumer(&self) -> Option<ConsumerId> {
        if let Self::Consumer(id, _) = self { Some(*id) } else { None }
    }
}

keywords!(Sort { Name = "name", Allocated = "allocated" });

struct Tree<'a> {
    cluster: &'a Cluster,
    sifting: &'a Sifting<'a, Sort>,
    rows: &'a mut Vec<Row>,
}

impl Tree<'_> {
    /// A branch stays if anything below it passes the filter.
    fn shows(&self, division: &Division, at: usize) -> bool {
        let row = &division.rows[at];
        self.sifting.filter.passes([&*self.cluster.consumers[row.id].name].into_iter())
            || row.children.iter().any(|&child| self.shows(division, child))
    }

    fn add(&mut self, division: &Division, siblings: &[usize], trunk: Option<&str>) {
        let (cluster, mut siblings) = (self.cluster, siblings.to_vec());
        let consumer = |at: usize| &cluster.consumers[division.rows[at].id];
        siblings.retain(|&at| self.shows(division, at));
        match self.sifting.sort {
            Some(Sort::Name) => {
                siblings.sort_by(|&a, &b| natural(&consumer(a).name, &consumer(b).name))
            }
            Some(Sort::Allocated) => {
                siblings.sort_by_key(|&at| Reverse(division.rows[at].allotment.allocated()))
            }
            None => {}
        }
        for (nth, &at) in siblings.iter().enumerate() {
            let (row, is_last) = (&division.rows[at], nth + 1 == siblings.len());
            let is_folded = self
                .sifting
                .toggled
                .contains(&consumer_key(&consumer(at).spec.group, &consumer(at).name));
            let fold = if row.is_leaf {
                ""
            } else if is_folded {
                "▹ "
            } else {
                "▾ "
            };
            let lines = trunk.map_or(format!("{fold:2}"), |trunk| {
                format!("{trunk}{} {fold}", if is_last { '└' } else { '├' })
            });
            self.rows.push(Row::Consumer(row.id, lines.into()));
            if !is_folded {
                self.add(
                    division,
                    &row.children,
                    Some(&trunk.map_or("  ".into(), |trunk| {
                        format!("{trunk}{} ", if is_last { ' ' } else { '│' })
                    })),
                );
            }
        }
    }
}

pub fn list(cluster: &Cluster, sifting: &Sifting<'_, Sort>, rows: &mut Vec<Row>) {
    let (mut tree, plans) = (Tree { cluster, sifting, rows }, cluster.plans());
    for (name, group) in &plans {
        tree.rows.extend((plans.len() > 1).then(|| Row::Group((*name).clone())));
        if !sifting.toggled.contains(&consumer_key(name, "")) {
            tree.rows.extend((group.dead_slots() > 0).then(|| Row::DeadSlots((*name).clone())));
            tree.add(&group.division, &group.division.roots, None);
        }
    }
}
