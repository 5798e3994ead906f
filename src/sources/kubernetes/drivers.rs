//! Names the storage driver of a volume or a class, and reads how many volumes of each driver a
//! node can attach.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::limits;
use crate::engine::model::work::{Quantity, Resources};
use crate::sources::kubernetes::api::{self, Spec};
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors;

/// Begins the name of a limit among a node's allocatable resources, where older nodes state it.
const ATTACHABLE: &str = "attachable-volumes-";

/// The plugins that were built into Kubernetes, each with the CSI driver that does its work now.
const MIGRATED: [(&str, &str); 6] = [
    ("aws-ebs", "ebs.csi.aws.com"),
    ("azure-disk", "disk.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gce-pd", "pd.csi.storage.gke.io"),
    ("portworx-volume", "pxd.portworx.com"),
    ("vsphere-volume", "csi.vsphere.vmware.com"),
];

fn of_plugin(plugin: &str) -> Option<Name> {
    MIGRATED.iter().find(|(name, _)| *name == plugin).map(|&(_, driver)| driver.into())
}

/// The driver of the volumes that a storage class makes.
pub fn of_provisioner(provisioner: &str) -> Option<Name> {
    match provisioner.strip_prefix("kubernetes.io/") {
        Some(plugin) => of_plugin(plugin),
        None => selectors::key(provisioner).ok(),
    }
}

/// The driver of a PersistentVolume. A local or NFS volume has none.
pub fn of_volume(spec: &Spec) -> Option<Name> {
    let built_in = [
        ("aws-ebs", &spec.aws_elastic_block_store),
        ("azure-disk", &spec.azure_disk),
        ("cinder", &spec.cinder),
        ("gce-pd", &spec.gce_persistent_disk),
        ("portworx-volume", &spec.portworx_volume),
        ("vsphere-volume", &spec.vsphere_volume),
    ];
    match built_in.into_iter().find(|(_, source)| source.is_some()) {
        Some((plugin, _)) => of_plugin(plugin),
        None => selectors::key(&spec.csi.driver).ok(),
    }
}

fn limit(count: u128) -> Quantity {
    Quantity { value: count.min(limits::COUNT.into()) as u64, is_size: false }
}

/// The limits that a node states among its allocatable resources.
pub fn allocatable_limits(allocatable: &api::Resources) -> Resources {
    let mut limits = Resources::new();
    for (name, amount) in allocatable {
        let Some(plugin) = name.strip_prefix(ATTACHABLE) else { continue };
        let driver = plugin.strip_prefix("csi-").map_or_else(|| of_plugin(plugin), of_provisioner);
        limits.extend(driver.map(|driver| (driver, limit(amount.0 / 1000))));
    }
    limits
}

/// Gives each node the limits of its CSINode, which replace its own for the drivers that it lists.
pub fn add_csi_limits(dump: &mut Dump) {
    let csi_nodes = dump.objects.iter().filter(|((kind, _), _)| *kind == Kind::CSINode);
    for (_, item) in csi_nodes {
        let Some(node) = dump.nodes.get_mut(item.metadata.name.as_str()) else { continue };
        for driver in &item.spec.drivers {
            let Some(name) = of_provisioner(&driver.name) else { continue };
            let limits = &mut Arc::make_mut(node).volume_limits;
            match driver.allocatable.count {
                Some(count) => limits.insert(name, limit(count.into())),
                None => limits.remove(&name),
            };
        }
    }
}
