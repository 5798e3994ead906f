//! Converts between scenarios and their entries in the cluster file.
//!
//! The file's own cluster is `main`. Another scenario is stored as the commands that lead to it
//! from `main`, or as a whole cluster if there are no such commands.

use std::collections::HashSet;

use crate::engine::model::index::CompactCluster;
use crate::engine::{CancelToken, Cluster, Command};
use crate::file;
use crate::file::scenarios::{ScenarioSpec, Stored};
use crate::file::{InvalidFile, RenderError, migrate};
use crate::language::redact;
use crate::language::script::{commands_and_comment, parse_commands, split_line};
use crate::language::text::shown;
use crate::workspace::history::{Action, History, Merge, State, Step};
use crate::workspace::scenarios::{Scenario, Scenarios};

impl Scenarios {
    /// Opens the scenarios that a file stores beside the cluster `base`.
    pub fn load(
        base: &State,
        stored: Vec<Stored>,
        cancel: &CancelToken,
    ) -> Result<Self, InvalidFile> {
        let mut scenarios = Self::new(base);
        for (name, spec) in stored {
            let mut start = base.clone();
            if !spec.cluster.is_empty() {
                let origin = format!("the cluster of scenario {}", shown(&name));
                let cluster =
                    file::load(&spec.cluster, &origin, &base.cluster.settings.name, cancel)?;
                start.add(step_to_whole_cluster(&base.cluster, &cluster), cluster);
            }
            let history = run_stored_script(start, &spec.commands, cancel);
            scenarios.insert(Scenario { name, history, stored: spec.into() });
        }
        Ok(scenarios)
    }

    /// The file's entries for every scenario but `main`.
    pub fn to_stored(&self) -> Result<Vec<Stored>, RenderError> {
        self.iter()
            .skip(1)
            .map(|scenario| Ok((scenario.name.clone(), self.entry_for(scenario)?)))
            .collect()
    }

    fn entry_for(&self, scenario: &Scenario) -> Result<ScenarioSpec, RenderError> {
        let (state, main) = (scenario.state(), self.main().state());
        let old = &scenario.stored;
        let own_blocked = state.blocked_steps_not_in(main, &HashSet::new());
        let mut stored_blocked = Vec::new();
        let mut comments = String::new();
        for step in &own_blocked {
            if step.can_be_stored() {
                stored_blocked.push(&**step);
            } else if !old.commands.contains(&step.as_blocked_comment()) {
                comments += &(step.as_blocked_comment() + "\n");
            }
        }
        let (script, cluster) = match script_from_main(state, main, &stored_blocked) {
            Some(own) => {
                let script =
                    file::comment_lines(&old.cluster) + &rewrite_script(&old.commands, own);
                (script, String::new())
            }
            None => {
                let original = Some(&*old.cluster).filter(|text| !text.is_empty());
                let blocked = stored_blocked.into_iter().flat_map(ScriptLine::all_of).collect();
                (rewrite_script(&old.commands, blocked), file::render(&state.cluster, original)?)
            }
        };
        Ok(ScenarioSpec { commands: script + &comments, cluster })
    }

    /// Whether a scenario has been added or changed since `earlier`. A change that the scenario
    /// only inherits from `main` does not count.
    pub fn has_newer_work(&self, name: &str, earlier: &Self) -> bool {
        let Some(now) = self.get(name) else { return false };
        let Some(then) = earlier.get(name) else { return true };
        let as_text = |scenario: &Scenario| file::render(&scenario.state().cluster, None);
        self.entry_for(now) != earlier.entry_for(then) && as_text(now) != as_text(then)
    }
}

fn step_to_whole_cluster(base: &Cluster, cluster: &Cluster) -> Step {
    Step::new(Action::Merge(Box::new(Merge {
        before: CompactCluster::new(base.clone()),
        after: CompactCluster::new(cluster.clone()),
        description: "is a cluster that was stored whole",
    })))
}

/// Runs a stored script as one change that can be undone. Each of its commands is a step, so that
/// one can be blocked while the others work.
fn run_stored_script(start: State, script: &str, cancel: &CancelToken) -> History {
    let mut state = start.clone();
    let mut working = Vec::new();
    for line in script.lines().flat_map(split_line) {
        let action = match parse_commands(&line) {
            Ok(commands) => Action::Commands(migrate::commands(commands, &state.cluster)),
            Err(error) => Action::Unreadable { cause: error.to_string() },
        };
        let mut step = Step::new(action);
        step.spelling = Some(redact(&line).into());
        let step = state.attempt(step, cancel).step;
        if !step.is_blocked() {
            working.push(step);
        }
    }
    if working.is_empty() {
        return History::starting_at(state);
    }
    let mut history = History::starting_at(start);
    history.go_to(state, working);
    history
}

/// One command of a scenario's stored script.
struct ScriptLine {
    text: String,
    is_blocked: bool,
}

impl ScriptLine {
    fn all_of(step: &Step) -> impl Iterator<Item = Self> {
        step.script_lines().into_iter().map(|text| Self { text, is_blocked: step.is_blocked() })
    }
}

/// The lines of a script that leads from `main` to `state`. `None` if there is no such script,
/// because `state` lacks one of `main`'s commands or a merge is on the way.
///
/// The `blocked` steps keep their places, since a later step might make one of them work.
fn script_from_main(state: &State, main: &State, blocked: &[&Step]) -> Option<Vec<ScriptLine>> {
    let shared: Vec<Command> = main.commands()?;
    if !state.commands()?.starts_with(&shared) {
        return None;
    }
    let mut to_skip = shared.len();
    let mut lines = Vec::new();
    for step in &state.steps {
        if step.is_blocked() {
            if blocked.iter().any(|other| other.id == step.id) {
                lines.extend(ScriptLine::all_of(step));
            }
        } else if to_skip == 0 {
            lines.extend(ScriptLine::all_of(step));
        } else {
            for command in step.commands().iter().skip(to_skip) {
                lines.push(ScriptLine { text: format!("{command:#}"), is_blocked: false });
            }
            to_skip = to_skip.saturating_sub(step.commands().len());
        }
    }
    Some(lines)
}

/// Edits a stored script so that it holds the `wanted` commands, with those that work in order.
/// Every comment stays, and so does the spelling of each line that is still wanted.
fn rewrite_script(stored: &str, mut wanted: Vec<ScriptLine>) -> String {
    let mut lines = Vec::new();
    for line in stored.lines() {
        let (commands, comment) = commands_and_comment(line);
        let mut kept = Vec::new();
        for command in &commands {
            let redacted = redact(command);
            let next_working = wanted.iter().position(|line| !line.is_blocked);
            let found = wanted.iter().enumerate().position(|(position, line)| {
                line.text == redacted && (line.is_blocked || Some(position) == next_working)
            });
            if let Some(position) = found {
                wanted.remove(position);
                kept.push(command.clone());
            }
        }
        if kept == commands {
            lines.push(line.to_owned());
        } else {
            lines.extend(kept);
            lines.extend(comment.map(|comment| format!("#{comment}")));
        }
    }
    lines.extend(wanted.into_iter().map(|line| line.text));
    lines.iter().map(|line| format!("{line}\n")).collect()
}
