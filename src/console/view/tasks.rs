//! Which task holds which node's slots.

use ratatui::layout::Rect;

use super::grid::{GridRow, cell, plain};
use super::scene::Scene;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::engine::settings::Keyword;
use crate::engine::units::{Clock, DAY};
use crate::language::text::thousands;
use crate::report::figures::{date_and_time, time_of_day};
use crate::report::tasks::Running;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, cluster, theme) = (scene.list_frame(area, Pane::Tasks, "Tasks"), scene.now, scene.theme);
    let today = cluster.settings.clock.local() / DAY;
    let time = |at: Clock| if at.local() / DAY == today { time_of_day(at) } else { date_and_time(at) };
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Task(_, id) = row else { return None };
        let Running { job, node, start, end, .. } = Running::of(cluster, cluster.tasks.get(&id)?);
        let cells = vec![
            plain(&*job.name),
            job.spec.user.as_deref().map_or(cell("-", theme.muted), plain),
            cell(job.spec.kind.word(), theme.muted),
            cell(&*node.name, theme.task),
            plain(thousands(job.spec.task_slots())),
            plain(time(start)),
            end.map_or(cell("-", theme.muted), |end| plain(time(end))),
        ];
        Some(GridRow { at, is_marked: false, cells })
    };
    let rows = scene.visible(Pane::Tasks, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns = [("job", 0), ("user", 1), ("type", 2), ("node", 0), (">slots", 3), ("start", 1), ("end", 0)];
    scene.list(inner, Pane::Tasks, &columns, rows, "No task is running.".into());
}
