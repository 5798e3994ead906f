//! The forms of the planners. Each opens filled in, so that it has an answer at once.

use std::cmp::Reverse;

use crate::console::forms::Form;
use crate::console::forms::field::Field;
use crate::engine::Refusal;
use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::Resource;
use crate::engine::model::shortage::Candidates;
use crate::engine::model::table::NodeId;
use crate::language::quantity::write_duration;
use crate::language::{quote, write_percent};
use crate::workspace::Workspace;

const PLANNER_VERBS: [&str; 8] =
    ["forecast", "grow", "rightsize", "consolidate", "roll", "rebalance", "compare", "replay"];

/// A guess at the work that the user wants room for: the last command that was refused for lack of
/// room, or else a copy of the largest domain or job.
fn likely_next_command(workspace: &Workspace) -> Option<String> {
    let lacks_room = |refusal: &Refusal| match refusal {
        Refusal::NoCapacity(shortage) => shortage.scope == Candidates::Group,
        _ => false,
    };
    let refused = workspace.refusals().find(|refused| lacks_room(&refused.refusal));
    if let Some(command) = refused.and_then(|refused| refused.command.as_ref()) {
        return Some(command.to_string());
    }

    let cluster = workspace.cluster();
    // Work that serves requests counts as larger than any batch work.
    let importance = |id: WorkId| {
        let ask = cluster.ask(id);
        let memory_on =
            |&node: &NodeId| ask.holds(&cluster.nodes[node], &cluster.settings)[Resource::Memory];
        (ask.is_service(), cluster.hosts(id).iter().map(memory_on).fold(0, u64::saturating_add))
    };
    let can_be_cloned = cluster.work_ids().filter(|&id| !cluster.ask(id).ends_with_node());
    let largest = can_be_cloned.min_by_key(|&id| Reverse(importance(id)))?;
    let name = cluster.work_name(largest);
    Some(format!("clone {} {}", quote(name), quote(&format!("{name}-2"))))
}

fn flag_word(is_on: bool) -> &'static str {
    if is_on { "true" } else { "false" }
}

impl Form {
    /// The form for the planner that `verb` names.
    pub fn plan(workspace: &Workspace, title: &str, verb: &'static str) -> Self {
        let cluster = workspace.cluster();
        let mut form = Self::of_options(cluster, title.into(), verb, &[]);
        match verb {
            "roll" => {
                form.fields.insert(0, Field::new("nodes", "a name, list or glob; by default, all"));
                form.with("takes", Some("30m"))
            }
            "rightsize" => {
                form.fields.insert(0, Field::new("work", "a name or glob; by default, all"));
                form
            }
            "grow" => {
                form.fields.insert(1, Field::new("script", "a file of commands: more coming work"));
                let machines: Vec<_> =
                    cluster.catalog.machines.keys().map(|name| &**name).collect();
                let like = if machines.is_empty() { "*".into() } else { machines.join(",") };
                form.with("for", likely_next_command(workspace).as_deref())
                    .with("like", Some(&like))
                    .with("mix", Some("true"))
            }
            "replay" => {
                let help = "a file in the Standard Workload Format, or from sacct -P";
                form.fields.insert(0, Field::new("log", help));
                form.with("log", workspace.job_log.as_ref().map(|log| &*log.origin))
            }
            // By default `rebalance` may give up surviving a failure in return for an even load. No
            // other answer on the Plan tab does, so the form asks it not to.
            "rebalance" => {
                let must_survive = cluster.settings.survive.unwrap_or(true);
                form.with("survive", Some(flag_word(must_survive)))
            }
            "forecast" | "compare" => {
                let last = &workspace.comparing.forecast;
                form.with("growth", last.growth.map(write_percent).as_deref())
                    .with("every", Some(&write_duration(last.every)))
                    .with("lasts", Some(&write_duration(last.horizon())))
                    .with("of", last.of.as_deref())
                    .with("survive", last.margin.survive.map(flag_word))
                    .with("zones", last.margin.zones.map(flag_word))
            }
            _ => form,
        }
    }

    pub fn is_for_planner(&self) -> bool {
        PLANNER_VERBS.contains(&self.verb)
    }

    /// The key of the field that is a positional argument of the planner's command.
    pub(super) fn positional_key(&self) -> Option<&'static str> {
        match self.verb {
            "roll" => Some("nodes"),
            "rightsize" => Some("work"),
            "grow" => Some("script"),
            "replay" => Some("log"),
            _ => None,
        }
    }
}
