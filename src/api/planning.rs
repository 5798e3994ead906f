//! The planning questions of the library, `fit`, `survive`, `rebalance` and `grow`, and the types
//! of their answers.

use crate::api::outcome::caveats;
use crate::api::{CancelToken, Caveat, Cluster, Command, Error, ErrorKind, Outcome};
use crate::engine::Name;
use crate::engine::model::ask::WorkId;
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::rebalance::Rebalance;
use crate::plan::survive;
use crate::{engine, plan, report};

/// Commands that were seen to work on a copy of the cluster, and their outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The commands, in the order in which to apply them.
    pub commands: Vec<Command>,
    /// The outcome of all the commands together.
    pub outcome: Outcome,
}

/// A way to have a refused command accepted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// A short description of the fix.
    pub summary: String,
    /// A short description of the harm that the fix does, or on its price.
    pub cost: String,
    /// The fix's commands. The last is the refused one, changed or not.
    pub plan: Plan,
}

/// How many more copies of a domain or job fit in a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fit {
    /// How many fit. `None` if there is no limit.
    pub count: Option<u64>,
    /// The code of the cause or refusal that stops one more.
    pub limited_by: Option<String>,
    /// The caveats of the answer. There are none if it is certain.
    pub unsure: Vec<Caveat>,
}

/// Which failures [`Cluster::survive`] tries, and which harm it tolerates. By default it fails each
/// node, and tolerates no harm.
#[derive(Clone, Debug, Default)]
pub struct Drill(survive::Drill);

/// The result of failing one node or zone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The node or zone.
    pub name: String,
    /// Whether no work is hurt, apart from the harm that the drill tolerates.
    pub survives: bool,
    /// Domains and services that are left with nothing running.
    pub down: Vec<String>,
    /// Domains and services that are left with fewer replicas or tasks.
    pub degraded: Vec<String>,
    /// Other jobs that are left with more tasks waiting.
    pub waiting: Vec<String>,
    /// Work that loses nothing, but has to start again on other nodes.
    pub restarts: Vec<String>,
    /// The caveats of the answer. There are none if it is certain.
    pub unsure: Vec<Caveat>,
}

/// The fewest nodes of one kind to add.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Purchase {
    /// The node that the new nodes copy.
    pub like: String,
    /// How many to add. `None` if no number is enough.
    pub count: Option<u64>,
    /// The price of all the new nodes for an hour.
    pub price: Option<f64>,
    /// The command that adds them, if any are needed.
    pub command: Option<Command>,
    /// The nodes and zones whose loss would still hurt, because it hurts today or no purchase
    /// could prevent that.
    pub excused: Vec<String>,
    /// The caveats of the answer. There are none if it is certain.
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
        let summary = report::wording::fixes::summary(&fix);
        let (_, cost) = report::wording::fixes::cost(&fix);
        Self { summary, cost, plan: Plan::new(before, fix.commands, fix.outcome) }
    }
}

impl Drill {
    /// Fails each zone instead of each node.
    pub fn zones(self) -> Self {
        Self(survive::Drill { zones: true, ..self.0 })
    }

    /// Lets work be left with fewer replicas, as long as it has one.
    pub fn allow_degraded(self) -> Self {
        Self(survive::Drill { allow_degraded: true, ..self.0 })
    }

    /// Ignores the failure of a node or zone, or the harm to a domain or job. The name may be a
    /// glob.
    pub fn ignore(mut self, name: &str) -> Self {
        self.0.ignore.push(name.into());
        self
    }
}

impl Cluster {
    fn refused(&self, refusal: engine::Refusal) -> Error {
        Error::refused(&self.model, &refusal)
    }

    /// Runs `fit`. With `survive`, the count leaves headroom for the loss of any one node (N+1).
    fn count_copies(
        &self,
        work: &Command,
        survive: bool,
        cancel: &CancelToken,
    ) -> Result<Fit, Error> {
        let unit = match &work.0 {
            engine::Command::Create { options, count: 1, .. }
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
                let wanted = "`fit` takes a command that creates a domain or submits a job, \
                              without nodes, state or hold";
                return Err(Error::new(ErrorKind::InvalidCommand, wanted));
            }
        };
        let query = FitQuery { unit, survive, at_least: None };
        let fit = query.run(&self.model, &cancel.for_call()).map_err(|why| self.refused(why))?;
        Ok(Fit {
            count: fit.count,
            limited_by: fit.limited_by.as_deref().map(str::to_owned),
            unsure: caveats(&fit.unsure),
        })
    }

    /// How many times in a row `work`, which creates a domain or submits a job, would be accepted
    /// under other names.
    pub fn fit(&self, work: &Command, cancel: &CancelToken) -> Result<Fit, Error> {
        let survive = false;
        self.count_copies(work, survive, cancel)
    }

    /// As [`Self::fit`], with room kept to lose any one node.
    pub fn fit_surviving(&self, work: &Command, cancel: &CancelToken) -> Result<Fit, Error> {
        let survive = true;
        self.count_copies(work, survive, cancel)
    }

    /// Fails each node or zone in turn on a copy of the cluster, and places its work again.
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
        let failures =
            drill.0.run(&self.model, &cancel.for_call()).map_err(|why| self.refused(why))?;
        Ok(failures.into_iter().map(failure).collect())
    }

    /// Plans up to `max_moves` moves that even out the load, and then spreads the leaders evenly.
    pub fn rebalance(&self, max_moves: Option<u64>, cancel: &CancelToken) -> Result<Plan, Error> {
        let rebalance = Rebalance { max_moves, ..Rebalance::default() };
        let (plan, _) =
            rebalance.run(&self.model, &cancel.for_call()).map_err(|why| self.refused(why))?;
        Ok(Plan::new(self, plan.commands, plan.outcome))
    }

    /// For each node that `like` names, finds the fewest copies to add so that all of `coming` is
    /// accepted.
    /// A purchase leaves room to lose any one node, unless the cluster's setting `survive` is
    /// false.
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
                .flat_map(|assurance| &assurance.excused)
                .map(|loss| loss.name.to_string())
                .collect(),
            unsure: caveats(&purchase.unsure),
        };
        let purchases =
            plan::grow::grow(&self.model, &script, &kinds, Default::default(), &cancel.for_call())
                .map_err(|why| self.refused(why))?;
        Ok(purchases.kinds.into_iter().map(purchase).collect())
    }
}
