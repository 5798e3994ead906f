//! Slurm's fair share: the table of `show shares`, and one account or user explained from the root
//! down.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::shares::Consumer;
use crate::engine::slurm::{FairShare, Ranks, Standing};
use crate::engine::table::ConsumerId;
use crate::language::quantity::write_decimal;
use crate::language::text::{counted, thousands};
use crate::report::figures::some_of;
use crate::report::listings::blank_zero;
use crate::report::notes::Notes;
use crate::report::page::{Page, Table, Tone};
use crate::report::quotas;

pub fn shares(consumer: &Consumer) -> String {
    if consumer.spec.as_parent { "parent".into() } else { write_decimal(consumer.spec.ratio) }
}

pub fn factor(standing: &Standing) -> String {
    standing.factor.map(|factor| format!("{factor:.3}")).unwrap_or_default()
}

/// Its parts of the shares and of the usage, and its level.
pub fn parts(consumer: &Consumer, standing: &Standing) -> [String; 3] {
    let level = standing
        .level
        .map(|level| if level.is_finite() { format!("{level:.2}") } else { "∞".into() });
    let [shares, usage] =
        [standing.share_part, standing.usage_part].map(|part| format!("{:.1}%", 100.0 * part));
    if consumer.spec.as_parent && !consumer.is_user() {
        Default::default()
    } else {
        [shares, usage, level.unwrap_or_default()]
    }
}

fn steps(
    cluster: &Cluster,
    standings: &BTreeMap<ConsumerId, Standing>,
    ids: impl Iterator<Item = ConsumerId>,
) -> Table {
    let mut table = Table::new(&[
        "account",
        ">shares",
        ">usage",
        ">of shares",
        ">of usage",
        ">level",
        ">fair share",
        ">CPUs",
    ]);
    for (consumer, standing) in
        ids.filter_map(|id| Some((&cluster.consumers[id], standings.get(&id)?)))
    {
        let name =
            format!("{}{}", "  ".repeat(consumer.name.matches('/').count()), consumer.label());
        let cells = [name, shares(consumer), thousands(standing.usage)]
            .into_iter()
            .chain(parts(consumer, standing));
        table.row(Tone::Plain, cells.chain([factor(standing), blank_zero(consumer.used)]));
    }
    table
}

pub fn table(cluster: &Cluster) -> Table {
    steps(cluster, &cluster.fair_shares(), cluster.shares().map(|row| row.id))
}

pub fn why(cluster: &Cluster, id: ConsumerId) -> Page {
    let ranks = Ranks::new(cluster);
    let (consumer, standings, mut page, mut notes) =
        (&cluster.consumers[id], &ranks.standings, Page::default(), Notes::default());
    let (Some(scheduler), Some(own)) =
        (cluster.scheduler(&consumer.spec.group), standings.get(&id))
    else {
        return page;
    };
    let users: Vec<_> = standings
        .iter()
        .filter(|(id, _)| cluster.consumers[**id].is_user())
        .filter_map(|(_, it)| it.factor)
        .collect();
    page.heading(match own.factor.filter(|_| consumer.is_user()) {
        Some(share) => {
            let ahead = users.iter().filter(|&&other| other > share).count() as u64;
            format!(
                "{} has a fair share of {}, behind {} of {}.",
                consumer.name,
                factor(own),
                thousands(ahead),
                counted(users.len() as u64, "user")
            )
        }
        None => format!(
            "Account {} has {} of the usage, for {} of the shares.",
            consumer.name,
            parts(consumer, own)[1],
            parts(consumer, own)[0]
        ),
    });
    let mut path: Vec<_> = cluster.lineage(id).map(|(id, _)| id).collect();
    path.reverse();
    page.table(steps(cluster, standings, path.iter().copied()));
    page.say(Tone::Plain, match scheduler.fair_share {
        FairShare::Tree => "Level is its part of the shares over its part of the usage. From the root down, all users under a higher level rank first, so more shares help only once a level passes a sibling's.",
        FairShare::Classic => "Fair share is 2 to the power of minus usage over shares, both as parts of the whole cluster. Usage includes a part of what its siblings used.",
    });
    if consumer.is_user() {
        page.say(
            Tone::Plain,
            format!(
                "It adds {} to the priority of a job, and never refuses one.",
                thousands(ranks.points(id).max(0) as u64)
            ),
        );
    }
    let is_on_path = |name: &_| path.iter().any(|&id| cluster.consumers[id].name == *name);
    if cluster.quotas.values().any(|quota| quota.spec.consumer.as_ref().is_some_and(is_on_path)) {
        for quota in cluster
            .counted_quotas()
            .iter()
            .filter(|quota| quota.spec.consumer.as_ref().is_some_and(is_on_path))
        {
            page.say(
                Tone::Plain,
                format!("Quota {}: {}.", quota.name, quotas::usage(cluster, quota)),
            );
        }
    }
    let namesakes =
        cluster.consumers_called(consumer.label()).into_iter().filter(|&other| other != id);
    let others = some_of(namesakes.map(|other| &cluster.consumers[other].name), 4);
    if !others.is_empty() {
        page.say(Tone::Muted, format!("There is also {others}."));
    }
    path.iter()
        .map(|&id| &cluster.consumers[id])
        .for_each(|step| notes.add(&step.name, step.spec.note.as_ref()));
    page.append(notes.page());
    page
}
