//! Tests of the main keys: forms, fixes, the selection, the prompt, the clock and the mouse.

use std::time::Instant;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use crate::console::tests::Console;
use crate::file::samples::SAMPLES;

#[test]
fn a_question_never_reads_the_consoles_own_input() {
    for command in ["replay -", "grow - --like cn01", "sbatch /dev/zero"] {
        Console::sample("slurm").press(&format!(":{command}")).shows("is not a file");
    }
}

#[test]
fn a_fix_applies_as_one_undo_step() {
    let mut console = Console::sample("demo");
    console
        .press("csearch<Tab><Tab>3<Tab>12G")
        .shows("Refused")
        .press(&"<Down>".repeat(5))
        .shows("Accepted with this fix: idle reports")
        .shows("Cost: reports stops serving");
    console
        .press("<Enter>3")
        .shows("search")
        .shows("idle ✗")
        .press("z")
        .lacks("search  ")
        .lacks("unsaved");
}

#[test]
fn a_refused_form_stays_open_and_its_refusal_can_be_reopened_from_the_log() {
    let mut console = Console::sample("starter");
    console.press("cbig<Tab><Tab>9<Enter>").shows("Create domain").press("<Esc>").lacks("Verdict");
    console.press("<Left><Enter>").shows("has 3 nodes, not 9").shows("add 8 nodes like n1");
}

#[test]
fn a_form_needs_a_name_and_takes_any() {
    let mut console = Console::sample("deployr");
    console.press("c").shows("Accepted").press("<Enter>").shows("Type a name first");
    console.press("--it's; #1<Enter>").shows("--it's; #1");
    assert_eq!(
        console.app.cluster().domains.values().map(|domain| &*domain.name).collect::<Vec<_>>(),
        ["--it's; #1"]
    );
}

#[test]
fn the_selection_follows_the_thing_through_sorting_filtering_and_deleting() {
    let mut console = Console::sample("demo");
    console.press("3jj").shows("▸reviews").press("s").shows("by name").shows("▸reviews");
    console
        .press(":delete archive<Enter>")
        .shows("▸reviews")
        .press("/RE<Enter>")
        .shows("▸reviews")
        .lacks("catalog ")
        .press("<Esc>")
        .shows("catalog ");
}

#[test]
fn deleting_asks_first() {
    let mut console = Console::sample("demo");
    console.press("3xn").lacks("unsaved").press("xy").shows("✓ delete catalog");
}

#[test]
fn the_command_line_completes_and_remembers() {
    let mut console = Console::sample("demo");
    console
        .press(":resc<Tab>cat<Tab>2<Enter>")
        .shows("✓ rescale catalog 2")
        .press(":<Up>")
        .shows(":rescale catalog 2");
    console.press("<Esc>:create x --spr<Tab>z<Tab>").shows(":create x --spread zone");
}

#[test]
fn a_paste_is_text_and_runs_nothing() {
    let mut console = Console::sample("demo");
    console.app.handle(Event::Paste("xy\nq".into()));
    console
        .press(":")
        .app
        .handle(Event::Paste("idle staging # first\r\nidle reports\x1b[2J\n".into()));
    console.shows(":idle staging; idle reports\u{fffd}[2J").lacks("unsaved");
}

#[test]
fn an_unbroken_run_of_the_clock_is_one_undo_step() {
    let mut console = Console::sample("demo");
    console.press("p");
    for _ in 0..8 {
        console.app.catch_up(
            Instant::now() + 2 * crate::console::tests::PATIENT,
            crate::console::tests::PATIENT,
        );
        console.app.clock.next_tick = Some(Instant::now() + crate::console::tests::PATIENT);
    }
    console.press("p").shows("clock 08:02").press("z").shows("clock 08:00").lacks("unsaved");
}

#[test]
fn in_the_demo_time_ends_jobs_drains_queues_and_reclaims_loans() {
    let mut console = Console::sample("demo").sized(160, 70);
    console
        .press("..")
        .shows("tasks reclaimed")
        .shows("tasks ended")
        .press(":advance 3h<Enter>")
        .lacks("waiting");
}

#[test]
fn paused_and_untouched_there_is_no_timer() {
    let mut console = Console::sample("demo");
    console.press("6").screen();
    assert_eq!(console.app.next_timer(), None);
    assert!(console.press("p").app.next_timer().is_some());
}

#[test]
fn more_demand_makes_siblings_give_way_before_cousins() {
    let mut console = Console::sample("panda");
    console.press(":demand Production/MC 0<Enter>5jj").shows("▸  ├ MC").press("+++++").screen();
    let cluster = console.app.cluster();
    assert_eq!(
        cluster.shares().take(4).map(|row| row.allotment.allocated()).collect::<Vec<_>>(),
        [75_000, 75_000, 15_000, 60_000]
    );
}

#[test]
fn a_click_picks_a_tab_and_a_row() {
    let mut console = Console::sample("demo");
    for (column, row) in [(18, 1), (4, 6)] {
        console.screen();
        console.app.handle(Event::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }));
    }
    console.shows("▸n03").shows("What n03 holds");
}

#[test]
fn no_run_of_keys_panics() {
    const KEYS: &str = "1 2 3 4 5 6 8 v F j j k G g <Tab> <Enter> <Enter> <Esc> <Esc> <Down> <Space> c r + - i w e E x y f o D b z Z . s / ? a 3 <Backspace> <PgDn> <Right>";
    let keys: Vec<_> = KEYS.split(' ').collect();
    crate::properties::for_all(
        12,
        (
            proptest::sample::select(SAMPLES.iter().map(|sample| sample.name).collect::<Vec<_>>()),
            proptest::collection::vec(proptest::sample::select(keys), 80),
        ),
        |(sample, keys)| {
            Console::sample(sample).sized(130, 44).press(&keys.concat()).shows("allot");
        },
    );
}

#[test]
fn a_failure_is_explained_with_the_clusters_note() {
    let mut console = Console::file(
        "cluster.note = 'load unknown'\n[[node]]\nname = 'n'\ncores = 8\nmemory = '8G'",
    );
    console.press("6<Tab><Tab><Enter>").shows("note on test: load unknown");
}

#[test]
fn the_clusters_note_is_shown_on_opening_and_not_under_verdicts() {
    let mut console = Console::file(
        "cluster.note = 'load unknown'\n[[node]]\nname = 'n'\ncores = 8\nmemory = '8G'",
    );
    console
        .shows("Note: load unknown")
        .press(":create d")
        .shows("✓ Accepted")
        .lacks("load unknown");
}

#[test]
fn an_unsure_verdict_says_probably_and_why() {
    let nodes = "[[node]]\nname = 'n[1-3]'\ncores = 8\nmemory = '8G'\n";
    let mut console = Console::file(&format!(
        "{nodes}[[job]]\nname = 'j'\nnodes = {{ n1 = 1 }}\nunmodelled = ['volume']"
    ));
    console
        .press(":node drain n2")
        .shows("✓ Accepted")
        .press("<Esc>:node drain n1")
        .shows("≈ Probably accepted");
    console
        .shows("unsure of j: a persistent volume")
        .press("<Esc>6")
        .shows("≈ probably survives")
        .shows("✓ survives");
}

#[test]
fn a_job_is_rescaled_and_edited_though_a_domain_has_its_name() {
    let work = "[[domain]]\nname = 'w'\n[[job]]\nname = 'w'\ncores = 1";
    let mut console =
        Console::file(&format!("[[node]]\nname = 'n'\ncores = 16\nmemory = '8G'\n{work}"));
    console.press("4+").shows("✓ rescale w 2 --job").press("r5<Enter>").shows("5/5");
    console.press("E<Down>2<Enter>").shows("✓ configure w --cores 2").shows("2c");
}

#[test]
fn dead_slots_are_pointed_out_and_one_key_leaves_them_out() {
    let mut console = Console::file(
        "node = [{ name = 'n', cores = 16, memory = '64G' }]\ndomain = [{ name = 'd', threads = 6.5 }]\nconsumer = [{ name = 'a' }]
        group = [{ name = 'default', pool = 'slots' }]",
    );
    console
        .press("5")
        .shows("7 slots have no free core")
        .shows("▸  a")
        .press("<Enter>")
        .shows("--pool usable");
    console
        .press("<Esc>k<Enter>")
        .shows("Shares: share, 9 slots")
        .press("<Enter>")
        .lacks("no free core");
    assert_eq!(console.app.cluster().groups["default"].pool(), 9);
}

#[test]
fn on_slurm_the_overview_offers_sbatch_and_speaks_of_partitions() {
    let mut console = Console::sample("slurm").sized(160, 50);
    console.shows("is not in gpu");
    console.press("c--uid dust -c 2 -t 10").shows("It runs now");
}

#[test]
fn the_sort_key_goes_through_the_orders_of_the_listing_and_back_to_the_default() {
    let mut console = Console::sample("demo");
    console.press("2");
    for order in ["name", "memory", "threads", "leaders"] {
        console.press("s").shows(&format!("Nodes by {order}"));
    }
    console.press("s").lacks("Nodes by");
}

#[test]
fn the_filter_searches_a_column_that_is_out_of_sight() {
    let mut console = Console::file(
        "node = [{ name = 'near', cores = 8, memory = '8G', tags = ['ssd'] }, { name = 'far', cores = 8, memory = '8G' }]",
    );
    console.press("2").shows("far").press("/ssd").shows("near").lacks("far");
}
