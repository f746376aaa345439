//! Work off the drawing thread. A screen owns its jobs, so dropping the screen cancels them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use ratatui::{buffer::Buffer, layout::Rect};
use tokio::sync::Notify;

use super::{Context, context::Outside, widgets::notice};
use crate::{Error, Progress, Result, error::ErrorKind, locked, workbench::Workbench};

/// Every job under way, for the status line, for quitting and for tests that wait.
#[derive(Default)]
pub(super) struct Jobs {
    state: Mutex<State>,
    changed: Condvar,
    pub wake: Notify,
}

#[derive(Default)]
struct State {
    started: u64,
    live: Vec<(u64, Instant, Progress)>,
    has_news: bool,
    panics: usize,
}

impl Jobs {
    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    fn announce(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        state.has_news = true;
        self.changed.notify_all();
        self.wake.notify_one();
    }

    pub fn is_idle(&self) -> bool {
        self.state().live.is_empty()
    }

    /// While idle, how many jobs there have been.
    pub fn idle_at(&self) -> Option<u64> {
        let state = self.state();
        state.live.is_empty().then_some(state.started)
    }

    pub fn is_idle_since(&self, earlier: Option<u64>) -> bool {
        earlier.is_some() && self.idle_at() == earlier
    }

    /// The oldest job that is still wanted, and its age.
    pub fn oldest(&self) -> Option<(Duration, Progress)> {
        let state = self.state();
        let (_, since, progress) = state.live.iter().find(|job| !job.2.is_cancelled())?;
        Some((since.elapsed(), progress.clone()))
    }

    /// Waits for a reply, if one can come.
    pub fn wait_for_news(&self, limit: Duration) {
        let is_quiet = |state: &mut State| !state.has_news && !state.live.is_empty();
        let waited = self.changed.wait_timeout_while(self.state(), limit, is_quiet);
        waited.unwrap_or_else(PoisonError::into_inner).0.has_news = false;
    }

    /// Cancels everything, and gives it time to end its child processes and close its files.
    pub fn stop(&self, limit: Duration) {
        let state = self.state();
        state.live.iter().for_each(|job| job.2.cancel());
        drop(self.changed.wait_timeout_while(state, limit, |state| !state.live.is_empty()));
    }

    pub fn panics(&self) -> usize {
        self.state().panics
    }
}

/// A slot for one piece of work. Starting another cancels the last and drops its late replies.
pub struct Job<T> {
    replies: Option<mpsc::Receiver<Result<T>>>,
    progress: Progress,
    /// Held by the running request, so that a key held down does not pile up work.
    turn: Arc<Mutex<()>>,
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self { replies: None, progress: Progress::default(), turn: Arc::default() }
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl<T: Send + 'static> Job<T> {
    pub fn start(
        &mut self,
        cx: &Context,
        work: impl FnOnce(&Workbench, &Progress) -> Result<T> + Send + 'static,
    ) {
        self.stream(cx, |workbench, progress, send| work(workbench, progress).map(send));
    }

    /// For work that replies many times, through its third argument.
    pub fn stream(
        &mut self,
        cx: &Context,
        work: impl FnOnce(&Workbench, &Progress, &(dyn Fn(T) + Sync)) -> Result<()> + Send + 'static,
    ) {
        let sender = self.restart();
        let (jobs, workbench) = (cx.jobs.clone(), cx.workbench.clone());
        let (progress, turn) = (self.progress.clone(), self.turn.clone());
        let mut state = cx.jobs.state();
        state.started += 1;
        let number = state.started;
        state.live.push((number, Instant::now(), progress.clone()));
        thread::spawn(move || {
            let _turn = turn.lock();
            let send = |value| jobs.announce(|_| drop(sender.send(Ok(value))));
            let ended = catch_unwind(AssertUnwindSafe(|| {
                progress.check().and_then(|()| work(&workbench, &progress, &send))
            }));
            let panicked = ended.is_err();
            if let Err(error) = ended.unwrap_or_else(|cause| Err(fault(&*cause))) {
                drop(sender.send(Err(error)));
            }
            drop(sender);
            jobs.announce(|state| {
                state.live.retain(|job| job.0 != number);
                state.panics += usize::from(panicked);
            });
        });
    }

    fn restart(&mut self) -> mpsc::Sender<Result<T>> {
        self.abandon();
        let (sender, replies) = mpsc::channel();
        (self.replies, self.progress) = (Some(replies), Progress::default());
        sender
    }

    /// The next reply, if one has come.
    pub fn take(&mut self) -> Option<Result<T>> {
        let reply = self.replies.as_ref()?.try_recv();
        if matches!(reply, Err(mpsc::TryRecvError::Disconnected)) {
            self.replies = None;
        }
        reply.ok()
    }

    /// As [`Self::take`], with an error shown to the user.
    pub fn take_or_report(&mut self, cx: &mut Context) -> Option<T> {
        self.take()?.inspect_err(|error| cx.report(error)).ok()
    }

    /// Until [`Self::take`] has seen the end of the work.
    pub fn is_running(&self) -> bool {
        self.replies.is_some()
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Asks the work to stop, and still takes its last replies. False if there was nothing to stop.
    pub fn cancel(&mut self) -> bool {
        let was_wanted = self.is_running() && !self.progress.is_cancelled();
        self.progress.cancel();
        was_wanted
    }

    /// Cancels the work and drops its replies.
    pub fn abandon(&mut self) {
        self.progress.cancel();
        self.replies = None;
    }
}

impl Job<String> {
    /// Hands the terminal to the user's editor. The reply is the text as they saved it.
    pub fn edit(&mut self, cx: &mut Context, text: String, suffix: &'static str) {
        cx.outside.push(Outside::Edit { text, suffix, reply: self.restart() });
    }
}

fn fault(cause: &(dyn std::any::Any + Send)) -> Error {
    let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
    Error::new(format!("internal error: {}", text.unwrap_or("a job stopped"))).hint("Please report this.")
}

/// A job that runs again whenever what it depends on changes.
pub struct Load<K, T> {
    key: Option<K>,
    job: Job<T>,
    error: Option<Error>,
}

impl<K, T> Default for Load<K, T> {
    fn default() -> Self {
        Self { key: None, job: Job::default(), error: None }
    }
}

impl<K: PartialEq + Clone + Send + 'static, T: Send + 'static> Load<K, T> {
    /// Call from `update`. Gives the result once for each new `key`.
    pub fn poll(
        &mut self,
        cx: &Context,
        key: K,
        work: impl FnOnce(K, &Workbench, &Progress) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        if self.key.as_ref() != Some(&key) {
            (self.key, self.error) = (Some(key.clone()), None);
            self.job.start(cx, |workbench, progress| work(key, workbench, progress));
            return None;
        }
        let reply = self.job.take()?;
        self.job.abandon();
        reply.map_err(|error| self.error = Some(error)).ok()
    }

    pub fn is_running(&self) -> bool {
        self.job.is_running()
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Fills `area` with the reason, if the work failed.
    pub fn draw_error(&self, area: Rect, buffer: &mut Buffer) -> bool {
        let Some(error) = &self.error else { return false };
        let hint = if error.kind == ErrorKind::Cancelled { None } else { error.hint.as_deref() };
        notice(area, buffer, &error.message, hint.unwrap_or("Ctrl-L tries again."));
        true
    }
}

/// Makes a shared value a [`Load`] key: two are equal when they are the same allocation.
pub struct Same<T>(pub Arc<T>);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
