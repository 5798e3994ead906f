//! Looks up a measured name among the nodes, domains, jobs and pods of a cluster.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::engine::model::kubernetes::autoscalers::object_path;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};
use crate::usage::SubjectKind;
use crate::usage::matching::pod_names::{is_pod_of, owner_prefixes, truncated};

/// The node, domain or job that samples belong to. A workload owns the samples of its parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Node(Name),
    Domain(Name),
    Job(Name),
}

pub enum Match {
    One(Owner),
    Several,
}

impl Match {
    fn of(owners: &[Owner]) -> Option<Self> {
        let (first, others) = owners.split_first()?;
        let is_clear = others.iter().all(|other| other == first);
        Some(if is_clear { Self::One(first.clone()) } else { Self::Several })
    }
}

/// The workloads under some name, whatever their namespace.
type JobsByName<'a> = HashMap<&'a str, Vec<JobId>>;

pub struct Directory<'a> {
    cluster: &'a Cluster,
    /// By the name of each pod that exists.
    pods: OnceCell<JobsByName<'a>>,
    /// By the workload's own name, cut as Kubernetes cuts it in the name of a pod.
    workloads: OnceCell<JobsByName<'a>>,
    /// The nodes and domains, by their names in lower case.
    in_lower_case: OnceCell<HashMap<String, Vec<Owner>>>,
}

/// Splits `shop/web` into `shop/` and `web`. Without a namespace, the first part is empty.
fn split_namespace(name: &str) -> (&str, &str) {
    name.split_at(name.find('/').map_or(0, |slash| slash + 1))
}

impl<'a> Directory<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            pods: OnceCell::new(),
            workloads: OnceCell::new(),
            in_lower_case: OnceCell::new(),
        }
    }

    /// A name of an unknown kind may say its kind, as in `node:db1`.
    pub fn find(&self, kind: SubjectKind, name: &str) -> Option<Match> {
        let owners = match kind {
            SubjectKind::Node => self.node(name).into_iter().collect(),
            SubjectKind::Work => self.work(name),
            SubjectKind::Pod => return Match::of(&self.pod(name)).or_else(|| self.past_pod(name)),
            SubjectKind::Unknown => {
                let mut owners = self.work(name);
                if owners.is_empty() {
                    owners = self.pod(name);
                }
                owners.extend(self.node(name));
                if owners.is_empty() {
                    let found = self.with_stated_kind(name).or_else(|| self.past_pod(name));
                    return found.or_else(|| self.in_any_case(name));
                }
                owners
            }
        };
        Match::of(&owners)
    }

    fn with_stated_kind(&self, name: &str) -> Option<Match> {
        match name.split_once(':')? {
            ("node", name) => self.node(name).map(Match::One),
            ("domain", name) => self.domain(name).map(Match::One),
            ("job", name) => Match::of(&self.jobs(name)),
            ("pod", name) => self.find(SubjectKind::Pod, name),
            _ => None,
        }
    }

    /// Monitoring systems often write the names of hosts and VMs in another letter case.
    fn in_any_case(&self, name: &str) -> Option<Match> {
        let owners = self.in_lower_case.get_or_init(|| {
            let mut owners = HashMap::<_, Vec<_>>::new();
            for name in self.cluster.nodes.values().map(|node| &node.name) {
                owners.entry(name.to_lowercase()).or_default().push(Owner::Node(name.clone()));
            }
            for name in self.cluster.domains.values().map(|domain| &domain.name) {
                owners.entry(name.to_lowercase()).or_default().push(Owner::Domain(name.clone()));
            }
            owners
        });
        Match::of(owners.get(&name.to_lowercase())?)
    }

    fn node(&self, name: &str) -> Option<Owner> {
        self.cluster.nodes.named(name).map(|node| Owner::Node(node.name.clone()))
    }

    fn domain(&self, name: &str) -> Option<Owner> {
        self.cluster.domains.named(name).map(|domain| Owner::Domain(domain.name.clone()))
    }

    fn work(&self, name: &str) -> Vec<Owner> {
        self.domain(name).into_iter().chain(self.jobs(name)).collect()
    }

    /// The job of this name. A workload may be named without its namespace.
    fn jobs(&self, name: &str) -> Vec<Owner> {
        if let Some(id) = self.cluster.jobs.id(name) {
            return vec![self.owner_of(id)];
        }
        let (namespace, own_name) = split_namespace(name);
        let namesakes = self.in_namespace(self.workloads(), namespace, truncated(own_name));
        namesakes.filter(|&id| self.own_name(id) == own_name).map(|id| self.owner_of(id)).collect()
    }

    fn pod(&self, name: &str) -> Vec<Owner> {
        let (namespace, own_name) = split_namespace(name);
        self.in_namespace(self.pods(), namespace, own_name).map(|id| self.owner_of(id)).collect()
    }

    /// The workload of a pod that is gone, by the form that its controller gives to pods' names.
    /// If the name suits both `web` and `web-db`, the longer one has it.
    fn past_pod(&self, name: &str) -> Option<Match> {
        let (namespace, pod) = split_namespace(name);
        owner_prefixes(pod).find_map(|prefix| {
            let made_it = |&id: &JobId| {
                let controller = self.cluster.jobs[id].spec.controller();
                controller.is_some_and(|controller| is_pod_of(pod, self.own_name(id), controller))
            };
            let candidates = self.in_namespace(self.workloads(), namespace, prefix);
            Match::of(&candidates.filter(made_it).map(|id| self.owner_of(id)).collect::<Vec<_>>())
        })
    }

    fn owner_of(&self, job: JobId) -> Owner {
        Owner::Job(self.cluster.jobs[self.cluster.workload_of(job)].name.clone())
    }

    /// The name that Kubernetes has for a workload, without the namespace.
    fn own_name(&self, job: JobId) -> &'a str {
        split_namespace(object_path(&self.cluster.jobs[job].name)).1
    }

    fn in_namespace<'b>(
        &'b self,
        jobs: &'b JobsByName<'a>,
        namespace: &'b str,
        name: &str,
    ) -> impl Iterator<Item = JobId> + use<'a, 'b> {
        let namesakes = jobs.get(name).map_or(&[][..], Vec::as_slice).iter().copied();
        namesakes.filter(move |&id| self.cluster.jobs[id].name.starts_with(namespace))
    }

    fn pods(&self) -> &JobsByName<'a> {
        self.pods.get_or_init(|| {
            let mut pods = JobsByName::new();
            for (&id, task) in self.cluster.tasks.iter() {
                if let Some(pod) = self.cluster.pod(id) {
                    pods.entry(&pod.name).or_default().push(task.job);
                }
            }
            pods
        })
    }

    fn workloads(&self) -> &JobsByName<'a> {
        self.workloads.get_or_init(|| {
            let mut workloads = JobsByName::new();
            for (id, job) in self.cluster.jobs.iter() {
                if job.spec.is_workload() && job.spec.part_of().is_none() {
                    workloads.entry(truncated(self.own_name(id))).or_default().push(id);
                }
            }
            workloads
        })
    }
}
