//! Every public item of the library, used as an embedding program would. A change that breaks this breaks them.

use allot::{Cluster, Command, Usage};

use crate::{Sandbox, fixture};

fn applied(cluster: &Cluster, text: &str) -> Cluster {
    cluster.apply(&text.parse().unwrap()).unwrap().0
}

#[test]
fn views_read_every_kind_of_thing() {
    let cluster = Cluster::load(fixture("format-1/cluster.toml")).unwrap();
    let node = cluster.node("東京 1").unwrap();
    let Usage { used, capacity, .. } = node.threads();
    assert_eq!(
        (cluster.name(), cluster.nodes().count(), node.name(), node.state(), used, capacity),
        ("every feature", 6, "東京 1", "up", 2000, 7500)
    );
    assert_eq!([node.memory(), node.slots(), node.gpus(), node.storage()].map(|usage| usage.used), [6 << 30, 1, 0, 0]);
    let domain = cluster.domains().nth(1).unwrap();
    assert_eq!(
        (domain.name(), domain.state(), domain.replicas(), domain.leader()),
        ("keys", "active", 1, domain.nodes().next())
    );
    let job = cluster.jobs().last().unwrap();
    assert_eq!((job.name(), job.running(), job.waiting(), job.reason()), ("later", 0, 1, Some("held")));
    let consumer = cluster.consumers().last().unwrap();
    assert_eq!(
        (consumer.name(), consumer.group(), consumer.demand(), consumer.allocated(), consumer.used()),
        ("Pricing", "hybrid", 2, 2, 0)
    );
}

#[test]
fn commands_give_events_or_refusals_and_the_result_can_be_saved() {
    let cluster = Cluster::from_toml("# Mine.\nnode = [{ name = 'n', cores = 4, memory = '8G' }]").unwrap();
    let command = Command::from_words(["create", "a; b"]).unwrap();
    let (full, events) = cluster.apply(&command).unwrap();
    let event = &events[1];
    assert_eq!(
        (event.kind(), event.name(), event.nodes().collect(), event.count()),
        ("leader_placed", "a; b", vec!["n"], 1)
    );
    assert_eq!(
        (command.to_string().as_str(), event.to_string().as_str()),
        ("create 'a; b'", "a; b: leader placed on n")
    );

    let refusal = full.apply(&"create c".parse().unwrap()).unwrap_err();
    let (node, causes) = refusal.nodes().next().unwrap();
    assert_eq!(
        (refusal.reason(), node, causes[0].code(), causes[0].need_and_free()),
        ("no_capacity", "n", "threads", Some((4000, 0)))
    );
    assert!(refusal.to_string().starts_with("No node can take") && "show nodes".parse::<Command>().is_err());

    let (sandbox, idle) = (Sandbox::new(), applied(&full, "idle 'a; b'"));
    idle.save(sandbox.path("c.toml")).unwrap();
    assert!(sandbox.read("c.toml") == idle.to_toml().unwrap() && sandbox.read("c.toml").starts_with("# Mine."));
}

#[test]
fn its_types_can_cross_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let cluster = shared(Cluster::from_toml("").unwrap());
    let refusal = shared(cluster.apply(&shared("wake x".parse().unwrap())).unwrap_err());
    assert_eq!(refusal.reason(), "not_found");
    assert!(shared(Cluster::from_toml("format = 2").unwrap_err()).to_string().contains("newer"));
}
