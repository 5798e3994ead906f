//! `show capabilities`: for each leaf consumer and shape, how many tasks run, how many wait, and
//! how many more could start.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::plan::capabilities::Capability;
use crate::report::answers::fit::{fit_count, fit_limit};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::blank_zero;
use crate::report::listings::shapes::meaning;
use crate::report::page::{Page, Tone, left, right};
use crate::report::pane_columns::{PaneColour, pane_position};
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{states, unsure};

pub struct CapabilitiesView<'a> {
    pub cluster: &'a Cluster,
    pub capabilities: &'a [Capability],
}

/// The name of a row's shape. Tasks that have no shape are counted under `other`.
pub fn shape(capability: &Capability) -> &str {
    capability.shape.as_deref().unwrap_or("other")
}

pub fn columns(cluster: &Cluster) -> Columns<'_, &Capability> {
    let leaf = |row: &Capability| &cluster.consumers[row.leaf];
    let mut columns = Columns::<&Capability>::new();
    columns.add("name", move |row| json!(format!("{} {}", leaf(row).name, shape(row))));
    columns
        .add("consumer", move |row| json!(leaf(row).name))
        .shown_at(1, left("consumer"))
        .searched_by(move |row| Some(&*leaf(row).name));
    columns
        .add("group", move |row| json!(leaf(row).spec.group))
        .shown_at(2, left(cluster.terms().group))
        .with_text(move |row| states::group(&leaf(row).spec.group))
        .searched_by(move |row| Some(&*leaf(row).spec.group));
    columns
        .add("shape", |row| json!(row.shape))
        .shown_at(3, left("shape"))
        .with_text(|row| shape(row).into())
        .in_pane(pane_position(1))
        .searched_by(|&row| Some(shape(row)));
    columns.add_to_pane(pane_position(2).drop_priority(3).muted(), left(""), |row| {
        meaning(shape(row)).into()
    });
    columns
        .add("running", |row| json!(row.running))
        .shown_at(4, right("running"))
        .with_text(|row| blank_zero(row.running))
        .in_pane(pane_position(3).colour(PaneColour::Task));
    columns
        .add("waiting", |row| json!(row.waiting))
        .shown_at(5, right("waiting"))
        .with_text(|row| blank_zero(row.waiting))
        .pane_heading(right(cluster.words().waiting))
        .in_pane(pane_position(4).colour(PaneColour::Warning));
    columns
        .add("more", |row| json!(row.more.as_ref().and_then(|fit| fit.count)))
        .shown_at(6, right("more"))
        .with_text(|row| row.more.as_ref().map(fit_count).unwrap_or_default());
    columns
        .add("limited_by", |row| json!(row.more.as_ref().and_then(|fit| fit.limited_by.as_ref())))
        .shown_at(7, left("what stops the next"))
        .with_text(|row| row.more.as_ref().map(fit_limit).unwrap_or_default());
    columns
        .add("unsure", |row| row.more.as_ref().map_or(json!([]), |fit| unsure::json(&fit.unsure)));
    columns
}

impl<'a> View<'a> for CapabilitiesView<'a> {
    fn page(&self) -> Page {
        self.filtered_page(columns(self.cluster).rows(self.capabilities))
    }

    fn filtered_page(&self, rows: Rows<'a>) -> Page {
        let mut page = Page::of_table(rows.table(), "There are no consumers.");
        if !self.capabilities.is_empty() {
            page.add_line(
                Tone::Muted,
                "Figures are tasks. Each line stands alone, and may count slots that would be \
                 taken back.",
            );
        }
        page.append(self.notes().page());
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(columns(self.cluster).rows(self.capabilities))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        self.capabilities.iter().flat_map(|row| &row.more).map(|fit| &fit.unsure).collect()
    }

    fn notes(&self) -> Notes {
        Notes::of_cluster(self.cluster)
    }
}
