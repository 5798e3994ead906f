//! Claims, the volumes that they can be bound to, and where that lets a pod run.

use crate::engine::model::catalog::Catalog;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::labels::{Labels, Selector};
use crate::engine::model::node::Node;
use crate::engine::model::spec::spec;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{Bytes, Name};

/// In the name of a claim, it stands for the pod's number. The claim that has it is the template of
/// the others.
pub const NUMBERED: &str = "#";

/// Ends the name of a template from which each pod makes a claim that goes when it does.
pub const EPHEMERAL: &str = "?";

const EXCLUSIVE: &str = "ReadWriteOncePod";

/// How many of a StatefulSet's missing pods are looked at for claims of their own.
const ORDINALS_TRIED: usize = 256;

spec!(ClaimSpec, ClaimOptions {
    class: Option<Name> = None,
    size: Bytes = 0,
    access: Vec<Name> = Vec::new(),
    block: bool = false,
    of: Selector = Selector::default(),
    volume: Option<Name> = None,
    bound: bool = false,
    where_any: Vec<Selector> = Vec::new(),
});

spec!(
    /// One that is free. Once it is bound, its claim stands for it.
    VolumeSpec,
    VolumeOptions {
        class: Option<Name> = None,
        size: Bytes = 0,
        access: Vec<Name> = Vec::new(),
        block: bool = false,
        labels: Labels = Labels::new(),
        claim: Option<Name> = None,
        where_any: Vec<Selector> = Vec::new(),
    }
);

spec!(StorageClassSpec, StorageClassOptions {
    provisions: bool = false,
    immediate: bool = false,
    where_any: Vec<Selector> = Vec::new(),
    over: Option<Name> = None,
    default: bool = false,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClaimFault {
    Missing,
    Elsewhere,
    NoVolume,
    InUse,
}

/// One claim of one pod, with the free volumes that would do for it, the smallest first.
pub struct WantedClaim<'a> {
    pub name: Name,
    pub(in crate::engine) spec: Result<&'a ClaimSpec, ClaimFault>,
    pub(in crate::engine) class: Option<&'a StorageClassSpec>,
    volumes: Vec<(&'a Name, &'a VolumeSpec)>,
    /// It is bound without regard to its pod, and could end up in several places.
    may_bind_anywhere: bool,
}

/// A pod that could start next, and its claims.
pub struct PodClaims<'a> {
    pub(in crate::engine) ordinal: Option<u64>,
    pub(in crate::engine) claims: Vec<WantedClaim<'a>>,
}

impl VolumeSpec {
    fn would_do(&self, own: &Name, name: &Name, claim: &ClaimSpec) -> bool {
        let is_promised = self.claim.as_ref() == Some(name) || claim.volume.as_ref() == Some(own);
        let is_open = self.claim.is_none()
            && claim.volume.is_none()
            && self.class == claim.class
            && claim.of.selects(&self.labels);
        (is_promised || is_open)
            && self.size >= claim.size
            && self.block == claim.block
            && claim.access.iter().all(|mode| self.access.contains(mode))
    }
}

impl<'a> WantedClaim<'a> {
    fn new(catalog: &'a Catalog, name: Name, spec: Result<&'a ClaimSpec, ClaimFault>) -> Self {
        let mut wanted =
            Self { name, spec, class: None, volumes: Vec::new(), may_bind_anywhere: false };
        let Some(claim) = spec.ok().filter(|claim| !claim.bound) else { return wanted };
        wanted.class = claim.class.as_ref().and_then(|class| catalog.storage_classes.get(class));
        let volumes = &mut wanted.volumes;
        volumes.extend(
            catalog
                .volumes
                .iter()
                .filter(|(own, volume)| volume.would_do(own, &wanted.name, claim)),
        );
        volumes.sort_by_key(|(_, volume)| (volume.claim.is_none(), volume.size));
        let is_immediate = wanted.class.is_none_or(|class| class.immediate);
        match volumes.first() {
            Some(&(_, best)) if is_immediate || best.claim.is_some() => {
                wanted.may_bind_anywhere = volumes
                    .get(1)
                    .is_some_and(|(_, next)| (&next.claim, next.size) == (&best.claim, best.size));
                volumes.truncate(1);
                wanted.class = None;
            }
            None if is_immediate => {
                wanted.may_bind_anywhere = wanted.class.is_some_and(|class| class.over.is_some())
            }
            Some(_) | None => {}
        }
        wanted.class = wanted
            .class
            .filter(|class| class.provisions && claim.volume.is_none() && claim.of.is_empty());
        wanted
    }

    /// The free volume that it would take on this node, if it takes one.
    fn bind(
        &self,
        node: &Node,
        taken: &[Option<&'a Name>],
    ) -> Result<Option<&'a Name>, ClaimFault> {
        let claim = self.spec?;
        if claim.bound {
            return node
                .is_selected_by_any(&claim.where_any)
                .then_some(None)
                .ok_or(ClaimFault::Elsewhere);
        }
        let mut near =
            self.volumes.iter().filter(|(_, volume)| node.is_selected_by_any(&volume.where_any));
        match near.find(|(name, _)| !taken.contains(&Some(name))) {
            Some(&(name, _)) => Ok(Some(name)),
            None if self.class.is_some_and(|class| node.is_selected_by_any(&class.where_any)) => {
                Ok(None)
            }
            None => Err(ClaimFault::NoVolume),
        }
    }
}

impl<'a> PodClaims<'a> {
    /// For each claim, the free volume that it takes; or the first that cannot be had there.
    pub fn bind(&self, node: &Node) -> Result<Vec<Option<&'a Name>>, (&Name, ClaimFault)> {
        let mut taken = Vec::new();
        for wanted in &self.claims {
            taken.push(wanted.bind(node, &taken).map_err(|fault| (&wanted.name, fault))?);
        }
        Ok(taken)
    }

    pub fn may_bind_anywhere(&self) -> bool {
        self.claims.iter().any(|wanted| wanted.may_bind_anywhere)
    }

    /// Selects the only nodes that it can run on, and perhaps more.
    pub fn tie(&self) -> Option<&'a Selector> {
        let mut bound =
            self.claims.iter().filter_map(|wanted| wanted.spec.ok().filter(|claim| claim.bound));
        bound.find_map(|claim| claim.where_any.first().filter(|_| claim.where_any.len() == 1))
    }
}

fn numbered(claim: &Name, ordinal: Option<u64>) -> Name {
    ordinal
        .and_then(|ordinal| Some(format!("{}{ordinal}", claim.strip_suffix(NUMBERED)?).into()))
        .unwrap_or_else(|| claim.clone())
}

impl Cluster {
    fn pod_claims(&self, spec: &JobSpec, ordinal: Option<u64>) -> PodClaims<'_> {
        let wanted = |stated: &Name| {
            let (name, claims) = (numbered(stated, ordinal), &self.catalog.claims);
            let is_in_use = || {
                self.jobs.values().any(|job| job.running > 0 && job.spec.claims().contains(&name))
            };
            let claim = match claims.get(&name).or_else(|| claims.get(stated)) {
                None => Err(ClaimFault::Missing),
                Some(claim)
                    if claim.bound
                        && claim.access.iter().any(|mode| &**mode == EXCLUSIVE)
                        && is_in_use() =>
                {
                    Err(ClaimFault::InUse)
                }
                Some(claim) => Ok(claim),
            };
            WantedClaim::new(&self.catalog, name, claim)
        };
        let mut claims: Vec<_> = spec.claims().iter().map(wanted).collect();
        claims.sort_by_key(|wanted| wanted.spec.map(|claim| claim.size).ok());
        PodClaims { ordinal, claims }
    }

    /// Whether a claim that only one node can attach is in use on another than this. kube-scheduler
    /// does not look.
    pub(in crate::engine) fn is_attached_elsewhere(
        &self,
        wanted: &WantedClaim<'_>,
        node: &Node,
    ) -> bool {
        let is_single = wanted
            .spec
            .is_ok_and(|claim| matches!(&claim.access[..], [mode] if &**mode == "ReadWriteOnce"));
        let users = self
            .jobs
            .iter()
            .filter(|(_, job)| job.spec.claims().contains(&wanted.name) && job.spec.is_replica());
        is_single
            && users
                .flat_map(|(id, _)| self.tasks_of_job(id))
                .any(|task| self.nodes[self.tasks[&task].node].name != node.name)
    }

    /// The pods that could start next and differ in their claims, in the order in which they would.
    pub(in crate::engine) fn next_pod_claims(
        &self,
        id: Option<JobId>,
        spec: &JobSpec,
    ) -> Vec<PodClaims<'_>> {
        if !spec.is_numbered() {
            return vec![self.pod_claims(spec, None)];
        }
        let has_claims = |ordinal| {
            let mut templates = spec.claims().iter().filter(|claim| claim.ends_with(NUMBERED));
            templates.any(|claim| self.catalog.claims.contains_key(&numbered(claim, Some(ordinal))))
        };
        let (missing, mut has_fresh) = (self.missing_ordinals(id, spec), false);
        let missing = missing.take(if spec.starts_in_order() { 1 } else { ORDINALS_TRIED });
        let distinct = missing
            .filter(|&ordinal| has_claims(ordinal) || !std::mem::replace(&mut has_fresh, true));
        distinct.map(|ordinal| self.pod_claims(spec, Some(ordinal))).collect()
    }
}
