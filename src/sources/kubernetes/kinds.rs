//! The kinds of object that are read.

macro_rules! kinds {
    ($($kind:ident = $group:literal $plural:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// Its name, its API group, and its word in a path.
            fn parts(self) -> (&'static str, &'static str, &'static str) {
                match self { $(Self::$kind => (stringify!($kind), $group, $plural),)* }
            }
        }
    };
}

// A live cluster is asked in this order: one small kind to log in with, and then the largest first.
kinds! {
    Namespace = "" "namespaces",
    Pod = "" "pods",
    Node = "" "nodes",
    ReplicaSet = "apps" "replicasets",
    Deployment = "apps" "deployments",
    StatefulSet = "apps" "statefulsets",
    DaemonSet = "apps" "daemonsets",
    Job = "batch" "jobs",
    PersistentVolume = "" "persistentvolumes",
    PersistentVolumeClaim = "" "persistentvolumeclaims",
    StorageClass = "storage.k8s.io" "storageclasses",
    PodDisruptionBudget = "policy" "poddisruptionbudgets",
    PriorityClass = "scheduling.k8s.io" "priorityclasses",
    ResourceQuota = "" "resourcequotas",
    LimitRange = "" "limitranges",
}

impl Kind {
    /// Other projects use these names too, in API groups of their own.
    pub fn of(api_version: &str, name: &str) -> Option<Self> {
        let group = api_version.split_once('/').map(|(group, _)| group);
        Self::ALL.iter().copied().find(|kind| {
            kind.name() == name
                && group.is_none_or(|group| !group.contains('.') || group == kind.parts().1)
        })
    }

    pub fn name(self) -> &'static str {
        self.parts().0
    }

    pub fn plural(self) -> &'static str {
        self.parts().2
    }

    /// Where the API server lists those of all namespaces.
    pub fn path(self) -> String {
        match self.parts() {
            (_, "", plural) => format!("/api/v1/{plural}"),
            (_, group, plural) => format!("/apis/{group}/v1/{plural}"),
        }
    }
}
