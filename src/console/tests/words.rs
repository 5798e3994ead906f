//! Tests that an imported cluster is shown in its own system's words, and that terms are explained.

use crossterm::event::Event;

use crate::console::tests::Console;
use crate::file::samples::MANIFESTS;

#[test]
fn an_import_is_labelled_in_its_own_systems_words_and_names_are_left_alone() {
    let cluster = "[[node]]\nname = 'threads'\ncores = 8\nmemory = '8G'\n[[job]]\nname = 'job'\n";
    Console::file(cluster).sized(120, 30).shows("╭ Jobs").shows("1 job").lacks("CPU");
    let mut console =
        Console::file(&format!("cluster.source = 'kubernetes'\n{cluster}")).sized(160, 30);
    console
        .shows("╭ Workloads")
        .shows("1 workload")
        .shows("CPU 0%")
        .shows("│ threads ")
        .shows("│ job ");
}

#[test]
fn terms_are_explained_where_they_stand_and_in_help() {
    let mut console = Console::sample("demo").sized(160, 50);
    assert!(
        console
            .press("6")
            .shows("then left unusable")
            .line("MCORE_HM")
            .contains("multi-core, high memory")
    );
    console
        .press("?")
        .shows("a glossary")
        .press("G")
        .shows("stranded")
        .shows("nodes that fail together");
}

#[test]
fn a_pasted_manifest_is_judged_at_once_and_a_second_paste_replaces_it() {
    let mut console = Console::sample("kubernetes").sized(120, 36);
    let search = MANIFESTS[0].text;
    console.shows("3 Workloads").shows("Nodes by pool").shows("1 pod Pending");
    console.app.handle(Event::Paste(search.replace('\n', "\r")));
    console.press("").shows("3 of the 5 pods fit");
    console.app.handle(Event::Paste(search.replace("replicas: 5", "replicas: 2")));
    console.press("").lacks("Refused").press("<Enter>3").shows("shop/search");
}

#[test]
fn the_work_that_a_failure_leaves_waiting_is_headed_in_the_systems_word() {
    let header = Console::sample("kubernetes").sized(160, 50).press("6").line("node or zone");
    assert!(header.contains("Pending"), "{header}");
}
