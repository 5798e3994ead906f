//! A running system for tests, which set its snapshots.

use std::sync::{Arc, Mutex};

use clap::Parser;

use crate::engine::{CancelToken, System};
use crate::sources::{Import, LiveSource, OnChange, Snapshot, SourceError, Subscription};

#[derive(Parser)]
struct ImportLine {
    #[command(subcommand)]
    import: Import,
}

/// Imports Kubernetes objects from JSON.
pub fn kubernetes_snapshot(json: &str) -> Result<Snapshot, SourceError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json).unwrap();
    let line = ImportLine::parse_from(["import", "kubernetes", file.path().to_str().unwrap()]);
    line.import.snapshot(&CancelToken::default())
}

#[derive(Default)]
pub struct StandIn {
    /// While there is none, the system fails as a Kubernetes cluster with no nodes does.
    snapshot: Mutex<Option<Snapshot>>,
    on_change: Mutex<Option<OnChange>>,
}

impl StandIn {
    pub fn of(snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Self { snapshot: Some(snapshot).into(), ..Self::default() })
    }

    /// Replaces the snapshot, and announces that.
    pub fn set(&self, snapshot: Option<Snapshot>) {
        *self.snapshot.lock().unwrap() = snapshot;
        if let Some(on_change) = &*self.on_change.lock().unwrap() {
            on_change();
        }
    }
}

impl std::fmt::Debug for StandIn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("StandIn")
    }
}

impl LiveSource for StandIn {
    fn system(&self) -> System {
        System::Kubernetes
    }

    fn snapshot(&self, _: &CancelToken) -> Result<Snapshot, SourceError> {
        let snapshot = self.snapshot.lock().unwrap().clone();
        snapshot.map_or_else(|| kubernetes_snapshot(r#"{"kind": "List", "items": []}"#), Ok)
    }

    fn subscribe(&self, on_change: OnChange) -> Subscription {
        *self.on_change.lock().unwrap() = Some(on_change);
        Subscription::Watch(Box::new(()))
    }
}
