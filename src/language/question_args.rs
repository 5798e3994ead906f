//! Reads the arguments of questions. Those of the planners are read in [`super::planning`].

use crate::engine::Name;
use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Seconds;
use crate::language::args::Args;
use crate::language::codec::{Count, GroupName, Word};
use crate::language::keys::{DOMAIN, JOB};
use crate::language::work_args::{means_job, stated_keys};
use crate::language::{ParseError, Question, Request, ValueError, manifest, text};
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::survive::Drill;

/// Reads `why [KIND] [NAME]`.
pub fn why(args: &Args) -> Result<Question, ParseError> {
    let mut kind = None;
    if let [word, _] = &args.words[..] {
        kind = args.read::<Word<Kind>>(0, "why").ok();
        if !matches!(kind, Some(Kind::Domain | Kind::Job | Kind::Node | Kind::Consumer)) {
            return Err(ValueError::malformed(word, "one of domain, job, node, consumer").into());
        }
    }
    let name = args.words.last().map(|name| text::name(name)).transpose()?;
    Ok(Question::Why { kind, name, group: args.value::<GroupName>("group")? })
}

/// Reads `when [job|node] NAME`.
pub fn when(args: &Args) -> Result<Question, ParseError> {
    let [word, _] = &args.words[..] else {
        return Ok(Question::When { kind: None, name: args.name(0)? });
    };
    let kind = match &*word.to_lowercase() {
        "job" => Kind::Job,
        "node" => Kind::Node,
        other => return Err(ParseError::NeitherJobNorNode(other.to_owned())),
    };
    Ok(Question::When { kind: Some(kind), name: args.name(1)? })
}

/// Reads `fit`. It counts domains, unless an option is only for jobs or names a manifest.
pub fn fit(args: &Args) -> Result<Question, ParseError> {
    let is_job = means_job(args)?;
    let unit = if let Some(file) = args.all("file").last() {
        if let Some(key) = stated_keys(args).next() {
            return Err(ParseError::SizeWithManifest { key });
        }
        Unit::Manifest(manifest::read(file, args)?)
    } else if is_job {
        Unit::Job(args.options(JOB)?)
    } else {
        Unit::Domain(args.options(DOMAIN)?)
    };
    let at_least = args.value::<Count>("at_least")?;
    Ok(Question::Fit(Box::new(FitQuery { unit, survive: args.flag("survive")?, at_least })))
}

pub fn survive(args: &Args) -> Result<Question, ParseError> {
    let ignore = args.all("ignore").map(text::name).collect::<Result<_, _>>()?;
    Ok(Question::Survive(Drill {
        zones: args.flag("zones")?,
        allow_degraded: args.flag("allow_degraded")?,
        ignore,
    }))
}

pub fn replay(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Replay { log: args.path(0), group: args.value::<GroupName>("group")? })
}

/// Reads the rest of `grow --wait`, which takes a log of jobs in place of a script.
pub fn grow_for_log(args: &Args, like: Vec<Name>, wait: Seconds) -> Result<Question, ParseError> {
    for option in ["for", "mix", "survive", "zones"] {
        if args.has(option) {
            return Err(ParseError::ConflictsWithWait { option });
        }
    }
    Ok(Question::GrowForLog { log: args.optional_path(), like, wait })
}

/// Reads `report FILE`. The file's extension chooses between Markdown and HTML.
pub fn report(args: &Args) -> Result<Request, ParseError> {
    let path = args.path(0);
    let extension = path.extension().unwrap_or_default();
    if !["md", "html", "htm"].iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Err(ParseError::UnknownReportFormat(args.word(0).to_owned()));
    }
    Ok(Request::Report { path, force: args.flag("force")? })
}
