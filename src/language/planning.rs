//! Reads the options of the commands that run a planner, and of `scenario`.

use crate::engine::Command;
use crate::engine::model::units::Decimal;
use crate::language::args::Args;
use crate::language::codec::{Count, Flag, GroupName, Label, Positive, Span};
use crate::language::edit_args::hosts;
use crate::language::request::{Change, Request, Switch};
use crate::language::script::parse_line;
use crate::language::{ParseError, Question, ValueError, quantity, question_args, text};
use crate::plan::advice::Planner;
use crate::plan::compare::Compare;
use crate::plan::consolidate::Consolidate;
use crate::plan::forecast::Forecast;
use crate::plan::rebalance::Rebalance;
use crate::plan::rightsize::Rightsize;
use crate::plan::roll::Roll;
use crate::plan::safety::Margin;

/// The safety options. An option that is not given is left to the cluster's setting.
fn margin(args: &Args) -> Result<Margin, ParseError> {
    Ok(Margin { survive: args.value::<Flag>("survive")?, zones: args.value::<Flag>("zones")? })
}

pub fn rebalance(args: &Args) -> Result<Change, ParseError> {
    Ok(Change::Plan(Planner::Rebalance(Rebalance {
        leaders_only: args.flag("leaders")?,
        max_moves: args.value::<Count>("max_moves")?,
        margin: margin(args)?,
    })))
}

pub fn consolidate(args: &Args) -> Result<Change, ParseError> {
    Ok(Change::Plan(Planner::Consolidate(Consolidate {
        margin: margin(args)?,
        max_moves: args.value::<Count>("max_moves")?,
    })))
}

pub fn rightsize(args: &Args) -> Result<Change, ParseError> {
    let work = if args.words.is_empty() { None } else { Some(args.name(0)?) };
    Ok(Change::Plan(Planner::Rightsize(Rightsize { work, margin: margin(args)? })))
}

pub fn roll(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Plan(Planner::Roll(Roll {
        nodes: if args.words.is_empty() { None } else { Some(hosts(args)?) },
        takes: args.value::<Positive<Span>>("takes")?.unwrap_or(Roll::default().takes),
        at_once: args.value::<Positive<Count>>("at_once")?,
        margin: margin(args)?,
    })))
}

/// Reads a percentage above 0 as a factor, so that `5%` is 1.05.
fn growth_factor(text: &str) -> Result<Decimal, ValueError> {
    let factor = quantity::percent_change(text)?;
    if factor > Decimal::ONE { Ok(factor) } else { Err(ValueError::NoGrowth(text.to_owned())) }
}

/// The options about growth, which `forecast` and `compare` share.
fn growth(args: &Args) -> Result<Forecast, ParseError> {
    let usual = Forecast::default();
    Ok(Forecast {
        growth: match args.all("growth").last() {
            Some(text) => Some(growth_factor(text).map_err(|error| error.at("--growth"))?),
            None => None,
        },
        every: args.value::<Positive<Span>>("every")?.unwrap_or(usual.every),
        of: args.value::<Label>("of")?,
        group: args.value::<GroupName>("group")?,
        margin: margin(args)?,
        lasts: args.value::<Positive<Span>>("lasts")?,
    })
}

pub fn forecast(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Plan(Planner::Forecast(growth(args)?)))
}

pub fn compare(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Compare(Compare { forecast: growth(args)? }))
}

pub fn grow(args: &Args) -> Result<Question, ParseError> {
    if !args.has("like") {
        return Err(ParseError::GrowWithoutKind);
    }
    // Any words after the script are further kinds, as in `grow plan.allot --like n1 n2`.
    let further_kinds = args.words.iter().skip(1).map(String::as_str);
    let like = args.all("like").chain(further_kinds).map(text::name).collect::<Result<_, _>>()?;
    if let Some(wait) = args.value::<Span>("wait")? {
        return question_args::grow_for_log(args, like, wait);
    }
    let script = args.optional_path();
    let mut work = Vec::new();
    for line in args.all("for") {
        work.extend(plain_change(line).map_err(|error| ParseError::InComingWork(error.into()))?);
    }
    if script.is_none() && work.is_empty() {
        return Err(ParseError::GrowWithoutWork);
    }
    Ok(Question::Grow { script, work, like, margin: margin(args)?, mix: args.flag("mix")? })
}

/// The commands of a line that is a change, and neither a plan nor an undo.
fn plain_change(line: &str) -> Result<Vec<Command>, ParseError> {
    match parse_line(line)? {
        Some(Request::Change { change: Change::Commands(commands), .. }) => Ok(commands),
        _ => Err(ParseError::NotAChange(line.to_owned())),
    }
}

pub fn scenario(args: &Args) -> Result<Request, ParseError> {
    let switch = match (args.value::<Label>("from")?, args.flag("drop")?) {
        (Some(_), true) => return Err(ParseError::ExclusiveOptions("from", "drop")),
        (Some(other), false) => Switch::From(other),
        (None, true) => Switch::Drop,
        (None, false) => Switch::To,
    };
    Ok(Request::Scenario(args.name(0)?, switch))
}
