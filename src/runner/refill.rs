//! Learns the rate of a limit that refills in less than a second.
//!
//! `Retry-After` counts whole seconds. A limit of 20 calls a second that takes only 5 at once says "1",
//! so bursts and waits would get 5 a second. Calls that are evenly spaced are never told to wait.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

const ONE_SECOND: Duration = Duration::from_secs(1);
const SENDS_KEPT: usize = 4096;
/// The first rate to try, and the least that is worth keeping, as multiples of a burst each second.
const FIRST_GUESS: f64 = 3.0;
const WORTHWHILE: f64 = 1.2;
/// A first guess doubles each second. A measured rate grows so much more slowly with each measurement.
const SETTLING: f64 = 32.0;

#[derive(Default)]
pub struct Refill {
    /// Of the calls since the last wait, and how many of them were refused.
    sent_at: VecDeque<Instant>,
    refused: usize,
    waits_longer: bool,
    /// How many calls the limit takes at once.
    burst: Option<usize>,
    rate: Option<Rate>,
    is_pointless: bool,
}

#[derive(Clone, Copy)]
struct Rate {
    per_second: f64,
    doublings_per_second: f64,
    since: Instant,
}

impl Refill {
    pub fn refuse(&mut self, asked: Option<Duration>) {
        self.refused += 1;
        self.waits_longer |= asked != Some(ONE_SECOND);
    }

    /// Notes a call, and gives the least time before the next.
    pub fn send(&mut self, now: Instant) -> Duration {
        if self.refused > 0 {
            self.rate = if self.waits_longer || self.is_pointless { None } else { self.next_rate(now) };
            (self.refused, self.waits_longer) = (0, false);
            self.sent_at.clear();
        }
        if self.sent_at.len() == SENDS_KEPT {
            self.sent_at.pop_front();
        }
        self.sent_at.push_back(now);
        let Some(rate) = self.rate else { return Duration::ZERO };
        let growth = ((now - rate.since).as_secs_f64() * rate.doublings_per_second).exp2();
        Duration::from_secs_f64(1.0 / (rate.per_second * growth))
    }

    fn next_rate(&mut self, now: Instant) -> Option<Rate> {
        let taken = self.sent_at.len().checked_sub(self.refused).filter(|&taken| taken > 0)?;
        let (Some(rate), Some(burst)) = (self.rate, self.burst.filter(|&burst| burst <= taken)) else {
            self.burst = Some(taken);
            return Some(Rate {
                per_second: taken as f64 * FIRST_GUESS,
                doublings_per_second: 1.0,
                since: now,
            });
        };
        // Whatever was taken beyond one burst, in any stretch up to the refusal, was refilled in that time.
        let mut per_second = 0.0_f64;
        for first in 0..taken - burst {
            let stretch = (self.sent_at[taken] - self.sent_at[first]).max(Duration::from_millis(1));
            per_second = per_second.max((taken - first - burst) as f64 / stretch.as_secs_f64());
        }
        self.is_pointless = per_second < burst as f64 * WORTHWHILE;
        let doublings_per_second = rate.doublings_per_second / SETTLING;
        (!self.is_pointless).then_some(Rate { per_second, doublings_per_second, since: now })
    }
}
