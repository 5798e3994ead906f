//! Reads the arguments of the commands that take either a domain or a job, such as `rescale`.
//!
//! A command becomes a job's if one of its options is only for jobs. Otherwise it becomes a
//! domain's, and the engine still applies it to a job if the name matches no domain.

use crate::engine::Command;
use crate::engine::model::command::{DomainVerb, JobEdit, numbered_names};
use crate::engine::model::limits;
use crate::engine::model::units::{Scale, Scaled};
use crate::language::args::Args;
use crate::language::codec::{Count, Flag, Positive, Word};
use crate::language::keys::{DOMAIN, JOB, KeyInfo, Replicas, Tasks, infos};
use crate::language::{ParseError, containers, keys, quantity, text};

/// The keys of a domain, followed by those that only a job has.
pub fn all_keys() -> Vec<KeyInfo> {
    let mut all = infos(DOMAIN);
    all.extend(infos(JOB).into_iter().filter(|key| keys::find(DOMAIN, key.name).is_none()));
    all
}

/// The keys of a domain or job that the options state.
pub fn stated_keys(args: &Args) -> impl Iterator<Item = &'static str> {
    all_keys().into_iter().map(|key| key.name).filter(|key| args.has(key))
}

/// Whether an option is only for jobs. It is an error if another one is only for domains.
pub fn means_job(args: &Args) -> Result<bool, ParseError> {
    let mut for_job: Vec<_> =
        stated_keys(args).filter(|key| keys::find(DOMAIN, key).is_none()).collect();
    if args.has("queue") {
        for_job.push("queue");
    }
    if args.flag("job")? {
        for_job.push("job");
    }
    let mut for_domain: Vec<_> =
        stated_keys(args).filter(|key| keys::find(JOB, key).is_none()).collect();
    if args.flag("domain")? {
        for_domain.push("domain");
    }
    match (for_job.first(), for_domain.first()) {
        (Some(job_key), Some(domain_key)) => {
            Err(ParseError::JobAndDomainOptions { job_key, domain_key })
        }
        (job_key, _) => Ok(job_key.is_some()),
    }
}

fn job_command(args: &Args, edit: JobEdit) -> Result<Command, ParseError> {
    Ok(Command::Job { name: args.name(0)?, edit, queue: args.value::<Flag>("queue")? })
}

pub fn create(args: &Args) -> Result<Command, ParseError> {
    let name = args.name(0)?;
    let count = args.value::<Positive<Count<{ limits::DOMAINS }>>>("count")?.unwrap_or(1);
    // All the numbered names are equally long, so the first shows whether they are too long.
    if let Some(first) = numbered_names(&name, count).next() {
        text::name(&first)?;
    }
    Ok(Command::Create { name, count, options: args.options(DOMAIN)? })
}

pub fn clone(args: &Args) -> Result<Command, ParseError> {
    let (name, new) = (args.name(0)?, args.name(1)?);
    if means_job(args)? {
        job_command(args, JobEdit::Clone { new })
    } else {
        Ok(Command::Clone { name, new })
    }
}

pub fn rescale(args: &Args) -> Result<Command, ParseError> {
    // Only a Kubernetes workload can be scaled to 0, and its name has a namespace before a slash.
    let may_be_workload = args.word(0).contains('/') || args.flag("job")?;
    if args.word(1) == "0" && may_be_workload {
        job_command(args, JobEdit::Rescale(0))
    } else if means_job(args)? {
        job_command(args, JobEdit::Rescale(args.read::<Tasks>(1, "tasks")?))
    } else {
        Ok(Command::Rescale {
            name: args.name(0)?,
            replicas: args.read::<Replicas>(1, "replicas")?,
        })
    }
}

fn resize_containers(args: &Args) -> Result<Command, ParseError> {
    let scales = ["by", "times"].into_iter().filter(|key| args.has(key));
    let mut others = stated_keys(args).chain(scales);
    if let Some(key) = others.find(|key| !["cores", "memory"].contains(key)) {
        return Err(ParseError::NotForContainer { key });
    }
    job_command(args, JobEdit::ResizeContainers(containers::read_resizes(args)?))
}

pub fn resize(args: &Args) -> Result<Command, ParseError> {
    if containers::OPTIONS.iter().any(|key| args.has(key)) {
        return resize_containers(args);
    }
    let by = args
        .all("by")
        .last()
        .map(quantity::percent_change)
        .transpose()
        .map_err(|error| error.at("--by"))?;
    let times = args.value::<Positive<Count<{ limits::RESIZES }>>>("times")?;
    if times.is_some() && by.is_none() {
        return Err(ParseError::TimesWithoutBy);
    }
    let only = args.value::<Word<Scaled>>("only")?;
    if only.is_some() && by.is_none() {
        return Err(ParseError::OnlyWithoutBy);
    }
    let scale = by.map(|by| Scale { by, times: times.unwrap_or(1), only });
    let states_sizes = stated_keys(args).any(|key| key != "group");
    if scale.is_some() == states_sizes {
        return Err(ParseError::ResizeNeedsOneMethod);
    }
    if means_job(args)? {
        if args.has("group") {
            return Err(ParseError::JobAndDomainOptions { job_key: "job", domain_key: "group" });
        }
        job_command(args, JobEdit::Resize { options: args.options(JOB)?, scale })
    } else {
        Ok(Command::Resize { name: args.name(0)?, options: args.options(DOMAIN)?, scale })
    }
}

pub fn configure(args: &Args) -> Result<Command, ParseError> {
    if means_job(args)? {
        job_command(args, JobEdit::Configure(args.some_options(JOB)?))
    } else {
        Ok(Command::Configure { name: args.name(0)?, options: args.some_options(DOMAIN)? })
    }
}

pub fn move_one(args: &Args) -> Result<Command, ParseError> {
    let (name, from, to) = (args.name(0)?, args.name(1)?, args.name(2)?);
    if means_job(args)? {
        job_command(args, JobEdit::Move { from, to })
    } else {
        Ok(Command::Move { name, from, to })
    }
}

pub fn delete(args: &Args) -> Result<Command, ParseError> {
    if means_job(args)? {
        job_command(args, JobEdit::Delete)
    } else {
        Ok(Command::domain(DomainVerb::Delete, &args.name(0)?))
    }
}
