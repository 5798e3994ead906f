//! A snapshot of a running cluster, page by page through `kubectl get --raw`.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::engine::CancelToken;
use crate::file::wall_clock;
use crate::sources::client::{Failure, Ran};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::snapshot::Snapshot;
use crate::sources::kubernetes::stream;
use crate::sources::kubernetes::stream::Found;
use crate::sources::{Client, Imported};

/// Each page costs a start of kubectl. A server that answers from its cache may give all at once.
const PAGE: u32 = 2500;
/// A larger answer is read as a stream, which is slower.
const MOST_IN_MEMORY: u64 = 64 << 20;
const CALLS_AT_ONCE: usize = 6;
const ADVICE: &str = "save what it lists elsewhere and import that file";

struct Reading<'a> {
    client: &'a Client,
    snapshot: Mutex<Snapshot>,
    cancel: &'a CancelToken,
}

fn kubectl(
    client: &Client,
    arguments: &[&str],
    may_prompt: bool,
    cancel: &CancelToken,
) -> Result<Ran, Failure> {
    let mut command = tokio::process::Command::new("kubectl");
    command
        .args(arguments)
        .args(client.context().iter().flat_map(|context| ["--context", context]));
    client.run_with(&mut command, ADVICE, may_prompt, cancel)
}

fn read_page(
    mut output: File,
    cancel: &CancelToken,
    each: impl FnMut(Found),
) -> Result<(), String> {
    let (size, mut json) = (output.metadata().map_or(0, |file| file.len()), Vec::new());
    if size > MOST_IN_MEMORY {
        return stream::objects(output, size, &cancel.sibling(), each);
    }
    output.read_to_end(&mut json).map_err(|error| error.to_string())?;
    stream::page(&json, each)
}

/// The same client, bound to the context that is current now. Inside a cluster there is none.
pub fn pinned(client: &Client, cancel: &CancelToken) -> Client {
    let current = || {
        let ran = kubectl(client, &["config", "current-context"], false, cancel).ok()?;
        std::io::read_to_string(ran.output)
            .ok()
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty() && !name.contains('\n'))
    };
    Client { pinned: client.context().map(str::to_owned).or_else(current), ..client.clone() }
}

impl Reading<'_> {
    fn snapshot(&self) -> std::sync::MutexGuard<'_, Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A kind that may not be listed stays unknown, unless it is nodes.
    fn list(&self, kind: Kind, may_prompt: bool) -> Result<(), String> {
        // As kube-scheduler does, this lets the server answer from its cache, which is several
        // times quicker.
        let mut path = format!("{}?limit={PAGE}&resourceVersion=0", kind.path());
        for page in 0.. {
            let Ran { output, said } =
                match kubectl(self.client, &["get", "--raw", &path], may_prompt, self.cancel) {
                    Err(Failure { said, .. })
                        if kind != Kind::Node
                            && page == 0
                            && ["(Forbidden)", "(NotFound)"].iter().any(|it| said.contains(it)) =>
                    {
                        self.snapshot().caveats.add(
                            1,
                            "cluster",
                            format!("{} may not be listed", kind.plural()),
                        );
                        return Ok(());
                    }
                    other => other.map_err(|failure| {
                        format!("listing {}: {}", kind.plural(), failure.message)
                    })?,
                };
            for warning in said.lines().filter(|_| !may_prompt) {
                self.snapshot().caveats.add(1, "cluster", format!("kubectl says: {warning}"));
            }
            let mut token = String::new();
            let read = read_page(output, self.cancel, |found| {
                if let Found::List(list) = &found {
                    token.clone_from(&list.metadata.r#continue);
                }
                self.snapshot().add(found);
            });
            read.map_err(|error| format!("kubectl's list of {}: {error}", kind.plural()))?;
            // Tokens are base64 for URLs, and some servers pad them.
            let next = format!(
                "{}?limit={PAGE}&continue={}",
                kind.path(),
                token.replace('=', "%3D").replace('+', "%2B")
            );
            if token.is_empty() {
                break;
            }
            if std::mem::replace(&mut path, next) == path {
                return Err(format!(
                    "kubectl's list of {}: the server gives the same page again",
                    kind.plural()
                ));
            }
        }
        self.snapshot().listed.insert(kind);
        Ok(())
    }
}

pub fn import(client: &Client, cancel: &CancelToken) -> Result<Imported, String> {
    let reading = Reading { client, snapshot: Mutex::default(), cancel };
    // Alone, so that there is one login, and the others find its token.
    reading.list(Kind::ALL[0], client.may_prompt)?;
    let next = AtomicUsize::new(1);
    let work = || {
        while let Some(&kind) = Kind::ALL.get(next.fetch_add(1, Ordering::Relaxed)) {
            reading
                .list(kind, false)
                .inspect_err(|_| next.store(Kind::ALL.len(), Ordering::Relaxed))?;
            cancel.report_progress(reading.snapshot().listed.len() as u64, Kind::ALL.len() as u64);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let calls: Vec<_> = (0..CALLS_AT_ONCE).map(|_| scope.spawn(work)).collect();
        calls.into_iter().try_for_each(|call| {
            call.join().unwrap_or_else(|_| Err(String::from("reading the cluster failed")))
        })
    })?;
    let mut snapshot = reading.snapshot.into_inner().unwrap_or_else(PoisonError::into_inner);
    snapshot.time = Some(wall_clock::now().now);
    crate::sources::kubernetes::check(&mut snapshot, "kubectl's output")?;
    crate::sources::kubernetes::model::write(snapshot, client.context(), false)
}
