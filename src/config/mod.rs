//! `flipside.toml`. docs/configuration.md describes each setting.

pub mod decisions;
mod export;
mod online;
mod running;
mod saving;

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroU16,
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub use export::{Deliver, Sheets, secret_in};
use itertools::Itertools;
pub use online::{OnlineConfig, SeededBreak, Share};
pub use running::{
    Argv, CommandCheckConfig, JudgeConfig, ModelConfig, Price, Provider, TargetConfig, Timeout, TypicalCall,
};
pub use saving::save_mapping;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Error, Result,
    analysis::{Thresholds, confidence::Detector, masking::Masker},
    error::OrCannot,
    import::SavedMapping,
    model::{Check, CheckKind, Name, digest},
};

pub const FILE_NAME: &str = "flipside.toml";
pub const DECISIONS_FILE: &str = "flipside-decisions.toml";
/// In a workspace that holds the demo, the folder of its configuration and prompts.
pub const DEMO_FOLDER: &str = "demo";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub apps: BTreeMap<String, AppConfig>,
    /// The model registry, by logical name.
    pub models: BTreeMap<String, ModelConfig>,
    pub judges: BTreeMap<String, JudgeConfig>,
    /// The programs that `command` checks name.
    pub commands: BTreeMap<String, CommandCheckConfig>,
    pub masking: Masker,
    pub confidence: Detector,
    pub sheets: Sheets,
    /// The file that this was read from. Relative paths in it start at its folder.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AppConfig {
    /// The branch whose runs are default baselines.
    pub main_branch: Option<String>,
    pub thresholds: Thresholds,
    pub promotion: crate::analysis::promotion::Rules,
    pub deliver: Deliver,
    pub online: OnlineConfig,
    pub seeded: Vec<SeededBreak>,
    pub target: Option<TargetConfig>,
    /// Another tool's command, which writes a result file.
    pub rerun: Option<Argv>,
    /// The file that holds its prompt.
    pub prompt: Option<PathBuf>,
    /// The file that holds its golden set.
    pub cases: Option<PathBuf>,
    /// The registry's model that `improve` has write the edits.
    pub improve_with: Option<String>,
    pub model: Option<String>,
    pub overrides: Map<String, Value>,
    /// For cases that have none of their own.
    pub checks: Vec<Check>,
    /// Each is a JSON Schema, or the path of one.
    pub input_schema: Option<Value>,
    pub output_schema: Option<Value>,
    pub agent: bool,
    pub reset: Option<Argv>,
    pub concurrency: Option<NonZeroU16>,
    pub timeout_s: Timeout,
    pub retries: Option<usize>,
    /// Whether answers are cached. Left out, they are for every target but a URL.
    pub cache: Option<bool>,
    /// How long a rate limit may hold back every call before the run stops.
    pub rate_limit_wait_s: Option<Timeout>,
    /// The most that one call of the app can cost, in US dollars.
    pub max_call_usd: Option<Price>,
    pub estimate: Option<TypicalCall>,
    pub reading: SavedMapping,
    /// The reasons for which an operator's override becomes the expected value.
    pub trusted_reasons: crate::analysis::wrong::overrides::TrustedReasons,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).or_cannot("read", path)?;
        let config: Self = toml::from_str(&text).map_err(|cause| error_in_toml(path, &text, &cause))?;
        for (name, app) in &config.apps {
            if let Some(problem) = app.thresholds.problem() {
                return Err(Error::new(problem).at(format!("{}, [apps.{name}.thresholds]", path.display())));
            }
        }
        Ok(Self { path: Some(path.into()), ..config })
    }

    /// Adds the demo's apps, models and judges when `workspace` holds the demo. None replaces one of
    /// this configuration's own.
    pub fn with_demo_of(mut self, workspace: &Path) -> Result<Self> {
        let path = workspace.join(DEMO_FOLDER).join(FILE_NAME);
        if !path.is_file() {
            return Ok(self);
        }
        let demo = Self::read(&path)?;
        if self.path.is_none() {
            return Ok(demo);
        }
        self.apps = demo.apps.into_iter().chain(self.apps).collect();
        self.models = demo.models.into_iter().chain(self.models).collect();
        self.judges = demo.judges.into_iter().chain(self.judges).collect();
        Ok(self)
    }

    /// The defaults, for an app that the file does not mention.
    pub fn app(&self, name: &str) -> &AppConfig {
        static DEFAULTS: LazyLock<AppConfig> = LazyLock::new(AppConfig::default);
        self.apps.get(name).unwrap_or(&DEFAULTS)
    }

    /// For each criterion, a hash of the app's checks on it and of the programs that they name.
    pub fn checks_by_criterion(&self, app: &str) -> BTreeMap<Name, String> {
        let program = |check: &Check| match &check.kind {
            CheckKind::Command { name } => self.commands.get(name).map(|defined| &defined.command),
            _ => None,
        };
        let checks = self
            .app(app)
            .checks
            .iter()
            .map(|check| (Name::from(check.criterion_name()), (check, program(check))));
        checks.into_group_map().into_iter().map(|(criterion, checks)| (criterion, digest(&checks))).collect()
    }

    /// Where relative paths start, and programs run.
    pub fn project(&self) -> &Path {
        self.folder().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn folder(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }
}

/// The parser's own message quotes the line, which may hold a secret.
fn error_in_toml(path: &Path, text: &str, cause: &toml::de::Error) -> Error {
    let before = text.bytes().take(cause.span().map_or(0, |span| span.start));
    let line = before.filter(|&byte| byte == b'\n').count() + 1;
    Error::new(cause.message()).at(format!("{}, line {line}", path.display())).hint("Correct that line.")
}
