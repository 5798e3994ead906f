//! Random commands on the Kubernetes sample, whose jobs have controllers.

use proptest::collection::vec;

use crate::engine::CancelToken;
use crate::engine::commands::settle;
use crate::file::samples::KUBERNETES;
use crate::language::parse;
use crate::properties::generate::one_of;
use crate::properties::{for_all, load, state};
use crate::workspace::{Origin, Workspace};

const CHANGES: &[(u32, &str)] = &[
    (3, "apply {search|web-v2}.yaml"),
    (
        5,
        "node {fail|recover|uncordon|drain|drain --force|remove --force} {general-a1|general-b1|general-c1|data-a1}",
    ),
    (2, "node add new{1|2} --like {general-a2|data-b1|gpu-a1}"),
    (
        1,
        "node set {general-a1|data-a1} {--labels ''|--labels pool=general|--taints a:NoExecute|--taints ''}",
    ),
    (4, "rescale {shop/web|shop/cart|data/postgres|ml/train|'*'} {1|2|3|9}{| --queue| --queue}"),
    (2, "{delete|release|finish --count 1} {kube-system/agent|shop/web|data/postgres|ml/train}"),
    (2, "resize {kube-system/agent|ingress/nginx|shop/web|data/postgres} --by {-20%|300%}"),
    (
        3,
        "resize {kube-system/agent|shop/web|data/postgres|'*'} {--container web --memory 1G --container proxy |}--cores {0.1|2|9} --cores-limit {2|9}",
    ),
    (
        3,
        "configure {kube-system/agent|shop/web|ml/train} {--hold|--hold=false|--gang|--duration 1m|--where pool=data|--labels a=b} --queue",
    ),
    (2, "quota {add q --count 20|set q --count 60|remove q}"),
    (2, "{rescale shop/web 0|advance 2m|rebalance|undo|clone shop/cart shop/copy --queue}"),
    (1, "submit s{1|2} --cores 3 --count 4 --priority 9999999999 --preempt --queue"),
];

#[test]
fn workloads_settle_after_any_command_and_reopen_as_they_were_saved() {
    for_all(25, vec(one_of(CHANGES), 1..12), |lines| {
        let cancel = CancelToken::default();
        let mut workspace = Workspace::open(Origin::Sample(KUBERNETES), &cancel).unwrap();
        for line in &lines {
            workspace.run(line, &parse(line).unwrap(), &cancel).unwrap();
            let (saved, again) =
                (state(workspace.cluster()), settle::resettled(workspace.cluster()));
            assert_eq!(
                (again.events.list, &state(&again.cluster)),
                (Vec::new(), &saved),
                "after {line}"
            );
            assert_eq!(state(&load(&saved)), saved, "after {line}");
        }
    });
}
