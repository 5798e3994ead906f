//! The annotations of an object. Their values may be secret, so only a checksum of each is kept,
//! and the text of the few that allot has to read.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;

use crate::sources::kubernetes::api::Digest;

/// The events of a Helm release at which the object is created.
pub const HELM_HOOK: &str = "helm.sh/hook";
/// How many earlier pods have failed with this pod's index in its Job.
pub const INDEX_FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
/// The class of a claim or a volume, as it was stated before `storageClassName`.
pub const STORAGE_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

/// The annotations that make a class the default.
pub const IS_DEFAULT: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];
/// The generation of a DaemonSet's present template.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// The metrics of a HorizontalPodAutoscaler that version 1 of the kind has no field for.
pub const AUTOSCALER_METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
/// A VerticalPodAutoscaler puts this on each pod whose requests it has set.
pub const VERTICAL_UPDATES: &str = "vpaUpdates";

/// The only annotations that a dump keeps of objects other than nodes and pods.
pub const READ_ON_OTHER_OBJECTS: [&str; 5] =
    [STORAGE_CLASS, IS_DEFAULT[0], IS_DEFAULT[1], TEMPLATE_GENERATION, AUTOSCALER_METRICS];

const READ_AS_TEXT: [&str; 4] = [STORAGE_CLASS, HELM_HOOK, INDEX_FAILURES, AUTOSCALER_METRICS];

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
pub struct Annotations {
    digests: BTreeMap<String, Digest>,
    texts: Vec<(&'static str, String)>,
}

impl From<BTreeMap<String, Value>> for Annotations {
    fn from(values: BTreeMap<String, Value>) -> Self {
        let text_of = |key: &'static str| Some((key, values.get(key)?.as_str()?.to_owned()));
        let texts = READ_AS_TEXT.into_iter().filter_map(text_of).collect();
        let digests = values.into_iter().map(|(key, value)| (key, Digest::of_value(&value)));
        Self { digests: digests.collect(), texts }
    }
}

impl Annotations {
    /// The value of one of the annotations that are read as text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.texts.iter().find(|(other, _)| *other == key).map(|(_, text)| &**text)
    }

    /// Drops the annotations whose key fails the test.
    pub fn retain(&mut self, keep: &dyn Fn(&str) -> bool) {
        self.digests.retain(|key, _| keep(key));
        self.texts.retain(|(key, _)| keep(key));
    }
}

impl Deref for Annotations {
    type Target = BTreeMap<String, Digest>;

    fn deref(&self) -> &Self::Target {
        &self.digests
    }
}

/// Stored checksums are computed from this form, which has only the digests.
impl fmt::Debug for Annotations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.digests.fmt(formatter)
    }
}
