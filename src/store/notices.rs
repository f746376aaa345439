//! What a person should hear although their command goes on: a long wait, or housekeeping that failed.

use std::{
    collections::BTreeSet,
    sync::{Mutex, OnceLock},
};

use crate::locked;

static LISTENER: OnceLock<fn(&str)> = OnceLock::new();
static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// For the whole process. With no listener, notices are dropped.
pub fn send_notices_to(listener: fn(&str)) {
    LISTENER.get_or_init(|| listener);
}

/// Each is said once, since a server would meet the same fault at every write.
pub fn notify(notice: String) {
    if let Some(listener) = LISTENER.get()
        && locked(&SAID).insert(notice.clone())
    {
        listener(&notice);
    }
}
