//! The domains and tasks that room is counted in when nobody has said which.

use std::collections::BTreeSet;

use crate::engine::domains::{DomainOptions, DomainSpec, Spread};
use crate::engine::jobs::JobOptions;
use crate::engine::settings::DEFAULT;
use crate::engine::{Cluster, Name};
use crate::plan::fit::Unit;

/// The upper one of two in the middle, so as not to promise too much.
fn median<T: Copy, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Option<T> {
    let middle = items.len() / 2;
    (middle < items.len()).then(|| *items.select_nth_unstable_by_key(middle, key).1)
}

/// A profile has no index, so by itself it stands for a domain far smaller than any real one.
///
/// A profile that no domain of the group uses takes its index or memory from those that there are,
/// and nothing else.
pub fn at_median_size(cluster: &Cluster, profile: &Name, group: &Name) -> DomainOptions {
    let all: Vec<_> = cluster
        .domains
        .values()
        .map(|domain| &domain.spec)
        .filter(|spec| spec.group == *group)
        .collect();
    let own: Vec<_> = all.iter().copied().filter(|spec| spec.profile == *profile).collect();
    let ram =
        median(cluster.nodes_of(group).map(|(_, node)| node.usable_ram).collect(), |&ram| ram)
            .unwrap_or(0);
    let footprint =
        |spec: &&DomainSpec| (spec.footprint(cluster.settings.memory_ratio, ram), spec.index);
    let middle = median(if own.is_empty() { all } else { own.clone() }, footprint);
    let middle_of = |figure: fn(&DomainSpec) -> u64| {
        median(own.iter().map(|spec| figure(spec)).collect(), |&figure| figure)
    };
    // What most of them are bound by; of two halves, the stricter.
    let most = |is_bound: fn(&DomainSpec) -> bool| {
        median(own.iter().map(|spec| is_bound(spec)).collect(), |&it| it)
    };
    let shared_tags =
        own.first().map(|first| &first.on).filter(|&on| own.iter().all(|spec| spec.on == *on));
    DomainOptions {
        spread: most(|spec| spec.spread == Spread::Zone)
            .map(|by_zone| if by_zone { Spread::Zone } else { Spread::Node }),
        oversubscribe: most(|spec| !spec.oversubscribe).map(|is_bound| !is_bound),
        on: shared_tags.cloned(),
        profile: Some(profile.clone()),
        group: Some(group.clone()),
        index: middle.map(|spec| spec.index),
        memory: middle.map(|spec| spec.memory),
        cache: middle.filter(|_| !own.is_empty()).map(|spec| spec.cache),
        threads: middle_of(|spec| spec.threads),
        replicas: middle_of(|spec| spec.replicas),
        gpus: middle_of(|spec| spec.gpus).filter(|&gpus| gpus > 0),
        storage: middle_of(|spec| spec.storage).filter(|&bytes| bytes > 0),
        ..Default::default()
    }
}

/// What people most often ask about: each profile, and each shape, in each group that has or could
/// want such work.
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
    let (mut profiles, mut shapes) = (Vec::new(), Vec::new());
    for &group in &groups {
        let (has_domains, has_jobs) = (
            with_domains.contains(group),
            with_jobs.contains(group) || cluster.groups[group].has_plan(),
        );
        for profile in cluster.profiles.values().filter(|_| has_domains || !has_jobs) {
            let options = at_median_size(cluster, &profile.name, group);
            profiles.push((label(&profile.name, group), Unit::Domain(options)));
        }
        for shape in
            cluster.shapes.values().filter(|_| has_jobs || !has_domains || groups.len() == 1)
        {
            let options = JobOptions {
                shape: Some(Some(shape.name.clone())),
                group: Some(group.clone()),
                ..Default::default()
            };
            shapes.push((label(&shape.name, group), Unit::Job(options)));
        }
    }
    [profiles, shapes].concat()
}
