//! What a reflector asks for after each kind of answer.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::{Rig, bookmark, error_event, event, list, node, page, refusal};
use crate::engine::CancelToken;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::live::backoff::{Backoff, LONGEST_PAUSE};
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::picture;
use crate::sources::kubernetes::live::reflector::{POLL_INTERVAL, Pause, Reflector};
use crate::sources::kubernetes::live::store::{Access, Resource};

const DEPLOYMENTS: Resource = Resource::Objects(Kind::Deployment);

impl Rig {
    fn of(resource: Resource) -> Self {
        Self::new(&[resource], 1)
    }

    #[track_caller]
    fn attempt(&self, reflector: &mut Reflector<'_>) -> Pause {
        let pause = reflector.attempt(&self.link());
        assert!(self.script.is_over());
        pause
    }

    /// A reflector that has listed the nodes `a` and `b`, and has watched them up to version 6.
    fn after_first_watch(&self) -> Reflector<'_> {
        let mut reflector = Reflector::new(&self.mirror, Resource::NODES);
        self.script
            .expect("nodes?limit=2500&resourceVersion=0$", list(5, &[node("b", 1), node("a", 1)]))
            .expect("watch=true&resourceVersion=5&allowWatchBookmarks=true&", Ok(bookmark(6)));
        assert_eq!(self.attempt(&mut reflector), Pause::default());
        assert!(self.has_rung() && self.trouble().is_none());
        reflector
    }

    fn nodes(&self) -> Vec<String> {
        self.mirror.state().store.dump().nodes.keys().map(ToString::to_string).collect()
    }
}

#[test]
fn a_watch_resumes_after_the_last_whole_event_or_bookmark() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = rig.after_first_watch();
    let deletion = event("DELETED", 8, node("a", 1));
    let dropped = event("ADDED", 7, node("c", 1)) + &deletion[..deletion.len() - 5];
    rig.script.expect("watch=true&resourceVersion=6&", Ok(dropped));
    rig.attempt(&mut reflector);
    assert_eq!(rig.nodes(), ["a", "b", "c"]);
    assert_eq!(rig.trouble(), None);
    rig.script.expect("watch=true&resourceVersion=7&", Ok(deletion));
    rig.attempt(&mut reflector);
    assert_eq!(rig.nodes(), ["b", "c"]);
}

#[test]
fn only_an_event_that_changes_the_model_rings() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = rig.after_first_watch();
    let mut alive = node("a", 1);
    alive["status"]["conditions"][0]["lastHeartbeatTime"] = "2026-01-01T00:00:00Z".into();
    alive["metadata"]["annotations"] = json!({"load": -1.5e-7});
    for (object, rings) in [(alive, false), (node("a", 2), true)] {
        rig.script.expect("watch", Ok(event("MODIFIED", 7, object)));
        rig.attempt(&mut reflector);
        assert_eq!((rig.has_rung(), rig.trouble()), (rings, None));
    }

    let rig = Rig::of(DEPLOYMENTS);
    let mut reflector = Reflector::new(&rig.mirror, DEPLOYMENTS);
    let web = json!({"metadata": {"name": "web"}, "spec": {"replicas": 2}});
    rig.script.expect("=0$", list(5, std::slice::from_ref(&web))).expect("watch", Ok(bookmark(6)));
    rig.attempt(&mut reflector);
    assert!(rig.has_rung());
    let mut progressing = web;
    progressing["kind"] = "Deployment".into();
    progressing["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": "2"});
    progressing["status"] = json!({"readyReplicas": 1, "conditions": [{"type": "Progressing"}]});
    rig.script.expect("watch", Ok(event("MODIFIED", 7, progressing)));
    rig.attempt(&mut reflector);
    assert!(!rig.has_rung());
}

#[test]
fn an_expired_version_leads_to_a_list_that_is_no_older_and_drops_what_has_gone() {
    for expiry in [refusal(410, "too old"), Ok(error_event(410))] {
        let rig = Rig::of(Resource::NODES);
        let mut reflector = rig.after_first_watch();
        rig.script.expect("watch", expiry);
        rig.attempt(&mut reflector);
        assert!(rig.has_rung());
        assert_eq!(rig.trouble().unwrap(), "listing nodes again, to catch up");
        rig.script
            .expect("nodes?resourceVersion=6$", list(20, &[node("b", 1)]))
            .expect("watch=true&resourceVersion=20&", Ok(bookmark(21)));
        rig.attempt(&mut reflector);
        assert!(rig.has_rung() && rig.trouble().is_none());
        assert_eq!(rig.nodes(), ["b"]);
    }
}

#[test]
fn a_version_that_the_server_lacks_and_an_expired_page_lead_to_the_newest_list() {
    for lacking in [refusal(504, "Timeout: Too large resource version: 6"), refusal(410, "old")] {
        let rig = Rig::of(Resource::NODES);
        let mut reflector = rig.after_first_watch();
        rig.link_anew();
        rig.script
            .expect("nodes?resourceVersion=6$", lacking)
            .expect("nodes?limit=2500$", page(&json!({"continue": "t+/="}), &[node("gone", 1)]))
            .expect("nodes?limit=2500&continue=t%2B%2F%3D$", refusal(410, "too old"))
            .expect("nodes$", list(3, &[node("restored", 1)]))
            .expect("watch=true&resourceVersion=3&", Ok(bookmark(4)));
        rig.attempt(&mut reflector);
        assert_eq!(rig.nodes(), ["restored"]);
    }
}

#[test]
fn a_list_that_is_cut_off_changes_nothing() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = rig.after_first_watch();
    rig.link_anew();
    rig.script
        .expect("nodes?", list(9, &[node("c", 1)]).map(|text| text.replace("}]}}]}", "}]}}")));
    rig.attempt(&mut reflector);
    assert_eq!(rig.trouble().unwrap(), "listing nodes: the answer was cut off");
    assert_eq!(rig.nodes(), ["a", "b"]);
}

#[test]
fn a_failure_of_the_connection_gives_up_the_link_and_names_its_cause() {
    let of_proxy = |text| Err(RequestError::of_response(500, text, None));
    let expired = "the login has expired or is not valid";
    for (answer, cause) in [
        (refusal(401, "Unauthorized"), expired),
        (Ok(error_event(401)), expired),
        (of_proxy("getting credentials: exec: executable aws failed\n"), expired),
        (
            of_proxy("dial tcp 127.0.0.1:6443: connect: connection refused\n"),
            "cannot reach the API server: connection refused",
        ),
    ] {
        let rig = Rig::of(Resource::NODES);
        let mut reflector = rig.after_first_watch();
        rig.script.expect("watch", answer);
        rig.attempt(&mut reflector);
        assert!(rig.has_rung() && rig.mirror.state().outage.is_some());
        assert_eq!(rig.trouble().unwrap(), cause);
        rig.link_anew();
        assert!(rig.trouble().is_some());
        rig.script.expect("nodes?resourceVersion=6$", list(6, &[node("a", 1), node("b", 1)]));
        rig.script.expect("watch", Ok(bookmark(7)));
        rig.attempt(&mut reflector);
        assert!(rig.has_rung() && rig.trouble().is_none());
    }
}

#[test]
fn losing_the_right_to_read_nodes_counts_as_an_expired_login() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = rig.after_first_watch();
    rig.script.expect("watch", refusal(403, "no"));
    assert_eq!(rig.attempt(&mut reflector), Pause::default());
    rig.script.expect("nodes?", refusal(403, "no"));
    rig.attempt(&mut reflector);
    assert!(rig.mirror.state().outage.is_some());
    assert_eq!(rig.trouble().unwrap(), "listing nodes: the API server answers 403: no");
}

#[test]
fn a_busy_server_is_left_alone_for_as_long_as_it_asks_and_is_spared_a_list() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = rig.after_first_watch();
    rig.script.expect("watch", Err(RequestError::of_response(429, "Too many requests", Some(7))));
    assert_eq!(rig.attempt(&mut reflector).at_least, Duration::from_secs(7));
    assert_eq!(
        rig.trouble().unwrap(),
        "watching nodes: the API server answers 429: Too many requests"
    );
    rig.script.expect("watch=true&resourceVersion=6&", Ok(bookmark(7)));
    rig.attempt(&mut reflector);
    assert_eq!(rig.trouble(), None);
}

#[test]
fn watches_that_keep_failing_are_tried_ever_less_often() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = Reflector::new(&rig.mirror, Resource::NODES);
    let mut last = Duration::ZERO;
    for _ in 0..20 {
        rig.script.expect("nodes?", list(5, &[node("a", 1)])).expect("watch", refusal(503, "no"));
        last = rig.attempt(&mut reflector).at_most;
    }
    assert!((LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(&last), "{last:?}");
    assert!(Backoff::default().next_pause(LONGEST_PAUSE) < Duration::from_secs(1));
}

#[test]
fn a_kind_that_may_not_be_watched_is_listed_at_intervals_with_a_remark() {
    let rig = Rig::of(Resource::NODES);
    let mut reflector = Reflector::new(&rig.mirror, Resource::NODES);
    for name in ["a", "b"] {
        rig.script.expect("nodes?", list(5, &[node(name, 1)])).expect("watch", refusal(403, "no"));
        assert_eq!(rig.attempt(&mut reflector).at_most, POLL_INTERVAL);
        assert!(rig.has_rung());
        assert_eq!(rig.nodes(), [name]);
    }
    let picture = picture::current(&rig.mirror, &CancelToken::default()).unwrap();
    assert_eq!(picture.warnings, ["nodes may not be watched, so are read every 30s"]);

    // An answer about another kind does not make these nodes any newer.
    rig.mirror.state().feed(Resource::NODES).listed_at = Some(UNIX_EPOCH);
    rig.mirror.hear();
    assert_eq!(rig.mirror.state().last_heard(), Some(UNIX_EPOCH));
}

#[test]
fn a_forbidden_kind_is_unknown_but_one_refusal_does_not_empty_a_known_kind() {
    let rig = Rig::of(DEPLOYMENTS);
    let mut reflector = Reflector::new(&rig.mirror, DEPLOYMENTS);
    let is_refused = || rig.mirror.state().store.access(DEPLOYMENTS) == Some(&Access::Refused);
    rig.script.expect("deployments?", refusal(403, "no"));
    rig.attempt(&mut reflector);
    let remarks = rig.mirror.state().store.dump().caveats.lines();
    assert_eq!(remarks, ["everywhere: deployments may not be listed"]);
    assert_eq!(rig.trouble(), None);

    rig.script.expect("deployments?", list(5, &[])).expect("watch", Ok(bookmark(6)));
    rig.attempt(&mut reflector);
    rig.link_anew();
    for refusals in 1..=8 {
        rig.script.expect("deployments?", refusal(403, "no"));
        rig.attempt(&mut reflector);
        assert_eq!([is_refused(), rig.trouble().is_none()], [refusals == 8; 2]);
    }
}

#[test]
fn the_first_picture_has_the_nodes_alone_and_the_bell_announces_the_rest() {
    let rig = Rig::new(&[Resource::NODES, DEPLOYMENTS], 1);
    let nodes = [node("a", 1), node("b", 1)];
    rig.script.expect("nodes?", list(5, &nodes)).expect("watch", Ok(bookmark(6)));
    rig.attempt(&mut Reflector::new(&rig.mirror, Resource::NODES));
    let mut first = picture::first(&rig.mirror, &CancelToken::default()).unwrap();
    assert!(first.is_partial && first.dump.check("the list").is_ok() && !rig.has_rung());
    assert_eq!(first.dump.nodes.len(), 2);

    rig.script.expect("deployments?", list(5, &[])).expect("watch", Ok(bookmark(6)));
    rig.attempt(&mut Reflector::new(&rig.mirror, DEPLOYMENTS));
    assert!(rig.has_rung());
    assert!(!picture::current(&rig.mirror, &CancelToken::default()).unwrap().is_partial);
}
