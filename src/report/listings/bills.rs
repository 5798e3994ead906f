//! `show bills`: the task hours and cost of each job, with totals by user and by consumer.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::job::bills::{Account, Bill, Charge};
use crate::engine::model::settings::DEFAULT;
use crate::engine::{Cluster, Name};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::money;
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::view::View;

/// The sums of some bills.
#[derive(Default)]
pub struct Totals {
    pub all: Charge,
    users: BTreeMap<Name, Charge>,
    /// A consumer's total includes all the consumers below it.
    consumers: BTreeMap<ConsumerPath, Charge>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ConsumerPath {
    group: Name,
    path: Name,
}

/// The total of one user or consumer.
pub struct Subtotal {
    /// Either `user` or `consumer`.
    pub kind: &'static str,
    pub name: String,
    pub charge: Charge,
}

impl Totals {
    pub fn of(bills: &[Bill]) -> Self {
        let mut totals = Self::default();
        for Bill { account, charge, .. } in bills {
            let add_to = |sum: &mut Charge| *sum = sum.plus(*charge);
            add_to(&mut totals.all);
            if let Some(user) = &account.user {
                add_to(totals.users.entry(user.clone()).or_default());
            }
            if let Some(path) = &account.consumer {
                let ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
                for path in ancestors.chain([&**path]) {
                    let key = ConsumerPath { group: account.group.clone(), path: path.into() };
                    add_to(totals.consumers.entry(key).or_default());
                }
            }
        }
        totals
    }

    /// The users and then the consumers. A consumer's group is named if there are several groups.
    pub fn subtotals(&self) -> Vec<Subtotal> {
        let mut subtotals = Vec::new();
        for (user, &charge) in &self.users {
            subtotals.push(Subtotal { kind: "user", name: user.to_string(), charge });
        }
        let first_group = self.consumers.keys().next().map(|key| &key.group);
        let has_several_groups = self.consumers.keys().any(|key| Some(&key.group) != first_group);
        for (ConsumerPath { group, path }, &charge) in &self.consumers {
            let name = if has_several_groups && &**group != DEFAULT {
                format!("{path} in {group}")
            } else {
                path.to_string()
            };
            subtotals.push(Subtotal { kind: "consumer", name, charge });
        }
        subtotals
    }
}

pub fn hours(charge: Charge) -> String {
    format!("{:.2}", charge.task_hours())
}

/// A `+` marks a cost that leaves out time on nodes with no price.
pub fn cost(charge: Charge) -> String {
    let mark = if charge.unpriced_seconds > 0 { "+" } else { "" };
    charge.cost().map_or("-".into(), |cost| money(cost) + mark)
}

/// Says how much time has no price, if any has none.
pub fn unpriced(all: Charge) -> Option<String> {
    if all.unpriced_seconds <= 0 {
        return None;
    }
    Some(format!("{:.2} task hours were on nodes with no price", all.unpriced_hours()))
}

pub fn columns<'a>() -> Columns<'a, Bill> {
    let mut columns = Columns::<Bill>::new();
    columns
        .add("name", |bill| json!(bill.account.job))
        .shown_at(1, left("job"))
        .sort_option_at(1, "name", |bill| SortKey::name(&bill.account.job))
        .searched_by(|bill| Some(&*bill.account.job));
    columns
        .add("user", |bill| json!(bill.account.user))
        .shown_at(2, left("user"))
        .searched_by(|bill| bill.account.user.as_deref());
    columns
        .add("consumer", |bill| json!(bill.account.consumer))
        .shown_at(3, left("consumer"))
        .searched_by(|bill| bill.account.consumer.as_deref());
    columns.add("group", |bill| json!(bill.account.group));
    columns
        .add("finished", |bill| json!(bill.is_finished))
        .shown_at(6, left(""))
        .with_text(|bill| if bill.is_finished { "finished" } else { "" }.into());
    columns
        .add("task_hours", |bill| json!(bill.charge.task_hours()))
        .shown_at(4, right("task hours"))
        .with_text(|bill| hours(bill.charge));
    columns.add("unpriced_hours", |bill| json!(bill.charge.unpriced_hours()));
    columns
        .add("cost", |bill| json!(bill.charge.cost().map(values::decimal)))
        .shown_at(5, right("cost"))
        .with_text(|bill| cost(bill.charge))
        .sort_option_at(2, "cost", |bill| {
            SortKey::descending_pair(bill.charge.price_seconds, bill.charge.task_seconds)
        });
    columns
}

/// Adds the fields of a total to a JSON object.
fn with_sums(mut object: Value, charge: Charge) -> Value {
    object["task_hours"] = json!(charge.task_hours());
    object["unpriced_hours"] = json!(charge.unpriced_hours());
    object["cost"] = json!(charge.cost().map(values::decimal));
    object
}

pub struct BillsView<'a> {
    pub cluster: &'a Cluster,
}

impl<'a> View<'a> for BillsView<'a> {
    fn page(&self) -> Page {
        let mut bills = self.cluster.bills();
        if bills.is_empty() {
            return Page::of_line(Tone::Muted, "There has been no job, so there is no bill.");
        }
        let totals = Totals::of(&bills);
        let account =
            Account { job: "in all".into(), user: None, consumer: None, group: DEFAULT.into() };
        bills.push(Bill { account, charge: totals.all, is_finished: false });
        let mut by_job = columns().rows(bills).table();
        if let Some(total) = by_job.rows.last_mut() {
            total.tone = Tone::Heading;
        }

        let mut by_owner =
            Table::new(&[left("total for"), left(""), right("task hours"), right("cost")]);
        for Subtotal { kind, name, charge } in totals.subtotals() {
            by_owner.row(Tone::Plain, vec![kind.into(), name, hours(charge), cost(charge)]);
        }

        let mut page = Page::default();
        page.table(by_job);
        page.table(by_owner);
        if let Some(text) = unpriced(totals.all) {
            page.add_line(Tone::Warning, format!("{text}, and are in no cost."));
        }
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(columns().rows(self.cluster.bills()))
    }

    fn json(&self) -> Value {
        let totals = Totals::of(&self.cluster.bills());
        let users: Value = totals
            .users
            .iter()
            .map(|(name, &charge)| with_sums(json!({"name": name}), charge))
            .collect();
        let consumers: Value = totals
            .consumers
            .iter()
            .map(|(key, &charge)| with_sums(json!({"name": key.path, "group": key.group}), charge))
            .collect();
        with_sums(json!({"users": users, "consumers": consumers}), totals.all)
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
