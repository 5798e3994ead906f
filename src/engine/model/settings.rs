//! Settings of the whole cluster, and the traits that all specs and keywords share.

use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::units::{CORE, Clock, Decimal, Milli, Name, Seconds};

pub const DEFAULT: &str = "default";

keywords!(Packing { Spread = "spread", Pack = "pack", Cheapest = "cheapest", LeastAllocated = "least_allocated", });

keywords!(DrfRounding { Example = "example", Strict = "strict", });

spec!(Settings, SettingsOptions {
    name: Name = "cluster".into(),
    memory_ratio: Decimal = Decimal::whole(2),
    threads_per_core: Decimal = Decimal::ONE,
    min_threads: Milli = 4 * CORE,
    exact_fit: bool = false,
    replica_slots: u64 = 0,
    packing: Packing = Packing::Spread,
    drf_rounding: DrfRounding = DrfRounding::Example,
    /// What `--survive` and `--zones` are where a plan is asked for without them.
    survive: Option<bool> = None,
    zones: Option<bool> = None,
    clock: Clock = Clock { now: 1_767_225_600, offset_minutes: 0 },
    sample_every: Seconds = 300,
    /// Where an imported cluster came from, and what its model leaves out.
    source: Option<Name> = None,
    taken: Option<Clock> = None,
    context: Option<Name> = None,
    note: Option<Name> = None,
    unmodelled: Vec<Caveat> = Vec::new(),
    authenticated: Option<u64> = None,
    anonymous: Option<u64> = None,
    asynchronous: Option<u64> = None,
});

impl Settings {
    pub fn user_limit(&self, kind: JobType) -> Option<u64> {
        match kind {
            JobType::Authenticated => self.authenticated,
            JobType::Anonymous => self.anonymous,
            JobType::Asynchronous => self.asynchronous,
        }
    }
}
