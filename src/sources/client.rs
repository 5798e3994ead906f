//! Runs a cluster's own client program, such as kubectl, without a shell and within a time limit.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::engine::CancelToken;
use crate::engine::model::units::Seconds;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::language::quantity::{self, write_duration};
use crate::language::text::printable_lines;
use crate::sources::child::{GuardedChild, Terminal};
use crate::sources::input::MAX_BYTES;

pub const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// No more than this much of a program's standard error is kept for an error message.
const MAX_STDERR_BYTES: usize = 2000;

// The options of every source that runs a client. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ClientArgs {
    /// How long to wait for kubectl or Slurm's commands
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = quantity::duration)]
    pub timeout: Seconds,
    /// The Kubernetes context
    #[arg(long)]
    pub context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{program} is not on the PATH; install it, or {advice}")]
    NotInstalled { program: &'static str, advice: &'static str },
    #[error("cannot run {program}: {cause}")]
    CannotRun { program: &'static str, cause: io::Error },
    #[error("cannot make a temporary file for {program}'s output: {cause}")]
    NoTemporaryFile { program: &'static str, cause: io::Error },
    /// The program ended with a status other than 0.
    #[error(
        "{program} failed ({status}){}\nCheck that you are logged in and that {program} works by itself, or {advice}",
        .stderr.quoted(":").unwrap_or(".".into())
    )]
    Failed { program: &'static str, status: ExitStatus, stderr: Stderr, advice: &'static str },
    /// allot ended the program.
    #[error("{reason}{}", .stderr.quoted(". It said:").unwrap_or_default())]
    Stopped { reason: StopReason, stderr: Stderr },
}

#[derive(Debug, thiserror::Error)]
pub enum StopReason {
    #[error("cancelled")]
    Cancelled,
    #[error(
        "{program} timed out after {}; check that the cluster can be reached, or raise --timeout",
        write_duration(*.timeout)
    )]
    TimedOut { program: &'static str, timeout: Seconds },
    #[error("{program}'s output: {}", too_large(MAX_BYTES))]
    TooMuchOutput { program: &'static str },
}

/// The start of a program's standard error.
#[derive(Debug)]
pub struct Stderr {
    pub text: String,
    /// Whether the user has already seen the text on the terminal.
    pub was_shown: bool,
}

impl Stderr {
    /// The text on a new line after `lead`, unless it is empty or the user has seen it.
    fn quoted(&self, lead: &str) -> Option<String> {
        if self.was_shown || self.text.is_empty() {
            return None;
        }
        Some(format!("{lead}\n{}", self.text))
    }
}

/// The output of a program that succeeded.
pub struct Output {
    /// A temporary file without a name, since the output may be too large for memory and may hold
    /// secrets.
    pub stdout: File,
    pub stderr: Stderr,
}

/// Reads a program's standard error while the program runs.
struct StderrReader {
    file: File,
    bytes: Vec<u8>,
    /// Whether to copy the text to allot's own standard error, as a login prompt needs.
    shows_text: bool,
}

impl StderrReader {
    fn read_new_text(&mut self) {
        let known = self.bytes.len();
        let _ = (&self.file).take(1 << 20).read_to_end(&mut self.bytes);
        if self.shows_text && self.bytes.len() > known {
            let _ =
                write!(io::stderr(), "{}", printable_lines(&decode::text(&self.bytes[known..])));
        }
        self.bytes.truncate(MAX_STDERR_BYTES);
    }

    fn so_far(&self) -> Stderr {
        let text = printable_lines(decode::text(&self.bytes).trim());
        Stderr { text, was_shown: self.shows_text }
    }
}

/// A client program that has been started. Dropping this ends it, with all that it has started.
pub struct Running {
    client: Client,
    child: GuardedChild,
    stderr: StderrReader,
}

impl Running {
    /// The program's status, once it has ended.
    pub fn status(&mut self) -> Result<Option<ExitStatus>, ClientError> {
        let status = self.child.status().map_err(|cause| self.client.cannot_run(cause))?;
        self.stderr.read_new_text();
        Ok(status)
    }

    /// The error for a program that has ended with this status.
    pub fn failure(&self, status: ExitStatus) -> ClientError {
        let Client { program, advice, .. } = self.client;
        ClientError::Failed { program, status, stderr: self.stderr.so_far(), advice }
    }

    /// Copies the program's new standard error to allot's own, as a login prompt needs.
    pub fn show_stderr(&mut self) {
        self.stderr.shows_text = true;
        self.stderr.read_new_text();
        self.stderr.shows_text = self.client.may_prompt;
    }

    pub fn end(&mut self) {
        self.child.end();
    }
}

/// A client program, and the conditions under which it is run.
#[derive(Clone, Copy)]
pub struct Client {
    pub program: &'static str,
    /// How the user can do without the program. It ends the sentence "install it, or ...".
    pub advice: &'static str,
    pub timeout: Seconds,
    /// Whether the program may read the terminal and write to it, to ask for a login.
    pub may_prompt: bool,
}

impl Client {
    /// A command to which the caller adds arguments, before passing it to [`Self::run`].
    pub fn command(&self) -> Command {
        Command::new(self.program)
    }

    fn cannot_run(&self, cause: io::Error) -> ClientError {
        let Self { program, advice, .. } = *self;
        match cause.kind() {
            io::ErrorKind::NotFound => ClientError::NotInstalled { program, advice },
            _ => ClientError::CannotRun { program, cause },
        }
    }

    fn reason_to_stop(
        &self,
        started: Instant,
        stdout: &File,
        cancel: &CancelToken,
    ) -> Option<StopReason> {
        let Self { program, timeout, .. } = *self;
        if cancel.is_cancelled() {
            Some(StopReason::Cancelled)
        } else if started.elapsed().as_secs() >= timeout {
            Some(StopReason::TimedOut { program, timeout })
        } else if stdout.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            Some(StopReason::TooMuchOutput { program })
        } else {
            None
        }
    }

    fn no_file(&self, cause: io::Error) -> ClientError {
        ClientError::NoTemporaryFile { program: self.program, cause }
    }

    /// Starts the program without waiting for it. The `folder` is removed when the program ends.
    pub fn start(
        &self,
        mut command: Command,
        folder: Option<&Path>,
    ) -> Result<Running, ClientError> {
        let stderr_file = tempfile::NamedTempFile::new().map_err(|cause| self.no_file(cause))?;
        let file = stderr_file.reopen().map_err(|cause| self.no_file(cause))?;
        let stderr = StderrReader { file, bytes: Vec::new(), shows_text: self.may_prompt };
        let reads_terminal = self.may_prompt && io::stdin().is_terminal();
        command
            .stdin(if reads_terminal { Stdio::inherit() } else { Stdio::null() })
            .stderr(stderr_file.into_file());
        let terminal = if self.may_prompt { Terminal::Shared } else { Terminal::Withheld };
        let child = GuardedChild::start(command, terminal, folder)
            .map_err(|cause| self.cannot_run(cause))?;
        Ok(Running { client: *self, child, stderr })
    }

    pub fn run(&self, command: &mut Command, cancel: &CancelToken) -> Result<Output, ClientError> {
        let cannot_run = |cause| self.cannot_run(cause);
        let mut stdout = tempfile::tempfile().map_err(|cause| self.no_file(cause))?;
        command.stdout(stdout.try_clone().map_err(cannot_run)?);
        let mut running = self.start(std::mem::replace(command, self.command()), None)?;
        let started = Instant::now();
        let status = loop {
            std::thread::sleep(POLL_INTERVAL);
            if let Some(status) = running.status()? {
                break status;
            }
            if let Some(reason) = self.reason_to_stop(started, &stdout, cancel) {
                return Err(ClientError::Stopped { reason, stderr: running.stderr.so_far() });
            }
        };
        if !status.success() {
            return Err(running.failure(status));
        }
        stdout.rewind().map_err(cannot_run)?;
        Ok(Output { stdout, stderr: running.stderr.so_far() })
    }
}
