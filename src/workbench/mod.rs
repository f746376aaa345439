//! The operations that every front end shares. Each one blocks, so an interactive front end calls
//! them from a worker thread. Nothing here knows the terminal.

pub mod agent;

pub mod baseline;
pub mod bundle;
pub mod cases;
mod checkout;
pub mod compare;
pub mod decisions;
mod files;
mod folders;
pub mod golden;
pub mod import;
pub mod judges;
mod lake;
pub mod langfuse;
mod loaded;
mod notes;
pub mod online;
pub mod opening;
pub mod promotion;
pub mod prompts;
pub mod records;
pub mod resolve;
pub mod review;
pub mod running;
pub mod runs;
pub mod search;
pub mod serving;
pub mod sql;
pub mod sync;
pub mod triage;
mod upkeep;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

pub use files::check_name;

use crate::{
    Error, Result,
    analysis::Thresholds,
    config::{self, Config},
    error::OrCannot,
    store::Store,
};

const WORKSPACE_FOLDER: &str = ".flipside";

/// Where to look. What is not given is searched for from the current folder upward.
#[derive(Debug, Clone, Default)]
pub struct Location {
    pub workspace: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

pub struct Workbench {
    store: Store,
    config: Config,
    loaded: loaded::Cache,
    /// Runs of result files that were read without their text, and so are in no store.
    unstored: Mutex<Vec<Arc<baseline::Unstored>>>,
}

impl Workbench {
    /// Reads the configuration and nothing else.
    pub fn open(location: &Location) -> Result<Self> {
        let here = std::env::current_dir().or_cannot("read", Path::new("the current folder"))?;
        let nearest =
            |name: &str| here.ancestors().map(|folder| folder.join(name)).find(|path| path.exists());
        // Away from any project, a workspace that is named brings its own project's settings.
        let of_workspace = || {
            let named = here.join(location.workspace.as_ref()?).canonicalize().ok()?;
            let project = if named.ends_with(WORKSPACE_FOLDER) { named.parent()? } else { &named };
            Some(project.join(config::FILE_NAME)).filter(|path| path.is_file())
        };
        let config_path = location
            .config
            .as_ref()
            .map(|path| here.join(path))
            .or_else(|| nearest(config::FILE_NAME))
            .or_else(of_workspace);
        let config = config_path.map(|path| Config::read(&path)).transpose()?.unwrap_or_default();
        let root = match location.workspace.as_ref().map(|path| here.join(path)) {
            Some(project) if project.join(WORKSPACE_FOLDER).is_dir() => project.join(WORKSPACE_FOLDER),
            Some(root) => root,
            None => nearest(WORKSPACE_FOLDER).unwrap_or_else(|| {
                config
                    .folder()
                    .filter(|project| here.starts_with(project))
                    .unwrap_or(&here)
                    .join(WORKSPACE_FOLDER)
            }),
        };
        let config = config.with_demo_of(&root)?;
        Ok(Self::new(root, config))
    }

    pub fn new(root: PathBuf, config: Config) -> Self {
        Self { store: Store::at(root), config, loaded: loaded::Cache::default(), unstored: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn thresholds(&self, app: &str) -> &Thresholds {
        &self.config.app(app).thresholds
    }

    /// Changes whenever any process writes to the workspace or a cases file. Cheap enough to poll.
    pub fn version(&self) -> Result<u64> {
        Ok(self.store.snapshot()?.version()
            ^ self.store.journals_version()
            ^ self.decisions_version()
            ^ self.cases_files_version())
    }

    /// Those with data and those that are only configured, in order of name.
    pub fn apps(&self) -> Result<Vec<String>> {
        let names: BTreeSet<_> =
            self.store.snapshot()?.apps().into_iter().chain(self.config.apps.keys().cloned()).collect();
        Ok(names.into_iter().collect())
    }

    /// The app that was named, which must exist, or else the only one.
    pub fn app(&self, named: Option<&str>) -> Result<String> {
        match (named, &self.apps()?[..]) {
            (Some(name), apps) if apps.iter().any(|app| app == name) => Ok(name.into()),
            (_, []) => Err(self.empty_workspace()),
            (None, [only]) => Ok(only.clone()),
            (Some(name), apps) => Err(no_such_app(name, apps)),
            (None, apps) => Err(Error::new("there are several apps")
                .hint(format!("Choose one with --app: {}.", apps.join(", ")))),
        }
    }

    fn empty_workspace(&self) -> Error {
        Error::not_found(format!("there are no runs in {}", self.root().display()))
            .hint("Add some with `flipside import FILE`, or look around with `flipside demo`.")
    }
}

pub fn no_such_app(name: &str, apps: &[String]) -> Error {
    Error::not_found(format!("there is no app `{name}`")).hint(format!("The apps are {}.", apps.join(", ")))
}
