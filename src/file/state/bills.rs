//! Reads and writes the bills in `[state]`.
//!
//! A bill is five strings: its job, user, consumer and group, and then its three sums with spaces
//! between them. The sums are in a string because they may not fit a TOML integer.

use serde::Deserialize;

use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::{Cluster, Name};
use crate::file::write::string;
use crate::language::ValueError;
use crate::language::text::name;

#[derive(Deserialize)]
#[serde(try_from = "[String; 5]")]
pub struct StoredBill {
    pub account: Account,
    pub charge: Charge,
}

#[derive(Debug, thiserror::Error)]
pub enum BillError {
    #[error("a bill ends with three sums")]
    Sums,
    #[error(transparent)]
    Name(#[from] ValueError),
}

fn optional_name(text: &str) -> Result<Option<Name>, ValueError> {
    if text.is_empty() { Ok(None) } else { name(text).map(Some) }
}

impl TryFrom<[String; 5]> for StoredBill {
    type Error = BillError;

    fn try_from([job, user, consumer, group, sums]: [String; 5]) -> Result<Self, BillError> {
        let sums: Option<Vec<i128>> =
            sums.split(' ').map(|sum| sum.parse().ok().filter(|&sum| sum >= 0)).collect();
        let Some(&[task_seconds, unpriced_seconds, price_seconds]) = sums.as_deref() else {
            return Err(BillError::Sums);
        };
        let account = Account {
            job: name(&job)?,
            user: optional_name(&user)?,
            consumer: optional_name(&consumer)?,
            group: name(&group)?,
        };
        Ok(Self { account, charge: Charge { task_seconds, unpriced_seconds, price_seconds } })
    }
}

/// Writes the key `bills`, or nothing if there are no bills.
pub fn to_toml(cluster: &Cluster) -> String {
    let mut lines = String::new();
    for bill in cluster.booked_bills() {
        let Account { job, user, consumer, group } = bill.account;
        let Charge { task_seconds, unpriced_seconds, price_seconds } = bill.charge;
        let names = [job, user.unwrap_or_default(), consumer.unwrap_or_default(), group]
            .map(|name| string(&name));
        let sums =
            [task_seconds, unpriced_seconds, price_seconds].map(|sum| sum.max(0).to_string());
        lines += &format!("  [{}, \"{}\"],\n", names.join(", "), sums.join(" "));
    }
    if lines.is_empty() {
        lines
    } else {
        format!("bills = [ # these too would be lost\n{lines}]\n")
    }
}
