//! Importing an estate again, after random changes to the estate and random edits to its file.

use std::fs;
use std::path::Path;

use clap::Parser;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::reconcile::import::Conflict;
use crate::plan::diff::host_names;
use crate::properties::for_all;
use crate::sources::Import;
use crate::workspace::{Origin, Workspace, Written, write_import};

const HOSTS: usize = 4;
const VMS: usize = 7;

#[derive(Clone, Debug, PartialEq)]
struct Vm {
    host: usize,
    gib: u64,
    is_on: bool,
}

/// Host `hN` and VM `vN` exist if their place in the list is filled. `h0` and `v0` always do.
#[derive(Clone, Debug)]
struct Estate {
    host_gib: Vec<Option<u64>>,
    vms: Vec<Option<Vm>>,
}

fn estate() -> impl Strategy<Value = Estate> {
    let vm = (0..HOSTS, 1..5u64, prop::bool::weighted(0.8));
    let vm = vm.prop_map(|(host, size, is_on)| Vm { host, gib: 4 * size, is_on });
    let hosts = vec(weighted(0.8, prop::sample::select(vec![24, 32])), HOSTS);
    (hosts, vec(weighted(0.7, vm), VMS)).prop_map(|(host_gib, vms)| Estate { host_gib, vms })
}

impl Estate {
    /// Takes the hosts and VMs of `other` at the places where `takes` is set.
    fn mixed_with(&self, other: &Self, takes: &[bool]) -> Self {
        let mut mixed = self.clone();
        for host in (0..HOSTS).filter(|&host| takes[host]) {
            mixed.host_gib[host] = other.host_gib[host];
        }
        for vm in (0..VMS).filter(|&vm| takes[HOSTS + vm]) {
            mixed.vms[vm] = other.vms[vm].clone();
        }
        mixed
    }

    fn import(&self, folder: &Path, output: &str) -> Written {
        #[derive(Parser)]
        struct CommandLine {
            #[command(subcommand)]
            import: Import,
        }
        let mut hosts = "Host,Cores,RAM (GB)\n".to_owned();
        for (number, gib) in self.host_gib.iter().enumerate() {
            if let Some(gib) = gib.or((number == 0).then_some(32)) {
                hosts += &format!("h{number},8,{gib}\n");
            }
        }
        let mut vms = "VM,Host,vCPUs,Memory (GB),State\n".to_owned();
        for (number, vm) in self.vms.iter().enumerate() {
            let first = (number == 0).then_some(Vm { host: 0, gib: 4, is_on: true });
            if let Some(Vm { host, gib, is_on }) = vm.clone().or(first) {
                let host = if self.host_gib[host].is_some() { host } else { 0 };
                let state = if is_on { "running" } else { "stopped" };
                vms += &format!("v{number},h{host},2,{gib},{state}\n");
            }
        }
        let mut words = vec!["import".into(), "csv".into()];
        for (name, text) in [("hosts.csv", hosts), ("vms.csv", vms)] {
            fs::write(folder.join(name), text).unwrap();
            words.push(folder.join(name).into_os_string());
        }
        let cancel = CancelToken::default();
        let snapshot = CommandLine::parse_from(words).import.snapshot(&cancel).unwrap();
        write_import(&folder.join(output), snapshot.to_toml().unwrap(), false, &cancel).unwrap()
    }
}

fn edit() -> impl Strategy<Value = String> {
    (0..13, 0..HOSTS, 0..VMS, 1..5u64).prop_map(|(kind, host, vm, size)| match kind {
        0 | 1 => format!("create own{vm} --threads 2 --memory {}G", 4 * size),
        2 => format!("create v{vm} --threads 2 --memory {}G", 4 * size),
        3 => format!("node add h{host} --cores 8 --memory 16G"),
        4 => format!("node set h{host} --price {size}"),
        5 => format!("node cordon h{host}"),
        6 => format!("node drain h{host}; node remove h{host}"),
        7 => format!("node fail h{host}"),
        8 => format!("delete v{vm}"),
        9 => format!("idle v{vm}"),
        10 => format!("wake v{vm}"),
        11 => format!("configure v{vm} --memory {}G", 4 * size),
        _ => format!("set threads_per_core {}", 4 + size),
    })
}

/// Runs and saves the commands that are accepted, and then puts a comment on each entry.
fn edit_file(path: &Path, edits: &[String]) -> Vec<String> {
    let cancel = CancelToken::default();
    let mut workspace = Workspace::open(Origin::File(path.to_owned()), &cancel).unwrap();
    for command in edits.iter().flat_map(|edit| edit.split("; ")).chain(["save"]) {
        workspace.run(command, &crate::language::parse(command).unwrap(), &cancel).unwrap();
    }
    let (mut text, mut comments) = (String::new(), Vec::new());
    for (number, line) in fs::read_to_string(path).unwrap().lines().enumerate() {
        let comment = format!("# comment {number}.");
        if line.starts_with("[[") {
            text += &format!("{comment}\n{line}\n");
        } else if line.starts_with("memory = ") || line.starts_with("nodes = ") {
            text += &format!("{line} {comment}\n");
        } else {
            text += &format!("{line}\n");
            continue;
        }
        comments.push(comment);
    }
    fs::write(path, text).unwrap();
    comments
}

fn open(path: &Path) -> Cluster {
    file::load(&fs::read_to_string(path).unwrap(), "", "", &CancelToken::default()).unwrap()
}

fn timeless(text: &str) -> Vec<&str> {
    let is_timed =
        |line: &str| ["clock =", "taken =", "# Checksum"].iter().any(|it| line.starts_with(it));
    text.lines().filter(|line| !is_timed(line)).collect()
}

/// `base` and `theirs` are the two imports, and `ours` is the edited file.
fn check_merge([base, ours, theirs, merged]: &[Cluster; 4]) {
    for real in theirs.domains.values().filter(|real| real.is_active()) {
        let vm = merged.domains.named(&real.name).unwrap();
        assert!(host_names(merged, vm).eq(host_names(theirs, real)), "{} moved", vm.name);
        let (was, edited) = (base.domains.named(&vm.name), ours.domains.named(&vm.name));
        let [was, edited] = [was, edited].map(|vm| vm.map(|vm| vm.spec.memory));
        let keeps_edit = was == Some(real.spec.memory) && edited.is_some();
        assert_eq!(Some(vm.spec.memory), if keeps_edit { edited } else { Some(real.spec.memory) });
    }
    for vm in ours.domains.values().filter(|vm| theirs.domains.id(&vm.name).is_none()) {
        let kept = merged.domains.named(&vm.name);
        assert_eq!(kept.is_some(), base.domains.id(&vm.name).is_none(), "{}", vm.name);
        for host in kept.into_iter().flat_map(|kept| host_names(merged, kept)) {
            let is_full = |cluster: &Cluster| {
                cluster.nodes.named(host).is_some_and(|host| host.is_overcommitted(true))
            };
            assert!(!is_full(merged) || is_full(ours), "{} does not fit on {host}", vm.name);
        }
    }
    for host in ours.nodes.values() {
        let is_gone = base.nodes.id(&host.name).is_some() && theirs.nodes.id(&host.name).is_none();
        let price = merged.nodes.named(&host.name).map(|host| host.spec.price);
        assert_eq!(price, (!is_gone).then_some(host.spec.price), "{}", host.name);
    }
    let is_chosen = ours.settings.threads_per_core != base.settings.threads_per_core;
    let chooser = if is_chosen { ours } else { theirs };
    assert_eq!(merged.settings.threads_per_core, chooser.settings.threads_per_core);
}

#[test]
fn importing_again_brings_the_facts_and_keeps_the_work() {
    let takes = vec(prop::bool::weighted(0.4), HOSTS + VMS);
    for_all(100, (estate(), estate(), takes, vec(edit(), 0..7)), |(first, other, takes, edits)| {
        let folder = tempfile::tempdir().unwrap();
        let (folder, path) = (folder.path(), folder.path().join("mine.toml"));
        let second = first.mixed_with(&other, &takes);
        first.import(folder, "mine.toml");
        let base = open(&path);
        let comments = edit_file(&path, &edits);
        let (ours, edited_text) = (open(&path), fs::read_to_string(&path).unwrap());
        let written = second.import(folder, "mine.toml");
        second.import(folder, "fresh.toml");
        let clusters = [base, ours, open(&folder.join("fresh.toml")), open(&path)];
        check_merge(&clusters);

        let text = fs::read_to_string(&path).unwrap();
        assert!(comments.iter().all(|comment| text.contains(comment)), "{text}");
        if written.conflicts.iter().any(Conflict::overrules_user) {
            assert_eq!(fs::read_to_string(written.copy.unwrap()).unwrap(), edited_text);
        }
        if edits.is_empty() {
            let [fresh, merged] = [2, 3].map(|at| file::render(&clusters[at], None).unwrap());
            assert_eq!(timeless(&merged), timeless(&fresh));
            assert!(written.conflicts.is_empty(), "{:?}", written.conflicts);
        }
        assert_eq!(second.import(folder, "mine.toml").copy, None);
        assert_eq!(timeless(&fs::read_to_string(&path).unwrap()), timeless(&text));
    });
}
