//! Runs a cluster's own client: with no shell, no input and a time limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use crate::engine::Watch;
use crate::engine::units::Seconds;
use crate::file::disk::too_large;
use crate::language::quantity::write_duration;
use crate::language::text::printable_lines;

const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub timeout: Seconds,
    /// The Kubernetes context.
    pub context: Option<String>,
}

impl Client {
    pub const TIMEOUT: &str = "2m";

    /// The program's output, in a file without a name: it may be larger than memory should hold, and may hold secrets.
    pub(super) fn run(
        &self,
        command: &mut tokio::process::Command,
        advice: &str,
        watch: &Watch,
    ) -> Result<File, String> {
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => format!("{program} is not on the PATH; install it, or {advice}"),
            _ => format!("cannot run {program}: {error}"),
        };
        let scratch = || {
            tempfile::tempfile()
                .map_err(|error| format!("cannot make a temporary file for {program}'s output: {error}"))
        };
        let (mut output, mut errors) = (scratch()?, scratch()?);
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone().map_err(failed)?)
            .stderr(errors.try_clone().map_err(failed)?)
            .kill_on_drop(true);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let status = runtime.block_on(async {
            let (mut child, started) = (command.spawn().map_err(failed)?, std::time::Instant::now());
            loop {
                let stop = match tokio::time::timeout(POLL, child.wait()).await {
                    Ok(status) => return status.map_err(failed),
                    Err(_) if watch.cancelled() => "cancelled".into(),
                    Err(_) if started.elapsed().as_secs() >= self.timeout => {
                        format!(
                            "{program} timed out after {}; check that the cluster can be reached, or raise --timeout",
                            write_duration(self.timeout)
                        )
                    }
                    Err(_) if output.metadata().is_ok_and(|file| file.len() > super::MOST_BYTES) => {
                        format!("{program}'s output: {}", too_large(super::MOST_BYTES))
                    }
                    Err(_) => continue,
                };
                let _ = child.kill().await;
                return Err(stop);
            }
        })?;
        if !status.success() {
            let mut said = Vec::new();
            errors.rewind().and_then(|()| errors.take(2000).read_to_end(&mut said)).map_err(failed)?;
            let said = printable_lines(String::from_utf8_lossy(&said).trim());
            return Err(format!(
                "{program} failed ({status}):\n{said}\nCheck that you are logged in and that {program} works by itself, or {advice}"
            ));
        }
        output.rewind().map_err(failed)?;
        Ok(output)
    }
}
