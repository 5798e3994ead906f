//! Builds the read-only [`Context`] that panes and overlays are drawn with.

use crate::console::app::App;
use crate::console::list::context::Context;
use crate::console::overlays::dialog::Dialog;
use crate::engine::model::ask::WorkId;
use crate::workspace::Subject;

impl App {
    pub fn context(&self) -> Context<'_> {
        let cluster = self.cluster();
        let preview = self.verdict.preview();
        Context {
            model: &self.model,
            theme: &self.config.themes[self.config.theme],
            keymap: &self.config.keymap,
            tab: self.tab,
            cluster,
            previewed: preview.map_or(cluster, |preview| &preview.after),
            preview_events: preview.map(|preview| &preview.events),
            shortage: self.verdict.shortage(),
            has_verdict: self.verdict.is_shown(),
            highlighted: self.highlighted_work(),
            recent_changes: &self.recent_changes,
        }
    }

    /// The selected domain or job. None is highlighted while a command is being typed or previewed.
    fn highlighted_work(&self) -> Option<WorkId> {
        let is_typing_command = matches!(self.dialog, Some(Dialog::Form(_) | Dialog::Prompt(_)));
        if is_typing_command || self.verdict.preview().is_some() {
            return None;
        }
        let work = match self.focused_list()?.subject(&self.model)? {
            Subject::Domain(id) => WorkId::Domain(id),
            Subject::Job(id) | Subject::Pod(_, id, _) => WorkId::Job(id),
            Subject::Node(_) | Subject::Consumer(_) | Subject::Refusal(_) => return None,
        };
        self.cluster().has_work(work).then_some(work)
    }
}
