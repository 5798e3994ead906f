//! What a form's empty fields stand for.

use crate::console::form::Form;
use crate::engine::Cluster;
use crate::engine::domains::{DomainOptions, DomainSpec};
use crate::engine::jobs::{JobOptions, JobSpec};
use crate::engine::settings::Spec;
use crate::engine::shares::{ConsumerSpec, GroupSpec};
use crate::language::codec::Raw;
use crate::language::facts::{BUDGET, RESERVATION};
use crate::language::keys;
use crate::language::keys::stated;
use crate::language::slurm::PARTITION;
use crate::plan::safety::{Level, Margin};

impl Form {
    /// The safety target of a plan, as far as its form does not state one.
    fn safety_defaults(&self, cluster: &Cluster) -> Vec<(&'static str, Raw)> {
        let survive = self.value("survive").and_then(|word| word.parse().ok());
        let mut target = Margin { survive, zones: None }.target(&cluster.settings);
        if self.verb == "grow" {
            target = target.for_purchase();
        }
        let word = |level| match level {
            Level::Off => Raw::text("false"),
            Level::AsToday => Raw::text("as today"),
            Level::Any => Raw::text("true"),
        };
        vec![("survive", word(target.nodes)), ("zones", word(target.zones))]
    }

    /// What each key comes to if its field stays empty.
    pub fn defaults(&self, cluster: &Cluster) -> Vec<(&'static str, Raw)> {
        let subject = self.subject.as_deref().unwrap_or("");
        let is_of_tasks =
            || ["shape", "cores", "count"].iter().any(|key| self.value(key).is_some());
        let verb = match self.verb {
            "fit" if is_of_tasks() => "submit",
            "fit" => "create",
            other => other,
        };
        let found = match verb {
            "create" => cluster
                .domain_spec(&DomainOptions {
                    profile: self.value("profile"),
                    ..Default::default()
                })
                .ok()
                .map(|spec| stated(keys::DOMAIN, &spec.options())),
            "set" => self.argument.as_deref().map(|now| vec![("value", Raw::text(now))]),
            "profile add" => Some(stated(keys::PROFILE, &DomainSpec::default().options())),
            "profile set" => {
                cluster.profiles.named(subject).map(|it| stated(keys::PROFILE, &it.spec.options()))
            }
            "shape add" => Some(stated(keys::SHAPE, &JobSpec::default().options())),
            "shape set" => {
                cluster.shapes.named(subject).map(|it| stated(keys::SHAPE, &it.spec.options()))
            }
            "reservation set" => cluster
                .catalog
                .reservations
                .get(subject)
                .map(|it| stated(RESERVATION, &it.options())),
            "quota add" | "machine add" | "reservation add" | "scenario" => None,
            "roll" => {
                Some([vec![("nodes", Raw::text("all"))], self.safety_defaults(cluster)].concat())
            }
            "consolidate" | "forecast" | "grow" | "compare" => Some(self.safety_defaults(cluster)),
            _ if self.is_of_plan() => None,
            "machine set" => {
                cluster.catalog.machines.get(subject).map(|it| stated(keys::NODE, &it.options()))
            }
            "budget set" => {
                cluster.catalog.budgets.get(subject).map(|it| stated(BUDGET, &it.options()))
            }
            "quota set" => {
                cluster.quotas.named(subject).map(|it| stated(keys::QUOTA, &it.spec.options()))
            }
            "partition set" => {
                cluster.catalog.partitions.get(subject).map(|it| stated(PARTITION, &it.options()))
            }
            "group add" => Some(stated(keys::GROUP, &GroupSpec::default().options())),
            "group set" => {
                cluster.groups.get(subject).map(|it| stated(keys::GROUP, &it.spec.options()))
            }
            _ if self.is_of_job => {
                cluster.jobs.named(subject).map(|job| stated(keys::JOB, &job.spec.options()))
            }
            "configure" | "rescale" => cluster
                .domains
                .named(subject)
                .map(|domain| stated(keys::DOMAIN, &domain.spec.options())),
            "submit" => cluster
                .job_spec(&JobOptions { shape: Some(self.value("shape")), ..Default::default() })
                .ok()
                .map(|spec| stated(keys::JOB, &spec.options())),
            "node add" => self
                .value("like")
                .and_then(|like| cluster.template(&like).ok())
                .map(|spec| stated(keys::NODE, &spec.options())),
            "node set" => {
                cluster.nodes.named(subject).map(|node| stated(keys::NODE, &node.spec.options()))
            }
            _ => {
                let known = self.subject.as_ref().and_then(|name| {
                    cluster
                        .select_consumers(name, self.value("group").as_ref(), false)
                        .ok()?
                        .first()
                        .copied()
                });
                Some(stated(
                    keys::CONSUMER,
                    &known
                        .map_or_else(ConsumerSpec::default, |id| cluster.consumers[id].spec.clone())
                        .options(),
                ))
            }
        };
        let is_automatic = |key: &str, value: &Raw| key == "cache" && value.typed() == "0";
        let spell_out = |(key, value)| {
            if is_automatic(key, &value) { (key, Raw::text("10% of RAM")) } else { (key, value) }
        };
        found.into_iter().flatten().map(spell_out).collect()
    }
}
