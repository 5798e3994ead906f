//! Tests of the Plan tab: its questions, stepping through a plan, and scenarios.

use crate::console::tests::Console;

#[test]
fn a_plan_is_stepped_through_on_the_bars_and_applied_as_one_undo_step() {
    let mut console = Console::sample("growing");
    console.press(":node add x[1-2] --like large --zones a,b<Enter>6<Down><Down><Enter>");
    console
        .shows("nodes can go")
        .shows("against moves")
        .press("<Enter>")
        .shows("Step 0 of")
        .shows(" 0/128G");
    console
        .press("<Down>")
        .shows("Step 1 of")
        .shows("▸ ")
        .press("<Esc>")
        .shows("max moves")
        .press("<Enter>G<Enter>");
    assert!(console.shows("✓ consolidate").app.cluster().nodes.len() < 10);
    assert_eq!(console.press("z").shows("✓ undo").app.cluster().nodes.len(), 10);
}

#[test]
fn the_answer_follows_the_form_and_the_tab_keeps_its_growth() {
    let mut console = Console::sample("growing");
    console
        .press("6")
        .shows("2027-03-01")
        .press("<Enter>10%")
        .shows("At 10% every 30d from")
        .shows("Safety: no node's");
    console.press("<Esc>").shows("with moves, 2027-01-30").press("<Enter>x").shows("growth: ");
    assert!(!console.app.model.workspace.is_unsaved());
}

#[test]
fn the_tab_and_the_form_follow_the_measured_trend_until_a_rate_is_typed() {
    let mut console = Console::sample("oversized");
    console.press("6").shows("% measured)").press("<Enter>").shows("Measured ").lacks("assum");
    console.press("10%").shows("At 10% every 30d").press("<Esc>").shows("(10% assumed)");
}

#[test]
fn scenarios_are_started_compared_switched_and_dropped() {
    let mut console = Console::sample("growing");
    console
        .press("6cbig<Enter>")
        .shows("growing ▸ big")
        .press(":node add l[1-2] --like large --zones a,c<Enter>");
    console
        .shows("Choose big")
        .press("<Tab><Enter>")
        .shows("growing ▸ main")
        .press("<Down>x")
        .shows("Undo brings it back");
    console.press("<Enter>").shows("dropped big").lacks("growing ▸");
}

#[test]
fn plans_are_drawn_at_any_size() {
    let mut console = Console::sample("growing");
    for keys in [":roll<Enter><Down>", "<Esc>:forecast<Enter>G", "<Esc>6<Enter>"] {
        console.press(keys);
        for size in [(1, 1), (9, 7), (20, 12), (45, 9), (100, 13), (300, 90)] {
            console.size = size;
            assert_eq!(console.screen().lines().count(), usize::from(size.1));
        }
    }
}

#[test]
fn the_plan_tab_shows_a_logs_own_waits_and_why_the_replay_differs() {
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, "1 0 7200 60 1 -1 -1 1 60\n").unwrap();
    let mut console = Console::sample("starter");
    console.size = (160, 50);
    console.press(&format!(":replay {}<Enter><Esc>6G", log.path().display()));
    console.shows("recorded, 2h").shows("The log recorded 2h").shows("only 0% of the processors");
}
