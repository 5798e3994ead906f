//! The panels of each tab, for a size of terminal.

use ratatui::layout::Rect;

use crate::console::app::App;
use crate::console::panes::PaneId::{
    Bills, Budgets, Capabilities, Domains, Failures, Findings, Groups, HostRoom, Jobs, Log,
    Machines, Nodes, Partitions, Processes, Profiles, Questions, Quotas, Reservations, Room,
    Scenarios, Settings, Shapes, Shares, Slots, Tasks, Timeline,
};
use crate::console::panes::{
    PaneId, heat, history, holdings, host, host_use, if_lost, leaders, questions, shape_room,
    users, welcome, why,
};
use crate::console::tabs::{Tab, has_only_pods};
use crate::console::view::stack::Panel::{Figure, List};
use crate::console::view::stack::{Band, Panel};

/// With this many nodes, a heat map says more than the few that a list can show.
const HEAT_FROM: usize = 100;
const WIDE: u16 = 120;
const TALL: u16 = 34;
const WHY: Panel = Figure(why::draw);

pub struct Arranger<'a> {
    pub app: &'a App,
    pub area: Rect,
}

impl Arranger<'_> {
    fn is_wide(&self) -> bool {
        self.area.width >= WIDE
    }

    fn has_only_pods(&self) -> bool {
        has_only_pods(self.app.cluster())
    }

    fn is_large(&self) -> bool {
        self.is_wide() && self.area.height >= TALL
    }

    /// As tall as the longest of its lists, with room for the row that a preview adds.
    pub fn lists(&self, panels: &[(Panel, u16)], least: u16) -> Band {
        let rows = |&(panel, _): &(Panel, u16)| match panel {
            List(pane) => {
                self.app.panes[pane].full_height()
                    + usize::from(self.app.editor.is_some() && self.app.pane() == Some(pane))
            }
            Figure(_) => 0,
        };
        Band {
            is_list: true,
            ..Band::new(panels, least, panels.iter().map(rows).max().unwrap_or(0).max(5))
        }
    }

    pub fn list(&self, pane: PaneId, least: u16) -> Band {
        self.lists(&[(List(pane), 1)], least)
    }

    /// Those of the panes that the tab has for this cluster.
    fn present(&self, panes: &[(PaneId, u16)], least: u16) -> Band {
        let present = self.app.tab_panes();
        let panels: Vec<_> = panes
            .iter()
            .filter(|(pane, _)| present.contains(pane))
            .map(|&(pane, weight)| (List(pane), weight))
            .collect();
        self.lists(&panels, least)
    }

    /// The nodes, on a tab that is about something else.
    fn some_nodes(&self) -> Band {
        let band = self.list(Nodes, 9);
        Band { best: band.best.min(16), ..band }
    }

    /// Empty unless there are many nodes.
    fn heat(&self, most: usize) -> Band {
        let panels: &[_] = if self.app.cluster().nodes.len() >= HEAT_FROM {
            &[(Figure(heat::draw), 1)]
        } else {
            &[]
        };
        let rows = self.app.cluster().nodes.len().div_ceil(usize::from(self.area.width.max(5) - 4));
        Band { is_list: true, ..Band::new(panels, 4, (rows + 2).clamp(3, most)) }
    }

    fn overview(&self) -> Vec<Band> {
        let cluster = self.app.cluster();
        if cluster.nodes.is_empty() && cluster.domains.is_empty() && cluster.jobs.is_empty() {
            return vec![
                Band::new(&[(Figure(welcome::draw), 1)], 9, 9),
                Band::new(&[(List(Findings), 1)], 3, 3),
                Band::new(&[(List(Log), 1)], 3, 3),
            ];
        }
        let (nodes, work) = (
            self.present(&[(Nodes, 11), (Domains, 9)], 9),
            self.present(&[(Jobs, 11), (Shares, 9)], 7),
        );
        // Findings come and go with each change, and must not move the panes under them.
        let findings = if self.is_wide() {
            &[(List(Findings), 11), (WHY, 9)][..]
        } else {
            &[(List(Findings), 1)]
        };
        if !self.is_large() {
            return vec![
                Band::new(findings, 4, 8),
                nodes,
                work,
                Band::new(&[(List(Log), 1)], 3, 5),
            ];
        }
        let last = match history::is_worth_showing(&self.app.model) {
            true => Band::new(&[(Figure(history::draw), 11), (List(Log), 9)], 10, 14),
            false => Band::new(&[(List(Log), 1)], 4, 6),
        };
        vec![Band::new(findings, 10, 15), nodes, work, self.heat(8), last]
    }

    fn nodes(&self) -> Vec<Band> {
        let holdings = Figure(holdings::draw);
        if !self.is_large() {
            return vec![self.list(Nodes, 8), self.heat(22), Band::new(&[(holdings, 1)], 7, 12)];
        }
        let selected = Band::new(&[(holdings, 11), (Figure(if_lost::draw), 9)], 13, 14);
        let mut bands = vec![self.list(Nodes, 8), self.heat(22), selected];
        // The rest only where every node is in sight.
        let left =
            usize::from(self.area.height).saturating_sub(self.app.panes[Nodes].full_height() + 13);
        let work = if self.has_only_pods() {
            self.list(Jobs, 8)
        } else {
            self.lists(&[(List(Domains), 11), (List(Jobs), 9)], 8)
        };
        bands.extend((left >= 8).then_some(Band { is_list: false, ..work }));
        bands.extend((left >= 15).then(Self::findings_and_log));
        bands
    }

    fn findings_and_log() -> Band {
        Band::new(&[(List(Findings), 11), (List(Log), 9)], 7, 7)
    }

    fn domains(&self) -> Vec<Band> {
        let why = Band::new(
            &[(WHY, 3), (Figure(leaders::draw), 1)],
            7,
            if self.is_large() { 11 } else { 10 },
        );
        let below = self.is_large().then(|| [self.some_nodes(), Self::findings_and_log()]);
        [self.list(Domains, 8), why].into_iter().chain(below.into_iter().flatten()).collect()
    }

    /// The tab of workloads, or that of pods.
    fn one_list(&self, pane: PaneId) -> Vec<Band> {
        let why = Band::new(&[(WHY, 1)], 7, if self.is_large() { 13 } else { 10 });
        [self.list(pane, 8), why]
            .into_iter()
            .chain(self.is_large().then(|| self.some_nodes()))
            .collect()
    }

    /// The list of what this cluster mostly runs.
    fn work(&self) -> PaneId {
        let cluster = self.app.cluster();
        if cluster.domains.is_empty() && !cluster.jobs.is_empty() { Jobs } else { Domains }
    }

    fn slots(&self) -> Vec<Band> {
        let mut bands = vec![self.list(Jobs, 6), self.list(Slots, 6)];
        let cluster = self.app.cluster();
        if self.app.wants(Timeline)
            && (self.is_large() || cluster.groups.keys().any(|group| cluster.keeps_time(group)))
        {
            let timeline = self.list(Timeline, 7);
            bands.insert(
                if self.is_large() { 2 } else { 1 },
                Band { best: timeline.best.min(14), ..timeline },
            );
        }
        if self.is_large() && self.app.wants(Tasks) && self.app.wants(Bills) {
            bands.push(self.lists(&[(List(Tasks), 1), (List(Bills), 1)], 8).filling());
            bands.push(Band::new(
                &[(WHY, 6), (Figure(shape_room::draw), 4), (Figure(users::draw), 2)],
                9,
                12,
            ));
        } else {
            bands.push(Band::new(&[(Figure(shape_room::draw), 3), (Figure(users::draw), 2)], 6, 8));
            bands.push(Band::new(&[(WHY, 1)], 7, 12));
        }
        bands
    }

    /// The tab of slots, under Slurm.
    fn queue(&self) -> Vec<Band> {
        let (jobs, timeline) = (self.list(Jobs, 7), self.list(Timeline, 7));
        let why = if self.is_large() {
            Band::new(&[(WHY, 1), (List(Partitions), 1)], 8, 10)
        } else {
            Band::new(&[(WHY, 1)], 5, 7)
        };
        let timeline = Band { best: timeline.best.min(16), ..timeline };
        vec![Band { best: jobs.best.min(24), ..jobs }, timeline, why]
    }

    fn accounts(&self) -> Vec<Band> {
        let why = match self.is_large() {
            true => Band::new(&[(WHY, 1), (List(Quotas), 1)], 12, 14),
            false => Band::new(&[(WHY, 1)], 7, 10),
        };
        vec![self.list(Shares, 8), why]
    }

    fn shares(&self) -> Vec<Band> {
        let chart = history::is_worth_showing(&self.app.model).then(|| {
            Band::new(&[(Figure(history::draw), 1)], if self.is_large() { 12 } else { 7 }, 18)
                .filling()
        });
        let why = match self.is_large() && self.app.wants(Capabilities) {
            true => Band {
                is_list: true,
                ..Band::new(
                    &[(List(Capabilities), 1), (WHY, 1)],
                    10,
                    self.app.panes[Capabilities].full_height().max(10),
                )
            },
            false => Band::new(&[(WHY, 1)], 5, 9),
        };
        // With no chart, the space goes to the work that the shares are for.
        let work = (chart.is_none() && self.is_large()).then(|| Band {
            is_list: false,
            ..self.lists(&[(List(Jobs), 1), (List(Slots), 1)], 8)
        });
        [self.list(Shares, 8)].into_iter().chain(chart).chain([why]).chain(work).collect()
    }

    fn plan(&self) -> Vec<Band> {
        let (questions, scenarios) =
            (self.list(Questions, 8), self.app.panes[Scenarios].full_height());
        let has_scenarios = self.app.model.workspace.scenario_names().len() > 1;
        let scenarios = Band { is_list: true, ..Band::new(&[(List(Scenarios), 1)], 6, scenarios) };
        if !self.is_large() {
            let scenarios =
                (has_scenarios || self.app.pane() == Some(Scenarios)).then_some(scenarios);
            return [questions]
                .into_iter()
                .chain(scenarios)
                .chain([self.list(Failures, 6), self.list(Room, 6)])
                .collect();
        }
        let told =
            if self.app.pane() == Some(Questions) { Figure(questions::draw_answer) } else { WHY };
        let failures = self.list(Failures, 6);
        let failures = Band { best: failures.best.min(12), ..failures };
        vec![
            questions,
            Band::new(&[(told, 1)], 13, 18).filling(),
            scenarios,
            failures,
            self.list(Room, 6),
        ]
    }

    fn host(&self) -> Vec<Band> {
        let (machine, left) = (&self.app.model.machine, Figure(host::draw));
        let charts = [(Figure(host_use::cpu), 1), (Figure(host_use::memory), 1)];
        let parts = [(Figure(host_use::each_core), 1), (Figure(host_use::disks), 1)];
        let tallest =
            host_use::cores_height(machine, self.area.width / 2).max(machine.disks.len() + 2);
        if self.is_large() {
            let lists = Band::new(&[(List(Processes), 1), (List(HostRoom), 1)], 12, 18).filling();
            let parts =
                Band::new(&parts, 3, tallest.max(machine.activity.cores.len().min(8) + 2).min(10));
            return vec![Band::new(&charts, 9, 15), parts, lists, Band::new(&[(left, 1)], 6, 9)];
        }
        let lists = Band::new(&[(List(Processes), 2), (List(HostRoom), 3)], 7, 12).filling();
        vec![
            Band::new(&charts, 6, 9),
            Band::new(&parts, 3, tallest.min(5)),
            lists,
            Band::new(&[(left, 1)], 4, 6),
        ]
    }

    fn setup(&self) -> Vec<Band> {
        let (templates, limits) = match self.has_only_pods() {
            true => (self.list(Budgets, 6), self.list(Quotas, 6)),
            false if self.app.cluster().has_slurm() => {
                (self.list(Partitions, 6), self.list(Quotas, 6))
            }
            false => (
                self.present(&[(Profiles, 1), (Shapes, 1)], 7),
                self.present(&[(Groups, 1), (Quotas, 1), (Budgets, 1)], 5),
            ),
        };
        let rest = |least| self.lists(&[(List(Machines), 9), (List(Settings), 11)], least);
        if !self.is_large() {
            let reservations = self.app.cluster().has_slurm().then(|| self.list(Reservations, 5));
            return [templates, limits].into_iter().chain(reservations).chain([rest(6)]).collect();
        }
        let reservations = self.present(&[(Reservations, 1)], 4);
        vec![
            templates,
            limits,
            rest(8),
            reservations,
            Band::new(&[(WHY, 3), (List(Log), 2)], 8, 12),
        ]
    }

    pub fn tab(&self) -> Vec<Band> {
        match self.app.tab {
            Tab::Overview => self.overview(),
            Tab::Nodes => self.nodes(),
            Tab::Domains if self.has_only_pods() => self.one_list(Jobs),
            Tab::Slots if self.has_only_pods() => self.one_list(Tasks),
            Tab::Domains => self.domains(),
            Tab::Slots if self.app.cluster().has_slurm() => self.queue(),
            Tab::Shares if self.app.cluster().has_slurm() => self.accounts(),
            Tab::Slots => self.slots(),
            Tab::Shares => self.shares(),
            Tab::Plan => self.plan(),
            Tab::Host => self.host(),
            Tab::Setup => self.setup(),
        }
    }

    /// With little height left, the bars that a command moves come first.
    pub fn bars(&self) -> Vec<(Panel, u16)> {
        match self.app.tab {
            Tab::Slots if self.has_only_pods() => vec![(List(Nodes), 11), (List(Jobs), 9)],
            Tab::Slots if self.app.cluster().has_slurm() => vec![(List(Timeline), 1)],
            Tab::Slots => vec![(List(Slots), 1), (List(Jobs), 1)],
            Tab::Shares => vec![(List(Shares), 1)],
            Tab::Nodes => vec![(List(Nodes), 1)],
            Tab::Overview | Tab::Domains | Tab::Plan | Tab::Host => {
                vec![(List(Nodes), 11), (List(self.work()), 9)]
            }
            Tab::Setup => self.app.pane().map(|pane| (List(pane), 1)).into_iter().collect(),
        }
    }
}
