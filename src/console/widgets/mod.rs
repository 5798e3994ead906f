//! The drawing primitives: frames, text, bars, tables and charts. A widget draws the values that it
//! is given, and never looks at a cluster.

pub mod ascii;
pub mod bar;
pub mod canvas;
pub mod chart;
mod column_widths;
pub mod columns;
pub mod grid;
pub mod grid_builder;
pub mod input;
pub mod plan_chart;
pub mod text;
pub mod use_chart;
