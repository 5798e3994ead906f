//! Tests of building a cluster from nothing, and of leaving one cluster for another.

use crate::console::tests::Console;

#[test]
fn three_zones_are_modelled_from_nothing_and_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    let mut console = Console::sample("demo");
    console
        .press(&format!(":new {}<Enter>", path.display()))
        .shows("This cluster is empty")
        .shows("mine");
    console.press("ca[1-4]<Tab>16<Tab>64G<Tab>a<Enter>").lacks("This cluster is empty");
    console
        .press("2cb[1-4]<Tab><Tab><Tab>b<Enter>cc[1-4]<Tab><Tab><Tab>c<Enter><Ctrl-S>")
        .shows("wrote");
    console.press(&format!(":new {}<Enter>", path.display())).shows("exists; open it");
    console
        .press(&format!("<Esc>:open demo<Enter>:open {}<Enter>2vzone<Enter>", path.display()))
        .shows("Nodes by zone");
    let zones: Vec<_> = console
        .app
        .cluster()
        .nodes
        .values()
        .map(|node| node.spec.zone.as_deref().unwrap())
        .collect();
    assert_eq!(zones.concat(), "aaaabbbbcccc");
}

#[test]
fn the_picker_opens_a_sample_or_a_tour() {
    let mut console = Console::sample("starter");
    console.press("Osample panda<Enter>").shows("panda").lacks("Tour:");
    console.press(":tour<Enter>orion<Enter>").shows("Tour: orion");
}

#[test]
fn unsaved_changes_are_kept_for_the_way_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut console = Console::sample("demo");
    console.app.journals = Some(folder.path().into());
    console
        .press(":open starter<Enter>:create late<Enter>:open starter<Enter>")
        .shows("run `:open starter`")
        .lacks("late");
    console.press("1").shows("Unsaved changes from").press(":recover<Enter>").shows("late");
}

#[test]
fn a_file_that_cannot_be_read_leaves_the_open_cluster_as_it_is() {
    let mut console = Console::sample("starter");
    console.press(":create late<Enter>:open nowhere.toml<Enter>").shows("cannot read nowhere.toml");
    console.press("<Esc>").shows("late");
}

#[test]
fn diff_completes_the_name_of_an_older_file_and_shows_what_changed_since() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("march")).unwrap();
    let folder = folder.path().display();
    let mut console = Console::sample("starter");
    console.press(&format!(":save {folder}/march/older.toml<Enter>:create newer<Enter>"));
    console.press(&format!(":diff {folder}/m<Tab>o<Tab><Enter>")).shows("1 domain came: newer");
}
