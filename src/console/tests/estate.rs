//! Tests that an estate is shown as hosts, VMs and vCPUs: on every tab, in every form, and in the
//! answers to common commands.

use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::help::help_page;
use crate::console::tests::Console;
use crate::engine::{CancelToken, Cluster};
use crate::language::grammar::verbs;
use crate::language::script::parse_line;
use crate::workspace::{Answer, Origin, Workspace};

/// Words that nobody should read on an estate, in the singular.
const OLD_WORDS: [&str; 13] = [
    "node", "domain", "replica", "thread", "group", "idle", "idled", "wake", "woke", "leader",
    "follower", "index", "cache",
];

/// Whether the word is part of a command, or is the verb `group`.
fn is_excused(cluster: &Cluster, [before, word, after]: [&str; 3]) -> bool {
    let starts_with = |pair: [&str; 2]| verbs().any(|verb| verb.usage.split(' ').take(2).eq(pair));
    let is_vm = cluster.domains.values().any(|vm| vm.name.split(' ').next() == Some(after));
    starts_with([word, after])
        || starts_with([before, word])
        || (["idle", "wake"].contains(&word) && is_vm)
        || [before, word] == ["spread", "node"]
        || [before, word] == ["v", "group"]
        || (word.eq_ignore_ascii_case("group") && after == "the")
}

/// The lines of `text` that have an old word outside commands and backticks.
fn old_lines(cluster: &Cluster, text: &str) -> Vec<String> {
    let has_old_word = |line: &&str| {
        let prose: String = line.split('`').step_by(2).collect();
        let words = prose.split(|c: char| !c.is_alphanumeric() && !"_-=".contains(c));
        let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        words.insert(0, "");
        words.push("");
        words.windows(3).any(|around| {
            OLD_WORDS.contains(&around[1].to_lowercase().trim_end_matches('s'))
                && !is_excused(cluster, [around[0], around[1], around[2]])
        })
    };
    text.lines().filter(has_old_word).map(str::to_owned).collect()
}

#[test]
fn the_search_finds_old_words_in_prose_only() {
    let console = Console::sample("estate");
    let text = "3 Nodes\nnode add x --threads 2; `wake` it\nthe group prod\nshow nodes";
    assert_eq!(old_lines(console.app.cluster(), text), ["3 Nodes", "the group prod"]);
}

#[test]
fn no_tab_or_form_has_an_old_word() {
    let mut console = Console::sample("estate").sized(200, 60);
    let mut found = Vec::new();
    // The last changes leave VMs off and without a host, for a second look at the main tabs.
    let visits = "1|1<Enter>|1c|2|2<Enter>|2c|2E|2x|2v|3|3<Enter>|3c|3E|3r|3x|3F|4|5|6|6<Enter>|\
        6j<Enter>|6j<Enter>|6j<Enter>|6j<Enter>|6j<Enter>|6<Tab><Tab><Enter>|6<Tab><Enter>|\
        8|8c|8E|8<Tab>c|8E|8<Tab>c|8<Tab>c|8<Tab>|\
        1:create big --memory 400G|1:create wide --replicas 20|3i|3<Enter>|\
        1:node fail esx0[1-4]<Enter>|1<Enter>|2|3|6";
    for keys in visits.split('|') {
        let mut text = console.press(keys).screen();
        let cluster = console.app.cluster();
        if let Some(Dialog::Form(form)) = &console.app.dialog {
            for field in &form.fields {
                text += &format!("{}: {}\n", field.label(), field.help(cluster));
            }
        }
        found.extend(old_lines(cluster, &text).iter().map(|line| format!("{keys}: {line}")));
        console.press("<Esc><Esc>");
    }
    let help = help_page(console.app.cluster(), &console.app.config.keymap);
    found.extend(old_lines(console.app.cluster(), &help.to_string()));
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn no_answer_or_report_has_an_old_word() {
    let folder = tempfile::tempdir().unwrap();
    let reports = ["report.md", "report.html"].map(|name| folder.path().join(name));
    let mut lines: Vec<_> = "show nodes|show domains|show groups|show profiles|why esx01|fit|\
        fit --group prod --replicas 3 --survive|survive|survive --zones|forecast --lasts 365d|\
        consolidate|roll|rebalance|grow --for 'create a --replicas 8 --group prod' --like esx01|\
        grow --mix --for 'create a --replicas 8 --group prod' --like esx01|scenario other|compare|\
        create vm --group prod|why vm|create vm|wake vm|idle vm|idle vm|why vm|wake vm|\
        create big --group prod --memory 400G|create wide --group prod --replicas 20|\
        create web --group prod --replicas 3 --spread zone|why web|rescale web 4|\
        move vm lab01 lab02|node fail nothing|node drain esx01|node fail esx0[2-4]|node drain esx05|\
        show findings|show events|survive|roll|consolidate|diff"
        .split('|')
        .map(str::to_owned)
        .collect();
    lines.extend(reports.iter().map(|path| format!("report '{}'", path.display())));

    let cancel = CancelToken::default();
    let mut workspace = Workspace::open(Origin::Sample("estate"), &cancel).unwrap();
    let mut text = String::new();
    for line in lines {
        let answer = workspace.run(&line, &parse_line(&line).unwrap().unwrap(), &cancel).unwrap();
        answer.complete().unwrap();
        let fixes = match &answer {
            Answer::Refused(refused) => refused.fixes(&cancel),
            _ => Vec::new(),
        };
        text += &format!("{}\n", answer.page(&line, &fixes));
    }
    text.extend(reports.map(|path| std::fs::read_to_string(path).unwrap()));
    let found = old_lines(workspace.cluster(), &text);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Two hosts with long names, a service, and a VM that is off. The names and the note are old
/// words.
const SMALL: &str = "cluster.source = 'estate'\ncluster.min_threads = 0
    profile = [{ name = 'default', read_only = true }]
    node = [{ name = 'node[1-2].infra.example.com', cores = 8, memory = '64G', group = 'threads' }]
    [[domain]]\nname = 'replica'\ngroup = 'threads'\nreplicas = 2\nthreads = 1\nmemory = '4G'
    [[domain]]\nname = 'leader'\ngroup = 'threads'\nstate = 'idle'\nthreads = 2\nmemory = '8G'
    note = 'an idle node'\n";

#[test]
fn a_vm_has_its_size_host_and_cluster_and_names_are_left_alone() {
    let mut console = Console::file(SMALL).sized(160, 30);
    let cells = |line: String| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
    console.press("3").shows("2 hosts  3 VMs");
    assert_eq!(
        cells(console.line("│ leader")),
        "leader off ✓ can power on 2 8 GiB threads an idle node │"
    );
    console.line("node1.infra.example.com +1  threads");
    console.size = (80, 24);
    console.shows("node1… +1").press("/node2<Enter>").lacks("leader");
}

#[test]
fn a_narrow_screen_leaves_out_only_the_dns_domain_that_all_hosts_share() {
    let hosts = |first: &str, second: &str| {
        let node = |name| format!("[[node]]\nname = '{name}'\ncores = 8\nmemory = '8G'\n");
        Console::file(&format!("cluster.source = 'estate'\n{}{}", node(first), node(second)))
    };
    hosts("esx1.fra.example.com", "esx1.muc.example.com").shows("esx1.fra… ").shows("esx1.muc… ");
    hosts("10.1.0.7", "10.2.0.7").shows("10.1.0.7 ").shows("10.2.0.7 ");
    hosts("a.example.com", "b.example.com").sized(160, 30).press("2").shows("b.example.com ");
}

#[test]
fn slots_appear_with_the_first_job() {
    let mut console = Console::file(SMALL).sized(160, 30);
    console.lacks("slots").lacks("4 Slots").press(":submit j --group threads --cores 1<Enter>");
    console.shows("slots 6%").shows("4 Slots").shows("2 Hosts");
}

#[test]
fn the_main_tabs() {
    for (name, keys) in [("overview", ""), ("hosts", "2"), ("vms", "3"), ("setup", "8")] {
        let screen = Console::sample("estate").press(keys).screen();
        insta::assert_snapshot!(format!("estate_{name}"), screen);
    }
    let large = Console::sample("estate").sized(160, 50).press("3").screen();
    insta::assert_snapshot!("estate_vms_large", large);
}
