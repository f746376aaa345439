//! Child programs, each in a process group that ends with it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
};

use super::group::Group;
use crate::{Error, Result, config::Argv, locked, model::secrets};

pub const LARGEST_OUTPUT: u64 = 64 << 20;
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
        for word in &argv.0 {
            let (name, value) = word.split_once('=').unwrap_or(("", word));
            secrets::remember_url(word);
            if secrets::is_secret_name(name) {
                secrets::remember(value);
            }
        }
        Self { argv: argv.clone(), folder: folder.into(), env: BTreeMap::new() }
    }

    #[must_use]
    pub fn with_env(mut self, env: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in env {
            secrets::remember_setting(&name, &value);
            self.env.insert(name, value);
        }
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
        let mut child = command
            .spawn()
            .map_err(|cause| Error::out_of_files(&cause).unwrap_or_else(|| cannot_start(&cause)))?;
        let group = Group::led_by(child.id());
        let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(cannot_start(&"it has no pipes"));
        };
        let log = Arc::<Mutex<Vec<u8>>>::default();
        let tail = log.clone();
        let logger = tokio::spawn(async move {
            let mut chunk = [0; 4096];
            while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
                let mut tail = locked(&tail);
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

pub struct Running {
    group: Group,
    pub child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: BufReader<ChildStdout>,
    log: Arc<Mutex<Vec<u8>>>,
    logger: JoinHandle<()>,
    pub name: String,
}

impl Running {
    pub async fn finish(self, input: &[u8]) -> Result<Exited> {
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
        let log = readable(&locked(&log));
        Ok(Exited { status, stdout, log })
    }
}

/// Whether all was written. A program need not read its input, so a closed pipe is no fault.
pub async fn feed(stdin: Option<&mut ChildStdin>, input: &[u8]) -> bool {
    match stdin {
        Some(stdin) => stdin.write_all(input).await.is_ok(),
        None => false,
    }
}

pub fn too_much(name: &str) -> Error {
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

/// The end of a program's log, without colours or secrets.
pub fn readable(log: &[u8]) -> String {
    if log.is_empty() {
        return String::new();
    }
    let plain =
        strip_ansi_escapes::strip_str(String::from_utf8_lossy(&log[log.len().saturating_sub(LOG_BYTES)..]));
    let text = secrets::hide(&plain);
    text[text.ceil_char_boundary(text.len().saturating_sub(QUOTED_BYTES))..].trim().into()
}

/// Stands for the environment that programs inherit, apart from a shell's notes on where it has been.
pub fn environment_digest() -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for (name, value) in std::env::vars_os().collect::<BTreeMap<_, _>>() {
        if !["_", "PWD", "OLDPWD", "SHLVL"].iter().any(|note| name == *note) {
            hasher.update(&[name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat());
        }
    }
    format!("{:032x}", hasher.digest128())
}
