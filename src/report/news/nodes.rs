//! The nodes that joined, left, or changed their state or size.

use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::NodeId;
use crate::language::keys::NODE;
use crate::plan::diff::changed;
use crate::report::news::keys::{changed_keys, describe};
use crate::report::news::{Area, News, Thing};
use crate::report::page::Tone;

const SIZE_KEYS: [&str; 6] = ["cores", "logical_cpus", "memory", "swap", "gpus", "storage"];
/// The state has lines of its own, and the other keys follow from what runs on the node.
const IGNORED_KEYS: [&str; 3] = ["state", "slurm_owner", "unmodelled"];

impl News {
    pub(super) fn compare_nodes(&mut self, old: &Cluster, new: &Cluster) {
        // The use of a host is measured, and so differs in every reading.
        let is_measured = new.is_lone_host();
        let is_same = |before: NodeId, after: NodeId| {
            let (before, after) = (&old.nodes[before], &new.nodes[after]);
            let has_same_keys =
                || Arc::ptr_eq(&before.spec, &after.spec) || before.spec == after.spec;
            before.capacity == after.capacity
                && (is_measured || (before.ledger == after.ledger && has_same_keys()))
        };
        for (before, after) in changed(&old.nodes, &new.nodes, |node| node.name.clone(), &is_same) {
            for node in before.into_iter().chain(after) {
                self.changed.insert(Thing::named(Kind::Node, &node.name));
                self.changed.insert(Thing::named(Kind::Group, &node.spec.group));
            }
            match (before, after) {
                (None, Some(node)) => self.tell_of_node(new, node, Tone::Plain, "joined", ""),
                (Some(node), None) => self.tell_of_node(new, node, Tone::Warning, "left", ""),
                (Some(before), Some(after)) if before.spec != after.spec => {
                    self.compare_node(new, before, after)
                }
                _ => {}
            }
        }
    }

    fn compare_node(&mut self, cluster: &Cluster, before: &Node, after: &Node) {
        let has_new_state = before.spec.state != after.spec.state;
        if has_new_state {
            let (tone, verb) = match (before.spec.state, after.spec.state) {
                (_, NodeState::Down) => (Tone::Bad, "went down"),
                (NodeState::Down, NodeState::Up) => (Tone::Good, "came back"),
                (NodeState::Down, NodeState::Cordoned) => (Tone::Warning, "came back cordoned"),
                (_, NodeState::Cordoned) => (Tone::Warning, "was cordoned"),
                (_, NodeState::Up) => (Tone::Good, "was uncordoned"),
            };
            self.tell_of_node(cluster, after, tone, verb, "");
        }
        let mut keys = changed_keys(NODE, &*before.spec, &*after.spec, &IGNORED_KEYS);
        // An import reserves the load that it cannot name, which comes and goes with the work.
        if cluster.settings.source.is_some() {
            keys.retain(|key| !key.name.starts_with("reserved_"));
        }
        let (sizes, others): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| SIZE_KEYS.contains(&key.name));
        if !sizes.is_empty() {
            let details = format!(": {}", describe(&sizes));
            self.tell_of_node(cluster, after, Tone::Plain, "changed size", &details);
        } else if !others.is_empty() && !has_new_state {
            // A new state brings taints and a note with it, which would only say the same again.
            let details = format!(": {}", describe(&others));
            self.tell_of_node(cluster, after, Tone::Plain, "changed", &details);
        }
    }

    fn tell_of_node(
        &mut self,
        cluster: &Cluster,
        node: &Node,
        tone: Tone,
        verb: &str,
        details: &str,
    ) {
        let noun = cluster.terms().node;
        let topic = Area::Nodes.topic(noun, verb.trim_start_matches("was "));
        self.tell(topic, &node.name, tone, format!("{noun} {} {verb}{details}", node.name));
    }
}
