//! Reading the commands that plan.

use crate::engine::units::Decimal;
use crate::language::args::Args;
use crate::language::codec::{Count, Flag, Label, Positive, Span};
use crate::language::request::{Change, Question, Request, Switch};
use crate::language::script::parse_line;
use crate::language::special::hosts;
use crate::language::work::factor;
use crate::language::{ParseError, ValueError, queues, text};
use crate::plan::advice::Planner;
use crate::plan::compare::Compare;
use crate::plan::consolidate::Consolidate;
use crate::plan::forecast::Forecast;
use crate::plan::rebalance::Rebalance;
use crate::plan::roll::Roll;
use crate::plan::safety::Margin;

fn margin(args: &Args) -> Result<Margin, ParseError> {
    Ok(Margin { survive: args.value::<Flag>("survive")?, zones: args.value::<Flag>("zones")? })
}

pub fn rebalance(args: &Args) -> Result<Change, ParseError> {
    let (leaders_only, max_moves) = (args.flag("leaders")?, args.value::<Count>("max_moves")?);
    Ok(Change::Plan(Planner::Rebalance(Rebalance {
        leaders_only,
        max_moves,
        margin: margin(args)?,
    })))
}

pub fn consolidate(args: &Args) -> Result<Change, ParseError> {
    let (margin, max_moves) = (margin(args)?, args.value::<Count>("max_moves")?);
    Ok(Change::Plan(Planner::Consolidate(Consolidate { margin, max_moves })))
}

pub fn roll(args: &Args) -> Result<Question, ParseError> {
    let nodes = args.words.first().map(|_| hosts(args)).transpose()?;
    let takes = args.value::<Positive<Span>>("takes")?.unwrap_or(Roll::default().takes);
    let (at_once, margin) = (args.value::<Positive<Count>>("at_once")?, margin(args)?);
    Ok(Question::Plan(Planner::Roll(Roll { nodes, takes, at_once, margin })))
}

fn growth(args: &Args) -> Result<Forecast, ParseError> {
    let usual = Forecast::default();
    let read = |text: &str| match factor(text).map_err(|error| error.at("--growth"))? {
        factor if factor > Decimal::ONE => Ok(factor),
        _ => Err(ValueError::NoGrowth(text.to_owned()).at("--growth")),
    };
    Ok(Forecast {
        growth: args.all("growth").last().map_or(Ok(usual.growth), read)?,
        every: args.value::<Positive<Span>>("every")?.unwrap_or(usual.every),
        of: args.value::<Label>("of")?,
        margin: margin(args)?,
        lasts: args.value::<Positive<Span>>("lasts")?,
    })
}

pub fn forecast(args: &Args) -> Result<Question, ParseError> {
    growth(args).map(Planner::Forecast).map(Question::Plan)
}

pub fn compare(args: &Args) -> Result<Question, ParseError> {
    Ok(Question::Compare(Compare { forecast: growth(args)? }))
}

pub fn grow(args: &Args) -> Result<Question, ParseError> {
    if !args.has("like") {
        return Err(ParseError::GrowWithoutKind);
    }
    let more = args.words.iter().skip(1).map(String::as_str);
    let like = args.all("like").chain(more).map(text::name).collect::<Result<_, _>>()?;
    if let Some(wait) = args.value::<Span>("wait")? {
        return queues::grow(args, like, wait);
    }
    let (script, mut work) = (args.optional_path(), Vec::new());
    for line in args.all("for") {
        match parse_line(line).map_err(|error| ParseError::InComingWork(error.into()))? {
            Some(Request::Change { change: Change::Commands(commands), .. }) => {
                work.extend(commands)
            }
            _ => {
                return Err(ParseError::InComingWork(
                    ParseError::NotAChange(line.to_owned()).into(),
                ));
            }
        }
    }
    if script.is_none() && work.is_empty() {
        return Err(ParseError::GrowWithoutWork);
    }
    Ok(Question::Grow { script, work, like, margin: margin(args)?, mix: args.flag("mix")? })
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
