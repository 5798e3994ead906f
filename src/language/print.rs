//! Writes a command as text that parses back to the same command.

use std::fmt;

use crate::engine::model::command::{AllowedHarm, EditVerb, JobEdit};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{Decimal, Scale};
use crate::engine::{Command, Name};
use crate::language::args::{as_option, option_name};
use crate::language::catalog::{BUDGET, RESERVATION};
use crate::language::codec::{Codec, Flag, Raw, Tags};
use crate::language::keys::{CONSUMER, DOMAIN, GROUP, JOB, NODE, PROFILE, QUOTA, SHAPE, stated};
use crate::language::number::write_scaled;
use crate::language::quantity::write_duration;
use crate::language::slurm::PARTITION;
use crate::language::{containers, keys, manifest};

/// Quotes a word if allot or a shell would otherwise read it as more than plain text.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:,@%+=[]".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Writes a factor as the change that it makes, so 1.3 is `30%`.
pub fn write_percent(factor: Decimal) -> String {
    let sign = if factor < Decimal::ONE { "-" } else { "" };
    format!("{sign}{}%", write_scaled(factor.0.abs_diff(Decimal::SCALE), Decimal::SCALE / 100))
}

/// Writes the option that gives a key this value.
pub(super) fn write_option(key: &str, value: &Raw) -> String {
    let name = option_name(key);
    let text = value.typed();
    let is_bare = matches!(value, Raw::Bare(_));
    if is_bare && text == "true" {
        name
    } else if is_bare && text == "false" {
        format!("{name}=false")
    } else if key == "entry" && !text.contains(['"', '\\', '$', '`', '!']) {
        // A manifest's entry holds single quotes of its own, which double quotes keep readable.
        format!("{name} \"{text}\"")
    } else if as_option(&text).is_some() {
        format!("{name}={}", quote(&text))
    } else {
        format!("{name} {}", quote(&text))
    }
}

/// The parts of a command's text, before they are quoted.
struct Line {
    verb: String,
    arguments: Vec<String>,
    options: Vec<(&'static str, Raw)>,
}

impl Line {
    fn new(verb: &str, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { verb: verb.to_owned(), arguments, options: Vec::new() }
    }

    /// A line of the form `KIND add|set|remove NAME`.
    fn edit(kind: &str, verb: EditVerb, name: &str) -> Self {
        Self::new(&format!("{kind} {}", verb.word()), &[name])
    }

    fn options(mut self, options: Vec<(&'static str, Raw)>) -> Self {
        self.options.extend(options);
        self
    }

    fn optional(mut self, key: &'static str, value: Option<Raw>) -> Self {
        self.options.extend(value.map(|value| (key, value)));
        self
    }

    fn flag(self, key: &'static str, is_set: bool) -> Self {
        if is_set { self.optional(key, Some(Flag::write(&true))) } else { self }
    }

    fn scale(mut self, scale: Option<Scale>) -> Self {
        if let Some(Scale { by, times, only }) = scale {
            self.options.push(("by", Raw::Text(write_percent(by))));
            if times > 1 {
                self.options.push(("times", Raw::Bare(times.to_string())));
            }
            if let Some(only) = only {
                self.options.push(("only", Raw::text(only.word())));
            }
        }
        self
    }

    fn of(command: &Command, with_manifest_objects: bool) -> Self {
        match command {
            Command::Create { name, count, options } => Self::new("create", &[name])
                .optional("count", (*count > 1).then(|| Raw::Bare(count.to_string())))
                .options(stated(DOMAIN, options)),
            Command::Clone { name, new } => Self::new("clone", &[name, new]),
            Command::Rescale { name, replicas } => {
                Self::new("rescale", &[name, &replicas.to_string()])
            }
            Command::Resize { name, options, scale } => {
                Self::new("resize", &[name]).options(stated(DOMAIN, options)).scale(*scale)
            }
            Command::Configure { name, options } => {
                Self::new("configure", &[name]).options(stated(DOMAIN, options))
            }
            Command::Domain { verb, name } => Self::new(verb.word(), &[name]),
            Command::Move { name, from, to } => Self::new("move", &[name, from, to]),
            Command::Evict { name, node, is_job } => {
                Self::new("evict", &[name, node]).flag("job", *is_job)
            }
            Command::Promote { name, node } => Self::new("promote", &[name, node]),
            Command::AddNode { name, like, options, zones } => Self::new("node add", &[name])
                .optional("like", like.as_deref().map(Raw::text))
                .options(stated(NODE, options))
                .optional("zones", if zones.is_empty() { None } else { Some(Tags::write(zones)) }),
            Command::SetNode { name, options } => {
                Self::new("node set", &[name]).options(stated(NODE, options))
            }
            Command::Node { verb, name, allows } => {
                Self::new(&format!("node {}", verb.word()), &[name])
                    .flag("force", *allows == AllowedHarm::Any)
                    .flag("allow_degraded", *allows == AllowedHarm::Degraded)
            }
            Command::Submit { name, options, queue } => Self::new("submit", &[name])
                .options(stated(JOB, options))
                .optional("queue", queue.as_ref().map(Flag::write)),
            Command::Finish { name, count } => Self::new("finish", &[name])
                .optional("count", count.map(|count| Raw::Bare(count.to_string()))),
            Command::Release { name } => Self::new("release", &[name]),
            Command::Job { name, edit, queue } => Self::of_job_edit(name, edit, *queue),
            Command::Apply(manifest) => Self::new("apply", &[&manifest.file])
                .options(manifest::stated(manifest, with_manifest_objects)),
            Command::Demand { name, slots, group } => {
                Self::new("demand", &[name, &slots.to_string()])
                    .optional("group", group.as_deref().map(Raw::text))
            }
            Command::Quota { verb, name, options } => {
                Self::edit("quota", *verb, name).options(stated(QUOTA, options))
            }
            Command::Budget { verb, name, options } => {
                Self::edit("budget", *verb, name).options(stated(BUDGET, options))
            }
            Command::Consumer { verb, name, options } => {
                Self::edit("consumer", *verb, name).options(stated(CONSUMER, options))
            }
            Command::Profile { verb, name, options } => {
                Self::edit("profile", *verb, name).options(stated(PROFILE, options))
            }
            Command::Shape { verb, name, options } => {
                Self::edit("shape", *verb, name).options(stated(SHAPE, options))
            }
            Command::Machine { verb, name, options } => {
                Self::edit("machine", *verb, name).options(stated(NODE, options))
            }
            Command::Reservation { verb, name, options } => {
                Self::edit("reservation", *verb, name).options(stated(RESERVATION, options))
            }
            Command::SetPartition { name, options } => {
                Self::new("partition set", &[name]).options(stated(PARTITION, options))
            }
            Command::SetGroup { name, options } => {
                Self::new("group set", &[name]).options(stated(GROUP, options))
            }
            Command::Set(options) => {
                let mut line = Self::new("set", &[]);
                for (prefix, keys) in [("", keys::CLUSTER), ("limits.", keys::LIMITS)] {
                    for (key, value) in stated(keys, options) {
                        line.arguments.extend([format!("{prefix}{key}"), value.typed()]);
                    }
                }
                line
            }
            Command::Advance(seconds) => Self::new("advance", &[&write_duration(*seconds)]),
        }
    }

    fn of_job_edit(name: &Name, edit: &JobEdit, queue: Option<bool>) -> Self {
        let line = match edit {
            JobEdit::Clone { new } => Self::new("clone", &[name, new]),
            JobEdit::Rescale(count) => Self::new("rescale", &[name, &count.to_string()]),
            JobEdit::Resize { options, scale } => {
                Self::new("resize", &[name]).options(stated(JOB, options)).scale(*scale)
            }
            JobEdit::ResizeContainers(resizes) => {
                Self::new("resize", &[name]).options(containers::stated(resizes))
            }
            JobEdit::Configure(options) => {
                Self::new("configure", &[name]).options(stated(JOB, options))
            }
            JobEdit::Move { from, to } => Self::new("move", &[name, from, to]),
            JobEdit::Delete => Self::new("delete", &[name]),
        };
        let line = line.optional("queue", queue.as_ref().map(Flag::write));
        // These verbs also take domains, so `--job` is needed unless another option shows the kind.
        let is_only_for_jobs = |key: &str| {
            !["by", "times", "only"].contains(&key) && keys::find(DOMAIN, key).is_none()
        };
        let shows_kind = line.options.iter().any(|(key, _)| is_only_for_jobs(key));
        line.flag("job", !shows_kind)
    }
}

/// The alternate form, `{:#}`, includes the objects of a manifest. That text does the same again
/// even if the manifest's file has changed.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = Line::of(self, f.alternate());
        let arguments: Vec<_> = line.arguments.iter().map(|word| quote(word)).collect();
        let options: Vec<_> =
            line.options.iter().map(|(key, value)| write_option(key, value)).collect();
        // An argument that looks like an option must come after `--`.
        let words = if line.arguments.iter().any(|word| as_option(word).is_some()) {
            [options, vec!["--".into()], arguments].concat()
        } else {
            [arguments, options].concat()
        };
        write!(f, "{} {}", line.verb, words.join(" "))
    }
}
