//! Describes why Pod Security rejects a pod: each check that it fails, and the field at fault.

use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::security::{Breach, Check, Level};
use crate::engine::model::spec::Keyword;
use crate::language::text::shown;
use crate::report::page::{Page, Tone};

/// The check's name in the Pod Security Standards, and what it asks of the field.
fn name_and_demand(check: Check) -> (&'static str, &'static str) {
    match check {
        Check::HostNetwork => ("host namespaces", "must not set hostNetwork"),
        Check::HostPid => ("host namespaces", "must not set hostPID"),
        Check::HostIpc => ("host namespaces", "must not set hostIPC"),
        Check::HostProcess => ("host process", "must not set windowsOptions.hostProcess"),
        Check::Privileged => ("privileged containers", "must not set privileged"),
        Check::Capabilities => ("capabilities", "may have only default ones in capabilities.add"),
        Check::HostPath => ("host path volumes", "must not be a hostPath"),
        Check::HostPort => ("host ports", "must not set hostPort"),
        Check::ProbeHost => ("host probes", "must not set host in a probe or lifecycle hook"),
        Check::AppArmor => ("AppArmor", "must not have an unconfined appArmorProfile"),
        Check::SeLinux => ("SELinux", "must not set its own user, role or type in seLinuxOptions"),
        Check::ProcMount | Check::AnyProcMount => ("/proc mount type", "must not set procMount"),
        Check::Unconfined => ("seccomp", "must not set seccompProfile.type=Unconfined"),
        Check::SeccompAnnotation => ("seccomp", "must not be annotated as unconfined"),
        Check::Sysctl => ("sysctls", "must not be in securityContext.sysctls"),
        Check::VolumeType => ("volume types", "must be a claim or another allowed type"),
        Check::Escalation => ("privilege escalation", "must set allowPrivilegeEscalation=false"),
        Check::NonRoot => ("running as non-root", "must set runAsNonRoot=true"),
        Check::RootUser => ("running as non-root", "must not set runAsUser=0"),
        Check::Seccomp => ("seccomp", "must set seccompProfile.type"),
        Check::DropAll => ("capabilities", "must set capabilities.drop=[ALL]"),
        Check::AddedCapabilities => {
            ("capabilities", "may have only NET_BIND_SERVICE in capabilities.add")
        }
    }
}

/// For example `host ports (container app must not set hostPort)`.
fn describe(Breach { check, place, .. }: &Breach) -> String {
    let (name, demand) = name_and_demand(*check);
    let subject = match (place, check) {
        (None, _) => "the pod".into(),
        (Some(sysctl), Check::Sysctl) => sysctl.to_string(),
        (Some(volume), Check::HostPath | Check::VolumeType) => format!("volume {volume}"),
        (Some(container), _) => format!("container {container}"),
    };
    format!("{name} ({subject} {demand})")
}

/// Names the level and the first breach. [`further_breaches`] has the others.
pub fn denial(namespace: &str, level: Level, breaches: &[Breach]) -> String {
    let first = breaches.first().map(describe).unwrap_or_default();
    format!("it fails the {} Pod Security level of {} on {first}", level.word(), shown(namespace))
}

/// A line for each breach after the first, if Pod Security is the reason for the denial.
pub fn further_breaches(denial: &AdmissionDenial) -> Page {
    let mut page = Page::default();
    if let AdmissionDenial::Insecure { breaches, .. } = denial {
        for breach in breaches.iter().skip(1) {
            page.add_line(Tone::Plain, format!("Also on {}.", describe(breach)));
        }
    }
    page
}
