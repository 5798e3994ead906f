//! Turns an [`Answer`] into a page, JSON or CSV. Each kind of answer has a file here or in
//! `listings`, whose type implements [`View`].

pub mod accepted;
pub mod advice;
pub mod blocked;
pub mod check;
pub mod compare;
pub mod diff;
pub mod diff_with_file;
mod filtered;
pub mod fit;
mod grow;
mod grow_for_log;
pub mod host;
pub mod job_use;
pub mod json;
pub mod notices;
pub mod refused;
pub mod replay;
mod sbatch;
pub mod services;
pub mod size;
pub mod survive;
pub mod usage_read;
pub mod watch;
pub mod when;
pub mod why;

use crate::engine::model::caveats::Unsure;
use crate::plan::fixes::Fix;
use crate::report::columns::Rows;
use crate::report::document::ReportView;
use crate::report::listings;
use crate::report::listings::capabilities::CapabilitiesView;
use crate::report::listings::events::EventsView;
use crate::report::listings::findings::FindingsView;
use crate::report::listings::usage::UsageView;
use crate::report::page::Page;
use crate::report::view::{AnswerError, View};
use crate::workspace::Answer;

/// The inputs for formatting an answer that the answer itself does not hold.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    /// The request as it was typed.
    text: &'a str,
    /// The fixes for the answer's refusal, if it has one.
    fixes: &'a [Fix],
}

impl Answer {
    fn view<'a>(&'a self, context: Context<'a>) -> Box<dyn View<'a> + 'a> {
        let Context { text, fixes } = context;
        match self {
            Self::Accepted(accepted) => Box::new(accepted::AcceptedView { accepted, text }),
            Self::Refused(refused) => Box::new(refused::RefusedView { refused, fixes }),

            Self::Listing(listing, cluster) => listings::view(*listing, cluster),
            Self::Events(log, cluster) => Box::new(EventsView { cluster, log }),
            Self::Blocked(steps) => Box::new(blocked::BlockedView { steps }),
            Self::Capabilities(capabilities, cluster) => {
                Box::new(CapabilitiesView { cluster, capabilities })
            }
            Self::Findings(findings, cluster) => Box::new(FindingsView { cluster, findings }),
            Self::Usage(table, cluster) => Box::new(UsageView { cluster, table }),
            Self::Filtered(whole, filter) => {
                Box::new(filtered::FilteredView { whole: whole.view(context), filter })
            }

            Self::Advice(advice) => Box::new(advice::AdviceView { advice }),
            Self::Compare(comparison) => Box::new(compare::CompareView { comparison }),
            Self::Diff(before, after) => Box::new(diff::DiffView { before, after }),
            Self::DiffWithFile(file, before, after) => {
                Box::new(diff_with_file::DiffWithFileView { file, before, after })
            }
            Self::Fit(query, fit, cluster) => Box::new(fit::FitView { cluster, query, fit }),
            Self::Grow(purchases, cluster) => Box::new(grow::GrowView { cluster, purchases }),
            Self::GrowForLog(purchases) => Box::new(grow_for_log::GrowForLogView { purchases }),
            Self::JobUse(log) => Box::new(job_use::JobUseView { log }),
            Self::Replay(replay) => Box::new(replay::ReplayView { replay }),
            Self::Sbatch(prediction, cluster) => {
                Box::new(sbatch::SbatchView { cluster, prediction })
            }
            Self::Size(spec, cluster) => Box::new(size::SizeView { cluster, spec }),
            Self::Survive(failures, cluster) => {
                Box::new(survive::SurviveView { cluster, failures })
            }
            Self::When(when, cluster) => Box::new(when::WhenView { cluster, when }),
            Self::Why(subject, cluster, meter) => Box::new(why::WhyView {
                cluster,
                meter,
                subject,
                fixes,
                decision: Default::default(),
            }),

            Self::Report(contents) => Box::new(ReportView { contents }),
            Self::Switched(switched) => Box::new(notices::switched(switched)),
            Self::UsageRead(report, cluster) => {
                Box::new(usage_read::UsageReadView { cluster, report: report.as_deref() })
            }
            Self::Wrote(path, warnings) => Box::new(notices::wrote(path, warnings)),
            Self::WouldReplace(objection) => Box::new(notices::would_replace(objection)),
            Self::Replayed(replayed) => Box::new(notices::replayed(text, replayed)),
            Self::Discarded(count) => Box::new(notices::discarded(*count)),
        }
    }

    /// Finishes the request: writes a report's file, or checks the columns of `--where` and
    /// `--sort`. A front end calls this once, before it shows the answer.
    pub fn complete(&self) -> Result<(), AnswerError> {
        self.view(Context::default()).complete()
    }

    /// The answer as human-readable text. `text` is the request as typed, and `fixes` are for its
    /// refusal.
    pub fn page(&self, text: &str, fixes: &[Fix]) -> Page {
        self.view(Context { text, fixes }).page()
    }

    /// The answer as one JSON object. The arguments are the same as for [`Self::page`].
    pub fn json<'a>(&'a self, text: &'a str, fixes: &'a [Fix]) -> json::Object<'a> {
        json::Object::new(text, &*self.view(Context { text, fixes }))
    }

    pub fn csv_rows(&self) -> Option<Rows<'_>> {
        self.view(Context::default()).csv_rows()
    }

    /// The caveats: things that the answer depends on but that are not modelled.
    pub fn unsure(&self) -> Unsure {
        self.view(Context::default()).unsure()
    }

    /// The code of a refusal, or of a check that failed. `None` on success.
    pub fn reason(&self) -> Option<&'static str> {
        self.view(Context::default()).reason()
    }
}
