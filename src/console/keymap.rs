//! One table of keys drives dispatch, the footer, help and the manual.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::language::codec::Raw;
use crate::language::text::{hint, same_word, shown};

pub struct Binding {
    pub action: Action,
    /// Its name in `config.toml`.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! bindings {
    ($($action:ident $name:literal [$($key:literal),*] $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action,)* }

        impl Action {
            pub fn help(self) -> &'static str {
                match self { $(Self::$action => $help,)* }
            }
        }

        pub const BINDINGS: &[Binding] = &[$(Binding { action: Action::$action, name: $name, keys: &[$($key),*], help: $help },)*];
    };
}

bindings! {
    Create "create" ["c"] "create a domain, or what the tab shows",
    Rescale "rescale" ["r"] "rescale a domain or job; release a held job",
    More "more" ["+", "="] "one replica or task more; more demand",
    Fewer "fewer" ["-"] "one replica or task fewer; less demand",
    Heavier "raise_ratio" [">"] "raise a consumer's ratio",
    Lighter "lower_ratio" ["<"] "lower a consumer's ratio",
    Idle "idle" ["i"] "idle a domain",
    Wake "wake" ["w"] "wake a domain",
    Enable "enable" ["e"] "enable or disable a domain",
    Edit "edit" ["E"] "edit the selection",
    Delete "delete" ["x"] "delete, after asking",
    Fail "fail" ["f"] "fail or recover a node",
    Cordon "cordon" ["o"] "cordon or uncordon a node",
    Drain "drain" ["D"] "drain a node",
    Balance "rebalance" ["b"] "preview a rebalance",
    Fit "fit" ["F"] "count how many of something fit",
    Undo "undo" ["z"] "undo",
    Redo "redo" ["Z"] "redo",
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

const NAMED: [(&str, KeyCode); 16] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Space", KeyCode::Char(' ')),
    ("Tab", KeyCode::Tab),
    ("Shift-Tab", KeyCode::BackTab),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
];

/// Shift is in the letter's case, so only Ctrl and Alt are modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub KeyCode, pub KeyModifiers);

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self(event.code, event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT))
    }
}

impl Key {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = if text == " " { text } else { text.trim() };
        let with = |modifier, rest| {
            Self::parse(rest).map(|Self(code, others)| Self(code, others | modifier))
        };
        let (mut chars, spelt) = (
            text.chars(),
            text.to_lowercase()
                .replace('+', "-")
                .replace("page", "pg")
                .replace("pgdown", "pgdn")
                .replace("escape", "esc")
                .replace("return", "enter"),
        );
        let code = match (
            chars.next(),
            chars.next(),
            text.split_once(['-', '+'])
                .map(|(modifier, rest)| (modifier.trim().to_lowercase(), rest)),
        ) {
            (Some(c), None, _) => Some(KeyCode::Char(c)),
            _ if text.len() > 32 => None,
            (.., Some((modifier, rest))) if ["ctrl", "control", "c"].contains(&&*modifier) => {
                return with(KeyModifiers::CONTROL, &rest.to_lowercase());
            }
            (.., Some((modifier, rest))) if ["alt", "meta", "m"].contains(&&*modifier) => {
                return with(KeyModifiers::ALT, rest);
            }
            (.., Some((modifier, rest))) if modifier == "shift" && rest.len() == 1 => {
                return Self::parse(&rest.to_uppercase());
            }
            _ => NAMED.iter().find(|(name, _)| same_word(name, &spelt)).map(|&(_, code)| code),
        };
        let function = || {
            spelt
                .strip_prefix('f')?
                .parse()
                .ok()
                .filter(|number| (1..=24).contains(number))
                .map(KeyCode::F)
        };
        code.or_else(function)
            .map(|code| Self(code, KeyModifiers::NONE))
            .ok_or_else(|| format!("{} is not a key such as x, Ctrl-X, Enter or F2", shown(text)))
    }

    pub fn name(self) -> String {
        let (control, alt) =
            (self.1.contains(KeyModifiers::CONTROL), self.1.contains(KeyModifiers::ALT));
        let key = match (NAMED.iter().find(|(_, code)| *code == self.0), self.0) {
            (Some((name, _)), _) => (*name).to_owned(),
            (_, KeyCode::Char(c)) => crate::language::text::printable(
                &if control { c.to_ascii_uppercase() } else { c }.to_string(),
            )
            .into_owned(),
            (_, other) => other.to_string(),
        };
        format!("{}{}{key}", if control { "Ctrl-" } else { "" }, if alt { "Alt-" } else { "" })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keymap(Vec<(Key, Action)>);

impl Keymap {
    /// One line under `[keys]`: an action, and its key or keys.
    pub fn read_binding(name: &str, value: &Raw) -> Result<(&'static Binding, Vec<Key>), String> {
        let unknown = || {
            format!(
                "unknown action {}{}",
                shown(name),
                hint(name, BINDINGS.iter().map(|binding| binding.name))
            )
        };
        let binding =
            BINDINGS.iter().find(|binding| same_word(binding.name, name)).ok_or_else(unknown)?;
        let keys = if let Raw::List(keys) = value { keys } else { std::slice::from_ref(value) };
        Ok((
            binding,
            keys.iter()
                .filter(|key| !key.is_empty())
                .map(|key| Key::parse(key.scalar()?))
                .collect::<Result<_, _>>()?,
        ))
    }

    /// The defaults, with some actions on other keys. A user's key wins over a default, so that a
    /// later release may take any key; two of the user's own may not clash.
    pub fn with(rebound: Vec<(&'static Binding, Vec<Key>)>) -> Result<Self, String> {
        let mut keys: Vec<(Key, &Binding)> = Vec::new();
        for (binding, key) in
            rebound.iter().flat_map(|(binding, keys)| keys.iter().map(move |&key| (*binding, key)))
        {
            if let Some((_, other)) =
                keys.iter().find(|(taken, other)| *taken == key && other.action != binding.action)
            {
                let (key, first, second) = (key.name(), other.name, binding.name);
                return Err(format!(
                    "{key} is the key of both `{first}` and `{second}`; give one of them another, or []"
                ));
            }
            keys.push((key, binding));
        }
        let own = keys.len();
        for binding in BINDINGS
            .iter()
            .filter(|binding| rebound.iter().all(|(other, _)| other.action != binding.action))
        {
            for key in binding.keys {
                let key = Key::parse(key)?;
                if keys[..own].iter().all(|&(taken, _)| taken != key) {
                    keys.push((key, binding));
                }
            }
        }
        Ok(Self(keys.into_iter().map(|(key, binding)| (key, binding.action)).collect()))
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.0.iter().find(|&&(bound, _)| bound == key).map(|&(_, action)| action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |&&(_, bound)| bound == action).map(|(key, _)| key.name())
    }

    /// The key to show for an action; empty if it has none.
    pub fn key(&self, action: Action) -> String {
        self.keys(action).next().unwrap_or_default()
    }
}
