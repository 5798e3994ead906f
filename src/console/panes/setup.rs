//! The panes of the Setup tab. Each is a short table of named definitions, with forms to add and
//! edit them, so all are values of one type.

use std::collections::HashMap;
use std::sync::Arc;

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::{Explainer, explain_with};
use crate::console::list::listing::grid_column;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::{RowFlags, WhatIfMark, cell};
use crate::engine::model::command::EditVerb;
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Command, Name};
use crate::language::grammar::setting_names;
use crate::language::keys;
use crate::language::keys::KeyInfo;
use crate::language::text::printable;
use crate::report::listings::{
    budgets, groups, machines, partitions, profiles, quotas, reservations, shapes,
};
use crate::report::news::Thing;
use crate::report::page;
use crate::report::page::{Heading, Page, Table, TableRow, Tone};

pub struct SetupPane {
    title: &'static str,
    /// The kind of definition in each row. It is `None` for the settings.
    kind: Option<Kind>,
    /// The footnote, which says what these definitions are for.
    purpose: &'static str,
    /// Builds the table, whose first column is the name.
    table: fn(&Cluster) -> Table,
    /// How many columns stay in a narrow pane. The others are dropped from the right.
    kept_columns: usize,
    add: Option<AddForm>,
    /// Builds the form that edits the definition with the given name.
    edit: fn(&Cluster, &Name) -> Option<Form>,
    remove: Option<fn(Name) -> Command>,
}

/// The form that the create key opens.
struct AddForm {
    /// The footer's hint for the key.
    hint: &'static str,
    title: &'static str,
    verb: &'static str,
    first_fields: &'static [&'static str],
}

pub const PROFILES: SetupPane = SetupPane {
    title: "Profiles",
    kind: Some(Kind::Profile),
    purpose: "starting values for domains",
    table: |cluster| profiles::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "add profile",
        title: "Add profile",
        verb: "profile add",
        first_fields: &[],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "profile set", name, &[])),
    remove: Some(|name| Command::Profile {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

pub const SHAPES: SetupPane = SetupPane {
    title: "Shapes",
    kind: Some(Kind::Shape),
    purpose: "named sizes of task",
    table: |cluster| shapes::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "add shape",
        title: "Add shape",
        verb: "shape add",
        first_fields: &[],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "shape set", name, &[])),
    remove: Some(|name| Command::Shape {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

pub const GROUPS: SetupPane = SetupPane {
    title: "Groups",
    kind: Some(Kind::Group),
    purpose: "nodes set apart for their own work",
    table: |cluster| groups::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "add group",
        title: "Add group",
        verb: "group add",
        first_fields: &["nodes"],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "group set", name, &[])),
    // A group ends when its last node leaves it.
    remove: None,
};

pub const QUOTAS: SetupPane = SetupPane {
    title: "Quotas",
    kind: Some(Kind::Quota),
    purpose: "caps on what some work may take",
    table: |cluster| quotas::rows(cluster).console_table(),
    kept_columns: 3,
    add: Some(AddForm {
        hint: "add quota",
        title: "Add quota",
        verb: "quota add",
        first_fields: &[],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "quota set", name, &[])),
    remove: Some(|name| Command::Quota {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

pub const BUDGETS: SetupPane = SetupPane {
    title: "Budgets",
    kind: Some(Kind::Budget),
    purpose: "what a drain must leave ready",
    table: |cluster| budgets::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "add budget",
        title: "Add budget",
        verb: "budget add",
        first_fields: &[],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "budget set", name, &[])),
    remove: Some(|name| Command::Budget {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

pub const PARTITIONS: SetupPane = SetupPane {
    title: "Partitions",
    kind: Some(Kind::Partition),
    purpose: "sets of nodes, with their limits",
    table: |cluster| partitions::rows(cluster).console_table(),
    kept_columns: 2,
    add: None,
    edit: |cluster, name| Some(Form::edit(cluster, "partition set", name, &[])),
    remove: None,
};

pub const RESERVATIONS: SetupPane = SetupPane {
    title: "Reservations",
    kind: Some(Kind::Reservation),
    purpose: "nodes kept for a time",
    table: |cluster| reservations::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "reserve",
        title: "Add reservation",
        verb: "reservation add",
        first_fields: &[],
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "reservation set", name, &[])),
    remove: Some(|name| Command::Reservation {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

const MACHINE_FIELDS: &[&str] = &["cores", "memory", "price", "gpus", "storage"];

pub const MACHINES: SetupPane = SetupPane {
    title: "Machines",
    kind: Some(Kind::Machine),
    purpose: "kinds of node to buy",
    table: |cluster| machines::rows(cluster).console_table(),
    kept_columns: 2,
    add: Some(AddForm {
        hint: "add machine",
        title: "Add machine",
        verb: "machine add",
        first_fields: MACHINE_FIELDS,
    }),
    edit: |cluster, name| Some(Form::edit(cluster, "machine set", name, MACHINE_FIELDS)),
    remove: Some(|name| Command::Machine {
        verb: EditVerb::Remove,
        name,
        options: Default::default(),
    }),
};

pub const SETTINGS: SetupPane = SetupPane {
    title: "Settings",
    kind: None,
    purpose: "of the whole cluster",
    table: settings_table,
    kept_columns: 2,
    add: None,
    edit: |cluster, name| {
        let (key, value) = find_setting(cluster, name)?;
        Some(Form::setting(cluster, name, key, value))
    },
    remove: None,
};

/// The key of a setting, and its current value.
fn find_setting(cluster: &Cluster, name: &str) -> Option<(KeyInfo, String)> {
    let key = match name.strip_prefix("limits.") {
        Some(limit) => keys::find(keys::LIMITS, limit)?,
        None => keys::find(keys::CLUSTER, name)?,
    };
    let value = (key.get)(&cluster.settings.options());
    Some((key.info, value.map(|value| value.typed()).unwrap_or_default()))
}

fn settings_table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["setting", "value", "meaning"].map(page::left));
    for name in setting_names() {
        if let Some((key, value)) = find_setting(cluster, &name)
            && cluster.presentation().offers(&name)
        {
            let help = cluster.terms().translate(key.help);
            table.row(Tone::Plain, vec![name, value.chars().take(24).collect(), help.into()]);
        }
    }
    table
}

#[derive(Clone)]
pub struct SetupRow {
    name: Name,
    headings: Arc<[Heading]>,
    text: TableRow,
    what_if: Option<WhatIfMark>,
}

impl SetupPane {
    /// The cells of each row of the real cluster by name, if the open scenario may differ from it.
    fn real_rows(&self, model: &Model) -> Option<HashMap<String, Vec<String>>> {
        let workspace = &model.workspace;
        if !workspace.has_what_ifs() {
            return None;
        }
        let rows = (self.table)(workspace.real_cluster()).rows;
        Some(rows.into_iter().map(|row| (row.cell(0).to_owned(), row.cells)).collect())
    }
}

impl Pane for SetupPane {
    type Row = SetupRow;

    fn title(&self) -> &'static str {
        self.title
    }

    /// A save makes hypothetical rows real, without changing the revision.
    fn data_version(&self, model: &Model) -> u64 {
        model.workspace.is_unsaved().into()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<SetupRow>) {
        let real_rows = self.real_rows(model);
        let table = (self.table)(model.cluster());
        let headings: Arc<[Heading]> = table.headings.into();
        for text in table.rows {
            let cells: Vec<_> = text.cells.iter().map(String::as_str).collect();
            if options.filter.matches(&cells) {
                let what_if = real_rows.as_ref().and_then(|real| match real.get(text.cell(0)) {
                    None => Some(WhatIfMark::Added),
                    Some(cells) => (*cells != text.cells).then_some(WhatIfMark::Changed),
                });
                let name = text.cell(0).into();
                rows.push(SetupRow { name, headings: headings.clone(), text, what_if });
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, SetupRow>, _: u16) -> Contents {
        let theme = context.theme;
        let headings = rows.all.first().map_or(&[][..], |row| &row.headings);
        let mut grid = rows.grid(Some);
        grid.flag_items(&|row| {
            let name = row.name.clone();
            let thing = match self.kind {
                Some(kind) => Thing::Named(kind, name),
                None => Thing::Setting(name),
            };
            RowFlags { light: context.light(&thing), what_if: row.what_if }
        });
        for (index, &heading) in headings.iter().enumerate() {
            let drop_priority = (index + 1).saturating_sub(self.kept_columns) as u8;
            grid.column(grid_column(heading).drop_priority(drop_priority), &|row| {
                cell(printable(row.text.cell(index)), theme.tone(row.text.tone))
            });
        }
        let if_empty = format!("None yet. Here, {} makes one.", context.key_name(Action::Create));
        let contents =
            Contents::table(self.display_title(context.cluster), grid.build(), &if_empty)
                .with_footnote(&context.cluster.terms().translate(self.purpose), theme.muted);
        match self.kind {
            Some(kind) => contents.naming_removed(context, kind),
            None => contents,
        }
    }

    fn row_name(&self, _: &Model, row: &SetupRow) -> Option<Name> {
        Some(row.name.clone())
    }

    fn enter_hint(&self, _: &SetupRow) -> &'static str {
        ""
    }

    fn on_enter(&self, model: &Model, row: &SetupRow) -> Option<Effect> {
        (self.edit)(model.cluster(), &row.name).map(Effect::OpenForm)
    }

    /// Lists each key of the definition, with its value and its meaning.
    fn details(&self, model: &Model, row: &SetupRow) -> Option<Explainer> {
        let form = (self.edit)(model.cluster(), &row.name)?.in_terms_of(model.cluster());
        let mut table = Table::without_headings(3);
        for (field, value) in form.fields.iter().zip(form.placeholders(model.cluster())) {
            table.row(
                Tone::Plain,
                vec![
                    field.label(),
                    printable(&value).into_owned(),
                    field.help(model.cluster()).into(),
                ],
            );
        }
        let mut page = Page::default();
        page.heading(row.name.to_string());
        page.table(table);
        Some(explain_with(page))
    }

    fn on_key(&self, model: &Model, row: &SetupRow, action: Action) -> Option<KeyEffect> {
        match action {
            Action::Edit => Some(self.on_enter(model, row)?.with_hint("edit")),
            Action::Delete => {
                let remove = self.remove?;
                Some(
                    Effect::confirm(format!("Remove {}?", row.name), remove(row.name.clone()))
                        .with_hint("remove"),
                )
            }
            _ => None,
        }
    }

    fn on_create(&self, model: &Model, _: Option<&SetupRow>) -> Option<KeyEffect> {
        let add = self.add.as_ref()?;
        let form = Form::create(
            model.cluster(),
            &model.cluster().terms().translate(add.title),
            add.verb,
            add.first_fields,
        );
        Some(Effect::OpenForm(form).with_hint(add.hint))
    }
}
