//! Workspaces that share a remote: a folder, or the bucket that FLIPSIDE_TEST_BUCKET names.

mod access;
mod bundle;
mod merging;
mod purging;
mod released;

use serde_json::Value;

use crate::support::Project;

struct Team {
    address: String,
    folder: Project,
}

impl Team {
    fn new() -> Self {
        let team = Self::in_a_folder();
        let in_bucket = |bucket| format!("s3://{bucket}/team-{:x}", fastrand::u64(..));
        Self { address: std::env::var("FLIPSIDE_TEST_BUCKET").map_or(team.address, in_bucket), ..team }
    }

    fn in_a_folder() -> Self {
        let folder = Project::new();
        Self { address: folder.path("shared").display().to_string(), folder }
    }

    #[track_caller]
    fn sync(&self, project: &Project) -> Value {
        self.sync_with(project, &[])
    }

    #[track_caller]
    fn sync_with(&self, project: &Project, flags: &[&str]) -> Value {
        project.json(&[&["sync", &*self.address], flags].concat())
    }

    #[track_caller]
    fn sync_in_turn<const N: usize>(&self, projects: [&Project; N]) {
        for project in projects {
            self.sync(project);
        }
    }

    fn newcomer(&self) -> Project {
        let project = Project::new();
        self.sync(&project);
        project
    }
}

/// Every row of the main views, in a fixed order.
fn everything(project: &Project) -> Vec<Value> {
    let rows = |view| project.json(&["sql", &format!("FROM {view} ORDER BY ALL")]);
    ["runs", "results", "scores", "labels", "golden_cases", "traces"].map(rows).into()
}

fn column(project: &Project, sql: &str) -> Vec<String> {
    let rows = project.json(&["sql", &format!("SELECT #1::VARCHAR AS it FROM ({sql}) ORDER BY 1")]);
    rows.as_array().unwrap().iter().map(|row| row["it"].as_str().unwrap().into()).collect()
}

fn run_ids(project: &Project) -> Vec<String> {
    column(project, "SELECT run_id FROM runs")
}
