//! Chooses typical domains and tasks to count room in, for when the user has not said what should
//! fit.

use std::collections::BTreeSet;

use crate::engine::model::domain::{DomainOptions, DomainSpec, Spread};
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::settings::DEFAULT;
use crate::engine::{Cluster, Name};
use crate::plan::fit::unit::Unit;

/// The median by `key`. Of two in the middle it takes the upper one, so as not to promise too much
/// room.
fn median_by<T: Copy, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Option<T> {
    if items.is_empty() {
        return None;
    }
    let middle = items.len() / 2;
    let (_, median, _) = items.select_nth_unstable_by_key(middle, key);
    Some(*median)
}

fn median(values: Vec<u64>) -> Option<u64> {
    median_by(values, |&value| value)
}

/// The options for a domain of this profile that is as large as the typical one in the group.
///
/// A profile states no index, so by itself it stands for a domain far smaller than any real one. If
/// no domain of the group uses the profile, only the index or memory is taken from the group's
/// other domains.
pub fn at_median_size(cluster: &Cluster, profile: &Name, group: &Name) -> DomainOptions {
    let of_group: Vec<_> = cluster
        .domains
        .values()
        .map(|domain| &domain.spec)
        .filter(|spec| spec.group == *group)
        .collect();
    let of_profile: Vec<_> =
        of_group.iter().copied().filter(|spec| spec.profile == *profile).collect();
    let typical_ram =
        median(cluster.nodes_of(group).map(|(_, node)| node.usable_ram).collect()).unwrap_or(0);
    let memory = |spec: &&DomainSpec| {
        (spec.footprint(cluster.settings.memory_ratio, typical_ram), spec.index)
    };
    let typical =
        median_by(if of_profile.is_empty() { of_group } else { of_profile.clone() }, memory);
    let options = DomainOptions {
        profile: Some(profile.clone()),
        group: Some(group.clone()),
        index: typical.map(|spec| spec.index),
        memory: typical.map(|spec| spec.memory),
        ..Default::default()
    };
    let Some(first) = of_profile.first() else { return options };

    let median_of =
        |value: fn(&DomainSpec) -> u64| median(of_profile.iter().map(|spec| value(spec)).collect());
    // A rule that binds half of the domains binds the typical one.
    let binds_half = |binds: fn(&DomainSpec) -> bool| {
        2 * of_profile.iter().filter(|spec| binds(spec)).count() >= of_profile.len()
    };
    let have_same_tags = of_profile.iter().all(|spec| spec.on == first.on);
    DomainOptions {
        spread: Some(if binds_half(|spec| spec.spread == Spread::Zone) {
            Spread::Zone
        } else {
            Spread::Node
        }),
        oversubscribe: Some(!binds_half(|spec| !spec.oversubscribe)),
        on: have_same_tags.then(|| first.on.clone()),
        cache: typical.map(|spec| spec.cache),
        threads: median_of(|spec| spec.threads),
        replicas: median_of(|spec| spec.replicas),
        gpus: median_of(|spec| spec.gpus).filter(|&gpus| gpus > 0),
        storage: median_of(|spec| spec.storage).filter(|&bytes| bytes > 0),
        ..options
    }
}

/// The units that people most often ask about, each with a label: every profile and then every
/// shape, in each group that has such work or could want it.
pub fn standard_units(cluster: &Cluster) -> Vec<(Name, Unit)> {
    let groups: Vec<&Name> =
        cluster.groups.iter().filter(|(_, group)| group.nodes > 0).map(|(name, _)| name).collect();
    let with_domains: BTreeSet<&Name> =
        cluster.domains.values().map(|domain| &domain.spec.group).collect();
    let with_jobs: BTreeSet<&Name> = cluster.jobs.values().map(|job| &job.spec.group).collect();
    let label = |name: &Name, group: &Name| {
        if groups.len() > 1 && &**group != DEFAULT {
            format!("{name} in {group}").into()
        } else {
            name.clone()
        }
    };

    let mut domains = Vec::new();
    let mut jobs = Vec::new();
    for &group in &groups {
        let has_domains = with_domains.contains(group);
        let has_jobs = with_jobs.contains(group) || cluster.groups[group].has_share_tree();
        if has_domains || !has_jobs {
            for profile in cluster.profiles.values() {
                let options = at_median_size(cluster, &profile.name, group);
                domains.push((label(&profile.name, group), Unit::Domain(options)));
            }
        }
        if has_jobs || !has_domains || groups.len() == 1 {
            for shape in cluster.shapes.values() {
                let options = JobOptions {
                    shape: Some(Some(shape.name.clone())),
                    group: Some(group.clone()),
                    ..Default::default()
                };
                jobs.push((label(&shape.name, group), Unit::Job(options)));
            }
        }
    }
    domains.extend(jobs);
    domains
}
