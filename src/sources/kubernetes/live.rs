//! Takes a snapshot of a running cluster, by listing each kind of object page by page through
//! `kubectl get --raw`.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Name, System};
use crate::file::{decode, wall_clock};
use crate::sources::client::{Client, ClientArgs, ClientError, Output};
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::error::{KubernetesError, SyntaxError};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::stream::{self, Parsed};
use crate::sources::kubernetes::{convert, webhooks};
use crate::sources::names::to_name;
use crate::sources::{LiveSource, Snapshot, SourceError};

/// Pages are large because each costs a start of kubectl. A server that answers from its cache may
/// ignore the size, and send everything at once.
const PAGE_SIZE: u32 = 2500;
/// A larger page is parsed as a stream, which is slower.
const MAX_PAGE_IN_MEMORY: u64 = 64 << 20;
const CONCURRENT_LISTS: usize = 6;

/// The API server's reasons for a list that the user may not read, or whose kind it does not have.
const FORBIDDEN: &str = "(Forbidden)";
const NOT_FOUND: &str = "(NotFound)";
/// Its reasons for the status 410, when the token for the next page is too old.
const EXPIRED: [&str; 2] = ["(Expired)", "(Gone)"];

/// A running Kubernetes cluster.
#[derive(Debug)]
pub struct LiveCluster {
    timeout: Seconds,
    /// The context that the user named.
    chosen_context: Option<String>,
    /// The context of the first snapshot. Later snapshots keep to it, even if the user has since
    /// switched kubectl to another. Inside a cluster, kubectl has no context.
    pinned_context: OnceLock<Option<String>>,
}

impl LiveCluster {
    pub fn new(args: &ClientArgs) -> Self {
        Self {
            timeout: args.timeout,
            chosen_context: args.context.clone(),
            pinned_context: OnceLock::new(),
        }
    }

    pub(super) fn read(&self, cancel: &CancelToken) -> Result<Snapshot, KubernetesError> {
        let may_prompt = self.may_prompt();
        let kubectl = Kubectl { timeout: self.timeout, context: None, cancel };
        let context = self
            .pinned_context
            .get_or_init(|| self.chosen_context.clone().or_else(|| kubectl.current_context()))
            .as_deref();
        let kubectl = Kubectl { context, ..kubectl };
        let mut dump = match Lister::read(kubectl, Paging::Pages, may_prompt) {
            // The pages so far may hold pods that have gone since, so everything is read again. A
            // list that comes in one piece cannot expire.
            Err(KubernetesError::CannotList { cause, .. }) if has_reason(&cause, &EXPIRED) => {
                let may_prompt = false;
                Lister::read(kubectl, Paging::OnePiece, may_prompt)?
            }
            result => result?,
        };
        dump.context_namespace = kubectl.context_namespace();
        dump.time = Some(wall_clock::now().now);
        dump.check("kubectl's output")?;
        convert::snapshot(dump, context)
    }
}

impl LiveSource for LiveCluster {
    fn system(&self) -> System {
        System::Kubernetes
    }

    fn context(&self) -> Option<&str> {
        self.chosen_context.as_deref()
    }

    /// Only the first snapshot may prompt, since after that the console has the terminal.
    fn may_prompt(&self) -> bool {
        self.pinned_context.get().is_none()
    }

    fn snapshot(&self, cancel: &CancelToken) -> Result<Snapshot, SourceError> {
        Ok(self.read(cancel)?)
    }
}

#[derive(Clone, Copy)]
struct Kubectl<'a> {
    timeout: Seconds,
    context: Option<&'a str>,
    cancel: &'a CancelToken,
}

impl Kubectl<'_> {
    fn run(self, arguments: &[&str], may_prompt: bool) -> Result<Output, ClientError> {
        let advice = "save what it lists elsewhere and import that file";
        let client = Client { program: "kubectl", advice, timeout: self.timeout, may_prompt };
        let mut command = client.command();
        // A user's kuberc can give `get` other defaults, such as an output format that `--raw`
        // refuses.
        command.env("KUBERC", "off").args(arguments);
        if let Some(context) = self.context {
            command.args(["--context", context]);
        }
        client.run(&mut command, self.cancel)
    }

    /// The output of a `kubectl config` command, if that is one line.
    fn setting(self, arguments: &[&str]) -> Option<String> {
        let may_prompt = false;
        let mut output = self.run(arguments, may_prompt).ok()?;
        let text = read_whole(&mut output.stdout).ok()?;
        let name = text.trim();
        if name.is_empty() || name.contains('\n') { None } else { Some(name.to_owned()) }
    }

    fn current_context(self) -> Option<String> {
        self.setting(&["config", "current-context"])
    }

    fn context_namespace(self) -> Option<Name> {
        let output = "--output=jsonpath={.contexts[0].context.namespace}";
        let name = self.setting(&["config", "view", "--minify", output])?;
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then(|| to_name(&name))
    }

    /// Whether the cluster shows that none of its admission webhooks and policies concerns pods.
    /// Few users may list them, so a failure only leaves that unknown.
    fn lacks_webhooks(self) -> bool {
        let may_prompt = false;
        webhooks::PATHS.iter().all(|path| match self.run(&["get", "--raw", path], may_prompt) {
            Ok(mut output) => read_whole(&mut output.stdout)
                .ok()
                .and_then(|text| serde_json::from_str(&text).ok())
                .is_some_and(|list| !webhooks::concern_pods(&list)),
            Err(error) => has_reason(&error, &[NOT_FOUND]),
        })
    }
}

fn read_whole(file: &mut File) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(decode::text(&bytes))
}

/// Whether the API server refused for one of these reasons. kubectl has one exit status for all
/// errors, and reports the reason only in its text, as in `Error from server (Forbidden): ...`.
fn has_reason(error: &ClientError, reasons: &[&str]) -> bool {
    let ClientError::Failed { stderr, .. } = error else { return false };
    reasons.iter().any(|reason| stderr.text.contains(reason))
}

#[derive(Clone, Copy)]
enum Paging {
    Pages,
    OnePiece,
}

/// Lists objects into one dump, from several threads.
struct Lister<'a> {
    kubectl: Kubectl<'a>,
    paging: Paging,
    dump: Mutex<Dump>,
}

impl<'a> Lister<'a> {
    fn read(
        kubectl: Kubectl<'a>,
        paging: Paging,
        may_prompt: bool,
    ) -> Result<Dump, KubernetesError> {
        let lister = Self { kubectl, paging, dump: Mutex::default() };
        lister.list_all(may_prompt)?;
        Ok(lister.dump.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn dump(&self) -> MutexGuard<'_, Dump> {
        self.dump.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the objects of one page to the dump. Returns the token for the next page, which is
    /// empty after the last.
    fn add_page(&self, mut page: File) -> Result<String, SyntaxError> {
        let mut token = String::new();
        let add = &mut |parsed| {
            if let Parsed::EndOfList(list) = &parsed {
                token.clone_from(&list.metadata.r#continue);
            }
            self.dump().add(parsed);
        };
        let size = page.metadata().map_or(0, |metadata| metadata.len());
        if size > MAX_PAGE_IN_MEMORY {
            stream::parse_stream(&mut page, size, &self.kubectl.cancel.sibling(), add)?;
        } else {
            stream::parse_document(&read_whole(&mut page)?, add)?;
        }
        Ok(token)
    }

    /// Lists all objects of one kind. If the user may not list the kind, that is an error only for
    /// nodes, and any other kind stays unknown.
    fn list(&self, kind: Kind, may_prompt: bool) -> Result<(), KubernetesError> {
        // `resourceVersion=0` lets the server answer from its cache, which is several times
        // quicker. kube-scheduler asks in the same way.
        let query = match self.paging {
            Paging::Pages => format!("{}?limit={PAGE_SIZE}&", kind.path()),
            Paging::OnePiece => format!("{}?", kind.path()),
        };
        let mut path = format!("{query}resourceVersion=0");
        let mut may_be_unavailable = kind != Kind::Node;
        loop {
            let output = match self.kubectl.run(&["get", "--raw", &path], may_prompt) {
                Ok(output) => output,
                // A cluster before 1.34 has no device classes, which is not worth a remark.
                Err(error) if kind == Kind::DeviceClass && has_reason(&error, &[NOT_FOUND]) => {
                    return Ok(());
                }
                Err(error) if may_be_unavailable && has_reason(&error, &[FORBIDDEN, NOT_FOUND]) => {
                    let remark = format!("{} may not be listed", kind.plural());
                    self.dump().caveats.add_everywhere(&remark);
                    return Ok(());
                }
                Err(cause) => return Err(KubernetesError::CannotList { kind, cause }),
            };
            // After the first page, a refusal would leave the kind half read.
            may_be_unavailable = false;
            if !output.stderr.was_shown {
                for warning in output.stderr.text.lines() {
                    self.dump().caveats.add_everywhere(&format!("kubectl says: {warning}"));
                }
            }
            let token = self
                .add_page(output.stdout)
                .map_err(|cause| KubernetesError::UnreadablePage { kind, cause })?;
            if token.is_empty() {
                self.dump().listed.insert(kind);
                return Ok(());
            }
            // A token is base64, which some servers write with characters that a URL must escape.
            let token = token.replace('=', "%3D").replace('+', "%2B");
            let next = format!("{query}continue={token}");
            if next == path {
                return Err(KubernetesError::RepeatedPage(kind));
            }
            path = next;
        }
    }

    fn list_all(&self, may_prompt: bool) -> Result<(), KubernetesError> {
        // The first kind is listed alone, so that the user logs in once and the other calls find
        // the token.
        self.list(Kind::ALL[0], may_prompt)?;
        let next_kind = AtomicUsize::new(1);
        let list_remaining = || {
            let may_prompt = false;
            while let Some(&kind) = Kind::ALL.get(next_kind.fetch_add(1, Ordering::Relaxed)) {
                if let Err(error) = self.list(kind, may_prompt) {
                    // This stops the other threads from starting on another kind.
                    next_kind.store(Kind::ALL.len(), Ordering::Relaxed);
                    return Err(error);
                }
                let listed = self.dump().listed.len();
                self.kubectl.cancel.report_progress(listed as u64, Kind::ALL.len() as u64);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..CONCURRENT_LISTS).map(|_| scope.spawn(list_remaining)).collect();
            let lacks_webhooks = self.kubectl.lacks_webhooks();
            self.dump().lacks_webhooks = lacks_webhooks;
            for thread in threads {
                thread.join().unwrap_or(Err(KubernetesError::ReaderPanicked))?;
            }
            Ok(())
        })
    }
}
