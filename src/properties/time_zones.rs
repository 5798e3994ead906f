//! Checks local times around the changes of the clocks.

use proptest::sample::select;

use crate::engine::model::units::{Clock, DAY};
use crate::language::quantity::{clock, time_zone, write_clock};
use crate::properties::for_all;

#[test]
fn an_instant_comes_back_from_its_text_and_from_its_local_time() {
    let zones = select(vec!["America/Chicago", "Europe/Dublin", "Australia/Lord_Howe"]);
    let near_a_change = (1_500_000_000..2_500_000_000u64, 0..4 * 3600u64);
    for_all(1000, (zones, near_a_change), |(name, (after, seconds))| {
        let zone = time_zone(name).unwrap();
        let change = zone.next_change(after).unwrap();
        assert!(change < after + 366 * DAY);
        assert_ne!(zone.clock(change).offset_minutes, zone.clock(change - 1).offset_minutes);

        let shown = zone.clock(change - 2 * 3600 + seconds);
        assert_eq!(clock(&write_clock(shown)), Ok(shown));
        let first = zone.resolve(Clock { now: shown.local(), offset_minutes: None });
        assert_eq!(first.local(), shown.local());
        assert_eq!(zone.nearest_reading(first.now, shown.now), shown.now);
    });
}
