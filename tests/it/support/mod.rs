//! What tests share: a project folder to run the real binary in, and ways to make results.

pub mod results;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use flipside::workbench::{Location, Workbench};
use parquet::file::{reader::FileReader, serialized_reader::SerializedFileReader};
use serde_json::Value;
use tempfile::TempDir;

/// An empty folder of its own, with no workspace until something writes one.
pub struct Project(TempDir);

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("{cause}\n{}\n{}", self.stdout, self.stderr))
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Copies the files below `from` into the folder `to`.
    pub fn copy_in(&self, from: &Path, to: &str) {
        for entry in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.path().is_file())
        {
            let name = Path::new(to).join(entry.path().strip_prefix(from).unwrap());
            self.write(name.to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }

    pub fn write_jsonl(&self, name: &str, rows: impl IntoIterator<Item = Value>) -> PathBuf {
        self.write(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>())
    }

    /// Imports results through a file, which is then removed.
    #[track_caller]
    pub fn import(&self, rows: impl IntoIterator<Item = Value>) -> Value {
        let file = self.write_jsonl("import.jsonl", rows);
        let imported = self.json(&["import", "import.jsonl"]);
        fs::remove_file(file).unwrap();
        imported
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flipside"));
        command.args(args).current_dir(self.0.path()).stdin(Stdio::null());
        command.env_remove("FLIPSIDE_WORKSPACE").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap().into()
    }

    /// What a command prints, whether its check passes or fails.
    #[track_caller]
    pub fn text(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(matches!(output.code, 0 | 1), "{args:?} exited {}: {}", output.code, output.stderr);
        output.stdout
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[args, &["--json"]].concat())).unwrap()
    }

    /// The message of a command that must fail.
    #[track_caller]
    pub fn error(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.code, 2, "{args:?}: {}{}", output.stdout, output.stderr);
        output.stderr
    }

    /// The library, on the workspace and configuration that commands here use.
    pub fn workbench(&self) -> Workbench {
        let config = Some(self.path("flipside.toml")).filter(|path| path.exists());
        Workbench::open(&Location { workspace: Some(self.path(".flipside")), config }).unwrap()
    }

    /// Every file below `folder`, in order.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path(folder)).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
    }
}

/// Every row of those of the files that are Parquet, whether or not a record names them.
pub fn parquet_rows(files: Vec<PathBuf>) -> String {
    let rows = |path| {
        let file = SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap();
        file.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()).collect::<String>()
    };
    files.into_iter().filter(|path| path.extension().is_some_and(|end| end == "parquet")).map(rows).collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Checks the part of a page that follows its marker, or with UPDATE_DOCS set, writes it.
#[track_caller]
pub fn assert_generated(name: &str, generated: &str) {
    const MARKER: &str = "<!-- The rest is generated: UPDATE_DOCS=1 make test -->\n";
    let page = fs::read_to_string(repository(name)).unwrap();
    let (introduction, _) = page.split_once("<!-- The rest is generated").unwrap();
    let current = format!("{introduction}{MARKER}\n{generated}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(repository(name), current).unwrap();
    } else {
        assert!(page == current, "{name} is stale. Run `UPDATE_DOCS=1 make test`.");
    }
}

/// A published result file, for tests that are ignored without FLIPSIDE_CORPUS.
pub fn corpus(name: &str) -> String {
    let folder =
        std::env::var("FLIPSIDE_CORPUS").expect("FLIPSIDE_CORPUS names the folder of published results");
    Path::new(&folder).join(name).to_str().unwrap().into()
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: f64, tolerance: f64) {
    assert!(
        actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "{actual} is not {expected}"
    );
}

/// Every field of `expected` is in `actual`, at any depth. Arrays must be as long.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (_, Value::Object(fields)) => {
                fields.iter().all(|(key, value)| actual.get(key).is_some_and(|found| has(found, value)))
            }
            (Value::Array(found), Value::Array(items)) => {
                found.len() == items.len() && found.iter().zip(items).all(|(a, b)| has(a, b))
            }
            (Value::Number(found), Value::Number(number)) => found.as_f64() == number.as_f64(),
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected}\n  within {actual}");
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}
