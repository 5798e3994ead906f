//! The names of nodes, domains and their parts in messages. Most systems keep allot's own, and
//! `report/presentation` says which do not.

use std::borrow::Cow;

use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Keyword;

/// A system's name for each part of a cluster. Every noun takes `a`, and forms its plural with `s`.
pub struct Terms {
    pub node: &'static str,
    pub nodes: &'static str,
    pub domain: &'static str,
    pub domains: &'static str,
    /// One replica of a domain.
    pub replica: &'static str,
    pub replicas: &'static str,
    /// One thread of a replica.
    pub thread: &'static str,
    pub threads: &'static str,
    pub group: &'static str,
    pub groups: &'static str,
    /// The whole of what is open. It takes `the`, and never `a`.
    pub cluster: &'static str,
    /// The state of a domain that is on its nodes.
    pub active: &'static str,
    /// The state of a domain that is not on any node.
    pub idle: &'static str,
    /// The verbs for the commands `idle` and `wake`.
    pub to_idle: &'static str,
    pub to_wake: &'static str,
    /// Whole texts of the program, each with the text that replaces it.
    pub rewordings: &'static [(&'static str, &'static str)],
}

pub const ALLOT_TERMS: Terms = Terms {
    node: "node",
    nodes: "nodes",
    domain: "domain",
    domains: "domains",
    replica: "replica",
    replicas: "replicas",
    thread: "thread",
    threads: "threads",
    group: "group",
    groups: "groups",
    cluster: "cluster",
    active: "active",
    idle: "idle",
    to_idle: "idle",
    to_wake: "wake",
    rewordings: &[],
};

impl Terms {
    fn nouns(&self) -> [&'static str; 11] {
        [
            self.node,
            self.nodes,
            self.domain,
            self.domains,
            self.replica,
            self.replicas,
            self.thread,
            self.threads,
            self.group,
            self.groups,
            self.cluster,
        ]
    }

    /// The noun for one of allot's nouns. `None` for any other word.
    fn noun(&self, word: &str) -> Option<&'static str> {
        let position = ALLOT_TERMS.nouns().iter().position(|noun| *noun == word)?;
        Some(self.nouns()[position])
    }

    pub fn kind(&self, kind: Kind) -> &'static str {
        self.reword(kind.word())
    }

    /// The display name for one of the engine's words for a state.
    pub fn state(&self, state: &'static str) -> &'static str {
        match state {
            "active" => self.active,
            "idle" => self.idle,
            other => other,
        }
    }

    /// The display name for the code of a resource or rule that stops work. Any other code, such as
    /// a user's name for a resource, is returned unchanged.
    pub fn limit<'a>(&self, code: &'a str) -> &'a str {
        match code {
            "threads" | "has replica" | "too few nodes" | "room to lose a node" => {
                self.reword(code)
            }
            other => other,
        }
    }

    /// Replaces a text that is, as a whole, one of allot's nouns or one of the `rewordings`.
    pub fn reword<'a>(&self, text: &'a str) -> &'a str {
        match self.rewordings.iter().find(|(original, _)| *original == text) {
            Some((_, reworded)) => reworded,
            None => self.noun(text).unwrap_or(text),
        }
    }

    /// Puts one of the program's own fixed texts, such as a title or a line of help, into these
    /// terms: as a whole if it has a rewording, and otherwise noun by noun. The text is `'static`,
    /// so it holds nothing that a user wrote. Code stays as it is: anything in backticks, and words
    /// such as `--node`, `over=node` and `threads_per_core`.
    pub fn translate(&self, text: &'static str) -> Cow<'static, str> {
        let reworded = self.reword(text);
        if reworded != text || self.nouns() == ALLOT_TERMS.nouns() {
            return reworded.into();
        }
        let mut parts: Vec<String> = text.split('`').map(str::to_owned).collect();
        // The parts at odd indices were between backticks.
        for prose in parts.iter_mut().step_by(2) {
            let pieces = prose.split_inclusive(|c| !is_part_of_word(c));
            *prose = pieces.map(|piece| self.translate_word(piece)).collect();
        }
        parts.join("`").into()
    }

    /// Translates a word, and keeps its capital letter and the character that ends it.
    fn translate_word(&self, piece: &str) -> String {
        let word = piece.trim_end_matches(|c| !is_part_of_word(c));
        let end = &piece[word.len()..];
        let lowercase = word.to_lowercase();
        match self.noun(&lowercase) {
            Some(noun) if word == lowercase => format!("{noun}{end}"),
            Some(noun) if word == capitalised(&lowercase) => capitalised(noun) + end,
            _ => piece.to_owned(),
        }
    }
}

fn is_part_of_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '=')
}

/// Writes a term as it starts a title or a sentence. `vCPU` keeps its small letter.
pub fn capitalised(term: &str) -> String {
    let mut chars = term.chars();
    match chars.next() {
        Some(first) if !chars.as_str().starts_with(char::is_uppercase) => {
            first.to_uppercase().chain(chars).collect()
        }
        _ => term.to_owned(),
    }
}
