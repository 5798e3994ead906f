//! The answer of `rebalance`.

use serde_json::json;

use crate::engine::node::NodeState;
use crate::engine::units::Fraction;
use crate::engine::{Cluster, Command};
use crate::language::text::{counted, thousands};
use crate::plan::advice::{Advice, Planner};
use crate::plan::rebalance::{Evenness, fullest};
use crate::report::advice::{Worded, count_moves};
use crate::report::chart::{Chart, Column, Steps, round_ticks};
use crate::report::figures::percent;
use crate::report::page::{Page, Tone};
use crate::report::safety;

const WHOLE: u64 = 1000;

/// The nodes, the fullest first, under the level that the fullest had.
fn chart(before: Fraction, after: &Cluster) -> Chart {
    let nodes = after.nodes.values().filter(|node| node.spec.state != NodeState::Down);
    let mut levels: Vec<_> = nodes.map(|node| node.fullness().of(WHOLE).min(WHOLE)).collect();
    levels.sort_unstable_by(|a, b| b.cmp(a));
    let end = levels.len() as u64;
    Chart::Steps(Steps {
        title: "Nodes afterwards, the fullest first".into(),
        columns: (0..).zip(levels).map(|(x, y)| Column { x, y, tone: Tone::Plain }).collect(),
        end,
        top: WHOLE,
        scale: ["100%".into(), "50%".into()],
        ticks: round_ticks(end, 5).map(|x| (x, thousands(x))).collect(),
        line: (before.of(WHOLE).min(WHOLE), "the fullest before".into()),
        legend: Vec::new(),
    })
}

pub fn worded(
    advice: &Advice,
    Evenness { bound, gives_up, .. }: &Evenness,
    likely: &str,
) -> Worded {
    let (commands, after) = (&advice.plan.commands, &advice.plan.outcome.cluster);
    let [was, is] = [&advice.before, after].map(fullest);
    let [from, to] = [was, is].map(|level| percent(level.part.into(), level.whole.into()));
    let handovers =
        commands.iter().filter(|command| matches!(command, Command::Promote { .. })).count() as u64;
    let counts = [
        (count_moves(commands), if after.system().chooses_nodes() { "eviction" } else { "move" }),
        (handovers, "handover"),
    ];
    let steps: Vec<_> = counts
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| counted(count, noun))
        .collect();
    let is_of_load = !matches!(advice.planner, Planner::Rebalance(asked) if asked.leaders_only);
    let least = match is.to_f64() - bound {
        _ if !is_of_load => String::new(),
        ..0.005 => " None can do better.".into(),
        _ => format!(" None can bring it below {}%.", (100.0 * bound + 1e-4).floor()),
    };
    let (gist, headline) = match steps.join(" and ") {
        steps if steps.is_empty() => {
            ("no".to_owned(), "No handover or move would even anything out.".into())
        }
        steps if from == to => (
            steps.clone(),
            format!("With {steps} it is {likely}more even. The fullest node stays at {to}.{least}"),
        ),
        steps => (
            format!("fullest {from} → {to}, with {steps}"),
            format!("With {steps}, the fullest node {likely}goes from {from} to {to}.{least}"),
        ),
    };
    let json = json!({"fullest": is.to_f64(), "bound": is_of_load.then_some(bound), "moves": count_moves(commands),
        "hurts_after": gives_up.as_ref().map(safety::loss_json)});
    let mut details = Page::default();
    if let Some(loss) = gives_up {
        let words = format!(
            "Afterwards {}, which is worse than today. With --survive, no loss is given up.",
            safety::harm(loss)
        );
        details.say(Tone::Warning, words);
    }
    let chart = (!after.nodes.is_empty()).then(|| chart(was, after));
    Worded {
        gist,
        headline,
        tone: if gives_up.is_some() { Tone::Warning } else { Tone::Good },
        details,
        chart,
        json,
    }
}
