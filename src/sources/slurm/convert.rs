//! Converts the outputs of a Slurm cluster into a snapshot: its nodes and jobs, its scheduler and
//! accounts, and its partitions, reservations and limits.

use std::collections::BTreeSet;

use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::limits;
use crate::engine::model::queue::Queueing;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::GroupSpec;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::slurm::policy::{PartitionSpec, SchedulerSpec};
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode};
use crate::engine::model::time_zone::TimeZone;
use crate::engine::model::units::Time;
use crate::engine::slurm::priority::Priorities;
use crate::engine::{CancelToken, Name, System};
use crate::language::text::counted;
use crate::language::{caveats, quantity};
use crate::sources::caveats::applicable;
use crate::sources::names::{Names, to_name};
use crate::sources::slurm::error::SlurmError;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::outputs::{OutputKind, Outputs};
use crate::sources::slurm::quotas;
use crate::sources::slurm::site::Site;
use crate::sources::slurm::specs::Specs;
use crate::sources::slurm::topology::Network;
use crate::sources::slurm::tree::AccountTree;
use crate::sources::snapshot::{Object, Snapshot, scheduler_settings};
use crate::usage::{Measurements, Sample, SubjectKind};

/// The weight of fair share in a job's priority, if the configuration was not read.
const ASSUMED_FAIR_SHARE_WEIGHT: u64 = 10_000;
/// Slurm rounds a priority at other steps than allot does, so the two may differ by this much.
const PRIORITY_ROUNDING: i64 = 2;

/// The scheduler's settings, with those that other outputs than the configuration show.
fn scheduler(site: &Site, network: &Network) -> SchedulerSpec {
    SchedulerSpec {
        keeps_to_islands: network.keeps_to_islands,
        block_size: network.block_size,
        held_elsewhere: quotas::licences_held_elsewhere(site),
        ..configured_scheduler(site)
    }
}

/// Without the configuration, the settings are inferred from the other outputs.
fn configured_scheduler(site: &Site) -> SchedulerSpec {
    if let Some(config) = &site.config {
        return config.scheduler.clone();
    }
    let default = SchedulerSpec::default();
    let is_idle = site.nodes.iter().all(|node| node.allocated.cpus == 0);
    SchedulerSpec {
        fair_share: site.shares.as_ref().map_or(default.fair_share, |shares| shares.algorithm),
        fair_share_weight: ASSUMED_FAIR_SHARE_WEIGHT,
        counts_memory: is_idle || site.nodes.iter().any(|node| node.allocated.memory > 0),
        ..default
    }
}

/// If the users' QOS were not read, each is taken to have `normal`. That is doubtful if there are
/// jobs and none of them uses it.
fn is_default_qos_uncertain(site: &Site) -> bool {
    let mut unfinished = site.jobs.iter().filter(|job| job.phase != Phase::Finished).peekable();
    let has_normal_qos = |job: &Job| job.request.qos.as_deref().is_none_or(|qos| qos == "normal");
    site.qos_access.is_none() && unfinished.peek().is_some() && !unfinished.any(has_normal_qos)
}

/// Under gang scheduling, Slurm may give the CPUs of a job to one of another partition, and let the
/// two take turns. Only preemption by partition keeps different tiers, and jobs that it never
/// preempts, from doing so.
fn has_time_slicing(site: &Site) -> bool {
    if !site.config.as_ref().is_some_and(|config| config.preempt_mode.is_gang()) {
        return false;
    }
    let takes_turns = |one: &PartitionSpec, other: &PartitionSpec| {
        site.preempt_by() != PreemptBy::Partition
            || (one.tier == other.tier && one.preempt_mode != Some(PreemptMode::Off))
    };
    let memberships: BTreeSet<_> = site.nodes.iter().map(|node| &node.partitions).collect();
    memberships.into_iter().any(|names| {
        let sharing = || site.partitions.iter().filter(|partition| names.contains(&partition.name));
        sharing().any(|one| {
            sharing().any(|other| one.name != other.name && takes_turns(&one.spec, &other.spec))
        })
    })
}

/// Whether so many jobs are pending that a setting such as `bf_max_job_user` could take effect.
fn is_backfill_cut_short(site: &Site) -> bool {
    let pending = site.jobs.iter().filter(|job| job.phase == Phase::Pending && !job.is_held());
    let depth = site.config.as_ref().and_then(|config| config.backfill_depth);
    depth.is_some_and(|depth| pending.map(Job::copies).sum::<u64>() >= depth)
}

struct Converter<'a> {
    outputs: &'a Outputs,
    site: &'a Site,
    network: &'a Network,
    scheduler: SchedulerSpec,
    /// `None` if no accounts were read.
    tree: Option<AccountTree>,
}

impl Converter<'_> {
    /// The commands, in backticks, whose outputs are needed for sure answers but were not given.
    fn missing_commands(&self) -> Vec<String> {
        let mut needed = vec![
            OutputKind::Partitions,
            OutputKind::Jobs,
            OutputKind::Config,
            OutputKind::Reservations,
        ];
        if self.scheduler.needs_account || self.site.enforces_limits() {
            needed.extend([OutputKind::AssociationManager, OutputKind::Qos]);
        }
        if self.scheduler.preempt_by == PreemptBy::Qos && !needed.contains(&OutputKind::Qos) {
            needed.push(OutputKind::Qos);
        }
        needed.retain(|&kind| !self.outputs.has(kind));
        needed.iter().map(|kind| format!("`{}`", kind.command())).collect()
    }

    /// The caveats for the parts of the site's policy that are not modelled.
    fn policy_caveats(&self) -> BTreeSet<Caveat> {
        let site = self.site;
        let mut caveats = BTreeSet::from_iter(applicable(&[
            (
                self.tree.as_ref().is_some_and(|tree| tree.root_has_other_limits),
                Caveat::OtherLimits,
            ),
            (self.network.is_partly_known, Caveat::Topology),
            (site.reservations.iter().any(|reservation| reservation.is_magnetic), Caveat::Flags),
            (has_time_slicing(site), Caveat::Oversubscription),
            (is_backfill_cut_short(site), Caveat::QueueOrder),
            (is_default_qos_uncertain(site), Caveat::QosAccess),
        ]));
        caveats.extend(site.hidden.caveats(self.scheduler.fair_share_weight > 0));
        caveats.extend(site.config.iter().flat_map(|config| &config.caveats));
        caveats
    }

    fn settings(&self, unmodelled: BTreeSet<Caveat>) -> Settings {
        let name = self.site.config.as_ref().and_then(|config| config.name.as_deref());
        let mut settings = scheduler_settings(System::Slurm, name);
        settings.unmodelled = unmodelled.into_iter().collect();
        let zone = &self.site.zone;
        settings.clock = zone.clock(self.site.now.unwrap_or(settings.clock.now));
        // A zone that has no name, such as a copied /etc/localtime, is stored as its present
        // offset.
        let named = quantity::time_zone(&quantity::write_time_zone(zone));
        settings.time_zone = Some(named.unwrap_or(TimeZone::fixed_as(settings.clock)));
        // Saved outputs are as old as the time that they state.
        if !self.outputs.is_live {
            settings.taken = Some(settings.clock);
        }
        settings.localised()
    }

    /// A snapshot that has only the settings, and the caveats that concern the whole cluster.
    fn empty_snapshot(&self) -> Snapshot {
        let missing = self.missing_commands();
        let policy_caveats = self.policy_caveats();
        let mut unmodelled = policy_caveats.clone();
        if !missing.is_empty() {
            unmodelled.insert(Caveat::Policy);
        }
        let mut snapshot = Snapshot::new(&self.settings(unmodelled));

        let counts = &mut snapshot.caveats;
        for caveat in policy_caveats {
            counts.add_everywhere(caveats::words(caveat));
        }
        if !missing.is_empty() {
            counts.add_everywhere(&format!(
                "answers are unsure without the output of {}",
                missing.join(", ")
            ));
        }
        if self.network.is_partly_known && self.site.topology.is_none() {
            counts.add_everywhere(&format!(
                "jobs of several nodes may be unsure without the output of `{}`",
                OutputKind::Topology.command()
            ));
        }
        if self.tree.is_none() {
            counts.add_everywhere("shares were not read, so jobs have no consumers");
        }
        if !self.scheduler.counts_memory {
            counts.add_everywhere(
                "Slurm does not count memory in use, so nodes may have less free than is shown",
            );
        }
        let remark = "in a partition but not in the list of nodes, which may be cut off";
        counts.add(self.site.unlisted_nodes as u64, "node", remark);
        for error in &self.outputs.skipped_files {
            counts.add(1, "file", &format!("passed over {error}"));
        }
        snapshot
    }

    /// Adds the default group, its scheduler, and a consumer for each account and user.
    fn add_scheduler_and_accounts(&self, snapshot: &mut Snapshot) {
        let queueing = match &self.site.config {
            Some(config) => config.queueing,
            None if self.outputs.has(OutputKind::Jobs) => Queueing::Conservative,
            None => Queueing::Greedy,
        };
        let group =
            GroupSpec { reclaim: false, pool: PoolRule::Usable, queueing, ..GroupSpec::default() };
        snapshot.insert(DEFAULT.into(), Object::Group(group));
        snapshot
            .insert_catalog_entry(DEFAULT.into(), CatalogEntry::Scheduler(self.scheduler.clone()));
        for member in self.tree.iter().flat_map(|tree| &tree.members) {
            snapshot.insert(member.path.clone(), Object::Consumer(member.spec.clone().into()));
        }
    }

    /// Slurm's priority includes fair share, which the model adds by itself so that it follows a
    /// change of shares. This leaves each job only the rest of its priority.
    fn remove_fair_share(&self, jobs: &mut [(&Job, JobEntry)]) -> Result<(), SlurmError> {
        let mut accounts = self.empty_snapshot();
        self.add_scheduler_and_accounts(&mut accounts);
        let cluster = accounts.cluster(&CancelToken::default())?;
        let priorities = Priorities::new(&cluster);
        for (_, JobEntry { spec, .. }) in jobs {
            let consumer =
                spec.consumer.as_ref().and_then(|path| cluster.consumer_id(DEFAULT, path));
            let rest = spec.priority - consumer.map_or(0, |id| priorities.fair_share_priority(id));
            let is_held = spec.priority == 0;
            spec.priority = if is_held || rest.abs() <= PRIORITY_ROUNDING { 0 } else { rest };
        }
        Ok(())
    }

    /// Extends a partition's list of accounts with the accounts below each. An entry that begins
    /// with `-` denies an account, and so do the entries that are added for its subaccounts.
    fn with_accounts_below(&self, accounts: &[Name]) -> Vec<Name> {
        let mut all = accounts.to_vec();
        let Some(tree) = &self.tree else { return all };
        for entry in accounts {
            let (sign, account) = entry.split_at(usize::from(entry.starts_with('-')));
            all.extend(
                tree.accounts_below(account)
                    .iter()
                    .map(|below| Name::from(format!("{sign}{below}"))),
            );
        }
        all
    }

    fn add_partitions(&self, snapshot: &mut Snapshot) {
        let mut seen = BTreeSet::new();
        for partition in &self.site.partitions {
            let name = to_name(&partition.name);
            if !seen.insert(name.clone()) {
                continue;
            }
            let mut spec = partition.spec.clone();
            // Slurm takes the least loaded nodes whatever their switches, but not their blocks.
            spec.spans_islands |= partition.prefers_idle_nodes
                && self.network.keeps_to_islands
                && self.network.block_size.is_none();
            if spec.counts_memory.is_some() {
                let counts_memory = self.site.counts_memory_in(&partition.name);
                spec.counts_memory = Some(counts_memory);
                snapshot.caveats.add(
                    u64::from(!counts_memory),
                    "partition",
                    "Slurm does not count the memory of its jobs",
                );
            }
            if let Some(config) = &self.site.config {
                spec.exclusive |= config.allocates_whole_nodes;
                if config.nests_accounts {
                    spec.accounts = self.with_accounts_below(&spec.accounts);
                }
            }
            snapshot.caveats.add_each(1, "partition", &spec.unmodelled);
            snapshot.insert_catalog_entry(name, CatalogEntry::Partition(spec));
        }
    }

    fn add_reservations(&self, snapshot: &mut Snapshot) {
        let site = self.site;
        let as_cpus = |(name, cores): &(Name, u64)| {
            let cpus = cores * site.node(name)?.cpus_per_core;
            Some((name.clone(), cpus.min(limits::TASKS)))
        };
        let mut names = Names::default();
        for reservation in &site.reservations {
            let stated = &reservation.spec;
            let spec = ReservationSpec {
                nodes: stated
                    .nodes
                    .iter()
                    .filter(|name| site.node(name).is_some())
                    .cloned()
                    .collect(),
                cores_of: reservation.core_counts.iter().filter_map(as_cpus).collect(),
                ..stated.clone()
            };
            snapshot.caveats.add_each(1, "reservation", &spec.unmodelled);
            snapshot.insert_catalog_entry(
                names.unique(&reservation.name),
                CatalogEntry::Reservation(spec),
            );
        }
    }

    fn add_limits(&self, snapshot: &mut Snapshot) {
        let mut seen = BTreeSet::new();
        let all_qos: Vec<_> = self.site.qos.iter().filter(|qos| seen.insert(&qos.name)).collect();
        for qos in &all_qos {
            snapshot.caveats.add_each(1, "QOS", &qos.spec.unmodelled);
            snapshot.insert_catalog_entry(qos.name.clone(), CatalogEntry::Qos(qos.spec.clone()));
        }
        let of_accounts = self.tree.as_ref().map_or(&[][..], |tree| &tree.quotas);
        for (name, quota) in quotas::named(self.site, of_accounts, &all_qos) {
            snapshot.insert(name, Object::Quota(quota.into()));
        }
    }
}

/// The present use of the nodes. Slurm lists none for a job.
fn present_use(site: &Site, time: Time) -> Measurements {
    let mut measured = Measurements::default();
    for node in &site.nodes {
        measured.add_one(SubjectKind::Node, &node.name, Sample::new(time, node.busy_cpus(), None));
    }
    measured
}

pub fn snapshot(outputs: &Outputs) -> Result<Snapshot, SlurmError> {
    let site = &Site::parse(outputs)?;
    let network = &Network::of(site);
    let mut converter = Converter {
        outputs,
        site,
        network,
        scheduler: scheduler(site, network),
        tree: AccountTree::of(site),
    };
    let Specs { mut jobs, nodes, caveats } =
        Specs::of(site, network, outputs.has(OutputKind::Jobs));
    if let Some(tree) = &mut converter.tree {
        for job in site.jobs.iter().filter(|job| !job.suspended_on.is_empty()) {
            tree.note_suspended_job(job.account.as_deref(), job.user.as_deref());
        }
        for (job, entry) in &mut jobs {
            entry.spec.consumer =
                Some(tree.consumer_for(job.account.as_deref(), job.user.as_deref()));
        }
    }
    converter.remove_fair_share(&mut jobs)?;

    let mut snapshot = converter.empty_snapshot();
    snapshot.summary = format!(
        "Imported {} and {} from Slurm.",
        counted(nodes.len() as u64, "node"),
        counted(jobs.len() as u64, "job")
    );
    snapshot.measured = present_use(site, snapshot.time_taken()).into();
    for (node, spec) in site.nodes.iter().zip(&nodes) {
        snapshot.insert_node(node.name.clone(), spec.clone().into());
    }
    let mut names = Names::default();
    for (job, entry) in jobs {
        let name = if outputs.is_live { job.lasting_name() } else { job.id.clone() };
        snapshot.insert(names.unique(&name), Object::Job(entry.into()));
    }
    snapshot.check_task_count()?;
    converter.add_scheduler_and_accounts(&mut snapshot);
    converter.add_partitions(&mut snapshot);
    converter.add_reservations(&mut snapshot);
    converter.add_limits(&mut snapshot);
    snapshot.caveats.extend(caveats);
    if let Some(tree) = converter.tree {
        snapshot.caveats.extend(tree.caveats);
    }
    Ok(snapshot)
}
