//! The first Ctrl-C asks the work to stop, so that it clears up after itself. The second one exits.

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::{Handle, Signals},
};

use crate::Progress;

pub const EXIT_CODE: u8 = 130;

pub fn cancel_on_signal(progress: Progress) -> Option<Handle> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).ok()?;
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
