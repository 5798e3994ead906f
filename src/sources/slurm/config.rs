//! `scontrol show config`.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::queue::Queueing;
use crate::engine::slurm::{Enforcement, FairShare, SchedulerSpec};
use crate::engine::units::Time;
use crate::sources::slurm::text;

pub const HEADING: &str = "Configuration data as of";
/// Those that change which jobs have nodes kept for them.
const QUEUE_PARAMETERS: [&str; 8] = [
    "assoc_limit_stop",
    "bf_job_part_count_reserve",
    "bf_licenses",
    "bf_max_job_assoc",
    "bf_max_job_part",
    "bf_max_job_user",
    "bf_min_age_reserve",
    "bf_min_prio_reserve",
];

#[derive(Debug)]
pub struct Config {
    pub name: Option<String>,
    pub now: Option<Time>,
    pub scheduler: SchedulerSpec,
    pub queueing: Queueing,
    pub enforces_limits: bool,
    /// Every job has its nodes to itself.
    pub is_linear: bool,
    /// A partition's list of accounts takes in those below them.
    pub nests_accounts: bool,
    pub hides_jobs: bool,
    pub licences: Vec<(Name, u64)>,
    pub caveats: Vec<Caveat>,
}

pub fn config(text: &str) -> Result<Config, String> {
    let values: HashMap<_, _> = text
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim(), value))
        .collect();
    if !values.contains_key("SelectType") || !values.contains_key("SchedulerType") {
        return Err("it is cut off; save `scontrol show config` again".into());
    }
    let get = |key: &str| values.get(key).copied().and_then(text::present);
    let has =
        |key: &str, word: &str| get(key).is_some_and(|value| value.to_lowercase().contains(word));
    let number = |key: &str| get(key).and_then(|value| value.parse::<u32>().ok()).map(u64::from);
    let parameter = |name: &str| {
        text::limit(
            get("SchedulerParameters")?
                .split(',')
                .find_map(|item| item.strip_prefix(name)?.strip_prefix('=')),
        )
    };
    let weight =
        |key: &str| number(key).filter(|_| has("PriorityType", "multifactor")).unwrap_or(0);
    let enforces =
        |what| has("AccountingStorageEnforce", what) || has("AccountingStorageEnforce", "all");
    let version = get("SLURM_VERSION")
        .and_then(|version| version.split_once('.'))
        .and_then(|(year, rest)| Some((year.parse().ok()?, rest.get(..2)?)));
    let is_classic =
        has("PriorityFlags", "no_fair_tree") || has("PriorityFlags", "depth_oblivious");
    let plain = SchedulerSpec::default();
    let scheduler = SchedulerSpec {
        counts_cores: !has("SelectTypeParameters", "cr_cpu"),
        counts_memory: has("SelectTypeParameters", "memory"),
        default_memory: text::memory("Def", get),
        max_memory: text::memory("Max", get),
        enforce_part_limits: match get("EnforcePartLimits") {
            Some("ALL") => Enforcement::All,
            Some("ANY" | "YES") => Enforcement::Any,
            _ => Enforcement::No,
        },
        needs_account: enforces("associations"),
        needs_qos: enforces("qos"),
        max_array: number("MaxArraySize").unwrap_or(plain.max_array),
        fair_share: if is_classic { FairShare::Classic } else { FairShare::Tree },
        damping: number("FairShareDampeningFactor").unwrap_or(1).max(1),
        fair_share_weight: weight("PriorityWeightFairShare"),
        size_weight: weight("PriorityWeightJobSize"),
        favor_small: has("PriorityFavorSmall", "yes"),
        partition_weight: weight("PriorityWeightPartition"),
        qos_weight: weight("PriorityWeightQOS"),
        window: parameter("bf_window").map_or(plain.window, |minutes| 60 * minutes),
        resolution: parameter("bf_resolution").unwrap_or(plain.resolution).max(1),
    };
    let has_other_priority = get("PriorityWeightTRES").is_some()
        || weight("PriorityWeightAssoc") > 0
        || get("PrioritySiteFactorPlugin").is_some_and(|plugin| !plugin.ends_with("none"))
        || ["depth_oblivious", "no_normal", "small_relative"]
            .iter()
            .any(|flag| has("PriorityFlags", flag));
    let points = [
        (get("JobSubmitPlugins").or(get("CliFilterPlugins")).is_some(), Caveat::SubmitFilter),
        (
            get("JobDefaults").is_some()
                || ["cr_socket", "cr_one_task"].iter().any(|it| has("SelectTypeParameters", it)),
            Caveat::OtherLimits,
        ),
        (get("PreemptType").is_some_and(|it| !it.ends_with("none")), Caveat::Preemption),
        (
            has_other_priority || QUEUE_PARAMETERS.iter().any(|it| has("SchedulerParameters", it)),
            Caveat::QueueOrder,
        ),
    ];
    Ok(Config {
        name: get("ClusterName").map(str::to_owned),
        now: text.lines().find_map(|line| text::instant(line.trim().strip_prefix(HEADING)?)),
        scheduler,
        queueing: if has("SchedulerType", "backfill") {
            Queueing::Conservative
        } else {
            Queueing::Strict
        },
        enforces_limits: enforces("limits") || enforces("safe"),
        is_linear: has("SelectType", "linear"),
        nests_accounts: version.is_some_and(|version: (u32, &str)| version >= (23, "02")),
        hides_jobs: has("PrivateData", "jobs"),
        licences: text::resources(get("Licenses").unwrap_or("")),
        caveats: points.into_iter().filter(|point| point.0).map(|point| point.1).collect(),
    })
}
