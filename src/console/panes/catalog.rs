//! The panes of the Setup tab, which are alike: a short table of named things, with forms to make
//! and change them.

use std::marker::PhantomData;
use std::sync::Arc;

use ratatui::layout::Rect;

use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::{Explainer, Pane, why};
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{GridRow, cell};
use crate::console::view::scene::{Scene, span};
use crate::engine::{Cluster, Command, Name};
use crate::language::text::printable;
use crate::report::page::{Page, Table, TableRow, Tone};

pub trait Kind: 'static {
    const TITLE: &'static str;
    /// What one is for, in a few words.
    const PURPOSE: &'static str;
    /// The footer's word for making one.
    const ADD: &'static str;

    /// Its first column is the name.
    fn table(cluster: &Cluster) -> Table;
    fn add(cluster: &Cluster) -> Option<Form>;
    fn edit(cluster: &Cluster, name: &Name) -> Option<Form>;
    fn remove(name: Name) -> Option<Command>;
}

#[derive(PartialEq)]
pub struct Entry {
    name: Name,
    titles: Arc<[String]>,
    tone: Tone,
    cells: Vec<String>,
}

pub struct Catalog<K>(PhantomData<K>);

impl<K: Kind> Pane for Catalog<K> {
    type Row = Arc<Entry>;
    type Sort = Unsorted;

    const TITLE: &'static str = K::TITLE;

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<Self::Row>) {
        let table = K::table(model.cluster());
        let titles: Arc<[_]> = table
            .headings
            .iter()
            .map(|it| format!("{}{}", if it.is_figure { ">" } else { "" }, it.text))
            .collect();
        let passing = table.rows.into_iter().filter(|TableRow { cells, .. }| {
            sifting.filter.passes(cells.iter().map(String::as_str))
        });
        rows.extend(passing.filter_map(|TableRow { tone, cells }| {
            Some(Arc::new(Entry {
                name: cells.first()?.as_str().into(),
                titles: titles.clone(),
                tone,
                cells,
            }))
        }));
    }

    fn name(_: &Model, row: &Self::Row) -> Option<Name> {
        Some(row.name.clone())
    }

    fn explain_hint(_: &Self::Row) -> &'static str {
        ""
    }

    fn explain(model: &Model, row: &Self::Row) -> Option<Effect> {
        K::edit(model.cluster(), &row.name).map(Effect::form)
    }

    /// Each key, its value and its meaning.
    fn details(model: &Model, row: &Self::Row) -> Option<Explainer> {
        let (form, mut page, mut table) =
            (K::edit(model.cluster(), &row.name)?, Page::default(), Table::without_headings(3));
        let values = form.defaults(model.cluster());
        for field in &form.fields {
            let value =
                values.iter().find(|(key, _)| *key == field.key).map(|(_, value)| value.typed());
            table.row(
                Tone::Plain,
                vec![
                    field.label(),
                    printable(&value.unwrap_or_default()).into_owned(),
                    field.help.into(),
                ],
            );
        }
        page.heading(row.name.to_string());
        page.table(table);
        Some(why::worded(page))
    }

    fn on_key(model: &Model, row: &Self::Row, action: Action) -> Option<Reaction> {
        match action {
            Action::Edit => Some(("edit", Self::explain(model, row)?)),
            Action::Delete => Some((
                "remove",
                Effect::confirm(format!("Remove {}?", row.name), K::remove(row.name.clone())?),
            )),
            _ => None,
        }
    }

    fn create(model: &Model, _: Option<&Self::Row>) -> Option<Reaction> {
        K::add(model.cluster()).map(|form| (K::ADD, Effect::form(form)))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let inner = scene.list_frame(area, list, K::TITLE);
        let titles = list.rows.first().map_or(&[][..], |entry| &entry.titles);
        let columns: Vec<_> = titles
            .iter()
            .map(String::as_str)
            .zip(0u8..)
            .map(|(title, nth)| (title, nth.saturating_sub(1)))
            .collect();
        let row = |(at, entry): (_, Self::Row)| {
            let cells = entry
                .cells
                .iter()
                .map(|text| cell(printable(text), scene.theme.tone(entry.tone)))
                .collect();
            GridRow { at, ..GridRow::of(cells) }
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().map(row).collect();
        scene.list(
            inner,
            list,
            &columns,
            rows,
            format!("None yet. Here, {} makes one.", scene.key(Action::Create)),
        );
        scene.footnote(area, vec![vec![span(K::PURPOSE, scene.theme.muted)]]);
    }
}
