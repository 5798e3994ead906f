//! The jobs: how much of each runs, why the rest waits, and a DRF request beside its grant.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::bar::{Bar, Ink};
use super::domains::roll_up_name;
use super::grid::{Cell, GridRow, cell, minor, plain, terse};
use super::scene::Scene;
use crate::console::app::Tab;
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::engine::Cluster;
use crate::engine::ledger::Amounts;
use crate::engine::table::JobId;
use crate::language::text::{counted, thousands};
use crate::report::figures::{price, task_size};
use crate::report::listings::wait_reason;

/// What the oldest running task is granted, and what that costs.
fn grant(cluster: &Cluster, id: JobId) -> Option<[String; 2]> {
    let spec = cluster.jobs.get(id).map(|job| &job.spec).filter(|spec| spec.drf)?;
    let grant = spec.grant(&cluster.nodes[cluster.tasks[&cluster.tasks_of_job(id).next()?].node], &cluster.settings)?;
    Some([
        task_size(Amounts { storage: 0, ..grant.amounts }),
        grant.cost.map(|cost| format!("{}/h", price(cost))).unwrap_or_default(),
    ])
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, theme) = (scene.list_frame(area, Pane::Jobs, "Jobs"), scene.theme);
    let visible =
        scene.visible(Pane::Jobs, scene.previewed().filter_map(|name| scene.then.jobs.id(name)).map(Row::Job));
    let of = |running: u64, count: u64| plain(format!("{}/{}", thousands(running), thousands(count)));
    let sized = |text: String| if inner.width < 120 { terse(&text) } else { text };
    let row = |(at, row): (Option<usize>, Row)| {
        let id = match row {
            Row::RollUp(sum) => {
                let waiting = cell(
                    if sum.placed < sum.wanted {
                        format!("{} not running", thousands(sum.wanted - sum.placed))
                    } else {
                        String::new()
                    },
                    theme.warning,
                );
                let holds = format!("{}: {}", counted(sum.members, "job"), task_size(sum.holds.amounts()));
                let cells = vec![
                    roll_up_name(scene, &sum),
                    Cell::Bar(Bar::new(&[(Ink::Fluid, sum.placed)], sum.wanted)),
                    of(sum.placed, sum.wanted),
                    waiting,
                    cell(holds, theme.muted),
                ];
                return Some(GridRow { at, is_marked: false, cells });
            }
            Row::Job(id) => id,
            _ => return None,
        };
        let (now, then) = (scene.now.jobs.get(id), scene.then.jobs.get(id));
        let (job, [was, is]) = (then.or(now)?, [now, then].map(|job| job.map_or(0, |job| job.running)));
        let mut cells = vec![
            cell(&*job.name, if now.is_some() && then.is_some() { Style::new() } else { theme.ghost }),
            Cell::Bar(Bar::changing(&[Ink::Fluid], &[was], &[is], job.spec.count)),
            of(is, job.spec.count),
            cell(
                then.map(|job| wait_reason(scene.then, job)).unwrap_or_default(),
                if job.spec.hold { theme.muted } else { theme.warning },
            ),
            plain(sized(task_size(job.spec.request()))),
        ];
        cells.extend(grant(scene.then, id).unwrap_or_default().map(|text| cell(sized(text), theme.task)));
        cells.extend([&job.spec.consumer, &job.spec.user].map(|name| cell(name.as_deref().unwrap_or(""), theme.muted)));
        Some(GridRow { at, is_marked: scene.is_marked(&job.name), cells })
    };
    let rows = visible.into_iter().filter_map(row).collect();
    let is_own_tab = scene.app.tab == Tab::Slots;
    let grant = if is_own_tab { 3 } else { u8::MAX };
    let columns = [
        ("job", 0),
        ("tasks", 5),
        (">running", 0),
        ("why not", 1),
        ("asks for", minor(inner, 2, 60)),
        ("granted", grant),
        (">cost", grant.max(4)),
        ("consumer", 6),
        ("user", 7),
    ];
    scene.list(
        inner,
        Pane::Jobs,
        &columns,
        rows,
        format!("No jobs. Press {} to submit one.", scene.key(Action::Create)),
    );
}
