//! Hides possible secrets in a line of commands before it is shown, logged or stored.

use crate::language::address::Address;
use crate::language::args::as_option;
use crate::language::grammar::{find_verb, split_words};
use crate::language::sbatch::{HIDDEN, redact_sbatch};
use crate::language::script::split_line;
use crate::language::text::same_word;
use crate::language::{quote, usage_args};

/// The word, unless it is a URL that allot refuses, which may hold a password.
pub(super) fn redact_word(word: &str) -> &str {
    // A time of day looks like a host and a port, and holds no secret.
    let is_url = Address::is_meant_by(word) && word.contains(['/', '@']);
    if is_url && Address::parse(word).is_err() { HIDDEN } else { word }
}

/// Redacts `usage`, and a command with an unknown verb, which may be a mistyped `usage`. Returns
/// `None` if the command has nothing to hide.
fn redact_usage(command: &str) -> Option<String> {
    let is_usage = command.split(' ').next().is_some_and(|verb| same_word(verb, "usage"));
    let Ok(words) = split_words(command) else {
        return is_usage.then(|| format!("usage {HIDDEN}"));
    };
    if !is_usage && find_verb(&words).is_some() {
        return None;
    }
    let mut shown = Vec::new();
    for word in &words {
        // An option that `usage` does not have is likely to be `--token` or `--password`.
        let option = as_option(word).and_then(|option| option.split('=').next());
        let is_known = |name| usage_args::OPTIONS.iter().any(|key| same_word(key.name, name));
        if is_usage && option.is_some_and(|name| !is_known(name)) {
            shown.push(HIDDEN);
            break;
        }
        shown.push(redact_word(word));
    }
    (shown != words).then(|| shown.into_iter().map(quote).collect::<Vec<_>>().join(" "))
}

/// Returns a line of commands as it may be shown. A valid line still means the same, and a line is
/// unchanged if it has nothing to hide.
pub fn redact(line: &str) -> String {
    let line = redact_sbatch(line);
    if !line.contains("://") && !line.to_lowercase().contains("usage") {
        return line;
    }
    let commands = split_line(&line);
    let redacted: Vec<_> =
        commands.iter().map(|command| redact_usage(command).unwrap_or(command.clone())).collect();
    if redacted == commands { line } else { redacted.join("; ") }
}
