//! Adds one reading of a followed source to the tracks of all its nodes and work.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::model::units::{Seconds, Time};
use crate::engine::{Cluster, Name};
use crate::usage::records::{Record, Records};
use crate::usage::series::Series;
use crate::usage::track::Track;

/// The tracks share this many samples, which take 8 MB, within the limits below.
const SHARED_PERIODS: usize = 500_000;
const MOST_PERIODS: usize = 2048;
const LEAST_PERIODS_OF_NODE: usize = 64;
/// Thinning leaves half of these, which must still be enough hours for `rightsize`.
const LEAST_PERIODS_OF_WORK: usize = 208;
/// A name that has left the cluster is forgotten this long after its last reading. Until then it
/// may come back, as a workload does that is deleted and made again.
const FORGET_AFTER: Seconds = 3600;

type Tracks = HashMap<Name, Record<Track>>;

/// How the tracks of one kind of thing are continued.
struct Continuation<'a> {
    /// The time of the reading, or 0 if it is empty.
    now: Time,
    most_periods: usize,
    is_in_cluster: &'a dyn Fn(&str) -> bool,
}

fn unreported(track: &Arc<Track>) -> Arc<Track> {
    if !track.is_reported {
        return track.clone();
    }
    let mut track = Track::clone(track);
    track.is_reported = false;
    track.into()
}

impl Continuation<'_> {
    fn track(&self, old: Option<&Arc<Track>>, reading: &Series) -> Arc<Track> {
        match old {
            Some(old) => old.continued(reading, self.most_periods).into(),
            None => Track::new(reading).into(),
        }
    }

    /// The record of a name that the reading has.
    fn reported(&self, old: Option<&Record<Track>>, reading: Record) -> Record<Track> {
        let whole = self.track(old.map(|old| &old.whole), &reading.whole);
        let mut containers = BTreeMap::new();
        for (name, series) in reading.containers {
            let old_track = old.and_then(|old| old.containers.get(&name));
            // A container that has always been alone shares the track of the whole.
            let was_whole =
                old.is_none_or(|old| old_track.is_some_and(|it| Arc::ptr_eq(it, &old.whole)));
            let is_whole = was_whole && Arc::ptr_eq(&series, &reading.whole);
            let track = if is_whole { whole.clone() } else { self.track(old_track, &series) };
            containers.insert(name, track);
        }
        for (name, track) in old.iter().flat_map(|old| &old.containers) {
            if !containers.contains_key(name) && track.last + FORGET_AFTER >= whole.last {
                containers.insert(name.clone(), unreported(track));
            }
        }
        Record { whole, containers }
    }

    /// The record of a name that the reading lacks, or `None` if it is time to forget it.
    fn missing(&self, name: &str, old: &Record<Track>) -> Option<Record<Track>> {
        if old.whole.last + FORGET_AFTER < self.now && !(self.is_in_cluster)(name) {
            return None;
        }
        let whole = unreported(&old.whole);
        let container = |(name, track): (&Name, &Arc<Track>)| {
            let is_whole = Arc::ptr_eq(track, &old.whole);
            (name.clone(), if is_whole { whole.clone() } else { unreported(track) })
        };
        Some(Record { containers: old.containers.iter().map(container).collect(), whole })
    }

    fn tracks(&self, old: &Tracks, reading: HashMap<Name, Record>) -> Tracks {
        let mut next = Tracks::with_capacity(reading.len());
        for (name, record) in reading {
            let record = self.reported(old.get(&name), record);
            next.insert(name, record);
        }
        for (name, record) in old {
            if !next.contains_key(name) {
                next.extend(self.missing(name, record).map(|record| (name.clone(), record)));
            }
        }
        next
    }
}

impl Records<Track> {
    /// These tracks after a reading that was taken at `now`, together with `cluster`.
    pub fn continued(&self, reading: Records, now: Time, cluster: &Cluster) -> Self {
        let all = self.nodes.values().chain(self.domains.values()).chain(self.jobs.values());
        let count: usize = all.map(|record| record.containers.len().max(1)).sum();
        let share = (SHARED_PERIODS / count.max(1)).min(MOST_PERIODS);
        let continued = |old, reading, least: usize, is_in_cluster: &dyn Fn(&str) -> bool| {
            Continuation { now, most_periods: share.max(least), is_in_cluster }.tracks(old, reading)
        };
        Self {
            nodes: continued(&self.nodes, reading.nodes, LEAST_PERIODS_OF_NODE, &|name| {
                cluster.nodes.id(name).is_some()
            }),
            domains: continued(&self.domains, reading.domains, LEAST_PERIODS_OF_WORK, &|name| {
                cluster.domains.id(name).is_some()
            }),
            jobs: continued(&self.jobs, reading.jobs, LEAST_PERIODS_OF_WORK, &|name| {
                cluster.jobs.id(name).is_some()
            }),
        }
    }
}
