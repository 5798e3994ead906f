//! The Jobs pane: how much of each job runs, why the rest waits, and what each task asks for.

use std::sync::Arc;

use crate::console::basics::keymap::Action;
use crate::console::basics::tab::Tab;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::{Context, Previewed};
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::listing::{
    ListingRow, add_listing_columns, filter_by_listing, sort_by_listing,
};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::panes::roll_up::{
    MemberTotals, RollUp, RollUpRow, add_rolled_up_rows, namespace, rolled_up_grid,
};
use crate::console::widgets::bar::{Bar, Fill};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::console::widgets::text::abbreviate;
use crate::engine::model::ask::WorkId;
use crate::engine::model::job::Job;
use crate::engine::model::job::drf::Grant;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::JobId;
use crate::engine::model::units::DAY;
use crate::engine::{Cluster, Command, Name};
use crate::language::quote;
use crate::language::text::{counted, thousands};
use crate::report::figures::{price, task_size, time_of_day};
use crate::report::listings;
use crate::report::listings::jobs::JobRow;
use crate::report::presentation::{JobColumns, NewJob, controller_kind};
use crate::report::wording::states::shortfall;
use crate::report::wording::{waits, workloads};
use crate::workspace::Subject;

pub struct JobsPane;

type Row = RollUpRow<JobId>;
type JobGrid<'a> = GridBuilder<Previewed<JobRow<'a>>, Arc<RollUp>>;

impl Pane for JobsPane {
    type Row = Row;

    const CAN_MARK: bool = true;

    fn title(&self) -> &'static str {
        "Jobs"
    }

    fn display_title(&self, cluster: &Cluster) -> &'static str {
        cluster.words().jobs_title
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        listings::jobs::columns(cluster).sort_names()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<Row>) {
        let cluster = model.cluster();
        let columns = listings::jobs::columns(cluster);
        let row_of = |id| JobRow { id, job: &cluster.jobs[id] };
        let mut ids = cluster.jobs.ids().collect();
        filter_by_listing(&columns, &options.filter, &mut ids, &row_of);
        sort_by_listing(&columns, options.sort, &mut ids, &row_of);
        let totals = |id: JobId| {
            let job = &cluster.jobs[id];
            MemberTotals {
                name: job.name.clone(),
                placed: cluster.ready_task_count(id),
                wanted: job.spec.count,
                each: job.spec.request(),
            }
        };
        add_rolled_up_rows(
            rows,
            &ids,
            options,
            &|id| account_or_namespace(&cluster.jobs[id]),
            &totals,
        );
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, Row>, width: u16) -> Contents {
        let Context { cluster, previewed, theme, .. } = *context;
        let names = context.previewed_names();
        let touched: Vec<_> =
            names.into_iter().filter_map(|name| previewed.jobs.id(name)).collect();
        let mut grid = rolled_up_grid(rows, &touched, &|id| {
            Previewed::new(job_row(cluster, id), job_row(previewed, id))
        });
        grid.flag_items(&|row| context.flags(Kind::Job, &row.shown.job.name));
        grid.flag_headings(&|roll_up| roll_up.flags(context, Kind::Job));

        grid.column(left(cluster.words().job), &|row| {
            cell(&*row.shown.job.name, row.name_style(theme))
        })
        .in_headings(&|roll_up| roll_up.name_cell(theme));
        let is_slurm_queue = matches!(cluster.presentation().columns.jobs, JobColumns::Partitions);
        if is_slurm_queue {
            let max_chars = usize::from(width / 7).clamp(10, 28);
            grid.column(left("name").drop_priority(3), &|row| {
                plain(listings::jobs::job_name(row.shown.job, max_chars))
            });
        }
        add_progress_columns(&mut grid, context);
        if is_slurm_queue {
            grid.column(right("waited").drop_priority(2), &|row| {
                plain(listings::jobs::waited_text(cluster, row.shown.job))
            });
        }
        add_request_columns(&mut grid, context, width);
        // Grants take much room, so they are shown only on the tab that is about tasks.
        if context.tab == Tab::Slots {
            add_grant_columns(&mut grid, context, width);
        }
        add_listing_columns(&mut grid, context, width, listings::jobs::columns, &|row| {
            ListingRow::from(row)
        });

        let if_empty =
            format!("No jobs. Press {} to submit one.", context.key_name(Action::Create));
        Contents::table(self.display_title(cluster), grid.build(), &if_empty)
            .naming_removed(context, Kind::Job)
    }

    fn row_name(&self, model: &Model, row: &Row) -> Option<Name> {
        match row {
            Row::Member(id) => Some(model.cluster().jobs.get(*id)?.name.clone()),
            Row::Heading(roll_up) => Some(roll_up.key()),
        }
    }

    fn row_named(&self, model: &Model, name: &str) -> Option<Row> {
        model.cluster().jobs.id(name).map(Row::Member)
    }

    fn can_fold(&self, row: &Row) -> bool {
        matches!(row, Row::Heading(_))
    }

    fn subject(&self, _: &Model, row: &Row) -> Option<Subject> {
        row.id().map(Subject::Job)
    }

    fn on_key(&self, model: &Model, row: &Row, action: Action) -> Option<KeyEffect> {
        let cluster = model.cluster();
        let words = cluster.words();
        let id = row.id()?;
        let Job { name, spec, .. } = cluster.jobs.get(id)?;
        // The size of a daemon, of an old revision, or of a batch request cannot be changed by the
        // user.
        let can_rescale =
            !spec.follows_nodes() && spec.stage() == Stage::Current && spec.sbatch().is_none();
        let min_count = if spec.outlives_pods() { 0 } else { 1 };
        let rescale = |count| Effect::run(cluster.rescale_command(WorkId::Job(id), count));
        Some(match action {
            Action::Rescale if spec.hold => {
                Effect::run(Command::Release { name: name.clone() }).with_hint("release")
            }
            Action::Rescale if can_rescale => {
                Effect::OpenForm(Form::rescale_job(name, cluster.wanted_pod_count(id)))
                    .with_hint("rescale")
            }
            Action::More if can_rescale => rescale(spec.count + 1).with_hint(words.task),
            Action::Fewer if can_rescale && spec.count > min_count => {
                rescale(spec.count - 1).with_hint("")
            }
            Action::Edit => Effect::OpenForm(Form::edit_job(cluster, name)).with_hint("edit"),
            Action::Delete => {
                let question = format!("End all {} of {} {name}?", words.tasks, words.job);
                Effect::confirm(question, Command::Finish { name: name.clone(), count: None })
                    .with_hint(words.finish)
            }
            _ => return None,
        })
    }

    /// The new job belongs to the same user or consumer as the selected one, which saves typing
    /// that.
    fn on_create(&self, model: &Model, selected: Option<&Row>) -> Option<KeyEffect> {
        let cluster = model.cluster();
        let like = selected.and_then(|row| cluster.jobs.get(row.id()?));
        Some(match cluster.presentation().tabs.new_job {
            NewJob::Submit => Effect::OpenForm(submit_form(cluster, like)).with_hint("submit"),
            NewJob::Manifest => Effect::OpenPrompt("apply ".into()).with_hint("apply"),
            NewJob::Sbatch => {
                let user = like.and_then(|job| job.spec.user.as_deref());
                let line =
                    user.map_or("sbatch ".into(), |user| format!("sbatch --uid {} ", quote(user)));
                Effect::OpenPrompt(line).with_hint("sbatch")
            }
        })
    }
}

fn job_row(cluster: &Cluster, id: JobId) -> Option<JobRow<'_>> {
    Some(JobRow { id, job: cluster.jobs.get(id)? })
}

/// The real cluster and the row's job in it, if the user's changes have altered the job.
fn real_job<'a>(
    context: &Context<'a>,
    row: &Previewed<JobRow<'_>>,
) -> Option<(&'a Cluster, JobRow<'a>)> {
    let name = &row.shown.job.name;
    let real = context.real_cluster_if_changed(Kind::Job, name)?;
    Some((real, job_row(real, real.jobs.id(name)?)?))
}

/// Abbreviates the units of a size, unless the pane is wide.
fn fit_to_width(size: String, width: u16) -> String {
    if width < 120 { abbreviate(&size) } else { size }
}

/// Adds the bar and count of running tasks, and the reason why the others wait.
fn add_progress_columns(grid: &mut JobGrid<'_>, context: &Context<'_>) {
    let bar_title = match context.cluster.presentation().columns.jobs {
        JobColumns::Tasks => context.cluster.words().tasks,
        JobColumns::Partitions => "nodes",
    };
    grid.column(left(bar_title).drop_priority(5), &|row| ready_bar(context, row)).in_headings(
        &|roll_up| Cell::Bar(Bar::new(Fill::Secondary, roll_up.placed, roll_up.wanted)),
    );

    let ready_word = context.cluster.words().ready;
    grid.column(right(ready_word), &|row| {
        let real = real_job(context, row)
            .map(|(real, row)| count_text(ready(real, Some(row)), row.job.spec.count));
        context.beside_real(
            real,
            count_text(ready(context.previewed, row.after), row.shown.job.spec.count),
        )
    })
    .in_headings(&|roll_up| plain(count_text(roll_up.placed, roll_up.wanted)));

    if !context.previewed.catalog.autoscalers.is_empty() {
        grid.column(right("autoscales").drop_priority(3), &|row| {
            let job = row.shown.job;
            cell(workloads::range(context.previewed, &job.name, &job.spec), context.theme.muted)
        });
    }

    grid.column(left("why not").drop_priority(1), &|row| {
        row.after.map_or(blank(), |row| wait_cell(context, row))
    })
    .in_headings(&|roll_up| match roll_up.wanted.saturating_sub(roll_up.placed) {
        0 => blank(),
        missing => cell(format!("{} not {ready_word}", thousands(missing)), context.theme.warning),
    });
}

/// Adds the size of one task, and the job's kind or partition.
fn add_request_columns(grid: &mut JobGrid<'_>, context: &Context<'_>, width: u16) {
    let words = context.cluster.words();
    let muted = context.theme.muted;
    grid.column(left("asks for").drop_priority(2).needs_width(60), &|row| {
        let size = |job: &Job| fit_to_width(words.task_size(job.spec.request()), width);
        context.beside_real(
            real_job(context, row).map(|(_, real)| size(real.job)),
            size(row.shown.job),
        )
    })
    .in_headings(&|roll_up| {
        let total = words.task_size(roll_up.holds.amounts());
        cell(format!("{}: {total}", counted(roll_up.member_count(), words.job)), muted)
    });

    match context.cluster.presentation().columns.jobs {
        JobColumns::Tasks => grid.column(left("kind").drop_priority(6), &|row| {
            cell(kind_of(row.shown.job).unwrap_or(""), muted)
        }),
        JobColumns::Partitions => grid.column(left("partition").drop_priority(4), &|row| {
            let job = row.shown.job;
            cell(kind_of(job).map_or_else(|| job.on().join(","), str::to_owned), muted)
        }),
    };
}

/// Adds the resources that a task of a DRF job is granted, and their hourly cost.
fn add_grant_columns(grid: &mut JobGrid<'_>, context: &Context<'_>, width: u16) {
    let style = context.theme.task;
    grid.column(left("granted").drop_priority(3), &|row| {
        let Some(grant) = drf_grant(context.previewed, row.shown.id) else { return blank() };
        let size = task_size(Amounts { storage: 0, ..grant.amounts });
        cell(fit_to_width(size, width), style)
    });

    grid.column(right("cost").drop_priority(4), &|row| {
        let cost = drf_grant(context.previewed, row.shown.id).and_then(|grant| grant.cost);
        cost.map_or(blank(), |cost| cell(format!("{}/h", price(cost)), style))
    });
}

/// The form for a job with the consumer and group of `like`, or else of the first leaf consumer.
fn submit_form(cluster: &Cluster, like: Option<&Job>) -> Form {
    let first = ["shape", "count", "consumer", "cores", "memory", "duration", "queue"];
    let form = Form::create(cluster, "Submit job", "submit", &first);
    if let Some(job) = like {
        return form.with("consumer", job.spec.consumer.as_deref()).in_group(Some(&job.spec.group));
    }
    let Some(leaf) = cluster.shares().find(|row| row.is_leaf) else { return form };
    let leaf = &cluster.consumers[leaf.id];
    form.with("consumer", Some(&leaf.name)).in_group(Some(&leaf.spec.group))
}

/// The heading that a job is rolled up under: the parent of its consumer, or else its namespace.
fn account_or_namespace(job: &Job) -> Option<&str> {
    match job.spec.consumer.as_deref() {
        Some(path) => Some(path.rsplit_once('/').map_or(path, |(parent, _)| parent)),
        None => namespace(&job.name),
    }
}

fn kind_of(job: &Job) -> Option<&'static str> {
    job.spec.controller().map(controller_kind)
}

/// How many tasks of the row's job are ready. Only a pod can run and not be.
fn ready(cluster: &Cluster, row: Option<JobRow<'_>>) -> u64 {
    row.map_or(0, |row| cluster.ready_task_count(row.id))
}

fn ready_bar(context: &Context<'_>, row: &Previewed<JobRow<'_>>) -> Cell {
    let fill = Fill::of_work(WorkId::Job(row.shown.id));
    let mut bar = Bar::changing(
        &[fill],
        &[ready(context.cluster, row.before)],
        &[ready(context.previewed, row.after)],
        row.shown.job.spec.count,
    );
    if context.flags(Kind::Job, &row.shown.job.name).what_if.is_some() {
        bar.split_off_what_if(&[
            real_job(context, row).map_or(0, |(real, row)| ready(real, Some(row)))
        ]);
    }
    Cell::Bar(bar)
}

fn count_text(running: u64, wanted: u64) -> String {
    format!("{}/{}", thousands(running), thousands(wanted))
}

/// Why the job's tasks wait. A job that the user has held is no cause for a warning.
fn wait_cell(context: &Context<'_>, JobRow { id, job }: JobRow<'_>) -> Cell {
    let planned = if job.waiting() > 0 { planned_wait(context, id) } else { None };
    let text = planned.unwrap_or_else(|| shortfall(context.previewed, id));
    let is_held_by_user = job.spec.hold && !job.is_pending() && !job.spec.has_failed();
    cell(text, if is_held_by_user { context.theme.muted } else { context.theme.warning })
}

/// For a job in a batch queue that has been planned: its start time, or else why it has none today.
fn planned_wait(context: &Context<'_>, id: JobId) -> Option<String> {
    let cluster = context.cluster;
    let schedule = &context.model.analyses.schedule;
    let planned_id = schedule.cluster()?.jobs.id(&cluster.jobs.get(id)?.name)?;
    let plan = schedule.value().as_ref()?.decisions.get(&planned_id)?.first()?;
    let Some(wait) = plan.wait() else { return Some("pending: could start".into()) };
    Some(match plan.start() {
        Some(start) if start.at < cluster.now() + DAY => {
            format!("pending until {}", time_of_day(cluster.clock_at(start.at)))
        }
        _ => format!("pending: {}", waits::brief(wait)),
    })
}

/// The resources that the oldest running task is granted, if the job is sized by DRF.
fn drf_grant(cluster: &Cluster, id: JobId) -> Option<Grant> {
    let job = cluster.jobs.get(id).filter(|job| job.spec.drf)?;
    let oldest = &cluster.tasks[&cluster.tasks_of_job(id).next()?];
    job.spec.grant(&cluster.nodes[oldest.node], &cluster.settings)
}
