//! Reads the present use of nodes and containers from `metrics.k8s.io`.
//!
//! Many clusters have no metrics server, or one that is down, and many users may not read it. The
//! model does not need it, so no failure here is reported, and no picture waits long for it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::engine::CancelToken;
use crate::engine::model::units::{Seconds, Time, narrow};
use crate::sources::kubernetes::api::Identity;
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::kubectl::Kubectl;
use crate::sources::kubernetes::live::list::read_items;
use crate::sources::kubernetes::live::mirror::Mirror;
use crate::sources::kubernetes::live::server::Server;
use crate::sources::kubernetes::quantity::thousandths;
use crate::sources::kubernetes::reduced::time;
use crate::sources::names::to_name;
use crate::usage::{Measurements, Sample, Subject, SubjectKind};

pub const PATHS: [&str; 2] =
    ["/apis/metrics.k8s.io/v1beta1/nodes", "/apis/metrics.k8s.io/v1beta1/pods"];

const TIMEOUT: Seconds = 20;
const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// The pause after the server has said that it has no metrics, or none for this user.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(300);
/// When a cluster is read once, the metrics get this long after all its objects have come.
const GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(25);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Quantities {
    cpu: String,
    memory: String,
}

#[derive(Deserialize)]
struct ContainerMetrics {
    name: String,
    usage: Quantities,
}

/// A `NodeMetrics`, which has `usage`, or a `PodMetrics`, which has `containers`.
#[derive(Deserialize)]
struct Metrics {
    metadata: Identity,
    timestamp: String,
    usage: Option<Quantities>,
    containers: Option<Vec<ContainerMetrics>>,
}

impl Quantities {
    /// The sample, unless neither figure can be read.
    fn samples(&self, time: Time) -> Vec<Sample> {
        let cpu = thousandths(&self.cpu).map(narrow);
        let memory = thousandths(&self.memory).map(|amount| narrow(amount.div_ceil(1000)));
        Vec::from_iter(cpu.or(memory).map(|_| Sample::new(time, cpu, memory)))
    }
}

impl Metrics {
    fn add_to(self, measurements: &mut Measurements) {
        let Some(time) = time(&self.timestamp) else { return };
        let Identity { name, namespace, .. } = &self.metadata;
        if let Some(usage) = &self.usage {
            measurements.add(Subject::new(SubjectKind::Node, to_name(name)), usage.samples(time));
        }
        let name = to_name(&format!("{namespace}/{name}"));
        // Some adapters list the pause container too.
        for container in self.containers.iter().flatten().filter(|it| it.name != "POD") {
            let pod = Subject::new(SubjectKind::Pod, name.clone());
            let subject = Subject { container: Some(to_name(&container.name)), ..pod };
            measurements.add(subject, container.usage.samples(time));
        }
    }
}

fn read_list(server: &dyn Server, path: &str, all: &mut Measurements) -> Result<(), RequestError> {
    let mut body = server.get(path, TIMEOUT)?.body;
    read_items(&mut body, "", &mut |json, _| {
        if let Ok(metrics) = serde_json::from_str::<Metrics>(json) {
            metrics.add_to(all);
        }
        Ok(())
    })?;
    Ok(())
}

/// All that can be read, and whether the server has refused both lists for good.
fn read(server: &dyn Server) -> (Measurements, bool) {
    let mut measurements = Measurements::default();
    let mut is_refused = true;
    for path in PATHS {
        let result = read_list(server, path, &mut measurements);
        is_refused &= result.is_err_and(|error| error.is_not_found() || error.is_forbidden());
    }
    (measurements, is_refused)
}

/// One reading that is under way, beside the lists of an import. Dropping it ends its kubectl.
pub struct PendingReading {
    result: Receiver<Measurements>,
    stop: Arc<CancelToken>,
}

impl PendingReading {
    pub fn start(kubectl: &Kubectl) -> Self {
        let stop = Arc::new(CancelToken::default());
        let kubectl = Kubectl { cancel: stop.clone(), ..kubectl.clone() };
        let (sender, result) = channel();
        std::thread::spawn(move || {
            let (measurements, _) = read(&kubectl);
            let _ = sender.send(measurements);
        });
        Self { result, stop }
    }

    /// The reading, if it comes soon.
    pub fn finish(self, cancel: &CancelToken) -> Option<Measurements> {
        let began = Instant::now();
        while began.elapsed() < GRACE && !cancel.is_cancelled() {
            if let Ok(measurements) = self.result.recv_timeout(TICK) {
                return Some(measurements);
            }
        }
        // The nodes may have come, although the pods have not.
        self.stop.cancel();
        self.result.recv_timeout(GRACE).ok()
    }
}

impl Drop for PendingReading {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Keeps the mirror's use current, until the cluster is no longer followed. Metrics cannot be
/// watched.
pub fn poll(mirror: &Mirror) -> Option<()> {
    loop {
        let link = mirror.wait_until(|state| state.trouble().is_none())?.link.clone()?;
        let (measurements, is_refused) = read(&*link.server);
        let known = mirror.state().measured.clone();
        // After a failure the reading is empty, so that old figures do not pass for present ones.
        if measurements != *known {
            mirror.change(|state| {
                state.measured = measurements.into();
                true
            });
        }
        drop(known);
        drop(mirror.wait(if is_refused { PAUSE_AFTER_REFUSAL } else { POLL_INTERVAL }, |_| false)?);
    }
}
