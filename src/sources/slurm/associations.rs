//! Parses Slurm's associations, which are its accounts and the users in each. Three commands list
//! them: `sshare`, `scontrol show assoc_mgr` and `sacctmgr show assoc`.

use crate::engine::Name;
use crate::engine::model::slurm::policy::FairShare;
use crate::engine::model::units::Decimal;
use crate::language::{ValueError, quantity};
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::limits::Limits;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::table::{Row, Table};
use crate::sources::slurm::values::{self, without_id};

pub const ROOT_ACCOUNT: &str = "root";
/// The output of `scontrol show assoc_mgr` begins with these words.
pub const MANAGER_HEADING: &str = "Current Association Manager state";
/// `assoc_mgr` writes this number for shares that are set to `parent`.
const PARENT_SHARES: &str = "2147483647";

const SSHARE_TABLE: Table = Table {
    command: "sshare -a -l -P",
    required: &["Account", "User", "RawShares"],
    optional: &["RawUsage", "FairShare"],
};
const QOS_ACCESS_TABLE: Table = Table {
    command: "sacctmgr -P show assoc tree",
    required: &["Cluster", "Account", "User", "QOS"],
    optional: &[
        "Def QOS",
        "Partition",
        "Share",
        "Par Name",
        "ParentName",
        "GrpJobs",
        "GrpTRES",
        "GrpSubmit",
        "GrpWall",
        "GrpTRESMins",
        "GrpTRESRunMins",
        "MaxJobs",
        "MaxTRES",
        "MaxTRESPerNode",
        "MaxSubmit",
        "MaxWall",
        "MaxTRESMins",
    ],
};

/// An account, or one user in an account. Each command fills in only some of the fields.
#[derive(Clone, Debug, Default)]
pub struct Association {
    pub account: String,
    pub user: Option<String>,
    /// The account above this one. It is not used for a user.
    pub parent: Option<String>,
    /// `None` if the shares are set to `parent`.
    pub shares: Option<Decimal>,
    pub usage: u64,
    /// Whether this is the user's default account.
    pub is_default: bool,
    /// Whether the association holds for only one partition.
    pub is_for_partition: bool,
    pub limits: Limits,
    /// Whether limits may apply, here or in an account above, that no output shows.
    pub has_hidden_limits: bool,
    /// The number of running and pending jobs.
    pub submitted_jobs: u64,
    pub default_qos: Option<Name>,
    pub allowed_qos: Option<Vec<Name>>,
}

impl Association {
    /// Whether this is the root account itself, and not a user in it.
    pub fn is_root(&self) -> bool {
        self.account == ROOT_ACCOUNT && self.user.is_none()
    }
}

/// The output of `sshare`.
pub struct ShareReport {
    pub associations: Vec<Association>,
    /// The fair-share algorithm that the figures show to be in use.
    pub algorithm: FairShare,
}

fn shares(text: Option<&str>) -> Result<Option<Decimal>, ValueError> {
    match text {
        Some(text) if text != PARENT_SHARES && !text.eq_ignore_ascii_case("parent") => {
            quantity::decimal(text).map(Some)
        }
        Some(_) | None => Ok(None),
    }
}

fn usage(text: Option<&str>) -> Result<u64, OutputError> {
    let Some(text) = text else { return Ok(0) };
    match text.parse::<f64>() {
        Ok(usage) if usage >= 0.0 => Ok((usage as u64).min(1 << 60)),
        Ok(_) | Err(_) => Err(OutputError::InvalidUsage(text.to_owned())),
    }
}

fn sshare_row(row: &Row<'_>, parent: Option<&str>) -> Result<Association, OutputError> {
    Ok(Association {
        account: row.raw("Account").trim().into(),
        user: row.get("User").map(str::to_owned),
        parent: parent.map(str::to_owned),
        shares: shares(row.get("RawShares")).map_err(|error| error.at("RawShares"))?,
        usage: usage(row.get("RawUsage"))?,
        ..Association::default()
    })
}

/// In a table that shows the tree of accounts by indentation, the accounts from the root down to
/// the present row, each after its indentation.
#[derive(Default)]
struct Ancestors<'a>(Vec<(usize, &'a str)>);

impl<'a> Ancestors<'a> {
    /// Moves on to the next row, and returns the account that it stands under.
    fn parent_of(&mut self, row: &Row<'a>) -> Option<&'a str> {
        let cell = row.raw("Account");
        let indent = cell.len() - cell.trim_start().len();
        let is_account = row.get("User").is_none();
        if is_account {
            self.0.retain(|&(other_indent, _)| other_indent < indent);
        }
        let parent = self.0.last().map(|&(_, name)| name);
        if is_account {
            self.0.push((indent, cell.trim()));
        }
        parent
    }
}

/// Parses `sshare -a -l -P`, which shows the tree of accounts by indentation.
pub fn parse_sshare(text: &str) -> Result<ShareReport, OutputError> {
    let mut report = ShareReport { associations: Vec::new(), algorithm: FairShare::Tree };
    let mut ancestors = Ancestors::default();
    for row in SSHARE_TABLE.parse(text)? {
        let parent = ancestors.parent_of(&row);
        let association = sshare_row(&row, parent).map_err(|error| error.at_line(row.line))?;
        // Fair Tree gives a factor only to users.
        if association.user.is_none() && !association.is_root() && row.get("FairShare").is_some() {
            report.algorithm = FairShare::Classic;
        }
        report.associations.push(association);
    }
    if report.associations.iter().all(Association::is_root) {
        return Err(OutputError::NoAccounts);
    }
    Ok(report)
}

fn manager_record(record: &Record<'_>) -> Result<Association, OutputError> {
    // These values have several numbers with `/` between them, of which the first is the raw one.
    let raw_value = |key| record.get(key).and_then(|figures: &str| figures.split('/').next());
    // The number in use stands in brackets after the limit, as in `N(18)`.
    let submitted_jobs = record.get("GrpSubmitJobs").and_then(|text| text.split(['(', ')']).nth(1));
    Ok(Association {
        account: record.get("Account").unwrap_or("").into(),
        user: record.get("UserName").map(|user| without_id(user).into()),
        parent: record.get("ParentAccount").map(|parent| without_id(parent).into()),
        shares: shares(raw_value("SharesRaw/Norm/Level/Factor"))?,
        usage: usage(raw_value("UsageRaw/Norm/Efctv"))?,
        is_default: record.is("DefAssoc", "Yes"),
        is_for_partition: record.get("Partition").is_some(),
        limits: Limits::of_association(record),
        submitted_jobs: submitted_jobs.and_then(values::number).unwrap_or(0),
        ..Association::default()
    })
}

/// Parses `scontrol show assoc_mgr`, up to its records of QOS.
pub fn parse_manager(text: &str) -> Result<Vec<Association>, OutputError> {
    let records = records::parse(text.split("QOS Records").next().unwrap_or(text), "ClusterName");
    records::check_not_cut(&records, &["MaxTRESPN"], "scontrol show assoc_mgr")?;
    records
        .iter()
        .map(|record| manager_record(record).map_err(|error| error.at_line(record.line)))
        .collect()
}

fn qos_access_row(row: &Row<'_>, indented_under: Option<&str>) -> Association {
    let allowed: Option<Vec<_>> = row.get("QOS").map(|list| list.split(',').map(to_name).collect());
    let only_allowed = match allowed.as_deref() {
        Some([only]) => Some(only.clone()),
        _ => None,
    };
    Association {
        account: row.raw("Account").trim().into(),
        user: row.get("User").map(str::to_owned),
        parent: row.get("ParentName").or(row.get("Par Name")).or(indented_under).map(str::to_owned),
        shares: shares(row.get("Share").or(Some("1"))).unwrap_or(Some(Decimal::ONE)),
        is_for_partition: row.get("Partition").is_some(),
        limits: Limits::of_association_row(row),
        has_hidden_limits: !row.has("GrpTRES"),
        default_qos: row.get("Def QOS").map(to_name).or(only_allowed),
        allowed_qos: allowed,
        ..Association::default()
    }
}

/// Parses `sacctmgr -P show assoc`, for the QOS that each user may use, and for the limits that
/// `assoc_mgr` may hide. Only with `tree` does it show which account is above which. One database
/// may serve several clusters, so only the rows of `cluster` are read, if its name is known.
pub fn parse_qos_access(
    text: &str,
    cluster: Option<&str>,
) -> Result<Vec<Association>, OutputError> {
    let rows = QOS_ACCESS_TABLE.parse(text)?;
    let is_wanted = |row: &&Row<'_>| cluster.is_none() || row.get("Cluster") == cluster;
    let mut ancestors = Ancestors::default();
    Ok(rows
        .iter()
        .filter(is_wanted)
        .map(|row| qos_access_row(row, ancestors.parent_of(row)))
        .collect())
}
