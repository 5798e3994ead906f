//! Parses scripts. A line holds one command, or several with `;` between them, and `#` begins a
//! comment.

use std::fmt;

use crate::engine::Command;
use crate::language::ParseError;
use crate::language::request::{Change, Request};
use crate::language::text::{printable, shown};

/// One command of a script.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// The command as it was typed, but [redacted](super::redact).
    pub text: String,
    pub request: Request,
    /// The number of the line, counted from 1.
    pub line: usize,
    /// Whether the command comes from a stored script, which an earlier release may have written.
    pub is_stored: bool,
}

/// Returns the commands of one line, without its comment. See [`commands_and_comment`].
pub fn split_line(line: &str) -> Vec<String> {
    let (commands, _) = commands_and_comment(line);
    commands
}

const CURLY_SINGLE_OPEN: char = '\u{2018}';
const CURLY_SINGLE_CLOSE: char = '\u{2019}';
const CURLY_DOUBLE_OPEN: char = '\u{201c}';
const CURLY_DOUBLE_CLOSE: char = '\u{201d}';

/// Splits a line into its commands, and the text of its comment after the `#`.
///
/// Commands are often pasted from documents. So outside quotes every kind of space becomes a plain
/// one, and a pair of curly quotes becomes a pair of straight single quotes.
pub fn commands_and_comment(line: &str) -> (Vec<String>, Option<&str>) {
    let mut commands = Vec::new();
    let mut command = String::new();
    let mut comment = None;
    // Inside quotes, the character that will close them.
    let mut closing_quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        let begins_word = command.is_empty() || command.ends_with(' ');
        let begins_value = begins_word || command.ends_with('=');
        match (c, closing_quote) {
            ('\\', None | Some('"')) => {
                command.push(c);
                command.extend(chars.next());
            }
            (_, Some(quote)) if c == quote => {
                closing_quote = None;
                command.push(if c.is_ascii() { c } else { '\'' });
            }
            ('\'', Some(CURLY_SINGLE_CLOSE | CURLY_DOUBLE_CLOSE)) => command.push_str(r"'\''"),
            ('\'' | '"', None) => {
                closing_quote = Some(c);
                command.push(c);
            }
            (CURLY_SINGLE_OPEN, None) if begins_value => {
                closing_quote = Some(CURLY_SINGLE_CLOSE);
                command.push('\'');
            }
            (CURLY_DOUBLE_OPEN, None) if begins_value => {
                closing_quote = Some(CURLY_DOUBLE_CLOSE);
                command.push('\'');
            }
            ('#', None) if begins_word => {
                comment = Some(chars.as_str());
                break;
            }
            (';', None) => commands.push(std::mem::take(&mut command)),
            (_, None) if c.is_whitespace() => command.push(' '),
            _ => command.push(c),
        }
    }
    commands.push(command);
    // The console shows each command after a colon, and users paste the colon too.
    let trimmed =
        commands.iter().map(|command| command.trim().trim_start_matches(':').trim_start());
    (trimmed.filter(|command| !command.is_empty()).map(str::to_owned).collect(), comment)
}

/// A script is not read any further once it has this many errors.
const MAX_ERRORS: usize = 20;

/// A command of a script that cannot be parsed.
#[derive(Clone, Debug, PartialEq)]
pub struct BadStatement {
    /// The command as it was typed, but [redacted](super::redact).
    pub text: String,
    pub line: usize,
    pub error: ParseError,
}

/// Every command of a script that cannot be parsed, up to a limit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct ScriptError {
    /// The script's name, usually its path.
    pub origin: String,
    pub statements: Vec<BadStatement>,
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = printable(&self.origin);
        let mut lines = Vec::new();
        for BadStatement { text, line, error } in &self.statements {
            lines.push(format!("{origin}:{line}: {error}\n    in {}", shown(text)));
        }
        if lines.len() >= MAX_ERRORS {
            lines.push("and perhaps more".into());
        }
        f.write_str(&lines.join("\n"))
    }
}

/// Parses a whole script, and reports every line that is wrong.
pub fn parse_script(origin: &str, script: &str) -> Result<Vec<Statement>, ScriptError> {
    let mut statements = Vec::new();
    let mut errors = Vec::new();
    for (line, content) in (1..).zip(script.lines()) {
        for typed in split_line(content) {
            let text = super::redact(&typed);
            match super::parse(&typed) {
                Ok(request) => statements.push(Statement { text, request, line, is_stored: true }),
                Err(error) => errors.push(BadStatement { text, line, error }),
            }
        }
        if errors.len() >= MAX_ERRORS {
            break;
        }
    }
    if errors.is_empty() {
        Ok(statements)
    } else {
        Err(ScriptError { origin: origin.to_owned(), statements: errors })
    }
}

/// Parses one command that must be a plain change, such as a line of a stored scenario.
pub fn parse_commands(text: &str) -> Result<Vec<Command>, ParseError> {
    match super::parse(text)? {
        Request::Change { change: Change::Commands(commands), .. } => Ok(commands),
        _ => Err(ParseError::NotAChange(text.to_owned())),
    }
}

/// Parses the console's `:` line, or returns `None` if it is empty. Several changes on that line
/// become one step, which is accepted or refused as a whole.
pub fn parse_line(line: &str) -> Result<Option<Request>, ParseError> {
    let mut requests =
        split_line(line).iter().map(|text| super::parse(text)).collect::<Result<Vec<_>, _>>()?;
    if requests.len() <= 1 {
        return Ok(requests.pop().map(Request::typed));
    }
    let mut all = Vec::new();
    let mut is_dry_run = false;
    for request in requests {
        let Request::Change { change: Change::Commands(commands), dry_run } = request else {
            return Err(ParseError::CannotJoin);
        };
        all.extend(commands);
        is_dry_run |= dry_run;
    }
    Ok(Some(Request::Change { change: Change::Commands(all), dry_run: is_dry_run }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_outside_quotes_only() {
        assert_eq!(split_line(" idle 'a;#b' ; wake\tc#d # why"), ["idle 'a;#b'", "wake c#d"]);
        assert_eq!(
            split_line(":create \u{201c}a b\u{201d}\u{a0}--index 1G"),
            ["create 'a b' --index 1G"]
        );
    }

    #[test]
    fn reports_every_bad_line() {
        let errors = parse_script("plan.allot", "crate a\nidle a\nrescale a 0\ncreate b --index 6")
            .unwrap_err()
            .to_string();
        for part in [
            "plan.allot:1: unknown command `crate`; did you mean `create`?",
            ":3: replicas: must be more than 0",
            ":4: --index: `6` needs a unit",
        ] {
            assert!(errors.contains(part), "{errors}");
        }
    }

    #[test]
    fn a_printed_command_parses_back() {
        for text in [
            "create 'it'\\''s; $(x)' --replicas 2 --read-only=false --index 1536M --on 'a\\,b,c' --note '# 1'",
            "idle -- --odd",
            "resize a --by -12.5%",
            "resize a --by 5% --times 12",
            "submit j --type anonymous --priority -5 --nodes a=2,b=1 --queue",
            "consumer set a/b --share-limit '' --window 'from=08:00 to=16:00 own=2,from=22:00 to=06:00 ratio=0.5'",
            "set limits.anonymous 4",
            "clone a b",
            "evict a n1 --job",
            "node add n[1-4] --like m --zones a,b",
        ] {
            let Ok(Some(Request::Change { change: Change::Commands(commands), .. })) =
                parse_line(text)
            else {
                panic!("{text}")
            };
            assert_eq!(commands[0].to_string(), text);
        }
    }
}
