//! The one way into the engine: a command is accepted whole, or refused with nothing changed.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::engine::change::Change;
use crate::engine::command::{Command, EditVerb, NodeVerb};
use crate::engine::domains::DomainOptions;
use crate::engine::ledger::Entry;
use crate::engine::refusal::Kind;
use crate::engine::settings::{SettingsOptions, Spec};
use crate::engine::table::{Id, Table};
use crate::engine::{CancelToken, Cluster, Name, Outcome, Refusal};

impl Cluster {
    /// In one order of scheduling, which is enough for a step of a search.
    pub fn apply(&self, command: &Command, cancel: &CancelToken) -> Result<Outcome, Refusal> {
        let mut change = Change::new(self.clone(), cancel);
        let verdict = change.run_and_settle(&self.resolve(command));
        change.conclude(verdict)
    }

    /// As [`Self::apply`], for an answer that is shown: it is unsure if another order gives
    /// another.
    pub fn judge(&self, command: &Command, cancel: &CancelToken) -> Result<Outcome, Refusal> {
        let command = self.resolve(command);
        let is_failure = matches!(*command, Command::Node { verb: NodeVerb::Fail, .. });
        let (change, verdict) =
            self.in_every_order(cancel, is_failure, |change| change.run_and_settle(&command));
        change.conclude(verdict)
    }

    /// Applies commands in turn, all or none.
    pub fn apply_all<'a>(
        &self,
        commands: impl IntoIterator<Item = &'a Command>,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let mut outcome = Outcome::unchanged(self);
        for command in commands {
            let command = outcome.cluster.resolve(command);
            // Nothing else holds the cluster, so what one command has copied the next changes in
            // place.
            let mut change = Change::new(std::mem::take(&mut outcome.cluster), cancel);
            let verdict = change.run_and_settle(&command);
            outcome.then(change.conclude(verdict)?);
        }
        Ok(outcome)
    }
}

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// What a name picks out: the thing so named, or else all that match it as a glob and that `check`
/// lets through.
pub fn select<I: Id, T: Clone>(
    table: &Table<I, T>,
    kind: Kind,
    pattern: &Name,
    name: impl Fn(&T) -> &str,
    check: impl Fn(&T) -> Result<(), Refusal>,
) -> Result<Vec<I>, Refusal> {
    if let Some(id) = table.id(pattern) {
        return check(&table[id]).map(|()| vec![id]);
    }
    let (mut chosen, mut first_refusal) = (Vec::new(), None);
    if is_glob(pattern) {
        let glob = WildMatch::new(pattern);
        for (id, row) in table.iter().filter(|(_, row)| glob.matches(name(row))) {
            match check(row) {
                Ok(()) => chosen.push(id),
                Err(refusal) => drop(first_refusal.get_or_insert(refusal)),
            }
        }
    }
    if chosen.is_empty() {
        Err(first_refusal.unwrap_or_else(|| Refusal::not_found(kind, pattern)))
    } else {
        Ok(chosen)
    }
}

impl Change<'_> {
    pub(super) fn run_and_settle(&mut self, command: &Command) -> Result<(), Refusal> {
        self.run(command)?;
        self.run_due();
        self.settle();
        Ok(())
    }

    fn conclude(self, verdict: Result<(), Refusal>) -> Result<Outcome, Refusal> {
        self.cancel.spend(self.work);
        if self.cancel.is_cancelled() {
            Err(Refusal::Cancelled)
        } else {
            verdict.map(|()| self.into_outcome())
        }
    }

    fn run(&mut self, command: &Command) -> Result<(), Refusal> {
        match command {
            Command::Create { name, options } => {
                self.create(name, self.cluster.domain_spec(options)?)
            }
            Command::Clone { name, new } => self.clone_domain(name, new),
            Command::Rescale { name, replicas } => self.configure(
                name,
                &DomainOptions { replicas: Some(*replicas), ..Default::default() },
                None,
            ),
            Command::Resize { name, options, scale } => self.configure(name, options, *scale),
            Command::Configure { name, options } => self.configure(name, options, None),
            Command::Domain { verb, name } => self.act_on_domains(*verb, name),
            Command::Move { name, from, to } => self.move_replicas(name, from, to),
            Command::Evict { name, node, is_job } => {
                self.evict_one(self.cluster.evictee(name, node, *is_job)?)
            }
            Command::Promote { name, node } => self.promote(name, node),
            Command::AddNode { name, like, options, zones } => {
                self.add_nodes(name, like.as_ref(), options, zones)
            }
            Command::SetNode { name, options } => self.set_nodes(name, options),
            Command::Node { verb, name, allows } => self.act_on_nodes(*verb, name, *allows),
            Command::Submit { name, options, queue } => self.submit(name, options, *queue),
            Command::Finish { name, count } => self.finish(name, *count),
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
                self.set(options);
                Ok(())
            }
            Command::Advance(seconds) => self.advance(*seconds),
        }
    }

    fn set(&mut self, options: &SettingsOptions) {
        let old = self.cluster.settings.clone();
        let new = Arc::new(super::settings::Settings { clock: old.clock, ..old.with(options) });
        let ledger_terms = |s: &crate::engine::settings::Settings| {
            (s.memory_ratio, s.threads_per_core, s.exact_fit, s.replica_slots, s.drf_rounding)
        };
        let nodes: Vec<_> = if ledger_terms(&old) == ledger_terms(&new) {
            Vec::new()
        } else {
            self.cluster.nodes.ids().collect()
        };
        for &id in &nodes {
            self.post_whole_node(id, Entry::Remove);
        }
        self.cluster.settings = new;
        for &id in &nodes {
            self.recount_node(id, self.cluster.nodes[id].spec.clone(), old.drf_rounding);
            self.post_whole_node(id, Entry::Add);
        }
        let is_limited = |s: &crate::engine::settings::Settings| {
            [s.authenticated, s.anonymous, s.asynchronous].map(|limit| limit.is_some())
        };
        if is_limited(&old) != is_limited(&self.cluster.settings) {
            self.requeue_all();
        }
        self.unsettled.queue = true;
    }
}
