//! Keeps the calls to one app or model within its rate limit, which is learned from its refusals.
//!
//! A refusal holds back every call. Afterwards they go one by one, far enough apart for another refusal
//! to arrive first, and closer together while none does. A refusal comes much sooner than an answer,
//! so a slow app is back at full speed long before its first answer.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use super::refill::Refill;
use crate::{config::Timeout, locked};

const USUAL_PATIENCE: Duration = Duration::from_secs(600);
/// The bounds of a wait when the service names none.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// The bounds of the first gap after a wait. Each later gap is a share of the one before.
const SHORTEST_GAP: Duration = Duration::from_millis(2);
const LONGEST_GAP: Duration = Duration::from_millis(250);
const GAP_SHRINKS_TO: f64 = 0.8;
const LATENESS: Duration = Duration::from_millis(3);

pub struct Pace {
    /// How long every call may be refused before the work stops.
    pub patience: Duration,
    /// Calls take their turns in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

struct State {
    next_turn: Instant,
    gap: Duration,
    /// The first refusal since a call last went through.
    refused_since: Option<Instant>,
    /// A slower refusal only shows that this machine or the service was busy.
    quickest_refusal: Duration,
    refill: Refill,
}

impl Pace {
    pub fn new(patience: Option<Timeout>) -> Self {
        Self {
            patience: patience.map_or(USUAL_PATIENCE, |patience| patience.0),
            queue: tokio::sync::Mutex::default(),
            state: Mutex::new(State {
                next_turn: Instant::now(),
                gap: Duration::ZERO,
                refused_since: None,
                quickest_refusal: LONGEST_GAP,
                refill: Refill::default(),
            }),
        }
    }

    pub async fn wait_for_turn(&self) {
        let _first_in_line = self.queue.lock().await;
        while let Some(later) = self.take_turn() {
            tokio::time::sleep_until(later).await;
        }
    }

    /// Gives the time to come back, if it is too early.
    fn take_turn(&self) -> Option<Instant> {
        let (mut state, now) = (locked(&self.state), Instant::now());
        if state.next_turn > now {
            return Some(state.next_turn);
        }
        // Timers fire a little late, and an even rate must not lose that time at every turn.
        let due = state.next_turn.max(now - LATENESS);
        let evenly = due + state.refill.send(now);
        state.next_turn = evenly.max(now + state.gap);
        state.gap = state.gap.mul_f64(GAP_SHRINKS_TO);
        if state.gap < SHORTEST_GAP / 2 {
            state.gap = Duration::ZERO;
        }
        None
    }

    pub fn went_through(&self) {
        locked(&self.state).refused_since = None;
    }

    /// After a refusal that took `round_trip` to come. False when the wait would be too long.
    pub fn slow_down(&self, asked: Option<Duration>, round_trip: Duration) -> bool {
        let (mut state, now) = (locked(&self.state), Instant::now());
        let waited = now - *state.refused_since.get_or_insert(now);
        // A guess overshoots the end of the limit by at most an eighth of its length.
        let guessed = (waited / 8).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let wait = asked.filter(|wait| !wait.is_zero()).unwrap_or(guessed);
        if waited.saturating_add(wait) > self.patience {
            return false;
        }
        state.refill.refuse(asked);
        state.next_turn = state.next_turn.max(now + wait);
        state.quickest_refusal = state.quickest_refusal.min(round_trip);
        state.gap = (state.quickest_refusal * 2).clamp(SHORTEST_GAP, LONGEST_GAP);
        true
    }
}
