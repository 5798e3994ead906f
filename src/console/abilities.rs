//! What the environment says that the terminal can show.

use anstyle::{Ansi256Color, RgbColor};
use anstyle_lossy::{color_to_ansi, color_to_xterm, palette};
use ratatui::style::Color;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colours {
    /// `NO_COLOR` is set.
    None,
    Sixteen,
    Indexed,
    #[default]
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    pub colours: Colours,
    /// The locale is not UTF-8.
    pub is_ascii_only: bool,
    /// It cannot move the cursor.
    pub is_dumb: bool,
}

impl Abilities {
    pub fn from_environment() -> Self {
        Self::of(|name| std::env::var_os(name).unwrap_or_default().to_string_lossy().to_lowercase())
    }

    /// `variable` is in lower case, and empty if it is not set.
    fn of(variable: impl Fn(&str) -> String) -> Self {
        let (term, colour_term) = (variable("TERM"), variable("COLORTERM"));
        let colours = match colour_term.as_str() {
            _ if !variable("NO_COLOR").is_empty() => Colours::None,
            "truecolor" | "24bit" => Colours::Any,
            _ if term.ends_with("-direct") => Colours::Any,
            "" if !term.contains("256") => Colours::Sixteen,
            _ => Colours::Indexed,
        };
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .map(variable)
            .into_iter()
            .find(|locale| !locale.is_empty());
        let is_ascii_only = !locale.unwrap_or_default().replace('-', "").contains("utf8");
        Self { colours, is_ascii_only, is_dumb: term == "dumb" }
    }
}

impl Colours {
    /// The nearest that can be shown. Under `NO_COLOR` a theme has colours only if it was asked for
    /// by name.
    pub fn nearest(self, colour: Color) -> Color {
        let wanted = match colour {
            Color::Rgb(red, green, blue) => RgbColor(red, green, blue).into(),
            Color::Indexed(index) => Ansi256Color(index).into(),
            basic => return basic,
        };
        match self {
            Self::Any => colour,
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

    fn with(variables: &str) -> Abilities {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        Abilities::of(|name| {
            pairs().find(|(key, _)| *key == name).map_or("", |(_, value)| value).to_lowercase()
        })
    }

    #[test]
    fn a_colour_is_brought_down_to_what_the_terminal_has() {
        let shown = |variables| with(variables).colours.nearest(Color::Rgb(0, 175, 0));
        assert_eq!(shown("TERM=xterm COLORTERM=truecolor"), Color::Rgb(0, 175, 0));
        assert_eq!(
            [shown("TERM=xterm-256color"), shown("TERM=xterm COLORTERM=yes")],
            [Color::Indexed(34); 2]
        );
        assert_eq!(shown("TERM=linux"), Color::Indexed(2));
    }

    #[test]
    fn the_first_locale_variable_that_is_set_decides() {
        let ascii = [
            "",
            "LANG=de_DE.ISO-8859-1",
            "LC_ALL=C LANG=C.UTF-8",
            "LC_CTYPE=UTF-8 LANG=C",
            "LC_ALL= LANG=en_GB.utf8",
        ];
        assert_eq!(
            ascii.map(|variables| with(variables).is_ascii_only),
            [true, true, true, false, false]
        );
    }
}
