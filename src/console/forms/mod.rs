//! A form is a command laid out as fields. Its fields come from the grammar, so a form accepts
//! whatever its command accepts, and submitting it runs a line of the command language.

pub mod command_line;
mod defaults;
pub mod field;
mod planners;
mod work;

use crate::console::basics::direction::Direction;
use crate::console::forms::field::{Field, option_choices};
use crate::engine::model::settings::DEFAULT;
use crate::engine::{Cluster, Name};
use crate::language::grammar::find_verb;
use crate::language::keys::KeyInfo;
use crate::sort::StableSort;

pub struct Form {
    pub title: String,
    /// The command's verb, such as `node add`.
    verb: &'static str,
    /// The name of the thing that the form changes. If it creates something, this is `None`, and
    /// the first field takes the new name.
    subject: Option<Name>,
    /// Other things that get the same changes in the same step.
    other_subjects: Vec<Name>,
    pub fields: Vec<Field>,
    /// The index of the field that has the cursor.
    pub focus: usize,
    /// Set if the form's only field is an argument of the command rather than an option. It holds
    /// the subject's current value, which is used as the argument while the field is empty.
    fallback_argument: Option<String>,
    /// The subject is a job. The command then says `--job`, in case a domain has the same name.
    is_for_job: bool,
    /// Set if the form asks about this machine and not the open cluster. It holds the machine as
    /// it was when the form was opened.
    pub machine: Option<Box<Cluster>>,
}

impl Form {
    fn with_fields(
        title: String,
        verb: &'static str,
        subject: Option<Name>,
        fields: Vec<Field>,
    ) -> Self {
        Self {
            title,
            verb,
            subject,
            other_subjects: Vec::new(),
            fields,
            focus: 0,
            fallback_argument: None,
            is_for_job: false,
            machine: None,
        }
    }

    /// A form with a field for each option of `verb`. The options named in `first` come first, in
    /// that order.
    fn of_options(cluster: &Cluster, title: String, verb: &'static str, first: &[&str]) -> Self {
        let words: Vec<_> = verb.split(' ').map(str::to_owned).collect();
        let mut options = find_verb(&words).map(|verb| verb.options()).unwrap_or_default();
        options.retain(|key| key.name != "dry_run");
        options.stable_sort_by_key(|key| {
            first.iter().position(|name| *name == key.name).unwrap_or(usize::MAX)
        });
        let fields = options
            .into_iter()
            .map(|key| Field::with_choices(key.name, key.help, option_choices(cluster, key)));
        Self::with_fields(title, verb, None, fields.collect())
    }

    /// A form that creates something. It asks for a name, then for the options named in `first`,
    /// and then for the others.
    pub fn create(cluster: &Cluster, title: &str, verb: &'static str, first: &[&str]) -> Self {
        let mut form = Self::of_options(cluster, title.into(), verb, first);
        let help =
            if verb == "node add" { "a name, or many at once, as in n[01-04]" } else { "any text" };
        form.fields.insert(0, Field::new("name", help));
        form
    }

    /// A form that changes the thing called `name`. The options named in `first` come first.
    pub fn edit(cluster: &Cluster, verb: &'static str, name: &Name, first: &[&str]) -> Self {
        Self {
            subject: Some(name.clone()),
            ..Self::of_options(cluster, format!("Edit {name}"), verb, first)
        }
    }

    /// A form for a command of the shape `VERB SUBJECT VALUE`.
    fn of_argument(
        title: String,
        verb: &'static str,
        subject: &Name,
        field: Field,
        current: String,
    ) -> Self {
        Self {
            fallback_argument: Some(current),
            ..Self::with_fields(title, verb, Some(subject.clone()), vec![field])
        }
    }

    /// A form that changes one setting of the cluster.
    pub fn setting(cluster: &Cluster, name: &Name, key: KeyInfo, current: String) -> Self {
        let field = Field::with_choices("value", key.help, option_choices(cluster, key));
        Self::of_argument(format!("Set {name}"), "set", name, field, current)
    }

    /// Fills in the field for `key`, if there is a value.
    pub fn with(mut self, key: &str, value: Option<&str>) -> Self {
        if let Some(value) = value
            && let Some(field) = self.fields.iter_mut().find(|field| field.key == key)
        {
            field.preset(value);
        }
        self
    }

    /// Fills in the group, unless it is the default group.
    pub fn in_group(self, group: Option<&Name>) -> Self {
        self.with("group", group.map(|group| &**group).filter(|&group| group != DEFAULT))
    }

    /// Labels the fields as the cluster's system names them, and leaves out the empty fields that
    /// mean nothing there.
    pub fn in_terms_of(mut self, cluster: &Cluster) -> Self {
        let presentation = cluster.presentation();
        // A profile has no key `memory`, so there the cache stands for a VM's memory.
        let hides_cache =
            cluster.shows_vms() && self.fields.iter().any(|field| field.key == "memory");
        self.fields.retain(|field| {
            let is_offered =
                presentation.offers(field.key) && !(hides_cache && field.key == "cache");
            is_offered || field.value().is_some()
        });
        for field in self.fields.iter_mut().filter(|field| !(hides_cache && field.key == "cache")) {
            field.own_label = presentation.forms.label(field.key);
        }
        self
    }

    /// Makes the form change `others` too.
    pub fn also_for(mut self, others: &[Name]) -> Self {
        self.other_subjects.extend_from_slice(others);
        self
    }

    /// One form for the subjects of both forms, or `None` if they are not filled in alike.
    pub fn merge(mut self, other: Self) -> Option<Self> {
        let values = self.fields.iter().map(|field| field.input.value());
        let other_values = other.fields.iter().map(|field| field.input.value());
        if self.verb != other.verb || !values.eq(other_values) {
            return None;
        }
        self.other_subjects.push(other.subject?);
        let first_word = self.title.split(' ').next().unwrap_or_default();
        self.title = format!("{first_word} the {} marked", self.other_subjects.len() + 1);
        Some(self)
    }

    /// The text in the field for `key`, unless that is empty.
    fn value(&self, key: &str) -> Option<Name> {
        self.fields.iter().find(|field| field.key == key)?.value().map(Name::from)
    }

    /// The footer's hint for Enter.
    pub fn submit_hint(&self) -> &str {
        let changes_options = self.subject.is_some() && self.fallback_argument.is_none();
        match self.verb {
            "fit" | "compare" | "replay" => "done",
            "scenario" => "start it",
            verb => {
                if self.is_for_planner() {
                    "step through it"
                } else if changes_options {
                    "apply"
                } else {
                    verb.rsplit(' ').next().unwrap_or(verb)
                }
            }
        }
    }

    /// Whether the command names the thing that it creates or changes. A question does not.
    fn takes_name(&self) -> bool {
        self.verb != "fit" && !self.is_for_planner()
    }

    pub fn lacks_name(&self) -> bool {
        self.takes_name() && self.subject.is_none() && self.value("name").is_none()
    }

    pub fn focused(&self) -> &Field {
        &self.fields[self.focus]
    }

    pub fn focused_mut(&mut self) -> &mut Field {
        &mut self.fields[self.focus]
    }

    pub fn move_focus(&mut self, direction: Direction) {
        self.focus = direction.step(self.focus, self.fields.len());
    }
}
