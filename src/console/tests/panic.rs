//! Tests that a panic restores the terminal. No input makes the console panic, so the test runs
//! itself in a pseudo-terminal and panics there on purpose.

use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::console::runtime::screen::{Screen, restore_terminal_on_panic};

const INSIDE: &str = "ALLOT_TEST_PANIC";

#[test]
fn a_panic_on_any_thread_restores_the_terminal_before_it_is_reported() {
    if std::env::var_os(INSIDE).is_some() {
        restore_terminal_on_panic();
        let _screen = Screen::take(true).unwrap();
        let _ = std::thread::spawn(|| panic!("on purpose")).join();
    }
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_on_any_thread"]);
    command.env(INSIDE, "1");
    let mut child = pair.slave.spawn_command(command).unwrap();
    drop(pair.slave);
    let mut output = Vec::new();
    let _ = pair.master.try_clone_reader().unwrap().read_to_end(&mut output);
    let output = String::from_utf8_lossy(&output);
    assert_eq!(child.wait().unwrap().exit_code(), 101);
    assert!(
        output.split_once("\x1b[?1049l").is_some_and(|(_, after)| after.contains("on purpose")),
        "{output}"
    );
    assert!(format!("{:?}", pair.master.get_termios().unwrap().local_flags).contains("ICANON"));
}
