//! What a CI service says of the job that it is running: GitHub Actions, GitLab, Buildkite or CircleCI.

use serde_json::Value;

use crate::model::{RunMeta, is_same_commit};

/// A pull request's branch comes first.
const BRANCH: [&str; 5] =
    ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "CIRCLE_BRANCH"];
const COMMIT: [&str; 4] = ["GITHUB_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT", "CIRCLE_SHA1"];
const DEFAULT_BRANCH: [&str; 2] = ["CI_DEFAULT_BRANCH", "BUILDKITE_PIPELINE_DEFAULT_BRANCH"];
/// Set for a pull request alone, though Buildkite's is otherwise `false`.
const PULL_REQUEST: [&str; 4] =
    ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "BUILDKITE_PULL_REQUEST", "CIRCLE_PR_NUMBER"];

/// Empty outside CI.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CiJob {
    pub commit: Option<String>,
    pub default_branch: Option<String>,
    branch: Option<String>,
    /// For a pull request, the branch that it would join, or its number.
    pull_request: Option<String>,
}

impl CiJob {
    pub fn from_environment() -> Self {
        let of_event = || {
            let event: Value =
                serde_json::from_slice(&std::fs::read(first_set(&["GITHUB_EVENT_PATH"])?).ok()?).ok()?;
            event["repository"]["default_branch"].as_str().map(String::from)
        };
        let pull_request = first_set(&PULL_REQUEST).filter(|value| value != "false");
        Self {
            // Buildkite says HEAD until it has checked out.
            commit: first_set(&COMMIT).filter(|commit| commit != "HEAD"),
            default_branch: first_set(&DEFAULT_BRANCH).or_else(of_event),
            branch: first_set(&BRANCH),
            pull_request: pull_request.or_else(|| first_set(&["GITHUB_HEAD_REF"]).map(|_| String::new())),
        }
    }

    pub fn is_for_a_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    /// Gives a file's run the job's commit and branch where it names none, and returns what it gave.
    /// A run of another commit was not made by this job.
    pub fn complete(&self, run: &mut RunMeta) -> String {
        let is_of_another_job = run
            .commit
            .as_ref()
            .zip(self.commit.as_ref())
            .is_some_and(|(its, ours)| !is_same_commit(its, ours));
        if run.provenance.found.is_some() || is_of_another_job && self.pull_request.is_none() {
            return String::new();
        }
        let mut given = String::new();
        for (field, of_job) in
            [(&mut run.commit, self.commit.clone()), (&mut run.branch, self.branch_of(None))]
        {
            if field.is_none() {
                given.extend(of_job.as_deref());
                *field = of_job;
            }
        }
        given
    }

    /// The branch that is checked out, else the job's. A fork's pull request often comes from the
    /// fork's own `main`, which must not pass for the project's.
    pub fn branch_of(&self, checked_out: Option<String>) -> Option<String> {
        let branch = checked_out.or_else(|| self.branch.clone())?;
        let Some(target) = &self.pull_request else { return Some(branch) };
        let could_be_main =
            [target, "main", "master"].contains(&&*branch) || self.default_branch.as_ref() == Some(&branch);
        Some(if could_be_main { format!("pull-request/{branch}") } else { branch })
    }
}

fn first_set(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}
