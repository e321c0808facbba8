//! Who is asking: a person at a terminal, or another program, which is given what would have been printed.

use std::cell::RefCell;
use std::path::Path;
use std::process::ExitCode;

use shardlab_core::error::{Result, error};
use shardlab_core::notice::Notice;
use shardlab_core::text::key_text;
use shardlab_diagnose::ask::Answer;
use shardlab_diagnose::show::Shown;
use shardlab_render::{Document, Layout, TextWriter};

use super::answer;
use super::output::FormatFlag;
use super::progress::{Watch, Work};

pub(super) enum Front {
    Terminal,
    Program { watch: Watch, reply: RefCell<Reply> },
}

/// A reply is one answer in every form.
#[derive(Default)]
pub struct Reply {
    /// What `--json` prints.
    pub json: String,
    /// What the terminal shows.
    pub text: String,
    /// What `--html` writes.
    pub page: String,
    /// What the program prints as warnings and notes.
    pub notices: Vec<Notice>,
}

impl Reply {
    pub(super) fn of_document(document: &Document, notices: Vec<Notice>) -> Result<Self> {
        let mut text = Vec::new();
        TextWriter::new(&mut text, Layout::Plain(Some(100))).document(document)?;
        let text = String::from_utf8(text).unwrap_or_else(|broken| key_text(broken.as_bytes()));
        Ok(Self { json: String::new(), text, page: document.html()?, notices })
    }
}

impl Front {
    pub fn work(&self, what: &'static str) -> Work {
        match self {
            Self::Terminal => Work::new(what),
            Self::Program { watch, .. } => Work::watched(what, watch.clone()),
        }
    }

    pub fn give(
        &self,
        answer: &Answer<impl Shown>,
        flags: FormatFlag,
        page: Option<&Path>,
    ) -> Result<ExitCode> {
        let Self::Program { reply, .. } = self else { return answer::print(answer, flags, page) };
        answer::write_page(answer, flags, page)?;
        let mut notices = answer::notices(answer, super::output::Format::Json);
        answer.gate.iter().flat_map(|gate| &gate.blind_spot).for_each(|why| notices.warn(why));
        // A notebook is passed round as a page is, so its secrets are cut short too.
        *reply.borrow_mut() = Reply {
            json: serde_json::to_string(answer).map_err(|cause| error!("{cause}"))?,
            ..Reply::of_document(&answer.document(flags.show_keys), notices.0)?
        };
        Ok(ExitCode::SUCCESS)
    }
}
