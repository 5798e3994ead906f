//! Changes as a shell script of the cluster's own commands, for its administrator to review. allot
//! never runs it.
//!
//! The script is a list of numbered steps, so that one that has stopped can be run again from where
//! it was.

mod kubectl;
mod scontrol;

use std::collections::BTreeSet;

use crate::engine::command::{JobEdit, NodeVerb};
use crate::engine::jobs::JobOptions;
use crate::engine::node::NodeOptions;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command};
use crate::language::text::printable;
use crate::native::kubectl::Kubectl;
use crate::native::scontrol::Scontrol;

/// A script that does not know its cluster stops with this message, until the variable is set.
const ASK_FOR_CONTEXT: &str = r#"${ALLOT_CONTEXT?"the snapshot does not name its cluster, so set this to its kubectl context or Slurm ClusterName"}"#;

/// The program that changes a real cluster.
trait Tool {
    fn name(&self) -> &'static str;

    /// The shell functions that the steps call.
    fn functions(&self) -> &'static str;

    /// `cluster` is as it is before the command. `None` if the program has no such command.
    fn lines(&self, cluster: &Cluster, command: &Command) -> Option<Vec<String>>;

    /// What must hold of these nodes after their patch, before the script goes on.
    fn after_patch(&self, cluster: &Cluster, nodes: &[NodeId]) -> Vec<String>;

    /// As the program takes several nodes.
    fn list(&self, names: &[&str]) -> String;
}

/// One word, whatever it holds. Unlike allot's own language, a shell reads brackets as a pattern.
fn word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,@%+=".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

/// Whether the command only tells allot something, so that there is nothing to do on the real
/// cluster.
fn is_only_of_model(command: &Command) -> bool {
    match command {
        Command::Set(_) | Command::Advance(_) => true,
        Command::Machine { .. } | Command::Profile { .. } | Command::Shape { .. } => true,
        Command::SetNode { options, .. } => {
            let rest = NodeOptions {
                protected: None,
                exempt_from: None,
                price: None,
                note: None,
                ..options.clone()
            };
            rest == NodeOptions::default()
        }
        Command::Job { edit: JobEdit::Configure(options), .. } => {
            JobOptions { protected: None, note: None, ..options.clone() } == JobOptions::default()
        }
        _ => false,
    }
}

struct Steps<'a> {
    tool: &'a dyn Tool,
    text: String,
    count: usize,
    /// The nodes that the script has taken out of service, and the list of them that it last
    /// stated.
    cordoned: BTreeSet<NodeId>,
    stated: String,
    /// Those that it has drained since its last pause.
    unpatched: BTreeSet<NodeId>,
}

impl Steps<'_> {
    fn names<'c>(cluster: &'c Cluster, nodes: &BTreeSet<NodeId>) -> Vec<&'c str> {
        nodes.iter().filter_map(|&id| Some(&*cluster.nodes.get(id)?.name)).collect()
    }

    fn add(&mut self, cluster: &Cluster, title: &str, lines: Vec<String>) {
        self.text += "\n";
        let cordoned =
            printable(&self.tool.list(&Self::names(cluster, &self.cordoned))).into_owned();
        if cordoned != self.stated {
            self.text += &format!("cordoned={}\n", word(&cordoned));
            self.stated = cordoned;
        }
        self.count += 1;
        self.text += &format!("if begin {} {}; then\n", self.count, word(&printable(title)));
        self.text.extend(lines.into_iter().map(|line| format!("    {line}\n")));
        self.text += "fi\n";
    }

    fn pause(&mut self, cluster: &Cluster) {
        let nodes = std::mem::take(&mut self.unpatched);
        let names = printable(&Self::names(cluster, &nodes).join(", ")).into_owned();
        let mut lines = vec![line(["pause", &format!("Now patch {names}, and then press Enter.")])];
        lines.extend(self.tool.after_patch(cluster, &Vec::from_iter(nodes)));
        self.add(cluster, "your patching goes here", lines);
    }

    /// The nodes are patched before one of them is back in service. A node of the control plane
    /// that stays cordoned is patched before the next such node is drained.
    fn must_pause(&self, cluster: &Cluster, verb: NodeVerb, nodes: &[NodeId]) -> bool {
        let is_control_plane = |id: &NodeId| cluster.is_control_plane(*id);
        match verb {
            NodeVerb::Uncordon => nodes.iter().any(|id| self.unpatched.contains(id)),
            NodeVerb::Cordon | NodeVerb::Drain => {
                let mut others = self.unpatched.iter().filter(|id| !nodes.contains(id));
                nodes.iter().any(is_control_plane) && others.any(is_control_plane)
            }
            NodeVerb::Fail | NodeVerb::Recover | NodeVerb::Remove => false,
        }
    }

    fn add_command(&mut self, cluster: &Cluster, command: &Command) {
        let on_nodes = match command {
            Command::Node { verb, name, .. } => {
                cluster.select_nodes(name, |node| verb.check(node)).ok().map(|nodes| (*verb, nodes))
            }
            _ => None,
        };
        if let Some((verb, nodes)) = &on_nodes {
            if self.must_pause(cluster, *verb, nodes) {
                self.pause(cluster);
            }
            if matches!(verb, NodeVerb::Cordon | NodeVerb::Drain | NodeVerb::Remove) {
                self.cordoned.extend(nodes.iter().filter(|&&id| cluster.nodes[id].is_up()));
            }
        }
        // What comes after it counts on it, so the script must not go on as if it were done.
        let stop = || {
            vec![
                line(["say", &format!("{} cannot do this step: do it by hand.", self.tool.name())]),
                "exit 1".into(),
            ]
        };
        let lines = self.tool.lines(cluster, &cluster.resolve(command)).unwrap_or_else(stop);
        self.add(cluster, &command.to_string(), lines);
        match on_nodes {
            Some((NodeVerb::Drain, nodes)) => self.unpatched.extend(nodes),
            Some((NodeVerb::Uncordon | NodeVerb::Remove, nodes)) => {
                self.cordoned.retain(|id| !nodes.contains(id));
                self.unpatched.retain(|id| !nodes.contains(id));
            }
            Some((NodeVerb::Cordon | NodeVerb::Fail | NodeVerb::Recover, _)) | None => {}
        }
    }
}

/// `commands` lead on from `base`. `context` names the real cluster, if that is known.
pub fn script(
    base: &Cluster,
    commands: &[Command],
    context: Option<&str>,
    cancel: &CancelToken,
) -> Result<String, String> {
    let tool: &dyn Tool = match base.settings.source.as_deref() {
        Some("kubernetes") => &Kubectl { context },
        Some("slurm") => &Scontrol,
        _ => return Err("--native is for a cluster that was read from Kubernetes or Slurm".into()),
    };
    let (text, cordoned, stated, unpatched) = Default::default();
    let (mut steps, mut cluster) =
        (Steps { tool, text, count: 0, cordoned, stated, unpatched }, base.clone());
    for command in commands {
        if !is_only_of_model(command) {
            steps.add_command(&cluster, command);
        }
        let next = cluster
            .apply(command, cancel)
            .map_err(|refusal| format!("`{command}` no longer works: {}", refusal.code()));
        cluster = next?.cluster;
    }
    if steps.count == 0 {
        return Err("there is nothing to write: no change was made, and no plan with commands was just shown".into());
    }
    let (name, functions) = (printable(&base.settings.name), tool.functions());
    let context = context.map_or(ASK_FOR_CONTEXT.into(), word);
    let still_out = Steps::names(&cluster, &steps.cordoned).join(", ");
    let done = if still_out.is_empty() {
        "Done.".into()
    } else {
        format!("Done. Still out of service: {still_out}.")
    };
    Ok(format!(
        "#!/bin/sh\n# Planned by allot on a snapshot of {name}. Review it before you run it; the steps are at the end.\n\
         # If it stops, it says how to go on. `sh SCRIPT N` begins at step N.\n\
         context={context}\nsteps={count}\n{frame}\n{functions}{text}\nstep=0\nsay {done}\n",
        done = word(&printable(&done)),
        count = steps.count,
        frame = include_str!("steps.sh"),
        text = steps.text,
    ))
}
