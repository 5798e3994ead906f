//! The domains and tasks that room is counted in when nobody has said which.

use std::collections::BTreeSet;

use super::fit::Unit;
use crate::engine::domains::DomainOptions;
use crate::engine::jobs::JobOptions;
use crate::engine::settings::DEFAULT;
use crate::engine::{Cluster, Name};

/// What people most often ask about: each profile, and each shape, in each group that has or could want such work.
pub fn standard_units(cluster: &Cluster) -> Vec<(Name, Unit)> {
    let groups: Vec<&Name> = cluster.groups.iter().filter(|(_, group)| group.nodes > 0).map(|(name, _)| name).collect();
    let with_domains: BTreeSet<&Name> = cluster.domains.values().map(|domain| &domain.spec.group).collect();
    let with_jobs: BTreeSet<&Name> = cluster.jobs.values().map(|job| &job.spec.group).collect();
    let label = |name: &Name, group: &Name| {
        if groups.len() > 1 && &**group != DEFAULT { format!("{name} in {group}").into() } else { name.clone() }
    };
    let (mut profiles, mut shapes) = (Vec::new(), Vec::new());
    for &group in &groups {
        let (has_domains, has_jobs) =
            (with_domains.contains(group), with_jobs.contains(group) || cluster.groups[group].has_plan());
        for profile in cluster.profiles.values().filter(|_| has_domains || !has_jobs) {
            let options =
                DomainOptions { profile: Some(profile.name.clone()), group: Some(group.clone()), ..Default::default() };
            profiles.push((label(&profile.name, group), Unit::Domain(options)));
        }
        for shape in cluster.shapes.values().filter(|_| has_jobs || !has_domains || groups.len() == 1) {
            let options =
                JobOptions { shape: Some(Some(shape.name.clone())), group: Some(group.clone()), ..Default::default() };
            shapes.push((label(&shape.name, group), Unit::Job(options)));
        }
    }
    [profiles, shapes].concat()
}
