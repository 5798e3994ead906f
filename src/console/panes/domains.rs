//! The domains, with the matrix of leaders and followers.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::panes::roll_up::{Row, namespace, roll_up, roll_up_name};
use crate::console::sifting::{Sifting, sort_by_name};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::command::DomainVerb;
use crate::engine::domains::{Domain, DomainState};
use crate::engine::place::Ask;
use crate::engine::settings::Keyword;
use crate::engine::table::{DomainId, NodeId};
use crate::engine::units::narrow;
use crate::engine::{Cluster, Command, Name, keywords};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::report::figures::{hosts, size};
use crate::report::wording::notes;
use crate::report::wording::states::{domain_state, replicas};
use crate::workspace::Subject;

const MOST_COLUMNS: usize = 64;

/// The nodes that the domains on the screen could be on, each with its heading; `None` if they are
/// too many.
fn matrix(scene: &Scene<'_>, domains: &[&Domain], width: usize) -> Option<Vec<(NodeId, String)>> {
    let nodes = Some(&scene.then.nodes).filter(|nodes| nodes.len() <= MOST_COLUMNS)?;
    let nodes: Vec<_> = nodes
        .iter()
        .filter(|(_, node)| domains.iter().any(|domain| domain.spec.group == node.spec.group))
        .collect();
    let number = |name: &str| {
        name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
            .trim_start_matches('0')
            .to_owned()
    };
    let short = |name: &str| name.chars().take(1).collect::<String>() + &number(name);
    let ways: [&dyn Fn(&str) -> String; 3] = [&str::to_owned, &short, &number];
    ways.into_iter()
        .map(|heading| {
            nodes.iter().map(|&(id, node)| (id, heading(&node.name))).collect::<Vec<_>>()
        })
        .find(|columns| {
            let is_clear = columns.iter().enumerate().all(|(at, (_, heading))| {
                !heading.is_empty() && columns[..at].iter().all(|(_, other)| other != heading)
            });
            is_clear
                && columns.iter().map(|(_, heading)| heading.width() + 1).sum::<usize>()
                    <= width + 1
        })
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
        let style = if now.is_some_and(|now| now.hosts == domain.hosts) {
            Style::new()
        } else {
            theme.ghost
        };
        let leader = domain.leader.into_iter().flat_map(|leader| {
            [span("★", theme.leader), span(format!("{} ", scene.then.nodes[leader].name), style)]
        });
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
        span(
            format!("{}{glyph:^width$}", if nth > 0 { " " } else { "" }, width = heading.width()),
            style,
        )
    };
    Cell::Text(columns.iter().enumerate().map(mark).collect())
}

fn state(scene: &Scene<'_>, domain: &Domain, is_wide: bool) -> Cell {
    let ((tone, word), theme) = (domain_state(domain), scene.theme);
    match domain.due.filter(|_| word == "active").map(|due| due.saturating_sub(scene.then.now())) {
        Some(left) => cell(
            format!(
                "idles {}",
                write_duration(if left > 60 { left.next_multiple_of(60) } else { left })
            ),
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

fn on_domain(cluster: &Cluster, domain: &Domain, action: Action) -> Option<Reaction> {
    let (name, replicas, state) = (&domain.name, domain.spec.replicas, domain.spec.state);
    let (act, rescale) = (
        |verb: DomainVerb| (verb.word(), Effect::run(Command::domain(verb, name))),
        |replicas| Effect::run(Command::Rescale { name: name.clone(), replicas }),
    );
    Some(match action {
        Action::Rescale => ("rescale", Effect::form(Form::rescale(name, replicas))),
        Action::More => ("replica", rescale(replicas + 1)),
        Action::Fewer if replicas > 1 => ("", rescale(replicas - 1)),
        Action::Idle if state == DomainState::Active => act(DomainVerb::Idle),
        Action::Wake if state == DomainState::Idle => act(DomainVerb::Wake),
        Action::Enable => act(if state == DomainState::Disabled {
            DomainVerb::Enable
        } else {
            DomainVerb::Disable
        }),
        Action::Edit => ("edit", Effect::form(Form::edit_domain(cluster, name))),
        Action::Delete => (
            "delete",
            Effect::confirm(
                format!("Delete domain {name}?"),
                Command::domain(DomainVerb::Delete, name),
            ),
        ),
        _ => return None,
    })
}

pub struct Domains;

keywords!(Sort { Name = "name", Health = "health", Replicas = "replicas", Memory = "memory" });

impl Pane for Domains {
    type Row = Row<DomainId>;
    type Sort = Sort;

    const TITLE: &'static str = "Domains";
    const TAKES_MARKS: bool = true;

    fn list(
        model: &Model,
        Sifting { filter, sort, toggled }: &Sifting<'_, Sort>,
        rows: &mut Vec<Self::Row>,
    ) {
        let cluster = model.cluster();
        let passes =
            |domain: &Domain| filter.passes([&*domain.name, domain_state(domain).1].into_iter());
        let domains = &cluster.domains;
        let mut ids: Vec<_> = domains
            .iter()
            .filter(|(_, domain)| filter.is_empty() || passes(domain))
            .map(|(id, _)| id)
            .collect();
        let holds = |domain: &Domain| cluster.replica_holds(domain).unwrap_or_default();
        match sort {
            Some(Sort::Name) => sort_by_name(&mut ids, |id| &domains[id].name),
            Some(Sort::Health) => ids.sort_by_cached_key(|&id| {
                Reverse((domains[id].health(), Reverse(domains[id].spec.state)))
            }),
            Some(Sort::Replicas) => {
                ids.sort_by_cached_key(|&id| Reverse(domains[id].spec.replicas))
            }
            Some(Sort::Memory) => ids.sort_by_cached_key(|&id| Reverse(holds(&domains[id]).memory)),
            None => {}
        }
        let figures = |id| {
            let domain = &domains[id];
            (domain.hosts.len() as u64, domain.hosts.len() as u64 + domain.missing(), holds(domain))
        };

        roll_up(rows, toggled, &ids, |id| namespace(&domains[id].name), figures);
    }

    fn name(model: &Model, row: &Self::Row) -> Option<Name> {
        row.name(|id| Some(model.cluster().domains.get(id)?.name.clone()))
    }

    fn folds(_: &Model, row: &Self::Row) -> bool {
        row.id().is_none()
    }

    fn subject(_: &Model, row: &Self::Row) -> Option<Subject> {
        row.id().map(Subject::Domain)
    }

    fn on_key(model: &Model, row: &Self::Row, action: Action) -> Option<Reaction> {
        on_domain(model.cluster(), model.cluster().domains.get(row.id()?)?, action)
    }

    fn create(model: &Model, _: Option<&Self::Row>) -> Option<Reaction> {
        let first = ["profile", "replicas", "index", "threads", "cache", "memory", "spread"];
        Some((
            "create",
            Effect::form(Form::new(
                model.cluster(),
                "Create domain".into(),
                "create",
                None,
                &first,
            )),
        ))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let inner = scene.list_frame(area, list, Self::TITLE);
        let visible = scene.visible(
            list,
            scene.previewed().filter_map(|name| scene.then.domains.id(name)).map(Row::One),
        );
        let pair = |row: &Self::Row| {
            if let Row::One(id) = row {
                (scene.now.domains.get(*id), scene.then.domains.get(*id))
            } else {
                (None, None)
            }
        };
        let domains: Vec<_> = visible
            .iter()
            .map(|(_, row)| pair(row))
            .filter_map(|(now, then)| then.or(now))
            .collect();
        let (is_wide, names) = (
            inner.width >= 60,
            domains.iter().map(|domain| domain.name.width()).max().unwrap_or(0),
        );
        let columns = matrix(
            scene,
            &domains,
            usize::from(inner.width)
                .saturating_sub(names.clamp(6, 24) + if is_wide { 32 } else { 14 }),
        );
        let row = |(at, row): &(Option<usize>, Self::Row)| {
            if let Row::Many(sum) = row {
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
                return Some(GridRow { at: *at, is_changed: false, cells });
            }
            let (now, then) = pair(row);
            let (domain, muted) = (then.or(now)?, scene.theme.muted);
            let memory = then
                .and_then(|domain| scene.then.replica_holds(domain))
                .map(|holds| size(holds.memory));
            let flags = [
                (domain.spec.oversubscribe, "shares threads"),
                (domain.spec.read_only, "read-only"),
                (domain.spec.protected, "protected"),
            ];
            let cells = vec![
                cell(
                    &*domain.name,
                    if now.is_some() && then.is_some() { Style::new() } else { scene.theme.ghost },
                ),
                then.map_or(cell("deleted", scene.theme.ghost), |domain| {
                    state(scene, domain, is_wide)
                }),
                plain(replicas(domain)),
                placement(scene, now, then, columns.as_deref()),
                plain(memory.unwrap_or_default()),
                plain(write_milli(domain.spec.threads)),
                cell(
                    flags
                        .into_iter()
                        .filter(|&(is, _)| is)
                        .map(|(_, words)| words)
                        .collect::<Vec<_>>()
                        .join(", "),
                    muted,
                ),
                cell(
                    notes::note_with_caveats(Ask::replica(None, &domain.spec))
                        .unwrap_or_default()
                        .chars()
                        .take(44)
                        .collect::<String>(),
                    scene.theme.warning,
                ),
            ];
            Some(GridRow { at: *at, is_changed: scene.is_changed(&domain.name), cells })
        };
        let rows = visible.iter().filter_map(row).collect();
        let heading = columns.as_ref().map_or("nodes".into(), |columns| {
            columns.iter().map(|(_, heading)| heading.as_str()).collect::<Vec<_>>().join(" ")
        });
        // The matrix shows how many replicas there are, so it outlasts their count.
        let (count_rank, nodes_rank) = if columns.is_some() { (2, 1) } else { (1, 2) };
        let titles = [
            ("domain", 0),
            ("state", 0),
            (if is_wide { ">replicas" } else { ">" }, count_rank),
            (&*heading, nodes_rank),
            (">memory", minor(inner, 4, 60)),
            (">threads", minor(inner, 5, 60)),
            ("", minor(inner, 6, 90)),
            ("note", 3),
        ];
        scene.list(
            inner,
            list,
            &titles,
            rows,
            format!("No domains yet. Press {} to create one.", scene.key(Action::Create)),
        );
        let legend =
            [("★", scene.theme.leader, " leader"), ("●", scene.theme.replica, " follower")];
        scene.footnote(
            area,
            legend
                .into_iter()
                .filter(|_| columns.is_some() && !domains.is_empty())
                .map(|(glyph, style, words)| {
                    vec![span(glyph, style), span(words, scene.theme.muted)]
                })
                .collect(),
        );
    }
}
