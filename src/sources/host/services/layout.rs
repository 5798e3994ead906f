//! Tells from a cgroup's path what it stands for, by the ways in which systemd, container runtimes,
//! the kubelet, LXC, libvirt and Slurm name their cgroups.

use std::path::Path;

use crate::sources::host::services::ServiceKind;
use crate::sources::host::services::labels::Labels;

/// The types of systemd unit that have a cgroup.
const UNIT_TYPES: [&str; 6] = ["service", "scope", "slice", "socket", "mount", "swap"];
/// A container's id has this many hexadecimal digits.
const ID_DIGITS: usize = 64;
/// Docker and Podman show this many of them.
const SHORT_ID_DIGITS: usize = 12;

pub struct Identity {
    pub kind: ServiceKind,
    pub name: String,
}

pub enum Role {
    /// The cgroup only holds others, as a systemd slice does.
    Parent,
    /// The cgroup and all those below it are one service.
    Service(Identity),
    /// The cgroup is a service if it has processes, and may hold other services.
    Either(Identity),
}

fn identity(kind: ServiceKind, name: impl Into<String>) -> Identity {
    Identity { kind, name: name.into() }
}

/// The last part of a cgroup's path, and the parts before it.
struct Folder<'a> {
    /// The unescaped name, without the type of a systemd unit.
    stem: String,
    /// The type of systemd unit, such as `service`. It is empty for any other cgroup.
    unit_type: &'a str,
    ancestors: &'a [&'a str],
}

pub fn role(path: &Path, labels: &Labels<'_>) -> Role {
    let path = path.to_string_lossy();
    let parts: Vec<_> = path.split('/').collect();
    let Some((&last, ancestors)) = parts.split_last() else { return Role::Parent };
    let folder = match last.rsplit_once('.') {
        Some((stem, unit_type)) if UNIT_TYPES.contains(&unit_type) => {
            Folder { stem: unescape(stem), unit_type, ancestors }
        }
        _ => Folder { stem: last.into(), unit_type: "", ancestors },
    };
    if let Some(pod) = folder.pod(labels) {
        return Role::Service(pod);
    }
    if folder.unit_type == "slice" || last.ends_with("slurmstepd.scope") {
        return Role::Parent;
    }
    let known = folder
        .container(labels)
        .or_else(|| folder.lxc_container())
        .or_else(|| folder.machine())
        .or_else(|| folder.slurm_job());
    match known {
        Some(known) => Role::Service(known),
        None if folder.unit_type.is_empty() => Role::Either(identity(ServiceKind::Cgroup, &*path)),
        // A user's own systemd has that user's services below it.
        None if folder.stem.starts_with("user@") => Role::Either(folder.unit(labels)),
        None => Role::Service(folder.unit(labels)),
    }
}

/// Undoes systemd's escapes. It writes a byte as `\xNN`, and puts `_` before a name that could be
/// one of the kernel's files.
fn unescape(name: &str) -> String {
    let mut parts = name.strip_prefix('_').unwrap_or(name).split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let escaped = part.split_at_checked(2).and_then(|(digits, rest)| {
            let byte = u8::from_str_radix(digits, 16).ok()?;
            Some((byte, rest))
        });
        match escaped {
            Some((byte, rest)) => {
                bytes.push(byte);
                bytes.extend(rest.bytes());
            }
            None => bytes.extend("\\x".bytes().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A libvirt guest, from `DRIVER-ID-NAME`. The id is left out, since it changes at every start.
fn libvirt_guest(text: &str) -> Option<Identity> {
    let (driver, rest) = text.split_once('-')?;
    let name = match rest.split_once('-') {
        Some((id, name)) if is_number(id) => name,
        _ => rest,
    };
    match driver {
        "qemu" => Some(identity(ServiceKind::Vm, format!("vm/{name}"))),
        "lxc" => Some(identity(ServiceKind::Container, format!("lxc/{name}"))),
        _ => None,
    }
}

impl Folder<'_> {
    fn parent(&self) -> &str {
        self.ancestors.last().copied().unwrap_or_default()
    }

    /// `kubepods-burstable-podUID.slice`, with `_` for `-` in the UID, or `kubepods/.../podUID`.
    fn pod(&self, labels: &Labels<'_>) -> Option<Identity> {
        let uid = if self.unit_type == "slice" && self.stem.contains("kubepods") {
            self.stem.rsplit_once("-pod")?.1.replace('_', "-")
        } else if self.ancestors.contains(&"kubepods") {
            self.stem.strip_prefix("pod")?.to_owned()
        } else {
            return None;
        };
        Some(identity(ServiceKind::Pod, format!("pod/{}", labels.pod(&uid).unwrap_or(uid))))
    }

    /// `RUNTIME-ID`, or `ID` alone.
    fn container(&self, labels: &Labels<'_>) -> Option<Identity> {
        let (runtime, id) =
            self.stem.rsplit_once('-').unwrap_or((self.parent(), self.stem.as_str()));
        let is_id = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_id || self.unit_type == "service" {
            return None;
        }
        let (prefix, name) = match runtime {
            "docker" => ("docker", labels.docker_container(id)),
            "libpod" | "libpod-conmon" => ("podman", labels.podman_container(id)),
            _ => ("container", labels.docker_container(id)),
        };
        let name = format!("{prefix}/{}", name.as_deref().unwrap_or(&id[..SHORT_ID_DIGITS]));
        Some(if runtime.ends_with("-conmon") {
            identity(ServiceKind::Service, name + "/conmon")
        } else {
            identity(ServiceKind::Container, name)
        })
    }

    /// `lxc.payload.NAME`, or in older releases `lxc.payload/NAME` or `lxc/NAME`.
    fn lxc_container(&self) -> Option<Identity> {
        if !self.unit_type.is_empty() {
            return None;
        }
        let name_under = |prefix: &str| {
            if self.parent() == prefix {
                Some(self.stem.as_str())
            } else {
                self.stem.strip_prefix(prefix)?.strip_prefix('.')
            }
        };
        if let Some(name) = name_under("lxc.monitor") {
            return Some(identity(ServiceKind::Service, format!("lxc/{name}/monitor")));
        }
        let name =
            if self.parent() == "lxc" { self.stem.as_str() } else { name_under("lxc.payload")? };
        Some(identity(ServiceKind::Container, format!("lxc/{name}")))
    }

    /// A guest of libvirt, systemd-machined or Proxmox.
    fn machine(&self) -> Option<Identity> {
        let registered = |name: &str| identity(ServiceKind::Container, format!("machine/{name}"));
        match self.unit_type {
            "scope" if self.parent() == "qemu.slice" => {
                Some(identity(ServiceKind::Vm, format!("vm/{}", self.stem)))
            }
            "scope" => {
                let name = self.stem.strip_prefix("machine-")?;
                Some(libvirt_guest(name).unwrap_or_else(|| registered(name)))
            }
            "service" => self.stem.strip_prefix("systemd-nspawn@").map(registered),
            _ => libvirt_guest(self.stem.rsplit_once(".libvirt-")?.0),
        }
    }

    /// `slurmstepd.scope/job_ID` in v2, and `slurm/uid_UID/job_ID` in v1.
    fn slurm_job(&self) -> Option<Identity> {
        let id = if self.parent().ends_with("slurmstepd.scope") {
            if self.stem == "system" {
                return Some(identity(ServiceKind::Service, "slurmstepd"));
            }
            self.stem.trim_start_matches("job_")
        } else if self.parent().starts_with("uid_") {
            self.stem.strip_prefix("job_")?
        } else {
            return None;
        };
        Some(identity(ServiceKind::Job, format!("slurm/{id}")))
    }

    /// Any other unit of systemd. A unit of a user has that user's name before its own.
    fn unit(&self, labels: &Labels<'_>) -> Identity {
        let mut name = match self.unit_type {
            "service" | "scope" => self.stem.clone(),
            other => format!("{}.{other}", self.stem),
        };
        let is_session = self.unit_type == "scope" && name.starts_with("session-");
        let uid = self.ancestors.iter().find_map(|part| {
            part.strip_prefix("user-")?.strip_suffix(".slice").filter(|uid| is_number(uid))
        });
        if let Some(uid) = uid {
            name = format!("{}/{name}", labels.user(uid).unwrap_or_else(|| format!("user-{uid}")));
        }
        identity(if is_session { ServiceKind::Session } else { ServiceKind::Service }, name)
    }
}
