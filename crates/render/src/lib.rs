//! A [`Document`] as text, Markdown, LaTeX or HTML, and a [`chart::Figure`] as SVG or PNG. It knows nothing of sharding.
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

pub mod chart;
mod csv_writer;
mod document;
mod html;
mod latex;
mod markdown;
mod table;
mod text_writer;

pub use csv_writer::CsvWriter;
pub use document::{Block, Document, Tone};
pub use html::is_own_page;
pub use table::TextTable;
pub use text_writer::{Layout, Listing, TextWriter};
