//! Asks the system for the events that can change some files, and for as few others as possible.
//!
//! A file's own folder is watched only while the file is missing, so work on its neighbours wakes
//! nobody. The file itself tells when it is written, moved, replaced or deleted, and so does a
//! link.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use notify::{
    Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, WatchPathConfig, Watcher,
};

use crate::workspace::follow::files::route::Route;

/// The paths that are watched for the same kinds of event.
struct Watches {
    watcher: RecommendedWatcher,
    paths: BTreeSet<PathBuf>,
}

impl Watches {
    fn new(kinds: EventKindMask, on_event: impl Fn(Event) + Send + 'static) -> Option<Self> {
        let handler = move |event: notify::Result<Event>| event.into_iter().for_each(&on_event);
        let watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(kinds));
        Some(Self { watcher: watcher.ok()?, paths: BTreeSet::new() })
    }

    /// Watches whatever is at the path now. Returns whether that worked.
    fn add(&mut self, path: &Path) -> bool {
        let config =
            WatchPathConfig::new(RecursiveMode::NonRecursive).with_dereference_symlinks(false);
        self.paths.insert(path.to_owned());
        self.watcher.watch_with(path, config).is_ok()
    }

    /// Ends the watches on those of `earlier` that have not been added again.
    fn end_unused(&mut self, earlier: &BTreeSet<PathBuf>) {
        for path in earlier.difference(&self.paths) {
            // A watch ends by itself when its file is deleted.
            let _ = self.watcher.unwatch(path);
        }
    }
}

pub struct Events {
    changes: Watches,
    /// A folder cannot be deleted before the file in it, so only its renaming matters.
    renamings: Watches,
}

impl Events {
    /// Returns `None` if the system has no more watchers to give.
    pub fn new(on_event: impl Fn(Event) + Clone + Send + 'static) -> Option<Self> {
        let changes = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        Some(Self {
            changes: Watches::new(changes, on_event.clone())?,
            renamings: Watches::new(EventKindMask::MODIFY_NAME, on_event)?,
        })
    }

    /// Moves the watches onto these routes. The old ones end last, so that no event is missed.
    pub fn watch(&mut self, routes: &[Route]) {
        let old_changes = std::mem::take(&mut self.changes.paths);
        let old_renamings = std::mem::take(&mut self.renamings.paths);
        for route in routes {
            for parent in route.folders.iter().filter_map(|folder| folder.parent()) {
                self.renamings.add(parent);
            }
            for link in &route.links {
                self.changes.add(link);
            }
            if !self.changes.add(&route.end)
                && let Some(folder) = route.end.parent()
            {
                self.changes.add(folder);
            }
        }
        self.changes.end_unused(&old_changes);
        self.renamings.end_unused(&old_renamings);
    }
}
