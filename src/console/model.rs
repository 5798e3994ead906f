//! What the panes show: the open cluster, the slow figures about it, and this machine.

use std::time::Duration;

use super::background::{Background, Filler};
use super::panes::host::Machine;
use super::panes::room::spare;
use super::panes::{capabilities, failures, rebalance, room};
use super::worker::Worker;
use crate::engine::Cluster;
use crate::workspace::Workspace;

/// Slow figures about one revision of the cluster.
pub type Survey<T> = Background<u64, T>;

/// What keeps a [`Survey`] of any kind up to date.
pub trait Surveying {
    /// Drops figures of another revision, which could say that something fits.
    fn forget_unless_of(&mut self, revision: u64);
    /// Drops them also if they are not finished.
    fn abandon(&mut self);
    fn take_in(&mut self, patience: Duration) -> bool;
    fn is_working(&self) -> bool;
    fn stop(&mut self) -> bool;
}

impl<T: Default + 'static> Surveying for Survey<T> {
    fn forget_unless_of(&mut self, revision: u64) {
        if self.key() != Some(&revision) {
            self.clear();
        }
    }

    fn abandon(&mut self) {
        if self.is_working() {
            self.clear();
        }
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

impl<T: Default + 'static> Survey<T> {
    fn follow(&mut self, is_wanted: bool, workspace: &Workspace, worker: &Worker, work: fn(&Cluster, &Filler<'_, T>)) {
        if !is_wanted {
            self.abandon();
        } else if self.key().is_none() {
            let cluster = workspace.cluster().clone();
            self.set(Some(workspace.revision()), T::default());
            self.start(worker, move |filler| work(&cluster, filler));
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

surveys!(failures, room, spare, rebalance, capabilities);

pub struct Model {
    pub workspace: Workspace,
    pub surveys: Surveys,
    pub machine: Machine,
}

impl Model {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, surveys: Surveys::default(), machine: Machine::default() }
    }

    pub fn cluster(&self) -> &Cluster {
        self.workspace.cluster()
    }

    /// Call as soon as the cluster may have changed.
    pub fn forget_stale_figures(&mut self) {
        let revision = self.workspace.revision();
        self.surveys.all().into_iter().for_each(|survey| survey.forget_unless_of(revision));
    }

    /// Starts the surveys that are wanted, and takes in what they have found. True if there is news.
    pub fn survey(&mut self, wanted: &Wanted, worker: &Worker, patience: Duration) -> bool {
        self.forget_stale_figures();
        self.surveys.follow(wanted, &self.workspace, worker);
        self.surveys.all().into_iter().fold(false, |news, survey| survey.take_in(patience) | news)
    }

    /// Keeps what has come so far. False if nothing was running.
    pub fn stop_surveys(&mut self) -> bool {
        self.surveys.all().into_iter().fold(false, |any, survey| survey.stop() | any)
    }
}
