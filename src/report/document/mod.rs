//! The file that `report` writes, in Markdown or as one HTML page. This file decides the sections
//! and their order.

mod advice;
mod figures;
mod findings;
mod html;
mod markdown;
mod svg;

use serde_json::Value;

use crate::engine::model::caveats::Unsure;
use crate::file;
use crate::file::disk::has_extension;
use crate::file::seal::Output;
use crate::report::answers::{diff, notices, survive};
use crate::report::chart::Chart;
use crate::report::columns::Rows;
use crate::report::document::figures::NodeBars;
use crate::report::page::Page;
use crate::report::presentation::Terms;
use crate::report::view::{AnswerError, View};
use crate::workspace::ReportContents;

/// A report's content, in no particular format.
struct Document {
    title: String,
    terms: &'static Terms,
    sections: Vec<Section>,
}

struct Section {
    title: &'static str,
    parts: Vec<Part>,
}

impl Section {
    fn of_text(title: &'static str, page: Page) -> Self {
        Self { title, parts: vec![Part::Text(page)] }
    }
}

enum Part {
    Text(Page),
    Bars(Vec<NodeBars>),
    Chart(Chart),
    Commands(Vec<String>),
}

impl Document {
    /// The recommendation comes first, and the evidence follows in increasing detail.
    fn of(contents: &ReportContents) -> Self {
        let after = &contents.after;
        let findings = findings::findings(contents);
        let mut sections = Vec::new();

        let recommendation = advice::recommendation(contents, &findings);
        if !recommendation.is_empty() {
            sections.push(Section::of_text("Recommendation", recommendation));
        }
        sections.extend(contents.comparison.as_ref().map(advice::comparison));
        sections.push(Section::of_text("Findings", findings));
        sections.extend(contents.advice.iter().map(|plan| advice::section(plan)));
        sections.extend(contents.replay.as_ref().map(advice::replayed_log));

        sections.push(Section::of_text("In figures", figures::summary(contents)));
        let refusals = findings::refusals(contents);
        if !refusals.is_empty() {
            sections.push(Section::of_text("What was refused", refusals));
        }
        sections.push(figures::nodes(contents));
        sections.push(Section::of_text("Room left", figures::room(contents)));

        let failures = |failures| survive::page(after, failures).without_cluster_note();
        sections
            .push(Section::of_text("If a node is lost", failures(&contents.drills_after.nodes)));
        if !contents.drills_after.zones.is_empty() {
            sections.push(Section::of_text(
                "If a zone is lost",
                failures(&contents.drills_after.zones),
            ));
        }

        sections.push(Section::of_text("What changed", diff::page(&contents.before, after)));
        if !contents.script.is_empty() {
            let parts = vec![Part::Commands(contents.script.clone())];
            sections.push(Section { title: "The commands", parts });
        }
        Self {
            title: format!("Capacity report: {}", after.settings.name),
            terms: after.terms(),
            sections,
        }
    }
}

/// The answer of `report`. Completing it writes the file, and its page confirms that.
pub struct ReportView<'a> {
    pub contents: &'a ReportContents,
}

impl<'a> View<'a> for ReportView<'a> {
    fn complete(&self) -> Result<(), AnswerError> {
        let path = &self.contents.path;
        let document = Document::of(self.contents);
        let is_markdown = has_extension(path, &["md"]);
        let text = if is_markdown { markdown::render(&document) } else { html::render(&document) };
        file::replace(path, Output::Report.seal(text).as_bytes())?;
        Ok(())
    }

    fn page(&self) -> Page {
        notices::wrote(&self.contents.path, &[]).page()
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        notices::wrote(&self.contents.path, &[]).json()
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
