//! Parses the values of `PreemptMode`, which the cluster, its partitions and its QOS each have.

use crate::engine::model::slurm::preemption::PreemptMode;

/// A value such as `REQUEUE` or `GANG,SUSPEND`: a fate for victims, and some flags.
#[derive(Clone, Debug, Default)]
pub struct ModeWords(Vec<String>);

impl ModeWords {
    pub fn of(text: Option<&str>) -> Self {
        let words = text.into_iter().flat_map(|text| text.split(','));
        Self(words.map(|word| word.trim().to_lowercase()).collect())
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|other| other == word)
    }

    /// `None` if the value leaves the fate of victims to the cluster.
    pub fn mode(&self) -> Option<PreemptMode> {
        if self.0.is_empty() || self.has("cluster") {
            None
        } else if self.has("suspend") {
            Some(PreemptMode::Suspend)
        } else if self.has("requeue") {
            Some(PreemptMode::Requeue)
        } else if self.has("cancel") {
            Some(PreemptMode::Cancel)
        } else {
            Some(PreemptMode::Off)
        }
    }

    /// For the cluster, this turns all preemption off. For a QOS, it is the same as `cluster`.
    pub fn is_off(&self) -> bool {
        self.0.is_empty() || self.has("off")
    }

    /// Whether jobs that have the same CPUs take turns on them.
    pub fn is_gang(&self) -> bool {
        self.has("gang")
    }

    /// Whether a job may preempt those of its own QOS.
    pub fn is_within(&self) -> bool {
        self.has("within")
    }

    /// Whether a job spares those of a higher priority.
    pub fn is_by_priority(&self) -> bool {
        self.has("priority")
    }
}
