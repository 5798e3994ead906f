//! The kinds of Kubernetes object that allot reads, and where the API server lists each.

/// Defines [`Kind`] from one line for each kind: its name, its API group, and its plural.
macro_rules! kinds {
    ($($kind:ident = $group:literal $plural:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind),)* }
            }

            /// The API group, which is empty for the core group.
            fn group(self) -> &'static str {
                match self { $(Self::$kind => $group,)* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$kind => $plural,)* }
            }
        }
    };
}

// A running cluster's objects are listed in this order: one small kind to log in with, and then the
// largest kinds first.
kinds! {
    Namespace = "" "namespaces",
    Pod = "" "pods",
    Node = "" "nodes",
    ReplicaSet = "apps" "replicasets",
    Deployment = "apps" "deployments",
    StatefulSet = "apps" "statefulsets",
    DaemonSet = "apps" "daemonsets",
    Job = "batch" "jobs",
    CronJob = "batch" "cronjobs",
    ReplicationController = "" "replicationcontrollers",
    HorizontalPodAutoscaler = "autoscaling" "horizontalpodautoscalers",
    PersistentVolume = "" "persistentvolumes",
    PersistentVolumeClaim = "" "persistentvolumeclaims",
    StorageClass = "storage.k8s.io" "storageclasses",
    PodDisruptionBudget = "policy" "poddisruptionbudgets",
    PriorityClass = "scheduling.k8s.io" "priorityclasses",
    ResourceQuota = "" "resourcequotas",
    LimitRange = "" "limitranges",
    DeviceClass = "resource.k8s.io" "deviceclasses",
    RuntimeClass = "node.k8s.io" "runtimeclasses",
    CSINode = "storage.k8s.io" "csinodes",
}

impl Kind {
    /// Finds the kind that an object's `apiVersion` and `kind` name.
    pub fn of(api_version: &str, name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name && kind.is_in(api_version))
    }

    /// Finds the kind that a typo such as `deployment` or `Stateful Set` was meant to be.
    pub fn misspelt_as(api_version: &str, name: &str) -> Option<Self> {
        let letters = name.replace(|c: char| !c.is_alphanumeric(), "");
        let is_meant =
            |kind: &Self| kind.name().eq_ignore_ascii_case(&letters) && kind.is_in(api_version);
        Self::ALL.iter().copied().find(is_meant)
    }

    /// Whether a dump that is whole in other ways may have left this kind out.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::DeviceClass | Self::CSINode | Self::RuntimeClass)
    }

    /// Other projects have kinds with the same names, but always in API groups that have a dot.
    fn is_in(self, api_version: &str) -> bool {
        let group = api_version.split_once('/').map_or("", |(group, _version)| group);
        !group.contains('.') || group == self.group()
    }

    /// The path at which the API server lists the objects of this kind in all namespaces.
    pub fn path(self) -> String {
        match self.group() {
            "" => format!("/api/v1/{}", self.plural()),
            group => format!("/apis/{group}/v1/{}", self.plural()),
        }
    }
}
