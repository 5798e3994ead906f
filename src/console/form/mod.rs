//! A form is a command laid out as fields. Its fields come from the grammar, so it takes whatever
//! the command takes.

mod defaults;
mod questions;

use tui_input::Input;

use crate::engine::domains::DomainOptions;
use crate::engine::settings::{DEFAULT, Spec};
use crate::engine::{Cluster, Name};
use crate::language::codec::Raw;
use crate::language::grammar::{find_verb, option_name};
use crate::language::keys::stated;
use crate::language::{codec, keys, quote};
use crate::plan::fit::Unit;

/// Judged in place of a name that is not typed yet, so that there is a verdict from the start.
const NO_NAME: &str = "(new)";
const MOST_CHOICES: usize = 500;

pub struct Field {
    pub key: &'static str,
    pub help: &'static str,
    pub input: Input,
    choices: Vec<String>,
    /// Its value was put there for the user, so typing replaces it.
    pub is_preset: bool,
}

impl Field {
    fn new(key: &'static str, help: &'static str, choices: Vec<String>) -> Self {
        Self { key, help, input: Input::default(), choices, is_preset: false }
    }

    fn preset(&mut self, value: &str) {
        (self.input, self.is_preset) = (Input::new(value.to_owned()), !value.is_empty());
    }

    pub fn label(&self) -> String {
        self.key.replace('_', " ")
    }
}

pub struct Form {
    pub title: String,
    verb: &'static str,
    /// What it changes; `None` if it makes something new, whose name is the first field.
    subject: Option<Name>,
    /// What gets the same changes in the same step.
    others: Vec<Name>,
    pub fields: Vec<Field>,
    pub focus: usize,
    /// For a command whose one field is an argument, not an option: its present value.
    argument: Option<String>,
    /// Its subject is a job, which a command must say in case a domain has the same name.
    is_of_job: bool,
}

/// The values that an option of the command line may take, where they can be listed.
pub fn option_choices(cluster: &Cluster, key: keys::KeyInfo) -> Vec<String> {
    let names: Box<dyn Iterator<Item = &str>> = match (key.name, key.form) {
        (_, codec::Form::Flag) => Box::new(["true", "false"].into_iter()),
        (_, codec::Form::Choice(words)) => Box::new(words().into_iter()),
        ("profile", _) => Box::new(cluster.profiles.values().map(|profile| &*profile.name)),
        ("shape", _) => Box::new(cluster.shapes.values().map(|shape| &*shape.name)),
        ("reservation", _) => Box::new(cluster.catalog.reservations.keys().map(|name| &**name)),
        ("group", _) => Box::new(cluster.groups.keys().map(|group| &**group)),
        ("like", _) => {
            let kinds = cluster
                .catalog
                .machines
                .keys()
                .chain(cluster.nodes.values().map(|node| &node.name));
            Box::new(kinds.map(|name| &**name).take(MOST_CHOICES - 1).chain(["host"]))
        }
        ("consumer", _) => Box::new(
            cluster.shares().filter(|row| row.is_leaf).map(|row| &*cluster.consumers[row.id].name),
        ),
        _ => return Vec::new(),
    };
    names.take(MOST_CHOICES).map(str::to_owned).collect()
}

impl Form {
    /// `first` are the keys that most people want; the others follow.
    pub fn new(
        cluster: &Cluster,
        title: String,
        verb: &'static str,
        subject: Option<Name>,
        first: &[&str],
    ) -> Self {
        let mut options = find_verb(&verb.split(' ').map(str::to_owned).collect::<Vec<_>>())
            .map(|verb| verb.options())
            .unwrap_or_default();
        options.retain(|key| key.name != "dry_run");
        options.sort_by_key(|key| {
            first.iter().position(|name| *name == key.name).unwrap_or(usize::MAX)
        });
        let help =
            if verb == "node add" { "a name, or many at once, as in n[01-04]" } else { "any text" };
        let name = subject.is_none().then(|| Field::new("name", help, Vec::new()));
        let fields = options
            .into_iter()
            .map(|key| Field::new(key.name, key.help, option_choices(cluster, key)));
        Self {
            title,
            verb,
            subject,
            others: Vec::new(),
            fields: name.into_iter().chain(fields).collect(),
            focus: 0,
            argument: None,
            is_of_job: false,
        }
    }

    pub fn edit_domain(cluster: &Cluster, name: &Name) -> Self {
        let first = ["replicas", "index", "cache", "threads", "memory"];
        let mut form =
            Self::new(cluster, format!("Edit {name}"), "configure", Some(name.clone()), &first);
        form.fields.retain(|field| keys::find(keys::DOMAIN, field.key).is_some());
        form
    }

    pub fn edit_job(cluster: &Cluster, name: &Name) -> Self {
        let first = ["count", "cores", "memory", "gpus", "service", "priority"];
        let mut form =
            Self::new(cluster, format!("Edit {name}"), "configure", Some(name.clone()), &first);
        form.fields
            .retain(|field| field.key == "queue" || keys::find(keys::JOB, field.key).is_some());
        for field in &mut form.fields {
            field.help = keys::find(keys::JOB, field.key).map_or(field.help, |key| key.info.help);
        }
        form.of_job()
    }

    /// `like` fills it in.
    pub fn fit(cluster: &Cluster, like: Option<&Unit>) -> Self {
        let first = [
            "profile", "replicas", "index", "memory", "threads", "shape", "cores", "count", "gpus",
            "survive",
        ];
        let mut form = Self::new(cluster, "How many fit?".into(), "fit", None, &first);
        form.fields.retain(|field| !["name", "at_least"].contains(&field.key));
        let (values, bare) = match like {
            Some(Unit::Domain(options)) => {
                let of_profile =
                    DomainOptions { profile: options.profile.clone(), ..DomainOptions::default() };
                let bare = cluster
                    .domain_spec(&of_profile)
                    .map(|spec| stated(keys::DOMAIN, &spec.options()));
                (stated(keys::DOMAIN, options), bare.unwrap_or_default())
            }
            Some(Unit::Job(options)) => {
                (stated(keys::JOB, options), vec![("group", Raw::text(DEFAULT))])
            }
            Some(Unit::Manifest(_)) | None => Default::default(),
        };
        let differs = |pair: &&(&str, Raw)| pair.0 == "profile" || !bare.contains(pair);
        values
            .iter()
            .filter(differs)
            .fold(form, |form, (key, value)| form.with(key, Some(&value.typed())))
    }

    pub fn of_job(mut self) -> Self {
        if self.argument.is_some() {
            (self.fields[0].key, self.fields[0].help) = ("count", "how many tasks it has");
        }
        Self { is_of_job: true, ..self }
    }

    pub fn rescale(name: &Name, replicas: u64) -> Self {
        let field = Field::new("replicas", keys::PROFILE[0].info.help, Vec::new());
        Self::of_argument(format!("Rescale {name}"), "rescale", name, field, replicas.to_string())
    }

    pub fn setting(cluster: &Cluster, name: &Name, key: keys::KeyInfo, now: String) -> Self {
        let field = Field::new("value", key.help, option_choices(cluster, key));
        Self::of_argument(format!("Set {name}"), "set", name, field, now)
    }

    fn of_argument(
        title: String,
        verb: &'static str,
        subject: &Name,
        field: Field,
        now: String,
    ) -> Self {
        let (subject, argument) = (Some(subject.clone()), Some(now));
        Self {
            title,
            verb,
            subject,
            others: Vec::new(),
            fields: vec![field],
            focus: 0,
            argument,
            is_of_job: false,
        }
    }

    pub fn with(mut self, key: &str, value: Option<&str>) -> Self {
        if let (Some(field), Some(value)) =
            (self.fields.iter_mut().find(|field| field.key == key), value)
        {
            field.preset(value);
        }
        self
    }

    pub fn also_of(mut self, others: impl Iterator<Item = Name>) -> Self {
        self.others.extend(others);
        self
    }

    /// One form for the subjects of both; `None` if they are not filled in alike.
    pub fn joined(mut self, other: Self) -> Option<Self> {
        let values = |form: &Self| {
            form.fields.iter().map(|field| field.input.value().to_owned()).collect::<Vec<_>>()
        };
        if self.verb != other.verb || values(&self) != values(&other) {
            return None;
        }
        self.others.push(other.subject?);
        let verb = self.title.split(' ').next().unwrap_or_default();
        self.title = format!("{verb} the {} marked", self.others.len() + 1);
        Some(self)
    }

    /// The default group goes without saying.
    pub fn in_group(self, group: Option<&Name>) -> Self {
        self.with("group", group.map(|group| &**group).filter(|&group| group != DEFAULT))
    }

    fn value(&self, key: &str) -> Option<Name> {
        self.fields
            .iter()
            .find(|field| field.key == key)
            .map(|field| field.input.value().trim())
            .filter(|value| !value.is_empty())
            .map(Name::from)
    }

    pub fn verb(&self) -> &str {
        if self.is_of_plan() && !["compare", "replay"].contains(&self.verb) {
            "step through it"
        } else if self.verb == "scenario" {
            "start it"
        } else if !self.is_named() {
            "done"
        } else if self.subject.is_some() && self.argument.is_none() {
            "apply"
        } else {
            self.verb.rsplit(' ').next().unwrap_or("")
        }
    }

    /// A question is about no name.
    fn is_named(&self) -> bool {
        self.verb != "fit" && !self.is_of_plan()
    }

    pub fn lacks_name(&self) -> bool {
        self.is_named() && self.subject.is_none() && self.value("name").is_none()
    }

    pub fn command(&self) -> String {
        let name =
            self.subject.clone().or_else(|| self.value("name")).unwrap_or_else(|| NO_NAME.into());
        [&name]
            .into_iter()
            .chain(&self.others)
            .map(|name| self.command_for(name))
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn command_for(&self, name: &str) -> String {
        let mut arguments = Vec::from_iter(self.is_named().then(|| quote(name)));
        arguments.extend(
            self.argument
                .as_deref()
                .map(|now| quote(self.value(self.fields[0].key).as_deref().unwrap_or(now))),
        );
        arguments.extend(self.operand().and_then(|key| self.value(key)).as_deref().map(quote));
        let option = |field: &Field| {
            let (name, value) = (option_name(field.key), self.value(field.key)?);
            Some(match &*value {
                "true" if field.choices.first().is_some_and(|first| first == "true") => name,
                value
                    if value.starts_with('-')
                        || field.choices.first().is_some_and(|first| first == "true") =>
                {
                    format!("{name}={}", quote(value))
                }
                value => format!("{name} {}", quote(value)),
            })
        };
        let is_option = |field: &&Field| field.key != "name" && Some(field.key) != self.operand();
        let options = self
            .fields
            .iter()
            .filter(|field| is_option(field) && self.argument.is_none())
            .filter_map(option);
        let options = options.chain(self.is_of_job.then(|| option_name("job"))).collect();
        let words = if name.starts_with(['-', '\u{2013}', '\u{2014}']) {
            [options, vec!["--".into()], arguments].concat()
        } else {
            [arguments, options].concat()
        };
        [vec![self.verb.to_owned()], words].concat().join(" ")
    }

    /// For an edit. One that `inserts` text replaces a preset value.
    pub fn input(&mut self, inserts: bool) -> &mut Input {
        let field = &mut self.fields[self.focus];
        if std::mem::take(&mut field.is_preset) && inserts {
            field.input.reset();
        }
        &mut field.input
    }

    /// A message about its command, with the names of fields in place of options.
    pub fn reword(&self, message: &str) -> String {
        if !message.contains("--") {
            return message.to_owned();
        }
        let mut fields: Vec<_> = self.fields.iter().collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.key.len()));
        // What stands between backticks is the user's own text, or a command.
        let reword = |(nth, part): (usize, &str)| match nth % 2 {
            0 => {
                fields.iter().fold(part.replace("an option such", "a field such"), |text, field| {
                    text.replace(&option_name(field.key), &field.label())
                })
            }
            _ => part.to_owned(),
        };
        message.split('`').enumerate().map(reword).collect::<Vec<_>>().join("`")
    }

    pub fn step(&mut self, forward: bool) {
        self.focus =
            (self.focus + if forward { 1 } else { self.fields.len() - 1 }) % self.fields.len();
    }

    /// Whether the arrows and Space go through values; not while something else is being typed.
    pub fn has_choices(&self) -> bool {
        let Field { input, choices, .. } = &self.fields[self.focus];
        !choices.is_empty()
            && (input.value().is_empty() || choices.iter().any(|choice| choice == input.value()))
    }

    /// Empty, which is the default, comes round too.
    pub fn cycle(&mut self, forward: bool) {
        let field = &mut self.fields[self.focus];
        let (choices, value) = (&field.choices, field.input.value());
        let at = choices.iter().position(|choice| choice == value).unwrap_or(choices.len());
        let next = choices
            .get((at + if forward { 1 } else { choices.len() }) % (choices.len() + 1))
            .cloned();
        field.preset(&next.unwrap_or_default());
    }
}
