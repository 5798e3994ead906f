//! Weighted max-min fairness in whole slots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::model::units::{Fraction, narrow};

/// Divides `total` as if each slot in turn went to whoever, still below their claim, has the
/// highest `weight / (2 × slots so far + 1)`, the first among equals. Unlike largest remainders,
/// one more slot in the pool then never takes a slot from anybody. The cost does not depend on
/// `total`.
pub fn divide(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    let claims: Vec<u64> = weights
        .iter()
        .zip(claims)
        .map(|(&weight, &claim)| if weight == 0 { 0 } else { claim.min(total) })
        .collect();
    if claims.iter().map(|&claim| u128::from(claim)).sum::<u128>() <= total.into() {
        return claims;
    }
    let mut parts = near_level(total, weights, &claims);
    let mut given: u64 = parts.iter().sum();
    // The turn in which `at` gets the slot after `slots`: higher is sooner.
    let turn = |at: usize, slots: u64| (Fraction::new(weights[at], 2 * slots + 1), Reverse(at));
    if given < total {
        let mut next: BinaryHeap<_> = (0..parts.len())
            .filter(|&at| parts[at] < claims[at])
            .map(|at| turn(at, parts[at]))
            .collect();
        while let Some((_, Reverse(at))) = next.pop().filter(|_| given < total) {
            (parts[at], given) = (parts[at] + 1, given + 1);
            next.extend((parts[at] < claims[at]).then(|| turn(at, parts[at])));
        }
    } else {
        let mut last: BinaryHeap<_> = (0..parts.len())
            .filter(|&at| parts[at] > 0)
            .map(|at| Reverse(turn(at, parts[at] - 1)))
            .collect();
        while let Some(Reverse((_, Reverse(at)))) = last.pop().filter(|_| given > total) {
            (parts[at], given) = (parts[at] - 1, given - 1);
            last.extend((parts[at] > 0).then(|| Reverse(turn(at, parts[at] - 1))));
        }
    }
    parts
}

/// The fair parts if slots could be split, each rounded to the nearest slot. That is a state which
/// the slot-by-slot rule passes through, and it is off the total by at most half a slot for each
/// claimant.
fn near_level(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    let mut order: Vec<usize> = (0..claims.len()).filter(|&at| claims[at] > 0).collect();
    order.sort_by_key(|&at| Fraction::new(claims[at], weights[at]));
    let (mut left, mut weight_left) =
        (u128::from(total), order.iter().map(|&at| u128::from(weights[at])).sum::<u128>());
    let mut parts = vec![0; claims.len()];
    for at in order {
        let (claim, weight) = (u128::from(claims[at]), u128::from(weights[at]));
        if claim <= left * weight / weight_left {
            parts[at] = claims[at];
            (left, weight_left) = (left - claim, weight_left - weight);
        } else {
            parts[at] = narrow((2 * left * weight + weight_left) / (2 * weight_left));
        }
    }
    parts
}
