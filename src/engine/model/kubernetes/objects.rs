//! Namespaces, limit ranges and priority classes, which decide how the pods of a manifest are
//! admitted.

use crate::engine::Name;
use crate::engine::model::labels::Labels;
use crate::engine::model::spec::spec;
use crate::engine::model::taints::Toleration;
use crate::engine::model::units::Bytes;
use crate::engine::model::work::Resources;

spec!(
    /// A namespace. Its pods have each of its labels as `@namespace/KEY`.
    NamespaceSpec,
    NamespaceOptions {
        labels: Labels = Labels::new(),
    }
);

spec!(
    /// A LimitRange, which new claims and the pods of a manifest are held to. Each table maps
    /// Kubernetes' name for a resource to a quantity, as text.
    LimitRangeSpec,
    LimitRangeOptions {
        /// The default requests of a container.
        requests: Labels = Labels::new(),
        /// The default limits of a container.
        limits: Labels = Labels::new(),
        /// The least that each container may ask for.
        min: Labels = Labels::new(),
        /// The most that each container may ask for.
        max: Labels = Labels::new(),
        /// The highest ratio of a container's limit to its request.
        max_ratio: Labels = Labels::new(),
        /// The least that a whole pod may ask for.
        pod_min: Labels = Labels::new(),
        /// The most that a whole pod may ask for.
        pod_max: Labels = Labels::new(),
        /// The highest ratio of a pod's limit to its request.
        pod_max_ratio: Labels = Labels::new(),
        /// The least storage that a claim may ask for.
        claim_min: Option<Bytes> = None,
        /// The most storage that a claim may ask for.
        claim_max: Option<Bytes> = None,
    }
);

spec!(
    /// A PriorityClass, which gives its pods their priority.
    PriorityClassSpec,
    PriorityClassOptions {
        priority: i64 = 0,
        /// Whether the pods may preempt pods of lower priority.
        preempt: bool = true,
        /// Whether the class applies to the pods that name none.
        default: bool = false,
    }
);

/// The name of the one [`ApiServerSpec`] in a catalog.
pub const API_SERVER: &str = "kubernetes";

spec!(
    /// What an import found out about the control plane.
    ApiServerSpec,
    ApiServerOptions {
        /// The minor version of Kubernetes, such as 34, by the newest kubelet.
        version: Option<u64> = None,
        /// Whether the nodes' limits on attached volumes were read.
        volume_limits: bool = false,
        /// Whether the runtime classes were read.
        runtime_classes: bool = false,
        /// Whether the HorizontalPodAutoscalers were read.
        autoscalers: bool = false,
    }
);

spec!(
    /// The objects of one namespace that quotas count and that the model has no entries for, such
    /// as Services and finished Jobs.
    OtherObjectsSpec,
    OtherObjectsOptions {
        /// By the names under which quotas cap them, such as `count/services`.
        used: Resources = Resources::new(),
    }
);

spec!(
    /// A RuntimeClass, which adds to each pod that names it.
    RuntimeClassSpec,
    RuntimeClassOptions {
        /// Maps Kubernetes' name for a resource to a quantity, as text.
        overhead: Labels = Labels::new(),
        /// The labels that a pod's node must have.
        node_labels: Labels = Labels::new(),
        tolerates: Vec<Toleration> = Vec::new(),
    }
);

spec!(
    /// A DeviceClass of Dynamic Resource Allocation.
    DeviceClassSpec,
    DeviceClassOptions {
        /// The extended resource that its devices serve on the nodes that do not advertise it.
        resource: Option<Name> = None,
    }
);
