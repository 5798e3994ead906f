//! Everything that opens over the panes or in the drawer below them: dialogs with their live
//! verdict, popups and tours. Each overlay holds its own state and draws itself.

mod completion;
pub mod dialog;
pub mod drawer;
mod finding;
mod form;
pub mod grouping_picker;
pub mod help;
pub mod open_picker;
pub mod picker;
pub mod plan_steps;
pub mod popup;
pub mod prompt;
pub mod tour;
pub mod tour_panel;
pub mod verdict;
