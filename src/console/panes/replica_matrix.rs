//! The matrix of the Domains pane, which has a column for each node and shows where each domain's
//! leader and followers are.

use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::basics::theme::Theme;
use crate::console::list::context::Previewed;
use crate::console::widgets::columns::Cell;
use crate::console::widgets::text::span;
use crate::engine::Cluster;
use crate::engine::model::domain::Domain;
use crate::engine::model::table::NodeId;

/// With more nodes than this, each domain's hosts are listed instead of drawn as a matrix.
const MAX_MATRIX_NODES: usize = 64;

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
pub struct Matrix {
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
    pub fn new(cluster: &Cluster, domains: &[&Domain], width: usize) -> Option<Self> {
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

    pub fn title(&self) -> String {
        self.labels.join(" ")
    }

    /// A glyph under each node's label. Hollow glyphs and crosses are the changes of a preview.
    pub fn cell(&self, domain: &Previewed<&Domain>, theme: &Theme) -> Cell {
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
