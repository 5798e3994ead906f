//! The fixes that ask for less: the largest values of the request's keys that fit.
//!
//! This file has the search. `domains.rs` and `jobs.rs` say which keys can be reduced, and write
//! the request again with smaller values.

mod domains;
mod jobs;

use crate::engine::Command;
use crate::engine::model::units::{CORE, GIB, MIB};
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::{Reduced, Remedy};
use crate::plan::search::largest;

/// The units in which people state a key's value.
#[derive(Clone, Copy)]
enum Units {
    Count,
    Bytes,
    Cores,
}

impl Units {
    /// Each unit, from coarse to fine, with the smallest value for which it is fine enough.
    fn steps(self) -> &'static [(u64, u64)] {
        match self {
            Self::Count => &[(1, 0)],
            Self::Bytes => &[(GIB, 4 * GIB), (MIB, 4 * MIB), (1, 0)],
            Self::Cores => &[(CORE, CORE), (10, 0)],
        }
    }
}

/// A key of the request that can be reduced from `asked` as far as `min`.
#[derive(Clone, Copy)]
struct Reducible {
    key: fn(u64) -> Reduced,
    min: u64,
    asked: u64,
    units: Units,
}

/// The steps and the request that ask for some reduced values.
struct Rewritten {
    steps: Vec<Command>,
    request: Command,
}

impl Rewritten {
    fn request(request: Command) -> Self {
        Self { steps: Vec::new(), request }
    }

    fn into_candidate(self, remedy: Remedy) -> Candidate {
        Candidate { remedy, steps: self.steps, request: self.request }
    }
}

impl Reducible {
    fn minimum(self) -> Reduced {
        (self.key)(self.min)
    }

    /// The largest value below the one asked for that `works`, in the coarsest unit that is fine
    /// enough.
    fn largest_working(self, works: &dyn Fn(Reduced) -> bool) -> Option<Reduced> {
        let mut best = None;
        for &(unit, fine_enough_from) in self.units.steps() {
            if !works(self.minimum()) {
                break;
            }
            let count = largest(self.min.div_ceil(unit), (self.asked - 1) / unit, &mut |count| {
                works((self.key)(count * unit))
            });
            best = count.map(|count| count * unit).or(best);
            if best.is_some_and(|value| value >= fine_enough_from) {
                break;
            }
        }
        best.map(self.key)
    }
}

/// Reduces all the keys to their minimum, and then raises each again as far as it can go. `None` if
/// even the minimum does not work.
fn reduce_together(keys: &[Reducible], works: &dyn Fn(&[Reduced]) -> bool) -> Option<Vec<Reduced>> {
    // `None` stands for the value that was asked for.
    let mut values: Vec<_> = keys.iter().map(|key| Some(key.minimum())).collect();
    let reduced = |values: &[Option<Reduced>]| values.iter().flatten().copied().collect::<Vec<_>>();
    if keys.is_empty() || !works(&reduced(&values)) {
        return None;
    }
    // The count is the first key, and is raised last: one useful replica is worth more than three
    // of a byte each.
    for (index, key) in keys.iter().enumerate().rev() {
        let works_with = |value| {
            let mut trial = values.clone();
            trial[index] = value;
            works(&reduced(&trial))
        };
        values[index] = if works_with(None) {
            None
        } else {
            key.largest_working(&|value| works_with(Some(value))).or(values[index])
        };
    }
    Some(reduced(&values))
}

impl FixSearch<'_> {
    /// A candidate for each key whose reduction alone is enough. If there is no such key, one
    /// candidate that reduces several.
    fn reduce(
        &self,
        mut keys: Vec<Reducible>,
        rewrite: &dyn Fn(&[Reduced]) -> Option<Rewritten>,
    ) -> Vec<Candidate> {
        keys.retain(|key| key.min < key.asked);
        let works = |values: &[Reduced]| {
            rewrite(values).is_some_and(|smaller| self.accepts(&smaller.steps, &smaller.request))
        };
        let single_keys =
            keys.iter().filter_map(|key| key.largest_working(&|value| works(&[value])));
        let mut answers: Vec<_> = single_keys.map(|value| vec![value]).collect();
        if answers.is_empty() {
            answers.extend(reduce_together(&keys, &works));
        }
        let candidate =
            |values: Vec<Reduced>| Some(rewrite(&values)?.into_candidate(Remedy::Smaller(values)));
        answers.into_iter().filter_map(candidate).collect()
    }

    pub(super) fn smaller(&self) -> Vec<Candidate> {
        match self.keeping_spare_host().map(|search| search.smaller_requests()) {
            Some(candidates) if !candidates.is_empty() => candidates,
            Some(_) | None => self.afresh().smaller_requests(),
        }
    }

    fn smaller_requests(&self) -> Vec<Candidate> {
        // Only a refusal that counts how much did fit is about size.
        if self.refusal.progress().is_none() {
            return Vec::new();
        }
        let candidates = match self.resolved {
            Command::Submit { name, options, queue } => {
                self.smaller_submission(name, options, *queue)
            }
            Command::Apply(manifest) => self.smaller_manifest(manifest),
            Command::Job { name, edit, queue } => self.smaller_job_edit(name, edit, *queue),
            _ => self.smaller_domain(),
        };
        candidates.unwrap_or_default()
    }
}
