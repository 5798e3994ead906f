//! Builders for the commands that add nodes, domains, jobs and quotas, for programs that have
//! values and not text. Each method sets the key of the same name.

use std::time::Duration;

use crate::api::{Command, Error, ErrorKind, Selector};
use crate::engine;
use crate::engine::Name;
use crate::engine::model::command::EditVerb;
use crate::engine::model::domain::{DomainOptions, Spread};
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::units::Decimal;
use crate::engine::model::work::{CountOrPercent, Even, Neighbours, Quantity, WorkOptions};

/// An amount of a named resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Amount {
    /// A number of things, such as devices.
    Count(u64),
    /// A size in bytes.
    Bytes(u64),
}

/// The number of replicas or tasks in a disruption budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// A fixed number.
    Count(u64),
    /// A percentage of all that the work should have, rounded up.
    Percent(u64),
}

impl Amount {
    fn quantity(self) -> Quantity {
        match self {
            Self::Count(value) => Quantity { value, is_size: false },
            Self::Bytes(value) => Quantity { value, is_size: value > 0 },
        }
    }
}

impl Budget {
    fn count_or_percent(self) -> CountOrPercent {
        match self {
            Self::Count(count) => CountOrPercent::Count(count),
            Self::Percent(percent) => CountOrPercent::Percent(percent),
        }
    }
}

/// Checks a command by writing it as text and parsing it again. So a builder accepts exactly the
/// values that a script or a file could state.
fn checked(command: engine::Command) -> Result<Command, Error> {
    match command.to_string().parse::<Command>() {
        Ok(read) if read.0 == command => Ok(read),
        Ok(read) => Err(Error::new(
            ErrorKind::InvalidValue,
            format!("a name, label or selector would be read as in `{read}`"),
        )),
        Err(error) => Err(Error::new(ErrorKind::InvalidValue, error)),
    }
}

fn names(names: &[&str]) -> Vec<Name> {
    names.iter().map(|&name| name.into()).collect()
}

/// Defines builder methods that each run one expression and return the builder. The expressions
/// call the builder's options by the name `$options`.
macro_rules! setters {
    (
        $options:ident;
        $($(#[$doc:meta])* $method:ident($($argument:ident: $type:ty),*) => $body:expr;)*
    ) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, $($argument: $type),*) -> Self {
            let $options = &mut self.options;
            $body;
            self
        }
    )*};
}

/// The options that domains and jobs have in common, which are created on first use.
fn work(stated: &mut Option<Box<WorkOptions>>) -> &mut WorkOptions {
    stated.get_or_insert_default()
}

fn neighbours(work: &Selector, over: &str) -> Neighbours {
    Neighbours { work: work.0.clone(), over: over.into() }
}

/// Defines the methods that the builders for domains and for jobs both have.
macro_rules! work_setters {
    () => {
        setters! { options;
            /// The GPUs of each replica or task.
            gpus(count: u64) => options.gpus = Some(count);
            /// The local storage of each replica or task.
            storage(bytes: u64) => options.storage = Some(bytes);
            /// The group whose nodes the work may use.
            group(name: &str) => options.group = Some(name.into());
            /// Limits the work to nodes that have one of these tags.
            on(tags: &[&str]) => options.on = Some(names(tags));
            /// Work with a higher priority is placed first, and preempted last.
            priority(priority: i64) => options.priority = Some(priority);
            /// Lets the work displace work of lower priority if no node has room.
            preempt() => work(&mut options.work).preempt = Some(true);
            /// Keeps fixes and plans from touching the work.
            protected() => options.protected = Some(true);
            /// Adds a label.
            label(key: &str, value: &str) => {
                let labels = work(&mut options.work).labels.get_or_insert_default();
                labels.insert(key.into(), value.into())
            };
            /// Adds a named resource, for each replica or task.
            resource(name: &str, amount: Amount) => {
                let resources = work(&mut options.work).resources.get_or_insert_default();
                resources.insert(name.into(), amount.quantity())
            };
            /// Limits the work to the nodes that the selector matches. This is the key `where`.
            only_where(nodes: &Selector) => {
                work(&mut options.work).selector = Some(nodes.0.clone())
            };
            /// Adds a rule: no node of this work has the same value of the label `over` as a
            /// node of the selected work.
            apart(from: &Selector, over: &str) => {
                work(&mut options.work).apart.get_or_insert_default().push(neighbours(from, over))
            };
            /// Adds a rule: each node of this work has the same value of the label `over` as
            /// some node of the selected work.
            near(to: &Selector, over: &str) => {
                work(&mut options.work).near.get_or_insert_default().push(neighbours(to, over))
            };
            /// Adds a rule: no value of the node label `over` has more than `skew` replicas or
            /// tasks above the value with fewest. The work that `of` selects is counted too.
            even(over: &str, skew: u64, of: Option<&Selector>) => {
                let rule = Even::new(over.into(), skew, of.map(|of| of.0.clone()));
                work(&mut options.work).even.get_or_insert_default().push(rule)
            };
            /// How many replicas or tasks a drain must keep running.
            min_available(budget: Budget) => {
                work(&mut options.work).min_available = Some(Some(budget.count_or_percent()))
            };
            /// How many replicas or tasks a drain may leave missing.
            max_unavailable(budget: Budget) => {
                work(&mut options.work).max_unavailable = Some(Some(budget.count_or_percent()))
            };
        }
    };
}

/// Builds `node add`.
#[derive(Clone, Debug)]
pub struct NodeBuilder {
    name: Name,
    options: NodeOptions,
}

impl NodeBuilder {
    /// A node with these cores, in thousandths, and this memory, in bytes. A host list as the name
    /// adds several nodes.
    pub fn new(name: &str, millicores: u64, memory: u64) -> Self {
        Self {
            name: name.into(),
            options: NodeOptions {
                cores: Some(millicores),
                memory: Some(memory),
                ..Default::default()
            },
        }
    }

    setters! { options;
        /// The number of GPUs, of all types together.
        gpus(count: u64) => options.gpus = Some(count);
        /// The local storage.
        storage(bytes: u64) => options.storage = Some(bytes);
        /// The number of task slots. By default there is one for each whole core.
        slots(count: u64) => options.slots = Some(Some(count));
        /// The node's group. Only work of that group is placed on it.
        group(name: &str) => options.group = Some(name.into());
        /// The node's zone. The nodes of one zone can fail together.
        zone(name: &str) => options.zone = Some(Some(name.into()));
        /// The price for an hour, in millionths of any currency.
        price(millionths: u64) => {
            let price = millionths.saturating_mul(Decimal::SCALE / 1_000_000);
            options.price = Some(Some(Decimal(price)))
        };
        /// The tags by which a work's `on` selects the node.
        tags(tags: &[&str]) => options.tags = Some(names(tags));
        /// Makes the node take only work whose `on` names one of its tags.
        restricted() => options.restricted = Some(true);
        /// Keeps fixes and plans from touching the node.
        protected() => options.protected = Some(true);
        /// Adds a label.
        label(key: &str, value: &str) => {
            options.labels.get_or_insert_default().insert(key.into(), value.into())
        };
        /// Adds a named resource.
        resource(name: &str, amount: Amount) => {
            options.resources.get_or_insert_default().insert(name.into(), amount.quantity())
        };
    }

    /// Returns the command, or an error if some value is not valid for its key.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::AddNode {
            name: self.name,
            like: None,
            options: self.options,
            zones: Vec::new(),
        })
    }
}

/// Builds `create`.
#[derive(Clone, Debug)]
pub struct DomainBuilder {
    name: Name,
    options: DomainOptions,
}

impl DomainBuilder {
    /// A domain with the keys of the default profile.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), options: DomainOptions::default() }
    }

    setters! { options;
        /// The profile that supplies the defaults for the keys that are not set.
        profile(name: &str) => options.profile = Some(name.into());
        /// The number of replicas, including the leader.
        replicas(count: u64) => options.replicas = Some(count);
        /// The threads of each replica, in thousandths.
        threads(millithreads: u64) => options.threads = Some(millithreads);
        /// The memory of each replica. It is then not worked out from the index and the cache.
        memory(bytes: u64) => options.memory = Some(Some(bytes));
        /// The size of the index. A replica takes `memory_ratio` times this, plus its cache.
        index(bytes: u64) => options.index = Some(bytes);
        /// The cache of each replica.
        cache(bytes: u64) => options.cache = Some(bytes);
        /// Lets the domain share threads with other domains that oversubscribe.
        oversubscribe() => options.oversubscribe = Some(true);
        /// Makes the domain read-only, so that it has no leader.
        read_only() => options.read_only = Some(true);
        /// Allows at most one replica in each zone.
        spread_by_zone() => options.spread = Some(Spread::Zone);
    }
    work_setters!();

    /// Returns the command, or an error if some value is not valid for its key.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::Create { name: self.name, count: 1, options: self.options })
    }
}

/// Builds `submit`.
#[derive(Clone, Debug)]
pub struct JobBuilder {
    name: Name,
    options: JobOptions,
    queue: Option<bool>,
}

impl JobBuilder {
    /// A job with one task, which takes one slot.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), options: JobOptions::default(), queue: None }
    }

    setters! { options;
        /// The number of tasks, which are all alike.
        count(count: u64) => options.count = Some(count);
        /// The cores of each task, in thousandths.
        cores(millicores: u64) => options.cores = Some(millicores);
        /// The memory of each task.
        memory(bytes: u64) => options.memory = Some(bytes);
        /// The slots of each task.
        slots(count: u64) => options.slots = Some(Some(count));
        /// The shape that supplies the defaults for the sizes that are not set.
        shape(name: &str) => options.shape = Some(Some(name.into()));
        /// The user whose limit the job counts against.
        user(name: &str) => options.user = Some(Some(name.into()));
        /// The leaf of the share tree that the job draws on.
        consumer(path: &str) => options.consumer = Some(Some(path.into()));
        /// The time after which each task ends by itself. It is rounded up to a second.
        duration(span: Duration) => {
            let seconds = span.as_secs().saturating_add((span.subsec_nanos() > 0).into());
            options.duration = Some(Some(seconds))
        };
        /// Grants each task the same fraction of every resource on its node.
        drf() => options.drf = Some(true);
        /// Starts all the tasks together, each on a node of its own, or none of them.
        gang() => options.gang = Some(true);
        /// Keeps the job from starting until it is released.
        hold() => options.hold = Some(true);
        /// Makes the job a service: its loss is an outage, and plans may move its tasks.
        service() => options.service = Some(true);
    }
    work_setters!();

    /// Lets the job's tasks wait if they cannot start.
    #[must_use]
    pub fn queue(self) -> Self {
        Self { queue: Some(true), ..self }
    }

    /// Returns the command, or an error if some value is not valid for its key.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::Submit {
            name: self.name,
            options: self.options,
            queue: self.queue,
        })
    }
}

/// Builds `quota add`.
#[derive(Clone, Debug)]
pub struct QuotaBuilder {
    name: Name,
    options: QuotaOptions,
}

impl QuotaBuilder {
    /// A quota on all the work that `of` selects. It has no caps yet.
    pub fn new(name: &str, of: &Selector) -> Self {
        Self {
            name: name.into(),
            options: QuotaOptions { of: Some(of.0.clone()), ..Default::default() },
        }
    }

    setters! { options;
        /// Caps the number of replicas and running tasks.
        count(count: u64) => options.count = Some(Some(count));
        /// Caps the sum of tasks' cores and replicas' threads, in thousandths.
        cores(millicores: u64) => options.cores = Some(Some(millicores));
        /// Caps the total memory.
        memory(bytes: u64) => options.memory = Some(Some(bytes));
        /// Caps the total number of GPUs.
        gpus(count: u64) => options.gpus = Some(Some(count));
        /// Caps the total local storage.
        storage(bytes: u64) => options.storage = Some(Some(bytes));
        /// Caps the total number of slots.
        slots(count: u64) => options.slots = Some(Some(count));
        /// Caps the total of a named resource.
        resource(name: &str, amount: Amount) => {
            options.resources.get_or_insert_default().insert(name.into(), amount.quantity())
        };
    }

    /// Returns the command, or an error if some value is not valid for its key.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::Quota {
            verb: EditVerb::Add,
            name: self.name,
            options: self.options,
        })
    }
}
