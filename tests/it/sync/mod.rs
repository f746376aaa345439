//! Workspaces that share a remote: a folder, or the bucket that FLIPSIDE_TEST_BUCKET names.

mod access;
mod bucket;
mod bundle;
mod chance;
mod merging;
mod purging;
mod reach;
mod released;
mod traceless;

use std::{fs, path::PathBuf};

use serde_json::Value;

use crate::support::{Project, parquet_rows};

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
        fs::create_dir(folder.path("shared")).unwrap();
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

/// Every byte of the files and of what parcels hold, with every Parquet row decoded too.
fn decoded(files: Vec<PathBuf>) -> String {
    let unpacked = Project::new();
    for (number, file) in files.iter().enumerate() {
        if let Ok(mut zip) = zip::ZipArchive::new(fs::File::open(file).unwrap()) {
            zip.extract(unpacked.path(&number.to_string())).unwrap();
        }
    }
    let files = [files, unpacked.files("")].concat();
    let raw = files.iter().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
    raw.collect::<String>() + &parquet_rows(files)
}

fn on_the_remote(team: &Team) -> String {
    decoded(team.folder.files("shared"))
}
