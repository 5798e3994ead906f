//! Turns a form into a line of the command language, and rewrites messages about that line so that
//! they name the form's fields.

use std::cmp::Reverse;

use crate::console::forms::Form;
use crate::console::forms::field::Field;
use crate::language::grammar::option_name;
use crate::language::quote;
use crate::sort::StableSort;

/// The name in the command until the user types one. The console dry-runs the form's command at
/// every key press to show whether it would be accepted, so the command must be complete even then.
const PLACEHOLDER_NAME: &str = "(new)";

/// Whether the parser would read `name` as an option. The parser treats en and em dashes as
/// hyphens.
pub fn looks_like_option(name: &str) -> bool {
    name.starts_with(['-', '\u{2013}', '\u{2014}'])
}

/// The field as an option of the command line, unless it is empty.
fn as_option(field: &Field) -> Option<String> {
    let name = option_name(field.key);
    let value = field.value()?;
    Some(if field.is_flag() && value == "true" {
        name
    } else if field.is_flag() || value.starts_with('-') {
        format!("{name}={}", quote(value))
    } else {
        format!("{name} {}", quote(value))
    })
}

impl Form {
    /// Builds the form's command line. A form that edits several things has one command for each.
    pub fn command(&self) -> String {
        let name = self
            .subject
            .clone()
            .or_else(|| self.value("name"))
            .unwrap_or_else(|| PLACEHOLDER_NAME.into());
        let commands: Vec<_> = [&name]
            .into_iter()
            .chain(&self.other_subjects)
            .map(|name| self.command_for(name))
            .collect();
        commands.join("; ")
    }

    fn command_for(&self, name: &str) -> String {
        let mut arguments = Vec::new();
        let mut options = Vec::new();
        if self.takes_name() {
            arguments.push(quote(name));
        }
        for field in self.fields.iter().filter(|field| field.key != "name") {
            if let Some(current) = &self.fallback_argument {
                arguments.push(quote(field.value().unwrap_or(current)));
            } else if self.positional_key() == Some(field.key) {
                arguments.extend(field.value().map(quote));
            } else {
                options.extend(as_option(field));
            }
        }
        if self.is_for_job {
            options.push(option_name("job"));
        }

        let mut words = vec![self.verb.to_owned()];
        if looks_like_option(name) {
            words.extend(options);
            words.push("--".into());
            words.extend(arguments);
        } else {
            words.extend(arguments);
            words.extend(options);
        }
        words.join(" ")
    }

    /// Rewrites a message about the form's command so that it names fields instead of options.
    pub fn replace_option_names(&self, message: &str) -> String {
        if !message.contains("--") {
            return message.to_owned();
        }
        // Longer keys are replaced first, because one option's name may be the start of another's.
        let mut fields: Vec<_> = self.fields.iter().collect();
        fields.stable_sort_by_key(|field| Reverse(field.key.len()));

        // The parts at odd indices were between backticks. They quote user input or a command, so
        // they are left unchanged. In the other parts, the parser's advice to use "an option such
        // as --x" becomes "a field such as x".
        let mut parts: Vec<String> = message.split('`').map(str::to_owned).collect();
        for part in parts.iter_mut().step_by(2) {
            *part = part.replace("an option such", "a field such");
            for field in &fields {
                *part = part.replace(&option_name(field.key), &field.label());
            }
        }
        parts.join("`")
    }
}
