//! The Host tab's panel for the free capacity of the machine that allot runs on. It shows the
//! capacity minus the current use, and the source of each limit.

use ratatui::layout::Rect;

use crate::console::list::context::Context;
use crate::console::model::host_monitor::CPU_AVERAGE_WINDOW;
use crate::console::widgets::canvas::Canvas;
use crate::engine::model::ledger::Resource;
use crate::engine::model::spec::Keyword;
use crate::report::answers::host::capacity;
use crate::report::answers::why::node::free_amount_formula;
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
    let node = machine.node(View::Actual);
    for resource in [Resource::Memory, Resource::Threads] {
        let formula = free_amount_formula(&node, resource, "in use", "replicas", "tasks");
        page.add_line(Tone::Heading, format!("{:8} {formula}", resource.word()));
    }
    if let Some(Ok(host_fit)) = host.host_fit()
        && host_fit.has_simulated_work
    {
        page.add_line(
            Tone::Warning,
            "The model has work on it, which leaves less room for your own work above.",
        );
    }

    let mut limits = capacity(machine, View::Actual);
    // The rows in this tone are the total capacities, which the formulas above already show.
    limits.rows.retain(|row| row.tone != Tone::Heading);
    let whole_table_fits = usize::from(inner.height) > page.lines().len() + limits.rows.len();
    if whole_table_fits {
        page.add_line(
            Tone::Muted,
            format!("Threads in use are the mean of the last {CPU_AVERAGE_WINDOW} s."),
        );
    } else {
        // Only the cgroup limits, which have this tone, are kept in a short panel.
        limits.rows.retain(|row| row.tone == Tone::Warning);
    }
    page.table(limits);
    canvas.text(inner, &page.lines(), " `allot host` prints all");
}
