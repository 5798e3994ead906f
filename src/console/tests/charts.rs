//! Tests of the chart of allocated slots over time.

use crate::console::tests::Console;

const CLUSTER: &str = "
node = [{ name = 'n', cores = 16, memory = '64G' }]
consumer = [{ name = 'a' }, { name = 'b' }]
";

#[test]
fn before_the_clock_has_run_the_chart_is_a_projection_or_is_left_out() {
    let mut console = Console::file(CLUSTER).sized(160, 50);
    console.press("5").lacks("Allocated, of").shows("╭ Jobs");
    console
        .press(":submit j --consumer a --count 16 --duration 3h<Enter>")
        .shows("projection of the next 3h30m")
        .shows("┴02:00");
    console.shows("01 00:00");
    console.press(":advance 2h<Enter>").shows("the last 2h").lacks("projection").shows("┴01:00");
}

#[test]
fn layers_are_as_high_as_their_part_of_the_pool_and_the_plan_is_changed() {
    let mut console = Console::file(CLUSTER).sized(100, 30);
    console
        .press("5:demand a 4; advance 1h; demand b 99; advance 1h<Enter>")
        .shows("╌ planned for a");
    let screen = console.screen();
    let rows: Vec<Vec<char>> = screen
        .lines()
        .skip_while(|line| !line.contains("16┤"))
        .take_while(|line| !line.contains("0└"))
        .map(|line| line.chars().collect())
        .collect();
    let filled = |x: usize| rows.iter().filter(|row| ('▄'..='█').contains(&row[x])).count();
    assert!((4 * filled(20)).abs_diff(rows.len()) <= 2, "{screen}");
    assert!(rows.iter().all(|row| row[80] != ' '), "{screen}");
    assert_eq!(rows.iter().position(|row| row[20] == '╌'), Some(rows.len() / 2), "{screen}");
}
