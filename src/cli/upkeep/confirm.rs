//! The question that comes before anything is removed or replaced.

use std::{
    io::{self, IsTerminal},
    sync::mpsc,
    time::Duration,
};

use crate::{
    Error, Result,
    cli::{Context, print},
    present::Document,
};

impl Context {
    /// Shows what is at stake on stderr, since stdout is for the outcome, and waits for a yes unless
    /// one `is_given`.
    pub fn confirm(&self, reach: &Document, is_given: bool) -> Result<()> {
        print::document(&mut anstream::stderr(), reach).ok();
        if is_given {
            return Ok(());
        }
        let refused = Error::new("nothing was changed");
        if !io::stdin().is_terminal() {
            return Err(refused.hint("Add --yes to go ahead."));
        }
        print::note("Type yes to go ahead.");
        // Read on another thread, so that Ctrl-C is noticed.
        let (typed, answers) = mpsc::channel();
        std::thread::spawn(move || typed.send(io::stdin().lines().next().and_then(Result::ok)));
        loop {
            self.progress.check()?;
            if let Ok(answer) = answers.recv_timeout(Duration::from_millis(50)) {
                let is_yes = answer.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"));
                return if is_yes { Ok(()) } else { Err(refused) };
            }
        }
    }
}
