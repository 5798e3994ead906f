//! Codecs, which read and write each kind of value in the same way for files and for commands.
//!
//! A codec is a type that is only named, never constructed. Codecs combine, so a key's line in its
//! table can say `Maybe<Positive<Span>>` for an optional duration that is more than 0. Those that
//! wrap another codec are never inlined, so that all keys of one type share their code.

mod hosts;
mod raw;
mod slurm;
mod tables;
mod windows;

use std::marker::PhantomData;

pub use hosts::{Hosts, TaskCounts};
pub use raw::Raw;
pub use slurm::{MemoryPer, NodeAllocations};
pub use tables::{LabelTable, NamedTable, NodeLabels, PodTable, ResourceTable};
pub use windows::Windows;

use crate::engine::Name;
use crate::engine::model::limits;
use crate::engine::model::spec::Keyword;
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{Bytes, Clock, Decimal, Milli, Seconds};
use crate::language::text::same_word;
use crate::language::{ValueError, quantity, text};

/// How an option takes its value. Parsing, completion and the console's forms depend on this.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// The option needs no value.
    Flag,
    One,
    /// The value is a list, and repeating the option adds to it.
    Many,
    /// The value is one of the words that the function returns.
    Choice(fn() -> Vec<&'static str>),
}

pub trait Codec {
    type Value;
    const FORM: Form = Form::One;
    fn read(raw: &Raw) -> Result<Self::Value, ValueError>;
    fn write(value: &Self::Value) -> Raw;
}

/// Defines codecs of single values, each from a function that reads text and one that writes.
macro_rules! scalar_codecs {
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

scalar_codecs! {
    /// A size such as `64G`.
    Size: Bytes = quantity::size, |&bytes| Raw::Size(bytes);
    /// A number of cores or threads, which may be fractional.
    Cores: Milli = quantity::milli, |&milli| Raw::Bare(quantity::write_milli(milli));
    /// A decimal number, such as a ratio or a price.
    Factor: Decimal = quantity::decimal, |&factor| Raw::Bare(quantity::write_decimal(factor));
    /// A duration such as `1h30m`.
    Span: Seconds = quantity::duration, |&seconds| Raw::Text(quantity::write_duration(seconds));
    /// A date and time.
    Instant: Clock = quantity::clock, |&clock| Raw::Bare(quantity::write_clock(clock));
    /// A time zone such as `America/Chicago`.
    LocalZone: TimeZone = quantity::time_zone, |zone| Raw::Text(quantity::write_time_zone(zone));
    /// A whole number, which may be negative.
    Priority: i64 = priority, |value: &i64| Raw::Bare(value.to_string());
    /// The name of an object, a zone or a tag.
    Label: Name = text::name, |name: &Name| Raw::text(name);
    /// The name of a group of nodes.
    GroupName: Name = group_name, |name: &Name| Raw::text(name);
    /// Free text of any length, on one line.
    Prose: Name = |text| Ok(text::printable(text).as_ref().into()), |text: &Name| Raw::text(text);
}

fn priority(text: &str) -> Result<i64, ValueError> {
    text.trim().parse().map_err(|_| ValueError::malformed(text, "a whole number such as 10 or -5"))
}

fn group_name(text: &str) -> Result<Name, ValueError> {
    if text == "all" { Err(ValueError::ReservedGroupName) } else { text::name(text) }
}

/// A whole number from 0 to `MAX`.
pub struct Count<const MAX: u64 = { limits::COUNT }>;

impl<const MAX: u64> Codec for Count<MAX> {
    type Value = u64;

    #[inline(never)]
    fn read(raw: &Raw) -> Result<u64, ValueError> {
        quantity::count(raw.scalar()?, MAX)
    }

    #[inline(never)]
    fn write(value: &u64) -> Raw {
        Raw::Bare(value.to_string())
    }
}

/// A value of `C` other than 0.
pub struct Positive<C>(PhantomData<C>);

impl<C: Codec<Value = u64>> Codec for Positive<C> {
    type Value = u64;

    #[inline(never)]
    fn read(raw: &Raw) -> Result<u64, ValueError> {
        match C::read(raw)? {
            0 => Err(ValueError::NotPositive),
            value => Ok(value),
        }
    }

    fn write(value: &u64) -> Raw {
        C::write(value)
    }
}

/// A value of `C`, or no value. Empty text means no value. So do the words `none` and `unlimited`,
/// unless `C` accepts them.
pub struct Maybe<C>(PhantomData<C>);

fn means_none(raw: &Raw) -> Result<bool, ValueError> {
    let text = raw.scalar()?.trim();
    Ok(text.is_empty() || same_word(text, "none") || same_word(text, "unlimited"))
}

impl<C: Codec> Codec for Maybe<C> {
    type Value = Option<C::Value>;

    #[inline(never)]
    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        match C::read(raw) {
            Ok(_) if raw.is_empty() => Ok(None),
            Ok(value) => Ok(Some(value)),
            Err(_) if means_none(raw)? => Ok(None),
            Err(error) => Err(error),
        }
    }

    #[inline(never)]
    fn write(value: &Self::Value) -> Raw {
        match value {
            Some(value) => C::write(value),
            None => Raw::text(""),
        }
    }
}

/// True or false.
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

/// One of the keywords of the enum `K`.
pub struct Word<K>(PhantomData<K>);

fn keywords<K: Keyword>() -> Vec<&'static str> {
    K::ALL.iter().map(|keyword| keyword.word()).collect()
}

impl<K: Keyword> Codec for Word<K> {
    type Value = K;
    const FORM: Form = Form::Choice(keywords::<K>);

    #[inline(never)]
    fn read(raw: &Raw) -> Result<K, ValueError> {
        let text = raw.scalar()?.trim();
        match K::ALL.iter().find(|keyword| same_word(keyword.word(), text)) {
            Some(&keyword) => Ok(keyword),
            None => Err(ValueError::NotOneOf { text: text.to_owned(), choices: keywords::<K>() }),
        }
    }

    fn write(value: &K) -> Raw {
        Raw::text(value.word())
    }
}

/// A list of values of `C`.
pub struct Many<C>(PhantomData<C>);

impl<C: Codec> Codec for Many<C> {
    type Value = Vec<C::Value>;
    const FORM: Form = Form::Many;

    #[inline(never)]
    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        let mut values = Vec::new();
        for item in &raw.items()? {
            values.push(C::read(item)?);
        }
        Ok(values)
    }

    #[inline(never)]
    fn write(values: &Self::Value) -> Raw {
        Raw::List(values.iter().map(C::write).collect())
    }
}

/// A list of names.
pub type Tags = Many<Label>;

/// A list of times, in seconds since 1970.
pub type Times = Many<Count<{ limits::LAST_TIME }>>;
