//! Tests that an estate is shown as hosts, VMs and vCPUs: on every tab, in every form, and in the
//! answers to common commands.

use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::help::help_page;
use crate::console::tests::Console;
use crate::engine::{CancelToken, Cluster};
use crate::language::grammar::verbs;
use crate::language::script::parse_line;
use crate::workspace::Answer;

/// Words that nobody should read on an estate, in the singular.
const OLD_WORDS: [&str; 13] = [
    "node", "domain", "replica", "thread", "group", "idle", "idled", "wake", "woke", "leader",
    "follower", "index", "cache",
];

/// Whether the word is part of a command or its usage, or is the verb `group`.
fn is_excused(cluster: &Cluster, [before, word, after]: [&str; 3]) -> bool {
    let starts_with = |pair: [&str; 2]| verbs().any(|verb| verb.usage.split(' ').take(2).eq(pair));
    let is_vm = cluster.domains.values().any(|vm| vm.name.split(' ').next() == Some(after));
    starts_with([word, after])
        || starts_with([before, word])
        || (["idle", "wake"].contains(&word) && is_vm)
        || word == word.to_uppercase()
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

/// Presses each run of keys, which `|` separates, and checks the screen and all fields of a form.
#[track_caller]
fn check_screens(console: Console, visits: &str) {
    let mut console = console.sized(200, 60);
    let mut found = Vec::new();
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
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Runs each command, which `|` separates, and checks its answer with its fixes.
#[track_caller]
fn check_answers(console: &mut Console, commands: &str) {
    let cancel = CancelToken::default();
    let workspace = &mut console.app.model.workspace;
    let mut text = String::new();
    for line in commands.split('|') {
        let answer = workspace.run(line, &parse_line(line).unwrap().unwrap(), &cancel).unwrap();
        answer.complete().unwrap();
        let fixes = match &answer {
            Answer::Refused(refused) => refused.fixes(&cancel),
            _ => Vec::new(),
        };
        text += &format!("{}\n", answer.page(line, &fixes));
    }
    check_text(console, &text);
}

#[track_caller]
fn check_text(console: &Console, text: &str) {
    let found = old_lines(console.app.cluster(), text);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn no_tab_or_form_has_an_old_word() {
    // The last changes leave VMs off and without a host, for a second look at the main tabs.
    check_screens(
        Console::sample("estate"),
        "1|1<Enter>|1c|2|2<Enter>|2c|2E|2x|2v|3|3<Enter>|3c|3E|3r|3x|3F|4|5|\
         8|8c|8E|8<Tab>c|8E|8<Tab>c|8<Tab>c|8<Tab>|\
         3i|3<Enter>|1:node fail esx0[1-4]<Enter>|2|3",
    );
}

#[test]
fn the_help_has_no_old_word() {
    let console = Console::sample("estate");
    check_text(&console, &help_page(console.app.cluster(), &console.app.config.keymap).to_string());
}

#[test]
fn no_answer_has_an_old_word() {
    check_answers(
        &mut Console::sample("estate"),
        "show nodes|show domains|show groups|show profiles|why esx01|fit|survive|survive --zones|\
         roll|create vm|why vm|create vm|wake git|idle git|idle git|why git|wake git|\
         create tenant --count 3|create big --memory 400G|create wide --replicas 20|\
         create huge --threads 100|create web --replicas 3 --spread zone|why web|rescale web 4|\
         move vm lab01 lab02|node fail nothing|node drain esx01|node fail esx0[2-4]|\
         show findings|show events|survive|roll|diff|reset|consolidate|rebalance",
    );
}

/// An estate so small and full that forecasts are quick.
const TIGHT: &str = "cluster.source = 'estate'\ncluster.min_threads = 0
    profile = [{ name = 'default', read_only = true, threads = 2, cache = '4G' }]
    node = [
        { name = 'a[1-2]', cores = 8, memory = '64G', group = 'prod', zone = 'a' },
        { name = 'b1', cores = 8, memory = '64G', group = 'prod', zone = 'b' },
    ]
    domain = [
        { name = 'web', group = 'prod', replicas = 2, memory = '28G' },
        { name = 'db', group = 'prod', memory = '28G' },
        { name = 'old', group = 'prod', memory = '60G', state = 'idle' },
    ]";

#[test]
fn no_plan_or_report_has_an_old_word() {
    check_screens(
        Console::file(TIGHT),
        "6|6<Enter>|6j<Enter>|6j<Enter>|6j<Enter>|6j<Enter>|6j<Enter>|6<Tab><Tab><Enter>|6<Tab><Enter>",
    );
    let mut console = Console::file(TIGHT);
    check_answers(
        &mut console,
        "fit --survive|fit --replicas 4|forecast --lasts 180d|consolidate|\
         grow --for 'create big --replicas 4' --like a1|\
         grow --mix --for 'create big --replicas 4' --like a1|\
         scenario other|node drain a1|create big --replicas 4|compare",
    );
    let folder = tempfile::tempdir().unwrap();
    for path in ["report.md", "report.html"].map(|name| folder.path().join(name)) {
        check_answers(&mut console, &format!("report '{}'", path.display()));
        check_text(&console, &std::fs::read_to_string(path).unwrap());
    }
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
fn a_refusal_names_hosts_briefly_beside_a_form() {
    let mut console = Console::file(SMALL);
    let line = console.press("3cbig<Tab><Tab>100G").line("needs 100 GiB");
    assert!(line.contains("node1…, node2…"), "{line}");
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
