//! Waits for a key, a job, a signal or the clock, and paints only when something happened.

use std::{io, sync::Arc, time::Duration};

use crossterm::event::EventStream;
use futures_util::{FutureExt, StreamExt};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::spawn_blocking,
    time::{MissedTickBehavior, interval, sleep},
};

use super::{
    app::App,
    context::Outside,
    job::Jobs,
    session::Changes,
    terminal::{self, Terminal},
};
use crate::workbench::Workbench;

const SPINNER_STEP: Duration = Duration::from_millis(100);
const TOAST_LIFE: Duration = Duration::from_secs(6);
/// How often to look for runs that another process has imported.
const WATCH_STEP: Duration = Duration::from_secs(1);

pub(super) async fn run(app: &mut App, mouse: bool) -> io::Result<()> {
    let [mut terminate, mut hang_up, mut interrupt] =
        [signal(SignalKind::terminate())?, signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?];
    let mut terminal = Terminal::open(mouse)?;
    let mut events = EventStream::new();
    let jobs = app.cx.jobs.clone();
    tokio::spawn(watch(app.cx.workbench.clone(), app.cx.session.changes(), jobs.clone()));
    loop {
        terminal.draw(app)?;
        let toast_left = app.cx.toast.as_ref().map(|toast| TOAST_LIFE.saturating_sub(toast.since.elapsed()));
        tokio::select! {
            biased;
            _ = terminate.recv() => break,
            _ = hang_up.recv() => break,
            _ = interrupt.recv() => break,
            event = events.next() => {
                let Some(event) = event else { break };
                app.handle(event?);
                // Keys that are already waiting share one frame.
                while app.cx.outside.is_empty() && crossterm::event::poll(Duration::ZERO)? {
                    app.handle(crossterm::event::read()?);
                }
            }
            () = jobs.wake.notified() => app.update(),
            () = sleep(SPINNER_STEP), if !jobs.is_idle() => app.update(),
            () = sleep(toast_left.unwrap_or_default()), if toast_left.is_some() => app.cx.toast = None,
        }
        for request in std::mem::take(&mut app.cx.outside) {
            match request {
                Outside::Copy(text) => terminal.copy(&text)?,
                Outside::Repaint => terminal.repaint()?,
                Outside::Suspend => terminal.suspend()?,
                Outside::Quit => return Ok(()),
                Outside::Edit { text, suffix, reply } => {
                    // A reader left running would take the editor's keys.
                    drop(events);
                    drop(reply.send(terminal.lend(|| terminal::edit(&text, suffix))?));
                    // A Ctrl-C in the editor reached this process too, and was not meant for it.
                    tokio::task::yield_now().await;
                    interrupt.recv().now_or_never();
                    events = EventStream::new();
                    app.update();
                }
            }
        }
    }
    Ok(())
}

async fn watch(workbench: Arc<Workbench>, changes: Changes, jobs: Arc<Jobs>) {
    let mut clock = interval(WATCH_STEP);
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        clock.tick().await;
        let (workbench, changes) = (workbench.clone(), changes.clone());
        if spawn_blocking(move || changes.look(&workbench)).await.unwrap_or(false) {
            jobs.wake.notify_one();
        }
    }
}
