//! Lending unused owned slots, under the ownership policy.

use std::collections::VecDeque;

use crate::engine::model::shares::allocation::ShareRow;

/// The branches above a row, nearest first. The root comes last, as the position after all rows.
fn ancestors(parents: &[usize], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(parents[at]), |&branch| parents.get(branch).copied())
}

fn offer(row: &ShareRow) -> u64 {
    (row.owned - row.allotment.own).min(row.figures.lend_limit.unwrap_or(u64::MAX))
}

fn wish(row: &ShareRow) -> u64 {
    (row.allotment.demand - row.allotment.allocated())
        .min(row.figures.borrow_limit.unwrap_or(u64::MAX))
}

/// `in_file_order` has the position of every row.
pub fn lend(rows: &mut [ShareRow], in_file_order: impl Iterator<Item = usize>) {
    let parents: Vec<_> = rows.iter().map(|row| row.parent.unwrap_or(rows.len())).collect();
    // The lenders below each branch, in file order. A borrower exhausts a near branch before it
    // asks a wider one.
    let mut lenders: Vec<VecDeque<usize>> =
        std::iter::repeat_with(VecDeque::new).take(rows.len() + 1).collect();
    let (mut offers, mut borrowers) = (vec![0; rows.len()], Vec::new());
    for (leaf, row) in in_file_order.map(|at| (at, &rows[at])).filter(|(_, row)| row.is_leaf) {
        offers[leaf] = offer(row);
        if offers[leaf] > 0 {
            ancestors(&parents, leaf).for_each(|branch| lenders[branch].push_back(leaf));
        }
        if wish(row) > 0 {
            borrowers.push((row.figures.rank.unwrap_or(u64::MAX), leaf, wish(row)));
        }
    }
    borrowers.sort_by_key(|&(rank, ..)| rank);
    for (_, borrower, mut wants) in borrowers {
        for branch in ancestors(&parents, borrower) {
            let queue = &mut lenders[branch];
            while let Some(&lender) = queue.front().filter(|_| wants > 0) {
                let slots = offers[lender].min(wants);
                if slots == 0 {
                    queue.pop_front();
                    continue;
                }
                let (from, to) = (rows[lender].id, rows[borrower].id);
                (wants, offers[lender]) = (wants - slots, offers[lender] - slots);
                rows[lender].allotment.lend += slots;
                rows[lender].lend_to.push((to, slots));
                rows[borrower].allotment.borrow += slots;
                rows[borrower].borrow_from.push((from, slots));
            }
        }
    }
}
