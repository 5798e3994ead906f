//! How each kind of value is read and written, in files and in commands alike.

use std::marker::PhantomData;

use crate::engine::hostlist::{HostList, HostListError};
use crate::engine::settings::Keyword;
use crate::engine::shares::{ConsumerOptions, Window};
use crate::engine::units::{Bytes, Clock, Decimal};
use crate::engine::{Name, limits};
use crate::language::keys::WINDOW;
use crate::language::text::same_word;
use crate::language::{ValueError, keys, quantity, text};

/// A value between its text and its type.
#[derive(Clone, Debug, PartialEq)]
pub enum Raw {
    /// Quoted in a file.
    Text(String),
    /// A number, truth value or date: not quoted in a file.
    Bare(String),
    /// Only written, since files and commands spell units differently.
    Size(Bytes),
    List(Vec<Raw>),
    Table(Vec<(String, Raw)>),
}

impl Raw {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn scalar(&self) -> Result<&str, ValueError> {
        match self {
            Self::Text(text) | Self::Bare(text) => Ok(text),
            _ => Err(ValueError::NotAScalar),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
            || matches!(self, Self::List(items) if items.is_empty())
            || matches!(self, Self::Table(entries) if entries.is_empty())
    }

    /// The items of a list, or of text with commas between them. `\,` is a comma, and brackets hold
    /// theirs.
    pub fn items(&self) -> Result<Vec<Raw>, ValueError> {
        if let Self::List(items) = self {
            return Ok(items.clone());
        }
        let (mut items, mut item, mut depth) = (Vec::new(), String::new(), 0i32);
        let mut chars = self.scalar()?.chars();
        while let Some(c) = chars.next() {
            depth += i32::from(c == '[') - i32::from(c == ']');
            match c {
                '\\' => item.extend(chars.next()),
                ',' if depth <= 0 => items.push(std::mem::take(&mut item)),
                _ => item.push(c),
            }
        }
        items.push(item);
        Ok(items
            .iter()
            .map(|item| item.trim())
            .filter(|item| !item.is_empty())
            .map(Self::text)
            .collect())
    }

    /// The value as an option of a command takes it.
    pub fn typed(&self) -> String {
        let escaped = |text: &str| {
            text.replace('\\', "\\\\").replace(',', "\\,").replace('[', "\\[").replace(']', "\\]")
        };
        let pairs = |entries: &[(String, Raw)]| -> Vec<_> {
            entries
                .iter()
                .map(|(key, value)| format!("{}={}", escaped(key), escaped(&value.typed())))
                .collect()
        };
        match self {
            Self::Text(text) | Self::Bare(text) => text.clone(),
            Self::Size(bytes) => quantity::write_size(*bytes, ""),
            Self::Table(entries) => pairs(entries).join(","),
            Self::List(items) => {
                let item = |item: &Raw| {
                    if let Self::Table(entries) = item {
                        pairs(entries).join(" ")
                    } else {
                        escaped(&item.typed())
                    }
                };
                items.iter().map(item).collect::<Vec<_>>().join(",")
            }
        }
    }
}

/// How an option is given, for parsing, completion and forms.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Flag,
    One,
    Many,
    Choice(fn() -> Vec<&'static str>),
}

pub trait Codec {
    type Value;
    const FORM: Form = Form::One;
    fn read(raw: &Raw) -> Result<Self::Value, ValueError>;
    fn write(value: &Self::Value) -> Raw;
}

macro_rules! scalars {
    ($($(#[$doc:meta])* $codec:ident: $type:ty = $read:expr, $write:expr;)*) => {$(
        $(#[$doc])*
        pub struct $codec;

        impl Codec for $codec {
            type Value = $type;

            fn read(raw: &Raw) -> Result<$type, ValueError> {
                $read(raw.scalar()?)
            }

            fn write(value: &$type) -> Raw {
                $write(value)
            }
        }
    )*};
}

fn priority(text: &str) -> Result<i64, ValueError> {
    text.trim().parse().map_err(|_| ValueError::malformed(text, "a whole number such as 10 or -5"))
}

fn group_name(text: &str) -> Result<Name, ValueError> {
    if text == "all" { Err(ValueError::ReservedGroupName) } else { text::name(text) }
}

scalars! {
    Size: Bytes = quantity::size, |&bytes| Raw::Size(bytes);
    Cores: u64 = quantity::milli, |&milli| Raw::Bare(quantity::write_milli(milli));
    Factor: Decimal = quantity::decimal, |&factor| Raw::Bare(quantity::write_decimal(factor));
    Span: u64 = quantity::duration, |&seconds| Raw::Text(quantity::write_duration(seconds));
    Instant: Clock = quantity::clock, |&clock| Raw::Bare(quantity::write_clock(clock));
    Priority: i64 = priority, |value: &i64| Raw::Bare(value.to_string());
    Label: Name = text::name, |name: &Name| Raw::text(name);
    GroupName: Name = group_name, |name: &Name| Raw::text(name);
    /// Free text of any length, on one line.
    Prose: Name = |text| Ok(text::printable(text).as_ref().into()), |text: &Name| Raw::text(text);
}

pub struct Count<const MOST: u64 = { limits::COUNT }>;

impl<const MOST: u64> Codec for Count<MOST> {
    type Value = u64;

    fn read(raw: &Raw) -> Result<u64, ValueError> {
        quantity::count(raw.scalar()?, MOST)
    }

    fn write(value: &u64) -> Raw {
        Raw::Bare(value.to_string())
    }
}

pub struct Positive<C>(PhantomData<C>);

impl<C: Codec<Value = u64>> Codec for Positive<C> {
    type Value = u64;

    fn read(raw: &Raw) -> Result<u64, ValueError> {
        C::read(raw).and_then(
            |value| {
                if value == 0 { Err(ValueError::NotPositive) } else { Ok(value) }
            },
        )
    }

    fn write(value: &u64) -> Raw {
        C::write(value)
    }
}

/// Empty text takes the value away; so does `none`, where it cannot be a value.
pub struct Maybe<C>(PhantomData<C>);

impl<C: Codec> Codec for Maybe<C> {
    type Value = Option<C::Value>;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        let is_none =
            |text: &str| text.is_empty() || same_word(text, "none") || same_word(text, "unlimited");
        C::read(raw)
            .map(Some)
            .or_else(|error| if is_none(raw.scalar()?.trim()) { Ok(None) } else { Err(error) })
            .map(|value| value.filter(|_| !raw.is_empty()))
    }

    fn write(value: &Self::Value) -> Raw {
        value.as_ref().map_or(Raw::text(""), C::write)
    }
}

pub struct Flag;

impl Codec for Flag {
    type Value = bool;
    const FORM: Form = Form::Flag;

    fn read(raw: &Raw) -> Result<bool, ValueError> {
        match raw.scalar()?.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            other => Err(ValueError::NotABoolean(other.to_owned())),
        }
    }

    fn write(value: &bool) -> Raw {
        Raw::Bare(value.to_string())
    }
}

pub struct Word<K>(PhantomData<K>);

fn words<K: Keyword>() -> Vec<&'static str> {
    K::ALL.iter().map(|keyword| keyword.word()).collect()
}

impl<K: Keyword> Codec for Word<K> {
    type Value = K;
    const FORM: Form = Form::Choice(words::<K>);

    fn read(raw: &Raw) -> Result<K, ValueError> {
        let text = raw.scalar()?.trim();
        let unknown = || ValueError::NotOneOf { text: text.to_owned(), choices: words::<K>() };
        K::ALL.iter().copied().find(|keyword| same_word(keyword.word(), text)).ok_or_else(unknown)
    }

    fn write(value: &K) -> Raw {
        Raw::text(value.word())
    }
}

pub struct Many<C>(PhantomData<C>);

impl<C: Codec> Codec for Many<C> {
    type Value = Vec<C::Value>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        raw.items()?.iter().map(C::read).collect()
    }

    fn write(values: &Self::Value) -> Raw {
        Raw::List(values.iter().map(C::write).collect())
    }
}

pub type Tags = Many<Label>;

fn hosts(text: &str, so_far: usize) -> Result<Vec<Name>, ValueError> {
    let list = HostList::of_name(text)?;
    if so_far as u64 + list.count() > limits::NODES {
        return Err(HostListError::TooMany.into());
    }
    list.expand().iter().map(|name| text::name(name)).collect()
}

/// Node names, each of which may be a host list.
pub struct Hosts;

impl Codec for Hosts {
    type Value = Vec<Name>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Name>, ValueError> {
        let mut all = Vec::new();
        for item in raw.items()? {
            all.extend(hosts(item.scalar()?, all.len())?);
        }
        Ok(all)
    }

    fn write(value: &Vec<Name>) -> Raw {
        Tags::write(value)
    }
}

/// Tasks per node: a table, or `n01=2,n02`.
pub struct TaskCounts;

impl Codec for TaskCounts {
    type Value = Vec<(Name, u64)>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        let pair = |item: &Raw| {
            item.scalar()
                .map(|text| text.rsplit_once('=').unwrap_or((text, "1")))
                .map(|(node, n)| (node.to_owned(), Raw::text(n)))
        };
        let entries = match raw {
            Raw::Table(entries) => entries.clone(),
            _ => raw.items()?.iter().map(pair).collect::<Result<_, _>>()?,
        };
        let mut all = Vec::new();
        for (node, tasks) in entries {
            let tasks = Count::<{ limits::TASKS }>::read(&tasks)?;
            all.extend(
                hosts(&node, all.len())?
                    .into_iter()
                    .map(|node| (node, tasks))
                    .filter(|_| tasks > 0),
            );
        }
        Ok(all)
    }

    fn write(value: &Self::Value) -> Raw {
        Raw::Table(
            value
                .iter()
                .map(|(node, tasks)| (node.to_string(), Raw::Bare(tasks.to_string())))
                .collect(),
        )
    }
}

/// Time windows: tables, or `from=08:00 to=16:00 own=20`, with commas between windows.
pub struct Windows;

fn window(raw: &Raw) -> Result<Window, ValueError> {
    let pair = |pair: &str| match pair.split_once('=') {
        Some((key, value)) => Ok((key.to_owned(), Raw::text(value))),
        None => Err(ValueError::MalformedWindow),
    };
    let entries = match raw {
        Raw::Table(entries) => entries.clone(),
        _ => raw.scalar()?.split_whitespace().map(pair).collect::<Result<_, _>>()?,
    };
    let (mut edges, mut options) = ([None, None], ConsumerOptions::default());
    for (name, value) in &entries {
        if let Some(edge) = ["from", "to"].iter().position(|edge| same_word(edge, name)) {
            edges[edge] = Some(quantity::time_of_day(value.scalar()?)?);
        } else {
            let key = keys::find(WINDOW, name)
                .ok_or_else(|| keys::unknown(name, WINDOW, &["from", "to"]))?;
            (key.set)(&mut options, value).map_err(|error| error.at(key.info.name))?;
        }
    }
    match edges {
        [Some(from), Some(to)] => Ok(Window { from, to, options }),
        _ => Err(ValueError::WindowWithoutTimes),
    }
}

impl Codec for Windows {
    type Value = Vec<Window>;
    const FORM: Form = Form::Many;

    fn read(raw: &Raw) -> Result<Vec<Window>, ValueError> {
        if matches!(raw, Raw::Table(_)) {
            Ok(vec![window(raw)?])
        } else {
            raw.items()?.iter().map(window).collect()
        }
    }

    fn write(value: &Vec<Window>) -> Raw {
        let table = |window: &Window| {
            let edges = [("from", window.from), ("to", window.to)]
                .map(|(key, at)| (key, Raw::Text(quantity::write_time_of_day(at))));
            Raw::Table(
                edges
                    .into_iter()
                    .chain(keys::stated(WINDOW, &window.options))
                    .map(|(key, raw)| (key.to_owned(), raw))
                    .collect(),
            )
        };
        Raw::List(value.iter().map(table).collect())
    }
}
