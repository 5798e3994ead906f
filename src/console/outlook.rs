//! The slow figures of the Plan, Slots and Shares tabs, worked out in the background while one of them is shown.

use std::time::Duration;

use super::rows::Row;
use super::worker::{Task, Worker};
use crate::engine::{Cluster, Command, Name, Watch};
use crate::language::text::counted;
use crate::plan::capabilities::Capability;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::rebalance::Rebalance;
use crate::plan::survive::{Drill, Failure};
use crate::plan::typical::standard_units;
use crate::report::page::{Line, Page, Tone};
use crate::report::{changes, survival, unsure};
use crate::workspace::Workspace;

/// The pane shows a taste of a rebalance; its key previews all of it.
const MOST_MOVES: u64 = 200;

pub struct Room {
    pub name: Name,
    pub unit: Unit,
    pub now: Fit,
    /// With a node to spare.
    pub spare: Option<Fit>,
}

/// Which figures the screen needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Survey {
    Room,
    /// The room, and all else that the Plan tab shows.
    Plan,
    Capabilities,
}

enum Part {
    Room(Vec<Room>),
    Failures(Vec<Failure>),
    Rebalance(Vec<Line>),
    Spare(usize, Fit),
    Capabilities(Vec<Capability>),
    More(usize, Option<Fit>),
}

#[derive(Default)]
pub struct Outlook {
    /// The revision, and what was asked of it.
    of: Option<(u64, Survey)>,
    task: Option<Task<Part>>,
    /// What the figures below are of.
    pub cluster: Cluster,
    pub room: Option<Vec<Room>>,
    pub capabilities: Vec<Capability>,
    pub failures: Option<Vec<Failure>>,
    pub survival: Option<(Tone, String)>,
    pub rebalance: Option<Vec<Line>>,
    /// Differs whenever the lists above do.
    pub stamp: u64,
}

fn rebalance(cluster: &Cluster, watch: &Watch) -> Option<Vec<Line>> {
    let (steps, outcome) = Rebalance { leaders_only: false, max_moves: Some(MOST_MOVES) }.run(cluster, watch).ok()?;
    let mut page = Page::default();
    let moves = steps.iter().filter(|step| !matches!(step, Command::Promote { .. })).count() as u64;
    if steps.is_empty() {
        page.say(Tone::Good, "No handover or move would even anything out.");
    } else {
        let more = if moves == MOST_MOVES { " or more" } else { "" };
        let counts =
            [(steps.len() as u64 - moves, "handover"), (moves, "move")].into_iter().filter(|&(count, _)| count > 0);
        let counts: Vec<_> = counts.map(|(count, noun)| counted(count, noun)).collect();
        let words = format!("{}{more} would {}even it out.", counts.join(" and "), unsure::probably(&outcome.unsure));
        page.say(unsure::tone(&outcome.unsure, Tone::Heading), words);
        steps.iter().take(8).for_each(|step| page.say(Tone::Plain, format!("  {step}")));
        page.say(Tone::Plain, "");
        page.append(changes::page(cluster, &outcome.cluster));
    }
    Some(page.lines())
}

fn survey(cluster: &Cluster, wanted: Survey, watch: &Watch, send: &dyn Fn(Part)) -> Option<()> {
    if wanted == Survey::Capabilities {
        let all = Capability::tally(cluster);
        send(Part::Capabilities(all.clone()));
        for (at, capability) in all.iter().enumerate() {
            send(Part::More(at, capability.count_more(cluster, watch).ok()?));
        }
        return Some(());
    }
    let units = standard_units(cluster);
    let fit = |unit: &Unit, survive| FitQuery { unit: unit.clone(), survive, at_least: None }.run(cluster, watch).ok();
    let room = units
        .iter()
        .map(|(name, unit)| Some(Room { name: name.clone(), unit: unit.clone(), now: fit(unit, false)?, spare: None }));
    send(Part::Room(room.collect::<Option<_>>()?));
    (wanted == Survey::Plan).then_some(())?;
    let failures = Drill::default().run(cluster, watch).ok()?;
    let survives = failures.iter().all(|failure| failure.survives);
    send(Part::Failures(failures));
    send(Part::Rebalance(rebalance(cluster, watch)?));
    for (at, (_, unit)) in units.iter().enumerate() {
        // What does not survive as it is has no room to spare, and needs no second drill to show it.
        send(Part::Spare(at, if survives { fit(unit, true)? } else { Fit::of(0, "survive") }));
    }
    Some(())
}

impl Outlook {
    /// True if there is news. Figures of an earlier cluster are never shown: they could say that something fits.
    pub fn refresh(
        &mut self,
        wanted: Option<Survey>,
        workspace: &Workspace,
        worker: &Worker,
        patience: Duration,
    ) -> bool {
        let revision = workspace.revision();
        let covers =
            |has: Survey| wanted.is_none_or(|wanted| has == wanted || (has, wanted) == (Survey::Plan, Survey::Room));
        let is_current = self.of.is_some_and(|(of, has)| of == revision && covers(has));
        if !is_current || (wanted.is_none() && self.task.is_some()) {
            let stamp = self.stamp + u64::from(self.of.is_some());
            *self = Self { stamp, ..Self::default() };
            if let Some(wanted) = wanted {
                let cluster = workspace.cluster().clone();
                (self.of, self.cluster) = (Some((revision, wanted)), cluster.clone());
                self.task = Some(worker.spawn(move |watch, send| survey(&cluster, wanted, watch, send).unwrap_or(())));
            }
        }

        let mut news = false;
        while let Some(task) = &mut self.task {
            match task.next(task.started + patience) {
                Some(Part::Room(room)) => self.room = Some(room),
                Some(Part::Capabilities(all)) => self.capabilities = all,
                Some(Part::More(at, more)) => {
                    self.capabilities.get_mut(at).into_iter().for_each(|row| row.more = more.clone())
                }
                Some(Part::Failures(failures)) => {
                    (self.survival, self.failures) =
                        (Some(survival::headline(&self.cluster, &failures)), Some(failures))
                }
                Some(Part::Rebalance(lines)) => self.rebalance = Some(lines),
                Some(Part::Spare(at, fit)) => self
                    .room
                    .iter_mut()
                    .filter_map(|room| room.get_mut(at))
                    .for_each(|room| room.spare = Some(fit.clone())),
                None if task.is_done() => self.task = None,
                None => break,
            }
            (news, self.stamp) = (true, self.stamp + 1);
        }
        news
    }

    /// None of an earlier revision, whose leaves may be gone.
    pub fn capabilities(&self, revision: u64) -> &[Capability] {
        if self.of.is_some_and(|(of, _)| of == revision) { &self.capabilities } else { &[] }
    }

    pub fn failure(&self, row: &Row) -> Option<&Failure> {
        if let Row::Failure(at) = row { self.failures.as_ref()?.get(*at) } else { None }
    }

    pub fn progress(&self) -> Option<(u64, u64)> {
        self.task.as_ref().map(|task| task.watch.progress())
    }

    /// Keeps what has come so far. False if nothing was running.
    pub fn cancel(&mut self) -> bool {
        self.task.take().is_some()
    }
}
