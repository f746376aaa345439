//! JSON: a command's own, a table as an array of objects, or a report with its tables by name.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{
    Content, Tab,
    destination::{Out, Written},
};
use crate::{
    Progress,
    model::{Cell, Table},
};

struct Object<'a>(&'a [String], &'a [Cell]);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

/// Each row, keyed by its columns' names.
pub fn objects(table: &Table) -> Vec<impl Serialize> {
    table.rows.iter().map(|row| Object(&table.columns, row)).collect()
}

pub(super) fn write(out: Out, mut content: Content, progress: &Progress) -> Written {
    if let Some(json) = content.json.take() {
        serde_json::to_writer_pretty(&mut *out, &json).map_err(io::Error::from)?;
    } else if content.lines.is_empty() && content.tabs.len() == 1 {
        array(out, content.into_main_tab(), progress)?;
    } else {
        let lines: Value = content.lines.into_iter().map(|line| line.text).collect();
        write!(out, "{{\"sentences\": {lines}")?;
        for tab in content.tabs {
            write!(out, ",\n{}: ", Value::from(tab.head.title.to_lowercase().replace(' ', "_")))?;
            array(out, tab, progress)?;
        }
        write!(out, "}}")?;
    }
    Ok(writeln!(out)?)
}

fn array(out: Out, mut tab: Tab, progress: &Progress) -> Written {
    write!(out, "[")?;
    for (index, row) in tab.rows(progress).enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &Object(&tab.head.columns, &row?)).map_err(io::Error::from)?;
    }
    Ok(write!(out, "\n]")?)
}
