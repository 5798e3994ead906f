//! Commands that add nodes, domains, jobs and quotas, made from values. Each method sets the key of
//! the same name.

use std::time::Duration;

use crate::api::{Command, Error, ErrorKind, Selector};
use crate::engine;
use crate::engine::Name;
use crate::engine::command::EditVerb;
use crate::engine::domains::{DomainOptions, Spread};
use crate::engine::jobs::JobOptions;
use crate::engine::node::NodeOptions;
use crate::engine::quota::QuotaOptions;
use crate::engine::units::Decimal;
use crate::engine::work::{Even, Neighbours, Portion, Quantity, WorkOptions};

/// So much of a named resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Amount {
    /// So many things.
    Count(u64),
    /// A size.
    Bytes(u64),
}

/// A disruption budget's figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// Replicas or tasks.
    Count(u64),
    /// Of all that it should have, rounded up.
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
    fn portion(self) -> Option<Portion> {
        Some(match self {
            Self::Count(count) => Portion::Count(count),
            Self::Percent(percent) => Portion::Percent(percent),
        })
    }
}

/// Holds a command to the limits of the language: only what can be written in a script or a file is
/// let through.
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

/// `$options` names the builder's options in each body.
macro_rules! setters {
    ($options:ident; $($(#[$doc:meta])* $method:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, $($argument: $type),*) -> Self {
            let $options = &mut self.options;
            $body;
            self
        }
    )*};
}

fn work(stated: &mut Option<Box<WorkOptions>>) -> &mut WorkOptions {
    stated.get_or_insert_default()
}

fn neighbours(work: &Selector, over: &str) -> Neighbours {
    Neighbours { work: work.0.clone(), over: over.into() }
}

macro_rules! work_setters {
    () => {
        setters! { o;
            /// For each replica or task.
            gpus(count: u64) => o.gpus = Some(count);
            /// For each replica or task.
            storage(bytes: u64) => o.storage = Some(bytes);
            /// The nodes that it may use.
            group(name: &str) => o.group = Some(name.into());
            /// Only nodes with one of these tags.
            on(tags: &[&str]) => o.on = Some(names(tags));
            /// Higher is placed first, and preempted last.
            priority(priority: i64) => o.priority = Some(priority);
            /// It displaces work of lower priority if no node has room.
            preempt() => work(&mut o.work).preempt = Some(true);
            /// No fix touches it.
            protected() => o.protected = Some(true);
            /// Adds a label.
            label(key: &str, value: &str) => work(&mut o.work).labels.get_or_insert_default().insert(key.into(), value.into());
            /// Adds a named resource, for each replica or task.
            resource(name: &str, amount: Amount) => work(&mut o.work).resources.get_or_insert_default().insert(name.into(), amount.quantity());
            /// The key `where`.
            only_where(nodes: &Selector) => work(&mut o.work).selector = Some(nodes.0.clone());
            /// Adds a rule: it shares no value of the node label `over` with such work.
            apart(from: &Selector, over: &str) => work(&mut o.work).apart.get_or_insert_default().push(neighbours(from, over));
            /// Adds a rule: it shares a value of the node label `over` with such work.
            near(to: &Selector, over: &str) => work(&mut o.work).near.get_or_insert_default().push(neighbours(to, over));
            /// Adds a rule: at most `skew` more in one place than in the emptiest, counted with the work `of`.
            even(over: &str, skew: u64, of: Option<&Selector>) => {
                let rule = Even::new(over.into(), skew, of.map(|of| of.0.clone()));
                work(&mut o.work).even.get_or_insert_default().push(rule)
            };
            /// What a drain keeps running.
            min_available(budget: Budget) => work(&mut o.work).min_available = Some(budget.portion());
            /// What a drain may leave missing.
            max_unavailable(budget: Budget) => work(&mut o.work).max_unavailable = Some(budget.portion());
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
    /// The name may be a host list. Cores are in thousandths, and memory in bytes.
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

    setters! { o;
        /// Of all types.
        gpus(count: u64) => o.gpus = Some(count);
        /// Local storage.
        storage(bytes: u64) => o.storage = Some(bytes);
        /// By default, its whole cores.
        slots(count: u64) => o.slots = Some(Some(count));
        /// Only work of this group comes here.
        group(name: &str) => o.group = Some(name.into());
        /// What fails together.
        zone(name: &str) => o.zone = Some(Some(name.into()));
        /// For an hour, in millionths of any currency.
        price(millionths: u64) => o.price = Some(Some(Decimal(millionths.saturating_mul(Decimal::SCALE / 1_000_000))));
        /// What `on` selects by.
        tags(tags: &[&str]) => o.tags = Some(names(tags));
        /// It takes only work whose `on` names one of its tags.
        restricted() => o.restricted = Some(true);
        /// No fix touches it.
        protected() => o.protected = Some(true);
        /// Adds a label.
        label(key: &str, value: &str) => o.labels.get_or_insert_default().insert(key.into(), value.into());
        /// Adds a named resource.
        resource(name: &str, amount: Amount) => o.resources.get_or_insert_default().insert(name.into(), amount.quantity());
    }

    /// The command, if every value is one that its key takes.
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
    /// With the keys of the default profile.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), options: DomainOptions::default() }
    }

    setters! { o;
        /// Where unstated keys come from.
        profile(name: &str) => o.profile = Some(name.into());
        /// The leader counts.
        replicas(count: u64) => o.replicas = Some(count);
        /// For each replica, in thousandths.
        threads(millithreads: u64) => o.threads = Some(millithreads);
        /// For each replica, in place of the formula.
        memory(bytes: u64) => o.memory = Some(Some(bytes));
        /// A replica takes `memory_ratio` times this, plus its cache.
        index(bytes: u64) => o.index = Some(bytes);
        /// For each replica.
        cache(bytes: u64) => o.cache = Some(bytes);
        /// It shares threads with other oversubscribing domains.
        oversubscribe() => o.oversubscribe = Some(true);
        /// It has no leader.
        read_only() => o.read_only = Some(true);
        /// One replica a zone.
        spread_by_zone() => o.spread = Some(Spread::Zone);
    }
    work_setters!();

    /// The command, if every value is one that its key takes.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::Create { name: self.name, options: self.options })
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
    /// One task that takes one slot.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), options: JobOptions::default(), queue: None }
    }

    setters! { o;
        /// Equal tasks.
        count(count: u64) => o.count = Some(count);
        /// For each task, in thousandths.
        cores(millicores: u64) => o.cores = Some(millicores);
        /// For each task.
        memory(bytes: u64) => o.memory = Some(bytes);
        /// For each task.
        slots(count: u64) => o.slots = Some(Some(count));
        /// Where unstated sizes come from.
        shape(name: &str) => o.shape = Some(Some(name.into()));
        /// Whose limit it counts against.
        user(name: &str) => o.user = Some(Some(name.into()));
        /// The leaf of the share tree that it draws on.
        consumer(path: &str) => o.consumer = Some(Some(path.into()));
        /// Each task ends by itself after this, rounded up to a second.
        duration(span: Duration) => o.duration = Some(Some(span.as_secs().saturating_add((span.subsec_nanos() > 0).into())));
        /// Each task is granted the same fraction of everything on its node.
        drf() => o.drf = Some(true);
        /// Its tasks run on distinct nodes, all or none.
        gang() => o.gang = Some(true);
        /// It does not start until it is released.
        hold() => o.hold = Some(true);
        /// Its loss is an outage, and plans may move its tasks.
        service() => o.service = Some(true);
    }
    work_setters!();

    /// Its tasks wait if they cannot start.
    #[must_use]
    pub fn queue(self) -> Self {
        Self { queue: Some(true), ..self }
    }

    /// The command, if every value is one that its key takes.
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
    /// A cap on all the work that `of` selects.
    pub fn new(name: &str, of: &Selector) -> Self {
        Self {
            name: name.into(),
            options: QuotaOptions { of: Some(of.0.clone()), ..Default::default() },
        }
    }

    setters! { o;
        /// Replicas and running tasks.
        count(count: u64) => o.count = Some(Some(count));
        /// Tasks' cores and replicas' threads, in thousandths.
        cores(millicores: u64) => o.cores = Some(Some(millicores));
        /// In all.
        memory(bytes: u64) => o.memory = Some(Some(bytes));
        /// In all.
        gpus(count: u64) => o.gpus = Some(Some(count));
        /// In all.
        storage(bytes: u64) => o.storage = Some(Some(bytes));
        /// In all.
        slots(count: u64) => o.slots = Some(Some(count));
        /// Adds a named resource.
        resource(name: &str, amount: Amount) => o.resources.get_or_insert_default().insert(name.into(), amount.quantity());
    }

    /// The command, if every value is one that its key takes.
    pub fn build(self) -> Result<Command, Error> {
        checked(engine::Command::Quota {
            verb: EditVerb::Add,
            name: self.name,
            options: self.options,
        })
    }
}
