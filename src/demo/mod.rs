//! The demo: simulated apps, the generator of sample-data/, and the loading of that data.

pub mod apps;
pub mod load;
pub mod story;

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{Result, error::OrCannot, model::Time, store::disk::private_folder};

/// The midnight that begins the story's last day, 27 March 2026, as sample-data/ has it.
const LAST_DAY: Time = Time::from_micros(20_539 * Time::MICROS_PER_DAY);

/// A folder that goes away when this is dropped.
pub fn scratch() -> Result<TempDir> {
    private_folder(&std::env::temp_dir())
}

fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content))
        .or_cannot("write", path)
}
