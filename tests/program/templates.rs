//! Profiles, shapes and groups, made and changed by commands.

use crate::{Sandbox, row};

#[test]
fn a_changed_shape_sizes_new_jobs_only_also_after_saving() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "node = [{ name = 'n', cores = 16, memory = '64G' }]\n\n[[shape]]\nname = 's' # mine\ncores = 2\n\n[[job]]\nname = 'old'\nshape = 's'\n");
    sandbox.ask(
        "c.toml",
        "shape set s --cores 3 --slots 1; shape set SCORE --cores 4; shape add t --cores 5; save",
    );
    let answers = sandbox.ask(
        "c.toml",
        "submit a --shape s; submit b --shape score; submit c --shape t; show nodes",
    );
    let node = row(&answers[3], "n");
    assert_eq!(
        (&node["threads_used"], &node["slots_used"]),
        (&(2 + 3 + 4 + 5).into(), &(2 + 1 + 4 + 5).into())
    );
}

#[test]
fn only_an_unused_shape_of_ones_own_can_be_removed() {
    let answers = Sandbox::new().ask(
        "demo",
        "shape remove train; shape remove MCORE_HM; shape add train; finish recommend; shape remove train",
    );
    assert_eq!(
        answers.iter().map(|answer| answer["ok"] == true).collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
    assert!(answers[1]["message"].as_str().unwrap().contains("built in"));
}

#[test]
fn a_group_is_made_of_empty_nodes_in_one_step() {
    let script = "group add g --nodes n01; node add x[1-2] --like n01; group add g --nodes x* --policy hybrid; show nodes; undo; show nodes";
    let answers = Sandbox::new().ask("demo", script);
    assert_eq!(answers[0]["ok"], false);
    assert_eq!(
        [&row(&answers[3], "x2")["group"], &row(&answers[5], "x2")["group"]],
        ["g", "default"]
    );
}

#[test]
fn each_kind_is_listed_with_what_uses_it() {
    let answers = Sandbox::new().ask("demo", "show profiles; show shapes; show groups");
    let (ha, train, batch) =
        (row(&answers[0], "ha"), row(&answers[1], "train"), row(&answers[2], "batch"));
    assert_eq!(
        [
            &ha["replicas"],
            &ha["domains"],
            &train["gpus"],
            &train["jobs"],
            &batch["nodes"],
            &batch["slots"]
        ],
        [3, 2, 1, 1, 2, 48]
    );
}
