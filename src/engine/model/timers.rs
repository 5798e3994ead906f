//! When a domain idles or wakes by itself. Steady traffic is worked out, not played, so a quiet
//! year costs nothing.

use crate::engine::model::domain::{Domain, DomainState};
use crate::engine::model::units::{Seconds, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timers {
    /// The last query that was recorded. Traffic since then counts too: see
    /// [`Domain::last_query`].
    pub queried: Time,
    /// Traffic arrives at whole periods after this instant.
    pub traffic_from: Time,
}

impl Timers {
    pub fn starting(now: Time) -> Self {
        Self { queried: now, traffic_from: now }
    }

    /// The last arrival at or before `now`.
    fn last_arrival(self, every: Seconds, now: Time) -> Time {
        now - now.saturating_sub(self.traffic_from) % every
    }
}

impl Domain {
    pub fn last_query(&self, now: Time) -> Time {
        let arrival = self
            .spec
            .traffic
            .filter(|_| self.is_active())
            .map(|every| self.timers.last_arrival(every, now));
        self.timers.queried.max(arrival.unwrap_or(0))
    }

    pub(in crate::engine) fn next_due(&self, now: Time) -> Option<Time> {
        let next_arrival =
            self.spec.traffic.map(|every| (every, self.timers.last_arrival(every, now) + every));
        match self.spec.state {
            DomainState::Idle => next_arrival.map(|(_, at)| at),
            DomainState::Active if self.spec.auto_idle => {
                let timeout = self.spec.idle_timeout;
                let deadline = self.last_query(now) + timeout;
                match next_arrival {
                    // Traffic that arrives at the deadline is in time.
                    Some((every, at)) if at <= deadline => {
                        (every > timeout).then_some(at + timeout)
                    }
                    _ => Some(deadline),
                }
            }
            _ => None,
        }
    }
}
