//! The lowest layer of the console: settings, keys, themes and worker threads. Nothing here knows
//! about a pane or draws anything.

pub mod background;
pub mod config;
pub mod direction;
pub mod filter;
pub mod key;
pub mod keymap;
pub mod tab;
pub mod terminal_support;
pub mod theme;
pub mod worker;
