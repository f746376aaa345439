//! The manual, checked against the product.

use std::{fs, path::PathBuf};

use clap::Parser;
use flipside::{Progress, cli, config::Config};
use itertools::Itertools;
use regex::Regex;

use crate::support::{Project, assert_generated, repository};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(repository));
    all.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// The code blocks of these languages.
fn blocks(page: &str, languages: &[&str]) -> Vec<String> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(language, _)| languages.contains(language)).map(|(_, code)| code.into()).collect()
}

/// The words of each line that starts the program, up to what the shell would deal with.
fn commands(page: &str) -> Vec<Vec<String>> {
    let code = blocks(page, &["sh", "bash", "console", "yaml"]).concat().replace("\\\n", " ");
    let start = Regex::new(r"^\s*(?:\$ |- run: |run: )?(flipside(?: .*)?)$").unwrap();
    let words = |line| shlex::split(&start.captures(line)?[1]);
    let before_the_shell = |word: &String| !word.starts_with(['|', '>', '<', '&']) && !word.starts_with("2>");
    code.lines()
        .filter_map(words)
        .map(|words| words.into_iter().take_while(before_the_shell).collect())
        .collect()
}

#[test]
fn the_page_of_commands_is_current() {
    assert_generated("docs/commands.md", &cli::manual::markdown());
}

#[test]
fn every_example_command_is_one_that_the_program_takes() {
    let refused = pages().flat_map(|(path, page)| {
        let refusal = move |words: Vec<String>| {
            let error = cli::Cli::try_parse_from(&words).err().filter(clap::Error::use_stderr)?;
            let is_a_variable = error.to_string().starts_with("error: invalid value '$");
            (!is_a_variable).then(|| format!("{}: {words:?}: {error}", path.display()))
        };
        commands(&page).into_iter().filter_map(refusal)
    });
    assert_eq!(refused.collect_vec(), [""; 0]);
}

#[test]
fn every_example_configuration_loads() {
    let project = Project::new();
    let examples = pages()
        .flat_map(|(path, page)| blocks(&page, &["toml"]).into_iter().map(move |toml| (path.clone(), toml)));
    let refusal = |(path, toml): (PathBuf, String)| {
        let is_of_decisions = toml.starts_with("[[accept]]");
        let file = project.write("example.toml", toml);
        let read = if is_of_decisions {
            flipside::config::decisions::read(&file).map(drop)
        } else {
            Config::read(&file).map(drop)
        };
        read.err().map(|error| format!("{}: {error}", path.display()))
    };
    assert_eq!(examples.filter_map(refusal).collect_vec(), [""; 0]);
}

#[test]
fn every_link_leads_to_a_file() {
    let link = Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for (path, page) in pages() {
        for target in link.captures_iter(&page).map(|found| path.with_file_name(&found[1])) {
            assert!(target.exists(), "{} links to {}", path.display(), target.display());
        }
    }
}

#[test]
fn the_examples_on_the_demo_run_and_the_page_of_views_is_current() {
    let project = crate::demo::loaded();
    for page in ["README.md", "docs/triage.md", "docs/sql.md"]
        .map(|name| fs::read_to_string(repository(name)).unwrap())
    {
        let needs_no_file =
            |words: &Vec<String>| !words.iter().any(|word| word.ends_with(".jsonl") || word == "demo");
        for words in commands(&page).into_iter().filter(needs_no_file) {
            project.text(&words[1..].iter().map(String::as_str).collect_vec());
        }
        for sql in blocks(&page, &["sql"]) {
            assert_ne!(project.json(&["sql", &sql]), serde_json::json!([]), "{sql}");
        }
    }

    let workbench = project.workbench();
    let section = |name: &str, description: &str| {
        let columns =
            workbench.sql(&format!("FROM {name} LIMIT 0"), 1, &Progress::default()).unwrap().table.columns;
        format!(
            "### `{name}`\n\n{description}\n\n{}\n",
            columns.iter().map(|column| format!("`{column}`")).join(", ")
        )
    };
    assert_generated(
        "docs/sql.md",
        &workbench.views().iter().map(|view| section(&view.name, &view.description)).join("\n"),
    );
}

#[test]
fn the_man_page_and_the_completions_know_the_commands() {
    let project = Project::new();
    assert!(project.text(&["man"]).contains("flipside golden leaks: "));
    assert!(project.text(&["completions", "bash"]).contains("--baseline"));
}
