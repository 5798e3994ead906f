//! Themes name roles, not widgets.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};

use crate::console::abilities::Colours;
use crate::engine::units::Fraction;
use crate::file::TextFile;
use crate::file::disk::shown_path;
use crate::file::pairs::read_pairs;
use crate::language::text::{hint, printable, same_word, shown};
use crate::plan::findings::NEARLY_FULL;
use crate::report::page::Tone;

pub const DEFAULT: &str = "default";
pub const MONOCHROME: &str = "monochrome";

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: [(&str, &str); 5] =
    built_in!["default", "dark", "light", "colour-blind", "monochrome"];

macro_rules! roles {
    ($($role:ident),*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            pub name: String,
            $(pub $role: Style,)*
        }

        impl Theme {
            fn roles(&mut self) -> Vec<(&'static str, &mut Style)> {
                vec![$((stringify!($role), &mut self.$role)),*]
            }
        }
    };
}

roles!(
    text, muted, border, accent, selection, changed, good, warning, bad, unsure, replica, task,
    reserved, borrowed, ghost, leader, high, full, lit, series1, series2, series3, series4,
    series5, series6
);

/// A theme that leaves out the first of a pair but has the second uses that for both, so that it
/// keeps to its own colours when roles are added.
const FALLBACKS: &[(&str, &str)] = &[
    ("high", "warning"),
    ("full", "bad"),
    ("lit", "changed"),
    ("series1", "task"),
    ("series2", "replica"),
    ("series3", "borrowed"),
    ("series4", "unsure"),
    ("series5", "good"),
    ("series6", "bad"),
];

/// How many holders can be told apart by colour.
pub const SERIES: usize = 6;
/// The percentage from which a bar shows that it is filling up.
pub const HIGH: u64 = 75;

fn style(text: &str) -> Result<Style, String> {
    let text = text
        .to_lowercase()
        .replace("dark ", "dark")
        .replace("light ", "light")
        .replace("bright ", "bright");
    let (mut style, mut words) = (
        Style::new(),
        text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()),
    );
    let colour = |word: &str| {
        match word {
        "default" | "none" => Ok(Color::Reset),
        _ => word.parse().map_err(|_| {
            format!(
                "{} is neither a colour (a name, 0 to 255, or #rrggbb) nor bold, dim, italic, underlined or reversed",
                shown(word)
            )
        }),
    }
    };
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underlined" | "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reversed" | "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().ok_or("`on` needs a colour after it")?)?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

impl Theme {
    fn read(&mut self, text: &str, origin: &str) -> Result<(), String> {
        let mut stated = HashMap::new();
        read_pairs(text, origin, |table, key, value| {
            if !table.is_empty() && !same_word(table, "roles") {
                return Err(format!("unknown table {}; the only one is [roles]", shown(table)));
            }
            let mut roles = self.roles();
            let unknown = format!(
                "unknown role {}{}",
                shown(key),
                hint(key, roles.iter().map(|(role, _)| *role))
            );
            let (role, look) =
                roles.iter_mut().find(|(role, _)| same_word(role, key)).ok_or(unknown)?;
            **look = style(value.scalar()?)?;
            stated.insert(*role, **look);
            Ok(())
        })?;
        for (role, look) in self.roles().into_iter().filter(|(role, _)| !stated.contains_key(role))
        {
            let fallback = FALLBACKS
                .iter()
                .find(|(newer, _)| *newer == role)
                .and_then(|(_, older)| stated.get(older));
            *look = fallback.copied().unwrap_or(*look);
        }
        Ok(())
    }

    /// The style of something so full, if that is worth a warning.
    pub fn level(&self, fullness: Fraction) -> Option<Style> {
        match fullness.of(100) {
            NEARLY_FULL.. => Some(self.full),
            HIGH.. => Some(self.high),
            _ => None,
        }
    }

    pub fn series(&self, nth: usize) -> Style {
        let all: [_; SERIES] =
            [self.series1, self.series2, self.series3, self.series4, self.series5, self.series6];
        all[nth % SERIES]
    }

    pub fn limit_to(&mut self, colours: Colours) {
        for (_, style) in self.roles() {
            (style.fg, style.bg) =
                (style.fg.map(|it| colours.nearest(it)), style.bg.map(|it| colours.nearest(it)));
        }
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
}

/// A theme's file, not yet parsed.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    origin: String,
}

impl Source {
    pub fn summary(&self) -> String {
        printable(
            self.text
                .lines()
                .next()
                .and_then(|line| line.strip_prefix('#'))
                .unwrap_or(&self.origin)
                .trim(),
        )
        .into_owned()
    }

    /// Roles that it leaves out are the default theme's.
    pub fn parse(&self) -> Result<Theme, String> {
        let mut theme = Theme { name: self.name.clone(), ..Theme::default() };
        theme.read(BUILT_IN[0].1, DEFAULT)?;
        theme.read(&self.text, &self.origin)?;
        Ok(theme)
    }
}

/// The built-in themes, and those in `themes/` of the config folder, which replace any of the same
/// name.
pub fn sources(config: Option<&Path>) -> Result<Vec<Source>, String> {
    let mut all: Vec<_> = BUILT_IN
        .iter()
        .map(|&(name, text)| Source { name: name.into(), text: text.into(), origin: name.into() })
        .collect();
    let entries = config
        .and_then(|folder| folder.join("themes").read_dir().ok())
        .into_iter()
        .flatten()
        .flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| {
            path.is_file() && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
        })
        .collect();
    paths.sort();
    for path in paths {
        let name = printable(&path.file_stem().unwrap_or_default().to_string_lossy()).into_owned();
        all.retain(|source| !same_word(&source.name, &name));
        all.push(Source {
            name,
            text: TextFile::read(&path, crate::console::config::MOST_BYTES)?.text,
            origin: shown_path(&path),
        });
    }
    Ok(all)
}

pub fn pick<'a>(sources: &'a [Source], name: &str) -> Result<&'a Source, String> {
    let unknown = || {
        format!(
            "there is no theme {}; the themes are {}",
            shown(name),
            sources.iter().map(|source| &*source.name).collect::<Vec<_>>().join(", ")
        )
    };
    let is_named = |source: &&Source| {
        same_word(&source.name, name) || same_word(&source.name.replace("colour", "color"), name)
    };
    sources.iter().find(is_named).ok_or_else(unknown)
}
