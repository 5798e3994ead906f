//! Counts the steps of growth that fit, and puts the forecast's answer together.

use crate::engine::model::limits::RESIZES;
use crate::engine::{Name, Refusal};
use crate::plan::forecast::growth::Growth;
use crate::plan::forecast::{GroupOutlook, Limit, Outlook};
use crate::plan::safety::Breach;
use crate::plan::search::pending::{make_room_for_pending, pending_work};
use crate::plan::search::{BinPacking, DraftPlan, Plan, largest_by_doubling};
use crate::plan::trial::check_cancelled;

/// The steps that the engine accepts with the work left where it is.
struct InPlace<'a> {
    steps: u64,
    draft: DraftPlan<'a>,
    /// The reason why the next step does not fit.
    limit: Option<Limit>,
}

impl<'a> Growth<'a> {
    fn no_steps(&self) -> InPlace<'a> {
        InPlace { steps: 0, draft: DraftPlan::new(self.cluster, self.cancel), limit: None }
    }

    /// Searches in the engine, starting from the packing's `estimate`.
    fn steps_in_place(&self, estimate: u64) -> Result<InPlace<'a>, Refusal> {
        let start = DraftPlan::new(self.cluster, self.cancel);
        let mut best = self.no_steps();
        let mut fits = |steps| match self.grow(&start, steps) {
            Ok(draft) => {
                best.steps = steps;
                best.draft = draft;
                true
            }
            Err(limit) => {
                best.limit = Some(limit);
                false
            }
        };
        if estimate == 0 || fits(estimate) {
            largest_by_doubling(estimate, RESIZES, &mut fits);
        } else {
            largest_by_doubling(0, estimate - 1, &mut fits);
        }
        check_cancelled(self.cancel)?;
        Ok(best)
    }

    /// The outlook of the one group whose work grows.
    pub fn group_outlook(&self, name: &Name) -> Result<GroupOutlook, Refusal> {
        let estimate = if self.rate.measured(Some(name)).is_some_and(|it| !it.leading.grows()) {
            RESIZES
        } else {
            0
        };
        let InPlace { steps, limit, .. } = self.steps_in_place(estimate)?;
        Ok(GroupOutlook { name: name.clone(), steps, limit })
    }

    /// The most steps, from `known` up, after which the resized packing passes the test.
    fn most_steps_where(
        &self,
        packing: &mut BinPacking<'_>,
        known: u64,
        test: &dyn Fn(&BinPacking<'_>) -> bool,
    ) -> u64 {
        largest_by_doubling(known, RESIZES, &mut |steps| {
            self.resize(packing, steps);
            test(packing)
        })
    }

    /// The most steps after which the work still fits the nodes in total. No moves can give more.
    /// `in_place` steps are known to fit with no spare node.
    fn bound(&self, packing: &mut BinPacking<'_>, in_place: u64) -> u64 {
        if !self.safety.needs_spare_node() {
            return self.most_steps_where(packing, in_place, &|packing| packing.may_fit());
        }
        self.most_steps_where(packing, 0, &|packing| {
            let slack = packing.slack();
            packing.may_fit() && packing.bins.iter().all(|bin| bin.max_room.fits(slack))
        })
    }

    /// The outlook of a cluster in which nothing is pending. If `may_grow` is false, no step is
    /// taken, and only the bound and the trends are worked out.
    fn count_steps(&self, may_grow: bool) -> Result<(DraftPlan<'_>, Outlook), Refusal> {
        let mut today = self.packing(self.cluster);
        let mut scratch = today.clone();
        let estimate = self.most_steps_where(&mut scratch, 0, &|packing| packing.is_feasible());
        let bound = self.bound(&mut scratch, estimate);
        let InPlace { steps, draft, limit } =
            if may_grow { self.steps_in_place(estimate)? } else { self.no_steps() };
        let bound = bound.max(steps);

        let moves_may_help = limit.as_ref().is_some_and(Limit::is_about_room);
        let with_moves = if moves_may_help {
            self.most_steps_with_moves(&mut today, steps, bound)
        } else {
            None
        };
        let (steps_with_moves, draft) = with_moves.unwrap_or((steps, draft));
        let outlook = Outlook {
            rate: self.rate.clone(),
            range: None,
            peak_share: None,
            main_grower: None,
            needs_excuses_of_main: false,
            steps,
            steps_with_moves,
            bound,
            limit,
            fails_already: may_grow && steps == 0 && !self.safety.holds(self.cluster),
            has_run_out: false,
            has_run_out_with_moves: false,
            assurance: self.safety.assurance(draft.cluster())?,
            trends: self.trends(&mut scratch, steps_with_moves),
            purchase: None,
            groups: Vec::new(),
        };
        Ok((draft, outlook))
    }

    /// The forecast without a purchase. If work is pending, the cluster has run out already, and
    /// steps are only counted if moves make room for all of that work.
    pub fn outlook(&self) -> Result<(Plan, Outlook), Refusal> {
        let Some(&first_pending) = pending_work(self.cluster).first() else {
            let (draft, outlook) = self.count_steps(true)?;
            return Ok((draft.finish()?, outlook));
        };
        let mut draft = DraftPlan::new(self.cluster, self.cancel);
        make_room_for_pending(&mut draft, usize::MAX);
        let moves_help =
            pending_work(draft.cluster()).is_empty() && self.safety.holds(draft.cluster());
        if !moves_help {
            draft = DraftPlan::new(self.cluster, self.cancel);
        }
        let after_moves = draft.cluster().clone();
        let from_there = Growth { cluster: &after_moves, ..self.clone() };
        let (steps, outlook) = from_there.count_steps(moves_help)?;
        draft.append(steps);
        let limit =
            Some(Limit::Unsafe(Breach::Pending(self.cluster.work_name(first_pending).clone())));
        let outlook = Outlook {
            steps: 0,
            limit,
            has_run_out: true,
            has_run_out_with_moves: !moves_help,
            ..outlook
        };
        Ok((draft.finish()?, outlook))
    }
}
