//! The settings, quotas, budgets and other definitions that were added, changed or removed.

use imbl::OrdMap;

use crate::engine::model::refusal::Kind;
use crate::engine::model::shares::consumer_key;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name};
use crate::language::keys;
use crate::language::keys::Keys;
use crate::plan::diff::{Pair, changed};
use crate::report::news::keys::{changed_keys, describe};
use crate::report::news::{Area, News, Thing};
use crate::report::page::Tone;

/// The keys that count use or time, and so change by themselves.
const RUNNING_KEYS: [&str; 6] =
    ["clock", "taken", "unmodelled", "usage", "used_minutes", "finished"];

impl News {
    pub(super) fn compare_definitions(&mut self, old: &Cluster, new: &Cluster) {
        self.compare_settings(old, new);

        let is_same = |a, b| {
            old.quotas[a].spec == new.quotas[b].spec && old.quotas[a].caps == new.quotas[b].caps
        };
        for (a, b) in changed(&old.quotas, &new.quotas, |quota| quota.name.clone(), &is_same) {
            let Some(quota) = b.or(a) else { continue };
            let specs = (a.map(|quota| &quota.spec), b.map(|quota| &quota.spec));
            self.compare_specs(new, Kind::Quota, &quota.name, keys::QUOTA, specs);
        }

        let is_same = |a, b| {
            old.consumers[a].spec == new.consumers[b].spec
                && old.consumers[a].used == new.consumers[b].used
        };
        let consumers = changed(
            &old.consumers,
            &new.consumers,
            |row| consumer_key(&row.spec.group, &row.name),
            &is_same,
        );
        for (a, b) in consumers {
            let Some(consumer) = b.or(a) else { continue };
            let specs = (a.map(|consumer| &consumer.spec), b.map(|consumer| &consumer.spec));
            self.compare_specs(new, Kind::Consumer, &consumer.name, keys::CONSUMER, specs);
        }

        // An import makes up its profiles and shapes from the work that it finds.
        let is_import = new.settings.source.is_some();
        let is_same = |a, b| old.profiles[a].spec == new.profiles[b].spec;
        for (a, b) in changed(&old.profiles, &new.profiles, |row| row.name.clone(), &is_same) {
            let (Some(profile), false) = (b.or(a), is_import) else { continue };
            let specs = (a.map(|profile| &profile.spec), b.map(|profile| &profile.spec));
            self.compare_specs(new, Kind::Profile, &profile.name, keys::PROFILE, specs);
        }

        let is_same = |a, b| old.shapes[a].spec == new.shapes[b].spec;
        for (a, b) in changed(&old.shapes, &new.shapes, |row| row.name.clone(), &is_same) {
            let (Some(shape), false) = (b.or(a), is_import) else { continue };
            let specs = (a.map(|shape| &shape.spec), b.map(|shape| &shape.spec));
            self.compare_specs(new, Kind::Shape, &shape.name, keys::SHAPE, specs);
        }

        for (name, group) in &new.groups {
            if let Some(before) = old.groups.get(name)
                && before.spec != group.spec
            {
                let specs = (Some(&before.spec), Some(&group.spec));
                self.compare_specs(new, Kind::Group, name, keys::GROUP, specs);
            }
        }

        let (a, b) = (&old.catalog, &new.catalog);
        self.compare_objects(Some(Kind::Budget), "budget", &a.budgets, &b.budgets);
        self.compare_objects(Some(Kind::Partition), "partition", &a.partitions, &b.partitions);
        self.compare_objects(
            Some(Kind::Reservation),
            "reservation",
            &a.reservations,
            &b.reservations,
        );
        self.compare_objects(Some(Kind::Machine), "machine", &a.machines, &b.machines);
        self.compare_objects(None, "autoscaler", &a.autoscalers, &b.autoscalers);
        self.compare_objects(None, "limit range", &a.limit_ranges, &b.limit_ranges);
        self.compare_objects(None, "namespace", &a.namespaces, &b.namespaces);
    }

    fn compare_settings(&mut self, old: &Cluster, new: &Cluster) {
        for (prefix, keys) in [("", keys::CLUSTER), ("limits.", keys::LIMITS)] {
            for key in changed_keys(keys, &*old.settings, &*new.settings, &RUNNING_KEYS) {
                let name: Name = format!("{prefix}{}", key.name).into();
                let text = format!("setting {name} changed{}", key.values());
                self.tell(Area::Definitions.topic("setting", "changed"), &name, Tone::Plain, text);
                self.changed.insert(Thing::Setting(name));
            }
        }
    }

    /// Tells of a definition whose row differs. Its keys may still be the same.
    fn compare_specs<S: Spec>(
        &mut self,
        cluster: &Cluster,
        kind: Kind,
        name: &Name,
        keys: Keys<S::Options>,
        specs: Pair<'_, S>,
    ) {
        self.changed.insert(Thing::named(kind, name));
        let noun = cluster.words().kind(kind);
        match specs {
            (None, _) => self.tell_of_definition(noun, name, "added", ""),
            (_, None) => self.tell_of_definition(noun, name, "removed", ""),
            (Some(before), Some(after)) => {
                let keys = changed_keys(keys, before, after, &RUNNING_KEYS);
                if !keys.is_empty() {
                    self.tell_of_definition(
                        noun,
                        name,
                        "changed",
                        &format!(": {}", describe(&keys)),
                    );
                }
            }
        }
    }

    /// Compares one kind of object of the catalog. Those with a `kind` have rows in the console.
    fn compare_objects<S: PartialEq + Clone>(
        &mut self,
        kind: Option<Kind>,
        noun: &'static str,
        old: &OrdMap<Name, S>,
        new: &OrdMap<Name, S>,
    ) {
        for (name, after) in new {
            let verb = match old.get(name) {
                None => "added",
                Some(before) if before != after => "changed",
                Some(_) => continue,
            };
            self.tell_of_definition(noun, name, verb, "");
            self.changed.extend(kind.map(|kind| Thing::named(kind, name)));
        }
        for name in old.keys().filter(|&name| !new.contains_key(name)) {
            self.tell_of_definition(noun, name, "removed", "");
        }
    }

    fn tell_of_definition(&mut self, noun: &'static str, name: &Name, verb: &str, details: &str) {
        let text = format!("{noun} {name} was {verb}{details}");
        self.tell(Area::Definitions.topic(noun, verb), name, Tone::Plain, text);
    }
}
