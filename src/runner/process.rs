//! Child programs, each in a process group that ends with it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
};

use crate::{Error, Result, config::Argv};

const LARGEST_OUTPUT: u64 = 64 << 20;
const LOG_BYTES: usize = 8192;
const QUOTED_BYTES: usize = 1500;
/// How long a dead program's last words may take to arrive.
const LOG_WAIT: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Program {
    argv: Argv,
    folder: PathBuf,
    env: BTreeMap<String, String>,
}

pub struct Exited {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The end of its standard error.
    pub log: String,
}

impl Program {
    pub fn new(argv: &Argv, folder: &Path) -> Self {
        Self { argv: argv.clone(), folder: folder.into(), env: BTreeMap::new() }
    }

    #[must_use]
    pub fn with_env(mut self, env: impl IntoIterator<Item = (String, String)>) -> Self {
        self.env.extend(env);
        self
    }

    pub fn name(&self) -> &str {
        self.argv.0.first().map_or("", String::as_str)
    }

    fn path(&self) -> PathBuf {
        match self.name() {
            // The program that is running need not be on the PATH.
            "flipside"
                if let Ok(own) = std::env::current_exe()
                    && own.ends_with("flipside") =>
            {
                own
            }
            relative if relative.contains('/') => self.folder.join(relative),
            name => name.into(),
        }
    }

    /// Fails when there is no such program, which would otherwise be every case's error.
    pub fn check_exists(&self) -> Result<()> {
        let (path, search) =
            (self.path(), self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH")));
        let folders = search.iter().flat_map(std::env::split_paths);
        if folders.map(|folder| self.folder.join(folder).join(&path)).any(|found| found.is_file())
            || search.is_none()
        {
            return Ok(());
        }
        Err(Error::not_found(format!("there is no program `{}`", self.name()))
            .hint("A command is a list of words, as in [\"python3\", \"app.py\"], and starts in the configuration's folder."))
    }

    pub fn spawn(&self, sandbox: Option<&Path>) -> Result<Running> {
        let name = self.name();
        let mut command = Command::new(self.path());
        command.args(self.argv.0.iter().skip(1)).current_dir(&self.folder).process_group(0);
        command.envs(&self.env).envs(sandbox.map(|folder| ("FLIPSIDE_SANDBOX", folder)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let cannot_start =
            |cause: &dyn std::fmt::Display| Error::new(format!("cannot start `{name}`: {cause}"));
        let mut child = command.spawn().map_err(|cause| cannot_start(&cause))?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(cannot_start(&"it has no pipes"));
        };
        let log = Arc::<Mutex<Vec<u8>>>::default();
        let tail = log.clone();
        let logger = tokio::spawn(async move {
            let mut chunk = [0; 4096];
            while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend_from_slice(&chunk[..read]);
                let excess = tail.len().saturating_sub(LOG_BYTES);
                tail.drain(..excess);
            }
        });
        let (stdin, stdout) = (child.stdin.take(), BufReader::new(stdout));
        Ok(Running { group, child, stdin, stdout, log, logger, name: name.into() })
    }

    /// Gives it `input` and waits for its end. Dropping the future ends it.
    pub async fn run(&self, input: &[u8], sandbox: Option<&Path>) -> Result<Exited> {
        self.spawn(sandbox)?.finish(input).await
    }
}

struct Group(Option<Pid>);

impl Group {
    fn end(&mut self) {
        self.0.take().map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

pub struct Running {
    group: Group,
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    log: Arc<Mutex<Vec<u8>>>,
    logger: JoinHandle<()>,
    name: String,
}

impl Running {
    /// Alive, and has said nothing that it was not asked.
    pub fn is_ready(&mut self) -> bool {
        self.stdout.buffer().trim_ascii().is_empty() && matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends a line and reads one that is not blank.
    pub async fn ask(mut self, line: &[u8]) -> Result<(Self, Vec<u8>)> {
        let (mut reply, mut limited) = (Vec::new(), (&mut self.stdout).take(LARGEST_OUTPUT));
        let read = async {
            while reply.trim_ascii().is_empty()
                && matches!(limited.read_until(b'\n', &mut reply).await, Ok(1..))
            {}
        };
        tokio::join!(feed(self.stdin.as_mut(), line), read);
        if limited.limit() == 0 {
            Err(too_much(&self.name))
        } else if reply.trim_ascii().is_empty() {
            let name = self.name.clone();
            Err(self.finish(&[]).await?.failure(&format!("the worker `{name}` did not answer, and")))
        } else {
            Ok((self, reply))
        }
    }

    async fn finish(self, input: &[u8]) -> Result<Exited> {
        let Self { mut group, mut child, mut stdin, stdout, log, logger, name } = self;
        let write = async move {
            feed(stdin.as_mut(), input).await;
            Ok(())
        };
        let lost = |cause| Error::new(format!("lost touch with `{name}`: {cause}"));
        let read = async {
            let (mut output, mut limited) = (Vec::new(), stdout.take(LARGEST_OUTPUT));
            limited.read_to_end(&mut output).await.map_err(lost)?;
            if limited.limit() == 0 { Err(too_much(&name)) } else { Ok(output) }
        };
        let wait = async {
            let status = child.wait().await.map_err(lost);
            // What it left running would hold the pipes open.
            group.end();
            status
        };
        let ((), stdout, status) = tokio::try_join!(write, read, wait)?;
        tokio::time::timeout(LOG_WAIT, logger).await.ok();
        let log = readable(&log.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Exited { status, stdout, log })
    }
}

/// A program need not read its input, so a closed pipe is no fault.
async fn feed(stdin: Option<&mut ChildStdin>, input: &[u8]) {
    if let Some(stdin) = stdin {
        stdin.write_all(input).await.ok();
    }
}

fn too_much(name: &str) -> Error {
    Error::new(format!("`{name}` wrote more than {} MB", LARGEST_OUTPUT >> 20))
}

impl Exited {
    /// `subject` starts the sentence, as in "`app.py` exited with status 1".
    pub fn failure(&self, subject: &str) -> Error {
        let how = match self.status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was ended by {}", self.status),
        };
        Error::new(format!("{subject} {how}: {}", self.log).trim_end_matches([':', ' ']))
    }
}

/// The end of a program's log, without colours or the secrets of its environment.
pub fn readable(log: &[u8]) -> String {
    static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let all = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let is_secret =
            |name: &str| ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word));
        all.filter(|(name, value)| value.len() >= 8 && is_secret(&name.to_uppercase()))
            .map(|(_, value)| value)
            .collect()
    });
    if log.is_empty() {
        return String::new();
    }
    let plain =
        strip_ansi_escapes::strip_str(String::from_utf8_lossy(&log[log.len().saturating_sub(LOG_BYTES)..]));
    let text = SECRETS.iter().fold(plain, |text, secret| text.replace(secret, "[secret]"));
    text[text.ceil_char_boundary(text.len().saturating_sub(QUOTED_BYTES))..].trim().into()
}
