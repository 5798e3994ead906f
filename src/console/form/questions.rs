//! The forms of the planners, which are about no name.

use super::{Field, Form};
use crate::language::quantity::write_duration;
use crate::language::write_percent;
use crate::workspace::Workspace;

/// The coming work, if nothing has been refused that could stand for it.
const SOME_WORK: &str = "resize * --by 50%";

impl Form {
    /// `verb` is that of a planner. The form is filled in so that it has an answer at once.
    pub fn plan(workspace: &Workspace, title: &str, verb: &'static str) -> Self {
        let (cluster, comparing) = (workspace.cluster(), &workspace.comparing);
        let mut form = Self::new(cluster, title.into(), verb, None, &[]);
        form.fields.retain(|field| field.key != "name");
        match verb {
            "roll" => {
                form.fields.insert(0, Field::new("nodes", "a name, list or glob; by default, all", Vec::new()));
                form.with("takes", Some("30m"))
            }
            "grow" => {
                form.fields.insert(1, Field::new("script", "a file of commands: more coming work", Vec::new()));
                let lacked_room = workspace.refusals().find(|refused| refused.refusal.code() == "no_capacity");
                let work = lacked_room.and_then(|refused| refused.command.as_ref()).map(ToString::to_string);
                let machines: Vec<_> = cluster.catalog.machines.keys().map(|name| &**name).collect();
                let like = if machines.is_empty() { "*".into() } else { machines.join(",") };
                form.with("for", Some(work.as_deref().unwrap_or(SOME_WORK)))
                    .with("like", Some(&like))
                    .with("mix", Some("true"))
            }
            "consolidate" => form.with("survive", Some("true")),
            "forecast" | "compare" => form
                .with("growth", Some(&write_percent(comparing.forecast.growth)))
                .with("every", Some(&write_duration(comparing.forecast.every)))
                .with("lasts", Some(&write_duration(comparing.lasts)))
                .with("of", comparing.forecast.of.as_deref())
                .with("survive", comparing.forecast.margin.node.then_some("true"))
                .with("zones", comparing.forecast.margin.zone.then_some("true")),
            _ => form,
        }
    }

    pub fn is_of_plan(&self) -> bool {
        ["forecast", "grow", "consolidate", "roll", "rebalance", "compare"].contains(&self.verb)
    }

    /// The key of the field that is an argument of its command, not an option.
    pub(super) fn operand(&self) -> Option<&'static str> {
        match self.verb {
            "roll" => Some("nodes"),
            "grow" => Some("script"),
            _ => None,
        }
    }
}
