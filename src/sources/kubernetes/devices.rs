//! Reads the device classes of Dynamic Resource Allocation, which serve an extended resource on
//! nodes that do not advertise it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::kubernetes::objects::DeviceClassSpec;
use crate::engine::model::limits;
use crate::engine::model::work::Resources;
use crate::sources::kubernetes::api::Item;
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::{requests, selectors};

pub fn class(item: &Item) -> DeviceClassSpec {
    DeviceClassSpec { resource: selectors::key(&item.spec.extended_resource_name).ok() }
}

/// Gives each node the devices that its pods hold and that it does not advertise, so that it does
/// not seem overcommitted. It may have more.
pub fn add_devices_in_use(dump: &mut Dump, catalog: &Catalog, jobs: &[(Name, Box<JobEntry>)]) {
    let mut in_use = BTreeMap::<&Name, Resources>::new();
    for (_, job) in jobs {
        let resources = job.spec.work.resources.iter();
        for (resource, each) in resources.filter(|(name, _)| catalog.has_device_class_for(name)) {
            for (_, node) in &job.pods.pods {
                let sum = in_use.entry(node).or_default().entry(resource.clone()).or_default();
                sum.value = sum.value.saturating_add(each.value).min(limits::COUNT);
            }
        }
    }
    for (name, held) in in_use {
        let Some(node) = dump.nodes.get_mut(name).map(Arc::make_mut) else { continue };
        for (resource, amount) in held {
            if node.resources.contains_key(&resource) {
                continue;
            }
            if requests::is_gpu(&resource) {
                node.gpus = (node.gpus + amount.value).min(limits::COUNT);
            }
            node.resources.insert(resource, amount);
        }
    }
}
