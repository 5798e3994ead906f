//! Reading the commands that are about a domain or a job, whichever their name and options say.

use crate::engine::command::{DomainVerb, JobEdit};
use crate::engine::units::{Decimal, Scale};
use crate::engine::{Command, limits};
use crate::language::args::Args;
use crate::language::codec::{Count, Flag, Positive};
use crate::language::keys::{DOMAIN, JOB, KeyInfo, Replicas, Tasks, infos};
use crate::language::request::Question;
use crate::language::{ParseError, ValueError, keys, quantity};
use crate::plan::fit::{FitQuery, Unit};

/// A domain's keys, and then those that only a job has.
pub fn all_keys() -> Vec<KeyInfo> {
    infos(DOMAIN)
        .into_iter()
        .chain(infos(JOB).into_iter().filter(|key| keys::find(DOMAIN, key.name).is_none()))
        .collect()
}

/// Whether the options are for a job, and whether they are for a domain. Both is an error.
fn kinds(args: &Args) -> Result<(bool, bool), ParseError> {
    let stated = || all_keys().into_iter().map(|key| key.name).filter(|key| args.has(key));
    let job = stated()
        .find(|key| keys::find(DOMAIN, key).is_none())
        .or(args.has("queue").then_some("queue"));
    let job = job.or(args.flag("job")?.then_some("job"));
    let domain = stated()
        .find(|key| keys::find(JOB, key).is_none())
        .or(args.flag("domain")?.then_some("domain"));
    match job.zip(domain) {
        Some((job_key, domain_key)) => Err(ParseError::JobAndDomainOptions { job_key, domain_key }),
        None => Ok((job.is_some(), domain.is_some())),
    }
}

fn either(
    args: &Args,
    for_job: impl FnOnce() -> Result<JobEdit, ParseError>,
    otherwise: impl FnOnce() -> Result<Command, ParseError>,
) -> Result<Command, ParseError> {
    if kinds(args)?.0 {
        Ok(Command::Job {
            name: args.name(0)?,
            edit: for_job()?,
            queue: args.value::<Flag>("queue")?,
        })
    } else {
        otherwise()
    }
}

pub fn clone(args: &Args) -> Result<Command, ParseError> {
    let (name, new) = (args.name(0)?, args.name(1)?);
    either(
        args,
        || Ok(JobEdit::Clone { new: new.clone() }),
        || Ok(Command::Clone { name, new: new.clone() }),
    )
}

pub fn rescale(args: &Args) -> Result<Command, ParseError> {
    // Only a workload can have no pods, and its name has a namespace.
    if args.word(1) == "0" && (args.word(0).contains('/') || args.flag("job")?) {
        return Ok(Command::Job {
            name: args.name(0)?,
            edit: JobEdit::Rescale(0),
            queue: args.value::<Flag>("queue")?,
        });
    }
    either(
        args,
        || Ok(JobEdit::Rescale(args.read::<Tasks>(1, "tasks")?)),
        || {
            Ok(Command::Rescale {
                name: args.name(0)?,
                replicas: args.read::<Replicas>(1, "replicas")?,
            })
        },
    )
}

/// `30%` is 1.3.
pub fn factor(text: &str) -> Result<Decimal, ValueError> {
    let digits = text
        .trim()
        .strip_suffix('%')
        .ok_or_else(|| ValueError::malformed(text, "a percentage such as 30%"))?;
    let change = quantity::decimal(digits.trim_start_matches('-'))?.0 / 100;
    let factor = if digits.starts_with('-') {
        Decimal::SCALE.checked_sub(change)
    } else {
        Some(Decimal::SCALE + change)
    };
    factor.map(Decimal).ok_or(ValueError::ShrinksBelowZero)
}

pub fn resize(args: &Args) -> Result<Command, ParseError> {
    let by = args.all("by").last().map(factor).transpose().map_err(|error| error.at("--by"))?;
    let times = args.value::<Positive<Count<{ limits::RESIZES }>>>("times")?;
    if times.is_some() && by.is_none() {
        return Err(ParseError::TimesWithoutBy);
    }
    let scale = by.map(|by| Scale { by, times: times.unwrap_or(1) });
    if scale.is_some() == all_keys().iter().any(|key| args.has(key.name)) {
        return Err(ParseError::ResizeNeedsOneMethod);
    }
    either(
        args,
        || Ok(JobEdit::Resize { options: args.options(JOB)?, scale }),
        || Ok(Command::Resize { name: args.name(0)?, options: args.options(DOMAIN)?, scale }),
    )
}

pub fn configure(args: &Args) -> Result<Command, ParseError> {
    either(
        args,
        || args.some_options(JOB).map(JobEdit::Configure),
        || Ok(Command::Configure { name: args.name(0)?, options: args.some_options(DOMAIN)? }),
    )
}

pub fn move_one(args: &Args) -> Result<Command, ParseError> {
    let (name, from, to) = (args.name(0)?, args.name(1)?, args.name(2)?);
    let edit = JobEdit::Move { from: from.clone(), to: to.clone() };
    either(args, || Ok(edit), || Ok(Command::Move { name, from, to }))
}

pub fn delete(args: &Args) -> Result<Command, ParseError> {
    either(args, || Ok(JobEdit::Delete), || Ok(Command::domain(DomainVerb::Delete, &args.name(0)?)))
}

pub fn fit(args: &Args) -> Result<Question, ParseError> {
    // Scripts rely on these three to mean tasks, as they did before a domain could have them.
    let hints_at_tasks = ["gpus", "storage", "priority"].iter().any(|key| args.has(key));
    let (is_job, is_domain) = kinds(args)?;
    let unit = if let Some(file) = args.all("file").last() {
        if let Some(key) = all_keys().into_iter().find(|key| args.has(key.name)) {
            return Err(ParseError::SizeWithManifest { key: key.name });
        }
        Unit::Manifest(super::manifest::read(file, args)?)
    } else if is_job || (hints_at_tasks && !is_domain) {
        Unit::Job(args.options(JOB)?)
    } else {
        Unit::Domain(args.options(DOMAIN)?)
    };
    let at_least = args.value::<Count>("at_least")?;
    Ok(Question::Fit(Box::new(FitQuery { unit, survive: args.flag("survive")?, at_least })))
}
