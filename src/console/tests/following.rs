//! Tests of a console that follows a source, which a stand-in plays.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::console::app::App;
use crate::console::app::following::Link;
use crate::console::model::analysis::AnyAnalysis;
use crate::console::model::checkup::list_problems;
use crate::console::panes::PaneId;
use crate::console::tests::{Console, PATIENT};
use crate::sources::Snapshot;
use crate::sources::stand_in::{StandIn, kubernetes_snapshot};
use crate::workspace::{Follower, Origin};

/// The snapshot of a cluster that has these objects, or `None` if it has no nodes.
fn snapshot(objects: &[Value]) -> Option<Snapshot> {
    let no_other_pods = json!({"kind": "PodList", "items": []});
    let list = json!({"kind": "List", "items": objects});
    kubernetes_snapshot(&format!("{no_other_pods}\n{list}")).ok()
}

/// A node with 4 CPUs.
pub(super) fn node(name: &str) -> Value {
    let allocatable = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
    let status =
        json!({"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"kind": "Node", "metadata": {"name": name}, "status": status})
}

/// A pod of the ReplicaSet `owner`. With no `node`, it is Pending.
pub(super) fn pod(owner: &str, number: u32, cpus: u32, node: &str) -> Value {
    let owners = json!([{"kind": "ReplicaSet", "name": owner, "controller": true}]);
    let container = json!({"name": "main", "resources": {"requests": {"cpu": cpus.to_string()}}});
    json!({
        "kind": "Pod",
        "metadata": {"name": format!("{owner}-{number}"), "namespace": "shop", "ownerReferences": owners},
        "spec": {"nodeName": node, "containers": [container]},
        "status": {"phase": if node.is_empty() { "Pending" } else { "Running" }},
    })
}

/// A console that follows a stand-in.
pub(super) struct Followed {
    pub console: Console,
    source: Arc<StandIn>,
}

impl Followed {
    fn start(objects: &[Value], is_partial: bool) -> Self {
        let mut first = snapshot(objects).unwrap();
        first.is_partial = is_partial;
        let source = StandIn::of(first);
        let origin = Origin::Live(source.clone());
        let follower = Follower::start(&origin).unwrap();
        let mut console = Console::open(origin, None).sized(120, 36);
        console.app.follow(follower);
        console.screen();
        Self { console, source }
    }

    pub fn new(objects: &[Value]) -> Self {
        Self::start(objects, false)
    }

    /// Changes the source and lets the console take that in, but leaves its slow results older.
    fn change_quickly(&mut self, objects: &[Value]) -> &mut Console {
        self.source.set(snapshot(objects));
        let later = Instant::now() + Duration::from_secs(3600);
        self.console.app.keep_following(later, PATIENT);
        &mut self.console
    }

    /// Changes the source, and lets the console take that in.
    pub fn change(&mut self, objects: &[Value]) -> &mut Console {
        self.change_quickly(objects).screen();
        &mut self.console
    }
}

fn two_nodes_and_web() -> Vec<Value> {
    vec![node("n1"), node("n2"), pod("web", 1, 3, "n1")]
}

fn with(more: &[Value]) -> Vec<Value> {
    [more, &two_nodes_and_web()].concat()
}

#[test]
fn the_picture_follows_the_source_unless_it_is_paused() {
    let mut followed = Followed::new(&two_nodes_and_web());
    followed.console.shows("● live").shows("2 nodes");
    followed.change(&with(&[node("a1")])).shows("3 nodes").press("P").shows("(paused, ");
    followed.change(&with(&[node("a1"), node("a2")])).shows("3 nodes").press("P");
    followed.change(&with(&[node("a1"), node("a2")])).shows("● live").shows("4 nodes");
}

#[test]
fn refresh_takes_one_update_during_a_pause_and_logs_its_news() {
    let mut followed = Followed::new(&two_nodes_and_web());
    followed.console.press("P");
    let console = followed.change(&with(&[node("a1")])).shows("2 nodes");
    console.press(":refresh<Enter><Esc>").shows("(paused, ").shows("3 nodes").shows("a1 joined");
}

#[test]
fn a_failure_leaves_the_last_picture_with_its_cause() {
    let mut followed = Followed::new(&two_nodes_and_web());
    let console = followed.change(&[]);
    console.shows("✗ disconnected").shows("2 nodes").shows("Disconnected: ");
    assert!(console.screen().lines().nth(34).unwrap().contains("no nodes"));
    followed.change(&with(&[node("a1")])).shows("● live").shows("3 nodes").shows("Live again.");
}

#[test]
fn selection_marks_and_filter_go_by_name_when_ids_shift() {
    let mut followed = Followed::new(&with(&[node("m1")]));
    followed.console.press("2/n<Enter> ").shows("◆ 1 marked");
    let console = followed.change(&with(&[node("a1"), node("an"), node("m1")]));
    console.shows("◆ 1 marked").shows("/n").press("o").shows("⊘ n1").lacks("⊘ an");
    console.press("<Esc><Esc>o").shows("⊘ n2");
}

#[test]
fn the_selected_pod_stays_selected() {
    let mut followed = Followed::new(&with(&[pod("web", 2, 3, "n2")]));
    let selected = |console: &mut Console| {
        console.app.focused_list().unwrap().selected_name(&console.app.model).unwrap()
    };
    followed.console.press("4");
    followed.console.app.focus.insert(followed.console.app.tab, PaneId::Tasks);
    let before = selected(followed.console.press("j"));
    assert!(before.ends_with("web-2"));
    let console = followed.change(&with(&[pod("api", 1, 1, "n1"), pod("web", 2, 3, "n2")]));
    assert_eq!(selected(console), before);
}

#[test]
fn the_verdict_on_an_open_form_follows_and_keeps_its_chosen_fix() {
    let mut followed = Followed::new(&two_nodes_and_web());
    followed.console.press(":rescale shop/web 2").shows("accepted");
    let console = followed.change_quickly(&with(&[pod("db", 1, 2, "n2")]));
    // The verdict changes in the same frame as the cluster.
    assert!(console.app.verdict.refusal().is_some());
    let chosen = |console: &Console| console.app.verdict.chosen_fix().unwrap().command();
    let before = chosen(console.shows("Refused").press("<Down>"));
    let console = followed.change(&with(&[pod("db", 2, 2, "n2")]));
    assert_eq!(chosen(console), before);
    followed.change(&two_nodes_and_web()).shows(":rescale shop/web 2").shows("accepted");
}

#[test]
fn a_plan_that_is_stepped_through_holds_still() {
    let mut followed = Followed::new(&with(&[node("n3")]));
    followed.console.press(":roll<Enter>");
    assert_eq!(followed.console.app.link(), Some(Link::Paused));
    followed.change(&two_nodes_and_web()).shows("3 nodes").press("<Esc>");
    followed.change(&two_nodes_and_web()).shows("2 nodes");
}

#[test]
fn findings_stay_as_older_until_new_ones_replace_them_and_the_log_tells_of_both() {
    let mut followed = Followed::new(&with(&[pod("big", 1, 8, "")]));
    followed.console.shows("shop/big");
    // The job that the older finding is about no longer exists, and its id is another job's.
    let console = followed.change_quickly(&with(&[pod("huge", 1, 9, "")]));
    let screen = console.screen_as_it_is();
    assert!(screen.contains("Findings (older") && screen.contains("shop/big"), "{screen}");
    console.lacks("(older").shows("New finding: shop/huge").shows("No longer: shop/big");
}

#[test]
fn a_problem_does_not_wait_for_the_drills() {
    let db = pod("db", 1, 3, "n2");
    let mut followed = Followed::new(&with(std::slice::from_ref(&db)));
    let console = followed.change_quickly(&with(&[db, pod("big", 1, 8, "")]));
    let App { model, worker, .. } = &mut console.app;
    model.analyses.problems.end_rest();
    let now = Instant::now();
    model.analyses.problems.start_or_drop(true, now, &model.workspace, worker, list_problems);
    model.analyses.problems.collect(PATIENT);
    let screen = console.screen_as_it_is();
    assert!(screen.lines().next().unwrap().contains("shop/big"), "{screen}");
    assert!(screen.contains("Findings (older") && screen.contains("Losing n1"), "{screen}");
}

#[test]
fn a_problem_that_only_the_user_causes_does_not_read_as_real() {
    let mut followed = Followed::new(&with(&[pod("big", 1, 8, "")]));
    let console = followed.console.press(":node fail n2<Enter>");
    console.shows("Findings with your changes").shows("✗ what-if: n2 is down");
    console.shows("✗ shop/big is not serving").press("z").lacks("what-if").lacks("your changes");
}

#[test]
fn a_change_to_a_workload_that_has_gone_is_blocked_until_it_is_back() {
    let mut followed = Followed::new(&two_nodes_and_web());
    followed.console.press(":rescale shop/web 2<Enter>").shows("1 what-if");
    let without_web = [node("n1"), node("n2"), pod("db", 1, 1, "n1")];
    followed.change(&without_web).shows("There is no workload `shop/web`").lacks("1 what-if");
    followed.change(&two_nodes_and_web()).shows("works again").shows("1 what-if");
}

#[test]
fn older_results_can_be_drawn_on_every_tab_after_all_their_objects_have_gone() {
    let many = [node("a1"), node("a2"), pod("api", 1, 3, "a1"), pod("big", 1, 8, "")];
    for tab in ["1", "2", "3", "4", "5", "6", "8"] {
        for panes_further in 0..4 {
            let mut followed = Followed::new(&with(&many));
            followed.console.size = (160, 50);
            followed.console.press(tab).press(&"<Tab>".repeat(panes_further)).press("G").screen();
            let screen = followed.change_quickly(&[node("z")]).screen_as_it_is();
            assert!(screen.contains("1 node"), "{screen}");
        }
    }
}

#[test]
fn an_open_finding_follows_until_it_has_gone() {
    let mut followed = Followed::new(&with(&[pod("big", 1, 8, "")]));
    followed.console.app.focus.insert(followed.console.app.tab, PaneId::Findings);
    followed.console.press("<Enter>").shows("Fix");
    let console = followed.change(&with(&[pod("api", 1, 1, "n2"), pod("big", 1, 8, "")]));
    assert!(console.app.verdict.state().headline().unwrap().text.contains("shop/big"));
    followed.change(&two_nodes_and_web()).shows("This finding has gone");
}

#[test]
fn nothing_is_answered_or_changed_while_only_the_nodes_have_come() {
    let mut followed = Followed::start(&[node("n1"), node("n2")], true);
    let console = &mut followed.console;
    console.shows("loading…").shows("n1").lacks("Nothing is wrong").lacks("No domains");
    console
        .press(":submit shop/new --cores 4 --count 2")
        .shows("Waiting for the rest")
        .lacks("ccepted");
    console.press("<Enter>");
    assert!(console.app.cluster().jobs.is_empty());
    followed.change(&two_nodes_and_web()).shows("● live").shows("submit shop/new");
    let cluster = followed.console.app.cluster();
    assert!(cluster.jobs.named("shop/new").is_none_or(|job| job.running < 2));
}

#[test]
fn the_time_of_a_followed_import_gives_way_to_the_worst_finding() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let objects = [node("n1"), pod("web", 1, 9, "")];
    std::fs::write(&file, snapshot(&objects).unwrap().to_toml().unwrap()).unwrap();
    let origin = Origin::File(file.path().into());
    let follower = Follower::start(&origin).unwrap();
    let mut console = Console::open(origin, None).sized(160, 50);
    console.app.follow(follower);
    let wide = console.line("live file");
    assert!(wide.contains("shop/web") && wide.contains("as of"), "{wide}");
    let narrow = console.sized(80, 24).line("live file");
    assert!(narrow.contains("shop/web") && !narrow.contains("as of"), "{narrow}");
}
