//! Explains the fair share of one Slurm account or user, from the root of the tree down.

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::quota::Quota;
use crate::engine::model::shares::Consumer;
use crate::engine::model::slurm::policy::FairShare;
use crate::engine::model::table::ConsumerId;
use crate::engine::slurm::fair_share::FairShareFactors;
use crate::engine::slurm::priority::Priorities;
use crate::language::text::{counted, thousands, truncated_list};
use crate::report::listings::shares;
use crate::report::page::{Page, Tone};
use crate::report::wording::notes::Notes;
use crate::report::wording::{fair_share, quotas, unsure};

/// `None` if the consumer has no fair share, because Slurm does not schedule its group.
pub fn page(cluster: &Cluster, id: ConsumerId) -> Option<Page> {
    let consumer = &cluster.consumers[id];
    let method = cluster.scheduler(&consumer.spec.group)?.fair_share;
    let priorities = Priorities::new(cluster);
    let factors = priorities.fair_share_factors.get(&id)?;
    let mut path: Vec<_> = cluster.lineage(id).collect();
    path.reverse();

    let mut page = Page::of_line(Tone::Heading, headline(cluster, &priorities, consumer, factors));
    let path_shares = path.iter().filter_map(|&(id, _)| cluster.share(id)).collect();
    page.table(shares::rows_of(cluster, path_shares).table());
    page.add_line(Tone::Plain, describe_method(method));
    if consumer.is_user() {
        let points = thousands(priorities.fair_share_priority(id).max(0) as u64);
        page.add_line(
            Tone::Plain,
            format!("It adds {points} to the priority of a job, and never refuses one."),
        );
    }

    let is_on_path = |quota: &&Quota| {
        path.iter().any(|(_, step)| quota.spec.consumer.as_ref() == Some(&step.name))
    };
    // Counting the use of quotas takes time, so it is done only if one applies.
    if cluster.quotas.values().any(|quota| is_on_path(&quota)) {
        for quota in cluster.counted_quotas().iter().filter(is_on_path) {
            page.add_line(
                Tone::Plain,
                format!("Quota {}: {}.", quota.name, quotas::usage(cluster, quota)),
            );
        }
    }

    // One user can belong to several accounts.
    let same_name =
        cluster.consumers_with_label(consumer.label()).into_iter().filter(|&other| other != id);
    let same_name = truncated_list(same_name.map(|other| &cluster.consumers[other].name), 4);
    if !same_name.is_empty() {
        page.add_line(Tone::Muted, format!("There is also {same_name}."));
    }

    let mut notes = Notes::default();
    for (_, step) in &path {
        notes.add(&step.name, step.spec.note.as_ref());
    }
    page.append(notes.page());
    page.append(unsure::page(&Unsure::of_fair_share(cluster)));
    Some(page)
}

/// A user's rank among all users, or an account's fractions of the usage and of the shares.
fn headline(
    cluster: &Cluster,
    priorities: &Priorities,
    consumer: &Consumer,
    factors: &FairShareFactors,
) -> String {
    match factors.factor {
        Some(factor) if consumer.is_user() => {
            let users = priorities
                .fair_share_factors
                .iter()
                .filter(|(id, _)| cluster.consumers[**id].is_user());
            let user_factors: Vec<_> = users.filter_map(|(_, factors)| factors.factor).collect();
            let ahead = user_factors.iter().filter(|&&other| other > factor).count() as u64;
            format!(
                "{} has a fair share of {}, behind {} of {}.",
                consumer.name,
                fair_share::factor(factors),
                thousands(ahead),
                counted(user_factors.len() as u64, "user")
            )
        }
        _ => format!(
            "Account {} has {} of the usage, for {} of the shares.",
            consumer.name,
            fair_share::part_of_usage(consumer, factors),
            fair_share::part_of_shares(consumer, factors)
        ),
    }
}

fn describe_method(method: FairShare) -> &'static str {
    match method {
        FairShare::Tree => {
            "Level is its part of the shares over its part of the usage. From the root down, all \
             users under a higher level rank first, so more shares help only once a level passes a \
             sibling's."
        }
        FairShare::Classic => {
            "Fair share is 2 to the power of minus usage over shares, both as parts of the whole \
             cluster. Usage includes a part of what its siblings used."
        }
    }
}
