//! Finds the user's folders, and reads `config.toml` and the themes.

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::console::basics::keymap::{Keymap, KeymapError, Rebinding};
use crate::console::basics::terminal_support::{ColourSupport, TerminalSupport};
use crate::console::basics::theme;
use crate::console::basics::theme::{MAX_SETTINGS_BYTES, Theme, ThemeError};
use crate::file::disk::shown_path;
use crate::file::pairs::read_pairs;
use crate::file::{FileError, InvalidFile, TextFile};
use crate::language::ValueError;
use crate::language::codec::{Codec, Flag};
use crate::language::text::{hint, same_word, shown};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Invalid(#[from] InvalidFile),
    #[error("{file}: {error}")]
    Keymap { file: String, error: KeymapError },
    #[error(transparent)]
    Theme(#[from] ThemeError),
}

/// An error in one line of `config.toml`.
#[derive(Debug, thiserror::Error)]
enum SettingError {
    #[error("unknown table {}; the only one is [keys]", shown(.0))]
    UnknownTable(String),
    #[error("unknown key {}{}", shown(.0), hint(.0, ["theme", "ascii", "mouse", "keys"]))]
    UnknownSetting(String),
    #[error(transparent)]
    Keymap(#[from] KeymapError),
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// How the console should look, as the command line or the config file asks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Appearance {
    pub terminal: TerminalSupport,
    pub theme: Option<String>,
    /// Whether to draw in ASCII only. With `None`, the locale decides.
    pub ascii: Option<bool>,
    pub mouse: bool,
}

/// The user's folders for allot's settings and for its journals.
pub struct Folders {
    pub config: Option<PathBuf>,
    pub state: Option<PathBuf>,
}

impl Folders {
    /// The XDG variables come first, because on macOS the `directories` crate ignores them. That
    /// system also has no folder for state, so the one for local data is used.
    pub fn find() -> Self {
        let from_variable = |name| {
            let folder = PathBuf::from(std::env::var_os(name)?);
            folder.is_absolute().then(|| folder.join("allot"))
        };
        let usual = ProjectDirs::from("", "", "allot");
        let usual_config = usual.as_ref().map(|dirs| dirs.config_dir().to_owned());
        let usual_state =
            usual.as_ref().map(|dirs| dirs.state_dir().unwrap_or(dirs.data_local_dir()).to_owned());
        Self {
            config: from_variable("XDG_CONFIG_HOME").or(usual_config),
            state: from_variable("XDG_STATE_HOME").or(usual_state),
        }
    }
}

/// The contents of `config.toml`.
#[derive(Debug)]
pub struct ConfigFile {
    pub appearance: Appearance,
    pub keymap: Keymap,
}

impl ConfigFile {
    /// `file` is the name that error messages show.
    pub fn parse(text: &str, file: &str) -> Result<Self, ConfigError> {
        let mut appearance = Appearance::default();
        let mut rebindings = Vec::new();
        read_pairs(text, file, |table, key, value| {
            if same_word(table, "keys") {
                rebindings.push(Rebinding::read(key, value)?);
                return Ok(());
            }
            if !table.is_empty() {
                return Err(SettingError::UnknownTable(table.into()));
            }
            match key.to_lowercase().as_str() {
                "theme" => {
                    appearance.theme =
                        Some(value.scalar()?.trim().to_owned()).filter(|name| !name.is_empty())
                }
                "ascii" => appearance.ascii = Some(Flag::read(value)?),
                "mouse" => appearance.mouse = Flag::read(value)?,
                _ => return Err(SettingError::UnknownSetting(key.into())),
            }
            Ok(())
        })?;
        let keymap = Keymap::new(&rebindings)
            .map_err(|error| ConfigError::Keymap { file: file.into(), error })?;
        Ok(Self { appearance, keymap })
    }

    /// Reads `config.toml` in `folder`. If there is none, everything has its default.
    fn load(folder: Option<&Path>) -> Result<Self, ConfigError> {
        match folder.map(|folder| folder.join("config.toml")).filter(|path| path.exists()) {
            Some(path) => {
                Self::parse(&TextFile::read(&path, MAX_SETTINGS_BYTES)?.text, &shown_path(&path))
            }
            None => Self::parse("", ""),
        }
    }
}

/// The settings in force, from the flags, the config file and the environment together.
#[derive(Clone)]
pub struct Config {
    /// The themes that the theme key cycles through. There is at least one.
    pub themes: Vec<Theme>,
    /// The index of the current theme.
    pub theme: usize,
    pub ascii: bool,
    pub mouse: bool,
    pub keymap: Keymap,
    /// Why a theme could not be read, if that was not the theme that the user asked for.
    pub warning: Option<String>,
}

impl Config {
    pub fn load(folder: Option<&Path>, flags: &Appearance) -> Result<Self, ConfigError> {
        let ConfigFile { appearance, keymap } = ConfigFile::load(folder)?;
        let files = theme::files(folder)?;
        let name = flags.theme.as_deref().or(appearance.theme.as_deref()).unwrap_or(theme::DEFAULT);
        let wanted = theme::find(&files, name)?;

        let mut themes = Vec::new();
        let mut warning = None;
        // `--theme` overrides NO_COLOR, but a theme in the config file does not.
        if flags.terminal.colours == ColourSupport::None && flags.theme.is_none() {
            themes.push(theme::find(&theme::files(None)?, theme::MONOCHROME)?.parse()?);
        } else {
            themes.push(wanted.parse()?);
            for other in files.iter().filter(|file| file.name != wanted.name) {
                match other.parse() {
                    Ok(theme) => themes.push(theme),
                    Err(error) => {
                        warning =
                            warning.or_else(|| error.to_string().lines().next().map(str::to_owned))
                    }
                }
            }
        }
        for theme in &mut themes {
            theme.limit_colours(flags.terminal.colours);
        }
        Ok(Self {
            themes,
            theme: 0,
            ascii: flags.ascii.or(appearance.ascii).unwrap_or(flags.terminal.is_ascii_only),
            mouse: flags.mouse || appearance.mouse,
            keymap,
            warning,
        })
    }
}
