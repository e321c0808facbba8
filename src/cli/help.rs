//! The program's own `--help`, which groups the commands by who needs them.

use std::fmt::Write;

use clap::Command;

/// A command that no group names is listed last.
const GROUPS: [(&str, &[&str]); 2] = [
    (
        "Commands for a cluster that you run",
        &["check", "diff", "replay", "rebalance", "redis", "identify", "locate", "advise"],
    ),
    ("Commands for comparing schemes", &["run", "plot", "merge"]),
];

/// clap can put flags under headings but not commands, so their list is laid out here.
pub(super) fn with_grouped_commands(program: Command) -> Command {
    let names: Vec<_> =
        program.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name).collect();
    let is_ungrouped = |name: &&str| GROUPS.iter().all(|(_, members)| !members.contains(name));
    let others: Vec<_> = names.iter().copied().filter(is_ungrouped).collect();
    let name_width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    let heading_style = program.get_styles().get_header();
    let name_style = program.get_styles().get_literal();
    let text_width = super::output::width().unwrap_or(100).min(100).saturating_sub(name_width + 4).max(20);

    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, members) in GROUPS.into_iter().chain([("Other commands", &others[..])]) {
        let _ = writeln!(template, "\n{heading_style}{heading}:{heading_style:#}");
        for command in members.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let lines = textwrap::wrap(&about, text_width).join(&format!("\n{:1$}", "", name_width + 4));
            let _ =
                writeln!(template, "  {name_style}{:name_width$}{name_style:#}  {lines}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading_style}Options:{heading_style:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}
