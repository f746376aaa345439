//! Entering and leaving the terminal's modes, and lending it to other programs.

use std::{
    env, fs,
    io::{self, BufWriter, Seek, Stdout, Write},
    os::unix::process::CommandExt,
    panic,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor,
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste},
    execute,
    style::Print,
    terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode},
};
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::{app::App, theme::Background};
use crate::{
    Error, Result,
    error::{OrCannot, panic_is_caught},
};

/// Clicks and the wheel. crossterm's own command also reports every movement, which costs CPU.
const REPORT_MOUSE_BUTTONS: &str = "\x1b[?1000h\x1b[?1006h";

/// Restores the terminal when dropped.
pub(super) struct Terminal {
    frames: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    mouse: bool,
}

impl Terminal {
    pub fn open(mouse: bool) -> io::Result<Self> {
        let (drawing_thread, print_panic) = (thread::current().id(), panic::take_hook());
        // A panic on another thread ends only its job, which says so on screen.
        panic::set_hook(Box::new(move |info| {
            if thread::current().id() == drawing_thread && !panic_is_caught() {
                restore();
                print_panic(info);
            }
        }));
        let output = BufWriter::with_capacity(1 << 16, io::stdout());
        let terminal = Self { frames: ratatui::Terminal::new(CrosstermBackend::new(output))?, mouse };
        terminal.enter()?;
        Ok(terminal)
    }

    fn enter(&self) -> io::Result<()> {
        enable_raw_mode()?;
        let mouse = if self.mouse { REPORT_MOUSE_BUTTONS } else { "" };
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, cursor::Hide, Print(mouse))
    }

    pub fn draw(&mut self, app: &mut App) -> io::Result<()> {
        self.frames.draw(|frame| app.draw(frame.buffer_mut())).map(drop)
    }

    pub fn repaint(&mut self) -> io::Result<()> {
        // `clear` would ask the terminal where its cursor is, and wait for the answer.
        let area = self.frames.size()?.into();
        self.frames.resize(area)
    }

    /// A terminal does not say whether it took the text, and some never do, so the system gets it too.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        copy_by_program(text).ok();
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        restore();
        let result = borrower();
        self.enter()?;
        self.repaint()?;
        Ok(result)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        Ok(self.lend(|| kill_current_process_group(Signal::TSTP))??)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
        // ratatui prints to stderr, and so panics, if it cannot show a hidden cursor on a closed terminal.
        if self.frames.show_cursor().is_err() {
            let spare = ratatui::Terminal::with_options(
                CrosstermBackend::new(BufWriter::new(io::stdout())),
                ratatui::TerminalOptions { viewport: ratatui::Viewport::Fixed(Default::default()) },
            );
            spare.into_iter().for_each(|spare| std::mem::forget(std::mem::replace(&mut self.frames, spare)));
        }
    }
}

/// The one routine that undoes every mode. Errors are ignored: the terminal may be gone.
fn restore() {
    let _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = disable_raw_mode();
}

/// With the first clipboard program that starts. Over SSH that would be the wrong machine's clipboard.
fn copy_by_program(text: &str) -> io::Result<()> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("SSH_CONNECTION") {
        return Ok(());
    }
    let programs: [(&str, &[&str], bool); 4] = [
        ("pbcopy", &[], true),
        ("wl-copy", &[], is_set("WAYLAND_DISPLAY")),
        ("xclip", &["-selection", "clipboard"], is_set("DISPLAY")),
        ("xsel", &["--clipboard", "--input"], is_set("DISPLAY")),
    ];
    // From a file with no name, the program reads at its own pace and may outlive the workbench.
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    for (program, arguments, _) in programs.into_iter().filter(|&(.., is_usable)| is_usable) {
        let mut command = Command::new(program);
        command.args(arguments).stdin(file.try_clone()?).stdout(Stdio::null()).stderr(Stdio::null());
        // pbcopy takes its input's encoding from the locale.
        command.env("LC_ALL", "en_US.UTF-8").process_group(0);
        if let Ok(mut child) = command.spawn() {
            thread::spawn(move || child.wait());
            break;
        }
    }
    Ok(())
}

/// Asks the terminal, which must happen before anything else reads from it.
pub(super) fn background() -> Option<Background> {
    let mut options = QueryOptions::default();
    options.timeout = Duration::from_millis(300);
    terminal_colorsaurus::theme_mode(options).ok().map(|mode| match mode {
        ThemeMode::Dark => Background::Dark,
        ThemeMode::Light => Background::Light,
    })
}

pub(super) fn edit(text: &str, suffix: &str) -> Result<String> {
    let set = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let command = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".into());
    let failed = |cause: String| {
        Error::new(format!("the editor `{command}` {cause}"))
            .hint("Nothing was changed. Check VISUAL and EDITOR.")
    };
    let words = shlex::split(&command).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| failed("is not a command".into()))?;

    let mut file = tempfile::NamedTempFile::with_suffix(suffix).or_cannot("write in", &env::temp_dir())?;
    file.write_all(text.as_bytes()).or_cannot("write", file.path())?;
    let status = Command::new(program).args(arguments).arg(file.path()).status();
    match status.map_err(|cause| failed(format!("did not start: {cause}")))? {
        status if status.success() => fs::read_to_string(file.path()).or_cannot("read", file.path()),
        status => Err(failed(format!("ended with {status}"))),
    }
}
