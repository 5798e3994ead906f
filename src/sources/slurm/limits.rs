//! Limits as quotas: an association's from `scontrol show assoc_mgr`, a QOS's from `sacctmgr`, and
//! licences.

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::limits::COUNT;
use crate::engine::quota::QuotaSpec;
use crate::engine::slurm::{Each, QosSpec, ROOT, is_gpu};
use crate::engine::units::CORE;
use crate::engine::work::Quantity;
use crate::language::selector;
use crate::sources::label;
use crate::sources::slurm::text;
use crate::sources::slurm::text::{Record, Row};

/// The caps of one association or QOS.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub quotas: Vec<QuotaSpec>,
    /// It also has some that are not modelled.
    pub has_others: bool,
}

/// `16(12)` is a limit of 16 with 12 in use; `N(12)` is none.
fn stated(text: &str) -> Option<&str> {
    text.split('(').next().filter(|limit| !["", "N"].contains(limit))
}

fn count(text: Option<&str>) -> Option<u64> {
    text::limit(stated(text?))
}

/// Each resource that has a limit.
fn each_of(list: Option<&str>) -> impl Iterator<Item = (&str, &str)> {
    list.into_iter()
        .flat_map(|list| list.split(','))
        .filter_map(|item| item.split_once('='))
        .filter_map(|(name, text)| Some((name, stated(text)?)))
}

impl Limits {
    /// `spec` has the caps that are not in the list of resources.
    fn add(&mut self, each: Option<Each>, resources: Option<&str>, mut spec: QuotaSpec) {
        for (name, most) in each_of(resources) {
            let (count, gres) = (text::count(most).ok(), name.strip_prefix("gres/"));
            let named = gres
                .filter(|name| is_gpu(name) || !name.contains(':'))
                .or(name.starts_with("license/").then_some(name));
            match (name, named.and_then(|name| selector::key(name).ok()).zip(count)) {
                ("cpu", _) => spec.cores = count.map(|cpus| cpus * CORE),
                ("mem", _) => spec.memory = text::size(most).ok(),
                ("node", _) => spec.nodes = count,
                ("gres/gpu", _) => spec.gpus = count,
                (_, Some(named)) => spec.resources.extend(super::nodes::named(&[named])),
                (_, None) => self.has_others = true,
            }
        }
        self.quotas.extend((spec != QuotaSpec::default()).then_some(QuotaSpec { each, ..spec }));
    }

    fn add_counts(&mut self, each: Option<Each>, [resources, jobs, submitted]: [Option<&str>; 3]) {
        self.add(
            each,
            resources,
            QuotaSpec { jobs: count(jobs), submitted: count(submitted), ..QuotaSpec::default() },
        );
    }

    /// The limits for one job or user are inherited, and only the user's own count.
    pub fn of_association(record: &Record<'_>) -> Self {
        let (mut limits, get) = (Self::default(), |key| record.get(key));
        limits.add_counts(None, ["GrpTRES", "GrpJobs", "GrpSubmitJobs"].map(get));
        limits.has_others |= count(get("GrpWall")).is_some()
            || ["GrpTRESMins", "GrpTRESRunMins", "MaxTRESMinsPJ"]
                .into_iter()
                .any(|key| each_of(get(key)).next().is_some());
        if get("UserName").is_some() {
            limits.add_counts(Some(Each::User), [None, get("MaxJobs"), get("MaxSubmitJobs")]);
            limits.add(
                Some(Each::Job),
                get("MaxTRESPJ"),
                QuotaSpec {
                    time: count(get("MaxWallPJ")).map(|minutes| 60 * minutes),
                    ..QuotaSpec::default()
                },
            );
            limits.add(Some(Each::Node), get("MaxTRESPN"), QuotaSpec::default());
        }
        limits
    }
}

#[derive(Debug)]
pub struct Qos {
    pub name: Name,
    pub spec: QosSpec,
    pub limits: Limits,
}

const QOS_COLUMNS: [&str; 23] = [
    "Name",
    "Priority",
    "Flags",
    "GrpTRES",
    "MaxTRES",
    "MaxWall",
    "MaxTRESPU",
    "MaxJobsPU",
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
];
/// Those before are required; those from the second on are not modelled.
const QOS_REQUIRED: usize = 8;
const QOS_OTHERS: usize = 15;

fn one_qos(row: &Row<'_>) -> Qos {
    let (mut limits, get) = (Limits::default(), |column| row.get(column));
    let has = |flag: &str| get("Flags").is_some_and(|flags| flags.contains(flag));
    limits.add_counts(None, ["GrpTRES", "GrpJobs", "GrpSubmit"].map(get));
    limits.add_counts(Some(Each::User), ["MaxTRESPU", "MaxJobsPU", "MaxSubmitPU"].map(get));
    limits.add_counts(Some(Each::Account), ["MaxTRESPA", "MaxJobsPA", "MaxSubmitPA"].map(get));
    limits.add(
        Some(Each::Job),
        get("MaxTRES"),
        QuotaSpec { time: get("MaxWall").and_then(text::span), ..QuotaSpec::default() },
    );
    limits.add(Some(Each::Node), get("MaxTRESPerNode"), QuotaSpec::default());
    limits.has_others |= QOS_COLUMNS[QOS_OTHERS..].iter().any(|column| row.get(column).is_some())
        || ["RequiresReservation", "Relative", "NoReserve"].into_iter().any(has);
    let spec = QosSpec {
        priority: text::limit(get("Priority")).unwrap_or(0),
        deny_on_limit: has("DenyOnLimit"),
        over_partition: has("OverPartQOS"),
        any_time: has("PartitionTimeLimit"),
        any_nodes: has("PartitionMaxNodes"),
        unmodelled: limits.has_others.then_some(Caveat::OtherLimits).into_iter().collect(),
    };
    Qos { name: label(row.raw("Name")), spec, limits }
}

pub fn qos(text: &str) -> Result<Vec<Qos>, String> {
    Ok(text::table(text, &QOS_COLUMNS, QOS_REQUIRED, "sacctmgr -P show qos")?
        .iter()
        .map(one_qos)
        .collect())
}

#[derive(Debug)]
pub struct Licence {
    pub name: Name,
    /// Without those that are reserved.
    pub total: u64,
    pub used: u64,
}

pub fn licences(text: &str) -> Result<Vec<Licence>, String> {
    let licence = |record: &Record<'_>| {
        let number = |key| text::limit(record.get(key));
        let total = number("Total").ok_or_else(|| {
            format!(
                "the licence at line {} is cut off; save `scontrol show licenses` again",
                record.line
            )
        })?;
        Ok(Licence {
            name: label(record.get("LicenseName").unwrap_or("")),
            total: total.saturating_sub(number("Reserved").unwrap_or(0)),
            used: number("Used").unwrap_or(0),
        })
    };
    text::records(text, "LicenseName").iter().map(licence).collect()
}

impl Licence {
    /// `listed` is how many the jobs that were read hold. What others hold is not to be had.
    pub fn quota(&self, listed: u64) -> Option<(Name, QuotaSpec)> {
        let (name, value) = (
            selector::key(&format!("license/{}", self.name)).ok()?,
            self.total.saturating_sub(self.used.saturating_sub(listed)).min(COUNT),
        );
        let resources = [(name.clone(), Quantity { value, is_size: false })].into();
        Some((
            name,
            QuotaSpec {
                consumer: Some(ROOT.into()),
                each: Some(Each::Cluster),
                resources,
                ..QuotaSpec::default()
            },
        ))
    }
}
