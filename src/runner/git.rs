//! Which code a run tries, as git knows it.

use std::{
    path::Path,
    process::{Command, Stdio},
};

/// Where CI services name the branch of a checkout that is on none. A pull request's comes first.
const BRANCH_VARIABLES: [&str; 5] =
    ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "CIRCLE_BRANCH"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Checkout {
    pub commit: Option<String>,
    pub branch: Option<String>,
    /// The first file that differs from the commit.
    pub changed: Option<String>,
}

impl Checkout {
    /// Empty outside a repository, and in a folder that its repository ignores.
    pub fn of(project: &Path, workspace: &Path) -> Self {
        Self::read(project, workspace).unwrap_or_default()
    }

    fn read(project: &Path, workspace: &Path) -> Option<Self> {
        let git = |arguments: &[&str]| {
            let mut command = Command::new("git");
            command.arg("--no-optional-locks").args(arguments).current_dir(project).stdin(Stdio::null());
            let output = command.output().ok().filter(|output| output.status.success())?;
            Some(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let top = git(&["rev-parse", "--show-toplevel"])?;
        if git(&["check-ignore", "--quiet", "."]).is_some() {
            return None;
        }
        let workspace = workspace.canonicalize().unwrap_or_default();
        let inside = workspace.strip_prefix(top.trim_end_matches('\n')).ok().and_then(Path::to_str);
        let aside =
            inside.filter(|path| !path.is_empty()).map(|path| format!(":(top,exclude,literal){path}"));
        let arguments = ["status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--", ":/"];
        let status = git(&arguments.into_iter().chain(aside.as_deref()).collect::<Vec<_>>())?;
        // An unborn commit is "(initial)", and no branch is "(detached)".
        let header = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.filter(|value| !value.starts_with('(')).map(String::from)
        };
        let of_ci =
            || BRANCH_VARIABLES.iter().find_map(|name| std::env::var(name).ok().filter(|is| !is.is_empty()));
        let changed = status.lines().find(|line| !line.starts_with('#'));
        Some(Self {
            commit: header("# branch.oid "),
            branch: header("# branch.head ").or_else(of_ci),
            changed: changed.and_then(|line| line.rsplit([' ', '\t']).next()).map(Into::into),
        })
    }

    /// The commit, when the files are exactly that commit's.
    pub fn clean_commit(&self) -> Option<&str> {
        self.commit.as_deref().filter(|_| self.changed.is_none())
    }
}
