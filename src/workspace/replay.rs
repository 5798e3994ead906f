//! Making changes again: from a journal, or on top of a fresh snapshot.

use std::sync::Arc;

use super::journal::Record;
use super::{Accepted, Answer, Refused, Source, Workspace};
use crate::engine::{Outcome, Refusal, Watch};
use crate::file;
use crate::language::Request;
use crate::language::request::Change;

#[derive(Default)]
struct Replay {
    made: u64,
    refused: Vec<Arc<Refused>>,
}

impl Replay {
    fn count(&mut self, answer: Answer) {
        match answer {
            Answer::Refused(refused) => self.refused.push(refused),
            _ => self.made += 1,
        }
    }

    fn answer(self) -> Answer {
        Answer::Replayed { made: self.made, refused: self.refused }
    }
}

fn commands(lines: &[String]) -> Result<Change, String> {
    let mut all = Vec::new();
    for line in lines {
        if let Request::Change { change: Change::Commands(commands), .. } = crate::language::parse(line)? {
            all.extend(commands);
        }
    }
    Ok(Change::Commands(all))
}

impl Workspace {
    fn replay(&mut self, record: &Record, watch: &Watch) -> Result<Option<Answer>, String> {
        Ok(Some(match record {
            Record::Do(lines) => {
                let answer = self.change(&lines.join("; "), &commands(lines)?, watch);
                if matches!(&answer, Answer::Refused(refused) if !matches!(refused.refusal, Refusal::Cancelled)) {
                    // An empty step in its place, or an undo further on would take back the wrong change.
                    self.push(&[], self.cluster().clone());
                }
                answer
            }
            Record::Undo => self.change("undo", &Change::Undo, watch),
            Record::Redo => self.change("redo", &Change::Redo, watch),
            Record::Reset => self.change("reset", &Change::Reset, watch),
            Record::Clock { seconds, continued } => match self.tick(*seconds, *continued, watch) {
                Answer::Accepted(_) if *continued => return Ok(None),
                answer => answer,
            },
            Record::Cluster { text, script } => {
                let before = self.cluster().clone();
                self.timeline
                    .jump(script, file::load(text, "the journal", "", watch).map_err(|error| error.to_string())?);
                Answer::Accepted(Box::new(Accepted::new(&before, Outcome::unchanged(self.cluster()))))
            }
            Record::Saving(_) => return Ok(None),
        }))
    }

    /// Brings back the newest journal that was left behind, or forgets them all.
    pub(super) fn recover(&mut self, discard: bool, watch: &Watch) -> Result<Answer, String> {
        let journal = self.journal.clone().ok_or("`recover` works only in the console")?;
        let abandoned = journal.abandoned(&self.source.file.text);
        if discard {
            return Ok(Answer::Discarded(
                abandoned.iter().filter(|old| std::fs::remove_file(&old.path).is_ok()).count() as u64,
            ));
        }
        let old = abandoned.into_iter().next().ok_or("there are no unsaved changes to recover for this cluster")?;
        // The changes are made on a copy and journalled only once all are, so that a kill halfway loses nothing.
        let (mut copy, mut replay) = (Self { journal: None, ..self.clone() }, Replay::default());
        for (done, record) in (1..).zip(&old.records) {
            let answer = copy
                .replay(record, watch)
                .map_err(|error| format!("{} is damaged: {error}", file::disk::shown_path(&old.path)))?;
            answer.into_iter().for_each(|answer| replay.count(answer));
            watch.report(done, old.records.len() as u64);
        }
        if watch.cancelled() {
            return Err("cancelled".into());
        }
        *self = Self { journal: Some(journal.clone()), ..copy };
        journal.adopt(&old.records, || self.whole_record());
        // What was refused is in no new state, so its journal is kept under a name that is not offered again.
        let _ = match journal.failure() {
            None if replay.refused.is_empty() => std::fs::remove_file(&old.path),
            None => std::fs::rename(&old.path, old.path.with_extension("refused")),
            Some(_) => Ok(()),
        };
        Ok(replay.answer())
    }

    /// Reads the cluster again, and makes the user's changes on top of it.
    pub(super) fn refresh(&mut self, watch: &Watch) -> Result<Answer, String> {
        let (source, cluster) = Source::open(self.source.origin.clone(), watch)?;
        // A file that was saved holds the changes up to then already.
        let script = self.timeline.script();
        let kept = if source.origin.is_live() {
            0
        } else {
            self.saved_script.iter().zip(&script).take_while(|(saved, line)| saved == line).count()
        };
        let timeline = self.timeline.rebased(cluster);
        let mut copy = Self {
            source: source.into(),
            saved: timeline.now.revision,
            saved_script: Arc::default(),
            timeline,
            journal: None,
            ..self.clone()
        };
        let mut replay = Replay::default();
        for line in &script[kept..] {
            replay.count(copy.change(line, &commands(std::slice::from_ref(line))?, watch));
        }
        if watch.cancelled() {
            return Err("cancelled".into());
        }
        copy.journal = self.journal.clone();
        let old = copy.journal.as_ref().and_then(|journal| journal.rotate(copy.source.identity()));
        copy.timeline.script().into_iter().for_each(|line| copy.record(Record::Do(vec![line])));
        if let Some((_lock, path)) = old {
            let _ = std::fs::remove_file(path);
        }
        *self = copy;
        Ok(replay.answer())
    }
}
