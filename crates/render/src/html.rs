//! A document as one page that needs no other file.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use shardlab_core::error::Result;
use shardlab_core::text::printable;

use crate::document::{Block, Document, Tone};
use crate::table::TextTable;

/// Every page's title ends in this, by which the program knows a page as its own to overwrite.
const SIGNATURE: &str = " · shardlab";

/// Whether `start` is the beginning of a page that this program wrote.
pub fn is_own_page(start: &str) -> bool {
    start.starts_with("<!DOCTYPE html>") && start.contains(&format!("{SIGNATURE}</title>"))
}

impl Document {
    pub fn html(&self) -> Result<String> {
        let title = printable(&self.title);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) (SIGNATURE) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    @if let Some(Block::Status(tone, word, text)) = self.blocks.first() {
                        h1 style="font-size: 1.4rem" { (status(*tone, word, text)) }
                    } @else {
                        h1 { (title) }
                    }
                    (markup(&self.blocks[usize::from(self.starts_with_status())..])?)
                }
            }
        };
        Ok(page.into_string())
    }
}

fn markup(blocks: &[Block]) -> Result<Markup> {
    Ok(html! { @for block in blocks { @match block {
        Block::Paragraph(text) | Block::Line(text) => p { (printable(text)) },
        Block::Status(tone, word, text) => p { (status(*tone, word, text)) },
        Block::Ranking(heading, items) => @if !items.is_empty() {
            h2 { (heading) }
            ol { @for item in items { li { (printable(item)) } } }
        },
        Block::Table(text) => (table(text)),
        Block::List(heading, items) => @if !items.is_empty() {
            @if !heading.is_empty() { h2 { (heading) } }
            ul { @for item in items { li { (printable(item)) } } }
        },
        Block::Warning(text) => p { strong { "Warning: " } (printable(text)) },
        Block::Heading(text) => h2 { (text) },
        Block::Section(text) => h2 id=(text.to_lowercase()) { (text) },
        Block::Contents => nav { @for other in blocks {
            @if let Block::Section(text) = other { a href={ "#" (text.to_lowercase()) } { (text) } }
        } },
        Block::Figure(figure) => (picture(&figure.title, &figure.svg()?, "")),
        Block::Picture { title, svg, caption } => (picture(title, svg, caption)),
        Block::Folded(summary, inner) => details { summary { (summary) } (markup(inner)?) },
        Block::Aside(text) => p .aside { (text) },
        Block::Glossary(terms) => dl { @for (term, meaning) in *terms { dt { (term) } dd { (meaning) } } },
        Block::Code(text) => pre { (text) },
        Block::Command(text) => pre { (printable(text)) },
    } } })
}

fn status(tone: Tone, word: &str, text: &str) -> Markup {
    let colour = match tone {
        Tone::Good => "#00704a",
        Tone::Doubtful => "#9a5b00",
        Tone::Bad => "#b3261e",
    };
    html! { strong style={ "color: " (colour) } { (word) } ": " (printable(text)) }
}

fn picture(title: &str, svg: &str, caption: &str) -> Markup {
    // plotters has escaped the text in the SVG.
    html! { figure {
        div .wide role="img" aria-label=(printable(title)) { (PreEscaped(svg)) }
        figcaption { (caption) }
    } }
}

fn table(text: &TextTable) -> Markup {
    let class = |column| (1..text.text_columns).contains(&column).then_some("text");
    html! {
        p { strong { (printable(&text.caption)) } }
        div .wide { table {
            thead { tr {
                @for (column, [top, bottom]) in text.headings.iter().enumerate() {
                    th class=[class(column)] { (printable(top)) br; (printable(bottom)) }
                }
            } }
            tbody { @for row in &text.rows { tr {
                @for (column, entry) in row.iter().enumerate() {
                    td class=[class(column)] { (printable(entry)) }
                }
            } } }
        } }
    }
}
