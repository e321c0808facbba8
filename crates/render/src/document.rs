//! An answer or a report, laid out once for every format.

use crate::chart::Figure;
use crate::table::TextTable;

/// A document holds plain text. Each writer escapes it, so the user's own text stays text.
#[derive(Default)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

/// A tone is how good some news is, and gives it a colour.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
}

pub enum Block {
    /// A word that stands out, and the rest of its sentence. As the first block, it takes the title's place.
    Status(Tone, &'static str, String),
    Paragraph(String),
    /// On a terminal this follows what is above it with no blank line.
    Line(String),
    /// A line to paste into a shell. It is never wrapped.
    Command(String),
    Table(TextTable),
    /// A heading, which may be empty, and the sentences under it. With no sentences, nothing is written.
    List(&'static str, Vec<String>),
    /// The same, where the order is a ranking.
    Ranking(&'static str, Vec<String>),

    // Only a page has the rest.
    /// A terminal has been told this already, on standard error.
    Warning(String),
    Heading(&'static str),
    /// A heading that `Contents` leads to.
    Section(&'static str),
    Contents,
    Figure(Box<Figure>),
    /// A figure that is drawn already.
    Picture {
        title: String,
        svg: String,
        caption: String,
    },
    /// A summary, and the blocks that a click on it shows.
    Folded(String, Vec<Block>),
    Aside(&'static str),
    /// Terms, each with its meaning.
    Glossary(&'static [(&'static str, &'static str)]),
    Code(String),
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn starts_with_status(&self) -> bool {
        matches!(self.blocks.first(), Some(Block::Status(..)))
    }

    /// Changes every sentence and cell that could hold the user's text. Figures stay as they are.
    pub fn edit_text(&mut self, edit: &dyn Fn(&mut String)) {
        edit(&mut self.title);
        for block in &mut self.blocks {
            match block {
                Block::Status(_, _, text)
                | Block::Paragraph(text)
                | Block::Line(text)
                | Block::Warning(text) => edit(text),
                Block::List(_, items) | Block::Ranking(_, items) => items.iter_mut().for_each(edit),
                Block::Table(table) => table.rows.iter_mut().flatten().for_each(edit),
                _ => {}
            }
        }
    }

    /// Adds a block of one `kind`, such as `Block::Paragraph`, for each of `items`.
    pub fn push_each<T>(&mut self, kind: fn(T) -> Block, items: impl IntoIterator<Item = T>) {
        self.blocks.extend(items.into_iter().map(kind));
    }
}
