//! Making changes again: from a journal, or on top of a fresh snapshot.
//!
//! Both work on a copy that has no journal, and take its place only at the end, so that a failure or a kill loses nothing.

use super::journal::Abandoned;
use super::records::{self, Record, Step, Unsaved};
use super::scenarios::Shelf;
use super::timeline::{Timeline, is_replayable};
use super::{Answer, Journal, Replayed, Source, Workspace};
use crate::engine::{Cluster, Command, Watch};
use crate::file::disk::shown_path;
use crate::file::reconcile::{Edits, reconcile};
use crate::file::scenarios::{MAIN, Stored};
use crate::file::{self};
use crate::language::Request;
use crate::language::request::Change;
use crate::language::text::shown;

const MOST_CONFLICTS: usize = 20;

struct Replay<'w> {
    copy: Workspace,
    result: Replayed,
    /// What the copy's journal would have been given.
    records: Vec<Record>,
    /// Those would not do, since scenarios were switched.
    is_whole: bool,
    /// What the steps should leave as it is.
    newer: Option<Edits>,
    watch: &'w Watch,
}

pub(super) fn commands(lines: &[String]) -> Result<Vec<Command>, String> {
    let mut all = Vec::new();
    for line in lines {
        if let Request::Change { change: Change::Commands(commands), .. } = crate::language::parse(line)? {
            all.extend(commands);
        }
    }
    Ok(all)
}

fn one_by_one(script: &[String]) -> impl Iterator<Item = Step<'_>> {
    script.chunks(1).map(Step::Commands)
}

impl Step<'_> {
    /// What passing time does to newer work is not the journal's doing.
    fn is_time(&self) -> bool {
        match self {
            Self::Clock { .. } => true,
            Self::Commands(lines) => commands(lines).is_ok_and(|all| matches!(all[..], [Command::Advance(_)])),
        }
    }
}

impl<'w> Replay<'w> {
    fn on(workspace: Workspace, watch: &'w Watch) -> Self {
        let copy = Workspace { journal: None, ..workspace };
        Self { copy, result: Replayed::default(), records: Vec::new(), is_whole: false, newer: None, watch }
    }

    fn heed_edits_since(&mut self, base: &Cluster) {
        self.newer = Some(Edits::between(base, self.copy.cluster())).filter(|edits| !edits.is_empty());
    }

    /// Notes newer edits that were replaced in the open scenario.
    fn note_overwritten(&mut self, edits: Vec<String>) {
        let name = self.copy.scenario();
        let place = if &**name == MAIN { String::new() } else { format!(", in scenario {}", shown(name)) };
        self.result.overwritten.extend(edits.into_iter().map(|edit| edit + &place));
    }

    fn note_scenario(&mut self, name: &str, fate: &str) {
        self.result.overwritten.push(format!("scenario {}: {fate}", shown(name)));
    }

    fn step(&mut self, step: Step<'_>) -> Result<(), String> {
        let (answer, record) = match step {
            Step::Commands(lines) => {
                let change = Change::Commands(commands(lines)?);
                (self.copy.change(&lines.join("; "), &change, self.watch), Record::Do(lines.to_vec()))
            }
            Step::Clock { seconds, continued } => {
                (self.copy.tick(seconds, continued, self.watch), Record::Clock { seconds, continued })
            }
        };
        if let Answer::Refused(refused) = answer {
            self.result.refused.push(refused);
        } else {
            self.result.made += u64::from(!matches!(step, Step::Clock { continued: true, .. }));
            self.records.push(record);
        }
        self.watch.report(self.result.made, 0);
        Ok(())
    }

    fn steps<'a>(&mut self, steps: impl Iterator<Item = Step<'a>>) -> Result<(), String> {
        let steps: Vec<_> = steps.collect();
        for run in steps.chunk_by(|a, b| a.is_time() == b.is_time()).take_while(|_| !self.watch.cancelled()) {
            let before = self.copy.cluster().clone();
            run.iter().try_for_each(|&step| self.step(step))?;
            if let Some(newer) = self.newer.as_ref().filter(|_| !run[0].is_time()) {
                self.note_overwritten(newer.overwritten(&before, self.copy.cluster()));
            }
        }
        Ok(())
    }

    /// Makes the changes that lead from `base` to `wanted`, for which there are no commands.
    fn leap(&mut self, base: &Cluster, wanted: &Cluster) -> Result<(), String> {
        let joined = reconcile(base, wanted, self.copy.cluster(), self.watch)
            .map_err(|fault| format!("together with the newer changes they make no cluster: {fault}"))?;
        self.copy.timeline.jump(joined.cluster, "brought back unsaved changes that no command stands for");
        self.records.extend(self.copy.whole_record()?);
        self.note_overwritten(joined.conflicts);
        self.result.made += 1;
        Ok(())
    }

    /// Makes the changes that lead from `from` to `to` again, in the open scenario.
    fn follow(&mut self, from: &Timeline, to: &Timeline) -> Result<(), String> {
        match to.script().strip_prefix(&from.script()[..]).filter(|rest| is_replayable(rest)) {
            Some([]) => Ok(()),
            Some(rest) => {
                self.heed_edits_since(&from.now.cluster);
                self.steps(one_by_one(rest))
            }
            None => self.leap(&from.now.cluster, &to.now.cluster),
        }
    }

    /// Opens a scenario where the journal had it start: at `origin`, as `now` has that. `earlier` is what the journal began from.
    fn begin_from(&mut self, name: &str, origin: &str, earlier: &Workspace, now: &Workspace) -> Result<(), String> {
        if name != origin && name != MAIN && now.has_newer_work(name, earlier) {
            self.note_scenario(name, "it is replaced");
        }
        if earlier.timeline_of(name).is_some() && now.timeline_of(name).is_none() {
            self.note_scenario(name, "it comes back");
        }
        self.begin(name, origin, now);
        if let (Some(dropped), None) = (earlier.timeline_of(origin), now.timeline_of(origin)) {
            self.follow(earlier.main(), dropped)?;
        }
        if name == MAIN && origin != MAIN {
            let main = &now.main().now.cluster;
            let newer = Edits::between(&earlier.main().now.cluster, main);
            self.note_overwritten(newer.overwritten(main, self.copy.cluster()));
        }
        Ok(())
    }

    /// Opens a scenario, so that it stands where `origin` does in `start`.
    fn begin(&mut self, name: &str, origin: &str, start: &Workspace) {
        let (source, was_there) =
            (start.timeline_of(origin).unwrap_or(start.main()), self.copy.timeline_of(name).is_some());
        if name != &**self.copy.scenario() {
            self.copy.enter(&name.into(), source);
            self.is_whole = true;
        }
        if was_there && name != origin {
            self.copy.timeline.take_over(source);
            self.is_whole = true;
        }
        (self.newer, self.result.made) = (None, self.result.made + u64::from(!was_there));
    }

    fn forget(&mut self, name: &str) {
        self.is_whole = true;
        self.copy.forget(name);
    }

    /// The copy, with its changes safely in the journal if that can be written.
    fn finish(self, journal: Option<Journal>) -> (Workspace, Replayed) {
        if let Some(journal) = &journal {
            let whole = self.is_whole.then(|| self.copy.whole_record().ok()).flatten();
            journal.record(whole.as_ref().unwrap_or(&self.records), || self.copy.whole_record());
            journal.sync()();
        }
        (Workspace { journal, ..self.copy }, self.result)
    }
}

fn conflict(overwritten: &[String]) -> String {
    let more = if overwritten.len() > MOST_CONFLICTS { "\n  and more" } else { "" };
    let listed = overwritten[..overwritten.len().min(MOST_CONFLICTS)].join("\n  ");
    format!("they would overwrite newer changes:\n  {listed}{more}\n`recover --force` lets them, and can be undone.")
}

impl Workspace {
    fn load(&self, text: &str, watch: &Watch) -> Result<(Cluster, Vec<Stored>), String> {
        let name = self.source.origin.names().1;
        file::load_all(text, "", &name, watch)
            .map_err(|error| format!("the journal is damaged: {}", error.first_fault()))
    }

    /// The workspace as it opened on an earlier text of its file; or, without a text, as this one opened.
    fn as_of(&self, text: Option<&str>, watch: &Watch) -> Result<Self, String> {
        let (cluster, stored) = match text {
            Some(text) => self.load(text, watch)?,
            None => (self.timeline.base.clone(), Vec::new()),
        };
        self.reopened(cluster, stored, watch)
    }

    fn abandoned(&self) -> Result<Vec<Abandoned>, String> {
        Ok(self.journal.as_ref().ok_or("`recover` works only in the console")?.abandoned(&self.source.file.text))
    }

    pub(super) fn discard_journals(&self) -> Result<Answer, String> {
        let removed = self.abandoned()?.iter().filter(|old| std::fs::remove_file(&old.path).is_ok()).count();
        Ok(Answer::Discarded(removed as u64))
    }

    fn replay_journal<'w>(&self, old: &Abandoned, force: bool, watch: &'w Watch) -> Result<Replay<'w>, String> {
        let (left, base_text) = (records::unsaved(&old.records), records::base(&old.records));
        let (earlier, mut replay) = (self.as_of(base_text, watch)?, Replay::on(self.clone(), watch));
        for (name, unsaved) in left.scenarios {
            let Some(Unsaved { origin, cluster, steps }) = unsaved else {
                if self.has_newer_work(name, &earlier) {
                    replay.note_scenario(name, "it is dropped");
                }
                replay.forget(name);
                continue;
            };
            if name == origin && cluster.is_none() && steps.is_empty() {
                continue;
            }
            // A whole cluster is merged with what its own scenario has gained meanwhile.
            let origin = if cluster.is_some() && earlier.timeline_of(name).is_some() { name } else { origin };
            let base = &earlier.timeline_of(origin).unwrap_or(earlier.main()).now.cluster;
            replay.begin_from(name, origin, &earlier, self)?;
            replay.heed_edits_since(base);
            match (cluster, base_text) {
                // Its snapshot is stale, but its commands are all there is to it.
                (Some((_, script)), None) if self.source.origin.is_live() && is_replayable(script) => {
                    replay.steps(one_by_one(script))?
                }
                (Some(_), None) if self.source.path().is_some() && self.source.taken > old.begun && !force => {
                    return Err(
                        "they hold a whole cluster from before the file was last written, and do not say what has been \
                            added since.\n`recover --force` puts that cluster in the file's place, and can be undone."
                            .into(),
                    );
                }
                (Some((text, _)), _) => replay.leap(base, &self.load(text, watch)?.0)?,
                (None, _) => {}
            }
            replay.steps(steps.into_iter())?;
        }
        if replay.copy.timeline_of(left.open).is_some() {
            replay.begin(left.open, left.open, self);
        }
        if force || replay.result.overwritten.is_empty() {
            Ok(replay)
        } else {
            Err(conflict(&replay.result.overwritten))
        }
    }

    /// Makes the changes of the newest journal that was left behind, on top of all that is newer.
    pub(super) fn recover(&mut self, force: bool, watch: &Watch) -> Result<Answer, String> {
        let old =
            self.abandoned()?.into_iter().next().ok_or("there are no unsaved changes to recover for this cluster")?;
        let replay = self.replay_journal(&old, force, watch);
        if watch.cancelled() {
            return Err("cancelled".into());
        }
        let replay = replay.map_err(|cause| {
            format!("The unsaved changes were not recovered: {cause}\nThe journal is kept: {}", shown_path(&old.path))
        })?;
        let (copy, mut result) = replay.finish(self.journal.clone());
        *self = copy;
        // What was refused is in no new state, so its journal is kept under a name that is not offered again.
        let refused = old.path.with_extension("refused");
        match self.journal().and_then(Journal::failure) {
            None if result.refused.is_empty() => drop(std::fs::remove_file(&old.path)),
            None if std::fs::rename(&old.path, &refused).is_ok() => result.kept = Some(refused),
            _ => result.kept = Some(old.path),
        }
        Ok(Answer::Replayed(result))
    }

    /// A new snapshot holds none of the changes, saved or not.
    fn replay_on_snapshot(&self, fresh: &Self, replay: &mut Replay<'_>) -> Result<(), String> {
        let opened = Timeline::new(self.timeline.base.clone());
        for (name, timeline) in self.timelines() {
            replay.begin(name, MAIN, fresh);
            replay.follow(&opened, timeline)?;
        }
        Ok(())
    }

    /// A file holds the changes up to the last save, and perhaps somebody else's since.
    fn replay_on_file(&self, fresh: &Self, replay: &mut Replay<'_>) -> Result<(), String> {
        for name in self.dropped_since_saving() {
            if fresh.has_newer_work(name, &self.as_of(Some(&self.source.file.text), replay.watch)?) {
                replay.result.not_dropped.push(name.clone());
            } else {
                replay.forget(name);
            }
        }
        let saved = |name: &str| self.saved.iter().find(|((other, ..), _)| &**other == name);
        let Some((_, saved_main)) = saved(MAIN) else { return Ok(()) };
        for ((name, timeline), version) in self.timelines().zip(self.versions()) {
            let is_in_file = fresh.timeline_of(name).is_some();
            let from = match saved(name) {
                Some((saved_version, _)) if *saved_version == version => continue,
                Some((_, saved)) if is_in_file => saved,
                Some(_) => {
                    replay.note_scenario(name, "it comes back");
                    saved_main
                }
                None => {
                    replay.result.merged.extend(is_in_file.then(|| name.clone()));
                    saved_main
                }
            };
            replay.begin(name, name, fresh);
            replay.follow(from, timeline)?;
        }
        Ok(())
    }

    /// Reads the cluster again, and makes on top of it the changes that are on the screen.
    pub(super) fn refresh(&mut self, watch: &Watch) -> Result<Answer, String> {
        let (source, cluster, stored) = Source::open(self.source.origin.clone(), watch)?;
        let timeline = self.main().rebased(cluster);
        let shelf = Shelf::new(self.shelf.generation + u64::from(self.shelf.generation > 0));
        let mut fresh = Self { source: source.into(), timeline, shelf, ..self.clone() };
        fresh.open_stored(stored, watch)?;
        let mut replay = Replay::on(fresh.clone(), watch);
        let made = match self.source.origin.is_live() {
            true => self.replay_on_snapshot(&fresh, &mut replay),
            false => self.replay_on_file(&fresh, &mut replay),
        };
        made.map_err(|cause| format!("Your changes stay as they are, since {cause}"))?;
        let open = replay.copy.timeline_of(self.scenario()).map_or(MAIN, |_| self.scenario());
        replay.begin(open, open, &fresh);
        if watch.cancelled() {
            return Err("cancelled".into());
        }
        let old = self.journal().and_then(|journal| journal.rotate(&replay.copy.source));
        let (copy, result) = replay.finish(self.journal.clone());
        *self = copy;
        if let Some((_lock, path)) = old.filter(|_| self.journal().and_then(Journal::failure).is_none()) {
            let _ = std::fs::remove_file(path);
        }
        Ok(Answer::Replayed(result))
    }
}
