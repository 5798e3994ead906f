//! The keys that work at the moment.

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::console::editor::Editor;
use crate::console::keymap::Action;
use crate::console::tabs::Tab;
use crate::console::verdict::State;
use crate::console::view::chrome::fitted;
use crate::console::view::scene::{Scene, span};
use crate::report::vocabulary::native;

/// Keys and words, each with its rank.
fn hints(scene: &Scene<'_>) -> Vec<(u8, String, String)> {
    let (app, mut hints) = (scene.app, Vec::new());
    let mut hint = |rank: u8, key: &str, words: &str| {
        hints.extend(
            (!key.is_empty() && !words.is_empty())
                .then(|| (rank, key.to_owned(), words.to_owned())),
        )
    };
    if app.popup.is_some() {
        hint(1, "↑↓", "scroll");
        hint(1, &scene.key(Action::Copy), "copy");
        hint(0, &scene.key(Action::Back), "close");
    } else if let Some(editor) = &app.editor {
        let (is_refused, is_choosing) =
            (matches!(app.verdict.state(), State::Refused { .. }), app.verdict.chosen.is_some());
        let (tab, enter) = match editor {
            Editor::Form(form) => ("next field", form.verb()),
            Editor::Prompt(_) => ("complete", "run"),
            Editor::Steps(_) if app.verdict.stages().len() > 1 => ("", "apply it all"),
            Editor::Steps(_) => ("", ""),
            Editor::Filter(..) => ("", "keep"),
            Editor::Confirm { .. } => ("", "yes"),
            Editor::Picker(_) => ("", "choose"),
            Editor::Replace { .. } | Editor::Refusal(_) | Editor::Finding { .. } => ("", ""),
        };
        hint(0, "y", if matches!(editor, Editor::Replace { .. }) { "replace it" } else { "" });
        hint(2, "Tab", tab);
        hint(
            0,
            "↑↓",
            if matches!(editor, Editor::Steps(_)) && !enter.is_empty() { "step" } else { "" },
        );
        let all_key = app.config.keymap.keys(Action::Help).last().unwrap_or_default();
        hint(
            2,
            &all_key,
            if matches!(app.verdict.state(), State::Planned(..)) { "details" } else { "" },
        );
        hint(
            1,
            "↑↓",
            if matches!(editor, Editor::Picker(_)) { "move, or type to narrow" } else { "" },
        );
        hint(
            3,
            "Space",
            if matches!(editor, Editor::Form(form) if form.has_choices()) { "choose" } else { "" },
        );
        hint(
            3,
            "↑",
            if matches!(editor, Editor::Prompt(_)) && !is_choosing { "history" } else { "" },
        );
        hint(
            1,
            if is_choosing { "↑↓" } else { "↓" },
            if app.verdict.offers().is_empty() { "" } else { "try a fix" },
        );
        hint(
            0,
            "Enter",
            if is_choosing {
                "apply the fix"
            } else if is_refused {
                ""
            } else {
                enter
            },
        );
        // Where letters are typed, only a key with a modifier copies.
        let mut copy_keys = app.config.keymap.keys(Action::Copy);

        let copy_key = copy_keys
            .find(|key| !editor.takes_letters() || key.chars().count() > 1)
            .unwrap_or_default();
        hint(2, &copy_key, if app.verdict.state().headline().is_some() { "copy" } else { "" });
        hint(
            0,
            "Esc",
            if matches!(editor, Editor::Filter(..)) {
                "clear"
            } else if editor.is_of_plan() {
                "back"
            } else {
                "cancel"
            },
        );
    } else {
        if let Some(tour) = &app.tour {
            hint(0, "Space", if tour.at + 1 < tour.steps.len() { "next" } else { "" });
            hint(0, "←", if tour.at > 0 { "back" } else { "" });
            hint(0, "Esc", "take over");
        }
        hint(1, &scene.key(Action::Create), app.creation().map_or("", |(words, _)| words));
        let row = app.pane().map(|pane| (&app.panes[pane], app.panes[pane].state().cursor));
        hint(2, &scene.key(Action::Explain), row.map_or("", |(list, at)| list.explain_hint(at)));
        use Action::{
            Cordon, Delete, Drain, Edit, Enable, Fail, Fewer, Heavier, Idle, Lighter, More,
            Rescale, Wake,
        };
        for (rank, action, twin) in [
            (5, Rescale, None),
            (3, More, Some(Fewer)),
            (3, Heavier, Some(Lighter)),
            (3, Idle, None),
            (3, Wake, None),
            (3, Fail, None),
            (4, Cordon, None),
            (4, Drain, None),
            (8, Enable, None),
            (8, Edit, None),
            (7, Delete, None),
        ] {
            let keys =
                if twin == Some(Lighter) { [twin, Some(action)] } else { [Some(action), twin] };
            hint(
                rank,
                &keys.into_iter().flatten().map(|action| scene.key(action)).collect::<String>(),
                app.reaction(action).map_or("", |(words, _)| words),
            );
        }
        hint(5, &scene.key(Action::Group), if app.tab == Tab::Nodes { "group" } else { "" });
        hint(if app.tab == Tab::Plan { 2 } else { 8 }, &scene.key(Action::Fit), "fit");
        hint(4, &scene.key(Action::Balance), if app.tab == Tab::Plan { "rebalance" } else { "" });
        let space = match row {
            Some((list, at)) if list.folds(&app.model, at) => "fold",
            Some((list, at)) if list.can_mark(&app.model, at) => "mark",
            _ => "",
        };
        hint(6, &scene.key(Action::Fold), if app.tour.is_none() { space } else { "" });
        hint(
            1,
            &scene.key(Action::Back),
            if row.is_some_and(|(list, _)| list.mark_count() > 0) { "unmark" } else { "" },
        );
        // A tucked pane may be out of sight, so the key that leads to it names it.
        let tucked = app
            .tab_panes()
            .into_iter()
            .filter(|&pane| pane.is_tucked() && app.pane() != Some(pane));
        match tucked
            .map(|pane| native(scene.now, app.panes[pane].title()).to_lowercase())
            .collect::<Vec<_>>()
            .join(", ")
        {
            titles if titles.is_empty() => hint(
                5,
                &scene.key(Action::NextPane),
                if app.tab_panes().len() > 1 { "pane" } else { "" },
            ),
            titles => hint(2, &scene.key(Action::NextPane), &titles),
        }
        for (rank, action, words) in [
            (6, Action::Undo, "undo"),
            (6, Action::Clock, "clock"),
            (9, Action::Filter, "filter"),
            (9, Action::Copy, "copy"),
            (9, Action::Open, "open"),
            (7, Action::Command, "command"),
            (0, Action::Help, "help"),
            (1, Action::Quit, "quit"),
        ] {
            hint(rank, &scene.key(action), words);
        }
    }
    hints
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let parts = hints(scene).into_iter().map(|(rank, key, words)| {
        (rank, vec![span(key, scene.theme.accent.bold()), Span::raw(format!(" {words}"))])
    });
    let line = fitted(parts.collect(), area.width);
    scene.put(area, 0, &line);
}
