//! Lending unused owned slots, under the ownership policy.

use std::collections::VecDeque;

use super::Row;

/// The branches above a row, nearest first. The root comes last, as the position after all rows.
fn ancestors(parents: &[usize], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(parents[at]), |&branch| parents.get(branch).copied())
}

pub fn lend(rows: &mut [Row]) {
    let mut leaves: Vec<usize> = (0..rows.len()).filter(|&at| rows[at].is_leaf).collect();
    leaves.sort_by_key(|&at| rows[at].id);
    let offer = |row: &Row| {
        (row.owned - row.allotment.own).min(row.figures.lend_limit.unwrap_or(u64::MAX)) - row.allotment.lend
    };

    // The lenders below each branch, in file order. A borrower exhausts a near branch before it asks a wider one.
    let mut lenders = vec![VecDeque::new(); rows.len() + 1];
    let parents: Vec<_> = rows.iter().map(|row| row.parent.unwrap_or(rows.len())).collect();
    for &leaf in leaves.iter().filter(|&&leaf| offer(&rows[leaf]) > 0) {
        for branch in ancestors(&parents, leaf) {
            lenders[branch].push_back(leaf);
        }
    }
    leaves.sort_by_key(|&at| rows[at].figures.rank.unwrap_or(u64::MAX));
    for borrower in leaves {
        let row = &rows[borrower];
        let mut wants =
            (row.allotment.demand - row.allotment.allocated()).min(row.figures.borrow_limit.unwrap_or(u64::MAX));
        for branch in ancestors(&parents, borrower) {
            let queue = &mut lenders[branch];
            while let Some(&lender) = queue.front().filter(|_| wants > 0) {
                let slots = offer(&rows[lender]).min(wants);
                if slots == 0 {
                    queue.pop_front();
                    continue;
                }
                let (from, to) = (rows[lender].id, rows[borrower].id);
                wants -= slots;
                rows[lender].allotment.lend += slots;
                rows[lender].lend_to.push((to, slots));
                rows[borrower].allotment.borrow += slots;
                rows[borrower].borrow_from.push((from, slots));
            }
        }
    }
}
