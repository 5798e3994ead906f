//! Tests that no work is lost on quitting: waiting commands are journalled or reported.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::console::app::closing::close_workspace;
use crate::console::app::requests::Queued;
use crate::console::tests::{Console, PATIENT};
use crate::language::parse;

fn journalled(folder: &Path) -> Console {
    let mut console = Console::sample("starter");
    console.app.model.workspace.journal_in(folder.into());
    console
}

/// Queues `lines` without running them, as if they were waiting behind a slow request.
fn queue(console: &mut Console, lines: &[&str]) {
    let queued = |text: &&str| Queued::Request {
        text: (*text).into(),
        request: parse(text).unwrap(),
        form: None,
    };
    console.app.queue.extend(lines.iter().map(queued));
}

#[test]
fn waiting_changes_are_journalled_and_the_rest_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut console = journalled(folder.path());
    queue(&mut console, &["idle search", "rebalance", "survive", "create late"]);
    let (workspace, left) = console.app.finish(Duration::ZERO);
    assert_eq!(
        close_workspace(&workspace, left, "allot"),
        [
            "Dropped, since it had not been carried out: rebalance",
            "Unsaved changes are kept: run `allot starter` and type :recover"
        ]
    );
    drop(workspace);
    journalled(folder.path()).press(":recover<Enter>").shows("2 changes made again").shows("late");
}

#[test]
fn a_save_that_needs_a_yes_is_named_too() {
    let folder = tempfile::tempdir().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "mine").unwrap();
    let mut console = journalled(folder.path());
    let save = format!("save {}", file.path().display());
    queue(&mut console, &[&save]);
    let (workspace, left) = console.app.finish(Duration::ZERO);
    assert_eq!(
        close_workspace(&workspace, left, "allot"),
        [format!("Dropped, since it had not been carried out: {save}")]
    );
}

#[test]
fn cancelling_names_what_was_waiting() {
    let mut console = Console::sample("starter");
    queue(&mut console, &["idle search"]);
    console.app.cancel_requests();
    console.shows("were not run").shows("idle search").lacks("unsaved");
}

#[test]
fn a_change_is_synced_once_and_then_no_timer_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let mut console = journalled(folder.path());
    console
        .app
        .model
        .workspace
        .run("", &parse("idle search").unwrap(), &Default::default())
        .unwrap();
    assert!(console.app.next_timer().is_some());
    console.app.catch_up(Instant::now() + PATIENT, PATIENT);
    assert_eq!(console.app.next_timer(), None);
}
