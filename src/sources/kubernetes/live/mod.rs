//! Reads a running cluster, once or for as long as it is followed.
//!
//! Either way, `list` reads each resource from a `server` into a `store`, from which the snapshot
//! is made. An `import` does that once, with a start of `kubectl` for each page. To follow the
//! cluster, `connection` keeps a `proxy` running, and a `reflector` for each resource keeps the
//! store current. Their threads share a `mirror`, of which a `picture` is taken. The present use
//! comes from `metrics`.

mod backoff;
mod connection;
mod error;
mod import;
mod kubectl;
mod list;
mod metrics;
mod mirror;
mod picture;
mod proxy;
mod reflector;
mod server;
mod store;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

pub use error::LiveError;
pub use kubectl::Kubectl;
pub use list::escaped;

use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Name, System};
use crate::file::wall_clock;
use crate::sources::caveats::CaveatCounts;
use crate::sources::client::ClientArgs;
use crate::sources::kubernetes::convert;
use crate::sources::kubernetes::error::KubernetesError;
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::metrics::PendingReading;
use crate::sources::kubernetes::live::mirror::Mirror;
use crate::sources::kubernetes::live::picture::Picture;
use crate::sources::kubernetes::live::proxy::Proxy;
use crate::sources::kubernetes::live::reflector::Reflector;
use crate::sources::kubernetes::live::server::Server;
use crate::sources::kubernetes::live::store::Resource;
use crate::sources::kubernetes::workload_cache::WorkloadCache;
use crate::sources::{LiveSource, OnChange, Snapshot, SourceError, Subscription};

/// A server that took this long to prove out of reach is not tried a second time at opening.
const SLOW_FAILURE: Duration = Duration::from_secs(5);

/// The context of the first snapshot. Later snapshots keep to it, even if the user has since
/// switched kubectl to another.
struct Context {
    timeout: Seconds,
    /// The context that the user named.
    chosen: Option<String>,
    /// Inside a cluster, kubectl has no context.
    pinned: OnceLock<Option<String>>,
    namespace: OnceLock<Option<Name>>,
}

impl Context {
    /// A kubectl that keeps to the context.
    fn kubectl(&self, cancel: &CancelToken) -> Kubectl {
        let kubectl = Kubectl::new(self.timeout, cancel);
        let pinned =
            self.pinned.get_or_init(|| self.chosen.clone().or_else(|| kubectl.current_context()));
        Kubectl { context: pinned.clone(), ..kubectl }
    }

    fn namespace(&self, cancel: &CancelToken) -> Option<Name> {
        self.namespace.get_or_init(|| self.kubectl(cancel).context_namespace()).clone()
    }
}

/// A running Kubernetes cluster.
pub struct LiveCluster {
    context: Arc<Context>,
    reads_use: bool,
    has_begun_snapshot: AtomicBool,
    /// The state of the subscription, while there is one.
    mirror: Mutex<Weak<Mirror>>,
    workloads: Mutex<WorkloadCache>,
}

impl fmt::Debug for LiveCluster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("LiveCluster").field(&self.context.pinned).finish()
    }
}

impl LiveCluster {
    pub fn new(args: &ClientArgs) -> Self {
        let context = Context {
            timeout: args.timeout,
            chosen: args.context.clone(),
            pinned: OnceLock::new(),
            namespace: OnceLock::new(),
        };
        Self {
            context: context.into(),
            reads_use: true,
            has_begun_snapshot: false.into(),
            mirror: Mutex::default(),
            workloads: Mutex::default(),
        }
    }

    /// For a snapshot that is only stored, since a cluster file holds no measured use.
    pub fn without_use(args: &ClientArgs) -> Self {
        Self { reads_use: false, ..Self::new(args) }
    }

    fn mirror(&self) -> Option<Arc<Mirror>> {
        let mirror = self.mirror.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        mirror.filter(|mirror| !mirror.stopped.is_cancelled())
    }

    fn import(&self, may_prompt: bool, cancel: &CancelToken) -> Result<Picture, LiveError> {
        let kubectl = self.context.kubectl(cancel);
        let mut reading = None;
        let after_login = &mut || reading = self.reads_use.then(|| PendingReading::start(&kubectl));
        let store = import::list_all(&kubectl, may_prompt, after_login, cancel)?;
        let mut picture = Picture::whole(store.dump());
        if let Some(measured) = reading.and_then(|reading| reading.finish(cancel)) {
            picture.measured = measured.into();
        }
        Ok(picture)
    }

    /// The first picture of a followed cluster. The proxy has no terminal, so if it fails, the
    /// cluster is imported instead. That lets the user log in, or else gives kubectl's own error.
    fn open(&self, mirror: &Mirror, cancel: &CancelToken) -> Result<Picture, LiveError> {
        let began = Instant::now();
        let is_final = |error: &LiveError| match error {
            LiveError::Cancelled => true,
            error if error.is_out_of_reach() => began.elapsed() >= SLOW_FAILURE,
            _ => began.elapsed().as_secs() >= mirror.timeout,
        };
        let mut is_imported = false;
        let picture = match picture::first(mirror, cancel) {
            Err(error) if !is_final(&error) => {
                let may_prompt = true;
                self.import(may_prompt, cancel).inspect(|_| is_imported = true)
            }
            result => result,
        };
        mirror.change(|state| {
            state.is_opening = false;
            if is_imported {
                state.works_without_proxy = true;
                // The second attempt gets its own time to succeed.
                state.behind_since = state.behind_since.map(|_| Instant::now());
            }
            false
        });
        picture
    }

    pub(super) fn read(&self, cancel: &CancelToken) -> Result<Snapshot, KubernetesError> {
        let is_first = !self.has_begun_snapshot.swap(true, Ordering::Relaxed);
        let Picture { mut dump, is_partial, warnings, measured } = match self.mirror() {
            Some(mirror) if is_first => self.open(&mirror, cancel)?,
            Some(mirror) => picture::current(&mirror, cancel)?,
            None => self.import(is_first, cancel)?,
        };
        if !is_partial {
            dump.context_namespace = self.context.namespace(cancel);
        }
        dump.time = Some(wall_clock::now().now);
        dump.check("kubectl's output")?;
        let context = self.context.kubectl(cancel).context;
        let mut workloads = self.workloads.lock().unwrap_or_else(PoisonError::into_inner);
        // A single import would only pay for the cache with memory.
        let cache = self.mirror().is_some().then_some(&mut *workloads);
        let mut snapshot = convert::snapshot_with_cache(dump, context.as_deref(), cache)?;
        snapshot.warnings = warnings;
        snapshot.measured = measured;
        if is_partial {
            // The remarks would only say that the other kinds are missing.
            snapshot.caveats = CaveatCounts::default();
            snapshot.settings.note = None;
            snapshot.is_partial = true;
        }
        Ok(snapshot)
    }
}

/// Keeps the mirror linked to the cluster through a proxy, or without one if none can be started.
fn keep_linked(mirror: &Mirror, context: &Context) {
    let mut is_first = true;
    let mut has_had_proxy = false;
    connection::keep_linked(mirror, &mut || -> Result<Arc<dyn Server>, RequestError> {
        // Asking for the current context would delay the nodes, so the first proxy finds it for
        // itself, while another kubectl is asked for its name.
        let kubectl = if std::mem::take(&mut is_first) {
            let context_so_far = context.pinned.get().unwrap_or(&context.chosen).clone();
            Kubectl { context: context_so_far, ..Kubectl::new(context.timeout, &mirror.stopped) }
        } else {
            context.kubectl(&mirror.stopped)
        };
        match Proxy::start(&kubectl) {
            Ok(proxy) => {
                has_had_proxy = true;
                Ok(Arc::new(proxy))
            }
            Err(_) if !has_had_proxy && mirror.state().works_without_proxy => Ok(Arc::new(kubectl)),
            Err(error) => Err(error),
        }
    });
}

/// Dropping this ends the threads and the proxy.
struct Watching(Arc<Mirror>);

impl Drop for Watching {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl LiveSource for LiveCluster {
    fn system(&self) -> System {
        System::Kubernetes
    }

    fn context(&self) -> Option<&str> {
        self.context.chosen.as_deref()
    }

    /// Only the first snapshot may prompt, since after that the console has the terminal.
    fn may_prompt(&self) -> bool {
        !self.has_begun_snapshot.load(Ordering::Relaxed)
    }

    fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        Ok(self.read(cancel)?)
    }

    fn subscribe(&self, on_change: OnChange) -> Subscription {
        let mirror = Arc::new(Mirror::new(Resource::all(), self.context.timeout, on_change));
        mirror.state().is_opening = self.may_prompt();
        mirror.state().works_without_proxy = !self.may_prompt();
        *self.mirror.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&mirror);

        let (for_link, context) = (mirror.clone(), self.context.clone());
        std::thread::spawn(move || keep_linked(&for_link, &context));
        let context = self.context.clone();
        std::thread::spawn(move || context.namespace(&CancelToken::default()));
        for resource in Resource::all() {
            let mirror = mirror.clone();
            std::thread::spawn(move || Reflector::new(&mirror, resource).run());
        }
        let for_metrics = mirror.clone();
        std::thread::spawn(move || metrics::poll(&for_metrics));
        Subscription::Watch(Box::new(Watching(mirror)))
    }

    fn last_heard(&self) -> Option<SystemTime> {
        self.mirror()?.state().last_heard()
    }
}
