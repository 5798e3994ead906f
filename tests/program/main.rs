//! The built program, run as its users run it.

// A helper that cannot go on has nothing better to do than fail its test.
#![allow(clippy::unwrap_used)]

mod autoscalers;
mod batch;
mod caveats;
mod command_line;
mod container_sizes;
mod containers;
mod custom_resources;
mod devices;
mod drain_filters;
mod endeca;
mod estate_questions;
mod estates;
mod findings;
mod fixes;
mod formats;
mod golden;
mod held_updates;
mod import_again;
mod inventory;
mod job_edits;
mod job_logs;
mod job_use;
mod kubernetes;
mod kubernetes_live;
mod layers;
mod library;
mod manifests;
mod manual;
mod minutes;
mod named_nodes;
mod native;
mod object_quotas;
mod objects;
mod opt_outs;
mod outputs;
mod plans;
mod pod_preemption;
mod pod_security;
mod preemption;
mod prometheus;
mod pty;
mod queues;
mod readiness;
mod recovery;
mod reports;
mod rightsize;
mod roll;
mod rules;
mod runtime_classes;
mod safety;
mod saving;
mod sbatch;
mod sbatch_options;
mod scenarios;
mod shares;
mod sifting;
mod slurm;
mod slurm_outputs;
mod slurm_queue;
mod storage_classes;
mod templates;
mod terminal;
mod time_zones;
mod trend;
mod usage_files;
mod usage_shown;
mod volume_limits;
mod watch;
mod workloads;
mod yaml;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_allot");

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn fixture_text(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.out, self.err);
        self
    }

    /// Bad input: status 2, and an error with these words.
    #[track_caller]
    fn complains(&self, words: &str) {
        assert!(
            self.status == 2 && self.err.contains(words),
            "status {}, wanted `{words}` in: {}",
            self.status,
            self.err
        );
    }

    fn answers(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A folder to run in, which is also the home folder.
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A file that allot wrote, without the checksum on its last line.
    #[track_caller]
    fn read_output(&self, name: &str) -> String {
        self.read(name).rsplit_once("# Checksum as ").unwrap().0.to_owned()
    }

    /// A stand-in for a cluster's client. Only `bin/` is on the program's PATH, so no real one is
    /// ever run.
    fn client(&self, name: &str, script: &str) {
        // Written by a child, since a file that this process had open for writing could not be run
        // by another thread's.
        let install = Command::new("/bin/sh")
            .current_dir(&self.0)
            .args([
                "-c",
                "mkdir -p bin && printf '%s' \"$2\" > \"bin/$1\" && chmod +x \"bin/$1\"",
                "sh",
                name,
            ])
            .arg(format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"))
            .status();
        assert!(install.unwrap().success());
    }

    fn environment(&self) -> [(&'static str, PathBuf); 5] {
        [
            ("HOME", self.path("")),
            ("XDG_CONFIG_HOME", self.path("config")),
            ("XDG_STATE_HOME", self.path("state")),
            ("PATH", self.path("bin")),
            ("TZ", "UTC".into()),
        ]
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).envs(self.environment());
        command
    }

    fn allot(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(PROGRAM).args(args))
    }

    /// Runs the program from a shell, after `setup`.
    fn allot_after(&self, setup: &str, args: &[&str]) -> Ran {
        Ran::of(
            self.command("/bin/sh")
                .args(["-c", &format!("{setup}; exec \"$@\""), "sh", PROGRAM])
                .args(args),
        )
    }

    /// The JSON answers to commands, which may be joined with `;`.
    fn ask(&self, cluster: &str, commands: &str) -> Vec<Value> {
        let ran = self.allot(&["run", cluster, "--json", "-c", commands]);
        assert!(ran.status < 2, "{}", ran.err);
        ran.answers()
    }
}

#[track_caller]
fn rows(answer: &Value) -> impl Iterator<Item = &Value> {
    answer["rows"].as_array().unwrap().iter()
}

#[track_caller]
fn row<'a>(answer: &'a Value, name: &str) -> &'a Value {
    rows(answer)
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no row {name} in {answer}"))
}

/// The lines of an import but for those that depend on when it was made.
fn timeless(import: &str) -> String {
    let is_timed = |line: &&str| {
        ["clock =", "taken =", "# Checksum"].iter().any(|start| line.starts_with(start))
    };
    import.lines().filter(|line| !is_timed(line)).collect::<Vec<_>>().join("\n")
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
