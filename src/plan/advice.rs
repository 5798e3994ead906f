//! One type for all the questions whose answer is a plan, so that the console and the reports can
//! treat them alike.

use crate::engine::model::caveats::Unsure;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::consolidate::{Consolidate, Saving};
use crate::plan::forecast::{Forecast, Outlook};
use crate::plan::mix::{Mix, mix};
use crate::plan::purchase::Obstacle;
use crate::plan::rebalance::{Evenness, Rebalance};
use crate::plan::rightsize::{Rightsize, Sizes, Worth};
use crate::plan::roll::{Blocked, Blocker, Roll, Schedule};
use crate::plan::safety::{Assurance, Margin};
use crate::plan::search::Plan;
use crate::usage::Usage;

/// A question whose answer is a plan, with its options.
#[derive(Clone, Debug, PartialEq)]
pub enum Planner {
    Rebalance(Rebalance),
    Consolidate(Consolidate),
    Rightsize(Rightsize),
    Roll(Roll),
    Forecast(Forecast),
    /// `grow --mix`. `script` is the coming work, and `likes` selects the nodes and machines that
    /// may be copied.
    Mix {
        script: Vec<Command>,
        likes: Vec<Name>,
        margin: Margin,
    },
}

/// The part of a planner's answer that is its own: everything but the commands.
#[derive(Clone, Debug)]
pub enum Found {
    /// The answer of `rebalance`.
    Even(Evenness),
    /// The answer of `consolidate`.
    Saving(Box<Saving>),
    /// The answer of `rightsize`.
    Sizes(Sizes),
    /// The answer of `roll`, with the question.
    Schedule(Roll, Box<Schedule>),
    /// The answer of `roll` if some node cannot be taken out.
    Blocked(Box<Blocked>),
    /// The answer of `forecast`, with the question.
    Outlook(Forecast, Box<Outlook>),
    /// The answer of `grow --mix`.
    Mix(Mix),
    /// The answer of `grow --mix` if no purchase is enough.
    NoMix(Obstacle),
}

/// A planner's whole answer.
#[derive(Clone, Debug)]
pub struct Advice {
    pub planner: Planner,
    /// The cluster that the plan starts from.
    pub before: Cluster,
    /// The plan has no commands if there is nothing to do, or no way to do it.
    pub plan: Plan,
    pub found: Found,
}

impl Planner {
    pub fn run(
        &self,
        cluster: &Cluster,
        usage: &Usage,
        cancel: &CancelToken,
    ) -> Result<Advice, Refusal> {
        let (plan, found) = match self {
            Self::Rebalance(rebalance) => {
                let (plan, evenness) = rebalance.run(cluster, cancel)?;
                (plan, Found::Even(evenness))
            }
            Self::Consolidate(consolidate) => {
                let (plan, saving) = consolidate.run_with_usage(cluster, usage, cancel)?;
                (plan, Found::Saving(saving.into()))
            }
            Self::Rightsize(rightsize) => {
                let (plan, sizes) = rightsize.run(cluster, usage, cancel)?;
                (plan, Found::Sizes(sizes))
            }
            Self::Roll(roll) => match roll.run(cluster, cancel)? {
                Ok((plan, schedule)) => (plan, Found::Schedule(roll.clone(), schedule.into())),
                Err(blocked) => (Plan::empty(cluster), Found::Blocked(blocked)),
            },
            Self::Forecast(forecast) => {
                let (plan, outlook) = forecast.run(cluster, usage, cancel)?;
                (plan, Found::Outlook(forecast.clone(), outlook.into()))
            }
            Self::Mix { script, likes, margin } => {
                match mix(cluster, script, likes, *margin, cancel)? {
                    Ok((plan, mix)) => (plan, Found::Mix(mix)),
                    Err(obstacle) => (Plan::empty(cluster), Found::NoMix(obstacle)),
                }
            }
        };
        Ok(Advice { planner: self.clone(), before: cluster.clone(), plan, found })
    }

    /// Whether the two are the same question, whatever their options.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl Advice {
    /// If no plan is possible, the code of the reason.
    pub fn reason(&self) -> Option<&'static str> {
        match &self.found {
            Found::Blocked(blocked) => Some(match &blocked.blocker {
                Blocker::Refused(refusal) => refusal.code(),
                Blocker::Unsafe(_) => "does_not_survive",
            }),
            Found::NoMix(_) => Some("no_capacity"),
            Found::Even(_)
            | Found::Saving(..)
            | Found::Sizes(_)
            | Found::Schedule(..)
            | Found::Outlook(..)
            | Found::Mix(_) => None,
        }
    }

    /// How safe the plan leaves the cluster, if it has a safety target.
    pub fn assurance(&self) -> Option<&Assurance> {
        match &self.found {
            Found::Saving(saving) => Some(&saving.assurance),
            Found::Sizes(sizes) => sizes.worth.as_ref().map(Worth::assurance),
            Found::Schedule(_, schedule) => Some(&schedule.assurance),
            Found::Outlook(_, outlook) => Some(&outlook.assurance),
            Found::Mix(mix) => Some(&mix.assurance),
            Found::Even(evenness) => evenness.assurance.as_ref(),
            Found::Blocked(_) | Found::NoMix(_) => None,
        }
    }

    /// All the caveats of the answer.
    pub fn unsure(&self) -> Unsure {
        let mut unsure = self.plan.outcome.unsure.clone();
        // A plan that changes nothing does not depend on the drills.
        if !self.plan.commands.is_empty()
            && let Some(assurance) = self.assurance()
        {
            unsure.extend(&assurance.unsure);
        }
        if let Found::Outlook(_, outlook) = &self.found
            && let Some(purchase) = &outlook.purchase
        {
            unsure.extend(&purchase.plan.outcome.unsure);
            unsure.extend(&purchase.assurance.unsure);
        }
        unsure
    }
}
