//! Making the steps of every scenario again on a new snapshot.

use crate::engine::CancelToken;
use crate::workspace::Workspace;
use crate::workspace::tests::{as_text, cluster};

const NODES: &str = "node = [{ name = 'n[1-3]', cores = 64, memory = '64G' }]\n";
const FEWER_NODES: &str = "node = [{ name = 'n[1-2]', cores = 64, memory = '64G' }]\n";

fn with(entries: &str) -> String {
    format!("{NODES}{entries}")
}

#[test]
fn undo_and_redo_lead_to_states_on_the_new_base() {
    let mut workspace = Workspace::on(NODES);
    workspace.script("create a; create b; create c; undo");
    workspace.update(&with("domain = [{ name = 'new' }]"));
    assert_eq!(workspace.domains(), ["new", "a", "b"]);
    assert_eq!(workspace.script("redo").domains(), ["new", "a", "b", "c"]);
    assert_eq!(workspace.script("undo; undo; undo").domains(), ["new"]);
    assert!(!workspace.is_unsaved());
    assert_eq!(workspace.try_script("undo").reason(), Some("nothing_to_undo"));
}

#[test]
fn a_reset_and_a_dropped_scenario_can_still_be_undone() {
    let mut workspace = Workspace::on(NODES);
    workspace.script("create a; scenario b; create b; scenario main; reset; scenario b --drop");
    workspace.update(&with("domain = [{ name = 'new' }]"));
    assert_eq!(workspace.script("undo; undo").domains(), ["new", "a"]);
    assert_eq!(workspace.script("scenario b").domains(), ["new", "a", "b"]);
}

#[test]
fn a_step_that_stops_working_is_kept_and_comes_back() {
    let mut workspace = Workspace::on(NODES);
    workspace.script("node cordon n3; create a");
    let before = as_text(workspace.cluster());

    workspace.update(FEWER_NODES);
    assert_eq!(workspace.state().script(), ["# no longer works: node cordon n3", "create a"]);
    assert_eq!(workspace.scenarios()[0].refused_commands, ["node cordon n3"]);
    assert_eq!(workspace.domains(), ["a"]);

    workspace.update(NODES);
    assert_eq!(as_text(workspace.cluster()), before);
    assert_eq!(workspace.state().script(), ["node cordon n3", "create a"]);
}

#[test]
fn a_step_is_not_made_on_another_object() {
    let web = "domain = [{ name = 'web' }]";
    for (old, steps, new, blocked) in [
        (web, "delete web", "job = [{ name = 'web' }]", &["delete web"][..]),
        (web, "delete 'w*'", "domain = [{ name = 'web' }, { name = 'wiki' }]", &["delete 'w*'"]),
        ("", "create web; delete web", web, &["create web", "delete web"]),
    ] {
        let mut workspace = Workspace::on(&with(old));
        workspace.script(steps).update(&with(new));
        assert_eq!(workspace.blocked(), blocked);
        assert_eq!(as_text(workspace.cluster()), as_text(&cluster(&with(new))));
        workspace.update(&with(old));
        assert!(workspace.blocked().is_empty() && workspace.domains().is_empty(), "{steps}");
    }
}

#[test]
fn a_step_on_an_object_of_the_base_does_not_pass_to_one_that_comes_back() {
    let mut workspace = Workspace::on(NODES);
    workspace.script("create web").update(&with("domain = [{ name = 'web' }]"));
    workspace.script("delete web").update(NODES);
    assert_eq!(workspace.blocked(), ["delete web"]);
    assert_eq!(workspace.domains(), ["web"]);
}

#[test]
fn a_glob_still_works_on_those_of_its_objects_that_are_left() {
    let mut workspace = Workspace::on(NODES);
    workspace.script("node cordon 'n*'").update(FEWER_NODES);
    assert!(workspace.blocked().is_empty());
    workspace.update(NODES);
    assert!(workspace.blocked().is_empty());
}

#[test]
fn the_revision_changes_with_the_base() {
    let mut workspace = Workspace::on(NODES);
    let revision = workspace.revision();
    workspace.update(FEWER_NODES);
    assert_ne!(workspace.revision(), revision);
}

#[test]
fn a_cancelled_rebase_changes_nothing() {
    let mut workspace = Workspace::on(NODES);
    let revision = workspace.script("create a").revision();
    let cancel = CancelToken::default();
    cancel.cancel();
    let source = workspace.source.clone();
    assert!(workspace.rebased_on_snapshot(source, cluster(FEWER_NODES), &cancel).is_err());
    assert_eq!(workspace.revision(), revision);
    assert_eq!(workspace.base.cluster.nodes.len(), 3);
}
