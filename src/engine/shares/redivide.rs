//! Dividing a pool again, and finding whom that touches, so that settling need look at nobody else.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::cache::{Reallocation, ReallocationCache};
use crate::engine::model::units::Name;

impl ReallocationCache {
    fn get(&self, cluster: &Cluster, group: &Group) -> Reallocation {
        let unplaceable =
            cluster.unplaceable.iter().map(|&id| (id, cluster.jobs[id].waiting())).collect();
        let key = (Arc::as_ptr(&group.division), group.pool(), unplaceable);
        let is_same =
            |old: &ShareRow, new: &ShareRow| old.allotment.allocated() == new.allotment.allocated();
        self.get_or_compute(key, || cluster.redivide(group, is_same))
    }
}

fn is_same_in_history(old: &ShareRow, new: &ShareRow) -> bool {
    (old.allotment, old.figures, old.is_leaf) == (new.allotment, new.figures, new.is_leaf)
        && (&old.borrow_from, &old.lend_to) == (&new.borrow_from, &new.lend_to)
}

impl Cluster {
    fn redivide(
        &self,
        group: &Group,
        is_same: impl Fn(&ShareRow, &ShareRow) -> bool,
    ) -> Reallocation {
        let (from, to) = (group.division.clone(), Arc::new(self.allocate(group)));
        let touched = if to.is_laid_out_as(&from) {
            from.rows
                .iter()
                .zip(&to.rows)
                .filter(|(old, new)| !is_same(old, new))
                .map(|(_, row)| row.id)
                .collect()
        } else {
            from.rows.iter().chain(&to.rows).map(|row| row.id).collect()
        };
        Reallocation { _from: from, to, touched }
    }
}

impl Change<'_> {
    pub(in crate::engine) fn divide_pool(&mut self, name: &Name) {
        let planned = |group: &&Group| group.has_plan() || !group.division.rows.is_empty();
        let Some(group) = self.cluster.groups.get(name).map(|group| &**group).filter(planned)
        else {
            return;
        };
        let Reallocation { to, touched, .. } = match self.drill {
            Some(known) => known.get(&self.cluster, group),
            None => self.cluster.redivide(group, is_same_in_history),
        };
        self.work += to.rows.len() as u64;
        let group = self.cluster.group_mut(name);
        if !group.has_plan() {
            (group.over, group.ready) = Default::default();
        }
        (group.division, group.is_laid_out, group.grace_ends) = (to, true, None);
        self.unsettled.uses.entry(name.clone()).or_default().extend(touched);
        self.unsettled.queue = true;
    }
}
