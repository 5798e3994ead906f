//! The actions of the console and the keys that are bound to them. This one table drives the
//! handling of keys, the footer, the help and the manual.

use crate::console::basics::key::{Key, UnknownKey};
use crate::language::ValueError;
use crate::language::codec::Raw;
use crate::language::text::{hint, same_word, shown};

#[derive(Debug)]
pub struct Binding {
    pub action: Action,
    /// The action's name in `config.toml`.
    pub name: &'static str,
    /// The default keys. The footer shows the first.
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

/// Declares [`Action`] and [`BINDINGS`] from lines of the form `Action "name" [keys] "help"`.
macro_rules! bindings {
    ($($action:ident $name:literal [$($key:literal),*] $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action,)* }

        impl Action {
            pub fn help(self) -> &'static str {
                match self { $(Self::$action => $help,)* }
            }
        }

        pub const BINDINGS: &[Binding] = &[
            $(Binding { action: Action::$action, name: $name, keys: &[$($key),*], help: $help },)*
        ];
    };
}

bindings! {
    Create "create" ["c"] "create a domain, or what the tab shows",
    Rescale "rescale" ["r"] "rescale a domain or job; release a held job",
    More "more" ["+", "="] "one replica or task more; more demand",
    Fewer "fewer" ["-"] "one replica or task fewer; less demand",
    RaiseRatio "raise_ratio" [">"] "raise a consumer's ratio",
    LowerRatio "lower_ratio" ["<"] "lower a consumer's ratio",
    Idle "idle" ["i"] "idle a domain",
    Wake "wake" ["w"] "wake a domain",
    Enable "enable" ["e"] "enable or disable a domain",
    Edit "edit" ["E"] "edit the selection",
    Delete "delete" ["x"] "delete, after asking",
    Fail "fail" ["f"] "fail or recover a node",
    Cordon "cordon" ["o"] "cordon or uncordon a node",
    Drain "drain" ["D"] "drain a node",
    Rebalance "rebalance" ["b"] "preview a rebalance",
    Fit "fit" ["F"] "count how many of something fit",
    Usage "usage" ["u"] "measured use beside requests, or read a history of it",
    Undo "undo" ["z"] "undo",
    Redo "redo" ["Z"] "redo",
    Follow "follow" ["P"] "pause or resume following the real cluster",
    Clock "clock" ["p"] "run or pause the clock",
    NextEvent "next_event" ["."] "go to the next event",
    Slower "slower" ["["] "slow the clock down",
    Faster "faster" ["]"] "speed the clock up",
    Explain "explain" ["Enter", "d"] "explain the selection",
    Back "back" ["Esc"] "back; cancel; clear the filter, then the marks",
    Fold "fold" ["Space"] "fold a branch, or mark a row",
    Filter "filter" ["/"] "filter the pane",
    Sort "sort" ["s"] "sort by the next column",
    Group "group" ["v"] "group the nodes by zone, group or label",
    Copy "copy" ["y", "Ctrl-Y"] "copy the verdict, explanation or table in view",
    Command "command" [":"] "command line",
    Up "up" ["Up", "k"] "up",
    Down "down" ["Down", "j"] "down",
    PageUp "page_up" ["PgUp"] "a page up",
    PageDown "page_down" ["PgDn"] "a page down",
    First "first" ["g", "Home"] "to the first row",
    Last "last" ["G", "End"] "to the last row",
    NextPane "next_pane" ["Tab", "Right", "l"] "next pane",
    PreviousPane "previous_pane" ["Shift-Tab", "Left", "h"] "previous pane",
    Overview "overview" ["1"] "Overview tab",
    Nodes "nodes" ["2"] "Nodes tab",
    Domains "domains" ["3"] "Domains tab",
    Slots "slots" ["4"] "Slots tab",
    Shares "shares" ["5"] "Shares tab",
    Plan "plan" ["6"] "Plan tab",
    Host "host" ["7"] "Host tab",
    Setup "setup" ["8"] "Setup tab",
    Open "open" ["O"] "open another cluster, a sample or a tour",
    Save "save" ["Ctrl-S"] "save",
    Theme "theme" ["T"] "next theme",
    Help "help" ["?", "F1"] "help; in a form, the whole verdict",
    Suspend "suspend" ["Ctrl-Z"] "suspend",
    Quit "quit" ["q", "Ctrl-C"] "quit; unsaved changes are kept",
}

/// An error in the `[keys]` table of `config.toml`.
#[derive(Debug, thiserror::Error)]
pub enum KeymapError {
    #[error("unknown action {}{}", shown(.name), nearest_action(.name))]
    UnknownAction { name: String },
    #[error("{key} is the key of both `{first}` and `{second}`; give one of them another, or []")]
    Clash { key: String, first: &'static str, second: &'static str },
    #[error(transparent)]
    UnknownKey(#[from] UnknownKey),
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// Suggests the action that a misspelt name may have meant.
fn nearest_action(name: &str) -> String {
    hint(name, BINDINGS.iter().map(|binding| binding.name))
}

/// The user's own keys for an action, which replace its default keys.
pub struct Rebinding {
    binding: &'static Binding,
    keys: Vec<Key>,
}

impl Rebinding {
    /// Reads one line of the `[keys]` table: an action's name, and a key or a list of keys.
    pub fn read(name: &str, value: &Raw) -> Result<Self, KeymapError> {
        let binding = BINDINGS
            .iter()
            .find(|binding| same_word(binding.name, name))
            .ok_or_else(|| KeymapError::UnknownAction { name: name.into() })?;
        let values = match value {
            Raw::List(values) => values,
            single => std::slice::from_ref(single),
        };
        let mut keys = Vec::new();
        for value in values.iter().filter(|value| !value.is_empty()) {
            keys.push(Key::parse(value.scalar()?)?);
        }
        Ok(Self { binding, keys })
    }
}

#[derive(Clone, Debug)]
pub struct Keymap {
    bound: Vec<(Key, &'static Binding)>,
}

impl Keymap {
    /// The default keys, with the user's changes. Two of the user's own keys may not clash. A
    /// user's key does win over a default one, so a new default never breaks a config file.
    pub fn new(rebindings: &[Rebinding]) -> Result<Self, KeymapError> {
        let mut keymap = Self { bound: Vec::new() };
        for Rebinding { binding, keys } in rebindings {
            for &key in keys {
                if let Some(other) = keymap.binding(key)
                    && other.action != binding.action
                {
                    return Err(KeymapError::Clash {
                        key: key.name(),
                        first: other.name,
                        second: binding.name,
                    });
                }
                keymap.bound.push((key, binding));
            }
        }
        let is_rebound =
            |binding: &Binding| rebindings.iter().any(|own| own.binding.action == binding.action);
        for binding in BINDINGS.iter().filter(|binding| !is_rebound(binding)) {
            for name in binding.keys {
                let key = Key::parse(name)?;
                if keymap.binding(key).is_none() {
                    keymap.bound.push((key, binding));
                }
            }
        }
        Ok(keymap)
    }

    fn binding(&self, key: Key) -> Option<&'static Binding> {
        self.bound.iter().find(|(bound, _)| *bound == key).map(|&(_, binding)| binding)
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.binding(key).map(|binding| binding.action)
    }

    /// The names of all keys that are bound to `action`.
    pub fn keys(&self, action: Action) -> impl Iterator<Item = String> {
        self.bound
            .iter()
            .filter(move |(_, binding)| binding.action == action)
            .map(|(key, _)| key.name())
    }

    /// The name of the first key that is bound to `action`, for hints. Empty if there is none.
    pub fn primary_key_name(&self, action: Action) -> String {
        self.keys(action).next().unwrap_or_default()
    }

    /// The name of the help key to show in a dialog: the last key in the action's list. By default
    /// that is F1, because `?` would be typed as text.
    pub fn help_key_in_dialog(&self) -> Option<String> {
        self.keys(Action::Help).last()
    }
}
