//! Dividing a pool again, and finding whom that touches, so that settling need look at nobody else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::cluster::Group;
use crate::engine::shares::{Division, Row};
use crate::engine::table::{ConsumerId, JobId};
use crate::engine::{Cluster, Name};

/// Each holds a whole share tree.
const MOST_KEPT: usize = 256;

#[derive(Clone)]
struct Redivision {
    /// Held so that its address, which is in the key, stays its own.
    _from: Arc<Division>,
    to: Arc<Division>,
    touched: Vec<ConsumerId>,
}

/// The division before, the pool, and the waiting tasks that are not demand. A failure changes
/// nothing else that counts.
type Circumstances = (*const Division, u64, Vec<(JobId, u64)>);

/// What the failures of one drill did to the shares. Nodes of one size do the same, so it is worked
/// out once.
#[derive(Default)]
pub struct Redivisions(RefCell<HashMap<Circumstances, Redivision>>);

impl Redivisions {
    fn get(&self, cluster: &Cluster, group: &Group) -> Redivision {
        let unplaceable =
            cluster.unplaceable.iter().map(|&id| (id, cluster.jobs[id].waiting())).collect();
        let (key, mut known) =
            ((Arc::as_ptr(&group.division), group.pool(), unplaceable), self.0.borrow_mut());
        if known.len() >= MOST_KEPT {
            known.clear();
        }
        let is_same = |old: &Row, new: &Row| old.allotment.allocated() == new.allotment.allocated();
        known.entry(key).or_insert_with(|| cluster.redivide(group, is_same)).clone()
    }
}

fn is_same_in_history(old: &Row, new: &Row) -> bool {
    (old.allotment, old.figures, old.is_leaf) == (new.allotment, new.figures, new.is_leaf)
        && (&old.borrow_from, &old.lend_to) == (&new.borrow_from, &new.lend_to)
}

impl Cluster {
    fn redivide(&self, group: &Group, is_same: impl Fn(&Row, &Row) -> bool) -> Redivision {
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
        Redivision { _from: from, to, touched }
    }
}

impl Change<'_> {
    pub(in crate::engine) fn divide_pool(&mut self, name: &Name) {
        let planned = |group: &&Group| group.has_plan() || !group.division.rows.is_empty();
        let Some(group) = self.cluster.groups.get(name).map(|group| &**group).filter(planned)
        else {
            return;
        };
        let Redivision { to, touched, .. } = match self.drill {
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
