//! A snapshot as a cluster file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::engine::caveats::Caveat;
use crate::engine::domains::DomainOptions;
use crate::engine::jobs::JobEntry;
use crate::engine::labels::Check;
use crate::engine::node::Node;
use crate::engine::quota::QuotaSpec;
use crate::engine::settings::{DEFAULT, Packing, Settings, Spec};
use crate::engine::taints::Toleration;
use crate::engine::units::{Bytes, MIB, Milli};
use crate::engine::workloads::{Controller, Stage};
use crate::engine::{Name, limits};
use crate::file::describe;
use crate::file::describe::stated_node;
use crate::file::write::Writer;
use crate::language::text::counted;
use crate::language::{caveats, faults, keys};
use crate::sources::kubernetes::catalog::Surroundings;
use crate::sources::kubernetes::controllers::controller;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::objects::{IS_NOT_READY, VIRTUAL};
use crate::sources::kubernetes::selectors;
use crate::sources::kubernetes::selectors::requirement;
use crate::sources::kubernetes::snapshot::{Owner, Snapshot};
use crate::sources::kubernetes::workloads::Workload;
use crate::sources::{Imported, Names, finish, joined_note, native_settings};

impl Snapshot {
    fn leave_out_strays(&mut self) {
        let is_listed: Vec<_> =
            self.node_names.iter().map(|name| self.nodes.contains_key(&**name)).collect();
        for pods in self.pods.values_mut() {
            let strays = pods
                .extract_if(.., |pod| pod.node.is_some_and(|node| !is_listed[node as usize]))
                .count();
            self.caveats.add(
                strays as u64,
                "pod",
                "bound to a node that is not listed, so left out",
            );
        }
        self.caveats.add(self.finished, "pod", "Succeeded or Failed, so skipped");
    }

    /// Why what runs on the nodes is not all known.
    fn gap_in_pods(&self, knows_pods: bool) -> Option<&'static str> {
        let namespaces: BTreeSet<_> = self
            .pods
            .keys()
            .filter_map(|(path, _)| path.split('/').next())
            .filter(|&it| it != "kube-system")
            .collect();
        match () {
            () if !knows_pods => Some("shown empty, since no pods were listed"),
            () if self.is_info_dump && namespaces.len() <= 1 => Some(
                "perhaps fuller than shown, since `cluster-info dump` needs --all-namespaces to list every pod",
            ),
            () => None,
        }
    }

    /// Every controller that has an object or a pod, with the kind of that object.
    fn owners(&self) -> BTreeMap<Owner, Option<Kind>> {
        let mut all: BTreeMap<_, _> = self.pods.keys().map(|owner| (owner.clone(), None)).collect();
        for kind in
            [Kind::Deployment, Kind::ReplicaSet, Kind::StatefulSet, Kind::DaemonSet, Kind::Job]
        {
            let is_own = |item: &crate::sources::kubernetes::api::Item| {
                kind != Kind::ReplicaSet
                    || item.metadata.controller().is_none_or(|owner| owner.kind != "Deployment")
            };
            all.extend(
                self.of_kind(kind)
                    .filter(|(_, item)| is_own(item))
                    .map(|(path, _)| ((path.clone(), controller(kind.name())), Some(kind))),
            );
        }
        all
    }

    /// Where nothing says which nodes a daemon selects, it keeps to those that it is on, and to
    /// copies of them.
    fn confine(&mut self, name: &str, jobs: &mut [JobEntry]) {
        let hosts: BTreeSet<_> =
            jobs.iter().flat_map(|job| &job.pods.pods).map(|(_, node)| node.clone()).collect();
        let Some(own) = jobs.first_mut().map(|job| &mut job.spec).filter(|spec| spec.is_daemon())
        else {
            return;
        };
        let is_static = own.controller() == Some(Controller::Static);
        let (work, settings) = (Arc::make_mut(&mut own.work), Settings::default());

        let is_gap = |(name, spec): (&Name, &crate::engine::node::NodeSpec)| {
            let node = || Node::new(name.clone(), spec.clone().into(), &settings);
            !hosts.contains(name)
                && node().suits(work)
                && spec.taints.iter().all(|taint| taint.is_tolerated(&work.tolerates))
        };
        if let Some(key) = selectors::key(&format!("@runs/{name}"))
            .ok()
            .filter(|_| is_static || self.nodes.iter().any(is_gap))
        {
            work.selector = selectors::selector(
                [work.selector.0.to_vec(), vec![requirement(&key, Check::Exists)]].concat(),
            );
            hosts.iter().for_each(|host| {
                self.nodes
                    .get_mut(host)
                    .into_iter()
                    .for_each(|node| _ = node.labels.insert(key.clone(), Name::default()))
            });
        }
        if is_static {
            work.tolerates = vec![Toleration::default()];
        }
    }

    fn annotate(&mut self, JobEntry { spec: job, pods, .. }: &mut JobEntry) {
        let is_unready = |node: &&Name| {
            self.nodes
                .get(*node)
                .and_then(|it| it.note.as_ref())
                .is_some_and(|note| note.starts_with(IS_NOT_READY))
        };
        let unready: Vec<_> = pods.pods.iter().map(|(_, node)| node).filter(is_unready).collect();
        let at_risk =
            unready.first().filter(|_| !job.follows_nodes()).map(|first| match unready.len() - 1 {
                0 => format!("at risk: its pod on {first}, which is not Ready"),
                more => format!(
                    "at risk: its pod on {first}, which is not Ready, and {more} more like it"
                ),
            });
        self.caveats.add(
            unready.len() as u64,
            "pod",
            "at risk on a node that is not Ready, but counted as running",
        );
        job.note = joined_note(at_risk.as_slice());
        if job.work.selectors_of_work().any(|selector| self.reads_own_labels(selector))
            && !job.work.unmodelled.contains(&Caveat::Labels)
        {
            Arc::make_mut(&mut job.work).unmodelled.push(Caveat::Labels);
        }
        job.work
            .unmodelled
            .iter()
            .for_each(|&caveat| self.caveats.add(job.count, "pod", caveats::words(caveat)));
    }

    /// Hands over one job at a time, since all together would take more memory than their text.
    fn jobs(&mut self, surroundings: &Surroundings, mut each: impl FnMut(&Name, &JobEntry)) {
        let (owners, mut names) = (self.owners(), Names::default());
        let own_names: Vec<_> = owners.keys().map(|(path, _)| names.unique(path)).collect();
        for ((owner, kind), name) in owners.into_iter().zip(own_names) {
            let pods = self.pods.remove(&owner).unwrap_or_default();
            let object =
                kind.and_then(|kind| Some((kind, &**self.objects.get(&(kind, owner.0.clone()))?)));
            let workload = Workload {
                snapshot: self,
                context: surroundings.context(),
                owner: &owner,
                object,
                pods: &pods,
            };
            let (described, from_pods) =
                (workload.jobs(), || Workload { object: None, ..workload }.jobs());
            let fault = described.as_ref().err().cloned();
            let Ok(mut made) = described.or_else(|_| from_pods()) else { continue };
            kind.zip(fault).into_iter().for_each(|(kind, cause)| self.skip(kind, &owner.0, &cause));
            for (path, node, cause) in made.skipped {
                self.skip(Kind::Pod, &path, &cause);
                let host =
                    node.and_then(|node| self.nodes.get_mut(&*self.node_names[node as usize]));
                host.into_iter()
                    .for_each(|host| host.unmodelled = vec![Caveat::Load, Caveat::Pods]);
            }
            if kind.is_none() {
                self.confine(&name, &mut made.jobs);
            }
            let has_own = made.jobs.first().is_some_and(|job| job.spec.stage() == Stage::Current);
            for (at, mut job) in made.jobs.into_iter().enumerate() {
                self.annotate(&mut job);
                let part = match job.spec.stage() {
                    _ if at == 0 => name.clone(),
                    Stage::Terminating => names.unique(&format!("{name}~terminating")),
                    Stage::Nominated => names.unique(&format!("{name}~nominated")),
                    Stage::Current | Stage::Older | Stage::Altered => names.unique(&name),
                };
                job.spec.edit_workload(|workload| {
                    workload.part_of = (has_own && at > 0).then(|| name.clone())
                });
                each(&part, &job);
            }
        }
    }
}

/// A domain of one replica like the median pod. A profile has no `memory`, so its cache stands for
/// that.
fn default_profile(pods: &[(Milli, Bytes)]) -> DomainOptions {
    let median = |figure: fn(&(Milli, Bytes)) -> u64| {
        let mut figures: Vec<_> = pods.iter().map(figure).filter(|&figure| figure > 0).collect();
        figures.sort_unstable();
        figures.get(figures.len() / 2).copied()
    };
    let (threads, cache) =
        (median(|pod| pod.0).unwrap_or(100), median(|pod| pod.1).unwrap_or(128 * MIB));
    DomainOptions {
        threads: Some(threads),
        cache: Some(cache),
        read_only: Some(true),
        ..Default::default()
    }
}

/// If it `is_whole`, a kind that it lacks is empty, and otherwise unknown.
pub fn write(
    mut snapshot: Snapshot,
    name: Option<&str>,
    is_whole: bool,
) -> Result<Imported, String> {
    let listed = snapshot.listed.clone();
    let knows = |kind| is_whole || listed.contains(&kind);
    let pods = snapshot.pods.values().map(Vec::len).sum::<usize>() as u64;
    snapshot.leave_out_strays();
    let surroundings = Surroundings::of(&snapshot, knows)?;
    let mut settings = Settings {
        replica_slots: 1,
        packing: Packing::LeastAllocated,
        unmodelled: surroundings.unread.clone(),
        ..native_settings("kubernetes", name)
    };
    settings.taken = snapshot.time.map(|time| settings.clock.at(time)).or(settings.taken);
    if let Some(gap) = snapshot.gap_in_pods(knows(Kind::Pod)) {
        settings.note = Some(
            format!(
                "nodes are {}",
                snapshot.caveats.note(snapshot.nodes.len() as u64, "node", gap)
            )
            .into(),
        );
        settings.unmodelled.extend([Caveat::Load, Caveat::Pods]);
    }
    surroundings
        .unread
        .iter()
        .for_each(|&caveat| snapshot.caveats.add(1, "cluster", caveats::words(caveat)));
    let (mut jobs, mut count, mut sizes) = (Writer::default(), 0, Vec::new());
    snapshot.jobs(&surroundings, |name, job| {
        jobs.entry("job", name, keys::JOB_ENTRY, &job.beyond(&JobEntry::default()));
        sizes.extend(
            job.pods
                .pods
                .iter()
                .filter(|_| !job.spec.follows_nodes())
                .map(|_| (job.spec.cores, job.spec.memory)),
        );
        count += 1;
    });
    snapshot.shapes = IndexSet::new();
    if count > limits::JOBS {
        return Err(faults::limit(limits::Limit::Jobs));
    }
    let is_virtual = |note: &Name| note.contains(VIRTUAL);
    let virtual_nodes =
        snapshot.nodes.values().filter(|node| node.note.as_ref().is_some_and(is_virtual)).count();
    snapshot.caveats.add(virtual_nodes as u64, "node", format!("{VIRTUAL}, and swells the totals"));

    let mut writer = Writer::new(&[], &settings);
    snapshot
        .nodes
        .iter()
        .for_each(|(name, spec)| writer.entry("node", name, keys::NODE, &stated_node(spec)));
    writer.entry("profile", DEFAULT, keys::PROFILE, &default_profile(&sizes));
    writer.append(jobs);
    surroundings.quotas.iter().for_each(|(name, quota)| {
        writer.entry("quota", name, keys::QUOTA, &quota.beyond(&QuotaSpec::default()))
    });
    for section in describe::catalog(&surroundings.catalog) {
        writer.section(section);
    }
    let summary = format!(
        "Imported {} and {} from Kubernetes.",
        counted(snapshot.nodes.len() as u64, "node"),
        counted(pods, "pod")
    );
    finish(summary, snapshot.caveats.lines(), writer)
}
