//! Tests of the Findings pane and its fixes, and of how the header and the status line report
//! findings.

use crate::console::tests::Console;

#[test]
fn the_worst_finding_is_in_the_header_of_every_tab() {
    let mut console = Console::sample("demo");
    for tab in ["1", "3", "5"] {
        assert!(
            console
                .press(tab)
                .screen()
                .lines()
                .next()
                .unwrap()
                .contains("✗ Losing n04 stops reports")
        );
    }
}

#[test]
fn enter_explains_a_finding_and_previews_a_fix_which_is_one_undo_step() {
    let mut console = Console::sample("demo");
    console
        .press("<Enter>")
        .shows("Outage, with no replica left: reports")
        .shows("▸ uncordon n05")
        .shows("; then ")
        .lacks("unsaved");
    console
        .press("<Enter>")
        .shows("unsaved")
        .lacks("Losing n04 stops")
        .press("z")
        .shows("Losing n04 stops reports")
        .lacks("unsaved");
}

#[test]
fn the_status_line_has_no_tick_while_a_failure_would_hurt() {
    let mut console = Console::file(
        "node = [{ name = 'n', cores = 8, memory = '8G' }]\ndomain = [{ name = 'd' }]",
    );
    console.shows("✗ 1 of 1 failure would hurt").lacks("✓");
    console
        .press(":node add m --like n<Enter>j")
        .shows("✓ It survives each of 2 failures")
        .shows("Nothing is wrong");
}

#[test]
fn many_findings_of_a_kind_are_folded() {
    let mut console = Console::file(
        "node = [{ name = 'n[01-20]', cores = 8, memory = '8G', state = 'cordoned' }]",
    )
    .sized(160, 50);
    console
        .shows("Cordoned: 15 more")
        .lacks("n06 is cordoned")
        .press("G ")
        .shows("n06 is cordoned");
}

#[test]
fn the_plan_tab_loses_zones_too() {
    Console::sample("demo")
        .press("6<Tab><Tab>")
        .shows("▸zone west")
        .press("f")
        .shows("✓ node fail n[03-05]");
}

#[test]
fn a_list_that_is_cut_says_which_rows_show() {
    let mut console = Console::file("node = [{ name = 'n[01-30]', cores = 8, memory = '8G' }]");
    console.press("2").shows("Nodes 1–10 of 30").press("G").shows("Nodes 21–30 of 30");
}

#[test]
fn replicas_that_share_one_zone_of_several_are_found_and_spread() {
    let mut console = Console::file("");
    console
        .press(":node add a[1-3] --cores 16 --memory 64G --zone a<Enter>:create web --replicas 3<Enter>")
        .lacks("all in zone");
    console.press(":node add b[1-2] --like a1 --zone b; node add c1 --like a1 --zone c<Enter>1");
    console.app.focus.clear();
    console.shows("web is all in zone a").press("<Enter><Enter>").lacks("all in zone");
    let cluster = console.app.cluster();
    let hosts = &cluster.domains.named("web").unwrap().hosts;
    let mut zones: Vec<_> =
        hosts.iter().map(|&host| cluster.nodes[host].spec.zone.as_deref().unwrap()).collect();
    zones.sort_unstable();
    assert_eq!(zones, ["a", "b", "c"]);
}

const WORKLOAD: &str = "cluster.source = 'kubernetes'
node = [{ name = 'n[1-2]', cores = 4, memory = '8G' }]
[[job]]
name = 'shop/web'
controller = 'deployment'
service = true
cores = 1
count = 2
pods = { a = 'n1', b = 'n2' }
";

#[test]
fn a_workload_with_no_ready_pod_is_a_finding_and_does_not_look_whole() {
    let mut console = Console::file(&format!("{WORKLOAD}unready = ['a', 'b']"));
    console
        .shows("shop/web has no ready pod")
        .press("3")
        .shows("0/2")
        .shows("2 not ready")
        .lacks("2/2");
}

#[test]
fn an_autoscaler_shows_its_range_and_more_nodes_cure_its_finding() {
    let autoscaler = "[[autoscaler]]\nname = 'shop/web'\nmin = 2\nmax = 10";
    let mut console = Console::file(&format!("{WORKLOAD}{autoscaler}"));
    console.press("3").shows("2-10").press("1").shows("shop/web could not autoscale to 10 pods");
    console.press("<Enter>").shows("it would stop at 8").shows("node add");
    console.press("<Enter>").lacks("could not autoscale");
}
