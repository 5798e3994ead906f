//! Tests of a workspace's history, without the console.

mod any_order;
mod files;
mod following;
mod present_use;
mod properties;
mod rebase;
mod sources;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::samples::EMPTY;
use crate::language::script::parse_script;
use crate::workspace::history::{History, State};
use crate::workspace::{Answer, Origin, Workspace};

fn cluster(text: &str) -> Cluster {
    file::load(text, "test", "test", &CancelToken::default()).unwrap()
}

fn as_text(cluster: &Cluster) -> String {
    file::render(cluster, None).unwrap()
}

/// Every state that undo and redo can reach, from the newest down.
fn states_of(history: &History) -> Vec<State> {
    let (mut history, cancel) = (history.clone(), CancelToken::default());
    while history.redo(&cancel).is_ok() {}
    let mut states = vec![history.now().clone()];
    while history.undo(&cancel).is_ok() {
        states.push(history.now().clone());
    }
    states
}

/// The [`states_of`] each scenario, dropped or not.
fn reachable_states(workspace: &Workspace) -> Vec<State> {
    let mut scenarios = workspace.scenarios.clone();
    let mut states: Vec<_> = scenarios.iter().flat_map(|it| states_of(&it.history)).collect();
    states.extend(scenarios.dropped_mut().flat_map(|it| states_of(&it.history)));
    states
}

impl Workspace {
    /// A workspace whose base is the cluster file `text`.
    fn on(text: &str) -> Self {
        let mut workspace = Self::open(Origin::Sample(EMPTY), &CancelToken::default()).unwrap();
        workspace.update(text);
        workspace
    }

    /// Takes `text` as a new snapshot of a live cluster.
    fn update(&mut self, text: &str) {
        let (source, cancel) = (self.source.clone(), CancelToken::default());
        *self = self.rebased_on_snapshot(source, cluster(text), &cancel).unwrap().next;
    }

    /// Runs each command of a script, and returns the last answer.
    fn try_script(&mut self, script: &str) -> Answer {
        let statements = parse_script("test", script).unwrap();
        let answers = statements
            .iter()
            .map(|it| self.run(&it.text, &it.request, &CancelToken::default()).unwrap());
        answers.collect::<Vec<_>>().pop().unwrap()
    }

    /// Runs commands that are separated by `; `, none of which may be refused.
    #[track_caller]
    fn script(&mut self, script: &str) -> &mut Self {
        for command in script.split("; ") {
            assert_eq!(self.try_script(command).reason(), None, "{command}");
        }
        self
    }

    fn domains(&self) -> Vec<&str> {
        self.cluster().domains.values().map(|domain| &*domain.name).collect()
    }

    fn blocked(&self) -> Vec<String> {
        self.state().blocked_steps().map(|step| step.shown()).collect()
    }
}
