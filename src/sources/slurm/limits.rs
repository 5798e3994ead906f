//! Parses Slurm's limits into quotas: an association's from `scontrol show assoc_mgr`, and a QOS's
//! from `sacctmgr show qos`. It also parses `scontrol show licenses`.

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::quota::{BILLING, Each, QuotaSpec, TresTable};
use crate::engine::model::slurm::policy::QosSpec;
use crate::engine::model::units::{CORE, Decimal, Seconds};
use crate::language::{quantity, selector};
use crate::sources::caveats::applicable;
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::preemption::ModeWords;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::table::{Row, Table};
use crate::sources::slurm::{budgets, values};

const QOS_TABLE: Table = Table {
    command: "sacctmgr -P show qos",
    required: &[
        "Name",
        "Priority",
        "Flags",
        "GrpTRES",
        "MaxTRES",
        "MaxWall",
        "MaxTRESPU",
        "MaxJobsPU",
    ],
    optional: &[
        "GrpJobs",
        "GrpSubmit",
        "MaxTRESPerNode",
        "MaxSubmitPU",
        "MaxTRESPA",
        "MaxJobsPA",
        "MaxSubmitPA",
        "GrpTRESMins",
        "GrpTRESRunMins",
        "GrpWall",
        "MaxTRESMins",
        "MinTRES",
        "UsageThres",
        "MaxTRESRunMinsPA",
        "MaxTRESRunMinsPU",
        "UsageFactor",
        "LimitFactor",
        "Preempt",
        "PreemptMode",
        "PreemptExemptTime",
        "GraceTime",
    ],
};
const UNMODELLED_QOS_COLUMNS: [&str; 2] = ["UsageThres", "LimitFactor"];
const UNMODELLED_QOS_FLAGS: [&str; 2] = ["RequiresReservation", "Relative"];

/// The limits of one association or QOS.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub quotas: Vec<QuotaSpec>,
    /// Whether there are also limits that are not modelled.
    pub has_unmodelled: bool,
}

/// The limit in a value of `assoc_mgr`. `16(12)` is a limit of 16 with 12 in use, and `N(12)` is no
/// limit.
fn limit_of(text: &str) -> Option<&str> {
    text.split('(').next().filter(|limit| !["", "N"].contains(limit))
}

fn count_limit(text: Option<&str>) -> Option<u64> {
    values::number(limit_of(text?)?)
}

/// The name and limit of each resource that has one, in a list such as `cpu=16(12),mem=N(0)`.
fn resource_limits(list: Option<&str>) -> impl Iterator<Item = (&str, &str)> {
    let items = list.into_iter().flat_map(|list| list.split(','));
    items.filter_map(|item| {
        let (name, text) = item.split_once('=')?;
        Some((name, limit_of(text)?))
    })
}

/// The model's name for a trackable resource that is a generic resource or a licence.
fn resource_name(tres: &str) -> Option<Name> {
    let name = match tres.strip_prefix("gres/") {
        Some(gres) => gres,
        None if tres.starts_with("license/") || tres == BILLING => tres,
        None => return None,
    };
    selector::key(name).ok()
}

/// A quota that limits the running jobs, and the running and pending jobs together.
fn job_counts(running: Option<&str>, submitted: Option<&str>) -> QuotaSpec {
    QuotaSpec {
        jobs: count_limit(running),
        submitted: count_limit(submitted),
        ..QuotaSpec::default()
    }
}

/// A quota that limits one job's time, and its minutes of each resource.
fn time_limits(time: Option<Seconds>, minutes: Option<&str>) -> QuotaSpec {
    QuotaSpec { time, minutes: budgets::limits(minutes), ..QuotaSpec::default() }
}

impl Limits {
    /// Adds a quota, unless it would limit nothing. It has the limits in `quota` and those in a
    /// list of resources, and applies to `each` user, job or node, or else for all together.
    fn add(&mut self, each: Option<Each>, resources: Option<&str>, mut quota: QuotaSpec) {
        for (name, limit) in resource_limits(resources) {
            let count = values::number(limit);
            match name {
                "cpu" => quota.cores = count.map(|cpus| cpus * CORE),
                "mem" => quota.memory = values::size(limit).ok(),
                "node" => quota.nodes = count,
                "gres/gpu" => quota.gpus = count,
                _ => match resource_name(name).zip(values::gres_count(limit)) {
                    Some(named) => quota.resources.extend(values::named_resources(&[named])),
                    None => self.has_unmodelled |= budgets::is_requestable(name),
                },
            }
        }
        if quota != QuotaSpec::default() {
            self.quotas.push(QuotaSpec { each, ..quota });
        }
    }

    pub fn of_association(record: &Record<'_>) -> Self {
        let get = |key| record.get(key);
        let mut limits = Self::default();
        let shared = budgets::shared(&get, job_counts(get("GrpJobs"), get("GrpSubmitJobs")));
        limits.has_unmodelled = budgets::lacks_usage(&shared);
        limits.add(None, get("GrpTRES"), shared);
        // An account's `Max` limits are only defaults. Each user's record shows the ones that
        // apply.
        if get("UserName").is_some() {
            let wall_time = count_limit(get("MaxWallPJ")).map(|minutes| 60 * minutes);
            limits.add(Some(Each::User), None, job_counts(get("MaxJobs"), get("MaxSubmitJobs")));
            limits.add(
                Some(Each::Job),
                get("MaxTRESPJ"),
                time_limits(wall_time, get("MaxTRESMinsPJ")),
            );
            limits.add(Some(Each::Node), get("MaxTRESPN"), QuotaSpec::default());
        }
        limits
    }

    /// The limits in a row of `sacctmgr show assoc`. The row does not say how many minutes have
    /// been used, so a budget of them cannot be tested.
    pub fn of_association_row(row: &Row<'_>) -> Self {
        let get = |column| row.get(column);
        let mut limits = Self::default();
        let shared = QuotaSpec {
            run_minutes: budgets::limits(get("GrpTRESRunMins")),
            ..job_counts(get("GrpJobs"), get("GrpSubmit"))
        };
        limits.add(None, get("GrpTRES"), shared);
        limits.has_unmodelled |= get("GrpTRESMins").or(get("GrpWall")).is_some();
        if get("User").is_some() {
            let wall_time = get("MaxWall").and_then(values::duration);
            limits.add(Some(Each::User), None, job_counts(get("MaxJobs"), get("MaxSubmit")));
            limits.add(Some(Each::Job), get("MaxTRES"), time_limits(wall_time, get("MaxTRESMins")));
            limits.add(Some(Each::Node), get("MaxTRESPerNode"), QuotaSpec::default());
        }
        limits
    }

    pub fn is_empty(&self) -> bool {
        self.quotas.is_empty() && !self.has_unmodelled
    }
}

#[derive(Debug)]
pub struct Qos {
    pub name: Name,
    pub spec: QosSpec,
    pub limits: Limits,
}

impl Qos {
    /// Takes over the minutes that the QOS has used. A budget whose use is unknown is a caveat.
    pub fn set_usage(&mut self, usage: Option<&TresTable>) {
        for quota in self.limits.quotas.iter_mut().filter(|quota| quota.each.is_none()) {
            if let Some(usage) = usage {
                budgets::set_usage(quota, usage);
            }
            if budgets::lacks_usage(quota) {
                self.spec.unmodelled = vec![Caveat::OtherLimits];
            }
        }
    }
}

fn qos(row: &Row<'_>) -> Qos {
    let get = |column| row.get(column);
    let has_flag = |flag: &str| get("Flags").is_some_and(|flags| flags.contains(flag));
    let mut limits = Limits::default();
    let with_run_minutes =
        |column, quota| QuotaSpec { run_minutes: budgets::limits(get(column)), ..quota };
    limits.add(
        None,
        get("GrpTRES"),
        budgets::shared(&get, job_counts(get("GrpJobs"), get("GrpSubmit"))),
    );
    limits.add(
        Some(Each::User),
        get("MaxTRESPU"),
        with_run_minutes("MaxTRESRunMinsPU", job_counts(get("MaxJobsPU"), get("MaxSubmitPU"))),
    );
    limits.add(
        Some(Each::Account),
        get("MaxTRESPA"),
        with_run_minutes("MaxTRESRunMinsPA", job_counts(get("MaxJobsPA"), get("MaxSubmitPA"))),
    );
    limits.add(
        Some(Each::Job),
        get("MaxTRES"),
        time_limits(get("MaxWall").and_then(values::duration), get("MaxTRESMins")),
    );
    limits.add(Some(Each::Node), get("MaxTRESPerNode"), QuotaSpec::default());
    limits.has_unmodelled |= UNMODELLED_QOS_COLUMNS.iter().any(|column| row.get(column).is_some())
        || UNMODELLED_QOS_FLAGS.into_iter().any(has_flag);
    let name = to_name(row.raw("Name"));
    let preempt_mode = ModeWords::of(get("PreemptMode"));
    let listed = get("Preempt").into_iter().flat_map(|list| list.split(',')).map(to_name);
    let mut preempts: Vec<_> = listed.filter(|other| *other != name).collect();
    if preempt_mode.is_within() {
        preempts.push(name.clone());
    }
    let usage_factor = get("UsageFactor").and_then(|text| quantity::decimal(text).ok());
    let spec = QosSpec {
        priority: get("Priority").and_then(values::number).unwrap_or(0),
        deny_on_limit: has_flag("DenyOnLimit"),
        over_partition: has_flag("OverPartQOS"),
        any_time: has_flag("PartitionTimeLimit"),
        any_nodes: has_flag("PartitionMaxNodes"),
        least: budgets::counts(get("MinTRES")),
        no_reserve: has_flag("NoReserve"),
        usage_factor: usage_factor.unwrap_or(Decimal::ONE),
        usage_factor_safe: has_flag("UsageFactorSafe"),
        preempts,
        preempts_by_priority: preempt_mode.is_by_priority(),
        preempt_mode: if preempt_mode.is_off() { None } else { preempt_mode.mode() },
        preempt_exempt: get("PreemptExemptTime").and_then(values::duration),
        grace: get("GraceTime").and_then(values::duration).unwrap_or(0),
        unmodelled: applicable(&[(limits.has_unmodelled, Caveat::OtherLimits)]),
    };
    Qos { name, spec, limits }
}

pub fn parse_qos(text: &str) -> Result<Vec<Qos>, OutputError> {
    Ok(QOS_TABLE.parse(text)?.iter().map(qos).collect())
}

#[derive(Debug)]
pub struct Licence {
    pub name: Name,
    pub total: u64,
    /// The licences that this cluster's jobs hold.
    pub used: u64,
    /// The licences that reservations keep, or that the licence server has given out elsewhere.
    pub withheld: u64,
}

fn licence(record: &Record<'_>) -> Result<Licence, OutputError> {
    let cut = OutputError::CutRecord {
        noun: "licence",
        line: record.line,
        command: "scontrol show licenses",
    };
    Ok(Licence {
        name: to_name(record.get("LicenseName").unwrap_or("")),
        total: record.number("Total").ok_or(cut)?,
        used: record.number("Used").unwrap_or(0),
        withheld: ["Reserved", "LastDeficit"].iter().filter_map(|key| record.number(key)).sum(),
    })
}

/// From Slurm 25.05 on, the output also lists hierarchical resources. They have a `Mode`, and `-L`
/// cannot ask for them.
pub fn parse_licences(text: &str) -> Result<Vec<Licence>, OutputError> {
    let records = records::parse(text, "LicenseName");
    records.iter().filter(|record| !record.has("Mode")).map(licence).collect()
}
