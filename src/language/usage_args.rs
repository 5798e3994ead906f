//! Reads the arguments of `usage`.

use crate::engine::model::units::DAY;
use crate::language::ParseError;
use crate::language::address::Address;
use crate::language::args::Args;
use crate::language::codec::{Form, Instant, Positive, Span};
use crate::language::grammar::option;
use crate::language::keys::KeyInfo;
use crate::language::request::{PrometheusQuery, Request, UsageSource};

pub const OPTIONS: &[KeyInfo] = &[
    option("last", Form::One, "from Prometheus: how much history to read; 28d if not given"),
    option("until", Form::One, "from Prometheus: the end of the history; now if not given"),
    option("step", Form::One, "from Prometheus: the time between samples; 5m, or more if many"),
    option("select", Form::Many, "from Prometheus: only series with these labels, as cluster=eu"),
    option("clear", Form::Flag, "forget the history that was read earlier"),
];

/// Reads `label=value`. The value may be in PromQL's quotes.
fn label_and_value(text: &str) -> Result<(String, String), ParseError> {
    let (label, value) = text.split_once('=').ok_or(ParseError::MalformedSelection)?;
    let label = label.trim();
    let is_label = label.starts_with(|c: char| !c.is_ascii_digit())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_label || value.starts_with('~') {
        return Err(ParseError::MalformedSelection);
    }
    Ok((label.into(), value.trim().trim_matches('"').into()))
}

fn prometheus_query(args: &Args) -> Result<PrometheusQuery, ParseError> {
    let selections = args.all("select").flat_map(|list| list.split(','));
    Ok(PrometheusQuery {
        address: Address::parse(args.word(0))?,
        last: args.value::<Positive<Span>>("last")?.unwrap_or(28 * DAY),
        until: args.value::<Instant>("until")?,
        step: args.value::<Positive<Span>>("step")?,
        labels: selections.map(label_and_value).collect::<Result<_, _>>()?,
        is_typed: false,
    })
}

pub fn usage(args: &Args) -> Result<Request, ParseError> {
    let source = match (args.optional_path(), args.flag("clear")?) {
        (Some(_), false) if Address::is_meant_by(args.word(0)) => {
            return Ok(Request::Usage(UsageSource::Prometheus(prometheus_query(args)?.into())));
        }
        (Some(path), false) => UsageSource::File(path),
        (None, true) => UsageSource::Clear,
        (Some(_), true) | (None, false) => return Err(ParseError::UsageWithoutSource),
    };
    match ["last", "until", "step", "select"].into_iter().find(|name| args.has(name)) {
        Some(option) => Err(ParseError::OnlyForPrometheus { option }),
        None => Ok(Request::Usage(source)),
    }
}
