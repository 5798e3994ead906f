//! The pane titled "Room left": how many more of each profile and shape fit, now and with a node
//! lost.

use std::time::Instant;

use ratatui::text::Line;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::model::headroom::{Headroom, plain_fit_query};
use crate::console::widgets::columns::{Cell, cell, left, plain, right, untitled};
use crate::console::widgets::text::{abbreviate, bold, styled};
use crate::engine::Name;
use crate::language::Question;
use crate::plan::fit::{Fit, Unit};
use crate::report::answers::fit::{fit_count, fit_limit, is_shown, stranded_in, unit_size};
use crate::report::listings::shapes::meaning;

pub struct RoomPane;

fn counts(model: &Model) -> &[Headroom] {
    model.analyses.headroom.value().as_deref().unwrap_or_default()
}

/// The caveats that apply to the counts of headroom, as footnotes.
pub fn headroom_caveats(context: &Context<'_>) -> Vec<Line<'static>> {
    let counts = counts(context.model);
    let mut notes = Vec::new();
    if counts.iter().any(|count| !count.fit.unsure.is_empty()) {
        notes.push(styled("≈ probably", context.theme.unsure));
    }
    if counts.iter().any(|count| {
        is_shown(context.cluster, &count.unit) && count.unit.ignores_shares(context.cluster)
    }) {
        notes.push(styled("shares may allow fewer tasks", context.theme.muted));
    }
    notes
}

/// The number that fit, coloured if it is zero or unsure.
pub fn fit_cell(fit: &Fit, theme: &Theme) -> Cell {
    let style = if fit.count == Some(0) {
        theme.warning
    } else if fit.unsure.is_empty() {
        bold()
    } else {
        theme.unsure.bold()
    };
    cell(fit_count(fit), style)
}

impl Pane for RoomPane {
    /// An index into the counts of headroom.
    type Row = usize;

    fn title(&self) -> &'static str {
        "Room left"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.headroom.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        let analyses = &model.analyses;
        let both =
            [analyses.headroom.older_since(), analyses.headroom_with_spare_node.older_since()];
        both.into_iter().flatten().min()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<usize>) {
        let counts = counts(model);
        rows.extend(
            (0..counts.len())
                .filter(|&index| is_shown(model.cluster(), &counts[index].unit))
                .filter(|&index| options.filter.matches(&[&counts[index].name])),
        );
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, usize>, width: u16) -> Contents {
        let context = &context.for_result_of(&context.model.analyses.headroom);
        let Context { cluster, theme, model, .. } = *context;
        let Some(counts) = model.analyses.headroom.value() else {
            let message = context.progress_message("Counting", model.analyses.headroom.progress());
            return Contents::message(self.title(), &message);
        };
        let with_spare_node = &model.analyses.headroom_with_spare_node;
        let terms = cluster.terms();
        let title = |full, narrow| terms.translate(if width >= 90 { full } else { narrow });

        let mut grid = rows.grid(|&index| {
            let count = counts.get(index)?;
            let spare = with_spare_node.value().iter().find(|other| other.unit == count.unit);
            Some((count, spare.map(|spare| &spare.fit)))
        });
        grid.column(left(&title("how many more of", "more of")), &|(count, _)| plain(&*count.name));
        grid.column(untitled().drop_priority(2), &|(count, _)| {
            let text = if matches!(count.unit, Unit::Job(_)) {
                meaning(&count.name).into()
            } else {
                format!("a {}", terms.domain)
            };
            cell(text, theme.muted)
        });
        grid.column(left("each"), &|(count, _)| {
            let size = unit_size(cluster, &count.unit);
            cell(
                if width < 120 { abbreviate(&size).replace(" threads", "t") } else { size },
                theme.muted,
            )
        });
        grid.column(right("now"), &|(count, _)| fit_cell(&count.fit, theme));
        grid.column(right(&title("with a node lost", "node lost")), &|(_, spare)| {
            spare.map_or(cell("…", theme.muted), |fit| fit_cell(fit, theme))
        });
        grid.column(left("runs out of").drop_priority(1), &|(count, _)| {
            plain(cluster.words().limit(&fit_limit(&count.fit)))
        });
        grid.column(left("then left unusable").drop_priority(3), &|(count, _)| {
            cell(stranded_in(cluster, &count.fit), theme.muted)
        });

        let contents = Contents::table(
            self.title(),
            grid.build(),
            &terms.translate("There are no nodes, so there is no room."),
        );
        if with_spare_node.is_running() {
            contents.with_footnote(
                &context.progress_message("Trying each count", with_spare_node.progress()),
                theme.muted,
            )
        } else {
            contents.with_footnotes(headroom_caveats(context))
        }
    }

    fn row_name(&self, model: &Model, &index: &usize) -> Option<Name> {
        Some(counts(model).get(index)?.name.clone())
    }

    fn on_enter(&self, model: &Model, &index: &usize) -> Option<Effect> {
        let Headroom { name, unit, .. } = counts(model).get(index)?;
        let title = format!("fit {name}: {}", unit_size(model.cluster(), unit));
        Some(Effect::Ask { title, question: Question::Fit(Box::new(plain_fit_query(unit))) })
    }

    fn on_key(&self, model: &Model, &index: &usize, action: Action) -> Option<KeyEffect> {
        if action != Action::Fit {
            return None;
        }
        let form = Form::fit(model.cluster(), Some(&counts(model).get(index)?.unit));
        Some(Effect::OpenForm(form).with_hint("fit"))
    }
}
