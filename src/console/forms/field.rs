//! One field of a form, and the values that it offers.

use std::borrow::Cow;

use tui_input::Input;

use crate::console::basics::direction::Direction;
use crate::engine::Cluster;
use crate::language::codec;
use crate::language::keys::KeyInfo;

const MAX_CHOICES: usize = 500;

pub struct Field {
    /// The name of the option that the field sets.
    pub key: &'static str,
    pub help: &'static str,
    /// The system's own name for the key, if it has one.
    pub(super) own_label: Option<&'static str>,
    pub input: Input,
    /// The values that the arrow keys and Space cycle through.
    choices: Vec<String>,
    /// The value was filled in for the user, so typing replaces it.
    pub is_preset: bool,
}

impl Field {
    pub(super) fn new(key: &'static str, help: &'static str) -> Self {
        Self::with_choices(key, help, Vec::new())
    }

    pub(super) fn with_choices(
        key: &'static str,
        help: &'static str,
        choices: Vec<String>,
    ) -> Self {
        Self { key, help, own_label: None, input: Input::default(), choices, is_preset: false }
    }

    pub(super) fn preset(&mut self, value: &str) {
        self.input = Input::new(value.to_owned());
        self.is_preset = !value.is_empty();
    }

    pub fn label(&self) -> String {
        self.own_label.map_or_else(|| self.key.replace('_', " "), str::to_owned)
    }

    /// The help, in the terms of the cluster's system.
    pub fn help(&self, cluster: &Cluster) -> Cow<'static, str> {
        cluster.terms().translate(self.help)
    }

    /// The trimmed text, unless that is empty.
    pub(super) fn value(&self) -> Option<&str> {
        Some(self.input.value().trim()).filter(|value| !value.is_empty())
    }

    /// Whether the option is a flag, which needs no value on the command line.
    pub(super) fn is_flag(&self) -> bool {
        self.choices.first().is_some_and(|first| first == "true")
    }

    /// The input, for the user to edit. An edit that `inserts_text` first clears a preset value.
    pub fn edit(&mut self, inserts_text: bool) -> &mut Input {
        if self.is_preset && inserts_text {
            self.input.reset();
        }
        self.is_preset = false;
        &mut self.input
    }

    /// Whether keys cycle through the choices. They do not while the field holds other text.
    pub fn can_cycle(&self) -> bool {
        let text = self.input.value();
        !self.choices.is_empty()
            && (text.is_empty() || self.choices.iter().any(|choice| choice == text))
    }

    /// Moves to the next choice. After the last comes the empty value, which means the default.
    pub fn cycle(&mut self, direction: Direction) {
        let empty = self.choices.len();
        let current =
            self.choices.iter().position(|choice| choice == self.input.value()).unwrap_or(empty);
        let next = self.choices.get(direction.step(current, empty + 1)).cloned();
        self.preset(&next.unwrap_or_default());
    }
}

/// The values that an option may take, if they can be listed.
pub fn option_choices(cluster: &Cluster, key: KeyInfo) -> Vec<String> {
    let names: Box<dyn Iterator<Item = &str>> = match (key.name, key.form) {
        (_, codec::Form::Flag) => Box::new(["true", "false"].into_iter()),
        (_, codec::Form::Choice(words)) => Box::new(words().into_iter()),
        ("profile", _) => Box::new(cluster.profiles.values().map(|profile| &*profile.name)),
        ("shape", _) => Box::new(cluster.shapes.values().map(|shape| &*shape.name)),
        ("reservation", _) => Box::new(cluster.catalog.reservations.keys().map(|name| &**name)),
        ("group", _) => Box::new(cluster.groups.keys().map(|group| &**group)),
        ("like", _) => {
            let nodes = cluster.nodes.values().map(|node| &node.name);
            let templates = cluster.catalog.machines.keys().chain(nodes);
            Box::new(templates.map(|name| &**name).take(MAX_CHOICES - 1).chain(["host"]))
        }
        ("consumer", _) => {
            let leaves = cluster.shares().filter(|row| row.is_leaf);
            Box::new(leaves.map(|row| &*cluster.consumers[row.id].name))
        }
        _ => return Vec::new(),
    };
    names.take(MAX_CHOICES).map(str::to_owned).collect()
}
