//! The words for the nodes and the money that new sizes would free.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::units::Decimal;
use crate::language::text::{counted, thousands};
use crate::plan::consolidate::Saving;
use crate::plan::rightsize::{Gain, Worth};
use crate::report::answers::advice::consolidate::{warnings, with_unit};
use crate::report::figures::{hosts, natural_cmp};
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::wording::{past_load, safety, unsure};
use crate::sort::StableSort;

/// The worth in a few words, and in a sentence.
pub struct WorthInShort {
    pub tone: Tone,
    pub summary: String,
    pub sentence: String,
}

pub fn in_short(cluster: &Cluster, worth: &Worth) -> WorthInShort {
    let terms = cluster.terms();
    let node = terms.node;
    let gain = match worth {
        Worth::Saving(gain) => gain,
        Worth::Unsafe(breach, _) => {
            return WorthInShort {
                tone: Tone::Warning,
                summary: "no room for a failure then".into(),
                sentence: format!("No {node} can go: at these sizes, {}.", safety::breach(breach)),
            };
        }
    };
    let saving = &gain.saving;
    if saving.stages.is_empty() {
        return WorthInShort {
            tone: Tone::Plain,
            summary: format!("no {node} is freed"),
            sentence: format!("That frees no whole {node}."),
        };
    }
    let mut caveats = gain.plan.outcome.unsure.clone();
    caveats.extend(&saving.assurance.unsure);
    let probably = unsure::probably(&caveats);
    let (freed, all) = (saving.stages.len() as u64, cluster.nodes.len() as u64);
    let mut summary = format!("{} of {} can {probably}go", thousands(freed), counted(all, node));
    if saving.by_price {
        summary += &format!(", saving {}", with_unit(terms, saving, saving.total()));
    }
    match saving.past_load.as_ref().and_then(past_load::out_of_memory) {
        Some(harm) => WorthInShort {
            tone: Tone::Warning,
            sentence: format!("By requests, {summary}, but {harm}. Do not consolidate yet."),
            summary: harm,
        },
        None => WorthInShort {
            tone: unsure::tone(&caveats, Tone::Good),
            sentence: format!("Then {summary}."),
            summary,
        },
    }
}

fn removed(saving: &Saving) -> Vec<&str> {
    let mut names: Vec<_> = saving.stages.iter().map(|stage| &*stage.node).collect();
    names.stable_sort_by(|a, b| natural_cmp(a, b));
    names
}

/// The nodes that `consolidate` would remove, and how full the others would have been.
pub fn page(cluster: &Cluster, gain: &Gain) -> Page {
    let terms = cluster.terms();
    let saving = &gain.saving;
    let mut page = Page::default();
    if let Some(today) = &gain.without_resizes {
        let saved = if saving.by_price {
            format!(", and save {}", with_unit(terms, saving, saving.total()))
        } else {
            String::new()
        };
        let today = match today.stages.len() as u64 {
            0 => format!("no {}", terms.node),
            count => counted(count, terms.node),
        };
        let (names, moves) = (hosts(&removed(saving)), counted(saving.moves(), "move"));
        page.add_line(
            Tone::Heading,
            format!(
                "`consolidate` would then remove {names} after {moves}{saved}. At today's sizes, \
                 {today} can go."
            ),
        );
        page.append(warnings(cluster, saving));
    }
    if let Some(past) = &saving.past_load {
        page.append(past_load::page(cluster, past));
    }
    page
}

/// The fields have the meaning that they have for `consolidate`.
pub fn json(worth: Option<&Worth>) -> Value {
    let Some(Worth::Saving(gain)) = worth else {
        return json!({"removable": [], "saving": 0});
    };
    let saving = &gain.saving;
    let today = gain.without_resizes.as_ref().map_or(Decimal(0), Saving::total);
    json!({
        "removable": removed(saving),
        "saving": values::decimal(saving.total()),
        "saving_without_resizes": values::decimal(today),
        "by": if saving.by_price { "price" } else { "count" },
        "past_load": saving.past_load.as_ref().map(past_load::json),
    })
}
