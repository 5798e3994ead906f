//! Checks the division of a pool of slots, and dominant-resource grants, against their definitions.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::invariants::slot_by_slot;
use crate::engine::model::job::drf;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::{Node, NodeSpec};
use crate::engine::model::settings::{DrfRounding, Settings};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::MIB;
use crate::engine::shares::divide::divide;
use crate::properties::for_all;

#[test]
fn divide_equals_its_slot_by_slot_definition() {
    for_all(
        3000,
        (0..200u64, vec((prop_oneof![0..7u64, 0..1000u64], 0..80u64), 0..9)),
        |(total, claimants)| {
            let (weights, claims): (Vec<_>, Vec<_>) = claimants.into_iter().unzip();
            assert_eq!(divide(total, &weights, &claims), slot_by_slot(total, &weights, &claims));
        },
    );
}

#[test]
fn divide_gives_out_a_huge_pool_exactly_and_one_more_slot_takes_from_nobody() {
    for_all(
        500,
        (0..100_000_000_000_000u64, vec(1..10_000_000_000_000_000_000u64, 1..9)),
        |(total, weights)| {
            let [parts, more] = [total, total + 1]
                .map(|total| divide(total, &weights, &vec![u64::MAX; weights.len()]));
            assert_eq!(parts.iter().sum::<u64>(), total);
            assert!(parts.iter().zip(&more).all(|(part, more)| part <= more));
        },
    );
}

#[test]
fn a_grant_covers_its_request_and_stays_within_the_node() {
    let amounts = |most: u64| {
        (0..most * 1000, 0..most * 3000, 0..most / 4, 0..most * 50).prop_map(
            |(threads, mib, gpus, storage)| Amounts {
                threads,
                memory: mib * MIB + threads,
                gpus,
                storage,
                slots: 1,
            },
        )
    };
    for_all(3000, (amounts(64), amounts(16)), |(has, request)| {
        let spec = NodeSpec {
            cores: has.threads,
            memory: has.memory,
            gpus: has.gpus,
            storage: has.storage,
            ..NodeSpec::default()
        };
        let node = Node::new("n".into(), spec.into(), &Settings::default());
        let [example, strict] = [DrfRounding::Example, DrfRounding::Strict]
            .map(|rounding| drf::grant(request, &node, rounding));
        assert_eq!(
            example.is_some(),
            has.threads > 0 && Resource::ALL.iter().all(|&r| request[r] <= has[r])
        );
        if let (Some(example), Some(strict)) = (example, strict) {
            let (example, strict) = (example.amounts, strict.amounts);
            assert!(Resource::ALL.iter().all(|&r| request[r] <= example[r]
                && example[r] <= strict[r]
                && strict[r] <= has[r]));
            assert!(
                example.threads == has.threads
                    || (example.threads % 125 == 0 && (example.threads / 125).is_power_of_two())
            );
        }
    });
}
