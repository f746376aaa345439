//! Opens a file or standard input, unpacks it, decodes it and counts the bytes for the progress bar.

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::BLOCK_BYTES;
use crate::{Error, Progress, Result, error::OrCannot, import::limits};

pub const STAGE: &str = "Reading";

pub fn display_name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

pub fn not_utf8() -> Error {
    Error::new("the text is not UTF-8")
        .hint("Name its encoding, as in --encoding windows-1252, or save it as UTF-8.")
}

/// Our own errors pass through readers inside an [`io::Error`].
pub fn from_io(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| {
        Error::new(format!("cannot be read: {cause}"))
            .hint("The file may be damaged or cut short. Write or copy it again.")
    })
}

/// Tells `seen` the size of each read, and fails when that does.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

pub struct Stream {
    /// Bytes that were looked at and are still to be read.
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + Send>,
    /// The same bytes, where they are a plain file on disk.
    file: Option<File>,
}

impl Stream {
    pub fn of(reader: impl Read + Send + 'static) -> Self {
        Self { head: Cursor::default(), rest: Box::new(reader), file: None }
    }

    /// `-` is standard input.
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let (reader, file, size): (Box<dyn Read + Send>, _, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), None, 0)
        } else {
            let file = File::open(path).or_cannot("read", path)?;
            let about = file.metadata().or_cannot("read", path)?;
            if about.is_dir() {
                return Err(Error::new(format!("{} is a folder", path.display())).hint("Name a file in it."));
            }
            let again = file.try_clone().ok().filter(|_| about.is_file());
            (Box::new(file), again, about.len())
        };
        progress.begin(STAGE, size);
        let progress = progress.clone();
        Ok(Self { file, ..Self::of(Watched(reader, move |count| progress.advance(count))) })
    }

    /// The next `length` bytes, or all that remain, without consuming them.
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        let head = self.head.get_mut();
        let missing = length.saturating_sub(head.len());
        self.rest.by_ref().take(missing as u64).read_to_end(head).map_err(from_io)?;
        Ok(head)
    }

    /// Undoes gzip or zstd.
    pub fn unpacked(mut self) -> Result<Self> {
        let is_gzip = match self.peek(4)? {
            [0x1f, 0x8b, ..] => true,
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => false,
            _ => return Ok(self),
        };
        let packed = Arc::new(AtomicU64::new(0));
        let counter = packed.clone();
        let counted = Watched(self, move |count| {
            counter.fetch_add(count, Relaxed);
            Ok(())
        });
        let decoder: Box<dyn Read + Send> = if is_gzip {
            Box::new(flate2::read::MultiGzDecoder::new(counted))
        } else {
            Box::new(zstd::Decoder::new(counted).map_err(from_io)?)
        };
        let mut unpacked = 0;
        Ok(Self::of(Watched(decoder, move |count| {
            unpacked += count;
            limits::check_expansion(packed.load(Relaxed), unpacked)
        })))
    }

    /// As UTF-8, from the encoding that a byte-order mark or the user names.
    pub fn decoded(self, encoding: Option<&str>) -> Result<Self> {
        let named = |label: &str| {
            let known = [label.to_owned(), label.replace('-', ""), label.replace('_', "-")];
            known.iter().find_map(|label| Encoding::for_label(label.as_bytes())).ok_or_else(|| {
                Error::new(format!("there is no encoding named {label:?}"))
                    .hint("Use a name such as utf-8, utf-16le, windows-1252 or shift_jis.")
            })
        };
        // Decoding UTF-8 would replace bad bytes silently, where passing it through reports them.
        let encoding = encoding.map(named).transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8);
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Self::of(builder.build(self)))
    }

    /// For formats that are read out of order. A pipe or a packed file is first copied to scratch.
    pub fn into_file(mut self) -> Result<File> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut copy = tempfile::tempfile().or_cannot("write in", &std::env::temp_dir())?;
                io::copy(&mut self, &mut copy).map_err(from_io)?;
                copy
            }
        };
        file.rewind().map_err(from_io)?;
        Ok(file)
    }

    /// Adds a block to the start of a record in `buffer`, or as much again if that is more. False
    /// at the end of the stream.
    pub fn extend(&mut self, buffer: &mut Vec<u8>) -> Result<bool> {
        let room = limits::RECORD_BYTES.checked_sub(buffer.len()).ok_or_else(limits::record_too_large)?;
        let wanted = buffer.len().min(room + 1).max(BLOCK_BYTES);
        // `read_to_end` would start each block with small reads.
        let mut filled = buffer.len();
        buffer.reserve_exact(wanted);
        buffer.resize(filled + wanted, 0);
        while filled < buffer.len() {
            match self.read(&mut buffer[filled..]) {
                Ok(0) => {
                    buffer.truncate(filled);
                    return Ok(false);
                }
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(from_io(cause)),
            }
        }
        Ok(true)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.rest.read(buffer),
            count => Ok(count),
        }
    }
}
