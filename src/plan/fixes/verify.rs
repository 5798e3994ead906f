//! Turns a candidate into a fix: drops its needless steps, runs it, and rejects it if it touches
//! anything protected.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::{DomainVerb, JobEdit, NodeVerb};
use crate::engine::{Cluster, Command, Name, Outcome};
use crate::plan::fixes::add_nodes::describe_purchase;
use crate::plan::fixes::cost::Cost;
use crate::plan::fixes::idle::may_idle;
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::spare_host::{groups_with_spare_host, have_spare_hosts};
use crate::plan::fixes::{Fix, Remedy};

/// The steps without the one at `index`. A temporary cordon and its uncordon only go together, so
/// this is `None` for either of them that would go alone.
fn without_step(steps: &[Command], index: usize) -> Option<Vec<Command>> {
    let mut fewer = steps.to_vec();
    if let Command::Node { verb, name, .. } = fewer.remove(index) {
        if verb == NodeVerb::Cordon {
            let uncordon = Command::node(NodeVerb::Uncordon, &name);
            fewer.remove(index + fewer[index..].iter().position(|step| *step == uncordon)?);
        } else if steps[..index].contains(&Command::node(NodeVerb::Cordon, &name)) {
            return None;
        }
    }
    Some(fewer)
}

/// Whether a step acts on something protected, or stops work that a budget keeps running.
fn is_forbidden(cluster: &Cluster, step: &Command) -> bool {
    let is_protected_node =
        |name: &Name| cluster.nodes.named(name).is_some_and(|node| node.spec.protected);
    let keeps_its_work =
        |name: &Name| cluster.nodes.named(name).is_some_and(|node| node.spec.keeps_its_work());
    let domain = |name: &Name| cluster.domains.named(name).map(|domain| &domain.spec);
    let is_forbidden_move = |work: Option<WorkId>, from: &Name, to: &Name| {
        work.is_some_and(|id| !cluster.may_move(id))
            || keeps_its_work(from)
            || is_protected_node(to)
    };
    match &*cluster.resolve(step) {
        Command::Node { name, .. } | Command::SetNode { name, .. } => is_protected_node(name),
        Command::Move { name, from, to } => {
            is_forbidden_move(cluster.domains.id(name).map(WorkId::Domain), from, to)
        }
        Command::Job { name, edit: JobEdit::Move { from, to }, .. } => {
            is_forbidden_move(cluster.jobs.id(name).map(WorkId::Job), from, to)
        }
        Command::Evict { node, .. } => keeps_its_work(node),
        Command::Job { name, .. } => cluster.jobs.named(name).is_some_and(|job| job.spec.protected),
        Command::Domain { name, verb: DomainVerb::Idle } => {
            domain(name).is_some_and(|spec| !may_idle(spec))
        }
        Command::Domain { name, .. }
        | Command::Rescale { name, .. }
        | Command::Resize { name, .. }
        | Command::Configure { name, .. } => domain(name).is_some_and(|spec| spec.protected),
        _ => false,
    }
}

impl FixSearch<'_> {
    /// Whether the fix takes protected work off a node. If the request itself is to move work, as a
    /// drain is, only the steps before it count.
    fn disturbs_protected_work(&self, steps: &[Command], outcome: &Outcome) -> bool {
        let cluster = self.cluster;
        let request_moves_work = matches!(
            self.request,
            Command::Node { verb: NodeVerb::Drain | NodeVerb::Remove, .. }
                | Command::Move { .. }
                | Command::Evict { .. }
                | Command::Configure { .. }
                | Command::Job { edit: JobEdit::Move { .. } | JobEdit::Configure(_), .. }
        );
        let of_steps =
            if request_moves_work { cluster.apply_all(steps, self.cancel).ok() } else { None };
        let mut disturbed = of_steps.as_ref().unwrap_or(outcome).disturbed();
        disturbed.any(|id| cluster.has_work(id) && cluster.ask(id).is_protected())
    }

    /// Drops each step without which the request is still accepted, until none can be dropped.
    fn drop_needless_steps(&self, mut steps: Vec<Command>, request: &Command) -> Vec<Command> {
        loop {
            let length_before = steps.len();
            let mut index = 0;
            while index < steps.len() {
                match without_step(&steps, index) {
                    Some(fewer) if self.run(&fewer, request).is_ok() => steps = fewer,
                    _ => index += 1,
                }
            }
            if steps.len() == length_before {
                return steps;
            }
        }
    }

    pub(super) fn verify(
        &self,
        Candidate { mut remedy, steps, request }: Candidate,
    ) -> Option<Fix> {
        let steps = self.drop_needless_steps(steps, &request);
        let mut outcome = self.cluster.apply_all(&steps, self.cancel).ok()?;
        if outcome.is_undone_by_autoscaler() {
            return None;
        }
        outcome.then(outcome.cluster.apply_in_every_order(&request, self.cancel).ok()?);
        if steps.iter().any(|step| is_forbidden(self.cluster, step))
            || self.disturbs_protected_work(&steps, &outcome)
        {
            return None;
        }
        // Some of the steps that add nodes may have been dropped.
        if matches!(remedy, Remedy::AddNodes { .. }) {
            remedy = describe_purchase(self.cluster, &steps);
        }
        let mut cost = Cost::of(self.cluster, &steps, &outcome);
        cost.uses_up_spare_host = if matches!(remedy, Remedy::OtherGroup(_)) {
            let groups = groups_with_spare_host(self.cluster, &request, self.cancel);
            !have_spare_hosts(&outcome.cluster, &groups, self.cancel)
        } else {
            !have_spare_hosts(&outcome.cluster, self.groups_with_spare_host, self.cancel)
        };
        let evicts = steps.iter().any(|step| matches!(step, Command::Evict { .. }));
        let mut commands = steps;
        commands.push(request);
        if evicts {
            outcome.unsure.extend(&self.cluster.order_caveat_of_commands(&commands, self.cancel));
        }
        Some(Fix { remedy, commands, outcome, cost })
    }
}
