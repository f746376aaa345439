//! Keeps attempts' text in a scratch file with no name, so that memory holds only their facts.

use std::{
    fs::File,
    ops::Range,
    os::unix::fs::FileExt,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;

use crate::{
    Error, Result, locked,
    model::{AttemptText, Payload, ScoreText, TextSource},
};

const ABSENT: u8 = 0;
const TEXT: u8 = 1;
const JSON: u8 = 2;

const WINDOW_BYTES: u64 = 128 << 10;

#[derive(Debug, Clone, Copy, Default)]
pub struct Stored {
    offset: u64,
    length: usize,
    digest: u64,
}

impl Stored {
    fn end(self) -> u64 {
        self.offset + self.length as u64
    }
}

/// Each field is a kind and, unless it is absent, a length and its bytes.
pub fn encode(text: &AttemptText, out: &mut Vec<u8>) -> Stored {
    let start = out.len();
    let own = text.fields().map(|field| match field {
        None => (ABSENT, ""),
        Some(Payload::Text(text)) => (TEXT, text.as_str()),
        Some(Payload::Json(json)) => (JSON, json.as_str()),
    });
    let of_scores = text.scores.iter().flat_map(ScoreText::fields);
    let of_scores = of_scores.map(|field| field.as_deref().map_or((ABSENT, ""), |text| (TEXT, text)));
    for (kind, text) in own.into_iter().chain(of_scores) {
        out.push(kind);
        if kind != ABSENT {
            out.extend((text.len() as u32).to_le_bytes());
            out.extend_from_slice(text.as_bytes());
        }
    }
    Stored { offset: start as u64, length: out.len() - start, digest: text.digest() }
}

fn decode(mut bytes: &[u8]) -> Option<AttemptText> {
    fn field(bytes: &mut &[u8]) -> Option<Option<Payload>> {
        let kind = *bytes.split_off_first()?;
        if kind == ABSENT {
            return Some(None);
        }
        let length = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
        let text = simdutf8::basic::from_utf8(bytes.split_off(..length as usize)?).ok()?.to_owned();
        Some(Some(if kind == JSON { Payload::Json(text) } else { Payload::Text(text) }))
    }
    let mut text = AttemptText::default();
    for slot in text.fields_mut() {
        *slot = field(&mut bytes)?;
    }
    while !bytes.is_empty() {
        let mut score = ScoreText::default();
        for slot in score.fields_mut() {
            *slot = field(&mut bytes)?.map(|(Payload::Text(text) | Payload::Json(text))| text);
        }
        text.scores.push(score);
    }
    Some(text)
}

fn cannot(action: &str) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::io(action, &std::env::temp_dir(), &cause)
}

/// Any thread can add to it.
pub struct SpoolFile {
    file: File,
    length: AtomicU64,
}

impl SpoolFile {
    /// Readings that are alive together share one file, or a folder of logs would use up the
    /// process's file descriptors.
    fn shared() -> Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<SpoolFile>> = Mutex::new(Weak::new());
        let mut current = locked(&CURRENT);
        if let Some(file) = current.upgrade() {
            return Ok(file);
        }
        let file = tempfile::tempfile().map_err(cannot("write in"))?;
        let file = Arc::new(Self { file, length: AtomicU64::new(0) });
        *current = Arc::downgrade(&file);
        Ok(file)
    }

    /// Gives the offset at which the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.length.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(bytes, offset).map_err(cannot("write in"))?;
        Ok(offset)
    }
}

pub struct Spool {
    file: Arc<SpoolFile>,
    rows: Vec<Stored>,
    /// The further rows that make up an attempt.
    parts: HashMap<u32, Vec<u32>>,
    /// Scores with no text that were added to an attempt.
    added_scores: HashMap<u32, usize>,
    /// The rows that were read last, and their bytes.
    window: Mutex<(Range<usize>, Vec<u8>)>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self {
            file: SpoolFile::shared()?,
            rows: Vec::new(),
            parts: HashMap::default(),
            added_scores: HashMap::default(),
            window: Mutex::default(),
        })
    }

    pub fn file(&self) -> Arc<SpoolFile> {
        self.file.clone()
    }

    /// Numbers a text whose batch was appended at `offset`.
    pub fn register(&mut self, offset: u64, stored: Stored) -> u32 {
        self.rows.push(Stored { offset: offset + stored.offset, ..stored });
        self.rows.len() as u32 - 1
    }

    pub fn join(&mut self, row: u32, part: u32) {
        self.parts.entry(row).or_default().push(part);
    }

    pub fn add_scores(&mut self, row: u32, count: usize) {
        self.added_scores.insert(row, count);
    }

    fn read(&self, row: u32) -> Result<AttemptText> {
        let (row, damaged) =
            (row as usize, || Error::new(format!("the scratch copy of row {row} is damaged")));
        let stored = self.rows.get(row).ok_or_else(damaged)?;
        let mut window = locked(&self.window);
        let (rows, bytes) = &mut *window;
        if !rows.contains(&row) {
            // Rows are mostly asked for in the file's order, and then one read serves many.
            let goes_on = |pair: &&[Stored]| {
                row == rows.end
                    && pair[0].end() == pair[1].offset
                    && pair[1].end() - stored.offset <= WINDOW_BYTES
            };
            let last = row + self.rows[row..].windows(2).take_while(goes_on).count();
            *rows = 0..0;
            bytes.resize((self.rows[last].end() - stored.offset) as usize, 0);
            self.file.file.read_exact_at(bytes, stored.offset).map_err(cannot("read in"))?;
            *rows = row..last + 1;
        }
        let start = (stored.offset - self.rows[rows.start].offset) as usize;
        let text = decode(&bytes[start..start + stored.length]).ok_or_else(damaged);
        if stored.length as u64 > WINDOW_BYTES || row + 1 == self.rows.len() {
            *window = Default::default();
        }
        text
    }
}

impl TextSource for Spool {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let mut text = self.read(row)?;
        for &part in self.parts.get(&row).into_iter().flatten() {
            let mut part = self.read(part)?;
            for (field, more) in text.fields_mut().into_iter().zip(part.fields_mut()) {
                *field = field.take().or(more.take());
            }
            text.scores.append(&mut part.scores);
        }
        let added = self.added_scores.get(&row).copied().unwrap_or(0);
        text.scores.resize(text.scores.len() + added, ScoreText::default());
        Ok(text)
    }

    fn hides_secrets(&self) -> bool {
        true
    }

    fn digest(&self, row: u32) -> Result<u64> {
        match self.rows.get(row as usize) {
            Some(stored) if !self.parts.contains_key(&row) && !self.added_scores.contains_key(&row) => {
                Ok(stored.digest)
            }
            _ => Ok(self.text(row)?.digest()),
        }
    }
}
