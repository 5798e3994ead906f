//! Runs a command and settles the cluster afterwards. This is the one way into the engine.
//!
//! A command works on a copy of the cluster, so it is accepted whole or refused with nothing
//! changed. This file passes each command to its handler. `settle` then places the work that is
//! waiting, and `builder` makes a cluster from a description.

pub mod budgets;
pub mod builder;
pub mod clock;
mod containers;
pub mod drain;
pub mod drill;
pub mod evict;
pub mod jobs;
pub mod machines;
pub mod manifest;
pub mod nodes;
mod object_limits;
pub mod orders;
pub mod partitions;
pub mod quotas;
pub mod reservations;
pub mod resolve;
pub mod runs;
pub mod settings;
pub mod settle;
pub mod stateful_sets;
mod usual_group;

use crate::engine::change::Change;
use crate::engine::commands::orders::Success;
use crate::engine::model::command::{EditVerb, NodeVerb};
use crate::engine::model::domain::DomainOptions;
use crate::engine::{CancelToken, Cluster, Command, Outcome, Refusal};

impl Cluster {
    /// Runs a command in one order of scheduling, which is enough for a step of a search.
    pub fn apply(&self, command: &Command, cancel: &CancelToken) -> Result<Outcome, Refusal> {
        let mut change = Change::new(self.clone(), cancel);
        let result = change.run_and_settle(&self.resolve(command));
        change.into_result(result)
    }

    /// Runs a command whose answer a user will see. Unlike [`Self::apply`], it also tries other
    /// orders of scheduling, and adds a caveat if they give another answer.
    pub fn apply_in_every_order(
        &self,
        command: &Command,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let command = self.resolve(command);
        // `node fail` is always accepted, so its answer is whether any work is lost.
        let is_failure = matches!(*command, Command::Node { verb: NodeVerb::Fail, .. });
        let success = if is_failure { Success::Harmless } else { Success::Accepted };
        let (change, result) =
            self.in_every_order(cancel, success, |change| change.run_and_settle(&command));
        change.into_result(result)
    }

    /// Runs commands one after another. If any is refused, none takes effect.
    pub fn apply_all<'a>(
        &self,
        commands: impl IntoIterator<Item = &'a Command>,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let mut outcome = Outcome::unchanged(self);
        for command in commands {
            let command = outcome.cluster.resolve(command);
            // Moving the cluster leaves it with one owner, so the parts that one command has copied
            // can be changed in place by the next.
            let mut change = Change::new(std::mem::take(&mut outcome.cluster), cancel);
            let result = change.run_and_settle(&command);
            outcome.then(change.into_result(result)?);
        }
        Ok(outcome)
    }
}

impl Change<'_> {
    /// Runs a resolved command, then anything that it has made due, and then settles the cluster.
    pub fn run_and_settle(&mut self, command: &Command) -> Result<(), Refusal> {
        self.run(command)?;
        self.run_due();
        self.settle();
        Ok(())
    }

    /// Reports the steps that were spent, and turns the change into the answer of the command.
    fn into_result(self, result: Result<(), Refusal>) -> Result<Outcome, Refusal> {
        self.cancel.spend(self.steps);
        if self.cancel.is_cancelled() {
            Err(Refusal::Cancelled)
        } else {
            result.map(|()| self.into_outcome())
        }
    }

    fn run(&mut self, command: &Command) -> Result<(), Refusal> {
        match command {
            Command::Create { name, count, options } => {
                self.create_domains(name, *count, &self.cluster.domain_spec(options)?)
            }
            Command::Clone { name, new } => self.clone_domain(name, new),
            Command::Rescale { name, replicas } => self.configure_domains(
                name,
                &DomainOptions { replicas: Some(*replicas), ..Default::default() },
            ),
            Command::Resize { name, options, scale } => self.resize_domains(name, options, *scale),
            Command::Configure { name, options } => self.configure_domains(name, options),
            Command::Domain { verb, name } => self.act_on_domains(*verb, name),
            Command::Move { name, from, to } => self.move_replicas(name, from, to),
            Command::Evict { name, node, is_job } => {
                self.evict_one(self.cluster.resident_to_evict(name, node, *is_job)?)
            }
            Command::Promote { name, node } => self.promote(name, node),
            Command::AddNode { name, like, options, zones } => {
                self.add_nodes(name, like.as_ref(), options, zones)
            }
            Command::SetNode { name, options } => self.set_nodes(name, options),
            Command::Node { verb, name, allows } => self.act_on_nodes(*verb, name, *allows),
            Command::Submit { name, options, queue } => self.submit_job(name, options, *queue),
            Command::Finish { name, count } => self.finish_jobs(name, *count),
            Command::Release { name } => self.release(name),
            Command::Job { name, edit, queue } => self.edit_jobs(name, edit, *queue),
            Command::Quota { verb, name, options } => self.edit_quotas(*verb, name, options),
            Command::Budget { verb, name, options } => self.edit_budgets(*verb, name, options),
            Command::Apply(manifest) => self.apply_manifest(manifest),
            Command::Demand { name, slots, group } => self.set_demand(name, *slots, group.as_ref()),
            Command::Consumer { verb: EditVerb::Add, name, options } => {
                self.add_consumer(name, options)
            }
            Command::Consumer { verb: EditVerb::Set, name, options } => {
                self.set_consumers(name, options)
            }
            Command::Consumer { verb: EditVerb::Remove, name, options } => {
                self.remove_consumers(name, options.group.as_ref())
            }
            Command::Profile { verb, name, options } => self.edit_profile(*verb, name, options),
            Command::Shape { verb, name, options } => self.edit_shapes(*verb, name, options),
            Command::Machine { verb, name, options } => self.edit_machine(*verb, name, options),
            Command::Reservation { verb, name, options } => {
                self.edit_reservation(*verb, name, options)
            }
            Command::SetPartition { name, options } => self.set_partition(name, options),
            Command::SetGroup { name, options } => self.set_group(name, options),
            Command::Set(options) => {
                self.change_settings(options);
                Ok(())
            }
            Command::Advance(seconds) => self.advance(*seconds),
        }
    }
}
