//! Lends owned slots that are unused to the leaves that want more, under the ownership policy.

use std::collections::VecDeque;

use crate::engine::model::shares::allocation::ShareRow;
use crate::sort::StableSort;

/// The branches above a row, nearest first. The root comes last, as the position after all rows.
fn ancestors(parents: &[usize], position: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(parents[position]), |&branch| parents.get(branch).copied())
}

fn slots_to_lend(row: &ShareRow) -> u64 {
    (row.owned - row.allotment.own).min(row.figures.lend_limit.unwrap_or(u64::MAX))
}

fn slots_to_borrow(row: &ShareRow) -> u64 {
    (row.allotment.demand - row.allotment.allocated())
        .min(row.figures.borrow_limit.unwrap_or(u64::MAX))
}

/// Makes the loans, and records them in the rows. Borrowers are served by rank, and each borrows
/// from its nearest relatives first. `in_file_order` lists the position of every row, and breaks
/// ties.
pub fn lend(rows: &mut [ShareRow], in_file_order: impl Iterator<Item = usize>) {
    let root = rows.len();
    let parents: Vec<_> = rows.iter().map(|row| row.parent.unwrap_or(root)).collect();
    let mut lenders_below = vec![VecDeque::new(); root + 1];
    let mut lendable = vec![0; rows.len()];
    let mut borrowers = Vec::new();
    for leaf in in_file_order.filter(|&position| rows[position].is_leaf) {
        let row = &rows[leaf];
        lendable[leaf] = slots_to_lend(row);
        if lendable[leaf] > 0 {
            for branch in ancestors(&parents, leaf) {
                lenders_below[branch].push_back(leaf);
            }
        }
        if slots_to_borrow(row) > 0 {
            borrowers.push((row.figures.rank.unwrap_or(u64::MAX), leaf));
        }
    }
    borrowers.stable_sort_by_key(|&(rank, _)| rank);

    for (_, borrower) in borrowers {
        let mut wanted = slots_to_borrow(&rows[borrower]);
        for branch in ancestors(&parents, borrower) {
            let lenders = &mut lenders_below[branch];
            while wanted > 0
                && let Some(&lender) = lenders.front()
            {
                let slots = lendable[lender].min(wanted);
                if slots == 0 {
                    lenders.pop_front();
                    continue;
                }
                wanted -= slots;
                lendable[lender] -= slots;
                record_loan(rows, lender, borrower, slots);
            }
        }
    }
}

fn record_loan(rows: &mut [ShareRow], lender: usize, borrower: usize, slots: u64) {
    let lender_id = rows[lender].id;
    let borrower_id = rows[borrower].id;
    rows[lender].allotment.lend += slots;
    rows[lender].lend_to.push((borrower_id, slots));
    rows[borrower].allotment.borrow += slots;
    rows[borrower].borrow_from.push((lender_id, slots));
}
