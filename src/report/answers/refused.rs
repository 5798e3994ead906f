//! The answer to a request that was refused: why, and which commands would work instead.

use serde_json::{Value, json};

use crate::engine::Refusal;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::language::text::printable;
use crate::plan::fixes::{Fix, Remedy};
use crate::report::answers::accepted::surge_fields;
use crate::report::columns::Rows;
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{fixes, refusal, states, unsure};
use crate::workspace::{LogEntry, Logged, Refused};

/// The line above a list of fixes.
pub const FIXES_HEADING: &str = "this would work:";

pub struct RefusedView<'a> {
    pub refused: &'a Refused,
    pub fixes: &'a [Fix],
}

impl<'a> View<'a> for RefusedView<'a> {
    fn page(&self) -> Page {
        page(self.refused, self.fixes)
    }

    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn json(&self) -> Value {
        let mut json = json!({"message": headline(self.refused)});
        if let Some(member) = &self.refused.member {
            json["member"] = json!(member);
        }
        values::merge(&mut json, refusal_fields(&self.refused.refusal));
        json["fixes"] = self.fixes.iter().map(fix_json).collect();
        json
    }

    fn unsure(&self) -> Unsure {
        self.refused.refusal.unsure()
    }

    fn reason(&self) -> Option<&'static str> {
        Some(self.refused.refusal.code())
    }

    fn notes(&self) -> Notes {
        refusal::notes(&self.refused.at, &self.refused.refusal)
    }
}

/// Why the request was refused, in a sentence or two.
pub fn headline(refused: &Refused) -> String {
    refusal::headline_for(&refused.at, &refused.refusal, refused.member.as_ref())
}

/// The [`headline`] of a refusal in the log. Empty for any other entry.
pub fn logged_headline(entry: &LogEntry) -> String {
    match &entry.outcome {
        Logged::Refused(refused) => headline(refused),
        Logged::OldRefusal { headline, .. } => headline.clone(),
        Logged::Accepted(_) | Logged::Note { .. } => String::new(),
    }
}

pub fn page(refused: &Refused, fixes: &[Fix]) -> Page {
    let caveats = refused.refusal.unsure();
    let verdict = format!("{}refused: {}", unsure::probably(&caveats), printable(&refused.text));
    let mut page = Page::of_line(unsure::tone(&caveats, Tone::Bad), verdict);
    page.nest(&refusal::page(&refused.at, &refused.refusal, refused.member.as_ref()));
    if !fixes.is_empty() {
        page.add_line(Tone::Good, FIXES_HEADING);
    }
    for fix in fixes {
        // The cost is a comment, so that the whole line can be pasted into a script.
        let (_, cost) = fixes::cost(fix);
        page.add_line(Tone::Plain, format!("  {}  # {cost}", fixes::commands(fix).join("; ")));
    }
    page
}

/// The JSON fields with the details of a refusal.
pub fn refusal_fields(refusal: &Refusal) -> Value {
    let mut json = json!({});
    if let Some(progress) = refusal.progress() {
        json["wanted"] = json!(progress.wanted);
        json["fit"] = json!(progress.fit);
    }
    if let Refusal::NoCapacity(shortage) = refusal {
        if let Some(excess) = &shortage.excess {
            json["quota"] = json!(excess.quota);
        }
        values::merge(&mut json, surge_fields(&shortage.surges));
        json["nodes"] =
            shortage.diagnose().map(|(_, node, causes)| node_json(node, causes)).collect();
    }
    if let Refusal::CannotDrain { losses, blocked, after, .. } = refusal {
        json["degraded"] = json!(states::work_names(after, &losses.degraded));
        json["down"] = json!(states::work_names(after, &losses.down));
        json["waiting"] = json!(states::work_names(after, &losses.waiting));
        json["blocked"] = json!(states::work_names(after, blocked));
    }
    json
}

fn node_json(node: &Node, mut causes: Vec<Cause>) -> Value {
    causes.dedup_by(|a, b| a.code() == b.code());
    json!({"name": node.name, "causes": causes.iter().map(cause_json).collect::<Value>()})
}

fn cause_json(cause: &Cause) -> Value {
    let mut json = json!({"cause": cause.code()});
    if let Some((need, free)) = cause.need_and_free() {
        let is_threads = matches!(cause, Cause::Short { resource: Resource::Threads, .. });
        let figure = if is_threads { values::milli } else { Value::from };
        json["need"] = figure(need);
        json["free"] = figure(free);
    }
    json
}

pub fn fix_json(fix: &Fix) -> Value {
    let (_, cost) = fixes::cost(fix);
    let mut json =
        json!({"summary": fixes::summary(fix), "commands": fixes::commands(fix), "cost": cost});
    if let Remedy::Move { bound } = fix.remedy {
        json["bound"] = bound.into();
    }
    if !fix.outcome.unsure.is_empty() {
        json["unsure"] = unsure::json(&fix.outcome.unsure);
    }
    json
}
