//! `usage FILE`: reading samples from a CSV file, and matching their names.

use serde_json::{Value, json};

use crate::Sandbox;

const HEADER: &str = "time,name,cores,memory\n";

const CLUSTER: &str = r#"
cluster = { time_zone = "Europe/Oslo" }
node = [{ name = "n1", cores = 64, memory = "256G" }, { name = "db", cores = 64, memory = "256G" }]
domain = [{ name = "Mail", memory = "8G" }, { name = "db", memory = "8G" }]
job = [
    { name = "shop/web", controller = "deployment", cores = 1 },
    { name = "shop/web-api", controller = "deployment", cores = 1 },
    { name = "shop/kv", controller = "stateful_set", cores = 1 },
    { name = "test/kv", controller = "stateful_set", cores = 1 },
]
"#;

fn sandbox(csv: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", CLUSTER).write("use.csv", csv);
    sandbox
}

fn read(csv: &str) -> Value {
    sandbox(csv).ask("c.toml", "usage use.csv").remove(0)
}

fn read_names(names: &[&str]) -> Value {
    let rows: String = names.iter().map(|name| format!("2026-01-01,{name},1,1G\n")).collect();
    read(&format!("{HEADER}{rows}"))
}

#[test]
fn a_name_is_a_node_a_domain_a_workload_or_a_pod_that_is_gone() {
    let answer = read_names(&[
        "n1",
        "node:db",
        "mail",
        "web",
        "shop/web-7d9f8b6c5d-x2x4z",
        "shop/web-api-7d9f8b6c5d-x2x4z",
        "test/kv-7",
    ]);
    assert_eq!([&answer["nodes"], &answer["domains"], &answer["jobs"]], [2, 1, 3]);
    assert_eq!(answer["samples"], 7);
}

#[test]
fn names_that_match_nothing_or_several_things_are_listed_and_left_out() {
    let answer = read_names(&["n1", "gone", "gone", "shop/web-ui-7d9f8b6c5d-x2x4z", "db", "kv-0"]);
    assert_eq!(answer["unmatched"], json!(["gone", "shop/web-ui-7d9f8b6c5d-x2x4z"]));
    assert_eq!(answer["ambiguous"], json!(["db", "kv-0"]));
    assert_eq!([&answer["samples"], &answer["skipped_samples"]], [1, 5]);
}

#[test]
fn files_are_read_as_people_save_them() {
    for csv in [
        "time,name,cores,memory\n2026-01-01T07:00:00Z,Mail,1.5,1536MiB\n",
        "\u{feff}Use in January\r\n\r\nName;Time;Memory;Cores;\r\nMail;2026-01-01 08:00;1,5 GB;1,5;\r\n",
        "# exported\ntime\tname\tzone\tcores\tmemory (bytes)\n1767250800\tMail\ta\t1500m\t1610612736\n",
        "time, name, cores, memory_mib\n1767250800000, \"Mail\", 1.4999, 1536\n",
    ] {
        let answers = sandbox(csv).ask("c.toml", "usage use.csv; show usage --where name=Mail");
        assert_eq!(answers[0]["from"], "2026-01-01T08:00:00+01:00", "{csv}");
        let row = &answers[1]["rows"][0];
        assert_eq!(
            [&row["cpu_peak"], &row["memory_peak"]],
            [&json!(1.5), &json!(3 << 29)],
            "{csv}"
        );
    }
}

#[test]
fn a_bad_row_is_an_error_with_its_line() {
    for (row, cause) in [
        ("yesterday,Mail,1,1G", "time: `yesterday` is not a time"),
        ("46023.5,Mail,1,1G", "time: `46023.5` is not a time"),
        ("#REF!,Mail,1,1G", "time: `#REF!` is not a time"),
        ("2026-01-01,Mail,-1,1G", "cores: `-1` is not a number of cores"),
        ("2026-01-01,Mail,NaN,1G", "cores: `NaN` is not a number of cores"),
        ("2026-01-01,Mail,1,512", "memory: `512` has no unit"),
        ("2026-01-01,Mail,1,5,1G", "the row has 5 cells, and the header has 4"),
        ("2026-01-01,,1,1G", "the name is empty"),
        ("2026-01-01,\"Mail,1,1G\n2026-01-02,Mail,1,1G", "a quote is never closed"),
    ] {
        sandbox(&format!("{HEADER}2026-01-01,Mail,1,1G\n\n{row}\n"))
            .allot(&["run", "c.toml", "-c", "usage use.csv"])
            .complains(&format!("use.csv: line 4: {cause}"));
    }
    sandbox("time,name,cpu,memory\n")
        .allot(&["run", "c.toml", "-c", "usage use.csv"])
        .complains("line 1: the header has no column `cores`");
}

#[test]
fn a_second_file_replaces_only_the_period_that_it_covers() {
    let sandbox = sandbox(&format!("{HEADER}2026-01-01,Mail,1,1G\n2026-01-02,Mail,9,9G\n"));
    sandbox.write("later.csv", format!("{HEADER}2026-01-02,Mail,2,\n2026-01-03,Mail,3,\n"));
    let answers =
        sandbox.ask("c.toml", "usage use.csv; usage later.csv; show usage --where name=Mail");
    let row = &answers[2]["rows"][0];
    assert_eq!([&row["cpu_typical"], &row["cpu_peak"]], [2, 3]);
    assert_eq!(row["memory_peak"], 9u64 << 30);
}
