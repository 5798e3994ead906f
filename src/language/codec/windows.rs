//! The codec for a consumer's time windows, which override its share settings during part of each
//! day.

use crate::engine::model::shares::{ConsumerOptions, Window};
use crate::language::codec::{Codec, Form, Raw};
use crate::language::keys::{Fill, Filler, WINDOW};
use crate::language::text::same_word;
use crate::language::{ValueError, keys, quantity};

/// Tables, or text such as `from=08:00 to=16:00 own=20`, with commas between windows.
pub struct Windows;

impl Codec for Windows {
    type Value = Vec<Window>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Window>, ValueError> {
        match raw {
            Raw::Table(_) => Ok(vec![read_window(raw)?]),
            _ => raw.items()?.iter().map(read_window).collect(),
        }
    }

    fn write(windows: &Vec<Window>) -> Raw {
        Raw::List(windows.iter().map(write_window).collect())
    }
}

fn key_and_value(word: &str) -> Result<(String, Raw), ValueError> {
    let (key, value) = word.split_once('=').ok_or(ValueError::MalformedWindow)?;
    Ok((key.to_owned(), Raw::text(value)))
}

fn read_window(raw: &Raw) -> Result<Window, ValueError> {
    let entries = match raw {
        Raw::Table(entries) => entries.clone(),
        _ => raw.scalar()?.split_whitespace().map(key_and_value).collect::<Result<_, _>>()?,
    };
    let mut from = None;
    let mut to = None;
    let mut options = ConsumerOptions::default();
    let filler: &mut dyn Fill = &mut Filler { keys: WINDOW, options: &mut options };
    for (name, value) in &entries {
        if same_word(name, "from") {
            from = Some(quantity::time_of_day(value.scalar()?)?);
        } else if same_word(name, "to") {
            to = Some(quantity::time_of_day(value.scalar()?)?);
        } else if let Some((key, result)) = filler.fill(name, value) {
            result.map_err(|error| error.at(key))?;
        } else {
            return Err(filler.unknown_key(name, &["from", "to"]));
        }
    }
    match (from, to) {
        (Some(from), Some(to)) => Ok(Window { from, to, options }),
        _ => Err(ValueError::WindowWithoutTimes),
    }
}

fn write_window(window: &Window) -> Raw {
    let mut entries = vec![
        ("from", Raw::Text(quantity::write_time_of_day(window.from))),
        ("to", Raw::Text(quantity::write_time_of_day(window.to))),
    ];
    entries.extend(keys::stated(WINDOW, &window.options));
    Raw::Table(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
