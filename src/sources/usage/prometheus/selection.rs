//! Chooses among cAdvisor's series, writes the PromQL for them, and names the results.
//!
//! cAdvisor has a series for every cgroup, and cgroups hold each other. Only one level of them is
//! read for work, so that nothing is counted twice.

use crate::engine::Cluster;
use crate::engine::model::units::Seconds;
use crate::sources::names::to_name;
use crate::sources::usage::prometheus::api::Labels;
use crate::usage::{Subject, SubjectKind};

const CPU: &str = "container_cpu_usage_seconds_total";
const MEMORY: &str = "container_memory_working_set_bytes";
/// The longest time between two scrapes from which a rate of CPU use is still taken.
const LONGEST_SCRAPE_INTERVAL: Seconds = 30 * 60;
const COMPOSE_SERVICE: &str = "container_label_com_docker_compose_service";
const SWARM_SERVICE: &str = "container_label_com_docker_swarm_service_name";

/// A level of cgroups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// The containers of pods, without each pod's own cgroup and its pause container.
    Containers,
    /// Whole pods, for a kubelet that does not report containers.
    Pods,
    /// Containers outside Kubernetes.
    Named,
    /// The root cgroup of each machine.
    Nodes,
}

/// One figure of each thing at each step.
#[derive(Clone, Copy)]
pub enum Figure {
    /// The mean cores over this time. It needs two scrapes within the time.
    MeanCpu(Seconds),
    /// The cores between the last two scrapes, if the last one is within this time.
    LatestCpu(Seconds),
    /// The most bytes within this time.
    PeakMemory(Seconds),
    /// How many things were there within this time, as one series.
    Count(Seconds),
}

/// The thing that a result is about. Several results may be about the same thing.
#[derive(PartialEq, Eq, Hash)]
pub struct Thing {
    pub subject: Subject,
    /// Tells apart the replicas that have the same subject.
    replica: String,
}

/// The series of one level that have some labels.
#[derive(Clone)]
pub struct Selection {
    pub level: Level,
    matchers: String,
}

impl Level {
    /// The labels that a result keeps.
    fn grouping(self) -> String {
        match self {
            Self::Containers => "namespace,pod,container".into(),
            Self::Pods => "namespace,pod".into(),
            Self::Named => format!("instance,name,{COMPOSE_SERVICE},{SWARM_SERVICE}"),
            Self::Nodes => "node,kubernetes_io_hostname,instance".into(),
        }
    }

    /// The labels by which a query that is too large is split, in turn.
    pub fn splitting_labels(self) -> &'static [&'static str] {
        match self {
            Self::Containers | Self::Pods => &["namespace", "pod"],
            Self::Named => &["instance", "name"],
            Self::Nodes => &["instance"],
        }
    }

    /// Where several labels could be the name, the first that the cluster knows is taken.
    pub fn thing(self, labels: &Labels, cluster: &Cluster) -> Thing {
        let label = |name: &str| labels.get(name).map_or("", String::as_str);
        let choose = |names: &[&str], is_known: &dyn Fn(&str) -> bool| {
            let mut names = names.iter().filter(|name| !name.is_empty());
            let known = names.clone().find(|name| is_known(name));
            to_name(known.or(names.next()).copied().unwrap_or_default())
        };
        let mut replica = String::new();
        let subject = match self {
            Self::Containers | Self::Pods => {
                let path = format!("{}/{}", label("namespace"), label("pod"));
                let name = to_name(path.trim_start_matches('/'));
                let container = labels.get("container").map(|name| to_name(name));
                Subject { kind: SubjectKind::Pod, name, container }
            }
            Self::Named => {
                replica = format!("{} {}", label("instance"), label("name"));
                let names = ["name", COMPOSE_SERVICE, SWARM_SERVICE].map(label);
                let is_work = |name: &str| {
                    cluster.domains.named(name).is_some() || cluster.jobs.id(name).is_some()
                };
                Subject::new(SubjectKind::Work, choose(&names, &is_work))
            }
            Self::Nodes => {
                let instance = label("instance");
                let host = instance.rsplit_once(':').map_or(instance, |(host, _port)| host);
                let short_host = host.split('.').next().unwrap_or(host);
                let names = [label("node"), label("kubernetes_io_hostname"), host, short_host];
                let is_node = |name: &str| cluster.nodes.named(name).is_some();
                Subject::new(SubjectKind::Node, choose(&names, &is_node))
            }
        };
        Thing { subject, replica }
    }
}

impl Selection {
    pub fn new(level: Level, labels: &[(String, String)]) -> Self {
        let matchers = match level {
            Level::Containers => r#"pod!="",container!="",container!="POD""#,
            Level::Pods => r#"pod!="",container="""#,
            Level::Named => r#"pod="",name!="""#,
            Level::Nodes => r#"id="/""#,
        };
        let all = Self { level, matchers: matchers.into() };
        labels.iter().fold(all, |selection, (label, value)| selection.with(label, value))
    }

    /// Only the series whose label has this value. An empty value means those without the label.
    pub fn with(&self, label: &str, value: &str) -> Self {
        // A JSON string is a PromQL string too.
        let value = serde_json::Value::from(value);
        Self { level: self.level, matchers: format!("{},{label}={value}", self.matchers) }
    }

    /// The selectors of the CPU series and of the memory series.
    pub fn selectors(&self) -> [String; 2] {
        [CPU, MEMORY].map(|metric| format!("{metric}{{{}}}", self.matchers))
    }

    /// One thing has several series around a restart, and if it is scraped twice. So they are never
    /// added up, but for those of single CPUs.
    pub fn query(&self, figure: Figure) -> String {
        let [cpu, memory] = self.selectors();
        // Before version 3, a range has both its ends, so a scrape could count in two steps.
        let open_range = |seconds: Seconds| format!("[{}ms]", seconds * 1000 - 1);
        let of_each_series = match figure {
            Figure::MeanCpu(seconds) => format!("sum without(cpu)(rate({cpu}[{seconds}s]))"),
            Figure::LatestCpu(seconds) => format!(
                "sum without(cpu)(irate({cpu}[{}s]) and count_over_time({cpu}{}))",
                seconds + LONGEST_SCRAPE_INTERVAL,
                open_range(seconds)
            ),
            Figure::PeakMemory(seconds) | Figure::Count(seconds) => {
                format!("max_over_time({memory}{})", open_range(seconds))
            }
        };
        let of_each_thing = format!("max by({})({of_each_series})", self.level.grouping());
        if let Figure::Count(_) = figure {
            format!("count({of_each_thing})")
        } else {
            of_each_thing
        }
    }
}
