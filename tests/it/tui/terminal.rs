//! The real program on a pseudo-terminal: what it does to the terminal, and that it undoes it.

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    sync::{Arc, Mutex},
    thread,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use vt100::{MouseProtocolMode, Parser, Screen};

use super::interviews;
use crate::support::{Project, results, wait_until};

const FLIPSIDE: &str = env!("CARGO_BIN_EXE_flipside");

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

struct Session {
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    parser: Arc<Mutex<Parser>>,
}

impl Session {
    fn start(project: &Project, words: &[&str], variables: &[(&str, &str)]) -> Self {
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.cwd(project.path(""));
        command.env_clear();
        let usual = [("TERM", "xterm-256color"), ("PATH", "/usr/bin:/bin"), ("FLIPSIDE_THEME", "dark")];
        usual.iter().chain(variables).for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).unwrap();
        let parser = Arc::new(Mutex::new(Parser::new(cells(24), cells(80), 0)));
        let (mut output, fed) = (pty.master.try_clone_reader().unwrap(), parser.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                fed.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self { keys: pty.master.take_writer().unwrap(), master: pty.master, child, parser }
    }

    fn on_the_gate(project: &Project, variables: &[(&str, &str)]) -> Self {
        let session = Self::start(project, &[FLIPSIDE], variables);
        session.shows("transport: ");
        session
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn screen(&self) -> Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    #[track_caller]
    fn shows(&self, words: &str) {
        wait_until(&format!("the screen shows {words:?}"), || self.screen().contents().contains(words));
    }

    fn is_raw(&self) -> bool {
        !format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON")
    }

    /// The alternate screen, a hidden cursor, bracketed paste and the mouse.
    fn modes(&self) -> [bool; 4] {
        let screen = self.screen();
        let mouse = screen.mouse_protocol_mode() != MouseProtocolMode::None;
        [screen.alternate_screen(), screen.hide_cursor(), screen.bracketed_paste(), mouse]
    }

    #[track_caller]
    fn ends_cleanly(&mut self) {
        wait_until("the program ends", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
        wait_until("every mode is undone", || self.modes() == [false; 4]);
        assert!(!self.is_raw());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.child.kill().ok();
        }
    }
}

#[test]
fn every_way_out_restores_the_terminal() {
    let project = interviews();
    for key in ["q", "\x03"] {
        let mut session = Session::on_the_gate(&project, &[]);
        assert!(session.is_raw() && session.modes() == [true; 4]);
        session.send(key).ends_cleanly();
    }
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut session = Session::on_the_gate(&project, &[]);
        let pid = Pid::from_raw(session.child.process_id().unwrap().cast_signed()).unwrap();
        kill_process(pid, signal).unwrap();
        session.ends_cleanly();
    }
}

#[test]
fn a_resize_lays_the_outputs_side_by_side_and_keeps_the_case() {
    let project = interviews();
    let mut session = Session::on_the_gate(&project, &[]);
    session.send("j").shows("▸ call-02");
    assert!(!session.screen().contents().contains('┬'));
    session.parser.lock().unwrap().screen_mut().set_size(cells(36), cells(130));
    session.master.resize(PtySize { rows: 36, cols: 130, ..PtySize::default() }).unwrap();
    session.shows("┬ ✗ pr-6");
    session.shows("▸ call-02");
}

#[test]
fn suspending_hands_the_terminal_back_until_the_shell_resumes() {
    let project = interviews();
    let script = r#"set -m; "$0"; echo stopped; read line; fg"#;
    let mut session = Session::start(&project, &["bash", "-c", script, FLIPSIDE], &[]);
    session.shows("GATE FAILED");
    session.send("\x1a").shows("stopped");
    assert!(!session.is_raw() && session.modes() == [false; 4]);
    session.send("\n").shows("GATE FAILED");
    assert!(session.is_raw() && session.modes() == [true; 4]);
    session.send("q").ends_cleanly();
}

#[test]
fn the_editor_has_the_keys_while_it_runs() {
    let project = interviews();
    project.write("my editor.sh", r#"echo editing; read line; echo "$line" > "$1""#);
    let mut session = Session::on_the_gate(&project, &[("EDITOR", "false"), ("VISUAL", "sh 'my editor.sh'")]);
    session.send(":Go to SQL").shows("▸ Go to SQL");
    session.send("\r\x07").shows("editing");
    session.send("SELECT 6 * 7 AS answer\n").shows("DuckDB SQL");
    session.shows("6 * 7");
    session.send("\r").shows("42");
}

#[test]
fn colour_and_the_mouse_can_be_turned_off() {
    let project = interviews();
    let has_colour = |session: &Session| {
        let screen = session.screen();
        let mut cells = itertools::iproduct!(0..24, 0..80).filter_map(|(row, at)| screen.cell(row, at));
        cells.any(|cell| [cell.fgcolor(), cell.bgcolor()] != [vt100::Color::Default; 2])
    };
    assert!(has_colour(&Session::on_the_gate(&project, &[("NO_COLOR", "")])));
    let plain = Session::on_the_gate(&project, &[("NO_COLOR", "1"), ("FLIPSIDE_NO_MOUSE", "1")]);
    plain.shows("transport: [GOOD]");
    assert!(!has_colour(&plain));
    assert_eq!(plain.modes(), [true, true, true, false]);
}

#[test]
fn a_run_that_another_process_imports_appears_by_itself() {
    let project = Project::new();
    let session = Session::start(&project, &[FLIPSIDE], &[]);
    session.shows("There are no runs here yet.");
    project.import(results::run("nightly-1", 1, results::cases("PPF")));
    session.shows("nightly-1");
}

#[test]
fn a_copy_also_goes_to_the_systems_clipboard_unless_that_is_another_machines() {
    let project = interviews();
    let program = project.write("bin/pbcopy", "#!/bin/sh\ncat >> copied.txt\n");
    std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    for connection in ["127.0.0.1 50000 127.0.0.1 22", ""] {
        let mut session = Session::on_the_gate(&project, &[("PATH", &path), ("SSH_CONNECTION", connection)]);
        session.send("I").shows("to the clipboard");
        session.send("q").ends_cleanly();
    }
    let copied = || std::fs::read_to_string(project.path("copied.txt")).unwrap_or_default();
    wait_until("the program has the text", || !copied().is_empty());
    assert_eq!(copied().matches("call-").count(), 1);
}
