//! The user's steps, saves and plans while the source moves.

use std::fs;
use std::sync::Arc;

use crate::engine::CancelToken;
use crate::language::parse;
use crate::workspace::tests::as_text;
use crate::workspace::tests::sources::{Folder, Kubernetes, workload};
use crate::workspace::{Answer, Origin, Reading, Workspace, WorkspaceError, WriteWarning};

const ALL_NODES: &[&str] = &["n1", "n2", "n3"];
const FEWER_NODES: &[&str] = &["n1", "n2"];
const FILE: &str =
    "[[node]]\nname = 'n[1-3]'\ncores = 64\nmemory = '64G'\n\n[[domain]]\nname = 'web'\n";

impl Workspace {
    fn reading(&self) -> Reading {
        Reading::take(&self.source, &CancelToken::default()).unwrap()
    }

    /// Takes one update as the console does, and returns its news, if it has any.
    fn follow(&mut self) -> Option<String> {
        let update = self.prepare_update(&self.reading(), &CancelToken::default()).unwrap()?;
        let news = self.adopt(update).steps;
        let mut lines = Vec::new();
        for step in news.stopped {
            let listing = Answer::Blocked(vec![step.clone()]).page("", &[]).lines();
            lines.push(format!("stopped {}: {}", step.commands[0], listing[2].text.trim()));
        }
        lines.extend(news.resumed.iter().map(|step| format!("resumed {}", step.commands[0])));
        lines.extend(news.conflicts.overwritten);
        lines.extend(news.conflicts.closed.map(|scenario| format!("closed {scenario}")));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn text_of(&mut self, command: &str) -> String {
        let lines = self.try_script(command).page(command, &[]).lines();
        lines.iter().map(|line| format!("{}\n", line.text)).collect()
    }

    fn warnings_of(&mut self, command: &str) -> Vec<WriteWarning> {
        match self.try_script(command) {
            Answer::Wrote(_, warnings) => warnings,
            other => panic!("{command}: {other:?}"),
        }
    }

    fn objection_to_saving(&mut self) -> String {
        match self.try_script("save") {
            Answer::WouldReplace(objection) => objection,
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_step_that_stops_or_resumes_is_told_once() {
    let cluster = Kubernetes::with(ALL_NODES, &[]);
    let mut workspace = cluster.open();
    workspace.script("node cordon n1; node cordon n3; scenario b");
    assert_eq!(workspace.follow(), None);

    cluster.set(FEWER_NODES, &[]);
    let message = workspace.follow().unwrap();
    assert!(
        message.starts_with("stopped node cordon n3: ") && !message.contains('\n'),
        "{message}"
    );
    assert_eq!(workspace.follow(), None);
    assert_eq!(workspace.blocked_count(), 1);
    assert!(workspace.text_of("show blocked").contains("2. node cordon n3\n"));

    cluster.set(ALL_NODES, &[]);
    assert_eq!(workspace.follow().unwrap(), "resumed node cordon n3");
    assert_eq!(workspace.follow(), None);
}

#[test]
fn only_a_blocked_step_can_be_forgotten_and_undo_brings_it_back() {
    let cluster = Kubernetes::with(ALL_NODES, &[]);
    let mut workspace = cluster.open();
    workspace.script("node cordon n3; node cordon n1");
    cluster.set(FEWER_NODES, &[]);
    workspace.follow();
    assert!(workspace.try_script("forget 2").reason().is_some());
    assert_eq!(workspace.script("forget 1").state().script(), ["node cordon n1"]);
    assert_eq!(cluster.folder.recovered(cluster.origin()).state().script(), ["node cordon n1"]);

    cluster.set(ALL_NODES, &[]);
    assert_eq!(workspace.follow(), None);
    assert_eq!(workspace.script("undo").state().script(), ["node cordon n3", "node cordon n1"]);
}

#[test]
fn an_update_is_outdated_by_whatever_adopting_it_would_lose() {
    let cluster = Kubernetes::with(ALL_NODES, &[]);
    for (script, is_outdated) in [
        ("node cordon n1; undo", true),
        ("scenario b; scenario main", true),
        (&*cluster.save_command(), true),
        ("show nodes; node cordon n1 --dry-run", false),
    ] {
        let mut workspace = cluster.open();
        let update = workspace.prepare_update(&workspace.reading(), &CancelToken::default());
        workspace.script(script);
        assert_eq!(update.unwrap().unwrap().is_outdated(&workspace), is_outdated, "{script}");
    }
}

#[test]
fn a_workload_that_is_made_again_is_the_same_unless_its_kind_differs() {
    let cluster = Kubernetes::with(ALL_NODES, &workload("ReplicaSet", "web", &[(0, "n1")]));
    let mut workspace = cluster.open();
    workspace.script("rescale ns/web 3");

    cluster.set(ALL_NODES, &workload("StatefulSet", "web", &[(0, "n1")]));
    assert!(workspace.follow().unwrap().ends_with("`ns/web`, which it was not made for."));
    assert_eq!(workspace.cluster().tasks.len(), 1);
    let recovered = cluster.folder.recovered(cluster.origin());
    assert_eq!(recovered.blocked(), ["rescale ns/web 3"]);

    cluster.set(ALL_NODES, &workload("ReplicaSet", "web", &[(7, "n2")]));
    for mut workspace in [workspace, recovered] {
        workspace.follow();
        assert_eq!(workspace.cluster().tasks.len(), 3);
    }
}

#[test]
fn a_move_does_not_pass_to_another_pod_on_the_node() {
    let pods = |pods: &[_]| workload("ReplicaSet", "web", pods);
    for step in ["move ns/web n1 n2", "evict ns/web n1"] {
        let cluster = Kubernetes::with(ALL_NODES, &pods(&[(0, "n1"), (1, "n1")]));
        let mut workspace = cluster.open();
        workspace.script(step);
        cluster.set(ALL_NODES, &pods(&[(1, "n1"), (5, "n3")]));
        assert_eq!(workspace.follow(), None);

        // The user has really moved the pod.
        cluster.set(ALL_NODES, &pods(&[(0, "n1"), (2, "n2")]));
        let message = workspace.follow().unwrap();
        assert!(message.ends_with("pod `web-0`, which it was not made for."), "{message}");
        assert_eq!(as_text(workspace.cluster()), as_text(cluster.open().cluster()));
    }
}

#[test]
fn a_glob_takes_in_a_new_part_of_its_workload() {
    let mut items = workload("ReplicaSet", "web", &[(0, "n1"), (1, "n2")]);
    let cluster = Kubernetes::with(ALL_NODES, &items);
    let mut workspace = cluster.open();
    workspace.script("delete 'ns/*'");
    items[2]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    cluster.set(ALL_NODES, &items);
    assert_eq!(workspace.follow(), None);
    assert_eq!((workspace.base.cluster.jobs.len(), workspace.cluster().jobs.len()), (2, 0));
}

#[test]
fn a_live_cluster_keeps_the_file_that_it_was_saved_to() {
    let cluster = Kubernetes::with(FEWER_NODES, &[]);
    let mut workspace = cluster.open();
    workspace.script("node cordon n1").script(&cluster.save_command());
    cluster.set(ALL_NODES, &[]);
    workspace.follow();
    assert!(!workspace.is_unsaved());
    assert_eq!(workspace.script("node cordon n2").warnings_of("save"), []);

    // The record of the import is that of the new base.
    let record = |text: &str| crate::file::record::split(text).1;
    let fresh = cluster.origin().read(&CancelToken::default()).unwrap().text;
    assert!(!record(&fresh).is_empty());
    assert_eq!(record(&cluster.folder.text()), record(&fresh));
    assert_eq!(as_text(cluster.folder.open().cluster()), as_text(workspace.cluster()));

    workspace.script("node cordon n3").follow();
    let recovered = cluster.folder.recovered(Origin::File(cluster.folder.file()));
    assert_eq!(recovered.state().script(), ["node cordon n3"]);

    cluster.folder.edit_from_outside("node uncordon n1");
    workspace.follow();
    assert!(workspace.objection_to_saving().ends_with("has changed on disk since it was opened"));
}

#[test]
fn a_live_update_leaves_the_journal_alone() {
    let cluster = Kubernetes::with(ALL_NODES, &[]);
    let mut workspace = cluster.open();
    workspace.script("node cordon n3");
    let journals = || -> Vec<_> {
        let paths = cluster.folder.journals().into_iter();
        paths.map(|path| (fs::read(&path).unwrap(), path)).collect()
    };
    let before = journals();
    cluster.set(FEWER_NODES, &[]);
    workspace.follow();
    assert_eq!(journals(), before);
    assert_eq!(cluster.folder.recovered(cluster.origin()).blocked(), ["node cordon n3"]);
}

#[test]
fn no_old_base_stays_in_memory() {
    let cluster = Kubernetes::with(ALL_NODES, &workload("ReplicaSet", "web", &[(0, "n1")]));
    let mut workspace = cluster.open();
    workspace.script("node cordon n3").script(&cluster.save_command());
    cluster.set(FEWER_NODES, &[]);
    let mut old_bases = vec![Arc::downgrade(&workspace.base.cluster.settings)];
    let old_source = Arc::downgrade(&workspace.source);
    workspace.follow();
    workspace.script("node cordon n2; scenario b; node uncordon n2; scenario b --drop; rebalance");
    old_bases.push(Arc::downgrade(&workspace.base.cluster.settings));
    workspace.follow();
    assert!(old_bases.iter().all(|base| base.upgrade().is_none()));
    assert!(old_source.upgrade().is_none());
}

#[test]
fn a_step_that_is_blocked_at_a_save_stays_unsaved_and_in_the_journal() {
    let folder = Folder::with(FILE);
    let mut workspace = folder.open();
    workspace.script("node cordon n3; create saved");
    folder.edit_from_outside("node remove n3");
    workspace.follow();
    let old_journal = folder.journals().remove(0);
    let copy = folder.0.path().join("journal");
    fs::hard_link(&old_journal, &copy).unwrap();

    let left_out = vec!["node cordon n3".to_owned()];
    assert_eq!(workspace.warnings_of("save"), [WriteWarning::NotSaved(left_out.clone())]);
    assert!(workspace.is_unsaved());
    let recovered_script = || folder.recovered(Origin::File(folder.file())).state().script();
    assert_eq!(recovered_script(), ["# no longer works: node cordon n3"]);

    // A kill just after the file is written leaves only the old journal.
    let new_journal = folder.journals().remove(0);
    fs::rename(&copy, new_journal).unwrap();
    assert_eq!(recovered_script(), ["# no longer works: node cordon n3"]);

    assert_eq!(workspace.script("forget").warnings_of("save"), []);
    assert!(!workspace.is_unsaved() && folder.journals().is_empty());
}

#[test]
fn a_blocked_step_keeps_its_place_in_a_saved_scenario() {
    let folder = Folder::with(FILE);
    let mut workspace = folder.open();
    workspace.script("scenario b; create x");
    folder.edit_from_outside("create x");
    workspace.follow();
    workspace.script("delete x; save");
    assert_eq!(folder.open().script("scenario b").domains(), ["web"]);
}

#[test]
fn our_own_save_is_no_update() {
    let folder = Folder::with(&FILE.replace('\n', "\r\n"));
    let mut workspace = folder.open();
    workspace.script("create a; scenario b; create b; save");
    let update = workspace.prepare_update(&workspace.reading(), &CancelToken::default());
    assert!(update.unwrap().is_none());
}

#[test]
fn a_save_asks_before_it_overwrites_an_edit_that_was_followed() {
    let folder = Folder::with(FILE);
    let mut workspace = folder.open();
    let conflict = "replicas goes from `3` to `2`";
    workspace.script("rescale web 2");
    folder.edit_from_outside("rescale web 3");
    assert!(workspace.follow().unwrap().contains(conflict));
    folder.edit_from_outside("create other");
    assert_eq!(workspace.follow(), None);
    assert!(workspace.objection_to_saving().contains(conflict));

    let mut undone = workspace.without_journal();
    assert!(undone.script("undo; create mine").overwritten_by_saving().is_empty());
    assert!(workspace.text_of("refresh").contains(conflict));
    assert_eq!(workspace.warnings_of("save"), []);
}

#[test]
fn a_scenario_that_somebody_else_drops_is_told() {
    let folder = Folder::with(FILE);
    folder.edit_from_outside("scenario b; create b");
    let (mut idle, mut busy) = (folder.open(), folder.open());
    idle.script("scenario b");
    busy.script("scenario b; create more");
    folder.edit_from_outside("scenario b --drop");
    assert_eq!(idle.follow().unwrap(), "closed b");
    assert!(busy.follow().unwrap().ends_with("scenario `b`: it comes back"));
    assert!(busy.objection_to_saving().contains("scenario `b`: it comes back"));
}

#[test]
fn a_native_script_has_the_plan_for_the_cluster_as_it_is_now() {
    let crowded = |node| workload("ReplicaSet", "web", &[(0, node), (1, node), (2, node)]);
    let cluster = Kubernetes::with(ALL_NODES, &crowded("n1"));
    let path = cluster.folder.0.path().join("plan.sh");
    let command = format!("script '{}' --native --force", path.display());
    let script_of = |workspace: &mut Workspace| {
        (workspace.warnings_of(&command), fs::read_to_string(&path).unwrap())
    };
    let mut workspace = cluster.open();
    let (_, first) = script_of(workspace.script("rebalance --dry-run"));
    workspace.follow();
    assert_eq!(script_of(&mut workspace), (Vec::new(), first.clone()));

    cluster.set(ALL_NODES, &crowded("n2"));
    workspace.follow();
    let (_, fresh) = script_of(cluster.open().script("rebalance --dry-run"));
    assert_ne!(fresh, first);
    assert_eq!(script_of(&mut workspace), (vec![WriteWarning::OtherPlan], fresh));

    cluster.set(ALL_NODES, &[]);
    workspace.follow();
    let answer = workspace.run(&command, &parse(&command).unwrap(), &CancelToken::default());
    assert!(matches!(answer, Err(WorkspaceError::PlanIsGone)));
}

#[test]
fn a_native_script_does_not_leave_out_a_blocked_step_silently() {
    let cluster = Kubernetes::with(ALL_NODES, &[]);
    let command = format!("script '{}' --native", cluster.folder.0.path().join("s.sh").display());
    let mut workspace = cluster.open();
    workspace.script("node cordon n3");
    cluster.set(FEWER_NODES, &[]);
    workspace.follow();
    let answer = workspace.run(&command, &parse(&command).unwrap(), &CancelToken::default());
    assert!(matches!(answer, Err(WorkspaceError::OnlyBlockedChanges)));
    let left_out = WriteWarning::NotInScript(vec!["node cordon n3".into()]);
    assert_eq!(workspace.script("node cordon n1").warnings_of(&command), [left_out]);
}
