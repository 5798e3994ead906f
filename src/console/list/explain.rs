//! The two ways in which a pane explains a row: in a popup on Enter, and in the Why panel.

use crate::console::list::effect::Effect;
use crate::console::model::Model;
use crate::engine::Cluster;
use crate::engine::model::refusal::Kind;
use crate::language::Question;
use crate::report::answers::why::{add_use, explanation};
use crate::report::page::Page;
use crate::workspace::Subject;

/// Builds the Why panel's page for a row. It runs on a worker thread, since it may be slow.
pub type Explainer = Box<dyn FnOnce() -> Page + Send>;

/// The effect of running the `why` command on `subject`.
pub fn ask_why(cluster: &Cluster, subject: &Subject) -> Option<Effect> {
    let (kind, name, group) = match *subject {
        Subject::Node(id) => (Kind::Node, &cluster.nodes[id].name, None),
        Subject::Domain(id) => (Kind::Domain, &cluster.domains[id].name, None),
        Subject::Job(id) | Subject::Pod(_, id, _) => (Kind::Job, &cluster.jobs[id].name, None),
        Subject::Consumer(id) => {
            let consumer = &cluster.consumers[id];
            (Kind::Consumer, &consumer.name, Some(consumer.spec.group.clone()))
        }
        Subject::Refusal(_) => return None,
    };
    let question = Question::Why { kind: Some(kind), name: Some(name.clone()), group };
    Some(Effect::Ask { title: format!("why {name}"), question })
}

/// Explains `subject` as the `why` command does.
pub fn explain_subject(model: &Model, subject: Subject) -> Explainer {
    let cluster = model.cluster().clone();
    let meter = model.workspace.meter();
    Box::new(move || {
        let mut page = explanation(&cluster, &subject, &[]).page;
        add_use(&mut page, &cluster, &meter, &subject);
        page
    })
}

/// Wraps a page that is already written.
pub fn explain_with(page: Page) -> Explainer {
    Box::new(|| page)
}
