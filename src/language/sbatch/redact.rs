//! Keeping secrets out of all that repeats a command.
//!
//! An option that allot does not model, such as `--export` or `--wrap`, may hold a password, and so
//! may the arguments of a job script. No answer depends on those values, so none is shown, logged
//! or stored.

use crate::language::args::as_option;
use crate::language::grammar::split_words;
use crate::language::quote;
use crate::language::sbatch::Reading;
use crate::language::script::split_line;
use crate::language::text::same_word;

/// Stands in the place of a value.
pub(super) const HIDDEN: &str = "...";

fn joined(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// `None` if the words have nothing to hide. From a word that cannot be read onwards, all is
/// hidden.
fn redact_options(words: &[String]) -> Option<Vec<String>> {
    let mut reading = Reading::default();
    match reading.read(words) {
        Ok(_) if !reading.hides_values => return None,
        Ok(script) => reading.redacted.extend(script),
        Err(_) => reading.redacted.push(HIDDEN.into()),
    }
    Some(reading.redacted)
}

/// The value of a job's key `sbatch`, which is a whole list of options.
fn redact_key(value: &str) -> Option<String> {
    match split_words(value) {
        Ok(words) => redact_options(&words).map(|words| joined(&words)),
        Err(_) => Some(HIDDEN.into()),
    }
}

fn redact_command(command: &str) -> Option<String> {
    let Ok(mut words) = split_words(command) else {
        return command.split_once(' ').map(|(verb, _)| format!("{verb} {HIDDEN}"));
    };
    if same_word(words.first()?, "sbatch") {
        return redact_options(&words[1..]).map(|options| format!("sbatch {}", joined(&options)));
    }
    let (original, mut follows_key) = (words.clone(), false);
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
    (words != original).then(|| joined(&words))
}

/// A line of commands as it may be shown. It means the same, and is unchanged if it has nothing to
/// hide.
pub fn redact(line: &str) -> String {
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
    use super::redact;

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
