//! The forms that edit, rescale and count domains and jobs.

use crate::console::forms::Form;
use crate::console::forms::field::Field;
use crate::engine::model::domain::{Domain, DomainOptions};
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::stated;
use crate::plan::fit::Unit;

impl Form {
    /// The form for a new domain. In an estate it opens on the group of the `selected` VM.
    pub fn create_domain(cluster: &Cluster, selected: Option<&Domain>) -> Self {
        let create = |first: &[&str]| {
            Self::create(cluster, &cluster.terms().translate("Create domain"), "create", first)
        };
        if !cluster.shows_vms() {
            return create(&[
                "profile", "replicas", "index", "threads", "cache", "memory", "spread",
            ]);
        }
        let group = selected.map(|domain| &domain.spec.group).or_else(|| cluster.usual_group());
        create(&["threads", "memory", "count", "group"]).in_group(group)
    }

    pub fn edit_domain(cluster: &Cluster, name: &Name) -> Self {
        let first: &[&str] = if cluster.shows_vms() {
            &["threads", "memory", "group"]
        } else {
            &["replicas", "index", "cache", "threads", "memory"]
        };
        let mut form = Self::edit(cluster, "configure", name, first);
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

    /// The form that counts how many of something fit on this machine.
    pub fn fit_on_host(machine: Cluster, like: Option<&Unit>) -> Self {
        let fields = vec![
            Field::new("memory", "for each, as in 2G; if empty, a tenth of the RAM"),
            Field::new("threads", "the cores that each keeps busy, as in 0.5"),
        ];
        let mut form = Self::with_fields("How many fit here?".into(), "fit", None, fields);
        if let Some(Unit::Domain(options)) = like {
            for (key, value) in stated(keys::DOMAIN, options) {
                form = form.with(key, Some(&value.typed()));
            }
        }
        Self { machine: Some(machine.into()), ..form }
    }

    /// The form that counts how many of something fit. It is filled in from `like`, if that is
    /// given.
    pub fn fit(cluster: &Cluster, like: Option<&Unit>) -> Self {
        let first = [
            "profile", "replicas", "index", "memory", "threads", "shape", "cores", "count", "gpus",
            "survive",
        ];
        let with_first =
            |first: &[&str]| Self::of_options(cluster, "How many fit?".into(), "fit", first);
        let mut form = if cluster.shows_vms() && !matches!(like, Some(Unit::Job(_))) {
            let mut form = with_first(&["threads", "memory", "group", "survive"]);
            form.fields.retain(|field| {
                field.key == "survive" || keys::find(keys::DOMAIN, field.key).is_some()
            });
            form.in_group(cluster.usual_group())
        } else {
            with_first(&first)
        };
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
