//! Colour themes. A theme gives a style to each role, such as `warning` or `replica`, rather than
//! to each widget.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ratatui::style::{Color, Modifier, Style};

use crate::console::basics::terminal_support::ColourSupport;
use crate::engine::model::units::Fraction;
use crate::file::disk::{has_extension, shown_path};
use crate::file::pairs::read_pairs;
use crate::file::{FileError, InvalidFile, TextFile};
use crate::language::ValueError;
use crate::language::text::{hint, printable, same_word, shown};
use crate::plan::findings::NEARLY_FULL;
use crate::report::page::Tone;

pub const DEFAULT: &str = "default";
pub const MONOCHROME: &str = "monochrome";
/// The size limit of a theme file or of `config.toml`.
pub(super) const MAX_SETTINGS_BYTES: u64 = 1 << 20;
/// How many jobs or consumers can be told apart by colour.
pub const SERIES_COUNT: usize = 6;
/// The percentage from which a bar shows that it is filling up.
const FILLING_UP: u64 = 75;

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../themes/", $name, ".toml")))),*]
    };
}

/// The name and text of each built-in theme. The default theme is the first.
const BUILT_IN: [(&str, &str); 5] =
    built_in!["default", "dark", "light", "colour-blind", "monochrome"];

/// Declares [`Theme`] with a style for each role. `themes/default.toml` says what each role is for.
macro_rules! roles {
    ($($role:ident),*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            pub name: String,
            $(pub $role: Style,)*
        }

        impl Theme {
            /// The name and style of each role.
            fn roles(&mut self) -> Vec<(&'static str, &mut Style)> {
                vec![$((stringify!($role), &mut self.$role)),*]
            }
        }
    };
}

roles!(
    text, muted, border, accent, selection, changed, updated, good, warning, bad, unsure, replica,
    task, reserved, borrowed, ghost, what_if, leader, high, full, lit, series1, series2, series3,
    series4, series5, series6
);

/// Pairs of a specific role and a general one. A theme that sets only the general role gets the
/// same style for the specific one, so that a short theme file keeps to its own colours.
const FALLBACKS: &[(&str, &str)] = &[
    ("high", "warning"),
    ("full", "bad"),
    ("lit", "changed"),
    ("updated", "changed"),
    ("what_if", "ghost"),
    ("series1", "task"),
    ("series2", "replica"),
    ("series3", "borrowed"),
    ("series4", "unsure"),
    ("series5", "good"),
    ("series6", "bad"),
];

#[derive(Debug, thiserror::Error)]
pub enum ThemeError {
    #[error("there is no theme {}; the themes are {}", shown(.name), .known.join(", "))]
    NotFound { name: String, known: Vec<String> },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Invalid(#[from] InvalidFile),
}

/// An error in one line of a theme file.
#[derive(Debug, thiserror::Error)]
enum RoleError {
    #[error("unknown table {}; the only one is [roles]", shown(.0))]
    UnknownTable(String),
    #[error("unknown role {}{}", shown(.name), hint(.name, .known.iter().copied()))]
    UnknownRole { name: String, known: Vec<&'static str> },
    #[error("{} is neither a colour (a name, 0 to 255, or #rrggbb) nor bold, dim, italic, \
         underlined or reversed", shown(.0))]
    UnknownWord(String),
    #[error("`on` needs a colour after it")]
    MissingBackground,
    #[error(transparent)]
    Value(#[from] ValueError),
}

fn parse_colour(word: &str) -> Result<Color, RoleError> {
    match word {
        "default" | "none" => Ok(Color::Reset),
        _ => word.parse().map_err(|_| RoleError::UnknownWord(word.into())),
    }
}

/// Reads a style such as `bold light blue on 234`.
fn parse_style(text: &str) -> Result<Style, RoleError> {
    let text = text
        .to_lowercase()
        .replace("dark ", "dark")
        .replace("light ", "light")
        .replace("bright ", "bright");
    let mut words =
        text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    let mut style = Style::new();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underlined" | "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reversed" | "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(parse_colour(words.next().ok_or(RoleError::MissingBackground)?)?),
            _ => style.fg(parse_colour(word)?),
        };
    }
    Ok(style)
}

impl Theme {
    /// Overrides the roles that `text` sets. `file` is the name that error messages show.
    fn apply(&mut self, text: &str, file: &str) -> Result<(), InvalidFile> {
        let known: Vec<_> = self.roles().into_iter().map(|(role, _)| role).collect();
        let mut stated = HashMap::new();
        read_pairs(text, file, |table, key, value| {
            if !table.is_empty() && !same_word(table, "roles") {
                return Err(RoleError::UnknownTable(table.into()));
            }
            let Some(&role) = known.iter().find(|role| same_word(role, key)) else {
                return Err(RoleError::UnknownRole { name: key.into(), known: known.clone() });
            };
            stated.insert(role, parse_style(value.scalar()?)?);
            Ok(())
        })?;
        for (role, style) in self.roles() {
            let fallback = FALLBACKS
                .iter()
                .find(|(specific, _)| *specific == role)
                .and_then(|(_, general)| stated.get(general));
            if let Some(&new_style) = stated.get(role).or(fallback) {
                *style = new_style;
            }
        }
        Ok(())
    }

    /// Replaces each colour with the nearest one that the terminal can show.
    pub fn limit_colours(&mut self, support: ColourSupport) {
        for (_, style) in self.roles() {
            style.fg = style.fg.map(|colour| support.nearest(colour));
            style.bg = style.bg.map(|colour| support.nearest(colour));
        }
    }

    /// The warning style for something this full, or `None` if it is not full enough to warn of.
    pub fn fullness_style(&self, fullness: Fraction) -> Option<Style> {
        match fullness.of(100) {
            NEARLY_FULL.. => Some(self.full),
            FILLING_UP.. => Some(self.high),
            _ => None,
        }
    }

    /// The style of one of several jobs or consumers. The styles repeat after [`SERIES_COUNT`].
    pub fn series(&self, number: usize) -> Style {
        let all: [_; SERIES_COUNT] =
            [self.series1, self.series2, self.series3, self.series4, self.series5, self.series6];
        all[number % SERIES_COUNT]
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => Style::new(),
            Tone::Muted => self.muted,
            Tone::Good => self.good,
            Tone::Warning | Tone::ClusterNote => self.warning,
            Tone::Unsure => self.unsure,
            Tone::Bad => self.bad,
            Tone::Heading => Style::new().add_modifier(Modifier::BOLD),
        }
    }

    /// The border around a verdict, which is coloured only for a yes, a no or a probably.
    pub fn verdict_border(&self, tone: Tone) -> Style {
        if matches!(tone, Tone::Good | Tone::Bad | Tone::Unsure) {
            self.tone(tone)
        } else {
            self.border
        }
    }
}

/// A theme's file, before it is parsed.
#[derive(Clone, Debug)]
pub struct ThemeFile {
    pub name: String,
    pub text: String,
    /// The path, or the name of a built-in theme.
    origin: String,
}

impl ThemeFile {
    /// The comment on the first line, or else where the theme is from.
    pub fn summary(&self) -> String {
        let comment = self.text.lines().next().and_then(|line| line.strip_prefix('#'));
        printable(comment.unwrap_or(&self.origin).trim()).into_owned()
    }

    /// Roles that the file leaves out have the style of the default theme.
    pub fn parse(&self) -> Result<Theme, ThemeError> {
        let mut theme = Theme { name: self.name.clone(), ..Theme::default() };
        let [(_, default_text), ..] = BUILT_IN;
        theme.apply(default_text, DEFAULT)?;
        theme.apply(&self.text, &self.origin)?;
        Ok(theme)
    }
}

/// The TOML files in `themes/` of the config folder, in the order of their names.
fn user_theme_paths(config_folder: &Path) -> BTreeSet<PathBuf> {
    let Ok(entries) = config_folder.join("themes").read_dir() else { return BTreeSet::new() };
    let is_toml = |path: &PathBuf| path.is_file() && has_extension(path, &["toml"]);
    entries.flatten().map(|entry| entry.path()).filter(is_toml).collect()
}

/// The built-in themes and the user's own. A user's theme replaces a built-in one of the same name.
pub fn files(config_folder: Option<&Path>) -> Result<Vec<ThemeFile>, ThemeError> {
    let mut files = Vec::from(BUILT_IN.map(|(name, text)| ThemeFile {
        name: name.into(),
        text: text.into(),
        origin: name.into(),
    }));
    for path in config_folder.map(user_theme_paths).unwrap_or_default() {
        let name = printable(&path.file_stem().unwrap_or_default().to_string_lossy()).into_owned();
        let text = TextFile::read(&path, MAX_SETTINGS_BYTES)?.text;
        files.retain(|file| !same_word(&file.name, &name));
        files.push(ThemeFile { name, text, origin: shown_path(&path) });
    }
    Ok(files)
}

/// Finds a theme by its name, in which `color` may stand for `colour`.
pub fn find<'a>(files: &'a [ThemeFile], name: &str) -> Result<&'a ThemeFile, ThemeError> {
    let has_name = |file: &&ThemeFile| {
        same_word(&file.name, name) || same_word(&file.name.replace("colour", "color"), name)
    };
    files.iter().find(has_name).ok_or_else(|| ThemeError::NotFound {
        name: name.into(),
        known: files.iter().map(|file| file.name.clone()).collect(),
    })
}
