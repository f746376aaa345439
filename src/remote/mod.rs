//! A bucket or a shared folder that holds parcels. Each appears whole or not at all.

mod folder;
mod name;
mod s3;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
pub use name::{AppKey, ParcelName};
use object_store::{
    ObjectStore, ObjectStoreExt, buffered::BufWriter, local::LocalFileSystem, path::Path as Key,
};
use rayon::prelude::*;
use tokio::io::AsyncWriteExt;

use crate::{Error, Progress, Result, error::OrCannot, net};

const AT_ONCE: usize = 16;
const PARCELS: &str = "parcels";
/// An upload has this long, and a second more for each `SLOWEST_BYTES_A_SECOND` of it.
const UPLOAD_TIME: Duration = Duration::from_secs(120);
const SLOWEST_BYTES_A_SECOND: u64 = 4000;

/// How to reach a bucket.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub endpoint: Option<String>,
    pub profile: Option<String>,
    pub ask_metadata_server: bool,
}

pub struct Remote {
    pub address: String,
    /// The same for every spelling of the address.
    pub identity: String,
    objects: Arc<dyn ObjectStore>,
    prefix: Key,
    writer: Writer,
}

enum Writer {
    Bucket(Arc<dyn ObjectStore>),
    /// The folder of parcels.
    Folder(PathBuf),
}

impl Remote {
    /// `address` is `s3://BUCKET/PREFIX` or a folder. Unless it `is_new`, a folder must be a remote
    /// already, or empty.
    pub fn open(address: &str, access: &Access, is_new: bool) -> Result<Self> {
        match address.split_once("://") {
            Some(("s3", place)) if !place.contains('@') => {
                let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
                let s3::Bucket { reader, writer, server } = s3::connect(bucket, access)?;
                let prefix = Key::from(prefix).join(PARCELS);
                let (identity, writer) =
                    (format!("{server}/{bucket}/{prefix}"), Writer::Bucket(Arc::new(writer)));
                Ok(Self { address: address.into(), identity, objects: Arc::new(reader), prefix, writer })
            }
            Some(("file", path)) => Self::folder(Path::new(path), is_new),
            None => Self::folder(Path::new(address), is_new),
            Some(_) => Err(Error::new("that address is neither s3://BUCKET/PREFIX nor a folder")
                .hint("Name an S3-compatible server with --endpoint, and keep keys out of the address.")),
        }
    }

    fn folder(path: &Path, is_new: bool) -> Result<Self> {
        let address = path.display().to_string();
        let refusal = |problem: &str| {
            Error::not_found(format!("{problem} `{address}`"))
                .hint("Check the path, and that it is mounted. To start a new remote there, add --new.")
        };
        if path.join("commits").is_dir() {
            return Err(Error::new(format!("{address} is a workspace"))
                .hint("Sync both workspaces with a third folder, kept for that purpose."));
        }
        if is_new {
            // Its parent must exist: a share that is not mounted must not become a local folder.
            for folder in [path, &path.join(PARCELS)] {
                fs::create_dir(folder)
                    .or_else(|cause| if folder.is_dir() { Ok(()) } else { Err(cause) })
                    .or_cannot("create", folder)?;
            }
        } else if !path.is_dir() {
            return Err(refusal("there is no folder"));
        } else if !path.join(PARCELS).is_dir() && folder::has_other_files(path)? {
            return Err(refusal("there are other files, and no remote, in"));
        }
        let whole = path.canonicalize().or_cannot("read", path)?;
        let objects =
            LocalFileSystem::new_with_prefix(&whole).map_err(|cause| failure("read", &address, &cause))?;
        let (identity, writer) = (whole.display().to_string(), Writer::Folder(path.join(PARCELS)));
        Ok(Self { address, identity, objects: Arc::new(objects), prefix: PARCELS.into(), writer })
    }

    /// Nothing was ever written to it, as with the mount point of a share that is not mounted.
    pub fn is_bare_folder(&self) -> bool {
        matches!(&self.writer, Writer::Folder(parcels) if !parcels.exists())
    }

    fn key(&self, name: &ParcelName) -> Key {
        self.prefix.clone().join(name.app.to_string()).join(name.to_string())
    }

    /// Where a parcel is, for a message.
    pub fn place(&self, name: &ParcelName) -> String {
        format!("{}/parcels/{}/{name}", self.address.trim_end_matches('/'), name.app)
    }

    /// The parcels of these apps, or of all, with their sizes.
    pub fn list(&self, apps: Option<&[AppKey]>, progress: &Progress) -> Result<BTreeMap<ParcelName, u64>> {
        let of_app = |app: &AppKey| self.prefix.clone().join(app.to_string());
        let folders = apps.map_or(vec![self.prefix.clone()], |apps| apps.iter().map(of_app).collect());
        net::block_on(progress, async {
            let listings =
                stream::iter(&folders).flat_map_unordered(AT_ONCE, |folder| self.objects.list(Some(folder)));
            let objects: Vec<_> =
                listings.try_collect().await.map_err(|cause| failure("list", &self.address, &cause))?;
            let named = objects.iter().filter_map(|object| {
                let name = ParcelName::parse(object.location.filename()?)?;
                (self.key(&name) == object.location).then_some((name, object.size))
            });
            Ok(named.collect())
        })
    }

    /// Into nameless files in `folder`, in order. `None` for a parcel that has gone since the listing.
    pub fn download(
        &self,
        names: &[&ParcelName],
        folder: &Path,
        progress: &Progress,
    ) -> Result<Vec<Option<File>>> {
        let download = async |name: &ParcelName| {
            let failed = |cause| failure("read", &self.place(name), &cause);
            let mut parts = match self.objects.get(&self.key(name)).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                other => other.map_err(failed)?.into_stream(),
            };
            let mut file = tempfile::tempfile_in(folder).or_cannot("write to", folder)?;
            while let Some(bytes) = parts.try_next().await.map_err(failed)? {
                file.write_all(&bytes).or_cannot("write to", folder)?;
                progress.advance(bytes.len() as u64)?;
            }
            Ok(Some(file))
        };
        net::block_on(
            progress,
            stream::iter(names).map(|name| download(name)).buffered(AT_ONCE).try_collect(),
        )
    }

    /// Each file stands at its start.
    pub fn upload(&self, parcels: Vec<(&ParcelName, File)>, progress: &Progress) -> Result<()> {
        let sent = match &self.writer {
            Writer::Bucket(bucket) => self.upload_to(bucket, parcels, progress),
            Writer::Folder(root) => parcels.into_par_iter().try_for_each(|(name, file)| {
                progress.check()?;
                folder::write(&root.join(name.app.to_string()).join(name.to_string()), file)
            }),
        };
        progress.check()?;
        sent.map_err(|error| {
            error.hint("Check your access and the space there, and sync again. Nothing is lost. With read access alone, add --pull-only.")
        })
    }

    fn upload_to(
        &self,
        bucket: &Arc<dyn ObjectStore>,
        parcels: Vec<(&ParcelName, File)>,
        progress: &Progress,
    ) -> Result<()> {
        // They share one line, so each may take as long as all of them.
        let bytes: u64 = parcels.iter().filter_map(|(_, file)| file.metadata().ok()).map(|it| it.len()).sum();
        let time = UPLOAD_TIME + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND);
        let upload = async |(name, file): (&ParcelName, File)| {
            let mut out = BufWriter::new(bucket.clone(), self.key(name)).with_max_concurrency(2);
            let mut file = tokio::io::BufReader::with_capacity(1 << 18, tokio::fs::File::from_std(file));
            let sent = tokio::time::timeout(time, async {
                tokio::io::copy_buf(&mut file, &mut out).await?;
                out.shutdown().await
            });
            let sent = sent.await.unwrap_or_else(|late| Err(late.into()));
            sent.map_err(|cause| failure("write", &self.place(name), &cause))
        };
        net::block_on(progress, stream::iter(parcels).map(upload).buffer_unordered(AT_ONCE).try_collect())
    }

    /// What uploads that were killed have left. A bucket shows no such thing.
    pub fn remove_drafts(&self) -> Result<()> {
        match &self.writer {
            Writer::Folder(parcels) => folder::remove_drafts(parcels),
            Writer::Bucket(_) => Ok(()),
        }
    }

    pub fn delete(&self, name: &ParcelName, progress: &Progress) -> Result<()> {
        net::block_on(progress, async {
            match self.objects.delete(&self.key(name)).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
                Err(cause) => Err(failure("remove", &self.place(name), &cause)),
            }
        })
    }
}

/// Of a server's reply only the error code is kept, since the rest may repeat a session token.
fn failure(action: &str, place: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause).to_string();
    let code = root.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let summary = root.split(['<', '{', '\n']).next().unwrap_or_default().trim_end_matches([' ', ':']);
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    Error::new(format!("cannot {action} {place}: {summary}{code}"))
        .hint("Check the address, the region and your access to it, and sync again. Nothing is lost.")
}
