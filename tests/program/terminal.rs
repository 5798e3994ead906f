//! The console from start to end, and the state in which it leaves the terminal.

use rustix::process::{Pid, Signal, kill_process};

use crate::pty::{COLUMNS, Console, ROWS};
use crate::{PROGRAM, Sandbox, row};

#[test]
fn create_be_refused_rescale_idle_wake_save_and_quit() {
    let sandbox = Sandbox::new();
    let mut console = Console::start(&sandbox, &[]);
    console.send("csearch\t\t3\t12G").wait_for("2 of the 3 fit").wait_for("This would work");
    console.send("\x7f\x7fG").wait_for("Accepted").send("\r").wait_for("✓ create search");
    console
        .send("r2\r")
        .wait_for("✓ rescale search 2")
        .send("i")
        .wait_for("✓ idle search")
        .send("w")
        .wait_for("✓ wake search");
    console.send("\x13").wait_for(":save retail.toml").send("\r").wait_for("wrote retail.toml");
    assert!(!console.is_restored());
    assert_eq!(console.send("q").end(), 0);
    assert!(console.is_restored() && !console.screen.screen().contents().contains("Unsaved"));
    let saved = &sandbox.ask("retail.toml", "show domains")[0];
    assert_eq!(
        (&row(saved, "search")["replicas"], &row(saved, "search")["health"]),
        (&2.into(), &"ok".into())
    );
}

#[test]
fn sigterm_restores_the_terminal() {
    let mut console = Console::start(&Sandbox::new(), &[]);
    console.signal(Signal::TERM).end();
    assert!(console.is_restored());
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_fg_takes_it_again() {
    let script = format!("set -m; '{PROGRAM}'; echo stopped; read line; fg");
    let mut console = Console::spawn(&Sandbox::new(), &["/bin/sh", "-c", &script]);
    console.wait_for("Overview").send("\x1a").wait_for("stopped");
    assert!(console.is_restored());
    console.send("\n").wait_for("catalog").send("3i").wait_for("✓ idle catalog");
}

#[test]
fn after_a_stop_by_signal_fg_takes_the_terminal_again() {
    for signal in [Signal::TSTP, Signal::STOP] {
        // As an interactive shell does, this one puts the terminal back in line mode. SIGSTOP can
        // cut a frame in the middle of an escape sequence, which would swallow the shell's next
        // letter, so the shell first cancels any such sequence with CAN (octal 030).
        let script = format!(
            "set -m; /bin/sh -c 'echo $$ > pid; exec \"$0\"' '{PROGRAM}'; /bin/stty sane; \
             printf '\\030\\nstopped\\n'; read line; fg"
        );
        let sandbox = Sandbox::new();
        let mut console = Console::spawn(&sandbox, &["/bin/sh", "-c", &script]);
        console.wait_for("Overview");
        kill_process(Pid::from_raw(sandbox.read("pid").trim().parse().unwrap()).unwrap(), signal)
            .unwrap();
        assert_eq!(console.wait_for("stopped").is_restored(), signal == Signal::TSTP);
        console.send("\n").wait_until("raw mode", |console| !console.is_in_line_mode());
        console.send("3i").wait_for("✓ idle catalog");
    }
}

#[test]
fn with_no_shell_to_continue_it_ctrl_z_does_not_stop_it() {
    Console::start(&Sandbox::new(), &[]).send("\x1a3i").wait_for("✓ idle catalog");
}

#[test]
fn thousands_of_characters_arrive_whole_pasted_or_not() {
    let (sandbox, note) = (Sandbox::new(), "0123456789".repeat(350));
    let mut console = Console::start(&sandbox, &["starter"]);
    console
        .send(&format!(":node set n1 --note {note}\r:node set n2 --note \x1b[200~{note}\x1b[201~\r:save c.toml\r"))
        .wait_for("wrote c.toml");
    let nodes = &sandbox.ask("c.toml", "show nodes")[0];
    assert!(row(nodes, "n1")["note"] == note && row(nodes, "n2")["note"] == note);
}

#[test]
fn it_ends_when_the_terminal_vanishes_with_no_signal() {
    // The shell leads the session and ignores the hang-up, so none reaches the program.
    let (sandbox, script) = (Sandbox::new(), format!("trap '' HUP; '{PROGRAM}'; echo $? > status"));
    Console::spawn(&sandbox, &["/bin/sh", "-c", &script]).wait_for("Overview").hang_up().end();
    assert_eq!(sandbox.read("status"), "0\n");
}

#[test]
fn no_color_keeps_the_selection_and_drops_every_colour() {
    let mut console =
        Console::spawn(&Sandbox::new(), &["/usr/bin/env", "NO_COLOR=1", PROGRAM, "--ascii"]);
    let screen = console.wait_for("q quit").screen.screen();
    let cells: Vec<_> = (0..ROWS)
        .flat_map(|row| (0..COLUMNS).filter_map(move |column| screen.cell(row, column)))
        .collect();
    assert!(
        cells
            .iter()
            .all(|cell| cell.fgcolor() == vt100::Color::Default && cell.contents().is_ascii())
            && cells.iter().any(|cell| cell.inverse())
    );
}

#[test]
fn a_dumb_terminal_is_told_of_run() {
    let mut console = Console::spawn(&Sandbox::new(), &["/usr/bin/env", "TERM=dumb", PROGRAM]);
    assert_eq!(console.wait_for("TERM is `dumb`").end(), 2);
}

#[test]
fn a_plain_terminal_gets_ascii_and_256_colours() {
    let mut console = Console::spawn(
        &Sandbox::new(),
        &["/usr/bin/env", "LC_ALL=C", "COLORTERM=", PROGRAM, "--theme=dark"],
    );
    let screen = console.wait_for("q quit").screen.screen();
    assert!(
        screen.contents().is_ascii()
            && matches!(screen.cell(0, 1).unwrap().bgcolor(), vt100::Color::Idx(_))
    );
}
