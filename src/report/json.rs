//! One JSON object for each answer. Programs rely on these fields: they are added to, never
//! changed.

use std::cell::RefCell;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::engine::Refusal;
use crate::engine::diagnosis::Cause;
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::workloads::rollout::Surge;
use crate::language::request::Listing;
use crate::plan::fixes::{Fix, Remedy};
use crate::report::data::{Rows, milli};
use crate::report::{advice, answer, bills, compare, data, fixes, plans, survival, unsure};
use crate::workspace::{Answer, Subject};

/// Writes its rows as they are made.
struct Stream<'a>(RefCell<Option<Rows<'a>>>);

impl Serialize for Stream<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flat_map(Rows::objects))
    }
}

#[derive(Serialize)]
pub struct Object<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Stream<'a>>,
}

fn cause(cause: &Cause) -> Value {
    match cause.need_and_free() {
        Some((need, free)) if matches!(cause, Cause::Short { resource: Resource::Threads, .. }) => {
            json!({"cause": cause.code(), "need": milli(need), "free": milli(free)})
        }
        Some((need, free)) => json!({"cause": cause.code(), "need": need, "free": free}),
        None => json!({"cause": cause.code()}),
    }
}

/// Nothing, unless there is a rolling update.
fn surges(surges: &[Surge]) -> Option<Value> {
    let each: Vec<_> = surges
        .iter()
        .map(|it| json!({"name": it.workload, "pods": it.pods, "fits": it.fits}))
        .collect();
    (!each.is_empty())
        .then(|| json!({"surge_fits": surges.iter().all(|surge| surge.fits), "surges": each}))
}

fn particulars(refusal: &Refusal) -> Vec<Value> {
    let mut all: Vec<_> =
        refusal.progress().map(|p| json!({"wanted": p.wanted, "fit": p.fit})).into_iter().collect();
    if let Refusal::NoCapacity(shortage) = refusal {
        let node = |(_, node, mut causes): (_, &Node, Vec<Cause>)| {
            causes.dedup_by(|a, b| a.code() == b.code());
            json!({"name": node.name, "causes": causes.iter().map(cause).collect::<Vec<_>>()})
        };
        all.extend(shortage.excess.iter().map(|excess| json!({"quota": excess.quota})));
        all.extend(surges(&shortage.surges));
        all.push(json!({"nodes": shortage.diagnose().map(node).collect::<Vec<_>>()}));
    }
    if let Refusal::CannotDrain { losses, blocked, after, .. } = refusal {
        all.push(json!({
            "degraded": survival::names(after, &losses.degraded),
            "down": survival::names(after, &losses.down),
            "waiting": survival::names(after, &losses.waiting),
            "blocked": survival::names(after, blocked),
        }));
    }
    all
}

fn fix_list(fixes: &[Fix]) -> Value {
    let object = |fix: &Fix| {
        let mut object = json!({"summary": fixes::summary(fix), "commands": fixes::commands(fix), "cost": fixes::cost(fix).1});
        if let Remedy::Move { bound } = fix.remedy {
            object["bound"] = bound.into();
        }
        if !fix.outcome.unsure.is_empty() {
            object["unsure"] = unsure::json(&fix.outcome.unsure).into();
        }
        object
    };
    json!({"fixes": fixes.iter().map(object).collect::<Vec<_>>()})
}

fn objects(rows: Rows<'_>) -> Vec<Map<String, Value>> {
    rows.objects().collect()
}

/// For a request that could not be carried out, such as a save to a full disk.
pub fn failure(text: &str, error: &str) -> Value {
    json!({"command": text, "ok": false, "reason": "invalid", "message": error})
}

pub fn object<'a>(text: &str, answer: &'a Answer, fixes: &[Fix]) -> Object<'a> {
    let mut fields = Map::new();
    let mut add = |value: Value| {
        if let Value::Object(more) = value {
            fields.extend(more)
        }
    };
    add(json!({"command": text, "ok": answer.reason().is_none()}));
    answer.reason().into_iter().for_each(|reason| add(json!({"reason": reason})));
    match answer {
        Answer::Accepted(accepted) => {
            add(
                json!({"events": objects(data::event_rows(&accepted.after, accepted.events.list.iter()))}),
            );
            if accepted.events.omitted > 0 {
                add(json!({"events_omitted": accepted.events.omitted}));
            }
            if !accepted.victims.is_empty() {
                add(json!({"victims": accepted.victims}));
            }
            surges(&accepted.surges).into_iter().for_each(&mut add);
            accepted.passed_over.iter().for_each(|kinds| add(json!({"passed_over": kinds})));
            let drains = crate::report::when::drains(&accepted.after, &accepted.events).to_string();
            if !drains.is_empty() {
                add(json!({"message": drains}));
            }
            if accepted.dry_run {
                add(json!({"dry_run": true}));
            }
            if let Some(advice) = &accepted.advice {
                advice::json(advice).into_iter().for_each(&mut add);
                add(json!({"diff": objects(data::differences(&accepted.before, &accepted.after))}));
            }
        }
        Answer::Advice(advice) => advice::json(advice).into_iter().for_each(&mut add),
        Answer::When(when, cluster) => add(super::when::json(cluster, when)),
        Answer::Sbatch(ruling, cluster) => add(super::sbatch::json(cluster, ruling)),
        Answer::Replay(replay) => add(super::replay::json(replay)),
        Answer::Grow(purchases, _) => add(super::purchases::json(purchases)),
        Answer::Compare(all) => add(compare::json(all)),
        Answer::Switched(switched) => {
            add(json!({"scenario": switched.now, "refused": switched.unmade}))
        }
        Answer::Refused(refused) => {
            add(json!({"message": answer::headline(refused)}));
            refused.member.iter().for_each(|member| add(json!({"member": member})));
            particulars(&refused.refusal).into_iter().for_each(&mut add);
            add(fix_list(fixes));
        }
        Answer::Why(subject, cluster) => {
            let (page, obstacle) = answer::explanation(cluster, subject, fixes);
            add(
                json!({"message": page.to_string(), "obstacle": obstacle.as_ref().map(Refusal::code)}),
            );
            obstacle.iter().flat_map(particulars).for_each(&mut add);
            if matches!(subject, Subject::Refusal(_)) {
                add(fix_list(fixes));
            }
        }
        Answer::Fit(query, fit, cluster) => {
            objects(data::fit(fit)).into_iter().for_each(|figures| add(figures.into()));
            add(json!({"message": plans::fit_headline(cluster, query, fit)}));
        }
        Answer::Survive(failures, cluster) => {
            add(json!({"message": survival::headline(cluster, failures).1}))
        }
        Answer::Listing(Listing::Bills, cluster) => add(bills::totals(cluster)),
        Answer::Wrote(path) => add(json!({"path": path.to_string_lossy()})),
        Answer::Report(dossier) => add(json!({"path": dossier.path.to_string_lossy()})),
        _ => {}
    }
    // A sure answer has no such field, whatever its rows have.
    match unsure::json(&answer.unsure()) {
        none if none.is_empty() => drop(fields.shift_remove("unsure")),
        some => drop(fields.insert("unsure".into(), some.into())),
    }
    let notes: Vec<_> = answer::notes(answer)
        .entries()
        .map(|(name, note)| json!({"name": name, "note": note}))
        .collect();
    if !notes.is_empty() {
        fields.insert("notes".into(), notes.into());
    }
    Object { fields, rows: data::of(answer).map(|rows| Stream(RefCell::new(Some(rows)))) }
}
