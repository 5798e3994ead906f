//! The user's folders and `config.toml`.

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::console::abilities::{Abilities, Colours};
use crate::console::keymap::Keymap;
use crate::console::theme;
use crate::console::theme::Theme;
use crate::file::TextFile;
use crate::file::disk::shown_path;
use crate::file::pairs::read_pairs;
use crate::language::codec::{Codec, Flag};
use crate::language::text::{hint, same_word, shown};

pub const MOST_BYTES: u64 = 1 << 20;

/// What the command line, or the config file, says of the console's looks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Looks {
    pub terminal: Abilities,
    pub theme: Option<String>,
    /// `None` leaves it to the locale.
    pub ascii: Option<bool>,
    pub mouse: bool,
}

pub struct Folders {
    pub config: Option<PathBuf>,
    pub state: Option<PathBuf>,
}

impl Folders {
    /// The XDG variables come first, since on macOS `directories` ignores them and has no state
    /// folder.
    pub fn find() -> Self {
        let xdg = |name| {
            std::env::var_os(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
                .map(|path| path.join("allot"))
        };
        let usual = ProjectDirs::from("", "", "allot");
        Self {
            config: xdg("XDG_CONFIG_HOME")
                .or_else(|| usual.as_ref().map(|dirs| dirs.config_dir().to_owned())),
            state: xdg("XDG_STATE_HOME").or_else(|| {
                usual
                    .as_ref()
                    .map(|dirs| dirs.state_dir().unwrap_or(dirs.data_local_dir()).to_owned())
            }),
        }
    }
}

#[derive(Clone)]
pub struct Config {
    pub themes: Vec<Theme>,
    pub theme: usize,
    pub ascii: bool,
    pub mouse: bool,
    pub keymap: Keymap,
    /// A theme that could not be read, but was not asked for.
    pub warning: Option<String>,
}

pub fn parse(text: &str, origin: &str) -> Result<(Looks, Keymap), String> {
    let (mut looks, mut rebound) = (Looks::default(), Vec::new());
    read_pairs(text, origin, |table, key, value| {
        match key.to_lowercase().as_str() {
            _ if same_word(table, "keys") => rebound.push(Keymap::read_binding(key, value)?),
            _ if !table.is_empty() => {
                return Err(format!("unknown table {}; the only one is [keys]", shown(table)));
            }
            "theme" => {
                looks.theme =
                    Some(value.scalar()?.trim().to_owned()).filter(|name| !name.is_empty())
            }
            "ascii" => looks.ascii = Some(Flag::read(value)?),
            "mouse" => looks.mouse = Flag::read(value)?,
            _ => {
                return Err(format!(
                    "unknown key {}{}",
                    shown(key),
                    hint(key, ["theme", "ascii", "mouse", "keys"])
                ));
            }
        }
        Ok(())
    })?;
    Ok((looks, Keymap::with(rebound).map_err(|error| format!("{origin}: {error}"))?))
}

impl Config {
    pub fn load(folder: Option<&Path>, flags: &Looks) -> Result<Self, String> {
        let (looks, keymap) =
            match folder.map(|folder| folder.join("config.toml")).filter(|path| path.exists()) {
                Some(path) => parse(&TextFile::read(&path, MOST_BYTES)?.text, &shown_path(&path))?,
                None => parse("", "")?,
            };
        let mut sources = theme::sources(folder)?;
        let wanted = theme::pick(
            &sources,
            flags.theme.as_deref().or(looks.theme.as_deref()).unwrap_or(theme::DEFAULT),
        )?
        .clone();
        // A flag on this very command line outranks the environment.
        let no_colour = flags.terminal.colours == Colours::None && flags.theme.is_none();
        let chosen = if no_colour {
            theme::pick(&theme::sources(None)?, theme::MONOCHROME)?.parse()?
        } else {
            wanted.parse()?
        };
        sources.retain(|source| !no_colour && source.name != chosen.name);
        let (mut themes, mut warning) = (vec![chosen], None);
        for source in sources {
            match source.parse() {
                Ok(theme) => themes.push(theme),
                Err(error) => warning = warning.or_else(|| error.lines().next().map(str::to_owned)),
            }
        }
        themes.iter_mut().for_each(|theme| theme.limit_to(flags.terminal.colours));
        Ok(Self {
            themes,
            theme: 0,
            ascii: flags.ascii.or(looks.ascii).unwrap_or(flags.terminal.is_ascii_only),
            mouse: flags.mouse || looks.mouse,
            keymap,
            warning,
        })
    }
}
