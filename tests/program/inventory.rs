//! Spreadsheets and Endeca's settings, in the forms that people save them.

use crate::{Ran, Sandbox, row, utf16};

fn csv(bytes: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    Sandbox::new().write("nodes.csv", bytes).allot(&[&["import", "csv", "nodes.csv"], options].concat())
}

fn entries(ran: Ran) -> String {
    ran.ok().out.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_usual_form_gives_the_same_nodes() {
    let clean = entries(csv("name,cores,memory,price\nzürich-1,1.5,1024G,0.77\nb,16,64G,\n", &[]));
    assert!(clean.contains("name = \"zürich-1\"\ncores = 1.5\nmemory = \"1TiB\"\nprice = 0.77"));
    let forms: [Vec<u8>; 5] = [
        "\u{feff}Inventory 2026;;;\r\n;;;\r\nHostname;vCPUs;RAM (GB);Cost/h\r\nzürich-1;1,5;1.024;0,77 €\r\n;;;\r\nb;16;64;\r\nTotal;17,5;1.088;\r\n".into(),
        utf16("HOST\tCPU\tmemory_mb\tprice\r\nzürich-1\t1.5\t1,048,576\t$0.77\r\nb\t16\t65536\tn/a\r\n"),
        b"sep=;\rNode Name;Cores;MemoryGiB;Price;Owner\rz\xfcrich-1;1.5;1 024;0.77;x\rb;16.0;64\r".into(),
        " Server , \"# of CPUs\" , RAM , Price\n zürich-1 , \"1.5\" , 1 TB , 0.77\n b , 16 cores , 64 gb , -".into(),
        "name|cores|memory [GB]|price\nzürich-1|1.5|1024|0.77\nname|cores|memory [GB]|price\nb|16|64|\n".into(),
    ];
    for form in forms {
        assert_eq!(entries(csv(form, &[])), clean);
    }
}

#[test]
fn a_row_of_units_a_second_note_and_a_zone_in_another_case_are_understood() {
    let untidy = csv("name,cores,RAM,Zone,Notes,Remarks\n,,(GB),,,\na,4,8,East,x,y\nb,4,8,east,,\n", &[]);
    assert_eq!(entries(untidy), entries(csv("name,cores,memory,zone,note\na,4,8G,East,x\nb,4,8G,East,\n", &[])));
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let cases: [(&str, &[&str], &str); 4] = [
        ("name,cores,memory\na,4,64\n", &["--unit", "GB"], "64GiB"),
        ("name;cores;RAM (GB)\na;4;1,024\n", &["--decimal", "point"], "1TiB"),
        ("name,cores,CPUs,memory\na,4,8,1G\n", &["--column", "cores=CPUs"], "cores = 8"),
        ("name,Kerne,memory\na,4,1G\n", &["--column", "cores=kerne"], "cores = 4"),
    ];
    for (text, option, result) in cases {
        csv(text, &[]).complains(option[0]);
        assert!(csv(text, option).ok().out.contains(result));
    }
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let ran = csv("name,cores,memory\n\na,4,1G\na,4,1G\nb,4,1,5G\nc,4", &[]);
    ["nodes.csv:4: `a` is on line 3 too", "nodes.csv:5: it has more cells", "nodes.csv:6: `memory` is empty"]
        .into_iter()
        .for_each(|words| ran.complains(words));
}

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
    let answers = sandbox.ask("c.toml", "show nodes; advance 5m; create r --profile ro; show domains");
    assert_eq!(
        ["memory_used", "threads_used", "threads_capacity"].map(|key| row(&answers[0], "n2")[key].as_u64().unwrap()),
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
    sandbox.allot(&["import", "endeca", "c.toml", "--into", "c.toml"]).complains("none of Endeca's settings");
}

#[test]
fn endeca_oversubscribes_unless_told_not_to_and_its_cgroups_become_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "cluster.note = 'mine'\nnode = [{ name = 'n', cores = 4, memory = '64G' }]\n");
    sandbox.write("plain.profile", "numFollowers=0\n").write("firm.profile", "allowOversubscribe=false\n");
    sandbox.write("EndecaServer.properties", "endeca-cgroups-enabled=true\n");
    let files = ["plain.profile", "firm.profile", "EndecaServer.properties"];
    for _ in 0..2 {
        sandbox.allot(&[&["import", "endeca", "--into", "c.toml", "-o", "c.toml"], &files[..]].concat()).ok();
    }
    let answers = sandbox.ask("c.toml", "fit --profile plain; fit --profile firm");
    assert_eq!([&answers[0]["count"], &answers[1]["count"]], [10, 1]);
    assert_eq!(
        answers[0]["notes"][0]["note"],
        "mine; Endeca's cgroup settings are not modelled (endeca-cgroups-enabled=true), so less may fit; state each node's cgroup_limit"
    );
}
