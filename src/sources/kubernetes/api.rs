//! The fields of Kubernetes objects that allot reads. No other field is kept, so no secret can
//! reach a cluster file.
//!
//! One type, [`Item`], has the fields of every kind, because an object need not state its kind
//! before its fields.
//!
//! Cluster files store checksums of the `Debug` form of a [`Template`]. So renaming or reordering a
//! field of it, or of any type within it, makes the workloads of every stored import seem to have
//! changed. A new field goes after the `;` of its struct, which keeps it out of that form.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Deserializer, Error};
use serde_json::Value;

use crate::engine::Name;
use crate::engine::model::kubernetes::security::Breach;
use crate::file::digest;
use crate::language::text::shown;
use crate::sources::kubernetes::annotations::Annotations;
use crate::sources::kubernetes::containers::Metrics;
use crate::sources::kubernetes::fingerprint::fingerprint;
use crate::sources::kubernetes::memo::Memo;
use crate::sources::kubernetes::quantity::thousandths;

pub type Labels = BTreeMap<String, String>;
pub type Resources = BTreeMap<String, Quantity>;

/// A Kubernetes quantity, in thousandths of its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(pub u128);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        thousandths(&text).map(Self).ok_or_else(|| {
            D::Error::custom(format!("{} is not a Kubernetes quantity", shown(&text)))
        })
    }
}

/// A checksum that is kept in place of a value which may be secret, such as an annotation's. It
/// shows only whether two values are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self(if text.is_empty() { 0 } else { digest(text) })
    }

    pub fn of_value(value: &Value) -> Self {
        value.as_str().map_or_else(|| Self::of(&value.to_string()), Self::of)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IntOrString {
    Count(u32),
    Text(String),
}

impl<'de> Deserialize<'de> for IntOrString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self::Text(text)),
            other => match other.as_u64().map(u32::try_from) {
                Some(Ok(count)) => Ok(Self::Count(count)),
                Some(Err(_)) | None => Err(D::Error::custom("a count or a percentage")),
            },
        }
    }
}

/// A controller's pod template, with values that are computed from fields which are not kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Value")]
pub struct PodTemplate {
    pub pod: Template,
    /// A checksum of the whole `spec`.
    pub fingerprint: u64,
    /// The path of a CPU or memory size that is placed where Kubernetes would ignore it.
    pub misplaced_size: Option<String>,
    /// A followed cluster asks for the revision of every template at each update.
    pub revision: Memo<Name>,
}

impl TryFrom<Value> for PodTemplate {
    type Error = serde_json::Error;

    fn try_from(whole: Value) -> Result<Self, Self::Error> {
        Ok(Self {
            // Going through text avoids compiling a second deserializer for every type here.
            pod: serde_json::from_str(&whole.to_string())?,
            fingerprint: fingerprint(&whole["spec"]),
            misplaced_size: misplaced_size(&whole["spec"]),
            revision: Memo::default(),
        })
    }
}

/// Finds a container's `cpu` or `memory` that is not under `resources.requests` or
/// `resources.limits`, as when `request` is misspelt, and returns its path.
fn misplaced_size(pod_spec: &Value) -> Option<String> {
    fn find_below(value: &Value, prefix: &str) -> Option<String> {
        value.as_object()?.iter().find_map(|(key, field)| {
            let path = format!("{prefix}{key}");
            if path == "resources.requests" || path == "resources.limits" {
                None
            } else if key == "cpu" || key == "memory" {
                Some(path)
            } else {
                find_below(field, &format!("{path}."))
            }
        })
    }
    let lists = ["containers", "initContainers"].iter().filter_map(|key| pod_spec[key].as_array());
    lists.flatten().find_map(|container| find_below(container, ""))
}

/// Reads `null` as the default, because Go writes an empty list or map in that way.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Defines structs whose fields have camelCase names in JSON, and may each be absent or null. The
/// fields after a `;` are left out of the `Debug` form, and so out of the stored checksums.
macro_rules! objects {
    ($($(#[$meta:meta])* $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
        $(; $($(#[$later_meta:meta])* $later:ident: $later_type:ty,)*)?
    })*) => {$(
        #[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
        $(#[$meta])*
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$field_meta])* #[serde(deserialize_with = "or_empty")] pub $field: $type,)*
            $($($(#[$later_meta])* #[serde(deserialize_with = "or_empty")] pub $later: $later_type,)*)?
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .debug_struct(stringify!($name))
                    $(.field(stringify!($field).trim_start_matches("r#"), &self.$field))*
                    .finish()
            }
        }
    )*};
}

objects! {
    /// The fields that can still be read of a list, or of an object that is invalid.
    Header { api_version: String, kind: String, metadata: Identity, }
    Identity { name: String, namespace: String, r#continue: String, ; resource_version: String, }
    /// An object of any kind.
    Item {
        api_version: String,
        kind: String,
        metadata: Metadata,
        spec: Spec,
        status: Status,
        // A PriorityClass
        value: i64,
        global_default: bool,
        preemption_policy: String,
        // A StorageClass
        provisioner: String,
        volume_binding_mode: String,
        allowed_topologies: Vec<Topology>,
        // A RuntimeClass, whose `scheduling` has the same two fields as a pod
        overhead: Overhead,
        scheduling: Option<Box<Spec>>,
    }
    Metadata {
        name: String,
        generate_name: String,
        namespace: String,
        uid: String,
        generation: u64,
        creation_timestamp: String,
        deletion_timestamp: String,
        labels: Labels,
        annotations: Annotations,
        owner_references: Vec<Owner>,
    }
    Owner { api_version: String, kind: String, name: String, controller: bool, }
    Template { metadata: Metadata, spec: Spec, }
    Spec {
        // A Node
        unschedulable: bool,
        taints: Vec<Taint>,
        // A Pod
        node_name: String,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Resources,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        volumes: Vec<Volume>,
        host_network: bool,
        priority: Option<i64>,
        priority_class_name: String,
        preemption_policy: String,
        runtime_class_name: String,
        active_deadline_seconds: Option<u64>,
        resource_claims: Vec<Unread>,
        scheduling_gates: Vec<Unread>,
        scheduler_name: String,
        // A controller
        template: Option<Box<PodTemplate>>,
        replicas: Option<u32>,
        strategy: Strategy,
        update_strategy: Strategy,
        volume_claim_templates: Vec<Template>,
        pod_management_policy: String,
        ordinals: Ordinals,
        parallelism: Option<u32>,
        completions: Option<u32>,
        suspend: bool,
        // A PodDisruptionBudget
        selector: Option<LabelSelector>,
        min_available: Option<IntOrString>,
        max_unavailable: Option<IntOrString>,
        unhealthy_pod_eviction_policy: String,
        // A ResourceQuota and a LimitRange
        hard: Resources,
        scopes: Vec<String>,
        scope_selector: ScopeSelector,
        limits: Vec<Limit>,
        // A volume and a claim
        storage_class_name: Option<String>,
        access_modes: Vec<String>,
        volume_mode: String,
        volume_name: String,
        capacity: Resources,
        claim_ref: Option<Identity>,
        node_affinity: VolumeAffinity,
        ;
        // A Deployment
        paused: bool,
        // A Job and a CronJob
        backoff_limit: Option<u32>,
        backoff_limit_per_index: Option<u32>,
        pod_failure_policy: FailurePolicy,
        job_template: Option<Box<Template>>,
        schedule: String,
        concurrency_policy: String,
        // A HorizontalPodAutoscaler
        scale_target_ref: Option<Box<Owner>>,
        min_replicas: Option<u32>,
        max_replicas: u32,
        metrics: Metrics,
        #[serde(rename = "targetCPUUtilizationPercentage")] target_cpu: Option<u32>,
        // A Pod, for Pod Security
        security_context: Option<Box<SecurityContext>>,
        #[serde(rename = "hostPID")] host_pid: bool,
        #[serde(rename = "hostIPC")] host_ipc: bool,
        host_users: Option<bool>,
        os: Named,
        /// Stands for the fields that only Pod Security reads, once those have been dropped.
        #[serde(skip)] breaches: Vec<Breach>,
        // A CSINode
        drivers: Vec<Driver>,
        // The sources of a volume that a driver attaches
        csi: CsiSource,
        aws_elastic_block_store: Option<Unread>,
        azure_disk: Option<Unread>,
        cinder: Option<Unread>,
        gce_persistent_disk: Option<Unread>,
        portworx_volume: Option<Unread>,
        vsphere_volume: Option<Unread>,
        // A DeviceClass
        extended_resource_name: String,
    }
    Status {
        phase: String,
        allocatable: Resources,
        capacity: Resources,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
        resources: Option<Requirements>,
        allocated_resources: Resources,
        nominated_node_name: String,
        start_time: String,
        update_revision: String,
        succeeded: u32,
        failed: u32,
        desired_number_scheduled: Option<u32>,
        ;
        node_info: NodeInfo,
        used: Resources,
    }
    /// An object of which only its presence matters.
    Unread {}
    Condition { r#type: String, status: String, reason: String, last_heartbeat_time: String, }
    Taint { key: String, value: String, effect: String, }
    Container {
        name: String,
        resources: Requirements,
        restart_policy: String,
        ports: Vec<Port>,
        ;
        security_context: Option<Box<SecurityContext>>,
        liveness_probe: Option<Box<Handler>>,
        readiness_probe: Option<Box<Handler>>,
        startup_probe: Option<Box<Handler>>,
        lifecycle: Lifecycle,
    }
    ContainerStatus { name: String, resources: Option<Requirements>, allocated_resources: Resources, }
    Requirements { requests: Resources, limits: Resources, }
    Port { host_port: u16, container_port: u16, protocol: String, #[serde(rename = "hostIP")] host_ip: String, }
    Volume {
        name: String,
        persistent_volume_claim: Option<ClaimSource>,
        ephemeral: Option<Ephemeral>,
        ;
        empty_dir: Option<Unread>,
        host_path: Option<Unread>,
        /// Any other source that the restricted level of Pod Security forbids.
        #[serde(
            rename = "nfs", alias = "awsElasticBlockStore", alias = "azureDisk", alias = "azureFile",
            alias = "cephfs", alias = "cinder", alias = "fc", alias = "flexVolume", alias = "flocker",
            alias = "gcePersistentDisk", alias = "gitRepo", alias = "glusterfs", alias = "iscsi",
            alias = "photonPersistentDisk", alias = "portworxVolume", alias = "quobyte", alias = "rbd",
            alias = "scaleIO", alias = "storageos", alias = "vsphereVolume"
        )]
        restricted_source: Option<Unread>,
    }
    ClaimSource { claim_name: String, }
    Ephemeral { volume_claim_template: Box<Template>, }
    SpreadConstraint {
        topology_key: String,
        max_skew: u32,
        min_domains: u32,
        when_unsatisfiable: String,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<String>,
        node_affinity_policy: String,
        node_taints_policy: String,
    }
    Affinity { node_affinity: NodeAffinity, pod_affinity: PodAffinity, pod_anti_affinity: PodAffinity, }
    NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")] required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")] preferred: Vec<Unread>,
    }
    PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")] required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")] preferred: Vec<Unread>,
    }
    PodTerm {
        topology_key: String,
        label_selector: Option<LabelSelector>,
        namespaces: Vec<String>,
        namespace_selector: Option<LabelSelector>,
        match_label_keys: Vec<String>,
        mismatch_label_keys: Vec<String>,
    }
    VolumeAffinity { required: Option<NodeSelector>, }
    LabelSelector { match_labels: Labels, match_expressions: Vec<Expression>, }
    NodeSelector { node_selector_terms: Vec<Term>, }
    Term { match_expressions: Vec<Expression>, match_fields: Vec<Expression>, }
    Topology { match_label_expressions: Vec<Expression>, }
    ScopeSelector { match_expressions: Vec<Expression>, }
    Expression { #[serde(alias = "scopeName")] key: String, operator: String, values: Vec<String>, }
    Toleration { key: String, operator: String, value: String, effect: String, toleration_seconds: Option<i64>, }
    Strategy { r#type: String, rolling_update: Rolling, }
    Rolling { max_surge: Option<IntOrString>, max_unavailable: Option<IntOrString>, ; partition: u32, }
    /// The security context of a pod or of a container.
    SecurityContext {
        privileged: bool,
        allow_privilege_escalation: Option<bool>,
        run_as_non_root: Option<bool>,
        run_as_user: Option<i64>,
        proc_mount: String,
        capabilities: Capabilities,
        seccomp_profile: Option<Profile>,
        app_armor_profile: Option<Profile>,
        se_linux_options: SeLinux,
        windows_options: WindowsOptions,
        sysctls: Vec<Named>,
    }
    Capabilities { add: Vec<String>, drop: Vec<String>, }
    Profile { r#type: String, }
    SeLinux { user: String, role: String, r#type: String, }
    WindowsOptions { host_process: bool, }
    Named { name: String, }
    Lifecycle { post_start: Option<Box<Handler>>, pre_stop: Option<Box<Handler>>, }
    /// A probe or a lifecycle hook.
    Handler { http_get: Target, tcp_socket: Target, }
    Target { host: String, }
    NodeInfo { kubelet_version: String, }
    Driver { name: String, allocatable: VolumeCount, }
    VolumeCount { count: Option<u32>, }
    CsiSource { driver: String, }
    Overhead { pod_fixed: Resources, }
    Ordinals { start: u32, }
    FailurePolicy { rules: Vec<FailureRule>, }
    FailureRule { action: String, on_exit_codes: Option<ExitCodes>, on_pod_conditions: Vec<Condition>, }
    ExitCodes { operator: String, values: Vec<i64>, }
    Limit { r#type: String, default: Resources, default_request: Resources, min: Resources, max: Resources, max_limit_request_ratio: Resources, }
}

impl Metadata {
    pub fn namespace(&self) -> &str {
        if self.namespace.is_empty() { "default" } else { &self.namespace }
    }

    /// `namespace/name`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace(), self.name)
    }

    /// The owner that controls the object.
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

impl Spec {
    /// Whether a ResourceQuota applies to only some of its namespace.
    pub fn has_scopes(&self) -> bool {
        !self.scopes.is_empty() || !self.scope_selector.match_expressions.is_empty()
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.init_containers.iter_mut().chain(&mut self.containers)
    }
}

impl Container {
    /// Whether an init container goes on running beside the ordinary containers.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Status {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }
}
