//! What Slurm does with a submission: it fills in the defaults, and rejects what it will never
//! take.

use std::sync::Arc;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::kind::JobKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::quota::{Each, Measure};
use crate::engine::model::shares::Consumer;
use crate::engine::model::slurm::SlurmSpec;
use crate::engine::model::slurm::policy::{
    Enforcement, Partition, PartitionState, QosSpec, SchedulerSpec,
};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{FOR_EVER, Request, feature};
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{CORE, Name, Seconds};
use crate::engine::model::work::WorkSpec;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::limits::Tres;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::timeline::empty_figures;
use crate::engine::timeline::start::Start;

fn unknown(what: &'static str, name: &Name) -> SlurmReason {
    SlurmReason::Unknown { what, name: name.clone() }
}

fn not_allowed(what: &'static str, name: &Name) -> SlurmReason {
    SlurmReason::NotAllowed { what, name: name.clone() }
}

fn object(objection: Option<SlurmReason>) -> Result<(), SlurmReason> {
    objection.map_or(Ok(()), Err)
}

/// The job's account, and then those above it.
fn accounts(spec: &JobSpec) -> Vec<&str> {
    match &spec.consumer {
        Some(path) => path.rsplit('/').skip(1).chain(["root"]).collect(),
        None => {
            spec.sbatch().into_iter().filter_map(|request| request.account.as_deref()).collect()
        }
    }
}

impl Cluster {
    pub(super) fn association(&self, spec: &JobSpec) -> Option<&Consumer> {
        self.consumer_id(&spec.group, spec.consumer.as_ref()?).map(|id| &self.consumers[id])
    }

    /// Those whose path ends in this name, the user's default first.
    pub fn consumers_called(&self, name: &str) -> Vec<ConsumerId> {
        let mut ids: Vec<_> =
            self.consumers.iter().filter(|(_, it)| it.label() == name).map(|(id, _)| id).collect();
        ids.sort_by_key(|&id| !self.consumers[id].spec.default);
        ids
    }

    fn find_association(&self, user: &Name, account: Option<&Name>) -> Option<&Consumer> {
        let is_in = |it: &Consumer, account: &str| {
            it.parent.map_or("root", |id| self.consumers[id].label()) == account
        };
        let mut all = self.consumers_called(user).into_iter().map(|id| &self.consumers[id]);
        all.find(|it| {
            it.is_user() && account.is_none_or(|account| is_in(it, &account.to_lowercase()))
        })
    }

    /// Why the partition will not run the job. `size` is its CPUs and its nodes.
    pub(super) fn partition_objection(
        &self,
        spec: &JobSpec,
        (name, partition): Partition<'_>,
        time: Option<Seconds>,
        size: (u64, u64),
    ) -> Option<SlurmReason> {
        let (name, qos, accounts) = (name?, self.qos_of(spec), accounts(spec));
        let members = || self.nodes.values().filter(|node| node.spec.tags.contains(name));
        let cpus = |node: &Node| {
            node.capacity
                .threads
                .min(partition.max_cpus_per_node.map_or(u64::MAX, |most| most * CORE))
        };
        let (any_time, any_nodes) =
            qos.map_or((false, false), |(_, it)| (it.any_time, it.any_nodes));
        let bound = |measure, bound, need| SlurmReason::Bound {
            partition: name.clone(),
            measure,
            bound,
            need,
        };
        let above = |measure, most: Option<u64>, need: u64| {
            most.filter(|&most| need > most).map(|most| bound(measure, most, need))
        };
        // The nodes are counted only as far as is needed.
        let sum_up_to = |need: u64, each: &dyn Fn(&Node) -> u64| {
            members().try_fold(0, |sum, node| Some(sum + each(node)).filter(|&sum| sum < need))
        };
        let (threads, nodes) = (size.0.saturating_mul(CORE), size.1);
        let may_enter =
            lets_in(&partition.accounts, &accounts[..accounts.len().min(1)]) || accounts.is_empty();
        let is_let_in =
            may_enter && qos.is_none_or(|(qos, _)| lets_in(&partition.allow_qos, &[qos]));
        above(Measure::Time, partition.max_time.filter(|_| !any_time), time.unwrap_or(0))
            .or_else(|| above(Measure::Nodes, partition.max_nodes.filter(|_| !any_nodes), nodes))
            .or_else(|| {
                (nodes < partition.min_nodes && !any_nodes)
                    .then(|| bound(Measure::Nodes, partition.min_nodes, nodes))
            })
            .or_else(|| above(Measure::Nodes, sum_up_to(nodes, &|_| 1), nodes))
            .or_else(|| {
                above(Measure::Common(Resource::Threads), sum_up_to(threads, &cpus), threads)
            })
            .or_else(|| (!is_let_in).then(|| not_allowed("partition", name)))
    }

    /// What the request names must exist, and be open to its user.
    fn check_names(
        &self,
        scheduler: &SchedulerSpec,
        spec: &JobSpec,
        request: &Request,
    ) -> Result<(), SlurmReason> {
        let catalog = &self.catalog;
        object(
            spec.on
                .iter()
                .find(|name| !catalog.partitions.contains_key(*name))
                .map(|name| unknown("partition", name)),
        )?;
        object(
            request
                .required
                .iter()
                .chain(&request.excluded)
                .find(|name| self.nodes.id(name).is_none())
                .map(|name| unknown("node", name)),
        )?;
        let is_had = |name: &str| {
            self.nodes.values().any(|node| node.spec.labels.contains_key(&feature(name)))
        };
        object(
            request
                .features()
                .into_iter()
                .flatten()
                .flatten()
                .find(|name| !is_had(name))
                .map(|name| unknown("feature", &name.into())),
        )?;
        let stocks = || {
            self.quotas
                .values()
                .filter(|quota| quota.spec.each == Some(Each::Cluster))
                .flat_map(|quota| &quota.caps)
        };
        for ((name, _), (measure, _)) in request.licences.iter().zip(Tres::licences(spec)) {
            object(stocks().all(|cap| cap.measure != measure).then(|| unknown("licence", name)))?;
        }
        if let Some(qos) = request.qos.as_ref().filter(|_| scheduler.needs_qos) {
            let allowed = self
                .association(spec)
                .and_then(|it| it.spec.allow_qos.as_deref())
                .unwrap_or_default();
            object((!catalog.qos.contains_key(qos)).then(|| unknown("QOS", qos)))?;
            object((!lets_in(allowed, &[qos])).then(|| not_allowed("QOS", qos)))?;
        }
        if let Some(name) = &spec.reservation {
            let it = catalog
                .reservations
                .get(name)
                .filter(|it| it.end() > self.now())
                .ok_or_else(|| unknown("reservation", name))?;
            let is_member =
                |user: &str| lets_in(&it.users, &[user]) && lets_in(&it.accounts, &accounts(spec));
            object(
                spec.user
                    .as_deref()
                    .is_some_and(|user| !is_member(user))
                    .then(|| not_allowed("reservation", name)),
            )?;
        }
        object(
            request
                .array
                .as_ref()
                .filter(|it| it.size > scheduler.max_array)
                .map(|_| SlurmReason::ArrayTooLarge(scheduler.max_array)),
        )
    }

    /// What rejects the job in this partition, whatever `EnforcePartLimits` says.
    fn check_entry(&self, books: &LimitUsage, shape: &SizedRequest<'_>) -> Result<(), SlurmReason> {
        let (spec, partition) = (shape.spec, shape.partition);
        if let (Some(name), it) = partition {
            let is_root = spec.user.as_deref().is_none_or(|user| user == "root");
            object(
                ((it.root_only && !is_root)
                    || (it.needs_reservation && spec.reservation.is_none()))
                .then(|| not_allowed("partition", name)),
            )?;
            let is_closed = matches!(it.state, PartitionState::Drain | PartitionState::Inactive);
            object(
                is_closed.then(|| SlurmReason::Closed { partition: name.clone(), state: it.state }),
            )?;
        }
        object(shape.memory_objection())?;
        let copies = shape.request.array.as_ref().map_or(1, |array| array.size);
        let submitted =
            books.excess(self, spec, partition, &Tres::of([(Measure::Submitted, copies)]), false);
        let qos = partition
            .1
            .qos
            .iter()
            .filter_map(|name| self.catalog.qos.get(name))
            .chain(self.qos_of(spec).map(|it| it.1));
        let need = if qos.clone().any(|it| it.deny_on_limit) {
            Tres::asked(shape)
        } else {
            Tres::default()
        };
        let licences = books.excess(self, spec, partition, &Tres::of(Tres::licences(spec)), true);
        let is_stock = |name: &Name| {
            self.quotas.named(name).is_some_and(|quota| quota.spec.each == Some(Each::Cluster))
        };
        let excess = submitted
            .or(licences.filter(|it| is_stock(&it.quota)))
            .or_else(|| books.excess(self, spec, partition, &need, true));
        object(excess.map(SlurmReason::Limit))
    }

    /// Where it would run if all nodes were up and empty.
    fn on_empty_nodes(&self, shape: &SizedRequest<'_>) -> Option<Start> {
        let reserved =
            shape.spec.reservation.as_ref().and_then(|name| self.catalog.reservations.get(name));
        let placer = shape.placer(self, Ask::task(None, shape.spec), &[Concern::Machine]);
        let suits = |node: &Node| {
            placer.passes(node) && reserved.is_none_or(|it| it.nodes.contains(&node.name))
        };
        let rooms = self
            .nodes_of(&shape.spec.group)
            .filter(|(_, node)| suits(node))
            .map(|(id, node)| (id, shape.room(node, &empty_figures(node), 0)));
        let chosen = shape.choose(self, rooms.filter(|&(_, room)| room > 0).collect())?;
        let holdings = chosen
            .iter()
            .map(|&(id, tasks)| {
                shape.holding(&self.nodes[id], &empty_figures(&self.nodes[id]), tasks)
            })
            .collect();
        Some(Start {
            nodes: chosen.into_iter().map(|(id, _)| id).collect(),
            holdings,
            ..Start::default()
        })
    }

    /// The job that Slurm makes of a request. `base` has its user, and any other keys.
    pub fn admit_request(
        &self,
        scheduler: &SchedulerSpec,
        books: &LimitUsage,
        base: &JobSpec,
        asked: &Request,
    ) -> Result<JobSpec, SlurmReason> {
        object(asked.clash().map(SlurmReason::Clash))?;
        let mut spec = self.with_defaults(scheduler, base, asked)?;
        let mut request = asked.clone();
        self.check_names(scheduler, &spec, asked)?;
        let partitions = self.partitions_for(&spec.group, &spec.on);
        let (first, caps) = (partitions[0].1, books.caps(self, &spec, partitions[0]));
        let longest = caps
            .iter()
            .filter(|it| it.1.measure == Measure::Time)
            .map(|it| it.1.most)
            .chain(first.max_time)
            .min();
        request.time = request.time.or(first.default_time).or(longest);
        let (mut outline, mut fault, mut is_taken) = (None, None, false);
        for partition in partitions {
            let shape = SizedRequest::new(scheduler, &spec, &request, partition);
            self.check_entry(books, &shape)?;
            let is_outside = |name: &&Name| {
                self.nodes
                    .named(name)
                    .zip(partition.0)
                    .is_some_and(|(node, tag)| !node.spec.tags.contains(tag))
            };
            let limit = self.partition_objection(
                &spec,
                partition,
                shape.time(),
                (shape.cpus(), shape.nodes.0),
            );
            // Of a partition that is down, the bounds are tested only if they are enforced.
            let is_lax = partition.1.state == PartitionState::Down
                && scheduler.enforce_part_limits == Enforcement::No;
            let limit =
                limit.filter(|it| !(is_lax && matches!(it, SlurmReason::Bound { .. }))).or_else(
                    || request.required.iter().find(is_outside).map(|_| SlurmReason::NoSuchNodes),
                );
            let found = self.on_empty_nodes(&shape);
            // Slurm looks for nodes only if nothing else holds the job back.
            let first_limits =
                Tres::of([(Measure::Jobs, 1), (Measure::Time, shape.time().unwrap_or(0))]);
            let is_unexamined =
                books.excess(self, &spec, partition, &first_limits, false).is_some();
            match (limit, scheduler.enforce_part_limits) {
                (Some(limit), Enforcement::All) => return Err(limit),
                (Some(limit), Enforcement::Any) => fault = Some(limit),
                (Some(SlurmReason::NoSuchNodes) | None, _) if found.is_none() && !is_unexamined => {
                    fault = Some(SlurmReason::NoSuchNodes)
                }
                _ => is_taken = true,
            }
            let asked = || {
                (
                    shape.nodes.0,
                    shape.cpus().div_ceil(shape.nodes.0),
                    shape.memory() / shape.nodes.0,
                )
            };
            outline = outline.or(Some(found.ok_or_else(asked)));
        }
        object(fault.filter(|_| !is_taken))?;
        match outline {
            Some(Ok(start)) => spec.take_sizes(&start.holdings),
            Some(Err((nodes, cpus, memory))) => spec.take_outline(nodes, cpus, memory),
            None => {}
        }
        if let Some(array) = &request.array {
            (spec.count, spec.gang) = (array.size, false);
        }
        spec.duration = request.time.filter(|&time| time < FOR_EVER);
        spec.priority = self.first_priority(scheduler, &spec, &request);
        let throttle = request.array.as_ref().and_then(|array| array.throttle);
        let request = Request { partitions: Vec::new(), reservation: None, hold: false, ..request };
        spec.set_slurm(SlurmSpec { sbatch: Some(request), array: None, throttle });
        Ok(spec)
    }

    fn with_defaults(
        &self,
        scheduler: &SchedulerSpec,
        base: &JobSpec,
        request: &Request,
    ) -> Result<JobSpec, SlurmReason> {
        let association = base
            .user
            .as_ref()
            .and_then(|user| self.find_association(user, request.account.as_ref()));
        if let (Some(user), None, true) =
            (&base.user, association, scheduler.needs_account && self.has_plan(&base.group))
        {
            return Err(SlurmReason::NoAssociation {
                user: user.clone(),
                account: request.account.clone(),
            });
        }
        let default = self.partitions_for(&base.group, &[])[0].0;
        let on = if request.partitions.is_empty() {
            default.into_iter().cloned().collect()
        } else {
            request.partitions.clone()
        };
        object(
            (on.is_empty() && !self.catalog.partitions.is_empty())
                .then_some(SlurmReason::NoDefaultPartition),
        )?;
        let rules = request.rules();
        Ok(JobSpec {
            on,
            consumer: association.map(|it| it.name.clone()).or(base.consumer.clone()),
            reservation: request.reservation.clone(),
            hold: base.hold || request.hold,
            work: Arc::new(WorkSpec {
                selector: rules.selector,
                where_any: rules.where_any,
                ..(*base.work).clone()
            }),
            kind: Arc::new(JobKind::Slurm(SlurmSpec {
                sbatch: Some(request.clone()),
                ..SlurmSpec::default()
            })),
            ..base.clone()
        })
    }

    /// The one that it names, or else its association's default.
    pub fn qos_of<'a>(&'a self, spec: &'a JobSpec) -> Option<(&'a Name, &'a QosSpec)> {
        let named = spec.sbatch().and_then(|request| request.qos.as_ref());
        let usual = || self.association(spec)?.spec.qos.as_ref();
        self.catalog.qos.get_key_value(named.or_else(usual).map_or("normal", |name| &**name))
    }
}

/// Whether a list lets in one who goes by any of `names`. An entry with `-` before it shuts out;
/// with no other, all else may.
pub(super) fn lets_in(list: &[Name], names: &[&str]) -> bool {
    let is_shut_out =
        list.iter().filter_map(|entry| entry.strip_prefix('-')).any(|entry| names.contains(&entry));
    let mut allowed = list.iter().filter(|entry| !entry.starts_with('-')).peekable();
    !is_shut_out && (allowed.peek().is_none() || allowed.any(|entry| names.contains(&&**entry)))
}
