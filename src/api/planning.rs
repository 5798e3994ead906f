//! Questions that are answered by running the engine on copies.

use crate::api::outcome::caveats;
use crate::api::{CancelToken, Caveat, Cluster, Command, Error, ErrorKind, Outcome};
use crate::engine::Name;
use crate::engine::place::WorkId;
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::rebalance::Rebalance;
use crate::plan::survive;
use crate::{engine, plan, report};

/// Commands that were run on a copy, in order, and where they lead.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Ordinary commands.
    pub commands: Vec<Command>,
    /// Of them all.
    pub outcome: Outcome,
}

/// A way to have a refused command accepted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// What it does, in a few words.
    pub summary: String,
    /// What it costs, in a few words.
    pub cost: String,
    /// Its last command is the refused one, changed or not.
    pub plan: Plan,
}

/// How many more of a domain or job a cluster takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fit {
    /// `None` if nothing limits it.
    pub count: Option<u64>,
    /// The code of the cause or refusal that stops the next.
    pub limited_by: Option<String>,
    /// Empty if it is sure.
    pub unsure: Vec<Caveat>,
}

/// Which failures [`Cluster::survive`] tries, and what it lets pass. By default, each node, and
/// nothing.
#[derive(Clone, Debug, Default)]
pub struct Drill(survive::Drill);

/// The loss of one node or zone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The node or zone.
    pub name: String,
    /// Nothing is hurt, but for what the drill lets pass.
    pub survives: bool,
    /// Domains and services that are left with nothing running.
    pub down: Vec<String>,
    /// Those that are left with less.
    pub degraded: Vec<String>,
    /// Other jobs that are left with more tasks waiting.
    pub waiting: Vec<String>,
    /// What only starts again elsewhere.
    pub restarts: Vec<String>,
    /// Empty if it is sure.
    pub unsure: Vec<Caveat>,
}

/// The fewest nodes of one kind to add.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Purchase {
    /// The node that they are like.
    pub like: String,
    /// `None` if no number is enough.
    pub count: Option<u64>,
    /// Of them all, for an hour.
    pub price: Option<f64>,
    /// The command that adds them, if any are needed.
    pub command: Option<Command>,
    /// The nodes and zones whose loss would hurt all the same, since it does today or nothing
    /// could cure it.
    pub excused: Vec<String>,
    /// Empty if it is sure.
    pub unsure: Vec<Caveat>,
}

impl Plan {
    fn new(before: &Cluster, commands: Vec<engine::Command>, outcome: engine::Outcome) -> Self {
        Self {
            commands: commands.into_iter().map(Command).collect(),
            outcome: Outcome::new(before, outcome),
        }
    }
}

impl Fix {
    pub(super) fn new(before: &Cluster, fix: plan::fixes::Fix) -> Self {
        let (summary, (_, cost)) =
            (report::wording::fixes::summary(&fix), report::wording::fixes::cost(&fix));
        Self { summary, cost, plan: Plan::new(before, fix.commands, fix.outcome) }
    }
}

impl Drill {
    /// Loses each zone instead.
    pub fn zones(self) -> Self {
        Self(survive::Drill { zones: true, ..self.0 })
    }

    /// Fewer replicas are fine, so long as one is left.
    pub fn allow_degraded(self) -> Self {
        Self(survive::Drill { allow_degraded: true, ..self.0 })
    }

    /// Excuses a node, zone, domain or job; may be a glob.
    pub fn ignore(mut self, name: &str) -> Self {
        self.0.ignore.push(name.into());
        self
    }
}

impl Cluster {
    fn answer<T>(&self, answer: Result<T, engine::Refusal>) -> Result<T, Error> {
        answer.map_err(|refusal| Error::refused(&self.model, &refusal))
    }

    fn count(&self, work: &Command, survive: bool, cancel: &CancelToken) -> Result<Fit, Error> {
        let unit = match &work.0 {
            engine::Command::Create { options, .. }
                if options.nodes.is_none() && options.state.is_none() =>
            {
                Unit::Domain(options.clone())
            }
            engine::Command::Submit { options, .. }
                if options.nodes.is_none() && options.hold.is_none() =>
            {
                Unit::Job(options.clone())
            }
            _ => {
                let wanted = "`fit` takes a command that creates a domain or submits a job, without nodes, state or hold";
                return Err(Error::new(ErrorKind::InvalidCommand, wanted));
            }
        };
        let fit = self.answer(
            FitQuery { unit, survive, at_least: None }.run(&self.model, &cancel.for_call()),
        )?;
        Ok(Fit {
            count: fit.count,
            limited_by: fit.limited_by.as_deref().map(str::to_owned),
            unsure: caveats(&fit.unsure),
        })
    }

    /// How many times in a row `work`, which creates a domain or submits a job, would be accepted
    /// under other names.
    pub fn fit(&self, work: &Command, cancel: &CancelToken) -> Result<Fit, Error> {
        self.count(work, false, cancel)
    }

    /// As [`Self::fit`], with room kept to lose any one node.
    pub fn fit_surviving(&self, work: &Command, cancel: &CancelToken) -> Result<Fit, Error> {
        self.count(work, true, cancel)
    }

    /// Loses each node or zone in turn, and really places its load again.
    pub fn survive(&self, drill: &Drill, cancel: &CancelToken) -> Result<Vec<Failure>, Error> {
        let names =
            |ids: &[WorkId]| ids.iter().map(|&id| self.model.work_name(id).to_string()).collect();
        let failure = |survive::Failure { name, losses, survives, unsure, .. }| Failure {
            name: name.to_string(),
            survives,
            down: names(&losses.down),
            degraded: names(&losses.degraded),
            waiting: names(&losses.waiting),
            restarts: names(&losses.restarted),
            unsure: caveats(&unsure),
        };
        Ok(self
            .answer(drill.0.run(&self.model, &cancel.for_call()))?
            .into_iter()
            .map(failure)
            .collect())
    }

    /// Evens out leaders, and then load, with at most so many moves.
    pub fn rebalance(&self, max_moves: Option<u64>, cancel: &CancelToken) -> Result<Plan, Error> {
        let plan::Plan { commands, outcome } = self
            .answer(
                Rebalance { max_moves, ..Rebalance::default() }
                    .run(&self.model, &cancel.for_call()),
            )?
            .0;
        Ok(Plan::new(self, commands, outcome))
    }

    /// For each node that `like` names, the fewest like it to add so that all of `coming` is
    /// accepted.
    ///
    /// They leave room to lose any one node, unless the cluster's setting `survive` is false.
    pub fn grow(
        &self,
        coming: &[Command],
        like: &[&str],
        cancel: &CancelToken,
    ) -> Result<Vec<Purchase>, Error> {
        let script: Vec<_> = coming.iter().map(|command| command.0.clone()).collect();
        let kinds: Vec<_> = like.iter().map(|&name| Name::from(name)).collect();
        let purchase = |purchase: plan::grow::Purchase| Purchase {
            like: purchase.like.to_string(),
            count: purchase.count,
            price: purchase.price.map(|price| price.to_f64()),
            command: purchase.command.map(Command),
            excused: purchase
                .assurance
                .iter()
                .flat_map(|it| &it.excused)
                .map(|loss| loss.name.to_string())
                .collect(),
            unsure: caveats(&purchase.unsure),
        };
        let purchases = self.answer(plan::grow::grow(
            &self.model,
            &script,
            &kinds,
            Default::default(),
            &cancel.for_call(),
        ))?;
        Ok(purchases.kinds.into_iter().map(purchase).collect())
    }
}
