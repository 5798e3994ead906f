//! Works out when a domain idles or wakes by itself. Regular traffic is calculated, and not
//! simulated query by query, so advancing the clock by a quiet year costs nothing.

use crate::engine::model::domain::{Domain, DomainState};
use crate::engine::model::units::{Seconds, Time};

/// The times from which a domain's next idling or waking is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timers {
    /// The last query that was recorded. [`Domain::last_query`] also counts the traffic since
    /// then.
    pub queried: Time,
    /// A query arrives at each whole period of `traffic` after this time.
    pub traffic_from: Time,
}

impl Timers {
    /// The timers of a domain that is created at `now`.
    pub fn starting(now: Time) -> Self {
        Self { queried: now, traffic_from: now }
    }

    /// The last time at or before `now` at which traffic with this period arrived.
    fn last_arrival(self, period: Seconds, now: Time) -> Time {
        now - now.saturating_sub(self.traffic_from) % period
    }

    /// The first time after `now` at which traffic with this period arrives.
    fn next_arrival(self, period: Seconds, now: Time) -> Time {
        self.last_arrival(period, now) + period
    }
}

impl Domain {
    /// When the domain was last queried, by a command or by its regular traffic.
    pub fn last_query(&self, now: Time) -> Time {
        match self.spec.traffic {
            Some(period) if self.is_active() => {
                self.timers.queried.max(self.timers.last_arrival(period, now))
            }
            Some(_) | None => self.timers.queried,
        }
    }

    /// When traffic next wakes the domain, or when it next idles. It is `None` if neither will
    /// happen.
    pub(in crate::engine) fn next_due(&self, now: Time) -> Option<Time> {
        match self.spec.state {
            DomainState::Idle => Some(self.timers.next_arrival(self.spec.traffic?, now)),
            DomainState::Active if self.spec.auto_idle => self.next_idling(now),
            DomainState::Active | DomainState::Disabled => None,
        }
    }

    /// When an active domain will have gone without a query for its `idle_timeout`.
    fn next_idling(&self, now: Time) -> Option<Time> {
        let timeout = self.spec.idle_timeout;
        let deadline = self.last_query(now) + timeout;
        let Some(period) = self.spec.traffic else { return Some(deadline) };
        let arrival = self.timers.next_arrival(period, now);
        // Traffic that arrives exactly at the deadline is in time.
        if arrival > deadline {
            Some(deadline)
        } else if period > timeout {
            Some(arrival + timeout)
        } else {
            None
        }
    }
}
