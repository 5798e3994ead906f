//! Looks up the names of users, containers and pods, for which a cgroup has only an id. The names
//! come from files, and no daemon is asked. Most of those files are readable only by root.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::{read, read_to_string};
use std::path::Path;

use serde::Deserialize;

use crate::sources::host::usage::children;

/// Each table is read when it is first needed.
pub struct Labels<'a> {
    root: &'a Path,
    users: OnceCell<HashMap<String, String>>,
    podman_containers: OnceCell<HashMap<String, String>>,
    pods: OnceCell<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct DockerContainer {
    #[serde(rename = "Name")]
    name: String,
}

#[derive(Deserialize)]
struct PodmanContainer {
    id: String,
    #[serde(default)]
    names: Vec<String>,
}

impl<'a> Labels<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            users: OnceCell::new(),
            podman_containers: OnceCell::new(),
            pods: OnceCell::new(),
        }
    }

    pub fn user(&self, uid: &str) -> Option<String> {
        let read_users = || {
            let passwd = read_to_string(self.root.join("etc/passwd")).unwrap_or_default();
            // A line is `NAME:PASSWORD:UID:...`. The first line with an id is the one that counts.
            let entry = |line: &str| {
                let mut fields = line.split(':');
                let name = fields.next()?;
                Some((fields.nth(1)?.to_owned(), name.to_owned()))
            };
            passwd.lines().rev().filter_map(entry).collect()
        };
        self.users.get_or_init(read_users).get(uid).cloned()
    }

    pub fn docker_container(&self, id: &str) -> Option<String> {
        let file = self.root.join(format!("var/lib/docker/containers/{id}/config.v2.json"));
        let container: DockerContainer = serde_json::from_slice(&read(file).ok()?).ok()?;
        Some(container.name.trim_start_matches('/').to_owned())
    }

    pub fn podman_container(&self, id: &str) -> Option<String> {
        let read_containers = || {
            let folder = self.root.join("var/lib/containers/storage/overlay-containers");
            let mut names = HashMap::new();
            for file in ["containers.json", "volatile-containers.json"] {
                let json = read(folder.join(file)).unwrap_or_default();
                let list: Vec<PodmanContainer> = serde_json::from_slice(&json).unwrap_or_default();
                for container in list {
                    if let Some(name) = container.names.into_iter().next() {
                        names.insert(container.id, name);
                    }
                }
            }
            names
        };
        self.podman_containers.get_or_init(read_containers).get(id).cloned()
    }

    /// A pod's `NAMESPACE/NAME`. The kubelet keeps its logs in the folder `NAMESPACE_NAME_UID`.
    pub fn pod(&self, uid: &str) -> Option<String> {
        let read_pods = || {
            let mut names = HashMap::new();
            for folder in children(&self.root.join("var/log/pods")) {
                if let Some((name, uid)) = folder.to_string_lossy().rsplit_once('_') {
                    names.insert(uid.to_owned(), name.replacen('_', "/", 1));
                }
            }
            names
        };
        self.pods.get_or_init(read_pods).get(uid).cloned()
    }
}
