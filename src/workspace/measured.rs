//! The `usage` command, which gives a workspace a history of measured use.

use crate::engine::CancelToken;
use crate::file::samples::OVERSIZED;
use crate::language::request::UsageSource;
use crate::sources;
use crate::sources::usage::FileContents;
use crate::usage::{Meter, Usage};
use crate::workspace::{Answer, Origin, Workspace, WorkspaceError};

impl Workspace {
    /// The measured use, which is the same in every scenario. Undo leaves it alone.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// The measured use with the cluster that it describes, from which the use of any scenario's
    /// nodes follows.
    pub fn meter(&self) -> Meter {
        Meter::new(self.usage.clone(), self.base.cluster.clone())
    }

    /// Reads a history, and adds it to the measured use. After an error, nothing has changed.
    pub(super) fn read_usage(
        &mut self,
        source: &UsageSource,
        cancel: &CancelToken,
    ) -> Result<Answer, WorkspaceError> {
        let mut remarks = Vec::new();
        let measurements = match source {
            UsageSource::File(path) => {
                match sources::usage::read_file(self.readable(path)?, self.cluster(), cancel)? {
                    FileContents::Samples(measurements) => measurements,
                    FileContents::JobLog(log) => {
                        let mut usage = self.usage.clone();
                        let log = usage.job_use.insert(log.into()).clone();
                        self.set_usage(usage);
                        return Ok(Answer::JobUse(log));
                    }
                }
            }
            UsageSource::Prometheus(query) => {
                let history = match sources::usage::read_server(query, self.cluster(), cancel) {
                    Err(_) if cancel.is_cancelled() => return Err(WorkspaceError::Cancelled),
                    result => result?,
                };
                remarks = history.remarks;
                history.measurements
            }
            UsageSource::Clear => {
                self.set_usage(self.usage.without_history());
                return Ok(Answer::UsageRead(None, self.cluster().clone()));
            }
        };
        if cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled);
        }
        // Work that this scenario has deleted may come back with an undo.
        let clusters = [self.cluster(), &self.base.cluster];
        self.set_usage(self.usage.with_history(measurements, &clusters).with_remarks(remarks));
        Ok(Answer::UsageRead(self.usage.last_read.clone(), self.cluster().clone()))
    }

    /// Adds the made-up history, if the workspace is the built-in sample that has one.
    pub(super) fn add_history_of_sample(&mut self) {
        if matches!(self.source.origin, Origin::Sample(OVERSIZED)) {
            let cluster = &self.base.cluster;
            let history = sources::usage::made_up::history(cluster.now());
            self.usage = self.usage.with_history(history, &[cluster]);
        }
    }

    fn set_usage(&mut self, usage: Usage) {
        self.usage = usage;
        // Plans and findings depend on the use, so those that were made earlier no longer hold.
        self.scenarios.next_generation();
    }
}
