//! Reading the commands whose words need more than their keys to check.

use crate::engine::command::{EditVerb, Harm};
use crate::engine::hostlist::HostList;
use crate::engine::node::NodeOptions;
use crate::engine::refusal::Kind;
use crate::engine::settings::SettingsOptions;
use crate::engine::shares::GroupOptions;
use crate::engine::{Command, Name};
use crate::language::args::Args;
use crate::language::codec::{GroupName, Label, Raw, Tags, Word};
use crate::language::facts::BUDGET;
use crate::language::keys::{CONSUMER, GROUP, KeyInfo, NODE, PROFILE, QUOTA, SHAPE};
use crate::language::request::{Change, Question, Request};
use crate::language::{ParseError, ValueError, keys, text};
use crate::plan::survive::Drill;

pub fn only(keys: Vec<KeyInfo>, keep: impl Fn(&str) -> bool) -> Vec<KeyInfo> {
    keys.into_iter().filter(|key| keep(key.name)).collect()
}

/// A node's name, a glob or a host list. A list may be longer than any name.
pub fn hosts(args: &Args) -> Result<Name, ValueError> {
    host_list(args.word(0))
}

fn host_list(text: &str) -> Result<Name, ValueError> {
    let list = if text.contains('[') { HostList::of_name(text) } else { HostList::parse(text) };
    list?;
    if text.trim().is_empty() || text.contains(text::is_unprintable) {
        text::name(text)
    } else {
        Ok(text.into())
    }
}

pub fn add_node(args: &Args) -> Result<Command, ParseError> {
    let (like, options) = (args.value::<Label>("like")?, args.options(NODE)?);
    if like.is_none() && (options.cores.is_none() || options.memory.is_none()) {
        return Err(ParseError::NodeWithoutSize);
    }
    let zones = args.value::<Tags>("zones")?.unwrap_or_default();
    if options.zone.is_some() && !zones.is_empty() {
        return Err(ParseError::ExclusiveOptions("zone", "zones"));
    }
    Ok(Command::AddNode { name: hosts(args)?, like, options, zones })
}

pub fn machine(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Set { args.some_options(NODE)? } else { args.options(NODE)? };
    if [options.cores, options.memory]
        .iter()
        .any(|&has| has == Some(0) || (verb == EditVerb::Add && has.is_none()))
    {
        return Err(ParseError::MachineWithoutSize);
    }
    Ok(Command::Machine { verb, name: args.name(0)?, options })
}

pub fn consumer(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Set { args.some_options(CONSUMER)? } else { args.options(CONSUMER)? };
    Ok(Command::Consumer { verb, name: args.name(0)?, options })
}

pub fn profile(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Set { args.some_options(PROFILE)? } else { args.options(PROFILE)? };
    Ok(Command::Profile { verb, name: args.name(0)?, options })
}

pub fn shape(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Set { args.some_options(SHAPE)? } else { args.options(SHAPE)? };
    Ok(Command::Shape { verb, name: args.name(0)?, options })
}

/// A group is its nodes, so making one is moving them there.
pub fn add_group(args: &Args) -> Result<Change, ParseError> {
    let name = args.read::<GroupName>(0, "group")?;
    let nodes = args.all("nodes").last().ok_or(ParseError::GroupWithoutNodes)?;
    let options = NodeOptions { group: Some(name.clone()), ..NodeOptions::default() };
    let (moved, options) =
        (Command::SetNode { name: host_list(nodes)?, options }, args.options(GROUP)?);
    let set = (options != GroupOptions::default()).then_some(Command::SetGroup { name, options });
    Ok(Change::Commands([moved].into_iter().chain(set).collect()))
}

pub fn quota(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Remove { args.options(QUOTA)? } else { args.some_options(QUOTA)? };
    Ok(Command::Quota { verb, name: args.name(0)?, options })
}

pub fn budget(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options =
        if verb == EditVerb::Remove { args.options(BUDGET)? } else { args.some_options(BUDGET)? };
    Ok(Command::Budget { verb, name: args.name(0)?, options })
}

/// What `set` takes.
pub fn setting_names() -> Vec<String> {
    let settings =
        keys::CLUSTER.iter().map(|key| key.info.name.to_owned()).filter(|name| name != "clock");
    settings.chain(keys::LIMITS.iter().map(|key| format!("limits.{}", key.info.name))).collect()
}

pub fn set(args: &Args) -> Result<Command, ParseError> {
    let name = args.word(0).to_lowercase();
    let key = match name.strip_prefix("limits.") {
        Some(limit) => keys::find(keys::LIMITS, limit),
        None if name == "clock" => return Err(ParseError::ClockIsNotASetting),
        None => keys::find(keys::CLUSTER, name.strip_prefix("cluster.").unwrap_or(&name)),
    };
    let key = key.ok_or_else(|| ParseError::UnknownSetting(name.clone()))?;
    let mut options = SettingsOptions::default();
    (key.set)(&mut options, &Raw::text(args.word(1))).map_err(|error| error.at(name))?;
    Ok(Command::Set(options))
}

pub fn why(args: &Args) -> Result<Question, ParseError> {
    let kind = (args.words.len() == 2).then(|| args.read::<Word<Kind>>(0, "why")).transpose();
    let kind = kind.ok().filter(|kind| kind.is_none_or(|kind| kind <= Kind::Consumer));
    let kind = kind
        .ok_or_else(|| ValueError::malformed(args.word(0), "one of domain, job, node, consumer"))?;
    let name = args.words.last().map(|name| text::name(name)).transpose()?;
    Ok(Question::Why { kind, name, group: args.value::<GroupName>("group")? })
}

pub fn survive(args: &Args) -> Result<Question, ParseError> {
    let ignore = args.all("ignore").map(text::name).collect::<Result<_, _>>()?;
    Ok(Question::Survive(Drill {
        zones: args.flag("zones")?,
        allow_degraded: args.flag("allow_degraded")?,
        ignore,
    }))
}

pub fn report(args: &Args) -> Result<Request, ParseError> {
    let path = args.path(0);
    let known = path.extension().is_some_and(|end| {
        ["md", "html", "htm"].iter().any(|known| end.eq_ignore_ascii_case(known))
    });
    if known {
        Ok(Request::Report { path, force: args.flag("force")? })
    } else {
        Err(ParseError::UnknownReportFormat(args.word(0).to_owned()))
    }
}

pub fn harm(args: &Args) -> Result<Harm, ParseError> {
    Ok(match (args.flag("force")?, args.flag("allow_degraded")?) {
        (true, _) => Harm::Any,
        (false, true) => Harm::Degraded,
        (false, false) => Harm::None,
    })
}
