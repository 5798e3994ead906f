//! Quotes text for a POSIX shell.

/// Makes any text one word. Unlike allot's own language, a shell reads brackets as a pattern, so
/// they need quotes too.
pub fn quote(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,@%+=".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Joins words into a command line, each quoted if it needs to be.
pub fn command_line(words: &[&str]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
