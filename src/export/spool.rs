//! Lines kept on disk, for a destination that must know something of all the rows before the first.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
};

use serde::Serialize;

use crate::{Error, Result};

pub struct Spool {
    file: BufWriter<File>,
    pub count: usize,
}

fn failed(cause: io::Error) -> Error {
    Error::io("use a temporary file in", &std::env::temp_dir(), &cause)
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile().map_err(failed)?), count: 0 })
    }

    /// `text` has no line break.
    pub fn push(&mut self, text: &str) -> Result<()> {
        self.count += 1;
        writeln!(self.file, "{text}").map_err(failed)
    }

    pub fn push_json(&mut self, value: &impl Serialize) -> Result<()> {
        self.push(&serde_json::to_string(value).map_err(|cause| failed(cause.into()))?)
    }

    pub fn lines(self) -> Result<impl Iterator<Item = Result<String>>> {
        let mut file = self.file.into_inner().map_err(|cause| failed(cause.into_error()))?;
        file.rewind().map_err(failed)?;
        Ok(BufReader::new(file).lines().map(|line| line.map_err(failed)))
    }
}
