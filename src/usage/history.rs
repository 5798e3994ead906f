//! All that is known of the use of one node, domain, job or container.

use crate::engine::model::units::Time;
use crate::usage::series::Series;
use crate::usage::track::Track;
use crate::usage::{Metric, Sample, Summary};

/// The recorded history of one thing, continued by the readings of a followed source.
#[derive(Clone, Copy, Debug)]
pub struct History<'a> {
    recorded: Option<&'a Series>,
    followed: Option<&'a Track>,
}

impl<'a> History<'a> {
    pub(super) fn new(recorded: Option<&'a Series>, followed: Option<&'a Track>) -> Option<Self> {
        (recorded.is_some() || followed.is_some()).then_some(Self { recorded, followed })
    }

    /// The samples in the order of time. Those that have the same time are of different replicas.
    ///
    /// The earlier readings of a followed source come as peaks of the busiest replica. Beside a
    /// recorded history they have its step, so that an hour counts the same in both.
    pub fn samples(self) -> impl Iterator<Item = Sample> + Clone + 'a {
        let recorded = self.recorded.map_or(&[][..], Series::samples);
        let mut before = match (self.followed, self.recorded) {
            (Some(followed), Some(recorded)) => followed.samples_every(recorded.step()),
            (Some(followed), None) => followed.samples().collect(),
            (None, _) => Vec::new(),
        };
        let mut after = Vec::new();
        if let (Some(first), Some(last)) = (recorded.first(), recorded.last()) {
            after = before.split_off(before.partition_point(|it| it.time() <= last.time()));
            before.truncate(before.partition_point(|it| it.time() < first.time()));
        }
        before.into_iter().chain(recorded.iter().copied()).chain(after)
    }

    /// The recorded history alone, if there is one. A source may measure in another way, and the
    /// difference would pass for a change in use.
    pub fn of_one_origin(self) -> Self {
        if self.recorded.is_some() { Self { followed: None, ..self } } else { self }
    }

    /// The time and value of each sample that has the metric. The times are within those of the
    /// metric's [`Self::summary`].
    pub fn values(self, metric: Metric) -> impl Iterator<Item = (Time, u64)> + Clone + 'a {
        let (first, last) = self.summary(metric).map_or((0, 0), |all| (all.first, all.last));
        self.samples()
            .filter_map(move |sample| Some((sample.time().clamp(first, last), sample.get(metric)?)))
    }

    /// `None` if the metric was never measured. This does not read the samples.
    pub fn summary(self, metric: Metric) -> Option<Summary> {
        let recorded = self.recorded.and_then(|series| Some((series, series.summary(metric)?)));
        let followed = self.followed.and_then(|track| Some((track, track.summary(metric)?)));
        match (recorded, followed) {
            // A source is read far more often than a history has samples, so each part counts for
            // the time that it adds.
            (Some((series, recorded)), Some((track, followed))) => {
                let beyond = recorded.merged(followed).span() - recorded.span();
                let added = beyond.min(track.covered + series.step());
                Some(recorded.weighed_with(recorded.span() + series.step(), followed, added))
            }
            (Some((_, only)), None) | (None, Some((_, only))) => Some(only),
            (None, None) => None,
        }
    }

    /// The newest reading that the source itself gave, as the mean of the replicas. `None` once the
    /// source no longer reports it.
    pub fn present(self, metric: Metric) -> Option<u64> {
        self.followed?.present(metric)
    }
}
