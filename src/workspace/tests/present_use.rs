//! The present use that comes with a source, while the source is followed or refreshed.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use crate::engine::CancelToken;
use crate::engine::model::units::Time;
use crate::sources::Snapshot;
use crate::sources::stand_in::{StandIn, kubernetes_snapshot};
use crate::usage::{History, Measurements, Metric, Sample, Subject, SubjectKind};
use crate::workspace::tests::sources::{node, workload};
use crate::workspace::{Origin, Reading, Workspace, sample_or_file};

const START: Time = 1_700_000_000;

/// The use of the container `c` in each pod of `web`. Each has a time and thousandths of a core.
fn reading(pods: &[(Time, u64)]) -> Arc<Measurements> {
    let mut measurements = Measurements::default();
    for (number, &(time, cpu)) in pods.iter().enumerate() {
        let pod = Subject::new(SubjectKind::Pod, format!("ns/web-{number}").into());
        let sample = Sample::new(START + time, Some(cpu), None);
        measurements.add(Subject { container: Some("c".into()), ..pod }, vec![sample]);
    }
    measurements.into()
}

fn snapshot(measured: &Arc<Measurements>, is_partial: bool) -> Snapshot {
    let mut items = vec![node("n1")];
    if !is_partial {
        items.extend(workload("StatefulSet", "web", &[(0, "n1"), (1, "n1")]));
    }
    let list = json!({"kind": "List", "items": items}).to_string();
    let mut snapshot = kubernetes_snapshot(&list).unwrap();
    snapshot.measured = measured.clone();
    snapshot.is_partial = is_partial;
    snapshot
}

fn open(origin: Origin) -> Workspace {
    Workspace::open(origin, &CancelToken::default()).unwrap()
}

fn history(workspace: &Workspace) -> History<'_> {
    let cluster = workspace.cluster();
    workspace.usage().of_work(cluster, cluster.work_ids().next().unwrap()).unwrap()
}

fn cpu_values(history: History<'_>) -> Vec<(Time, u64)> {
    history.values(Metric::Cpu).map(|(time, cpu)| (time - START, cpu)).collect()
}

#[test]
fn each_new_reading_is_kept_once_and_outlasts_the_present_use() {
    let first = reading(&[(0, 100), (7, 300)]);
    let source = StandIn::of(snapshot(&first, true));
    let mut workspace = open(Origin::Live(source.clone()));
    source.set(Some(snapshot(&first, false)));
    workspace.script("refresh; refresh");
    assert_eq!(history(&workspace).present(Metric::Cpu), Some(200));

    source.set(Some(snapshot(&reading(&[(30, 50), (37, 70)]), false)));
    workspace.script("refresh; refresh");
    let expected = [(7, 300), (37, 50), (37, 70)];
    assert_eq!(cpu_values(history(&workspace)), expected);
    assert_eq!(history(&workspace).present(Metric::Cpu), Some(60));
    let (cluster, usage) = (workspace.cluster(), workspace.usage());
    let container = usage.of_container(cluster, cluster.work_ids().next().unwrap(), "c");
    assert_eq!(cpu_values(container.unwrap()), expected);

    source.set(Some(snapshot(&reading(&[]), false)));
    workspace.script("refresh");
    assert_eq!(cpu_values(history(&workspace)), expected);
    assert_eq!(history(&workspace).present(Metric::Cpu), None);
}

#[test]
fn an_update_keeps_a_history_that_was_read_while_it_was_prepared() {
    let source = StandIn::of(snapshot(&reading(&[(600, 100)]), false));
    let mut workspace = open(Origin::Live(source.clone()));
    source.set(Some(snapshot(&reading(&[(660, 200)]), false)));
    let cancel = CancelToken::default();
    let next = Reading::take(&workspace.source, &cancel).unwrap();
    let update = workspace.prepare_update(&next, &cancel).unwrap().unwrap();

    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    fs::write(&file, format!("time,name,cores,memory\n{START},ns/web,0.9,1Gi\n")).unwrap();
    workspace.script(&format!("usage '{}'", file.path().display()));
    workspace.adopt(update);
    assert_eq!(cpu_values(history(&workspace)), [(0, 900), (600, 100), (660, 200)]);
}

#[test]
fn a_file_is_a_new_reading_only_when_its_figures_change() {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let write = |seconds: Time, cpu: f64| {
        let entries = json!([
            {"type": "node", "node": "h", "status": "online", "maxcpu": 8, "maxmem": 1u64 << 36},
            {"vmid": 1, "node": "h", "status": "running", "maxcpu": 2, "maxmem": 1 << 30, "cpu": cpu},
        ]);
        fs::write(&file, entries.to_string()).unwrap();
        let written = UNIX_EPOCH + Duration::from_secs(START + seconds);
        File::options().write(true).open(&file).unwrap().set_modified(written).unwrap();
    };
    write(0, 0.5);
    let mut workspace = open(sample_or_file(file.path()));
    for (seconds, cpu) in [(0, 0.5), (100, 0.5), (200, 0.25)] {
        write(seconds, cpu);
        workspace.script("refresh");
    }
    assert_eq!(cpu_values(history(&workspace)), [(0, 1000), (200, 500)]);
}
