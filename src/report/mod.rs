//! The words and table columns that the console and the command line share.

#[cfg(feature = "program")]
pub mod answer;
#[cfg(feature = "program")]
pub mod bills;
pub mod budgets;
#[cfg(feature = "program")]
pub mod capabilities;
pub mod changes;
#[cfg(feature = "program")]
pub mod data;
#[cfg(feature = "program")]
pub mod document;
pub mod events;
pub mod figures;
#[cfg(feature = "program")]
pub mod findings;
pub mod fixes;
#[cfg(feature = "program")]
pub mod glossary;
#[cfg(feature = "program")]
pub mod groups;
#[cfg(feature = "program")]
mod history;
#[cfg(feature = "program")]
pub mod host;
#[cfg(feature = "program")]
pub mod json;
pub mod listings;
pub mod notes;
pub mod page;
pub mod plans;
pub mod pool;
pub mod quotas;
pub mod refusal;
pub mod rules;
#[cfg(feature = "program")]
pub mod sifted;
pub mod survival;
#[cfg(feature = "program")]
pub mod tasks;
#[cfg(feature = "program")]
pub mod templates;
pub mod unsure;
mod verdicts;
pub mod vocabulary;
pub mod why;
