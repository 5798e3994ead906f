//! The read-only view of the console that a pane is given when it is drawn.

use std::time::Instant;

use ratatui::style::Style;

use crate::console::basics::keymap::{Action, Keymap};
use crate::console::basics::tab::Tab;
use crate::console::basics::theme::Theme;
use crate::console::model::Model;
use crate::console::model::analysis::Analysis;
use crate::console::model::recent_change::RecentChange;
use crate::console::widgets::columns::{Cell, Light, RowFlags, WhatIfMark, cell, plain};
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::{Event, Events};
use crate::engine::model::refusal::Kind;
use crate::engine::model::shortage::Shortage;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_duration;
use crate::report::figures::progress;
use crate::report::news::Thing;

/// Only this many events of a preview are searched for rows to bring into view.
const MAX_PREVIEW_EVENTS: usize = 200;

pub struct Context<'a> {
    pub model: &'a Model,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub tab: Tab,
    /// The cluster as it is.
    pub cluster: &'a Cluster,
    /// The cluster after the command being typed, or after the chosen fix. With no preview, this
    /// is the same as `cluster`.
    pub previewed: &'a Cluster,
    /// The events that lead from `cluster` to `previewed`, while there is a preview.
    pub preview_events: Option<&'a Events>,
    /// Why the command being typed was refused, if that was for lack of room in a group.
    pub shortage: Option<&'a Shortage>,
    /// A verdict is on the screen, so the selection is not shown.
    pub has_verdict: bool,
    /// The selected domain or job, whose part of each bar stands out.
    pub highlighted: Option<WorkId>,
    /// The changes whose rows are still lit, the newest last.
    pub recent_changes: &'a [RecentChange],
}

impl<'a> Context<'a> {
    /// The name of the key that is bound to `action`.
    pub fn key_name(&self, action: Action) -> String {
        self.keymap.primary_key_name(action)
    }

    pub fn light(&self, thing: &Thing) -> Option<Light> {
        self.recent_changes.iter().rev().find_map(|change| change.light(thing))
    }

    pub fn flags(&self, kind: Kind, name: &Name) -> RowFlags {
        let thing = Thing::named(kind, name);
        RowFlags { light: self.light(&thing), what_if: self.model.what_if.mark(&thing) }
    }

    /// The flags of a heading. It is lit only while it hides its members, which are otherwise lit
    /// themselves.
    pub fn heading_flags(
        &self,
        kind: Kind,
        is_open: bool,
        members: &mut dyn Iterator<Item = &Name>,
    ) -> RowFlags {
        let mut heading = RowFlags::default();
        if self.recent_changes.is_empty() && !self.model.what_if.has_marks() {
            return heading;
        }
        for member in members {
            let RowFlags { light, what_if } = self.flags(kind, member);
            if !is_open {
                heading.light = heading.light.max(light);
            }
            if what_if.is_some() {
                heading.what_if = Some(WhatIfMark::Changed);
            }
        }
        heading
    }

    /// The real cluster, if it has the thing and the user's changes have altered the thing.
    pub fn real_cluster_if_changed(&self, kind: Kind, name: &Name) -> Option<&'a Cluster> {
        let is_changed =
            self.model.what_if.mark(&Thing::named(kind, name)) == Some(WhatIfMark::Changed);
        is_changed.then(|| self.model.workspace.real_cluster())
    }

    /// A figure, after the real one if that differs, as in `3 → 10`.
    pub fn beside_real(&self, real: Option<String>, figure: String) -> Cell {
        match real {
            Some(real) if real != figure => cell(format!("{real} → {figure}"), self.theme.what_if),
            Some(_) | None => plain(figure),
        }
    }

    /// The context for drawing the result of an analysis, whose ids may be those of an older
    /// cluster. Such a result has no preview.
    pub fn for_result_of<T: Default + 'static>(&self, analysis: &'a Analysis<T>) -> Self {
        let Some(cluster) = analysis.cluster().filter(|_| analysis.older_since().is_some()) else {
            return Self { ..*self };
        };
        Self {
            cluster,
            previewed: cluster,
            preview_events: None,
            shortage: None,
            highlighted: None,
            ..*self
        }
    }

    /// The names of the work that the preview touches, and of the nodes where it does so.
    pub fn previewed_names(&self) -> Vec<&'a Name> {
        let events = self.preview_events.map_or(&[][..], |events| &events.list);
        events.iter().take(MAX_PREVIEW_EVENTS).flat_map(Event::names).collect()
    }

    /// The placeholder message for an analysis which has no result yet. `steps` is its progress, or
    /// `None` if the user has stopped it.
    pub fn progress_message(&self, activity: &str, steps: Option<(u64, u64)>) -> String {
        if self.model.is_loading() {
            return "Waiting for the rest of the cluster…".into();
        }
        let Some(steps) = steps else {
            return "Stopped. It starts again after the next change.".into();
        };
        let message = format!("{activity}… {}", progress(steps));
        if self.tab == Tab::Plan {
            format!("{message}  ({} stops it)", self.key_name(Action::Back))
        } else {
            message
        }
    }
}

/// Says that a result does not include the latest updates, and for how long if that is worth
/// saying.
pub fn older_label(older_since: Option<Instant>) -> Option<String> {
    Some(match older_since?.elapsed().as_secs() {
        0..3 => "older".into(),
        seconds => format!("older by {}", write_duration(seconds)),
    })
}

/// A panel's title, followed by the [`older_label`] of its result if it needs one.
pub fn title_with_age(title: &str, older_since: Option<Instant>) -> String {
    older_label(older_since).map_or(title.into(), |label| format!("{title} ({label})"))
}

/// One thing before and after the previewed command. It exists on at least one side.
pub struct Previewed<T> {
    pub before: Option<T>,
    pub after: Option<T>,
    /// The thing after the command, or before it if the command removes it.
    pub shown: T,
}

impl<T: Copy> Previewed<T> {
    pub fn new(before: Option<T>, after: Option<T>) -> Option<Self> {
        Some(Self { before, after, shown: after.or(before)? })
    }

    pub fn is_added_or_removed(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    /// The style of the thing's name, which shows whether the preview adds or removes it.
    pub fn name_style(&self, theme: &Theme) -> Style {
        if self.is_added_or_removed() { theme.ghost } else { Style::new() }
    }
}
