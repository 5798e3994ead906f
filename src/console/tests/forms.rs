//! Typing in forms, and the words that they answer in.

use super::Console;

#[test]
fn typing_replaces_a_value_that_was_filled_in_but_not_one_that_was_edited() {
    let mut console = Console::sample("demo");
    console
        .press("4cj<Tab><Tab><Tab>")
        .shows("--consumer Production/MC")
        .press("Analysis")
        .shows("--consumer Analysis ");
    console.press("<Esc>cj<Tab><Tab><Tab><Backspace><Backspace>Group").shows("--consumer Production/Group");
    console.press("<Esc>2cx<Tab>").app.paste("g01");
    console.shows("--like g01");
}

#[test]
fn an_error_names_the_field() {
    let mut console = Console::sample("demo").sized(120, 30);
    console.press("2cx<Tab><Backspace><Backspace><Backspace>").shows("a new node needs cores and memory, or like");
    console.press("<Tab>4<Tab>lots").shows("│ memory: `lots`");
}
