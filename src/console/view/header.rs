//! The two lines at the top of the screen: the header that sums up the cluster, and the tab bar.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::app::{App, ClickTarget};
use crate::console::basics::tab::Tab;
use crate::console::basics::theme::Theme;
use crate::console::list::context::Context;
use crate::console::panes::tabs::{is_listed, tab_title};
use crate::console::view::source_label::source_label;
use crate::console::widgets::canvas::{Canvas, split_left};
use crate::console::widgets::text::{CollapsibleLine, bold, ellipsize, span, styled, tone_glyph};
use crate::engine::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::spec::Keyword;
use crate::language::quantity::write_duration;
use crate::language::text::counted;
use crate::report::figures::{date_and_time, percent, time_of_day};
use crate::report::wording::host_names::HostNames;
use crate::report::wording::{findings, measured, vms};
use crate::usage::Metric;

/// The space between two parts of the header.
const GAP: usize = 2;
/// Less of a finding than this says nothing, so it is left out.
const LEAST_FINDING_WIDTH: usize = 12;

/// The simulated time, and whether it runs.
fn clock_line(app: &App, theme: &Theme, width: u16) -> Line<'static> {
    let settings = &app.cluster().settings;
    let format_time = if width >= 120 { date_and_time } else { time_of_day };
    let time = Span::raw(format_time(settings.clock));
    let pace = format!("{}/s", write_duration(app.clock.pace()));
    let spans = if app.clock.is_running() {
        vec![span(format!("▶ {pace} "), theme.good), time]
    } else if app.cluster().presentation().tabs.shows_snapshot_time {
        // The source's label already has the age of a system that is followed.
        if app.follows_a_system() {
            return Line::default();
        }
        let taken = Span::raw(format_time(settings.taken.unwrap_or(settings.clock)));
        let zone = if settings.clock.offset_minutes == Some(0) { " UTC" } else { "" };
        vec![span("as of ", theme.muted), taken, span(zone, theme.muted)]
    } else if app.clock.has_default_speed() {
        vec![span("clock ", theme.muted), time]
    } else {
        vec![span(format!("clock ({pace}) "), theme.muted), time]
    };
    spans.into()
}

/// The cluster's name and scenario, where it came from, and whether it is saved.
fn cluster_title(app: &App, theme: &Theme, width: u16) -> Line<'static> {
    let workspace = &app.model.workspace;
    let settings = &workspace.cluster().settings;
    let mut title = styled(ellipsize(&settings.name, usize::from(width / 5)), bold());
    if workspace.scenario_names().len() > 1 {
        let scenario = ellipsize(workspace.scenario(), usize::from(width / 6));
        title.push_span(span(format!(" ▸ {scenario}"), theme.accent.bold()));
    }
    title.push_span(span(" (", theme.muted));
    title.spans.extend(source_label(app, theme));
    // Nobody saves a running system, so there it matters more that the picture is not the real one.
    let what_ifs = workspace.working_count() as u64;
    if app.follows_a_system() && what_ifs > 0 {
        title.push_span(span(", ", theme.muted));
        title.push_span(span(counted(what_ifs, "what-if"), theme.what_if.bold()));
    } else if workspace.is_unsaved() {
        title.push_span(span(", ", theme.muted));
        title.push_span(span("unsaved", theme.warning));
    }
    title.push_span(span(")", theme.muted));
    title
}

/// The worst finding in at most 45% of the header's width, and its style.
fn worst_finding(app: &App, theme: &Theme, width: u16) -> Option<(String, Style)> {
    let found = app.model.latest_findings();
    let id = found.worst()?;
    let (checked, worst) = found.get(id)?;
    let tone = worst.kind().tone();
    let name = HostNames::new(checked, width).shown(worst.name(checked));
    let headline = findings::headline_naming(checked, worst, &name);
    let text = format!("{} {}{headline}", tone_glyph(tone), found.lead(id));
    Some((ellipsize(&text, usize::from(width) * 9 / 20), theme.tone(tone).bold()))
}

pub fn draw_header(canvas: &mut Canvas<'_>, area: Rect, app: &App) {
    let Context { theme, cluster, previewed, .. } = app.context();
    let words = cluster.words();
    let mut line = CollapsibleLine::default();
    line.push(1, span("allot", theme.accent.bold()));
    let title = cluster_title(app, theme, area.width);
    let title_width = title.width() + GAP;
    line.push(0, title);
    let mut clock = clock_line(app, theme, area.width);
    let left_of = |clock: &Line<'_>| usize::from(area.width).saturating_sub(clock.width() + GAP);
    if let Some((text, style)) = worst_finding(app, theme, area.width) {
        // The title has a snapshot's age, so its time gives way first. Then the finding is cut.
        let is_time_taken =
            cluster.presentation().tabs.shows_snapshot_time && !app.clock.is_running();
        if is_time_taken && title_width + Span::raw(&text).width() > left_of(&clock) {
            clock = Line::default();
        }
        let room = left_of(&clock).saturating_sub(title_width).max(LEAST_FINDING_WIDTH);
        line.push(0, span(ellipsize(&text, room), style));
    }
    for (drop_priority, count, noun) in [
        (4, cluster.nodes.len() as u64, words.terms.node),
        (6, vms::count(cluster), words.terms.domain),
        (7, cluster.jobs.len() as u64, words.job),
    ] {
        if count > 0 {
            line.push(drop_priority, counted(count, noun));
        }
    }
    for (drop_priority, resource) in
        [(2, Resource::Memory), (3, Resource::Threads), (5, Resource::Slots)]
    {
        if !cluster.shows_resource(resource) || app.model.is_loading() {
            continue;
        }
        let utilisation = |cluster: &Cluster| {
            percent(cluster.totals.used[resource], cluster.totals.capacity[resource])
        };
        let figure = utilisation(previewed);
        let style = if figure == utilisation(cluster) { Style::new() } else { theme.ghost };
        line.push(
            drop_priority,
            vec![span(format!("{} ", words.resource(resource)), theme.muted), span(figure, style)],
        );
        // The totals of use are those of the open scenario, so they cannot be held against the
        // capacity of a preview that adds or removes nodes.
        if let Some(metric) = Metric::of(resource)
            && let Some(total) = app.model.use_totals().and_then(|totals| totals.of(metric).total)
            && previewed.totals.capacity == cluster.totals.capacity
        {
            let used = measured::share_of_cluster(cluster, metric, total);
            line.push_suffix(drop_priority, format!("({used})"));
        }
    }

    let (left, _) = split_left(area, left_of(&clock) as u16);
    canvas.put(left, 0, &line.fit(left.width));
    canvas.put_right(area, 0, &clock);
}

/// Draws the tab bar, and returns the place of each tab for the mouse.
pub fn draw_tab_bar(
    canvas: &mut Canvas<'_>,
    area: Rect,
    context: &Context<'_>,
) -> Vec<(Rect, ClickTarget)> {
    let theme = context.theme;
    let gap = match area.width {
        86.. => 3,
        76.. => 2,
        _ => 1,
    };
    let mut targets = Vec::new();
    let mut x = area.x;
    for &tab in Tab::ALL {
        if tab != context.tab && !is_listed(tab, context.cluster) {
            continue;
        }
        let key = context.key_name(tab.action());
        let title = tab_title(tab, context.cluster);
        let label = if tab == context.tab {
            styled(format!(" {key} {title} "), theme.selection)
        } else if area.width >= 70 {
            Line::from(vec![span(key, theme.accent), Span::raw(format!(" {title}"))])
        } else {
            styled(key, theme.accent)
        };
        let place = Rect { x, width: label.width() as u16, ..area }.intersection(area);
        canvas.put(place, 0, &label);
        targets.push((place, ClickTarget::Tab(tab)));
        x = x.saturating_add(label.width() as u16 + gap);
    }
    targets
}
