//! The workbench's screens. A key becomes an action, an action changes state or starts a job,
//! `update` takes the jobs' replies, and `draw` only paints. No figure is computed here.
//!
//! **A screen** is a struct that implements [`Keys`] (its title and table of actions) and [`Screen`].
//! `screens/case_list.rs` is a short example.
//! - Hold a [`Load`] (reruns when its key changes) or a [`Job`] (started by hand, can stream) for
//!   anything that blocks, and poll it in `update`. Put `cx.session.revision` in a key to follow
//!   the workspace. `cx.session` also has the current app and comparison.
//! - Build it from [`widgets`], and list the ones that take keys in `panes`. Paint with [`Role`]s.
//!   Text from data goes through [`widgets::Paragraph`], a list's cells or `present::text`.
//! - Add one line to `registry.rs`: to `TABS` for a tab, or to `VIEWS` for one that `cx.open` opens.
//!   A popup is a screen that gives a size in `popup`; [`popups`] has the common ones.
//! - Long work says so in `running`, and then outlives its view and makes `q` ask first.
//!
//! **An app-wide action** is one line in `FEATURES` of `registry.rs`. It is given the current
//! screen's [`Subject`]: its table as shown, the selected and marked cases, and their comparison.
//!
//! Tests drive [`Headless`]. A test fails when keys clash or when docs/keys.md is stale, and
//! `UPDATE_DOCS=1 make test ONLY=keys` rewrites that page.

mod action;
mod app;
mod chrome;
mod context;
mod event_loop;
mod everywhere;
mod headless;
mod job;
pub mod keymap;
pub mod popups;
mod registry;
mod screen;
pub mod screens;
mod session;
mod shell;
mod terminal;
mod theme;
pub mod widgets;

use std::{sync::Arc, time::Duration};

pub use action::{Action, Binding, Keys};
pub use context::Context;
pub use headless::Headless;
pub use job::{Job, Load, Same};
pub use screen::{Pane, Place, Screen, Subject, Typed};
pub use session::{Session, Start};
pub use theme::{Background, Role, Theme};

use crate::{Error, Result, workbench::Workbench};

#[derive(Debug, Clone)]
pub struct Options {
    /// As [`Theme::named`] takes it.
    pub theme: String,
    pub colour: bool,
    pub mouse: bool,
}

/// Takes over the terminal until the user quits.
pub fn run(workbench: Arc<Workbench>, start: Start, options: Options) -> Result<()> {
    crossterm::style::force_color_output(true);
    let theme = Theme::named(if options.colour { &options.theme } else { "mono" }, terminal::background)?;
    let mut app = app::App::new(workbench, start, theme);
    app.warm_up(Duration::from_millis(120));
    let ended = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let ended = runtime.block_on(event_loop::run(&mut app, options.mouse));
        runtime.shutdown_background();
        ended
    });
    app.cx.jobs.stop(Duration::from_secs(if app.has_long_work() { 10 } else { 1 }));
    ended.map_err(|cause| Error::new(format!("cannot use the terminal: {cause}")))
}
