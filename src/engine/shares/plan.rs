//! Reads a group's plan, which is its share tree, as it stands at one time of day, and checks that
//! the plan is possible.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::engine::model::group::Group;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::refusal::Kind;
use crate::engine::model::shares::ConsumerSpec;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::plan::{PlanFault, PlannedFigures};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Seconds;
use crate::engine::{Cluster, Name, Refusal};

impl ConsumerSpec {
    /// The consumer's keys with the windows applied that are open at this time of day.
    fn at(&self, time_of_day: Seconds) -> Cow<'_, Self> {
        let mut spec = Cow::Borrowed(self);
        for window in self.window.iter().filter(|window| window.is_open(time_of_day)) {
            spec = Cow::Owned(spec.with(&window.options));
        }
        spec
    }
}

impl Cluster {
    /// The tree as rows, depth first, with their planned figures but nothing allocated. The second
    /// list has the positions of the top rows.
    pub(super) fn lay_out(
        &self,
        group: &Group,
        time_of_day: Seconds,
    ) -> (Vec<ShareRow>, Vec<usize>) {
        let mut rows = Vec::with_capacity(group.pool_allocation.rows.len());
        let roots = group
            .roots
            .iter()
            .map(|&id| self.lay_out_subtree(id, None, time_of_day, &mut rows))
            .collect();
        (rows, roots)
    }

    /// Adds the rows of a consumer and of all below it, and returns the position of the consumer's
    /// row.
    fn lay_out_subtree(
        &self,
        id: ConsumerId,
        parent: Option<usize>,
        time_of_day: Seconds,
        rows: &mut Vec<ShareRow>,
    ) -> usize {
        let consumer = &self.consumers[id];
        let position = rows.len();
        let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
        rows.push(ShareRow::new(id, parent, depth, consumer.children.is_empty()));
        let children: Vec<_> = consumer
            .children
            .iter()
            .map(|&child| self.lay_out_subtree(child, Some(position), time_of_day, rows))
            .collect();

        let spec = consumer.spec.at(time_of_day);
        let of_children = || children.iter().map(|&child| &rows[child].figures);
        let figures = PlannedFigures {
            own: spec.own.unwrap_or_else(|| of_children().map(|child| child.own).sum()),
            hybrid_own: spec
                .hybrid_own
                .unwrap_or_else(|| of_children().map(|child| child.hybrid_own).sum()),
            ratio: spec.ratio,
            hybrid_reserve: spec.hybrid_reserve,
            share_limit: spec.share_limit,
            lend_limit: spec.lend_limit,
            borrow_limit: spec.borrow_limit,
            rank: spec.rank,
            grace: spec.grace,
        };
        let row = &mut rows[position];
        row.figures = figures;
        row.children = children;
        row.declared_demand = spec.demand;
        position
    }

    /// The times of day at which a window of these rows opens or closes.
    pub(super) fn window_edges(&self, rows: &[ShareRow]) -> BTreeSet<Seconds> {
        rows.iter()
            .flat_map(|row| &self.consumers[row.id].spec.window)
            .flat_map(|window| [window.from, window.to])
            .collect()
    }

    /// Checks the plan as it stands at every time of day.
    pub fn check_plan(&self, name: &Name) -> Result<(), PlanFault> {
        let Some(group) = self.groups.get(name) else { return Ok(()) };
        let (rows, roots) = self.lay_out(group, 0);
        let edges = self.window_edges(&rows);
        if edges.is_empty() {
            return self.check_rows(name, &rows, &roots, None);
        }
        for at in edges {
            let (rows, roots) = self.lay_out(group, at);
            self.check_rows(name, &rows, &roots, Some(at))?;
        }
        Ok(())
    }

    /// Checks one layout of the plan. `at` is its time of day, if the plan has windows.
    fn check_rows(
        &self,
        group: &Name,
        rows: &[ShareRow],
        roots: &[usize],
        at: Option<Seconds>,
    ) -> Result<(), PlanFault> {
        for row in rows {
            self.check_row(row, rows, at)?;
        }

        // The consumers together cannot own more slots than the group has.
        let slots = self.groups[group].slots;
        let owned_by = |&root: &usize| rows[root].figures.own + rows[root].figures.hybrid_own;
        let mut owned_so_far = 0;
        for root in roots {
            owned_so_far += owned_by(root);
            if owned_so_far > slots {
                return Err(PlanFault::OverPlanned {
                    group: group.clone(),
                    consumer: self.consumers[rows[*root].id].name.clone(),
                    planned: roots.iter().map(owned_by).sum(),
                    slots,
                    at,
                });
            }
        }
        Ok(())
    }

    /// Checks that one consumer's figures agree with each other and with those of its children.
    fn check_row(
        &self,
        row: &ShareRow,
        rows: &[ShareRow],
        at: Option<Seconds>,
    ) -> Result<(), PlanFault> {
        let name = || self.consumers[row.id].name.clone();
        let PlannedFigures { own, hybrid_own, hybrid_reserve, .. } = row.figures;
        if hybrid_reserve > hybrid_own {
            return Err(PlanFault::ReserveAboveOwn {
                consumer: name(),
                reserve: hybrid_reserve,
                own: hybrid_own,
                at,
            });
        }
        if !row.is_leaf && row.declared_demand > 0 {
            return Err(PlanFault::NotALeaf { consumer: name(), job: None });
        }
        let check_covers_children = |key, stated: u64, children: u64| {
            if stated < children {
                return Err(PlanFault::BelowChildren {
                    consumer: name(),
                    key,
                    stated,
                    children,
                    at,
                });
            }
            Ok(())
        };
        let of_children = || row.children.iter().map(|&child| &rows[child].figures);
        check_covers_children("own", own, of_children().map(|child| child.own).sum())?;
        check_covers_children(
            "hybrid_own",
            hybrid_own,
            of_children().map(|child| child.hybrid_own).sum(),
        )
    }

    /// The leaf that a job draws its slots from. `None` in a group without a plan. In a group with
    /// a plan, every job must name a leaf.
    pub fn leaf_consumer_of(
        &self,
        job: &Name,
        spec: &JobSpec,
    ) -> Result<Option<ConsumerId>, Refusal> {
        let Some(name) = &spec.consumer else {
            if self.has_share_tree(&spec.group) {
                return Err(PlanFault::ConsumerRequired {
                    job: job.clone(),
                    group: spec.group.clone(),
                }
                .into());
            }
            return Ok(None);
        };
        let id = self
            .consumer_id(&spec.group, name)
            .ok_or_else(|| Refusal::not_found(Kind::Consumer, name))?;
        if !self.consumers[id].children.is_empty() {
            return Err(
                PlanFault::NotALeaf { consumer: name.clone(), job: Some(job.clone()) }.into()
            );
        }
        Ok(Some(id))
    }
}
