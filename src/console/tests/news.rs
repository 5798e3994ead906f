//! Tests of what the screen shows of a followed cluster's updates: the log, the lit rows and the
//! chart.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Modifier;
use tempfile::TempDir;

use crate::console::app::following::Link;
use crate::console::basics::config::{Appearance, Config};
use crate::console::list::transcript::text_of_cells;
use crate::console::tests::following::{Followed, node, pod};
use crate::console::tests::host::laptop;
use crate::console::tests::{Console, PATIENT};
use crate::console::view;
use crate::file::samples::Sample;
use crate::report::news::{Area, Digest, Happening};
use crate::report::page::Tone;
use crate::sources::Snapshot;
use crate::sources::host::View;
use crate::sources::stand_in::StandIn;
use crate::workspace::{Follower, Origin};

const NODES: &str = "
{ name = 'a', cores = 8, memory = '16G', slots = 110 }, { name = 'b', cores = 8, memory = '16G', slots = 110 }";

/// A Kubernetes import with these nodes, and a Deployment whose pods take one core each.
pub(super) fn kubernetes(nodes: &str, count: u64, pods: &str) -> String {
    let pending = count - pods.matches('=').count() as u64;
    format!(
        "cluster = {{ name = 'test', source = 'kubernetes' }}
        node = [{nodes}]
        [[job]]
        name = 'shop/web'
        controller = 'deployment'
        cores = 1
        memory = '1G'
        count = {count}
        held = {pending}
        pending = {pending}
        pods = {{ {pods} }}"
    )
}

pub(super) fn shop() -> String {
    kubernetes(NODES, 3, "w1 = 'a', w2 = 'a', w3 = 'b'")
}

/// A console that follows a file of its own.
pub(super) struct FollowedFile {
    pub console: Console,
    folder: TempDir,
}

impl FollowedFile {
    pub fn new(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.toml");
        std::fs::write(&path, text).unwrap();
        Self { console: Console::followed(Origin::File(path)).sized(160, 50), folder }
    }

    pub fn change_to(&mut self, text: &str) -> &mut Console {
        std::fs::write(self.folder.path().join("test.toml"), text).unwrap();
        self.console.await_update()
    }
}

impl Console {
    fn followed(origin: Origin) -> Self {
        let follower = Follower::start(&origin).unwrap();
        let mut console = Self::open(origin, None);
        console.app.follow(follower);
        console.screen();
        console
    }

    /// Runs the console until it has adopted a new reading, without letting any light fade.
    fn await_update(&mut self) -> &mut Self {
        let source = self.app.model.workspace.source.clone();
        let lit = std::mem::take(&mut self.app.recent_changes);
        let deadline = Instant::now() + PATIENT;
        self.app.following.as_ref().unwrap().follower.read_again();
        while Arc::ptr_eq(&source, &self.app.model.workspace.source) {
            assert!(Instant::now() < deadline, "no update came");
            std::thread::sleep(Duration::from_millis(10));
            self.app.catch_up(Instant::now(), PATIENT);
        }
        self.app.recent_changes.splice(..0, lit);
        self
    }

    /// The notes in the log, but for those on findings.
    fn notes(&self) -> Vec<&str> {
        let notes = self.app.model.workspace.log.iter().filter(|entry| entry.is_note());
        notes
            .map(|entry| entry.text.as_str())
            .filter(|text| !text.contains("finding") && !text.starts_with("No longer"))
            .collect()
    }

    #[track_caller]
    fn has_logged(&mut self, lines: &[&str]) -> &mut Self {
        let notes = self.notes();
        assert!(lines.iter().all(|line| notes.contains(line)), "{notes:#?}");
        self
    }

    /// The underlined names on the screen, with the lights as they are.
    fn lit_names(&mut self) -> Vec<String> {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| view::draw_frame(frame, &mut self.app)).unwrap();
        let is_lit = |cell: &ratatui::buffer::Cell| cell.modifier.contains(Modifier::UNDERLINED);
        let runs = terminal.backend().buffer().content.chunk_by(|a, b| is_lit(a) == is_lit(b));
        runs.filter(|run| is_lit(&run[0])).map(text_of_cells).collect()
    }
}

fn follow_stand_in(first: Snapshot) -> (Console, Arc<StandIn>) {
    let source = StandIn::of(first);
    (Console::followed(Origin::Live(source.clone())), source)
}

#[test]
fn the_log_tells_what_happened_in_kubernetes() {
    let mut file = FollowedFile::new(&shop());
    file.change_to(&kubernetes(NODES, 10, "w1 = 'a', w2 = 'a', w3 = 'b'"))
        .shows("• shop/web was scaled from 3 to 10")
        .shows("• shop/web: 7 pods are Pending");

    let nodes = "{ name = 'c', cores = 8, memory = '16G' },
        { name = 'a', cores = 8, memory = '32G', slots = 110, state = 'cordoned' }";
    file.change_to(&kubernetes(nodes, 10, "w1 = 'a', w3 = 'c', w4 = 'c'")).has_logged(&[
        "node c joined",
        "node b left",
        "node a was cordoned",
        "node a changed size: memory from 16G to 32G",
        "shop/web: 1 pod ended on a",
        "shop/web: 1 pod moved from b to c",
        "shop/web: 1 pod started on c",
    ]);
    file.change_to(&kubernetes(nodes, 10, "w1 = 'a', w3 = 'c', w4 = 'c', w5 = 'a'"))
        .has_logged(&["shop/web: 6 pods are still Pending"]);
}

#[test]
fn a_running_system_has_its_chart_at_once_and_its_pods_are_told_of() {
    let mut objects = vec![node("a"), pod("web", 1, 1, "a")];
    let mut followed = Followed::new(&objects);
    followed.console.shows("Requests since");
    objects.extend([pod("web", 2, 1, "a"), pod("web", 3, 1, "")]);
    followed.change(&objects);
    followed.console.has_logged(&[
        "shop/web was scaled from 1 to 3",
        "shop/web: 1 pod started on a",
        "shop/web: 1 pod is Pending",
    ]);
}

#[test]
fn a_bare_pod_has_only_its_own_lines_and_an_imports_profile_has_none() {
    let bare = |node_name: &str| {
        let mut bare = pod("bare", 1, 3, node_name);
        bare["metadata"]["ownerReferences"] = serde_json::json!([]);
        vec![node("a"), pod("web", 1, 1, "a"), bare]
    };
    let mut followed = Followed::new(&bare("")[..2]);
    followed.change(&bare(""));
    followed.change(&bare("a"));
    let mut terminating = bare("a");
    terminating[2]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    followed.change(&terminating);
    assert_eq!(
        followed.change(&bare("")[..2]).notes(),
        [
            "shop/bare-1: 1 pod is Pending",
            "shop/bare-1: 1 pod started on a",
            "shop/bare-1: 1 pod ended on a"
        ]
    );
}

#[test]
fn a_finding_that_flaps_is_summed_up() {
    let mut console = Console::sample("demo");
    let (mut digest, start) = (Digest::default(), Instant::now());
    for second in (0..60).step_by(15) {
        let topic = Area::Findings.topic("finding", "came");
        let came = Happening {
            topic,
            subject: "a".into(),
            tasks: None,
            tone: Tone::Warning,
            text: "a is full".into(),
        };
        digest.write(
            &mut console.app.model.workspace,
            vec![came],
            start + Duration::from_secs(second),
        );
    }
    let notes = console.notes();
    assert!(notes.len() == 2 && notes[1].starts_with("a came 3 times"), "{notes:?}");
}

#[test]
fn a_new_order_of_the_same_things_is_no_news() {
    let mut file = FollowedFile::new(&shop());
    let nodes = "{ name = 'b', cores = 8, memory = '16G', slots = 110 },
        { name = 'a', cores = 8, memory = '16G', slots = 110 }";
    let console = file.change_to(&kubernetes(nodes, 3, "w3 = 'b', w2 = 'a', w1 = 'a'"));
    assert_eq!((console.lit_names(), console.notes()), (vec![], vec![]));
}

#[test]
fn the_log_tells_of_slurm_jobs() {
    let sample = Sample::named("slurm").unwrap().text;
    let mut file = FollowedFile::new(sample);
    let later = sample
        .replace("name = \"102\"", "name = \"202\"")
        .replace("name = \"105\"", "name = \"205\"");
    file.change_to(&later).has_logged(&[
        "job 102 (geant4) of muon ended",
        "job 202 (geant4) of muon started on cn04",
        "job 105 (assembly) of genome left the queue",
        "job 205 (assembly) of genome was submitted",
    ]);
}

#[test]
fn the_log_tells_of_domains_quotas_and_settings() {
    let cluster = |ratio: u64, count: u64, domains: &str| {
        format!(
            "cluster.memory_ratio = {ratio}\nnode = [{NODES}]\ndomain = [{domains}]
            quota = [{{ name = 'cap', count = {count} }}]"
        )
    };
    let mut file =
        FollowedFile::new(&cluster(2, 5, "{ name = 'x', memory = '1G', nodes = ['a'] }"));
    let domains = "{ name = 'x', memory = '2G', nodes = ['b'] }, { name = 'y', memory = '1G', nodes = ['a'] }";
    let console = file.console.press("8");
    assert!(console.notes().is_empty());
    let console = file.change_to(&cluster(3, 6, domains)).has_logged(&[
        "domain x was resized: memory from 1G to 2G",
        "domain x moved from a to b",
        "domain y was added on a",
        "quota cap was changed: count from 5 to 6",
        "setting memory_ratio changed from 2 to 3",
    ]);
    assert_eq!(console.lit_names(), ["default", "cap", "memory_ratio"]);
}

#[test]
fn a_host_whose_use_wobbles_logs_only_the_services_that_come_and_go() {
    let (mut console, source) = follow_stand_in(laptop(100).snapshot(View::Actual));
    source.set(Some(laptop(300).snapshot(View::Actual)));
    assert!(console.await_update().lit_names().is_empty());
    assert!(console.notes().is_empty(), "{:?}", console.notes());

    let mut host = laptop(200);
    host.services.pop();
    source.set(Some(host.snapshot(View::Actual)));
    assert_eq!(console.await_update().notes(), ["service ssh stopped"]);
}

#[test]
fn a_partial_first_picture_is_neither_news_nor_a_sample() {
    let mut first = laptop(100).snapshot(View::Endeca);
    first.is_partial = true;
    let (mut console, source) = follow_stand_in(first);
    assert_eq!(console.app.model.request_history.start(), None);
    source.set(Some(laptop(100).snapshot(View::Actual)));
    assert!(console.await_update().notes().is_empty());
    assert!(console.app.model.request_history.start().is_some());
}

#[test]
fn hours_of_churn_take_a_line_a_minute_and_hide_nothing_rare() {
    let mut console = Console::sample("demo");
    console.press(":create huge --memory 9T<Enter><Esc>");
    let happening = |area: Area, noun, tasks, text: &str| Happening {
        topic: area.topic(noun, "started"),
        subject: text.into(),
        tasks,
        tone: Tone::Plain,
        text: text.into(),
    };
    let workspace = &mut console.app.model.workspace;
    let (mut digest, start) = (Digest::default(), Instant::now());
    let mut churn = |workspace: &mut _, seconds: std::ops::Range<u64>| {
        for second in seconds.step_by(10) {
            let mut happenings = vec![happening(Area::Work, "pod", Some(2), "a pod started"); 10];
            if second == 300 {
                happenings.push(happening(Area::Work, "job", None, "a rare job started"));
            }
            digest.write(workspace, happenings, start + Duration::from_secs(second));
        }
    };
    churn(workspace, 0..600);
    let notes = console.notes();
    assert_eq!(notes.len(), 11, "{notes:#?}");
    assert!(notes.contains(&"a rare job started") && notes[10].starts_with("120 pods started"));

    churn(&mut console.app.model.workspace, 600..10 * 3600);
    assert_eq!(console.notes().len(), 500);
    assert_eq!(console.app.model.workspace.refusals().count(), 1);
    console.press("<Shift-Tab><Enter>").shows("120 pods started").shows("a pod started");
}

#[test]
fn the_cursor_stays_on_the_line_that_the_user_has_scrolled_to() {
    let mut console = Console::sample("demo");
    let write = |console: &mut Console, numbers: std::ops::Range<u32>| {
        for number in numbers {
            console.app.model.workspace.write_note(Tone::Plain, &format!("line {number}."));
        }
    };
    write(&mut console, 0..500);
    console.press("<Shift-Tab>kk");
    write(&mut console, 500..600);
    assert!(console.line("line 497.").contains('▸'));
    console.press("G");
    write(&mut console, 600..601);
    assert!(console.line("line 600.").contains('▸'));
}

#[test]
fn after_an_update_only_the_newest_refusal_keeps_its_cluster() {
    let mut file = FollowedFile::new(&shop());
    file.console.press(":rescale shop/web 90<Enter><Esc>:rescale shop/web 91<Enter><Esc>");
    let oldest = Arc::downgrade(file.console.app.model.workspace.refusals().last().unwrap());
    let headline = crate::report::answers::refused::headline(&oldest.upgrade().unwrap());
    let console = file.change_to(&kubernetes(NODES, 2, "w1 = 'a', w2 = 'a'"));
    let kept: Vec<_> =
        console.app.model.workspace.refusals().map(|refused| &refused.text).collect();
    assert_eq!(kept, ["rescale shop/web 91"]);
    console.shows("✗ no capacity: rescale shop/web 90");
    console.press(":show events<Enter>").shows(&headline[..20]).shows("was scaled from 3 to 2");
}

#[test]
fn each_changed_row_is_lit_for_its_own_moment_even_without_colour() {
    let mut file = FollowedFile::new(&shop());
    let monochrome = Appearance { theme: Some("monochrome".into()), ..Appearance::default() };
    file.console.app.config = Config::load(None, &monochrome).unwrap();
    file.console.press("4").screen();
    let console = file.change_to(&kubernetes(NODES, 4, "w1 = 'a', w2 = 'a', w3 = 'b', w4 = 'a'"));
    assert_eq!(console.lit_names(), ["w4", "a"]);
    let console =
        file.change_to(&kubernetes(NODES, 5, "w1 = 'a', w2 = 'a', w3 = 'b', w4 = 'a', w5 = 'b'"));
    assert_eq!(console.lit_names(), ["w4", "w5", "a", "b"]);

    let ends: Vec<_> = console.app.recent_changes.iter().map(|change| change.until).collect();
    console.app.catch_up(ends[0], PATIENT);
    assert_eq!(console.lit_names(), ["w5", "b"]);
    console.app.catch_up(ends[1], PATIENT);
    assert!(console.app.recent_changes.is_empty());
}

#[test]
fn the_chart_comes_with_the_first_change_and_shows_the_what_if_apart() {
    let mut file = FollowedFile::new(&shop());
    file.console.lacks("Requests");
    let console = file.change_to(&kubernetes(NODES, 6, "w1 = 'a', w2 = 'a', w3 = 'b', w4 = 'b'"));
    console.shows("Requests since").shows("CPU 25%").shows("Pending 2");
    console
        .press(":node add c --like a --cores 16<Enter>")
        .shows("CPU 25% → 13%")
        .shows("╌ what-if");
    console.size = (80, 24);
    console.shows("Requests since").shows("25% → 13%").shows("Log").shows("Workloads");
}

#[test]
fn a_pause_or_a_failure_leaves_a_gap_in_the_chart() {
    let mut file = FollowedFile::new(&shop());
    let tomorrow = crate::file::wall_clock::now().now + 86_400;
    let is_known = |console: &mut Console| {
        console.screen();
        console.app.model.request_history.peak(tomorrow..=tomorrow).is_some()
    };
    assert!(is_known(&mut file.console));
    assert!(!is_known(file.console.press("P")));
    assert!(is_known(file.console.press("P")));

    std::fs::write(file.folder.path().join("test.toml"), "not a cluster").unwrap();
    let deadline = Instant::now() + PATIENT;
    while file.console.app.link() != Some(Link::Disconnected) {
        assert!(Instant::now() < deadline, "the failure was not noticed");
        file.console.screen();
    }
    assert!(!is_known(&mut file.console));
    assert!(is_known(file.change_to(&kubernetes(NODES, 1, "w1 = 'a'"))));
}
