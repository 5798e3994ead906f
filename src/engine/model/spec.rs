//! The `spec!` and `keywords!` macros, which define most of the model's types, and their traits.

/// Defines two structs from one list of keys: a spec, in which every key has a value, and its
/// options, in which only the stated keys do. A file entry, a command and a form all produce
/// options. The cluster stores specs.
///
/// Each `+` adds a part that is a spec of its own. Most things leave a part at its defaults, and
/// then share one copy of it. After a `;` come keys that options can state, but that are stored
/// outside the spec.
macro_rules! spec {
    (
        $(#[$doc:meta])* $spec:ident,
        $options:ident { $($(#[$note:meta])* $key:ident: $type:ty = $default:expr),* $(,)? }
        $(+ $part:ident: $part_spec:ident, $part_options:ident)*
        $(; $($extra:ident: $extra_type:ty),*)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $spec {
            $($(#[$note])* pub $key: $type,)*
            $(pub $part: std::sync::Arc<$part_spec>,)*
        }

        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $options {
            $(pub $key: Option<$type>,)*
            $(pub $part: Option<Box<$part_options>>,)*
            $($(pub $extra: Option<$extra_type>,)*)?
        }

        impl Default for $spec {
            fn default() -> Self {
                Self {
                    $($key: $default,)*
                    $($part: {
                        static SHARED: std::sync::LazyLock<std::sync::Arc<$part_spec>> =
                            std::sync::LazyLock::new(Default::default);
                        SHARED.clone()
                    },)*
                }
            }
        }

        impl $crate::engine::model::spec::Spec for $spec {
            type Options = $options;

            fn with(&self, options: &$options) -> Self {
                Self {
                    $($key: options.$key.as_ref().unwrap_or(&self.$key).clone(),)*
                    $($part: match &options.$part {
                        Some(stated) => self.$part.with(stated).into(),
                        None => self.$part.clone(),
                    },)*
                }
            }

            fn options(&self) -> $options {
                $options {
                    $($key: Some(self.$key.clone()),)*
                    $($part: Some(self.$part.options().into()),)*
                    $($($extra: None,)*)?
                }
            }

            fn differences_from(&self, base: &Self) -> $options {
                $options {
                    $($key: (self.$key != base.$key).then(|| self.$key.clone()),)*
                    $($part: (self.$part != base.$part)
                        .then(|| self.$part.differences_from(&base.$part).into()),)*
                    $($($extra: None,)*)?
                }
            }
        }
    };
}

/// Defines an enum whose variants have a keyword in files, commands and JSON.
macro_rules! keywords {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$note:meta])* $variant:ident = $word:literal),* $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$note])* $variant,)* }

        impl $crate::engine::model::spec::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)*];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }
    };
}

pub(crate) use keywords;
pub(crate) use spec;

/// A set of keys that all have values. `spec!` implements this trait.
pub trait Spec: Default + Clone {
    /// The same keys, each of which may be left unstated.
    type Options: Default + Clone + 'static;
    /// Returns a copy in which the keys that `options` states are replaced.
    fn with(&self, options: &Self::Options) -> Self;
    /// Returns options that state every key.
    fn options(&self) -> Self::Options;
    /// Returns options that state only the keys which differ from `base`.
    fn differences_from(&self, base: &Self) -> Self::Options;
}

/// An enum whose variants each have a word in files, commands and JSON.
pub trait Keyword: Copy + 'static {
    /// Every variant, in the order of declaration.
    const ALL: &'static [Self];
    /// The word that stands for this variant.
    fn word(self) -> &'static str;
}
