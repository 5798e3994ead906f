//! Writes changes as a shell script of the cluster's own commands, for `script --native`. The
//! administrator reviews the script and runs it; allot never does.
//!
//! The script is a list of numbered steps, so that after a stop it can be run again from that step.
//! `steps.sh` has the shell functions for that, and each [`Tool`] adds functions of its own.

mod kubectl;
mod resources;
mod scontrol;
mod shell;
mod steps;

use crate::engine::model::command::JobEdit;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Refusal, System};
use crate::language::text::printable;
use crate::native::kubectl::Kubectl;
use crate::native::scontrol::Scontrol;
use crate::native::shell::quote;
use crate::native::steps::Steps;

/// If the cluster's name is not known, the script stops with this message until the variable is
/// set.
const ASK_FOR_CONTEXT: &str = r#"${ALLOT_CONTEXT?"the snapshot does not name its cluster, so set this to its kubectl context or Slurm ClusterName"}"#;

#[derive(Debug, thiserror::Error)]
pub enum NativeError {
    #[error("--native is for a cluster that was read from Kubernetes or Slurm")]
    NoTool,
    #[error("`{command}` no longer works: {}", .refusal.code())]
    Refused { command: Box<Command>, refusal: Box<Refusal> },
    #[error(
        "there is nothing to write: no change was made, and no plan with commands was just shown"
    )]
    NoSteps,
}

/// The program that changes a real cluster. Everything that differs between systems is behind this.
trait Tool {
    fn name(&self) -> &'static str;

    /// The definitions of the shell functions that the tool's lines call.
    fn functions(&self) -> &'static str;

    /// The lines of shell that carry out a command, or `None` if the program cannot. `cluster` is
    /// the state before the command.
    fn lines(&self, cluster: &Cluster, command: &Command) -> Option<Vec<String>>;

    /// The lines that wait until these nodes are healthy again after the administrator has patched
    /// them.
    fn wait_after_patch(&self, cluster: &Cluster, nodes: &[NodeId]) -> Vec<String>;

    /// Writes the names of several nodes in the form that the program takes as arguments.
    fn node_arguments(&self, names: &[&str]) -> String;
}

/// The tool of the system that the cluster was read from.
fn tool_for<'a>(
    cluster: &Cluster,
    context: Option<&'a str>,
) -> Result<Box<dyn Tool + 'a>, NativeError> {
    match cluster.system() {
        System::Kubernetes => Ok(Box::new(Kubectl { context })),
        System::Slurm => Ok(Box::new(Scontrol)),
        _ => Err(NativeError::NoTool),
    }
}

/// Whether a command changes only allot's model, so that there is nothing to do on the real
/// cluster.
fn changes_only_the_model(command: &Command) -> bool {
    match command {
        Command::Set(_)
        | Command::Advance(_)
        | Command::Machine { .. }
        | Command::Profile { .. }
        | Command::Shape { .. } => true,
        Command::SetNode { options, .. } => {
            let real = NodeOptions {
                protected: None,
                exempt_from: None,
                price: None,
                note: None,
                ..options.clone()
            };
            real == NodeOptions::default()
        }
        Command::Job { edit: JobEdit::Configure(options), .. } => {
            let real = JobOptions { protected: None, note: None, ..options.clone() };
            real == JobOptions::default()
        }
        _ => false,
    }
}

/// Writes the script that carries out `commands`, starting from the cluster `base`. `context` is
/// the real cluster's name, if that is known.
pub fn script(
    base: &Cluster,
    commands: &[Command],
    context: Option<&str>,
    cancel: &CancelToken,
) -> Result<String, NativeError> {
    let tool = tool_for(base, context)?;
    let mut steps = Steps::new(&*tool);
    let mut cluster = base.clone();
    for command in commands {
        if !changes_only_the_model(command) {
            steps.add_command(&cluster, command);
        }
        let refused = |refusal: Refusal| NativeError::Refused {
            command: command.clone().into(),
            refusal: refusal.into(),
        };
        cluster = cluster.apply(command, cancel).map_err(refused)?.cluster;
    }
    if steps.count == 0 {
        return Err(NativeError::NoSteps);
    }
    let done = match &steps.cordoned_names(&cluster)[..] {
        [] => "Done.".into(),
        names => format!("Done. Still out of service: {}.", names.join(", ")),
    };
    Ok(format!(
        "#!/bin/sh\n# Planned by allot on a snapshot of {name}. Review it before you run it; the steps are at the end.\n\
         # If it stops, it says how to go on. `sh SCRIPT N` begins at step N.\n\
         context={context}\nsteps={count}\n{step_functions}\n{tool_functions}{text}\nstep=0\nsay {done}\n",
        name = printable(&base.settings.name),
        context = context.map_or(ASK_FOR_CONTEXT.into(), quote),
        count = steps.count,
        step_functions = include_str!("steps.sh"),
        tool_functions = tool.functions(),
        text = steps.text,
        done = quote(&printable(&done)),
    ))
}
