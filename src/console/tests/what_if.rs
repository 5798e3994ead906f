//! Tests that hypothetical rows and figures look different from real ones.

use crate::console::tests::Console;
use crate::console::tests::news::{FollowedFile, shop};

#[test]
fn a_scaled_workload_shows_the_real_figure_and_marks_its_pods_and_nodes() {
    let mut file = FollowedFile::new(&shop());
    let console = file.console.lacks("what-if").press(":rescale shop/web 4<Enter>");
    let workload = console.line("~ shop/web");
    assert!(workload.contains('▓') && workload.contains("3/3 → 4/4"), "{workload}");
    let node = console.line("~ b ");
    assert!(node.contains('▓') && node.contains("1 → 2/8"), "{node}");
    console.lacks("~ a ").shows("+ ~ ▓ what-if");
    console.press("4").shows("+ (new)").lacks("+ w1");
    console.press("z").lacks("what-if");
}

#[test]
fn a_mark_lasts_through_an_update_and_a_real_change_gets_none() {
    let mut file = FollowedFile::new(&shop());
    file.console.press(":node cordon a<Enter>:node add extra --like b<Enter>");
    let later = shop().replace("node = [", "node = [{ name = 'real', cores = 1, memory = '1G' },");
    let console = file.change_to(&later).press("2");
    assert!(console.line("~ ⊘ a").contains("really up"));
    console.shows("+ extra").shows("real ").lacks("+ real").lacks("~ real");
}

#[test]
fn removed_things_are_named_under_their_list() {
    let mut file = FollowedFile::new(&shop());
    let console = file.console.press(":node remove b<Enter>").shows("− b removed");
    console.press(":finish shop/web<Enter>").shows("− shop/web removed");
    console.press("4").shows("− 3 pods removed");
}

#[test]
fn a_folded_heading_is_marked_for_its_members() {
    let nodes: String = (0..120)
        .map(|n| {
            format!("[[node]]\nname = 'n{n}'\ncores = 4\nmemory = '8G'\nzone = 'z{}'\n", n % 2)
        })
        .collect();
    let mut console = Console::file(&nodes).sized(160, 50);
    console.press("2vzone<Enter>:node cordon n1<Enter>").shows("~ ▹ z1").lacks("~ ▹ z0");
}

#[test]
fn saving_a_file_makes_its_changes_real() {
    let mut file = FollowedFile::new(&shop());
    let console = file.console.press(":quota add cap --count 9<Enter>:node cordon a<Enter>");
    console.shows("~ ⊘ a ").press("8").shows("+ cap");
    console.press(":save<Enter>").lacks("+ cap").press("1").shows("⊘ a ").lacks("~ ⊘ a ");
}

#[test]
fn a_made_up_sample_has_nothing_real_to_differ_from() {
    Console::sample("demo").press("2:node cordon n01<Enter>").shows("⊘ n01").lacks("what-if");
}
