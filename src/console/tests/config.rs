//! Tests of reading `config.toml` and theme files.

use ratatui::style::{Color, Style};

use crate::console::basics::config::{Appearance, Config, ConfigFile};
use crate::console::basics::key::Key;
use crate::console::basics::keymap::{Action, BINDINGS, Keymap};
use crate::console::basics::theme;

#[test]
fn the_default_keys_do_not_clash() {
    let keymap = Keymap::new(&[]).unwrap();
    for binding in BINDINGS {
        assert!(
            binding
                .keys
                .iter()
                .all(|key| keymap.action(Key::parse(key).unwrap()) == Some(binding.action)),
            "{}",
            binding.name
        );
    }
}

#[test]
fn a_users_key_wins_over_a_default_but_not_over_their_own() {
    let ConfigFile { keymap, .. } = ConfigFile::parse("[keys]\nundo = ['x', 'j']", "").unwrap();
    assert_eq!(keymap.action(Key::parse("x").unwrap()), Some(Action::Undo));
    assert_eq!(
        [keymap.primary_key_name(Action::Delete), keymap.keys(Action::Down).collect()],
        ["", "Down"]
    );
    assert!(
        ConfigFile::parse("[keys]\ndelete = 'x'\nundo = 'x'", "")
            .unwrap_err()
            .to_string()
            .contains("x is the key of both `delete` and `undo`")
    );
}

#[test]
fn settings_are_read_as_people_type_them() {
    let ConfigFile { appearance, keymap } = ConfigFile::parse(
        "Theme = ' Dark '\nMOUSE = 'yes'\n[Keys]\nUndo = ['u', 'ctrl+Y']\nnext-event = 'PageDown'\npage_down = []",
        "",
    )
    .unwrap();
    assert_eq!(
        appearance,
        Appearance { theme: Some("Dark".into()), mouse: true, ..Appearance::default() }
    );
    let action = |key| keymap.action(Key::parse(key).unwrap());
    assert_eq!(
        [action("u"), action("Ctrl-y"), action("z"), action("PgDn")],
        [Some(Action::Undo), Some(Action::Undo), None, Some(Action::NextEvent)]
    );
}

#[test]
fn a_misspelt_setting_is_located() {
    assert!(
        ConfigFile::parse("\n[keys]\nundoo = 'u'", "config.toml")
            .unwrap_err()
            .to_string()
            .starts_with("config.toml:3:1: unknown action `undoo`; did you mean `undo`?")
    );
}

#[test]
fn built_in_themes_parse_and_monochrome_has_no_colour() {
    let sources = theme::files(None).unwrap();
    assert!(sources.len() >= 4 && sources.iter().all(|source| source.parse().is_ok()));
    let monochrome =
        format!("{:?}", theme::find(&sources, theme::MONOCHROME).unwrap().parse().unwrap());
    assert!(!monochrome.contains("fg(") && !monochrome.contains("bg("), "{monochrome}");
}

#[test]
fn the_format_1_config_and_theme_open() {
    let config = Config::load(
        Some(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/config").as_ref()),
        &Appearance { theme: Some("fixture".into()), ..Appearance::default() },
    )
    .unwrap();
    let theme = &config.themes[config.theme];
    assert_eq!(
        (theme.text, theme.accent),
        (
            Style::new().fg(Color::Rgb(0xee, 0xee, 0xee)).bg(Color::Indexed(234)),
            Style::new().fg(Color::LightBlue).bold()
        )
    );
    assert!(config.ascii && config.mouse && config.warning.is_none());
    assert_eq!(
        config.keymap.keys(Action::Undo).collect::<Vec<_>>(),
        ["u", "Ctrl-Y", "Alt-z", "F2"]
    );
}
