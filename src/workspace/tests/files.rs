//! `refresh` and `recover` for a cluster that has a file.

use std::fs;

use tempfile::TempDir;

use crate::engine::CancelToken;
use crate::workspace::tests::sources::Folder;
use crate::workspace::{Origin, Workspace};

const NODES: &str = "[[node]]\nname = 'n[1-3]'\ncores = 64\nmemory = '64G'\n";

#[test]
fn an_undo_past_a_save_keeps_what_the_file_has_gained() {
    let folder = Folder::with(NODES);
    let mut workspace = folder.open();
    workspace.script("create saved; save; create unsaved");
    folder.edit_from_outside("create outside");
    assert_eq!(workspace.script("refresh").domains(), ["saved", "outside", "unsaved"]);
    assert_eq!(workspace.script("undo").domains(), ["saved", "outside"]);
    assert!(!workspace.is_unsaved());
    assert_eq!(workspace.script("undo").domains(), ["outside"]);
    assert_eq!(workspace.script("refresh; redo; redo").domains(), ["saved", "outside", "unsaved"]);
}

#[test]
fn a_step_on_an_object_that_was_saved_is_made_again() {
    let folder = Folder::with(NODES);
    let mut workspace = folder.open();
    workspace.script("create web; save; delete web; refresh; refresh");
    assert!(workspace.blocked().is_empty() && workspace.domains().is_empty());
}

#[test]
fn a_blocked_step_outlasts_a_save() {
    let folder = Folder::with(NODES);
    let mut workspace = folder.open();
    workspace.script("node add big --like n3");
    folder.edit_from_outside("node remove n3");
    assert_eq!(workspace.script("refresh; save").blocked(), ["node add big --like n3"]);
    folder.edit_from_outside("node add n3 --like n1");
    assert!(workspace.script("refresh").cluster().nodes.id("big").is_some());
    assert!(workspace.is_unsaved());
}

#[test]
fn a_step_that_would_hit_another_object_is_stored_only_as_a_comment() {
    let folder = Folder::with(NODES);
    let mut workspace = folder.open();
    workspace.script("scenario b; create web; delete web");
    folder.edit_from_outside("create web");
    workspace.script("refresh; save; refresh; save");
    assert_eq!(workspace.domains(), ["web"]);
    let saved = fs::read_to_string(folder.file()).unwrap();
    assert_eq!(saved.matches("# no longer works: delete web").count(), 1, "{saved}");
    assert_eq!(folder.open().script("scenario b").domains(), ["web"]);
}

#[test]
fn the_journal_follows_undo_and_scenarios_across_a_refresh() {
    let folder = Folder::with(NODES);
    folder.open().script(
        "create a; create undone; scenario b; create b; refresh; scenario main; undo; create c",
    );
    let mut workspace = folder.open();
    workspace.script("recover");
    assert_eq!(workspace.state().script(), ["create a", "create c"]);
    assert_eq!(workspace.script("scenario b").domains(), ["a", "undone", "b"]);
}

#[test]
fn releasing_pending_pods_works_in_a_stored_scenario_and_an_old_journal() {
    let folder = Folder::with(&format!(
        "{NODES}[[job]]\nname = 'web'\nhold = true\n[[scenario]]\nname = 'b'\ncommands = 'release web~pending'\n"
    ));
    let running = |workspace: &Workspace| workspace.cluster().jobs.named("web").unwrap().running;
    assert_eq!(running(folder.open().script("scenario b")), 1);

    let header =
        serde_json::json!({ "format": 1, "cluster": folder.file().canonicalize().unwrap() });
    let journals = folder.0.path().join("journals");
    fs::create_dir_all(&journals).unwrap();
    fs::write(
        journals.join("old.journal"),
        format!("{header}\n{{\"do\":[\"release web~pending\"]}}\n"),
    )
    .unwrap();
    let mut workspace = folder.open();
    assert_eq!(running(&workspace), 0);
    assert_eq!(running(workspace.script("recover")), 1);
}

#[test]
fn a_journal_of_format_2_is_recovered() {
    let journals = TempDir::new().unwrap();
    let journal = include_str!("../../../tests/fixtures/journal-format-2/starter.journal");
    fs::write(journals.path().join("old.journal"), journal).unwrap();
    let mut workspace =
        Workspace::open(Origin::Sample("starter"), &CancelToken::default()).unwrap();
    workspace.journal_in(journals.path().into());
    assert_eq!(workspace.script("recover").domains(), ["kept"]);
    assert_eq!(workspace.script("scenario other").domains(), ["elsewhere"]);
}
