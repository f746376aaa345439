//! What a screen can see and ask for.

use std::{
    any::Any,
    sync::{Arc, mpsc},
    time::Instant,
};

use super::{Role, Screen, Session, Theme, job::Jobs, shell::Shell};
use crate::{Error, Result, error::ErrorKind, present::text, workbench::Workbench};

/// Terminals drop or stall on longer clipboard sequences.
const LONGEST_COPY: usize = 4 << 20;

type Request = Box<dyn FnOnce(&mut Shell, &mut Context)>;

/// What only the terminal can do.
pub(super) enum Outside {
    Copy(String),
    Edit { text: String, suffix: &'static str, reply: mpsc::Sender<Result<String>> },
    Suspend,
    Repaint,
    Quit,
}

pub(super) struct Toast {
    pub text: String,
    pub role: Role,
    pub since: Instant,
}

pub struct Context {
    /// For jobs. Its operations block, so a screen never calls them itself.
    pub(super) workbench: Arc<Workbench>,
    pub session: Session,
    pub(super) theme: Theme,
    pub(super) jobs: Arc<Jobs>,
    pub(super) toast: Option<Toast>,
    pub(super) requests: Vec<Request>,
    pub(super) outside: Vec<Outside>,
}

impl Context {
    /// Runs once the present action has returned.
    pub(super) fn later(&mut self, request: impl FnOnce(&mut Shell, &mut Self) + 'static) {
        self.requests.push(Box::new(request));
    }

    /// Opens a view or a popup over the current one.
    pub fn open(&mut self, screen: impl Screen) {
        self.later(|shell, _| shell.open(Box::new(screen)));
    }

    /// Closes the view or popup on top.
    pub fn close(&mut self) {
        self.later(|shell, _| shell.close());
    }

    /// Goes to the first screen of the tab with this title.
    pub fn show_tab(&mut self, title: &'static str) {
        self.later(move |shell, _| shell.show_root(title));
    }

    /// Gives the keys to one of the top screen's panes.
    pub fn focus(&mut self, pane: usize) {
        self.later(move |shell, _| shell.top().focus = pane);
    }

    /// As [`Self::focus`], for a screen that a popup or another tab may be covering.
    pub fn focus_in<S: Screen>(&mut self, pane: usize) {
        self.later(move |shell, _| {
            let views = shell.views().filter(|view| (&*view.screen as &dyn Any).is::<S>());
            views.for_each(|view| view.focus = pane);
        });
    }

    /// Reaches the nearest screen of a type in this tab: how a popup answers the one that opened it.
    pub fn with_screen<S: Screen>(&mut self, change: impl FnOnce(&mut S, &mut Self) + 'static) {
        self.later(|shell, cx| {
            let mut screens = shell.stack().iter_mut().rev().map(|view| &mut *view.screen as &mut dyn Any);
            if let Some(screen) = screens.find_map(|screen| screen.downcast_mut()) {
                change(screen, cx);
            }
        });
    }

    pub fn tell(&mut self, text: impl Into<String>) {
        self.show_toast(text.into(), Role::Good);
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.show_toast(text.into(), Role::Warning);
    }

    pub fn report(&mut self, error: &Error) {
        match error.kind {
            ErrorKind::Cancelled => self.warn("Cancelled."),
            _ => self.show_toast(error.to_string(), Role::Bad),
        }
    }

    fn show_toast(&mut self, text: String, role: Role) {
        self.toast = Some(Toast { text, role, since: Instant::now() });
    }

    /// Sends text to the clipboard. The terminal does not say whether it arrived.
    pub fn copy(&mut self, text: String) {
        if text.len() > LONGEST_COPY {
            return self.warn("That is too long for a terminal's clipboard. Y saves it to a file.");
        }
        let characters = text::plural(text.chars().count(), "character");
        self.tell(format!("Sent {characters} to the clipboard. If they did not arrive, Y saves a file."));
        self.outside.push(Outside::Copy(text));
    }

    pub fn quit(&mut self) {
        self.outside.push(Outside::Quit);
    }
}
