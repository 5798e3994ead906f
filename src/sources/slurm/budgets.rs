//! Parses the lists that give a figure for each trackable resource (TRES): budgets of minutes with
//! their use, minimums, and the weights of billing and of priority.

use std::collections::HashMap;

use crate::engine::Name;
use crate::engine::model::limits::{COUNT, MINUTES};
use crate::engine::model::quota::{QuotaSpec, TresTable, WALL};
use crate::engine::model::slurm::policy::TresWeights;
use crate::engine::model::units::{Decimal, MIB};
use crate::language::{quantity, selector};
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::{records, values};

/// Whether a job can ask for the resource with an option that is modelled. A limit on any other,
/// such as `energy` or `fs/disk`, stops no such job.
pub fn is_requestable(tres: &str) -> bool {
    let kind = tres.split('/').next().unwrap_or(tres).to_lowercase();
    ["cpu", "mem", "node", "billing", "gres", "license"].contains(&&*kind)
}

/// The model's name for a resource, such as `gpu:a100` for `GRES/gpu:a100`.
fn model_name(tres: &str) -> Option<Name> {
    if !is_requestable(tres) {
        return None;
    }
    let name = match tres.split_once('/') {
        Some((kind, name)) if kind.eq_ignore_ascii_case("gres") => name.to_owned(),
        Some((_, name)) => format!("license/{name}"),
        None => tres.to_lowercase(),
    };
    selector::key(&name).ok()
}

fn items(list: Option<&str>) -> impl Iterator<Item = (Name, &str)> {
    list.into_iter().flat_map(|list| list.split(',')).filter_map(|item| {
        let (tres, text) = item.split_once('=')?;
        Some((model_name(tres.trim())?, text.trim()))
    })
}

/// A number, without its fraction. Only memory has a unit, and it is returned in MiB.
fn figure(text: &str) -> Option<u64> {
    let number = text.parse::<f64>().ok().map(|number| number as u64);
    Some(number.or_else(|| Some(values::size(text).ok()? / MIB))?.min(MINUTES))
}

/// The limit in a value such as `600(12)`. `N(12)` has none.
fn limit(text: &str) -> Option<u64> {
    figure(text.split('(').next()?)
}

/// The use in a value such as `600(12)`.
fn used(text: &str) -> Option<u64> {
    figure(text.split(['(', ')']).nth(1)?)
}

/// The figure of each resource that has one, in a list such as `cpu=600(12),mem=N(0)`.
pub fn limits(list: Option<&str>) -> TresTable {
    items(list).filter_map(|(name, text)| Some((name, limit(text)?))).collect()
}

/// As [`limits`], for figures that are not minutes.
pub fn counts(list: Option<&str>) -> TresTable {
    limits(list).into_iter().map(|(name, count)| (name, count.min(COUNT))).collect()
}

/// The minutes that were used, from `assoc_mgr`'s values of `GrpTRESMins` and `GrpWall`.
fn used_minutes(minutes: Option<&str>, wall: Option<&str>) -> TresTable {
    let all = items(minutes).chain(wall.map(|text| (WALL.into(), text)));
    all.filter_map(|(name, text)| Some((name, used(text)?))).collect()
}

/// Gives a quota the budgets that jobs share, from the values of `GrpTRESMins`, `GrpWall` and
/// `GrpTRESRunMins`.
pub fn shared<'a>(get: &dyn Fn(&'static str) -> Option<&'a str>, quota: QuotaSpec) -> QuotaSpec {
    let mut minutes = limits(get("GrpTRESMins"));
    // `assoc_mgr` prints minutes, and `sacctmgr` a duration.
    let wall = get("GrpWall").and_then(|text| {
        if text.contains(':') { Some(values::duration(text)? / 60) } else { limit(text) }
    });
    minutes.extend(wall.map(|most| (WALL.into(), most)));
    let mut quota = QuotaSpec { minutes, run_minutes: limits(get("GrpTRESRunMins")), ..quota };
    set_usage(&mut quota, &used_minutes(get("GrpTRESMins"), get("GrpWall")));
    quota
}

/// Records the use of each of the quota's budgets that `usage` has.
pub fn set_usage(quota: &mut QuotaSpec, usage: &TresTable) {
    let wanted = usage.iter().filter(|(name, _)| quota.minutes.contains_key(*name));
    quota.used_minutes = wanted.map(|(name, &used)| (name.clone(), used)).collect();
}

/// Whether jobs share a budget of the quota whose use was not read.
pub fn lacks_usage(quota: &QuotaSpec) -> bool {
    quota.each.is_none() && quota.used_minutes.len() < quota.minutes.len()
}

/// Parses the minutes that each QOS has used, from the end of `scontrol show assoc_mgr`.
pub fn parse_qos_usage(text: &str) -> Result<HashMap<Name, TresTable>, OutputError> {
    let section = text.split_once("QOS Records").map_or("", |(_, section)| section);
    let records = records::parse(section, "QOS");
    let usage = records.iter().filter_map(|record| {
        let name = to_name(values::without_id(record.get("QOS")?));
        Some((name, used_minutes(record.get("GrpTRESMins"), record.get("GrpWall"))))
    });
    Ok(usage.collect())
}

/// Parses `TRESBillingWeights`, such as `CPU=1.0,Mem=0.25G`. A weight with a unit is for that much
/// of the resource. Without one, memory is weighted by the MiB.
pub fn billing_weights(list: Option<&str>) -> TresWeights {
    let weight = |(name, text): (Name, &str)| {
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = text[number.len()..].chars().next();
        let power = unit.and_then(|unit| "KMGTP".find(unit.to_ascii_uppercase()));
        let power = power.map(|position| position as i32 + 1);
        let steps = if &*name == "mem" { 3 - power.unwrap_or(2) } else { -power.unwrap_or(0) };
        let weight = quantity::decimal(number).ok()?.0 as f64 * 1024f64.powi(steps);
        Some((name, Decimal(weight as u64).min(Decimal::whole(COUNT))))
    };
    items(list).filter_map(weight).collect()
}
