//! The one table of how each system is shown: its terms, the console's tabs, and the columns of
//! listings.
//!
//! [`Cluster::presentation`] is the only place in the front ends that asks which system a cluster
//! stands for. All other code reads a field of the table. Commands, keys and JSON fields are never
//! translated, because scripts depend on them.

mod estate;

use estate::{ESTATE, ESTATE_WITH_JOBS};

use crate::engine::model::kubernetes::Controller;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, System};
use crate::language::terms::ALLOT_TERMS;
pub use crate::language::terms::{Terms, capitalised};
use crate::language::text::counted;
use crate::report::figures;

/// Everything about showing a cluster that depends on its system.
pub struct Presentation {
    pub words: &'static Words,
    pub domains: DomainStyle,
    /// Whether slots and shapes are shown, with the tabs that are about them.
    pub shows_slots: bool,
    pub tabs: Tabs,
    pub forms: Forms,
    pub columns: ColumnSets,
    pub explanations: Explanations,
}

/// A system's own name for each of allot's terms. [`ALLOT_WORDS`] shows how each is used.
pub struct Words {
    pub terms: &'static Terms,
    pub job: &'static str,
    pub jobs_title: &'static str,
    pub task: &'static str,
    pub tasks: &'static str,
    pub tasks_title: &'static str,
    /// The heading of the column that shows the size of one task.
    pub each_task: &'static str,
    pub replica: &'static str,
    pub threads: &'static str,
    pub core: &'static str,
    pub cores: &'static str,
    pub slots: &'static str,
    pub consumer: &'static str,
    pub shares_title: &'static str,
    /// The heading of the count of tasks that do their work.
    pub ready: &'static str,
    pub waiting: &'static str,
    pub held: &'static str,
    /// The verb for ending a job.
    pub finish: &'static str,
    /// The noun for a step of a plan that takes work off a node.
    pub relocation: &'static str,
}

/// How a domain is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DomainStyle {
    /// A leader and its followers, whose memory comes from an index and a cache.
    Replicated,
    /// A VM, or a service of equal VMs.
    Vms,
}

/// The fields of the console's forms.
pub struct Forms {
    /// The label of each key whose field is not simply labelled with the key.
    pub labels: &'static [(&'static str, &'static str)],
    /// The keys and commands that mean nothing in this system. They still work, but forms, help
    /// and the list of settings do not offer them.
    pub hidden: &'static [&'static str],
}

/// The console's tabs and defaults.
pub struct Tabs {
    pub work: WorkTab,
    pub tasks: TasksTab,
    pub setup: SetupTab,
    pub main_work: MainWork,
    pub new_job: NewJob,
    /// Whether the header shows the time of the snapshot, in place of a paused clock.
    pub shows_snapshot_time: bool,
    /// Whether the list of nodes opens with totals for each node pool.
    pub groups_nodes_by_pool: bool,
    /// A warning to show wherever shares are drawn.
    pub shares_warning: Option<&'static str>,
}

/// The tab that lists long-running work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkTab {
    Domains,
    Workloads,
}

/// The tab that shows where tasks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TasksTab {
    Slots,
    Pods,
    Queue,
}

/// The definitions that come first on the Setup tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupTab {
    /// Profiles and shapes.
    Templates,
    Budgets,
    Partitions,
}

/// The kind of work that a user most likely wants to create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MainWork {
    Domains,
    Jobs,
}

/// How a user describes a new job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewJob {
    Submit,
    Manifest,
    Sbatch,
}

/// Which columns the listings show in text tables. JSON and CSV have the same columns for all
/// systems.
pub struct ColumnSets {
    /// The words in the headings of listings.
    pub headings: &'static Words,
    pub jobs: JobColumns,
    pub tasks: TaskColumns,
    pub shares: ShareColumns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobColumns {
    /// A job is counted in tasks, and may have a controller.
    Tasks,
    /// A job is counted in nodes, and runs in a partition.
    Partitions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskColumns {
    /// A task has a user, slots, times and a cost.
    Tasks,
    /// A task has its own name, requests and a state.
    Pods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShareColumns {
    /// Shares divide a pool of slots.
    Allocation,
    /// Shares set the order of the queue.
    FairShare,
}

/// The parts of explanations that differ between systems.
pub struct Explanations {
    pub backlog: Backlog,
    /// Whether the system states a node's CPU and memory as allocatable amounts. If not, an
    /// explanation calculates them from cores, RAM and swap.
    pub has_allocatable: bool,
    /// Whether a job asks for CPUs in a partition. Its nodes are then not chosen by mode and
    /// packing, and a shortage of slots is the same as a shortage of CPUs.
    pub has_batch_requests: bool,
    /// The phrase before the tags that work asks for and a node does not have.
    pub lacks_tag: &'static str,
    /// Why the loss of a node would leave work without a place.
    pub no_spare_room: &'static str,
    /// The phrase before the jobs that a failure would leave with waiting tasks.
    pub more_left_waiting: &'static str,
    /// The warning for a `fit` that was run without `--consumer`.
    pub shares_not_counted: &'static str,
}

/// How a summary counts the work that has not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// Waiting tasks and held tasks are counted separately.
    WaitingAndHeldTasks,
    /// Held tasks count as waiting.
    AllTasks,
    /// Whole jobs are counted, and a queue is normal.
    Jobs,
}

/// The settings and the keys of a node that only tasks read.
const KEYS_OF_TASKS: [&str; 9] = [
    "drf_rounding",
    "limits.anonymous",
    "limits.asynchronous",
    "limits.authenticated",
    "mode",
    "packing",
    "reserved_slots",
    "sample_every",
    "slots",
];

pub const ALLOT_WORDS: Words = Words {
    terms: &ALLOT_TERMS,
    job: "job",
    jobs_title: "Jobs",
    task: "task",
    tasks: "tasks",
    tasks_title: "Tasks",
    each_task: "each task",
    replica: "replica",
    threads: "threads",
    core: "core",
    cores: "cores",
    slots: "slots",
    consumer: "consumer",
    shares_title: "Shares",
    ready: "running",
    waiting: "waiting",
    held: "held",
    finish: "finish",
    relocation: "move",
};

const ALLOT: Presentation = Presentation {
    words: &ALLOT_WORDS,
    domains: DomainStyle::Replicated,
    shows_slots: true,
    forms: Forms { labels: &[], hidden: &[] },
    tabs: Tabs {
        work: WorkTab::Domains,
        tasks: TasksTab::Slots,
        setup: SetupTab::Templates,
        main_work: MainWork::Domains,
        new_job: NewJob::Submit,
        shows_snapshot_time: false,
        groups_nodes_by_pool: false,
        shares_warning: None,
    },
    columns: ColumnSets {
        headings: &ALLOT_WORDS,
        jobs: JobColumns::Tasks,
        tasks: TaskColumns::Tasks,
        shares: ShareColumns::Allocation,
    },
    explanations: Explanations {
        backlog: Backlog::WaitingAndHeldTasks,
        has_allocatable: false,
        has_batch_requests: false,
        lacks_tag: "lacks the tag",
        no_spare_room: "too little room elsewhere",
        more_left_waiting: "More tasks left waiting",
        shares_not_counted: "Shares are not counted without --consumer.",
    },
};

const KUBERNETES_WORDS: Words = Words {
    job: "workload",
    jobs_title: "Workloads",
    task: "pod",
    tasks: "pods",
    tasks_title: "Pods",
    each_task: "each pod",
    replica: "pod",
    threads: "CPU",
    slots: "pods",
    ready: "ready",
    waiting: "Pending",
    held: "Pending",
    finish: "delete",
    relocation: "eviction",
    ..ALLOT_WORDS
};

const KUBERNETES: Presentation = Presentation {
    words: &KUBERNETES_WORDS,
    tabs: Tabs {
        work: WorkTab::Workloads,
        tasks: TasksTab::Pods,
        setup: SetupTab::Budgets,
        main_work: MainWork::Jobs,
        new_job: NewJob::Manifest,
        shows_snapshot_time: true,
        groups_nodes_by_pool: true,
        shares_warning: None,
    },
    columns: ColumnSets { headings: &KUBERNETES_WORDS, tasks: TaskColumns::Pods, ..ALLOT.columns },
    explanations: Explanations {
        backlog: Backlog::AllTasks,
        has_allocatable: true,
        no_spare_room: "no other node would take its pod",
        more_left_waiting: "More pods left Pending",
        ..ALLOT.explanations
    },
    ..ALLOT
};

/// Once a user adds a domain to an import, the domain needs allot's own tabs.
const KUBERNETES_WITH_DOMAINS: Presentation =
    Presentation { tabs: Tabs { groups_nodes_by_pool: true, ..ALLOT.tabs }, ..KUBERNETES };

const SLURM_WORDS: Words = Words {
    each_task: "each node",
    threads: "CPUs",
    core: "CPU",
    cores: "CPUs",
    consumer: "account",
    shares_title: "Fair share",
    waiting: "pending",
    held: "pending",
    finish: "cancel",
    relocation: "eviction",
    ..ALLOT_WORDS
};

const SLURM: Presentation = Presentation {
    words: &SLURM_WORDS,
    tabs: Tabs {
        tasks: TasksTab::Queue,
        setup: SetupTab::Partitions,
        main_work: MainWork::Jobs,
        new_job: NewJob::Sbatch,
        ..ALLOT.tabs
    },
    columns: ColumnSets {
        headings: &SLURM_WORDS,
        jobs: JobColumns::Partitions,
        tasks: TaskColumns::Tasks,
        shares: ShareColumns::FairShare,
    },
    explanations: Explanations {
        backlog: Backlog::Jobs,
        has_batch_requests: true,
        lacks_tag: "is not in",
        shares_not_counted: "No account's limits are counted without --consumer.",
        ..ALLOT.explanations
    },
    ..ALLOT
};

const SLURM_WITH_DOMAINS: Presentation =
    Presentation { tabs: Tabs { main_work: MainWork::Domains, ..SLURM.tabs }, ..SLURM };

/// A stored import that does not describe Slurm's scheduler follows allot's own rules.
const SLURM_WITHOUT_SCHEDULER: Presentation = Presentation {
    words: &Words { core: "core", ..SLURM_WORDS },
    tabs: Tabs { shares_warning: Some("Slurm: priority, not slots"), ..ALLOT.tabs },
    ..ALLOT
};

/// A cluster that was described by hand keeps allot's terms, even if it has Slurm's scheduler.
const ALLOT_WITH_SCHEDULER: Presentation = Presentation {
    words: &Words { core: "CPU", ..ALLOT_WORDS },
    columns: ColumnSets { headings: &ALLOT_WORDS, ..SLURM.columns },
    ..SLURM
};

const ALLOT_WITH_SCHEDULER_AND_DOMAINS: Presentation =
    Presentation { tabs: SLURM_WITH_DOMAINS.tabs, ..ALLOT_WITH_SCHEDULER };

impl Cluster {
    /// Returns the presentation for this cluster's system.
    pub fn presentation(&self) -> &'static Presentation {
        let has_domains = !self.domains.is_empty();
        match self.system() {
            System::Estate if !self.has_slurm() => {
                if self.jobs.is_empty() && self.consumers.is_empty() {
                    &ESTATE
                } else {
                    &ESTATE_WITH_JOBS
                }
            }
            System::Allot | System::Inventory | System::Estate | System::Host => {
                match (self.has_slurm(), has_domains) {
                    (false, _) => &ALLOT,
                    (true, false) => &ALLOT_WITH_SCHEDULER,
                    (true, true) => &ALLOT_WITH_SCHEDULER_AND_DOMAINS,
                }
            }
            System::Kubernetes if has_domains => &KUBERNETES_WITH_DOMAINS,
            System::Kubernetes => &KUBERNETES,
            System::Slurm if !self.has_slurm() => &SLURM_WITHOUT_SCHEDULER,
            System::Slurm if has_domains => &SLURM_WITH_DOMAINS,
            System::Slurm => &SLURM,
        }
    }

    /// The terminology of this cluster's system.
    pub fn words(&self) -> &'static Words {
        self.presentation().words
    }

    /// The names that this cluster's system has for nodes, domains and their parts.
    pub fn terms(&self) -> &'static Terms {
        self.words().terms
    }

    /// Whether a domain is shown as a VM, or as a service of several.
    pub fn shows_vms(&self) -> bool {
        self.presentation().domains == DomainStyle::Vms
    }

    /// Whether totals and ledgers have a figure for `resource`.
    pub fn shows_resource(&self, resource: Resource) -> bool {
        resource != Resource::Slots || self.presentation().shows_slots
    }
}

impl Forms {
    pub fn label(&self, key: &str) -> Option<&'static str> {
        self.labels.iter().find(|(labelled, _)| *labelled == key).map(|&(_, label)| label)
    }
}

impl Presentation {
    /// Whether forms and help offer a key, or a command with this verb.
    pub fn offers(&self, word: &str) -> bool {
        !self.forms.hidden.contains(&word) && (self.shows_slots || !KEYS_OF_TASKS.contains(&word))
    }
}

impl Words {
    pub fn resource(&self, resource: Resource) -> &'static str {
        match resource {
            Resource::Threads => self.threads,
            Resource::Slots => self.slots,
            Resource::Memory | Resource::Gpus | Resource::Storage => resource.word(),
        }
    }

    /// The display name for the code of a limit that a planner reached. The codes of the common
    /// resources are translated. Any other code, such as a named resource, is returned unchanged.
    pub fn limit<'a>(&self, code: &'a str) -> &'a str {
        match Resource::ALL.iter().find(|resource| resource.word() == code) {
            Some(&resource) => self.resource(resource),
            None => self.terms.limit(code),
        }
    }

    pub fn kind(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Job => self.job,
            Kind::Consumer => self.consumer,
            other => self.terms.kind(other),
        }
    }

    /// For example `2 tasks`, or `2 pods`.
    pub fn count_tasks(&self, count: u64) -> String {
        counted(count, self.task)
    }

    /// For example `8 cores, 16 GiB`, or `8 CPUs, 16 GiB`.
    pub fn task_size(&self, amounts: Amounts) -> String {
        figures::task_size_in(self.core, amounts)
    }
}

/// The kind of a workload, as Kubernetes writes it.
pub fn controller_kind(controller: Controller) -> &'static str {
    match controller {
        Controller::Deployment => "Deployment",
        Controller::ReplicaSet => "ReplicaSet",
        Controller::ReplicationController => "ReplicationController",
        Controller::StatefulSet => "StatefulSet",
        Controller::DaemonSet | Controller::OtherDaemonSet => "DaemonSet",
        Controller::Job => "Job",
        Controller::CronJob => "CronJob",
        Controller::Static => "static pod",
        Controller::None => "bare pod",
        Controller::Other => "workload",
    }
}
