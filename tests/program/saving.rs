//! Saving keeps what the user wrote, and a save that fails loses nothing.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;

use crate::pty::Console;
use crate::{PROGRAM, Ran, Sandbox, rows, utf16};

const FILE: &str = r#"# My cluster.

# The rack.
[[Node]]
name = "n[1-3]"   # three of them
Memory = "64 gb"  # each
cores = 8

# Doomed.
[[domain]]
name = "old"

[[consumer]]
name = "a/b"
[[consumer.window]]  # nights
from = "22:00"
to = "06:00"
ratio = 2

# Kept.
[[domain]]
replicas = 1 # for now
name = "web"

[[consumer]]
name = "a"
# The end.
"#;

#[test]
fn comments_order_and_spelling_are_kept() {
    let sandbox = Sandbox::new();
    let commands = "delete old; rescale web 2; node cordon n2; create new --index 1.5G; advance 1m";
    sandbox
        .write("c.toml", FILE)
        .allot(&["run", "c.toml", "-c", commands, "--save", "c.toml"])
        .ok();
    let saved = sandbox.read("c.toml");
    insta::assert_snapshot!(saved);
    sandbox.allot(&["run", "c.toml", "--save", "c.toml"]).ok();
    assert_eq!(sandbox.read("c.toml"), saved);
}

#[test]
fn inline_tables_stay_inline() {
    let sandbox = Sandbox::new();
    let file = "node = [\n  # first\n  { name = 'a', cores = 8, memory = '8G' }, # small\n  { name = 'b', cores = 8, memory = '8G' },\n]\n";
    sandbox
        .write("c.toml", file)
        .allot(&["run", "c.toml", "-c", "node fail a; node add c --like b", "--save", "c.toml"])
        .ok();
    insta::assert_snapshot!(sandbox.read("c.toml"));
}

#[test]
fn the_comment_after_a_lists_last_entry_outlives_it() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "node = [\n  { name = 'a', cores = 8, memory = '8G' } # rented\n]\n");
    sandbox.allot(&["run", "c.toml", "-c", "node remove a", "--save", "c.toml"]).ok();
    assert!(sandbox.read("c.toml").contains("# rented"));
}

#[test]
fn line_ends_and_encoding_are_kept() {
    let (sandbox, windows) = (Sandbox::new(), |text: &str| text.replace('\n', "\r\n"));
    let resave = |bytes: Vec<u8>| {
        sandbox.write("c.toml", bytes).allot(&["run", "c.toml", "--save", "c.toml"]).ok();
        fs::read(sandbox.path("c.toml")).unwrap()
    };
    let plain = String::from_utf8(resave(FILE.into())).unwrap();
    assert_eq!(
        resave(format!("\u{feff}{}", windows(FILE)).into()),
        format!("\u{feff}{}", windows(&plain)).into_bytes()
    );
    assert_eq!(resave(utf16(&windows(FILE))), utf16(&windows(&plain)));
}

#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    let sandbox = Sandbox::new();
    fs::set_permissions(
        sandbox.write("real/c.toml", FILE).path("real/c.toml"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    symlink("real/c.toml", sandbox.path("link.toml")).unwrap();
    sandbox.allot(&["run", "link.toml", "-c", "create fresh", "--save", "link.toml"]).ok();
    assert!(
        sandbox.path("link.toml").is_symlink() && sandbox.read("real/c.toml").contains("fresh")
    );
    assert_eq!(sandbox.path("real/c.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file_whole() {
    let sandbox = Sandbox::new();
    sandbox
        .write("c.toml", FILE)
        .allot_after("trap '' XFSZ; ulimit -f 0", &SAVE_FRESH)
        .complains("cannot write c.toml");
    assert_eq!(
        (sandbox.read("c.toml").as_str(), sandbox.path("").read_dir().unwrap().count()),
        (FILE, 1)
    );
}

#[test]
fn a_failed_save_keeps_the_model_and_a_changed_file_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let mut console = Console::start(sandbox.write("c.toml", FILE), &["c.toml"]);
    console.send("cfresh\r").wait_for("unsaved");
    sandbox.write("c.toml", "# changed meanwhile\n");
    console
        .send("\x13")
        .wait_for("changed on disk")
        .send(":save no/such/folder.toml\r")
        .wait_for("cannot write");
    assert_eq!(sandbox.read("c.toml"), "# changed meanwhile\n");
    console.send(":save --force\r").wait_for("wrote c.toml");
    assert!(sandbox.read("c.toml").contains("fresh"));
}

#[test]
fn windows_1252_keeps_its_letters() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        b"# \x84gro\xdf\x93\n[[node]]\nname = 'M\xfcnchen'\ncores = 8\nmemory = '8G'\n",
    );
    sandbox.allot(&["run", "c.toml", "-c", "create d", "--save", "c.toml"]).ok();
    assert!(
        ["# „groß“\n", "name = 'München'"].iter().all(|text| sandbox.read("c.toml").contains(text))
    );
}

#[test]
fn a_file_that_was_not_decoded_exactly_is_never_saved_over() {
    let node = "[[node]]\nname = 'München'\ncores = 8\nmemory = '8G'\n";
    let mixed = [node.as_bytes(), b"# caf\xe9\n"].concat();
    let marked = ["\u{feff}".as_bytes(), &mixed].concat();
    let half_a_pair = [utf16(&format!("{node}# ")), vec![0x00, 0xd8, b'\n', 0]].concat();
    for bytes in [mixed, marked, half_a_pair] {
        let sandbox = Sandbox::new();
        sandbox
            .write("c.toml", &bytes)
            .allot(&["run", "c.toml", "--save", "c.toml", "--force"])
            .complains("encoding");
        assert_eq!(fs::read(sandbox.path("c.toml")).unwrap(), bytes);
        sandbox.allot(&["run", "c.toml", "--save", "copy.toml"]).ok();
    }
}

const SAVE_FRESH: [&str; 6] = ["run", "c.toml", "-c", "create fresh", "--save", "c.toml"];

#[test]
fn a_redirected_stream_is_added_to() {
    let sandbox = Sandbox::new();
    for (redirection, stream, wanted) in [
        (
            ">> log",
            "stdout",
            "old\nok: node cordon n1\n  n1 cordoned\nnode cordon n1\nwrote /dev/stdout\n",
        ),
        (
            "> log",
            "stdout",
            "ok: node cordon n1\n  n1 cordoned\nnode cordon n1\nwrote /dev/stdout\n",
        ),
        ("2>> log", "stderr", "old\nnode cordon n1\n"),
        ("7>> log", "fd/7", "old\nnode cordon n1\n"),
    ] {
        let (setup, commands) =
            (format!("exec {redirection}"), format!("node cordon n1; script /dev/{stream}"));
        sandbox
            .write("log", "old\n")
            .allot_after(&setup, &["run", "starter", "-c", &commands])
            .ok();
        assert_eq!(sandbox.read("log"), wanted);
    }
}

#[test]
fn a_hard_link_is_kept_whether_the_file_grows_or_shrinks() {
    let sandbox = Sandbox::new();
    fs::hard_link(sandbox.write("c.toml", FILE).path("c.toml"), sandbox.path("twin.toml")).unwrap();
    sandbox.allot(&SAVE_FRESH).ok();
    assert!(sandbox.read("twin.toml").contains("fresh"));
    sandbox.allot(&["run", "c.toml", "-c", "delete '*'", "--save", "c.toml"]).ok();
    assert_eq!(rows(&sandbox.ask("twin.toml", "show domains")[0]).count(), 0);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn an_acl_is_kept() {
    // As Linux stores it: the owner, user 4242, the group, the mask, and others.
    let entries: [(u16, u16, u32); 5] =
        [(1, 6, !0), (2, 6, 4242), (4, 4, !0), (16, 6, !0), (32, 0, !0)];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let acl = [2u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat();
    let (sandbox, name) = (Sandbox::new(), "system.posix_acl_access");
    xattr::set(sandbox.write("c.toml", FILE).path("c.toml"), name, &acl).unwrap();
    sandbox.allot(&SAVE_FRESH).ok();
    assert!(sandbox.read("c.toml").contains("fresh"));
    assert_eq!(xattr::get(sandbox.path("c.toml"), name).unwrap(), Some(acl));
}

#[test]
fn another_users_file_keeps_its_owner_or_is_refused() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can play two users");
    }
    let sandbox = Sandbox::new();
    let set_mode = |name, mode| {
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    chown(sandbox.write("c.toml", FILE).path("c.toml"), Some(4242), Some(4242)).unwrap();
    set_mode("", 0o777);
    // The other user may not be able to reach the build folder.
    Ran::of(sandbox.command("/bin/cp").args([PROGRAM, "allot"])).ok();
    let save =
        || Ran::of(sandbox.command(sandbox.path("allot")).uid(4343).gid(4343).args(SAVE_FRESH));
    set_mode("c.toml", 0o644);
    save().complains("Permission denied");
    assert_eq!(sandbox.read("c.toml"), FILE);
    set_mode("c.toml", 0o666);
    save().ok();
    assert!(
        sandbox.read("c.toml").contains("fresh")
            && sandbox.path("c.toml").metadata().unwrap().uid() == 4242
    );
}

#[test]
fn only_our_own_abandoned_drafts_are_cleared() {
    let sandbox = Sandbox::new();
    let names = [".allot-AbC123.draft", ".allot-inUse1.draft", ".allot-backup"];
    for name in names {
        sandbox.write(name, "half");
    }
    let in_use = fs::File::open(sandbox.path(names[1])).unwrap();
    in_use.lock().unwrap();
    sandbox.write("c.toml", FILE).allot(&SAVE_FRESH).ok();
    assert_eq!(names.map(|name| sandbox.path(name).exists()), [false, true, true]);
}

#[test]
fn a_sub_table_far_from_its_entry_is_read_and_stays_its_own() {
    let sandbox = Sandbox::new();
    let filler: String =
        (0..7000).map(|n| format!("[[domain]]\nname = 'd{n}'\nstate = 'idle'\n")).collect();
    let entries = "[[node]]\nname = 'n'\ncores = 8\nmemory = '8G'\n[[consumer]]\nname = 'a'\n[[job]]\nname = 'j'\nconsumer = 'a'";
    let far = "[[consumer.window]]\nfrom = '00:00'\nto = '12:00'\nratio = 7\n['job'.nodes]\nn = 1";
    sandbox.write("c.toml", format!("{entries}\n{filler}{far}\n"));
    sandbox
        .allot(&[
            "run",
            "c.toml",
            "-c",
            "consumer add b; submit k --consumer b --hold",
            "--save",
            "c.toml",
        ])
        .ok();
    let answers = sandbox.ask("c.toml", "show shares; show jobs");
    assert_eq!(rows(&answers[0]).map(|row| &row["ratio"]).collect::<Vec<_>>(), [7, 1]);
    assert_eq!(rows(&answers[1]).map(|row| &row["running"]).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn comments_inside_a_changed_value_are_kept() {
    let file = r#"[[node]]
name = "a"
cores = 8
memory = "8G"
tags = [ # 1 all tags
  # 2 above ssd
  'ssd', # 3 after ssd
  "old", # 4 after old
  "fast#" # 5 after fast
  # 6 below all
] # 7 after the list

[[node]]
name = "b"
cores = 8
memory = "8G"
tags = ["gone", # 8 emptied
]

[[job]]
name = "j"
count = 2
consumer = "c"
# 9 above a sub-table
[job.nodes]
a = 2 # 10 in it

[[job]]
name = "k"
consumer = "c"
nodes = { # 11 in an inline table
  b = 1 }

[[consumer]]
name = "c"
[[consumer.window]] # 12 nights
from = "22:00" # 13 late
to = "06:00"
ratio = 2
"#;
    let commands = "node set a --tags 'fast#,new,ssd'; node set b --tags ''; finish j --count 1; node drain b; \
                    consumer set c --window 'from=21:00 to=06:00 ratio=2'";
    let sandbox = Sandbox::new();
    sandbox
        .write("c.toml", file)
        .allot(&["run", "c.toml", "-c", commands, "--save", "c.toml"])
        .ok();
    let saved = sandbox.read("c.toml");
    assert!((1..=13).all(|number| saved.contains(&format!("# {number} "))), "{saved}");
    insta::assert_snapshot!(saved);
    sandbox.allot(&["run", "c.toml", "--save", "c.toml"]).ok();
    assert_eq!(sandbox.read("c.toml"), saved);
}
