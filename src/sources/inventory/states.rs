//! The words that Slurm, NetBox, vSphere, Kubernetes and people have for the state of a node.

use crate::engine::node::NodeState;
use crate::engine::node::NodeState::{Cordoned, Down, Up};
use crate::language::text::shown;

/// Only Slurm has these.
const BUSY_OR_IDLE: &str = "idle mix mixed alloc allocated comp completing";

/// To Slurm these are nodes that work is planned for, or that it wakes for work. To others they are
/// not there.
const UP_IN_SLURM: &str = "planned powereddown";

/// In lower case, with letters only.
const WORDS: &[(NodeState, &str)] = &[
    (Up, BUSY_OR_IDLE),
    (
        Up,
        "up active online ready running ok inservice connected poweredon on normal green warning yellow",
    ),
    (Up, "plnd cloud dynamic dynamicnorm poweringup powup"),
    (
        Cordoned,
        "cordoned maintenance maintenancemode inmaintenance maint schedulingdisabled decommissioning alert red",
    ),
    (
        Cordoned,
        "drain draining drained drng fail failing failg reserved resv blocked perfctrs npc unknown unk",
    ),
    (Cordoned, "boot reboot rebootissued rebootrequested powerdown poweringdown powdn"),
    (
        Down,
        "down offline failed off stopped retired decommissioned notready notresponding noresp inval invalidreg",
    ),
    (
        Down,
        "future futr planned staged inventory paused disconnected poweredoff powereddown standby suspended",
    ),
];

/// The marks that `sinfo` puts after a state.
const MARKS: [(NodeState, &str); 2] = [(Down, "*"), (Cordoned, "$@^!%")];

fn is_among(part: &str, words: &str) -> bool {
    let letters: String = part.chars().filter(|c| c.is_alphanumeric()).collect();
    words.split(' ').any(|word| word.eq_ignore_ascii_case(&letters))
}

fn parts(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(['+', ',', '/', '(', ')']).filter(|part| !part.trim().is_empty())
}

pub fn is_from_slurm(cell: &str) -> bool {
    parts(cell).any(|part| is_among(part, BUSY_OR_IDLE))
}

/// The worst of its parts, as in `IDLE+DRAIN`.
pub fn state(cell: &str, in_slurm: bool) -> Result<NodeState, String> {
    let word = |part: &str| match WORDS.iter().find(|(_, words)| is_among(part, words)) {
        _ if in_slurm && is_among(part, UP_IN_SLURM) => Ok(Up),
        Some(&(state, _)) => Ok(state),
        None => Err(format!(
            "{} is not a state that allot knows; write up, cordoned or down",
            shown(cell)
        )),
    };
    let marked = MARKS
        .iter()
        .filter(|(_, marks)| cell.contains(|c| marks.contains(c)))
        .map(|&(state, _)| Ok(state));
    parts(cell).map(word).chain(marked).try_fold(Up, |worst, state| Ok(worst.max(state?)))
}

/// `None` if the cell says neither yes nor no.
pub fn in_maintenance(cell: &str) -> Option<bool> {
    [(true, "true yes y 1 x on"), (false, "false no n 0 off")]
        .into_iter()
        .find(|(_, words)| is_among(cell, words))
        .map(|(truth, _)| truth)
}
