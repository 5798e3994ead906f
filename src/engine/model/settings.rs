//! The settings of the whole cluster.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::{CORE, Clock, Decimal, Milli, Seconds, Time};

/// The name of the group, and of the profile, that apply when none is stated.
pub const DEFAULT: &str = "default";

keywords!(
    /// How a task chooses among the nodes that can take it.
    Packing {
        /// The node with the most free slots.
        Spread = "spread",
        /// The node with the fewest free slots.
        Pack = "pack",
        /// The node on which the task costs least.
        Cheapest = "cheapest",
        /// The node with the most CPU and memory left, by fraction, as in Kubernetes.
        LeastAllocated = "least_allocated",
    }
);

keywords!(
    /// Whether rounding a task's memory up may enlarge its DRF grant.
    DrfRounding {
        /// Memory is rounded up only as far as the grant for the exact request allows.
        Example = "example",
        /// Memory is always rounded up, even if the grant then grows.
        Strict = "strict",
    }
);

spec!(
    /// The keys of the `[cluster]` and `[limits]` sections of a cluster file.
    Settings,
    SettingsOptions {
        name: Name = "cluster".into(),
        /// The bytes of memory that a replica takes for each byte of its index.
        memory_ratio: Decimal = Decimal::whole(2),
        threads_per_core: Decimal = Decimal::ONE,
        /// The fewest threads that a domain may ask for.
        min_threads: Milli = 4 * CORE,
        /// Whether a replica may take the last byte of a node's memory.
        exact_fit: bool = false,
        /// How many slots each replica takes.
        replica_slots: u64 = 0,
        packing: Packing = Packing::Spread,
        drf_rounding: DrfRounding = DrfRounding::Example,
        /// Whether plans keep room to lose any one node, when `--survive` is not given.
        survive: Option<bool> = None,
        /// Whether plans keep room to lose any one zone, when `--zones` is not given.
        zones: Option<bool> = None,
        /// The simulated time.
        clock: Clock = Clock::utc(1_767_225_600),
        /// Without a time zone, all times are shown with the offset of `clock`.
        time_zone: Option<TimeZone> = None,
        /// The time between two samples of the history of shares.
        sample_every: Seconds = 300,
        /// The system that an imported cluster was read from.
        source: Option<Name> = None,
        /// When the cluster was read from that system.
        taken: Option<Clock> = None,
        /// The kubectl context, or Slurm's ClusterName, that a native script is for.
        context: Option<Name> = None,
        /// The namespace of a manifest's objects that state none, unless `apply` names another.
        namespace: Option<Name> = None,
        note: Option<Name> = None,
        /// The things that the model leaves out of the whole cluster.
        unmodelled: Vec<Caveat> = Vec::new(),
        /// The most slots that one user may run as authenticated jobs.
        authenticated: Option<u64> = None,
        /// The most slots that one user may run as anonymous jobs.
        anonymous: Option<u64> = None,
        /// The most slots that one user may run as asynchronous jobs.
        asynchronous: Option<u64> = None,
    }
);

impl Settings {
    /// The time zone in which times are shown.
    pub fn local_zone(&self) -> TimeZone {
        self.time_zone.clone().unwrap_or_else(|| TimeZone::fixed_as(self.clock))
    }

    /// An instant with the offset that the cluster has then.
    pub fn clock_at(&self, now: Time) -> Clock {
        match &self.time_zone {
            Some(zone) => zone.clock(now),
            None => Clock { now, ..self.clock },
        }
    }

    /// Takes a time that was stated without an offset as local to `time_zone`, or else as UTC.
    pub fn resolve(&self, clock: Clock) -> Clock {
        self.time_zone.clone().unwrap_or_default().resolve(clock)
    }

    /// The same settings, whose own times have the offsets of `time_zone`.
    pub fn localised(self) -> Self {
        let localise = |clock| match &self.time_zone {
            Some(zone) => zone.clock(zone.resolve(clock).now),
            None => self.resolve(clock),
        };
        let clock = localise(self.clock);
        let taken = self.taken.map(localise);
        Self { clock, taken, ..self }
    }

    /// The most slots that one user may run as this type of job, if there is a limit.
    pub fn user_limit(&self, job_type: JobType) -> Option<u64> {
        match job_type {
            JobType::Authenticated => self.authenticated,
            JobType::Anonymous => self.anonymous,
            JobType::Asynchronous => self.asynchronous,
        }
    }
}
