//! Spreadsheets, in the forms that people save them.

use jiff::{SignedDuration, Timestamp};

use crate::pty::Console;
use crate::{Ran, Sandbox, fixture, rows, timeless, utf16};

fn csv(bytes: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    Sandbox::new()
        .write("nodes.csv", bytes)
        .allot(&[&["import", "csv", "nodes.csv"], options].concat())
}

fn entries(ran: Ran) -> String {
    timeless(&ran.ok().out)
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn every_usual_form_gives_the_same_nodes() {
    let clean = entries(csv("name,cores,memory,price\nzürich-1,1.5,1024G,0.77\nb,16,64G,\n", &[]));
    assert!(clean.contains("name = \"zürich-1\"\ncores = 1.5\nmemory = \"1TiB\"\nprice = 0.77"));
    let forms: [Vec<u8>; 6] = [
        "```csv\nname,cores,memory,price\nzürich-1,1.5,1024G,0.77\nb,16,64G,\n```\n".into(),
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
    let untidy =
        csv("name,cores,RAM,Zone,Notes,Remarks\n,,(GB),,,\na,4,8,East,x,y\nb,4,8,east,,\n", &[]);
    assert_eq!(
        entries(untidy),
        entries(csv("name,cores,memory,zone,note\na,4,8G,East,x\nb,4,8G,East,\n", &[]))
    );
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let cases: [(&str, &[&str], &str); 5] = [
        ("name,cpu,memory\na,32000,256G\n", &["--cpu-unit", "millicores"], "cores = 32\n"),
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
    [
        "nodes.csv:4: `a` is on line 3 too",
        "nodes.csv:5: it has more cells",
        "nodes.csv:6: `memory` is empty",
    ]
    .into_iter()
    .for_each(|words| ran.complains(words));
}

/// Each node as `name cores GiB`, with its zone and a state other than up; and all that the import
/// said.
fn nodes(ran: Ran) -> (String, String) {
    let ran = ran.ok();
    let answer = Sandbox::new().write("c.toml", &ran.out).ask("c.toml", "show nodes").remove(0);
    let node = |node: &serde_json::Value| {
        let gib = node["memory_capacity"].as_f64().unwrap() / f64::from(1 << 30);
        let words =
            [&node["zone"], &node["state"]].map(|word| word.as_str().filter(|&word| word != "up"));
        let words: String = words.iter().flatten().map(|word| format!(" {word}")).collect();
        format!("{} {} {gib}{words}", node["name"].as_str().unwrap(), node["threads_capacity"])
    };
    (rows(&answer).map(node).collect::<Vec<_>>().join(", "), ran.err)
}

/// A file, the nodes that it holds, and what the import must say of it.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for &(text, wanted, words) in cases {
        let (found, said) = nodes(csv(text, &[]));
        assert!(found == wanted && said.contains(words), "{text}\ngave {found}\n{said}");
    }
}

#[test]
fn millicores_and_sockets_are_not_cores() {
    check(&[
        ("node,cpu_milli,memory_mib\na,3920,8192", "a 3.92 8", ""),
        ("node,CPU (m),CPU %,RAM\na,1500,12,8G", "a 1.5 8", ""),
        ("node,CPU,RAM\n,millicores,GB\na,1500,8", "a 1.5 8", ""),
        ("Host,# CPU,Cores per CPU,Memory GB\na,2,16,256", "a 32 256", ""),
        ("Host,# CPU,Cores per CPU,# Cores,# vCPUs,Memory GB\na,2,16,32,90,256", "a 32 256", ""),
        ("Host,Sockets,Cores/Socket,RAM\na,4,12,8x32GB", "a 48 256", ""),
        ("Name,CPUs,Cores per Socket,RAM\na,8,4,8G\nb,2,16,8G", "a 8 8, b 32 8", ""),
        ("Host,Cores,RAM\na,2 × 24,8G", "a 48 8", ""),
        ("Host,Sockets,Cores,RAM\na,2,16,8G", "a 16 8", "cores_per_socket"),
        ("Host,Processors,RAM\na,2,512G", "a 2 512", "may be sockets"),
    ]);
    assert!(csv("Host,Cores,RAM,GPUs\na,8,8G,2x 3090", &[]).out.contains("gpus = 2\n"));
}

#[test]
fn a_row_may_stand_for_many_nodes() {
    check(&[
        (
            "Qty,Name,Cores,RAM\n3,cn08-09; cn12,4,8G\n1,ip-10-20,4,8G",
            "cn08 4 8, cn09 4 8, cn12 4 8, ip-10-20 4 8",
            "",
        ),
        (
            "Qty,Name,Cores,RAM\n2,fat,4,8G\n0,none,4,8G",
            "fat-1 4 8, fat-2 4 8",
            "a count of 0, so skipped (line 3)",
        ),
        (
            "Name,Cores,RAM\nr1-a1-r1-a2,4,8G\nb9..10,4,8G\nc1;c3,4,8G",
            "r1-a1 4 8, r1-a2 4 8, b9 4 8, b10 4 8, c1 4 8, c3 4 8",
            "",
        ),
        ("NodeList,CPUs,RAM\ncn1-2,4,8G", "cn1 4 8, cn2 4 8", ""),
        (
            "Name,Cores,RAM\ncn101-103,4,8G\n\"Paris, rack 1\",4,8G",
            "cn101-103 4 8, Paris, rack 1 4 8",
            "if the name is a range",
        ),
    ]);
    csv("Count,Name,Cores,RAM\n3,cn[1-2],4,8G", &[])
        .complains("names 2 nodes, but the row's count is 3");
}

#[test]
fn no_row_vanishes_without_a_word_and_no_total_becomes_a_node() {
    check(&[
        (
            "name,cores,memory,price\n,,,$\na,4,8G,1",
            "a 4 8",
            "no name and no figures, so skipped (line 2)",
        ),
        ("name,cores,memory\n,millicores,\na,500,8G", "a 0.5 8", ""),
        ("Title\nname,cores,memory\na,4,8G", "a 4 8", "above the header, so skipped (line 1)"),
        (
            "name,cores,memory\n*,4,8G\ntotal-1,4,8G\nEast Total,4,8G\nSumme:,4,8G",
            "total-1 4 8",
            "a total, so skipped (lines 2, 4, 5)",
        ),
        (
            "name,cores,memory\nn1,4,8G\nn2,4,8G\n,8,16G",
            "n1 4 8, n2 4 8",
            "a total, so skipped (line 4)",
        ),
        (
            "name,cores,memory\nmy cluster,8,16G\nn1,4,8G\nn2,4,8G",
            "n1 4 8, n2 4 8",
            "a total, so skipped (line 2)",
        ),
        (
            "name,cores,memory\nn1,4,8G\nn2,4,8G\nfat,8,16G",
            "n1 4 8, n2 4 8, fat 8 16",
            "equals the sum",
        ),
        (
            "asset,name,cores,memory\n#A7,a,4,8G\n# bought in May, 2024",
            "a 4 8",
            "a comment, since it begins with #, so skipped (line 3)",
        ),
        (
            "name,cores,memory\n#1,4,8G\n#off,4,8G",
            "#1 4 8",
            "a comment, since it begins with #, so skipped (line 3)",
        ),
        ("name, cores, memory, zone\na, 4, 8G, \"rack 4, top\"", "a 4 8 rack 4, top", ""),
        ("name,cores,memory,note\na,4,8G,\"two lines,\nboth, with, commas\"", "a 4 8", ""),
    ]);
    csv("name,cores,memory,note\na,4,8G,\"19 inch\nb,4,8G,\nc,4,8G,\"19 inch\n", &[])
        .complains("a quote on line 2 is not closed");
}

#[test]
fn the_state_words_of_slurm_netbox_and_vsphere_are_known() {
    let states = |title: &str, words: &[&str]| {
        let lines: String =
            (0..).zip(words).map(|(nth, word)| format!("n{nth};{};1G;{word}\n", nth + 9)).collect();
        let (found, _) = nodes(csv(format!("name;cores;memory;{title}\n{lines}"), &[]));
        found
            .split(", ")
            .map(|node| node.split(' ').nth(3).unwrap_or("up").to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let slurm =
        ["alloc", "idle~", "planned", "mix-", "drng", "IDLE+DRAIN", "mixed$", "idle*", "down~"];
    assert_eq!(states("STATE", &slurm), "up up up up cordoned cordoned cordoned down down");
    assert_eq!(
        states("Status", &["Active", "Decommissioning", "Planned", "Staged", "Inventory"]),
        "up cordoned down down down"
    );
    let vsphere = [
        "Connected;PoweredOn",
        "Maintenance Mode;PoweredOn",
        "NotResponding;Unknown",
        "Connected;standBy",
    ];
    assert_eq!(states("ConnectionState;PowerState", &vsphere), "up cordoned down down");
    csv("name,cores,memory,state\na,4,8G,sleepy", &[]).complains("`sleepy` is not a state");
}

#[test]
fn a_workbook_is_read_from_the_sheet_that_has_the_nodes() {
    let import = |file: &str, options: &[&str]| {
        Sandbox::new().allot(&[&["import", "csv", &fixture(file)], options].concat())
    };
    let (found, said) = nodes(import("inventory.xlsx", &[]));
    assert_eq!(found, "n1 32 256 r1, n2 0.3 1.125 r1 cordoned, 1001 16 1024 r2");
    assert!(
        ["the sheet `Racks 2026`", "a total, so skipped (line 8)", "`Last year`"]
            .iter()
            .all(|words| said.contains(words)),
        "{said}"
    );
    import("two-inventories.xlsx", &[]).complains("choose with --sheet");
    assert_eq!(nodes(import("two-inventories.xlsx", &["--sheet", "last year"])).0, "old 4 8");
    csv(&std::fs::read(fixture("inventory.xlsx")).unwrap()[..900], &[])
        .complains("not a workbook that can be read");
}

#[test]
fn every_kind_of_workbook_has_its_merged_cells_filled_and_its_hidden_rows_named() {
    for file in ["racks.xlsx", "racks.xls", "racks.ods"] {
        let (found, said) = nodes(Sandbox::new().allot(&["import", "csv", &fixture(file)]));
        assert_eq!(found, "n1 32 256 r1, n2 32 256 r1, old 16 64 r2", "{file}");
        assert!(
            said.contains("filtered out in the workbook, but read like the others (line 5)"),
            "{said}"
        );
        // Only the .xlsx was written by a program that works out no formulas.
        assert_eq!(said.contains("formula with no value"), file == "racks.xlsx", "{said}");
    }
    let options = ["import", "csv", &fixture("racks.xlsx"), "--column", "reserved_threads=GPUs"];
    Sandbox::new().allot(&options).complains("sheet `Racks`, row 3: `GPUs`: it is a formula");
}

#[test]
fn a_table_in_markdown_or_drawn_by_a_program_is_read() {
    check(&[
        (
            "# Racks\n\nBought in May, 2024.\n\n| **Host** | Cores | RAM | Zone |\n|:--|--:|--:|--|\n\
             | `a` | ~~2~~ 4 | 8G | x\\|y |\n| [b](https://example.com) | 4 | 8G | |\n| ~~c~~ | 4 | 8G | |\n\nMore, soon.",
            "a 4 8 x|y, b 4 8",
            "",
        ),
        ("+---+\n| Host | Cores | RAM |\n+---+\n| a | 4 | 8G |\n+---+", "a 4 8", ""),
        ("```\n| Host | Cores | RAM |\n|--|--|--|\n| a | 4 | 8G |\n```", "a 4 8", ""),
    ]);
    csv("Text.\n\n|Host|Cores|RAM|\n|-|-|-|\n|a|four|8G|", &[]).complains("nodes.csv:5: `Cores`");
    csv("\"Name\",\"Host|CPU|Peak\",\"Host|Memory|Peak\"\na,1,2", &[])
        .complains("no column for `cores`");
}

#[test]
fn use_is_not_read_as_size() {
    check(&[
        ("node,cpu,maxcpu,mem,maxmem\na,0.03,32,2G,8G", "a 32 8", ""),
        ("Host,CPU,CPU total,RAM\na,3,32,8G", "a 32 8", ""),
        ("Host,Cores,Memory,Memory capacity\na,4,2G,8G", "a 4 8", ""),
    ]);
    csv("node,cpu,mem\na,0.03,40G", &[]).complains("looks like use");
    csv("NAME,CPU(cores),CPU%,MEMORY(bytes)\na,2500m,6%,2048Mi", &[]).complains("kubectl top");
}

#[test]
fn a_disabled_host_is_not_up() {
    check(&[
        (
            "Host,State,Status,Cores,RAM\na,up,disabled,4,8G\nb,up,Production,4,8G",
            "a 4 8 cordoned, b 4 8",
            "only its state",
        ),
        ("Host,Status,Cores,RAM\na,disabled,4,8G\nb,enabled,4,8G", "a 4 8 cordoned, b 4 8", ""),
        ("Host,Active,Cores,RAM\na,false,4,8G", "a 4 8 cordoned", ""),
        ("Host,Enabled,Cores,RAM\na,no,4,8G\nb,yes,4,8G", "a 4 8 cordoned, b 4 8", ""),
    ]);
}

#[test]
fn a_site_is_the_zone_of_a_node_that_has_no_other_and_ignored_columns_take_one_line() {
    let text =
        "Host,Site,Fault domain,Cores,RAM,A,C,D,E,F\na,AMS,,4,8G\nb,AMS,left,4,8G\nc,FRA,left,4,8G";
    check(&[(text, "a 4 8 AMS, b 4 8 AMS/left, c 4 8 FRA/left", "Ignored 5 columns, such as `A`")]);
    assert_eq!(nodes(csv(text, &["--column", "zone="])).0, "a 4 8, b 4 8, c 4 8");
}

#[test]
fn a_wrong_unit_is_not_advised_and_is_pointed_out() {
    let hosts = "Host,Cores,Memory\na,32,524253";
    csv(hosts, &[]).complains("--unit MB");
    assert!(csv(hosts, &["--unit", "GB"]).ok().err.contains("its unit may be wrong"));
}

#[test]
fn a_total_beside_a_count_is_not_taken_for_each_node() {
    let sums = "Name,Qty,Total cores,RAM (GB)\nr,2,64,8";
    csv(sums, &[]).complains("of each node or of the whole row");
    assert_eq!(nodes(csv(sums, &["--column", "cores=Total cores"])).0, "r-1 64 8, r-2 64 8");
    check(&[
        ("Name,Qty,Cores per node,Total cores,RAM (GB)\nr,2,32,64,8", "r-1 32 8, r-2 32 8", ""),
        (
            "Name,Qty,Sockets,Cores per socket,Total cores,RAM\nr,2,2,8,32,8G",
            "r-1 16 8, r-2 16 8",
            "",
        ),
        (
            "name,cores,memory\na,4,8G\nb,4,8G\nAll servers,8,16G",
            "a 4 8, b 4 8",
            "a total, so skipped (line 4)",
        ),
    ]);
}

#[test]
fn racks_belong_to_their_sites_and_a_node_to_several_partitions() {
    check(&[
        (
            "Name,Site,Rack,Cores,RAM\na,AMS,R1,4,8G\nb,FRA,r1,4,8G\nc,FRA,R2,4,8G",
            "a 4 8 AMS/R1, b 4 8 FRA/r1, c 4 8 R2",
            "another site",
        ),
        (
            "NodeList,Partition,CPUs,RAM\nn[1-2],x,4,8G\nn[2-3],y,4,8G",
            "n1 4 8, n2 4 8, n3 4 8",
            "counted once (line 3)",
        ),
    ]);
    csv("NodeList,Partition,CPUs,RAM\nn1,x,4,8G\nn1,y,8,8G", &[]).complains("is on line 2 too");
}

#[test]
fn an_import_and_a_new_file_start_now_and_an_import_keeps_its_age() {
    let sandbox = Sandbox::new();
    sandbox
        .write("n.csv", "name,cores,memory\na,4,8G\n")
        .allot(&["import", "csv", "n.csv", "-o", "c.toml"])
        .ok();
    Console::start(&sandbox, &["--new", "new.toml"]).wait_for("Overview").send("q").end();
    for file in ["c.toml", "new.toml"] {
        let time =
            sandbox.ask(file, "node add b --cores 4 --memory 8G")[0]["events"][0]["time"].clone();
        let age = Timestamp::now().duration_since(time.as_str().unwrap().parse().unwrap());
        assert!((0..3600).contains(&age.as_secs()), "{file} starts at {time}");
    }
    let three_days_ago = Timestamp::now() - SignedDuration::from_secs(3 * 86_400 + 60);
    sandbox.ask("c.toml", &format!("set taken {three_days_ago:.0}; advance 9d; save"));
    Console::start(&sandbox, &["c.toml"]).wait_for("csv, 3d ago");
}
