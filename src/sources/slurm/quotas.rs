//! Gathers the quotas that stand for Slurm's limits and licences, and names them.
//!
//! A quota is named after the account, user, QOS or licence that it is on, and then the unit that
//! it applies to: `teaching`, `ada:job`, `qos:short:user`, `license/matlab`. If several would have
//! one name, as for a user with limits in two accounts, each gets the account above it:
//! `ada:job~physics`.

use crate::engine::Name;
use crate::engine::model::limits::COUNT;
use crate::engine::model::quota::{Each, QuotaSpec, ROOT};
use crate::engine::model::spec::Keyword;
use crate::engine::model::work::{Quantity, Resources};
use crate::language::selector;
use crate::sources::names::Names;
use crate::sources::slurm::associations::ROOT_ACCOUNT;
use crate::sources::slurm::jobs::Phase;
use crate::sources::slurm::limits::{Licence, Qos};
use crate::sources::slurm::site::Site;

/// A quota that has no name yet. [`Names`] explains the plain name and the qualifier.
struct Unnamed {
    plain: String,
    qualifier: String,
    spec: QuotaSpec,
}

fn unit_suffix(each: Option<Each>) -> String {
    each.map(|each| format!(":{}", each.word())).unwrap_or_default()
}

fn of_association(spec: &QuotaSpec) -> Unnamed {
    let path = spec.consumer.as_deref().filter(|&path| path != ROOT).unwrap_or(ROOT_ACCOUNT);
    let mut upwards = path.rsplit('/');
    let own_name = upwards.next().unwrap_or(path);
    let parent = upwards.next().unwrap_or(ROOT_ACCOUNT);
    let unit = unit_suffix(spec.each);
    // A quota on one user obviously applies to each user, so its plain name does not say so.
    let (plain, qualifier) = if spec.each == Some(Each::User) {
        (own_name.to_owned(), format!("{parent}{unit}"))
    } else {
        (format!("{own_name}{unit}"), parent.to_owned())
    };
    Unnamed { plain, qualifier, spec: spec.clone() }
}

fn of_qos(qos: &Qos, spec: &QuotaSpec) -> Unnamed {
    Unnamed {
        plain: format!("qos:{}{}", qos.name, unit_suffix(spec.each)),
        qualifier: "qos".into(),
        spec: QuotaSpec { qos: Some(qos.name.clone()), ..spec.clone() },
    }
}

/// Without the list of licences, the configuration still has their totals.
fn licences(site: &Site) -> impl Iterator<Item = (Name, &Licence)> {
    let listed = site.licences.as_ref().or(site.config.as_ref().map(|config| &config.licences));
    listed.into_iter().flatten().filter_map(|licence| {
        Some((selector::key(&format!("license/{}", licence.name)).ok()?, licence))
    })
}

/// The licences that are taken, but not by any of the listed jobs.
pub fn licences_held_elsewhere(site: &Site) -> Resources {
    let mut held = Resources::new();
    for (resource, licence) in licences(site) {
        let by_jobs: u64 = (site.jobs.iter())
            .filter(|job| job.phase == Phase::Running)
            .flat_map(|job| &job.request.licences)
            .filter(|(name, _)| *name == licence.name)
            .map(|&(_, count)| count.min(COUNT))
            .sum();
        let value = (licence.used.saturating_sub(by_jobs) + licence.withheld).min(licence.total);
        if value > 0 {
            held.insert(resource, Quantity { value, is_size: false });
        }
    }
    held
}

fn of_licence((resource, licence): (Name, &Licence)) -> Unnamed {
    let total = Quantity { value: licence.total.min(COUNT), is_size: false };
    let spec = QuotaSpec {
        consumer: Some(ROOT.into()),
        each: Some(Each::Cluster),
        resources: [(resource.clone(), total)].into(),
        ..QuotaSpec::default()
    };
    Unnamed { plain: resource.to_string(), qualifier: "license".into(), spec }
}

/// All the site's quotas with their names: those of associations, of each QOS, and of licences.
pub fn named(
    site: &Site,
    of_associations: &[QuotaSpec],
    all_qos: &[&Qos],
) -> Vec<(Name, QuotaSpec)> {
    let mut quotas: Vec<_> = of_associations.iter().map(of_association).collect();
    if site.enforces_limits() {
        for qos in all_qos {
            quotas.extend(qos.limits.quotas.iter().map(|spec| of_qos(qos, spec)));
        }
    }
    quotas.extend(licences(site).map(of_licence));
    for quota in &mut quotas {
        site.sized_gres.mark(&mut quota.spec.resources);
    }

    let mut names = Names::default();
    for quota in &quotas {
        names.claim(&quota.plain);
    }
    quotas
        .into_iter()
        .map(|quota| (names.name(&quota.plain, &quota.qualifier), quota.spec))
        .collect()
}
