//! `show` with `--where` and `--sort`.

use crate::Sandbox;

fn names(script: &str) -> String {
    let answers = Sandbox::new().ask("demo", script);
    let rows = answers.last().unwrap()["rows"].as_array().unwrap();
    rows.iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn rows_are_picked_by_column_label_size_and_fullness() {
    for (script, wanted) in [
        ("show nodes --where zone=WEST,state=up", "n03 n04"),
        ("show nodes --where 'memory>=75%'", "n03 g01 g02"),
        ("show nodes --where 'memory>64G'", "g01"),
        ("show nodes --where gpus --where '!zone'", "g02"),
        (
            "node set n0[2-3] --labels disk=ssd; show nodes --where 'disk in (ssd,nvme),name!=*3'",
            "n02",
        ),
        ("show domains --where nodes=n01", "catalog reviews"),
        ("show jobs --where 'consumer=Production/*,reason=over share'", "derive"),
        ("show tasks --where node=g02,job=recommend", "recommend#1"),
    ] {
        assert_eq!(names(script), wanted, "{script}");
    }
}

#[test]
fn a_resource_sorts_by_fullness_and_rows_with_no_value_come_last() {
    assert_eq!(names("show nodes --sort -memory,-name"), "n03 g02 g01 n04 n02 n01 n05");
    assert_eq!(names("show nodes --sort -zone"), "n03 n04 n05 n01 n02 g01 g02");
    assert_eq!(
        names("show domains --sort -memory"),
        "staging reports catalog orders reviews archive"
    );
}

#[test]
fn the_text_has_the_same_rows() {
    let out = Sandbox::new()
        .allot(&["run", "demo", "-c", "show shares --where 'demand<48' --sort allocated"])
        .ok()
        .out;
    let firsts: Vec<_> = out.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(firsts, ["consumer", "Analysis", "Production/Group"]);
}

#[test]
fn a_key_that_cannot_be_read_is_an_error() {
    for (command, words) in [
        ("show nodes --where zome=east", "did you mean `zone`"),
        ("show jobs --sort size", "the columns are name, count"),
        ("show jobs --where 'count>5%'", "has no percentage"),
        ("show jobs --where 'count>many'", "is not a condition"),
    ] {
        Sandbox::new().allot(&["run", "demo", "-c", command]).complains(words);
    }
}

#[test]
fn a_column_is_known_by_its_heading_and_by_its_key_in_any_case() {
    let sandbox = Sandbox::new();
    let rows = |command: &str| sandbox.ask("kubernetes", command)[0]["rows"].clone();
    let by_key = rows("show nodes --sort -threads");
    assert_ne!(by_key, rows("show nodes"));
    for name in ["CPU", "cpu", "THREADS"] {
        assert_eq!(rows(&format!("show nodes --sort -{name}")), by_key, "{name}");
    }
    assert_eq!(rows("show nodes --where 'CPU>50%'"), rows("show nodes --where 'threads>50%'"));
    assert_eq!(rows("show jobs --sort -workload"), rows("show jobs --sort -name"));
}

#[test]
fn a_heading_with_spaces_or_without_a_key_can_be_used() {
    assert_eq!(names("show shapes --where 'stands-for=multi*' --sort name"), "MCORE MCORE_HM");
}
