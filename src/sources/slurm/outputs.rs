//! Recognises the outputs of Slurm's commands by their content, and collects one of each kind. A
//! file may hold the outputs of several commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::engine::model::time_zone::TimeZone;
use crate::file::TextFile;
use crate::file::disk::shown_path;
use crate::sources::input::{MAX_BYTES, files_in};
use crate::sources::slurm::conf_file::is_slurm_conf;
use crate::sources::slurm::error::{OutputError, SlurmError};
use crate::sources::slurm::{associations, config, nodes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputKind {
    Nodes,
    Partitions,
    Jobs,
    Config,
    Reservations,
    /// The controller's cache of associations, which has their limits.
    AssociationManager,
    Licences,
    Qos,
    /// The database's associations, which say which QOS each user may use.
    QosAccess,
    Shares,
    Topology,
}

/// The starts of the lines that begin an output, or a record of one.
const LINE_STARTS: [(&str, OutputKind); 15] = [
    ("PartitionName=", OutputKind::Partitions),
    ("No partitions", OutputKind::Partitions),
    ("JobId=", OutputKind::Jobs),
    ("No jobs in the system", OutputKind::Jobs),
    ("ReservationName=", OutputKind::Reservations),
    ("No reservations in the system", OutputKind::Reservations),
    ("LicenseName=", OutputKind::Licences),
    ("No licenses configured", OutputKind::Licences),
    ("SwitchName=", OutputKind::Topology),
    ("BlockName=", OutputKind::Topology),
    ("RingName=", OutputKind::Topology),
    ("TorusName=", OutputKind::Topology),
    ("scontrol: error: No topology information", OutputKind::Topology),
    (config::HEADING, OutputKind::Config),
    (associations::MANAGER_HEADING, OutputKind::AssociationManager),
];

/// Two columns by which the header of each table is recognised.
const TABLE_COLUMNS: [([&str; 2], OutputKind); 3] = [
    (["Account", "RawShares"], OutputKind::Shares),
    (["Name", "Priority"], OutputKind::Qos),
    (["Cluster", "QOS"], OutputKind::QosAccess),
];

impl OutputKind {
    /// The command that prints this output.
    pub fn command(self) -> &'static str {
        match self {
            Self::Nodes => "scontrol show nodes -d",
            Self::Partitions => "scontrol show partitions -a",
            Self::Jobs => "scontrol show jobs -d",
            Self::Config => "scontrol show config",
            Self::Reservations => "scontrol show reservations",
            Self::AssociationManager => "scontrol show assoc_mgr",
            Self::Licences => "scontrol show licenses",
            Self::Qos => "sacctmgr -P show qos",
            Self::QosAccess => "sacctmgr -P show assoc tree",
            Self::Shares => "sshare -a -l -P",
            Self::Topology => "scontrol show topology",
        }
    }

    /// The kind of output that this line begins, or begins a record of.
    fn begun_by(line: &str) -> Option<Self> {
        let line = line.trim();
        if let Some(&(_, kind)) = LINE_STARTS.iter().find(|(start, _)| line.starts_with(start)) {
            return Some(kind);
        }
        // A reservation lists its cores on lines that also begin with `NodeName=`.
        if line.starts_with("NodeName=") && !line.contains("CoreIDs=") {
            return Some(Self::Nodes);
        }
        let has =
            |column: &str| line.split('|').any(|title| title.trim().eq_ignore_ascii_case(column));
        // A table with `Submit` is a log of jobs from sacct, which may have any of the columns.
        if !line.contains('|') || has("Submit") {
            return None;
        }
        let table = TABLE_COLUMNS.iter().find(|([first, second], _)| has(first) && has(second));
        table.map(|&(_, kind)| kind)
    }
}

/// Whether a line is the header of squeue's table, in its default layout or with `|` between the
/// columns.
fn is_squeue_header(line: &str) -> bool {
    let has = |title| line.split(['|', ' ']).any(|column| column.eq_ignore_ascii_case(title));
    !line.contains('=') && has("JOBID") && !has("Submit")
}

fn is_reservation_of_node(line: &str) -> bool {
    line.trim_start().starts_with("ReservationName=") && !line.contains("StartTime=")
}

/// Splits a text into the outputs that it holds. Each is padded with empty lines, so that errors
/// give the line numbers of the whole text.
fn split_by_kind(text: &str) -> BTreeMap<OutputKind, String> {
    #[derive(Default)]
    struct Part {
        text: String,
        lines: usize,
    }
    // Text that is saved together with the outputs may also have lines that begin with `NodeName=`
    // and `PartitionName=`, but it lacks these keys.
    let has_nodes = text.contains("CPUAlloc=");
    let has_partitions = text.contains("AllocNodes=") || text.contains("No partitions");
    let mut parts = BTreeMap::<_, Part>::new();
    let mut current = None;
    for (index, line) in text.lines().enumerate() {
        match OutputKind::begun_by(line) {
            Some(OutputKind::Nodes) if !has_nodes => {}
            Some(OutputKind::Partitions) if !has_partitions => {}
            // From Slurm 23.02 on, a node's record names its reservation on a line of its own.
            Some(OutputKind::Reservations)
                if current == Some(OutputKind::Nodes) && is_reservation_of_node(line) => {}
            Some(kind) => current = Some(kind),
            None => {}
        }
        if is_squeue_header(line) {
            current = None;
        }
        if let Some(kind) = current {
            let part = parts.entry(kind).or_default();
            part.text += &"\n".repeat(index - part.lines);
            part.text += line;
            part.text += "\n";
            part.lines = index + 1;
        }
    }
    parts.into_iter().map(|(kind, part)| (kind, part.text)).collect()
}

/// The error for a text that holds no known output. Where the text seems meant as a list of nodes,
/// the parser of nodes can say better what is wrong.
fn unrecognised(text: &str) -> OutputError {
    let is_meant_as_nodes = text.contains("NodeName=")
        || text.contains("NODELIST")
        || text.trim_start().starts_with('{');
    if is_meant_as_nodes && let Err(error) = nodes::parse(text) {
        return error;
    }
    OutputError::Unrecognised
}

/// The output of one command.
pub struct Output {
    /// The file or the command that errors name.
    pub origin: String,
    pub text: String,
}

/// The outputs that describe one cluster.
#[derive(Default)]
pub struct Outputs {
    by_kind: BTreeMap<OutputKind, Output>,
    /// The origin of a table from squeue, if one was given.
    squeue_origin: Option<String>,
    /// The error of each file in a folder that was skipped.
    pub(super) skipped_files: Vec<SlurmError>,
    /// Whether the commands were run just now, as opposed to saved in files.
    pub(super) is_live: bool,
    /// The zone of the times that have no offset, and in which the cluster shows its times.
    pub(super) time_zone: TimeZone,
    /// Whether it is known that root ran the commands.
    pub(super) is_from_root: bool,
}

impl Outputs {
    /// Reads files and folders. A folder may hold other files too, which are skipped.
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, SlurmError> {
        let mut outputs = Self::default();
        for path in paths {
            if !path.is_dir() {
                outputs.add_file(path)?;
                continue;
            }
            for file in files_in(path)? {
                if let Err(error) = outputs.add_file(&file) {
                    outputs.skipped_files.push(error);
                }
            }
        }
        // Without this error, the cluster would be imported with none of its jobs.
        if let Some(origin) = &outputs.squeue_origin
            && !outputs.has(OutputKind::Jobs)
        {
            return Err(OutputError::Squeue.within(origin));
        }
        // The message about slurm.conf says more than that there is no list of nodes.
        let is_about_conf = |error: &SlurmError| {
            matches!(error, SlurmError::InvalidOutput { cause: OutputError::SlurmConf, .. })
        };
        if !outputs.has(OutputKind::Nodes)
            && let Some(position) = outputs.skipped_files.iter().position(is_about_conf)
        {
            return Err(outputs.skipped_files.swap_remove(position));
        }
        Ok(outputs)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), SlurmError> {
        self.add(&shown_path(path), &TextFile::read(path, MAX_BYTES)?.text)
    }

    /// Adds each output that a text holds.
    pub fn add(&mut self, origin: &str, text: &str) -> Result<(), SlurmError> {
        // A site with no topology prints nothing for it.
        if text.trim().is_empty() {
            return Ok(());
        }
        if is_slurm_conf(text) {
            return Err(OutputError::SlurmConf.within(origin));
        }
        let parts = split_by_kind(text);
        if text.lines().any(is_squeue_header) {
            self.squeue_origin = Some(origin.to_owned());
        } else if parts.is_empty() {
            return Err(unrecognised(text).within(origin));
        }
        if let Some((&kind, first)) = parts.keys().find_map(|kind| self.by_kind.get_key_value(kind))
        {
            let first_origin = first.origin.clone();
            return Err(SlurmError::RepeatedOutput {
                origin: origin.to_owned(),
                first_origin,
                kind,
            });
        }
        for (kind, text) in parts {
            self.insert(kind, Output { origin: origin.to_owned(), text });
        }
        Ok(())
    }

    /// Adds an output whose kind is already known.
    pub(super) fn insert(&mut self, kind: OutputKind, output: Output) {
        self.by_kind.insert(kind, output);
    }

    pub(super) fn has(&self, kind: OutputKind) -> bool {
        self.by_kind.contains_key(&kind)
    }

    /// Parses the output of one kind. Returns `None` if there is no such output.
    pub(super) fn parse<T>(
        &self,
        kind: OutputKind,
        parse: impl FnOnce(&str) -> Result<T, OutputError>,
    ) -> Result<Option<T>, SlurmError> {
        let Some(output) = self.by_kind.get(&kind) else { return Ok(None) };
        parse(&output.text).map(Some).map_err(|error| error.within(&output.origin))
    }
}
