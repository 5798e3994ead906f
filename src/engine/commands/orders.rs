//! Tests whether an answer is the same in other orders of scheduling.
//!
//! kube-scheduler takes pods as they come, weighs more than free room, and breaks ties by chance.
//! So under `least_allocated` packing, a change is made again in several variations, each with the
//! pods in another order and the nodes scored in another way. If any of them gives another answer,
//! the answer gets the caveat `Order`.

use crate::engine::change::Change;
use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::job::Job;
use crate::engine::model::labels::means_node;
use crate::engine::model::losses::Losses;
use crate::engine::model::settings::Packing;
use crate::engine::model::shortage::Progress;
use crate::engine::model::variation::Variation;
use crate::engine::{CancelToken, Cluster, Command, Refusal};

/// How many pods may be placed in all the other orders together.
const PODS_TRIED: u64 = 20_000;
const FEWEST_ORDERS: u64 = 2;

/// The result that counts as a yes when the answers of two orders are compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Success {
    /// The change is accepted.
    Accepted,
    /// The change is accepted, and leaves no work with less running.
    Harmless,
}

/// The part of a result that must be the same in every order.
#[derive(PartialEq)]
struct Answer {
    is_yes: bool,
    /// How far a rolling update got before it stalled, if that depended on which old pods ended
    /// first.
    stalled_at: Option<Progress>,
}

impl Answer {
    fn of(
        before: &Cluster,
        change: &Change<'_>,
        result: &Result<(), Refusal>,
        success: Success,
    ) -> Self {
        match result {
            Ok(()) => {
                let is_yes = success == Success::Accepted
                    || Losses::between(before, &change.outcome()).is_harmless();
                Self { is_yes, stalled_at: None }
            }
            Err(refusal) => {
                let stalled_at = if change.chose_old_pods { refusal.progress() } else { None };
                Self { is_yes: false, stalled_at }
            }
        }
    }
}

/// Whether the nodes that a job may use depend on where other pods go, beyond their sharing a node.
fn depends_on_other_pods(job: &Job) -> bool {
    let work = &job.spec.work;
    work.has_near_or_even_rule() || work.apart.iter().any(|rule| !means_node(&rule.over))
}

impl Change<'_> {
    /// Whether the order of scheduling plainly made no difference, so that no other order need be
    /// tried.
    fn is_order_irrelevant(&self, is_yes: bool) -> bool {
        if self.chose_old_pods {
            return false;
        }
        if self.starts == 0 || self.contending_jobs.is_empty() {
            return true;
        }
        let jobs = || self.contending_jobs.iter().filter_map(|&id| self.cluster.jobs.get(id));
        if !self.victims.is_empty() || jobs().any(depends_on_other_pods) {
            return false;
        }
        // The pods of one job are all equal.
        if self.contending_jobs.len() == 1 {
            return true;
        }
        // A hook has left the cluster again, so its spare nodes cannot be counted.
        if jobs().count() < self.contending_jobs.len() {
            return false;
        }
        // A yes is safe if each job still has a spare node for every pod that started.
        let is_cheap_to_test =
            self.starts.saturating_mul(self.contending_jobs.len() as u64) <= 5 * PODS_TRIED;
        let has_spare_nodes = |job: &Job| {
            self.cluster.task_placer(&job.name, &job.spec).passes_on_at_least(self.starts)
        };
        is_yes && is_cheap_to_test && jobs().all(has_spare_nodes)
    }
}

impl Cluster {
    /// How many other orders to try for a change that starts this many pods. Larger clusters get
    /// fewer, to bound the time.
    fn orders_to_try(&self, starts: u64) -> u64 {
        let most = match self.nodes.len() {
            ..=20 => 40,
            21..=100 => 24,
            101..=1000 => 6,
            _ => FEWEST_ORDERS,
        };
        (PODS_TRIED / starts.max(1)).clamp(FEWEST_ORDERS, most)
    }

    /// Whether the order could matter to a plan that starts this many pods, and trying others would
    /// take too long. The plan must then get the caveat `OrdersUntried`.
    pub fn is_too_many_for_other_orders(&self, starts: u64) -> bool {
        self.settings.packing == Packing::LeastAllocated && starts > PODS_TRIED
    }

    /// The caveat `Order` if, in some other order of scheduling, one of these commands would be
    /// refused when they run in sequence. A command that is sure by itself may still put a pod
    /// where a later one needs the room.
    pub fn order_caveat_of_commands(&self, commands: &[Command], cancel: &CancelToken) -> Unsure {
        let mut caveats = Unsure::default();
        if self.settings.packing != Packing::LeastAllocated || commands.is_empty() {
            return caveats;
        }
        // Only a run shows how many pods start, and so how many orders can be afforded.
        let mut orders = 1;
        let mut number = 0;
        while number < orders && !cancel.is_cancelled() {
            let mut cluster = Self { variation: Some(Variation(number)), ..self.clone() };
            let mut starts = 0;
            for command in commands {
                let command = cluster.resolve(command);
                let mut change = Change::new(cluster, cancel);
                if change.run_and_settle(&command).is_err() {
                    caveats.note(&self.settings.name, Caveat::Order);
                    return caveats;
                }
                starts += change.starts;
                cluster = change.cluster;
            }
            orders = self.orders_to_try(starts);
            number += 1;
        }
        caveats
    }

    /// Runs `act` in the usual order, and returns that change with its result. Both get the caveat
    /// `Order` if another order gives another answer.
    pub(super) fn in_every_order<'w>(
        &self,
        cancel: &'w CancelToken,
        success: Success,
        act: impl Fn(&mut Change<'w>) -> Result<(), Refusal>,
    ) -> (Change<'w>, Result<(), Refusal>) {
        let run = |variation| {
            let mut change = Change::new(Self { variation, ..self.clone() }, cancel);
            let result = act(&mut change);
            (change, result)
        };
        let (mut change, mut result) = run(None);
        if self.settings.packing != Packing::LeastAllocated {
            return (change, result);
        }
        let answer = Answer::of(self, &change, &result, success);
        if change.is_order_irrelevant(answer.is_yes) {
            return (change, result);
        }

        let gives_another_answer = |number| {
            let (change, result) = run(Some(Variation(number)));
            Answer::of(self, &change, &result, success) != answer
        };
        let orders = 0..self.orders_to_try(change.starts);
        if orders.take_while(|_| !cancel.is_cancelled()).any(gives_another_answer) {
            let mut caveats = Unsure::default();
            caveats.note(&self.settings.name, Caveat::Order);
            change.unsure.extend(&caveats);
            if let Err(refusal) = &mut result {
                refusal.add_caveats(&caveats);
            }
        }
        (change, result)
    }
}
