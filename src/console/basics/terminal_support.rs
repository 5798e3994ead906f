//! Reads from the environment which colours and characters the terminal can show.

use anstyle::{Ansi256Color, RgbColor};
use anstyle_lossy::{color_to_ansi, color_to_xterm, palette};
use ratatui::style::Color;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColourSupport {
    /// `NO_COLOR` is set.
    None,
    Sixteen,
    /// The 256 colours of xterm.
    Indexed,
    #[default]
    TrueColour,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TerminalSupport {
    pub colours: ColourSupport,
    /// The locale is not UTF-8.
    pub is_ascii_only: bool,
    /// The terminal cannot move its cursor.
    pub is_dumb: bool,
}

impl TerminalSupport {
    pub fn from_environment() -> Self {
        Self::from_variables(&|name| {
            std::env::var_os(name).unwrap_or_default().to_string_lossy().to_lowercase()
        })
    }

    /// `variable` returns a variable's value in lower case, or an empty string if it is not set.
    fn from_variables(variable: &dyn Fn(&str) -> String) -> Self {
        let term = variable("TERM");
        let colorterm = variable("COLORTERM");
        let colours = if !variable("NO_COLOR").is_empty() {
            ColourSupport::None
        } else if colorterm == "truecolor" || colorterm == "24bit" || term.ends_with("-direct") {
            ColourSupport::TrueColour
        } else if !colorterm.is_empty() || term.contains("256") {
            ColourSupport::Indexed
        } else {
            ColourSupport::Sixteen
        };
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .map(variable)
            .into_iter()
            .find(|locale| !locale.is_empty());
        let is_utf8 = locale.is_some_and(|locale| locale.replace('-', "").contains("utf8"));
        Self { colours, is_ascii_only: !is_utf8, is_dumb: term == "dumb" }
    }
}

impl ColourSupport {
    /// The nearest colour that the terminal can show. Under `NO_COLOR`, a theme has colours only if
    /// the user asked for it by name, so they are kept.
    pub fn nearest(self, colour: Color) -> Color {
        let wanted = match colour {
            Color::Rgb(red, green, blue) => RgbColor(red, green, blue).into(),
            Color::Indexed(index) => Ansi256Color(index).into(),
            basic => return basic,
        };
        match self {
            Self::TrueColour => colour,
            Self::Indexed | Self::None => Color::Indexed(color_to_xterm(wanted).index()),
            Self::Sixteen => {
                Color::Indexed(Ansi256Color::from_ansi(color_to_ansi(wanted, palette::VGA)).index())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &str) -> TerminalSupport {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        TerminalSupport::from_variables(&|name| {
            pairs().find(|(key, _)| *key == name).map_or("", |(_, value)| value).to_lowercase()
        })
    }

    #[test]
    fn a_colour_is_brought_down_to_what_the_terminal_has() {
        let shown = |variables| with(variables).colours.nearest(Color::Rgb(0, 175, 0));
        assert_eq!(shown("TERM=xterm COLORTERM=truecolor"), Color::Rgb(0, 175, 0));
        assert_eq!(shown("TERM=xterm-256color"), Color::Indexed(34));
        assert_eq!(shown("TERM=xterm COLORTERM=yes"), Color::Indexed(34));
        assert_eq!(shown("TERM=linux"), Color::Indexed(2));
    }

    #[test]
    fn the_first_locale_variable_that_is_set_decides() {
        for variables in ["", "LANG=de_DE.ISO-8859-1", "LC_ALL=C LANG=C.UTF-8"] {
            assert!(with(variables).is_ascii_only, "{variables}");
        }
        for variables in ["LC_CTYPE=UTF-8 LANG=C", "LC_ALL= LANG=en_GB.utf8"] {
            assert!(!with(variables).is_ascii_only, "{variables}");
        }
    }
}
