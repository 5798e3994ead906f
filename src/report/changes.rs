//! What differs between two clusters, in words.

use imbl::OrdMap;

use crate::engine::ledger::Resource;
use crate::engine::quota::Quota;
use crate::engine::settings::{Keyword, Spec};
use crate::engine::{Cluster, Name};
use crate::language::keys::Keys;
use crate::language::text::thousands;
use crate::language::{facts, keys};
use crate::plan::diff::{Pair, diff, host_names};
use crate::report::figures::{amount, some_of};
use crate::report::listings::{domain_state, job_nodes};
use crate::report::page::{Page, Table, Tone};

/// One thing that was added, removed or changed.
pub struct Difference {
    pub kind: &'static str,
    pub name: Name,
    pub change: &'static str,
    /// What, before and after.
    pub fields: Vec<(&'static str, String, String)>,
}

type Fields = Vec<(&'static str, String)>;

fn keyed<S: Spec>(keys: Keys<S::Options>, spec: &S) -> Fields {
    keys::stated(keys, &spec.options())
        .into_iter()
        .map(|(key, value)| (key, value.typed()))
        .filter(|(key, _)| !["state", "nodes", "clock"].contains(key))
        .collect()
}

fn compare(before: Fields, after: Fields) -> Vec<(&'static str, String, String)> {
    before
        .into_iter()
        .zip(after)
        .filter(|(old, new)| old != new)
        .map(|((key, old), (_, new))| (key, old, new))
        .collect()
}

fn removed<T>(
    kind: &'static str,
    before: &OrdMap<Name, T>,
    after: &OrdMap<Name, T>,
) -> impl Iterator<Item = Difference> {
    let gone = before.keys().filter(|name| !after.contains_key(*name));
    gone.map(move |name| Difference {
        kind,
        name: name.clone(),
        change: "removed",
        fields: Vec::new(),
    })
}

/// `fields` gives what is worth saying of a new thing, and then all else.
fn difference<T>(
    kind: &'static str,
    (before, after): (&Cluster, &Cluster),
    pair: Pair<'_, T>,
    name: fn(&T) -> &Name,
    fields: impl Fn(&Cluster, &T) -> [Fields; 2],
) -> Option<Difference> {
    let (change, fields) = match pair {
        (Some(old), Some(new)) => {
            ("changed", compare(fields(before, old).concat(), fields(after, new).concat()))
        }
        (None, Some(new)) => (
            "added",
            fields(after, new)[0]
                .iter()
                .filter(|(_, value)| !["", "0"].contains(&&**value))
                .map(|(key, value)| (*key, String::new(), value.clone()))
                .collect(),
        ),
        _ => ("removed", Vec::new()),
    };
    Some(Difference { kind, name: name(pair.1.or(pair.0)?).clone(), change, fields })
        .filter(|found| change != "changed" || !found.fields.is_empty())
}

pub fn differences(before: &Cluster, after: &Cluster) -> Vec<Difference> {
    let (changed, both) = (diff(before, after), (before, after));
    let settings = |cluster: &Cluster| {
        let clock = vec![("clock", crate::report::figures::date_and_time(cluster.settings.clock))];
        [clock, keyed(keys::CLUSTER, &*cluster.settings), keyed(keys::LIMITS, &*cluster.settings)]
            .concat()
    };
    let fields = compare(settings(before), settings(after));
    let mut all: Vec<_> = (!fields.is_empty())
        .then(|| Difference {
            kind: "cluster",
            name: after.settings.name.clone(),
            change: "changed",
            fields,
        })
        .into_iter()
        .collect();
    all.extend(changed.nodes.into_iter().filter_map(|pair| {
        difference(
            "node",
            both,
            pair,
            |node| &node.name,
            |_, node| {
                let used =
                    ["memory used", "threads used", "slots used", "gpus used", "storage used"]
                        .into_iter()
                        .zip(Resource::ALL)
                        .map(|(key, &r)| (key, amount(r, node.used()[r])));
                let state = [("state", node.spec.state.word().to_owned())]
                    .into_iter()
                    .chain(used)
                    .chain([("leaders", node.ledger.leaders.to_string())]);
                [state.collect(), keyed(keys::NODE, &*node.spec)]
            },
        )
    }));
    all.extend(changed.domains.into_iter().filter_map(|pair| {
        difference(
            "domain",
            both,
            pair,
            |domain| &domain.name,
            |cluster, domain| {
                [
                    vec![
                        ("state", domain_state(domain).1.into()),
                        ("nodes", some_of(host_names(cluster, domain), 12)),
                    ],
                    keyed(keys::DOMAIN, &domain.spec),
                ]
            },
        )
    }));
    all.extend(changed.jobs.into_iter().filter_map(|pair| {
        difference(
            "job",
            both,
            pair,
            |job| &job.name,
            |cluster, job| {
                let nodes =
                    cluster.jobs.id(&job.name).map(|id| job_nodes(cluster, id)).unwrap_or_default();
                [
                    vec![
                        ("running", thousands(job.running)),
                        ("waiting", thousands(job.waiting())),
                        ("nodes", nodes),
                    ],
                    keyed(keys::JOB, &job.spec),
                ]
            },
        )
    }));
    all.extend(changed.consumers.into_iter().filter_map(|pair| {
        difference(
            "consumer",
            both,
            pair,
            |consumer| &consumer.name,
            |cluster, consumer| {
                let a = cluster
                    .consumer_id(&consumer.spec.group, &consumer.name)
                    .and_then(|id| cluster.share(id))
                    .map(|row| row.allotment)
                    .unwrap_or_default();
                let figures = [
                    ("allocated", a.allocated()),
                    ("planned", a.planned_quota),
                    ("wants", a.demand),
                    ("lent", a.lend),
                    ("used", consumer.used),
                ];
                [
                    figures.map(|(key, slots)| (key, thousands(slots))).to_vec(),
                    keyed(keys::CONSUMER, &consumer.spec),
                ]
            },
        )
    }));
    all.extend(changed.quotas.into_iter().filter_map(|pair| {
        let fields = |cluster: &Cluster, quota: &Quota| {
            [
                vec![("used", crate::report::quotas::usage(cluster, quota))],
                keyed(keys::QUOTA, &quota.spec),
            ]
        };
        difference("quota", both, pair, |quota| &quota.name, fields)
    }));
    for (name, fact) in after.catalog.facts().filter(|(name, fact)| !before.catalog.has(name, fact))
    {
        let (kind, stated) = facts::stated(&fact);
        let old = before
            .catalog
            .facts()
            .filter(|(other, _)| *other == name)
            .map(|(_, old)| facts::stated(&old))
            .find(|old| old.0 == kind);
        let was = |key| {
            old.iter()
                .flat_map(|old| &old.1)
                .find(|(other, _)| *other == key)
                .map(|(_, raw)| raw.typed())
                .unwrap_or_default()
        };
        let fields = stated
            .into_iter()
            .map(|(key, raw)| (key, was(key), raw.typed()))
            .filter(|(_, was, is)| was != is)
            .collect();
        all.push(Difference {
            kind,
            name: name.clone(),
            change: if old.is_some() { "changed" } else { "added" },
            fields,
        });
    }
    all.extend(removed("budget", &before.catalog.budgets, &after.catalog.budgets));
    all.extend(removed("reservation", &before.catalog.reservations, &after.catalog.reservations));
    all.extend(removed("machine", &before.catalog.machines, &after.catalog.machines));
    for (name, group) in &after.groups {
        let old = before.groups.get(name).map(|group| group.spec.clone()).unwrap_or_default();
        let fields = compare(keyed(keys::GROUP, &old), keyed(keys::GROUP, &group.spec));
        all.extend((!fields.is_empty()).then(|| Difference {
            kind: "group",
            name: name.clone(),
            change: "changed",
            fields,
        }));
    }
    all.extend(changed.profiles.into_iter().filter_map(|pair| {
        difference(
            "profile",
            both,
            pair,
            |profile| &profile.name,
            |_, profile| [Vec::new(), keyed(keys::PROFILE, &profile.spec)],
        )
    }));
    all
}

impl Difference {
    pub fn words(&self) -> String {
        let or_none =
            |value: &str| if value.is_empty() { "none".to_owned() } else { value.to_owned() };
        let field = |(key, old, new): &(&str, String, String)| match self.change {
            "added" => format!("{key} {new}"),
            _ => format!("{key} {} → {}", or_none(old), or_none(new)),
        };
        let verb = (self.change != "changed").then(|| self.change.to_owned());
        verb.into_iter().chain(self.fields.iter().map(field)).collect::<Vec<_>>().join("; ")
    }
}

pub fn page(before: &Cluster, after: &Cluster) -> Page {
    const MOST_ROWS: usize = 300;
    let (mut page, mut table, all) =
        (Page::default(), Table::new(&["what", "name", "change"]), differences(before, after));
    for difference in all.iter().take(MOST_ROWS) {
        table.row(
            Tone::Plain,
            [difference.kind.into(), difference.name.to_string(), difference.words()],
        );
    }
    page.table(table);
    match all.len() {
        0 => page.say(Tone::Muted, "Nothing has changed."),
        count if count > MOST_ROWS => page.say(
            Tone::Muted,
            format!(
                "and {} more, which `diff` lists with --json or --csv",
                thousands((count - MOST_ROWS) as u64)
            ),
        ),
        _ => {}
    }
    page
}
