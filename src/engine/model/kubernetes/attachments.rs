//! Counts the volumes that are attached to a node, against the limit that it has for each storage
//! driver.

use std::collections::BTreeMap;

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::storage::{PodClaims, claim_name, is_template};
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::engine::{Cluster, Name};

/// The fewest volumes that a cloud's disk driver attaches to its small machines. Where the limits
/// were not read, only a node that has more than this makes an answer unsure.
const LOWEST_LIMITS: [(&str, u64); 6] = [
    ("csi.hetzner.cloud", 16),
    ("disk.csi.azure.com", 4),
    ("dobs.csi.digitalocean.com", 7),
    ("ebs.csi.aws.com", 15),
    ("linodebs.csi.linode.com", 7),
    ("pd.csi.storage.gke.io", 15),
];

/// How many pods use each claim, by its driver and its name. A template stands for a volume of
/// each pod, and any other claim for one volume that they share.
#[derive(Clone, Default)]
pub struct Attachments<'a>(BTreeMap<(&'a Name, Name), i64>);

impl<'a> Attachments<'a> {
    /// Adds the claims of `pods` more pods of a workload, or of fewer if that is negative.
    pub fn add_pods(
        &mut self,
        cluster: &'a Cluster,
        spec: &JobSpec,
        ordinal: Option<u64>,
        pods: i64,
    ) {
        let catalog = &cluster.catalog;
        for stated in spec.claims() {
            let name = claim_name(stated, ordinal);
            let claim = catalog.claims.get(&name).or_else(|| catalog.claims.get(stated));
            if let Some(driver) = claim.and_then(|claim| catalog.driver_of(claim)) {
                *self.0.entry((driver, name)).or_default() += pods;
            }
        }
    }

    fn add_claims(&mut self, pod: &PodClaims<'a>) {
        for wanted in &pod.claims {
            if let Some(driver) = wanted.driver {
                *self.0.entry((driver, wanted.name.clone())).or_default() += 1;
            }
        }
    }

    /// The number of different volumes of one driver.
    fn count(&self, driver: &Name) -> u64 {
        let of_driver = self.0.iter().filter(|((other, _), _)| *other == driver);
        let volumes = of_driver
            .map(|((_, claim), &pods)| if is_template(claim) { pods } else { pods.min(1) });
        volumes.sum::<i64>().max(0) as u64
    }
}

impl Cluster {
    /// Adds the claims of the node's pods to `attachments`.
    fn attachments_on<'a>(
        &'a self,
        node: &Node,
        mut attachments: Attachments<'a>,
    ) -> Attachments<'a> {
        for task in self.nodes.id(&node.name).into_iter().flat_map(|id| self.tasks_on(id)) {
            let spec = &self.jobs[self.tasks[&task].job].spec;
            if !spec.claims().is_empty() {
                attachments.add_pods(self, spec, self.ordinal(task), 1);
            }
        }
        attachments
    }

    /// How many volumes of one driver the node's pods use.
    pub fn attached_volumes(&self, node: &Node, driver: &Name) -> u64 {
        self.attachments_on(node, Attachments::default()).count(driver)
    }

    /// The first driver for which the pod's volumes would take the node past `limit_of` that
    /// driver. `supposed` has pods that are taken to have come to the node or left it.
    fn exceeded_limit<'a>(
        &'a self,
        pod: &PodClaims<'a>,
        node: &Node,
        supposed: Option<&Attachments<'a>>,
        limit_of: &dyn Fn(&Name) -> Option<u64>,
    ) -> Option<Cause> {
        let drivers = pod.claims.iter().filter_map(|wanted| wanted.driver);
        let mut limits = drivers.filter_map(|driver| Some((driver, limit_of(driver)?))).peekable();
        limits.peek()?;

        let before = self.attachments_on(node, supposed.cloned().unwrap_or_default());
        let mut after = before.clone();
        after.add_claims(pod);
        limits.find_map(|(driver, limit)| {
            let attached = before.count(driver);
            let need = after.count(driver).saturating_sub(attached);
            (need > 0 && attached + need > limit).then(|| Cause::VolumeLimit {
                driver: driver.clone(),
                need,
                attached,
                limit,
            })
        })
    }

    /// The cause, if the node cannot attach the volumes of the pod beside those that it has.
    pub(in crate::engine) fn exceeded_volume_limit<'a>(
        &'a self,
        pod: &PodClaims<'a>,
        node: &Node,
        supposed: Option<&Attachments<'a>>,
    ) -> Option<Cause> {
        let limit_of = |driver: &Name| Some(node.spec.volume_limits.get(driver)?.value);
        self.exceeded_limit(pod, node, supposed, &limit_of)
    }

    /// Whether a node that the pod has been given may fail to attach its volumes. That is so if the
    /// pod skipped the scheduler and is past a limit, or is near a limit that was not read.
    pub(in crate::engine) fn may_fail_to_attach(&self, pod: &PodClaims<'_>, node: &Node) -> bool {
        let were_read = self.catalog.api_server().is_some_and(|server| server.volume_limits);
        let limit_of = |driver: &Name| match node.spec.volume_limits.get(driver) {
            Some(stated) => pod.skips_scheduler.then_some(stated.value),
            None if were_read => None,
            None => {
                LOWEST_LIMITS.iter().find(|(name, _)| *name == &**driver).map(|&(_, limit)| limit)
            }
        };
        self.exceeded_limit(pod, node, None, &limit_of).is_some()
    }
}
