//! Refusals and their fixes must not mislead.

use crate::Sandbox;

#[test]
fn a_refused_glob_names_the_member_that_failed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'n[1-2]', cores = 64, memory = '8G' }]\n\
         domain = [{ name = 'a', memory = '1G', threads = 8 }, { name = 'b', memory = '7G' }, { name = 'c', memory = '1G', threads = 8 }]",
    );
    for commands in [
        "resize '*' --by 50%",
        "move '*' n2 n1",
        "idle '*'; set min_threads 5; wake '*'",
        "idle '*'; resize b --memory 9G; wake '?'",
    ] {
        let answer = sandbox.ask("c.toml", commands).pop().unwrap();
        assert!(
            answer["member"] == "b" && answer["message"].as_str().unwrap().contains("`b`"),
            "{answer}"
        );
    }
    assert!(sandbox.ask("c.toml", "resize b --by 50%")[0].get("member").is_none());
}

/// Each fix's summary and cost.
fn offered(sandbox: &Sandbox, cluster: &str, commands: &str) -> Vec<String> {
    let answer = sandbox.ask(cluster, commands).pop().unwrap();
    assert!(!answer.to_string().contains("--zone ''"), "{answer}");
    let words = |fix: &serde_json::Value| {
        format!("{}: {}", fix["summary"].as_str().unwrap(), fix["cost"].as_str().unwrap())
    };
    answer["fixes"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn new_nodes_go_into_real_zones_or_the_fix_says_that_it_needs_another() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'a', cores = 8, memory = '16G', zone = 'x', price = 1.2 }, { name = 'b', cores = 8, memory = '16G', zone = 'y', price = 1.2 }]\n\
         domain = [{ name = 'd', replicas = 2, spread = 'zone', memory = '10G' }]",
    );
    for (commands, wanted) in [
        ("create e --replicas 2 --spread zone --memory 10G", "add 2 nodes: 2.40 an hour"),
        (
            "rescale d 3",
            "add 1 node like a, with a further zone: needs a further zone, 1.20 an hour",
        ),
        ("node drain b", "add 1 node like b: 1.20 an hour, 1 replica moves"),
        ("resize d --memory 20G", "add 2 nodes: 2.40 an hour or more, 2 replicas move"),
    ] {
        let offered = offered(&sandbox, "c.toml", commands);
        assert!(offered.contains(&wanted.to_owned()), "{commands}: {offered:?}");
    }
}

#[test]
fn fixes_say_what_they_cost_and_the_harmful_come_last() {
    let sandbox = Sandbox::new();
    insta::assert_debug_snapshot!(
        ["node drain n03", "node drain n04", "node drain g02"]
            .map(|drain| offered(&sandbox, "demo", drain))
    );
}

#[test]
fn a_move_that_is_enough_is_not_offered_again_as_adding_no_nodes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'a', cores = 8, memory = '8G' }, { name = 'b', cores = 8, memory = '32G' }]\n\
         domain = [{ name = 'd', memory = '4G', nodes = ['a'] }]",
    );
    assert_eq!(
        offered(&sandbox, "c.toml", "resize d --memory 20G"),
        ["7 GiB memory: less than was asked", "move d to b: 1 replica moves"]
    );
}

#[test]
fn of_two_kinds_of_node_that_would_do_the_cheaper_is_offered() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'big', cores = 32, memory = '64G', zone = 'x', price = 1 }, { name = 'small', cores = 8, memory = '16G', zone = 'y', price = 0.4 }]",
    );
    for create in
        ["create e --replicas 3 --memory 2G", "create e --replicas 3 --spread zone --memory 2G"]
    {
        let offered = offered(&sandbox, "c.toml", create);
        assert!(offered.iter().any(|fix| fix.starts_with("add 1 node like small")), "{offered:?}");
    }
}

#[test]
fn a_refused_drain_says_that_the_room_is_what_the_other_moves_leave() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'a', cores = 64, memory = '16G' }, { name = 'b', cores = 64, memory = '8G' }]\n\
         domain = [{ name = 'd', memory = '6G', nodes = ['a'] }, { name = 'e', memory = '6G', nodes = ['a'] }]",
    );
    let out = sandbox.allot(&["run", "c.toml", "-c", "node drain a"]).out;
    assert!(out.contains("e, once the rest has moved:") && out.contains("2 GiB free"), "{out}");
}
