//! The names of nodes, domains and their parts. Most systems keep allot's own, but an estate has
//! hosts, VMs and vCPUs.

use std::borrow::Cow;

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
    /// The state of a domain that is not on any node.
    pub idle: &'static str,
    /// The phrases that [`Terms::translate`] replaces. The first that matches is used.
    phrases: &'static [(&'static str, &'static str)],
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
    idle: "idle",
    phrases: &[],
};

pub const ESTATE_TERMS: Terms = Terms {
    node: "host",
    nodes: "hosts",
    domain: "VM",
    domains: "VMs",
    replica: "VM",
    replicas: "VMs",
    thread: "vCPU",
    threads: "vCPUs",
    group: "cluster",
    groups: "clusters",
    cluster: "estate",
    idle: "off",
    phrases: &[
        ("a cluster", "an estate"),
        ("cluster", "estate"),
        ("node", "host"),
        ("nodes", "hosts"),
        ("domain", "VM"),
        ("domains", "VMs"),
        ("replica", "VM"),
        ("replicas", "VMs"),
        ("thread", "vCPU"),
        ("threads", "vCPUs"),
        ("group", "cluster"),
        ("groups", "clusters"),
    ],
};

impl Terms {
    /// Puts one of the program's own fixed texts, such as a title or a line of help, into these
    /// terms. The text is `'static`, so it holds nothing that a user wrote. Code stays as it is:
    /// anything in backticks, and words such as `--node`, `:node` and `threads_per_core`.
    pub fn translate(&self, text: &'static str) -> Cow<'static, str> {
        if self.phrases.is_empty() {
            return text.into();
        }
        let mut translated = String::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let length = if first == '`' {
                rest[1..].find('`').map_or(rest.len(), |end| end + 2)
            } else if let Some((length, phrase)) = self.phrase_at_start(rest) {
                translated += &phrase;
                rest = &rest[length..];
                continue;
            } else if is_part_of_word(first) || first == ':' {
                rest[1..].find(|c| !is_part_of_word(c)).map_or(rest.len(), |end| end + 1)
            } else {
                first.len_utf8()
            };
            translated += &rest[..length];
            rest = &rest[length..];
        }
        translated.into()
    }

    /// The length of the phrase that `text` starts with, and its translation.
    fn phrase_at_start(&self, text: &str) -> Option<(usize, String)> {
        let (from, to) = self.phrases.iter().find(|(from, _)| {
            text.split_at_checked(from.len()).is_some_and(|(start, rest)| {
                (start == *from || start == capitalised(from)) && !rest.starts_with(is_part_of_word)
            })
        })?;
        let to = if text.starts_with(from) { (*to).to_owned() } else { capitalised(to) };
        Some((from.len(), to))
    }
}

fn is_part_of_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_translated_and_code_is_not() {
        for (text, expected) in [
            ("Nodes", "Hosts"),
            ("Threads of a node's group…", "vCPUs of a host's cluster…"),
            ("A cluster has groups: nodes", "An estate has clusters: hosts"),
            ("`node add` adds a node", "`node add` adds a host"),
            (":node, --node, min_threads, grouped", ":node, --node, min_threads, grouped"),
        ] {
            assert_eq!(ESTATE_TERMS.translate(text), expected);
            assert_eq!(ALLOT_TERMS.translate(text), text);
        }
    }
}
