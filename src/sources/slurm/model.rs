//! A snapshot of Slurm as a cluster file.

use std::collections::BTreeSet;

use crate::engine::caveats::Caveat;
use crate::engine::jobs::JobEntry;
use crate::engine::limits::Limit;
use crate::engine::queue::{Queueing, ReservationSpec};
use crate::engine::quota::QuotaSpec;
use crate::engine::settings::{DEFAULT, Keyword, Settings, Spec};
use crate::engine::shares::{GroupSpec, PoolRule};
use crate::engine::slurm::{Each, PartitionSpec, ROOT, Ranks, SchedulerSpec};
use crate::engine::units::Clock;
use crate::engine::{CancelToken, Name, limits};
use crate::file::describe::stated_node;
use crate::file::write::Writer;
use crate::language::keys::Keys;
use crate::language::text::counted;
use crate::language::{caveats, facts, faults, keys, slurm};
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::limits::Licence;
use crate::sources::slurm::outputs::{Kind, Outputs};
use crate::sources::slurm::snapshot::Snapshot;
use crate::sources::slurm::specs::Specs;
use crate::sources::slurm::tree::Tree;
use crate::sources::{Caveats, Imported, Names, finish, label, native_settings};

/// Fair share orders the queue by this if the configuration was not read.
const USUAL_WEIGHT: u64 = 10_000;
/// Slurm rounds a priority in other places than we do.
const ROUNDING: i64 = 2;

fn entry<S: Spec>(
    writer: &mut Writer,
    section: &str,
    name: &str,
    keys: Keys<S::Options>,
    spec: &S,
) {
    writer.entry(section, name, keys, &spec.beyond(&S::default()));
}

struct Model<'a> {
    snapshot: &'a Snapshot,
    scheduler: SchedulerSpec,
    tree: Option<Tree>,
    /// Of the whole cluster.
    unmodelled: BTreeSet<Caveat>,
    caveats: Caveats,
}

impl<'a> Model<'a> {
    fn new(snapshot: &'a Snapshot, caveats: Caveats) -> Self {
        let (config, manager) =
            (snapshot.config.as_ref(), snapshot.manager.as_deref().filter(|all| !all.is_empty()));
        let guessed = || SchedulerSpec {
            fair_share: snapshot
                .shares
                .as_ref()
                .map_or(SchedulerSpec::default().fair_share, |it| it.1),
            fair_share_weight: USUAL_WEIGHT,
            counts_memory: snapshot.nodes.iter().all(|node| node.allocated.cpus == 0)
                || snapshot.nodes.iter().any(|node| node.allocated.memory > 0),
            ..SchedulerSpec::default()
        };
        let mut model = Self {
            snapshot,
            scheduler: config.map_or_else(guessed, |config| config.scheduler.clone()),
            tree: snapshot
                .shares
                .as_ref()
                .map(|it| &it.0[..])
                .or(manager)
                .map(Tree::new)
                .filter(|tree| !tree.members.is_empty()),
            unmodelled: config.iter().flat_map(|config| config.caveats.clone()).collect(),
            caveats,
        };
        let are_enforced = model.enforces_limits();
        if let Some(tree) = &mut model.tree {
            model.unmodelled.extend(
                tree.add_limits(manager.unwrap_or_default(), are_enforced)
                    .then_some(Caveat::OtherLimits),
            );
            tree.add_qos(snapshot.access.clone().unwrap_or_default());
        }
        model
    }

    fn enforces_limits(&self) -> bool {
        self.snapshot.config.as_ref().is_none_or(|config| config.enforces_limits)
    }

    /// What was not read, and what Slurm has that is not modelled.
    fn note_gaps(&mut self, outputs: &Outputs) {
        let (snapshot, has_accounts) =
            (self.snapshot, self.scheduler.needs_account || self.enforces_limits());
        let needed = [Kind::Partitions, Kind::Jobs, Kind::Config, Kind::Reservations]
            .into_iter()
            .chain([Kind::Manager, Kind::Qos].into_iter().filter(|_| has_accounts));
        let missing: Vec<_> = needed
            .filter(|&kind| !outputs.has(kind))
            .map(|kind| format!("`{}`", kind.word()))
            .collect();
        self.caveats.add(
            (!missing.is_empty()).into(),
            "cluster",
            format!("answers are unsure without the output of {}", missing.join(", ")),
        );
        self.caveats.add(
            self.tree.is_none().into(),
            "cluster",
            "shares were not read, so jobs have no consumers",
        );
        self.caveats.add(
            (!self.scheduler.counts_memory).into(),
            "cluster",
            "Slurm does not count memory in use, so nodes may have less free than is shown",
        );
        outputs
            .passed_over
            .iter()
            .for_each(|why| self.caveats.add(1, "file", format!("passed over {why}")));
        let live = || snapshot.jobs.iter().filter(|job| job.phase != Phase::Over);
        let submitted = snapshot.manager.iter().flatten().map(|it| it.submitted).max();
        let hides_jobs = submitted
            .map_or(snapshot.config.as_ref().is_some_and(|it| it.hides_jobs), |all| {
                all > live().map(Job::copies).sum()
            });
        let has_normal = |job: &Job| {
            job.detail
                .as_ref()
                .is_none_or(|it| it.request.qos.as_deref().is_none_or(|qos| qos == "normal"))
        };
        let points = [
            (hides_jobs, Caveat::HiddenJobs),
            (snapshot.reservations.iter().flatten().any(|it| it.reaches_out), Caveat::Flags),
            (
                snapshot.access.is_none() && live().next().is_some() && !live().any(has_normal),
                Caveat::QosAccess,
            ),
        ];
        self.unmodelled.extend(points.into_iter().filter(|point| point.0).map(|point| point.1));
        self.unmodelled
            .iter()
            .for_each(|&caveat| self.caveats.add(1, "cluster", caveats::words(caveat)));
        self.unmodelled.extend((!missing.is_empty()).then_some(Caveat::Policy));
    }

    fn settings(&self) -> Settings {
        let plain = native_settings(
            "slurm",
            self.snapshot.config.as_ref().and_then(|config| config.name.as_deref()),
        );
        let clock = self.snapshot.now().map_or(plain.clock, |now| Clock { now, offset_minutes: 0 });
        Settings { clock, unmodelled: self.unmodelled.iter().copied().collect(), ..plain }
    }

    fn write_shares(&self, writer: &mut Writer) {
        let usual =
            if self.snapshot.has_exact_jobs { Queueing::Conservative } else { Queueing::Greedy };
        let queueing = self.snapshot.config.as_ref().map_or(usual, |config| config.queueing);
        entry(
            writer,
            "group",
            DEFAULT,
            keys::GROUP,
            &GroupSpec { reclaim: false, pool: PoolRule::Usable, queueing, ..GroupSpec::default() },
        );
        entry(writer, "scheduler", DEFAULT, slurm::SCHEDULER, &self.scheduler);
        for member in self.tree.iter().flat_map(|tree| &tree.members) {
            entry(writer, "consumer", &member.path, keys::CONSUMER, &member.spec);
        }
    }

    /// A job's `priority` is what it has beyond fair share, so that the sum follows a change of
    /// shares.
    fn take_off_fair_share(&self, jobs: &mut [(&Job, JobEntry)]) -> Result<(), String> {
        let mut writer = Writer::new(&[], &self.settings());
        self.write_shares(&mut writer);
        let cluster =
            crate::file::load(&writer.finish(), "the accounts", "", &CancelToken::default())
                .map_err(|error| error.to_string())?;
        let ranks = Ranks::new(&cluster);
        for (_, JobEntry { spec, .. }) in jobs.iter_mut().filter(|(job, _)| job.detail.is_some()) {
            let points = spec
                .consumer
                .as_ref()
                .and_then(|path| cluster.consumer_id(DEFAULT, path))
                .map_or(0, |id| ranks.points(id));
            spec.priority = Some(spec.priority - points)
                .filter(|rest| rest.abs() > ROUNDING && spec.priority > 0)
                .unwrap_or(0);
        }
        Ok(())
    }

    fn write_partitions(&mut self, writer: &mut Writer) {
        let (config, mut names) = (self.snapshot.config.as_ref(), BTreeSet::new());
        for partition in self.snapshot.partitions.iter().filter(|it| names.insert(label(&it.name)))
        {
            let mut spec = PartitionSpec {
                exclusive: partition.spec.exclusive || config.is_some_and(|it| it.is_linear),
                ..partition.spec.clone()
            };
            for (entry, tree) in partition.spec.accounts.iter().filter_map(|entry| {
                Some((
                    entry,
                    self.tree.as_ref().filter(|_| config.is_some_and(|it| it.nests_accounts))?,
                ))
            }) {
                let (sign, account) = entry.split_at(usize::from(entry.starts_with('-')));
                spec.accounts.extend(
                    tree.accounts_below(account)
                        .iter()
                        .map(|below| Name::from(format!("{sign}{below}"))),
                );
            }
            spec.unmodelled
                .iter()
                .for_each(|&caveat| self.caveats.add(1, "partition", caveats::words(caveat)));
            entry(writer, "partition", &label(&partition.name), slurm::PARTITION, &spec);
        }
    }

    fn write_reservations(&mut self, writer: &mut Writer) {
        let (snapshot, mut names) = (self.snapshot, Names::default());
        for it in snapshot.reservations.iter().flatten() {
            let cpus = |(name, cores): &(Name, u64)| {
                Some((
                    name.clone(),
                    (cores * snapshot.nodes[*snapshot.positions.get(name)?].cpus_per_core)
                        .min(limits::TASKS),
                ))
            };
            let nodes = it
                .spec
                .nodes
                .iter()
                .filter(|name| snapshot.positions.contains_key(*name))
                .cloned()
                .collect();
            let spec = ReservationSpec {
                nodes,
                cores_of: it.spec.cores_of.iter().filter_map(cpus).collect(),
                ..it.spec.clone()
            };
            spec.unmodelled
                .iter()
                .for_each(|&caveat| self.caveats.add(1, "reservation", caveats::words(caveat)));
            entry(writer, "reservation", &names.unique(&it.name), facts::RESERVATION, &spec);
        }
    }

    /// Each is named for what it is on and what it holds for, as in `teaching`, `qos:short:job` and
    /// `license/matlab`.
    fn write_quotas(&mut self, writer: &mut Writer) {
        let (snapshot, mut quotas, mut names) = (
            self.snapshot,
            self.tree.iter().flat_map(|tree| tree.quotas.clone()).collect::<Vec<_>>(),
            Names::default(),
        );
        let mut known = BTreeSet::new();
        for qos in snapshot.qos.iter().flatten().filter(|qos| known.insert(&qos.name)) {
            qos.spec
                .unmodelled
                .iter()
                .for_each(|&caveat| self.caveats.add(1, "QOS", caveats::words(caveat)));
            entry(writer, "qos", &qos.name, slurm::QOS, &qos.spec);
            quotas.extend(
                qos.limits
                    .quotas
                    .iter()
                    .filter(|_| self.enforces_limits())
                    .map(|quota| QuotaSpec { qos: Some(qos.name.clone()), ..quota.clone() }),
            );
        }
        for quota in &quotas {
            let path = quota.consumer.as_deref().map(|path| {
                if path == ROOT { "root" } else { path.rsplit('/').next().unwrap_or(path) }
            });
            let each = quota
                .each
                .filter(|&each| each != Each::User || path.is_none())
                .map(|each| format!(":{}", each.word()));
            let on =
                quota.qos.as_ref().map_or(path.unwrap_or("").into(), |qos| format!("qos:{qos}"));
            entry(
                writer,
                "quota",
                &names.unique(&(on + &each.unwrap_or_default())),
                keys::QUOTA,
                quota,
            );
        }
        let configured: Vec<_> = snapshot
            .config
            .iter()
            .flat_map(|it| &it.licences)
            .map(|(name, total)| Licence { name: name.clone(), total: *total, used: 0 })
            .collect();
        let running = snapshot
            .jobs
            .iter()
            .filter(|job| job.phase == Phase::Running)
            .filter_map(|job| job.detail.as_ref());
        for licence in snapshot.licences.as_ref().unwrap_or(&configured) {
            let held = running
                .clone()
                .flat_map(|it| &it.request.licences)
                .filter(|(name, _)| *name == licence.name)
                .map(|it| it.1)
                .sum();
            licence.quota(held).into_iter().for_each(|(name, quota)| {
                entry(writer, "quota", &names.unique(&name), keys::QUOTA, &quota)
            });
        }
    }
}

pub fn write(outputs: &Outputs) -> Result<Imported, String> {
    let mut caveats = Caveats::default();
    let snapshot = Snapshot::read(outputs, &mut caveats)?;
    let (mut model, mut specs) = (Model::new(&snapshot, caveats), Specs::new(&snapshot));
    model.note_gaps(outputs);
    let mut jobs = specs.jobs();
    if jobs.iter().map(|(_, entry)| entry.spec.count).sum::<u64>() > limits::TASKS {
        return Err(faults::limit(Limit::Tasks));
    }
    for (job, JobEntry { spec, .. }) in &mut jobs {
        spec.consumer =
            model.tree.as_mut().map(|tree| tree.leaf(job.account.as_deref(), job.user.as_deref()));
    }
    model.take_off_fair_share(&mut jobs)?;

    let mut settings = model.settings();
    // Saved outputs are as old as the time that they state.
    if !outputs.is_live {
        settings.taken = Some(settings.clock);
    }
    let (mut writer, mut names) = (Writer::new(&[], &settings), Names::default());
    let charged: BTreeSet<_> =
        jobs.iter().flat_map(|(_, spec)| &spec.nodes).map(|(name, _)| name).collect();
    for (at, node) in snapshot.nodes.iter().enumerate() {
        writer.entry(
            "node",
            &node.name,
            keys::NODE,
            &stated_node(&specs.node(at, charged.contains(&node.name))),
        );
    }
    jobs.iter().for_each(|(job, spec)| {
        entry(&mut writer, "job", &names.unique(&job.id), keys::JOB_ENTRY, spec)
    });
    model.write_shares(&mut writer);
    model.write_partitions(&mut writer);
    model.write_reservations(&mut writer);
    model.write_quotas(&mut writer);
    model.caveats.0.extend(
        specs.caveats.0.into_iter().chain(model.tree.into_iter().flat_map(|tree| tree.caveats.0)),
    );
    let summary = format!(
        "Imported {} and {} from Slurm.",
        counted(snapshot.nodes.len() as u64, "node"),
        counted(jobs.len() as u64, "job")
    );
    finish(summary, model.caveats.lines(), writer)
}
