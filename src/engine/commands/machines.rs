//! Adds, changes and removes machines, which are kinds of node that could be bought. A node that
//! was added like a machine keeps the keys that it was given.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::node::{NodeOptions, NodeSpec};
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name, Refusal};

impl Cluster {
    /// The keys that `--like NAME` copies: those of the node with this name, or else those of the
    /// machine.
    pub fn spec_of_node_or_machine(&self, like: &Name) -> Result<NodeSpec, Refusal> {
        let spec = self
            .nodes
            .named(like)
            .map(|node| &*node.spec)
            .or_else(|| self.catalog.machines.get(like));
        let spec = spec.ok_or_else(|| Refusal::not_found(Kind::Node, like))?;
        Ok(NodeSpec { group: self.group_of_copies(spec).clone(), ..spec.template() })
    }
}

impl Change<'_> {
    pub fn edit_machine(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &NodeOptions,
    ) -> Result<(), Refusal> {
        let machines = &mut Arc::make_mut(&mut self.cluster.catalog).machines;
        let (spec, event) = match (verb, machines.remove(name)) {
            (EditVerb::Add, Some(_)) => {
                return Err(Refusal::Exists { kind: Kind::Machine, name: name.clone() });
            }
            (EditVerb::Set | EditVerb::Remove, None) => {
                return Err(Refusal::not_found(Kind::Machine, name));
            }
            (EditVerb::Add, None) => (Some(NodeSpec::default()), EventKind::ObjectAdded),
            (EditVerb::Set, old) => (old, EventKind::ObjectChanged),
            (EditVerb::Remove, _) => (None, EventKind::ObjectRemoved),
        };
        if let Some(spec) = spec {
            machines.insert(name.clone(), spec.with(options));
        }
        self.record_event(event, name, None);
        Ok(())
    }
}
