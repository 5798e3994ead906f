//! Persistent volume claims, the volumes that they can be bound to, and the nodes on which that
//! lets a pod run.

use std::cmp::Reverse;

use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::attachments::Attachments;
use crate::engine::model::kubernetes::object_quotas::ObjectUse;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::node::Node;
use crate::engine::model::quota::QuotaExcess;
use crate::engine::model::spec::spec;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{Bytes, Clock};
use crate::engine::model::work::Cause;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// Ends the name of a claim that is a template for a StatefulSet. Each pod has its own claim, with
/// its ordinal in place of this sign.
pub const NUMBERED: &str = "#";

/// Ends the name of a template from which each pod makes a claim that is deleted with the pod.
pub const EPHEMERAL: &str = "?";

/// The access mode of a claim that only one pod may use.
const ONE_POD: &str = "ReadWriteOncePod";

/// The access mode of a claim that only one node may attach.
const ONE_NODE: &str = "ReadWriteOnce";

/// The most missing pods of a StatefulSet that are checked for claims of their own.
const ORDINALS_TRIED: usize = 256;

spec!(
    /// A PersistentVolumeClaim.
    ClaimSpec,
    ClaimOptions {
        /// The storage class.
        class: Option<Name> = None,
        /// Whether the claim names no class, and so has the one that is the default when it is made.
        takes_default: bool = false,
        /// The smallest volume that will do.
        size: Bytes = 0,
        /// The access modes that the volume must have.
        access: Vec<Name> = Vec::new(),
        /// Whether the claim wants a raw device, with no file system.
        block: bool = false,
        /// Selects the volumes that will do, by their labels.
        of: Selector = Selector::default(),
        /// The volume that the claim has, or must have.
        volume: Option<Name> = None,
        /// Whether the claim already has its volume.
        bound: bool = false,
        /// The storage driver of the bound volume.
        driver: Option<Name> = None,
        /// The nodes that can reach the bound volume.
        where_any: Vec<Selector> = Vec::new(),
    }
);

spec!(
    /// A PersistentVolume that is free. Once it is bound, it leaves the catalog, and its claim
    /// records where it is.
    VolumeSpec,
    VolumeOptions {
        /// The storage class.
        class: Option<Name> = None,
        size: Bytes = 0,
        /// The access modes that the volume offers.
        access: Vec<Name> = Vec::new(),
        /// Whether the volume is a raw device, with no file system.
        block: bool = false,
        labels: Labels = Labels::new(),
        /// The only claim that may take the volume.
        claim: Option<Name> = None,
        /// The storage driver that attaches the volume.
        driver: Option<Name> = None,
        /// The nodes that can reach the volume.
        where_any: Vec<Selector> = Vec::new(),
    }
);

spec!(
    /// A StorageClass.
    StorageClassSpec,
    StorageClassOptions {
        /// Whether the class makes a new volume when no free one will do.
        provisions: bool = false,
        /// The storage driver that attaches the volumes which the class makes.
        driver: Option<Name> = None,
        /// Whether a claim is bound before its pod has a node.
        immediate: bool = false,
        /// The nodes for which the class can make a volume.
        where_any: Vec<Selector> = Vec::new(),
        /// The node label, such as the zone, that a new volume is tied to.
        over: Option<Name> = None,
        /// Whether the class applies to the claims that name none.
        default: bool = false,
        /// When the class was created. Of several defaults the newest applies, and a class that
        /// does not say is newer than any that does.
        created: Option<Clock> = None,
    }
);

/// Why a pod cannot use one of its claims on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClaimFault {
    /// The claim does not exist.
    Missing,
    /// The claim is bound to a volume that the node cannot reach.
    Elsewhere,
    /// No free volume will do on the node, and none can be made there.
    NoVolume,
    /// Only one pod may use the claim, and another pod does.
    InUse,
    /// The claim waits for the scheduler to choose a node, and the pod skips the scheduler.
    NeedsScheduler,
}

/// One claim of one pod, with the ways in which the claim could get a volume.
pub struct WantedClaim<'a> {
    pub name: Name,
    /// The claim, or the fault that rules it out on every node.
    pub(in crate::engine) spec: Result<&'a ClaimSpec, ClaimFault>,
    /// The storage class, if it can make a new volume for the claim.
    pub(in crate::engine) class: Option<&'a StorageClassSpec>,
    /// The storage driver whose limit the scheduler counts the claim against.
    pub(in crate::engine) driver: Option<&'a Name>,
    /// The free volumes that would do. Those reserved for the claim come first, and then the
    /// smallest.
    volumes: Vec<(&'a Name, &'a VolumeSpec)>,
    /// Whether the claim is bound before its pod has a node, and could end up in several places.
    may_bind_anywhere: bool,
}

/// The claims of a pod that could start next.
pub struct PodClaims<'a> {
    /// The pod's number, if it belongs to a StatefulSet.
    pub(in crate::engine) ordinal: Option<u64>,
    pub(in crate::engine) claims: Vec<WantedClaim<'a>>,
    pub(in crate::engine) skips_scheduler: bool,
    /// Why a limit range would reject one of the claims that are made for the pod.
    pub(in crate::engine) denial: Option<AdmissionDenial>,
    /// The quota that has no room for those claims.
    excess: Option<QuotaExcess>,
}

impl VolumeSpec {
    /// Whether Kubernetes could bind the claim to this volume.
    fn satisfies(&self, volume_name: &Name, claim_name: &Name, claim: &ClaimSpec) -> bool {
        let is_reserved_for_claim = self.claim.as_ref() == Some(claim_name);
        let is_wanted = match &claim.volume {
            Some(named) => named == volume_name,
            None => claim.of.selects(&self.labels),
        };
        // Even a volume that the claim names must be of the claim's class.
        let is_free_match = self.claim.is_none() && is_wanted && self.class == claim.class;
        (is_reserved_for_claim || is_free_match)
            && self.size >= claim.size
            && self.block == claim.block
            && claim.access.iter().all(|mode| self.access.contains(mode))
    }
}

/// The namespace in a name such as `shop/data`.
pub fn namespace_of(name: &str) -> &str {
    name.split_once('/').map_or("", |(namespace, _)| namespace)
}

/// Whether a name is that of a template, from which each pod makes a claim of its own.
pub fn is_template(claim: &str) -> bool {
    claim.ends_with(NUMBERED) || claim.ends_with(EPHEMERAL)
}

impl Catalog {
    /// The storage driver of a claim's volume, or else of its class.
    pub(super) fn driver_of<'a>(&'a self, claim: &'a ClaimSpec) -> Option<&'a Name> {
        if claim.bound {
            return claim.driver.as_ref();
        }
        self.storage_classes.get(claim.class.as_ref()?)?.driver.as_ref()
    }

    /// Whether a pod's claim of this name does not exist yet, and is made from a template.
    pub(in crate::engine) fn is_made_for_pod(&self, claim: &Name) -> bool {
        is_template(claim) || !self.claims.contains_key(claim)
    }

    /// The storage class of a new claim that names none: the newest default, and of equally new
    /// ones the first by name.
    pub fn default_class(&self) -> Option<&Name> {
        let defaults = self.storage_classes.iter().filter(|(_, class)| class.default);
        let (name, _) = defaults.min_by_key(|(_, class)| {
            (class.created.is_some(), Reverse(class.created.map(|created| created.now)))
        })?;
        Some(name)
    }

    /// Gives today's default class to the templates that name no class, and to the claims that have
    /// been waiting for a default.
    pub fn assign_default_class(&mut self) {
        let default = self.default_class().cloned();
        for (name, claim) in &self.claims.clone() {
            let is_waiting = claim.class.is_none() && !claim.bound && claim.volume.is_none();
            if claim.takes_default && (is_template(name) || is_waiting) && claim.class != default {
                let claim = ClaimSpec { class: default.clone(), ..claim.clone() };
                self.claims.insert(name.clone(), claim);
            }
        }
    }
}

impl<'a> WantedClaim<'a> {
    /// Finds the volumes and the class that an unbound claim could use.
    fn new(catalog: &'a Catalog, name: Name, spec: Result<&'a ClaimSpec, ClaimFault>) -> Self {
        let mut driver = spec.ok().and_then(|claim| catalog.driver_of(claim));
        let Some(claim) = spec.ok().filter(|claim| !claim.bound) else {
            let volumes = Vec::new();
            return Self { name, spec, class: None, driver, volumes, may_bind_anywhere: false };
        };
        let mut class = claim.class.as_ref().and_then(|class| catalog.storage_classes.get(class));
        let mut volumes: Vec<_> = catalog
            .volumes
            .iter()
            .filter(|(volume_name, volume)| volume.satisfies(volume_name, &name, claim))
            .collect();
        volumes.stable_sort_by_key(|(_, volume)| (volume.claim.is_none(), volume.size));

        let is_immediate = class.is_none_or(|class| class.immediate);
        let may_bind_anywhere = match volumes.first() {
            // The claim gets the best volume whatever node its pod goes to.
            Some(&(_, best)) if is_immediate || best.claim.is_some() => {
                let is_tied = volumes
                    .get(1)
                    .is_some_and(|(_, next)| next.claim == best.claim && next.size == best.size);
                volumes.truncate(1);
                class = None;
                driver = best.driver.as_ref();
                is_tied
            }
            Some(_) => false,
            None => is_immediate && class.is_some_and(|class| class.over.is_some()),
        };
        let takes_new_volume = claim.volume.is_none() && claim.of.is_empty();
        let class = class.filter(|class| class.provisions && takes_new_volume);
        Self { name, spec, class, driver, volumes, may_bind_anywhere }
    }

    /// The free volume that the claim would take on `node`. It is `None` if the claim is bound
    /// already, or gets a new volume. `taken` has the volumes of the pod's earlier claims.
    fn bind(
        &self,
        node: &Node,
        taken: &[Option<&'a Name>],
    ) -> Result<Option<&'a Name>, ClaimFault> {
        let claim = self.spec?;
        if claim.bound {
            let is_reachable = node.is_selected_by_any(&claim.where_any);
            return if is_reachable { Ok(None) } else { Err(ClaimFault::Elsewhere) };
        }
        let mut reachable =
            self.volumes.iter().filter(|(_, volume)| node.is_selected_by_any(&volume.where_any));
        if let Some(&(name, _)) = reachable.find(|(name, _)| !taken.contains(&Some(name))) {
            return Ok(Some(name));
        }
        let can_provision =
            self.class.is_some_and(|class| node.is_selected_by_any(&class.where_any));
        if can_provision { Ok(None) } else { Err(ClaimFault::NoVolume) }
    }
}

impl<'a> PodClaims<'a> {
    /// For each claim, the free volume that it would take on `node`, if it takes one. The error
    /// names the first claim that cannot be used there.
    pub fn bind(&self, node: &Node) -> Result<Vec<Option<&'a Name>>, (&Name, ClaimFault)> {
        let mut taken = Vec::new();
        for wanted in &self.claims {
            taken.push(wanted.bind(node, &taken).map_err(|fault| (&wanted.name, fault))?);
        }
        Ok(taken)
    }

    /// Whether any claim could be bound in a place that the model cannot predict.
    pub fn may_bind_anywhere(&self) -> bool {
        self.claims.iter().any(|wanted| wanted.may_bind_anywhere)
    }

    /// A selector that every node which the pod can run on matches, because of a bound claim. Other
    /// nodes may match it too.
    pub fn required_node_selector(&self) -> Option<&'a Selector> {
        let mut bound =
            self.claims.iter().filter_map(|wanted| wanted.spec.ok().filter(|claim| claim.bound));
        bound.find_map(|claim| match &claim.where_any[..] {
            [selector] => Some(selector),
            _ => None,
        })
    }
}

/// The name of one pod's claim: `data-#` becomes `data-2` for the pod with ordinal 2.
pub(super) fn claim_name(stated: &Name, ordinal: Option<u64>) -> Name {
    match (stated.strip_suffix(NUMBERED), ordinal) {
        (Some(stem), Some(ordinal)) => format!("{stem}{ordinal}").into(),
        _ => stated.clone(),
    }
}

impl Cluster {
    /// Looks up the claim called `name`, or else the template that it would be made from.
    fn usable_claim(&self, name: &Name, template: &Name) -> Result<&ClaimSpec, ClaimFault> {
        let claims = &self.catalog.claims;
        let claim = claims.get(name).or_else(|| claims.get(template)).ok_or(ClaimFault::Missing)?;
        let is_exclusive = claim.bound && claim.access.iter().any(|mode| &**mode == ONE_POD);
        if is_exclusive
            && self.jobs.values().any(|job| job.running > 0 && job.spec.claims().contains(name))
        {
            return Err(ClaimFault::InUse);
        }
        Ok(claim)
    }

    /// Whether the claim stays unbound until the scheduler has chosen a node for its pod.
    fn waits_for_node(&self, name: &Name, claim: &ClaimSpec) -> bool {
        let catalog = &self.catalog;
        let class = claim.class.as_ref().and_then(|class| catalog.storage_classes.get(class));
        !claim.bound
            && claim.volume.is_none()
            && class.is_some_and(|class| !class.immediate)
            && catalog.volumes.values().all(|volume| volume.claim.as_ref() != Some(name))
    }

    /// The claims of the pod with this ordinal, the smallest first.
    fn pod_claims(&self, id: Option<JobId>, spec: &JobSpec, ordinal: Option<u64>) -> PodClaims<'_> {
        let mut claims = Vec::new();
        let mut denial = None;
        let mut needs = None;
        for stated in spec.claims() {
            let name = claim_name(stated, ordinal);
            let mut claim = self.usable_claim(&name, stated);
            if spec.skips_scheduler() && claim.is_ok_and(|claim| self.waits_for_node(&name, claim))
            {
                claim = Err(ClaimFault::NeedsScheduler);
            }
            if let Ok(claim) = claim
                && self.catalog.is_made_for_pod(&name)
            {
                denial = denial.or_else(|| self.catalog.claim_size_denial(&name, claim));
                needs.get_or_insert_with(ObjectUse::default).add_claim(claim, 1);
            }
            claims.push(WantedClaim::new(&self.catalog, name, claim));
        }
        claims.stable_sort_by_key(|wanted| wanted.spec.map(|claim| claim.size).ok());
        let excess = needs.zip(spec.namespace()).and_then(|(needs, namespace)| {
            self.object_caps(namespace, &needs, id).into_iter().find(QuotaExcess::is_over)
        });
        PodClaims { ordinal, claims, skips_scheduler: spec.skips_scheduler(), denial, excess }
    }

    /// Why the pod's claims keep it off the node, if they do. `supposed` has the pods that are
    /// taken to have come to the node or left it.
    pub(in crate::engine) fn obstacle_to_claims<'a>(
        &'a self,
        pod: &PodClaims<'a>,
        node: &Node,
        supposed: Option<&Attachments<'a>>,
    ) -> Option<Cause> {
        if let Some(denial) = &pod.denial {
            return Some(Cause::Forbidden(denial.clone()));
        }
        if let Some(excess) = &pod.excess {
            return Some(Cause::OverQuota(excess.clone().into()));
        }
        if let Err((claim, fault)) = pod.bind(node) {
            return Some(Cause::Claim { claim: claim.clone(), fault });
        }
        if pod.skips_scheduler { None } else { self.exceeded_volume_limit(pod, node, supposed) }
    }

    /// Whether only one node can attach the claim, and a pod on another node than `node` uses it.
    /// kube-scheduler does not check this, so it gives a caveat and not a refusal.
    pub(in crate::engine) fn is_attached_elsewhere(
        &self,
        wanted: &WantedClaim<'_>,
        node: &Node,
    ) -> bool {
        let is_for_one_node = wanted
            .spec
            .is_ok_and(|claim| matches!(&claim.access[..], [mode] if &**mode == ONE_NODE));
        let users = self
            .jobs
            .iter()
            .filter(|(_, job)| job.spec.claims().contains(&wanted.name) && job.spec.is_replica());
        is_for_one_node
            && users
                .flat_map(|(id, _)| self.tasks_of_job(id))
                .any(|task| self.nodes[self.tasks[&task].node].name != node.name)
    }

    /// The claims of each pod that could start next, in the order in which the pods would start.
    /// Pods whose claims are alike are listed once, so only a StatefulSet can have several.
    pub(in crate::engine) fn next_pod_claims(
        &self,
        id: Option<JobId>,
        spec: &JobSpec,
    ) -> Vec<PodClaims<'_>> {
        if !spec.is_numbered() {
            return vec![self.pod_claims(id, spec, None)];
        }
        let has_claims = |ordinal| {
            let mut templates = spec.claims().iter().filter(|claim| claim.ends_with(NUMBERED));
            templates
                .any(|claim| self.catalog.claims.contains_key(&claim_name(claim, Some(ordinal))))
        };
        let tried = if spec.starts_in_order() { 1 } else { ORDINALS_TRIED };
        let mut pods = Vec::new();
        // The pods that have no claims yet are all alike, so the first stands for the rest.
        let mut has_fresh_pod = false;
        for ordinal in self.missing_ordinals(id, spec).take(tried) {
            let is_fresh = !has_claims(ordinal);
            if is_fresh && has_fresh_pod {
                continue;
            }
            has_fresh_pod |= is_fresh;
            pods.push(self.pod_claims(id, spec, Some(ordinal)));
        }
        pods
    }
}
