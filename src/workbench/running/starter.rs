//! The files that start a new rig.

use std::{fs, path::Path};

use crate::{Error, Result, config::FILE_NAME, error::OrCannot, workbench::files::check_name};

const FILES: [(&str, &str); 3] = [
    ("app.py", include_str!("../../../examples/starter/app.py")),
    ("cases.jsonl", include_str!("../../../examples/starter/cases.jsonl")),
    (FILE_NAME, include_str!("../../../examples/starter/flipside.toml")),
];
const APP: &str = "example";

/// Writes a configuration, a few cases and an example target.
/// Returns the files. Where `app.py` or `cases.jsonl` is taken, it gets another name.
pub fn write_starter(folder: &Path, app: Option<&str>) -> Result<Vec<String>> {
    let app = app.unwrap_or(APP);
    check_name("app", app)?;
    let config = folder.join(FILE_NAME);
    if config.exists() {
        return Err(Error::new(format!("{} is there already", config.display()))
            .hint("Nothing was changed. To see the example, run `flipside init` in an empty folder."));
    }
    let free = |name: &str| {
        let names = (0..).map(|taken| format!("{}{name}", "example_".repeat(taken)));
        names.into_iter().find(|name| !folder.join(name).exists()).unwrap_or_default()
    };
    let names = FILES.map(|(name, _)| free(name));
    let is_bare = app.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'));
    let key = if is_bare { app.into() } else { toml::Value::from(app).to_string() };
    for ((_, text), name) in FILES.iter().zip(&names) {
        let text =
            FILES.iter().zip(&names).fold((*text).to_owned(), |text, ((was, _), is)| text.replace(was, is));
        let path = folder.join(name);
        fs::write(&path, text.replace(&format!("[apps.{APP}]"), &format!("[apps.{key}]")))
            .or_cannot("write", &path)?;
    }
    Ok(names.into())
}
