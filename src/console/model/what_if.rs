//! How the open scenario differs from the real cluster, so that the screen can show which rows are
//! hypothetical.

use std::collections::{HashMap, HashSet};

use crate::console::widgets::columns::WhatIfMark;
use crate::engine::model::job::TaskId;
use crate::engine::model::refusal::Kind;
use crate::engine::model::shares::consumer_key;
use crate::engine::model::table::{Id, Table};
use crate::engine::{Cluster, Name};
use crate::plan::diff::{host_names, task_counts};
use crate::report::news::Thing;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct WhatIf {
    /// The revision that was compared, and whether it was unsaved. A save changes what is real.
    compared: Option<(u64, bool)>,
    marks: HashMap<Thing, WhatIfMark>,
    /// The real things that the scenario lacks.
    removed: Vec<(Kind, Name)>,
    added_tasks: HashSet<TaskId>,
    removed_tasks: u64,
}

/// Whether both clusters have the task, in the same job and on the same node.
fn is_same_task(real: &Cluster, cluster: &Cluster, id: TaskId) -> bool {
    let (Some(before), Some(after)) = (real.tasks.get(&id), cluster.tasks.get(&id)) else {
        return false;
    };
    real.jobs[before.job].name == cluster.jobs[after.job].name
        && real.nodes[before.node].name == cluster.nodes[after.node].name
}

impl WhatIf {
    /// Compares the open scenario with the real cluster, if either has changed.
    pub fn refresh(&mut self, workspace: &Workspace) {
        let compared = Some((workspace.revision(), workspace.is_unsaved()));
        if self.compared == compared {
            return;
        }
        *self = Self { compared, ..Self::default() };
        if workspace.has_what_ifs() {
            self.compare(workspace.real_cluster(), workspace.cluster());
        }
    }

    fn compare(&mut self, real: &Cluster, cluster: &Cluster) {
        self.compare_rows(Kind::Node, &real.nodes, &cluster.nodes, |node| &node.name, &|a, b| {
            let (a, b) = (&real.nodes[a], &cluster.nodes[b]);
            a.spec == b.spec && a.capacity == b.capacity && a.ledger == b.ledger
        });
        self.compare_rows(
            Kind::Domain,
            &real.domains,
            &cluster.domains,
            |row| &row.name,
            &|a, b| {
                let (a, b) = (&real.domains[a], &cluster.domains[b]);
                a.spec == b.spec && host_names(real, a).eq(host_names(cluster, b))
            },
        );
        self.compare_rows(Kind::Job, &real.jobs, &cluster.jobs, |job| &job.name, &|a, b| {
            real.jobs[a].spec == cluster.jobs[b].spec
                && task_counts(real, a) == task_counts(cluster, b)
        });
        self.compare_tasks(real, cluster);
        self.compare_consumers(real, cluster);

        // The Setup tab compares the text of its rows, which shows all but removals.
        self.compare_rows(Kind::Quota, &real.quotas, &cluster.quotas, |row| &row.name, &|_, _| {
            true
        });
        self.compare_rows(
            Kind::Profile,
            &real.profiles,
            &cluster.profiles,
            |row| &row.name,
            &|_, _| true,
        );
        self.compare_rows(Kind::Shape, &real.shapes, &cluster.shapes, |row| &row.name, &|_, _| {
            true
        });
        let (a, b) = (&real.catalog, &cluster.catalog);
        let mut note_removed = |kind, names: &mut dyn Iterator<Item = &Name>| {
            self.removed.extend(names.map(|name| (kind, name.clone())))
        };
        note_removed(
            Kind::Budget,
            &mut a.budgets.keys().filter(|&name| !b.budgets.contains_key(name)),
        );
        note_removed(
            Kind::Machine,
            &mut a.machines.keys().filter(|&name| !b.machines.contains_key(name)),
        );
        note_removed(
            Kind::Reservation,
            &mut a.reservations.keys().filter(|&name| !b.reservations.contains_key(name)),
        );
    }

    /// Looks only at the rows that the two tables do not share, which are few.
    fn compare_rows<I: Id, T: Clone>(
        &mut self,
        kind: Kind,
        real: &Table<I, T>,
        table: &Table<I, T>,
        name_of: fn(&T) -> &Name,
        is_same: &dyn Fn(I, I) -> bool,
    ) {
        for (id, row) in table.rows_not_shared_with(real) {
            let mark = match real.id(name_of(row)) {
                None => WhatIfMark::Added,
                Some(real_id) if !is_same(real_id, id) => WhatIfMark::Changed,
                Some(_) => continue,
            };
            self.marks.insert(Thing::named(kind, name_of(row)), mark);
        }
        for (_, row) in real.rows_not_shared_with(table) {
            if table.id(name_of(row)).is_none() {
                self.removed.push((kind, name_of(row).clone()));
            }
        }
    }

    fn compare_tasks(&mut self, real: &Cluster, cluster: &Cluster) {
        for thing in self.marks.keys() {
            if let Thing::Named(Kind::Job, name) = thing
                && let Some(job) = cluster.jobs.id(name)
            {
                let added =
                    cluster.tasks_of_job(job).filter(|&id| !is_same_task(real, cluster, id));
                self.added_tasks.extend(added);
            }
        }
        let kept = cluster.tasks.len() - self.added_tasks.len();
        self.removed_tasks = real.tasks.len().saturating_sub(kept) as u64;
    }

    /// A consumer is found by its group and its path, and not by its name alone.
    fn compare_consumers(&mut self, real: &Cluster, cluster: &Cluster) {
        for (_, consumer) in cluster.consumers.rows_not_shared_with(&real.consumers) {
            let mark = match real
                .consumers
                .named(&consumer_key(&consumer.spec.group, &consumer.name))
            {
                None => WhatIfMark::Added,
                Some(before) if before.spec != consumer.spec || before.used != consumer.used => {
                    WhatIfMark::Changed
                }
                Some(_) => continue,
            };
            self.marks.insert(Thing::named(Kind::Consumer, &consumer.name), mark);
        }
        for (_, consumer) in real.consumers.rows_not_shared_with(&cluster.consumers) {
            if cluster.consumers.id(&consumer_key(&consumer.spec.group, &consumer.name)).is_none() {
                self.removed.push((Kind::Consumer, consumer.name.clone()));
            }
        }
    }

    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn mark(&self, thing: &Thing) -> Option<WhatIfMark> {
        self.marks.get(thing).copied()
    }

    pub fn task_mark(&self, id: TaskId) -> Option<WhatIfMark> {
        self.added_tasks.contains(&id).then_some(WhatIfMark::Added)
    }

    /// The names of the real things of one kind that the scenario lacks.
    pub fn removed(&self, kind: Kind) -> Vec<&Name> {
        self.removed.iter().filter(|(other, _)| *other == kind).map(|(_, name)| name).collect()
    }

    /// How many really running tasks the scenario ends or moves.
    pub fn removed_tasks(&self) -> u64 {
        self.removed_tasks
    }
}
