//! Undo and redo: earlier clusters, each with the commands that led to it.

use std::sync::Arc;

use imbl::Vector;

use crate::engine::units::Seconds;
use crate::engine::{Cluster, Command};

const UNDO_STEPS: usize = 1000;

#[derive(Clone)]
pub struct Step {
    pub cluster: Cluster,
    pub revision: u64,
    /// Every command since the cluster was opened.
    script: Vector<Arc<str>>,
    /// How many of them this step added.
    own: usize,
}

#[derive(Clone)]
pub struct Timeline {
    /// As it was opened.
    pub base: Cluster,
    pub now: Step,
    past: Vector<Step>,
    future: Vector<Step>,
    revisions: u64,
    /// How long the clock has run, if that is what the present step is.
    run: Option<Seconds>,
}

impl Step {
    fn own_lines(&self) -> Vec<String> {
        self.script.iter().skip(self.script.len() - self.own).map(|line| line.to_string()).collect()
    }
}

impl Timeline {
    pub fn new(base: Cluster) -> Self {
        let now = Step { cluster: base.clone(), revision: 0, script: Vector::new(), own: 0 };
        Self { base, now, past: Vector::new(), future: Vector::new(), revisions: 0, run: None }
    }

    /// Starts again from another cluster, with revisions that go on from these.
    pub fn rebased(&self, base: Cluster) -> Self {
        let mut timeline = Self { revisions: self.revisions + 1, ..Self::new(base) };
        timeline.now.revision = timeline.revisions;
        timeline
    }

    pub fn rewind(&mut self, earlier: Self) {
        *self = Self { revisions: self.revisions, ..earlier };
    }

    pub fn script(&self) -> Vec<String> {
        self.now.script.iter().map(|line| line.to_string()).collect()
    }

    fn step_to(&mut self, cluster: Cluster, script: Vector<Arc<str>>, own: usize) {
        self.revisions += 1;
        let next = Step { cluster, revision: self.revisions, script, own };
        self.past.push_back(std::mem::replace(&mut self.now, next));
        if self.past.len() > UNDO_STEPS {
            self.past.pop_front();
        }
        self.future.clear();
        self.run = None;
    }

    pub fn push(&mut self, lines: &[String], cluster: Cluster) {
        let mut script = self.now.script.clone();
        script.extend(lines.iter().map(|line| line.as_str().into()));
        self.step_to(cluster, script, lines.len());
    }

    /// A step to a cluster that no commands from here lead to.
    pub fn jump(&mut self, script: &[String], cluster: Cluster) {
        self.step_to(cluster, script.iter().map(|line| line.as_str().into()).collect(), 0);
    }

    /// Whether it went on from the last beat, in the same step.
    pub fn tick(&mut self, seconds: Seconds, continues: bool, cluster: Cluster) -> bool {
        let so_far = self.run.filter(|_| continues);
        if so_far.is_some() {
            self.undo();
        }
        let total = so_far.unwrap_or(0) + seconds;
        self.push(&[Command::Advance(total).to_string()], cluster);
        self.run = Some(total);
        so_far.is_some()
    }

    pub fn break_run(&mut self) {
        self.run = None;
    }

    /// Each gives the commands that it took back or made again.
    pub fn undo(&mut self) -> Option<Vec<String>> {
        let undone = std::mem::replace(&mut self.now, self.past.pop_back()?);
        self.future.push_back(undone);
        self.run = None;
        self.future.back().map(Step::own_lines)
    }

    pub fn redo(&mut self) -> Option<Vec<String>> {
        let next = self.future.pop_back()?;
        self.past.push_back(std::mem::replace(&mut self.now, next));
        Some(self.now.own_lines())
    }

    pub fn reset(&mut self) -> Vec<String> {
        let lines = self.script();
        self.jump(&[], self.base.clone());
        lines
    }
}
