//! The log of recent requests, which `show events`, `why` and reports read.

use std::sync::Arc;

use crate::engine::model::event::Events;
use crate::engine::model::units::Time;
use crate::language::redact;
use crate::workspace::{Refused, Workspace};

const MAX_ENTRIES: usize = 1000;

#[derive(Clone, Debug)]
pub struct LogEntry {
    /// The cluster's time after the request.
    pub at: Time,
    /// The request as it was typed, but redacted. Empty for a tick of the console's clock.
    pub text: String,
    pub outcome: Result<Events, Arc<Refused>>,
}

impl Workspace {
    pub(super) fn write_log(&mut self, text: &str, outcome: Result<Events, Arc<Refused>>) {
        self.write_log_at(self.cluster().now(), text, outcome);
    }

    pub(super) fn write_log_at(
        &mut self,
        at: Time,
        text: &str,
        outcome: Result<Events, Arc<Refused>>,
    ) {
        if outcome.is_err() {
            self.previewed_refusal = None;
        }
        self.log.push_back(Arc::new(LogEntry { at, text: redact(text), outcome }));
        if self.log.len() > MAX_ENTRIES
            && let Some(oldest) = self.log.pop_front()
            && oldest.outcome.is_err()
        {
            self.forgotten_refusals += 1;
        }
    }

    /// Makes `why` explain a refusal that was only previewed, and so is not in the log.
    pub fn remember(&mut self, refused: Arc<Refused>) {
        self.previewed_refusal = Some(refused);
    }
}
