//! What a HorizontalPodAutoscaler does at once, whatever the load: it brings the count of its
//! workload into its range.

use crate::engine::Name;
use crate::engine::change::Change;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;

impl Change<'_> {
    /// The count that the workload's autoscaler would put in place of `count`, if it has one and
    /// that is another.
    fn corrected_count(&self, name: &Name, spec: &JobSpec, count: u64) -> Option<u64> {
        let bounded = self.cluster.catalog.autoscaler_of(name, spec)?.bound(count);
        (bounded != count).then_some(bounded)
    }

    /// The count that a workload ends up with if it is given `count`.
    pub fn autoscale(&mut self, name: &Name, spec: &JobSpec, count: u64) -> u64 {
        let Some(corrected) = self.corrected_count(name, spec, count) else { return count };
        self.record_pods(EventKind::Autoscaled, name, corrected);
        corrected
    }

    /// Records that a count which the user has set by hand would not last, if it would not.
    pub fn warn_of_autoscaler(&mut self, name: &Name, spec: &JobSpec, count: u64) {
        if let Some(corrected) = self.corrected_count(name, spec, count) {
            self.record_pods(EventKind::OutOfRange, name, corrected);
        }
    }
}
