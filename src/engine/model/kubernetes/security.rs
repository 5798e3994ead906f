//! Pod Security: the standards that a namespace's labels enforce, and the ways in which a pod can
//! breach them.
//!
//! A workload keeps its breaches whatever its namespace enforces, so that a manifest which changes
//! the labels holds for the workloads that are already there.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::labels::Labels;
use crate::engine::model::spec::keywords;
use crate::engine::{Cluster, Name};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const ENFORCE_VERSION: &str = "pod-security.kubernetes.io/enforce-version";

keywords!(
    /// A Pod Security standard. Each forbids all that those before it do.
    Level {
        Baseline = "baseline",
        Restricted = "restricted",
    }
);

keywords!(
    /// One test of a pod's fields.
    Check {
        HostNetwork = "host_network",
        HostPid = "host_pid",
        HostIpc = "host_ipc",
        HostProcess = "host_process",
        Privileged = "privileged",
        Capabilities = "capabilities",
        HostPath = "host_path",
        HostPort = "host_port",
        ProbeHost = "probe_host",
        AppArmor = "app_armor",
        SeLinux = "se_linux",
        ProcMount = "proc_mount",
        Unconfined = "unconfined",
        Sysctl = "sysctl",
        VolumeType = "volume_type",
        Escalation = "escalation",
        NonRoot = "non_root",
        RootUser = "root_user",
        Seccomp = "seccomp",
        DropAll = "drop_all",
        AddedCapabilities = "added_capabilities",
        AnyProcMount = "any_proc_mount",
        SeccompAnnotation = "seccomp_annotation",
    }
);

impl Check {
    /// The lowest level that has this check, and the minor version of Kubernetes that added it.
    fn introduced(self) -> (Level, u64) {
        match self {
            Self::HostNetwork
            | Self::HostPid
            | Self::HostIpc
            | Self::HostProcess
            | Self::Privileged
            | Self::Capabilities
            | Self::HostPath
            | Self::HostPort
            | Self::AppArmor
            | Self::SeLinux
            | Self::ProcMount
            | Self::SeccompAnnotation
            | Self::Sysctl => (Level::Baseline, 0),
            Self::Unconfined => (Level::Baseline, 19),
            Self::ProbeHost => (Level::Baseline, 34),
            Self::VolumeType | Self::NonRoot => (Level::Restricted, 0),
            Self::Escalation => (Level::Restricted, 8),
            Self::Seccomp => (Level::Restricted, 19),
            Self::DropAll | Self::AddedCapabilities => (Level::Restricted, 22),
            Self::RootUser => (Level::Restricted, 23),
            Self::AnyProcMount => (Level::Restricted, 35),
        }
    }
}

/// A check that a pod fails.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Breach {
    pub check: Check,
    /// The minor version of Kubernetes from which the check lets this pod through, if one does.
    pub allowed_from: Option<u64>,
    /// The first container, volume or sysctl that fails. `None` for a field of the pod itself.
    pub place: Option<Name>,
}

impl Breach {
    /// Whether even the baseline level forbids this, in the newest Kubernetes.
    pub fn is_below_baseline(&self) -> bool {
        self.is_forbidden(Level::Baseline, u64::MAX)
    }

    fn is_forbidden(&self, level: Level, version: u64) -> bool {
        let (lowest_level, since) = self.check.introduced();
        level >= lowest_level
            && version >= since
            && self.allowed_from.is_none_or(|allowed| version < allowed)
    }
}

/// The minor version in a text such as `v1.34` or `v1.33.4-eks-1`.
pub fn minor_version(text: &str) -> Option<u64> {
    text.strip_prefix("v1.")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The level that a namespace with these labels enforces. Kubernetes takes a level that it does
/// not know as the strictest.
fn enforced_level(labels: &Labels) -> Option<Level> {
    match &**labels.get(ENFORCE)? {
        "privileged" => None,
        "baseline" => Some(Level::Baseline),
        _ => Some(Level::Restricted),
    }
}

impl Cluster {
    /// Why Pod Security would reject a new pod of this workload, if it would.
    pub(in crate::engine) fn security_denial(&self, spec: &JobSpec) -> Option<AdmissionDenial> {
        let breaches = &spec.workload()?.breaches;
        // The kubelet runs a static pod whatever the API server says of it.
        if breaches.is_empty() || spec.controller() == Some(Controller::Static) {
            return None;
        }
        let namespace = spec.namespace()?;
        let labels = &self.catalog.namespaces.get(namespace)?.labels;
        let level = enforced_level(labels)?;
        let pinned = labels.get(ENFORCE_VERSION).and_then(|text| minor_version(text));
        let running = self.catalog.api_server().and_then(|server| server.version);
        let version = pinned.into_iter().chain(running).min().unwrap_or(u64::MAX);
        let breaches: Vec<_> =
            breaches.iter().filter(|breach| breach.is_forbidden(level, version)).cloned().collect();
        if breaches.is_empty() {
            return None;
        }
        Some(AdmissionDenial::Insecure { namespace: namespace.clone(), level, breaches })
    }
}
