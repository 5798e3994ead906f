//! Tests that bars show how full a node is, and which work holds it.

use ratatui::style::Color;

use crate::console::basics::config::{Appearance, Config};
use crate::console::tests::Console;

const CLUSTER: &str = "
node = [{ name = 'full', cores = 16, slots = 8, memory = '10G', zone = 'a' }, { name = 'calm', cores = 16, slots = 8, memory = '10G', zone = 'b' }]
domain = [
  { name = 'small', memory = '1G', nodes = ['full'] },
  { name = 'large', memory = '8.5G', nodes = ['full'] },
  { name = 'other', memory = '3G', nodes = ['calm'] },
]
job = [{ name = 'batch', count = 3, memory = '100M', where = 'node=calm' }]
";

#[test]
fn only_a_nearly_full_node_has_the_mark() {
    let mut console = Console::file(CLUSTER);
    assert!(console.press("2").line("9.5/10").contains("▲9.5/10"));
    assert!(!console.line(" calm ").contains('▲'));
}

#[test]
fn the_selected_domain_is_highlighted_where_it_is_and_nowhere_else() {
    let mut console = Console::file(CLUSTER).sized(160, 50);
    console.press("3j").shows("█ large");
    assert!(console.line("9.5/10").contains("███"));
    assert!(!console.line("3.3/10").contains('█'));
}

#[test]
fn a_node_lists_its_largest_holder_first() {
    let screen = Console::file(CLUSTER).press(":why full<Enter>").screen();
    assert!(screen.rfind("large").unwrap() < screen.rfind("small").unwrap(), "{screen}");
}

#[test]
fn each_slot_is_a_cell() {
    let line = Console::file(CLUSTER).sized(160, 50).press("4<Tab>").line("3/8");
    assert!(line.contains("■ ■ ■ · · · · · "), "{line}");
}

#[test]
fn a_theme_without_the_specific_roles_takes_them_from_its_own_colours() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("themes")).unwrap();
    std::fs::write(
        folder.path().join("themes/mine.toml"),
        "[roles]\nbad = 'blue'\nwarning = 'green'\nhigh = 'cyan'",
    )
    .unwrap();
    let config = Config::load(
        Some(folder.path()),
        &Appearance { theme: Some("mine".into()), ..Appearance::default() },
    )
    .unwrap();
    let theme = &config.themes[0];
    assert_eq!(
        [theme.full.fg, theme.high.fg, theme.lit.fg],
        [Color::Blue, Color::Cyan, Color::Indexed(170)].map(Some)
    );
}

#[test]
fn a_node_shows_the_sum_that_leaves_what_is_free() {
    Console::file(CLUSTER)
        .press("2")
        .shows("What full holds")
        .shows("10 GiB − 9.5 GiB replicas = 512 MiB free");
}

#[test]
fn nodes_group_under_totals_which_fold_and_take_keys() {
    let mut console = Console::file(
        "node = [{ name = 'a[1-2]', cores = 8, memory = '8G', labels = { rack = 'r1' } }, { name = 'b', cores = 8, memory = '4G' }]",
    );
    console.press("2vrack<Enter>").shows("Nodes by rack").shows("▾ no rack: 1 up");
    assert!(console.line("▾ r1: 2 up").contains("0/16 GiB"));
    console
        .press("g ")
        .shows("▹ r1")
        .lacks("│   a2 ")
        .press("f")
        .shows("r1: 0/2 up")
        .press("z")
        .shows("r1: 2 up");
    console.press("vnothing<Enter>").lacks("by rack");
}
