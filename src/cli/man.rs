//! Generates the manual page from the program's arguments and their help.

use std::io;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use crate::cli::args::{Cli, EXAMPLES, run_help};

/// One page in roff, with a section for the options of each subcommand.
pub fn page() -> io::Result<String> {
    let mut command = Cli::command();
    command.build();
    let man = Man::new(command.clone());
    let mut opening = Vec::new();
    man.render_title(&mut opening)?;
    man.render_name_section(&mut opening)?;
    man.render_synopsis_section(&mut opening)?;
    man.render_options_section(&mut opening)?;

    let mut page = String::from_utf8_lossy(&opening).into_owned();
    page += &subcommand_sections(&command)?;
    page += &verbatim_section("COMMANDS", &run_help());
    page += &verbatim_section("EXAMPLES", EXAMPLES.trim_start_matches("Examples:\n"));
    Ok(page)
}

/// The options of each subcommand at any depth, under a title such as `ALLOT IMPORT CSV`.
fn subcommand_sections(command: &Command) -> io::Result<String> {
    let mut sections = String::new();
    for subcommand in command.get_subcommands().filter(|command| command.get_name() != "help") {
        let mut options = Vec::new();
        Man::new(subcommand.clone()).render_options_section(&mut options)?;
        let title = format!(".SH \"{}\"", subcommand.get_bin_name().unwrap_or("").to_uppercase());
        sections += &String::from_utf8_lossy(&options).replace(".SH OPTIONS", &title);
        sections += &subcommand_sections(subcommand)?;
    }
    Ok(sections)
}

/// A section whose lines roff does not fill, and whose dashes and quotes can be pasted into a
/// shell.
fn verbatim_section(title: &str, text: &str) -> String {
    let escaped = text.replace('-', "\\-").replace('\'', "\\(aq");
    format!(".SH {title}\n.nf\n{escaped}\n.fi\n")
}
