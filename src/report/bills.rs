//! `show bills`: what each job has used and cost, with totals by user and by consumer.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engine::jobs::bills::{Bill, Charge};
use crate::engine::settings::DEFAULT;
use crate::engine::{Cluster, Name};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::money;
use crate::report::page::{Page, Table, Tone};

pub struct Totals {
    pub all: Charge,
    pub users: BTreeMap<Name, Charge>,
    /// By group and path. A branch has the sum of all below it.
    pub consumers: BTreeMap<(Name, Name), Charge>,
}

impl Totals {
    pub fn of(bills: &[Bill]) -> Self {
        let mut totals =
            Self { all: Charge::default(), users: BTreeMap::new(), consumers: BTreeMap::new() };
        for Bill { account, charge, .. } in bills {
            let add = |sum: &mut Charge| *sum = sum.plus(*charge);
            add(&mut totals.all);
            account.user.iter().for_each(|user| add(totals.users.entry(user.clone()).or_default()));
            if let Some(path) = &account.consumer {
                for end in path.match_indices('/').map(|(end, _)| end).chain([path.len()]) {
                    add(totals
                        .consumers
                        .entry((account.group.clone(), path[..end].into()))
                        .or_default());
                }
            }
        }
        totals
    }

    /// What each is the total of, whose it is, and the sum.
    pub fn lines(&self) -> Vec<(&'static str, String, Charge)> {
        let users = self.users.iter().map(|(user, &charge)| ("user", user.to_string(), charge));
        let is_ambiguous = self
            .consumers
            .keys()
            .next()
            .zip(self.consumers.keys().last())
            .is_some_and(|(a, b)| a.0 != b.0);
        let consumers = self.consumers.iter().map(|((group, path), &charge)| {
            let name = if is_ambiguous && &**group != DEFAULT {
                format!("{path} in {group}")
            } else {
                path.to_string()
            };
            ("consumer", name, charge)
        });
        users.chain(consumers).collect()
    }
}

/// Task hours and cost. A `+` marks a cost that leaves out time on nodes with no price.
pub fn figures(charge: Charge) -> [String; 2] {
    let more = if charge.unpriced_seconds > 0 { "+" } else { "" };
    [
        format!("{:.2}", charge.task_hours()),
        charge.cost().map_or("-".into(), |cost| money(cost) + more),
    ]
}

pub fn unpriced(all: Charge) -> Option<String> {
    (all.unpriced_seconds > 0)
        .then(|| format!("{:.2} task hours were on nodes with no price", all.unpriced_hours()))
}

pub fn rows<'a>(cluster: &Cluster) -> Rows<'a> {
    rows!(cluster.bills().into_iter(), |Bill { account, charge, is_finished }| {}
        "name": account.job, "user": account.user, "consumer": account.consumer, "group": account.group, "finished": is_finished,
        "task_hours": charge.task_hours(), "unpriced_hours": charge.unpriced_hours(), "cost": charge.cost().map(decimal),
    )
}

/// The fields that stand beside the rows.
pub fn totals(cluster: &Cluster) -> Value {
    let Totals { all, users, consumers } = Totals::of(&cluster.bills());
    let with_sums = |mut object: Value, charge: Charge| {
        object["task_hours"] = json!(charge.task_hours());
        object["unpriced_hours"] = json!(charge.unpriced_hours());
        object["cost"] = json!(charge.cost().map(decimal));
        object
    };
    let users: Vec<_> =
        users.into_iter().map(|(name, charge)| with_sums(json!({"name": name}), charge)).collect();
    let consumers = consumers
        .into_iter()
        .map(|((group, name), charge)| with_sums(json!({"name": name, "group": group}), charge));
    with_sums(json!({"users": users, "consumers": consumers.collect::<Vec<_>>()}), all)
}

pub fn page(cluster: &Cluster) -> Page {
    let (mut page, bills) = (Page::default(), cluster.bills());
    if bills.is_empty() {
        page.say(Tone::Muted, "There has been no job, so there is no bill.");
        return page;
    }
    let (totals, mut table) =
        (Totals::of(&bills), Table::new(&["job", "user", "consumer", ">task hours", ">cost", ""]));
    for Bill { account, charge, is_finished } in bills {
        let who = [Some(account.job), account.user, account.consumer]
            .map(|name| name.unwrap_or_default().to_string());
        let state = if is_finished { "finished" } else { "" };
        table.row(Tone::Plain, who.into_iter().chain(figures(charge)).chain([state.into()]));
    }
    table.row(
        Tone::Heading,
        ["in all", "", ""].map(str::to_owned).into_iter().chain(figures(totals.all)),
    );
    page.table(table);
    let mut table = Table::new(&["total for", "", ">task hours", ">cost"]);
    for (kind, name, charge) in totals.lines() {
        table.row(Tone::Plain, [kind.into(), name].into_iter().chain(figures(charge)));
    }
    page.table(table);
    unpriced(totals.all)
        .into_iter()
        .for_each(|words| page.say(Tone::Warning, format!("{words}, and are in no cost.")));
    page
}
