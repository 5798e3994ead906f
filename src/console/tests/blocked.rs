//! Tests of how the console shows a change that the real cluster has blocked.

use crate::console::tests::following::{Followed, node};

#[test]
fn a_blocked_change_is_logged_once_and_can_be_listed_and_forgotten() {
    let (fewer, all) = ([node("n1")], [node("n1"), node("n2")]);
    let mut followed = Followed::new(&all);
    let times_logged = |followed: &Followed, text: &str| {
        let log = &followed.console.app.model.workspace.log;
        log.iter().filter(|entry| entry.text.starts_with(text)).count()
    };
    followed.console.press(":node cordon n2<Enter>");
    followed
        .change(&fewer)
        .shows("`node cordon n2` no longer works: There is no node `n2` at present.");
    followed.change(&fewer).press(":show blocked<Enter>").shows("1. node cordon n2").press("<Esc>");
    assert_eq!(times_logged(&followed, "`node cordon n2` no longer works"), 1);
    followed.change(&all).shows("`node cordon n2` works again");

    followed.change(&fewer).press(":forget<Enter>").shows("forget: node cordon n2");
    followed.change(&all);
    assert_eq!(times_logged(&followed, "`node cordon n2` works again"), 1);
}
