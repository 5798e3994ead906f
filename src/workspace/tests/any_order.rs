//! Property tests of following: the source changes, is read, and the user runs commands, in any
//! order and with a fixed seed.

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::{select, subsequence};
use serde_json::Value;

use crate::engine::CancelToken;
use crate::language::parse;
use crate::properties::for_all;
use crate::workspace::history::{Id, State};
use crate::workspace::tests::sources::{Folder, Kubernetes, workload};
use crate::workspace::tests::{as_text, reachable_states, states_of};
use crate::workspace::{Origin, Reading, Update, Workspace, WorkspaceError};

const NODES: [&str; 3] = ["n1", "n2", "n3"];
const NAMES: [&str; 2] = ["web", "db"];

const HISTORY_REQUESTS: &[&str] = &[
    "undo",
    "undo",
    "redo",
    "reset",
    "forget",
    "save FILE",
    "refresh",
    "scenario s",
    "scenario main",
    "scenario s --from main",
    "scenario s --drop",
    "node cordon NODE",
    "node drain NODE",
    "node add NODE --like n1",
];
const KUBERNETES_REQUESTS: &[&str] = &[
    "rescale ns/WORK 3",
    "delete ns/WORK",
    "delete 'ns/*'",
    "move ns/WORK NODE n1",
    "evict ns/WORK NODE",
    "submit ns/WORK --cores 2",
    "advance 1h",
];
const FILE_REQUESTS: &[&str] =
    &["create WORK --memory 3G", "rescale WORK 2", "delete WORK", "delete '*'", "node remove NODE"];
/// The changes that somebody else saves to the file.
const EDITS: &[&str] = &[
    "create WORK --memory 3G",
    "rescale WORK 3",
    "delete WORK",
    "node remove NODE",
    "node add NODE --cores 32 --memory 8G",
    "scenario s; create WORK --memory 1G",
    "scenario s --drop",
];

#[derive(Clone, Debug)]
enum Event<Change> {
    /// The source changes.
    Source(Change),
    Request(String),
    /// The console takes an update this many stages further. A whole update has three.
    Follow(usize),
}

fn command(templates: Vec<&'static str>) -> impl Strategy<Value = String> {
    (select(templates), select(NAMES.to_vec()), select(NODES.to_vec()))
        .prop_map(|(template, work, node)| template.replace("WORK", work).replace("NODE", node))
}

fn events<Change: Clone + std::fmt::Debug + 'static>(
    change: impl Strategy<Value = Change> + 'static,
    requests: &[&'static str],
) -> impl Strategy<Value = Vec<Event<Change>>> {
    let event = prop_oneof![
        2 => change.prop_map(Event::Source),
        6 => command([HISTORY_REQUESTS, requests, requests].concat()).prop_map(Event::Request),
        3 => (1..=4_usize).prop_map(Event::Follow),
    ];
    vec(event, 1..40)
}

/// Runs a request. It may be refused, or fail for a reason that the user can cause.
fn request(workspace: &mut Workspace, text: &str) {
    match workspace.run(text, &parse(text).unwrap(), &CancelToken::default()) {
        Ok(_) | Err(WorkspaceError::NotRefreshed(_)) => {}
        Err(error) => panic!("{text}: {error}"),
    }
}

enum Stage {
    Resting,
    /// The reading, and a workspace that was opened at the same moment.
    Read(Reading, Workspace),
    Prepared(Reading, Workspace, Box<Update>),
}

/// A workspace that follows its source as the console does, and checks every update.
struct Console<'a> {
    workspace: Workspace,
    folder: &'a Folder,
    stage: Stage,
}

impl Console<'_> {
    fn play<Change>(&mut self, events: &[Event<Change>], change_source: &dyn Fn(&Change)) {
        for event in events {
            match event {
                Event::Source(change) => change_source(change),
                Event::Request(text) => {
                    let file = format!("'{}'", self.folder.file().display());
                    request(&mut self.workspace, &text.replace("FILE", &file));
                }
                Event::Follow(stages) => (0..*stages).for_each(|_| self.follow()),
            }
        }
        self.catch_up();
    }

    fn catch_up(&mut self) {
        self.stage = Stage::Resting;
        self.follow();
        while !matches!(self.stage, Stage::Resting) {
            self.follow();
        }
    }

    fn follow(&mut self) {
        let (workspace, cancel) = (&mut self.workspace, &CancelToken::default());
        self.stage = match std::mem::replace(&mut self.stage, Stage::Resting) {
            Stage::Resting => Stage::Read(
                Reading::take(&workspace.source, cancel).unwrap(),
                Workspace::open(workspace.source.origin.clone(), cancel).unwrap(),
            ),
            Stage::Read(reading, fresh) => match workspace.prepare_update(&reading, cancel) {
                Ok(Some(update)) => Stage::Prepared(reading, fresh, update.into()),
                Ok(None) | Err(WorkspaceError::NotRefreshed(_)) => Stage::Resting,
                Err(error) => panic!("{error}"),
            },
            Stage::Prepared(reading, ..) if reading.is_overtaken(workspace) => Stage::Resting,
            Stage::Prepared(reading, fresh, update) if update.is_outdated(workspace) => {
                Stage::Read(reading, fresh)
            }
            Stage::Prepared(_, fresh, update) => {
                let before = workspace.without_journal();
                workspace.adopt(*update);
                assert_stands_on(workspace, &fresh);
                assert_nothing_is_lost(&before, workspace);
                Stage::Resting
            }
        };
    }

    /// Checks that a kill at this moment would lose nothing.
    fn assert_can_be_recovered(&self) {
        let recovered = self.folder.recovered(self.workspace.source.origin.clone());
        assert_eq!(recovered.scenario_names().len(), self.workspace.scenario_names().len());
        for scenario in self.workspace.scenarios.iter() {
            let (state, back) =
                (scenario.state(), recovered.scenarios.get(&scenario.name).unwrap().state());
            for step in state.blocked_steps().filter(|step| !step.is_merge()) {
                let is_back = back.steps.iter().any(|other| other.commands() == step.commands());
                assert!(is_back, "{}", step.shown());
            }
            // After a merge the journal has a whole cluster, on which a blocked step may work.
            let has_merge = state.steps.iter().any(|step| step.is_merge());
            if !has_merge || state.blocked_steps().next().is_none() {
                assert_eq!(as_text(&back.cluster), as_text(&state.cluster));
            }
        }
    }
}

/// Checks that the base is that of a fresh opening, and that every state is the result of its
/// working steps there. A step may be blocked only if it fails, or would act on another object.
fn assert_stands_on(workspace: &Workspace, fresh: &Workspace) {
    assert_eq!(as_text(&workspace.base.cluster), as_text(&fresh.base.cluster));
    for state in reachable_states(workspace) {
        if state.steps.iter().any(|step| step.is_merge()) {
            continue;
        }
        let mut cluster = fresh.base.cluster.clone();
        for step in state.steps.iter().filter(|step| !step.names_another_object()) {
            let outcome = cluster.apply_all(step.commands(), &CancelToken::default());
            assert_eq!(outcome.is_err(), step.is_blocked(), "{}", step.shown());
            if let Ok(outcome) = outcome {
                cluster = outcome.cluster;
            }
        }
        assert_eq!(as_text(&state.cluster), as_text(&cluster), "{:?}", state.script());
    }
}

fn step_ids(state: &State) -> Vec<Id> {
    state.steps.iter().map(|step| step.id).collect()
}

fn assert_nothing_is_lost(before: &Workspace, after: &Workspace) {
    assert_eq!(after.source.path(), before.source.path());
    if before.source.origin.is_live() {
        let histories = |workspace: &Workspace| -> Vec<_> {
            reachable_states(workspace).iter().map(|state| (state.id, step_ids(state))).collect()
        };
        assert_eq!(histories(after), histories(before));
        assert_eq!(after.scenario(), before.scenario());
        assert_eq!(after.is_unsaved(), before.is_unsaved());
        return;
    }
    // The saved steps are part of the file now, and somebody else may have dropped a saved
    // scenario.
    for old in before.scenarios.iter() {
        let saved = before.saved.get(&old.name);
        let Some(new) = after.scenarios.get(&old.name) else {
            assert_eq!(saved.map(|saved| saved.id), Some(old.state().id));
            continue;
        };
        let state_ids =
            |history| -> Vec<_> { states_of(history).iter().map(|state| state.id).collect() };
        assert_eq!(state_ids(&new.history), state_ids(&old.history));
        if new.state().steps.iter().all(|step| !step.is_merge()) {
            let saved_ids = step_ids(saved.unwrap_or(before.saved.main()));
            for step in &old.state().steps {
                let is_in_file =
                    saved_ids.contains(&step.id) && !before.saved.left_out().contains(&step.id);
                assert!(is_in_file || step_ids(new.state()).contains(&step.id), "{}", step.shown());
            }
        }
    }
}

/// The nodes of a Kubernetes cluster, and its other objects.
type World = (Vec<&'static str>, Vec<Value>);

fn world() -> impl Strategy<Value = World> {
    subsequence(NODES.to_vec(), 1..=NODES.len()).prop_flat_map(|nodes| {
        let kind = select(vec![None, Some("ReplicaSet"), Some("ReplicaSet"), Some("StatefulSet")]);
        let workloads = vec((kind, vec(select(nodes.clone()), 1..=2)), NAMES.len());
        let items = workloads.prop_map(|workloads| {
            let mut items = Vec::new();
            for (name, (kind, hosts)) in NAMES.into_iter().zip(workloads) {
                let pods: Vec<_> = (0..).zip(hosts).collect();
                items.extend(kind.map(|kind| workload(kind, name, &pods)).unwrap_or_default());
            }
            items
        });
        (Just(nodes), items)
    })
}

#[test]
fn a_followed_live_cluster_equals_a_fresh_opening_with_the_steps_on_top() {
    let cases = (world(), events(world(), KUBERNETES_REQUESTS), world());
    for_all(64, cases, |(first, events, other)| {
        let cluster = Kubernetes::with(&first.0, &first.1);
        let mut console =
            Console { workspace: cluster.open(), folder: &cluster.folder, stage: Stage::Resting };
        console.play(&events, &|(nodes, items): &World| cluster.set(nodes, items));
        if console.workspace.source.path().is_none() {
            console.assert_can_be_recovered();
        }

        // Whatever another cluster blocks comes back with this one.
        let mut scripts_on = |(nodes, items): &World| -> Vec<_> {
            cluster.set(nodes, items);
            console.catch_up();
            reachable_states(&console.workspace).iter().map(State::script).collect()
        };
        let scripts = scripts_on(&first);
        scripts_on(&other);
        assert_eq!(scripts_on(&first), scripts);
    });
}

#[test]
fn a_followed_file_equals_a_fresh_opening_with_the_steps_on_top() {
    let cases = (events(command(EDITS.to_vec()), FILE_REQUESTS), proptest::bool::ANY);
    for_all(64, cases, |(events, saves_last)| {
        let folder = Folder::with("[[node]]\nname = 'n[1-3]'\ncores = 32\nmemory = '8G'\n");
        let edit = |script: &String| {
            let origin = Origin::File(folder.file());
            let mut outside = Workspace::open(origin, &CancelToken::default()).unwrap();
            for text in script.split("; ").chain(["save"]) {
                request(&mut outside, text);
            }
        };
        let mut console =
            Console { workspace: folder.open(), folder: &folder, stage: Stage::Resting };
        console.play(&events, &edit);

        // One more update replays the steps that a save has left out, as `recover` does.
        if saves_last {
            request(&mut console.workspace, "save");
        }
        edit(&"node add last --cores 1 --memory 1G".into());
        console.catch_up();
        if console.workspace.source.file.text == folder.text() {
            console.assert_can_be_recovered();
        }
    });
}
