//! Reading the script that `sbatch` names.

use crate::engine::caveats::Caveat;
use crate::engine::{Command, Name};
use crate::file::disk::shown_path;
use crate::file::{MOST_BYTES, TextFile};
use crate::language::sbatch::Sbatch;
use crate::plan::sbatch::Submission;
use crate::workspace::{Workspace, WorkspaceError};

impl Workspace {
    pub(super) fn read_submission(&self, sbatch: &Sbatch) -> Result<Submission, WorkspaceError> {
        let Some(path) = &sbatch.script else { return Ok(sbatch.submission("")?) };
        let (file, name) = (TextFile::read(self.readable(path)?, MOST_BYTES)?, shown_path(path));
        let mut submission = sbatch
            .submission(&file.text)
            .map_err(|cause| WorkspaceError::JobScript { path: path.clone(), cause })?;
        if !(file.is_unix() && file.text.starts_with("#!")) {
            submission.unsure.note(&Name::from(&*name), Caveat::Script);
        }
        Ok(submission)
    }

    /// The job gets a name that none of Slurm's could have, so that `script --native` never takes
    /// it for one.
    pub(super) fn submit_command(&self, sbatch: &Sbatch) -> Result<Command, WorkspaceError> {
        let jobs = &self.cluster().jobs;
        let is_free = |name: &Name| {
            jobs.id(name).is_none() && jobs.values().all(|job| job.spec.array() != Some(name))
        };
        let name = (1..).map(|nth| Name::from(format!("new{nth}"))).find(is_free);
        Ok(self.read_submission(sbatch)?.command(self.cluster(), name.unwrap_or_default()))
    }
}
