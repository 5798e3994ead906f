//! Stand-ins for the sources that a workspace follows: a cluster file and a running Kubernetes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::CancelToken;
use crate::sources::stand_in::{StandIn, kubernetes_snapshot};
use crate::workspace::{Origin, Workspace};

/// A folder with a cluster file and its journals.
#[derive(Debug)]
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(text: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.file(), text).unwrap();
        folder
    }

    pub fn file(&self) -> PathBuf {
        self.0.path().join("c.toml")
    }

    pub fn text(&self) -> String {
        fs::read_to_string(self.file()).unwrap()
    }

    pub fn journals(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path().join("journals")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    pub fn open(&self) -> Workspace {
        self.open_console(Origin::File(self.file()))
    }

    fn open_console(&self, origin: Origin) -> Workspace {
        console(origin, &self.0.path().join("journals"))
    }

    pub fn edit_from_outside(&self, script: &str) {
        self.open().script(script).script("save");
    }

    /// What a new console on `origin` would have after `recover`, if all others were killed now.
    pub fn recovered(&self, origin: Origin) -> Workspace {
        let copies = TempDir::new().unwrap();
        for journal in self.journals() {
            fs::copy(&journal, copies.path().join(journal.file_name().unwrap())).unwrap();
        }
        let mut workspace = console(origin, copies.path());
        if !workspace.journal().unwrap().abandoned(&workspace.source.file.text).is_empty() {
            workspace.script("recover --force");
        }
        workspace.without_journal()
    }
}

fn console(origin: Origin, journals: &Path) -> Workspace {
    let mut workspace = Workspace::open(origin, &CancelToken::default()).unwrap();
    workspace.journal_in(journals.into());
    workspace.is_attended = true;
    workspace
}

pub fn node(name: &str) -> Value {
    let allocatable = json!({"cpu": "4", "memory": "64Gi", "pods": "110"});
    let status =
        json!({"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"kind": "Node", "metadata": {"name": name}, "status": status})
}

/// A controller in the namespace `ns`, and its pods of one CPU. Each pod is a number and a node.
pub fn workload(kind: &str, name: &str, pods: &[(u32, &str)]) -> Vec<Value> {
    let containers = json!([{"name": "c", "resources": {"requests": {"cpu": 1}}}]);
    let mut items = vec![json!({
        "kind": kind,
        "metadata": {"name": name, "namespace": "ns"},
        "spec": {"replicas": pods.len(), "template": {"spec": {"containers": containers}}},
    })];
    let owners = json!([{"kind": kind, "name": name, "controller": true}]);
    for (number, node) in pods {
        let pod = format!("{name}-{number}");
        items.push(json!({
            "kind": "Pod",
            "metadata": {"name": pod, "namespace": "ns", "ownerReferences": owners},
            "spec": {"nodeName": node, "containers": containers},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }));
    }
    items
}

/// A running Kubernetes cluster, whose objects a test sets.
#[derive(Debug)]
pub struct Kubernetes {
    /// Its cluster file is empty until a workspace is saved there.
    pub folder: Folder,
    source: Arc<StandIn>,
}

impl Kubernetes {
    pub fn with(nodes: &[&str], others: &[Value]) -> Arc<Self> {
        let cluster = Self { folder: Folder::with(""), source: Arc::default() };
        cluster.set(nodes, others);
        cluster.into()
    }

    pub fn set(&self, nodes: &[&str], others: &[Value]) {
        let items: Vec<_> = nodes.iter().map(|name| node(name)).chain(others.to_vec()).collect();
        let list = json!({"kind": "List", "items": items});
        self.source.set(Some(kubernetes_snapshot(&list.to_string()).unwrap()));
    }

    pub fn origin(&self) -> Origin {
        Origin::Live(self.source.clone())
    }

    pub fn open(&self) -> Workspace {
        self.folder.open_console(self.origin())
    }

    /// The command that first saves a workspace to the folder's cluster file.
    pub fn save_command(&self) -> String {
        format!("save '{}'", self.folder.file().display())
    }
}
