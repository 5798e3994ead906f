//! `forecast` and `compare` with a history of measured use.

use std::fmt::Write;

use serde_json::Value;

use crate::{Sandbox, row};

/// The clock of the cluster, at which each history ends.
const NOW: u64 = 1_767_225_600;

/// Two groups of one node, each half full with one domain.
const CLUSTER: &str = r#"
cluster = { clock = 2026-01-01T00:00:00Z, min_threads = 0.001 }
group = [{ name = "a" }, { name = "b" }]
node = [
    { name = "na", group = "a", cores = 8, memory = "64G" },
    { name = "nb", group = "b", cores = 8, memory = "64G" },
]
domain = [
    { name = "da", group = "a", threads = 4, memory = "32G" },
    { name = "db", group = "b", threads = 4, memory = "32G" },
]
"#;

/// A name, and the growth of its CPU and of its memory in 30 days.
type Series = (&'static str, f64, f64);

fn with_history(hours: u64, series: &[Series]) -> Sandbox {
    let mut text = "time,name,cores,memory\n".to_owned();
    for &(name, cpu, memory) in series {
        for hour in 0..hours {
            let swing = if hour / 24 % 7 > 4 { 0.3 } else { 1.0 } + (hour % 24) as f64 / 50.0;
            let [cpu, memory] =
                [cpu, memory].map(|rate| swing * (1.0 + rate).powf(hour as f64 / 720.0));
            let time = NOW - (hours - hour) * 3600;
            writeln!(text, "{time},{name},{:.3},{:.0}MiB", 2.0 * cpu, 8000.0 * memory).unwrap();
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", CLUSTER).write("use.csv", text);
    sandbox
}

fn ask(sandbox: &Sandbox, commands: &str) -> Value {
    sandbox.ask("c.toml", &format!("usage use.csv; {commands}")).pop().unwrap()
}

#[track_caller]
fn assert_growth(answer: &Value, rate: f64) {
    assert!((answer["growth"].as_f64().unwrap() - rate).abs() < 0.002, "{answer}");
}

#[test]
fn the_rate_is_measured_from_two_weeks_on_unless_one_is_stated() {
    let both = [("da", 0.0, 0.1), ("db", 0.0, 0.1)];
    for (hours, command, source, rate) in [
        (336, "forecast", "measured", 0.1),
        (336, "forecast --every 7d", "measured", 0.1),
        (336, "compare", "measured", 0.1),
        (335, "forecast", "assumed", 0.05),
        (336, "forecast --growth 10% --every 15d", "stated", 0.21),
    ] {
        let answer = ask(&with_history(hours, &both), command);
        assert_eq!(answer["growth_source"], source, "{command}");
        assert_growth(&answer, rate);
        let is_called_assumed = answer["message"].to_string().contains("is an assumption");
        assert_eq!(is_called_assumed, source != "measured", "{answer}");
    }
}

#[test]
fn only_the_resource_whose_use_grows_runs_out() {
    for (cpu, memory, limit) in [(0.1, -0.2, "threads"), (0.0, 0.1, "memory")] {
        let sandbox = with_history(500, &[("da", cpu, memory)]);
        let answer = ask(&sandbox, "forecast --group a");
        assert_growth(&answer, 0.1);
        // Requests double between the seventh step and the eighth.
        assert_eq!((&answer["steps"], &answer["limited_by"]), (&7.into(), &limit.into()));
        assert_eq!(answer["runs_out_earliest"], "2026-07-30T00:00:00Z");
        assert_eq!(answer["runs_out_latest"], "2026-08-29T00:00:00Z");

        let domains =
            ask(&sandbox, &format!("{}; show domains", answer["commands"][0].as_str().unwrap()));
        let grown = row(&domains, "da");
        assert_eq!(
            [grown["threads"] != 4, grown["memory"] != 32u64 << 30],
            [cpu > 0.0, memory > 0.0]
        );
    }
}

#[test]
fn use_that_is_steady_or_falls_never_runs_out_and_buys_nothing() {
    for rate in [0.0, -0.05] {
        let sandbox = with_history(500, &[("da", 0.0, rate), ("db", 0.0, rate)]);
        let answer = ask(&sandbox, "forecast --every 1h --lasts 365d");
        assert_growth(&answer, rate);
        assert!(answer["runs_out"].is_null() && answer["buy"].is_null(), "{answer}");
        assert_eq!(answer["commands"], serde_json::json!([]));
    }
}

#[test]
fn a_steady_group_does_not_dilute_one_that_grows() {
    for names in [["da", "db"], ["na", "nb"]] {
        let sandbox = with_history(500, &[(names[0], 0.0, 0.1), (names[1], 0.0, 0.0)]);
        assert_eq!(ask(&sandbox, "forecast")["steps"], 7);
        assert!(ask(&sandbox, "forecast --group b")["runs_out"].is_null());
        let source = if names[0] == "da" { "measured" } else { "assumed" };
        assert_eq!(ask(&sandbox, "forecast --of da")["growth_source"], source);
    }
}

#[test]
fn a_small_request_grows_at_a_small_rate() {
    let sandbox = with_history(1000, &[("da", 0.01, 0.0)]);
    let answer = ask(&sandbox, "resize da --threads 0.05; forecast --group a");
    // At 1% a month, it takes about 510 months to grow 160 times.
    assert!((490..530).contains(&answer["steps"].as_u64().unwrap()), "{answer}");
}

#[test]
fn compare_marks_a_date_that_the_scenarios_own_forecast_does_not_reach() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'n[1-2]', cores = 64, memory = '64G' }]\n\
         domain = [{ name = 'a', memory = '34G' }, { name = 'b', memory = '34G' }]",
    );
    for (memory, differs) in [("40G", true), ("400G", false)] {
        let script =
            format!("scenario big; node add m --cores 64 --memory {memory}; compare; forecast");
        let answers = sandbox.ask("c.toml", &script);
        let big = row(&answers[2], "big");
        assert_eq!(big["steps"] != answers[3]["steps"], differs);
        assert!(!differs || big["needs_excuses_of_main"] == true);
        assert_eq!(row(&answers[2], "main")["needs_excuses_of_main"], false);
    }
}

#[test]
fn work_that_brings_most_of_the_growth_is_named() {
    let text = |series: &[Series]| {
        let sandbox = with_history(28 * 24, series);
        sandbox.allot(&["run", "c.toml", "-c", "usage use.csv; forecast"]).ok().out
    };
    let one_grows = text(&[("da", 0.0, 0.4), ("db", 0.0, -0.1)]);
    assert!(one_grows.contains("Most of the growth is da, at 40% a month."), "{one_grows}");
    assert!(!text(&[("da", 0.0, 0.12), ("db", 0.0, 0.1)]).contains("Most of the growth"));
}
