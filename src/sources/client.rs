//! Runs a cluster's own client program, such as kubectl, without a shell and within a time limit.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::engine::CancelToken;
use crate::engine::model::units::Seconds;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::language::quantity::{self, write_duration};
use crate::language::text::printable_lines;
use crate::sources::input::MAX_BYTES;

const POLL_INTERVAL: Duration = Duration::from_millis(2);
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

    fn finish(self) -> Stderr {
        let text = printable_lines(decode::text(&self.bytes).trim());
        Stderr { text, was_shown: self.shows_text }
    }
}

/// Ends a program and all the processes that it has started, such as a login helper. They cannot be
/// ended as a process group, because a group of their own could not read the terminal.
fn kill_with_descendants(child: &mut Child) {
    if let Ok(mut system) = System::new() {
        let details = ProcessRefreshKind::nothing().without_tasks();
        let remove_dead_processes = true;
        system.refresh_processes_specifics(ProcessesToUpdate::All, remove_dead_processes, details);
        let mut parents = vec![Pid::from_u32(child.id())];
        while let Some(parent) = parents.pop() {
            for (&id, process) in system.processes() {
                if process.parent() == Some(parent) {
                    process.kill();
                    parents.push(id);
                }
            }
        }
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// A client program, and the conditions under which it is run.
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

    pub fn run(&self, command: &mut Command, cancel: &CancelToken) -> Result<Output, ClientError> {
        let Self { program, advice, may_prompt, .. } = *self;
        let no_file = |cause| ClientError::NoTemporaryFile { program, cause };
        let cannot_run = |cause| self.cannot_run(cause);
        let mut stdout = tempfile::tempfile().map_err(no_file)?;
        let stderr_file = tempfile::NamedTempFile::new().map_err(no_file)?;
        let file = stderr_file.reopen().map_err(no_file)?;
        let mut stderr = StderrReader { file, bytes: Vec::new(), shows_text: may_prompt };

        let reads_terminal = may_prompt && io::stdin().is_terminal();
        command
            .stdin(if reads_terminal { Stdio::inherit() } else { Stdio::null() })
            .stdout(stdout.try_clone().map_err(cannot_run)?)
            .stderr(stderr_file.into_file());
        let mut child = command.spawn().map_err(cannot_run)?;
        let started = Instant::now();
        let status = loop {
            std::thread::sleep(POLL_INTERVAL);
            let status = child.try_wait().map_err(cannot_run)?;
            stderr.read_new_text();
            if let Some(status) = status {
                break status;
            }
            if let Some(reason) = self.reason_to_stop(started, &stdout, cancel) {
                kill_with_descendants(&mut child);
                return Err(ClientError::Stopped { reason, stderr: stderr.finish() });
            }
        };
        let stderr = stderr.finish();
        if !status.success() {
            return Err(ClientError::Failed { program, status, stderr, advice });
        }
        stdout.rewind().map_err(cannot_run)?;
        Ok(Output { stdout, stderr })
    }
}
