//! The share tree under Slurm, whose shares set priority.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::list::List;
use crate::console::panes::share_tree::Row;
use crate::console::panes::shares::Shares;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::slurm::{FairShare, Standing};
use crate::language::text::thousands;
use crate::report::figures::blank_zero;
use crate::report::wording::fair_share::{factor, level, part_of_shares, part_of_usage, shares};

const STEPS: u64 = 1000;

pub fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Shares>) {
    let (cluster, theme) = (scene.then, scene.theme);
    let is_classic =
        cluster.catalog.schedulers.values().any(|it| it.fair_share == FairShare::Classic);
    let inner = scene.list_frame(
        area,
        list,
        if is_classic { "Fair share: classic" } else { "Fair share: Fair Tree" },
    );
    let [now, then] = [scene.now, cluster].map(|it| it.fair_shares());
    let steps = |standing: Option<&Standing>| {
        standing.and_then(|it| it.factor).map_or(0, |factor| (factor * STEPS as f64) as u64)
    };
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Consumer(id, lines) = row else { return None };
        let (consumer, standing, [was, is]) = (
            cluster.consumers.get(id)?,
            then.get(&id)?,
            [&now, &then].map(|all| steps(all.get(&id))),
        );
        let name = span(
            consumer.label(),
            if consumer.is_user() { Style::new() } else { Style::new().bold() },
        );
        let mut cells = vec![
            Cell::Text(Line::from(vec![span(&*lines, theme.muted), name])),
            if standing.factor.is_some() {
                Cell::Bar(Bar::changing(&[Ink::Fluid], &[was], &[is], STEPS))
            } else {
                plain("")
            },
            cell(factor(standing), if was == is { Style::new().bold() } else { theme.ghost }),
            plain(shares(consumer)),
            plain(thousands(standing.usage)),
        ];
        cells.extend(
            [part_of_shares, part_of_usage, level]
                .map(|text| cell(text(consumer, standing), theme.muted)),
        );
        cells.push(plain(blank_zero(consumer.used)));
        Some(GridRow { at, is_changed: scene.is_changed(&consumer.name), cells })
    };
    let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
    let from = |rank, width| minor(inner, rank, width);
    let columns = [
        ("account", 0),
        ("", from(1, 50)),
        (">fair share", 0),
        (">shares", 1),
        (">usage", from(3, 50)),
        (">of shares", from(5, 90)),
        (">of usage", from(5, 90)),
        (">level", from(2, 60)),
        (">CPUs", from(4, 60)),
    ];
    scene.list(inner, list, &columns, rows, "No accounts were read.".into());
    scene.footnote(
        area,
        vec![vec![span("a higher fair share goes first in the queue", theme.muted)]],
    );
}
