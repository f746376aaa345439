//! A second copy of every commit record: in the checkpoint, or until the next one in its log. The
//! checkpoint saves opening each record, and either stands in for one that is damaged or lost.
//! Neither is synced, since a copy that is torn is only ignored.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::Write,
    sync::Arc,
};

use super::{
    catalog::Catalog,
    commit::{Commit, read_sealed, seal, unseal},
    folder::{self, Folder},
};
use crate::{Result, error::OrCannot};

const LONGEST_LOG: u64 = 256 << 10;

pub type Commits = BTreeMap<String, Arc<Commit>>;

fn by_id(commits: impl IntoIterator<Item = Commit>, folder: &Folder) -> Commits {
    let sound = commits.into_iter().filter(Commit::has_plain_names);
    sound.map(|commit| (commit.id.clone(), commit.found_in(folder))).collect()
}

pub fn read_checkpoint(folder: &Folder) -> Commits {
    by_id(read_sealed::<Vec<Commit>>(&folder.checkpoint()).unwrap_or_default(), folder)
}

/// Those of the log as well.
pub fn read_all(folder: &Folder) -> Commits {
    let log = fs::read(folder.checkpoint_log()).unwrap_or_default();
    let lines: Vec<_> = log.split_inclusive(|&byte| byte == b'\n').collect();
    let logged = lines.windows(2).filter_map(|pair| unseal(&pair.concat()).ok());
    read_checkpoint(folder).into_iter().chain(by_id(logged, folder)).collect()
}

pub fn log(folder: &Folder, record: &[u8]) {
    let log = File::options().create(true).append(true).open(folder.checkpoint_log());
    // The line end closes an entry that a kill cut short.
    log.and_then(|mut log| log.write_all(&[b"\n", record].concat())).ok();
}

pub fn log_is_long(folder: &Folder) -> bool {
    folder.checkpoint_log().metadata().is_ok_and(|log| log.len() > LONGEST_LOG)
}

impl Catalog {
    /// Afterwards nothing is left of replaced segments in the log or among the proofs.
    pub fn write_checkpoint(&self, folder: &Folder) -> Result<()> {
        let (draft, path) = (folder.root().join("checkpoint.new"), folder.checkpoint());
        fs::write(&draft, seal(&self.commits.values().collect::<Vec<_>>())?).or_cannot("write", &draft)?;
        fs::rename(&draft, &path).or_cannot("write", &path)?;
        folder::remove(&folder.checkpoint_log())?;

        let live: HashSet<&str> = self.live.iter().map(|segment| &*segment.id).collect();
        for name in folder::list(&folder.proofs())? {
            if name
                .split_once('.')
                .is_some_and(|(id, _)| Commit::of_segment(id).is_some() && !live.contains(id))
            {
                folder::remove(&folder.proofs().join(name))?;
            }
        }
        Ok(())
    }
}
