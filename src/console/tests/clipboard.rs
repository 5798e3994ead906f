//! Tests of copying the text in view, to the clipboard or to a file.

use crate::console::tests::Console;

fn copied(console: &mut Console, keys: &str) -> String {
    console.press(keys).app.clipboard.outgoing.take().unwrap()
}

#[test]
fn a_refusal_is_copied_whole_with_its_command_and_fixes() {
    let mut console = Console::sample("demo");
    let text = copied(&mut console, "cmy<Tab><Tab>3<Tab>12G<Ctrl-Y>");
    insta::assert_snapshot!(text);
    console.shows("Create domain").shows("to the clipboard");
    assert_eq!(copied(&mut console, "<Down><Ctrl-Y>"), text);
}

#[test]
fn a_table_is_copied_with_the_rows_and_columns_that_are_out_of_sight() {
    let mut console = Console::sample("demo").sized(60, 10);
    let before = console.press("2G").screen();
    insta::assert_snapshot!(copied(&mut console, "y"));
    assert_eq!(console.press("G").screen(), before);
    let long = copied(
        &mut Console::file("node = [{ name = 'n[1-700]', cores = 1, memory = '1G' }]"),
        "2y",
    );
    assert!(
        long.contains("\nn500 ") && long.ends_with("and 200 more, which `show` lists\n"),
        "{long}"
    );
}

#[test]
fn y_is_still_yes_to_a_question() {
    let mut console = Console::sample("demo");
    console.press("3xy").shows("✓ delete catalog");
    assert_eq!(console.app.clipboard.outgoing, None);
}

#[test]
fn write_saves_what_was_just_closed_and_asks_before_it_replaces_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("copied.txt");
    let mut console = Console::sample("demo");
    let write = format!(":write {}<Enter>", path.display());
    let saved = || std::fs::read_to_string(&path).unwrap();
    let refusal = copied(&mut console, "cbig<Tab><Tab>9<Ctrl-Y>");
    console.press("<Esc>").press(&write).shows("wrote");
    assert_eq!(saved(), refusal);
    let explanation = copied(&mut console, "3<Enter>y");
    console.press(&write).shows("Replace this file?");
    assert_eq!(saved(), refusal);
    console.press("y").shows("wrote");
    assert_eq!(saved(), explanation);
    console.press(&write).press("y").shows("wrote");
    assert_eq!(saved(), copied(&mut console, "y"));
}
