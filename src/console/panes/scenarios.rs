//! The Scenarios pane: the table of `compare`, with keys to switch, add and drop scenarios.

use std::time::Instant;

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::forms::command_line::looks_like_option;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::{Explainer, explain_with};
use crate::console::list::listing::grid_column;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::widgets::columns::{blank, cell, left};
use crate::console::widgets::text::styled;
use crate::engine::Name;
use crate::file::scenarios::MAIN;
use crate::language::quote;
use crate::report::answers::{blocked, compare};
use crate::report::page::Tone;

/// The drop priority of each column of the comparison, from the left. The highest is dropped first.
const DROP_PRIORITIES: [u8; 13] = [0, 0, 0, 2, 5, 6, 4, 0, 3, 0, 1, 0, 0];

pub struct ScenariosPane;

/// The `scenario` command for `name`. `options` is empty, or begins with a space.
fn scenario_command(name: &str, options: &str) -> String {
    if looks_like_option(name) {
        format!("scenario{options} -- {}", quote(name))
    } else {
        format!("scenario {}{options}", quote(name))
    }
}

impl Pane for ScenariosPane {
    type Row = Name;

    fn title(&self) -> &'static str {
        "Scenarios"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.scenarios.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.scenarios.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<Name>) {
        rows.extend(
            model
                .workspace
                .scenario_names()
                .filter(|name| options.filter.matches(&[name]))
                .cloned(),
        );
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, Name>, _: u16) -> Contents {
        let theme = context.theme;
        let workspace = &context.model.workspace;
        let analysis = &context.model.analyses.scenarios;
        // The table has a row for each scenario, in order. It is empty until the comparison is
        // made.
        let table = analysis
            .value()
            .as_ref()
            .map(|comparison| compare::rows(comparison).table())
            .unwrap_or_default();
        let mut grid = rows.grid(|name| {
            let mut compared = analysis.value().iter().flat_map(|all| &all.summaries);
            let index = compared.position(|summary| summary.scenario.name == *name);
            Some((name, index.and_then(|index| table.rows.get(index))))
        });
        grid.column(left("  scenario"), &|&(name, figures)| {
            let marker = if name == workspace.scenario() { "●" } else { " " };
            cell(
                format!("{marker} {name}"),
                theme.tone(figures.map_or(Tone::Plain, |row| row.tone)),
            )
        });
        for (index, &heading) in table.headings.iter().enumerate().skip(1) {
            let drop_priority = DROP_PRIORITIES.get(index).copied().unwrap_or(0);
            grid.column(grid_column(heading).drop_priority(drop_priority), &|(_, figures)| {
                figures.map_or(blank(), |row| cell(row.cell(index), theme.tone(row.tone)))
            });
        }

        let (tone, footnote) = match analysis.value().as_ref().and_then(compare::recommendation) {
            Some(recommendation) => recommendation,
            None if analysis.is_running() => {
                (Tone::Muted, context.progress_message("Comparing", analysis.progress()))
            }
            None => (
                Tone::Muted,
                format!("{} starts another from here", context.key_name(Action::Create)),
            ),
        };
        let mut footnotes = vec![styled(&footnote, theme.tone(tone))];
        if analysis.value().iter().flat_map(|all| &all.summaries).any(compare::is_starred) {
            footnotes.insert(0, styled("* ignores losses that hurt in main", theme.muted));
        }
        Contents::table(self.title(), grid.build(), "").with_footnotes(footnotes)
    }

    fn row_name(&self, _: &Model, name: &Name) -> Option<Name> {
        Some(name.clone())
    }

    fn enter_hint(&self, _: &Name) -> &'static str {
        "switch"
    }

    fn on_enter(&self, _: &Model, name: &Name) -> Option<Effect> {
        Some(Effect::RunLine(scenario_command(name, "")))
    }

    fn details(&self, model: &Model, name: &Name) -> Option<Explainer> {
        let comparison = compare::page(model.analyses.scenarios.value().as_ref()?);
        let steps = model.workspace.blocked_steps(name);
        if steps.is_empty() {
            return Some(explain_with(comparison));
        }
        let mut page = blocked::page(&steps);
        page.append(comparison);
        Some(explain_with(page))
    }

    fn on_key(&self, _: &Model, name: &Name, action: Action) -> Option<KeyEffect> {
        if action != Action::Delete || &**name == MAIN {
            return None;
        }
        let effect = Effect::ConfirmLine {
            question: format!("Drop {name}?"),
            line: scenario_command(name, " --drop"),
        };
        Some(effect.with_hint("drop"))
    }

    fn on_create(&self, model: &Model, _: Option<&Name>) -> Option<KeyEffect> {
        let mut form = Form::create(model.cluster(), "New scenario", "scenario", &[]);
        form.fields.retain(|field| field.key == "name");
        Some(Effect::OpenForm(form).with_hint("new scenario"))
    }
}
