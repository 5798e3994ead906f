//! The figures of Slurm's fair share, as the cells of a table.

use crate::engine::model::shares::Consumer;
use crate::engine::slurm::fair_share::FairShareFactors;
use crate::language::quantity::write_decimal;

/// The shares of an account or user, as `sshare` prints them.
pub fn shares(consumer: &Consumer) -> String {
    if consumer.spec.as_parent { "parent".into() } else { write_decimal(consumer.spec.ratio) }
}

pub fn factor(factors: &FairShareFactors) -> String {
    factors.factor.map(|factor| format!("{factor:.3}")).unwrap_or_default()
}

/// An account whose shares are `parent` does not compete: its children compete in its place.
fn competes(consumer: &Consumer) -> bool {
    !consumer.spec.as_parent || consumer.is_user()
}

fn percentage(consumer: &Consumer, part: f64) -> String {
    if competes(consumer) { format!("{:.1}%", 100.0 * part) } else { String::new() }
}

pub fn part_of_shares(consumer: &Consumer, factors: &FairShareFactors) -> String {
    percentage(consumer, factors.share_part)
}

pub fn part_of_usage(consumer: &Consumer, factors: &FairShareFactors) -> String {
    percentage(consumer, factors.usage_part)
}

/// The figure by which Fair Tree ranks siblings. It is infinite for one that has no usage.
pub fn level(consumer: &Consumer, factors: &FairShareFactors) -> String {
    match factors.level {
        Some(level) if competes(consumer) => {
            if level.is_finite() {
                format!("{level:.2}")
            } else {
                "∞".into()
            }
        }
        _ => String::new(),
    }
}
