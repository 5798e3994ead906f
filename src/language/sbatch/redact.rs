//! Hides possible secrets in a command before it is shown, logged or stored.
//!
//! An option that allot does not model, such as `--export` or `--wrap`, may hold a password, and so
//! may the arguments of a job script. No answer depends on those values.

use crate::language::args::as_option;
use crate::language::grammar::split_words;
use crate::language::quote;
use crate::language::sbatch::reader::Reader;
use crate::language::script::split_line;
use crate::language::text::same_word;

/// The text that is shown in the place of a hidden value.
pub const HIDDEN: &str = "...";

fn joined(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Returns `None` if the options have nothing to hide. If a word cannot be read, it is hidden
/// together with everything after it.
fn redact_options(words: &[String]) -> Option<Vec<String>> {
    let mut reader = Reader::default();
    match reader.read(words) {
        Ok(_) if !reader.hides_values => return None,
        Ok(script) => reader.redacted.extend(script),
        Err(_) => reader.redacted.push(HIDDEN.into()),
    }
    Some(reader.redacted)
}

/// Redacts the value of a job's key `sbatch`, which is a whole list of options.
fn redact_key(value: &str) -> Option<String> {
    match split_words(value) {
        Ok(words) => redact_options(&words).map(|words| joined(&words)),
        Err(_) => Some(HIDDEN.into()),
    }
}

/// Returns `None` if the command has nothing to hide.
fn redact_command(command: &str) -> Option<String> {
    let Ok(mut words) = split_words(command) else {
        return command.split_once(' ').map(|(verb, _)| format!("{verb} {HIDDEN}"));
    };
    if same_word(words.first()?, "sbatch") {
        return redact_options(&words[1..]).map(|options| format!("sbatch {}", joined(&options)));
    }
    // Other commands can hold options in `--sbatch VALUE` or `--sbatch=VALUE`.
    let original = words.clone();
    let mut follows_key = false;
    for word in &mut words {
        let option = as_option(word).unwrap_or_default();
        let is_key = same_word(option, "sbatch");
        if follows_key {
            *word = redact_key(word).unwrap_or(word.clone());
        } else if let Some((name, value)) = option.split_once('=')
            && same_word(name, "sbatch")
            && let Some(value) = redact_key(value)
        {
            *word = format!("--sbatch={value}");
        }
        follows_key = is_key;
    }
    if words == original { None } else { Some(joined(&words)) }
}

/// Returns a line of commands as it may be shown. The line still means the same, and it is
/// unchanged if it has nothing to hide.
pub fn redact_sbatch(line: &str) -> String {
    if !line.to_lowercase().contains("sbatch") {
        return line.to_owned();
    }
    let commands = split_line(line);
    let redacted: Vec<_> =
        commands.iter().map(|command| redact_command(command).unwrap_or(command.clone())).collect();
    if redacted == commands { line.to_owned() } else { redacted.join("; ") }
}

#[cfg(test)]
mod tests {
    use crate::language::redact;

    #[test]
    fn hides_only_what_is_not_modelled() {
        for (typed, shown) in [
            ("sbatch --uid me -c 2 job.sh", "sbatch --uid me -c 2 job.sh"),
            ("sbatch -c 2 --export=TOKEN=x --wrap 'run x'", "sbatch -c2 --export=... --wrap=..."),
            ("sbatch -J x --site-key=x job.sh", "sbatch -J... --site-key=... job.sh"),
            ("sbatch -c 2 job.sh --password x", "sbatch -c2 job.sh"),
            ("sbatch --wrap x -Z --export=x", "sbatch --wrap=... ..."),
            ("sbatch --wrap 'x", "sbatch ..."),
            (
                "idle a; submit j --sbatch '-c 2 --gid x'",
                "idle a; submit j --sbatch '-c2 --gid=...'",
            ),
            ("fit --sbatch=--export=x", "fit --sbatch=--export=..."),
        ] {
            assert_eq!(redact(typed), shown);
        }
    }
}
