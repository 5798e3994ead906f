//! Importing over an earlier import that was edited, and comparing with an older file.

use serde_json::{Value, json};

use crate::objects::{With, cpu, labelled, list, node, running};
use crate::{Ran, Sandbox, fixture, fixture_text, row, rows, timeless};

const HOSTS: &str = "Host,Cores,RAM (GB)\nh1,8,64\nh2,8,64\nh3,8,64\n";
const VMS: &str = "VM,Host,vCPUs,Memory (GB)\ndb,h1,4,32\nweb,h2,2,8\nold,h2,2,8\n";

impl Sandbox {
    fn import_estate(&self, hosts: &str, vms: &str) -> Ran {
        self.write("hosts.csv", hosts).write("vms.csv", vms);
        self.allot(&["import", "csv", "hosts.csv", "vms.csv", "-o", "e.toml"])
    }

    fn import_pods(&self, parts: &[&[Value]]) -> Ran {
        self.write("k.json", list(&parts.concat()));
        self.allot(&["import", "kubernetes", "k.json", "-o", "e.toml"])
    }

    fn import_nodes(&self, nodes: &str) -> Ran {
        self.write("n.csv", nodes).allot(&["import", "csv", "n.csv", "-o", "e.toml"])
    }

    #[track_caller]
    fn change_and_save(&self, commands: &str) -> &Self {
        self.allot(&["run", "e.toml", "-c", &format!("{commands}; save")]).ok();
        self
    }

    #[track_caller]
    fn edit_by_hand(&self, old: &str, new: &str) -> &Self {
        let text = self.read("e.toml");
        assert!(text.contains(old), "{text}");
        self.write("e.toml", text.replacen(old, new, 1))
    }

    fn listing(&self, what: &str) -> Value {
        self.ask("e.toml", &format!("show {what}")).remove(0)
    }

    fn names_in(&self, what: &str) -> Vec<String> {
        rows(&self.listing(what)).map(|row| row["name"].as_str().unwrap().to_owned()).collect()
    }

    fn has_copy(&self) -> bool {
        self.path("e.toml.edited").exists()
    }

    /// Makes the file as an earlier release would have saved it.
    fn without_record(&self) -> &Self {
        let text = self.read("e.toml");
        let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("# Checksum"));
        self.write("e.toml", lines.collect::<String>())
    }
}

impl Ran {
    #[track_caller]
    fn says(self, phrases: &[&str]) -> Self {
        assert!(
            phrases.iter().all(|phrase| self.err.contains(phrase)),
            "{phrases:?}: {}",
            self.err
        );
        self.ok()
    }
}

fn estate() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import_estate(HOSTS, VMS).ok();
    sandbox
}

#[test]
fn new_facts_come_in_and_the_users_additions_stay() {
    let sandbox = estate();
    sandbox
        .change_and_save(
            "create mine --memory 8G --nodes h3; node set h1 --price 2; set survive true; \
             machine add big --cores 64 --memory 1T; scenario more; create extra; scenario main",
        )
        .edit_by_hand("# Imported", "# Ann's plan\n# Imported")
        .edit_by_hand("name = \"old\"", "name = \"old\" # ask Bob");
    let vms = "VM,Host,vCPUs,Memory (GB)\ndb,h1,4,48\nweb,h4,2,8\nnew,h2,2,8\nnewer,h2,2,8\n";
    let hosts = format!("{HOSTS}h4,8,64\n");
    let ran = sandbox.import_estate(&hosts, vms).says(&[
        "1 host came: h4",
        "2 VMs came: new, newer",
        "1 VM went: old",
        "1 VM moved: web",
        "1 VM grew: db",
    ]);
    assert!(!ran.err.contains("Conflicts") && !sandbox.has_copy(), "{}", ran.err);
    assert_eq!(sandbox.names_in("domains"), ["db", "web", "new", "newer", "mine"]);
    assert_eq!(row(&sandbox.listing("domains"), "mine")["nodes"], json!(["h3"]));
    assert_eq!(sandbox.names_in("machines"), ["big"]);
    let text = sandbox.read("e.toml");
    let summary = ran.err.lines().next().unwrap();
    assert!(text.starts_with(&format!("# Ann's plan\n# {summary}\n")), "{text}");
    assert_eq!(text.matches("# Imported").count(), 1);
    for kept in ["price = 2", "survive = true", "create extra", "# ask Bob\n# (The comment above"] {
        assert!(text.contains(kept), "{kept}: {text}");
    }

    sandbox.import_estate(&hosts, vms).says(&["Nothing in e.toml has changed"]);
    assert_eq!(timeless(&sandbox.read("e.toml")), timeless(&text));
}

#[test]
fn replacing_an_unedited_import_says_what_changed() {
    let sandbox = estate();
    sandbox.import_estate(HOSTS, VMS).says(&["Nothing in e.toml has changed"]);
    sandbox.import_estate(HOSTS, &VMS.replace("old,h2", "old,h3")).says(&["1 VM moved: old"]);
}

#[test]
fn the_users_vm_leaves_a_host_that_is_gone_or_full() {
    let sandbox = estate();
    sandbox.change_and_save(
        "create small --memory 8G --nodes h3; create large --memory 40G --nodes h2",
    );
    let before = sandbox.read("e.toml");
    sandbox.import_estate(&HOSTS.replace("h3,8,64\n", ""), &format!("{VMS}new,h2,2,44\n")).says(&[
        "VM `small`: its host is gone or full; it is now on h1",
        "VM `large`: its host is gone or full; it is kept, but no host has room for it",
        "kept as e.toml.edited",
    ]);
    assert_eq!(row(&sandbox.listing("domains"), "large")["nodes"], json!([]));
    assert_eq!(sandbox.read("e.toml.edited"), before);
}

#[test]
fn what_really_runs_is_counted_where_it_runs() {
    for (commands, said) in [
        ("move db h1 h3", "VM `db`: you had moved it"),
        ("delete db", "VM `db`: it was no longer in your file"),
        ("idle db", "VM `db`: state is `idle` in your file"),
        ("node drain h1; node remove h1", "host `h1`: you had removed it"),
        ("node fail h1", "host `h1`: you had removed it or set it down"),
    ] {
        let sandbox = estate();
        sandbox.change_and_save(commands).import_estate(HOSTS, VMS).says(&[said]);
        assert_eq!(row(&sandbox.listing("domains"), "db")["nodes"], json!(["h1"]), "{commands}");
        assert!(sandbox.has_copy());
    }
}

#[test]
fn a_cordon_and_the_removal_of_an_empty_host_stay() {
    let sandbox = estate();
    sandbox.change_and_save("node cordon h1; node remove h3");
    sandbox
        .import_estate(HOSTS, VMS)
        .says(&["host `h3`: the import still lists it; kept your removal"]);
    assert_eq!(sandbox.names_in("nodes"), ["h1", "h2"]);
    assert_eq!(row(&sandbox.listing("nodes"), "h1")["state"], "cordoned");
    assert!(!sandbox.has_copy());
}

#[test]
fn a_plan_that_came_true_takes_the_facts_and_keeps_its_price() {
    let sandbox = estate();
    sandbox.change_and_save("node add h4 --cores 8 --memory 32G --price 3; create new --memory 4G");
    sandbox.import_estate(&format!("{HOSTS}h4,8,64\n"), &format!("{VMS}new,h1,2,8\n")).says(&[
        "host `h4`: you had added it, and now it really exists",
        "VM `new`: memory is `4G` in your file and `8G` in the import; kept the import's",
    ]);
    assert_eq!(row(&sandbox.listing("domains"), "new")["nodes"], json!(["h1"]));
    assert!(sandbox.read("e.toml").contains("memory = \"64GiB\"\nprice = 3"));
    sandbox.import_estate(HOSTS, VMS).says(&["1 VM went: new", "removed with your edits to price"]);
}

#[test]
fn a_setting_that_both_sides_changed_is_the_users() {
    let sandbox = estate();
    sandbox.change_and_save("set threads_per_core 3");
    let busy = "VM,Host,vCPUs,Memory (GB)\na,h1,8,1\n".to_owned()
        + &(0..30).map(|vm| format!("v{vm},h{},8,1\n", vm % 3 + 1)).collect::<String>();
    sandbox
        .import_estate(HOSTS, &busy)
        .says(&["threads_per_core is `3` in your file", "kept yours"]);
    assert!(sandbox.read("e.toml").contains("threads_per_core = 3\n"));
}

#[test]
fn a_scenario_that_no_longer_works_is_named_and_kept() {
    let sandbox = estate();
    sandbox.change_and_save("scenario tidy; delete old; create x; scenario main");
    sandbox
        .import_estate(HOSTS, &VMS.replace("old,h2,2,8\n", ""))
        .says(&["scenario `tidy`: it is kept, but now refuses `delete old`"]);
    assert!(sandbox.read("e.toml").contains("delete old\ncreate x"));
}

#[test]
fn nodes_that_share_an_entry_are_merged_one_by_one() {
    let sandbox = Sandbox::new();
    sandbox.import_nodes("name,cores,memory\nn[1-4],8,64G\n").ok();
    sandbox.edit_by_hand("cores = 8", "cores = 8\nprice = 1").change_and_save("set unmodelled ''");
    sandbox.import_nodes("name,cores,memory\nn[1-2],8,64G\nn3,8,96G\nn5,8,64G\n").says(&[
        "1 node grew: n3",
        "node `n4`: the import no longer lists it, so it is removed with your edits to price",
    ]);
    let text = sandbox.read("e.toml");
    assert_eq!(sandbox.names_in("nodes"), ["n1", "n2", "n3", "n5"]);
    assert!(text.matches("price = 1").count() == 2 && text.contains("unmodelled = []"), "{text}");
}

#[test]
fn a_list_of_hosts_may_gain_its_vms() {
    let sandbox = Sandbox::new();
    sandbox.import_nodes(HOSTS).ok();
    sandbox
        .change_and_save("node set h1 --price 2")
        .import_estate(HOSTS, VMS)
        .says(&["3 VMs came"]);
    let text = sandbox.read("e.toml");
    assert!(text.contains("price = 2") && !text.contains("\"load\""), "{text}");
}

#[test]
fn kubernetes_keeps_a_scale_and_merges_labels_one_by_one() {
    let sandbox = Sandbox::new();
    let (web, old) = (
        running("Deployment", "web", &["a"], cpu("1")),
        running("Deployment", "old", &["b"], cpu("1")),
    );
    sandbox.import_pods(&[&[node("a", 8), node("b", 8)], &web, &old]).ok();
    sandbox
        .change_and_save("rescale ns/web 3; submit mine --cores 1; node set a --labels mine=yes");
    let nodes = [node("a", 8).with(labelled(json!({"disk": "ssd"}))), node("b", 8)];
    let web = running("Deployment", "web", &["b"], cpu("1"));
    let ran = sandbox.import_pods(&[&nodes, &web]).says(&["went: ns/old"]);
    assert!(!ran.err.contains("Conflicts"), "{}", ran.err);
    assert_eq!(sandbox.names_in("jobs"), ["ns/web", "mine"]);
    assert_eq!(row(&sandbox.listing("jobs"), "ns/web")["running"], 3);
    let text = sandbox.read("e.toml");
    assert!(text.contains("disk = \"ssd\"") && text.contains("mine = \"yes\""), "{text}");
}

#[test]
fn slurms_jobs_come_back_from_simulated_time() {
    let sandbox = Sandbox::new();
    let (nodes, jobs) = (fixture("slurm-snapshot/nodes.txt"), fixture("slurm-snapshot/jobs.txt"));
    let import = || sandbox.allot(&["import", "slurm", &nodes, &jobs, "-o", "e.toml"]);
    import().ok();
    let (before, names) = (sandbox.listing("nodes"), sandbox.names_in("jobs"));
    sandbox.change_and_save("advance 400d");
    assert_ne!(sandbox.listing("nodes"), before);
    import().says(&["settings: clock is", "kept as e.toml.edited"]);
    assert_eq!((sandbox.listing("nodes"), sandbox.names_in("jobs")), (before, names));
}

#[test]
fn a_file_that_was_saved_from_an_open_spreadsheet_is_an_import() {
    let sandbox = Sandbox::new();
    let commands = "machine add big --cores 64 --memory 1T; save e.toml";
    sandbox.write("n.csv", HOSTS).allot(&["run", "n.csv", "-c", commands]).ok();
    let fewer = HOSTS.replace("h3,8,64\n", "");
    sandbox.import_nodes(&fewer).says(&["was merged", "1 node went: h3"]);
    assert!(sandbox.names_in("machines") == ["big"] && !sandbox.has_copy());
    assert_eq!(
        sandbox.write("n.csv", HOSTS).ask("e.toml", "diff n.csv")[0]["went"][0]["name"],
        "h3"
    );
}

#[test]
fn a_file_without_a_record_loses_nothing_and_counts_on_no_unlisted_node() {
    let sandbox = Sandbox::new();
    sandbox.import_nodes("name,cores,memory\nn[1-3],8,64G\n").ok();
    sandbox.change_and_save("create mine; node set n1 --price 2; set unmodelled ''");
    let before = sandbox.without_record().read("e.toml");
    sandbox.import_nodes("name,cores,memory\nn[1-2],8,96G\n").says(&[
        "node `n3`: the import does not list it; kept, but cordoned",
        "node `n1`: memory is `64G` in your file and `96G` in the import; kept the import's",
        "had no record",
    ]);
    assert_eq!(sandbox.read("e.toml.edited"), before);
    assert_eq!(sandbox.names_in("domains"), ["mine"]);
    let text = sandbox.read("e.toml");
    assert!(text.starts_with("# Imported 2 nodes") && !text.contains("3 nodes"), "{text}");
    assert!(text.contains("price = 2") && text.contains("unmodelled = []"), "{text}");
}

#[test]
fn an_earlier_releases_import_that_was_only_added_to_is_merged_exactly() {
    let sandbox = Sandbox::new();
    let added = "\n[[node]]\nname = \"mine\"\ncores = 8\nmemory = \"8G\"\n";
    sandbox.write("e.toml", fixture_text("import-without-record.toml") + added);
    sandbox.import_nodes("name,cores,memory\nn[1-2],8,64G\n").says(&["1 node went: n3"]);
    assert_eq!(sandbox.names_in("nodes"), ["n1", "n2", "mine"]);
    assert!(!sandbox.has_copy());
}

#[test]
fn a_file_that_cannot_take_the_import_is_left_alone() {
    let sandbox = estate();
    let before = sandbox.change_and_save("create mine").read("e.toml");
    sandbox.import_pods(&[&[node("h1", 8)]]).complains("another system");
    let other_vms = "VM,Host,vCPUs,Memory (GB)\nvm,x1,1,1\n";
    sandbox.import_estate("Host,Cores,RAM (GB)\nx1,8,64\n", other_vms).complains("another cluster");
    assert_eq!(sandbox.read("e.toml"), before);

    let broken = sandbox.edit_by_hand("cores = 8", "cores = = 8").read("e.toml");
    sandbox.import_estate(HOSTS, VMS).complains("this is not valid TOML");
    assert!(sandbox.read("e.toml") == broken && !sandbox.has_copy());
}

#[test]
fn the_record_holds_no_names_and_stays_at_the_end() {
    let sandbox = estate();
    let record = |text: String| text[text.find("# Checksums|").unwrap()..].to_owned();
    let imported = record(sandbox.read_output("e.toml"));
    assert!(!imported.contains("h1") && !imported.contains("32"), "{imported}");
    sandbox.change_and_save("create mine; advance 1h").change_and_save("node cordon h1");
    assert_eq!(record(sandbox.read("e.toml")), imported);
}

#[test]
fn diff_with_a_file_says_what_came_went_moved_and_grew() {
    let sandbox = estate();
    sandbox.write("older.toml", sandbox.read("e.toml"));
    let vms = "VM,Host,vCPUs,Memory (GB)\ndb,h1,4,48\nweb,h3,2,8\nnew,h2,2,8\n";
    sandbox.import_estate(HOSTS, vms).ok();
    let diff = sandbox.ask("e.toml", "diff older.toml").remove(0);
    for (trend, name) in [("came", "new"), ("went", "old"), ("moved", "web"), ("grew", "db")] {
        assert_eq!(diff[trend], json!([{"kind": "domain", "name": name}]), "{trend}");
    }
    assert_eq!(row(&diff, "web")["change"], "changed");
    let text = sandbox.allot(&["run", "e.toml", "-c", "diff older.toml; diff e.toml"]).ok().out;
    for phrase in ["1 VM moved: web", "hosts h2 → h3", "Nothing has changed since e.toml."] {
        assert!(text.contains(phrase), "{phrase}: {text}");
    }
    sandbox.allot(&["run", "e.toml", "-c", "diff missing.toml"]).complains("missing.toml");
}
