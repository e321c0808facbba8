//! `shardlab man`, which the archive of a release is made with.

use std::io::Write;

use clap_mangen::Man;
use shardlab_core::error::Result;

use super::output;

/// Prints one manual page for the program and all its commands.
pub(super) fn print(mut program: clap::Command) -> Result<()> {
    program.build();
    output::buffered(|out| {
        let page = Man::new(program.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_extra_section(out)?;
        print_commands(&program, out)
    })
}

fn print_commands(parent: &clap::Command, out: &mut dyn Write) -> Result<()> {
    for command in
        parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        let mut sections = Vec::new();
        let page = Man::new(command.clone());
        page.render_description_section(&mut sections)?;
        page.render_synopsis_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        page.render_extra_section(&mut sections)?;
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        write!(out, ".SH \"{name}\"\n{}", String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS "))?;
        print_commands(command, out)?;
    }
    Ok(())
}
