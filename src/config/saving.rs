//! Writes an app's column mapping into `flipside.toml`, and leaves the rest of the file as it was typed.

use std::{fs, path::Path};

use toml::{Table, Value};

use crate::{Error, Result, error::OrCannot, import::SavedMapping, store::disk::WholeFile};

/// Takes an app's `reading` table out of a parsed file, with the tables that this leaves empty.
fn take_reading(file: &mut Table, app: &str) -> Option<Value> {
    let apps = file.get_mut("apps")?.as_table_mut()?;
    let settings = apps.get_mut(app)?.as_table_mut()?;
    let reading = settings.remove("reading");
    if settings.is_empty() {
        apps.remove(app);
    }
    if apps.is_empty() {
        file.remove("apps");
    }
    reading
}

pub fn save_mapping(path: &Path, app: &str, mapping: &SavedMapping) -> Result<()> {
    let before =
        if path.exists() { fs::read_to_string(path).or_cannot("read", path)? } else { String::new() };
    let by_hand = || {
        Error::new(format!("cannot add the mapping to {} without changing something else", path.display()))
            .hint(format!("Write [apps.{app}.reading] there yourself. docs/formats.md shows how."))
    };
    let nested = |key: &str, value: Value| Value::Table(Table::from_iter([(key.to_owned(), value)]));
    let reading = Value::try_from(mapping).map_err(|_| by_hand())?;
    let section = toml::to_string(&nested("apps", nested(app, nested("reading", reading.clone()))))
        .map_err(|_| by_hand())?;
    let mut is_replaced = false;
    let kept = before.split_inclusive('\n').filter(|line| {
        if let (true, Ok(mut header)) = (line.trim_start().starts_with('['), line.parse::<Table>()) {
            is_replaced = take_reading(&mut header, app).is_some();
        }
        !is_replaced || line.trim_start().starts_with('#')
    });
    let after = format!("{}\n\n{section}", kept.collect::<String>().trim_end());
    let (mut old, mut new) = (before.parse().map_err(|_| by_hand())?, after.parse().map_err(|_| by_hand())?);
    take_reading(&mut old, app);
    if take_reading(&mut new, app) != Some(reading) || old != new {
        return Err(by_hand());
    }
    WholeFile::replace(path.canonicalize().unwrap_or(path.into()), after.trim_start())
        .or_cannot("write", path)
}
