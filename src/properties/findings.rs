//! Runs every fix that is offered for a finding, and checks that the finding is then gone.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::engine::CancelToken;
use crate::plan::findings::findings;
use crate::plan::fixes::for_finding::fixes_for_finding;
use crate::properties::generate::any_history;
use crate::properties::{build, command, for_all};
use crate::report;
use crate::usage::Meter;

#[test]
fn a_fix_ends_its_finding_when_replayed() {
    let (cancel, fixed_kinds) = (CancelToken::default(), RefCell::new(BTreeSet::new()));
    for_all(40, any_history(40), |lines| {
        let cluster = build(&lines);
        for finding in findings(&cluster, &Meter::default(), &cancel).unwrap() {
            assert!(!report::wording::findings::explanation(&cluster, &finding).lines().is_empty());
            for offer in fixes_for_finding(&cluster, &Meter::default(), &finding, &cancel) {
                let commands: Vec<_> = report::wording::fixes::commands(&offer.fix)
                    .iter()
                    .map(|text| command(text))
                    .collect();
                let after = cluster.apply_all(&commands, &cancel).unwrap().cluster;
                let mut left = findings(&after, &Meter::default(), &cancel).unwrap();
                left.retain(|other| {
                    other.kind() == finding.kind() && other.name(&after) == finding.name(&cluster)
                });
                assert!(left.is_empty(), "{commands:?} leaves {left:?}");
                fixed_kinds.borrow_mut().insert(finding.kind());
            }
        }
    });
    assert!(fixed_kinds.borrow().len() >= 10, "{fixed_kinds:?}");
}
