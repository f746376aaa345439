//! The first Ctrl-C asks the work to stop, so that it clears up after itself. The second one exits.

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::{Handle, Signals},
};

use crate::Progress;

pub const EXIT_CODE: u8 = 130;

pub fn cancel_on_signal(progress: Progress) -> Option<Handle> {
    let mut signals = Signals::new([SIGINT, SIGTERM]).ok()?;
    if !ignores_hangups() {
        signals.add_signal(SIGHUP).ok()?;
    }
    let handle = signals.handle();
    std::thread::spawn(move || {
        for _ in &mut signals {
            if progress.is_cancelled() {
                std::process::exit(EXIT_CODE.into());
            }
            progress.cancel();
        }
    });
    Some(handle)
}

/// As a process that `nohup` started does. A handler would undo that.
#[expect(unsafe_code, reason = "no safe interface reads what a signal is set to do")]
fn ignores_hangups() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}
