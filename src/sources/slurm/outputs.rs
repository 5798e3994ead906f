//! The outputs of Slurm's commands, each known by its content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::engine::spec::keywords;
use crate::file::TextFile;
use crate::file::disk::shown_path;
use crate::sources::slurm::{associations, config, nodes};
use crate::sources::{MOST_BYTES, files_in};

keywords!(
    /// Each with the command that prints it.
    Kind {
        Nodes = "scontrol show nodes -d",
        Partitions = "scontrol show partitions -a",
        Jobs = "scontrol show jobs -d",
        Config = "scontrol show config",
        Reservations = "scontrol show reservations",
        Manager = "scontrol show assoc_mgr",
        Licences = "scontrol show licenses",
        Qos = "sacctmgr -P show qos",
        Access = "sacctmgr -P show assoc",
        Shares = "sshare -a -l -P",
    }
);

impl Kind {
    pub fn command(self) -> String {
        crate::engine::settings::Keyword::word(self).into()
    }

    /// The kind of which this is the first line, or the first of a record.
    fn begun_by(line: &str) -> Option<Self> {
        let (line, has) = (line.trim(), |column: &str| {
            line.split('|').any(|title| title.trim().eq_ignore_ascii_case(column))
        });
        let starts = [
            ("PartitionName=", Self::Partitions),
            ("No partitions", Self::Partitions),
            ("JobId=", Self::Jobs),
            ("No jobs in the system", Self::Jobs),
            ("ReservationName=", Self::Reservations),
            ("No reservations in the system", Self::Reservations),
            ("LicenseName=", Self::Licences),
            ("No licenses configured", Self::Licences),
            (config::HEADING, Self::Config),
            (associations::HEADING, Self::Manager),
        ];
        let tables = [
            (["Account", "RawShares"], Self::Shares),
            (["Name", "Priority"], Self::Qos),
            (["Cluster", "QOS"], Self::Access),
        ];
        let is_node = line.starts_with("NodeName=") && !line.contains("CoreIDs=");
        let of_record = starts
            .into_iter()
            .find(|(start, _)| line.starts_with(start))
            .map(|it| it.1)
            .or(is_node.then_some(Self::Nodes));
        of_record.or_else(|| {
            tables
                .into_iter()
                .find(|(columns, _)| {
                    line.contains('|') && columns.iter().all(|it| has(it)) && !has("Submit")
                })
                .map(|it| it.1)
        })
    }
}

fn is_squeue_header(line: &str) -> bool {
    let has = |title| line.split(['|', ' ']).any(|column| column.eq_ignore_ascii_case(title));
    !line.contains('=') && has("JOBID") && has("NODES") && !has("Submit")
}

/// The output of one command, and what to call it in an error.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub origin: String,
    pub text: String,
}

impl Output {
    pub fn read(path: &Path) -> Result<Self, String> {
        Ok(Self { origin: shown_path(path), text: TextFile::read(path, MOST_BYTES)?.text })
    }

    /// What one file has of each kind. Every line keeps its number.
    fn parts(&self) -> BTreeMap<Kind, String> {
        let (mut parts, mut open) = (BTreeMap::<_, (usize, String)>::new(), None);
        // slurm.conf has lines that begin in the same way.
        let is_printed = |kind| match kind {
            Kind::Nodes => self.text.contains("CPUAlloc="),
            Kind::Partitions => {
                self.text.contains("AllocNodes=") || self.text.contains("No partitions")
            }
            _ => true,
        };
        for (number, line) in self.text.lines().enumerate() {
            open = Kind::begun_by(line)
                .filter(|&kind| Some(kind) != open && is_printed(kind))
                .or(open)
                .filter(|_| !is_squeue_header(line));
            if let Some((lines, text)) = open.map(|kind| parts.entry(kind).or_default()) {
                text.extend(["\n".repeat(number - *lines), line.into(), "\n".into()]);
                *lines = number + 1;
            }
        }
        parts.into_iter().map(|(kind, (_, text))| (kind, text)).collect()
    }

    fn why_unknown(&self) -> String {
        let looks_like_nodes = self.text.contains("NodeName=")
            || self.text.contains("NODELIST")
            || self.text.trim_start().starts_with('{');
        let usual = "it is not the output of scontrol, or of sacctmgr or sshare with `|` between the columns";
        format!(
            "{}: {}",
            self.origin,
            nodes::nodes(&self.text).err().filter(|_| looks_like_nodes).unwrap_or(usual.into())
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outputs {
    all: BTreeMap<Kind, Output>,
    /// Why each file of a folder was passed over.
    pub passed_over: Vec<String>,
    /// They were printed just now, and not read from files.
    pub is_live: bool,
    /// The file that has a table from `squeue`.
    squeue: Option<String>,
}

impl Outputs {
    pub fn has(&self, kind: Kind) -> bool {
        self.all.contains_key(&kind)
    }

    pub(super) fn check_not_squeue(&self) -> Result<(), String> {
        match &self.squeue {
            Some(origin) if !self.has(Kind::Jobs) => Err(format!(
                "{origin}: this is squeue's output, which does not say what a job holds of each node; use `{}`",
                Kind::Jobs.command()
            )),
            Some(_) | None => Ok(()),
        }
    }

    pub(super) fn parse<T>(
        &self,
        kind: Kind,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        self.all
            .get(&kind)
            .map(|output| {
                parse(&output.text).map_err(|error| format!("{}: {error}", output.origin))
            })
            .transpose()
    }

    /// For one whose kind is known.
    pub fn add_as(&mut self, kind: Kind, output: Output) {
        self.all.insert(kind, output);
    }

    pub fn add(&mut self, output: &Output) -> Result<(), String> {
        let parts = output.parts();
        if output.text.lines().any(is_squeue_header) {
            self.squeue = Some(output.origin.clone());
        } else if parts.is_empty() {
            return Err(output.why_unknown());
        }
        if let Some((kind, first)) = parts.keys().find_map(|kind| self.all.get_key_value(kind)) {
            return Err(format!(
                "{}: {} has the output of `{}` already; import one snapshot of one cluster",
                output.origin,
                first.origin,
                kind.command()
            ));
        }
        self.all.extend(
            parts
                .into_iter()
                .map(|(kind, text)| (kind, Output { origin: output.origin.clone(), text })),
        );
        Ok(())
    }

    /// A folder may have other files too.
    pub fn add_paths(&mut self, paths: &[PathBuf]) -> Result<(), String> {
        for path in paths {
            if !path.is_dir() {
                self.add(&Output::read(path)?)?;
                continue;
            }
            for file in files_in(path)? {
                let fault = Output::read(&file).and_then(|output| self.add(&output)).err();
                self.passed_over.extend(fault);
            }
        }
        Ok(())
    }
}
