//! All that is known of the use of one node, domain, job or container.

use crate::engine::model::units::Time;
use crate::usage::series::Series;
use crate::usage::{Metric, Sample, Summary};

/// The recorded history of one thing, continued by the readings of a followed source.
#[derive(Clone, Copy, Debug)]
pub struct History<'a> {
    recorded: Option<&'a Series>,
    followed: Option<&'a Series>,
}

impl<'a> History<'a> {
    pub(super) fn new(recorded: Option<&'a Series>, followed: Option<&'a Series>) -> Option<Self> {
        (recorded.is_some() || followed.is_some()).then_some(Self { recorded, followed })
    }

    /// The samples in the order of time. Those that have the same time are of different replicas.
    pub fn samples(self) -> impl Iterator<Item = Sample> + Clone + 'a {
        let [recorded, followed] =
            [self.recorded, self.followed].map(|series| series.map_or(&[][..], Series::samples));
        let recorded_until = recorded.last().map(|sample| sample.time());
        let later = followed.partition_point(|sample| Some(sample.time()) <= recorded_until);
        recorded.iter().chain(&followed[later..]).copied()
    }

    /// The time and value of each sample that has the metric.
    pub fn values(self, metric: Metric) -> impl Iterator<Item = (Time, u64)> + Clone + 'a {
        self.samples().filter_map(move |sample| Some((sample.time(), sample.get(metric)?)))
    }

    /// `None` if the metric was never measured. This does not read the samples.
    pub fn summary(self, metric: Metric) -> Option<Summary> {
        let series = self.recorded.into_iter().chain(self.followed);
        series.filter_map(|series| series.summary(metric)).reduce(Summary::merged)
    }

    /// The newest reading that the source itself gave, as the mean of the replicas.
    pub fn present(self, metric: Metric) -> Option<u64> {
        let series = self.followed?;
        let last = series.summary(metric)?.last;
        let newest = series.samples().iter().rev().take_while(|sample| sample.time() >= last);
        let values = newest.filter_map(|sample| sample.get(metric));
        let (sum, count) =
            values.fold((0u64, 0), |(sum, count), value| (sum.saturating_add(value), count + 1));
        sum.checked_div(count)
    }
}
