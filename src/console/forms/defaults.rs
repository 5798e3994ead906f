//! The default values of a form's empty fields, which are shown as grey placeholders.

use crate::console::forms::Form;
use crate::console::forms::field::Field;
use crate::engine::Cluster;
use crate::engine::model::domain::{DomainOptions, DomainSpec};
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::language::catalog::{BUDGET, RESERVATION};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::stated;
use crate::language::slurm::PARTITION;
use crate::plan::safety::{Level, Margin};

/// Pairs of a key and its value.
type Values = Vec<(&'static str, Raw)>;

impl Form {
    /// For each field, the value that it takes if it stays empty. That is the subject's current
    /// value in a form that edits, and a default otherwise. The text is empty where there is no
    /// such value.
    pub fn placeholders(&self, cluster: &Cluster) -> Vec<String> {
        let mut values = self.values_if_empty(cluster).unwrap_or_default();
        let is_new = ["create", "fit", "submit", "node add"].contains(&self.verb);
        if let Some(group) = cluster.usual_group()
            && is_new
            && self.value("like").is_none()
        {
            values.insert(0, ("group", Raw::text(group)));
        }
        let placeholder = |field: &Field| {
            let value = values
                .iter()
                .find(|(key, _)| *key == field.key)
                .map(|(_, value)| value.typed())
                .unwrap_or_default();
            // A cache of 0 is sized automatically.
            if field.key == "cache" && value == "0" { "10% of RAM".into() } else { value }
        };
        self.fields.iter().map(placeholder).collect()
    }

    fn values_if_empty(&self, cluster: &Cluster) -> Option<Values> {
        let subject = self.subject.as_deref().unwrap_or("");
        let describes_tasks =
            ["shape", "cores", "count"].iter().any(|key| self.value(key).is_some());
        let catalog = &cluster.catalog;
        Some(match self.verb {
            "submit" => self.new_job_values(cluster)?,
            "fit" if describes_tasks => self.new_job_values(cluster)?,
            "create" | "fit" => {
                let options =
                    DomainOptions { profile: self.value("profile"), ..Default::default() };
                let mut spec = cluster.domain_spec(&options).ok()?;
                if cluster.shows_vms() && spec.cache > 0 {
                    // A VM has no index, so the profile's cache is all its memory.
                    spec.memory = Some(spec.cache);
                }
                let mut values = stated(keys::DOMAIN, &spec.options());
                if self.verb == "create" {
                    values.push(("count", Raw::text("1")));
                }
                values
            }
            "configure" | "rescale" if self.is_for_job => {
                stated(keys::JOB, &cluster.jobs.named(subject)?.spec.options())
            }
            "configure" | "rescale" => {
                stated(keys::DOMAIN, &cluster.domains.named(subject)?.spec.options())
            }
            "set" => vec![("value", Raw::text(self.fallback_argument.as_deref()?))],
            "node add" => stated(
                keys::NODE,
                &cluster.spec_of_node_or_machine(&self.value("like")?).ok()?.options(),
            ),
            "node set" => stated(keys::NODE, &cluster.nodes.named(subject)?.spec.options()),
            "consumer add" | "consumer set" => {
                stated(keys::CONSUMER, &self.consumer_spec(cluster).unwrap_or_default().options())
            }
            "profile add" if cluster.shows_vms() => {
                stated(keys::PROFILE, &cluster.profiles.named(DEFAULT)?.spec.options())
            }
            "profile add" => stated(keys::PROFILE, &DomainSpec::default().options()),
            "profile set" => {
                stated(keys::PROFILE, &cluster.profiles.named(subject)?.spec.options())
            }
            "shape add" => stated(keys::SHAPE, &JobSpec::default().options()),
            "shape set" => stated(keys::SHAPE, &cluster.shapes.named(subject)?.spec.options()),
            "group add" => stated(keys::GROUP, &GroupSpec::default().options()),
            "group set" => stated(keys::GROUP, &cluster.groups.get(subject)?.spec.options()),
            "quota set" => stated(keys::QUOTA, &cluster.quotas.named(subject)?.spec.options()),
            "machine set" => stated(keys::NODE, &catalog.machines.get(subject)?.options()),
            "budget set" => stated(BUDGET, &catalog.budgets.get(subject)?.options()),
            "partition set" => stated(PARTITION, &catalog.partitions.get(subject)?.options()),
            "reservation set" => stated(RESERVATION, &catalog.reservations.get(subject)?.options()),
            "roll" => [vec![("nodes", Raw::text("all"))], self.safety_values(cluster)].concat(),
            "rightsize" => [vec![("work", Raw::text("all"))], self.safety_values(cluster)].concat(),
            "consolidate" | "forecast" | "grow" | "compare" => self.safety_values(cluster),
            _ => return None,
        })
    }

    fn new_job_values(&self, cluster: &Cluster) -> Option<Values> {
        let options = JobOptions { shape: Some(self.value("shape")), ..Default::default() };
        Some(stated(keys::JOB, &cluster.job_spec(&options).ok()?.options()))
    }

    /// The keys of the consumer that the form edits.
    fn consumer_spec(&self, cluster: &Cluster) -> Option<ConsumerSpec> {
        let only_leaves = false;
        let found = cluster
            .select_consumers(self.subject.as_ref()?, self.value("group").as_ref(), only_leaves)
            .ok()?;
        Some(cluster.consumers[*found.first()?].spec.clone())
    }

    /// The failures that a plan must survive, where its form does not say.
    fn safety_values(&self, cluster: &Cluster) -> Values {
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
}
