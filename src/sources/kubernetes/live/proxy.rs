//! Reaches the API server through one `kubectl proxy`, so that allot never holds a credential.
//!
//! The proxy listens on a Unix socket in a folder that only the user can enter, and passes on only
//! GET requests for the paths that allot reads. Each request has a connection of its own, and uses
//! HTTP/1.0, so a body is never chunked and ends with its connection.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::engine::model::units::Seconds;
use crate::sources::client::{ClientError, POLL_INTERVAL, Running};
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::kubectl::Kubectl;
use crate::sources::kubernetes::live::metrics;
use crate::sources::kubernetes::live::server::{Body, Response, Server, read_error};
use crate::sources::kubernetes::live::store::Resource;

/// Every user may read this path, and it costs the server nothing.
pub const PROBE_PATH: &str = "/version";

/// kubectl's patterns cannot say "not".
const ALL_METHODS_BUT_GET: &str = "^([^G]|G[^E]|GE[^T]|GET.|GE?$)";
/// A socket's whole path may have only 103 bytes on macOS, and 107 on Linux.
const MAX_PARENT_BYTES: usize = 70;
const LONGEST_START: Duration = Duration::from_secs(10);
/// The limit for a response's head, and for the body of an error.
const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 200;

pub struct Proxy {
    process: Mutex<Running>,
    socket: PathBuf,
    _folder: TempDir,
}

fn private_folder() -> io::Result<TempDir> {
    let preferred = std::env::temp_dir();
    let fits = preferred.is_absolute() && preferred.as_os_str().len() <= MAX_PARENT_BYTES;
    tempfile::Builder::new()
        .prefix("allot-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(if fits { preferred } else { "/tmp".into() })
}

fn accepted_paths() -> String {
    let others = metrics::PATHS.into_iter().chain([PROBE_PATH]).map(String::from);
    let paths = Vec::from_iter(Resource::all().map(Resource::path).chain(others));
    format!("^({})$", paths.join("|").replace('.', r"\."))
}

impl Proxy {
    /// Returns once the proxy listens. It has not logged in or reached the server by then.
    pub fn start(kubectl: &Kubectl) -> Result<Self, RequestError> {
        let folder = private_folder()
            .map_err(|cause| ClientError::NoTemporaryFile { program: "kubectl", cause })?;
        let socket = folder.path().join("socket");
        let mut listen = OsString::from("--unix-socket=");
        listen.push(&socket);
        let mut command = kubectl.command(&[
            "proxy",
            &format!("--reject-methods={ALL_METHODS_BUT_GET}"),
            &format!("--accept-paths={}", accepted_paths()),
            // The address of a server behind Rancher, for one, has a path of its own.
            "--append-server-path",
        ]);
        command.arg(listen).stdout(Stdio::null());
        let mut process = kubectl.client.start(command, Some(folder.path()))?;
        let started = Instant::now();
        while UnixStream::connect(&socket).is_err() {
            if let Some(status) = process.status()? {
                return Err(process.failure(status).into());
            }
            if started.elapsed() > LONGEST_START || kubectl.cancel.is_cancelled() {
                return Err(RequestError::NoProxy);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(Self { process: process.into(), socket, _folder: folder })
    }

    fn process(&self) -> MutexGuard<'_, Running> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, path: &str, timeout: Seconds) -> io::Result<(Head, BufReader<Connection>)> {
        let mut stream = UnixStream::connect(&self.socket)?;
        // The proxy refuses any other host.
        let headers = "Host: localhost\r\nAccept: application/json\r\nUser-Agent: allot\r\n";
        stream.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes())?;
        let timeout = Duration::from_secs(timeout);
        let mut reader = BufReader::new(Connection { stream, opened: Instant::now(), timeout });
        Ok((Head::read(&mut reader)?, reader))
    }
}

impl Server for Proxy {
    fn get(&self, path: &str, timeout: Seconds) -> Result<Response, RequestError> {
        let (head, reader) =
            self.send(path, timeout).map_err(|error| read_error(error, timeout))?;
        if head.code == 200 {
            return Ok(Response { body: Body::new(reader, timeout), warnings: head.warnings });
        }
        let mut body = Vec::new();
        // The status says enough, even if the body is cut off.
        let _ = reader.take(MAX_HEAD_BYTES).read_to_end(&mut body);
        Err(RequestError::of_response(head.code, &String::from_utf8_lossy(&body), head.retry_after))
    }

    fn show_login_prompt(&self) {
        self.process().show_stderr();
    }

    fn close(&self) {
        self.process().end();
    }
}

/// A connection whose reads fail once it has been open for `timeout`.
struct Connection {
    stream: UnixStream,
    opened: Instant,
    timeout: Duration,
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // After Ctrl-Z the time may be up although the answer has long come, so it gets a look.
            let left = self.timeout.saturating_sub(self.opened.elapsed()).max(POLL_INTERVAL);
            // macOS refuses this once the other end has closed, and the read then cannot block.
            let _ = self.stream.set_read_timeout(Some(left));
            match self.stream.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}

/// The parts of a response's head that matter.
struct Head {
    code: u16,
    /// A number of seconds.
    retry_after: Option<u64>,
    warnings: Vec<String>,
}

impl Head {
    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut bytes = Vec::new();
        let mut reader = reader.take(MAX_HEAD_BYTES);
        while !bytes.ends_with(b"\r\n\r\n") {
            if reader.read_until(b'\n', &mut bytes)? == 0 {
                return Err(io::Error::other("it gave no answer"));
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&bytes).map_err(io::Error::other)?;
        let values = |name: &'static str| {
            let named =
                response.headers.iter().filter(move |it| it.name.eq_ignore_ascii_case(name));
            named.map(|header| String::from_utf8_lossy(header.value))
        };
        // A warning comes as `299 - "text"`.
        let as_kubectl_prints = |value: &str| {
            let text: String = serde_json::from_str(value.strip_prefix("299 - ")?).ok()?;
            Some(format!("Warning: {text}"))
        };
        Ok(Self {
            code: response.code.unwrap_or_default(),
            retry_after: values("Retry-After").find_map(|value| value.trim().parse().ok()),
            warnings: values("Warning").filter_map(|value| as_kubectl_prints(&value)).collect(),
        })
    }
}
