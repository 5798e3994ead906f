//! The two forms that every kind of thing comes in.

/// Defines a spec, in which every key has its value, and its options, in which only the stated keys do.
/// A file entry, a command and a form all produce options; the cluster stores specs.
macro_rules! spec {
    ($(#[$doc:meta])* $spec:ident, $options:ident { $($(#[$note:meta])* $key:ident: $type:ty = $default:expr),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $spec { $($(#[$note])* pub $key: $type,)* }

        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $options { $(pub $key: Option<$type>,)* }

        impl Default for $spec {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl $crate::engine::settings::Spec for $spec {
            type Options = $options;

            fn with(&self, options: &$options) -> Self {
                Self { $($key: options.$key.as_ref().unwrap_or(&self.$key).clone(),)* }
            }

            fn options(&self) -> $options {
                $options { $($key: Some(self.$key.clone()),)* }
            }

            fn beyond(&self, base: &Self) -> $options {
                $options { $($key: (self.$key != base.$key).then(|| self.$key.clone()),)* }
            }
        }
    };
}

/// Defines an enum whose variants have a keyword in files, commands and JSON.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant,)* }

        impl $crate::engine::settings::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)*];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }
    };
}

pub(super) use keywords;
pub(super) use spec;
