//! The panel that subtracts this machine's use from its capacity, and says where each of its limits
//! comes from.

use ratatui::layout::Rect;

use crate::console::list::context::Context;
use crate::console::model::host_monitor::CPU_AVERAGE_WINDOW;
use crate::console::widgets::canvas::Canvas;
use crate::engine::model::ledger::Resource;
use crate::engine::model::spec::Keyword;
use crate::report::answers::host::capacity;
use crate::report::answers::why::node::arithmetic;
use crate::report::page::{Page, Tone};
use crate::sources::host::View;

pub fn draw_host_capacity(canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
    let host = &context.model.host;
    let Some(machine) = &host.machine else {
        let inner = canvas.panel(area, "This machine");
        return canvas.placeholder(inner, host.failure.as_deref().unwrap_or("Measuring…"));
    };
    let inner = canvas.panel(area, &format!("What is left of {}", machine.name));
    let mut page = Page::default();
    if let Some(Ok(host_fit)) = host.host_fit()
        && let Some(node) = host_fit.node()
    {
        for resource in [Resource::Memory, Resource::Threads] {
            let sum = arithmetic(node, resource, ["in use", "tasks"]);
            page.say(Tone::Heading, format!("{:8} {sum}", resource.word()));
        }
        if node.ledger.by_replicas.threads + node.ledger.by_tasks.threads > 0 {
            page.say(
                Tone::Warning,
                "Work of the model is on it, or waits and would start here first.",
            );
        }
    }

    let mut limits = capacity(machine, View::Actual);
    let has_room_for_all = usize::from(inner.height) >= page.lines().len() + limits.rows.len();
    if has_room_for_all {
        // The rows in this tone are the results, which the arithmetic above already gives.
        limits.rows.retain(|row| row.tone != Tone::Heading);
        page.say(
            Tone::Muted,
            format!("Threads in use are the mean of the last {CPU_AVERAGE_WINDOW} s."),
        );
    } else {
        limits.rows.retain(|row| row.tone == Tone::Warning);
    }
    page.table(limits);
    canvas.text(inner, &page.lines(), " `allot host` prints all");
}
