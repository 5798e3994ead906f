//! Reads the arguments of the commands that edit nodes, settings, and other things that are not
//! work.

use crate::engine::model::command::{AllowedHarm, EditVerb};
use crate::engine::model::hostlist::HostList;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::shares::GroupOptions;
use crate::engine::{Command, Name};
use crate::language::args::Args;
use crate::language::catalog::{BUDGET, RESERVATION};
use crate::language::codec::{GroupName, Label, Raw, Tags};
use crate::language::keys::{CONSUMER, GROUP, Keys, NODE, PROFILE, QUOTA, SHAPE};
use crate::language::request::Change;
use crate::language::{ParseError, ValueError, keys, text};

/// Reads the first argument as a node's name, a glob or a host list.
pub fn hosts(args: &Args) -> Result<Name, ValueError> {
    host_list(args.word(0))
}

fn host_list(text: &str) -> Result<Name, ValueError> {
    if text.contains('[') {
        HostList::of_name(text)?;
    } else {
        HostList::parse(text)?;
    }
    // A list may be longer than a name, but must pass the other checks of a name.
    if text.trim().is_empty() || text.contains(text::is_unprintable) {
        text::name(text)
    } else {
        Ok(text.into())
    }
}

pub fn add_node(args: &Args) -> Result<Command, ParseError> {
    let like = args.value::<Label>("like")?;
    let options = args.options(NODE)?;
    let has_size = options.cores.is_some() && options.memory.is_some();
    if like.is_none() && !has_size {
        return Err(ParseError::NodeWithoutSize);
    }
    let zones = args.value::<Tags>("zones")?.unwrap_or_default();
    if options.zone.is_some() && !zones.is_empty() {
        return Err(ParseError::ExclusiveOptions("zone", "zones"));
    }
    Ok(Command::AddNode { name: hosts(args)?, like, options, zones })
}

/// A group exists as long as it has nodes, so `group add` moves nodes into the group.
pub fn add_group(args: &Args) -> Result<Change, ParseError> {
    let name = args.read::<GroupName>(0, "group")?;
    let nodes = args.all("nodes").last().ok_or(ParseError::GroupWithoutNodes)?;
    let in_group = NodeOptions { group: Some(name.clone()), ..NodeOptions::default() };
    let mut commands = vec![Command::SetNode { name: host_list(nodes)?, options: in_group }];
    let options = args.options(GROUP)?;
    if options != GroupOptions::default() {
        commands.push(Command::SetGroup { name, options });
    }
    Ok(Change::Commands(commands))
}

/// Reads the options of `KIND add|set|remove`, of which at least one may be required.
fn edit_options<O: Default + PartialEq>(
    args: &Args,
    keys: Keys<O>,
    needs_one: bool,
) -> Result<O, ParseError> {
    if needs_one { args.some_options(keys) } else { Ok(args.options(keys)?) }
}

pub fn machine(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, NODE, verb == EditVerb::Set)?;
    let sizes = [options.cores, options.memory];
    let lacks_size = verb == EditVerb::Add && sizes.contains(&None);
    if lacks_size || sizes.contains(&Some(0)) {
        return Err(ParseError::MachineWithoutSize);
    }
    Ok(Command::Machine { verb, name: args.name(0)?, options })
}

pub fn consumer(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, CONSUMER, verb == EditVerb::Set)?;
    Ok(Command::Consumer { verb, name: args.name(0)?, options })
}

pub fn profile(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, PROFILE, verb == EditVerb::Set)?;
    Ok(Command::Profile { verb, name: args.name(0)?, options })
}

pub fn shape(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, SHAPE, verb == EditVerb::Set)?;
    Ok(Command::Shape { verb, name: args.name(0)?, options })
}

pub fn reservation(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, RESERVATION, verb == EditVerb::Set)?;
    Ok(Command::Reservation { verb, name: args.name(0)?, options })
}

pub fn quota(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, QUOTA, verb != EditVerb::Remove)?;
    Ok(Command::Quota { verb, name: args.name(0)?, options })
}

pub fn budget(args: &Args, verb: EditVerb) -> Result<Command, ParseError> {
    let options = edit_options(args, BUDGET, verb != EditVerb::Remove)?;
    Ok(Command::Budget { verb, name: args.name(0)?, options })
}

/// The names of the settings that `set` can change.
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

/// Reads how much harm a drain may do to the work on its nodes.
pub fn harm(args: &Args) -> Result<AllowedHarm, ParseError> {
    Ok(match (args.flag("force")?, args.flag("allow_degraded")?) {
        (true, _) => AllowedHarm::Any,
        (false, true) => AllowedHarm::Degraded,
        (false, false) => AllowedHarm::None,
    })
}
