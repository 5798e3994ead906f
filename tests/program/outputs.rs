//! An output replaces only the cluster's own file, an empty one, or an unedited output like itself,
//! unless it is told to.

use crate::pty::Console;
use crate::{Sandbox, fixture};

const FILES: [(&str, &str); 10] = [
    ("web.yaml", include_str!("../../sample-clusters/search.yaml")),
    ("notes.md", "# My notes\n"),
    ("named.toml", "cluster = { name = 'demo' }\n"),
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
fn a_users_file_is_replaced_only_with_force() {
    let cases: [(&[&str], &str); 12] = [
        (&["run", "kubernetes", "-c", "fit --file web.yaml; script web.yaml"], "web.yaml"),
        (&["run", "demo", "-c", "report notes.md"], "notes.md"),
        (&["run", "demo", "-c", "save named.toml"], "named.toml"),
        (&["run", "demo", "--save", "demo.toml"], "demo.toml"),
        (&["run", "demo", "-c", "report faulty.html"], "faulty.html"),
        (&["run", "other.toml", "-c", "script ./other.toml"], "other.toml"),
        (&["run", "demo", "p.allot", "--save", "p.allot"], "p.allot"),
        (
            &["run", "demo", "-c", "grow coming.allot --like n01; script coming.allot"],
            "coming.allot",
        ),
        (&["import", "csv", "n.csv", "-o", "n.csv"], "n.csv"),
        (&["import", "csv", "n.csv", "-o", "twin.csv"], "n.csv"),
        (&["import", "csv", "n.csv", "-o", "other.toml"], "other.toml"),
        (
            &["import", "endeca", "ha.profile", "--into", "starter", "-o", "other.toml"],
            "other.toml",
        ),
    ];
    for (args, file) in cases {
        let sandbox = with_files();
        let before = sandbox.read(file);
        sandbox.allot(args).complains("exists, and is not an unedited");
        assert_eq!(sandbox.read(file), before);
        sandbox.allot(&[args, &["--force"]].concat()).ok();
        assert_ne!(sandbox.read(file), before);
    }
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
        &["import", "slurm", &nodes, "-o", "imported.toml"],
        &["import", "endeca", "ha.profile", "--into", "other.toml", "-o", "other.toml"],
        &["import", "endeca", "ha.profile", "--into", "other.toml", "-o", "laid.toml"],
    ];
    for args in [runs, runs].concat() {
        sandbox.allot(args).ok();
    }
}

#[test]
fn an_earlier_output_is_kept_once_it_is_edited_and_from_other_kinds() {
    let sandbox = with_files();
    sandbox
        .write("empty.md", "")
        .ask("demo", "idle catalog; report empty.md; script s.allot; save c.toml; save d.toml");
    let run = |cluster, command| sandbox.allot(&["run", cluster, "-c", command]);
    run("demo", "script c.toml").complains("is not an unedited script");
    run("starter", "save c.toml").complains("is not an unedited copy of this cluster");
    run("d.toml", "wake catalog; save").ok();
    run("demo", "save d.toml").complains("is not an unedited copy");
    for (name, command) in
        [("empty.md", "report empty.md"), ("s.allot", "script s.allot"), ("c.toml", "save c.toml")]
    {
        run("demo", command).ok();
        sandbox.write(name, sandbox.read(name) + "# mine\n");
        run("demo", command).complains("is not an unedited");
    }
}

#[test]
fn no_edit_to_an_import_is_ever_lost() {
    let sandbox = with_files();
    let import = |more: &[&str]| {
        sandbox.allot(&[&["import", "csv", "n.csv", "-o", "c.toml"], more].concat())
    };
    import(&[]).ok();
    for (domain, copy) in [("first", "c.toml.edited"), ("second", "c.toml.edited.2")] {
        sandbox.allot(&["run", "c.toml", "-c", &format!("create {domain}; save")]).ok();
        import(&[]).ok();
        assert!(sandbox.read("c.toml").contains(domain));
        assert!(import(&["--force"]).ok().err.contains(&format!("kept as {copy}.")));
        assert!(!sandbox.read("c.toml").contains(domain));
    }
    assert!(
        sandbox.read("c.toml.edited").contains("first")
            && sandbox.read("c.toml.edited.2").contains("second")
    );
}

#[test]
fn an_import_with_its_checksum_in_its_heading_is_still_known() {
    let sandbox = with_files();
    let text = sandbox.allot(&["import", "csv", "n.csv"]).ok().out;
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines[1..].rotate_right(1);
    sandbox.write("c.toml", lines.concat()).allot(&["import", "csv", "n.csv", "-o", "c.toml"]).ok();
}

#[test]
fn the_console_asks_before_it_replaces_any_file() {
    let sandbox = with_files();
    let mut console = Console::start(&sandbox, &["demo"]);
    console
        .send("3i:script p.allot\r")
        .wait_for("p.allot exists")
        .send("\rnw")
        .wait_for("✓ wake catalog");
    assert_eq!(sandbox.read("p.allot"), "node cordon n01\n");
    console
        .send(":script p.allot\r")
        .wait_for("Replace this file?")
        .send("y")
        .wait_for("wrote p.allot");
    assert_eq!(sandbox.read_output("p.allot"), "idle catalog\nwake catalog\n");
}

#[test]
fn a_tilde_is_the_home_folder() {
    let sandbox = Sandbox::new();
    let commands = "idle search; save ~/x.toml; script ~/x.allot; report ~/x.md; undo; grow ~/x.allot --like n1";
    sandbox
        .write("away/note", "")
        .allot_after("cd away", &["run", "starter", "-c", commands, "--save=~/y.toml"])
        .ok();
    assert!(
        ["x.toml", "x.allot", "x.md", "y.toml"].iter().all(|name| sandbox.path(name).is_file())
    );
    sandbox
        .allot(&["run", "starter", "--save", "~/nowhere/x.toml"])
        .complains("its folder does not exist");
}
