//! A key press, and its human-readable name, such as `Ctrl-X`.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::language::text::{printable, same_word, shown};

const NAMED_KEYS: [(&str, KeyCode); 16] = [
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
/// No key has a longer name. The limit also bounds the recursion over modifiers.
const MAX_NAME_BYTES: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error("{} is not a key such as x, Ctrl-X, Enter or F2", shown(.text))]
pub struct UnknownKey {
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    /// Only Ctrl and Alt count as modifiers. Shift shows in the case of the letter.
    pub modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self {
            code: event.code,
            modifiers: event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT),
        }
    }
}

/// The key for a name such as `PageDown`, `escape` or `F2`.
fn code_by_name(name: &str) -> Option<KeyCode> {
    let name = name
        .to_lowercase()
        .replace('+', "-")
        .replace("page", "pg")
        .replace("pgdown", "pgdn")
        .replace("escape", "esc")
        .replace("return", "enter");
    if let Some(&(_, code)) = NAMED_KEYS.iter().find(|(known, _)| same_word(known, &name)) {
        return Some(code);
    }
    let number = name.strip_prefix('f')?.parse().ok()?;
    (1..=24).contains(&number).then_some(KeyCode::F(number))
}

impl Key {
    fn plain(code: KeyCode) -> Self {
        Self { code, modifiers: KeyModifiers::NONE }
    }

    fn with(self, modifier: KeyModifiers) -> Self {
        Self { modifiers: self.modifiers | modifier, ..self }
    }

    /// Whether the key types a character, such as a letter, digit or space, with neither Ctrl nor
    /// Alt held.
    pub fn is_plain_char(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && self.modifiers.is_empty()
    }

    /// Reads a key in any of its usual spellings, such as `x`, `ctrl+x`, `M-x` or `PageDown`.
    pub fn parse(text: &str) -> Result<Self, UnknownKey> {
        let text = if text == " " { text } else { text.trim() };
        let unknown = || UnknownKey { text: text.into() };
        if let Ok(character) = text.parse() {
            return Ok(Self::plain(KeyCode::Char(character)));
        }
        if text.len() > MAX_NAME_BYTES {
            return Err(unknown());
        }
        if let Some((modifier, rest)) = text.split_once(['-', '+']) {
            match modifier.trim().to_lowercase().as_str() {
                "ctrl" | "control" | "c" => {
                    return Ok(Self::parse(&rest.to_lowercase())?.with(KeyModifiers::CONTROL));
                }
                "alt" | "meta" | "m" => return Ok(Self::parse(rest)?.with(KeyModifiers::ALT)),
                "shift" if rest.len() == 1 => return Self::parse(&rest.to_uppercase()),
                _ => {}
            }
        }
        code_by_name(text).map(Self::plain).ok_or_else(unknown)
    }

    /// The name that the footer and the help show.
    pub fn name(self) -> String {
        let has_control = self.modifiers.contains(KeyModifiers::CONTROL);
        let control = if has_control { "Ctrl-" } else { "" };
        let alt = if self.modifiers.contains(KeyModifiers::ALT) { "Alt-" } else { "" };
        let key = match (NAMED_KEYS.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => (*name).to_owned(),
            (None, KeyCode::Char(character)) => {
                let character =
                    if has_control { character.to_ascii_uppercase() } else { character };
                printable(&character.to_string()).into_owned()
            }
            (None, other) => other.to_string(),
        };
        format!("{control}{alt}{key}")
    }
}
