//! No output replaces an input or another cluster, unless it is told to.

use crate::pty::Console;
use crate::{Sandbox, fixture};

const FILES: [(&str, &str); 7] = [
    ("demo.toml", "[[node]]\nname = 'mine'\ncores = 8\nmemory = '8G'\n"),
    ("other.toml", "[[node]]\nname = 'n'\ncores = 8\nmemory = '8G'\n"),
    ("faulty.html", "node = [{ name = 'n', corse = 8 }]\noops\n"),
    ("n.csv", "name,cores,memory\na,8,8G\n"),
    ("p.allot", "node cordon n01\n"),
    ("coming.allot", "create more\n"),
    ("ha.profile", "numFollowers=0\n"),
];

fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in FILES {
        sandbox.write(name, text);
    }
    std::fs::hard_link(sandbox.path("n.csv"), sandbox.path("twin.csv")).unwrap();
    sandbox
}

#[test]
fn an_input_or_another_cluster_is_replaced_only_with_force() {
    let cases: [(&[&str], &str, &str); 12] = [
        (&["run", "demo", "--save", "demo.toml"], "demo.toml", "holds the cluster `demo`"),
        (&["run", "demo", "-c", "script other.toml"], "other.toml", "holds the cluster `other`"),
        (&["run", "demo", "-c", "report faulty.html"], "faulty.html", "holds the cluster"),
        (&["run", "demo", "--save", "other.toml"], "other.toml", "holds the cluster"),
        (&["run", "other.toml", "-c", "script ./other.toml"], "other.toml", "is the cluster file"),
        (&["run", "demo", "p.allot", "--save", "p.allot"], "p.allot", "is an input"),
        (&["run", "demo", "p.allot", "-c", "undo; script p.allot"], "p.allot", "is an input"),
        (&["run", "demo", "-c", "grow coming.allot --like n01; script coming.allot"], "coming.allot", "is an input"),
        (&["import", "csv", "n.csv", "-o", "n.csv"], "n.csv", "is an input"),
        (&["import", "csv", "n.csv", "-o", "twin.csv"], "n.csv", "is an input"),
        (&["import", "csv", "n.csv", "-o", "other.toml"], "other.toml", "holds the cluster"),
        (
            &["import", "endeca", "ha.profile", "--into", "starter", "-o", "other.toml"],
            "other.toml",
            "holds the cluster",
        ),
    ];
    for (args, file, cause) in cases {
        let sandbox = with_files();
        let before = sandbox.read(file);
        sandbox.allot(args).complains(cause);
        assert_eq!(sandbox.read(file), before);
        sandbox.allot(&[args, &["--force"]].concat()).ok();
        assert_ne!(sandbox.read(file), before);
    }
    with_files().allot_after("exec < n.csv", &["import", "csv", "-", "-o", "n.csv"]).complains("is an input");
    with_files().allot(&["run", "demo", "-c", "script other.toml --force"]).ok();
}

#[test]
fn what_replaces_its_own_kind_goes_on_working() {
    let (sandbox, nodes) = (with_files(), fixture("slurm/nodes.txt"));
    let runs: [&[&str]; 7] = [
        &["run", "other.toml", "-c", "advance 1h", "--save", "other.toml"],
        &["run", "demo", "p.allot", "--save", "planned.toml"],
        &["run", "demo", "p.allot", "-c", "script s.allot; report r.md; report r.html"],
        &["import", "csv", "n.csv", "-o", "imported.toml"],
        &["import", "slurm", "--nodes", &nodes, "-o", "imported.toml"],
        &["import", "endeca", "ha.profile", "--into", "other.toml", "-o", "other.toml"],
        &["import", "endeca", "ha.profile", "--into", "other.toml", "-o", "laid.toml"],
    ];
    for args in [runs, runs].concat() {
        sandbox.allot(args).ok();
    }
}

#[test]
fn an_import_keeps_a_copy_of_an_earlier_one_that_was_edited() {
    let sandbox = with_files();
    let import = || sandbox.allot(&["import", "csv", "n.csv", "-o", "c.toml"]).ok().err;
    assert!(!(import() + &import()).contains("kept") && !sandbox.path("c.toml.edited").exists());
    sandbox.allot(&["run", "c.toml", "-c", "create mine; save"]).ok();
    let edited = sandbox.read("c.toml");
    assert!(import().contains("kept as c.toml.edited"));
    import();
    assert_eq!(sandbox.read("c.toml.edited"), edited);
}

#[test]
fn the_console_asks_before_it_replaces_any_file() {
    let sandbox = with_files();
    let mut console = Console::start(&sandbox, &["demo"]);
    console.send("3i:script p.allot\r").wait_for("p.allot exists").send("\rnw").wait_for("✓ wake catalog");
    assert_eq!(sandbox.read("p.allot"), "node cordon n01\n");
    console.send(":script p.allot\r").wait_for("Replace this file?").send("y").wait_for("wrote p.allot");
    assert_eq!(sandbox.read("p.allot"), "idle catalog\nwake catalog\n");
}

#[test]
fn a_tilde_is_the_home_folder() {
    let sandbox = Sandbox::new();
    let commands = "idle search; save ~/x.toml; script ~/x.allot; report ~/x.md; undo; grow ~/x.allot --like n1";
    sandbox.write("away/note", "").allot_after("cd away", &["run", "starter", "-c", commands, "--save=~/y.toml"]).ok();
    assert!(["x.toml", "x.allot", "x.md", "y.toml"].iter().all(|name| sandbox.path(name).is_file()));
    sandbox.allot(&["run", "starter", "--save", "~/nowhere/x.toml"]).complains("its folder does not exist");
}
