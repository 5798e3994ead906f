//! Builds the numbered steps of a native script. It keeps track of the nodes that are out of
//! service, and adds a pause for patching before a drained node is put back.

use std::collections::BTreeSet;

use crate::engine::model::command::NodeVerb;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command};
use crate::language::text::printable;
use crate::native::Tool;
use crate::native::shell::{command_line, quote};

pub struct Steps<'a> {
    tool: &'a dyn Tool,
    pub text: String,
    pub count: usize,
    /// The nodes that the script has taken out of service.
    cordoned: BTreeSet<NodeId>,
    /// The present value of the script's variable `cordoned`, which lists those nodes if it stops.
    cordoned_variable: String,
    /// The nodes that the script has drained since its last pause.
    unpatched: BTreeSet<NodeId>,
}

fn names<'c>(cluster: &'c Cluster, nodes: &BTreeSet<NodeId>) -> Vec<&'c str> {
    nodes.iter().filter_map(|&id| Some(&*cluster.nodes.get(id)?.name)).collect()
}

impl<'a> Steps<'a> {
    pub fn new(tool: &'a dyn Tool) -> Self {
        Self {
            tool,
            text: String::new(),
            count: 0,
            cordoned: BTreeSet::new(),
            cordoned_variable: String::new(),
            unpatched: BTreeSet::new(),
        }
    }

    pub fn cordoned_names<'c>(&self, cluster: &'c Cluster) -> Vec<&'c str> {
        names(cluster, &self.cordoned)
    }

    fn add_step(&mut self, cluster: &Cluster, title: &str, lines: &[String]) {
        self.text += "\n";
        let cordoned =
            printable(&self.tool.node_arguments(&self.cordoned_names(cluster))).into_owned();
        if cordoned != self.cordoned_variable {
            self.text += &format!("cordoned={}\n", quote(&cordoned));
            self.cordoned_variable = cordoned;
        }
        self.count += 1;
        self.text += &format!("if begin {} {}; then\n", self.count, quote(&printable(title)));
        for line in lines {
            self.text += &format!("    {line}\n");
        }
        // A shell allows no empty branch.
        if lines.is_empty() {
            self.text += "    say 'There is nothing to change.'\n";
        }
        self.text += "fi\n";
    }

    fn add_pause(&mut self, cluster: &Cluster) {
        let nodes = std::mem::take(&mut self.unpatched);
        let prompt =
            format!("Now patch {}, and then press Enter.", names(cluster, &nodes).join(", "));
        let mut lines = vec![command_line(&["pause", &printable(&prompt)])];
        lines.extend(self.tool.wait_after_patch(cluster, &Vec::from_iter(nodes)));
        self.add_step(cluster, "your patching goes here", &lines);
    }

    /// The drained nodes must be patched before any of them goes back into service. A control-plane
    /// node that stays cordoned must be patched before the next control-plane node is taken
    /// out.
    fn needs_pause_before(&self, cluster: &Cluster, verb: NodeVerb, nodes: &[NodeId]) -> bool {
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

    fn add_command_step(&mut self, cluster: &Cluster, command: &Command) {
        // Later steps count on this one, so the script must stop if the tool cannot do it.
        let lines = self.tool.lines(cluster, &cluster.resolve(command)).unwrap_or_else(|| {
            let message = format!("{} cannot do this step: do it by hand.", self.tool.name());
            vec![command_line(&["say", &message]), "exit 1".into()]
        });
        self.add_step(cluster, &command.to_string(), &lines);
    }

    fn add_node_command(
        &mut self,
        cluster: &Cluster,
        command: &Command,
        verb: NodeVerb,
        nodes: &[NodeId],
    ) {
        if self.needs_pause_before(cluster, verb, nodes) {
            self.add_pause(cluster);
        }
        // The step may stop half way, so its nodes count as out of service from its start.
        if matches!(verb, NodeVerb::Cordon | NodeVerb::Drain | NodeVerb::Remove) {
            self.cordoned.extend(nodes.iter().filter(|&&id| cluster.nodes[id].is_up()));
        }
        self.add_command_step(cluster, command);
        match verb {
            NodeVerb::Drain => self.unpatched.extend(nodes),
            NodeVerb::Uncordon | NodeVerb::Remove => {
                self.cordoned.retain(|id| !nodes.contains(id));
                self.unpatched.retain(|id| !nodes.contains(id));
            }
            NodeVerb::Cordon | NodeVerb::Fail | NodeVerb::Recover => {}
        }
    }

    /// Adds the step for a command. `cluster` is the state before the command.
    pub fn add_command(&mut self, cluster: &Cluster, command: &Command) {
        if let Command::Node { verb, name, .. } = command
            && let Ok(nodes) = cluster.select_nodes(name, |node| verb.check(node))
        {
            self.add_node_command(cluster, command, *verb, &nodes);
        } else {
            self.add_command_step(cluster, command);
        }
    }
}
