//! The forms that edit, rescale and count domains and jobs.

use crate::console::forms::Form;
use crate::console::forms::field::Field;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::stated;
use crate::plan::fit::Unit;

impl Form {
    pub fn edit_domain(cluster: &Cluster, name: &Name) -> Self {
        let first = ["replicas", "index", "cache", "threads", "memory"];
        let mut form = Self::edit(cluster, "configure", name, &first);
        form.fields.retain(|field| keys::find(keys::DOMAIN, field.key).is_some());
        form
    }

    pub fn edit_job(cluster: &Cluster, name: &Name) -> Self {
        let first = ["count", "cores", "memory", "gpus", "service", "priority"];
        let mut form = Self::edit(cluster, "configure", name, &first);
        form.fields
            .retain(|field| field.key == "queue" || keys::find(keys::JOB, field.key).is_some());
        // `configure` takes the keys of domains too, and its help is written for domains.
        for field in &mut form.fields {
            if let Some(key) = keys::find(keys::JOB, field.key) {
                field.help = key.info.help;
            }
        }
        Self { is_for_job: true, ..form }
    }

    pub fn rescale_domain(name: &Name, replicas: u64) -> Self {
        let help = keys::find(keys::PROFILE, "replicas").map_or("", |key| key.info.help);
        Self::of_argument(
            format!("Rescale {name}"),
            "rescale",
            name,
            Field::new("replicas", help),
            replicas.to_string(),
        )
    }

    pub fn rescale_job(name: &Name, tasks: u64) -> Self {
        let field = Field::new("count", "how many tasks it has");
        let form =
            Self::of_argument(format!("Rescale {name}"), "rescale", name, field, tasks.to_string());
        Self { is_for_job: true, ..form }
    }

    /// The form that counts how many of something fit. It is filled in from `like`, if that is
    /// given.
    pub fn fit(cluster: &Cluster, like: Option<&Unit>) -> Self {
        let first = [
            "profile", "replicas", "index", "memory", "threads", "shape", "cores", "count", "gpus",
            "survive",
        ];
        let mut form = Self::of_options(cluster, "How many fit?".into(), "fit", &first);
        form.fields.retain(|field| field.key != "at_least");

        let (values, defaults) = match like {
            Some(Unit::Domain(options)) => {
                let only_profile =
                    DomainOptions { profile: options.profile.clone(), ..DomainOptions::default() };
                let defaults = cluster
                    .domain_spec(&only_profile)
                    .map(|spec| stated(keys::DOMAIN, &spec.options()));
                (stated(keys::DOMAIN, options), defaults.unwrap_or_default())
            }
            Some(Unit::Job(options)) => {
                (stated(keys::JOB, options), vec![("group", Raw::text(DEFAULT))])
            }
            Some(Unit::Manifest(_)) | None => return form,
        };
        // A value that an empty field would default to is left out.
        for entry @ (key, value) in &values {
            if *key == "profile" || !defaults.contains(entry) {
                form = form.with(key, Some(&value.typed()));
            }
        }
        form
    }
}
