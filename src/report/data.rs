//! The rows of JSON and CSV. Programs rely on these columns: they are added to, never changed.

use serde_json::{Value, json};

use crate::engine::event::Event;
use crate::engine::jobs::JobSpec;
use crate::engine::place::Ask;
use crate::engine::settings::Keyword;
use crate::engine::units::{CORE, Decimal, Milli};
use crate::engine::{Cluster, Name};
use crate::language::caveats::with_note;
use crate::language::codec::Codec;
use crate::language::quantity::write_clock;
use crate::language::request::Listing;
use crate::language::taints::TaintText;
use crate::plan::diff::host_names;
use crate::plan::fit::Fit;
use crate::plan::survive::Failure;
pub use crate::report::history::table as history_table;
use crate::report::vocabulary::native;
use crate::report::{
    bills, capabilities, changes, events, findings, groups, history, notes, plans, quotas, sifted,
    survival, tasks, templates, unsure,
};
use crate::workspace::Answer;

/// Rows are made as they are read, since there can be a million.
pub struct Rows<'a> {
    pub columns: Vec<&'static str>,
    pub rows: Box<dyn Iterator<Item = Vec<Value>> + 'a>,
}

/// Each column's name beside its value, so that the two cannot drift apart.
macro_rules! rows {
    ($source:expr, |$item:pat_param| { $(let $local:pat = $init:expr;)* } $($column:literal: $value:expr,)*) => {
        Rows {
            columns: vec![$($column),*],
            rows: Box::new($source.map(move |$item| {
                $(let $local = $init;)*
                vec![$(json!($value)),*]
            })),
        }
    };
}

pub(super) use rows;

pub fn milli(milli: Milli) -> Value {
    if milli.is_multiple_of(CORE) { json!(milli / CORE) } else { json!(milli as f64 / CORE as f64) }
}

pub fn decimal(decimal: Decimal) -> Value {
    if decimal.0.is_multiple_of(Decimal::SCALE) {
        json!(decimal.0 / Decimal::SCALE)
    } else {
        json!(decimal.to_f64())
    }
}

pub fn by_name(pairs: impl IntoIterator<Item = (Name, u64)>) -> Value {
    Value::Object(pairs.into_iter().map(|(name, count)| (name.to_string(), json!(count))).collect())
}

/// A value as one cell.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(words) => words.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Value::Object(entries) => entries
            .iter()
            .map(|(name, value)| format!("{name}={}", text(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

fn nodes(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.nodes.values(), |node| { let (used, has) = (node.used(), node.capacity); }
        "name": node.name, "state": node.spec.state.word(), "group": node.spec.group, "zone": node.spec.zone, "mode": node.spec.mode.word(),
        "memory_capacity": has.memory, "memory_used": used.memory,
        "threads_capacity": milli(has.threads), "threads_used": milli(used.threads),
        "gpus": has.gpus, "gpus_used": used.gpus, "storage": has.storage, "storage_used": used.storage,
        "slots": has.slots, "slots_used": used.slots,
        "replicas": node.ledger.replicas, "leaders": node.ledger.leaders, "overcommitted": cluster.overcommitted(node),
        "tags": node.spec.tags, "note": with_note(node.spec.note.as_ref(), &node.spec.unmodelled), "labels": node.spec.labels,
        "resources": by_name(node.spec.resources.iter().map(|(name, has)| (name.clone(), has.value))),
        "resources_used": by_name(node.spec.resources.keys().map(|name| (name.clone(), node.usage_of(name).0))),
        "taints": node.spec.taints.iter().map(|taint| TaintText::write(taint).typed()).collect::<Vec<_>>(),
    )
}

fn domains(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.domains.values(), |domain| {}
        "name": domain.name, "state": domain.spec.state.word(), "health": domain.health().map(Keyword::word),
        "replicas": domain.spec.replicas, "leader": domain.leader.map(|id| &cluster.nodes[id].name),
        "nodes": host_names(cluster, domain).collect::<Vec<_>>(), "note": notes::of_work(Ask::replica(None, &domain.spec)),
        "labels": domain.spec.work.labels, "group": domain.spec.group, "profile": domain.spec.profile,
        "threads": milli(domain.spec.threads), "memory": cluster.replica_holds(domain).map(|holds| holds.memory),
    )
}

fn jobs(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.jobs.iter(), |(id, job)| { let nodes = cluster.tasks_by_node(id); }
        "name": job.name, "count": job.spec.count, "running": job.running, "waiting": job.waiting(), "reason": cluster.wait_reason(job),
        "nodes": by_name(nodes.iter().map(|(&node, tasks)| (cluster.nodes[node].name.clone(), tasks.len() as u64))),
        "note": notes::of_work(Ask::task(None, &job.spec)), "labels": job.spec.work.labels, "service": job.spec.service,
        "group": job.spec.group, "consumer": job.spec.consumer, "user": job.spec.user, "shape": job.spec.shape,
        "cores": milli(job.spec.cores), "memory": job.spec.memory, "gpus": job.spec.gpus,
        "controller": job.spec.controller().map(Keyword::word), "part_of": job.spec.part_of(),
        "estimate": job.spec.expected(), "arrives": job.spec.arrives.map(write_clock), "reservation": job.spec.reservation,
    )
}

fn shares(cluster: &Cluster) -> Rows<'_> {
    let standings = cluster.fair_shares();
    rows!(cluster.shares(), |row| { let standing = standings.get(&row.id); let (consumer, a) = (&cluster.consumers[row.id], row.allotment); }
        "name": consumer.name, "group": consumer.spec.group, "ratio": decimal(row.figures.ratio), "demand": a.demand, "used": consumer.used,
        "allocated": a.allocated(), "allocated_own": a.own, "allocated_share": a.share, "allocated_borrow": a.borrow, "allocated_lend": a.lend,
        "share_quota": a.share_quota, "planned_quota": a.planned_quota,
        "borrow_from": by_name(cluster.named_loans(&row.borrow_from)), "lend_to": by_name(cluster.named_loans(&row.lend_to)),
        "note": consumer.spec.note, "usage": standing.map(|it| it.usage), "fair_share": standing.and_then(|it| it.factor),
    )
}

fn grants<'a>(cluster: &'a Cluster, spec: &'a JobSpec) -> Rows<'a> {
    rows!(cluster.nodes.values(), |node| { let grant = spec.grant(node, &cluster.settings); let a = grant.map(|grant| grant.amounts); }
        "name": node.name, "fits": grant.is_some(), "factor": grant.map(|grant| grant.factor.to_f64()),
        "dominant": grant.map(|grant| plans::task_resource(grant.dominant)), "unit": grant.map(|grant| grant.unit),
        "cores": a.map(|a| milli(a.threads)), "memory": a.map(|a| a.memory), "storage": a.map(|a| a.storage), "gpus": a.map(|a| a.gpus),
        "cost": grant.and_then(|grant| grant.cost).map(decimal),
    )
}

fn failures<'a>(cluster: &'a Cluster, failures: &'a [Failure]) -> Rows<'a> {
    let notes = |failure: &Failure| {
        let notes = notes::Notes::of_failures(cluster, std::slice::from_ref(failure));
        notes.entries().map(|(name, note)| format!("{name}: {note}")).collect::<Vec<_>>()
    };
    rows!(failures.iter(), |failure| { let losses = &failure.losses; }
        "name": failure.name, "survives": failure.survives, "degraded": survival::names(cluster, &losses.degraded),
        "down": survival::names(cluster, &losses.down), "waiting": survival::names(cluster, &losses.waiting),
        "restarts": survival::names(cluster, &losses.restarted), "notes": notes(failure),
        "unsure": unsure::json(&failure.unsure),
    )
}

pub fn differences<'a>(before: &Cluster, after: &Cluster) -> Rows<'a> {
    rows!(changes::differences(before, after).into_iter(), |found| {}
        "name": found.name, "kind": found.kind, "change": found.change, "message": found.words(),
    )
}

pub fn event_rows<'a>(
    cluster: &'a Cluster,
    events: impl Iterator<Item = &'a Event> + 'a,
) -> Rows<'a> {
    rows!(events, |event| {}
        "name": event.subject, "event": event.kind.word(), "time": write_clock(cluster.settings.clock.at(event.at)),
        "nodes": event.nodes, "count": event.count, "message": events::words(event, native(cluster, "task")).1,
    )
}

pub fn of(answer: &Answer) -> Option<Rows<'_>> {
    Some(match answer {
        Answer::Listing(Listing::Nodes, cluster) => nodes(cluster),
        Answer::Listing(Listing::Domains, cluster) => domains(cluster),
        Answer::Listing(Listing::Jobs, cluster) => jobs(cluster),
        Answer::Listing(Listing::Shares, cluster) => shares(cluster),
        Answer::Listing(Listing::Quotas, cluster) => quotas::rows(cluster),
        Answer::Listing(Listing::Budgets, cluster) => crate::report::budgets::rows(cluster),
        Answer::Listing(Listing::Profiles, cluster) => templates::profile_rows(cluster),
        Answer::Listing(Listing::Shapes, cluster) => templates::shape_rows(cluster),
        Answer::Listing(Listing::Machines, cluster) => templates::machine_rows(cluster),
        Answer::Listing(Listing::Groups, cluster) => groups::rows(cluster),
        Answer::Listing(Listing::Tasks, cluster) => tasks::rows(cluster),
        Answer::Listing(Listing::Bills, cluster) => bills::rows(cluster),
        Answer::Listing(Listing::History, cluster) => history::rows(cluster),
        Answer::Capabilities(all, cluster) => capabilities::rows(cluster, all),
        Answer::Events(log, cluster) => event_rows(
            cluster,
            log.iter()
                .filter_map(|entry| entry.outcome.as_ref().ok())
                .flat_map(|events| &events.list),
        ),
        Answer::Findings(all, cluster) => findings::rows(cluster, all),
        Answer::Size(spec, cluster) => grants(cluster, spec),
        Answer::Survive(list, cluster) => failures(cluster, list),
        Answer::Grow(list, _) => crate::report::purchases::rows(list),
        Answer::Advice(_) | Answer::Accepted(_) => crate::report::advice::rows(answer.advice()?)?,
        Answer::Replay(replay) => crate::report::replay::rows(replay),
        Answer::Reliefs(all) => crate::report::replay::relief_rows(all),
        Answer::Listing(Listing::Partitions, cluster) => crate::report::partitions::rows(cluster),
        Answer::Listing(Listing::Reservations, cluster) => {
            crate::report::reservations::rows(cluster)
        }
        Answer::Compare(all) => crate::report::compare::rows(all),
        Answer::Diff(before, after) => differences(before, after),
        Answer::Sifted(all, sieve) => sifted::pick(all, sieve).ok()?.rows(),
        _ => return None,
    })
}

/// One row, for CSV; JSON has the same fields at the top of its object.
pub fn fit(fit: &Fit) -> Rows<'_> {
    rows!(std::iter::once(fit), |fit| {}
        "count": fit.count, "limited_by": fit.limited_by,
        "stranded_cores": fit.stranded.map(|(cores, _)| milli(cores)), "stranded_memory": fit.stranded.map(|(_, bytes)| bytes),
        "unsure": unsure::json(&fit.unsure),
    )
}

impl Rows<'_> {
    pub fn objects(self) -> impl Iterator<Item = serde_json::Map<String, Value>> {
        self.rows.map(move |row| {
            self.columns.iter().map(|column| (*column).to_owned()).zip(row).collect()
        })
    }
}
