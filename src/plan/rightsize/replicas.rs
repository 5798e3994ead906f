//! Sizes a domain or a plain job, whose replicas or tasks each have one request.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::JobEdit;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::limits;
use crate::engine::model::units::CORE;
use crate::engine::{Cluster, Command};
use crate::plan::rightsize::decision::{Decision, Reason, Sizable, Sizer};
use crate::plan::rightsize::rule::Steps;
use crate::usage::Metric;

/// The request of one replica or task. A domain's memory can differ from node to node, and this is
/// the least, so that a raise is never missed.
fn request(cluster: &Cluster, work: WorkId, metric: Metric) -> u64 {
    match work {
        WorkId::Job(id) => cluster.jobs[id].spec.request()[metric.resource()],
        WorkId::Domain(id) => {
            let domain = &cluster.domains[id];
            let on_hosts = domain.hosts.iter().map(|&host| {
                domain.spec.holds(&cluster.nodes[host], &cluster.settings)[metric.resource()]
            });
            on_hosts.min().unwrap_or_else(|| {
                let memory = domain.spec.footprint(cluster.settings.memory_ratio, 0);
                domain.spec.holds_with(memory, &cluster.settings)[metric.resource()]
            })
        }
    }
}

pub fn decide(sizer: &Sizer<'_>, work: WorkId) -> Vec<Decision> {
    let cluster = sizer.cluster;
    let (min_threads, is_slurm_job) = match work {
        WorkId::Domain(_) => (cluster.settings.min_threads, false),
        WorkId::Job(id) => (0, cluster.jobs[id].spec.slurm().is_some()),
    };
    let steps = if cluster.system().runs_vms() {
        Steps::VM
    } else if min_threads >= CORE && min_threads.is_multiple_of(CORE) {
        Steps::WHOLE_THREADS
    } else {
        Steps::FINE
    };
    let decide = |metric| {
        sizer.decide(Sizable {
            work,
            container: None,
            metric,
            request: request(cluster, work, metric),
            history: sizer.usage.of_work(cluster, work),
            steps,
            bounds: match metric {
                Metric::Cpu => min_threads..=limits::COUNT * CORE,
                Metric::Memory => 0..=limits::SIZE,
            },
            obstacle: is_slurm_job.then_some(Reason::SlurmJob),
        })
    };
    Metric::ALL.map(decide).into()
}

/// The command that sets the new sizes, of which there is at least one.
pub fn command(cluster: &Cluster, work: WorkId, decisions: &[Decision]) -> Command {
    let [cpu, memory] = Metric::ALL.map(|metric| {
        decisions.iter().find(|decision| decision.metric == metric).and_then(Decision::new_size)
    });
    let name = cluster.work_name(work).clone();
    match work {
        WorkId::Domain(_) => {
            let options =
                DomainOptions { threads: cpu, memory: memory.map(Some), ..Default::default() };
            Command::Resize { name, options, scale: None }
        }
        WorkId::Job(_) => {
            let options = JobOptions { cores: cpu, memory, ..Default::default() };
            Command::Job { name, edit: JobEdit::Resize { options, scale: None }, queue: None }
        }
    }
}
