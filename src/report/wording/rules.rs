//! Describes placement rules: the rules that a domain or job has, and why a node fails one.

use std::collections::BTreeSet;

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::kubernetes::NAMESPACE;
use crate::engine::model::kubernetes::storage::ClaimFault;
use crate::engine::model::labels::{
    HOSTNAME, LabelTest, Labels, NODE, Requirement, Selector, TOPOLOGY_ZONE, ZONE, means_node,
};
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::{Node, NodeSpec};
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::{Cause, Even, Neighbours, Quantity, WorkSpec};
use crate::engine::{Cluster, Name};
use crate::language::codec::Codec;
use crate::language::quantity::write_decimal;
use crate::language::taints::{PortText, TaintText, TolerationText};
use crate::language::text::{thousands, truncated_list};
use crate::report::figures::{amount, cores, quantity, sentence, size};
use crate::report::page::{Page, Tone};
use crate::report::presentation::Terms;
use crate::report::wording::{budgets, quotas};

/// For example `app=web, canary`.
pub fn labels(labels: &Labels) -> String {
    let pair = |(key, value): (&Name, &Name)| {
        if value.is_empty() { key.to_string() } else { format!("{key}={value}") }
    };
    labels.iter().map(pair).collect::<Vec<_>>().join(", ")
}

pub fn taints(spec: &NodeSpec) -> String {
    truncated_list(spec.taints.iter().map(|taint| TaintText::write(taint).typed()), 3)
}

/// The work that a selector picks out, such as `app=web in shop`, where `shop` is a namespace.
pub fn selected_work(selector: &Selector) -> String {
    if selector.is_empty() {
        return "any work".into();
    }
    let (on_namespace, on_labels): (Vec<_>, Vec<_>) =
        selector.0.iter().cloned().partition(|requirement| &*requirement.key == NAMESPACE);
    let [Requirement { check: LabelTest::In(namespaces), .. }] = &on_namespace[..] else {
        return selector.to_string();
    };
    let work =
        if on_labels.is_empty() { "pods".into() } else { Selector(on_labels.into()).to_string() };
    format!("{work} in {}", namespaces.join(", "))
}

/// The noun for the topology domains of a label, such as `zone`.
fn place<'a>(terms: &Terms, label: &'a str) -> &'a str {
    match label {
        HOSTNAME | NODE => terms.node,
        TOPOLOGY_ZONE => ZONE,
        other => other,
    }
}

fn any_of(selectors: &[Selector]) -> String {
    selectors.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}

/// For example `in the same zone as app=web`.
fn beside(terms: &Terms, rule: &Neighbours) -> String {
    let preposition = if means_node(&rule.over) { "on" } else { "in" };
    format!("{preposition} the same {} as {}", place(terms, &rule.over), selected_work(&rule.work))
}

fn even_spread(terms: &Terms, rule: &Even) -> String {
    let mut text =
        format!("even by {} to within {}", place(terms, &rule.over), thousands(rule.skew));
    if rule.min_place_count > 1 {
        text += &format!(" over at least {}", thousands(rule.min_place_count));
    }
    if let Some(others) = &rule.of {
        let prefix = if rule.counts_as_kubernetes { "counting" } else { "counted with" };
        text += &format!(", {prefix} {}", selected_work(others));
    }
    text
}

/// A phrase for each placement rule that the work has.
fn placement_rules(terms: &Terms, ask: Ask<'_>) -> Vec<String> {
    // Every key is named, so that a new key does not compile until it is described here.
    let WorkSpec {
        resources,
        selector,
        where_any,
        tolerates,
        ports,
        apart,
        near,
        even,
        preempt,
        // The remaining keys do not limit which nodes the work can go to.
        labels: _,
        charges: _,
        min_available: _,
        max_unavailable: _,
        unmodelled: _,
    } = ask.work;
    let mut rules = Vec::new();
    for (name, &need) in resources.iter() {
        rules.push(format!("each needs {} {name}", quantity(need)));
    }
    if !selector.is_empty() {
        rules.push(format!("only where {selector}"));
    }
    if !where_any.is_empty() {
        rules.push(format!("only where {}", any_of(where_any)));
    }
    if !tolerates.is_empty() {
        let tolerations = tolerates.iter().map(|taint| TolerationText::write(taint).typed());
        rules.push(format!("tolerates {}", truncated_list(tolerations, 4)));
    }
    if !ports.is_empty() {
        let ports = ports.iter().map(|port| PortText::write(port).typed());
        rules.push(format!("holds port {}", truncated_list(ports, 4)));
    }
    rules.extend(apart.iter().map(|rule| format!("never {}", beside(terms, rule))));
    rules.extend(near.iter().map(|rule| format!("only {}", beside(terms, rule))));
    rules.extend(even.iter().map(|rule| even_spread(terms, rule)));
    // Pods preempt by default, so for a pod that alone is not worth saying.
    let has_chosen_to_preempt = *preempt && ask.workload().is_none();
    if has_chosen_to_preempt || ask.priority != 0 {
        let preempts = if *preempt { ", and it preempts" } else { "" };
        rules.push(format!("priority {}{preempts}", ask.priority));
    }
    rules
}

/// The labels, rules, claims, budgets and quotas of a domain or job. Empty if it has none.
pub fn page(cluster: &Cluster, id: WorkId) -> Page {
    let ask = cluster.ask(id);
    let mut page = Page::default();
    if !ask.work.labels.is_empty() {
        page.add_line(Tone::Plain, format!("Labels: {}.", labels(&ask.work.labels)));
    }
    let rules = placement_rules(cluster.terms(), ask);
    if !rules.is_empty() {
        page.add_line(Tone::Plain, format!("Rules: {}.", rules.join("; ")));
    }
    if let Some(text) = budgets::own_budget(cluster, id) {
        page.add_line(Tone::Plain, sentence(&text));
    }
    if let Some(workload) = ask.workload()
        && !workload.claims().is_empty()
    {
        page.add_line(Tone::Plain, format!("Claims: {}.", truncated_list(workload.claims(), 4)));
    }
    for (name, budget) in cluster.budgets_of(id) {
        let allowance = budgets::allowance(cluster.allowance(budget));
        page.add_line(Tone::Plain, format!("Budget {name} {allowance}."));
    }
    for quota in cluster.quotas_of(ask).into_iter().map(|id| &cluster.quotas[id]) {
        let usage = quotas::usage(cluster, &cluster.with_object_use(quota));
        page.add_line(Tone::Plain, format!("It counts against quota {}: {usage}.", quota.name));
    }
    page
}

/// How a replica's memory is calculated, such as `2 × 6 GiB index + 6.4 GiB cache`. `None` if the
/// domain states its memory, or is a VM that has the memory of its profile.
pub fn memory_formula(cluster: &Cluster, spec: &DomainSpec, node: &Node) -> Option<String> {
    if spec.memory.is_some() || (cluster.shows_vms() && spec.index == 0) {
        return None;
    }
    let cache = format!("{} cache", size(spec.cache_on(node.usable_ram)));
    if spec.index == 0 {
        return Some(cache);
    }
    Some(format!("{} × {} index + {cache}", write_decimal(node.memory_ratio), size(spec.index)))
}

/// A cause's code, with spaces for underscores. The name of a named resource is left unchanged.
pub fn cause_name(terms: &Terms, cause: &Cause) -> String {
    if matches!(cause, Cause::Lacks { .. }) {
        cause.code().into()
    } else {
        terms.limit(&cause.code().replace('_', " ")).into()
    }
}

/// A node that has refused some work.
pub struct RefusingNode<'a> {
    pub shortage: &'a Shortage,
    pub id: NodeId,
    /// Whether the explanation is about this node alone. Otherwise it must be true of every node
    /// that has the same cause.
    pub is_alone: bool,
    /// Whether to leave out the calculations.
    pub is_brief: bool,
}

impl RefusingNode<'_> {
    /// The detail that follows the name of a cause. Empty if the name says everything.
    pub fn explain(&self, cause: &Cause) -> String {
        let node = self.node();
        let terms = self.cluster().terms();
        match cause {
            Cause::Down | Cause::Cordoned | Cause::HasReplica => String::new(),
            &Cause::Short {
                resource: resource @ (Resource::Memory | Resource::Storage),
                need,
                free,
            } => self.short_of_bytes(resource, need, free),
            &Cause::Short { resource, need, free } => self.short_of_count(resource, need, free),
            Cause::Lacks { resource, need, free } => self.short_of_named(resource, *need, *free),
            &Cause::TooFewCpus { need, has } => format!(
                "needs {}, and the {} has {}",
                amount(Resource::Threads, need),
                self.cluster().terms().node,
                amount(Resource::Threads, has)
            ),
            Cause::LacksHardware(option) => format!("has too little for {option}"),
            Cause::OtherUser(tenant) => {
                let user = tenant.user.as_deref().unwrap_or("another user");
                if tenant.is_owner {
                    format!("is kept for {user}")
                } else {
                    format!("has a job of {user}")
                }
            }
            Cause::NotAllowed => self.wrong_tags(),
            Cause::NotSelected => self.wrong_labels(),
            Cause::Tainted(taint) => {
                format!("{} is not tolerated", TaintText::write(taint).typed())
            }
            Cause::PortTaken(port) => format!("{} is taken", PortText::write(port).typed()),
            Cause::KeptApart { rule, is_own: true } => {
                format!("{} has {}", its_place(terms, &rule.over), selected_work(&rule.work))
            }
            Cause::KeptApart { rule, is_own: false } => format!(
                "{} has work that keeps apart from {}",
                its_place(terms, &rule.over),
                selected_work(&rule.work)
            ),
            Cause::NotNear(rule) if self.is_alone && node.place(&rule.over).is_none() => {
                format!("it has no label {}", rule.over)
            }
            Cause::NotNear(rule) => {
                format!(
                    "{} has none of {}",
                    its_place(terms, &rule.over),
                    selected_work(&rule.work)
                )
            }
            Cause::Uneven { over, here: None, .. } => format!("it has no label {over}"),
            Cause::Uneven { over, here: Some(here), lacks_places: true, .. } => format!(
                "{} has {}, and the rule asks for more {}s than there are",
                its_place(terms, over),
                thousands(*here),
                place(terms, over)
            ),
            Cause::Uneven { over, here: Some(here), emptiest, .. } => format!(
                "{} has {}, and the emptiest {} {}",
                its_place(terms, over),
                thousands(*here),
                place(terms, over),
                thousands(*emptiest)
            ),
            Cause::Forbidden(denial) => quotas::admission_denial(denial),
            Cause::Claim { claim, fault } => match fault {
                ClaimFault::Missing => format!("there is no claim {claim}"),
                ClaimFault::Elsewhere => format!("the volume of {claim} is elsewhere"),
                ClaimFault::NoVolume => {
                    format!("no volume is free for {claim} here, and none can be made")
                }
                ClaimFault::NeedsScheduler => {
                    format!("{claim} waits for the scheduler, which a pod with nodeName skips")
                }
                ClaimFault::InUse => format!("{claim} serves one pod, and has one"),
            },
            Cause::VolumeLimit { driver, need, attached, limit } => format!(
                "needs {} of {driver}, and {} of {} are attached",
                thousands(*need),
                thousands(*attached),
                thousands(*limit)
            ),
            Cause::OverQuota(excess) => quotas::excess(excess),
            Cause::Mode if self.is_alone => format!("takes only {} work", node.spec.mode.word()),
            Cause::Mode => "set aside for another type".into(),
            Cause::ZoneTaken => terms.translate("another node of the zone has a replica").into(),
        }
    }

    fn cluster(&self) -> &Cluster {
        &self.shortage.cluster
    }

    fn node(&self) -> &Node {
        &self.cluster().nodes[self.id]
    }

    /// The remark in brackets, after a space. Empty in a brief explanation.
    fn aside(&self, remark: &str) -> String {
        if self.is_brief { String::new() } else { format!(" ({remark})") }
    }

    fn short_of_bytes(&self, resource: Resource, need: u64, free: u64) -> String {
        let gap = if need > free {
            format!("{} short", size(need - free))
        } else {
            "some must stay free".into()
        };
        if self.is_brief {
            return format!("needs {}: {gap}", size(need));
        }
        let formula = match (&self.shortage.need, resource) {
            (OwnedAsk::Replica(domain), Resource::Memory) => {
                memory_formula(self.cluster(), &domain.spec, self.node())
            }
            _ => None,
        };
        let formula = formula.map(|formula| self.aside(&formula)).unwrap_or_default();
        format!("needs {}{formula}, {} free: {gap}", size(need), size(free))
    }

    fn short_of_count(&self, resource: Resource, need: u64, free: u64) -> String {
        let text = format!("needs {}, {} free", amount(resource, need), amount(resource, free));
        if !self.is_alone {
            return text;
        }
        let node = self.node();
        let has_allocatable = self.cluster().presentation().explanations.has_allocatable;
        let capacity = if resource == Resource::Threads && !has_allocatable {
            format!("{} × {}", cores(node.spec.cores), write_decimal(node.threads_per_core))
        } else {
            format!("of {}", amount(resource, node.capacity[resource]))
        };
        text + &self.aside(&format!("{capacity}{}", self.held_by()))
    }

    /// For example `, held by web, search`. Empty for an empty node.
    fn held_by(&self) -> String {
        let cluster = self.cluster();
        let jobs: BTreeSet<_> =
            cluster.tasks_on(self.id).map(|task| cluster.tasks[&task].job).collect();
        let domains = cluster.domains_on(self.id).map(|id| &cluster.domains[id].name);
        let names =
            truncated_list(domains.chain(jobs.into_iter().map(|id| &cluster.jobs[id].name)), 2);
        if names.is_empty() { names } else { format!(", held by {names}") }
    }

    fn short_of_named(&self, resource: &Name, need: Quantity, free: u64) -> String {
        match self.cluster().in_other_unit(resource, need) {
            Some(has) => format!(
                "needs {}, where a {} has {}: one is a count and one a size",
                quantity(need),
                self.cluster().terms().node,
                quantity(has)
            ),
            None => {
                let free = Quantity { value: free, ..need };
                format!("needs {}, {} free", quantity(need), quantity(free))
            }
        }
    }

    fn wrong_tags(&self) -> String {
        let wanted = self.shortage.need.ask().on;
        if wanted.is_empty() {
            return "restricted to work that names one of its tags".into();
        }
        format!("{} {}", self.cluster().presentation().explanations.lacks_tag, wanted.join(" or "))
    }

    fn wrong_labels(&self) -> String {
        let node = self.node();
        let work = self.shortage.need.ask().work;
        if node.is_selected(&work.selector) {
            return format!("its labels do not match {}", any_of(&work.where_any));
        }
        let requirements = &work.selector.0;
        let unmet = match requirements.iter().find(|part| !part.check.passes(node.label(&part.key)))
        {
            Some(requirement) if self.is_alone => requirement.to_string(),
            _ => work.selector.to_string(),
        };
        // A label that is required but that no node has is probably misspelt.
        let is_unknown =
            |key: &Name| self.cluster().nodes.values().all(|node| node.label(key).is_none());
        let hint = match requirements
            .iter()
            .find(|part| !part.check.passes(None) && is_unknown(&part.key))
        {
            Some(requirement) => self.aside(&format!(
                "no {} has the label {}",
                self.cluster().terms().node,
                requirement.key
            )),
            None => String::new(),
        };
        format!("its labels do not match {unmet}{hint}")
    }
}

/// The subject of a sentence about a node's place: `it` for the node itself, or as in `its zone`.
fn its_place(terms: &Terms, label: &str) -> String {
    if means_node(label) { "it".into() } else { format!("its {}", place(terms, label)) }
}
