//! A domain's or job's labels and rules, in words.

use std::collections::BTreeSet;

use crate::engine::labels::{
    Check, HOSTNAME, Labels, NODE, Requirement, Selector, TOPOLOGY_ZONE, ZONE, means_node,
};
use crate::engine::node::NodeSpec;
use crate::engine::place::WorkId;
use crate::engine::work::{Even, Neighbours};
use crate::engine::workloads::NAMESPACE;
use crate::engine::workloads::rollout::Surge;
use crate::engine::{Cluster, Name};
use crate::language::codec::Codec;
use crate::language::taints::{PortText, TaintText, TolerationText};
use crate::language::text::{counted, thousands};
use crate::report::figures::{quantity, sentence, some_of};
use crate::report::page::{Page, Tone};
use crate::report::quotas;

pub fn labels(labels: &Labels) -> String {
    let pair = |(key, value): (&Name, &Name)| {
        if value.is_empty() { key.to_string() } else { format!("{key}={value}") }
    };
    labels.iter().map(pair).collect::<Vec<_>>().join(", ")
}

/// The work that a selector selects.
pub fn whom(selector: &Selector) -> String {
    let (own, namespace): (Vec<_>, Vec<_>) =
        selector.0.iter().cloned().partition(|part| &*part.key != NAMESPACE);
    match (&namespace[..], Selector(own.into())) {
        ([Requirement { check: Check::In(names), .. }], own) if own.is_empty() => {
            format!("pods in {}", names.join(", "))
        }
        ([Requirement { check: Check::In(names), .. }], own) => {
            format!("{own} in {}", names.join(", "))
        }
        _ if selector.is_empty() => "any work".into(),
        _ => selector.to_string(),
    }
}

pub fn taints(spec: &NodeSpec) -> String {
    some_of(spec.taints.iter().map(|taint| TaintText::write(taint).typed()), 3)
}

/// The label that a rule is over, as a noun.
pub fn place(over: &str) -> &str {
    match over {
        HOSTNAME => NODE,
        TOPOLOGY_ZONE => ZONE,
        other => other,
    }
}

pub fn any_of(selectors: &[Selector]) -> String {
    selectors.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}

fn beside(rule: &Neighbours) -> String {
    format!(
        "{} the same {} as {}",
        if means_node(&rule.over) { "on" } else { "in" },
        place(&rule.over),
        whom(&rule.work)
    )
}

fn even(rule: &Even) -> String {
    let lead = if rule.only { "counting" } else { "counted with" };
    let of = rule.of.as_ref().map(|of| format!(", {lead} {}", whom(of))).unwrap_or_default();
    let least = if rule.places > 1 {
        format!(" over at least {}", thousands(rule.places))
    } else {
        String::new()
    };
    format!("even by {} to within {}{least}{of}", place(&rule.over), thousands(rule.skew))
}

fn listed<C: Codec>(lead: &str, values: &[C::Value]) -> Option<String> {
    (!values.is_empty()).then(|| {
        format!("{lead} {}", some_of(values.iter().map(|value| C::write(value).typed()), 4))
    })
}

/// What its budget keeps running, if it has one.
pub fn budget(cluster: &Cluster, id: WorkId) -> Option<String> {
    let (work, (running, wanted)) = (cluster.ask(id).work, cluster.strength(id));
    let [kept, running, wanted] = [work.must_keep(wanted), running, wanted].map(thousands);
    work.has_budget()
        .then(|| format!("its budget keeps {kept} of {wanted} running, and it has {running}"))
}

/// Nothing, for work that has none.
pub fn page(cluster: &Cluster, id: WorkId) -> Page {
    let (mut page, ask) = (Page::default(), cluster.ask(id));
    let work = ask.work;
    let needs =
        work.resources.iter().map(|(name, &need)| format!("each needs {} {name}", quantity(need)));
    let nodes = [
        (!work.selector.is_empty()).then(|| format!("only where {}", work.selector)),
        (!work.where_any.is_empty()).then(|| format!("only where {}", any_of(&work.where_any))),
        listed::<TolerationText>("tolerates", &work.tolerates),
        listed::<PortText>("holds port", &work.ports),
    ];
    let nodes = nodes.into_iter().flatten();
    let apart = work.apart.iter().map(|rule| format!("never {}", beside(rule)));
    let near = work.near.iter().map(|rule| format!("only {}", beside(rule)));
    let rank = ((work.preempt && ask.workload().is_none()) || ask.priority != 0).then(|| {
        format!("priority {}{}", ask.priority, if work.preempt { ", and it preempts" } else { "" })
    });
    let rules =
        needs.chain(nodes).chain(apart).chain(near).chain(work.even.iter().map(even)).chain(rank);
    for (lead, words) in
        [("Labels", labels(&work.labels)), ("Rules", rules.collect::<Vec<_>>().join("; "))]
    {
        if !words.is_empty() {
            page.say(Tone::Plain, format!("{lead}: {words}."));
        }
    }
    budget(cluster, id).into_iter().for_each(|words| page.say(Tone::Plain, sentence(&words)));
    if let Some(claims) =
        ask.workload().map(|workload| workload.claims()).filter(|claims| !claims.is_empty())
    {
        page.say(Tone::Plain, format!("Claims: {}.", some_of(claims, 4)));
    }
    for (name, budget) in cluster.budgets_of(id) {
        page.say(
            Tone::Plain,
            format!(
                "Budget {name} {}.",
                crate::report::budgets::standing(cluster.allowance(budget))
            ),
        );
    }
    for quota in cluster.quotas_of(ask).into_iter().map(|id| &cluster.quotas[id]) {
        page.say(
            Tone::Plain,
            format!("It counts against quota {}: {}.", quota.name, quotas::usage(cluster, quota)),
        );
    }
    page
}

pub fn victims(names: &BTreeSet<Name>) -> Page {
    let mut page = Page::default();
    if !names.is_empty() {
        page.say(Tone::Warning, format!("preempts {}", some_of(names, 6)));
    }
    page
}

/// `completes` if the updates get to their end all the same.
pub fn surges(surges: &[Surge], completes: bool) -> Page {
    let mut page = Page::default();
    for Surge { workload, pods, fits } in surges {
        let (tone, verdict) = match (fits, completes) {
            (true, _) => (Tone::Good, "fits beside the old pods"),
            (false, true) => (Tone::Warning, "does not fit, so old pods must go first"),
            (false, false) => (Tone::Warning, "does not fit beside the old pods"),
        };
        page.say(tone, format!("{workload}: the surge of {} {verdict}", counted(*pods, "pod")));
    }
    page
}
