//! Which task holds which node's slots.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::sifting::Sifting;
use crate::console::view::grid::{GridRow, cell, plain};
use crate::console::view::scene::Scene;
use crate::engine::jobs::TaskId;
use crate::engine::keywords;
use crate::engine::settings::Keyword;
use crate::engine::units::{Clock, DAY};
use crate::language::text::thousands;
use crate::report::figures::{date_and_time, time_of_day};
use crate::report::listings::tasks;
use crate::report::listings::tasks::RunningTask;
use crate::report::vocabulary::{is_kubernetes, native};
use crate::workspace::Subject;

pub struct Tasks;

keywords!(Sort { Node = "node", User = "user", End = "end" });

impl Pane for Tasks {
    type Row = TaskId;
    type Sort = Sort;

    const TITLE: &'static str = "Tasks";

    fn list(
        model: &Model,
        Sifting { filter, sort, .. }: &Sifting<'_, Sort>,
        rows: &mut Vec<TaskId>,
    ) {
        let cluster = model.cluster();
        let mut tasks: Vec<_> = cluster.tasks.iter().collect();
        tasks.retain(|&(&id, task)| {
            filter.is_empty() || {
                let job = &cluster.jobs[task.job];
                let words = [
                    &*job.name,
                    &cluster.nodes[task.node].name,
                    job.spec.job_type.word(),
                    cluster.pod(id).map_or("", |pod| &pod.name),
                ];
                filter.passes(
                    words
                        .into_iter()
                        .chain(job.spec.user.as_deref())
                        .chain(job.spec.consumer.as_deref()),
                )
            }
        });
        match sort {
            Some(Sort::Node) => tasks.sort_by_key(|(_, task)| task.node),
            Some(Sort::User) => {
                tasks.sort_by_cached_key(|(_, task)| &cluster.jobs[task.job].spec.user)
            }
            Some(Sort::End) => tasks.sort_by_cached_key(|(_, task)| {
                cluster.jobs[task.job].spec.duration.map_or(u64::MAX, |span| task.started + span)
            }),
            None => tasks.sort_by_key(|(_, task)| task.job),
        }

        rows.extend(tasks.into_iter().map(|(&id, _)| id));
    }

    fn subject(model: &Model, id: &TaskId) -> Option<Subject> {
        let job = model.cluster().tasks.get(id)?.job;
        Some(
            model
                .cluster()
                .pod(*id)
                .map_or(Subject::Job(job), |pod| Subject::Pod(pod.name.clone(), job, Some(*id))),
        )
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, cluster, theme) =
            (scene.list_frame(area, list, Self::TITLE), scene.now, scene.theme);
        let today = cluster.settings.clock.local() / DAY;
        let time =
            |at: Clock| if at.local() / DAY == today { time_of_day(at) } else { date_and_time(at) };
        let listed = tasks::columns(cluster);
        let row = |(at, id)| {
            let running = cluster.tasks.contains_key(&id).then(|| RunningTask::of(cluster, id))?;
            if is_kubernetes(cluster) {
                let styles = [Style::new(), theme.muted, theme.task, Style::new(), theme.warning];
                let cells = listed
                    .shown()
                    .map(|column| column.text(&running))
                    .zip(styles)
                    .map(|(text, style)| cell(text, style))
                    .collect();
                return Some(GridRow { at, is_changed: false, cells });
            }
            let RunningTask { job, node, start, end, .. } = running;
            let cells = vec![
                plain(&*job.name),
                job.spec.user.as_deref().map_or(cell("-", theme.muted), plain),
                cell(job.spec.job_type.word(), theme.muted),
                cell(&*node.name, theme.task),
                plain(thousands(job.spec.task_slots())),
                plain(time(start)),
                end.map_or(cell("-", theme.muted), |end| plain(time(end))),
            ];
            Some(GridRow { at, is_changed: false, cells })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("job", 0),
            ("user", 1),
            ("type", 2),
            ("node", 0),
            (">slots", 3),
            ("start", 1),
            ("end", 0),
        ];
        let of_pods: Vec<_> = listed
            .shown()
            .filter_map(|column| Some(column.info.heading?.text))
            .zip([0, 1, 0, 3, 2])
            .collect();
        let none = format!("No {} is running.", native(cluster, "task"));
        scene.list(
            inner,
            list,
            if is_kubernetes(cluster) { &of_pods } else { &columns },
            rows,
            none,
        );
    }
}
