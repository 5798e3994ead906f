//! This machine's capacity less what is in use, and where each of its limits comes from.

use ratatui::layout::Rect;

use crate::console::machine::AVERAGED;
use crate::console::view::scene::Scene;
use crate::engine::ledger::Resource;
use crate::engine::settings::Keyword;
use crate::report::answers::host::capacity;
use crate::report::answers::why::node::arithmetic;
use crate::report::page::{Page, Tone};
use crate::sources::host::View;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let machine = &scene.app.model.machine;
    let Some(host) = &machine.host else {
        let inner = scene.panel(area, "This machine");
        return scene.remark(inner, machine.failure.as_deref().unwrap_or("Measuring…"));
    };
    let (inner, mut page) =
        (scene.panel(area, &format!("What is left of {}", host.name)), Page::default());
    if let Some(node) = machine.outlook().and_then(|outlook| outlook.as_ref().ok()?.node()) {
        for r in [Resource::Memory, Resource::Threads] {
            page.say(
                Tone::Heading,
                format!("{:8} {}", r.word(), arithmetic(node, r, ["in use", "tasks"])),
            );
        }
        if node.ledger.by_replicas.threads + node.ledger.by_tasks.threads > 0 {
            page.say(
                Tone::Warning,
                "Work of the model is on it, or waits and would start here first.",
            );
        }
    }
    let mut limits = capacity(host, View::Honest);
    if usize::from(inner.height) < page.lines().len() + limits.rows.len() {
        limits.rows.retain(|row| row.tone == Tone::Warning);
    } else {
        limits.rows.retain(|row| row.tone != Tone::Heading);
        page.say(Tone::Muted, format!("Threads in use are the mean of the last {AVERAGED} s."));
    }
    page.table(limits);
    scene.text(inner, &page.lines(), " `allot host` prints all");
}
