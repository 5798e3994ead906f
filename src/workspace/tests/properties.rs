//! Property tests of rebasing: random sessions are moved onto random bases, with a fixed seed.

use proptest::collection::vec;
use proptest::prelude::Strategy;
use proptest::sample::{select, subsequence};

use crate::engine::CancelToken;
use crate::properties::for_all;
use crate::workspace::Workspace;
use crate::workspace::tests::{as_text, cluster, reachable_states};

const NODES: [&str; 4] = ["n1", "n2", "n3", "n4"];
/// The names of the domains that a session's first base may have.
const OLD_NAMES: [&str; 2] = ["a", "b"];
/// The names that only a session, or a later base, gives to a domain.
const NEW_NAMES: [&str; 2] = ["x", "y"];

const REQUESTS: &[&str] = &[
    "create WORK --memory 6G",
    "create WORK --memory 1G",
    "submit WORK --memory 4G",
    "rescale WORK 2",
    "clone a WORK",
    "delete WORK",
    "delete '*'",
    "idle WORK",
    "node drain NODE",
    "node fail NODE",
    "node remove NODE",
    "node add NODE --like n1",
    "advance 1h",
    "undo",
    "undo",
    "redo",
    "reset",
    "scenario s",
    "scenario main",
    "scenario s --from main",
    "scenario s --drop",
];

fn session() -> impl Strategy<Value = Vec<String>> {
    let request =
        (select(REQUESTS), select([OLD_NAMES, NEW_NAMES].concat()), select(NODES.to_vec()))
            .prop_map(|(request, work, node)| request.replace("WORK", work).replace("NODE", node));
    vec(request, 1..25)
}

/// A cluster file with some of the nodes, and some domains with these names.
fn base(names: Vec<&'static str>) -> impl Strategy<Value = String> {
    let most = names.len();
    (subsequence(NODES.to_vec(), 1..=NODES.len()), subsequence(names, 0..=most)).prop_map(
        |(nodes, domains)| {
            let nodes = nodes
                .iter()
                .map(|name| format!("[[node]]\nname = '{name}'\ncores = 32\nmemory = '8G'\n"));
            let domains =
                domains.iter().map(|name| format!("[[domain]]\nname = '{name}'\nmemory = '3G'\n"));
            nodes.chain(domains).collect()
        },
    )
}

/// Runs `check` with a workspace after a random session, its base, and another base.
fn for_all_sessions(check: fn(Workspace, &str, &str)) {
    let cases = (base(OLD_NAMES.to_vec()), session(), base([OLD_NAMES, NEW_NAMES].concat()));
    for_all(96, cases, |(old_base, session, new_base)| {
        let mut workspace = Workspace::on(&old_base);
        for request in &session {
            workspace.try_script(request);
        }
        check(workspace, &old_base, &new_base);
    });
}

#[test]
fn every_state_keeps_its_steps_and_is_the_result_of_those_that_work() {
    for_all_sessions(|mut workspace, _, new_base| {
        let step_ids = |workspace: &Workspace| -> Vec<Vec<_>> {
            let states = reachable_states(workspace);
            states.iter().map(|state| state.steps.iter().map(|step| step.id).collect()).collect()
        };
        let before = step_ids(&workspace);
        workspace.update(new_base);
        assert_eq!(step_ids(&workspace), before);

        let new_base = cluster(new_base);
        for state in reachable_states(&workspace) {
            let outcome =
                new_base.apply_all(&state.commands().unwrap(), &CancelToken::default()).unwrap();
            assert_eq!(as_text(&state.cluster), as_text(&outcome.cluster));
        }
    });
}

#[test]
fn going_back_to_the_old_base_brings_back_every_state() {
    for_all_sessions(|mut workspace, old_base, new_base| {
        let contents = |workspace: &Workspace| -> Vec<_> {
            reachable_states(workspace)
                .iter()
                .map(|state| (state.script(), as_text(&state.cluster)))
                .collect()
        };
        let before = contents(&workspace);
        workspace.update(new_base);
        workspace.update(old_base);
        assert_eq!(contents(&workspace), before);
    });
}

#[test]
fn no_step_changes_a_domain_that_only_the_new_base_has() {
    for_all_sessions(|mut workspace, old_base, new_base| {
        workspace.update(new_base);
        let (old_base, new_base) = (cluster(old_base), cluster(new_base));
        let new_domains =
            new_base.domains.values().filter(|domain| old_base.domains.id(&domain.name).is_none());
        for domain in new_domains {
            for state in reachable_states(&workspace) {
                let spec = state.cluster.domains.named(&domain.name).map(|now| &now.spec);
                assert_eq!(spec, Some(&domain.spec), "{:?}", state.script());
            }
        }
    });
}
