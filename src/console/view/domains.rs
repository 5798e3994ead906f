//! The domains, with the matrix of leaders and followers; and leaders per node.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::bar::{Bar, Ink};
use super::grid::{Cell, GridRow, cell, minor, plain};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::{RollUp, Row};
use crate::engine::domains::{Domain, DomainState};
use crate::engine::node::Node;
use crate::engine::place::Ask;
use crate::engine::table::NodeId;
use crate::engine::units::narrow;
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::report::figures::{hosts, size};
use crate::report::listings::{domain_state, replicas};
use crate::report::notes;

const MOST_COLUMNS: usize = 64;

/// The nodes that the domains on the screen could be on, each with its heading; `None` if they are too many.
fn matrix(scene: &Scene<'_>, domains: &[&Domain], width: usize) -> Option<Vec<(NodeId, String)>> {
    let nodes = Some(&scene.then.nodes).filter(|nodes| nodes.len() <= MOST_COLUMNS)?;
    let nodes: Vec<_> =
        nodes.iter().filter(|(_, node)| domains.iter().any(|domain| domain.spec.group == node.spec.group)).collect();
    let number = |name: &str| {
        name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].trim_start_matches('0').to_owned()
    };
    let short = |name: &str| name.chars().take(1).collect::<String>() + &number(name);
    let ways: [&dyn Fn(&str) -> String; 3] = [&str::to_owned, &short, &number];
    ways.into_iter().map(|heading| nodes.iter().map(|&(id, node)| (id, heading(&node.name))).collect::<Vec<_>>()).find(
        |columns| {
            let is_clear = columns.iter().enumerate().all(|(at, (_, heading))| {
                !heading.is_empty() && columns[..at].iter().all(|(_, other)| other != heading)
            });
            is_clear && columns.iter().map(|(_, heading)| heading.width() + 1).sum::<usize>() <= width + 1
        },
    )
}

fn placement(
    scene: &Scene<'_>,
    now: Option<&Domain>,
    then: Option<&Domain>,
    columns: Option<&[(NodeId, String)]>,
) -> Cell {
    let (theme, role) = (scene.theme, |domain: Option<&Domain>, node| {
        domain.filter(|domain| domain.is_on(node)).map(|domain| domain.leader == Some(node))
    });
    let Some(columns) = columns else {
        let Some(domain) = then else { return plain("") };
        let followers: Vec<_> = domain
            .hosts
            .iter()
            .filter(|&&host| Some(host) != domain.leader)
            .take(50)
            .map(|&host| &*scene.then.nodes[host].name)
            .collect();
        let style = if now.is_some_and(|now| now.hosts == domain.hosts) { Style::new() } else { theme.ghost };
        let leader = domain
            .leader
            .into_iter()
            .flat_map(|leader| [span("★", theme.leader), span(format!("{} ", scene.then.nodes[leader].name), style)]);
        return Cell::Text(leader.chain([span(hosts(&followers), style)]).collect());
    };
    let mark = |(nth, (node, heading)): (usize, &(NodeId, String))| {
        let (glyph, style) = match (role(now, *node), role(then, *node)) {
            (Some(true), Some(true)) => ("★", theme.leader),
            (Some(false), Some(false)) => ("●", theme.replica),
            (_, Some(true)) => ("☆", theme.ghost),
            (_, Some(false)) => ("○", theme.ghost),
            (Some(_), None) => ("×", theme.ghost),
            (None, None) => ("·", theme.muted),
        };
        span(format!("{}{glyph:^width$}", if nth > 0 { " " } else { "" }, width = heading.width()), style)
    };
    Cell::Text(columns.iter().enumerate().map(mark).collect())
}

fn state(scene: &Scene<'_>, domain: &Domain, is_wide: bool) -> Cell {
    let ((tone, word), theme) = (domain_state(domain), scene.theme);
    match domain.due.filter(|_| word == "active").map(|due| due.saturating_sub(scene.then.now())) {
        Some(left) => cell(
            format!("idles {}", write_duration(if left > 60 { left.next_multiple_of(60) } else { left })),
            theme.muted,
        ),
        None if domain.spec.state == DomainState::Idle => {
            let (mark, words, style) = if scene.then.admit(domain).is_ok() {
                ("✓", " can wake", theme.good)
            } else {
                ("✗", " cannot wake", theme.warning)
            };
            Cell::Text(Line::from(vec![
                span("idle ", theme.muted),
                span(format!("{mark}{}", if is_wide { words } else { "" }), style),
            ]))
        }
        None => cell(word, theme.tone(tone)),
    }
}

pub fn roll_up_name(scene: &Scene<'_>, roll_up: &RollUp) -> Cell {
    Cell::Text(Line::from(vec![
        span(if roll_up.is_open { "▾ " } else { "▹ " }, scene.theme.muted),
        span(&*roll_up.name, Style::new().bold()),
    ]))
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let inner = scene.list_frame(area, Pane::Domains, "Domains");
    let visible =
        scene.visible(Pane::Domains, scene.previewed().filter_map(|name| scene.then.domains.id(name)).map(Row::Domain));
    let pair = |row: &Row| {
        if let Row::Domain(id) = row { (scene.now.domains.get(*id), scene.then.domains.get(*id)) } else { (None, None) }
    };
    let domains: Vec<_> = visible.iter().map(|(_, row)| pair(row)).filter_map(|(now, then)| then.or(now)).collect();
    let (is_wide, names) = (inner.width >= 60, domains.iter().map(|domain| domain.name.width()).max().unwrap_or(0));
    let columns = matrix(
        scene,
        &domains,
        usize::from(inner.width).saturating_sub(names.clamp(6, 24) + if is_wide { 32 } else { 14 }),
    );
    let row = |(at, row): &(Option<usize>, Row)| {
        if let Row::RollUp(sum) = row {
            let placed = cell(
                format!("{}/{}", thousands(sum.placed), thousands(sum.wanted)),
                if sum.placed < sum.wanted { scene.theme.warning } else { Style::new() },
            );
            let cells = vec![
                roll_up_name(scene, sum),
                cell(counted(sum.members, "domain"), scene.theme.muted),
                placed,
                plain(""),
                plain(size(narrow(sum.holds.memory))),
                plain(write_milli(narrow(sum.holds.threads))),
            ];
            return Some(GridRow { at: *at, is_marked: false, cells });
        }
        let (now, then) = pair(row);
        let (domain, muted) = (then.or(now)?, scene.theme.muted);
        let memory = then.and_then(|domain| scene.then.replica_holds(domain)).map(|holds| size(holds.memory));
        let flags = [
            (domain.spec.oversubscribe, "shares threads"),
            (domain.spec.read_only, "read-only"),
            (domain.spec.protected, "protected"),
        ];
        let cells = vec![
            cell(&*domain.name, if now.is_some() && then.is_some() { Style::new() } else { scene.theme.ghost }),
            then.map_or(cell("deleted", scene.theme.ghost), |domain| state(scene, domain, is_wide)),
            plain(replicas(domain)),
            placement(scene, now, then, columns.as_deref()),
            plain(memory.unwrap_or_default()),
            plain(write_milli(domain.spec.threads)),
            cell(flags.into_iter().filter(|&(is, _)| is).map(|(_, words)| words).collect::<Vec<_>>().join(", "), muted),
            cell(
                notes::of_work(Ask::replica(None, &domain.spec))
                    .unwrap_or_default()
                    .chars()
                    .take(44)
                    .collect::<String>(),
                scene.theme.warning,
            ),
        ];
        Some(GridRow { at: *at, is_marked: scene.is_marked(&domain.name), cells })
    };
    let rows = visible.iter().filter_map(row).collect();
    let heading = columns.as_ref().map_or("nodes".into(), |columns| {
        columns.iter().map(|(_, heading)| heading.as_str()).collect::<Vec<_>>().join(" ")
    });
    let titles = [
        ("domain", 0),
        ("state", 0),
        (if is_wide { ">replicas" } else { ">" }, 1),
        (&*heading, 2),
        (">memory", minor(inner, 4, 60)),
        (">threads", minor(inner, 5, 60)),
        ("", minor(inner, 6, 90)),
        ("note", 3),
    ];
    scene.list(
        inner,
        Pane::Domains,
        &titles,
        rows,
        format!("No domains yet. Press {} to create one.", scene.key(Action::Create)),
    );
    let legend = [("★", scene.theme.leader, " leader"), ("●", scene.theme.replica, " follower")];
    scene.footnote(
        area,
        legend
            .into_iter()
            .filter(|_| columns.is_some() && !domains.is_empty())
            .map(|(glyph, style, words)| vec![span(glyph, style), span(words, scene.theme.muted)])
            .collect(),
    );
}

/// For the selected domain's hosts first, since with many nodes only a few can be shown.
pub fn leaders(scene: &mut Scene<'_>, area: Rect) {
    let (inner, cluster) = (scene.panel(area, "Leaders"), scene.now);
    let selected = if let Some(Row::Domain(id)) = scene.app.lists[Pane::Domains].selection() {
        cluster.domains.get(*id)
    } else {
        None
    };
    let group = selected.map(|domain| &domain.spec.group);
    let height = usize::from(inner.height);
    let mut nodes: Vec<_> = cluster
        .nodes
        .iter()
        .take(MOST_COLUMNS)
        .filter(|(_, node)| group.is_none_or(|group| node.spec.group == *group))
        .map(|(id, _)| id)
        .collect();
    if let Some(domain) = selected.filter(|_| nodes.len() > height || nodes.is_empty()) {
        nodes.retain(|&node| !domain.is_on(node));
        nodes.splice(..0, domain.hosts_from_leader().take(height));
    }
    let nodes: Vec<_> = nodes.into_iter().take(height).map(|id| &cluster.nodes[id]).collect();
    let most = nodes.iter().map(|node| node.ledger.leaders).max().unwrap_or(0).max(4);
    let row = |node: &&Node| {
        let leaders = node.ledger.leaders;
        GridRow::of(vec![
            plain(&*node.name),
            Cell::Bar(Bar::new(&[(Ink::Firm, leaders.into())], most.into())),
            cell(leaders.to_string(), scene.theme.leader),
        ])
    };
    let rows = nodes.iter().map(row).collect();
    scene.grid(inner, None, &[("", 0), ("", 1), ("", 0)], rows);
}
