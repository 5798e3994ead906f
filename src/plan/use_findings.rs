//! The findings that rest on measured use. Without any use, there are none.

use std::cmp::Reverse;

use crate::engine::model::ask::WorkId;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::{DAY, Fraction, HOUR, Milli, Seconds, Time};
use crate::engine::{Cluster, Name, System};
use crate::plan::findings::{Finding, FindingKind, is_nearly_full};
use crate::sort::StableSort;
use crate::usage::{
    Figures, History, Meter, Metered, Metric, WorkCurves, running_count, whole_period, whole_work,
};

/// CPU may be above its request in one of this many samples, which is the 95th percentile.
const SAMPLES_PER_SPIKE: u64 = 20;
/// A replica is quiet while it uses at most this part of its CPU request, within these bounds.
const QUIET_PART: Fraction = Fraction { part: 2, whole: 100 };
const MIN_QUIET_CPU: Milli = 5;
const MAX_QUIET_CPU: Milli = 50;
const MIN_QUIET_READINGS: u64 = 6;

#[derive(Clone, Debug)]
pub enum UseFinding {
    /// A node's use of memory is near its RAM.
    NearMemory {
        node: NodeId,
        used: u64,
        /// Whether `used` is the peak of a history, and not a present reading.
        is_peak: bool,
        /// Whether the user's changes have given the node other work than it really has.
        is_what_if: bool,
    },
    /// The work uses more than it requests of each of these metrics, memory first.
    OverRequest(WorkId, Vec<(Metric, Figures)>),
    /// The work requests nothing of these metrics. Each has its figures if it was measured.
    NoRequest(WorkId, Vec<(Metric, Option<Figures>)>),
    /// A domain has used at most `cpu` for this long, up to the end of the history.
    Unused { domain: DomainId, quiet_for: Seconds, cpu: Milli },
}

impl UseFinding {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::NearMemory { .. } => FindingKind::NearMemory,
            Self::OverRequest(..) => FindingKind::OverRequest,
            Self::NoRequest(..) => FindingKind::NoRequest,
            Self::Unused { .. } => FindingKind::Unused,
        }
    }

    pub fn thing(&self) -> Metered {
        match *self {
            Self::NearMemory { node, .. } => Metered::Node(node),
            Self::OverRequest(work, _) | Self::NoRequest(work, _) => Metered::Work(work),
            Self::Unused { domain, .. } => Metered::Work(WorkId::Domain(domain)),
        }
    }

    pub fn name<'a>(&self, cluster: &'a Cluster) -> &'a Name {
        self.thing().name(cluster)
    }

    /// Orders the findings of one kind. Memory comes before CPU, since a lack of it stops work.
    fn urgency(&self, cluster: &Cluster) -> (bool, Fraction) {
        match self {
            Self::NearMemory { node, used, .. } => {
                (true, Fraction::new(*used, cluster.nodes[*node].usable_ram))
            }
            Self::OverRequest(_, over) => over.first().map_or((false, Fraction::ZERO), |over| {
                let (metric, figures) = *over;
                (metric == Metric::Memory, Fraction::new(figures.peak, figures.request))
            }),
            Self::NoRequest(_, lacking) => {
                let memory = lacking.iter().find(|(metric, _)| *metric == Metric::Memory);
                let peak = memory.and_then(|(_, figures)| *figures).map_or(0, |used| used.peak);
                (memory.is_some(), Fraction::new(peak, 1))
            }
            Self::Unused { quiet_for, .. } => (true, Fraction::new(*quiet_for, 1)),
        }
    }
}

/// Looks for the findings of one cluster.
pub struct UseCheck<'a> {
    cluster: &'a Cluster,
    meter: &'a Meter,
    /// The time of the last sample of any work, or of the last history that was read.
    end: Time,
    memory_curves: WorkCurves<'a>,
}

impl<'a> UseCheck<'a> {
    pub fn new(cluster: &'a Cluster, meter: &'a Meter) -> Self {
        let usage = &meter.usage;
        let of_work = whole_work(cluster).filter_map(|work| usage.of_work(cluster, work)?.period());
        let last_read = usage.last_read.as_ref().and_then(|report| report.period);
        let period = whole_period(of_work.chain(last_read)).unwrap_or_default();
        let memory_curves = WorkCurves::new(meter, cluster, Metric::Memory, period);
        Self { cluster, meter, end: period.1, memory_curves }
    }

    /// The measured memory of a node without samples of its own, and whether that is a peak. The
    /// peaks of its work add up only if they came at the same time.
    fn memory_of_work(&mut self, id: NodeId, level: u64, room: u64) -> (u64, bool) {
        let mut sum_of_peaks = 0u64;
        for work in self.cluster.work_on(id) {
            let Some(history) = self.meter.usage.of_work(self.cluster, work) else { continue };
            if history.present(Metric::Memory).is_some() {
                return (level, false);
            }
            let peak = history.summary(Metric::Memory).map_or(0, |summary| summary.peak);
            sum_of_peaks = sum_of_peaks.saturating_add(peak);
        }
        if is_nearly_full(Fraction::new(sum_of_peaks, room)) {
            (self.memory_curves.of_node(id).peak().unwrap_or(level), true)
        } else {
            (level, true)
        }
    }

    /// A node is judged by its present reading, or else by the peak of its history. Requests of
    /// unmeasured work do not count, since `nearly_full` is about those.
    pub fn near_memory(&mut self, id: NodeId) -> Option<UseFinding> {
        let Self { cluster, meter, .. } = *self;
        let node = &cluster.nodes[id];
        let level = meter.of_node(cluster, id, Metric::Memory)?;
        let (used, is_peak, reserved) =
            if let Some(own) = meter.figures(cluster, Metered::Node(id), Metric::Memory) {
                let used = own.present.unwrap_or(own.peak).saturating_sub(level.assumed);
                (used, own.present.is_none(), 0)
            } else {
                let reserved = node.spec.reserved_memory;
                let room = node.usable_ram.saturating_sub(reserved);
                let (used, is_peak) = self.memory_of_work(id, level.measured, room);
                (used, is_peak, reserved)
            };
        let room = node.usable_ram.saturating_sub(reserved);
        (room > 0 && is_nearly_full(Fraction::new(used, room))).then(|| UseFinding::NearMemory {
            node: id,
            used: used.saturating_add(reserved),
            is_peak,
            is_what_if: !meter.has_real_work(cluster, id),
        })
    }

    /// Any memory above the request counts. CPU above it only slows work down, so a spike does not.
    fn over_request(&self, work: WorkId) -> Option<UseFinding> {
        let history = self.meter.usage.of_work(self.cluster, work)?;
        let is_often_above = |cpu: Figures| {
            let values = history.values(Metric::Cpu);
            let above = values.filter(|&(_, value)| value > cpu.request).count() as u64;
            above > (cpu.samples / SAMPLES_PER_SPIKE).max(1)
        };
        let mut over = Vec::new();
        for metric in [Metric::Memory, Metric::Cpu] {
            if let Some(figures) = self.meter.figures(self.cluster, Metered::Work(work), metric)
                && figures.request > 0
                && figures.peak > figures.request
                && (metric == Metric::Memory
                    || figures.typical > figures.request
                    || is_often_above(figures))
            {
                over.push((metric, figures));
            }
        }
        (!over.is_empty()).then_some(UseFinding::OverRequest(work, over))
    }

    /// Work lacks a request for something that it uses, or it is a service with no request at all.
    fn no_request(&self, work: WorkId) -> Option<UseFinding> {
        let thing = Metered::Work(work);
        let mut lacking = Vec::new();
        for metric in Metric::ALL {
            if thing.request(self.cluster, metric) == 0 {
                lacking.push((metric, self.meter.figures(self.cluster, thing, metric)));
            }
        }
        let ask = self.cluster.ask(work);
        let is_bare_service =
            lacking.len() == Metric::ALL.len() && (ask.is_service() || ask.workload().is_some());
        let uses_any = lacking.iter().any(|(_, figures)| figures.is_some_and(|used| used.peak > 0));
        (is_bare_service || uses_any).then_some(UseFinding::NoRequest(work, lacking))
    }

    /// A domain that idles by itself need only be quiet for its timeout. Any other has nobody's
    /// leave to stop, so it must be quiet for a day, and for much longer than it ever was before.
    fn unused(&self, id: DomainId) -> Option<UseFinding> {
        let spec = &self.cluster.domains[id].spec;
        let history = self.meter.usage.of_work(self.cluster, WorkId::Domain(id))?;
        let least = spec.idle_timeout.max(if spec.auto_idle { HOUR } else { DAY });
        let summary = history.summary(Metric::Cpu)?;
        let cpu = QUIET_PART.of(spec.threads).clamp(MIN_QUIET_CPU, MAX_QUIET_CPU);
        let ends_quietly =
            || history.values(Metric::Cpu).last().is_some_and(|(_, last)| last <= cpu);
        if spec.protected || summary.span() < least || !ends_quietly() {
            return None;
        }
        let spell = QuietSpell::at_end_of(history, cpu);
        let is_current = self.end.saturating_sub(summary.last) <= HOUR.max(2 * spell.last_step);
        let is_unusual = spec.auto_idle || spell.length > 2 * spell.longest_before;
        (is_current && is_unusual && spell.length >= least && spell.readings >= MIN_QUIET_READINGS)
            .then_some(UseFinding::Unused { domain: id, quiet_for: spell.length, cpu })
    }

    /// The findings about some work that runs.
    pub fn of_work(&self, work: WorkId) -> Vec<UseFinding> {
        // The request of a service of this machine is only what it used at the last reading.
        let is_host_service =
            self.cluster.system() == System::Host && self.cluster.ask(work).is_protected();
        if is_host_service || running_count(self.cluster, work) == 0 {
            return Vec::new();
        }
        let unused = if let WorkId::Domain(id) = work { self.unused(id) } else { None };
        [self.over_request(work), self.no_request(work), unused].into_iter().flatten().collect()
    }
}

/// The time at the end of a history in which no replica used more than a little CPU.
#[derive(Default)]
struct QuietSpell {
    /// Gaps do not count, and one of more than an hour begins a new spell.
    length: Seconds,
    readings: u64,
    /// The time between its last two readings.
    last_step: Seconds,
    /// The longest earlier spell after which the work was used again.
    longest_before: Seconds,
}

impl QuietSpell {
    fn at_end_of(history: History<'_>, quiet_cpu: Milli) -> Self {
        let readings = history.readings(Metric::Cpu);
        let mut spell = Self::default();
        for (index, reading) in readings.iter().enumerate() {
            let until_next = readings.get(index + 1).map_or(0, |next| next.time - reading.time);
            if reading.highest > quiet_cpu {
                let longest_before = spell.longest_before.max(spell.length);
                spell = Self { longest_before, ..Self::default() };
            } else if reading.lasts.is_none() && until_next > HOUR {
                spell = Self { longest_before: spell.longest_before, ..Self::default() };
            } else {
                spell.length += reading.lasts.unwrap_or(0);
                spell.last_step = reading.lasts.unwrap_or(spell.last_step);
                spell.readings += 1;
            }
        }
        spell
    }
}

/// All the findings that rest on measured use, the worst first. This walks histories.
pub fn use_findings(cluster: &Cluster, meter: &Meter) -> Vec<Finding> {
    if meter.usage.is_empty() {
        return Vec::new();
    }
    let mut check = UseCheck::new(cluster, meter);
    let mut all: Vec<_> = cluster.nodes.ids().filter_map(|id| check.near_memory(id)).collect();
    all.extend(whole_work(cluster).flat_map(|work| check.of_work(work)));
    all.stable_sort_by_key(|finding| (finding.kind(), Reverse(finding.urgency(cluster))));
    all.into_iter().map(Finding::Use).collect()
}
