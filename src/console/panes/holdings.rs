//! What the selected node holds, the largest first, and the sum that leaves what is free.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::keymap::Action;
use crate::console::panes::nodes::NodeRow;
use crate::console::panes::why;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, below, span};
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::Node;
use crate::engine::residents::Holder;
use crate::engine::settings::Keyword;
use crate::language::text::thousands;
use crate::report::answers::why::node::{arithmetic, capacity, description, how_held};
use crate::report::figures::amount;
use crate::report::page::{Page, Tone};
use crate::report::vocabulary::native;

const SHOWN: [Resource; 2] = [Resource::Memory, Resource::Threads];

fn row(node: &Node, name: &str, ink: Ink, holds: Amounts, how: Cell) -> GridRow {
    let figure = |r| plain(if holds[r] == 0 { String::new() } else { amount(r, holds[r]) });
    let gauges = SHOWN
        .into_iter()
        .flat_map(|r| [Cell::Bar(Bar::new(&[(ink, holds[r])], node.capacity[r])), figure(r)]);
    GridRow::of(
        [plain(name)].into_iter().chain(gauges).chain([figure(Resource::Gpus), how]).collect(),
    )
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (cluster, theme) = (scene.now, scene.theme);
    let Some(id) = scene.app.panes.nodes.selection().and_then(NodeRow::id) else {
        return why::draw(scene, area);
    };
    let (node, holders) = (&cluster.nodes[id], cluster.holders(id));
    let mut inner = scene.panel(area, &format!("What {} holds", node.name));
    let (mut head, mut sums) = (Page::default(), Page::default());
    let (tone, words) = description(cluster, node);
    head.say(tone, words);
    head.say(Tone::Muted, capacity(scene.now, node));
    for &r in Resource::ALL
        .iter()
        .filter(|&&r| node.capacity[r] > 0 && (SHOWN.contains(&r) || node.used()[r] > 0))
    {
        sums.say(
            Tone::Plain,
            format!(
                "{:8} {}",
                native(scene.now, r.word()),
                arithmetic(node, r, ["reserved", native(scene.now, "tasks")])
            ),
        );
    }
    // The holders come first, then the sums, and the description if there is room for all.
    let (head, sums, wanted) = (head.lines(), sums.lines(), holders.len() + 2);
    let sums = &sums[..if usize::from(inner.height) > wanted + sums.len() {
        sums.len()
    } else {
        SHOWN.len().min(sums.len())
    }];
    if usize::from(inner.height) > wanted + sums.len() + head.len() {
        inner = below(inner, scene.text(inner, &head, "") + 1);
    }
    let room = usize::from(inner.height).saturating_sub(sums.len() + 1).max(1);
    let held = |holder: &Holder| {
        let how = cell(how_held(cluster, id, holder), theme.muted);
        row(node, cluster.work_name(holder.work), Ink::of_work(holder.work), holder.holds, how)
    };
    let reserved = Some(node.spec.reserved()).filter(|&reserved| reserved != Amounts::default());
    let reserved =
        reserved.map(|holds| row(node, "reserved", Ink::Reserved, holds, cell("", Style::new())));
    let rows: Vec<_> = holders.iter().take(room).map(held).chain(reserved).take(room).collect();
    let used = rows.len() + 1;
    let columns = [
        ("held by", 0),
        ("memory", 1),
        (">", 0),
        ("threads", 2),
        (">", 0),
        (">GPUs", 3),
        ("", minor(inner, 4, 60)),
    ];
    if rows.is_empty() {
        scene.remark(inner, "Nothing runs here.");
    }
    scene.grid(inner, None, &columns, rows);
    let rest = below(inner, used + usize::from(used + sums.len() < inner.height.into()));
    sums.iter()
        .enumerate()
        .for_each(|(row, line)| scene.put(rest, row, &line.text.as_str().into()));
    if let more @ 1.. = holders.len().saturating_sub(room) {
        let words =
            format!("{} more; {} shows all", thousands(more as u64), scene.key(Action::Explain));
        scene.footnote(area, vec![vec![span(words, theme.muted)]]);
    }
}
