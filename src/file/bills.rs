//! The bills in `[state]`. Each is a job, its user, consumer and group, and then three sums.

use serde::Deserialize;

use crate::engine::jobs::bills::{Account, Charge};
use crate::engine::{Cluster, Name};
use crate::file::write::string;
use crate::language::ValueError;
use crate::language::text::name;

#[derive(Deserialize)]
#[serde(try_from = "[String; 5]")]
pub struct StoredBill(pub Account, pub Charge);

#[derive(Debug, thiserror::Error)]
pub enum BillError {
    #[error("a bill ends with three sums")]
    Sums,
    #[error(transparent)]
    Name(#[from] ValueError),
}

impl TryFrom<[String; 5]> for StoredBill {
    type Error = BillError;

    fn try_from([job, user, consumer, group, sums]: [String; 5]) -> Result<Self, BillError> {
        let sums: Option<Vec<i128>> =
            sums.split(' ').map(|sum| sum.parse().ok().filter(|&sum| sum >= 0)).collect();
        let Some(&[task_seconds, unpriced_seconds, price_seconds]) = sums.as_deref() else {
            return Err(BillError::Sums);
        };
        let maybe = |text: &str| (!text.is_empty()).then(|| name(text)).transpose();
        let account = Account {
            job: name(&job)?,
            user: maybe(&user)?,
            consumer: maybe(&consumer)?,
            group: name(&group)?,
        };
        Ok(Self(account, Charge { task_seconds, unpriced_seconds, price_seconds }))
    }
}

/// Nothing if there are none.
pub fn text(cluster: &Cluster) -> String {
    let line = |(Account { job, user, consumer, group }, charge): (Account, Charge)| {
        let names = [Some(job), user, consumer, Some(group)]
            .map(|name: Option<Name>| string(&name.unwrap_or_default()));
        let sums = [charge.task_seconds, charge.unpriced_seconds, charge.price_seconds]
            .map(|sum| sum.max(0).to_string());
        format!("  [{}, \"{}\"],\n", names.join(", "), sums.join(" "))
    };
    let lines: String =
        cluster.booked_bills().map(|bill| line((bill.account, bill.charge))).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("bills = [ # these too would be lost\n{lines}]\n")
    }
}
