//! `show quotas`: each quota's caps, and how much of each is used.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::{Cap, Each, Measure, Quota, QuotaSpec, ROOT};
use crate::engine::model::spec::Keyword;
use crate::report::columns::{Columns, Rows};
use crate::report::listings::TableView;
use crate::report::page::{Tone, left};
use crate::report::values;
use crate::report::wording::{quotas, rules};

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no quotas.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<Quota>::new();
    columns.set_tone(|quota| if is_exceeded(quota) { Tone::Bad } else { Tone::Plain });
    columns.add("name", |quota| json!(quota.name)).shown_at(1, left("quota"));
    columns
        .add("of", |quota| json!(quota.spec.of.to_string()))
        .shown_at(2, left("of"))
        .with_text(|quota| scope(&quota.spec));
    columns.add("caps", |quota| by_measure(quota, |cap| cap.most));
    columns
        .add("used", |quota| by_measure(quota, Cap::used))
        .shown_at(3, left("used"))
        .with_text(|quota| quotas::usage(cluster, quota));
    columns.add("over", |quota| json!(is_exceeded(quota)));
    columns.add("consumer", |quota| json!(quota.spec.consumer));
    columns.add("qos", |quota| json!(quota.spec.qos));
    columns.add("each", |quota| json!(quota.spec.each.map(Keyword::word)));
    columns.rows(cluster.counted_quotas())
}

fn is_exceeded(quota: &Quota) -> bool {
    quota.caps.iter().any(Cap::is_exceeded)
}

/// An object with one figure of each cap, under the name of the cap's measure.
fn by_measure(quota: &Quota, figure: fn(&Cap) -> u64) -> Value {
    let mut object = json!({});
    for cap in &quota.caps {
        let is_cores = cap.measure == Measure::Common(Resource::Threads);
        let key = match cap.measure.timed_resource() {
            Some(resource) => format!("{}.{resource}", cap.measure.word()),
            None => cap.measure.word().into(),
        };
        object[key] = if is_cores { values::milli(figure(cap)) } else { json!(figure(cap)) };
    }
    object
}

/// The work that a quota applies to, such as `QOS short` or `each user of app=web`.
fn scope(spec: &QuotaSpec) -> String {
    let consumer = spec.consumer.as_deref().filter(|&path| path != ROOT);
    let whole = match (&spec.qos, consumer) {
        (Some(qos), _) => format!("QOS {qos}"),
        (None, Some(path)) => path.rsplit('/').next().unwrap_or(path).into(),
        (None, None) => rules::selected_work(&spec.of),
    };
    match spec.each {
        None | Some(Each::Cluster) => whole,
        Some(Each::User) if consumer.is_some() => whole,
        Some(each) => format!("each {} of {whole}", each.word()),
    }
}
