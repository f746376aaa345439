//! `completions` and `man`, and the page of commands. All three come from the one clap definition.

use clap::{Arg, CommandFactory, Subcommand};
use clap_complete::Shell;
use itertools::Itertools;

use super::{Cli, Exit, print};
use crate::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Print the script that completes commands in a shell
    Completions { shell: Shell },
    /// Print the man page
    Man,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit> {
        let mut text = Vec::new();
        print::to_stdout(|out| {
            match self {
                Self::Completions { shell } => {
                    clap_complete::generate(shell, &mut Cli::command(), "flipside", &mut text)
                }
                Self::Man => man_page(&mut text)?,
            }
            out.write_all(&text)
        })?;
        Ok(Exit::Success)
    }
}

/// One page, which lists the commands of every level.
fn man_page(out: &mut Vec<u8>) -> std::io::Result<()> {
    let commands = leaves(&Cli::command(), "").into_iter().map(|(name, command)| {
        format!("flipside {name}: {}", command.get_about().map(ToString::to_string).unwrap_or_default())
    });
    let list = commands.chain(["`flipside COMMAND --help` lists a command's options.".into()]).join("\n\n");
    let page = clap_mangen::Man::new(Cli::command().after_long_help(list));
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)
}

/// The commands that can be run, each with its whole name.
fn leaves(parent: &clap::Command, prefix: &str) -> Vec<(String, clap::Command)> {
    let of_command = |command: &clap::Command| {
        let name = format!("{prefix}{}", command.get_name());
        let own = (!command.is_subcommand_required_set()).then(|| (name.clone(), command.clone()));
        own.into_iter().chain(leaves(command, &format!("{name} ")))
    };
    parent.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(of_command).collect()
}

fn spelling(arg: &Arg) -> String {
    let value = arg.get_value_names().map_or(arg.get_id().as_str().to_uppercase(), |names| names.join(" "));
    match (arg.get_long(), arg.get_action().takes_values()) {
        (Some(long), true) => format!("--{long} {value}"),
        (Some(long), false) => format!("--{long}"),
        (None, _) if arg.is_required_set() => value,
        (None, _) => format!("[{value}]"),
    }
}

fn list<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    let line = |arg: &Arg| {
        let choices =
            arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).join(", ");
        let default = arg.get_default_values().iter().map(|value| value.to_string_lossy()).join(", ");
        let notes = [arg.get_help().map(ToString::to_string).unwrap_or_default()].into_iter().chain(
            [("One of", choices), ("Default:", default)]
                .into_iter()
                .filter(|(_, values)| arg.get_action().takes_values() && !values.is_empty())
                .map(|(words, values)| format!("{words} {values}")),
        );
        let notes = notes.filter(|note| !note.is_empty()).join(". ");
        if notes.is_empty() { String::new() } else { format!("- `{}`: {notes}\n", spelling(arg)) }
    };
    args.filter(|arg| !arg.is_hide_set()).map(line).collect()
}

/// Options that have a heading are shared by several commands, and are listed once.
pub fn markdown() -> String {
    let (root, mut page) = (Cli::command(), String::new());
    let commands = leaves(&root, "");
    let all = root.get_arguments().chain(commands.iter().flat_map(|(_, command)| command.get_arguments()));
    let shared = all.unique_by(|arg| (arg.get_help_heading(), arg.get_id())).collect_vec();
    for heading in shared.iter().filter_map(|arg| arg.get_help_heading()).unique() {
        let args = shared.iter().copied().filter(|arg| arg.get_help_heading() == Some(heading));
        page += &format!("## {heading}\n\n{}\n", list(args));
    }
    page += "## Commands\n";
    for (name, command) in &commands {
        let usage = [name.clone()].into_iter().chain(command.get_positionals().map(spelling)).join(" ");
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let own = list(command.get_arguments().filter(|arg| arg.get_help_heading().is_none()));
        let headings = command.get_arguments().filter_map(Arg::get_help_heading).unique();
        let also: String = headings.map(|heading| format!("- The options under \"{heading}\"\n")).collect();
        page += &format!("\n### `{usage}`\n\n{}\n", format!("{about}.\n\n{own}{also}").trim_end());
    }
    page
}
