//! The actions that every screen has.

use std::{fs::File, io::Write, path::PathBuf};

use super::{
    Action, Context, Keys,
    context::Outside,
    popups::{self, Ask, Confirm},
    registry::TABS,
    screens::Search,
    shell::Shell,
};
use crate::error::OrCannot;

/// These work in popups and text fields too.
pub(super) const ALWAYS: &str = "esc tab backtab ctrl-c ctrl-z ctrl-l f1";
pub(super) const TAB_KEYS: &str = "1 2 3 4 5 6 7 8 9";

impl Keys for Shell {
    const TITLE: &str = "Everywhere";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("esc", "Go back one step", Self::back),
        Action::new("tab", "Go to the next pane", |shell, _| shell.top().move_focus(1)),
        Action::new("backtab", "Go to the previous pane", |shell, _| shell.top().move_focus(-1)),
        Action::new("]", "Go to the next tab", |shell, _| shell.tab = (shell.tab + 1) % TABS.len()),
        Action::new("[", "Go to the previous tab", |shell, _| {
            shell.tab = (shell.tab + TABS.len() - 1) % TABS.len();
        }),
        Action::new("A", "Switch to another app", |_, cx| cx.open(popups::apps())),
        Action::new("F", "Search the text of this app's outputs", |_, cx| cx.open(Search::default())),
        Action::new("y", "Copy the selected value", |shell: &mut Self, cx| {
            shell.with_text(cx, |_, cx, text| cx.copy(text))
        })
        .hint("copy"),
        Action::new("Y", "Save the selected value to a file", |shell, cx| {
            shell.with_text(cx, ask_where_to_save)
        }),
        Action::new("v", "View the selected value in your editor", |shell, cx| {
            shell.with_text(cx, |shell, cx, text| shell.errand.edit(cx, text, ".txt"));
        }),
        Action::new("w", "Show the work that runs in the background", |shell: &mut Self, _| {
            shell.show_hidden()
        })
        .unless(|shell| (!shell.has_hidden()).then_some("Nothing runs in the background.")),
        Action::new("ctrl-l", "Reload and repaint", |_, cx| {
            cx.session.reload();
            cx.outside.push(Outside::Repaint);
        }),
        Action::new(":", "Find a command, run or saved query", |shell: &mut Self, cx| {
            cx.open(popups::palette(shell.offers()))
        })
        .hint("commands"),
        Action::new("? f1", "List the keys that work here", Self::help).hint("help"),
        Action::new("ctrl-z", "Suspend", |_, cx| cx.outside.push(Outside::Suspend)),
        Action::new("ctrl-c", "Cancel running work, or quit", |shell, cx| {
            if !shell.cancel(cx) {
                cx.quit();
            }
        }),
        Action::new("q", "Quit", |shell, cx| match shell.running() {
            Some(work) => {
                cx.open(Confirm::new(format!("{work}\nQuitting stops this work."), "quit", Context::quit))
            }
            None => cx.quit(),
        }),
    ];
}

impl Shell {
    fn back(&mut self, cx: &mut Context) {
        let view = self.top();
        if !view.pane().is_some_and(|pane| pane.back()) && !view.screen.back(cx) {
            self.close();
        }
    }

    fn help(&mut self, cx: &mut Context) {
        if self.top().screen.title() == popups::Help::TITLE {
            self.close();
        } else {
            cx.open(popups::Help::new(&self.offers()));
        }
    }

    fn with_text(&mut self, cx: &mut Context, then: fn(&mut Self, &mut Context, String)) {
        match self.top().pane().and_then(|pane| pane.text()) {
            Some(text) => then(self, cx, text),
            None => cx.warn("Nothing is selected."),
        }
    }
}

fn ask_where_to_save(_: &mut Shell, cx: &mut Context, text: String) {
    cx.open(Ask::new("Save to a new file", "flipside.txt", |name, cx| {
        let path = PathBuf::from(&name);
        let saved = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        drop(text);
        match saved.or_cannot("create", &path) {
            Ok(()) => cx.tell(format!("Saved {name}.")),
            Err(error) => cx.report(&error),
        }
    }));
}
