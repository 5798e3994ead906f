//! The framework for panes whose rows can be selected.
//!
//! A pane implements [`pane::Pane`]. It reads the [`Model`](crate::console::model::Model) and a
//! [`context::Context`], and returns values: its rows, the [`contents::Contents`] to draw, and an
//! [`effect::Effect`] for each key. [`pane_list::PaneList`] adds the cursor, filter, sort and
//! marks.

pub mod contents;
pub mod context;
pub mod effect;
pub mod explain;
pub mod listing;
pub mod pane;
pub mod pane_list;
pub mod rows;
pub mod state;
pub mod transcript;
