//! Tests of measured use on the screen: the marks, the charts, the Usage pane and the fixes.

use crate::console::tests::Console;

const CLUSTER: &str = "
cluster.min_threads = 1
node = [{ name = 'n[1-3]', cores = 10, memory = '100G', zone = 'a' }]
domain = [
  { name = 'calm', threads = 4, memory = '40G', nodes = ['n1'] },
  { name = 'leak', threads = 2, memory = '10G', nodes = ['n1'] },
  { name = 'nap', threads = 8, memory = '80G', nodes = ['n2'] },
]
";

/// Ten days. `calm` has one spike of CPU, and a gap of two days.
fn with_history() -> Console {
    let mut text = "time,name,cores,memory\n".to_owned();
    for hour in 0..=240 {
        let time = 1_767_225_600 + hour * 3600;
        if !(100..148).contains(&hour) {
            text += &format!("{time},calm,{},35GiB\n", if hour == 50 { 8 } else { 1 });
        }
        text += &format!("{time},leak,1,60GiB\n{time},nap,0,20GiB\n");
    }
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut console = Console::file(CLUSTER);
    console.press(&format!("u{}<Enter>", file.path().display())).shows("Read 675 samples");
    console.press("1");
    console
}

/// The screen without the header, which says where the cluster came from.
fn body(console: &mut Console) -> String {
    console.screen().split_once('\n').unwrap().1.to_owned()
}

#[test]
fn each_screen_of_use() {
    for (name, keys) in [("nodes", "2"), ("pane", "u/calm<Enter>"), ("why", "3j<Enter>")] {
        insta::assert_snapshot!(format!("usage_{name}"), body(with_history().press(keys)));
    }
    let mut large = with_history().sized(160, 50);
    large.press("2vzone<Enter>").shows("memory 43% (38% used)").shows("Use of n1");
    insta::assert_snapshot!("usage_large", body(&mut large));
}

#[test]
fn the_mark_is_inside_the_requests_or_past_them_and_follows_a_move() {
    let mut console = with_history();
    assert!(console.press("2").line("80/100").contains("▆┃▆"));
    assert!(console.line("50/100").contains("·┃"));
    assert!(!console.line(" n3 ").contains('┃'));
    console.press(":move leak n1 n3<Enter>");
    assert!(console.line("10/100").contains("·┃·"));
    assert!(!console.line("40/100").contains("·┃"));
}

#[test]
fn a_chart_keeps_one_spike_and_leaves_a_gap_blank() {
    let mut console = with_history();
    let top = console.press("u/calm<Enter>").line(" 8┤");
    assert_eq!(top.split("GiB").next().unwrap().matches('█').count(), 1, "{top}");
    assert!(console.line(" 4┤").contains("╌     "));
}

#[test]
fn each_finding_of_use_has_a_fix_that_ends_it() {
    for (headline, fix) in [
        ("peaked at 95%", "move leak n1 n3"),
        ("more memory than", "resize leak --memory"),
        ("unused for 10 days", "idle nap"),
    ] {
        let mut console = with_history().sized(160, 50);
        console.press(&format!("/{headline}<Enter><Enter>")).shows(fix).press("<Enter>");

        console.shows("Nothing matches.");
    }
}

#[test]
fn any_size_can_be_drawn_and_in_ascii() {
    for keys in ["<Tab>", "2", "3<Enter>", "u"] {
        let mut console = with_history();
        console.press(keys).app.config.ascii = true;
        for size in [(0, 0), (1, 1), (5, 30), (14, 54), (200, 3), (80, 24), (120, 38), (400, 90)] {
            console.size = size;
            assert!(console.screen().is_ascii(), "{keys} at {size:?}");
        }
    }
}

#[test]
fn without_use_no_screen_has_a_trace_of_it() {
    let mut plain = Console::file(CLUSTER).sized(160, 50);
    let mut cleared = with_history().sized(160, 50);
    cleared.press("u:usage --clear<Enter>");
    for tab in ["1", "2", "3"] {
        assert_eq!(body(cleared.press(tab)), body(plain.press(tab)));
        plain.lacks("┃").lacks("used").lacks("usage").lacks("Use of");
        cleared.lacks("used");
    }
}
