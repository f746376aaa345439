//! Writes one table in each form that Flipside reads.

use std::{
    io::{Cursor, Write},
    sync::Arc,
};

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use serde_json::{Map, Value};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// The header, then the rows.
pub type Grid = Vec<Vec<String>>;

/// A line for each row, with `|` between cells.
pub fn grid(text: &str) -> Grid {
    text.trim().lines().map(|line| line.split('|').map(|cell| cell.trim().into()).collect()).collect()
}

pub fn delimited(grid: &Grid, separator: u8, terminator: csv::Terminator) -> Vec<u8> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer =
        builder.delimiter(separator).terminator(terminator).flexible(true).from_writer(Vec::new());
    grid.iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

pub fn csv(grid: &Grid) -> Vec<u8> {
    delimited(grid, b',', csv::Terminator::Any(b'\n'))
}

fn objects(grid: &Grid) -> impl Iterator<Item = Value> {
    grid[1..].iter().map(|row| {
        let filled = grid[0].iter().zip(row).filter(|(_, cell)| !cell.is_empty());
        filled.map(|(name, cell)| (name.clone(), cell.as_str().into())).collect::<Map<_, _>>().into()
    })
}

pub fn jsonl(grid: &Grid) -> Vec<u8> {
    super::lines(objects(grid)).into()
}

pub fn json(grid: &Grid) -> Vec<u8> {
    serde_json::to_vec_pretty(&objects(grid).collect::<Vec<_>>()).unwrap()
}

pub fn workbook(sheets: &[(&str, &Grid)]) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    for (name, grid) in sheets {
        book.add_worksheet().set_name(*name).unwrap().write_row_matrix(0, 0, *grid).unwrap();
    }
    book.save_to_buffer().unwrap()
}

pub fn xlsx(grid: &Grid) -> Vec<u8> {
    workbook(&[("Sheet1", grid)])
}

pub fn parquet(grid: &Grid) -> Vec<u8> {
    let column = |(index, name)| {
        let cells = grid[1..].iter().map(|row| Some(&row[index]).filter(|cell: &&String| !cell.is_empty()));
        (name, Arc::new(cells.collect::<StringArray>()) as ArrayRef)
    };
    let batch = RecordBatch::try_from_iter(grid[0].iter().enumerate().map(column)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

pub fn zip(method: CompressionMethod, members: &[(String, String)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// With the byte-order mark that Excel's "Unicode text" has.
pub fn utf16(bytes: &[u8]) -> Vec<u8> {
    let units = std::iter::once(0xfeff).chain(str::from_utf8(bytes).unwrap().encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

pub type Form = (&'static str, fn(&Grid) -> Vec<u8>);

pub const FORMATS: [Form; 8] = [
    ("csv", csv),
    ("tsv", |grid| delimited(grid, b'\t', csv::Terminator::CRLF)),
    ("jsonl", jsonl),
    ("json", json),
    ("xlsx", xlsx),
    ("parquet", parquet),
    ("gzip", |grid| gzip(&jsonl(grid))),
    ("zstd", |grid| zstd(&parquet(grid))),
];
