//! Nodes and pods as a cluster file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::constraints::{barriers, closed_because};
use super::pods::{Gathered, Pod, Template, ZONE, amounts};
use crate::engine::caveats::Caveat;
use crate::engine::domains::{DomainOptions, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::node::{NodeSpec, NodeState};
use crate::engine::settings::{DEFAULT, Settings, Spec};
use crate::engine::units::MIB;
use crate::engine::work::WorkOptions;
use crate::engine::{Name, limits};
use crate::file::describe::stated_node;
use crate::file::write::Writer;
use crate::import::{Caveats, Imported, Names, finish, joined_note, native_settings, with_caveats};
use crate::language::keys;
use crate::language::text::{self, counted, shown};

const NOTE: &str =
    "from Kubernetes: requests only; preemption, quotas and the scheduler's own choice among nodes are not modelled";

struct Model<'a> {
    from: &'a Gathered,
    nodes: Vec<(Name, NodeSpec)>,
    /// For each name that a pod gave as its node, that node's position.
    positions: Vec<Option<usize>>,
    /// For each set of constraints that work has, its `on`.
    on: HashMap<u32, Vec<Name>>,
    /// The owners whose pods must stay apart from another's.
    rivals: HashSet<u32>,
    caveats: Caveats,
    names: Names,
}

fn node(item: &super::api::Item) -> Result<(Name, NodeSpec), String> {
    let (name, labels) = (&item.metadata.name, &item.metadata.labels);
    let (has, closed) = (amounts(&item.status.allocatable, name)?, closed_because(item));
    let zone = labels.get(ZONE).or(labels.get("failure-domain.beta.kubernetes.io/zone"));
    let spec = NodeSpec {
        cores: has.threads,
        memory: has.memory,
        slots: Some(has.slots),
        gpus: has.gpus,
        storage: has.storage,
        zone: zone.and_then(|zone| text::name(zone).ok()),
        state: if closed.is_some() { NodeState::Cordoned } else { NodeState::Up },
        protected: closed.is_some(),
        note: joined_note(closed.as_slice()),
        restricted: barriers(item).next().is_some(),
        ..NodeSpec::default()
    };
    let name = text::name(name)
        .ok()
        .filter(|name| !name.contains('['))
        .ok_or_else(|| format!("{} is not the name of a Kubernetes node", shown(name)))?;
    Ok((name, spec))
}

impl Model<'_> {
    fn position(&self, pod: &Pod) -> Option<usize> {
        self.positions[pod.node? as usize]
    }

    fn template(&self, pod: &Pod) -> &Template {
        self.from.templates.get(pod.template)
    }

    fn reserve(&mut self, pod: &Pod) {
        let (Some(at), request) = (self.position(pod), self.template(pod).request) else { return };
        let spec = &mut self.nodes[at].1;
        spec.reserved_memory = (spec.reserved_memory + request.memory).min(limits::SIZE);
        spec.reserved_storage = (spec.reserved_storage + request.storage).min(limits::SIZE);
        spec.reserved_threads = spec.reserved_threads.saturating_add(request.threads);
        spec.reserved_gpus += request.gpus;
        spec.reserved_slots += 1;
    }

    /// Tags the nodes that each set of constraints admits. Sets that admit the same nodes share a tag.
    fn tag_nodes(&mut self, used: BTreeSet<u32>) {
        let open: Vec<bool> = self.nodes.iter().map(|(_, spec)| !spec.restricted).collect();
        let (mut tags, mut names) = (HashMap::new(), Names::default());
        for number in used {
            let constraints = self.from.constraints.get(number);
            let admitted: Vec<bool> = self.from.nodes.iter().map(|node| constraints.admit(node)).collect();
            if admitted == open && !constraints.names_hosts() {
                self.on.insert(number, Vec::new());
                continue;
            }
            let positions: Vec<u32> = (0..).zip(&admitted).filter(|(_, admits)| **admits).map(|(at, _)| at).collect();
            // Constraints that admit nothing keep their own tags, since the tag is then all that says why.
            let key = (constraints.names_hosts(), positions.is_empty().then(|| constraints.tag()), positions);
            let tag = tags.entry(key).or_insert_with_key(|(.., positions)| {
                let tag = names.unique(&constraints.tag());
                positions.iter().for_each(|&at| self.nodes[at as usize].1.tags.push(tag.clone()));
                tag
            });
            self.on.insert(number, vec![tag.clone()]);
        }
    }

    /// `is_apart` if its pods keep apart from each other, and the model does not.
    fn unmodelled(&mut self, pods: &[Pod], is_apart: bool) -> Vec<Caveat> {
        let (template, count) = (self.from.templates.get(pods[0].template), pods.len() as u64);
        let mut all: Vec<_> =
            template.unmodelled.iter().flat_map(|&caveat| self.caveats.those(count, "pod", [(true, caveat)])).collect();
        let has_rivals = self.rivals.contains(&pods[0].owner);
        all.extend(self.caveats.those(
            count,
            "pod",
            [(is_apart, Caveat::AntiAffinity), (has_rivals, Caveat::AntiAffinityWithOthers)],
        ));
        all.extend((!template.uncounted.is_empty()).then_some(Caveat::OtherResources));
        all
    }

    fn notes(&mut self, pods: &[Pod]) -> Option<Name> {
        let uncounted = self.from.templates.get(pods[0].template).uncounted.iter();
        let mut notes: Vec<_> = uncounted
            .map(|name| self.caveats.note(pods.len() as u64, "pod", &format!("the amount of {name} is not modelled")))
            .collect();
        let hosts = pods.iter().filter_map(|pod| self.position(pod)).map(|at| &self.nodes[at]);
        let unready: Vec<_> = hosts
            .filter(|(_, spec)| spec.note.as_ref().is_some_and(|note| note.starts_with("not Ready")))
            .map(|(name, _)| &**name)
            .collect();
        self.caveats.add(unready.len() as u64, "pod", "at risk on a node that is not Ready, but counted as running");
        if let Some(first) = unready.first() {
            let more =
                if unready.len() > 1 { format!(", and {} more like it", unready.len() - 1) } else { String::new() };
            notes.insert(0, format!("at risk: its pod on {first}, which is not Ready{more}"));
        }
        joined_note(&notes)
    }

    /// Equal pods on distinct nodes that must stay apart or keep their identity, and ask only for CPU and memory.
    fn write_domain(&mut self, bound: &[Pod], writer: &mut Writer) -> Option<()> {
        let template = self.template(bound.first()?).clone();
        let hosts: BTreeSet<_> = bound.iter().filter_map(|pod| self.position(pod)).collect();
        let is_replicated = template.is_stateful || template.apart_by_host || template.apart_by_zone;
        let are_equal = bound.iter().all(|pod| pod.template == bound[0].template);
        (is_replicated
            && are_equal
            && hosts.len() == bound.len()
            && template.request.gpus + template.request.storage == 0)
            .then_some(())?;
        let unmodelled = Some(self.unmodelled(bound, false)).filter(|caveats| !caveats.is_empty());
        let options = DomainOptions {
            replicas: Some(bound.len() as u64),
            threads: Some(template.request.threads),
            memory: Some(Some(template.request.memory)),
            read_only: Some(true),
            spread: template.apart_by_zone.then_some(Spread::Zone),
            on: Some(self.on[&template.constraints].clone()).filter(|on| !on.is_empty()),
            note: self.notes(bound).map(Some),
            work: Some(Box::new(WorkOptions { unmodelled, ..Default::default() })),
            protected: Some(true),
            nodes: Some(hosts.iter().map(|&at| self.nodes[at].0.clone()).collect()),
            ..Default::default()
        };
        writer.entry("domain", &self.names.unique(self.from.owners.get(bound[0].owner)), keys::DOMAIN, &options);
        Some(())
    }

    /// Equal pods, all bound or all not.
    fn write_job(&mut self, pods: &[Pod], suffix: &str, writer: &mut Writer) {
        let (template, mut tasks) = (self.template(&pods[0]).clone(), BTreeMap::new());
        pods.iter().filter_map(|pod| self.position(pod)).for_each(|at| *tasks.entry(at).or_insert(0) += 1);
        let spec = JobSpec {
            cores: template.request.threads,
            memory: template.request.memory,
            gpus: template.request.gpus,
            storage: template.request.storage,
            slots: Some(1),
            count: pods.len() as u64,
            hold: tasks.is_empty(),
            on: self.on[&template.constraints].clone(),
            note: self.notes(pods),
            work: with_caveats(self.unmodelled(pods, template.apart_by_host || template.apart_by_zone)),
            nodes: tasks.into_iter().map(|(at, tasks)| (self.nodes[at].0.clone(), tasks)).collect(),
            ..JobSpec::default()
        };
        let name = self.names.unique(&format!("{}{suffix}", self.from.owners.get(pods[0].owner)));
        writer.entry("job", &name, keys::JOB, &spec.beyond(&JobSpec::default()));
    }

    /// A domain of one replica like the median pod. A profile has no `memory`, so its cache stands for that.
    fn default_profile(&self, pods: &[Pod]) -> DomainOptions {
        let median = |figure: fn(&Template) -> u64| {
            let mut figures: Vec<_> =
                pods.iter().map(|pod| figure(self.template(pod))).filter(|&figure| figure > 0).collect();
            figures.sort_unstable();
            figures.get(figures.len() / 2).copied()
        };
        let (threads, cache) =
            (median(|pod| pod.request.threads).unwrap_or(100), median(|pod| pod.request.memory).unwrap_or(128 * MIB));
        DomainOptions { threads: Some(threads), cache: Some(cache), read_only: Some(true), ..Default::default() }
    }
}

pub fn write(mut from: Gathered, name: Option<&str>) -> Result<Imported, String> {
    let (mut pods, caveats) = (std::mem::take(&mut from.pods), std::mem::take(&mut from.caveats));
    let rivals = std::mem::take(&mut from.rivalry).owners();
    let nodes: Vec<_> = from.nodes.iter().map(node).collect::<Result<_, _>>()?;
    let mut by_name = HashMap::new();
    if let Some((name, _)) =
        nodes.iter().zip(0..).find(|((name, _), at)| by_name.insert(name.clone(), *at).is_some()).map(|(node, _)| node)
    {
        return Err(format!("node {} is listed twice; import one snapshot of one cluster", shown(name)));
    }
    let positions = from.node_names.values.iter().map(|name| by_name.get(name.as_str()).copied()).collect();
    let mut model =
        Model { from: &from, nodes, positions, on: HashMap::new(), rivals, caveats, names: Names::default() };
    let all = pods.len() as u64;
    pods.retain(|pod| pod.node.is_none() || model.position(pod).is_some());
    model.caveats.add(all - pods.len() as u64, "pod", "bound to a node that is not listed, so left out");
    model.caveats.add(from.finished, "pod", "Succeeded or Failed, so skipped");
    let mut settings = Settings { replica_slots: 1, ..native_settings("kubernetes", name, NOTE) };
    if all + from.finished == 0 {
        let caveat = "shown empty, since no pods were listed; use `kubectl get nodes,pods -A -o json`";
        settings.note =
            Some(format!("{NOTE}; nodes are {}", model.caveats.note(model.nodes.len() as u64, "node", caveat)).into());
        settings.unmodelled.push(Caveat::Load);
    }
    for pod in pods.extract_if(.., |pod| from.templates.get(pod.template).is_fixture) {
        model.reserve(&pod);
    }
    model.tag_nodes(pods.iter().map(|pod| model.template(pod).constraints).collect());

    let mut writer = Writer::new(&[], &settings);
    model.nodes.iter().for_each(|(name, spec)| writer.entry("node", name, keys::NODE, &stated_node(spec)));
    writer.entry("profile", DEFAULT, keys::PROFILE, &model.default_profile(&pods));
    pods.sort_unstable_by_key(|pod| (pod.owner, pod.node.is_none(), pod.template));
    for owned in pods.chunk_by(|a, b| a.owner == b.owner) {
        let (bound, unbound) = owned.split_at(owned.partition_point(|pod| pod.node.is_some()));
        if model.write_domain(bound, &mut writer).is_none() {
            bound.chunk_by(|a, b| a.template == b.template).for_each(|pods| model.write_job(pods, "", &mut writer));
        }
        let suffix = if bound.is_empty() { "" } else { "~pending" };
        unbound.chunk_by(|a, b| a.template == b.template).for_each(|pods| model.write_job(pods, suffix, &mut writer));
    }
    if model.names.taken.len() as u64 > limits::JOBS {
        return Err(crate::language::faults::limit(limits::Limit::Jobs));
    }
    model.caveats.add(1, "cluster", "preemption, quotas and the scheduler's own choice among nodes");
    let summary =
        format!("Imported {} and {} from Kubernetes.", counted(model.nodes.len() as u64, "node"), counted(all, "pod"));
    finish(summary, model.caveats.lines(), writer)
}
