//! Process groups that end with this process, even when it is killed.

use std::{
    io::Write,
    os::unix::process::CommandExt,
    process::{ChildStdin, Command, Stdio},
    sync::{LazyLock, Mutex},
};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::locked;

/// Keeps a list of groups from lines of `+ ID` and `- ID`, and kills them when its input ends, as it
/// does at our death. Linux has a signal for that, but it reaches no grandchild, and macOS has none.
const WATCHDOG: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change id; do
  case $change in
    +) groups="$groups$id " ;;
    -) groups="${groups%% $id *} ${groups#* $id }" ;;
  esac
done
for id in $groups; do kill -s KILL -- "-$id"; done
"#;

/// Dropping it kills every process of the group.
pub struct Group(Option<Pid>);

impl Group {
    pub fn led_by(id: Option<u32>) -> Self {
        let leader = id.and_then(|id| Pid::from_raw(id.cast_signed()));
        if let Some(leader) = leader {
            tell_watchdog('+', leader);
        }
        Self(leader)
    }

    pub fn end(&mut self) {
        if let Some(leader) = self.0.take() {
            kill_process_group(leader, Signal::KILL).ok();
            tell_watchdog('-', leader);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

fn tell_watchdog(change: char, leader: Pid) {
    static INPUT: LazyLock<Mutex<Option<ChildStdin>>> = LazyLock::new(|| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).current_dir("/").env_clear().process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Mutex::new(shell.spawn().ok().and_then(|child| child.stdin))
    });
    if let Some(input) = &mut *locked(&INPUT) {
        input.write_all(format!("{change} {}\n", leader.as_raw_nonzero()).as_bytes()).ok();
    }
}
