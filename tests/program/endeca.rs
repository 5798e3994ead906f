//! Endeca's settings, in the forms that people save them.

use crate::{Sandbox, row, utf16};

#[test]
fn endecas_settings_reach_the_domains_of_a_cluster() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "# Mine.\n\nnode = [{ name = 'n[1-3]', cores = 8, memory = '8G' }]\ndomain = [{ name = 'd', index = '40M' }]\n",
    );
    sandbox.write(
        "EndecaServer.properties",
        utf16(
            "! server\r\nendeca-memory-to-index-size-ratio : 1.5 \r\nendeca-threads-allowed-per-core=\\\r\n  2.0\r\n",
        ),
    );
    sandbox.write(
        "default.profile",
        "numFollowers=1\nNUMCOMPUTETHREADS = 6\ncomputeCacheSizeMB=4 # small\nautoIdle=TRUE\nidleTimeoutMinutes=5",
    );
    sandbox.write("ro.profile", "numFollowers=2\nreadOnly=true\n");
    sandbox
        .allot(&[
            "import",
            "endeca",
            "EndecaServer.properties",
            "default.profile",
            "ro.profile",
            "--into",
            "c.toml",
            "-o",
            "c.toml",
        ])
        .ok();
    let answers =
        sandbox.ask("c.toml", "show nodes; advance 5m; create r --profile ro; show domains");
    assert_eq!(
        ["memory_used", "threads_used", "threads_capacity"]
            .map(|key| row(&answers[0], "n2")[key].as_u64().unwrap()),
        [64 << 20, 6, 16]
    );
    assert!(
        row(&answers[3], "d")["state"] == "idle"
            && row(&answers[3], "r")["replicas"] == 2
            && sandbox.read("c.toml").contains("# Mine.")
    );
    sandbox
        .write("bad.profile", "\nnumFollowers=two")
        .allot(&["import", "endeca", "bad.profile", "--into", "c.toml"])
        .complains("bad.profile:2: numFollowers");
    sandbox
        .allot(&["import", "endeca", "c.toml", "--into", "c.toml"])
        .complains("none of Endeca's settings");
}

#[test]
fn endeca_oversubscribes_unless_told_not_to_and_its_cgroups_become_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "cluster.note = 'mine'\nnode = [{ name = 'n', cores = 4, memory = '64G' }]\n",
    );
    sandbox
        .write("plain.profile", "numFollowers=0\n")
        .write("firm.profile", "allowOversubscribe=false\n");
    sandbox.write("EndecaServer.properties", "endeca-cgroups-enabled=true\n");
    let files = ["plain.profile", "firm.profile", "EndecaServer.properties"];
    for _ in 0..2 {
        sandbox
            .allot(
                &[&["import", "endeca", "--into", "c.toml", "-o", "c.toml"], &files[..]].concat(),
            )
            .ok();
    }
    let answers = sandbox.ask("c.toml", "fit --profile plain; fit --profile firm");
    assert_eq!([&answers[0]["count"], &answers[1]["count"]], [10, 1]);
    assert_eq!(
        answers[0]["notes"][0]["note"],
        "mine; Endeca's cgroup settings are not modelled (endeca-cgroups-enabled=true), so less may fit; state each node's cgroup_limit"
    );
}
