//! Scenarios as the cluster file stores them.

use crate::engine::{CancelToken, Cluster};
use crate::file;
use crate::file::scenarios::{MAIN, ScenarioSpec, Stored};
use crate::language::redact;
use crate::language::script::{commands_and_comment, split_line};
use crate::language::text::shown;
use crate::workspace::Workspace;
use crate::workspace::replay::commands;
use crate::workspace::scenarios::Shelf;
use crate::workspace::timeline::{Timeline, is_replayable};

/// The script `stored`, changed to hold the commands `wanted` and the `unmade` ones that no longer
/// work. A line that still holds stays as it was typed, and every comment stays.
fn rewritten(stored: &str, mut wanted: &[String], unmade: &[String]) -> String {
    let (mut lines, mut unmade) = (Vec::new(), unmade.to_vec());
    for line in stored.lines() {
        let ((typed, comment), mut kept) = (commands_and_comment(line), Vec::new());
        for command in &typed {
            if let Some(at) = unmade.iter().position(|other| other == command) {
                kept.push(unmade.remove(at));
            } else if wanted.first() == Some(&redact(command)) {
                kept.push(command.clone());
                wanted = &wanted[1..];
            }
        }
        if kept == typed {
            lines.push(line.to_owned());
        } else {
            lines.extend(kept);
            lines.extend(comment.map(|comment| format!("#{comment}")));
        }
    }
    lines.iter().chain(wanted).chain(&unmade).map(|line| format!("{line}\n")).collect()
}

impl Workspace {
    /// The commands since `main` as it is, if the scenario has all of `main`'s; and otherwise its
    /// whole cluster.
    fn store(&self, name: &str, timeline: &Timeline) -> Result<ScenarioSpec, file::RenderError> {
        let (shared, script, (old, unmade)) =
            (self.main().script(), timeline.script(), self.shelf.stored(name));
        match script
            .strip_prefix(&shared[..])
            .filter(|own| is_replayable(own) && is_replayable(&shared))
        {
            Some(own) => {
                let commands =
                    file::comment_lines(&old.cluster) + &rewritten(&old.commands, own, unmade);
                Ok(ScenarioSpec { commands, cluster: String::new() })
            }
            None => {
                let original = Some(&*old.cluster).filter(|text| !text.is_empty());
                let cluster = file::render(&timeline.now.cluster, original)?;
                Ok(ScenarioSpec { commands: rewritten(&old.commands, &[], unmade), cluster })
            }
        }
    }

    pub(super) fn stored_scenarios(&self) -> Result<Vec<Stored>, file::RenderError> {
        self.timelines()
            .skip(1)
            .map(|(name, timeline)| Ok((name.clone(), self.store(name, timeline)?)))
            .collect()
    }

    /// Runs a stored script as one step, and gives the commands that were refused.
    fn make_stored(&mut self, text: &str, cancel: &CancelToken) -> Vec<String> {
        let (mut cluster, mut made, mut unmade): (Cluster, Vec<_>, _) =
            (self.cluster().clone(), Vec::new(), Vec::new());
        for line in text.lines().flat_map(split_line) {
            let all = commands(std::slice::from_ref(&line)).ok().filter(|all| !all.is_empty());
            match all.and_then(|all| cluster.apply_all(&all, cancel).ok()) {
                Some(outcome) => {
                    cluster = outcome.cluster;
                    made.push(redact(&line));
                }
                None => unmade.push(line),
            }
        }
        if !made.is_empty() {
            self.timeline.push(&made, cluster);
        }
        unmade
    }

    /// Adds the scenarios of the file that has just been opened.
    pub(super) fn open_stored(
        &mut self,
        stored: Vec<Stored>,
        cancel: &CancelToken,
    ) -> Result<(), file::InvalidFile> {
        for (name, spec) in stored {
            self.go_to(&name);
            if !spec.cluster.is_empty() {
                let origin = format!("the cluster of scenario {}", shown(&name));
                let cluster =
                    file::load(&spec.cluster, &origin, &self.cluster().settings.name, cancel);
                self.timeline.jump(cluster?, "is a cluster that was stored whole");
                // It never was what `main` is now.
                self.timeline = self.timeline.branch();
            }
            let unmade = self.make_stored(&spec.commands, cancel);
            self.shelf.set_stored(spec, unmade);
            self.go_to(MAIN);
        }
        self.mark_saved();
        Ok(())
    }

    /// This workspace as it would open on an earlier cluster, with the scenarios that were stored
    /// beside that.
    pub(super) fn reopened(
        &self,
        cluster: Cluster,
        stored: Vec<Stored>,
        cancel: &CancelToken,
    ) -> Result<Self, file::InvalidFile> {
        let mut earlier = Self {
            timeline: Timeline::new(cluster),
            shelf: Shelf::new(0),
            journal: None,
            ..self.clone()
        };
        earlier.open_stored(stored, cancel)?;
        Ok(earlier)
    }

    /// Whether the scenario has been started or changed since `earlier`. Changes that it has from
    /// `main` do not count.
    pub(super) fn has_newer_work(&self, name: &str, earlier: &Self) -> bool {
        let Some(now) = self.timeline_of(name) else { return false };
        let Some(then) = earlier.timeline_of(name) else { return true };
        self.store(name, now) != earlier.store(name, then)
            && file::render(&now.now.cluster, None) != file::render(&then.now.cluster, None)
    }
}
