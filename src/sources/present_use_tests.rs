//! Tests of the present use that each source gives with its snapshot.

use std::fs;
use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{GIB, MIB};
use crate::engine::{CancelToken, Name};
use crate::file::wall_clock;
use crate::language::quantity;
use crate::sources::host::View;
use crate::sources::host::fake::FakeMachine;
use crate::sources::opened::OpenedFiles;
use crate::sources::{LiveSource, Snapshot, slurm};
use crate::usage::{History, Metric, Usage};

/// Each sample as `name millicores MiB`, with `-` for a gap. Nodes come before domains.
fn samples(snapshot: &Snapshot) -> String {
    let cluster = snapshot.cluster(&CancelToken::default()).unwrap();
    let usage = Usage::default().with_present(snapshot.measured.as_ref().clone(), &cluster);
    let mut lines = Vec::new();
    let mut add = |name: &Name, history: Option<History<'_>>| {
        for sample in history.into_iter().flat_map(History::samples) {
            let figure = |metric, unit: u64| {
                sample.get(metric).map_or("-".into(), |value| (value / unit).to_string())
            };
            let [cpu, memory] = [figure(Metric::Cpu, 1), figure(Metric::Memory, MIB)];
            lines.push(format!("{name} {cpu} {memory}"));
        }
    };
    for node in cluster.nodes.values() {
        add(&node.name, usage.of_node(&node.name));
    }
    for (id, domain) in cluster.domains.iter() {
        add(&domain.name, usage.of_work(&cluster, WorkId::Domain(id)));
    }
    lines.join(", ")
}

fn open(files: &[(&str, &str)]) -> Snapshot {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for (name, text) in files {
        paths.push(folder.path().join(name));
        fs::write(folder.path().join(name), text).unwrap();
    }
    OpenedFiles(paths).snapshot(&CancelToken::default()).unwrap()
}

#[test]
fn slurm_gives_the_load_of_each_node_that_responds_and_no_memory() {
    let mut text = String::new();
    for (name, load, state) in [
        ("busy", "6.25", "MIXED"),
        ("quiet", "0.00", "IDLE+DRAIN"),
        ("swamped", "412.77", "ALLOCATED"),
        ("unknown", "N/A", "IDLE"),
        ("garbled", "-3", "IDLE"),
        ("down", "2.00", "DOWN"),
        ("silent", "2.00", "MIXED+NOT_RESPONDING"),
        ("starred", "2.00", "IDLE*"),
        ("asleep", "0.00", "IDLE+CLOUD+POWERED_DOWN"),
    ] {
        text += &format!(
            "NodeName={name} CPUAlloc=0 CPUTot=8 CPULoad={load} RealMemory=8000 AllocMem=0 \
             FreeMem=12 State={state}\n"
        );
    }
    let mut outputs = slurm::Outputs::default();
    outputs.add("the outputs", &text).unwrap();
    assert_eq!(
        samples(&slurm::snapshot(&outputs).unwrap()),
        "busy 6250 -, quiet 0 -, swamped 8000 -"
    );
}

#[test]
fn proxmox_gives_the_use_of_whatever_runs_within_its_size() {
    let host = |name: &str, status: &str| {
        json!({"type": "node", "node": name, "status": status, "maxcpu": 16, "maxmem": 64 * GIB,
               "cpu": 0.25, "mem": 20 * GIB})
    };
    let guest = |name: &str, status: &str, cpu, mem| {
        json!({"type": "qemu", "name": name, "node": "h1", "status": status, "maxcpu": 4,
               "maxmem": 2 * GIB, "cpu": cpu, "mem": mem})
    };
    let entries = json!([
        host("h1", "online"),
        host("h2", "offline"),
        guest("web", "running", json!("0.1"), json!(GIB)),
        guest("full", "running", json!(1.07), json!(2 * GIB + 30 * MIB)),
        guest("garbled", "running", json!([]), json!(GIB)),
        guest("negative", "running", json!(-1), json!("NaN")),
        guest("starting", "running", json!(0), json!(0)),
        guest("late", "unknown", json!(0.5), json!(GIB)),
        guest("off", "stopped", json!(0), json!(0)),
    ]);
    assert_eq!(
        samples(&open(&[("r.json", &entries.to_string())])),
        "h1 4000 20480, web 400 1024, full 4000 2048, garbled - 1024"
    );
}

const V_HOST: &str = "Host,Speed,# Cores,CPU usage %,# Memory,Memory usage %\n\
                      h1,2000,16,25,131072,50\nh2,,16,\"12,5\",131072,oops\nh3,2000,16,0,131072,0\n";
const V_INFO: &str = "VM,Powerstate,CPUs,Memory,Host,VM ID,Service\n\
                      limited,poweredOn,4,8192,h1,vm-1,\ntwin,poweredOn,2,4096,h1,vm-2,\n\
                      twin,poweredOn,2,4096,h1,vm-3,\noff,poweredOff,2,4096,h1,vm-4,\n\
                      w1,poweredOn,2,4096,h1,vm-5,web\nw2,poweredOn,2,4096,h2,vm-6,web\n";

#[test]
fn rvtools_gives_the_use_of_hosts_and_of_running_vms() {
    let cpu = "VM,CPUs,Max,Overall,VM ID\nlimited,4,1000,\"1,000\",vm-1\ntwin,2,4000,200,vm-3\n\
               twin,2,4000,4600,vm-2\noff,2,4000,0,vm-4\nw1,2,4000,500,vm-5\nw2,2,6000,1500,vm-6\n";
    let memory = "VM,Size MiB,Max,Consumed,Active\nlimited,8192,8192,6000,80\ntwin,4096,4096,1,1\n\
                  off,4096,4096,0,0\nw1,4096,4096,4 GB,40\nw2,4096,4096,4130,40\n";
    let disks = "VM,Disk,Capacity MiB,Consumed MiB\nw1,/,9000,77\n";
    let snapshot = open(&[
        ("vHost.csv", V_HOST),
        ("vInfo.csv", V_INFO),
        ("vCPU.csv", cpu),
        ("vMemory.csv", memory),
        ("RVTools_tabvPartition.csv", disks),
    ]);
    assert_eq!(
        samples(&snapshot),
        "h1 4000 65536, h2 2000 -, limited 500 6000, twin~vm-2 2000 -, twin~vm-3 100 -, \
         web 250 -, web 500 4096"
    );
    assert!(!snapshot.summary.contains("column"), "{}", snapshot.summary);
    assert!(snapshot.summary.contains("Ignored 1 sheet"), "{}", snapshot.summary);
    let remarks = snapshot.remarks();
    assert_eq!(
        remarks.iter().filter(|line| line.contains("present use")).count(),
        2,
        "{remarks:?}"
    );
}

#[test]
fn the_use_in_an_rvtools_export_has_the_time_that_the_export_states() {
    let time_with = |cell: &str| {
        let metadata = format!("RVTools version,xlsx creation datetime,Server\n4.6,{cell},vc\n");
        let snapshot = open(&[("a.csv", V_HOST), ("b.csv", V_INFO), ("c.csv", &metadata)]);
        let cluster = snapshot.cluster(&CancelToken::default()).unwrap();
        let usage = Usage::default().with_present(snapshot.measured.as_ref().clone(), &cluster);
        usage.of_node("h1").unwrap().summary(Metric::Cpu).unwrap().last
    };
    let noon = wall_clock::local_zone().resolve(quantity::clock("2024-03-01T12:00:00").unwrap());
    assert_eq!([time_with("45352.5"), time_with("2024/03/01 12:00:00")], [noon.now; 2]);
    assert!(time_with("3/1/2024 12:00") > noon.now + 365 * 86_400);
}

#[test]
fn this_host_gives_its_own_use_and_that_of_its_services() {
    let mut machine = FakeMachine::new(true);
    machine.start("system.slice/db.service", 300 * MIB, 500);
    machine.measure();
    machine.start("system.slice/new.service", 20 * MIB, 100);
    machine.tick();
    let host = machine.read();
    let whole = format!("box {} {}", host.cpu_in_use, host.memory_in_use / MIB);
    assert_eq!(samples(&host.snapshot(View::Actual)), format!("{whole}, db 500 300, new - 20"));
    assert!(host.snapshot(View::Endeca).measured.is_empty());
}

/// An `.xlsx` workbook of named sheets, each given as CSV without quotes.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, text: String| {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(path, options).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    };
    let (mut listed, mut related) = (String::new(), String::new());
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    for (name, csv) in sheets {
        let cell = |text| format!("<c t='inlineStr'><is><t>{text}</t></is></c>");
        let row =
            |line| format!("<row>{}</row>", String::from_iter(str::split(line, ',').map(cell)));
        let rows = String::from_iter(csv.lines().map(row));
        let path = format!("worksheets/{name}.xml");
        add(&format!("xl/{path}"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
        listed += &format!("<sheet name='{name}' r:id='{name}'/>");
        related += &format!("<Relationship Id='{name}' Type='{kinds}/worksheet' Target='{path}'/>");
    }
    let book =
        format!("<Relationship Id='b' Type='{kinds}/officeDocument' Target='xl/workbook.xml'/>");
    add("_rels/.rels", format!("<Relationships>{book}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!("<workbook xmlns:r='{kinds}'><sheets>{listed}</sheets></workbook>"),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>"));
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_workbooks_sheets_of_use_are_read_to_their_end() {
    let others = "elsewhere,1\n".repeat(100);
    let file = tempfile::Builder::new().suffix(".xlsx").tempfile().unwrap();
    let sheets = [
        ("vInfo", "VM,Powerstate,CPUs,Memory,Host\na,poweredOn,2,4096,h"),
        ("vCPU", &format!("vCPUVMName,vCPUOverallCpuUsage\n{others}a,1250")),
        ("vMemory", &format!("VM,Consumed\n{others}a,3000")),
        ("vHost", "Host,Speed,# Cores,# Memory\nh,2500,16,131072"),
    ];
    fs::write(&file, workbook(&sheets)).unwrap();
    let snapshot = OpenedFiles(vec![file.path().into()]).snapshot(&CancelToken::default()).unwrap();
    assert_eq!(samples(&snapshot), "a 500 3000");
    assert!(!snapshot.summary.contains("Ignored"), "{}", snapshot.summary);
}
