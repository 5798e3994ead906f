//! The questions whose answer is a whole plan, as one kind of thing.

use crate::engine::caveats::Unsure;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::Plan;
use crate::plan::consolidate::{Consolidate, Saving};
use crate::plan::forecast::{Forecast, Outlook};
use crate::plan::mix::{Mix, mix};
use crate::plan::purchase::Obstacle;
use crate::plan::rebalance::{Evenness, Rebalance};
use crate::plan::roll::{Blocked, Blocker, Roll, Schedule};
use crate::plan::safety::{Assurance, Margin};

#[derive(Clone, Debug, PartialEq)]
pub enum Planner {
    Rebalance(Rebalance),
    Consolidate(Consolidate),
    Roll(Roll),
    Forecast(Forecast),
    Mix { script: Vec<Command>, likes: Vec<Name>, margin: Margin },
}

/// What a planner found, besides its commands.
#[derive(Clone, Debug)]
pub enum Found {
    Even(Evenness),
    Saving(Box<Saving>),
    Schedule(Roll, Box<Schedule>),
    Blocked(Box<Blocked>),
    Outlook(Forecast, Box<Outlook>),
    Mix(Mix),
    NoMix(Obstacle),
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub planner: Planner,
    pub before: Cluster,
    /// It has no commands if there is nothing to do, or no way.
    pub plan: Plan,
    pub found: Found,
}

impl Planner {
    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<Advice, Refusal> {
        let nothing = || Plan::none(cluster);
        let (plan, found) = match self {
            Self::Rebalance(rebalance) => {
                rebalance.run(cluster, cancel).map(|(plan, it)| (plan, Found::Even(it)))?
            }
            Self::Consolidate(asked) => {
                asked.run(cluster, cancel).map(|(plan, it)| (plan, Found::Saving(it.into())))?
            }
            Self::Roll(roll) => match roll.run(cluster, cancel)? {
                Ok((plan, schedule)) => (plan, Found::Schedule(roll.clone(), schedule.into())),
                Err(blocked) => (nothing(), Found::Blocked(blocked)),
            },
            Self::Forecast(asked) => asked
                .run(cluster, cancel)
                .map(|(plan, it)| (plan, Found::Outlook(asked.clone(), it.into())))?,
            Self::Mix { script, likes, margin } => {
                match mix(cluster, script, likes, *margin, cancel)? {
                    Ok((plan, mix)) => (plan, Found::Mix(mix)),
                    Err(obstacle) => (nothing(), Found::NoMix(obstacle)),
                }
            }
        };
        Ok(Advice { planner: self.clone(), before: cluster.clone(), plan, found })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl Advice {
    /// The code of what stands in the way, if there is no plan.
    pub fn reason(&self) -> Option<&'static str> {
        match &self.found {
            Found::Blocked(blocked) => Some(match &blocked.blocker {
                Blocker::Refused(refusal) => refusal.code(),
                Blocker::Unsafe(_) => "does_not_survive",
            }),
            Found::NoMix(_) => Some("no_capacity"),
            Found::Even(_)
            | Found::Saving(..)
            | Found::Schedule(..)
            | Found::Outlook(..)
            | Found::Mix(_) => None,
        }
    }

    /// The target that the plan keeps, if it has one.
    pub fn assurance(&self) -> Option<&Assurance> {
        match &self.found {
            Found::Saving(saving) => Some(&saving.assurance),
            Found::Schedule(_, schedule) => Some(&schedule.assurance),
            Found::Outlook(_, outlook) => Some(&outlook.assurance),
            Found::Mix(mix) => Some(&mix.assurance),
            Found::Even(evenness) => evenness.assurance.as_ref(),
            Found::Blocked(_) | Found::NoMix(_) => None,
        }
    }

    pub fn unsure(&self) -> Unsure {
        let mut unsure = self.plan.outcome.unsure.clone();
        // With no commands, nothing rests on what the drills leave out.
        if let Some(assurance) = self.assurance().filter(|_| !self.plan.commands.is_empty()) {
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
