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
        assert!(answer["member"] == "b" && answer["message"].as_str().unwrap().contains("`b`"), "{answer}");
    }
    assert!(sandbox.ask("c.toml", "resize b --by 50%")[0].get("member").is_none());
}
