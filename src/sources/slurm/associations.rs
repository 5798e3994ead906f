//! Accounts and their users, from `sshare`, `scontrol show assoc_mgr` or `sacctmgr show assoc`.

use crate::engine::Name;
use crate::engine::slurm::FairShare;
use crate::engine::units::Decimal;
use crate::language::quantity;
use crate::language::text::shown;
use crate::sources::label;
use crate::sources::slurm::limits::Limits;
use crate::sources::slurm::text;
use crate::sources::slurm::text::Record;

pub const ROOT_ACCOUNT: &str = "root";
pub const HEADING: &str = "Current Association Manager state";
/// How `assoc_mgr` writes shares of `parent`.
const AS_PARENT: &str = "2147483647";

/// Each source gives only a part of it.
#[derive(Clone, Debug, Default)]
pub struct Association {
    pub account: String,
    pub user: Option<String>,
    /// Of an account.
    pub parent: Option<String>,
    /// `None` is `parent`.
    pub shares: Option<Decimal>,
    pub usage: u64,
    pub is_default: bool,
    pub is_of_partition: bool,
    pub limits: Limits,
    /// Running and pending jobs.
    pub submitted: u64,
    pub qos: Option<Name>,
    pub allow_qos: Option<Vec<Name>>,
}

fn shares(text: Option<&str>) -> Result<Option<Decimal>, String> {
    text.filter(|text| !text.eq_ignore_ascii_case("parent") && *text != AS_PARENT)
        .map(quantity::decimal)
        .transpose()
        .map_err(String::from)
}

fn usage(text: Option<&str>) -> Result<u64, String> {
    let read = |text: &str| {
        text.parse::<f64>()
            .ok()
            .filter(|usage| *usage >= 0.0)
            .ok_or(format!("its usage, {}, is not a plain number", shown(text)))
    };
    Ok((text.map_or(Ok(0.0), read)? as u64).min(1 << 60))
}

/// `ada(5001)` without its number.
pub fn bare(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

/// `sshare -a -l -P` nests by indentation. Only under the classic formula does it give accounts a
/// fair share.
pub fn from_sshare(text: &str) -> Result<(Vec<Association>, FairShare), String> {
    let (mut all, mut open, mut formula) =
        (Vec::new(), Vec::<(usize, &str)>::new(), FairShare::Tree);
    for row in text::table(
        text,
        &["Account", "User", "RawShares", "RawUsage", "FairShare"],
        3,
        "sshare -a -l -P",
    )? {
        let (account, user) = (row.raw("Account").trim(), row.get("User"));
        let depth = row.raw("Account").len() - row.raw("Account").trim_start().len();
        if user.is_none() {
            open.retain(|&(above, _)| above < depth);
            formula = if row.get("FairShare").is_some() && account != ROOT_ACCOUNT {
                FairShare::Classic
            } else {
                formula
            };
        }
        all.push(Association {
            account: account.into(),
            user: user.map(str::to_owned),
            parent: open.last().map(|&(_, name)| name.into()),
            shares: shares(row.get("RawShares"))
                .map_err(|error| format!("line {}: RawShares: {error}", row.line))?,
            usage: usage(row.get("RawUsage"))
                .map_err(|error| format!("line {}: {error}", row.line))?,
            ..Association::default()
        });
        open.extend(user.is_none().then_some((depth, account)));
    }
    match all.iter().any(|it| it.account != ROOT_ACCOUNT || it.user.is_some()) {
        true => Ok((all, formula)),
        false => Err("it lists no accounts; leave it out, or use `sshare -a -l -P`".into()),
    }
}

pub fn from_manager(text: &str) -> Result<Vec<Association>, String> {
    let association = |record: &Record<'_>| {
        let first = |key| record.get(key).and_then(|figures: &str| figures.split('/').next());
        let in_use = record.get("GrpSubmitJobs").and_then(|text| text.split(['(', ')']).nth(1));
        Ok(Association {
            account: record.get("Account").unwrap_or("").into(),
            user: record.get("UserName").map(|user| bare(user).into()),
            parent: record.get("ParentAccount").map(|parent| bare(parent).into()),
            shares: shares(first("SharesRaw/Norm/Level/Factor"))
                .map_err(|error| format!("line {}: {error}", record.line))?,
            usage: usage(first("UsageRaw/Norm/Efctv"))
                .map_err(|error| format!("line {}: {error}", record.line))?,
            is_default: record.is("DefAssoc", "Yes"),
            is_of_partition: record.get("Partition").is_some(),
            limits: Limits::of_association(record),
            submitted: text::limit(in_use).unwrap_or(0),
            ..Association::default()
        })
    };
    let records = text::records(text.split("QOS Records").next().unwrap_or(text), "ClusterName");
    text::check_whole(&records, &["MaxTRESPN"], "scontrol show assoc_mgr")?;
    records.iter().map(association).collect()
}

/// Which QOS each may use. `cluster` picks the rows, since one database may serve several.
pub fn from_table(text: &str, cluster: Option<&str>) -> Result<Vec<Association>, String> {
    let rows = text::table(
        text,
        &["Cluster", "Account", "User", "QOS", "Def QOS"],
        4,
        "sacctmgr -P show assoc",
    )?;
    let association = |row: &text::Row<'_>| {
        let allowed: Vec<_> =
            row.get("QOS").into_iter().flat_map(|list| list.split(',')).map(label).collect();
        Association {
            account: row.raw("Account").trim().into(),
            user: row.get("User").map(str::to_owned),
            qos: row
                .get("Def QOS")
                .map(label)
                .or(allowed.first().filter(|_| allowed.len() == 1).cloned()),
            allow_qos: Some(allowed).filter(|all| !all.is_empty()),
            ..Association::default()
        }
    };
    Ok(rows
        .iter()
        .filter(|row| cluster.is_none_or(|name| row.get("Cluster") == Some(name)))
        .map(association)
        .collect())
}
