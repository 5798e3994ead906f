//! A group's plan at one time of day, and what makes a plan impossible.

use std::collections::BTreeSet;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::shares::ConsumerSpec;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::plan::{PlanFault, PlannedFigures};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{Name, Seconds};

impl ConsumerSpec {
    fn at(&self, time_of_day: Seconds) -> std::borrow::Cow<'_, Self> {
        let open = self.window.iter().filter(|window| window.is_open(time_of_day));
        open.fold(std::borrow::Cow::Borrowed(self), |spec, window| {
            std::borrow::Cow::Owned(spec.with(&window.options))
        })
    }
}

impl Cluster {
    /// The tree as rows, depth first, with figures but nothing allocated; and the rows at its top.
    pub(super) fn lay_out(
        &self,
        group: &Group,
        time_of_day: Seconds,
    ) -> (Vec<ShareRow>, Vec<usize>) {
        let mut rows = Vec::with_capacity(group.division.rows.len());
        let roots = group
            .roots
            .iter()
            .map(|&id| self.lay_out_below(id, None, time_of_day, &mut rows))
            .collect();
        (rows, roots)
    }

    fn lay_out_below(
        &self,
        id: ConsumerId,
        parent: Option<usize>,
        time_of_day: Seconds,
        rows: &mut Vec<ShareRow>,
    ) -> usize {
        let (consumer, at) = (&self.consumers[id], rows.len());
        rows.push(ShareRow::new(
            id,
            parent,
            parent.map_or(0, |parent| rows[parent].depth + 1),
            consumer.children.is_empty(),
        ));
        let children: Vec<_> = consumer
            .children
            .iter()
            .map(|&child| self.lay_out_below(child, Some(at), time_of_day, rows))
            .collect();
        let sum = |figure: fn(&PlannedFigures) -> u64| {
            children.iter().map(|&child| figure(&rows[child].figures)).sum()
        };
        let spec = consumer.spec.at(time_of_day);
        let ConsumerSpec {
            ratio,
            hybrid_reserve,
            share_limit,
            lend_limit,
            borrow_limit,
            rank,
            grace,
            ..
        } = *spec;
        let (own, hybrid_own) = (
            spec.own.unwrap_or_else(|| sum(|f| f.own)),
            spec.hybrid_own.unwrap_or_else(|| sum(|f| f.hybrid_own)),
        );
        rows[at].figures = PlannedFigures {
            ratio,
            own,
            hybrid_own,
            hybrid_reserve,
            share_limit,
            lend_limit,
            borrow_limit,
            rank,
            grace,
        };
        (rows[at].children, rows[at].declared_demand) = (children, spec.demand);
        at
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
        edges
            .into_iter()
            .try_for_each(|at| self.check_rows(name, &self.lay_out(group, at).0, &roots, Some(at)))
    }

    fn check_rows(
        &self,
        group: &Name,
        rows: &[ShareRow],
        roots: &[usize],
        at: Option<Seconds>,
    ) -> Result<(), PlanFault> {
        let name = |row: &ShareRow| self.consumers[row.id].name.clone();
        for row in rows {
            let PlannedFigures { hybrid_reserve: reserve, hybrid_own: own, .. } = row.figures;
            if reserve > own {
                return Err(PlanFault::ReserveAboveOwn { consumer: name(row), reserve, own, at });
            }
            if !row.is_leaf && row.declared_demand > 0 {
                return Err(PlanFault::NotALeaf { consumer: name(row), job: None });
            }
            for (key, figure) in [
                ("own", (|f| f.own) as fn(&PlannedFigures) -> u64),
                ("hybrid_own", |f| f.hybrid_own),
            ] {
                let (stated, children) = (
                    figure(&row.figures),
                    row.children.iter().map(|&child| figure(&rows[child].figures)).sum(),
                );
                if stated < children {
                    return Err(PlanFault::BelowChildren {
                        consumer: name(row),
                        key,
                        stated,
                        children,
                        at,
                    });
                }
            }
        }
        let owned = |&root: &usize| rows[root].figures.own + rows[root].figures.hybrid_own;
        let (planned, slots) = (roots.iter().map(owned).sum(), self.groups[group].slots);
        let mut so_far = 0;
        let first_over = roots.iter().find(|root| {
            so_far += owned(root);
            so_far > slots
        });
        first_over.map_or(Ok(()), |&root| {
            Err(PlanFault::OverPlanned {
                group: group.clone(),
                consumer: name(&rows[root]),
                planned,
                slots,
                at,
            })
        })
    }

    /// The leaf that a job draws on; `None` in a group without a plan.
    pub fn leaf_for(&self, job: &Name, spec: &JobSpec) -> Result<Option<ConsumerId>, Refusal> {
        let Some(name) = &spec.consumer else {
            let required = || {
                PlanFault::ConsumerRequired { job: job.clone(), group: spec.group.clone() }.into()
            };
            return if self.has_plan(&spec.group) { Err(required()) } else { Ok(None) };
        };
        let id = self
            .consumer_id(&spec.group, name)
            .ok_or_else(|| Refusal::not_found(Kind::Consumer, name))?;
        match self.consumers[id].children.is_empty() {
            true => Ok(Some(id)),
            false => {
                Err(PlanFault::NotALeaf { consumer: name.clone(), job: Some(job.clone()) }.into())
            }
        }
    }
}
