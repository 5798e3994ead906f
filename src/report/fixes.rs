//! A fix in a few words.

use super::figures::{cores, size, some_of};
use crate::engine::Command;
use crate::language::quantity::write_milli;
use crate::language::text::counted;
use crate::plan::fixes::{Fix, Reduced, Remedy};

fn reduced(figure: &Reduced) -> String {
    match *figure {
        Reduced::Replicas(n) => counted(n, "replica"),
        Reduced::Tasks(n) => counted(n, "task"),
        Reduced::Index(bytes) => format!("{} index", size(bytes)),
        Reduced::Memory(bytes) => format!("{} memory", size(bytes)),
        Reduced::Cache(bytes) => format!("{} cache", size(bytes)),
        Reduced::Threads(milli) => format!("{} threads", write_milli(milli)),
        Reduced::Cores(milli) => cores(milli),
        Reduced::Gpus(n) => counted(n, "GPU"),
        Reduced::Storage(bytes) => format!("{} storage", size(bytes)),
        Reduced::Slots(n) => counted(n, "slot"),
    }
}

pub fn summary(fix: &Fix) -> String {
    let steps = fix.commands.split_last().map_or(&[][..], |(_, steps)| steps);
    let subjects = || some_of(steps.iter().filter_map(Command::subject), 2);
    match (&fix.remedy, steps) {
        (Remedy::Smaller(figures), _) => figures.iter().map(reduced).collect::<Vec<_>>().join(", "),
        (Remedy::Oversubscribe, _) => "oversubscribe".into(),
        (Remedy::Move, [Command::Move { name, to, .. }]) => format!("move {name} to {to}"),
        (Remedy::Move, _) => format!("move {}", counted(steps.len() as u64, "replica")),
        (Remedy::Idle, _) => format!("idle {}", subjects()),
        (Remedy::Reopen, [_, _, ..]) => format!("bring back {}", subjects()),
        (Remedy::AddNodes { count, like: Some(like) }, _) => format!("add {} like {like}", counted(*count, "node")),
        (Remedy::AddNodes { count, like: None }, _) => format!("add {}", counted(*count, "node")),
        (Remedy::Queue, _) => "wait in the queue".into(),
        (Remedy::Prepare | Remedy::Reopen | Remedy::RaiseLimit, _) => fix
            .commands
            .first()
            .map(|step| step.to_string().trim_start_matches("node ").trim_start_matches("consumer ").to_owned())
            .unwrap_or_default(),
    }
}

pub fn commands(fix: &Fix) -> Vec<String> {
    fix.commands.iter().map(Command::to_string).collect()
}
