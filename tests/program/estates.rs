//! Hosts with their VMs, from spreadsheets, RVTools and Proxmox.

use serde_json::{Value, json};

use crate::pty::Console;
use crate::{Ran, Sandbox, fixture, rows};

const HOSTS: &str = "Host,Cores,RAM (GB)\nh1,16,128\nh2,16,128\nh3,16,128\n";
const VM_TITLES: &str = "Name,Service,Host,vCPUs,Memory (GB),State\n";

/// An import that worked, and what it said.
struct Estate {
    sandbox: Sandbox,
    said: String,
}

impl Estate {
    #[track_caller]
    fn of(ran: Ran) -> Self {
        let ran = ran.ok();
        let sandbox = Sandbox::new();
        sandbox.write("e.toml", &ran.out);
        Self { sandbox, said: ran.err }
    }

    fn ask(&self, commands: &str) -> Value {
        self.sandbox.ask("e.toml", commands).pop().unwrap()
    }

    /// Each domain as `name:host+host`, or `name:off`.
    fn vms(&self) -> String {
        let vm = |row: &Value| {
            let hosts: Vec<_> = row["nodes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|host| host.as_str().unwrap())
                .collect();
            let place = if row["state"] == "idle" { "off".into() } else { hosts.join("+") };
            format!("{}:{place}", row["name"].as_str().unwrap())
        };
        rows(&self.ask("show domains")).map(vm).collect::<Vec<_>>().join(" ")
    }

    /// One field of every host.
    fn hosts(&self, field: &str) -> Value {
        rows(&self.ask("show nodes")).map(|row| row[field].clone()).collect()
    }

    fn gib_in_use(&self) -> Vec<u64> {
        let used = self.hosts("memory_used");
        used.as_array().unwrap().iter().map(|bytes| bytes.as_u64().unwrap() >> 30).collect()
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.said.contains(words), "wanted `{words}` in: {}", self.said);
    }
}

fn import(hosts: &str, vms: &str, options: &[&str]) -> Ran {
    Sandbox::new()
        .write("a.csv", vms)
        .write("b.csv", hosts)
        .allot(&[&["import", "csv", "a.csv", "b.csv"], options].concat())
}

#[track_caller]
fn with_vms(rows: &str) -> Estate {
    Estate::of(import(HOSTS, &format!("{VM_TITLES}{rows}"), &[]))
}

fn proxmox(resources: &Value) -> Ran {
    Sandbox::new().write("r.json", resources.to_string()).allot(&["import", "proxmox", "r.json"])
}

#[test]
fn an_rvtools_workbook_needs_no_option() {
    let estate = Estate::of(Sandbox::new().allot(&["import", "csv", &fixture("rvtools.xlsx")]));
    assert_eq!(estate.vms(), "web~vm-1:esx1 web~vm-2:esx2 ledger:esx1 retired:off lab:esx4");
    assert_eq!(estate.gib_in_use(), [72, 8, 0, 2]);
    assert_eq!(estate.hosts("group"), json!(["Prod", "Prod", "Prod", "esx4"]));
    assert_eq!(estate.hosts("zone"), json!(["Hall A", "Hall B", "Hall B", "Main"]));
    assert_eq!(estate.hosts("state"), json!(["up", "up", "cordoned", "up"]));
    estate.says("Imported 4 hosts and 5 VMs (1 off) from an RVTools export.");
    estate.says("Skipped 2 templates.");
    assert_eq!(estate.said.matches("Ignored").count(), 2, "{}", estate.said);
    let woken = estate.ask("wake retired; create tiny --group Prod --threads 1 --memory 512M");
    assert_eq!((&woken["ok"], &woken["unsure"]), (&json!(true), &Value::Null));
    // The ledger has more vCPUs than a host has cores, and hyperthreading is on.
    assert_eq!(estate.ask("move ledger esx1 esx2")["ok"], true);
}

#[test]
fn rvtools_is_known_by_its_inner_titles_too_and_its_other_files_are_passed_over() {
    let sandbox = Sandbox::new();
    let files = [
        (
            "vHost",
            "vHostName,vHostNumCpu,vHostNumCpuCores,vHostvCPUs,vHostMemorySize\nh1,2,16,2,131072",
        ),
        (
            "vInfo",
            "vInfoVMName,vInfoPowerstate,vInfoCPUs,vInfoMemory,vInfoHost\na,poweredOn,2,\"8,192\",h1",
        ),
        ("vCPU", "VM,CPUs,Host\na,2,h1"),
    ];
    let names = files.map(|(tab, text)| {
        let name = format!("RVTools_tab{tab}.csv");
        sandbox.write(&name, text);
        name
    });
    let arguments = ["import", "csv", &names[0], &names[1], &names[2]];
    let estate = Estate::of(sandbox.allot(&arguments));
    assert_eq!((estate.gib_in_use(), estate.hosts("threads_capacity")), (vec![8], json!([64])));
}

#[test]
fn a_mark_in_the_memory_of_an_rvtools_export_separates_thousands() {
    let vms =
        "VM,Powerstate,CPUs,Memory,Host\na,poweredOn,2,8.192,h1\nb,poweredOn,2,\"16,384\",h2\n";
    assert_eq!(Estate::of(import(HOSTS, vms, &[])).gib_in_use(), [8, 16, 0]);
}

#[test]
fn a_sheet_that_only_borrows_the_titles_of_rvtools_must_state_its_unit() {
    let vms = "VM,Powerstate,CPUs,Memory,Host\na,poweredOn,2,8,h1\n";
    import(HOSTS, vms, &[]).complains("a.csv:2: `Memory`: `8` has no unit");
    assert_eq!(Estate::of(import(HOSTS, vms, &["--unit", "GB"])).gib_in_use(), [8, 0, 0]);
}

#[test]
fn only_the_equal_running_vms_of_a_service_on_different_hosts_are_replicas() {
    let estate = with_vms(
        "w1,web,h1,2,8,running\nw2,web,h2,2,8,running\nw3,web,h2,2,8,running\n\
         w4,web,h3,2,16,running\nw5,web,h3,2,8,stopped\nd1,db,h3,1,2,ERROR\n",
    );
    assert_eq!(estate.vms(), "web:h1+h2 w3:h2 w4:h3 w5:off d1:h3");
    assert_eq!(estate.gib_in_use(), [8, 16, 18]);
    estate.says("another of its VMs is on the same host: `w3`");
    estate.says("no other of its VMs has that size and cluster: `w4`");
}

#[test]
fn a_name_means_the_same_however_it_is_typed() {
    let hosts =
        "Host,Cluster,Zone,Cores,RAM\nh\u{e4},Prod,K\u{f6}ln,4,8G\nh2,prod.,Ko\u{308}ln,4,8G\n";
    let vms = format!("{VM_TITLES}a,web,ha\u{308},1,1,on\nb,Web,\u{ff48}2,1,1,on\n");
    let estate = Estate::of(import(hosts, &vms, &[]));
    assert_eq!(estate.vms(), "web:h\u{e4}+h2");
    assert_eq!(estate.hosts("zone"), json!(["K\u{f6}ln", "K\u{f6}ln"]));
}

#[test]
fn a_list_of_services_may_count_replicas_and_leave_out_the_hosts() {
    let services = "Service,Replicas,Host,vCPUs,RAM\nweb,2,h1;h3,2,8G\nqueue,3,,1,4G\n";
    let estate = Estate::of(import(HOSTS, services, &[]));
    assert_eq!(estate.vms(), "web:h1+h3 queue:h1+h2+h3");
    estate.says("placed by allot, since no host is stated");
    for question in ["survive", "create small", "create large --memory 127G"] {
        assert!(estate.ask(question)["unsure"].to_string().contains("guessed_hosts"), "{question}");
    }
}

#[test]
fn a_host_is_found_without_its_dns_domain_and_a_vm_on_no_listed_host_is_named() {
    let estate = with_vms("a,,H1.example.com,2,8,on\nTotal Commander,,h2,2,8,on\nb,,gone,2,8,on\n");
    assert_eq!(estate.vms(), "a:h1 Total Commander:h2");
    estate.says("the host is not listed: `b` on `gone`");
    assert_eq!(estate.ask("create new")["unsure"], Value::Null);
}

#[test]
fn hosts_whose_load_may_be_missing_give_unsure_answers() {
    let counted = "Host,Cores,RAM (GB),VMs\nh1,16,128,5\n";
    let filtered = Estate::of(import(counted, &format!("{VM_TITLES}a,,h1,2,8,on\n"), &[]));
    for estate in [filtered, with_vms("a,,10.0.0.1,2,8,on\n"), with_vms("")] {
        assert!(estate.ask("create new")["unsure"].is_array(), "{}", estate.said);
    }
}

#[test]
fn todays_overcommit_is_ordinary_also_after_the_loss_of_a_host() {
    let rows: String = (0..36).map(|nth| format!("v{nth},,h{},8,2,on\n", nth % 3 + 1)).collect();
    let estate = with_vms(&rows);
    estate.says("threads_per_core = 12");
    estate.says("the busiest host has 6.0.");
    assert_eq!(estate.ask("survive")["ok"], true);
}

#[test]
fn a_fix_keeps_the_room_to_lose_a_host_or_says_that_it_does_not() {
    let hosts = format!("{}h4,16,128,maintenance\n", HOSTS.replacen("(GB)", "(GB),State", 1));
    let estate = Estate::of(import(&hosts, &format!("{VM_TITLES}a,,h1,2,32,on\n"), &[]));
    let refused = estate.ask("create t --count 13 --memory 32G");
    let mut safe = Vec::new();
    for fix in refused["fixes"].as_array().unwrap() {
        let commands: Vec<_> =
            fix["commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
        let survives = estate.ask(&format!("{}; survive", commands.join("; ")))["ok"] == true;
        assert_eq!(fix["cost"].as_str().unwrap().contains("no room to lose"), !survives, "{fix}");
        if survives {
            safe.push(fix["summary"].as_str().unwrap());
        }
    }
    assert_eq!(safe, ["7 VMs", "16 GiB memory", "add 2 hosts like h1"], "{refused}");
}

#[test]
fn a_shortened_name_of_a_host_or_cluster_gets_the_whole_one_and_no_purchase() {
    let hosts = "Host,Cluster,Cores,RAM\nesx1.example.com,Production,4,8G\nb,Test,4,8G\n";
    let estate = Estate::of(import(hosts, &format!("{VM_TITLES}a,,esx1,1,1,on\n"), &[]));
    for (command, words) in [
        ("create t --group prod", "did you mean `Production`?"),
        ("node fail esx1", "did you mean `esx1.example.com`?"),
        ("resize a --by 10% --group Test", "no VM `a in Test`"),
    ] {
        let answer = estate.ask(command);
        assert!(answer["message"].as_str().unwrap().contains(words), "{answer}");
        assert_eq!(answer["fixes"], json!([]));
    }
}

#[test]
fn a_far_denser_cluster_does_not_loosen_the_others() {
    let hosts = "Host,Cluster,Cores,RAM (GB)\nh1,db,16,128\nh2,vdi,4,128\n";
    let rows: String = (0..12).map(|nth| format!("v{nth},,h2,4,2,on\n")).collect();
    let estate = Estate::of(import(hosts, &format!("{VM_TITLES}{rows}db,,h1,8,8,on\n"), &[]));
    assert_eq!(estate.hosts("threads_capacity"), json!([64, 60]));
    estate.says("15 in `vdi`");
}

#[test]
fn clusters_of_one_name_in_two_datacenters_of_a_vcenter_are_two_groups() {
    let groups = |titles: &str, ending: &str| {
        let hosts =
            format!("{titles}\nh1,East,Prod,16,131072{ending}\nh2,West,Prod,16,131072{ending}\n");
        Estate::of(import(&hosts, &format!("{VM_TITLES}a,,h1,2,8,on\n"), &[])).hosts("group")
    };
    let titles = "Host,Datacenter,Cluster,# Cores,# Memory";
    assert_eq!(
        groups(&format!("{titles},VI SDK Server"), ",vc"),
        json!(["East/Prod", "West/Prod"])
    );
    assert_eq!(groups(titles, ""), json!(["Prod", "Prod"]));
}

#[test]
fn what_only_the_vms_show_of_their_hosts_is_kept() {
    let hosts = "Host,Cores,RAM (GB),State\nh1,16,128,connected\nh2,16,128,notResponding\n";
    let vms = "VM,Host,Cluster,CPUs,RAM\na,h1,x,2,200G\nb,h2,y,2,8G\n";
    let estate = Estate::of(import(hosts, vms, &[]));
    assert_eq!(estate.hosts("group"), json!(["x", "y"]));
    assert_eq!(estate.hosts("state"), json!(["up", "cordoned"]));
    estate.says("more memory than the host, so nothing more fits there: `h1`");
}

#[test]
fn a_list_of_vms_is_not_read_as_nodes_unless_the_user_says_so() {
    for titles in
        ["VM,CPUs,RAM", "Name,vCPUs,RAM,Host", "Service,vCPUs,RAM", "Name,CPUs,RAM,Guest OS"]
    {
        let sandbox = Sandbox::new();
        sandbox.write("l.csv", format!("{titles}\na,2,8G\n"));
        sandbox.allot(&["import", "csv", "l.csv"]).complains("their hosts are missing");
        let choice = format!("name={}", titles.split(',').next().unwrap());
        let nodes = sandbox.allot(&["import", "csv", "l.csv", "--column", &choice]).ok();
        assert!(nodes.out.contains("[[node]]\nname = \"a\""));
    }
}

#[test]
fn two_lists_of_hosts_are_joined_and_one_of_vcpus_beside_them_is_of_vms() {
    let more_hosts = Estate::of(import(HOSTS, "Name,Cores,RAM\nh4,8,64G\n", &[]));
    assert_eq!(more_hosts.hosts("name"), json!(["h4", "h1", "h2", "h3"]));
    assert_eq!(Estate::of(import(HOSTS, "Name,vCPUs,RAM\na,8,64G\n", &[])).vms(), "a:h1");
    import(HOSTS, HOSTS, &[]).complains("b.csv:2: `h1` is on line 2 of a.csv too");
}

#[test]
fn a_bad_row_is_named_and_the_output_is_left_as_it_was() {
    let sandbox = Sandbox::new();
    let arguments = ["import", "csv", "hosts.csv", "vms.csv", "-o", "e.toml"];
    sandbox.write("hosts.csv", HOSTS).write("vms.csv", format!("{VM_TITLES}a,,h1,2,8,on\n"));
    sandbox.allot(&arguments).ok();
    let before = sandbox.read("e.toml");
    sandbox.write("vms.csv", format!("{VM_TITLES}a,,h1,two,8,on\nb,,h1,2,8,asleep\nc,,h1,2"));
    let ran = sandbox.allot(&arguments);
    for words in
        ["vms.csv:2: `vCPUs`", "vms.csv:3: `State`: `asleep`", "vms.csv:4: `Memory (GB)` is empty"]
    {
        ran.complains(words);
    }
    assert_eq!(sandbox.read("e.toml"), before);
}

#[test]
fn a_column_of_the_vms_can_be_chosen() {
    let vms = "VM,Box,App,vCPUs,RAM\na,h1,web,2,8G\nb,h3,web,2,8G\n";
    Estate::of(import(HOSTS, vms, &[])).says("add --vm-column host=HEADER");
    let everyday = "VM,Current host,Powered on,vCPUs,RAM\na,h2,yes,2,8G\nb,h2,no,2,8G\n";
    let hosts = HOSTS.replacen("Host", "ESXi Host", 1);
    assert_eq!(Estate::of(import(&hosts, everyday, &[])).vms(), "a:h2 b:off");
    let options = ["--vm-column", "host=Box", "--vm-column", "service=App"];
    assert_eq!(Estate::of(import(HOSTS, vms, &options)).vms(), "web:h1+h3");
}

#[test]
fn proxmox_gives_sizes_and_states_and_never_use() {
    let gib = 1u64 << 30;
    let host = |name, status, hastate| {
        json!({"type": "node", "node": name, "status": status, "hastate": hastate,
               "maxcpu": 16, "cpu": 0.1, "maxmem": 64 * gib, "mem": gib})
    };
    let guest = |id, kind, name, node, status| {
        json!({"type": kind, "vmid": id, "name": name, "node": node, "status": status,
               "template": u8::from(name == "image"), "maxcpu": "2", "maxmem": 4 * gib, "mem": gib})
    };
    let resources = json!([
        guest(100, "qemu", "twin", "p1", "running"),
        guest(101, "openvz", "twin", "p2", "running"),
        guest(102, "qemu", "held", "p1", "paused"),
        guest(103, "qemu", "old", "p1", "stopped"),
        guest(104, "qemu", "image", "p1", "stopped"),
        guest(105, "qemu", "lost", "p3", "unknown"),
        {"type": "qemu", "vmid": 106, "node": "p4", "status": "unknown"},
        host("p1", "online", "online"),
        host("p2", "online", "maintenance"),
        host("p3", "offline", ""),
        {"type": "node", "node": "p4", "status": "offline"},
        {"type": "pool", "pool": "a"},
    ]);
    for json in [&resources, &json!({"data": resources})] {
        let estate = Estate::of(proxmox(json));
        assert_eq!(estate.vms(), "twin~100:p1 twin~101:p2 held:p1 old:off lost:off");
        assert_eq!(estate.gib_in_use(), [8, 4, 0, 0]);
        assert_eq!(estate.hosts("state"), json!(["up", "cordoned", "down", "down"]));
        estate.says("the size is not stated: `VM 106`");
    }
}

#[test]
fn an_offline_proxmox_host_keeps_its_size_when_it_is_imported_again() {
    let online = |name| json!({"type": "node", "node": name, "status": "online", "maxcpu": 4, "maxmem": 1u64 << 33});
    let arguments = ["import", "proxmox", "r.json", "-o", "e.toml"];
    let sandbox = Sandbox::new();
    sandbox.write("r.json", json!([online("a"), online("b")]).to_string()).allot(&arguments).ok();
    sandbox.ask("e.toml", "node set b --price 2; save");
    let offline = json!({"type": "node", "node": "b", "status": "offline"});
    sandbox.write("r.json", json!([online("a"), offline]).to_string()).allot(&arguments).ok();
    let host = &sandbox.ask("e.toml", "show nodes")[0]["rows"][1];
    assert_eq!((&host["state"], &host["memory_capacity"]), (&json!("down"), &json!(1u64 << 33)));
}

#[test]
fn a_fault_in_proxmox_output_is_named() {
    let host = |memory| json!({"id": "node/p", "type": "node", "node": "p", "status": "online", "maxcpu": 4, "maxmem": memory});
    proxmox(&json!([host(-1)])).complains("r.json: entry 1 (`node/p`): `maxmem`");
    proxmox(&json!([host(0)])).complains("Sys.Audit");
    proxmox(&json!([host(1), host(1)])).complains("entry 2 (`node/p`): the host is listed twice");
    proxmox(&json!([{"type": "qemu", "node": "p"}])).complains("it lists no hosts");
    proxmox(&json!({"items": []})).complains("not a list of resources");
}

#[test]
fn a_cluster_that_was_saved_under_a_name_such_as_json_still_opens() {
    let sandbox = Sandbox::new();
    for name in ["planned.json", "planned.csv", "planned.md"] {
        sandbox.allot(&["run", "demo", "--save", name]).ok();
        assert_eq!(sandbox.ask(name, "show nodes")[0]["rows"][0]["name"], "n01", "{name}");
    }
    sandbox.write("own.md", "[[node]] # mine\nname = 'a'\ncores = 4\nmemory = '8G'\n");
    assert_eq!(sandbox.ask("own.md", "show nodes")[0]["rows"][0]["name"], "a");
}

#[test]
fn spreadsheets_open_in_one_step_and_are_never_written() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts.csv", HOSTS).write("vms.csv", format!("{VM_TITLES}a,,h1,2,8,on\n"));
    let ran = sandbox.allot(&["run", &fixture("rvtools.xlsx"), "-c", "wake retired"]).ok();
    assert!(ran.err.contains("Chose threads_per_core"), "{}", ran.err);
    sandbox.allot(&["run", "hosts.csv", "-c", "save hosts.csv"]).complains("--force");
    assert_eq!(sandbox.read("hosts.csv"), HOSTS);
    let host = json!([{"type": "node", "node": "p", "status": "online", "maxcpu": 4, "maxmem": 1u64 << 33}]);
    sandbox.write("pve.json", host.to_string());
    assert_eq!(sandbox.ask("pve.json", "show nodes")[0]["rows"][0]["name"], "p");
    sandbox.write("bare.csv", "name,cores,memory\na,4,8\n");
    sandbox.allot(&["check", "bare.csv"]).complains("import the file first");

    Console::start(&sandbox, &["vms.csv", "hosts.csv"])
        .wait_for("Imported 3 hosts and 1 VM")
        .send(":open hosts.csv\r")
        .wait_for("Imported 3 nodes")
        .send("q")
        .end();
}
