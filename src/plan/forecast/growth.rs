//! Selects the work that grows, and applies steps of growth to it: in the engine, and in a packing.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::JobEdit;
use crate::engine::model::domain::{Domain, DomainOptions};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::refusal::Kind;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::table::JobId;
use crate::engine::model::timers::Timers;
use crate::engine::model::units::{Scale, Seconds};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::forecast::{Forecast, Limit, Pace, Rate};
use crate::plan::safety::Safety;
use crate::plan::search::{BinPacking, DraftPlan, Mobility};
use crate::usage::Usage;

/// The growth that a forecast assumes for one cluster.
#[derive(Clone)]
pub(super) struct Growth<'a> {
    pub cluster: &'a Cluster,
    pub rate: Rate,
    pub pace: Pace,
    /// The time of one step.
    pub every: Seconds,
    pub safety: Safety<'a>,
    /// The names or globs that the `resize` commands use, for domains and for jobs.
    pub domain_pattern: Option<Name>,
    /// The only group whose work grows, if the question is about one group.
    pub only_group: Option<&'a Name>,
    pub job_patterns: Vec<Name>,
    /// The work that grows, and the groups that it is in.
    pub work: BTreeSet<WorkId>,
    pub groups: BTreeSet<Name>,
    pub cancel: &'a CancelToken,
}

impl<'a> Growth<'a> {
    /// A pattern selects domains, or jobs if no domain matches. Without a pattern, domains and
    /// services grow, or all jobs if there are neither.
    pub fn new(
        forecast: &Forecast,
        cluster: &'a Cluster,
        usage: &Usage,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let pattern = forecast.of.clone().unwrap_or_else(|| "*".into());
        let only_group = match &forecast.group {
            Some(group) => {
                let known = cluster.groups.get_key_value(group);
                Some(known.ok_or_else(|| Refusal::not_found(Kind::Group, group))?.0)
            }
            None => None,
        };
        let domains = cluster.select_domains_in(&pattern, only_group).unwrap_or_default();
        let mut jobs = cluster.select_jobs(&pattern).unwrap_or_default();
        jobs.retain(|&id| cluster.jobs[id].check_editable(None).is_ok());
        let matching_jobs = jobs.len();
        jobs.retain(|&id| only_group.is_none_or(|group| cluster.jobs[id].spec.group == *group));
        let is_service = |&id: &JobId| cluster.jobs[id].spec.service;
        if forecast.of.is_some() {
            if !domains.is_empty() {
                jobs.clear();
            }
        } else if !domains.is_empty() || jobs.iter().any(is_service) {
            jobs.retain(is_service);
        }

        let work: BTreeSet<_> = domains
            .iter()
            .copied()
            .map(WorkId::Domain)
            .chain(jobs.iter().copied().map(WorkId::Job))
            .collect();
        if work.is_empty() {
            return Err(Refusal::not_found(Kind::Domain, &pattern));
        }
        let job_patterns = if !jobs.is_empty() && jobs.len() == matching_jobs {
            vec![pattern.clone()]
        } else {
            jobs.iter().map(|&id| cluster.jobs[id].name.clone()).collect()
        };
        Ok(Self {
            cluster,
            rate: Rate::new(forecast, cluster, usage, &work),
            pace: Pace::Likely,
            every: forecast.every,
            safety: Safety::in_group(
                forecast.margin.target(&cluster.settings),
                cluster,
                only_group,
                cancel,
            )?
            .with_more_load(),
            domain_pattern: (!domains.is_empty()).then_some(pattern),
            only_group,
            job_patterns,
            groups: work.iter().map(|&id| cluster.ask(id).group.clone()).collect(),
            work,
            cancel,
        })
    }

    fn scales(&self, group: Option<&Name>, steps: u64) -> Vec<Scale> {
        self.rate.scales(group, self.pace, self.every, steps)
    }

    /// The draft followed by this many steps, if the engine accepts them. Safety is not checked.
    pub fn grow_unchecked<'d>(
        &self,
        draft: &DraftPlan<'d>,
        steps: u64,
    ) -> Result<DraftPlan<'d>, Limit> {
        let mut groups: Vec<_> =
            self.rate.groups().into_iter().map(|(name, _)| Some(name)).collect();
        if groups.is_empty() || self.only_group.is_some() {
            groups = vec![self.only_group];
        }
        let mut commands = Vec::new();
        if let Some(name) = &self.domain_pattern {
            for group in groups {
                commands.extend(self.scales(group, steps).into_iter().map(|scale| {
                    Command::Resize {
                        name: name.clone(),
                        options: DomainOptions { group: group.cloned(), ..Default::default() },
                        scale: Some(scale),
                    }
                }));
            }
        }
        for name in &self.job_patterns {
            commands.extend(self.scales(None, steps).into_iter().map(|scale| Command::Job {
                name: name.clone(),
                edit: JobEdit::Resize { options: Default::default(), scale: Some(scale) },
                queue: None,
            }));
        }
        let mut grown = draft.clone();
        grown.apply_all(commands).map_err(Limit::from_refusal)?;
        Ok(grown)
    }

    /// The draft followed by this many steps, if the engine accepts them and the safety target
    /// holds.
    pub fn grow<'d>(&self, draft: &DraftPlan<'d>, steps: u64) -> Result<DraftPlan<'d>, Limit> {
        let grown = self.grow_unchecked(draft, steps)?;
        match self.safety.breach(grown.cluster()).map_err(Limit::from_refusal)? {
            Some(breach) => Err(Limit::Unsafe(breach)),
            None => Ok(grown),
        }
    }

    /// The packing of the cluster, or of a copy that has more nodes. All growing work is items,
    /// even if it may not move.
    pub fn packing<'p>(&'p self, cluster: &'p Cluster) -> BinPacking<'p> {
        let usual_mobility = Mobility::in_cluster(cluster);
        let mobility = |_, id, node| match usual_mobility(id, node) {
            Mobility::Fixed if self.work.contains(&id) => Mobility::Resizable,
            usual => usual,
        };
        let only_group = if self.groups.len() == 1 { self.groups.first() } else { None };
        let mut packing = BinPacking::new(cluster, only_group, None, &mobility, self.cancel);
        // No VM can grow on a host whose memory is overcommitted, so moves must cure that first.
        packing.accept_overloads_except(&|id| {
            let node = &cluster.nodes[id];
            cluster.system().runs_vms()
                && node.free().all.memory < 0
                && self.groups.contains(&node.spec.group)
        });
        packing
    }

    /// Gives the growing items the size that they have this many steps from today.
    pub fn resize(&self, packing: &mut BinPacking<'_>, steps: u64) {
        let by_group: BTreeMap<_, _> =
            self.groups.iter().map(|group| (group, self.scales(Some(group), steps))).collect();
        let scales = |group: &Name| by_group.get(group).map_or(&[][..], Vec::as_slice).iter();
        let grown = |id| match id {
            WorkId::Domain(id) => {
                let Domain { name, spec, .. } = &self.cluster.domains[id];
                let grown = scales(&spec.group).fold(spec.clone(), |spec, &by| spec.scaled(by));
                OwnedAsk::Replica(Domain::unplaced(name.clone(), grown, Timers::starting(0)))
            }
            WorkId::Job(id) => {
                let job = &self.cluster.jobs[id];
                let spec = JobSpec::clone(&job.spec);
                let grown = scales(&job.spec.group).fold(spec, |spec, &by| spec.scaled(by));
                OwnedAsk::Task(job.name.clone(), grown)
            }
        };
        packing.resize(&|id| self.work.contains(&id).then(|| grown(id)));
    }
}
