//! The jobs: how much of each runs, why the rest waits, and a DRF request beside its grant.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::editor::Editor;
use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::panes::roll_up::{Row, namespace, roll_up, roll_up_name};
use crate::console::prompt::Prompt;
use crate::console::sifting::{Sifting, sort_by_name};
use crate::console::tabs::{Tab, has_only_pods};
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain, terse};
use crate::console::view::scene::Scene;
use crate::engine::jobs::Job;
use crate::engine::ledger::Amounts;
use crate::engine::place::WorkId;
use crate::engine::table::JobId;
use crate::engine::units::DAY;
use crate::engine::workloads::Stage;
use crate::engine::{Cluster, Command, Name, keywords};
use crate::language::quote;
use crate::language::text::{counted, thousands};
use crate::report::figures::{price, task_size, time_of_day};
use crate::report::vocabulary;
use crate::report::vocabulary::{kind, native};
use crate::report::wording::states::wait_reason;
use crate::report::wording::waits;
use crate::workspace::Subject;

/// What the oldest running task is granted, and what that costs.
fn grant(cluster: &Cluster, id: JobId) -> Option<[String; 2]> {
    let spec = cluster.jobs.get(id).map(|job| &job.spec).filter(|spec| spec.drf)?;
    let grant = spec.grant(
        &cluster.nodes[cluster.tasks[&cluster.tasks_of_job(id).next()?].node],
        &cluster.settings,
    )?;
    Some([
        task_size(Amounts { storage: 0, ..grant.amounts }),
        grant.cost.map(|cost| format!("{}/h", price(cost))).unwrap_or_default(),
    ])
}

/// Until when a job in Slurm's queue is pending, or else why, once the queue has been planned.
fn pending(scene: &Scene<'_>, id: JobId) -> Option<String> {
    let fates = &scene.app.model.surveys.timeline.value.as_ref()?.fates;
    let fate = fates
        .get(&id)?
        .first()
        .filter(|_| scene.then.jobs.get(id).is_some_and(|job| job.waiting() > 0))?;
    Some(match (fate.wait(), fate.start().map(|start| start.at)) {
        (None, _) => "pending: could start".into(),
        (_, Some(at)) if at < scene.now.now() + DAY => {
            format!("pending until {}", time_of_day(scene.now.settings.clock.at(at)))
        }
        (Some(wait), _) => format!("pending: {}", waits::brief(wait)),
    })
}

fn on_job(cluster: &Cluster, id: JobId, action: Action) -> Option<Reaction> {
    let Job { name, spec, .. } = &cluster.jobs[id];
    let (task, job) = (native(cluster, "task"), native(cluster, "job"));
    let is_counted =
        !spec.follows_nodes() && spec.stage() == Stage::Current && spec.sbatch().is_none();
    let rescale = |count| Effect::run(cluster.rescale_command(WorkId::Job(id), count));
    Some(match action {
        Action::Rescale if spec.hold => {
            ("release", Effect::run(Command::Release { name: name.clone() }))
        }
        Action::Rescale if is_counted => {
            ("rescale", Effect::form(Form::rescale(name, cluster.scale(id)).of_job()))
        }
        Action::More if is_counted => (task, rescale(spec.count + 1)),
        Action::Fewer if is_counted && spec.count > u64::from(!spec.outlives_pods()) => {
            ("", rescale(spec.count - 1))
        }
        Action::Edit => ("edit", Effect::form(Form::edit_job(cluster, name))),
        Action::Delete => {
            let question = format!("End all {task}s of {job} {name}?");
            (
                native(cluster, "finish"),
                Effect::confirm(question, Command::Finish { name: name.clone(), count: None }),
            )
        }
        _ => return None,
    })
}

pub struct Jobs;

keywords!(Sort { Name = "name", Waiting = "waiting", Running = "running" });

impl Pane for Jobs {
    type Row = Row<JobId>;
    type Sort = Sort;

    const TITLE: &'static str = "Jobs";
    const TAKES_MARKS: bool = true;

    fn list(
        model: &Model,
        Sifting { filter, sort, toggled }: &Sifting<'_, Sort>,
        rows: &mut Vec<Self::Row>,
    ) {
        let cluster = model.cluster();
        let passes = |job: &Job| {
            let state = if job.spec.hold {
                "held"
            } else if job.waiting() > 0 {
                "waiting"
            } else {
                "running"
            };
            filter.passes(
                [&*job.name, state, native(cluster, state)]
                    .into_iter()
                    .chain(job.spec.consumer.as_deref())
                    .chain(job.spec.user.as_deref()),
            )
        };
        let jobs = &cluster.jobs;
        let mut ids: Vec<_> = jobs
            .iter()
            .filter(|(_, job)| filter.is_empty() || passes(job))
            .map(|(id, _)| id)
            .collect();
        match sort {
            Some(Sort::Name) => sort_by_name(&mut ids, |id| &jobs[id].name),
            Some(Sort::Waiting) => ids.sort_by_cached_key(|&id| Reverse(jobs[id].waiting())),
            Some(Sort::Running) => ids.sort_by_cached_key(|&id| Reverse(jobs[id].running)),
            None => {}
        }
        let account = |path: &'_ str| path.rfind('/').unwrap_or(path.len());
        roll_up(
            rows,
            toggled,
            &ids,
            |id| {
                jobs[id]
                    .spec
                    .consumer
                    .as_deref()
                    .map(|path| &path[..account(path)])
                    .or(namespace(&jobs[id].name))
            },
            |id| (jobs[id].running, jobs[id].spec.count, jobs[id].spec.request()),
        )
    }

    fn name(model: &Model, row: &Self::Row) -> Option<Name> {
        row.name(|id| Some(model.cluster().jobs.get(id)?.name.clone()))
    }

    fn folds(_: &Model, row: &Self::Row) -> bool {
        row.id().is_none()
    }

    fn subject(_: &Model, row: &Self::Row) -> Option<Subject> {
        row.id().map(Subject::Job)
    }

    fn on_key(model: &Model, row: &Self::Row, action: Action) -> Option<Reaction> {
        on_job(model.cluster(), row.id()?, action)
    }

    /// Another job like the selected one is the likeliest wish, and needs no consumer typed.
    fn create(model: &Model, row: Option<&Self::Row>) -> Option<Reaction> {
        let cluster = model.cluster();
        if has_only_pods(cluster) {
            return Some(("apply", Effect::Open(Editor::Prompt(Prompt::with("apply ")))));
        }
        if cluster.has_slurm() {
            let user = row.and_then(|row| cluster.jobs.get(row.id()?)?.spec.user.as_deref());
            let line =
                user.map_or("sbatch ".into(), |user| format!("sbatch --uid {} ", quote(user)));
            return Some(("sbatch", Effect::Open(Editor::Prompt(Prompt::with(&line)))));
        }
        let like = row
            .and_then(|row| cluster.jobs.get(row.id()?))
            .map(|job| (job.spec.consumer.as_deref(), &job.spec.group));
        let first_leaf =
            cluster.shares().find(|row| row.is_leaf).map(|row| &cluster.consumers[row.id]);
        let (leaf, group) =
            like.or(first_leaf.map(|leaf| (Some(&*leaf.name), &leaf.spec.group))).unzip();
        let first = ["shape", "count", "consumer", "cores", "memory", "duration", "queue"];
        let form = Form::new(cluster, "Submit job".into(), "submit", None, &first);
        Some(("submit", Effect::form(form.with("consumer", leaf.flatten()).in_group(group))))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, theme) = (scene.list_frame(area, list, Self::TITLE), scene.theme);
        let visible = scene.visible(
            list,
            scene.previewed().filter_map(|name| scene.then.jobs.id(name)).map(Row::One),
        );
        let of = |running: u64, count: u64| {
            plain(format!("{}/{}", thousands(running), thousands(count)))
        };
        let sized = |text: String| if inner.width < 120 { terse(&text) } else { text };
        let row = |(at, row): (Option<usize>, Self::Row)| {
            let id = match row {
                Row::Many(sum) => {
                    let waiting = cell(
                        if sum.placed < sum.wanted {
                            format!("{} not running", thousands(sum.wanted - sum.placed))
                        } else {
                            String::new()
                        },
                        theme.warning,
                    );
                    let holds = format!(
                        "{}: {}",
                        counted(sum.members, native(scene.now, "job")),
                        vocabulary::task_size(scene.now, sum.holds.amounts())
                    );
                    let cells = vec![
                        roll_up_name(scene, &sum),
                        Cell::Bar(Bar::new(&[(Ink::Fluid, sum.placed)], sum.wanted)),
                        of(sum.placed, sum.wanted),
                        waiting,
                        cell(holds, theme.muted),
                    ];
                    return Some(GridRow { at, is_changed: false, cells });
                }
                Row::One(id) => id,
            };
            let (now, then) = (scene.now.jobs.get(id), scene.then.jobs.get(id));
            let (job, [was, is]) =
                (then.or(now)?, [now, then].map(|job| job.map_or(0, |job| job.running)));
            let mut cells = vec![
                cell(
                    &*job.name,
                    if now.is_some() && then.is_some() { Style::new() } else { theme.ghost },
                ),
                Cell::Bar(Bar::changing(
                    &[Ink::of_work(WorkId::Job(id))],
                    &[was],
                    &[is],
                    job.spec.count,
                )),
                of(is, job.spec.count),
                cell(
                    then.map(|job| {
                        pending(scene, id).unwrap_or_else(|| wait_reason(scene.then, job))
                    })
                    .unwrap_or_default(),
                    if job.spec.hold && !job.is_pending() { theme.muted } else { theme.warning },
                ),
                plain(sized(vocabulary::task_size(scene.now, job.spec.request()))),
            ];
            let partitions = if scene.now.has_slurm() { job.on().join(",") } else { String::new() };
            cells.push(cell(
                job.spec.controller().map_or(partitions, |it| kind(it).into()),
                theme.muted,
            ));
            cells.extend(
                grant(scene.then, id).unwrap_or_default().map(|text| cell(sized(text), theme.task)),
            );
            cells.extend(
                [&job.spec.consumer, &job.spec.user]
                    .map(|name| cell(name.as_deref().unwrap_or(""), theme.muted)),
            );
            Some(GridRow { at, is_changed: scene.is_changed(&job.name), cells })
        };
        let rows = visible.into_iter().filter_map(row).collect();
        let is_own_tab = scene.app.tab == Tab::Slots;
        let grant = if is_own_tab { 3 } else { u8::MAX };
        let columns = [
            ("job", 0),
            (if scene.now.has_slurm() { "nodes" } else { "tasks" }, 5),
            (">running", 0),
            ("why not", 1),
            ("asks for", minor(inner, 2, 60)),
            if scene.now.has_slurm() { ("partition", 3) } else { ("kind", 6) },
            ("granted", grant),
            (">cost", grant.max(4)),
            ("consumer", 6),
            ("user", 7),
        ];
        scene.list(
            inner,
            list,
            &columns,
            rows,
            format!("No jobs. Press {} to submit one.", scene.key(Action::Create)),
        );
    }
}
