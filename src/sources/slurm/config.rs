//! Parses the output of `scontrol show config` into the settings of the scheduler.

use std::collections::HashMap;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::queue::Queueing;
use crate::engine::model::slurm::policy::{Billing, Enforcement, FairShare, SchedulerSpec};
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode};
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Time;
use crate::sources::caveats::applicable;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::limits::Licence;
use crate::sources::slurm::preemption::ModeWords;
use crate::sources::slurm::{budgets, values};

/// The output begins with these words, and then the present time.
pub const HEADING: &str = "Configuration data as of";

/// The `SchedulerParameters` that change which pending jobs have nodes kept for them, in ways that
/// are not modelled.
const UNMODELLED_PARAMETERS: [&str; 3] =
    ["assoc_limit_stop", "bf_min_age_reserve", "bf_min_prio_reserve"];

/// These do so too, but only once as many jobs are pending as they state.
const DEPTH_PARAMETERS: [&str; 5] = [
    "bf_job_part_count_reserve",
    "bf_max_job_assoc",
    "bf_max_job_part",
    "bf_max_job_user",
    "bf_max_job_user_part",
];

#[derive(Debug)]
pub struct Config {
    /// The cluster's name.
    pub name: Option<String>,
    /// When the output was printed.
    pub now: Option<Time>,
    pub scheduler: SchedulerSpec,
    pub queueing: Queueing,
    pub enforces_limits: bool,
    /// Whether every job has its nodes to itself, as under `select/linear`.
    pub allocates_whole_nodes: bool,
    /// Whether a partition's list of accounts also covers the accounts below them, as it does from
    /// Slurm 23.02 on.
    pub nests_accounts: bool,
    /// The words of `PrivateData`, in lower case: the things of which users see only their own.
    pub private_data: Vec<String>,
    /// The name of the topology plugin, such as `tree`. It is `None` if there is none.
    pub topology: Option<String>,
    /// Whether jobs may span the switches of a tree freely, as under `TopoOptional` or `CR_LLN`.
    pub ignores_switches: bool,
    pub licences: Vec<Licence>,
    /// The cluster's `PreemptMode`, whose flags apply to every partition and QOS.
    pub preempt_mode: ModeWords,
    /// The number of pending jobs from which backfill may pass over some of them.
    pub backfill_depth: Option<u64>,
    /// The caveats for settings that are not modelled.
    pub caveats: Vec<Caveat>,
}

/// The output's `Key = value` lines.
struct Entries<'a>(HashMap<&'a str, &'a str>);

impl<'a> Entries<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        values::present(self.0.get(key)?)
    }

    /// Whether a key's value, in lower case, contains a word.
    fn mentions(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.to_lowercase().contains(word))
    }

    fn mentions_any(&self, key: &str, words: &[&str]) -> bool {
        words.iter().any(|word| self.mentions(key, word))
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.parse::<u32>().ok().map(u64::from)
    }

    /// Whether a key names a plugin other than one such as `preempt/none`.
    fn has_plugin(&self, key: &str) -> bool {
        self.get(key).is_some_and(|plugin| !plugin.ends_with("none"))
    }

    /// One of the `SchedulerParameters`, such as `bf_window=1440`.
    fn scheduler_parameter(&self, name: &str) -> Option<u64> {
        let mut items = self.get("SchedulerParameters")?.split(',');
        values::number(items.find_map(|item| item.strip_prefix(name)?.strip_prefix('='))?)
    }

    /// The items of `PreemptParameters`. Before Slurm 23.02 they were `SchedulerParameters` that
    /// begin with `preempt_`.
    fn preempt_parameters(&self) -> impl Iterator<Item = &'a str> {
        let items = |key| self.get(key).into_iter().flat_map(|list| list.split(','));
        let older = items("SchedulerParameters").filter_map(|item| item.strip_prefix("preempt_"));
        items("PreemptParameters").chain(older)
    }

    /// Adds the settings of preemption to the others.
    fn with_preemption(&self, others: SchedulerSpec) -> SchedulerSpec {
        let words = ModeWords::of(self.get("PreemptMode"));
        let preempt_by = match self.get("PreemptType") {
            Some("preempt/partition_prio") if !words.is_off() => PreemptBy::Partition,
            Some("preempt/qos") if !words.is_off() => PreemptBy::Qos,
            _ => return others,
        };
        let has = |name: &str| self.preempt_parameters().any(|item| item == name);
        let number = |prefix: &str| {
            let text = self.preempt_parameters().find_map(|item| item.strip_prefix(prefix))?;
            text.parse::<u32>().ok().map(u64::from)
        };
        SchedulerSpec {
            preempt_by,
            preempt_mode: words.mode().unwrap_or(PreemptMode::Off),
            preempt_exempt: self.get("PreemptExemptTime").and_then(values::duration).unwrap_or(0),
            preempt_up_to: number("min_exempt_priority="),
            preempt_youngest: has("youngest_first"),
            preempt_in_order: has("strict_order"),
            preempt_reorders: number("reorder_count=").unwrap_or(others.preempt_reorders).min(100),
            requeues: self.number("JobRequeue") != Some(0),
            ..others
        }
    }

    /// Adds the settings of billing and of budgets to the others.
    fn with_budgets(&self, others: SchedulerSpec) -> SchedulerSpec {
        let duration = |key| self.get(key).and_then(values::duration);
        let billing = if self.mentions("PriorityFlags", "max_tres_gres") {
            Billing::LargestAndGres
        } else if self.mentions("PriorityFlags", "max_tres") {
            Billing::Largest
        } else {
            Billing::Sum
        };
        SchedulerSpec {
            billing,
            safe_limits: self.enforces("safe"),
            half_life: duration("PriorityDecayHalfLife").filter(|&time| time > 0),
            usage_period: duration("PriorityCalcPeriod").unwrap_or(others.usage_period),
            ..others
        }
    }

    /// The weight of a factor in a job's priority. Only the multifactor plugin uses the weights.
    fn priority_weight(&self, key: &str) -> u64 {
        if self.mentions("PriorityType", "multifactor") { self.number(key).unwrap_or(0) } else { 0 }
    }

    fn enforces(&self, word: &str) -> bool {
        self.mentions_any("AccountingStorageEnforce", &[word, "all"])
    }

    /// The year and month of Slurm's version, such as 23 and 2 for `23.02.7`.
    fn version(&self) -> Option<(u32, u32)> {
        let (year, rest) = self.get("SLURM_VERSION")?.split_once('.')?;
        Some((year.parse().ok()?, rest.get(..2)?.parse().ok()?))
    }

    /// Each version has its own name for no topology. `3d_torus` only puts the nodes in order.
    fn topology(&self) -> Option<String> {
        let name = self.get("TopologyPlugin")?.trim_start_matches("topology/");
        let is_flat = ["none", "default", "flat", "3d_torus"].contains(&name);
        (!is_flat).then(|| name.to_owned())
    }

    fn scheduler(&self) -> SchedulerSpec {
        let default = SchedulerSpec::default();
        let is_classic = self.mentions_any("PriorityFlags", &["no_fair_tree", "depth_oblivious"]);
        SchedulerSpec {
            counts_cores: !self.mentions("SelectTypeParameters", "cr_cpu"),
            counts_memory: self.mentions("SelectTypeParameters", "memory"),
            spreads_shards: self.mentions("SelectTypeParameters", "multiple_sharing_gres_pj"),
            default_memory: values::memory_setting(
                self.get("DefMemPerCPU"),
                self.get("DefMemPerNode"),
            ),
            max_memory: values::memory_setting(self.get("MaxMemPerCPU"), self.get("MaxMemPerNode")),
            default_cpus_per_gpu: values::default_cpus_per_gpu(self.get("JobDefaults")),
            default_memory_per_gpu: values::default_memory_per_gpu(self.get("JobDefaults")),
            enforce_part_limits: match self.get("EnforcePartLimits") {
                Some("ALL") => Enforcement::All,
                Some("ANY" | "YES") => Enforcement::Any,
                _ => Enforcement::No,
            },
            needs_account: self.enforces("associations"),
            needs_qos: self.enforces("qos"),
            max_array: self.number("MaxArraySize").unwrap_or(default.max_array),
            max_array_tasks: self.scheduler_parameter("max_array_tasks"),
            max_jobs: self.number("MaxJobCount"),
            fair_share: if is_classic { FairShare::Classic } else { FairShare::Tree },
            damping: self.number("FairShareDampeningFactor").unwrap_or(1).max(1),
            fair_share_weight: self.priority_weight("PriorityWeightFairShare"),
            size_weight: self.priority_weight("PriorityWeightJobSize"),
            favor_small: self.mentions("PriorityFavorSmall", "yes"),
            partition_weight: self.priority_weight("PriorityWeightPartition"),
            qos_weight: self.priority_weight("PriorityWeightQOS"),
            window: self
                .scheduler_parameter("bf_window")
                .map_or(default.window, |minutes| 60 * minutes),
            resolution: self
                .scheduler_parameter("bf_resolution")
                .unwrap_or(default.resolution)
                .max(1),
            tres_weights: budgets::counts(self.get("PriorityWeightTRES")),
            ..default
        }
    }

    fn caveats(&self) -> Vec<Caveat> {
        let has = |key| self.get(key).is_some();
        let has_other_limits =
            self.mentions_any("SelectTypeParameters", &["cr_socket", "cr_one_task"]);
        let has_other_queue_order = self.priority_weight("PriorityWeightAssoc") > 0
            || self.has_plugin("PrioritySiteFactorPlugin")
            || self
                .mentions_any("PriorityFlags", &["depth_oblivious", "no_normal", "small_relative"])
            || self.mentions_any("SchedulerParameters", &UNMODELLED_PARAMETERS)
            || (has("Licenses") && self.mentions("SchedulerParameters", "bf_licenses"));
        let has_other_preemption = self.has_plugin("PreemptType")
            && (!self.mentions_any("PreemptType", &["partition_prio", "qos"])
                || self.mentions("PreemptParameters", "reclaim_licenses"));
        applicable(&[
            (has("JobSubmitPlugins") || has("CliFilterPlugins"), Caveat::SubmitFilter),
            (has_other_limits, Caveat::OtherLimits),
            (has_other_preemption, Caveat::Preemption),
            (has_other_queue_order, Caveat::QueueOrder),
        ])
    }
}

pub fn parse(text: &str, zone: &TimeZone) -> Result<Config, OutputError> {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let entries = Entries(pairs.map(|(key, value)| (key.trim(), value)).collect());
    // The keys are sorted by name, so these two come near the end.
    if !entries.0.contains_key("SelectType") || !entries.0.contains_key("SchedulerType") {
        return Err(OutputError::CutConfig);
    }
    let backfills = entries.mentions("SchedulerType", "backfill");
    let licences = values::resource_counts(entries.get("Licenses").unwrap_or(""));
    Ok(Config {
        name: entries.get("ClusterName").map(str::to_owned),
        now: text
            .lines()
            .find_map(|line| values::time(line.trim().strip_prefix(HEADING)?.trim(), zone)),
        scheduler: entries.with_preemption(entries.with_budgets(entries.scheduler())),
        queueing: if backfills { Queueing::Conservative } else { Queueing::Strict },
        enforces_limits: entries.enforces("limits") || entries.enforces("safe"),
        allocates_whole_nodes: entries.mentions("SelectType", "linear"),
        nests_accounts: entries.version() >= Some((23, 2)),
        private_data: (entries.get("PrivateData").unwrap_or("").split(','))
            .map(|word| word.trim().to_lowercase())
            .collect(),
        topology: entries.topology(),
        ignores_switches: entries.mentions("TopologyParam", "topooptional")
            || entries.mentions("SelectTypeParameters", "cr_lln"),
        licences: licences
            .into_iter()
            .map(|(name, total)| Licence { name, total, used: 0, withheld: 0 })
            .collect(),
        preempt_mode: ModeWords::of(entries.get("PreemptMode")),
        backfill_depth: (DEPTH_PARAMETERS.iter())
            .filter_map(|name| entries.scheduler_parameter(name).filter(|&jobs| jobs > 0))
            .min(),
        caveats: entries.caveats(),
    })
}
