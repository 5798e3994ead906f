//! A good answer says what it leaves out.

use crate::Sandbox;

const NODES: &str = "[[node]]\nname = 'n[1-3]'\ncores = 8\nmemory = '8G'\n";

fn says(cluster: &str, command: &str) -> String {
    Sandbox::new().write("c.toml", cluster).allot(&["run", "c.toml", "-c", command]).ok().out
}

#[test]
fn survive_mentions_trouble_that_no_failure_adds_to() {
    for (domain, ending) in [
        ("memory = '1G'", "3 failures."),
        ("memory = '9G'", "but is already short of replicas."),
        (
            "memory = '1G'\nthreads = 8\nnodes = ['n1']\n[[job]]\nname = 'j'\ncores = 1\nnodes = { n1 = 1 }",
            "already overcommitted.",
        ),
    ] {
        let out = says(&format!("{NODES}[[domain]]\nname = 'd'\n{domain}"), "survive");
        assert!(out.lines().next().unwrap().ends_with(ending), "{out}");
    }
}

#[test]
fn fit_says_when_it_leaves_the_shares_out() {
    let planned = format!("{NODES}[[consumer]]\nname = 'c'");
    let mentions = |cluster, command| says(cluster, command).contains("Shares are not counted");
    assert!(mentions(&planned, "fit --cores 1") && mentions(&planned, "fit --cores 1 --survive"));
    assert!(!mentions(&planned, "fit --cores 1 --consumer c") && !mentions(NODES, "fit --cores 1"));
}

#[test]
fn a_node_that_takes_nothing_shows_nothing_as_free() {
    let shows_free = |command| says(NODES, command).lines().any(|line| line.starts_with("free"));
    assert_eq!(["why n1", "node fail n1; why n1", "node cordon n1; why n1"].map(shows_free), [true, false, false]);
}

#[test]
fn why_gives_the_clusters_note_with_a_promise_of_room() {
    let work = "[[domain]]\nname = 'd'\nmemory = '1G'\nstate = 'idle'\n[[job]]\nname = 'j'\nhold = true";
    for command in ["why d", "why j"] {
        assert!(says(&format!("[cluster]\nnote = 'a guess'\n{NODES}{work}"), command).contains("a guess"), "{command}");
    }
}

#[test]
fn check_mentions_the_held_work_that_it_passes() {
    let cluster = format!("{NODES}[[job]]\nname = 'j'\nhold = true");
    assert!(Sandbox::new().write("c.toml", cluster).allot(&["check", "c.toml"]).ok().out.contains("1 task held"));
}

#[test]
fn an_inventory_says_in_every_verdict_that_its_load_is_unknown() {
    let sandbox = Sandbox::new();
    sandbox.write("i.csv", "name,cores,memory\nn,8,8G\n").allot(&["import", "csv", "i.csv", "-o", "c.toml"]).ok();
    assert!(sandbox.ask("c.toml", "fit")[0]["notes"].to_string().contains("does not say what runs"));
}
