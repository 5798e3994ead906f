//! Reads a node's state from the words that Slurm, NetBox, vSphere, Kubernetes and people use for
//! it.

use crate::engine::model::node::NodeState;
use crate::engine::model::node::NodeState::{Cordoned, Down, Up};
use crate::sources::estate::Power;
use crate::sources::inventory::error::RowError;

/// Only Slurm has these states, so they show that a sheet comes from Slurm.
const SLURM_ONLY_WORDS: &str = "idle mix mixed alloc allocated comp completing";

/// In Slurm, a node in one of these states takes work. In other systems, it is not built yet or is
/// switched off.
const UP_IN_SLURM: &str = "planned powereddown";

/// The words for each state, in lower case and without punctuation, with spaces between them.
const STATE_WORDS: &[(NodeState, &str)] = &[
    (Up, SLURM_ONLY_WORDS),
    (
        Up,
        "up active online ready running ok inservice connected poweredon on enabled normal green warning yellow",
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
    (Cordoned, "disabled unschedulable quarantine quarantined outofservice"),
    (Cordoned, "boot reboot rebootissued rebootrequested powerdown poweringdown powdn"),
    (
        Down,
        "down offline inactive failed off stopped retired decommissioned notready notresponding noresp inval invalidreg",
    ),
    (
        Down,
        "future futr planned staged inventory paused disconnected poweredoff powereddown standby suspended",
    ),
];

/// The words of vSphere, Proxmox, libvirt, Hyper-V and OpenStack for the state of a VM. A paused VM
/// keeps its memory, and a suspended one does not.
const POWER_WORDS: &[(Power, &str)] = &[
    (Power::On, "running poweredon on up active online started paused migrating yes true 1"),
    // A VM in one of these states may hold its memory, so it must be counted.
    (Power::On, "error unknown build starting stopping reboot rescue resize verifyresize"),
    (Power::On, "normal ok warning alert green yellow red"),
    (
        Power::Off,
        "stopped poweredoff off down inactive offline shutoff shutdown halted suspended saved deallocated shelved shelvedoffloaded no false 0",
    ),
    (Power::Template, "template"),
];

/// The marks that `sinfo` puts after a state.
const STATE_MARKS: [(NodeState, &str); 2] = [(Down, "*"), (Cordoned, "$@^!%")];

/// Whether a part of a cell is one of these words, whatever its letter case and punctuation.
fn is_among(part: &str, words: &str) -> bool {
    let letters: String = part.chars().filter(|c| c.is_alphanumeric()).collect();
    words.split(' ').any(|word| word.eq_ignore_ascii_case(&letters))
}

/// Splits a cell that has several states, such as `IDLE+DRAIN`.
fn parts(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(['+', ',', '/', '(', ')']).filter(|part| !part.trim().is_empty())
}

pub fn is_from_slurm(cell: &str) -> bool {
    parts(cell).any(|part| is_among(part, SLURM_ONLY_WORDS))
}

fn state_of_word(word: &str, is_slurm: bool) -> Option<NodeState> {
    if is_slurm && is_among(word, UP_IN_SLURM) {
        return Some(Up);
    }
    STATE_WORDS.iter().find(|(_, words)| is_among(word, words)).map(|&(state, _)| state)
}

/// Returns the worst of the states that a cell has. `is_slurm` says whether the sheet comes from
/// Slurm.
pub fn parse(cell: &str, is_slurm: bool) -> Result<NodeState, RowError> {
    let mut worst = Up;
    for word in parts(cell) {
        let unknown = || RowError::UnknownState { cell: cell.to_owned() };
        worst = worst.max(state_of_word(word, is_slurm).ok_or_else(unknown)?);
    }
    for (state, marks) in STATE_MARKS {
        if cell.contains(|c| marks.contains(c)) {
            worst = worst.max(state);
        }
    }
    Ok(worst)
}

pub fn power(cell: &str) -> Result<Power, RowError> {
    let found = POWER_WORDS.iter().find(|(_, words)| is_among(cell, words));
    found.map(|&(power, _)| power).ok_or_else(|| RowError::UnknownPower { cell: cell.to_owned() })
}

/// Reads a cell such as `yes`, `x` or `0`. It is `None` if the cell says neither yes nor no.
pub fn yes_or_no(cell: &str) -> Option<bool> {
    if is_among(cell, "true yes y 1 x on wahr vrai verdadero vero waar") {
        Some(true)
    } else if is_among(cell, "false no n 0 off falsch faux falso onwaar") {
        Some(false)
    } else {
        None
    }
}
