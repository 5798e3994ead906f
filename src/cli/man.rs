//! The manual page, made from the arguments and their help.

use clap::CommandFactory;

use crate::cli::args::{Cli, EXAMPLES, run_help};

/// One page, with a section for the options of each subcommand.
pub fn page() -> Result<String, String> {
    fn subcommands(command: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
        for sub in command.get_subcommands().filter(|sub| sub.get_name() != "help") {
            let mut options = Vec::new();
            clap_mangen::Man::new(sub.clone()).render_options_section(&mut options)?;
            let title = format!(".SH \"{}\"", sub.get_bin_name().unwrap_or("").to_uppercase());
            page.extend(String::from_utf8_lossy(&options).replace(".SH OPTIONS", &title).bytes());
            subcommands(sub, page)?;
        }
        Ok(())
    }
    let (mut command, mut page) = (Cli::command(), Vec::new());
    command.build();
    let man = clap_mangen::Man::new(command.clone());
    let sections = [
        clap_mangen::Man::render_title,
        clap_mangen::Man::render_name_section,
        clap_mangen::Man::render_synopsis_section,
        clap_mangen::Man::render_options_section,
    ];
    sections
        .iter()
        .try_for_each(|render| render(&man, &mut page))
        .and_then(|()| subcommands(&command, &mut page))
        .map_err(|error| error.to_string())?;
    let verbatim = |title: &str, text: &str| {
        format!(".SH {title}\n.nf\n{}\n.fi\n", text.replace('-', "\\-").replace('\'', "\\(aq"))
    };
    Ok(String::from_utf8_lossy(&page).into_owned()
        + &verbatim("COMMANDS", &run_help())
        + &verbatim("EXAMPLES", EXAMPLES.trim_start_matches("Examples:\n")))
}
