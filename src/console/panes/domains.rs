//! The Domains pane: each domain's state, with a matrix of the nodes that lead and follow it.

use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::{Context, Previewed};
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::listed::{ListedRow, add_listed_columns, filter_listed, sort_listed};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::panes::roll_up::{
    MemberTotals, RollUpRow, add_rolled_up_rows, namespace, rolled_up_grid,
};
use crate::console::widgets::columns::{Cell, blank, cell, left, plain, right};
use crate::console::widgets::text::{legend_entry, span};
use crate::engine::command::DomainVerb;
use crate::engine::domains::{Domain, DomainState, Health};
use crate::engine::settings::Keyword;
use crate::engine::table::{DomainId, NodeId};
use crate::engine::units::narrow;
use crate::engine::{Cluster, Command, Name};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::report::figures::{hosts, size};
use crate::report::listings;
use crate::report::wording::states::{domain_state, replicas};
use crate::workspace::Subject;

/// With more nodes than this, each domain's hosts are listed instead of drawn as a matrix.
const MAX_MATRIX_NODES: usize = 64;
/// A list of hosts is made from at most this many followers.
const MAX_LISTED_FOLLOWERS: usize = 50;

pub struct DomainsPane;

type Row = RollUpRow<DomainId>;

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
        filter_listed(&columns, &options.filter, &mut ids, &domain);
        sort_listed(&columns, options.sort, &mut ids, &domain);
        let totals = |id| {
            let domain = domain(id);
            let placed = domain.hosts.len() as u64;
            MemberTotals {
                placed,
                wanted: placed + domain.missing(),
                each: cluster.replica_holds(domain).unwrap_or_default(),
            }
        };
        add_rolled_up_rows(rows, &ids, options, &|id| namespace(&domain(id).name), &totals);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, Row>, width: u16) -> Contents {
        let Context { cluster, previewed, theme, .. } = *context;
        let touched: Vec<_> = context
            .previewed_names()
            .into_iter()
            .filter_map(|name| previewed.domains.id(name))
            .collect();
        let mut grid = rolled_up_grid(rows, &touched, &|id| {
            Previewed::new(cluster.domains.get(id), previewed.domains.get(id))
        });
        grid.flag_changed(&|domain| context.is_changed(&domain.shown.name));

        let is_wide = width >= 60;
        let domains: Vec<_> = grid.items().map(|domain| domain.shown).collect();
        let name_width =
            domains.iter().map(|domain| domain.name.width()).max().unwrap_or(0).clamp(6, 24);
        let other_columns_width = if is_wide { 32 } else { 14 };
        let matrix = Matrix::new(
            previewed,
            &domains,
            usize::from(width).saturating_sub(name_width + other_columns_width),
        );

        grid.column(left("domain"), &|domain| cell(&*domain.shown.name, domain.name_style(theme)))
            .in_headings(&|roll_up| roll_up.name_cell(theme));
        grid.column(left("state"), &|domain| match domain.after {
            Some(domain) => state_cell(context, domain, is_wide),
            None => cell("deleted", theme.ghost),
        })
        .in_headings(&|roll_up| cell(counted(roll_up.members, "domain"), theme.muted));
        // A matrix shows how many replicas there are, so their count is dropped before it.
        let count_rank = if matrix.is_some() { 2 } else { 1 };
        grid.column(right(if is_wide { "replicas" } else { "" }).rank(count_rank), &|domain| {
            plain(replicas(domain.shown))
        })
        .in_headings(&|roll_up| {
            let style = if roll_up.placed < roll_up.wanted { theme.warning } else { Style::new() };
            cell(format!("{}/{}", thousands(roll_up.placed), thousands(roll_up.wanted)), style)
        });
        match &matrix {
            Some(matrix) => {
                grid.column(left(&matrix.title()).rank(1), &|domain| matrix.cell(domain, theme))
            }
            None => grid.column(left("nodes").rank(2), &|domain| host_list_cell(context, domain)),
        };
        grid.column(right("memory").rank(4).needs_width(60), &|domain| {
            let holds = domain.after.and_then(|domain| previewed.replica_holds(domain));
            holds.map_or(blank(), |holds| plain(size(holds.memory)))
        })
        .in_headings(&|roll_up| plain(size(narrow(roll_up.holds.memory))));
        grid.column(right(cluster.words().threads).rank(5).needs_width(60), &|domain| {
            plain(write_milli(domain.shown.spec.threads))
        })
        .in_headings(&|roll_up| plain(write_milli(narrow(roll_up.holds.threads))));
        add_listed_columns(&mut grid, context, width, listings::domains::columns, &|domain| {
            ListedRow::from(domain)
        });

        let mut legend = Vec::new();
        if matrix.is_some() && !domains.is_empty() {
            legend.push(legend_entry(span("★", theme.leader), "leader", theme));
            legend.push(legend_entry(span("●", theme.replica), "follower", theme));
        }
        let if_empty =
            format!("No domains yet. Press {} to create one.", context.key(Action::Create));
        Contents::table(self.title(), grid.build(), &if_empty).with_footnotes(legend)
    }

    fn row_name(&self, model: &Model, row: &Row) -> Option<Name> {
        match row {
            Row::Member(id) => Some(model.cluster().domains.get(*id)?.name.clone()),
            Row::Heading(roll_up) => Some(roll_up.key()),
        }
    }

    fn can_fold(&self, row: &Row) -> bool {
        matches!(row, Row::Heading(_))
    }

    fn subject(&self, _: &Model, row: &Row) -> Option<Subject> {
        row.id().map(Subject::Domain)
    }

    fn on_key(&self, model: &Model, row: &Row, action: Action) -> Option<KeyEffect> {
        let Domain { name, spec, .. } = model.cluster().domains.get(row.id()?)?;
        let apply =
            |verb: DomainVerb| Effect::run(Command::domain(verb, name)).with_hint(verb.word());
        let rescale = |replicas| Effect::run(Command::Rescale { name: name.clone(), replicas });
        Some(match action {
            Action::Rescale => {
                Effect::OpenForm(Form::rescale_domain(name, spec.replicas)).with_hint("rescale")
            }
            Action::More => rescale(spec.replicas + 1).with_hint("replica"),
            Action::Fewer if spec.replicas > 1 => rescale(spec.replicas - 1).with_hint(""),
            Action::Idle if spec.state == DomainState::Active => apply(DomainVerb::Idle),
            Action::Wake if spec.state == DomainState::Idle => apply(DomainVerb::Wake),
            Action::Enable if spec.state == DomainState::Disabled => apply(DomainVerb::Enable),
            Action::Enable => apply(DomainVerb::Disable),
            Action::Edit => {
                Effect::OpenForm(Form::edit_domain(model.cluster(), name)).with_hint("edit")
            }
            Action::Delete => {
                let delete = Command::domain(DomainVerb::Delete, name);
                Effect::confirm(format!("Delete domain {name}?"), delete).with_hint("delete")
            }
            _ => return None,
        })
    }

    fn on_create(&self, model: &Model, _: Option<&Row>) -> Option<KeyEffect> {
        let first = ["profile", "replicas", "index", "threads", "cache", "memory", "spread"];
        let form = Form::create(model.cluster(), "Create domain", "create", &first);
        Some(Effect::OpenForm(form).with_hint("create"))
    }
}

/// The domain's state. For an active domain that will idle, it says when, and for an idle one,
/// whether there is room to wake it.
fn state_cell(context: &Context<'_>, domain: &Domain, is_wide: bool) -> Cell {
    let theme = context.theme;
    if let Some(due) = domain.due
        && domain.health() == Some(Health::Ok)
    {
        let left = due.saturating_sub(context.previewed.now());
        let rounded = if left > 60 { left.next_multiple_of(60) } else { left };
        return cell(format!("idles {}", write_duration(rounded)), theme.muted);
    }
    if domain.spec.state == DomainState::Idle {
        let (sign, words, style) = if context.previewed.admit(domain).is_ok() {
            ("✓", "can wake", theme.good)
        } else {
            ("✗", "cannot wake", theme.warning)
        };
        let text = if is_wide { format!("{sign} {words}") } else { sign.into() };
        return Cell::Text(vec![span("idle ", theme.muted), span(text, style)].into());
    }
    let (tone, word) = domain_state(domain);
    cell(word, theme.tone(tone))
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

#[derive(Clone, Copy)]
enum Role {
    Leader,
    Follower,
}

fn role_on(node: NodeId, domain: Option<&Domain>) -> Option<Role> {
    let domain = domain.filter(|domain| domain.is_on(node))?;
    Some(if domain.leader == Some(node) { Role::Leader } else { Role::Follower })
}

/// The nodes that the domains on the screen could be on, each with a short label.
struct Matrix {
    nodes: Vec<NodeId>,
    labels: Vec<String>,
}

/// The number at the end of a name, without leading zeros: `7` for `node07`.
fn trailing_number(name: &str) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    name[stem.len()..].trim_start_matches('0').to_owned()
}

/// The first letter of a name and its number: `n7` for `node07`.
fn initial_and_number(name: &str) -> String {
    name.chars().take(1).collect::<String>() + &trailing_number(name)
}

impl Matrix {
    /// Uses the longest kind of label that tells the nodes apart and fits in `width`, if any does.
    fn new(cluster: &Cluster, domains: &[&Domain], width: usize) -> Option<Self> {
        if cluster.nodes.len() > MAX_MATRIX_NODES {
            return None;
        }
        let could_host = |&id: &NodeId| {
            domains.iter().any(|domain| domain.spec.group == cluster.nodes[id].spec.group)
        };
        let nodes: Vec<_> = cluster.nodes.ids().filter(could_host).collect();
        for label in [str::to_owned, initial_and_number, trailing_number] {
            let labels: Vec<String> =
                nodes.iter().map(|&id| label(&cluster.nodes[id].name)).collect();
            let are_distinct = labels
                .iter()
                .enumerate()
                .all(|(index, label)| !label.is_empty() && !labels[..index].contains(label));
            if are_distinct && labels.join(" ").width() <= width {
                return Some(Self { nodes, labels });
            }
        }
        None
    }

    fn title(&self) -> String {
        self.labels.join(" ")
    }

    /// A glyph under each node's label. Hollow glyphs and crosses are the changes of a preview.
    fn cell(&self, domain: &Previewed<&Domain>, theme: &Theme) -> Cell {
        let mut line = Line::default();
        for (&node, label) in self.nodes.iter().zip(&self.labels) {
            let (glyph, style) = match (role_on(node, domain.before), role_on(node, domain.after)) {
                (Some(Role::Leader), Some(Role::Leader)) => ("★", theme.leader),
                (Some(Role::Follower), Some(Role::Follower)) => ("●", theme.replica),
                (_, Some(Role::Leader)) => ("☆", theme.ghost),
                (_, Some(Role::Follower)) => ("○", theme.ghost),
                (Some(_), None) => ("×", theme.ghost),
                (None, None) => ("·", theme.muted),
            };
            let gap = if line.spans.is_empty() { "" } else { " " };
            line.push_span(span(format!("{gap}{glyph:^width$}", width = label.width()), style));
        }
        Cell::Text(line)
    }
}
