//! The Domains pane: each domain's state, with a matrix of the nodes that lead and follow it.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::{Context, Previewed};
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::listing::{
    FULL_TITLES_WIDTH, ListingRow, add_listing_columns, filter_by_listing, sort_by_listing,
};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::panes::replica_matrix::Matrix;
use crate::console::panes::roll_up::{
    MemberTotals, RollUp, RollUpRow, add_rolled_up_rows, namespace, rolled_up_grid,
};
use crate::console::panes::vm_columns::add_vm_columns;
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::console::widgets::text::{legend_entry, span};
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::{Domain, DomainOptions, DomainState, Health};
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::narrow;
use crate::engine::{Cluster, Command, Name};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::plan::fit::Unit;
use crate::report::figures::{hosts, size};
use crate::report::listings;
use crate::report::wording::states::{domain_state, replicas};
use crate::report::wording::vms;
use crate::workspace::Subject;

/// A list of hosts is made from at most this many followers.
const MAX_LISTED_FOLLOWERS: usize = 50;
/// From this width, the pane spells states out and shows the size of a replica.
const WIDE: u16 = 60;

pub struct DomainsPane;

type Row = RollUpRow<DomainId>;
pub(super) type DomainGrid<'a> = GridBuilder<Previewed<&'a Domain>, Arc<RollUp>>;

impl Pane for DomainsPane {
    type Row = Row;

    const CAN_MARK: bool = true;

    fn title(&self) -> &'static str {
        "Domains"
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        listings::domains::columns(cluster).sort_names()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<Row>) {
        let cluster = model.cluster();
        let columns = listings::domains::columns(cluster);
        let domain = |id: DomainId| &cluster.domains[id];
        let mut ids = cluster.domains.ids().collect();
        filter_by_listing(&columns, &options.filter, &mut ids, &domain);
        sort_by_listing(&columns, options.sort, &mut ids, &domain);
        let totals = |id| {
            let domain = domain(id);
            let placed = domain.hosts.len() as u64;
            MemberTotals {
                name: domain.name.clone(),
                placed,
                wanted: placed + domain.missing(),
                each: cluster.replica_holds(domain).unwrap_or_default(),
            }
        };
        add_rolled_up_rows(rows, &ids, options, &|id| namespace(&domain(id).name), &totals);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, Row>, width: u16) -> Contents {
        let Context { cluster, previewed, theme, .. } = *context;
        let names = context.previewed_names();
        let touched: Vec<_> =
            names.into_iter().filter_map(|name| previewed.domains.id(name)).collect();
        let mut grid = rolled_up_grid(rows, &touched, &|id| {
            Previewed::new(cluster.domains.get(id), previewed.domains.get(id))
        });
        grid.flag_items(&|domain| context.flags(Kind::Domain, &domain.shown.name));
        grid.flag_headings(&|roll_up| roll_up.flags(context, Kind::Domain));
        let domains: Vec<_> = grid.items().map(|domain| domain.shown).collect();
        let matrix = if cluster.shows_vms() {
            None
        } else {
            Matrix::new(previewed, &domains, room_for_matrix(&domains, width))
        };

        add_name_and_state_columns(&mut grid, context, width);
        if cluster.shows_vms() {
            add_vm_columns(&mut grid, context, width);
        } else {
            add_placement_columns(&mut grid, context, width, matrix.as_ref());
            add_size_columns(&mut grid, context);
        }
        add_listing_columns(&mut grid, context, width, listings::domains::columns, &|domain| {
            ListingRow::from(domain)
        });

        let mut legend = Vec::new();
        if matrix.is_some() && !domains.is_empty() {
            legend.push(legend_entry(span("★", theme.leader), "leader", theme));
            legend.push(legend_entry(span("●", theme.replica), "follower", theme));
        }
        let if_empty = format!(
            "No {} yet. Press {} to create one.",
            cluster.terms().domains,
            context.key_name(Action::Create)
        );
        Contents::table(self.display_title(cluster), grid.build(), &if_empty)
            .with_footnotes(legend)
            .naming_removed(context, Kind::Domain)
    }

    fn row_name(&self, model: &Model, row: &Row) -> Option<Name> {
        match row {
            Row::Member(id) => Some(model.cluster().domains.get(*id)?.name.clone()),
            Row::Heading(roll_up) => Some(roll_up.key()),
        }
    }

    fn row_named(&self, model: &Model, name: &str) -> Option<Row> {
        model.cluster().domains.id(name).map(Row::Member)
    }

    fn can_fold(&self, row: &Row) -> bool {
        matches!(row, Row::Heading(_))
    }

    fn subject(&self, _: &Model, row: &Row) -> Option<Subject> {
        row.id().map(Subject::Domain)
    }

    fn on_key(&self, model: &Model, row: &Row, action: Action) -> Option<KeyEffect> {
        let Domain { name, spec, .. } = model.cluster().domains.get(row.id()?)?;
        let terms = model.cluster().terms();
        let apply = |verb: DomainVerb| {
            let hint = match verb {
                DomainVerb::Idle => terms.to_idle,
                DomainVerb::Wake => terms.to_wake,
                other => other.word(),
            };
            Effect::run(Command::domain(verb, name)).with_hint(hint)
        };
        let rescale = |replicas| Effect::run(Command::Rescale { name: name.clone(), replicas });
        Some(match action {
            Action::Rescale if model.cluster().shows_vms() && spec.replicas == 1 => {
                Effect::OpenForm(Form::edit_domain(model.cluster(), name)).with_hint("resize")
            }
            Action::Rescale => {
                Effect::OpenForm(Form::rescale_domain(name, spec.replicas)).with_hint("rescale")
            }
            Action::More => rescale(spec.replicas + 1).with_hint(terms.replica),
            Action::Fewer if spec.replicas > 1 => rescale(spec.replicas - 1).with_hint(""),
            Action::Idle if spec.state == DomainState::Active => apply(DomainVerb::Idle),
            Action::Wake if spec.state == DomainState::Idle => apply(DomainVerb::Wake),
            Action::Enable if spec.state == DomainState::Disabled => apply(DomainVerb::Enable),
            Action::Enable => apply(DomainVerb::Disable),
            Action::Fit if model.cluster().shows_vms() => {
                let like = Unit::Domain(DomainOptions {
                    threads: Some(spec.threads),
                    memory: Some(spec.memory),
                    group: Some(spec.group.clone()),
                    ..Default::default()
                });
                Effect::OpenForm(Form::fit(model.cluster(), Some(&like))).with_hint("fit")
            }
            Action::Edit => {
                Effect::OpenForm(Form::edit_domain(model.cluster(), name)).with_hint("edit")
            }
            Action::Delete => {
                let delete = Command::domain(DomainVerb::Delete, name);
                let noun = vms::noun(model.cluster(), spec);
                Effect::confirm(format!("Delete {noun} {name}?"), delete).with_hint("delete")
            }
            _ => return None,
        })
    }

    fn on_create(&self, model: &Model, selected: Option<&Row>) -> Option<KeyEffect> {
        let cluster = model.cluster();
        let form =
            Form::create_domain(cluster, selected.and_then(|row| cluster.domains.get(row.id()?)));
        Some(Effect::OpenForm(form).with_hint("create"))
    }
}

/// A cell with a figure of the domain, after the real figure if the user's changes have altered it.
pub(super) fn figure_cell(
    context: &Context<'_>,
    domain: &Domain,
    figure: &dyn Fn(&Cluster, &Domain) -> String,
) -> Cell {
    let real = context.real_cluster_if_changed(Kind::Domain, &domain.name);
    let real = real.and_then(|real| Some(figure(real, real.domains.named(&domain.name)?)));
    context.beside_real(real.filter(|real| !real.is_empty()), figure(context.previewed, domain))
}

/// The width that the names and the other columns that always stay leave for the matrix.
fn room_for_matrix(domains: &[&Domain], width: u16) -> usize {
    let longest_name = domains.iter().map(|domain| domain.name.width()).max().unwrap_or(0);
    let other_columns = if width >= WIDE { 32 } else { 14 };
    usize::from(width).saturating_sub(longest_name.clamp(6, 24) + other_columns)
}

fn add_name_and_state_columns(grid: &mut DomainGrid<'_>, context: &Context<'_>, width: u16) {
    let theme = context.theme;
    let terms = context.cluster.terms();
    grid.column(left(terms.domain), &|domain| cell(&*domain.shown.name, domain.name_style(theme)))
        .in_headings(&|roll_up| roll_up.name_cell(theme));

    // The name and host of a VM matter more than the words for its state.
    let wide = if context.cluster.shows_vms() { FULL_TITLES_WIDTH } else { WIDE };
    let hides_usual_state = context.cluster.shows_vms() && width < WIDE;
    grid.column(left("state"), &|domain| match domain.after {
        Some(domain) if hides_usual_state && domain.health() == Some(Health::Ok) => blank(),
        Some(domain) => state_cell(context, domain, width >= wide),
        None => cell("deleted", theme.ghost),
    })
    .in_headings(&|roll_up| cell(counted(roll_up.member_count(), terms.domain), theme.muted));
}

/// Adds the count of replicas, and their nodes as a matrix or else as a list.
fn add_placement_columns(
    grid: &mut DomainGrid<'_>,
    context: &Context<'_>,
    width: u16,
    matrix: Option<&Matrix>,
) {
    let theme = context.theme;
    let count_title = if width >= WIDE { "replicas" } else { "" };
    // A matrix shows how many replicas there are, so their count is dropped before it.
    let count_drop_priority = if matrix.is_some() { 2 } else { 1 };
    grid.column(right(count_title).drop_priority(count_drop_priority), &|domain| {
        figure_cell(context, domain.shown, &|_, domain| replicas(domain))
    })
    .in_headings(&|roll_up| {
        let style = if roll_up.placed < roll_up.wanted { theme.warning } else { Style::new() };
        cell(format!("{}/{}", thousands(roll_up.placed), thousands(roll_up.wanted)), style)
    });

    match matrix {
        Some(matrix) => grid
            .column(left(&matrix.title()).drop_priority(1), &|domain| matrix.cell(domain, theme)),
        None => {
            grid.column(left("nodes").drop_priority(2), &|domain| host_list_cell(context, domain))
        }
    };
}

/// Adds the memory and threads of one replica. A heading has the totals of all its replicas.
fn add_size_columns(grid: &mut DomainGrid<'_>, context: &Context<'_>) {
    grid.column(right("memory").drop_priority(4).needs_width(WIDE), &|domain| match domain.after {
        Some(domain) if context.previewed.replica_holds(domain).is_some() => {
            figure_cell(context, domain, &|cluster, domain| {
                cluster.replica_holds(domain).map(|holds| size(holds.memory)).unwrap_or_default()
            })
        }
        Some(_) | None => blank(),
    })
    .in_headings(&|roll_up| plain(size(narrow(roll_up.holds.memory))));

    let threads = right(context.cluster.words().threads).drop_priority(5).needs_width(WIDE);
    grid.column(threads, &|domain| {
        figure_cell(context, domain.shown, &|_, domain| write_milli(domain.spec.threads))
    })
    .in_headings(&|roll_up| plain(write_milli(narrow(roll_up.holds.threads))));
}

/// The domain's state. For an active domain that will idle, it says when, and for an idle one,
/// whether there is room to wake it.
fn state_cell(context: &Context<'_>, domain: &Domain, is_wide: bool) -> Cell {
    let theme = context.theme;
    let terms = context.cluster.terms();
    if let Some(due) = domain.due
        && domain.health() == Some(Health::Ok)
    {
        let left = due.saturating_sub(context.previewed.now());
        let rounded = if left > 60 { left.next_multiple_of(60) } else { left };
        return cell(format!("idles {}", write_duration(rounded)), theme.muted);
    }
    if domain.spec.state == DomainState::Idle {
        let (sign, can, style) = if context.previewed.admit_domain(domain).is_ok() {
            ("✓", "can", theme.good)
        } else {
            ("✗", "cannot", theme.warning)
        };
        let text = if is_wide { format!("{sign} {can} {}", terms.to_wake) } else { sign.into() };
        return Cell::Text(
            vec![span(format!("{} ", terms.idle), theme.muted), span(text, style)].into(),
        );
    }
    let (tone, word) = domain_state(domain);
    cell(terms.state(word), theme.tone(tone))
}

/// The leader's name, and then the followers as a host list.
fn host_list_cell(context: &Context<'_>, domain: &Previewed<&Domain>) -> Cell {
    let Some(after) = domain.after else { return blank() };
    let name = |node: NodeId| &*context.previewed.nodes[node].name;
    let is_unchanged = domain.before.is_some_and(|before| before.hosts == after.hosts);
    let style = if is_unchanged { Style::new() } else { context.theme.ghost };
    let mut line = Line::default();
    if let Some(leader) = after.leader {
        line.push_span(span("★", context.theme.leader));
        line.push_span(span(format!("{} ", name(leader)), style));
    }
    let followers = after.hosts.iter().copied().filter(|&host| Some(host) != after.leader);
    let followers: Vec<_> = followers.take(MAX_LISTED_FOLLOWERS).map(name).collect();
    line.push_span(span(hosts(&followers), style));
    Cell::Text(line)
}
