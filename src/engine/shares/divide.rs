//! Divides whole slots among claimants by weighted max-min fairness.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::model::units::{Fraction, narrow};

/// Divides `total` by the Sainte-Laguë method, giving nobody more than their claim.
///
/// The result is as if each slot in turn went to the claimant with the highest `weight / (2 × slots
/// so far + 1)`, and to the first among equals. Unlike with largest remainders, one more slot in
/// the pool never takes a slot from anybody. The running time does not depend on `total`.
pub fn divide(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    let claims: Vec<u64> = weights
        .iter()
        .zip(claims)
        .map(|(&weight, &claim)| if weight == 0 { 0 } else { claim.min(total) })
        .collect();
    if claims.iter().map(|&claim| u128::from(claim)).sum::<u128>() <= total.into() {
        return claims;
    }

    let mut parts = rounded_fair_parts(total, weights, &claims);
    let given: u64 = parts.iter().sum();
    // A claimant's priority for one more slot, when it has `slots` already. Higher goes first.
    let priority = |claimant: usize, slots: u64| {
        (Fraction::new(weights[claimant], 2 * slots + 1), Reverse(claimant))
    };
    let claimants = 0..parts.len();
    if given < total {
        // The missing slots go to the claimants that are next in turn.
        let mut next: BinaryHeap<_> = claimants
            .filter(|&claimant| parts[claimant] < claims[claimant])
            .map(|claimant| priority(claimant, parts[claimant]))
            .collect();
        for _ in given..total {
            let Some((_, Reverse(claimant))) = next.pop() else { break };
            parts[claimant] += 1;
            if parts[claimant] < claims[claimant] {
                next.push(priority(claimant, parts[claimant]));
            }
        }
    } else {
        // The surplus slots come back from the claimants that were last in turn.
        let mut last: BinaryHeap<_> = claimants
            .filter(|&claimant| parts[claimant] > 0)
            .map(|claimant| Reverse(priority(claimant, parts[claimant] - 1)))
            .collect();
        for _ in total..given {
            let Some(Reverse((_, Reverse(claimant)))) = last.pop() else { break };
            parts[claimant] -= 1;
            if parts[claimant] > 0 {
                last.push(Reverse(priority(claimant, parts[claimant] - 1)));
            }
        }
    }
    parts
}

/// The fair parts if slots could be split, each rounded to the nearest slot. The slot-by-slot rule
/// passes through this state, and it misses the total by at most half a slot for each claimant.
fn rounded_fair_parts(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    // The claims that are smallest for their weight are the ones that can be met in full.
    let mut claimants: Vec<usize> =
        (0..claims.len()).filter(|&claimant| claims[claimant] > 0).collect();
    #[expect(clippy::disallowed_methods, reason = "every division of a pool sorts here")]
    claimants.sort_by_key(|&claimant| Fraction::new(claims[claimant], weights[claimant]));
    let mut slots_left = u128::from(total);
    let mut weight_left: u128 =
        claimants.iter().map(|&claimant| u128::from(weights[claimant])).sum();
    let mut parts = vec![0; claims.len()];
    for claimant in claimants {
        let claim = u128::from(claims[claimant]);
        let weight = u128::from(weights[claimant]);
        if claim <= slots_left * weight / weight_left {
            parts[claimant] = claims[claimant];
            slots_left -= claim;
            weight_left -= weight;
        } else {
            parts[claimant] = narrow((2 * slots_left * weight + weight_left) / (2 * weight_left));
        }
    }
    parts
}
