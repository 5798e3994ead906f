//! Decides which waiting job starts next.
//!
//! There are two kinds of queue. In a `greedy` one, any job that fits starts, even if a job ahead
//! of it does not. An `ordered` queue takes its jobs one by one, and may keep room for a job that
//! has to wait. A group's queue is ordered if its `queueing` is not greedy, or if Slurm's rules
//! apply to it.

mod estimate;
mod greedy;
pub mod obstacles;
pub mod ordered;
pub mod pass;
mod predict;

use std::mem::take;

use crate::engine::change::Change;
use crate::engine::queue::greedy::Offer;

impl Change<'_> {
    /// Starts every waiting task that can start now.
    pub fn dispatch(&mut self) {
        // The room of a task that has just ended is offered to tasks of the same size first.
        let vacated = take(&mut self.unsettled.vacated);
        if !vacated.is_empty() {
            self.greedy_pass(&mut Offer::Vacated(vacated));
        }
        self.greedy_pass(&mut Offer::AnyRoom);
        self.dispatch_ordered_groups();
    }
}
