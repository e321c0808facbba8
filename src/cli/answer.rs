//! Prints an answer, and gives the exit status that its gate calls for.

use std::path::Path;
use std::process::ExitCode;

use shardlab_core::error::{Context, Error, Result};
use shardlab_core::notice::Notices;
use shardlab_diagnose::ask::{Answer, GateOutcome};
use shardlab_diagnose::show::{DataFormat, Shown};
use shardlab_render::is_own_page;

use super::output::{self, Format, FormatFlag};
use super::progress::while_printing;
use super::{json, own_file};

/// Refuses an `--html` file that must not be replaced, before any work is done.
pub(super) fn check_page(path: Option<&Path>) -> Result<()> {
    path.map_or(Ok(()), |path| own_file::check_replaceable(path, "page", "--html", is_own_page).in_file(path))
}

pub(super) fn print(answer: &Answer<impl Shown>, flags: FormatFlag, page: Option<&Path>) -> Result<ExitCode> {
    print_with(answer, flags, page, || match flags.format {
        Format::Table | Format::Markdown => {
            output::text(flags.format, |out| out.document(&answer.document(flags.prints_whole_keys())))
        }
        Format::Csv => output::csv(|csv| answer.body.write_csv(csv)),
        Format::Json => json::print(answer),
    })
}

pub(super) fn print_with(
    answer: &Answer<impl Shown>,
    flags: FormatFlag,
    page: Option<&Path>,
    print_body: impl FnOnce() -> Result<()>,
) -> Result<ExitCode> {
    output::tell_all(&notices(answer, flags.format).0);
    write_page(answer, flags, page)?;
    match while_printing(print_body) {
        Err(error) if !error.is_closed_pipe() => Err(error),
        // The gate decides even if the reader of the output has gone.
        _ => answer.gate.as_ref().map_or(Ok(ExitCode::SUCCESS), status_of),
    }
}

/// Returns what must be said beside the answer in this `format`.
pub(super) fn notices(answer: &Answer<impl Shown>, format: Format) -> Notices {
    let mut notices = Notices(answer.notices.clone());
    match format {
        Format::Csv => answer.body.tell_beside(DataFormat::Csv, &mut notices),
        Format::Json => answer.body.tell_beside(DataFormat::Json, &mut notices),
        Format::Table | Format::Markdown => {}
    }
    notices
}

pub(super) fn write_page(answer: &Answer<impl Shown>, flags: FormatFlag, page: Option<&Path>) -> Result<()> {
    let Some(path) = page else { return Ok(()) };
    own_file::replace(path, answer.document(flags.show_keys).html()?.as_bytes()).in_file(path)
}

fn status_of(gate: &GateOutcome) -> Result<ExitCode> {
    if let Some(why) = &gate.blind_spot {
        return Err(Error::new(why));
    }
    if !gate.passed() {
        output::tell("failed", gate.summary());
    }
    Ok(ExitCode::from(u8::from(!gate.passed())))
}
