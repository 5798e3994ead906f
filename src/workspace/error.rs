//! The error for a request that cannot be carried out, because of bad input or a failed read or
//! write. A change that the engine refuses is not an error; it is an [`super::Answer`].

use std::path::PathBuf;

use crate::engine::Name;
use crate::file::disk::shown_path;
use crate::file::guard::{OverwriteRisk, needs_force};
use crate::file::scenarios::MAIN;
use crate::file::{FileError, InvalidFile, RenderError};
use crate::language::script::ScriptError;
use crate::language::text::shown;
use crate::language::{ParseError, ValueError};
use crate::native::NativeError;
use crate::sources::SourceError;
use crate::sources::job_log::JobLogError;
use crate::sources::kubernetes::KubernetesError;
use crate::sources::usage::UsageError;
use crate::workspace::follow::UnfinishedFile;
use crate::workspace::import_again::MergeError;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    InvalidFile(#[from] InvalidFile),

    #[error(transparent)]
    Value(#[from] ValueError),

    #[error(transparent)]
    Script(#[from] ScriptError),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Manifest(#[from] KubernetesError),
    #[error(transparent)]
    JobLog(#[from] JobLogError),
    #[error(transparent)]
    Usage(#[from] UsageError),
    #[error(transparent)]
    NativeScript(#[from] NativeError),
    #[error(transparent)]
    UnfinishedFile(#[from] UnfinishedFile),
    #[error("cancelled")]
    Cancelled,

    // Opening and saving.
    /// There is no such file. `similar_sample` is the sample that the user may have meant.
    #[error("{cause}; {}", sample_advice(*.similar_sample))]
    NoSuchCluster { cause: FileError, similar_sample: Option<&'static str> },
    #[error("{} exists; open it, or choose another name", shown_path(.0))]
    AlreadyExists(PathBuf),
    #[error("{} is not a spreadsheet, and only spreadsheets can be opened together; put quotes around a path that has spaces", shown_path(.0))]
    NotASpreadsheet(PathBuf),
    #[error("cannot write {}: {cause}", shown_path(.path))]
    CannotCreate { path: PathBuf, cause: std::io::Error },
    #[error("a script cannot open another cluster")]
    OpenInScript,
    #[error("this cluster has no file yet; name one, as in `save my-cluster.toml`")]
    NoFileYet,
    #[error("cannot write {}: {cause}", shown_path(.path))]
    CannotSave { path: PathBuf, cause: RenderError },
    #[error("{}", needs_force(.0))]
    WouldReplace(OverwriteRisk),
    #[error(
        "{} exists, and is not an unedited import. The new import cannot be merged into it, since \
         {cause}\nChoose another name, or add --force to replace it and keep a copy.",
        shown_path(.path)
    )]
    CannotImportAgain { path: PathBuf, cause: MergeError },
    #[error("some of these changes came back whole, and no commands stand for them")]
    NoCommandsForChanges,
    #[error(
        "the cluster has changed since you saw the plan, and the same question now gives no \
         commands; nothing was written, so ask again to see why"
    )]
    PlanIsGone,
    #[error("there is nothing to write: none of your changes works at present; see `show blocked`")]
    OnlyBlockedChanges,
    #[error("`{MAIN}` cannot be dropped; `scenario {MAIN} --from NAME` replaces it")]
    CannotDropMain,

    // Other files that a request reads.
    #[error("{} is not a file", shown(&.0.to_string_lossy()))]
    NotAFile(PathBuf),
    #[error("{} is not a file; paste the manifest instead", shown_path(.0))]
    ManifestIsNotAFile(PathBuf),
    #[error("no manifest has been pasted")]
    NothingPasted,
    #[error("Slurm rejects the job: {0}")]
    UnreadableSubmission(Name),

    // Questions.
    #[error("nothing has been refused; name a domain, job, node or consumer")]
    NothingRefused,
    #[error("--wait needs a log: name one, or `replay` it first")]
    NoJobLog,
    #[error("{} is a log of jobs; give the mean wait to reach, as in --wait 10m", shown_path(.0))]
    JobLogWithoutWait(PathBuf),
    #[error("{}: `grow` takes plain changes, not {}", shown_path(.path), shown(.statement))]
    NotAPlainChange { path: PathBuf, statement: String },

    // `refresh` and `recover`.
    #[error("Your changes stay as they are, since {0}")]
    NotRefreshed(ReplayError),
    #[error("`recover` works only in the console")]
    NoJournal,
    #[error("there are no unsaved changes to recover for this cluster")]
    NothingToRecover,
    #[error("The unsaved changes were not recovered: {cause}\nThe journal is kept: {}", shown_path(.journal))]
    NotRecovered { cause: Box<ReplayError>, journal: PathBuf },
}

/// The reason why unsaved changes cannot be replayed at all.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("the journal is damaged: {}", .0.first_message())]
    DamagedCluster(InvalidFile),
    #[error(transparent)]
    DamagedScenario(InvalidFile),

    #[error(transparent)]
    DamagedCommand(#[from] ParseError),
    #[error("together with the newer changes they make no cluster: {cause}")]
    CannotMerge { cause: Name },
    #[error(
        "they would overwrite newer changes:\n  {}\n`recover --force` lets them, and can be undone.",
        list_conflicts(.0)
    )]
    Conflicts(Vec<String>),
    #[error(
        "they hold a whole cluster from before the file was last written, and do not say what has \
         been added since.\n`recover --force` puts that cluster in the file's place, and can be undone."
    )]
    UnknownBase,
}

fn sample_advice(similar_sample: Option<&str>) -> String {
    match similar_sample {
        Some(sample) => format!("did you mean the sample `{sample}`?"),
        None => "`allot samples` lists the built-in clusters".into(),
    }
}

fn list_conflicts(conflicts: &[String]) -> String {
    const MAX_LISTED: usize = 20;
    let mut lines: Vec<_> = conflicts.iter().take(MAX_LISTED).map(String::as_str).collect();
    if conflicts.len() > MAX_LISTED {
        lines.push("and more");
    }
    lines.join("\n  ")
}
