//! A command as the text that parses back to it.

use std::fmt;

use crate::engine::Command;
use crate::engine::command::{Harm, JobEdit};
use crate::engine::settings::Keyword;
use crate::engine::units::{Decimal, Scale};
use crate::language::args::option_name;
use crate::language::codec::{Codec, Flag, Raw, Tags};
use crate::language::facts::{BUDGET, RESERVATION};
use crate::language::keys;
use crate::language::keys::{CONSUMER, DOMAIN, GROUP, JOB, NODE, PROFILE, QUOTA, SHAPE, stated};
use crate::language::number::write_scaled;
use crate::language::quantity::write_duration;
use crate::language::slurm::PARTITION;

/// One word, quoted if the language or a shell would read it as anything but text.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-./:,@%+=[]".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn looks_like_option(word: &str) -> bool {
    crate::language::args::as_option(word).is_some()
}

pub(super) fn option((key, value): &(&str, Raw)) -> String {
    let (name, text) = (option_name(key), value.typed());
    match value {
        Raw::Bare(truth) if truth == "true" => name,
        Raw::Bare(truth) if truth == "false" => format!("{name}=false"),
        _ if *key == "entry" && !text.contains(['"', '\\', '$', '`', '!']) => {
            format!("{name} \"{text}\"")
        }
        _ if looks_like_option(&text) => format!("{name}={}", quote(&text)),
        _ => format!("{name} {}", quote(&text)),
    }
}

/// 1.3 is `30%`.
pub fn write_percent(factor: Decimal) -> String {
    let sign = if factor < Decimal::ONE { "-" } else { "" };
    format!("{sign}{}%", write_scaled(factor.0.abs_diff(Decimal::SCALE), Decimal::SCALE / 100))
}

fn scaled(scale: Option<Scale>) -> Vec<(&'static str, Raw)> {
    let Some(Scale { by, times }) = scale else { return Vec::new() };
    let times = (times > 1).then(|| ("times", Raw::Bare(times.to_string())));
    [("by", Raw::Text(write_percent(by)))].into_iter().chain(times).collect()
}

/// With `{:#}`, it holds all that it needs to do the same again.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut arguments: Vec<String> =
            self.subject().iter().map(|name| name.to_string()).collect();
        let mut also =
            |more: &[&dyn ToString]| arguments.extend(more.iter().map(|word| word.to_string()));
        let extra = |key: &'static str, value: Option<Raw>| {
            value.map(|value| (key, value)).into_iter().collect::<Vec<_>>()
        };
        let (verb, options): (String, Vec<(&str, Raw)>) = match self {
            Self::Create { options, .. } => ("create".into(), stated(DOMAIN, options)),
            Self::Clone { name, .. } => {
                arguments.insert(0, name.to_string());
                ("clone".into(), Vec::new())
            }
            Self::Rescale { replicas, .. } => {
                also(&[replicas]);
                ("rescale".into(), Vec::new())
            }
            Self::Resize { options, scale, .. } => {
                ("resize".into(), [stated(DOMAIN, options), scaled(*scale)].concat())
            }
            Self::Configure { options, .. } => ("configure".into(), stated(DOMAIN, options)),
            Self::Domain { verb, .. } => (verb.word().into(), Vec::new()),
            Self::Move { from, to, .. } => {
                also(&[from, to]);
                ("move".into(), Vec::new())
            }
            Self::Evict { node, is_job, .. } => {
                also(&[node]);
                ("evict".into(), extra("job", is_job.then(|| Flag::write(&true))))
            }
            Self::Promote { node, .. } => {
                also(&[node]);
                ("promote".into(), Vec::new())
            }
            Self::AddNode { like, options, zones, .. } => {
                let (like, zones) = (
                    like.as_deref().map(Raw::text),
                    (!zones.is_empty()).then(|| Tags::write(zones)),
                );
                (
                    "node add".into(),
                    [extra("like", like), stated(NODE, options), extra("zones", zones)].concat(),
                )
            }
            Self::SetNode { options, .. } => ("node set".into(), stated(NODE, options)),
            Self::Node { verb, allows, .. } => {
                let flag = |name, harm| extra(name, (*allows == harm).then(|| Flag::write(&true)));
                let flags = [flag("force", Harm::Any), flag("allow_degraded", Harm::Degraded)];
                (format!("node {}", verb.word()), flags.concat())
            }
            Self::Submit { options, queue, .. } => (
                "submit".into(),
                [stated(JOB, options), extra("queue", queue.as_ref().map(Flag::write))].concat(),
            ),
            Self::Finish { count, .. } => {
                ("finish".into(), extra("count", count.map(|count| Raw::Bare(count.to_string()))))
            }
            Self::Release { .. } => ("release".into(), Vec::new()),
            Self::Job { name, edit, queue } => {
                let (verb, options) = match edit {
                    JobEdit::Clone { .. } => {
                        arguments.insert(0, name.to_string());
                        ("clone", Vec::new())
                    }
                    JobEdit::Rescale(count) => {
                        also(&[count]);
                        ("rescale", Vec::new())
                    }
                    JobEdit::Resize { options, scale } => {
                        ("resize", [stated(JOB, options), scaled(*scale)].concat())
                    }
                    JobEdit::Configure(options) => ("configure", stated(JOB, options)),
                    JobEdit::Move { from, to } => {
                        also(&[from, to]);
                        ("move", Vec::new())
                    }
                    JobEdit::Delete => ("delete", Vec::new()),
                };
                let options = [options, extra("queue", queue.as_ref().map(Flag::write))].concat();
                let is_plain = options.iter().any(|(key, _)| {
                    !["by", "times"].contains(key) && keys::find(DOMAIN, key).is_none()
                });
                (
                    verb.into(),
                    [options, extra("job", (!is_plain).then(|| Flag::write(&true)))].concat(),
                )
            }
            Self::Quota { verb, options, .. } => {
                (format!("quota {}", verb.word()), stated(QUOTA, options))
            }
            Self::Budget { verb, options, .. } => {
                (format!("budget {}", verb.word()), stated(BUDGET, options))
            }
            Self::Apply(manifest) => {
                ("apply".into(), crate::language::manifest::stated(manifest, f.alternate()))
            }
            Self::Demand { slots, group, .. } => {
                also(&[slots]);
                ("demand".into(), extra("group", group.as_deref().map(Raw::text)))
            }
            Self::Consumer { verb, options, .. } => {
                (format!("consumer {}", verb.word()), stated(CONSUMER, options))
            }
            Self::Profile { verb, options, .. } => {
                (format!("profile {}", verb.word()), stated(PROFILE, options))
            }
            Self::Shape { verb, options, .. } => {
                (format!("shape {}", verb.word()), stated(SHAPE, options))
            }
            Self::Machine { verb, options, .. } => {
                (format!("machine {}", verb.word()), stated(NODE, options))
            }
            Self::Reservation { verb, options, .. } => {
                (format!("reservation {}", verb.word()), stated(RESERVATION, options))
            }
            Self::SetPartition { options, .. } => {
                ("partition set".into(), stated(PARTITION, options))
            }
            Self::SetGroup { options, .. } => ("group set".into(), stated(GROUP, options)),
            Self::Set(options) => {
                for (prefix, keys) in [("", keys::CLUSTER), ("limits.", keys::LIMITS)] {
                    stated(keys, options).iter().for_each(|(key, value)| {
                        also(&[&format!("{prefix}{key}"), &value.typed()])
                    });
                }
                ("set".into(), Vec::new())
            }
            Self::Advance(seconds) => {
                also(&[&write_duration(*seconds)]);
                ("advance".into(), Vec::new())
            }
        };
        let (words, options) =
            (arguments.iter().map(|word| quote(word)), options.iter().map(option));
        let rest: Vec<_> = match arguments.iter().any(|word| looks_like_option(word)) {
            true => options.chain(["--".into()]).chain(words).collect(),
            false => words.chain(options).collect(),
        };
        write!(f, "{verb} {}", rest.join(" "))
    }
}
