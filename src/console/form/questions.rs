//! The forms of the planners, which are about no name.

use std::cmp::Reverse;

use crate::console::form::{Field, Form};
use crate::engine::Refusal;
use crate::engine::diagnosis::Scope;
use crate::engine::ledger::Resource;
use crate::engine::place::WorkId;
use crate::language::quantity::write_duration;
use crate::language::{quote, write_percent};
use crate::workspace::Workspace;

/// The last command that found no room; or else one more of the largest work.
fn coming_work(workspace: &Workspace) -> Option<String> {
    let lacks_room =
        |refusal: &Refusal| matches!(refusal, Refusal::NoCapacity(it) if it.scope == Scope::Group);
    let refused = workspace.refusals().find(|refused| lacks_room(&refused.refusal));
    if let Some(command) = refused.and_then(|refused| refused.command.as_ref()) {
        return Some(command.to_string());
    }
    let cluster = workspace.cluster();
    let bulk = |&id: &WorkId| {
        let (hosts, ask) = (cluster.hosts(id), cluster.ask(id));
        let memory = hosts
            .iter()
            .map(|&node| ask.holds(&cluster.nodes[node], &cluster.settings)[Resource::Memory]);
        (ask.serves(), memory.fold(0, u64::saturating_add))
    };
    let largest = cluster
        .work_ids()
        .filter(|&id| !cluster.ask(id).ends_with_node())
        .min_by_key(|id| Reverse(bulk(id)));
    let name = cluster.work_name(largest?);
    Some(format!("clone {} {}", quote(name), quote(&format!("{name}-2"))))
}

impl Form {
    /// `verb` is that of a planner. The form is filled in so that it has an answer at once.
    pub fn plan(workspace: &Workspace, title: &str, verb: &'static str) -> Self {
        let (cluster, comparing) = (workspace.cluster(), &workspace.comparing);
        let mut form = Self::new(cluster, title.into(), verb, None, &[]);
        form.fields.retain(|field| field.key != "name");
        let word = |is_on: bool| if is_on { "true" } else { "false" };
        match verb {
            "roll" => {
                form.fields.insert(
                    0,
                    Field::new("nodes", "a name, list or glob; by default, all", Vec::new()),
                );
                form.with("takes", Some("30m"))
            }
            "grow" => {
                form.fields.insert(
                    1,
                    Field::new("script", "a file of commands: more coming work", Vec::new()),
                );
                let machines: Vec<_> =
                    cluster.catalog.machines.keys().map(|name| &**name).collect();
                let like = if machines.is_empty() { "*".into() } else { machines.join(",") };
                form.with("for", coming_work(workspace).as_deref())
                    .with("like", Some(&like))
                    .with("mix", Some("true"))
            }
            "replay" => {
                form.fields.insert(
                    0,
                    Field::new(
                        "log",
                        "a file in the Standard Workload Format, or from sacct -P",
                        Vec::new(),
                    ),
                );
                form.with("log", workspace.job_log.as_ref().map(|log| &*log.origin))
            }
            // By itself it would give up a loss for an even load, which no other answer on the tab
            // does.
            "rebalance" => {
                form.with("survive", Some(word(cluster.settings.survive != Some(false))))
            }
            "forecast" | "compare" => form
                .with("growth", Some(&write_percent(comparing.forecast.growth)))
                .with("every", Some(&write_duration(comparing.forecast.every)))
                .with("lasts", Some(&write_duration(comparing.forecast.horizon())))
                .with("of", comparing.forecast.of.as_deref())
                .with("survive", comparing.forecast.margin.survive.map(word))
                .with("zones", comparing.forecast.margin.zones.map(word)),
            _ => form,
        }
    }

    pub fn is_of_plan(&self) -> bool {
        ["forecast", "grow", "consolidate", "roll", "rebalance", "compare", "replay"]
            .contains(&self.verb)
    }

    /// The key of the field that is an argument of its command, not an option.
    pub(super) fn operand(&self) -> Option<&'static str> {
        match self.verb {
            "roll" => Some("nodes"),
            "grow" => Some("script"),
            "replay" => Some("log"),
            _ => None,
        }
    }
}
