//! What the panes show: the open cluster, the slow figures about it, and this machine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::app::is_small;
use crate::console::background::{Background, Filler};
use crate::console::machine::Machine;
use crate::console::panes::cohorts::Grouping;
use crate::console::panes::findings::Checkup;
use crate::console::panes::history::projection;
use crate::console::panes::room::spare;
use crate::console::panes::{capabilities, findings, questions, room, scenarios, timeline};
use crate::console::worker::Worker;
use crate::engine::Cluster;
use crate::report::page::Tone;
use crate::workspace::Workspace;

/// Slow figures about one revision of the cluster.
pub type Survey<T> = Background<u64, T>;

/// What keeps a [`Survey`] of any kind up to date.
pub trait Surveying {
    /// Figures of an earlier cluster could say that something fits.
    fn forget(&mut self);
    fn take_in(&mut self, patience: Duration) -> bool;
    fn is_working(&self) -> bool;
    fn stop(&mut self) -> bool;
}

impl<T: Default + 'static> Surveying for Survey<T> {
    fn forget(&mut self) {
        self.clear();
    }

    fn take_in(&mut self, patience: Duration) -> bool {
        self.collect(|_, started| started + patience)
    }

    fn is_working(&self) -> bool {
        self.progress().is_some()
    }

    fn stop(&mut self) -> bool {
        self.cancel()
    }
}

/// What a survey looks at.
trait Surveyed: Send + 'static {
    fn of(workspace: &Workspace) -> Self;
}

impl Surveyed for Cluster {
    fn of(workspace: &Workspace) -> Self {
        workspace.cluster().clone()
    }
}

impl Surveyed for Workspace {
    fn of(workspace: &Workspace) -> Self {
        workspace.clone()
    }
}

impl<T: Default + 'static> Survey<T> {
    fn follow<S: Surveyed>(
        &mut self,
        is_wanted: bool,
        workspace: &Workspace,
        worker: &Worker,
        work: fn(&S, &Filler<'_, T>),
    ) {
        if !is_wanted && self.is_working() {
            self.clear();
        } else if is_wanted && self.key().is_none() {
            let surveyed = S::of(workspace);
            self.set(Some(workspace.revision()), T::default());
            self.start(worker, move |filler| work(&surveyed, filler));
        }
    }
}

/// Each line names a module that has `Figures`, and a `survey` that fills them in.
macro_rules! surveys {
    ($($name:ident),*) => {
        #[derive(Default)]
        pub struct Surveys { $(pub $name: Survey<$name::Figures>,)* }

        /// Which of them the screen needs.
        pub struct Wanted { $(pub $name: bool,)* }

        impl Surveys {
            fn all(&mut self) -> Vec<&mut dyn Surveying> {
                vec![$(&mut self.$name),*]
            }

            fn follow(&mut self, wanted: &Wanted, workspace: &Workspace, worker: &Worker) {
                $(self.$name.follow(wanted.$name, workspace, worker, $name::survey);)*
            }

            pub fn is_working(&self) -> bool {
                $(self.$name.is_working())||*
            }
        }
    };
}

surveys!(findings, room, spare, questions, scenarios, timeline, capabilities, projection);

/// How long a large cluster must stay as it is before its findings are worked out.
const QUIET: Duration = Duration::from_millis(300);

pub struct Model {
    pub workspace: Workspace,
    pub surveys: Surveys,
    pub machine: Machine,
    /// What the lists of nodes are divided by.
    pub grouping: Option<Grouping>,
    /// Shown for the moment that the next takes, so that a running clock does not flicker.
    earlier_checkup: Option<Arc<Checkup>>,
    /// The revision, and when it was first seen.
    seen: (u64, Instant),
}

impl Model {
    pub fn new(workspace: Workspace) -> Self {
        let seen = (workspace.revision(), Instant::now());
        let grouping = Grouping::usual(workspace.cluster());
        Self {
            workspace,
            surveys: Surveys::default(),
            machine: Machine::default(),
            grouping,
            earlier_checkup: None,
            seen,
        }
    }

    pub fn cluster(&self) -> &Cluster {
        self.workspace.cluster()
    }

    /// It may be of the revision before, so it can say what is wrong but not that all is well.
    pub fn checkup(&self) -> Option<&Checkup> {
        self.surveys.findings.value.as_deref().or(self.earlier_checkup.as_deref())
    }

    /// What the loss of each node comes to, for the cluster as it is now.
    pub fn survival(&self) -> Option<&(Tone, String)> {
        self.surveys.findings.value.as_ref()?.survival.as_ref()
    }

    /// When work on the findings is to begin, if it has not.
    pub fn findings_due(&self) -> Option<Instant> {
        let wait = if is_small(self.cluster()) { Duration::ZERO } else { QUIET };
        self.surveys.findings.key().is_none().then(|| self.seen.1 + wait)
    }

    /// Call as soon as the cluster may have changed.
    pub fn forget_stale_figures(&mut self) {
        let revision = self.workspace.revision();
        if revision != self.seen.0 {
            let earlier = self.surveys.findings.value.take().or(self.earlier_checkup.take());
            (self.earlier_checkup, self.seen) =
                (earlier.filter(|_| is_small(self.cluster())), (revision, Instant::now()));
            self.surveys.all().into_iter().for_each(|survey| survey.forget());
            self.machine.forget_outlook();
        }
    }

    /// Starts the surveys that are wanted, and takes in what they have found. True if there is
    /// news.
    pub fn survey(&mut self, wanted: &Wanted, worker: &Worker, patience: Duration) -> bool {
        self.surveys.follow(wanted, &self.workspace, worker);
        self.surveys.all().into_iter().fold(false, |news, survey| survey.take_in(patience) | news)
    }

    /// Keeps what has come so far. False if nothing was running.
    pub fn stop_surveys(&mut self) -> bool {
        self.surveys.all().into_iter().fold(false, |any, survey| survey.stop() | any)
    }
}
