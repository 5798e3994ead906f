//! What counts as demand, and what counts as the pool.

use serde_json::Value;

use crate::{Sandbox, row, rows};

fn running(answer: &Value) -> Vec<u64> {
    rows(answer).map(|job| job["running"].as_u64().unwrap()).collect()
}

#[test]
fn a_task_that_no_node_could_take_holds_no_share() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'n[1-3]', cores = 4, memory = '8G' }]\nconsumer = [{ name = 'a' }, { name = 'b' }]",
    );
    let answers = sandbox.ask(
        "c.toml",
        "submit huge --consumer a --cores 4 --memory 9G --queue; submit many --consumer b --count 20 --queue; show jobs; \
         node add big --cores 4 --memory 16G; show jobs; node fail big; show jobs",
    );
    assert_eq!([2, 4, 6].map(|at| running(&answers[at])), [[0, 12], [1, 12], [0, 12]]);
    assert_eq!(row(&answers[6], "huge")["reason"], "no_capacity");
}

#[test]
fn a_ratio_matters_once_the_pool_leaves_out_held_cores() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "node = [{ name = 'n', cores = 24, memory = '64G', reserved_threads = 2 }]\ndomain = [{ name = 'd', threads = 10 }]\n\
         consumer = [{ name = 'a' }, { name = 'b' }]\njob = [{ name = 'x', consumer = 'a', cores = 1, count = 12 }]
         group = [{ name = 'default', pool = 'slots' }]",
    );
    let answers = sandbox.ask(
        "c.toml",
        "submit y --consumer b --cores 1 --count 12 --queue; consumer set b --ratio 2; show jobs; why y; \
         group set default --pool auto; show jobs; why y",
    );
    assert_eq!([2, 5].map(|at| running(&answers[at])), [[12, 0], [4, 8]]);
    assert_eq!(
        [3, 6].map(|at| answers[at]["message"]
            .as_str()
            .unwrap()
            .contains("12 of the pool's 24 slots")),
        [true, false]
    );
}

#[test]
fn by_default_only_a_node_whose_cores_are_held_gives_fewer_than_all_its_slots() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "node = [{ name = 'n[1-2]', cores = 16, memory = '64G', slots = 40 }]");
    let answers = sandbox
        .ask("c.toml", "show groups; create d --threads 6; show groups; idle d; show groups");
    assert_eq!([0, 2, 4].map(|at| row(&answers[at], "default")["slots"].clone()), [80, 50, 80]);
}
