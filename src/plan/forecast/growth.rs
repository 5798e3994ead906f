//! So many steps of growth, on the board and in the engine.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::command::JobEdit;
use crate::engine::diagnosis::Need;
use crate::engine::domains::{Domain, Timers};
use crate::engine::place::WorkId;
use crate::engine::refusal::Kind;
use crate::engine::units::{Decimal, Scale};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::forecast::{Forecast, Limit};
use crate::plan::safety::Safety;
use crate::plan::search::{Board, Course, Load, Move, Role, moves_between};

#[derive(Clone)]
pub(super) struct Growth<'a> {
    pub cluster: &'a Cluster,
    pub factor: Decimal,
    pub safety: Safety<'a>,
    /// What one step resizes: names or globs of domains, and of jobs.
    pub domains: Option<Name>,
    pub jobs: Vec<Name>,
    pub work: BTreeSet<WorkId>,
    pub groups: BTreeSet<Name>,
    pub cancel: &'a CancelToken,
}

impl<'a> Growth<'a> {
    pub fn new(
        forecast: &Forecast,
        cluster: &'a Cluster,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let pattern = forecast.of.clone().unwrap_or_else(|| "*".into());
        let domains = cluster.select_domains(&pattern, |_| Ok(())).unwrap_or_default();
        let mut jobs = cluster.select_jobs(&pattern).unwrap_or_default();
        jobs.retain(|&id| cluster.jobs[id].check_editable(None).is_ok());
        let (matching, has_services) =
            (jobs.len(), jobs.iter().any(|&id| cluster.jobs[id].spec.service));
        jobs.retain(|&id| match forecast.of {
            Some(_) => domains.is_empty(),
            None => cluster.jobs[id].spec.service || (domains.is_empty() && !has_services),
        });
        let work: BTreeSet<_> = domains
            .iter()
            .copied()
            .map(WorkId::Domain)
            .chain(jobs.iter().copied().map(WorkId::Job))
            .collect();
        if work.is_empty() {
            return Err(Refusal::not_found(Kind::Domain, &pattern));
        }
        let safety = Safety::new(forecast.margin.target(&cluster.settings), cluster, cancel)?
            .with_more_load();
        let by_name = || jobs.iter().map(|&id| cluster.jobs[id].name.clone()).collect();
        Ok(Self {
            cluster,
            factor: forecast.growth,
            safety,
            domains: (!domains.is_empty()).then(|| pattern.clone()),
            jobs: if jobs.len() == matching && matching > 0 { vec![pattern] } else { by_name() },
            groups: work.iter().map(|&id| cluster.ask(id).group.clone()).collect(),
            work,
            cancel,
        })
    }

    /// `course`, and then so many steps, if they are accepted.
    fn grow_unchecked<'w>(&self, course: &Course<'w>, steps: u64) -> Result<Course<'w>, Limit> {
        let (mut course, scale) = (course.clone(), Some(Scale { by: self.factor, times: steps }));
        let domains = self.domains.iter().map(|name| Command::Resize {
            name: name.clone(),
            options: Default::default(),
            scale,
        });
        let edit = JobEdit::Resize { options: Default::default(), scale };
        let jobs = self.jobs.iter().map(|name| Command::Job {
            name: name.clone(),
            edit: edit.clone(),
            queue: None,
        });
        course.take(domains.chain(jobs)).map_err(Limit::of)?;
        Ok(course)
    }

    /// `course`, and then so many steps, if they are accepted and keep the target.
    pub fn grow<'w>(&self, course: &Course<'w>, steps: u64) -> Result<Course<'w>, Limit> {
        let course = self.grow_unchecked(course, steps)?;
        match self.safety.breach(course.cluster()).map_err(Limit::of)? {
            Some(breach) => Err(Limit::Unsafe(breach)),
            None => Ok(course),
        }
    }

    /// Of the cluster, or of one that has more nodes.
    pub fn board<'b>(&'b self, cluster: &'b Cluster) -> Board<'b> {
        let role = |_, id, node| match Role::usual(cluster, id, node) {
            Role::Fixed if self.work.contains(&id) => Role::Stuck,
            usual => usual,
        };
        let group = self.groups.first().filter(|_| self.groups.len() == 1);
        let mut board = Board::new(cluster, group, None, &role, self.cancel);
        board.tolerate(|_| true);
        board
    }

    pub fn resize(&self, board: &mut Board<'_>, steps: u64) {
        let scale = Scale { by: self.factor, times: steps };
        board.resize(|id| {
            self.work.contains(&id).then(|| match id {
                WorkId::Domain(id) => {
                    let spec = self.cluster.domains[id].spec.scaled(scale);
                    Need::Replica(Domain::unplaced(
                        self.cluster.domains[id].name.clone(),
                        spec,
                        Timers::starting(0),
                    ))
                }
                WorkId::Job(id) => Need::Task(
                    self.cluster.jobs[id].name.clone(),
                    self.cluster.jobs[id].spec.scaled(scale),
                ),
            })
        });
    }

    /// Makes the board's moves while the work has its present size, and then grows it.
    pub fn carry_out(
        &self,
        start: &mut Board<'_>,
        board: &Board<'_>,
        steps: u64,
    ) -> Option<Course<'a>> {
        let moves = start.order(&board.moves())?;
        // Where the scheduler chooses, its own choice is tried before the board's.
        let attempt = |any_will_do: bool| {
            let mut course = Course::new(start.cluster, self.cancel);
            course.make(&moves, &|_, _| any_will_do);
            self.grow(Some(&course).filter(|course| course.is_harmless())?, steps).ok()
        };
        attempt(true).or_else(|| {
            (self.cluster.system().chooses_nodes() && start.is_small()).then(|| attempt(false))?
        })
    }

    /// The board with so many steps of growth on it, and these bins left empty.
    fn packed<'b>(&self, start: &Board<'b>, steps: u64, spare: &[usize]) -> Option<Board<'b>> {
        let (mut board, effort) =
            (start.clone(), start.effort() / if start.is_small() { 20 } else { 4 });
        self.resize(&mut board, steps);
        (board.close(spare) && board.may_fit() && board.repair(effort)).then_some(())?;
        board.spare_moves(0, effort / 2);
        Some(board)
    }

    /// The moves that let so many steps through, and those steps.
    pub fn reach(&self, start: &mut Board<'_>, steps: u64) -> Option<Course<'a>> {
        let board = self.packed(start, steps, &[])?;
        let plain = self.carry_out(start, &board, steps);
        if plain.is_some() || !self.safety.target.is_on() || !start.is_small() {
            return plain;
        }
        self.fortify(start, &board, steps).or_else(|| self.reach_with_spare(start, steps))
    }

    /// As [`Self::carry_out`], with further moves that are drawn until the target holds.
    fn fortify(&self, start: &mut Board<'_>, board: &Board<'_>, steps: u64) -> Option<Course<'a>> {
        let cluster = start.cluster;
        let mut moved = |moves: &[Move]| {
            let mut course = Course::new(cluster, self.cancel);
            course.make(&start.order(moves)?, &|_, _| true);
            Some(course).filter(Course::is_harmless)
        };
        let grown = self.grow_unchecked(&moved(&board.moves())?, steps).ok()?;
        let goal = self.safety.fortified(grown.outcome.cluster, cluster)?;
        self.grow(&moved(&moves_between(cluster, &goal))?, steps).ok()
    }

    /// As [`Self::reach`], with the largest node emptied. Room in one piece is of most use when a
    /// node is lost.
    fn reach_with_spare(&self, start: &mut Board<'_>, steps: u64) -> Option<Course<'a>> {
        let bins =
            start.bins.iter().enumerate().filter(|(_, bin)| bin.takes && bin.anchor.is_none());
        let (spare, _) =
            bins.min_by_key(|(_, bin)| (Reverse(bin.room.0[Load::MEMORY].to_bits()), bin.natives))?;
        let board = self.packed(start, steps, &[spare])?;
        self.carry_out(start, &board, steps)
    }
}
