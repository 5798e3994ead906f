//! Whether an answer is the same in other orders of scheduling.
//!
//! kube-scheduler takes pods as they come, weighs more than free room, and breaks ties by chance.
//! So where work goes to the least allocated node, a change is made again with the pods in other
//! orders and the nodes weighed in other ways.

use crate::engine::change::Change;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::command::Command;
use crate::engine::model::job::Job;
use crate::engine::model::labels::means_node;
use crate::engine::model::losses::Losses;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::settings::Packing;
use crate::engine::model::variation::Variation;

/// How many pods may be placed in all the other orders together, and how many orders are tried at
/// least.
const PODS_TRIED: u64 = 20_000;

const FEWEST_ORDERS: u64 = 2;

impl Change<'_> {
    /// Whether the order plainly made no difference: the pods were equal, or each has room to spare
    /// for all of them.
    fn is_plain(&self, is_yes: bool) -> bool {
        let jobs = || self.contending_jobs.iter().filter_map(|&id| self.cluster.jobs.get(id));
        let looks_around = |job: &Job| {
            let work = &job.spec.work;
            work.follows_others() || work.apart.iter().any(|rule| !means_node(&rule.over))
        };
        let has_plenty =
            |job: &Job| self.cluster.task_placer(&job.name, &job.spec).passes_on(self.starts);
        let is_quick =
            self.starts.saturating_mul(self.contending_jobs.len() as u64) <= 5 * PODS_TRIED;
        let is_simple = self.victims.is_empty() && !jobs().any(looks_around);
        let has_no_choice = self.starts == 0 || self.contending_jobs.is_empty();
        !self.chose_old_pods
            && (has_no_choice
                || (is_simple
                    && (self.contending_jobs.len() == 1
                        || (is_yes && is_quick && jobs().all(has_plenty)))))
    }
}

impl Cluster {
    /// How many other orders are tried of a change that starts so many pods.
    fn orders_for(&self, starts: u64) -> u64 {
        let most = match self.nodes.len() {
            ..=20 => 40,
            21..=100 => 24,
            101..=1000 => 6,
            _ => FEWEST_ORDERS,
        };
        (PODS_TRIED / starts.max(1)).clamp(FEWEST_ORDERS, most)
    }

    /// What it rests on that these commands are accepted one after another: the order, if in
    /// another one is refused. A step that is sure by itself may still put a pod where a later
    /// one needs the room.
    pub fn doubt_order(&self, commands: &[Command], cancel: &CancelToken) -> Unsure {
        let mut doubt = Unsure::default();
        let is_accepted = |number| {
            let mut change =
                Change::new(Self { variation: Some(Variation(number)), ..self.clone() }, cancel);
            let is_accepted = commands
                .iter()
                .all(|it| change.run_and_settle(&change.cluster.resolve(it)).is_ok());
            (is_accepted, self.orders_for(change.starts))
        };
        let (mut number, mut orders) =
            (0, u64::from(self.settings.packing == Packing::LeastAllocated));
        while number < orders && doubt.is_empty() && !commands.is_empty() && !cancel.is_cancelled()
        {
            match is_accepted(number) {
                (true, more) => (number, orders) = (number + 1, more),
                (false, _) => doubt.note(&self.settings.name, Caveat::Order),
            }
        }
        doubt
    }

    /// Runs `act` to its end, and adds to what its answer rests on if another order gives another.
    /// With `weighs_losses`, a change that leaves less running counts as a no.
    pub(in crate::engine) fn in_every_order<'w>(
        &self,
        cancel: &'w CancelToken,
        weighs_losses: bool,
        act: impl Fn(&mut Change<'w>) -> Result<(), Refusal>,
    ) -> (Change<'w>, Result<(), Refusal>) {
        let run = |variation| {
            let mut change = Change::new(Self { variation, ..self.clone() }, cancel);
            let verdict = act(&mut change);
            (change, verdict)
        };
        let is_yes = |(change, verdict): &(Change<'_>, Result<(), Refusal>)| {
            verdict.is_ok()
                && (!weighs_losses || Losses::between(self, &change.outcome()).is_harmless())
        };
        let first = run(None);
        if self.settings.packing != Packing::LeastAllocated || first.0.is_plain(is_yes(&first)) {
            return first;
        }
        // How far an update gets before it stalls depends on which old pods go first.
        let gist = |run: &(Change<'_>, Result<(), Refusal>)| {
            let stalled_at =
                run.1.as_ref().err().and_then(Refusal::progress).filter(|_| run.0.chose_old_pods);
            (is_yes(run), stalled_at)
        };
        let (answer, orders) = (gist(&first), self.orders_for(first.0.starts));
        let differs = (0..orders)
            .take_while(|_| !cancel.is_cancelled())
            .any(|number| gist(&run(Some(Variation(number)))) != answer);
        let ((mut change, mut verdict), mut doubt) = (first, Unsure::default());
        if differs {
            doubt.note(&self.settings.name, Caveat::Order);
        }
        change.unsure.extend(&doubt);
        verdict.as_mut().err().into_iter().for_each(|refusal| refusal.doubt(&doubt));
        (change, verdict)
    }
}
