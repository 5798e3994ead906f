//! The questions that an administrator asks of an estate: tenants, losses, forecasts and rolls.

use serde_json::{Value, json};

use crate::{Sandbox, row, rows};

const SAMPLE: &str = include_str!("../../sample-clusters/estate.toml");
const TENANT: &str = "create tenant --count 40 --threads 4 --memory 16G";

/// A standalone host, and a cluster in one zone whose service has a VM on each host.
const SMALL_CLUSTERS: &str = "
[[node]]\nname = 'branch'\ncores = 8\nmemory = '64G'\ngroup = 'branch'\nzone = 'town'
[[node]]\nname = 'dmz[1-2]'\ncores = 8\nmemory = '64G'\ngroup = 'dmz'\nzone = 'hall-c'
[[domain]]\nname = 'till'\nmemory = '63G'\ngroup = 'branch'\nnodes = ['branch']
[[domain]]\nname = 'edge'\nreplicas = 2\ngroup = 'dmz'\nnodes = ['dmz1', 'dmz2']
";

fn ask(commands: &str) -> Vec<Value> {
    Sandbox::new().ask("estate", commands)
}

fn ask_file(text: &str, commands: &str) -> Vec<Value> {
    Sandbox::new().write("e.toml", text).ask("e.toml", commands)
}

fn ask_with_small_clusters(commands: &str) -> Vec<Value> {
    ask_file(&format!("{SAMPLE}{SMALL_CLUSTERS}"), commands)
}

/// The sample's settings and profile, with other hosts and VMs.
fn estate_of(objects: &str) -> String {
    format!("{}{objects}", SAMPLE.split_once("[[node]]").unwrap().0)
}

fn text(commands: &[&str]) -> String {
    let mut args = vec!["run", "estate"];
    args.extend(commands.iter().flat_map(|command| ["-c", command]));
    Sandbox::new().allot(&args).out
}

#[test]
fn no_vm_has_more_vcpus_than_its_host_has_logical_cpus() {
    assert_eq!(ask("create big --threads 64")[0]["ok"], true);
    assert_eq!(ask("fit --threads 65")[0]["limited_by"], "logical_cpus");
    for command in ["create big --threads 65", "resize erp-db --threads 65"] {
        let answer = text(&[command]);
        assert!(answer.starts_with("refused"), "{answer}");
        assert!(answer.contains("--cores 64 --logical-cpus 128"), "{answer}");
    }
}

#[test]
fn a_vm_that_a_file_pins_stays_but_cannot_restart_on_too_few_cores() {
    let estate = estate_of(
        "[[node]]\nname = 'h[1-2]'\ncores = 8\nmemory = '64G'
         [[domain]]\nname = 'wide'\nthreads = 12\nmemory = '4G'\nnodes = ['h1']",
    );
    let answers = ask_file(&estate, "resize wide --memory 8G; show domains; survive");
    assert_eq!(row(&answers[1], "wide")["nodes"], json!(["h1"]));
    assert_eq!(row(&answers[2], "h1")["down"], json!(["wide"]));
}

#[test]
fn what_names_no_group_goes_to_the_largest() {
    let answers = ask("create new; node add h --cores 8 --memory 64G; show domains; show nodes");
    assert_eq!(answers[0]["group"], "prod");
    assert_eq!(row(&answers[2], "new")["group"], "prod");
    assert_eq!(row(&answers[3], "h")["group"], "prod");
    assert_eq!(ask("fit --threads 4 --memory 16G")[0]["count"], 96);
    let pinned = ask("create new --nodes lab01; show domains");
    assert_eq!(row(&pinned[1], "new")["group"], "test");

    let hosts =
        "[cluster]\nsource = 'csv'\n[[node]]\nname = 'h'\ncores = 8\nmemory = '8G'\ngroup = 'a'";
    assert_eq!(ask_file(hosts, "create new")[0]["ok"], true);
    assert_eq!(ask_file(&hosts.replace("csv", "by hand"), "create new")[0]["ok"], false);
}

#[test]
fn a_refusal_offers_another_cluster_and_never_a_higher_overcommit() {
    let answer = text(&["create big --threads 48 --group test"]);
    assert!(answer.contains("--threads 48 --group prod  # in another cluster"), "{answer}");
    let answer = text(&["create many --count 20 --threads 32"]);
    assert!(answer.contains("this would work") && !answer.contains("oversubscribe"), "{answer}");
}

#[test]
fn a_tenant_is_one_step_and_all_or_nothing() {
    let answers = ask(&format!("{TENANT}; show domains; undo; show domains"));
    assert_eq!(rows(&answers[1]).count(), 91);
    assert_eq!(row(&answers[1], "tenant-07")["threads"], 4);
    assert_eq!(rows(&answers[3]).count(), 51);

    let answer = text(&["create t --count 100 --threads 4 --memory 16G"]);
    assert!(answer.contains("96 of the 100 VMs fit"), "{answer}");
    // The fix asks for as many as leave room to lose a host.
    assert!(answer.contains("create t --count 53 "), "{answer}");
    assert!(text(&["create t-[1-4]"]).contains("use `--count 4`"));

    let sandbox = Sandbox::new();
    sandbox.allot(&["run", "estate", "-c", TENANT, "-c", "script t.allot"]).ok();
    assert!(sandbox.read("t.allot").contains(&format!("{TENANT} --group prod")));
    sandbox.allot(&["run", "estate", "-c", "create t --count 0"]).complains("--count");
    let long = format!("create {} --count 10", "n".repeat(254));
    sandbox.allot(&["run", "estate", "-c", &long]).complains("255");
}

#[test]
fn survive_says_which_losses_the_tenant_is_to_blame_for() {
    let answers = ask_with_small_clusters(&format!("{TENANT}; survive --zones"));
    assert_eq!(
        answers[1]["hurt_before"],
        json!({"hall-a": 0, "hall-b": 0, "hall-c": 1, "town": 1})
    );
    assert!(!text(&["survive --zones"]).contains("note on"));
}

#[test]
fn the_largest_vm_restarts_first() {
    let estate = estate_of(
        "[[node]]\nname = 'lost'\ncores = 8\nmemory = '64G'
         [[node]]\nname = 'large'\ncores = 8\nmemory = '32G'
         [[node]]\nname = 'small'\ncores = 8\nmemory = '8G'
         [[domain]]\nname = 'dns'\nmemory = '4G'\nnodes = ['lost']
         [[domain]]\nname = 'db'\nmemory = '32G'\nnodes = ['lost']",
    );
    assert_eq!(ask_file(&estate, "survive")[0]["ok"], true);
}

#[test]
fn small_clusters_make_one_finding_and_hold_up_no_other_cluster() {
    let answers = ask_with_small_clusters("show findings; fit --threads 4 --memory 16G --survive");
    let losses: Vec<_> = rows(&answers[0])
        .filter(|row| {
            ["node_outage", "zone_outage", "no_spare"].iter().any(|kind| row["finding"] == *kind)
        })
        .map(|row| &row["name"])
        .collect();
    assert_eq!(losses, ["branch"]);
    assert_eq!(answers[1]["count"], ask("fit --threads 4 --memory 16G --survive")[0]["count"]);

    let roll = &ask_with_small_clusters("roll")[0];
    assert_eq!(roll["ok"], true, "{roll}");
    assert_eq!(roll["left_out"], json!(["branch"]));
    assert_eq!(roll["restarts"], json!([]));
    assert_eq!(ask_with_small_clusters("roll branch")[0]["ok"], false);
}

#[test]
fn a_cluster_in_one_zone_is_no_excuse_for_buying_too_little_in_another() {
    let dmz =
        "[[node]]\nname = 'dmz[1-2]'\ncores = 8\nmemory = '64G'\ngroup = 'dmz'\nzone = 'hall-a'
               [[domain]]\nname = 'smtp'\ngroup = 'dmz'\nnodes = ['dmz1']";
    let answers = ask_file(&format!("{SAMPLE}{dmz}"), &format!("grow --like '*' --for '{TENANT}'"));
    let offers: Vec<_> = rows(&answers[0]).map(|row| (&row["name"], &row["count"])).collect();
    assert_eq!(offers, [(&json!("esx01"), &json!(2))]);
}

#[test]
fn each_cluster_has_a_forecast_of_its_own() {
    let estate = estate_of(
        "[[node]]\nname = 'p[1-2]'\ncores = 8\nmemory = '64G'\ngroup = 'prod'
         [[node]]\nname = 'v[1-2]'\ncores = 8\nmemory = '16G'\ngroup = 'vdi'
         [[domain]]\nname = 'db'\nmemory = '8G'\ngroup = 'prod'\nnodes = ['p1']
         [[domain]]\nname = 'a'\nmemory = '9G'\ngroup = 'vdi'\nnodes = ['v1']
         [[domain]]\nname = 'b'\nmemory = '9G'\ngroup = 'vdi'\nnodes = ['v1']",
    );
    let answers = ask_file(
        &estate,
        "forecast --growth 50% --survive=false; forecast --growth 50% --group prod",
    );
    let groups = answers[0]["groups"].as_array().unwrap();
    let steps: Vec<_> = groups.iter().map(|group| (&group["name"], &group["steps"])).collect();
    assert_eq!(steps, [(&json!("vdi"), &json!(0)), (&json!("prod"), &json!(5))]);
    // A move ends the overcommit of v1, and then both VMs can grow once.
    assert_eq!(answers[0]["steps_with_moves"], 1);
    assert_eq!(answers[1]["steps"], 5);

    let resized = ask_file(&estate, "resize '*' --group prod --by 100%; show domains");
    assert_eq!(row(&resized[1], "db")["memory"], 16u64 << 30);
    assert_eq!(row(&resized[1], "a")["memory"], 9u64 << 30);
}

#[test]
fn a_new_profile_describes_a_vm() {
    let answers = ask("profile add large --threads 8; create new --profile large; show domains");
    assert_eq!(row(&answers[2], "new")["memory"], 4u64 << 30);
    assert_eq!(row(&answers[2], "new")["leader"], Value::Null);
}
