//! Finds the checks of the Pod Security Standards that a pod fails, at any level and version.

use crate::engine::model::kubernetes::security::{Breach, Check};
use crate::sources::kubernetes::api::{
    Container, Digest, Handler, Metadata, Profile, SecurityContext, Spec, Template,
};
use crate::sources::kubernetes::selectors;

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
const POD_SECCOMP_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/";

/// The capabilities that the baseline lets a container add.
const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// The sysctls that the baseline allows, each from a minor version of Kubernetes.
const SAFE_SYSCTLS: [(&str, u64); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

/// The same for SELinux types.
const SAFE_SELINUX_TYPES: [(&str, u64); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

/// The minor version from which a Windows pod need not set the fields that only Linux has.
const WINDOWS_RELAXED: u64 = 25;
/// The minor version from which a pod in its own user namespace may be root there.
const USER_NAMESPACES_RELAXED: u64 = 35;
/// The minor version from which seccomp's annotations are no longer checked.
const SECCOMP_FIELDS: u64 = 19;

fn allowed_from(table: &[(&str, u64)], value: &str) -> Option<u64> {
    table.iter().find(|(safe, _)| *safe == value).map(|&(_, version)| version)
}

fn is_unconfined(profile: Option<&Profile>) -> bool {
    profile.is_some_and(|profile| !["RuntimeDefault", "Localhost"].contains(&&*profile.r#type))
}

/// Whether one of a container's probes or lifecycle hooks is aimed at another host.
fn probes_other_host(container: &Container) -> bool {
    let lifecycle = &container.lifecycle;
    let handlers = [
        &container.liveness_probe,
        &container.readiness_probe,
        &container.startup_probe,
        &lifecycle.post_start,
        &lifecycle.pre_stop,
    ];
    let has_host = |handler: &Handler| {
        !(handler.http_get.host.is_empty() && handler.tcp_socket.host.is_empty())
    };
    handlers.into_iter().flatten().any(|handler| has_host(handler))
}

/// Collects the breaches of one pod.
struct Inspection<'a> {
    spec: &'a Spec,
    /// The security context of the pod itself.
    pod: &'a SecurityContext,
    found: Vec<Breach>,
}

impl Inspection<'_> {
    /// Records a breach, unless an earlier place has the same one. `place` is empty for the pod.
    fn add(&mut self, check: Check, place: &str, allowed_from: Option<u64>) {
        let is_same = |other: &Breach| other.check == check && other.allowed_from == allowed_from;
        if allowed_from != Some(0) && !self.found.iter().any(is_same) {
            // Nearly every pod has several breaches in one container, so they share its name.
            let mut earlier = self.found.iter().filter_map(|other| other.place.as_ref());
            let shared = earlier.find(|name| ***name == *place).cloned();
            let place = shared.or_else(|| selectors::key(place).ok());
            self.found.push(Breach { check, allowed_from, place });
        }
    }

    /// Records each check that has failed.
    fn add_failed(&mut self, place: &str, allowed_from: Option<u64>, checks: &[(Check, bool)]) {
        for &(check, has_failed) in checks {
            if has_failed {
                self.add(check, place, allowed_from);
            }
        }
    }

    fn relaxed_for_user_namespace(&self) -> Option<u64> {
        (self.spec.host_users == Some(false)).then_some(USER_NAMESPACES_RELAXED)
    }

    /// Checks the fields that both a pod and a container have.
    fn check_context(&mut self, place: &str, context: &SecurityContext) {
        let selinux = &context.se_linux_options;
        let always = [
            (Check::HostProcess, context.windows_options.host_process),
            (Check::AppArmor, is_unconfined(context.app_armor_profile.as_ref())),
            (Check::Unconfined, is_unconfined(context.seccomp_profile.as_ref())),
            (Check::SeLinux, !selinux.user.is_empty() || !selinux.role.is_empty()),
        ];
        self.add_failed(place, None, &always);
        self.add(Check::SeLinux, place, allowed_from(&SAFE_SELINUX_TYPES, &selinux.r#type));
        let as_root = [
            (Check::NonRoot, context.run_as_non_root == Some(false)),
            (Check::RootUser, context.run_as_user == Some(0)),
        ];
        self.add_failed(place, self.relaxed_for_user_namespace(), &as_root);
    }

    fn check_container(&mut self, container: &Container) {
        let unstated = SecurityContext::default();
        let context = container.security_context.as_deref().unwrap_or(&unstated);
        let name = &container.name;
        self.check_context(name, context);

        let added = &context.capabilities.add;
        let is_default = |capability: &String| DEFAULT_CAPABILITIES.contains(&capability.as_str());
        let unmasks_proc = !["", "Default"].contains(&&*context.proc_mount);
        let always = [
            (Check::Privileged, context.privileged),
            (Check::Capabilities, !added.iter().all(is_default)),
            (Check::HostPort, container.ports.iter().any(|port| port.host_port != 0)),
            (Check::ProbeHost, probes_other_host(container)),
            (Check::AnyProcMount, unmasks_proc && self.spec.host_users == Some(false)),
        ];
        self.add_failed(name, None, &always);

        let in_host_users = [
            (Check::ProcMount, unmasks_proc),
            (Check::NonRoot, context.run_as_non_root.or(self.pod.run_as_non_root).is_none()),
        ];
        self.add_failed(name, self.relaxed_for_user_namespace(), &in_host_users);

        let has_seccomp = context.seccomp_profile.is_some() || self.pod.seccomp_profile.is_some();
        let on_linux = [
            (Check::Escalation, context.allow_privilege_escalation != Some(false)),
            (Check::Seccomp, !has_seccomp),
            (Check::DropAll, !context.capabilities.drop.iter().any(|dropped| dropped == "ALL")),
            (Check::AddedCapabilities, added.iter().any(|added| added != "NET_BIND_SERVICE")),
        ];
        let is_windows = self.spec.os.name == "windows";
        self.add_failed(name, is_windows.then_some(WINDOWS_RELAXED), &on_linux);
    }

    /// The API server takes only a few values in these annotations, and of those only `unconfined`
    /// fails a check.
    fn check_annotations(&mut self, metadata: &Metadata) {
        let unconfined = Digest::of("unconfined");
        for (key, _) in metadata.annotations.iter().filter(|(_, value)| **value == unconfined) {
            if let Some(container) = key.strip_prefix(APP_ARMOR_ANNOTATION) {
                self.add(Check::AppArmor, container, None);
            } else if let Some(container) = key.strip_prefix(CONTAINER_SECCOMP_ANNOTATION) {
                self.add(Check::SeccompAnnotation, container, Some(SECCOMP_FIELDS));
            } else if key == POD_SECCOMP_ANNOTATION {
                self.add(Check::SeccompAnnotation, "", Some(SECCOMP_FIELDS));
            }
        }
    }

    fn check_pod(&mut self) {
        let Self { spec, pod, .. } = *self;
        let host_namespaces = [
            (Check::HostNetwork, spec.host_network),
            (Check::HostPid, spec.host_pid),
            (Check::HostIpc, spec.host_ipc),
        ];
        self.add_failed("", None, &host_namespaces);
        self.check_context("", pod);
        for sysctl in &pod.sysctls {
            self.add(Check::Sysctl, &sysctl.name, allowed_from(&SAFE_SYSCTLS, &sysctl.name));
        }
        for volume in &spec.volumes {
            let sources = [
                (Check::HostPath, volume.host_path.is_some()),
                (Check::VolumeType, volume.restricted_source.is_some()),
            ];
            self.add_failed(&volume.name, None, &sources);
        }
        for container in spec.all_containers() {
            self.check_container(container);
        }
    }
}

/// Replaces the fields that only Pod Security reads with the list of the pod's breaches.
pub fn reduce_to_breaches(Template { metadata, spec }: &mut Template) {
    let pod = spec.security_context.take().unwrap_or_default();
    let mut inspection = Inspection { spec, pod: &pod, found: Vec::new() };
    inspection.check_pod();
    inspection.check_annotations(metadata);
    let mut breaches = inspection.found;
    breaches.sort_unstable();
    spec.breaches = breaches;
    for container in spec.all_containers_mut() {
        container.security_context = None;
        container.liveness_probe = None;
        container.readiness_probe = None;
        container.startup_probe = None;
        container.lifecycle = Default::default();
    }
}
