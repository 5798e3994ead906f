//! Adds, changes and removes profiles, which give new domains their defaults.

use crate::engine::change::Change;
use crate::engine::model::cluster::Template;
use crate::engine::model::command::EditVerb;
use crate::engine::model::domain::{DomainOptions, DomainSpec};
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::select::select;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name, Refusal};

impl Change<'_> {
    /// A domain takes its profile's values when it is created, so a later change to the profile
    /// does not affect it.
    pub fn edit_profile(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &DomainOptions,
    ) -> Result<(), Refusal> {
        // A new profile of an estate describes a VM too, which has no leader and a size of its own.
        let base = match self.cluster.profiles.named(DEFAULT) {
            Some(default) if self.cluster.system().runs_vms() => default.spec.clone(),
            Some(_) | None => DomainSpec::default(),
        };
        let Cluster { profiles, domains, .. } = &mut self.cluster;
        if verb == EditVerb::Add {
            if profiles.id(name).is_some() {
                return Err(Refusal::Exists { kind: Kind::Profile, name: name.clone() });
            }
            let spec = DomainSpec { profile: name.clone(), ..base.with(options) };
            profiles.push(name.clone(), Template { name: name.clone(), spec });
            return Ok(());
        }
        let check = |profile: &Template<DomainSpec>| {
            if verb == EditVerb::Remove && &*profile.name == DEFAULT {
                return Err(Invalid::DefaultProfile.into());
            }
            Ok(())
        };
        for id in select(profiles, Kind::Profile, name, |profile| &profile.name, check)? {
            let name = profiles[id].name.clone();
            if verb == EditVerb::Set {
                profiles.edit(id).spec = profiles[id].spec.with(options);
            } else if let Some(domain) = domains.values().find(|domain| domain.spec.profile == name)
            {
                return Err(
                    Invalid::InUse { kind: Kind::Profile, name, by: domain.name.clone() }.into()
                );
            } else {
                profiles.remove(&name);
            }
        }
        Ok(())
    }
}
