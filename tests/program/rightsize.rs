//! `rightsize`: new requests from measured use, and what they are worth.

use serde_json::{Value, json};

use crate::Sandbox;

/// 2026-01-01T00:00:00Z, which is where the clock of a cluster starts.
const END: u64 = 1_767_225_600;
const WEEK: u64 = 7 * 24;

/// A row for each of the last `hours` hours. `figures` gets the hour's number.
fn hourly(name: &str, hours: u64, figures: impl Fn(u64) -> &'static str) -> String {
    (0..hours)
        .map(|hour| format!("{},{name},{}\n", END - 3600 * (hours - hour), figures(hour)))
        .collect()
}

fn steady(name: &str, figures: &'static str) -> String {
    hourly(name, WEEK, |_| figures)
}

/// The answers to the commands, after the rows have been read.
fn ask(cluster: &str, rows: &[String], commands: &str) -> Vec<Value> {
    let sandbox = Sandbox::new();
    let settings = "cluster = { min_threads = 0.5, clock = 2026-01-01T00:00:00Z }\n";
    sandbox.write("c.toml", format!("{settings}{cluster}"));
    sandbox.write("use.csv", format!("time,name,cores,memory\n{}", rows.concat()));
    sandbox.ask("c.toml", &format!("usage use.csv; {commands}")).split_off(1)
}

fn reason<'a>(answer: &'a Value, name: &str, resource: &str) -> &'a Value {
    let mut rows = answer["rows"].as_array().unwrap().iter();
    &rows.find(|row| row["name"] == name && row["resource"] == resource).unwrap()["left_alone"]
}

const ONE_DOMAIN: &str = r#"
node = [{ name = "n[1-3]", cores = 64, memory = "256G" }]
domain = [{ name = "a", threads = 8, memory = "16G" }]
"#;

fn commands_for(rows: &[String]) -> Value {
    ask(ONE_DOMAIN, rows, "rightsize")[0]["commands"].take()
}

#[test]
fn cpu_covers_all_but_rare_spikes_and_memory_covers_every_peak() {
    let rows = hourly("a", WEEK, |hour| if hour == 9 { "7,5G" } else { "2,1G" });
    assert_eq!(commands_for(&[rows]), json!(["resize a --threads 2.2 --memory 6208M"]));
}

#[test]
fn too_small_is_raised_and_min_threads_is_kept() {
    assert_eq!(
        commands_for(&[steady("a", "0.01,20G")]),
        json!(["resize a --threads 0.5 --memory 24640M"])
    );
    assert_eq!(commands_for(&[steady("a", "10,13G")]), json!(["resize a --threads 11"]));
}

#[test]
fn a_size_that_is_nearly_right_stays() {
    assert_eq!(commands_for(&[steady("a", "7.9,14G")]), json!([]));
    assert_eq!(commands_for(&[steady("a", "6.6,12G")]), json!([]));
}

#[test]
fn the_busiest_replica_and_a_recent_rise_both_count() {
    let followers = steady("a", "0.1,13G").repeat(30);
    assert_eq!(commands_for(&[followers, steady("a", "4,13G")]), json!(["resize a --threads 4.4"]));
    let rise = hourly("a", 13 * WEEK, |hour| if hour > 13 * WEEK - 48 { "4,13G" } else { "1,13G" });
    assert_eq!(commands_for(&[rise]), json!(["resize a --threads 4.4"]));
}

#[test]
fn memory_that_still_climbs_is_not_lowered() {
    let rising_by = |daily: u64| {
        let row =
            |hour| format!("{},a,7.5,{}M\n", END - 3600 * (WEEK - hour), 4000 + hour / 24 * daily);
        ask(ONE_DOMAIN, &[(0..WEEK).map(row).collect()], "rightsize").remove(0)
    };
    assert_eq!(reason(&rising_by(300), "a", "memory"), "still_growing");
    assert_eq!(rising_by(10)["commands"], json!(["resize a --memory 4944M"]));
}

#[test]
fn samples_in_the_wrong_unit_change_nothing() {
    for (figures, code) in [("2,9000B", "no_memory_used"), ("2000,1G", "more_than_a_node")] {
        let answer = ask(ONE_DOMAIN, &[steady("a", figures)], "rightsize").remove(0);
        assert_eq!(
            (reason(&answer, "a", "memory"), &answer["commands"]),
            (&json!(code), &json!([]))
        );
    }
}

#[test]
fn one_late_reading_makes_no_history_longer_or_newer() {
    let late = |days: u64, figures: &str| format!("{},a,{figures}\n", END + days * 86_400);
    let five_days = hourly("a", 5 * 24, |_| "1,1G");
    assert_eq!(commands_for(&[five_days, late(3, "1,1G")]), json!([]));
    // The reading is not the whole of the last two weeks, so it does not set the CPU.
    let rows = [steady("a", "2,13G"), late(30, "7,13G")];
    assert_eq!(commands_for(&rows), json!(["resize a --threads 2.2"]));
}

#[test]
fn work_that_cannot_be_sized_safely_is_named_with_its_reason() {
    let cluster = r#"
node = [{ name = "n", cores = 64, memory = "256G" }, { name = "kept", cores = 8, memory = "32G", protected = true }]
domain = [
    { name = "protected", memory = "8G", protected = true, nodes = ["n"] },
    { name = "pinned", memory = "8G", nodes = ["kept"] },
    { name = "off", memory = "8G", state = "idle" },
    { name = "unmeasured", memory = "8G", nodes = ["n"] },
    { name = "new", memory = "8G", nodes = ["n"] },
    { name = "sparse", memory = "8G", nodes = ["n"] },
    { name = "silent", memory = "8G", nodes = ["n"] },
    { name = "zero", memory = "8G", nodes = ["n"] },
]
"#;
    let first_week = hourly("silent", 3 * WEEK, |hour| if hour < WEEK { "1,1G" } else { "," });
    let rows = [
        steady("protected", "1,1G"),
        steady("pinned", "1,1G"),
        steady("off", "0,1M"),
        hourly("new", WEEK - 24, |_| "1,1G"),
        hourly("sparse", 4 * WEEK, |hour| if hour % 24 == 3 { "1,1G" } else { "," }),
        first_week,
        steady("zero", "0,0"),
    ];
    let answer = &ask(cluster, &rows, "rightsize")[0];
    assert_eq!(answer["commands"], json!([]));
    for (name, code) in [
        ("protected", "protected"),
        ("pinned", "on_protected_node"),
        ("off", "not_running"),
        ("unmeasured", "no_history"),
        ("new", "too_little_history"),
        ("sparse", "too_little_history"),
        ("silent", "history_ended"),
        ("zero", "no_memory_used"),
    ] {
        assert_eq!([reason(answer, name, "cpu"), reason(answer, name, "memory")], [code; 2]);
    }
}

#[test]
fn a_raise_gets_room_from_shrinking_or_moving_other_work_or_is_named() {
    let cluster = |nodes: u64| {
        format!(
            r#"node = [{{ name = "n[1-{nodes}]", cores = 64, memory = "32G" }}]
domain = [{{ name = "a", memory = "10G", nodes = ["n1"] }}, {{ name = "b", memory = "20G", nodes = ["n1"] }}]"#
        )
    };
    let hungry = steady("a", "1,15G");
    let answers = ask(&cluster(1), &[hungry.clone(), steady("b", "4,5G")], "rightsize");
    assert_eq!(
        answers[0]["commands"],
        json!(["resize b --memory 6208M", "resize a --threads 1.1 --memory 18496M"])
    );

    let answers = ask(&cluster(2), std::slice::from_ref(&hungry), "rightsize --survive=false");
    assert!(answers[0]["commands"][0].as_str().unwrap().starts_with("move "));
    assert_eq!(answers[0]["commands"][1], "resize a --threads 1.1 --memory 18496M");

    let answers = ask(&cluster(1), &[hungry], "rightsize");
    assert_eq!(answers[0]["commands"], json!(["resize a --threads 1.1"]));
    assert_eq!(reason(&answers[0], "a", "memory"), "refused");
}

const FOUR_FULL_NODES: &str = r#"
node = [{ name = "n[1-4]", cores = 16, memory = "32G", price = 0.5 }]
domain = [
    { name = "a", memory = "30G" }, { name = "b", memory = "30G" },
    { name = "c", memory = "30G" }, { name = "d", memory = "30G" },
]
"#;

#[test]
fn the_worth_is_what_consolidate_then_saves() {
    let rows = ["a", "b", "c", "d"].map(|name| steady(name, "1,5G"));
    let answers = ask(FOUR_FULL_NODES, &rows, "rightsize; consolidate; survive");
    // One node would hold all the work, and a second is the spare.
    assert_eq!(answers[0]["removable"].as_array().unwrap().len(), 2);
    assert_eq!([&answers[0]["saving"], &answers[0]["saving_without_resizes"]], [1, 0]);
    assert_eq!(answers[1]["saving"], 1);
    assert_eq!(answers[0]["past_load"], answers[1]["past_load"]);
    assert_eq!(answers[2]["ok"], true);
}

#[test]
fn past_load_adds_up_what_happened_at_the_same_time_and_a_gap_is_not_zero() {
    let cluster = r#"
node = [{ name = "n", cores = 10, memory = "100G", reserved_memory = "1G" }]
domain = [{ name = "day", memory = "40G" }, { name = "night", memory = "40G" }, { name = "new", threads = 1, memory = "3G" }]
"#;
    let day = hourly("day", WEEK, |hour| if hour % 24 < 12 { "3,20G" } else { "1,10G" });
    let night = |gap: Option<u64>| {
        let figures = |hour| if hour % 24 < 12 { "1,10G" } else { "2,20G" };
        hourly("night", WEEK, |hour| if Some(hour) == gap { "," } else { figures(hour) })
    };
    let load = |rows: &[String]| ask(cluster, rows, "rightsize")[0]["past_load"][0].take();
    let whole = load(&[day.clone(), night(None)]);
    assert_eq!([&whole["cpu_peak"], &whole["memory_peak"]], [5, 34u64 << 30]);
    let with_gap = load(&[day, night(Some(1))]);
    assert!(with_gap["memory_peak"].as_u64().unwrap() > 38 << 30);
}

#[test]
fn no_node_is_offered_without_a_warning_if_the_rest_would_have_run_out_of_memory() {
    let cluster = r#"
node = [{ name = "n[1-2]", cores = 16, memory = "32G" }]
domain = [{ name = "hog", memory = "2G", protected = true }, { name = "b", memory = "28G" }]
"#;
    let rows = [steady("hog", "1,25G"), steady("b", "1,10G")];
    for answer in ask(cluster, &rows, "rightsize --survive=false; consolidate --survive=false") {
        assert!(answer["message"].as_str().unwrap().contains("n1 would have run out of memory"));
    }
}

#[test]
fn consolidate_heeds_a_single_reading_and_use_that_no_work_explains() {
    let cluster = r#"
node = [{ name = "n1", cores = 16, memory = "32G", exempt_from = "removal" }, { name = "n2", cores = 16, memory = "32G" }]
domain = [{ name = "a", memory = "2G", nodes = ["n1"] }, { name = "b", memory = "20G", nodes = ["n2"] }]
"#;
    let runs_out = |rows: [(&str, &'static str); 2]| {
        let rows = rows.map(|(name, figures)| hourly(name, 1, |_| figures));
        let answer = &ask(cluster, &rows, "consolidate --survive=false")[0];
        answer["past_load"][0]["out_of_memory"] == true
    };
    assert!(runs_out([("a", "1,20G"), ("b", "1,15G")]));
    assert!(runs_out([("n1", "1,20G"), ("b", "1,15G")]));
    assert!(!runs_out([("a", "1,20G"), ("b", "1,5G")]));
}

#[test]
fn no_node_can_go_if_the_raises_take_the_room_for_a_failure() {
    let cluster = r#"
node = [{ name = "n[1-2]", cores = 16, memory = "32G" }]
domain = [{ name = "a", memory = "10G" }, { name = "b", memory = "10G" }]
"#;
    let answer = &ask(cluster, &[steady("a", "4,20G")], "rightsize")[0];
    assert_eq!(answer["commands"], json!(["resize a --memory 24640M"]));
    assert_eq!([&answer["safety"]["met"], &answer["removable"]], [&json!(false), &json!([])]);
}

#[test]
fn only_the_named_work_is_sized() {
    let rows = ["a", "b"].map(|name| steady(name, "4,5G"));
    let answers = ask(FOUR_FULL_NODES, &rows, "rightsize b; rightsize nothing");
    assert_eq!(answers[0]["commands"], json!(["resize b --memory 6208M"]));
    assert_eq!(answers[1]["reason"], "not_found");
}
