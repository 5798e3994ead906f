//! Namespaces, limit ranges and priority classes, which decide how the pods of a manifest are
//! admitted.

use crate::engine::model::labels::Labels;
use crate::engine::model::spec::spec;

spec!(NamespaceSpec, NamespaceOptions { labels: Labels = Labels::new() });

spec!(
    /// Each table has Kubernetes' names for resources, and its quantities as text. Only manifests are held to it.
    LimitRangeSpec,
    LimitRangeOptions {
        requests: Labels = Labels::new(),
        limits: Labels = Labels::new(),
        min: Labels = Labels::new(),
        max: Labels = Labels::new(),
        max_ratio: Labels = Labels::new(),
        pod_min: Labels = Labels::new(),
        pod_max: Labels = Labels::new(),
        pod_max_ratio: Labels = Labels::new(),
    }
);

spec!(
    PriorityClassSpec,
    PriorityClassOptions { priority: i64 = 0, preempt: bool = true, default: bool = false }
);
