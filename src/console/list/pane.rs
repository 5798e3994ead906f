//! The trait that each selectable pane implements.

use std::time::Instant;

use crate::console::basics::keymap::Action;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::{Explainer, ask_why, explain_subject};
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::engine::{Cluster, Name};
use crate::workspace::Subject;

/// A pane says which rows it has, how they look, and what each key does to them. Only `title`,
/// `list` and `contents` are required.
pub trait Pane: 'static {
    /// A cheap handle on one row, such as an id. Cells are built from it only when it is on screen.
    type Row: Clone;

    /// The table has a row of column titles.
    const HAS_HEADER: bool = true;
    /// The cursor stays on the last row as rows are added, as in a log, until the user moves it.
    const FOLLOWS_END: bool = false;
    /// Rows can be marked, so that a key acts on several at once.
    const CAN_MARK: bool = false;

    /// The pane's fixed name, such as `Tasks`, by which a tour refers to it.
    fn title(&self) -> &'static str;

    /// The title on the screen, in the terms of the cluster's system, such as `Pods` for
    /// Kubernetes.
    fn display_title(&self, cluster: &Cluster) -> &'static str {
        cluster.terms().reword(self.title())
    }

    /// The names of the sort orders that the sort key cycles through.
    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        Vec::new()
    }

    /// A number that changes whenever the rows change though the cluster does not.
    fn data_version(&self, _: &Model) -> u64 {
        0
    }

    /// If the pane shows an analysis: when an update first made that older than the open cluster.
    fn older_since(&self, _: &Model) -> Option<Instant> {
        None
    }

    /// Adds the rows that pass the filter to the empty `rows`, in order. The vector is reused,
    /// because the allocator seldom returns the memory of a long list to the system.
    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<Self::Row>);

    /// Builds the title, table and footnotes, for a frame that is `width` columns wide inside.
    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, Self::Row>, width: u16) -> Contents;

    /// A name that identifies the row. The cursor, the marks and folding all go by this name.
    fn row_name(&self, _: &Model, _: &Self::Row) -> Option<Name> {
        None
    }

    /// The row that has this name, even if a filter or a fold hides it. A pane whose rows can be
    /// marked needs this, since an update from the source gives everything a new id.
    fn row_named(&self, _: &Model, _: &str) -> Option<Self::Row> {
        None
    }

    /// Whether the cursor starts below this row when the list is first shown.
    fn is_skipped_at_first(&self, _: &Self::Row) -> bool {
        false
    }

    /// Whether the row has rows under it that can be folded away.
    fn can_fold(&self, _: &Self::Row) -> bool {
        false
    }

    /// The node, domain, job or consumer that the row is about.
    fn subject(&self, _: &Model, _: &Self::Row) -> Option<Subject> {
        None
    }

    /// The footer's hint for Enter on this row.
    fn enter_hint(&self, _: &Self::Row) -> &'static str {
        "why"
    }

    /// The effect of Enter on this row. With `None`, Enter folds the row if it can.
    fn on_enter(&self, model: &Model, row: &Self::Row) -> Option<Effect> {
        ask_why(model.cluster(), &self.subject(model, row)?)
    }

    /// The text of the Why panel while this row is selected.
    fn details(&self, model: &Model, row: &Self::Row) -> Option<Explainer> {
        Some(explain_subject(model, self.subject(model, row)?))
    }

    /// The effect of any other key on this row, or `None` if the key does not apply.
    fn on_key(&self, _: &Model, _: &Self::Row, _: Action) -> Option<KeyEffect> {
        None
    }

    /// The effect of the key that creates something, given the selected row.
    fn on_create(&self, _: &Model, _: Option<&Self::Row>) -> Option<KeyEffect> {
        None
    }
}
