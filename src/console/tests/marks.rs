//! Tests of keys that act on several marked rows at once.

use crate::console::tests::Console;

#[test]
fn an_action_on_marked_rows_is_one_step() {
    let mut console = Console::sample("demo").sized(120, 30);
    console
        .press("2 j ")
        .shows("◆ 2 marked")
        .press("o")
        .shows("⊘ n01")
        .shows("⊘ n03")
        .lacks("⊘ n02");
    console.press("z").lacks("⊘ n01").lacks("⊘ n03");
    console.press("<Esc>").lacks("marked").press("o").shows("⊘ n04").lacks("⊘ n01");
}

#[test]
fn the_first_marked_row_decides_which_way_a_key_goes() {
    let mut console = Console::sample("demo").sized(120, 30);
    console.press("2jjj  o").shows("⊘ n04").shows("⊘ n05");
}

#[test]
fn deleting_asks_once_and_takes_the_marks_with_it() {
    let mut console = Console::sample("demo");
    console.press("3  x").shows("delete the 2 that are marked?").press("<Enter>").lacks("marked");
    assert!(
        ["catalog", "orders"].iter().all(|name| console.app.cluster().domains.id(name).is_none())
    );
}

#[test]
fn a_form_changes_all_that_are_marked_even_those_that_a_filter_hides() {
    let mut console = Console::sample("demo");
    console.press("3 /reviews<Enter> r").shows("Rescale the 2 marked").press("1<Enter>");
    let replicas = ["catalog", "orders", "reviews"].map(|name| {
        let domains = &console.app.cluster().domains;
        domains[domains.id(name).unwrap()].spec.replicas
    });
    assert_eq!(replicas, [1, 3, 1]);
}
