//! Runs a cluster's own client: with no shell, and a time limit.

use std::fs::File;
use std::io;
use std::io::{IsTerminal, Read, Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::engine::CancelToken;
use crate::engine::units::Seconds;
use crate::file::decode;
use crate::file::disk::too_large;
use crate::language::quantity::write_duration;
use crate::language::text::printable_lines;

const POLL: Duration = Duration::from_millis(50);
const MOST_SAID: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub timeout: Seconds,
    /// The Kubernetes context that was asked for, and the one that has been read.
    pub context: Option<String>,
    pub pinned: Option<String>,
    /// The terminal is free for a login.
    pub may_prompt: bool,
}

pub(super) struct Ran {
    /// In a file without a name: it may be larger than memory should hold, and may hold secrets.
    pub output: File,
    /// On standard error.
    pub said: String,
}

pub(super) struct Failure {
    pub message: String,
    pub said: String,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, said: String::new() }
    }
}

/// Ends all that a process has started, such as a login helper. A process group of their own would
/// keep them from the terminal.
fn end_descendants(root: u32) {
    let Ok(mut system) = System::new() else { return };
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let mut parents = vec![Pid::from_u32(root)];
    while let Some(parent) = parents.pop() {
        for (&id, child) in
            system.processes().iter().filter(|(_, process)| process.parent() == Some(parent))
        {
            child.kill();
            parents.push(id);
        }
    }
}

/// What a program says, read as it comes.
struct Voice {
    file: File,
    said: Vec<u8>,
    is_relayed: bool,
}

impl Voice {
    fn listen(&mut self) {
        let known = self.said.len();
        let _ = (&self.file).take(1 << 20).read_to_end(&mut self.said);
        if self.is_relayed {
            let _ = write!(io::stderr(), "{}", printable_lines(&decode::text(&self.said[known..])));
        }
        self.said.truncate(MOST_SAID);
    }
}

impl Client {
    pub const TIMEOUT: &str = "2m";

    pub fn context(&self) -> Option<&str> {
        self.pinned.as_deref().or(self.context.as_deref())
    }

    pub(super) fn run(
        &self,
        command: &mut tokio::process::Command,
        advice: &str,
        cancel: &CancelToken,
    ) -> Result<File, String> {
        self.run_with(command, advice, false, cancel)
            .map(|ran| ran.output)
            .map_err(|failure| failure.message)
    }

    /// If it `may_prompt`, what it says is shown as it comes, and it may read the terminal.
    pub(super) fn run_with(
        &self,
        command: &mut tokio::process::Command,
        advice: &str,
        may_prompt: bool,
        cancel: &CancelToken,
    ) -> Result<Ran, Failure> {
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => {
                format!("{program} is not on the PATH; install it, or {advice}")
            }
            _ => format!("cannot run {program}: {error}"),
        };
        let no_scratch = |error: io::Error| {
            format!("cannot make a temporary file for {program}'s output: {error}")
        };
        let (mut output, errors) = (
            tempfile::tempfile().map_err(no_scratch)?,
            tempfile::NamedTempFile::new().map_err(no_scratch)?,
        );
        let mut voice = Voice {
            file: errors.reopen().map_err(no_scratch)?,
            said: Vec::new(),
            is_relayed: may_prompt,
        };
        command
            .stdin(if may_prompt && io::stdin().is_terminal() {
                Stdio::inherit()
            } else {
                Stdio::null()
            })
            .stdout(output.try_clone().map_err(failed)?)
            .stderr(errors.into_file())
            .kill_on_drop(true);
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let status = runtime.block_on(async {
            let (mut child, started) = (command.spawn().map_err(failed)?, std::time::Instant::now());
            loop {
                let waited = tokio::time::timeout(POLL, child.wait()).await;
                voice.listen();
                let stop = match waited {
                    Ok(status) => return status.map_err(failed),
                    Err(_) if cancel.is_cancelled() => "cancelled".into(),
                    Err(_) if started.elapsed().as_secs() >= self.timeout => {
                        format!(
                            "{program} timed out after {}; check that the cluster can be reached, or raise --timeout",
                            write_duration(self.timeout)
                        )
                    }
                    Err(_) if output.metadata().is_ok_and(|file| file.len() > crate::sources::MOST_BYTES) => {
                        format!("{program}'s output: {}", too_large(super::MOST_BYTES))
                    }
                    Err(_) => continue,
                };
                child.id().into_iter().for_each(end_descendants);
                let _ = child.kill().await;
                return Err(stop);
            }
        });
        let said = printable_lines(decode::text(&voice.said).trim());
        let quoted = if may_prompt || said.is_empty() { ".".into() } else { format!(":\n{said}") };
        let message = match status {
            Ok(status) if status.success() => {
                output.rewind().map_err(failed)?;
                return Ok(Ran { output, said });
            }
            Ok(status) => format!(
                "{program} failed ({status}){quoted}\nCheck that you are logged in and that {program} works by itself, or {advice}"
            ),
            Err(stop) if quoted == "." => stop,
            Err(stop) => format!("{stop}. It said{quoted}"),
        };
        Err(Failure { message, said })
    }
}
