//! The largest request that fits, and oversubscribing.

use crate::engine::command::{DomainVerb, JobEdit};
use crate::engine::diagnosis::Need;
use crate::engine::domains::{DomainOptions, DomainSpec, DomainState};
use crate::engine::jobs::{JobOptions, JobSpec};
use crate::engine::settings::Spec;
use crate::engine::units::{CORE, GIB, MIB};
use crate::engine::workloads::manifest::Manifest;
use crate::engine::{Command, Name};
use crate::plan::fixes::{Attempt, Reduced, Remedy, Trial, shortage_of};
use crate::plan::search::largest;

/// One figure that can be turned down, from `asked` as far as `least`, in steps that people would
/// type.
#[derive(Clone, Copy)]
struct Dial {
    figure: fn(u64) -> Reduced,
    least: u64,
    asked: u64,
    steps: &'static [u64],
}

const WHOLE: &[u64] = &[1];
const SIZES: &[u64] = &[GIB, MIB, 1];
const THREADS: &[u64] = &[CORE, 10];

fn dial(figure: fn(u64) -> Reduced, least: u64, asked: u64, steps: &'static [u64]) -> Dial {
    Dial { figure, least, asked, steps }
}

impl Dial {
    /// The largest value below `asked` that works: in whole units where that gives away less than a
    /// quarter.
    fn turn_down(self, works: impl Fn(Reduced) -> bool) -> Option<Reduced> {
        let within = |step: u64| {
            largest(self.least.div_ceil(step), (self.asked - 1) / step, |n| {
                works((self.figure)(n * step))
            })
        };
        let mut best = None;
        for &step in self.steps.iter().filter(|_| works((self.figure)(self.least))) {
            best = within(step).map(|n| n * step).or(best);
            if best.is_some_and(|value| value >= step * if step == CORE { 1 } else { 4 }) {
                break;
            }
        }
        best.map(self.figure)
    }
}

fn reduce_domain(mut options: DomainOptions, figures: &[Reduced]) -> DomainOptions {
    for &figure in figures {
        match figure {
            Reduced::Replicas(n) => options.replicas = Some(n),
            Reduced::Index(n) => options.index = Some(n),
            Reduced::Memory(n) => options.memory = Some(Some(n)),
            Reduced::Cache(n) => options.cache = Some(n),
            Reduced::Threads(n) => options.threads = Some(n),
            Reduced::Gpus(n) => options.gpus = Some(n),
            Reduced::Storage(n) => options.storage = Some(n),
            Reduced::Tasks(_) | Reduced::Cores(_) | Reduced::Slots(_) => {}
        }
    }
    options
}

fn reduce_job(mut options: JobOptions, figures: &[Reduced]) -> JobOptions {
    for &figure in figures {
        match figure {
            Reduced::Tasks(n) => options.count = Some(n),
            Reduced::Cores(n) => options.cores = Some(n),
            Reduced::Memory(n) => options.memory = Some(n),
            Reduced::Gpus(n) => options.gpus = Some(n),
            Reduced::Storage(n) => options.storage = Some(n),
            Reduced::Slots(n) => options.slots = Some(Some(n)),
            Reduced::Replicas(_) | Reduced::Index(_) | Reduced::Cache(_) | Reduced::Threads(_) => {}
        }
    }
    options
}

impl Trial<'_> {
    /// The domain as the request would have it.
    fn wanted_domain(&self) -> Option<(Name, DomainSpec)> {
        if let Command::Create { name, options } = self.request {
            return Some((name.clone(), self.cluster.domain_spec(options).ok()?));
        }
        match shortage_of(self.refusal)?.need {
            Need::Replica(domain) => Some((domain.name, domain.spec)),
            Need::Task(..) => None,
        }
    }

    /// The request with other domain keys: folded into it where it takes them, and otherwise as a
    /// step before it.
    fn with_domain_keys(
        &self,
        name: &Name,
        change: impl Fn(DomainOptions) -> DomainOptions,
    ) -> Option<(Vec<Command>, Command)> {
        let (name, alone) = (name.clone(), change(DomainOptions::default()));
        let sizes_only = alone.replicas.is_none() && alone.oversubscribe.is_none();
        let step = |options: DomainOptions| match options.replicas {
            Some(replicas)
                if options == DomainOptions { replicas: Some(replicas), ..Default::default() } =>
            {
                Command::Rescale { name: name.clone(), replicas }
            }
            None if options.oversubscribe.is_none() => {
                Command::Resize { name: name.clone(), options, scale: None }
            }
            _ => Command::Configure { name: name.clone(), options },
        };
        Some(match self.request.clone() {
            Command::Create { name, options } => {
                (Vec::new(), Command::Create { name, options: change(options) })
            }
            Command::Configure { name, options } => {
                (Vec::new(), Command::Configure { name, options: change(options) })
            }
            Command::Resize { name, options, scale: None } if sizes_only => {
                (Vec::new(), Command::Resize { name, options: change(options), scale: None })
            }
            Command::Resize { name: asked, scale: Some(_), .. } if sizes_only && asked == name => {
                // The percentage gives way to the sizes that it came to.
                let sizes =
                    self.wanted_domain()?.1.beyond(&self.cluster.domains.named(&name)?.spec);
                (Vec::new(), step(change(sizes)))
            }
            Command::Rescale { name: pattern, replicas } => {
                let rest = DomainOptions { replicas: None, ..alone.clone() };
                let steps =
                    (rest != DomainOptions::default()).then(|| step(rest)).into_iter().collect();
                (
                    steps,
                    Command::Rescale {
                        name: pattern,
                        replicas: alone.replicas.unwrap_or(replicas),
                    },
                )
            }
            Command::Clone { name: source, new } => {
                let source = self.cluster.domains.named(&source)?;
                let spec = DomainSpec {
                    state: DomainState::Active,
                    protected: false,
                    ..source.spec.clone()
                };
                let mut options = spec.beyond(self.cluster.profile(&spec.profile).ok()?);
                options.profile = Some(spec.profile);
                (Vec::new(), Command::Create { name: new, options: change(options) })
            }
            Command::Domain { verb: DomainVerb::Delete, .. } => return None,
            request => (vec![step(alone)], request),
        })
    }

    fn domain_dials(&self, spec: &DomainSpec) -> Vec<Dial> {
        let now = self
            .request
            .subject()
            .and_then(|name| self.cluster.domains.named(name))
            .map(|domain| &domain.spec);
        // A rescale or resize that ends where it began is no fix.
        let least = |figure: fn(&DomainSpec) -> u64, least: u64| {
            now.map(figure).filter(|&now| now < figure(spec)).map_or(least, |now| now + 1)
        };
        let mut dials =
            vec![dial(Reduced::Replicas, least(|spec| spec.replicas, 1), spec.replicas, WHOLE)];
        match spec.memory {
            Some(memory) => dials.push(dial(
                Reduced::Memory,
                least(|spec| spec.memory.unwrap_or(0), 1),
                memory,
                SIZES,
            )),
            None => {
                let largest_node = || {
                    self.cluster
                        .nodes_of(&spec.group)
                        .map(|(_, node)| node.usable_ram)
                        .max()
                        .unwrap_or(0)
                };
                dials.push(dial(Reduced::Index, least(|spec| spec.index, 1), spec.index, SIZES));
                dials.push(dial(
                    Reduced::Cache,
                    least(|spec| spec.cache, 1),
                    spec.cache_on(largest_node()),
                    SIZES,
                ));
            }
        }
        dials.push(dial(
            Reduced::Threads,
            least(|spec| spec.threads, self.cluster.settings.min_threads.max(10)),
            spec.threads,
            THREADS,
        ));
        dials.push(dial(Reduced::Gpus, least(|spec| spec.gpus, 1), spec.gpus, WHOLE));
        dials.push(dial(Reduced::Storage, least(|spec| spec.storage, 1), spec.storage, SIZES));
        dials
    }

    /// Of a job that is there `now`, only what grows is turned down, and not as far as it was.
    fn job_dials(spec: &JobSpec, now: Option<&JobSpec>) -> Vec<Dial> {
        let between = |figure, least, steps, read: fn(&JobSpec) -> u64| {
            dial(figure, now.map_or(least, |now| read(now) + 1), read(spec), steps)
        };
        vec![
            between(Reduced::Tasks, 1, WHOLE, |spec| spec.count),
            between(Reduced::Cores, 10, THREADS, |spec| spec.cores),
            between(Reduced::Memory, 1, SIZES, |spec| spec.memory),
            between(Reduced::Gpus, 1, WHOLE, |spec| spec.gpus),
            between(Reduced::Storage, 1, SIZES, |spec| spec.storage),
            between(Reduced::Slots, 1, WHOLE, |spec| spec.slots.unwrap_or(0)),
        ]
    }

    fn smaller_submission(
        &self,
        name: &Name,
        options: &JobOptions,
        queue: Option<bool>,
    ) -> Option<Vec<Attempt>> {
        let dials = Self::job_dials(&self.cluster.job_spec(options).ok()?, None);
        Some(self.turn_down(dials, |figures| {
            Some((
                Vec::new(),
                Command::Submit {
                    name: name.clone(),
                    options: reduce_job(options.clone(), figures),
                    queue,
                },
            ))
        }))
    }

    fn smaller_edit(
        &self,
        name: &Name,
        edit: &JobEdit,
        queue: Option<bool>,
    ) -> Option<Vec<Attempt>> {
        let id = self.cluster.jobs.id(name)?;
        let now = &JobSpec { count: self.cluster.scale(id), ..self.cluster.jobs[id].spec.clone() };
        let wanted = match edit {
            // No command states the keys of a workload.
            JobEdit::Clone { .. } if now.is_workload() => return None,
            JobEdit::Clone { new } => {
                let options = now.for_clone().beyond(&JobSpec::default());
                return self.smaller_submission(new, &options, queue);
            }
            JobEdit::Rescale(count) => JobSpec { count: *count, ..now.clone() },
            JobEdit::Resize { options, scale } => {
                self.cluster.revised_job(now, options, *scale).ok()?
            }
            JobEdit::Configure(options) => self.cluster.revised_job(now, options, None).ok()?,
            JobEdit::Move { .. } | JobEdit::Delete => return None,
        };
        Some(self.turn_down(Self::job_dials(&wanted, Some(now)), |figures| {
            let options = reduce_job(wanted.beyond(now), figures);
            let edit = match edit {
                JobEdit::Rescale(_) => JobEdit::Rescale(options.count?),
                JobEdit::Resize { .. } => JobEdit::Resize { options, scale: None },
                JobEdit::Configure(_)
                | JobEdit::Clone { .. }
                | JobEdit::Move { .. }
                | JobEdit::Delete => JobEdit::Configure(options),
            };
            Some((Vec::new(), self.cluster.job_command(name, edit, queue)))
        }))
    }

    /// Fewer pods of the workload that found no node.
    fn smaller_manifest(&self, manifest: &Manifest) -> Option<Vec<Attempt>> {
        let shortage = shortage_of(self.refusal)?;
        let (name, options) =
            manifest.workloads().find(|(name, _)| *name == shortage.need.name())?;
        Some(self.turn_down(vec![dial(Reduced::Tasks, 1, options.count?, WHOLE)], |figures| {
            let mut manifest = manifest.clone();
            manifest.replicas.retain(|(other, _)| other != name);
            manifest
                .replicas
                .push((name.clone(), reduce_job(JobOptions::default(), figures).count?));
            Some((Vec::new(), Command::Apply(manifest)))
        }))
    }

    pub(super) fn smaller(&self) -> Vec<Attempt> {
        match self.resolved {
            _ if self.refusal.progress().is_none() => return Vec::new(),
            Command::Submit { name, options, queue } => {
                return self.smaller_submission(name, options, *queue).unwrap_or_default();
            }
            Command::Apply(manifest) => return self.smaller_manifest(manifest).unwrap_or_default(),
            Command::Job { name, edit, queue } => {
                return self.smaller_edit(name, edit, *queue).unwrap_or_default();
            }
            _ => {}
        }
        let Some((name, spec)) =
            self.wanted_domain().filter(|_| shortage_of(self.refusal).is_some())
        else {
            return Vec::new();
        };
        self.turn_down(self.domain_dials(&spec), |figures| {
            self.with_domain_keys(&name, |options| reduce_domain(options, figures))
        })
    }

    /// Each dial that is enough alone. If none is: all turned right down, and then each back up as
    /// far as it goes.
    fn turn_down(
        &self,
        mut dials: Vec<Dial>,
        ask: impl Fn(&[Reduced]) -> Option<(Vec<Command>, Command)>,
    ) -> Vec<Attempt> {
        dials.retain(|dial| dial.least < dial.asked);
        let works = |figures: &[Reduced]| {
            ask(figures).is_some_and(|(steps, request)| self.accepts(&steps, &request))
        };
        let mut answers: Vec<_> = dials
            .iter()
            .filter_map(|dial| dial.turn_down(|figure| works(&[figure])))
            .map(|figure| vec![figure])
            .collect();
        let mut figures: Vec<_> =
            dials.iter().map(|dial| Some((dial.figure)(dial.least))).collect();
        let stated =
            |figures: &[Option<Reduced>]| figures.iter().flatten().copied().collect::<Vec<_>>();
        if answers.is_empty() && !dials.is_empty() && works(&stated(&figures)) {
            // Sizes before counts: one useful replica is worth more than three of a byte each.
            for (at, dial) in dials.iter().enumerate().rev() {
                let works_with = |figure| {
                    works(&stated(&[&figures[..at], &[figure], &figures[at + 1..]].concat()))
                };
                figures[at] = if works_with(None) {
                    None
                } else {
                    dial.turn_down(|figure| works_with(Some(figure))).or(figures[at])
                };
            }
            answers.push(stated(&figures));
        }
        let attempt = |figures: Vec<Reduced>| {
            ask(&figures).map(|(steps, request)| (Remedy::Smaller(figures), steps, request))
        };
        answers.into_iter().filter_map(attempt).collect()
    }

    pub(super) fn oversubscribe(&self) -> Vec<Attempt> {
        let Some((name, _)) = self.wanted_domain().filter(|(_, spec)| !spec.oversubscribe) else {
            return Vec::new();
        };
        let attempt = self.with_domain_keys(&name, |options| DomainOptions {
            oversubscribe: Some(true),
            ..options
        });
        attempt
            .map(|(steps, request)| (Remedy::Oversubscribe, steps, request))
            .into_iter()
            .collect()
    }
}
