//! The explanation of the selection, for the tabs that show it all the time.

use std::time::Instant;

use ratatui::layout::Rect;

use crate::console::background::Background;
use crate::console::effect::Effect;
use crate::console::keymap::Action;
use crate::console::list::AnyList;
use crate::console::model::Model;
use crate::console::panes::{Explainer, PaneId};
use crate::console::view::scene::Scene;
use crate::console::worker::Worker;
use crate::engine::refusal::Kind;
use crate::engine::{Cluster, Name};
use crate::language::Question;
use crate::report::answers::why::explanation;
use crate::report::page::{Line as TextLine, Page};
use crate::workspace::Subject;

/// The `why` command for a subject.
pub fn ask(cluster: &Cluster, subject: &Subject) -> Option<Effect> {
    let (kind, name, group) = match *subject {
        Subject::Node(id) => (Kind::Node, &cluster.nodes[id].name, None),
        Subject::Domain(id) => (Kind::Domain, &cluster.domains[id].name, None),
        Subject::Job(id) | Subject::Pod(_, id, _) => (Kind::Job, &cluster.jobs[id].name, None),
        Subject::Consumer(id) => (
            Kind::Consumer,
            &cluster.consumers[id].name,
            Some(cluster.consumers[id].spec.group.clone()),
        ),
        Subject::Refusal(_) => return None,
    };
    Some(Effect::Ask(
        format!("why {name}"),
        Question::Why { kind: Some(kind), name: Some(name.clone()), group },
    ))
}

pub fn explainer(cluster: &Cluster, subject: Subject) -> Explainer {
    let cluster = cluster.clone();
    Box::new(move || explanation(&cluster, &subject, &[]).page)
}

/// For a page that was quick to word.
pub fn worded(page: Page) -> Explainer {
    Box::new(|| page)
}

/// A row, and the version of its list.
type Key = ((PaneId, usize, Option<Name>), (u64, u64));

/// `None` if there is nothing to say of the selection.
#[derive(Default)]
pub struct Details(Background<Key, Option<Vec<TextLine>>>);

impl Details {
    /// True if there is news.
    pub fn refresh(
        &mut self,
        model: &Model,
        id: PaneId,
        list: &dyn AnyList,
        worker: &Worker,
        deadline: Instant,
    ) -> bool {
        let at = list.state().cursor;
        let key = ((id, at, list.name(model, at)), list.version(model));
        if self.0.key() != Some(&key) {
            // The old text stays while the same thing is explained again, so that a running clock
            // does not flicker.
            let old =
                self.0.value.take().filter(|_| self.0.key().is_some_and(|(row, _)| *row == key.0));
            let explainer = list.details(model, at);
            self.0.set(Some(key), explainer.as_ref().map(|_| old.unwrap_or_default()));
            if let Some(explain) = explainer {
                self.0.start(worker, |filler| {
                    let lines = explain().lines();
                    filler.update(|details| *details = Some(lines));
                });
            }
        }
        self.0.collect(|_, _| deadline)
    }
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let inner = scene.panel(area, "Why");
    match &scene.app.details.0.value {
        Some(lines) => {
            scene.text(inner, lines, &format!(" {} shows all", scene.key(Action::Explain)));
        }
        None => scene
            .remark(inner, "Select a node, domain, job, consumer or failure to have it explained."),
    }
}
