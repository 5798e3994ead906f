//! `allot check --watch`: follows a cluster, and prints a line each time that a finding comes or
//! goes.
//!
//! Readings and drills take turns of their own, each on a thread. So a node that goes down is
//! reported at once, and drills that take longer than the cluster stays the same still finish.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};

use crate::cli::error::CliError;
use crate::cli::import::print_caveats;
use crate::cli::output::{Output, print_to_stderr};
use crate::cli::until_stopped::{run_until_stopped, spawn};
use crate::engine::model::caveats::Unsure;
use crate::engine::{CancelToken, Cluster, Refusal};
use crate::file::wall_clock;
use crate::plan::findings::{current_findings, drilled_risks};
use crate::report::answers::watch::WatchEvent;
use crate::report::finding_changes::KnownFindings;
use crate::report::remarks::Remarks;
use crate::report::wording::{refusal, unsure};
use crate::usage::Meter;
use crate::workspace::{Follower, Update, Workspace, WorkspaceError};

/// While the cluster keeps changing, drills rest for this many times as long as they took.
const REST_PER_DRILL: u32 = 3;

enum Message {
    /// The source has announced a change.
    Changed,
    /// A reading has ended, after this long. It has no update if it brought nothing new.
    Read(Result<Option<Box<Update>>, WorkspaceError>, Duration),
    /// The drills have ended, after this long.
    Drilled(Result<KnownFindings, Refusal>, Duration),
    Stop,
}

fn risks_of(
    cluster: &Cluster,
    meter: &Meter,
    cancel: &CancelToken,
) -> Result<KnownFindings, Refusal> {
    Ok(KnownFindings::of(cluster, &drilled_risks(cluster, meter, cancel)?))
}

struct Printer {
    output: Output,
    is_json: bool,
}

impl Printer {
    fn print(&mut self, event: &WatchEvent) -> Result<(), CliError> {
        let time = wall_clock::now();
        if self.is_json {
            self.output.json(&event.json(time))
        } else {
            self.output.page(&event.page(time))
        }
    }

    fn print_changes(&mut self, old: &KnownFindings, new: &KnownFindings) -> Result<(), CliError> {
        for (change, finding) in new.changes_since(old) {
            self.print(&WatchEvent::of_finding(change, finding))?;
        }
        Ok(())
    }
}

/// Says on standard error, once each, the things that may hide a finding.
fn print_new_remarks(remarks: &mut Remarks, workspace: &Workspace) {
    print_caveats(&remarks.keep_new(&workspace.source.caveats));
    let doubts = unsure::page(&Unsure::of_unknown_load(workspace.cluster())).lines();
    let doubts: Vec<_> = doubts.into_iter().map(|line| line.text).collect();
    for doubt in remarks.keep_new(&doubts) {
        print_to_stderr(&doubt);
    }
}

struct Watch {
    workspace: Workspace,
    follower: Follower,
    printer: Printer,
    remarks: Remarks,
    sender: Sender<Message>,
    /// The findings that have been printed: those that need no drills, and those that do.
    current: KnownFindings,
    risks: KnownFindings,
    is_reading: bool,
    is_drilling: bool,
    /// Whether no drills have begun on the workspace's cluster.
    needs_drills: bool,
    drills_not_before: Instant,
}

impl Watch {
    fn reading_due(&self) -> Option<Instant> {
        if self.is_reading { None } else { self.follower.due() }
    }

    fn drills_due(&self) -> Option<Instant> {
        let can_begin = !self.is_drilling && self.follower.failure().is_none();
        (self.needs_drills && can_begin).then_some(self.drills_not_before)
    }

    fn start_due_work<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        cancel: &'scope CancelToken,
    ) -> Result<(), CliError> {
        let now = Instant::now();
        if self.reading_due().is_some_and(|due| due <= now) {
            self.is_reading = true;
            let reader = self.follower.begin();
            let workspace = self.workspace.without_journal();
            let sender = self.sender.clone();
            spawn(scope, move || {
                let reading = reader.read(&workspace.source, cancel);
                let update = reading.and_then(|reading| workspace.prepare_update(&reading, cancel));
                let update = update.map(|update| update.map(Box::new));
                let _ = sender.send(Message::Read(update, now.elapsed()));
            })?;
        }
        if self.drills_due().is_some_and(|due| due <= now) {
            self.is_drilling = true;
            self.needs_drills = false;
            let cluster = self.workspace.cluster().clone();
            let meter = self.workspace.meter();
            let sender = self.sender.clone();
            spawn(scope, move || {
                let risks = risks_of(&cluster, &meter, cancel);
                let _ = sender.send(Message::Drilled(risks, now.elapsed()));
            })?;
        }
        Ok(())
    }

    /// Prints the changes in the findings that need no drills, and asks for drills.
    fn examine_cluster(&mut self) -> Result<(), CliError> {
        // Nodes without their work would seem to have no problems.
        if self.workspace.source.is_partial {
            return Ok(());
        }
        print_new_remarks(&mut self.remarks, &self.workspace);
        self.needs_drills = true;
        let cluster = self.workspace.cluster();
        let current = KnownFindings::of(cluster, &current_findings(cluster));
        self.printer.print_changes(&self.current, &current)?;
        self.current = current;
        Ok(())
    }

    fn take_reading(
        &mut self,
        reading: Result<Option<Box<Update>>, WorkspaceError>,
        cost: Duration,
    ) -> Result<(), CliError> {
        self.is_reading = false;
        let was_connected = self.follower.failure().is_none();
        match &reading {
            Ok(_) => self.follower.succeed(Instant::now(), cost),
            Err(error) => self.follower.fail(Instant::now(), cost, error),
        }
        let source = self.workspace.source.origin.label();
        match (was_connected, self.follower.failure()) {
            (true, Some(cause)) => self.printer.print(&WatchEvent::lost(&source, cause))?,
            (false, None) => self.printer.print(&WatchEvent::regained(&source))?,
            (true, None) | (false, Some(_)) => {}
        }
        if let Ok(Some(update)) = reading {
            self.workspace.adopt(*update);
            self.examine_cluster()?;
        }
        Ok(())
    }

    fn take_drills(
        &mut self,
        risks: Result<KnownFindings, Refusal>,
        cost: Duration,
    ) -> Result<(), CliError> {
        self.is_drilling = false;
        self.drills_not_before = Instant::now() + cost * REST_PER_DRILL;
        let mut risks = match risks {
            Ok(risks) => risks,
            Err(refused) => {
                warn_of_failed_drills(self.workspace.cluster(), &refused);
                return Ok(());
            }
        };
        // The source was lost during the drills. Nothing may seem to be over until it is back.
        if self.follower.failure().is_some() {
            risks.keep_all_of(&self.risks);
            self.needs_drills = true;
        }
        self.printer.print_changes(&self.risks, &risks)?;
        self.risks = risks;
        Ok(())
    }

    fn run<'scope>(
        &mut self,
        messages: &Receiver<Message>,
        scope: &'scope Scope<'scope, '_>,
        cancel: &'scope CancelToken,
    ) -> Result<(), CliError> {
        self.examine_cluster()?;
        loop {
            self.start_due_work(scope, cancel)?;
            let next_due = self.reading_due().into_iter().chain(self.drills_due()).min();
            let wait =
                next_due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            match messages.recv_timeout(wait) {
                Ok(Message::Read(reading, cost)) => self.take_reading(reading, cost)?,
                Ok(Message::Drilled(risks, cost)) => self.take_drills(risks, cost)?,
                Ok(Message::Stop) => return Ok(()),
                Ok(Message::Changed) | Err(_) => {}
            }
        }
    }
}

fn warn_of_failed_drills(cluster: &Cluster, refused: &Refusal) {
    let cause = refusal::headline_for(cluster, refused, None);
    print_to_stderr(&format!("warning: the drills could not be run: {cause}"));
}

/// Prints the findings of a cluster that cannot change.
fn print_once(workspace: &Workspace, mut remarks: Remarks, is_json: bool) -> Result<(), CliError> {
    print_new_remarks(&mut remarks, workspace);
    let cluster = workspace.cluster();
    let mut printer = Printer { output: Output::new(), is_json };
    let none = KnownFindings::default();
    printer.print_changes(&none, &KnownFindings::of(cluster, &current_findings(cluster)))?;
    match risks_of(cluster, &workspace.meter(), &CancelToken::default()) {
        Ok(risks) => printer.print_changes(&none, &risks)?,
        Err(refused) => warn_of_failed_drills(cluster, &refused),
    }
    print_to_stderr("A sample or a pipe cannot change, so there is nothing more to watch.");
    Ok(())
}

/// `follower` must have been started before the workspace was opened.
pub fn watch(
    workspace: Workspace,
    follower: Option<Follower>,
    is_json: bool,
) -> Result<(), CliError> {
    // Opening has printed the caveats so far.
    let mut remarks = Remarks::default();
    remarks.keep_new(&workspace.source.caveats);
    let Some(follower) = follower else { return print_once(&workspace, remarks, is_json) };
    let (sender, messages) = channel();
    let (for_source, for_stop) = (sender.clone(), sender.clone());
    follower.wake_with(Arc::new(move || drop(for_source.send(Message::Changed))));
    let work = move || {
        print_to_stderr(&format!("Watching {}. Ctrl-C stops.", workspace.source.origin.label()));
        let mut watch = Watch {
            workspace,
            follower,
            printer: Printer { output: Output::new(), is_json },
            remarks,
            sender,
            current: KnownFindings::default(),
            risks: KnownFindings::default(),
            is_reading: false,
            is_drilling: false,
            needs_drills: false,
            drills_not_before: Instant::now(),
        };
        let cancel = CancelToken::default();
        std::thread::scope(|scope| {
            let result = watch.run(&messages, scope, &cancel);
            cancel.cancel();
            result
        })
    };
    run_until_stopped(Box::new(work), &|| drop(for_stop.send(Message::Stop)))
}
