//! The answer of `fit`: how many more copies of some work the cluster has room for, and what runs
//! out first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::domain::{DomainSpec, Spread};
use crate::engine::model::shortage::OwnedAsk;
use crate::language::text::{counted, thousands, truncated_list};
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{cores, hosts, size, task_size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{groups, rules, unsure, vms};

pub const FAILS_ALREADY: &str = "Some loss hurts already; `survive` says which.";

pub struct FitView<'a> {
    pub cluster: &'a Cluster,
    pub query: &'a FitQuery,
    pub fit: &'a Fit,
}

impl<'a> View<'a> for FitView<'a> {
    fn page(&self) -> Page {
        let mut page = page(self.cluster, self.query, self.fit);
        page.append(self.notes().page());
        page
    }

    /// JSON has the figures as fields, and not as a row.
    fn rows(&self) -> Option<Rows<'a>> {
        None
    }

    fn csv_rows(&self) -> Option<Rows<'a>> {
        Some(one_row(self.fit))
    }

    fn json(&self) -> Value {
        let mut json = one_row(self.fit).objects().next().unwrap_or_default();
        json["message"] = json!(headline(self.cluster, self.query, self.fit));
        json
    }

    fn unsure(&self) -> Unsure {
        self.fit.unsure.clone()
    }

    fn reason(&self) -> Option<&'static str> {
        if self.fit.count? < self.query.at_least? { Some("too_little_room") } else { None }
    }

    fn notes(&self) -> Notes {
        let mut notes = Notes::of_cluster(self.cluster);
        if let Ok(need) = self.query.unit.need(self.cluster) {
            for (_, node) in self.cluster.nodes_of(need.group()) {
                notes.add_node(node);
            }
        }
        notes
    }
}

fn one_row(fit: &Fit) -> Rows<'_> {
    let mut columns = Columns::<&Fit>::new();
    columns.add("count", |fit| json!(fit.count));
    columns.add("limited_by", |fit| json!(fit.limited_by));
    columns.add("stranded_cores", |fit| json!(fit.stranded.map(|(cores, _)| values::milli(cores))));
    columns.add("stranded_memory", |fit| json!(fit.stranded.map(|(_, bytes)| bytes)));
    columns.add("unsure", |fit| unsure::json(&fit.unsure));
    columns.rows([fit])
}

fn headline(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> String {
    let probably = unsure::probably(&fit.unsure);
    let Some(count) = fit.count else {
        return format!("Any number {probably}fit: it takes nothing that runs out.");
    };
    let verb = if count == 1 { "fits" } else { "fit" };
    let mut text = format!("{} more {probably}{verb}", thousands(count));
    if let Unit::Manifest(manifest) = &query.unit
        && count > 0
    {
        text += &format!(" ({})", counted(count * manifest.pods(), "pod"));
    }
    if query.survive {
        text += &format!(" with a {} to spare", cluster.terms().node);
    }
    if let Some(wanted) = query.at_least
        && count < wanted
    {
        text += &format!(", not the {} wanted", thousands(wanted));
    }
    text += &format!(". What stops the next: {}.", cluster.words().limit(&fit_limit(fit)));
    if query.unit.ignores_shares(cluster) {
        text += &format!(" {}", cluster.presentation().explanations.shares_not_counted);
    }
    text
}

/// The answer without its notes.
pub fn page(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> Page {
    let is_enough = fit.count.is_none_or(|count| count >= query.at_least.unwrap_or(1));
    let tone = if is_enough { unsure::tone(&fit.unsure, Tone::Good) } else { Tone::Bad };
    let mut page = Page::of_line(tone, headline(cluster, query, fit));
    if query.unit.stated_group().is_none() {
        page.append(groups::chosen(cluster, cluster.usual_group()));
    }
    if fit.fails_already {
        page.add_line(Tone::Warning, FAILS_ALREADY);
    }
    let stranded = stranded_in(cluster, fit);
    if !stranded.is_empty() {
        page.add_line(
            Tone::Plain,
            format!("Stranded after that, free but of no use to another: {stranded}."),
        );
    }
    page.append(unsure::page(&fit.unsure));
    page
}

/// The count for a table's cell, with `≈` before it if it is unsure.
pub fn fit_count(fit: &Fit) -> String {
    let mark = if fit.unsure.is_empty() { "" } else { "≈ " };
    format!("{mark}{}", fit.count.map_or("no limit".into(), thousands))
}

/// The resource or rule that stops the next copy.
pub fn fit_limit(fit: &Fit) -> String {
    match fit.limited_by.as_deref().unwrap_or("") {
        "survive" => "room to lose a node".into(),
        code => code.replace('_', " "),
    }
}

/// The cores and memory that are left over once no more copies fit. Empty if none are.
pub fn stranded(fit: &Fit) -> String {
    match fit.stranded {
        None | Some((0, 0)) => String::new(),
        Some((milli, 0)) => format!("{}, no memory", cores(milli)),
        Some((milli, bytes)) => format!("{}, {}", cores(milli), size(bytes)),
    }
}

/// The same as [`stranded`], but where domains are VMs it counts vCPUs.
pub fn stranded_in(cluster: &Cluster, fit: &Fit) -> String {
    match fit.stranded {
        Some((milli, bytes)) if cluster.shows_vms() && (milli, bytes) != (0, 0) => {
            let memory = if bytes == 0 { "no memory".into() } else { size(bytes) };
            format!("{}, {memory}", vms::threads(cluster, milli))
        }
        _ => stranded(fit),
    }
}

/// Whether a list of the room for each profile and shape has a row for `unit`.
pub fn is_shown(cluster: &Cluster, unit: &Unit) -> bool {
    cluster.presentation().shows_slots || !matches!(unit, Unit::Job(_))
}

/// The size of one copy, such as `3 × 6 GiB index, 4 threads`.
pub fn unit_size(cluster: &Cluster, unit: &Unit) -> String {
    match unit.need(cluster) {
        Ok(OwnedAsk::Replica(domain)) => domain_size(cluster, &domain.spec),
        Ok(OwnedAsk::Task(_, spec)) => task_size(spec.request()),
        Err(_) => String::new(),
    }
}

fn domain_size(cluster: &Cluster, spec: &DomainSpec) -> String {
    let mut memory = match (spec.memory, spec.index) {
        (Some(memory), _) => size(memory),
        (None, _) if cluster.shows_vms() => size(vms::memory(cluster, spec)),
        (None, 0) => "no index".into(),
        (None, index) => format!("{} index", size(index)),
    };
    if spec.replicas > 1 {
        memory = format!("{} × {memory}", spec.replicas);
    }
    let mut parts = vec![memory, vms::threads(cluster, spec.threads)];
    if spec.gpus > 0 {
        parts.push(counted(spec.gpus, "GPU"));
    }
    if spec.replicas > 1 && spec.spread == Spread::Zone {
        parts.push("by zone".into());
    }
    if !spec.on.is_empty() {
        parts.push(format!("on {}", truncated_list(&spec.on, 1)));
    }
    parts.join(", ")
}

/// How many replicas or tasks each node has room for, considered in isolation, and the limit that
/// stops the next one. Nodes with the same result share a row, and the most room comes first.
pub fn room_by_node(cluster: &Cluster, unit: &Unit) -> Table {
    const MAX_ROWS: usize = 50;
    let Ok(need) = unit.need(cluster) else { return Table::default() };
    let terms = cluster.terms();
    let placer = need.placer(cluster);
    let mut nodes_by_result = BTreeMap::<_, Vec<&str>>::new();
    for (_, node) in cluster.nodes_of(need.group()) {
        let room = placer.room(node);
        let limit = match placer.causes(node).first() {
            Some(cause) => rules::cause_name(terms, cause),
            None => room
                .limiting_resource
                .map(|code| terms.limit(&code.replace('_', " ")).to_owned())
                .unwrap_or_default(),
        };
        nodes_by_result.entry((Reverse(room.count), limit)).or_default().push(&node.name);
    }
    let each = match need {
        OwnedAsk::Task(..) => "tasks each",
        OwnedAsk::Replica(_) => terms.reword("replicas each"),
    };
    let mut table = Table::new(&[left(terms.nodes), right(each), left("then")]);
    for ((Reverse(count), limit), nodes) in nodes_by_result.into_iter().take(MAX_ROWS) {
        let tone = if count == 0 { Tone::Muted } else { Tone::Plain };
        let count = if count == u64::MAX { "no limit".into() } else { thousands(count) };
        table.row(tone, vec![hosts(&nodes), count, limit]);
    }
    table
}
