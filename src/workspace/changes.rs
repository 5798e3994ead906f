//! Applies changes to the open scenario: commands, plans, ticks of the clock, undo, redo and reset.

use std::sync::Arc;

use crate::engine::model::refusal::Invalid;
use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome, Refusal};
use crate::language::request::Change;
use crate::language::{quote, redact};
use crate::plan::advice::Planner;
use crate::workspace::history::Step;
use crate::workspace::journal::Record;
use crate::workspace::{Accepted, Answer, Refused, Workspace};

/// Either [`Cluster::apply`], or [`Cluster::apply_in_every_order`] which also adds a caveat if the
/// outcome depends on the order of scheduling.
type Run = fn(&Cluster, &Command, &CancelToken) -> Result<Outcome, Refusal>;

/// Runs commands in order, and stops at the first refusal. `text` is the request as it was typed.
pub(super) fn run_commands(
    cluster: &Cluster,
    text: &str,
    commands: &[Command],
    run: Run,
    cancel: &CancelToken,
) -> Result<Outcome, Arc<Refused>> {
    let mut outcome = Outcome::unchanged(cluster);
    for (position, command) in commands.iter().enumerate() {
        match run(&outcome.cluster, command, cancel) {
            Ok(next) => outcome.then(next),
            Err(refusal) => {
                // Fixes are offered only for the last command. A fix for an earlier one would not
                // show that the later ones work.
                let is_last = position + 1 == commands.len();
                return Err(Arc::new(Refused {
                    text: redact(text),
                    at: outcome.cluster,
                    earlier: commands[..position].to_vec(),
                    command: if is_last { Some(command.clone()) } else { None },
                    member: refusal.failed_member(command).cloned(),
                    refusal,
                }));
            }
        }
    }
    Ok(outcome)
}

impl Refused {
    /// A refusal of a request that has no single command for which a fix could be offered.
    pub(super) fn without_command(text: &str, cluster: &Cluster, refusal: Refusal) -> Arc<Self> {
        Arc::new(Self {
            text: redact(text),
            at: cluster.clone(),
            earlier: Vec::new(),
            command: None,
            refusal,
            member: None,
        })
    }
}

impl Workspace {
    pub(super) fn refuse(&self, text: &str, refusal: Refusal) -> Arc<Refused> {
        Refused::without_command(text, self.cluster(), refusal)
    }

    /// Returns the answer that a change would get, and changes nothing.
    pub fn preview(&self, text: &str, change: &Change, cancel: &CancelToken) -> Answer {
        let (change, variables) = match self.read_change(change) {
            Ok(read) => read,
            Err(error) => {
                let cause = Some(error.to_string().into());
                return Answer::Refused(
                    self.refuse(text, Invalid::Unread { file: text.into(), cause }.into()),
                );
            }
        };
        let mut answer = self.without_journal().change(text, &change, cancel);
        if let Answer::Accepted(accepted) = &mut answer {
            accepted.dry_run = true;
        }
        answer.with_variables(variables)
    }

    /// Applies a change whose files have been read, and logs the answer.
    pub(super) fn change(&mut self, text: &str, change: &Change, cancel: &CancelToken) -> Answer {
        let result = match change {
            Change::Commands(commands) => self.apply(text, commands, cancel),
            Change::Plan(planner) => self.apply_plan(text, planner, cancel),
            Change::Sbatch(_) => {
                Err(self.refuse(text, Invalid::Unread { file: text.into(), cause: None }.into()))
            }
            Change::Undo => self.move_in_history(text, &|workspace| workspace.undo(cancel)),
            Change::Redo => self.move_in_history(text, &|workspace| workspace.redo(cancel)),
            Change::Reset => self.move_in_history(text, &Self::reset),
            Change::Forget(step) => {
                self.move_in_history(text, &|workspace| workspace.forget(*step))
            }
        };
        match result {
            Ok(accepted) => {
                self.write_log(text, Ok(accepted.events.clone()));
                Answer::Accepted(Box::new(accepted))
            }
            Err(refused) => {
                if !cancel.is_cancelled() {
                    self.write_log(text, Err(refused.clone()));
                }
                Answer::Refused(refused)
            }
        }
    }

    fn apply(
        &mut self,
        text: &str,
        commands: &[Command],
        cancel: &CancelToken,
    ) -> Result<Accepted, Arc<Refused>> {
        let before = self.cluster().clone();
        let chosen_group =
            commands.iter().find_map(|command| match before.with_usual_group(command)? {
                Command::Create { options, .. } if options.nodes.is_none() => options.group,
                Command::Submit { options, .. } => options.group,
                Command::AddNode { options, .. } => options.group,
                _ => None,
            });
        let commands: Vec<_> = commands.iter().map(|command| self.resolve(command)).collect();
        let outcome =
            run_commands(&before, text, &commands, Cluster::apply_in_every_order, cancel)?;
        let ignored_kinds = commands.iter().find_map(|command| match command {
            Command::Apply(manifest) => Some(manifest.ignored_object_kinds.clone()),
            _ => None,
        });
        let created = match &commands[..] {
            [Command::Create { name, count, .. }] => Some((name.clone(), *count)),
            _ => None,
        };
        self.push(commands, outcome.cluster.clone());
        Ok(Accepted { ignored_kinds, chosen_group, created, ..Accepted::new(&before, outcome) })
    }

    fn apply_plan(
        &mut self,
        text: &str,
        planner: &Planner,
        cancel: &CancelToken,
    ) -> Result<Accepted, Arc<Refused>> {
        let before = self.cluster().clone();
        let advice = planner.run(&before, &self.usage, cancel);
        let advice = advice.map_err(|refusal| self.refuse(text, refusal))?;
        let outcome = advice.plan.outcome.clone();
        if !advice.plan.commands.is_empty() {
            self.push(advice.plan.commands.clone(), outcome.cluster.clone());
        }
        Ok(Accepted { advice: Some(advice.into()), ..Accepted::new(&before, outcome) })
    }

    /// Adds commands that led to `cluster` to the history and to the journal.
    fn push(&mut self, commands: Vec<Command>, cluster: Cluster) {
        let step = self.scenarios.open_history_mut().push(commands, cluster);
        self.scenarios.clear_redo();
        if self.journal.is_some() {
            self.write_journal(&[Record::Do(step.script_lines())]);
        }
    }

    /// Runs `undo`, `redo`, `reset` or `forget`. `action` returns the commands that it undid or
    /// redid.
    fn move_in_history(
        &mut self,
        text: &str,
        action: &dyn Fn(&mut Self) -> Result<Vec<String>, Refusal>,
    ) -> Result<Accepted, Arc<Refused>> {
        let before = self.cluster().clone();
        let lines = action(self).map_err(|refusal| self.refuse(text, refusal))?;
        Ok(Accepted {
            undone_or_redone: Some(lines),
            ..Accepted::new(&before, Outcome::unchanged(self.cluster()))
        })
    }

    fn undo(&mut self, cancel: &CancelToken) -> Result<Vec<String>, Refusal> {
        if let Some(name) = self.scenarios.undo_drop() {
            // The journal has no record that brings a scenario back.
            self.rewrite_journal();
            return Ok(vec![drop_command(&name)]);
        }
        let steps = self.scenarios.open_history_mut().undo(cancel)?;
        self.journal_move(Record::Undo);
        Ok(shown_lines(&steps))
    }

    fn redo(&mut self, cancel: &CancelToken) -> Result<Vec<String>, Refusal> {
        if let Some(name) = self.scenarios.redo_drop() {
            self.write_journal(&[Record::Drop(name.to_string())]);
            return Ok(vec![drop_command(&name)]);
        }
        let steps = self.scenarios.open_history_mut().redo(cancel)?;
        self.journal_move(Record::Redo);
        Ok(shown_lines(&steps))
    }

    /// Journals an undo or a redo. If that has led to a step whose names now mean other objects,
    /// the journal needs the step's targets too.
    fn journal_move(&self, record: Record) {
        if self.state().steps.iter().any(|step| step.names_another_object()) {
            self.rewrite_journal();
        } else {
            self.write_journal(&[record]);
        }
    }

    fn reset(&mut self) -> Result<Vec<String>, Refusal> {
        let steps: Vec<_> = self.state().working_steps().cloned().collect();
        self.scenarios.open_history_mut().go_to(self.base.clone(), Vec::new());
        self.write_journal(&[Record::Reset]);
        Ok(shown_lines(&steps))
    }

    /// Runs one tick of the console's clock. If the clock `continues` from the previous tick, the
    /// two are undone as one change.
    pub fn tick(&mut self, seconds: Seconds, continues: bool, cancel: &CancelToken) -> Answer {
        let before = self.cluster().clone();
        let command = Command::Advance(seconds);
        let outcome = match before.apply(&command, cancel) {
            Ok(outcome) => outcome,
            Err(refusal) => return Answer::Refused(self.refuse(&command.to_string(), refusal)),
        };
        let history = self.scenarios.open_history_mut();
        let continued = history.tick(seconds, continues, outcome.cluster.clone());
        self.write_journal(&[Record::Clock { seconds, continued }]);
        if !outcome.events.list.is_empty() {
            self.write_log("", Ok(outcome.events.clone()));
        }
        Answer::Accepted(Box::new(Accepted::new(&before, outcome)))
    }
}

fn drop_command(scenario: &Name) -> String {
    format!("scenario {} --drop", quote(scenario))
}

fn shown_lines(steps: &[Arc<Step>]) -> Vec<String> {
    steps.iter().flat_map(|step| step.shown_lines()).collect()
}
