//! Undo and redo: earlier clusters, each with the commands that led to it.

use std::sync::Arc;

use imbl::Vector;

use crate::engine::units::Seconds;
use crate::engine::{Cluster, Command, Shelved};

const UNDO_STEPS: usize = 1000;

#[derive(Clone)]
pub struct Step<C = Cluster> {
    pub cluster: C,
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
    past: Vector<Arc<Step<Shelved>>>,
    future: Vector<Arc<Step<Shelved>>>,
    revisions: u64,
    /// How long the clock has run, if that is what the present step is.
    run: Option<Seconds>,
}

/// Whether these lines of a script are all that it takes to get from their start to their end.
pub fn is_replayable(script: &[String]) -> bool {
    script.iter().all(|line| !line.starts_with('#'))
}

impl<C> Step<C> {
    fn map<D>(self, convert: impl FnOnce(C) -> D) -> Step<D> {
        Step {
            cluster: convert(self.cluster),
            revision: self.revision,
            script: self.script,
            own: self.own,
        }
    }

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
        *self = Self { revisions: self.revisions.max(earlier.revisions), ..earlier };
    }

    pub fn script(&self) -> Vec<String> {
        self.now.script.iter().map(|line| line.to_string()).collect()
    }

    fn step_to(&mut self, cluster: Cluster, script: Vector<Arc<str>>, own: usize) {
        self.revisions += 1;
        let left = self.enter(Step { cluster, revision: self.revisions, script, own });
        self.past.push_back(left);
        if self.past.len() > UNDO_STEPS {
            self.past.pop_front();
        }
        self.future.clear();
    }

    pub fn push(&mut self, lines: &[String], cluster: Cluster) {
        let mut script = self.now.script.clone();
        script.extend(lines.iter().map(|line| line.as_str().into()));
        self.step_to(cluster, script, lines.len());
    }

    /// A step to a cluster that no commands from here lead to. A comment stands for it in the
    /// script.
    pub fn jump(&mut self, cluster: Cluster, what: &str) {
        self.push(&[format!("# step {} {what}", self.revisions + 1)], cluster);
    }

    /// Goes on from the present step, with nothing to undo.
    pub fn branch(&self) -> Self {
        Self { past: Vector::new(), future: Vector::new(), run: None, ..self.clone() }
    }

    /// A step to where another stands, with its script.
    pub fn take_over(&mut self, other: &Self) {
        self.step_to(other.now.cluster.clone(), other.now.script.clone(), 0);
    }

    /// Whether it went on from the last beat, in the same step.
    pub fn tick(&mut self, seconds: Seconds, continues: bool, cluster: Cluster) -> bool {
        let so_far = self.run.filter(|_| continues);
        let total = so_far.unwrap_or(0) + seconds;
        let line = Command::Advance(total).to_string();
        if so_far.is_some() {
            self.revisions += 1;
            self.now.script.pop_back();
            self.now.script.push_back(line.into());
            (self.now.cluster, self.now.revision) = (cluster, self.revisions);
        } else {
            self.push(&[line], cluster);
        }
        self.run = Some(total);
        so_far.is_some()
    }

    pub fn break_run(&mut self) {
        self.run = None;
    }

    /// Makes `next` the present step, and gives the one that was.
    fn enter(&mut self, next: Step) -> Arc<Step<Shelved>> {
        self.run = None;
        Arc::new(std::mem::replace(&mut self.now, next).map(Shelved::new))
    }

    /// Each gives the commands that it took back or made again.
    pub fn undo(&mut self) -> Option<Vec<String>> {
        let earlier = Arc::unwrap_or_clone(self.past.pop_back()?).map(Shelved::restore);
        let undone = self.enter(earlier);
        self.future.push_back(undone.clone());
        Some(undone.own_lines())
    }

    pub fn redo(&mut self) -> Option<Vec<String>> {
        let later = Arc::unwrap_or_clone(self.future.pop_back()?).map(Shelved::restore);
        let left = self.enter(later);
        self.past.push_back(left);
        Some(self.now.own_lines())
    }

    pub fn reset(&mut self) -> Vec<String> {
        let lines = self.script();
        self.step_to(self.base.clone(), Vector::new(), 0);
        lines
    }
}
