//! `sbatch`'s options and a script's `#SBATCH` lines, to a request and back.

mod options;
mod redact;
pub mod values;

use std::path::PathBuf;

use lexopt::Arg;
pub use redact::redact;

use crate::engine::Name;
use crate::engine::hostlist::compress;
use crate::engine::slurm::Request;
use crate::language::codec::{Codec, Raw};
use crate::language::grammar::split_words;
use crate::language::request::{Change, Question};
use crate::language::sbatch::options::{Effect, Takes};
use crate::language::sbatch::redact::HIDDEN;
use crate::language::sbatch::values::{
    write_gpus, write_memory, write_resources, write_size, write_time,
};
use crate::language::text::printable;
use crate::language::{ParseError, ValueError, at_home, quote, text};
use crate::plan::sbatch::Submission;

/// A command line, whose script is yet to be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Sbatch {
    words: Vec<String>,
    pub script: Option<PathBuf>,
}

#[derive(Default)]
struct Reading {
    request: Request,
    gpus_per_node: Option<(Name, u64)>,
    user: Option<Name>,
    applies: bool,
    is_dry_run: bool,
    /// The options so far, without the values of those that are not modelled; and whether that
    /// hides anything.
    redacted: Vec<String>,
    hides_values: bool,
}

impl Reading {
    /// Gives the first word that is no option; what follows that is the script's.
    fn read(&mut self, words: &[String]) -> Result<Option<String>, ValueError> {
        // Word processors turn the two dashes of an option into one long one.
        let mut parser = lexopt::Parser::from_args(words.iter().map(|word| {
            crate::language::args::as_option(word).map_or(word.clone(), |name| format!("--{name}"))
        }));
        parser.set_short_equals(false);
        while let Some(argument) = parser.next().map_err(|error| ValueError::OptionSyntax {
            message: printable(&error.to_string()).into_owned(),
        })? {
            let (typed, known) = match argument {
                Arg::Value(word) => {
                    self.hides_values |=
                        parser.raw_args().is_ok_and(|mut rest| rest.next().is_some());
                    return Ok(Some(word.to_string_lossy().into_owned()));
                }
                Arg::Long(name) => (format!("--{name}"), options::long(name)?),
                Arg::Short(letter) => (format!("-{letter}"), options::short(letter)?),
            };
            let value = match known.map_or(Takes::Perhaps, |known| known.takes) {
                Takes::Nothing => None,
                Takes::Perhaps => parser.optional_value(),
                Takes::Value => Some(
                    parser.value().map_err(|_| ValueError::OptionWithoutValue(typed.clone()))?,
                ),
            };
            let text = value.as_deref().map(|value| value.to_string_lossy()).unwrap_or_default();
            let effect = known.map_or(Effect::Unmodelled, |known| known.effect);
            self.note_option(&typed, value.is_some().then_some(&*text), effect);
            match effect {
                Effect::Sets(set) => {
                    set(&mut self.request, &text).map_err(|error| error.at(&typed))?
                }
                Effect::GpusPerNode => {
                    self.gpus_per_node =
                        Some(values::gpus(&text).map_err(|error| error.at(&typed))?);
                }
                Effect::User if text.chars().all(|c| c.is_ascii_digit()) => {
                    return Err(ValueError::NumericUser);
                }
                Effect::User => self.user = Some(text::name(&text)?),
                Effect::Apply => self.applies = true,
                Effect::DryRun => self.is_dry_run = true,
                Effect::None => {}
                Effect::Unmodelled => {
                    let name = known.map_or(typed, |known| format!("--{}", known.name));
                    self.request.unmodelled.push(
                        printable(&if value.is_some() { format!("{name}={HIDDEN}") } else { name })
                            .as_ref()
                            .into(),
                    );
                }
            }
        }
        Ok(None)
    }

    fn note_option(&mut self, typed: &str, value: Option<&str>, effect: Effect) {
        let is_hidden = value.is_some() && matches!(effect, Effect::None | Effect::Unmodelled);
        self.hides_values |= is_hidden;
        match if is_hidden { Some(HIDDEN) } else { value } {
            Some(value) if typed.starts_with("--") => {
                self.redacted.push(format!("{typed}={value}"))
            }
            Some(value) => self.redacted.push(format!("{typed}{value}")),
            None => self.redacted.push(typed.to_owned()),
        }
    }

    fn into_request(mut self) -> Request {
        self.request.gres.extend(self.gpus_per_node);
        self.request
    }

    /// Slurm reads no further than the first line that is neither blank nor a comment.
    fn read_script(&mut self, text: &str) -> Result<(), ValueError> {
        let head = (1..)
            .zip(text.lines())
            .take_while(|(_, line)| line.trim().is_empty() || line.trim_start().starts_with('#'));
        for (number, options) in
            head.filter_map(|(number, line)| Some((number, line.strip_prefix("#SBATCH")?)))
        {
            match split_words(options)
                .and_then(|words| self.read(&words))
                .map_err(|error| error.at(format!("line {number}")))?
            {
                Some(word) if word == "hetjob" || word == "packjob" => {
                    self.request.unmodelled.push("--hetjob".into())
                }
                Some(word) => {
                    return Err(
                        ValueError::malformed(&word, "an option").at(format!("line {number}"))
                    );
                }
                None => {}
            }
        }
        Ok(())
    }
}

pub(super) fn parse(words: &[String]) -> Result<crate::language::Request, ParseError> {
    let mut reading = Reading::default();
    let script = reading.read(words)?;
    if script.as_deref() == Some("-") {
        return Err(ParseError::LoneDash);
    }
    if script.as_deref() == Some(":") {
        return Err(ParseError::HeterogeneousJob);
    }
    let sbatch = Sbatch { words: words.to_vec(), script: script.map(|path| at_home(path.into())) };
    Ok(if reading.applies {
        crate::language::Request::Change {
            change: Change::Sbatch(sbatch),
            dry_run: reading.is_dry_run,
        }
    } else {
        crate::language::Request::Ask(Question::Sbatch(sbatch))
    })
}

impl Sbatch {
    /// `script` is the text of its script. The command line overrides that.
    pub fn submission(&self, script: &str) -> Result<Submission, ValueError> {
        let mut reading = Reading::default();
        reading.read_script(script)?;
        reading.read(&self.words)?;
        Ok(Submission {
            user: reading.user.clone(),
            request: reading.into_request(),
            unsure: Default::default(),
        })
    }
}

/// Each option with its value, as it would be typed.
pub fn words(request: &Request) -> Vec<String> {
    let (number, name) = (
        |it: Option<u64>| it.map(|it| it.to_string()),
        |it: &Option<Name>| it.as_deref().map(str::to_owned),
    );
    let hosts = |names: &[Name]| compress(names.iter().map(|name| &**name)).join(",");
    let (listed, memory) = (
        |text: String| Some(text).filter(|text| !text.is_empty()),
        request.memory.map(write_memory).unzip(),
    );
    let other_memory = request.other_memory.map(write_memory).unzip();
    let values = [
        ("-p", listed(request.partitions.join(","))),
        ("-A", name(&request.account)),
        ("-q", name(&request.qos)),
        ("--reservation", name(&request.reservation)),
        (
            "-N",
            request.nodes.map(|(least, most)| {
                if least == most { least.to_string() } else { format!("{least}-{most}") }
            }),
        ),
        ("-n", number(request.tasks)),
        ("--ntasks-per-node", number(request.tasks_per_node)),
        ("-c", number(request.cpus_per_task)),
        ("--mincpus", number(request.least_cpus)),
        ("--threads-per-core", number(request.threads_per_core)),
        (other_memory.0.unwrap_or(""), other_memory.1),
        (memory.0.unwrap_or(""), memory.1),
        ("--tmp", request.disk.map(write_size)),
        ("--gres", listed(write_resources(&request.gres))),
        ("--gpus", request.gpus_per_job.as_ref().map(write_gpus)),
        ("--gpus-per-task", request.gpus_per_task.as_ref().map(write_gpus)),
        ("-L", listed(write_resources(&request.licences))),
        ("-C", name(&request.constraint)),
        ("-w", listed(hosts(&request.required))),
        ("-x", listed(hosts(&request.excluded))),
        ("-t", request.time.map(write_time)),
        ("--array", request.array.as_ref().map(|array| array.text.to_string())),
        ("--begin", name(&request.begin)),
        ("--dependency", name(&request.dependency)),
        ("--nice", request.nice.map(|nice| nice.to_string())),
    ];
    let joined = |(option, value): (&str, Option<String>)| {
        Some(format!("{option}{}{}", if option.len() == 2 { " " } else { "=" }, quote(&value?)))
    };
    let flags = [("--exclusive", request.exclusive), ("--hold", request.hold)]
        .into_iter()
        .filter(|flag| flag.1)
        .map(|flag| flag.0.to_owned());
    values
        .into_iter()
        .filter_map(joined)
        .chain(flags)
        .chain(request.unmodelled.iter().map(|option| quote(option)))
        .collect()
}

/// The whole command.
pub fn command(user: Option<&Name>, request: &Request) -> String {
    let user = user.map(|user| format!("--uid {}", quote(user)));
    ["sbatch".to_owned()]
        .into_iter()
        .chain(user)
        .chain(words(request))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A request as the value of a key.
pub struct Options;

impl Codec for Options {
    type Value = Request;

    fn read(raw: &Raw) -> Result<Request, ValueError> {
        let mut reading = Reading::default();
        match reading.read(&split_words(raw.scalar()?)?)? {
            Some(word) => Err(ValueError::malformed(&word, "an option")),
            None => Ok(reading.into_request()),
        }
    }

    /// Never empty, which would mean that there is none.
    fn write(request: &Request) -> Raw {
        Raw::Text(if *request == Request::default() {
            "-c 1".into()
        } else {
            words(request).join(" ")
        })
    }
}
