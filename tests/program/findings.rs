//! `show findings`.

use crate::{Sandbox, rows};

fn found(cluster: &str, script: &str) -> Vec<String> {
    let answers = Sandbox::new().ask(cluster, &format!("{script}; show findings"));
    assert!(answers.iter().all(|answer| answer["ok"] == true), "{answers:?}");
    rows(answers.last().unwrap())
        .map(|row| format!("{} {}", row["finding"], row["name"]).replace('"', ""))
        .collect()
}

#[test]
fn check_fails_only_on_the_findings_that_leave_work_without_a_place() {
    let sandbox = Sandbox::new();
    sandbox.allot(&["run", "demo", "-c", "node fail n02", "--save", "c.toml"]).ok();
    let check = &sandbox.allot(&["check", "c.toml", "--json"]).answers()[0];
    let problems = check["problems"].as_array().unwrap();
    assert_eq!([&problems[0]["name"], &problems[0]["problem"]], ["catalog", "degraded"]);
    assert!(problems.iter().all(|problem| problem["name"] != "n02"), "{problems:?}");
}

#[test]
fn what_is_wrong_now_comes_before_what_could_go_wrong() {
    assert_eq!(
        found("demo", "node fail n02")[..3],
        ["short_of_replicas catalog", "node_down n02", "node_outage n03"]
    );
}

#[test]
fn each_kind_is_found() {
    for (script, wanted) in [
        ("node fail n0[1-4]", "not_serving staging"),
        ("node set n03 --memory 40G", "overcommitted n03"),
        ("", "zone_outage west"),
        ("", "waiting derive"),
        ("", "nearly_full n04"),
        ("", "cordoned n05"),
        ("", "no_spare g01"),
        ("quota add q --count 1", "quota_exceeded q"),
        ("create big --replicas 2 --threads 8", "cannot_wake archive"),
        ("promote catalog n02", "uneven_leaders retail"),
        ("consumer add a; group set default --pool slots", "dead_slots default"),
    ] {
        assert!(
            found("demo", script).iter().any(|finding| finding == wanted),
            "{script}: {:?}",
            found("demo", script)
        );
    }
}

#[test]
fn a_cluster_with_room_to_spare_has_none() {
    assert_eq!(found("starter", "node add m[1-3] --like n1; rebalance"), [""; 0]);
}
