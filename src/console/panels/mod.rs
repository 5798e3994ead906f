//! The framed displays that have no rows to select: charts, maps and details of the selection. Each
//! is a function that draws what it is given.

pub mod allocation_history;
pub mod heat_map;
pub mod holdings;
pub mod host_capacity;
pub mod host_usage;
pub mod if_lost;
pub mod leaders;
pub mod plan_answer;
pub mod request_chart;
pub mod shape_room;
pub mod use_history;
pub mod users;
pub mod welcome;
pub mod why;
