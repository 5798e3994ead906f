//! `show findings`: everything that is wrong or close to it, the worst first.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::plan::findings::Finding;
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, left};
use crate::report::view::View;
use crate::report::wording::findings::{headline, reason};
use crate::report::wording::notes::Notes;
use crate::report::wording::unsure;

pub struct FindingsView<'a> {
    pub cluster: &'a Cluster,
    pub findings: &'a [Finding],
}

fn rows<'a>(cluster: &'a Cluster, findings: &'a [Finding]) -> Rows<'a> {
    let mut columns = Columns::<&Finding>::new();
    columns.set_tone(|finding| finding.kind().tone());
    columns.add("name", |finding| json!(finding.name(cluster)));
    columns.add("finding", |finding| json!(finding.kind().word()));
    columns.add("severity", |finding| json!(finding.kind().severity().word()));
    columns
        .add("message", |finding| json!(headline(cluster, finding)))
        .shown_at(1, left("finding"));
    columns.add("why", |finding| json!(reason(cluster, finding))).shown_at(2, left("why"));
    columns.rows(findings)
}

impl<'a> View<'a> for FindingsView<'a> {
    fn page(&self) -> Page {
        self.filtered_page(rows(self.cluster, self.findings))
    }

    fn filtered_page(&self, rows: Rows<'a>) -> Page {
        let mut page = Page::of_table(rows.table(), "Nothing was found.");
        page.append(unsure::page(&self.unsure()));
        page.append(self.notes().page());
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.cluster, self.findings))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::of_unknown_load(self.cluster)
    }

    fn notes(&self) -> Notes {
        Notes::of_cluster(self.cluster)
    }
}
