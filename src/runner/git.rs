//! Which code a run tries, as git knows it.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use itertools::Itertools;

use super::ci::CiJob;
use crate::model::{Ancestry, digest};

/// A branch that left main longer ago than this must be updated before it can be gated.
const MOST_ANCESTORS: &str = "--max-count=20000";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Checkout {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub default_branch: Option<String>,
    /// The first tracked file that differs from the commit.
    pub edited: Option<String>,
    /// The first file that git neither tracks nor ignores.
    pub untracked: Option<String>,
    repository: Option<Repository>,
}

#[derive(Debug, Clone, PartialEq)]
struct Repository {
    project: PathBuf,
    /// Pathspecs for everything but the workspace.
    paths: Vec<String>,
}

impl Checkout {
    /// Empty outside a repository, in a folder that its repository ignores, and inside the workspace.
    pub fn of(project: &Path, workspace: &Path) -> Self {
        Self::read(project, workspace).unwrap_or_default()
    }

    fn read(project: &Path, workspace: &Path) -> Option<Self> {
        let mut repository = Repository { project: project.canonicalize().ok()?, paths: vec![":/".into()] };
        let workspace = workspace.canonicalize().ok();
        let top = repository.git(&["rev-parse", "--show-toplevel"])?;
        let is_in_workspace = workspace.as_ref().is_some_and(|root| repository.project.starts_with(root));
        if is_in_workspace || repository.git(&["check-ignore", "--quiet", "."]).is_some() {
            return None;
        }
        let inside = workspace.as_ref().and_then(|root| root.strip_prefix(top.trim_end_matches('\n')).ok());
        repository.paths.extend(inside.map(|path| format!(":(top,exclude,literal){}", path.display())));

        let status =
            repository.over_files(&["status", "--porcelain=v2", "--branch", "--untracked-files=normal"])?;
        // An unborn commit is "(initial)", and no branch is "(detached)".
        let header = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.filter(|value| !value.starts_with('(')).map(String::from)
        };
        let edited = status.lines().find(|line| !line.starts_with(['#', '?']));
        let (job, commit) = (CiJob::from_environment(), header("# branch.oid "));
        let of_remote = repository.git(&["symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"]);
        let of_remote = of_remote.and_then(|name| Some(name.trim().strip_prefix("origin/")?.to_owned()));
        Some(Self {
            branch: job.branch_of(header("# branch.head ")),
            default_branch: job.default_branch.or(of_remote),
            // Before the first commit there is nothing for a file to differ from.
            edited: commit
                .as_ref()
                .and(edited)
                .and_then(|line| line.rsplit([' ', '\t']).next())
                .map(Into::into),
            untracked: status.lines().find_map(|line| line.strip_prefix("? ")).map(Into::into),
            repository: Some(repository),
            commit,
        })
    }

    /// The first file that makes the checkout other than its commit.
    pub fn changed(&self) -> Option<&str> {
        self.edited.as_deref().or(self.untracked.as_deref())
    }

    /// The commit, when the files are exactly that commit's.
    pub fn clean_commit(&self) -> Option<&str> {
        self.commit.as_deref().filter(|_| self.changed().is_none())
    }

    /// Differs whenever the commit or a tracked file does.
    pub fn digest(&self) -> String {
        let edits = self.repository.as_ref().filter(|_| self.edited.is_some());
        let diff = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--binary", "HEAD"];
        digest(&(&self.commit, edits.and_then(|repository| repository.over_files(&diff))))
    }

    /// Differs between two clones, also at the same path on two machines.
    pub fn id(&self) -> Option<String> {
        let project = &self.repository.as_ref()?.project;
        let folder = fs::metadata(project).ok()?;
        Some(digest(&(project.to_string_lossy(), folder.ino(), folder.created().ok())))
    }

    /// True for a file in the repository that git does not track, also one that it ignores.
    pub fn is_untracked(&self, file: &Path) -> bool {
        let is_tracked = |repository: &Repository| {
            let path = format!(":(literal){}", file.display());
            repository.git(&["ls-files", "--error-unmatch", "--", &path]).is_some()
        };
        self.commit.is_some() && file.exists() && !self.repository.iter().any(is_tracked)
    }

    /// Those of `commits` that this clone has. They may come from a user's file.
    pub fn known<'a>(&self, commits: &[&'a str]) -> Vec<&'a str> {
        let hashes = commits.iter().copied().filter(|commit| is_hash(commit)).collect_vec();
        let Some(repository) = self.repository.as_ref().filter(|_| !hashes.is_empty()) else {
            return Vec::new();
        };
        let found =
            repository.git(&[&["rev-list", "--no-walk", "--ignore-missing"], &hashes[..], &["--"]].concat());
        let found = found.unwrap_or_default();
        hashes
            .into_iter()
            .filter(|hash| found.lines().any(|line| line.starts_with(&hash.to_lowercase())))
            .collect()
    }

    /// Every ancestor that this clone knows of, with no commit after one of its own ancestors.
    pub fn ancestry(&self, commit: &str) -> Option<Ancestry> {
        let repository = self.repository.as_ref().filter(|_| is_hash(commit))?;
        let listed =
            repository.git(&["rev-list", "--topo-order", "--parents", MOST_ANCESTORS, commit, "--"])?;
        let mut commits =
            listed.lines().skip(1).filter_map(|line| line.split(' ').next()).map(String::from).collect_vec();
        // Where a shallow clone's history is cut, a commit seems to have no parents, but still names them.
        let listed_in_full = commits.len();
        for cut in listed.lines().filter(|line| !line.contains(' ')) {
            let object = repository.git(&["cat-file", "commit", cut]).unwrap_or_default();
            let headers = object.lines().take_while(|line| !line.is_empty());
            commits.extend(headers.filter_map(|line| line.strip_prefix("parent ")).map(String::from));
        }
        Some(Ancestry { shallow: commits.len() > listed_in_full, commits })
    }

    /// A file of the project as a branch has it: the remote's branch, else the local one.
    pub fn file_on(&self, branch: &str, file: &Path) -> Option<String> {
        let repository = self.repository.as_ref()?;
        let places = [format!("refs/remotes/origin/{branch}"), format!("refs/heads/{branch}")];
        places
            .iter()
            .find_map(|place| repository.git(&["cat-file", "blob", &format!("{place}:./{}", file.display())]))
    }

    pub fn user(&self) -> Option<String> {
        let name = self.repository.as_ref()?.git(&["config", "user.name"])?;
        Some(name.trim().to_owned()).filter(|name| !name.is_empty())
    }
}

impl Repository {
    fn git(&self, arguments: &[&str]) -> Option<String> {
        let mut command = Command::new("git");
        command.arg("--no-optional-locks").args(arguments).current_dir(&self.project).stdin(Stdio::null());
        let output = command.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn over_files(&self, arguments: &[&str]) -> Option<String> {
        let paths = self.paths.iter().map(String::as_str);
        self.git(&arguments.iter().copied().chain(["--"]).chain(paths).collect_vec())
    }
}

/// Only these reach git's command line, where other text could be an option.
fn is_hash(commit: &str) -> bool {
    (7..=64).contains(&commit.len()) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}
