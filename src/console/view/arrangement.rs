//! Says which panels each tab shows at a given size of terminal, as a list of bands.

use ratatui::layout::Rect;

use crate::console::app::App;
use crate::console::basics::tab::Tab;
use crate::console::overlays::dialog::Dialog;
use crate::console::panels::allocation_history::has_allocation_history;
use crate::console::panels::host_capacity::draw_host_capacity;
use crate::console::panels::host_usage::{
    cores_height, draw_cores, draw_cpu_chart, draw_disks, draw_memory_chart,
};
use crate::console::panels::request_chart::draw_request_chart;
use crate::console::panels::shape_room::draw_shape_room;
use crate::console::panels::users::draw_users;
use crate::console::panels::welcome::draw_welcome;
use crate::console::panes::PaneId;
use crate::console::panes::PaneId::{
    Bills, Budgets, Capabilities, Domains, Failures, Findings, Groups, HostRoom, Jobs, Log,
    Machines, Nodes, Partitions, Processes, Profiles, Questions, Quotas, Reservations, Room,
    Scenarios, Services, Settings, Shapes, Shares, Slots, Tasks, Timeline, Usage,
};
use crate::console::view::bands::Panel::{List, Standalone, UseHistory, Why};
use crate::console::view::bands::{Band, Panel};
use crate::report::presentation::{SetupTab, ShareColumns, TasksTab, WorkTab};

/// From this many nodes, a heat map says more than the few rows that a list can show.
const HEAT_MAP_NODES: usize = 100;
const WIDE: u16 = 120;
const TALL: u16 = 34;
const USE_HISTORY_HEIGHT: u16 = 10;

pub struct Arranger<'a> {
    pub app: &'a App,
    /// The space for the panels.
    pub area: Rect,
}

impl Arranger<'_> {
    /// The bands of the current tab.
    pub fn bands(&self) -> Vec<Band> {
        let presentation = self.app.cluster().presentation();
        match self.app.tab {
            Tab::Overview => self.overview(),
            Tab::Nodes => self.nodes(),
            Tab::Domains if self.app.focused_pane() == Some(Usage) => self.usage(),
            Tab::Domains => match presentation.tabs.work {
                WorkTab::Domains => self.domains(),
                WorkTab::Workloads => self.list_with_why(Jobs),
            },
            Tab::Slots => match presentation.tabs.tasks {
                TasksTab::Slots => self.slots(),
                TasksTab::Pods => self.list_with_why(Tasks),
                TasksTab::Queue => self.queue(),
            },
            Tab::Shares => match presentation.columns.shares {
                ShareColumns::Allocation => self.shares(),
                ShareColumns::FairShare => self.fair_share(),
            },
            Tab::Plan => self.plan(),
            Tab::Host => self.host(),
            Tab::Setup => self.setup(presentation.tabs.setup),
        }
    }

    /// The panes that best show a command's preview, for when there is room for only one band. The
    /// list is never empty, and its first pane matters most.
    pub fn preview_panels(&self) -> Vec<(Panel, u16)> {
        let cluster = self.app.cluster();
        match self.app.tab {
            Tab::Nodes => vec![(List(Nodes), 1)],
            Tab::Slots => match cluster.presentation().tabs.tasks {
                TasksTab::Slots => vec![(List(Slots), 1), (List(Jobs), 1)],
                TasksTab::Pods => vec![(List(Nodes), 11), (List(Jobs), 9)],
                TasksTab::Queue => vec![(List(Timeline), 1)],
            },
            Tab::Shares => vec![(List(Shares), 1)],
            Tab::Setup => vec![(List(self.app.focused_pane().unwrap_or(Settings)), 1)],
            Tab::Host if self.app.dialog.as_ref().and_then(Dialog::machine).is_some() => {
                vec![(Standalone(draw_host_capacity), 1)]
            }
            Tab::Overview | Tab::Domains | Tab::Plan | Tab::Host => {
                // Domains are preferred, but an empty list of them is no use beside jobs.
                let work = if cluster.domains.is_empty() && !cluster.jobs.is_empty() {
                    Jobs
                } else {
                    Domains
                };
                vec![(List(Nodes), 11), (List(work), 9)]
            }
        }
    }

    fn is_wide(&self) -> bool {
        self.area.width >= WIDE
    }

    fn is_large(&self) -> bool {
        self.is_wide() && self.area.height >= TALL
    }

    fn full_height(&self, pane: PaneId) -> usize {
        self.app.panes[pane].full_height()
    }

    /// Panes side by side, ideally as tall as the longest of them.
    fn lists(&self, panes: &[(PaneId, u16)], min_height: u16) -> Band {
        let ideal_height = |&(pane, _): &(PaneId, u16)| {
            // A dialog's preview may add a row to the pane in focus.
            let may_grow = self.app.dialog.is_some() && self.app.focused_pane() == Some(pane);
            self.full_height(pane) + usize::from(may_grow)
        };
        let tallest = panes.iter().map(ideal_height).max().unwrap_or(0);
        let panels: Vec<_> = panes.iter().map(|&(pane, weight)| (List(pane), weight)).collect();
        Band::new(&panels, min_height, tallest.max(5)).growing_first()
    }

    pub fn list(&self, pane: PaneId, min_height: u16) -> Band {
        self.lists(&[(pane, 1)], min_height)
    }

    /// Like [`Self::lists`], but only with those panes that this cluster has on the tab.
    fn lists_on_tab(&self, panes: &[(PaneId, u16)], min_height: u16) -> Band {
        let on_tab = self.app.tab_panes();
        let panes: Vec<_> =
            panes.iter().copied().filter(|(pane, _)| on_tab.contains(pane)).collect();
        self.lists(&panes, min_height)
    }

    /// The nodes, on a tab that is mainly about something else.
    fn some_nodes(&self) -> Band {
        self.list(Nodes, 9).ideally_at_most(16)
    }

    /// The heat map. The band is empty, and so left out, unless there are many nodes.
    fn heat_map(&self, max_height: usize) -> Band {
        let nodes = self.app.cluster().nodes.len();
        let panels: &[_] = if nodes >= HEAT_MAP_NODES { &[(Panel::HeatMap, 1)] } else { &[] };
        let rows = nodes.div_ceil(usize::from(self.area.width.max(5) - 4));
        Band::new(panels, 4, (rows + 2).clamp(3, max_height)).growing_first()
    }

    /// The chart of the selection's use. The band is empty, and so left out, without a history.
    fn use_history(&self) -> Band {
        let panels: &[_] = if self.app.model.has_use_history() { &[(UseHistory, 1)] } else { &[] };
        Band::new(panels, USE_HISTORY_HEIGHT, USE_HISTORY_HEIGHT.into())
    }

    fn usage(&self) -> Vec<Band> {
        let list = self.list(Usage, 8);
        if self.is_large() {
            let history = Band { ideal_height: 14, ..self.use_history() };
            vec![list, history, Band::single(Why, 7, 12)]
        } else if self.app.model.has_use_history() {
            vec![list, Band::single(UseHistory, 8, 10)]
        } else {
            vec![list, Band::single(Why, 7, 10)]
        }
    }

    fn findings_and_log() -> Band {
        Band::new(&[(List(Findings), 11), (List(Log), 9)], 7, 7)
    }

    fn overview(&self) -> Vec<Band> {
        let cluster = self.app.cluster();
        if cluster.nodes.is_empty() && cluster.domains.is_empty() && cluster.jobs.is_empty() {
            return vec![
                Band::single(Standalone(draw_welcome), 9, 9),
                Band::single(List(Findings), 3, 3),
                Band::single(List(Log), 3, 3),
            ];
        }
        let nodes = self.lists_on_tab(&[(Nodes, 11), (Domains, 9)], 9);
        let work = self.lists_on_tab(&[(Jobs, 11), (Shares, 9)], 7);
        // Findings come and go with each change. Their band's height does not follow their number,
        // so that the panes below stay where they are.
        let shows_use =
            self.app.use_history.has_chart() && self.app.focused_pane() != Some(Findings);
        let details = if shows_use && self.is_large() { UseHistory } else { Why };
        let findings: &[_] = if self.is_wide() {
            &[(List(Findings), 11), (details, 9)]
        } else {
            &[(List(Findings), 1)]
        };
        if self.app.shows_request_chart() {
            return self.followed_overview(findings, nodes, work);
        }
        if !self.is_large() {
            return vec![Band::new(findings, 4, 8), nodes, work, Band::single(List(Log), 3, 5)];
        }
        let last = if has_allocation_history(cluster) {
            Band::new(&[(Panel::AllocationHistory, 11), (List(Log), 9)], 10, 14)
        } else {
            Band::single(List(Log), 4, 6)
        };
        vec![Band::new(findings, 10, 15), nodes, work, self.heat_map(8), last]
    }

    /// The overview of a cluster that moves. The other bands give way until the chart of requests
    /// and the log are sure of a place.
    fn followed_overview(&self, findings: &[(Panel, u16)], nodes: Band, work: Band) -> Vec<Band> {
        let chart = Standalone(draw_request_chart);
        if self.is_large() {
            let last = Band::new(&[(chart, 11), (List(Log), 9)], 7, 12).growing_first();
            return vec![Band::new(findings, 7, 15), nodes, work, self.heat_map(8), last];
        }
        let at_least =
            |band: Band, height: u16| Band { min_height: band.min_height.min(height), ..band };
        let last = Band::new(&[(chart, 3), (List(Log), 5)], 4, 6).growing_first();
        vec![Band::new(findings, 4, 8), at_least(nodes, 6), at_least(work, 6), last]
    }

    fn nodes(&self) -> Vec<Band> {
        let mut bands = vec![self.list(Nodes, 8), self.heat_map(22)];
        if !self.is_large() {
            bands.push(Band::single(Panel::Holdings, 7, 12));
            return bands;
        }
        bands.push(Band::new(&[(Panel::Holdings, 11), (Panel::IfLost, 9)], 13, 14));
        bands.push(self.use_history());
        let history_height = if self.app.model.has_use_history() { USE_HISTORY_HEIGHT } else { 0 };
        // Other panes get only the height that is left once every node is visible.
        let spare = usize::from(self.area.height - history_height)
            .saturating_sub(self.full_height(Nodes) + 13);
        if spare >= 8 {
            let presentation = self.app.cluster().presentation();
            let work = match presentation.tabs.work {
                WorkTab::Domains if !presentation.shows_slots => self.list(Domains, 8),
                WorkTab::Domains => self.lists(&[(Domains, 11), (Jobs, 9)], 8),
                WorkTab::Workloads => self.list(Jobs, 8),
            };
            bands.push(work.growing_last());
        }
        if spare >= 15 {
            bands.push(Self::findings_and_log());
        }
        bands
    }

    fn domains(&self) -> Vec<Band> {
        let domains = self.list(Domains, 8);
        let details: &[_] = if self.app.cluster().shows_vms() {
            &[(Why, 1)]
        } else {
            &[(Why, 3), (Panel::Leaders, 1)]
        };
        if self.is_large() {
            vec![
                domains,
                Band::new(details, 7, 11),
                self.use_history(),
                self.some_nodes(),
                Self::findings_and_log(),
            ]
        } else {
            vec![domains, Band::new(details, 7, 10)]
        }
    }

    /// A tab that has one list, such as the workloads or the pods.
    fn list_with_why(&self, pane: PaneId) -> Vec<Band> {
        let list = self.list(pane, 8);
        if self.is_large() {
            vec![list, Band::single(Why, 7, 13), self.use_history(), self.some_nodes()]
        } else {
            vec![list, Band::single(Why, 7, 10)]
        }
    }

    fn slots(&self) -> Vec<Band> {
        let app = self.app;
        let cluster = app.cluster();
        let mut bands = vec![self.list(Jobs, 6), self.list(Slots, 6)];
        if app.should_fill(Timeline) {
            let timeline = self.list(Timeline, 7).ideally_at_most(14);
            if self.is_large() {
                bands.push(timeline);
            } else if cluster.groups.keys().any(|group| cluster.schedules_ahead(group)) {
                bands.insert(1, timeline);
            }
        }
        let shape_room = Standalone(draw_shape_room);
        let users = Standalone(draw_users);
        if self.is_large() && app.should_fill(Tasks) && app.should_fill(Bills) {
            bands.push(self.lists(&[(Tasks, 1), (Bills, 1)], 8).taking_rest());
            bands.push(Band::new(&[(Why, 6), (shape_room, 4), (users, 2)], 9, 12));
        } else {
            bands.push(Band::new(&[(shape_room, 3), (users, 2)], 6, 8));
            bands.push(Band::single(Why, 7, 12));
        }
        bands
    }

    fn queue(&self) -> Vec<Band> {
        let why = if self.is_large() {
            Band::new(&[(Why, 1), (List(Partitions), 1)], 8, 10)
        } else {
            Band::single(Why, 5, 7)
        };
        vec![
            self.list(Jobs, 7).ideally_at_most(24),
            self.list(Timeline, 7).ideally_at_most(16),
            why,
        ]
    }

    fn fair_share(&self) -> Vec<Band> {
        let why = if self.is_large() {
            Band::new(&[(Why, 1), (List(Quotas), 1)], 12, 14)
        } else {
            Band::single(Why, 7, 10)
        };
        vec![self.list(Shares, 8), why]
    }

    fn shares(&self) -> Vec<Band> {
        let mut bands = vec![self.list(Shares, 8)];
        let has_chart = has_allocation_history(self.app.cluster());
        if has_chart {
            let min_height = if self.is_large() { 12 } else { 7 };
            bands.push(Band::single(Panel::AllocationHistory, min_height, 18).taking_rest());
        }
        if self.is_large() && self.app.should_fill(Capabilities) {
            let ideal_height = self.full_height(Capabilities).max(10);
            bands.push(
                Band::new(&[(List(Capabilities), 1), (Why, 1)], 10, ideal_height).growing_first(),
            );
        } else {
            bands.push(Band::single(Why, 5, 9));
        }
        // With no chart, the space goes to the work that the shares are for.
        if self.is_large() && !has_chart {
            bands.push(self.lists(&[(Jobs, 1), (Slots, 1)], 8).growing_last());
        }
        bands
    }

    fn plan(&self) -> Vec<Band> {
        let focused = self.app.focused_pane();
        let questions = self.list(Questions, 8);
        let scenarios =
            Band::single(List(Scenarios), 6, self.full_height(Scenarios)).growing_first();
        let failures = self.list(Failures, 6);
        let room = self.list(Room, 6);
        if self.is_large() {
            let answer = if focused == Some(Questions) { Panel::QuestionAnswer } else { Why };
            return vec![
                questions,
                Band::single(answer, 13, 18).taking_rest(),
                scenarios,
                failures.ideally_at_most(12),
                room,
            ];
        }
        let has_scenarios = self.app.model.workspace.scenario_names().len() > 1;
        if has_scenarios || focused == Some(Scenarios) {
            vec![questions, scenarios, failures, room]
        } else {
            vec![questions, failures, room]
        }
    }

    fn host(&self) -> Vec<Band> {
        let host = &self.app.model.host;
        let charts = [(Standalone(draw_cpu_chart), 1), (Standalone(draw_memory_chart), 1)];
        let devices = [(Standalone(draw_cores), 1), (Standalone(draw_disks), 1)];
        let devices_height = cores_height(host, self.area.width / 2).max(host.disks.len() + 2);
        let capacity = Standalone(draw_host_capacity);
        if self.is_large() {
            let mut lists = vec![(List(Processes), 3), (List(HostRoom), 4)];
            if !host.lacks_services() {
                lists.insert(0, (List(Services), 5));
            }
            let row_for_each_core = host.activity.cores.len().min(8) + 2;
            vec![
                Band::new(&charts, 9, 15),
                Band::new(&devices, 3, devices_height.max(row_for_each_core).min(10)),
                Band::new(&lists, 12, 18).taking_rest(),
                Band::single(capacity, 6, 11),
            ]
        } else {
            // The services and the processes take turns in one place.
            let shows_processes =
                host.lacks_services() || self.app.focused_pane() == Some(Processes);
            let users = if shows_processes { Processes } else { Services };
            vec![
                Band::new(&charts, 6, 9),
                Band::new(&devices, 3, devices_height.min(5)),
                Band::new(&[(List(users), 4), (List(HostRoom), 3)], 7, 12).taking_rest(),
                Band::single(capacity, 4, 6),
            ]
        }
    }

    fn setup(&self, contents: SetupTab) -> Vec<Band> {
        let mut bands = match contents {
            SetupTab::Templates => vec![
                self.lists_on_tab(&[(Profiles, 1), (Shapes, 1)], 7),
                self.lists_on_tab(&[(Groups, 1), (Quotas, 1), (Budgets, 1)], 5),
            ],
            SetupTab::Budgets => vec![self.list(Budgets, 6), self.list(Quotas, 6)],
            SetupTab::Partitions => vec![self.list(Partitions, 6), self.list(Quotas, 6)],
        };
        let machines_and_settings = [(Machines, 9), (Settings, 11)];
        if self.is_large() {
            bands.push(self.lists(&machines_and_settings, 8));
            bands.push(self.lists_on_tab(&[(Reservations, 1)], 4));
            bands.push(Band::new(&[(Why, 3), (List(Log), 2)], 8, 12));
        } else {
            if contents == SetupTab::Partitions {
                bands.push(self.list(Reservations, 5));
            }
            bands.push(self.lists(&machines_and_settings, 6));
        }
        bands
    }
}
