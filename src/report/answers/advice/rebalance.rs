//! The answer of `rebalance`: how much more even the load becomes, and with how many steps.

use serde_json::json;

use crate::engine::model::node::NodeState;
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, Command};
use crate::language::text::{counted, thousands};
use crate::plan::advice::{Advice, Planner};
use crate::plan::rebalance::{Evenness, fullest};
use crate::report::answers::advice::{PlanDescription, count_moves};
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::figures::percent;
use crate::report::page::{Page, Tone};
use crate::report::wording::safety;

/// Describes the plan. `probably` is "probably " if the plan has caveats, and is otherwise empty.
pub fn describe(advice: &Advice, evenness: &Evenness, probably: &str) -> PlanDescription {
    let commands = &advice.plan.commands;
    let after = &advice.plan.outcome.cluster;
    let fullest_before = fullest(&advice.before);
    let fullest_after = fullest(after);
    let [from, to] =
        [fullest_before, fullest_after].map(|level| percent(level.part.into(), level.whole.into()));

    // A plan that only hands over leadership moves no load, so a bound on load means nothing.
    let is_leaders_only = matches!(advice.planner, Planner::Rebalance(asked) if asked.leaders_only);
    let bound = if is_leaders_only { None } else { Some(evenness.bound) };
    let limit = bound.map(|bound| describe_bound(fullest_after, bound)).unwrap_or_default();

    let steps = steps(after, commands);
    let node = after.terms().node;
    let (summary, headline) = if steps.is_empty() {
        let step = if after.shows_vms() { "move" } else { "handover or move" };
        ("no".to_owned(), format!("No {step} would even anything out."))
    } else if from == to {
        let headline = format!(
            "With {steps} it is {probably}more even. The fullest {node} stays at {to}.{limit}"
        );
        (steps, headline)
    } else {
        (
            format!("fullest {from} → {to}, with {steps}"),
            format!("With {steps}, the fullest {node} {probably}goes from {from} to {to}.{limit}"),
        )
    };
    let mut details = Page::default();
    if let Some(loss) = &evenness.gives_up {
        let warning = format!(
            "Afterwards {}, which is worse than today. With --survive, no loss is given up.",
            safety::harm(loss)
        );
        details.add_line(Tone::Warning, warning);
    }
    PlanDescription {
        summary,
        headline,
        tone: if evenness.gives_up.is_some() { Tone::Warning } else { Tone::Good },
        details,
        chart: if after.nodes.is_empty() { None } else { Some(chart(fullest_before, after)) },
        json: json!({
            "fullest": fullest_after.to_f64(),
            "bound": bound,
            "moves": count_moves(commands),
            "hurts_after": evenness.gives_up.as_ref().map(safety::loss_json),
        }),
    }
}

/// For example `3 moves and 1 handover`. Empty if the plan does nothing.
fn steps(cluster: &Cluster, commands: &[Command]) -> String {
    let moves = count_moves(commands);
    let handovers =
        commands.iter().filter(|command| matches!(command, Command::Promote { .. })).count();
    let mut parts = Vec::new();
    if moves > 0 {
        parts.push(counted(moves, cluster.words().relocation));
    }
    if handovers > 0 {
        parts.push(counted(handovers as u64, "handover"));
    }
    parts.join(" and ")
}

/// An extra sentence with the lower bound that any plan has on the utilisation of the fullest node.
fn describe_bound(fullest: Fraction, bound: f64) -> String {
    if fullest.to_f64() - bound < 0.005 {
        " None can do better.".into()
    } else {
        // The small addition keeps a rounding error from taking off a whole per cent.
        format!(" None can bring it below {}%.", (100.0 * bound + 1e-4).floor())
    }
}

/// A column for each node after the plan, the fullest first, with a line at the old maximum.
fn chart(fullest_before: Fraction, after: &Cluster) -> Chart {
    /// The height of a full node.
    const WHOLE: u64 = 1000;
    let nodes = after.nodes.values().filter(|node| node.spec.state != NodeState::Down);
    let mut levels: Vec<u64> = nodes.map(|node| node.fullness().of(WHOLE).min(WHOLE)).collect();
    levels.sort_unstable();
    let end = levels.len() as u64;
    let columns =
        (0..).zip(levels.into_iter().rev()).map(|(x, y)| Step { x, y, tone: Tone::Plain });
    Chart::Steps(StepChart {
        title: after.terms().translate("Nodes afterwards, the fullest first").into(),
        columns: columns.collect(),
        end,
        top: WHOLE,
        scale: ["100%".into(), "50%".into()],
        ticks: round_ticks(end, 5).map(|at| Mark { at, label: thousands(at) }).collect(),
        line: Mark { at: fullest_before.of(WHOLE).min(WHOLE), label: "the fullest before".into() },
        legend: Vec::new(),
    })
}
